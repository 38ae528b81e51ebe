"""The population's prior over screens: what each latent segment tends to screen on."""

from dataclasses import dataclass
from math import comb

import numpy as np

from shortlist.models.hierarchy.screen_kernels import Odds, Screens
from shortlist.models.hierarchy.screen_space import ScreenSpace
from shortlist.models.hierarchy.segment_kernels import assign_segments, count_tables
from shortlist.runtime.arrays import Floats, Ints, group_of

# How many people's worth of weight the sample-wide probabilities have in each segment's.
SEGMENT_PULL = 8.0
_FREE_REJECTION = 0.4
_SMALLEST = 1e-12


@dataclass(frozen=True)
class Layout:
    """All of a segment's probabilities in one vector, in groups that each sum to 1.

    First come each attribute's options, then (kept, rejected) for each band, then the number of conjunctions.
    """

    space: ScreenSpace
    conjunctions: int
    starts: Ints
    group: Ints
    base: Floats

    @classmethod
    def of(cls, space: ScreenSpace, conjunctions: int) -> "Layout":
        bands, options = space.band_starts[-1], len(space.options)
        sizes = np.r_[0.1, 0.4 ** np.arange(conjunctions)]
        base = np.r_[space.base, np.tile([1 - _FREE_REJECTION, _FREE_REJECTION], bands), sizes / sizes.sum()]
        starts = np.r_[space.option_starts[:-1], options + 2 * np.arange(bands + 1), len(base)]
        return cls(space, conjunctions, starts, group_of(starts), base)

    def split(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        options, sizes = len(self.space.options), self.conjunctions + 1
        return values[:, :options], values[:, options:-sizes].reshape(len(values), -1, 2), values[:, -sizes:]

    def dirichlet(self, weights: Floats, rng: np.random.Generator) -> Floats:
        draws = rng.standard_gamma(weights) + _SMALLEST
        return np.asarray(draws / np.add.reduceat(draws, self.starts[:-1], axis=-1)[..., self.group])

    def odds(self, probabilities: Floats, shares: Floats) -> Odds:
        options, bands, sizes = self.split(probabilities)
        cumulative = np.cumsum(options, axis=1) - self.space.option_attribute
        arrangements = [comb(self.conjunctions, size) for size in range(self.conjunctions + 1)]
        return Odds(
            np.log(options), cumulative, bands[:, :, 1].copy(), sizes.copy(), np.log(sizes / arrangements), shares
        )

    def tally(self, screens: Screens, odds: Odds, rng: np.random.Generator) -> Floats:
        """Redraw everyone's segment, and count each segment's use of every probability."""
        options, bands, sizes = (part.copy() for part in self.split(np.zeros((len(odds.shares), len(self.base)))))
        assign_segments(screens, odds, self.space.options, rng, options, bands, sizes)
        return np.hstack([options, bands.reshape(len(odds.shares), -1), sizes])


class ScreenPrior:
    """Segments' probabilities are Dirichlet around sample-wide ones, which are Dirichlet around the base."""

    def __init__(self, layout: Layout, segments: int, strength: float, count_weight: float) -> None:
        self.layout = layout
        # Attributes with many options need more weight in all, or rare options could never be tried.
        self.weight = np.maximum(np.diff(layout.starts) / 3, 1)[layout.group]
        self.weight[-layout.conjunctions - 1 :] *= count_weight
        self.strength = strength
        self.common = layout.base
        self.probabilities = np.tile(layout.base, (segments, 1))
        self.shares = np.full(segments, 1 / segments)
        self.odds = layout.odds(self.probabilities, self.shares)

    def update(self, screens: Screens, rng: np.random.Generator) -> None:
        layout = self.layout
        counts = layout.tally(screens, self.odds, rng)
        pull = SEGMENT_PULL * self.weight
        tables = count_tables(counts, pull * self.common, rng)
        self.common = layout.dirichlet(self.strength * self.weight * layout.base + tables, rng)
        self.probabilities = layout.dirichlet(pull * self.common + counts, rng)
        self.shares = rng.dirichlet(1 + np.bincount(screens.segment, minlength=len(self.shares)))
        self.odds = layout.odds(self.probabilities, self.shares)
