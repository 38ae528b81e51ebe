"""Averages over respondents and draws, with their uncertainty."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from shortlist.data.panel import Sample
from shortlist.data.tasks import TaskKind, Tasks
from shortlist.data.variables import banded
from shortlist.data.which_price import the_price
from shortlist.market.discrepancy import DISCREPANCY_DRAWS, Discrepancy, discrepancies_of
from shortlist.market.high_prices import at_any_price
from shortlist.market.respondents import described, variable_named
from shortlist.models.core.fit import Fit
from shortlist.runtime.arrays import Bools, Floats, Ints, Labels
from shortlist.runtime.cores import one_blas_thread
from shortlist.runtime.errors import ShortlistError
from shortlist.runtime.parallel import run_all

# Monte Carlo error averages out over people, so a large sample needs few draws of each.
PERSON_DRAWS = 16_000
FEWEST_DRAWS, MOST_DRAWS = 8, 200
CHUNK_VALUES = 1_000_000
MOST_PIECES = 16
MOST_SEGMENTS = 50
CONFIDENCE = 0.95

# A discrepancy moves everyone much alike, so a few people and posterior draws show what it does to a mean.
FEWEST_PROBED, MOST_PROBED = 24, 200
PROBED_VALUES = 4_000_000


@dataclass(frozen=True, eq=False)
class Draws:
    """What to ask a fit for: `count` draws or, given `discrepancies`, their mean and what it may really be.

    `price` is the column of the price, if that is known.
    """

    count: int
    price: int | None = None
    discrepancies: Mapping[TaskKind, Discrepancy] | None = None

    def __len__(self) -> int:
        return self.count if self.discrepancies is None else 1 + DISCREPANCY_DRAWS

    def of(self, fit: Fit, tasks: Tasks) -> Floats:
        """Each row's probability, as (draws, rows)."""
        return at_any_price(fit, self.price, tasks, partial(self._asked, fit))

    def _asked(self, fit: Fit, tasks: Tasks) -> Floats:
        draws = fit.probability_draws(tasks, self.count)
        if self.discrepancies is None:
            return draws
        mean = draws.mean(axis=0, dtype=np.float32)
        if tasks.kind not in self.discrepancies:
            return np.tile(mean, (len(self), 1))
        return np.vstack([mean, self.discrepancies[tasks.kind].applied(mean, tasks)])


# From respondents and draws to what is being averaged, as (draws, people, quantities).
Outcome = Callable[[Ints, Draws], Floats]


