"""The population's prior over screens: how often each option is used, and how many conjunctions a screen has."""

import math
from typing import NamedTuple

import numpy as np

from shortlist.models.bayes.screens.space import FREE, ScreenSpace
from shortlist.runtime.arrays import Floats, Ints, starts_of
from shortlist.runtime.compiled import routine
from shortlist.runtime.lane_math import Masks
from shortlist.runtime.lanes import ALL, Words, total, where, words

# Before any answer, a free option rejects this share of the levels, as the other options do on average.
_FREE_REJECTION = 0.4
# Each further conjunction is this much less likely than the one before, and having none is rare.
_FURTHER, _NO_CONJUNCTION = 0.4, 0.1
# How many people that expectation weighs.
_COUNT_STRENGTH = 20.0
# An attribute with more options than this needs more weight in all, or rare options could never be tried.
_MANY_OPTIONS = 12
_SMALLEST = 1e-12


class ScreenOdds(NamedTuple):
    """`probabilities` lie in groups that each sum to 1, from `starts[g]`, and are Dirichlet with `weights`.

    First come each attribute's options, then (kept, rejected) for each band, then the numbers of conjunctions.
    `refresh` fills the last three fields from them.
    """

    starts: Ints
    weights: Floats
    probabilities: Floats
    log_option: Floats
    rejection: Floats
    counts: Floats


def new_odds(space: ScreenSpace, conjunctions: int, strength: float, probabilities: Floats | None = None) -> ScreenOdds:
    """The prior's expectation, which weighs as much as `strength` conjunctions, or else the given probabilities."""
    options, bands = len(space.options), space.band_starts[-1]
    counts = np.r_[_NO_CONJUNCTION, _FURTHER ** np.arange(conjunctions)]
    base = np.r_[space.base, np.tile([1 - _FREE_REJECTION, _FREE_REJECTION], bands), counts / counts.sum()]
    sizes = np.r_[np.diff(space.option_starts), np.full(bands, 2), conjunctions + 1]
    weights = base * np.repeat(np.r_[strength * np.maximum(sizes[:-1] / _MANY_OPTIONS, 1), _COUNT_STRENGTH], sizes)
    own = base if probabilities is None else np.array(probabilities, np.float64)
    return ScreenOdds(starts_of(sizes), weights, own, np.empty(options), np.empty(bands), np.empty(conjunctions + 1))


@routine
def refresh(odds: ScreenOdds) -> None:
    options, bands = len(odds.log_option), len(odds.rejection)
    for option in range(options):
        odds.log_option[option] = math.log(odds.probabilities[option])
    for band in range(bands):
        odds.rejection[band] = odds.probabilities[options + 2 * band + 1]
    for count in range(len(odds.counts)):
        odds.counts[count] = odds.probabilities[options + 2 * bands + count]


@routine
def tally_screens(space: ScreenSpace, active: Masks, picks: Masks, rejected: Masks, own: Words, tally: Floats) -> None:
    """Add the screens of one block's `own` lanes to counts that are laid out like the probabilities."""
    options, bands, count = len(space.options), rejected.shape[1], words(0)
    for slot in range(len(active)):
        in_use = own & active[slot, ALL]
        count += in_use & 1
        for attribute in range(picks.shape[1]):
            for option in range(space.option_starts[attribute], space.option_starts[attribute + 1]):
                users = in_use & (picks[slot, attribute, ALL] == option)
                tally[option, ALL] += where(users, 1.0, 0.0)
                if space.options[option, 0] == FREE:
                    for band in range(space.options[option, 1], space.options[option, 2]):
                        tally[options + 2 * band, ALL] += where(users & ~rejected[slot, band, ALL], 1.0, 0.0)
                        tally[options + 2 * band + 1, ALL] += where(users & rejected[slot, band, ALL], 1.0, 0.0)
    for size in range(len(active) + 1):
        tally[options + 2 * bands + size, ALL] += where(own & (count == size), 1.0, 0.0)


@routine
def draw_dirichlet(starts: Ints, weights: Floats, tally: Floats, out: Floats, rng: np.random.Generator) -> None:
    """Draw each group's probabilities given the tally, which it empties."""
    for group in range(len(starts) - 1):
        summed = 0.0
        for index in range(starts[group], starts[group + 1]):
            out[index] = rng.standard_gamma(weights[index] + total(tally[index, ALL])) + _SMALLEST
            summed += out[index]
            tally[index, ALL] = 0.0
        for index in range(starts[group], starts[group + 1]):
            out[index] /= summed
