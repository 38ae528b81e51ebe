"""What each respondent does with given products, draw by draw. This is the only place that asks the fit."""

from dataclasses import dataclass

import numpy as np

from shortlist.data.profiles import Profiles
from shortlist.data.tasks import Tasks
from shortlist.market.space import distinct
from shortlist.models.base import Fit
from shortlist.runtime.arrays import Floats, Ints
from shortlist.runtime.errors import ShortlistError

MOST_QUADRATURE_NODES = 12


@dataclass(frozen=True, eq=False)
class Considering:
    """The chance that each product is considered, as (draws, people, products).

    A rule's threshold could lie anywhere between two tested levels, so a number between them mixes the
    two: product j is `tested[corners[c, j]]` with weight `mix[c, j]`.
    """

    fit: Fit
    tested: Profiles
    corners: Ints | None = None
    mix: Floats | None = None

    @classmethod
    def of(cls, fit: Fit, profiles: Profiles) -> "Considering":
        below, above = profiles.cells.copy(), profiles.cells.copy()
        for column, attribute in enumerate(profiles.attributes):
            cells, levels = profiles.cells[:, column], attribute.cells
            between = (cells > levels[0]) & (cells < levels[-1]) & ~np.isin(cells, levels)
            upper = np.searchsorted(levels, cells[between])
            below[between, column], above[between, column] = levels[upper - 1], levels[upper]
        between = below < above
        if not between.any():
            return cls(fit, profiles)
        # Raising one attribute at a time, nearest first, interpolates with m + 1 corners rather than 2 ** m.
        fractions = np.divide(profiles.cells - below, above - below, out=np.zeros_like(below), where=between)
        steps = -np.sort(-fractions, axis=1)[:, : between.sum(axis=1).max()].T
        cuts = np.vstack([steps, np.zeros(len(profiles))])
        tested, corners = distinct(profiles.attributes, np.where(fractions > cuts[..., None], above, below))
        return cls(fit, tested, corners, -np.diff(cuts, axis=0, prepend=1))

    @property
    def width(self) -> int:
        return len(self.tested) if self.corners is None else self.corners.size

    def __call__(self, people: Ints, draws: int) -> Floats:
        chances = self.fit.probability_draws(Tasks.grid(self.tested, people), draws)
        chances = chances.reshape(-1, len(people), len(self.tested))
        return chances if self.corners is None else np.asarray((chances[..., self.corners] * self.mix).sum(axis=2))


@dataclass(frozen=True, eq=False)
class Choosing:
    """The chance that each product on each shelf is chosen, as (draws, people, shelves, places).

    A shelf is a row of `shelves`: the products among which one choice is made.
    """

    fit: Fit
    profiles: Profiles
    shelves: Ints

    def __post_init__(self) -> None:
        if self.shelves.shape[1] < 2 and not self.fit.has_none:
            raise ShortlistError("These choices had no none option, so a lone product always wins. Add its rivals.")

    @property
    def width(self) -> int:
        return self.shelves.size

    def __call__(self, people: Ints, draws: int) -> Floats:
        count, places = self.shelves.shape
        rows = np.tile(self.shelves.ravel(), len(people))
        starts = np.arange(len(people) * count + 1) * places
        has_none = np.full(len(people) * count, self.fit.has_none)
        tasks = Tasks("choice", self.profiles, rows, starts, np.repeat(people, count), has_none)
        return self.fit.probability_draws(tasks, draws).reshape(-1, len(people), count, places)


@dataclass(frozen=True, eq=False)
class Splitting:
    """Like `Choosing`, where only consideration is known: people pick evenly among what they consider."""

    considering: Considering
    shelves: Ints

    @property
    def width(self) -> int:
        return self.considering.width + self.shelves.size

    def __call__(self, people: Ints, draws: int) -> Floats:
        chances = self.considering(people, draws)[..., self.shelves.T]
        # With N others considered, E[1 / (1 + N)] is the integral of E[(1 - t) ** N] over t from 0 to 1.
        nodes, weights = np.polynomial.legendre.leggauss(min((self.shelves.shape[1] + 1) // 2, MOST_QUADRATURE_NODES))
        share = np.zeros_like(chances)
        for node, weight in zip(((nodes + 1) / 2).tolist(), (weights / 2).tolist(), strict=True):
            factors = 1 - chances * node
            share += weight * factors.prod(axis=2, keepdims=True) / factors
        return np.swapaxes(share * chances, 2, 3)


def buying(fit: Fit, profiles: Profiles, shelves: Ints) -> Choosing | Splitting:
    """Purchases from each shelf, by the fitted choices if there are any."""
    if "choice" in fit.kinds:
        return Choosing(fit, profiles, shelves)
    return Splitting(Considering.of(fit, profiles), shelves)


def beside_rivals(ours: Ints, first_rival: int, rivals: int) -> Ints:
    """Shelves that each hold one row of `ours` and then all the rivals."""
    return np.hstack([ours, np.broadcast_to(first_rival + np.arange(rivals), (len(ours), rivals))])


def reached(chances: Floats, line: Ints) -> Floats:
    """The chance of considering at least one of a line, which runs along the first axis of `line`.

    Answers are independent only once a person's rule is known, so this must be given single draws.
    """
    return np.asarray(1 - (1 - chances)[..., line].prod(axis=2))
