"""One person's screen from a few answers, quickly enough to ask the next question."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit

from shortlist.data.attributes import Attribute
from shortlist.data.profiles import Profiles
from shortlist.data.tasks import Tasks
from shortlist.models.base import Fit
from shortlist.models.hierarchy.likelihood import PENALTY
from shortlist.models.hierarchy.predictor import HierarchyPredictor
from shortlist.models.hierarchy.screen_kernels import Odds, Screens
from shortlist.models.hierarchy.screen_prior import Layout
from shortlist.models.hierarchy.screen_rows import ScreenRows, screen_words
from shortlist.models.hierarchy.screen_space import Bands, ScreenSpace, pack
from shortlist.runtime.arrays import Bits, Bools, Floats, Ints
from shortlist.runtime.compiled import kernel
from shortlist.runtime.errors import ShortlistError

_PARTICLES = 48
# The likelihood's power at each sweep. Raising it gently keeps particles from settling on the first rule that fits.
_POWERS = (0, 0, *np.linspace(0, 1, 11)[1:] ** 1.3, 1, 1, 1, 1, 1)
# Draws come from this many last sweeps.
_KEPT_SWEEPS = 6
_VAGUE_SLIPS = 0.08


@dataclass(frozen=True, eq=False)
class Belief:
    """What is known before a person answers: the segments' priors, and the rates of yes on passing and on failing."""

    bands: Bands
    layout: Layout
    probabilities: Floats
    shares: Floats
    if_passed: float
    if_failed: float

    @classmethod
    def vague(cls, attributes: tuple[Attribute, ...]) -> "Belief":
        bands = Bands.of(attributes)
        layout = Layout.of(ScreenSpace.of(attributes, bands, pattern_size=2.5), conjunctions=3)
        return cls(bands, layout, layout.base[None], np.ones(1), 1 - _VAGUE_SLIPS, _VAGUE_SLIPS)

    @classmethod
    def from_fit(cls, fit: Fit, attributes: tuple[Attribute, ...]) -> "Belief":
        candidates = getattr(fit.predictor, "members", {"": fit.predictor}).values()
        rules_only = [p for p in candidates if isinstance(p, HierarchyPredictor) and p.structure.is_screen_only]
        if not rules_only:
            raise ShortlistError(
                f"Adaptive questions start from an hb-doc or auto fit to consideration answers, not {fit.model}."
            )
        # Levels are matched by position, so any difference would silently mislabel the prior.
        if [(a.name, a.levels) for a in fit.attributes] != [(a.name, a.levels) for a in attributes]:
            raise ShortlistError("The earlier fit has other attributes or levels. Fit it again with this study file.")
        return cls.of(rules_only[0])

    @classmethod
    def of(cls, predictor: HierarchyPredictor) -> "Belief":
        bands, layout, population = predictor.structure.bands, predictor.structure.layout, predictor.population
        assert bands and layout
        shares = population["shares"]
        probabilities = np.einsum("ds,dsv->sv", shares / shares.sum(axis=0), population["probabilities"])
        constant, penalty = predictor.coefficients[:, 0], predictor.coefficients[:, PENALTY]
        # A new person may slip more than the sample did, and a little of the vague prior keeps every rule possible.
        rates = (float(np.clip(expit(margin).mean(), 0.02, 0.98)) for margin in (constant, constant - penalty))
        return cls(bands, layout, 0.97 * probabilities + 0.03 * layout.base, shares.mean(axis=0), *rates)

    @cached_property
    def _odds(self) -> Odds:
        return self.layout.odds(self.probabilities, self.shares)

    def screens(self, asked: Profiles, considered: Bools, rng: np.random.Generator) -> Bits:
        """Posterior draws as (draw, conjunction, word), by sequential Monte Carlo from the prior."""
        one = ScreenRows.of(self.layout.space, self.bands, Tasks.grid(asked, np.zeros(1, np.int64)), 1)
        steps = np.arange(_PARTICLES + 1)
        rows = replace(
            one,
            band_rows=np.tile(one.band_rows, (_PARTICLES, 1)),
            word_starts=steps * len(one.band_rows),
            row_starts=steps * len(asked),
        )
        yes, no = self.if_passed / self.if_failed, (1 - self.if_passed) / (1 - self.if_failed)
        gains = np.log(np.where(considered, yes, no))
        screens = rows.open_screens(self.layout.conjunctions, rng.choice(len(self.shares), _PARTICLES, p=self.shares))
        fails, kept, last = np.zeros((_PARTICLES, len(asked)), bool), [], 0.0
        for sweep, power in enumerate(_POWERS):
            if power > last:
                log_weights = (last - power) * (fails @ gains)
                bounds = np.cumsum(np.exp(log_weights - log_weights.max()))
                survivors = np.searchsorted(bounds, (steps[:-1] + rng.random()) / _PARTICLES * bounds[-1])
                screens, last = Screens(*(part[survivors] for part in screens)), power
            rows.sweep(screens, self._odds, np.tile(power * gains, _PARTICLES), fails.ravel(), rng)
            if len(self.shares) > 1:
                self.layout.tally(screens, self._odds, rng)
            if sweep >= len(_POWERS) - _KEPT_SWEEPS:
                kept.append(screen_words(screens))
        return np.concatenate(kept)

    @cached_property
    def _held_by_level(self) -> Bits:
        """The bands that each level holds, as (attribute, level, word). The last level stands for not shown."""
        bands = self.bands
        positions = np.full((len(bands.bands), 1 + max(map(len, bands.bands)), len(bands.bands)), np.nan)
        for column, band_of_level in enumerate(bands.bands):
            positions[column, : len(band_of_level), column] = bands.starts[column] + band_of_level
        return pack(bands.holds(positions.reshape(-1, len(positions)))).reshape(*positions.shape[:2], -1)

    def passes(self, screens: Bits, codes: Ints) -> Floats:
        """1 where a profile, given by its level positions, passes a draw: (draw, profile)."""
        held = np.bitwise_or.reduce(self._held_by_level[np.arange(codes.shape[1]), codes], axis=1)
        return _passes(screens, np.ascontiguousarray(held.T))


@kernel
def _passes(screens: Bits, held: Bits) -> Floats:
    """`held` is (word, profile)."""
    count = held.shape[1]
    result, blocked = np.zeros((len(screens), count), np.float32), np.empty(count, np.uint64)
    for draw in range(len(screens)):
        passed = result[draw]
        for slot in range(screens.shape[1]):
            for profile in range(count):
                blocked[profile] = 0
            for word in range(len(held)):
                rejected, bands = screens[draw, slot, word], held[word]
                for profile in range(count):
                    blocked[profile] |= rejected & bands[profile]
            for profile in range(count):
                passed[profile] = passed[profile] if blocked[profile] else np.float32(1)
    return result
