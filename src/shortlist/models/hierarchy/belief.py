"""One person's screen from a few answers, quickly enough to ask the next question."""

import math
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
from shortlist.models.hierarchy.screen_kernels import Odds, Screens, renew_screens, sweep_screens
from shortlist.models.hierarchy.screen_prior import Layout
from shortlist.models.hierarchy.screen_rows import ScreenRows, screen_words
from shortlist.models.hierarchy.screen_space import Bands, ScreenSpace, pack
from shortlist.runtime.arrays import Bits, Bools, Floats, Ints
from shortlist.runtime.compiled import inlined, kernel
from shortlist.runtime.errors import ShortlistError

_PARTICLES = 48
# The likelihood's power at each sweep. Raising it gently keeps particles from settling on the first rule that fits.
_POWERS = np.r_[np.linspace(0, 1, 10) ** 1.3, np.ones(5)]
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
        return cls.of(rules_only[0], attributes)

    @classmethod
    def of(cls, predictor: HierarchyPredictor, attributes: tuple[Attribute, ...]) -> "Belief":
        # Levels are matched by position, so any difference would silently mislabel the prior.
        if [(a.name, a.levels) for a in predictor.structure.attributes] != [(a.name, a.levels) for a in attributes]:
            raise ShortlistError("The earlier answers have other attributes or levels. Read them with this study file.")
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
        space = self.layout.space
        active, rejected = _anneal(
            screens, self._odds, space.band_starts, space.option_starts, space.options, rows.band_rows,
            rows.word_starts, rows.row_starts, gains, _POWERS, rng,
        )  # fmt: skip
        kept = _KEPT_SWEEPS * _PARTICLES
        return screen_words(screens._replace(active=active[-kept:], rejected=rejected[-kept:]))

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
def _anneal(
    screens: Screens, odds: Odds, band_starts: Ints, option_starts: Ints, options: Ints, band_rows: Bits,
    word_starts: Ints, row_starts: Ints, gains: Floats, powers: Floats, rng: np.random.Generator,
) -> tuple[Bools, Bools]:  # fmt: skip
    """Resample and sweep at each power, and return `active` and `rejected` after every sweep, stacked.

    It is one call, so that a server's other threads do not have to hand back the interpreter at every sweep.
    """
    particles, conjunctions, bands = screens.rejected.shape
    rows = len(gains)
    active = np.empty((len(powers) * particles, conjunctions), np.bool_)
    rejected = np.empty((len(powers) * particles, conjunctions, bands), np.bool_)
    fails, powered, weights = np.zeros(particles * rows, np.bool_), np.empty(particles * rows), np.empty(particles)
    for sweep in range(len(powers)):
        if sweep and powers[sweep] > powers[sweep - 1]:
            for particle in range(particles):
                weights[particle] = 0
                for row in range(rows):
                    weights[particle] -= (powers[sweep] - powers[sweep - 1]) * gains[row] * fails[particle * rows + row]
            _resample(screens, weights, rng.random())
        for row in range(len(powered)):
            powered[row] = powers[sweep] * gains[row % rows]
        sweep_screens(
            screens, odds, band_starts, option_starts, options, band_rows, word_starts, row_starts, powered, fails, rng
        )
        renew_screens(
            screens, odds, band_starts, option_starts, options, band_rows, word_starts, row_starts, powered, fails, rng
        )
        for particle in range(particles):
            for slot in range(conjunctions):
                active[sweep * particles + particle, slot] = screens.active[particle, slot]
                for band in range(bands):
                    rejected[sweep * particles + particle, slot, band] = screens.rejected[particle, slot, band]
    return active, rejected


@inlined
def _resample(screens: Screens, log_weights: Floats, uniform: float) -> None:
    """Systematic resampling, in place."""
    active, picks, rejected, segment = (
        screens.active.copy(),
        screens.picks.copy(),
        screens.rejected.copy(),
        screens.segment.copy(),
    )
    top, total = -np.inf, 0.0
    for log_weight in log_weights:
        top = max(top, log_weight)
    for log_weight in log_weights:
        total += math.exp(log_weight - top)
    source, reached = 0, math.exp(log_weights[0] - top)
    for particle in range(len(segment)):
        while source < len(segment) - 1 and reached < (particle + uniform) / len(segment) * total:
            source += 1
            reached += math.exp(log_weights[source] - top)
        screens.segment[particle] = segment[source]
        for slot in range(active.shape[1]):
            screens.active[particle, slot] = active[source, slot]
            for attribute in range(picks.shape[2]):
                screens.picks[particle, slot, attribute] = picks[source, slot, attribute]
            for band in range(rejected.shape[2]):
                screens.rejected[particle, slot, band] = rejected[source, slot, band]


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
