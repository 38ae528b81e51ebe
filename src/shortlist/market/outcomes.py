"""What each respondent does with given products, draw by draw. This is the only place that asks the fit."""

from dataclasses import dataclass

import numpy as np

from shortlist.data.profiles import Profiles
from shortlist.data.tasks import Tasks
from shortlist.market.estimates import Draws
from shortlist.market.space import distinct
from shortlist.models.base import Fit
from shortlist.runtime.arrays import Floats, Ints
from shortlist.runtime.errors import ShortlistError

MOST_QUADRATURE_NODES = 12


@dataclass(frozen=True, eq=False)
class Considering:
    """The chance that each product, or at least one product of each line, is considered: (draws, people, lines).

    Answers are independent only once a person's rule is known, so a line's products are combined within a draw.
    A rule's threshold could lie anywhere between two tested levels, so a line with numbers between them is a mix
    of tested lines: `tested[corners[:, c, line]]` with weight `mix[c, line]`.
    """

    fit: Fit
    tested: Profiles
    corners: Ints | None = None
    mix: Floats | None = None

    @classmethod
    def of(cls, fit: Fit, profiles: Profiles) -> "Considering":
        below, above = _tested_around(fit, profiles.cells)
        return cls.of_lines(fit, profiles.cells[:, None]) if (below < above).any() else cls(fit, profiles)

    @classmethod
    def of_lines(cls, fit: Fit, lines: Floats) -> "Considering":
        """From cells as (lines, products, attributes)."""
        below, above = _tested_around(fit, lines)
        fractions = np.divide(lines - below, above - below, out=np.zeros_like(below), where=below < above)
        # Raising one number at a time, nearest first, interpolates with m + 1 corners rather than 2 ** m.
        steps = -np.sort(-fractions.reshape(len(lines), -1), axis=1).T
        cuts = np.vstack([steps[steps.any(axis=1)], np.zeros(len(lines))])
        tested, corners = distinct(fit.attributes, np.where(fractions > cuts[..., None, None], above, below))
        return cls(fit, tested, np.moveaxis(corners, 2, 0), -np.diff(cuts, axis=0, prepend=1))

    @property
    def width(self) -> int:
        # Combining known chances is several times cheaper than asking the fit for them.
        return len(self.tested) + (0 if self.corners is None else self.corners.size // 4)

    def __call__(self, people: Ints, draws: Draws) -> Floats:
        chances = draws.of(self.fit, Tasks.grid(self.tested, people))
        chances = chances.reshape(-1, len(people), len(self.tested))
        if self.corners is None:
            return chances
        misses = np.ascontiguousarray(1 - chances)
        missed = misses.take(self.corners[0], axis=2)
        for products in self.corners[1:]:
            missed *= misses.take(products, axis=2)
        return np.asarray(1 - (missed[:, :, 0] if missed.shape[2] == 1 else (missed * self.mix).sum(axis=2)))


def _tested_around(fit: Fit, cells: Floats) -> tuple[Floats, Floats]:
    """The tested levels on either side of each cell. A tested or an outlying cell is its own."""
    below, above = cells.copy(), cells.copy()
    for column, attribute in enumerate(fit.attributes):
        if attribute.kind == "numeric":
            own, levels = cells[..., column], attribute.cells
            between = (own > levels[0]) & (own < levels[-1]) & ~np.isin(own, levels)
            upper = np.searchsorted(levels, own[between])
            below[between, column], above[between, column] = levels[upper - 1], levels[upper]
    return below, above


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

    def __call__(self, people: Ints, draws: Draws) -> Floats:
        count, places = self.shelves.shape
        rows = np.tile(self.shelves.ravel(), len(people))
        starts = np.arange(len(people) * count + 1) * places
        has_none = np.full(len(people) * count, self.fit.has_none)
        tasks = Tasks("choice", self.profiles, rows, starts, np.repeat(people, count), has_none)
        return draws.of(self.fit, tasks).reshape(-1, len(people), count, places)


@dataclass(frozen=True, eq=False)
class Splitting:
    """Like `Choosing`, where only consideration is known: people pick evenly among what they consider."""

    considering: Considering
    shelves: Ints

    @property
    def width(self) -> int:
        return self.considering.width + self.shelves.size

    def __call__(self, people: Ints, draws: Draws) -> Floats:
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
