"""The versions of one product that a curve runs through."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shortlist.data.attributes import Attribute
from shortlist.data.pricing import PRICE, price_attribute
from shortlist.data.profiles import Profiles
from shortlist.data.typed_lists import levels_in
from shortlist.market.market import FittedMarket
from shortlist.market.prices import required
from shortlist.market.products import Level
from shortlist.market.terms import Terms
from shortlist.rules.text import attribute_named
from shortlist.runtime.arrays import Bools, Floats, Labels
from shortlist.runtime.errors import ShortlistError, option

POINTS, MOST_POINTS = 25, 200
# Guessers and wrong signs leave a product about this share at any price, in the studies that show such a floor.
FLOOR_SHARE = 0.05
HEEDLESS = "The rise at the highest prices rests on the few who ignore the price, so those are not advised."
_ROUND_STEPS = np.array([1, 2, 2.5, 5, 10])


@dataclass(frozen=True, eq=False)
class Sweep:
    """`profiles` are the market's product in `row` along one `attribute`, and `own` is the point that it has today.

    `positions` are the points as numbers, if they are any, and `prices` each one's price in money, if that is known.
    `tested` has the ends of the range that a number has by default.
    """

    row: int
    attribute: Attribute
    is_price: bool
    profiles: Profiles
    own: int
    positions: Floats | None
    prices: Floats | None
    advisable: Bools
    tested: tuple[float, ...]

    @classmethod
    def of(
        cls,
        market: FittedMarket,
        row: int,
        name: str | None,
        values: Sequence[Level] | str | None,
        bounds: tuple[Level | None, Level | None],
        points: int | None,
    ) -> "Sweep":
        terms, start = market.terms, market.lineup.profiles.take(np.array([row]))
        known = terms.formula.with_both(terms.attributes) if terms.formula else terms.attributes
        attribute = attribute_named(name, known) if name else required(terms.scale).attribute
        attribute = attribute if attribute in terms.attributes else required(terms.scale).attribute
        column = terms.attributes.index(attribute)
        if np.isnan(start.cells[0, column]):
            raise ShortlistError(f"{attribute.name!r} does not apply to {market.lineup.ids[row]!r}. Name another.")
        is_price, is_number = bool(terms.scale and column == terms.scale.column), attribute.kind == "numeric"
        ends, reader = _span(terms, start, column) if is_number else np.empty(0), attribute
        if is_price and is_number:
            ends = terms.prices(_with(start, column, ends))
            reader = price_attribute(ends) if terms.formula else attribute
        values = levels_in(values, reader) if isinstance(values, str) else values
        if not 2 <= (max(0 if values is None else len(values), 2) if points is None else points) <= MOST_POINTS:
            raise ShortlistError(f"A curve has from 2 to {MOST_POINTS} points. Ask for a number between those.")
        if bounds != (None, None) and (values is not None or not is_number):
            raise ShortlistError(f"A range is for a number whose values are not listed. Give only {option('values')}.")
        low, high = (None if end is None else reader.cell(end) for end in bounds)
        if values is not None:
            cells = np.array([reader.cell(level) for level in values])
        else:
            cells = _spread(ends, low, high, points) if is_number else attribute.cells
        if is_price and is_number:
            amounts = np.union1d(cells, terms.prices(start))
            profiles = terms.at_prices(start.take(np.zeros(len(amounts), int)), amounts)
        else:
            profiles = terms.repriced(start, _with(start, column, np.union1d(cells, start.cells[:, column])))
        prices = terms.prices(profiles) if terms.has_prices else None
        if is_price and prices is not None:
            profiles, prices = profiles.take(np.argsort(prices)), np.sort(prices)
        positions = prices if is_price else profiles.cells[:, column] if is_number else None
        today = int(np.abs(profiles.cells[:, column] - start.cells[0, column]).argmin())
        # To keep today's level is open to advice even where it is untested, or a loss could be called the best.
        moved = np.zeros(profiles.cells.shape, bool)
        moved[:, column] = np.arange(len(profiles)) != today
        advisable = terms.allows(profiles, moved) & (column not in terms.fixed)
        return cls(row, attribute, is_price, profiles, today, positions, prices, advisable, tuple(ends.tolist()))

    def __len__(self) -> int:
        return len(self.profiles)

    @property
    def is_ordered(self) -> bool:
        return self.positions is not None or self.attribute.kind == "ordered"

    @property
    def columns(self) -> dict[str, Floats | Labels]:
        """The columns that name the points."""
        named = self.profiles.to_frame()[self.attribute.name].to_numpy() if self.positions is None else self.positions
        if self.is_price:
            return {PRICE: named}
        return {"level": named} | ({} if self.prices is None else {PRICE: self.prices})

    @property
    def log_slopes(self) -> Floats | None:
        """The matrix that turns shares at the points into their slopes by the log of the number, from neighbours."""
        if self.positions is None or len(self) < 2:
            return None
        return np.asarray(self.positions[:, None] * np.gradient(np.eye(len(self)), self.positions, axis=0))

    def on_the_heedless(self, earnings: Floats, shares: Floats) -> Bools:
        """The points of a last rise in earnings, after their peak and fall, that hardly anybody would pay."""
        places, found = np.flatnonzero(self.advisable), np.zeros(len(self), bool)
        if len(falls := np.flatnonzero(np.diff(earnings[places]) < 0)):
            before, after = np.split(places, [falls[-1] + 2])
            # A niche product has a small share at every price, so it must also have lost most of its buyers.
            found[after] = shares[places[-1]] < min(FLOOR_SHARE, shares[before[earnings[before].argmax()]] / 2)
        found[self.own] = False
        return found

    def tested_prices(self, market: FittedMarket) -> Profiles | None:
        """The product at the tested prices that the curve spans, with the nearest on either side."""
        if not self.is_price or self.prices is None:
            return None
        terms, column = market.terms, required(market.terms.scale).column
        rungs = _with(self.profiles.take(np.array([self.own])), column, terms.options[column])
        rungs = rungs.take(np.argsort(prices := terms.prices(rungs)))
        first, last = np.searchsorted(np.sort(prices), self.prices[[0, -1]] + [1e-9, -1e-9])
        rungs = rungs.take(slice(max(first - 1, 0), last + 1))
        return rungs if len(rungs) > 1 else None


def _with(start: Profiles, column: int, cells: Floats) -> Profiles:
    changed = np.repeat(start.cells, len(cells), axis=0)
    changed[:, column] = cells
    return Profiles(start.attributes, changed)


def _span(terms: Terms, start: Profiles, column: int) -> Floats:
    """What was tested for such a product or, if that is no range or we may leave it, for any."""
    low, high = terms.tested.span(start, column)
    return np.r_[low, high] if low < high and not terms.extrapolate else start.attributes[column].cells[[0, -1]]


def _spread(ends: Floats, low: float | None, high: float | None, points: int | None) -> Floats:
    """Both ends, and between them this many points, or else the round step that gives nearest to the usual number."""
    low, high = ends[0] if low is None else low, ends[1] if high is None else high
    if not -np.inf < low <= high < np.inf:
        raise ShortlistError(f"A curve cannot run from {low:g} to {high:g}. Give a lower number and then a higher.")
    if points or low == high:
        return np.linspace(low, high, points or 1).round(9)
    even = (high - low) / (POINTS - 1)
    steps = _ROUND_STEPS * 10 ** np.floor(np.log10(even))
    step = steps[np.abs(np.log(steps / even)).argmin()]
    # Where the range is wider than the tested one, advice stops at the tested ends, so those must be points too.
    return np.union1d(np.arange(low, high - step / 4, step).round(9), np.clip([*ends, high], low, high).round(9))
