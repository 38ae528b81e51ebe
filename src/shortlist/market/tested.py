"""What respondents saw, judged jointly: a large pizza at $1 is untested if only small ones had that price."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from shortlist.data.attributes import Attribute
from shortlist.data.pricing import CENT, PRICE, PriceFormula
from shortlist.data.profiles import Profiles
from shortlist.market.price_spread import PriceSpread
from shortlist.rules.screens import Pattern
from shortlist.runtime.arrays import Bools, Floats


@dataclass(frozen=True, eq=False)
class _Limit:
    """The products that lie `beyond` a limit on some `columns`, and the `phrase` for the one in a row."""

    columns: list[int]
    beyond: Bools
    phrase: Callable[[int], str]


@dataclass(frozen=True, eq=False)
class TestedRange:
    """Each number's own range, less the study's `gaps`, and less the prices that its `formula` could not give.

    Given a `spread`, a price too far above the `rival_price` is untested too.
    """

    __test__ = False

    gaps: tuple[Pattern, ...] = ()
    formula: PriceFormula | None = None
    spread: PriceSpread | None = None
    rival_price: float | None = None

    def beside(self, market: Profiles) -> "TestedRange":
        """For products that compete with these. It goes by the second dearest, so only one of them can stand out."""
        prices = market.cells[:, self.spread.column] if self.spread else np.empty(0)
        return replace(self, rival_price=min(np.sort(prices[~np.isnan(prices)])[-2:].tolist(), default=None))

    @property
    def has_holes(self) -> bool:
        """Whether levels that were each tested can make a product that was not, a formula aside."""
        return bool(self.gaps) or self.rival_price is not None

    def holds(self, profiles: Profiles, changed: Bools | None = None) -> Bools:
        """Which products lie inside. Given which cells were `changed`, only the limits on those count."""
        inside = np.ones(len(profiles), bool)
        for limit in self._limits(profiles):
            inside &= ~(limit.beyond if changed is None else limit.beyond & changed[:, limit.columns].any(axis=1))
        return inside

    def flags(self, profiles: Profiles) -> list[str]:
        """For each product, what is untested about it."""
        flags: list[list[str]] = [[] for _ in range(len(profiles))]
        named = np.zeros(profiles.cells.shape, bool)
        for limit in self._limits(profiles):
            # One phrase for an attribute is enough, and the plainest comes first.
            rows = np.flatnonzero(limit.beyond & ~named[:, limit.columns[-1]])
            named[rows, limit.columns[-1]] = True
            for row in rows.tolist():
                flags[row].append(limit.phrase(row))
        return ["; ".join(phrases) for phrases in flags]

    def span(self, profiles: Profiles, column: int) -> tuple[Floats, Floats]:
        """The lowest and highest tested value of a number, for each product's other levels. They may cross."""
        attribute = profiles.attributes[column]
        low, high = (np.full(len(profiles), end) for end in attribute.cells[[0, -1]])
        for given, end in (gap.conditions for gap in self.gaps):
            if end.attribute == attribute.name and end.operator in ("<", ">"):
                ends, tighter = (low, np.maximum) if end.operator == "<" else (high, np.minimum)
                tighter(ends, attribute.cell(end.levels[0]), out=ends, where=given.matches(profiles))
        if self.formula and self.formula.is_shown and attribute.name == PRICE:
            ladder = self.formula.ladder(profiles)
            low, high = np.maximum(low, ladder.min(axis=1)), np.minimum(high, ladder.max(axis=1))
        if self.spread and self.rival_price is not None and column == self.spread.column:
            high = np.minimum(high, self.spread.highest_beside(self.rival_price))
        return low, high

    def _limits(self, profiles: Profiles) -> Iterator[_Limit]:
        for column, (attribute, cells) in enumerate(zip(profiles.attributes, profiles.cells.T, strict=True)):
            if attribute.kind == "numeric":
                beyond = (cells < attribute.cells[0]) | (cells > attribute.cells[-1])
                yield _Limit([column], beyond, partial(_outside, attribute, cells, attribute.cells[None, [0, -1]], ""))
        for gap in self.gaps:
            columns = [profiles.column(condition.attribute) for condition in gap.conditions]
            beyond = gap.matches(profiles) & ~np.isnan(profiles.cells[:, columns]).any(axis=1)
            yield _Limit(columns, beyond, partial(_never_shown, gap))
        if (formula := self.formula) and formula.is_shown:
            columns = [profiles.column(name) for name in filter(None, (*formula.adds, formula.depends_on, PRICE))]
            prices, ends = profiles.cells[:, columns[-1]], formula.ladder(profiles)[:, [0, -1]]
            beyond = (prices < ends[:, 0] - CENT / 2) | (prices > ends[:, 1] + CENT / 2)
            phrase = partial(_outside, profiles.attributes[columns[-1]], prices, ends, " for these features")
            yield _Limit(columns, beyond, phrase)
        if self.spread and self.rival_price is not None:
            column = self.spread.column
            prices = profiles.cells[:, column]
            phrase = partial(_far_above, profiles.attributes[column], prices, self.rival_price)
            yield _Limit([column], prices > self.spread.highest_beside(self.rival_price), phrase)


def _outside(attribute: Attribute, cells: Floats, ends: Floats, scope: str, row: int) -> str:
    low, high = map(attribute.label, ends[row % len(ends)])
    return f"{attribute.name} {attribute.label(cells[row])} is outside the tested {low} to {high}{scope}"


def _far_above(attribute: Attribute, cells: Floats, rival_price: float, row: int) -> str:
    own, other = attribute.label(cells[row]), attribute.label(rival_price)
    return f"hardly a task set a price as far above another as {own} is above {other}"


def _never_shown(gap: Pattern, _: int) -> str:
    return "no tested profile with {} had {}".format(*gap.conditions)