@dataclass(frozen=True, eq=False)
class Audience:
    """Whom to average over, and with how many draws. Each row of `weights` is a segment and sums to 1."""

    fit: Fit
    people: Ints
    draws: Draws
    weights: Floats
    segments: tuple[str, ...] = ("all",)

    @classmethod
    def of(cls, fit: Fit, by: str | None = None, sample: Sample | None = None, price: int | None = None) -> "Audience":
        """The whole sample, then each segment of the variable `by`. `sample` has other weights or variables."""
        if price is None and (plain := the_price(fit.attributes)):
            price = fit.attributes.index(plain)
        count, sample = len(fit.sample), sample or described(fit)
        draws = min(fit.predictor.n_draws, int(np.clip(PERSON_DRAWS // count, FEWEST_DRAWS, MOST_DRAWS)))
        members = {"all": np.ones(count, bool)} | ({} if by is None else _segments(sample, by))
        weights = {name: sample.weights * member for name, member in members.items()}
        shares = {name: weight / weight.sum() for name, weight in weights.items() if weight.any()}
        return cls(fit, np.arange(count), Draws(draws, price), np.array(list(shares.values())), tuple(shares))

    @property
    def size(self) -> int:
        return len(self.people) * len(self.draws)

    def rows(self, **columns: Sequence[str] | Labels | Floats | Bools) -> pd.DataFrame:
        """The rows of a result: these columns once for each segment, which is named if there are several."""
        table = pd.concat([pd.DataFrame(columns)] * len(self.segments), ignore_index=True)
        if len(self.segments) > 1:
            count = len(table) // len(self.segments)
            table.insert(1, "segment", np.repeat(self.segments, count))
            table.insert(2, "respondents", np.repeat(np.count_nonzero(self.weights, axis=1), count))
        return table

    def thinned(self, size: int) -> "Audience":
        """The whole market in about `size` person-draws: fewer draws first, then an even spread of people."""
        if size >= self.size:
            return self
        if size >= len(self.people):
            return Audience(
                self.fit, self.people, replace(self.draws, count=size // len(self.people)), self.weights[:1]
            )
        return self._spread(self.weights[0], size, replace(self.draws, count=1))

    def probes(self, size: int) -> list["Audience"]:
        """About `size` people of each segment, under draws of the fit's discrepancy in that segment."""
        count = min(self.draws.count, 2 * FEWEST_DRAWS)
        return [
            self._spread(weights, size, Draws(count, self.draws.price, discrepancies))
            for weights, discrepancies in zip(self.weights, discrepancies_of(self.fit, self.weights), strict=True)
        ]

    def _spread(self, weights: Floats, size: int, draws: Draws) -> "Audience":
        marks = (np.arange(size) + 0.5) / size
        kept, times = np.unique(np.searchsorted(np.cumsum(weights), marks), return_counts=True)
        return Audience(self.fit, self.people[kept], draws, times[None] / size)


def _segments(sample: Sample, by: str) -> dict[str, Bools]:
    column = banded(sample.variables[by := variable_named(sample, by)])
    codes, labels = pd.factorize(column.where(column != ""), sort=True, use_na_sentinel=False)
    if len(labels) > MOST_SEGMENTS:
        raise ShortlistError(f"{by!r} has {len(labels)} values, and the limit is {MOST_SEGMENTS} segments. Group them.")
    return {f"{by}: {'(blank)' if pd.isna(label) else label}": codes == code for code, label in enumerate(labels)}


@dataclass(frozen=True, eq=False)
class Estimates:
    """A fit's means, as (segments, quantities). The population's lie within `margin` of `mean + bias`.

    An interval also stretches to the fit's own figure, where the bias would leave that outside.
    """

    mean: Floats
    margin: Floats
    bias: Floats | float = 0.0

    def bounds(self) -> tuple[Floats, Floats]:
        return self.mean + np.minimum(self.bias - self.margin, 0), self.mean + np.maximum(self.bias + self.margin, 0)

    def share_bounds(self) -> tuple[Floats, Floats]:
        """Wilson's intervals, for the size of sample that would give these margins. They stay between 0 and 1."""
        own, share = np.clip(self.mean, 0, 1), np.clip(self.mean + self.bias, 0, 1)
        # A bias may take a small share to zero, where its margin would mean a sample of nobody. The floor
        # keeps at least half the standard deviation of the fit's own figure.
        pull = self.margin**2 / np.maximum(np.maximum(share * (1 - share), own * (1 - own) / 4), 1e-12)
        centre, half = share + pull / 2, np.sqrt(self.margin**2 + pull**2 / 4)
        return np.clip((centre - half) / (1 + pull), 0, own), np.clip((centre + half) / (1 + pull), own, 1)

    def shares(self, name: str, prefix: str = "") -> dict[str, Floats]:
        """Table columns for proportions, segment after segment."""
        return self._columns(name, prefix, *self.share_bounds())

    def amounts(self, name: str, prefix: str = "") -> dict[str, Floats]:
        """Table columns for quantities without bounds, such as differences."""
        return self._columns(name, prefix, *self.bounds())

    def worth(self, name: str, values: Floats) -> dict[str, Floats]:
        """Table columns for proportions times what each is worth."""
        low, high = np.sort([bound * values for bound in self.share_bounds()], axis=0)
        return self.times(values)._columns(name, f"{name}_", low, high)

    def times(self, factors: Floats | float) -> "Estimates":
        return Estimates(self.mean * factors, self.margin * np.abs(factors), self.bias * factors)

    def _columns(self, name: str, prefix: str, low: Floats, high: Floats) -> dict[str, Floats]:
        return {name: self.mean.ravel(), f"{prefix}low": low.ravel(), f"{prefix}high": high.ravel()}

    def take(self, quantities: slice | Ints) -> "Estimates":
        return Estimates(*(part[:, quantities] for part in np.broadcast_arrays(self.mean, self.margin, self.bias)))


def average(outcome: Outcome, audience: Audience, width: int) -> Floats:
    """The mean of an outcome over the whole market. `width` is how many products it weighs for one person."""
    return np.asarray(averages(outcome, audience, width)[0])


def averages(outcome: Outcome, audience: Audience, width: int) -> Floats:
    """The same for each segment."""
    return np.asarray(_sums(outcome, audience, width)[0].mean(axis=0))


def estimate_each(
    figures: Callable[[Ints, Draws], dict[str, Floats]],
    audience: Audience,
    width: int,
    ratios: Mapping[str, str] | None = None,
) -> dict[str, Estimates]:
    """Several outcomes at once, by name. `ratios` says which of them are divided by the mean of which other."""
    sizes = {name: own[0, 0].size for name, own in figures(audience.people[:1], Draws(1)).items()}
    places = dict(zip(sizes, np.split(np.arange(sum(sizes.values())), np.cumsum([*sizes.values()])), strict=False))
    over = np.full(sum(sizes.values()), -1)
    for name, divisor in (ratios or {}).items():
        if name in places:
            over[places[name]] = places[divisor]

    def outcome(people: Ints, draws: Draws) -> Floats:
        parts = [own.reshape(*own.shape[:2], sizes[name]) for name, own in figures(people, draws).items()]
        return np.concatenate(parts, axis=-1, dtype=np.float64)

    found = estimate(outcome, audience, width, over)
    return {name: found.take(own) for name, own in places.items()}


def estimate(outcome: Outcome, audience: Audience, width: int, over: Ints | None = None) -> Estimates:
    """Means with intervals for the population. A quantity's mean is divided by that of the one that it is `over`.

    Each draw is one completed version of the sample, so Rubin's rules apply: the variance of sampling
    respondents within a draw, plus the variance between draws. The fit's discrepancy adds a bias and a variance.
    A ratio gets its variance by the delta method. `over` is -1 for a plain mean.
    """
    from scipy.special import ndtr, stdtrit

    over = np.empty(0, int) if over is None else over
    sums, crossed, second = _sums(outcome, audience, width, over)
    concentration = (audience.weights**2).sum(axis=1, keepdims=True)
    over = over if len(over) else np.full(sums.shape[-1], -1)
    draws, (bias, unknown) = len(sums), _discrepancy(outcome, audience, width, over)
    means, divisors = _ratios(sums, over)
    with np.errstate(divide="ignore", invalid="ignore"):
        freedom = np.where(concentration < 1 - 1e-9, 1 / concentration - 1, np.nan)
        below = np.where(over < 0, concentration, second[..., over])
        squares = np.maximum(second - 2 * means * crossed + means**2 * below, 0) / divisors**2
        within = squares.mean(axis=0) * (1 + 1 / freedom) + 1e-30
        between = means.var(axis=0, ddof=1) * (1 + 1 / draws) if draws > 1 else 0
        variance = within + between + unknown
        parts = within**2 / freedom + between**2 / max(draws - 1, 1) + unknown**2 / (DISCREPANCY_DRAWS - 1)
    # An interval that is stretched to the fit's own figure misses less on that side, and may miss more on the other.
    tail = np.maximum((1 - CONFIDENCE) / 2, 1 - CONFIDENCE - ndtr(-np.abs(bias) / np.sqrt(variance)))
    return Estimates(means.mean(axis=0), stdtrit(variance**2 / parts, 1 - tail) * np.sqrt(variance), bias)


def _ratios(sums: Floats, over: Ints) -> tuple[Floats, Floats]:
    """Each draw's ratio, to first order around that of all draws, and the mean divisor. Draws are the first axis."""
    below = np.where(over < 0, 1, sums[..., over])
    divisors = below.mean(axis=0)
    divisors[divisors <= 1e-12] = np.nan
    ratios = sums.mean(axis=0) / divisors
    return np.where(over < 0, sums, ratios + (sums - ratios * below) / divisors), divisors


def _discrepancy(outcome: Outcome, audience: Audience, width: int, over: Ints) -> tuple[Floats, Floats]:
    """The bias that the fit's residuals show in each mean, and the variance of that estimate."""
    if not audience.fit.out_of_fold:
        return np.zeros(1), np.zeros(1)
    size = int(np.clip(PROBED_VALUES // (max(width, 1) * DISCREPANCY_DRAWS), FEWEST_PROBED, MOST_PROBED))
    means = np.array([_ratios(_sums(outcome, probe, width)[0, :, 0], over)[0] for probe in audience.probes(size)])
    errors = means[:, 1:] - means[:, :1]
    return np.median(errors, axis=1), errors.var(axis=1, ddof=1)


def personal(outcome: Outcome, audience: Audience, width: int) -> Floats:
    """Each respondent's own mean, as (people, quantities)."""
    means = [outcome(audience.people[chunk], audience.draws).mean(axis=0) for chunk in chunks_of(audience, width)]
    return np.concatenate(means, dtype=np.float64)


def chunks_of(audience: Audience, width: int) -> list[slice]:
    step = max(1, CHUNK_VALUES // (max(width, 1) * len(audience.draws)))
    return [slice(start, start + step) for start in range(0, len(audience.people), step)]


def _sums(outcome: Outcome, audience: Audience, width: int, over: Ints | None = None) -> Floats:
    """Weighted sums and, given `over`, the sums of products with each divisor and of squares, under squared weights."""
    chunks = chunks_of(audience, width)
    pieces = [chunks[first::MOST_PIECES] for first in range(min(MOST_PIECES, len(chunks)))]
    work = partial(_sum_chunks, outcome, audience, over)
    with one_blas_thread():
        return np.sum(run_all(work, pieces), axis=0) if len(pieces) > 1 else work(pieces[0])


def _sum_chunks(outcome: Outcome, audience: Audience, over: Ints | None, chunks: list[slice]) -> Floats:
    total = np.zeros(())
    for chunk in chunks:
        values = outcome(audience.people[chunk], audience.draws).astype(np.float64, copy=False)
        weights, moments = audience.weights[:, chunk], []
        if over is not None:
            moments, ratios = [weights**2 @ values, weights**2 @ values**2], np.flatnonzero(over >= 0)
            moments[0][..., ratios] = weights**2 @ (values.take(ratios, axis=-1) * values.take(over[ratios], axis=-1))
        total = total + np.array([weights @ values, *moments])
    return total
