"""A panel's rows as the screen sampler sees them."""

import math
from dataclasses import dataclass

import numpy as np

from shortlist.data.tasks import Tasks
from shortlist.models.hierarchy.likelihood import LAPSE, PENALTY, exp_of_negative
from shortlist.models.hierarchy.screen_kernels import Odds, Screens, renew_screens, sweep_screens
from shortlist.models.hierarchy.screen_space import Bands, ScreenSpace, pack
from shortlist.runtime.arrays import Bits, Bools, Floats, Ints, starts_of
from shortlist.runtime.compiled import kernel


@dataclass(frozen=True)
class ScreenRows:
    """Person h has the rows `row_starts[h]:row_starts[h + 1]`, as bits in the words from `word_starts[h]` on."""

    space: ScreenSpace
    band_rows: Bits
    word_starts: Ints
    row_starts: Ints

    @classmethod
    def of(cls, space: ScreenSpace, bands: Bands, tasks: Tasks, n_people: int) -> "ScreenRows":
        counts = np.bincount(tasks.row_person, minlength=n_people)
        row_starts, word_starts = starts_of(counts), starts_of(-(-counts // 64))
        bit = (64 * word_starts - row_starts)[tasks.row_person] + np.arange(tasks.n_rows)
        held = np.zeros((word_starts[-1], bands.starts[-1] + 1, 64), bool)
        held[bit // 64, :, bit % 64] = bands.holds(bands.positions(tasks.profiles))[tasks.row_profile]
        return cls(space, pack(held)[:, :, 0], word_starts, row_starts)

    def open_screens(self, conjunctions: int, segment: Ints) -> Screens:
        """Screens that pass everything."""
        shape = (len(segment), conjunctions)
        return Screens(
            np.tile(np.arange(conjunctions) == 0, (len(segment), 1)),
            np.tile(self.space.option_starts[:-1], (*shape, 1)),
            np.zeros((*shape, self.space.band_starts[-1]), bool),
            segment,
        )

    def sweep(self, screens: Screens, odds: Odds, gains: Floats, fails: Bools, rng: np.random.Generator) -> None:
        space = self.space
        for move in (sweep_screens, renew_screens):
            move(
                screens, odds, space.band_starts, space.option_starts, space.options, self.band_rows, self.word_starts,
                self.row_starts, gains, fails, rng,
            )  # fmt: skip


def screen_words(screens: Screens) -> Bits:
    """(person, conjunction, word): the bands that each conjunction rejects. One not in use rejects them all."""
    always = np.zeros((*screens.active.shape, 1), bool)
    return pack(np.concatenate([screens.rejected, always], axis=2) | ~screens.active[:, :, None])


@kernel
def share_ruling_out(screens: Screens, band_starts: Ints) -> Floats:
    """Per attribute, the share of people all of whose conjunctions reject one of its bands."""
    people, conjunctions, attributes = screens.picks.shape
    shares = np.zeros(attributes)
    for person in range(people):
        for attribute in range(attributes):
            any_band = False
            for band in range(band_starts[attribute], band_starts[attribute + 1]):
                always = True
                for slot in range(conjunctions):
                    always &= screens.rejected[person, slot, band] | ~screens.active[person, slot]
                any_band |= always
            shares[attribute] += any_band / people
    return shares


@kernel
def pass_gains(
    starts: Ints, person: Ints, has_none: Bools, chosen: Bools, row_cell: Ints, utility: Floats, fails: Bools,
    coefficients: Floats, rng: np.random.Generator,
) -> Floats:  # fmt: skip
    """What each row adds to the log likelihood by passing the screen rather than failing it.

    A choice couples its rows through the logit's denominator. An exponential auxiliary variable uncouples them.
    """
    gains, latest = np.empty(len(chosen)), np.full(2, -1)
    for task in range(len(person)):
        first, end = starts[task], starts[task + 1]
        penalty, lapse = coefficients[person[task], PENALTY], coefficients[person[task], LAPSE]
        if end - first == 1 and has_none[task]:
            # Without partworths a person's rows all have one utility, so most gains repeat an earlier one.
            earlier = latest[int(chosen[first])]
            repeats = earlier >= 0 and person[earlier] == person[task]
            if repeats and utility[row_cell[starts[earlier]]] == utility[row_cell[first]]:
                gains[first] = gains[starts[earlier]]
                continue
            latest[int(chosen[first])] = task
            ratio, sign = 1.0, 1 if chosen[first] else -1
            for failing in range(2):
                margin = sign * (utility[row_cell[first]] - failing * penalty)
                odds = exp_of_negative(np.float32(-abs(margin)))
                likelihood = (1 - lapse) * (1 if margin > 0 else odds) / (1 + odds) + lapse / 2
                ratio = ratio / likelihood if failing else likelihood
            gains[first] = math.log(ratio)
            continue
        top = 0.0 if has_none[task] else -np.inf
        for row in range(first, end):
            top = max(top, utility[row_cell[row]])
        total = picked = exp_of_negative(np.float32(-top)) if has_none[task] else 0.0
        kept = exp_of_negative(np.float32(-penalty))
        for row in range(first, end):
            gains[row] = exp_of_negative(np.float32(utility[row_cell[row]] - top))
            weight = gains[row] * (kept if fails[row] else 1)
            total += weight
            picked = weight if chosen[row] else picked
        guessed = lapse / (end - first + has_none[task])
        attentive = rng.random() * (guessed + (1 - lapse) * picked / total) >= guessed
        wait = rng.standard_exponential() / total
        for row in range(first, end):
            gains[row] = attentive * (penalty * chosen[row] - wait * gains[row] * (1 - kept))
    return gains
