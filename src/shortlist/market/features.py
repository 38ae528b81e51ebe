"""The products on which a feature is tried, with it and without, and their share against the competition."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shortlist.data.profiles import Profiles
from shortlist.market.estimates import Draws, Outcome, average
from shortlist.market.market import FittedMarket
from shortlist.market.outcomes import Considering
from shortlist.market.prices import required
from shortlist.market.products import Level, Lineup, ProductSource, located
from shortlist.market.space import options_of
from shortlist.market.terms import Terms
from shortlist.models.shared.products import distinct
from shortlist.runtime.arrays import Bools, Floats, Ints
from shortlist.runtime.errors import ShortlistError

Features = Sequence[tuple[str, Level]] | Mapping[str, Level]

# Counts of random base products. Each divides evenly among 2, 3, 4 or 6 levels.
FEWEST_BASES, MOST_BASES = 24, 96
MOST_PRODUCTS = 6_000
# Further sets of bases, to stand in for those that cannot be made.
SPARE_SETS = 20


@dataclass(frozen=True)
class Switch:
    """A feature: the cell `new` in place of `old`, in one column."""

    column: int
    old: float
    new: float


@dataclass(frozen=True, eq=False)
class Bases:
    """Products with the `stated` cells, and random ones where those are NaN. A price may be an `increment`."""

    terms: Terms
    stated: Floats
    increment: float | None
    seed: int

    @classmethod
    def of(cls, terms: Terms, base: ProductSource | None, fixed: Mapping[str, Level | None], seed: int) -> "Bases":
        if not (base is None or isinstance(base, Mapping)):
            if len(lineup := Lineup.of(base, terms.attributes)) != 1:
                raise ShortlistError(f"The base is one product, and this table has {len(lineup)}. Keep one row.")
            return cls(terms, lineup.profiles.cells[0], None, seed)
        known = terms.formula.with_both(terms.attributes) if terms.formula and terms.builds_prices else terms.attributes
        levels = [*fixed.items(), *(base or {}).items()]
        cells = dict(located(known, name, level) for name, level in levels if level is not None)
        stated = np.array([cells.get(column, np.nan) for column in range(len(terms.attributes))])
        return cls(terms, stated, cells.get(len(terms.attributes)), seed)

    @property
    def is_one(self) -> bool:
        return not np.isnan(self.stated).any()

    @cached_property
    def lacks(self) -> Bools:
        """The attributes that apply to no base."""
        return np.asarray(self.terms.profiles(self.drawn(MOST_BASES)).inapplicable.all(axis=0))

    def count(self, products_each: int) -> int:
        """How many bases there is time for, if each makes this many products."""
        return int(np.clip(MOST_PRODUCTS // products_each // 12 * 12, FEWEST_BASES, MOST_BASES))

    def drawn(self, count: int, sets: int = 1) -> Floats:
        """In each set, every open level appears equally often, which takes most of the noise out of an average."""
        random = np.random.default_rng(self.seed)
        options = [
            options_of(attribute) if np.isnan(cell) else np.array([cell])
            for attribute, cell in zip(self.terms.attributes, self.stated, strict=True)
        ]
        parts = [
            [random.permutation(np.resize(random.permutation(own), count)) for own in options] for _ in range(sets)
        ]
        return np.hstack(parts).T

    def without(self, switch: Switch, count: int, extra: float | None) -> tuple[Profiles, bool]:
        """Bases that lack the feature, and whether any can be made with it. Open prices start where they can."""
        terms = self.terms
        is_limited = bool(terms.prohibited or terms.tested.has_holes or terms.max_cost)
        cells = self.drawn(count, 1 + SPARE_SETS * (is_limited and not self.is_one))
        cells[:, switch.column] = switch.old
        bases = terms.profiles(cells)
        if terms.has_prices and terms.scale and np.isnan(self.stated[terms.scale.column]):
            # The last sets keep their random prices, for a feature that is prohibited at the usual one.
            usual = slice(None if self.increment is not None else max(len(cells) // 2, count))
            cells[usual, terms.scale.column] = self._starting_prices(bases, with_feature(bases, switch))[usual]
            bases = terms.profiles(cells)
        changed = offers(terms, bases, switch, extra)
        makeable = terms.can_make(changed) & terms.affordable(changed.cells)
        usable = makeable & terms.allows(bases) & terms.allows(terms.on_price_options(changed))
        rows = next((np.flatnonzero(own) for own in (usable, makeable) if own.any()), np.arange(len(bases)))
        return bases.take(np.resize(rows, count)), bool(makeable.any())

    def _starting_prices(self, bases: Profiles, changed: Profiles) -> Floats:
        """The lowest tested with and without the feature. A price that the study built starts from its middle."""
        terms, scale = self.terms, required(self.terms.scale)
        if terms.formula and self.increment is not None:
            return terms.formula.prices(bases, np.full(len(bases), self.increment))
        if scale.attribute.kind != "numeric":
            return np.full(len(bases), scale.cells[0])
        low, high = terms.tested.span(bases, scale.column)
        return (low + high) / 2 if terms.formula else np.maximum(low, terms.tested.span(changed, scale.column)[0])


def with_feature(bases: Profiles, switch: Switch) -> Profiles:
    cells = bases.cells.copy()
    cells[:, switch.column] = switch.new
    return Profiles(bases.attributes, cells)


def offers(terms: Terms, bases: Profiles, switch: Switch, extra: float | None) -> Profiles:
    """The bases with the feature, for so much more or else for what the study added. A named price stays."""
    changed = with_feature(bases, switch)
    if extra is None or not terms.scale or terms.scale.attribute.kind != "numeric":
        return terms.repriced(bases, changed)
    return terms.at_prices(changed, terms.prices(bases) + extra)


@dataclass(frozen=True, eq=False)
class Contest:
    """What a product's share is measured against: nothing, if it is not `choosing`, or the market's products.

    It takes the place of the one in row `own`, if any. In a market without others, it faces `sampled` random ones.
    """

    market: FittedMarket
    own: int | None
    choosing: bool
    seed: int
    sampled: int = 0

    @cached_property
    def rivals(self) -> Ints:
        return np.setdiff1d(np.arange(len(self.market.lineup)), [self.own] if self.own is not None else []).astype(int)

    @property
    def size(self) -> int:
        return 1 + (len(self.rivals) + self.sampled) * self.choosing

    def among_others(self, competitors: int) -> "Contest":
        return replace(self, sampled=competitors if self.choosing and not len(self.rivals) else 0)

    def shares(self, cells: Floats, weights: Floats | None = None) -> tuple[Outcome, int]:
        """The share of each of (features, variants, bases), averaged over the bases under `weights`.

        With neither competitors nor a none option, a variant competes with the first variant of the same base.
        """
        market, listed = self.market, len(self.market.lineup)
        mix = np.full(cells.shape[:-1], 1 / cells.shape[2], np.float32) if weights is None else weights
        if not self.choosing:
            pool, which = distinct(market.terms.attributes, cells)
            considering = Considering.of(market.fit, pool)
            return lambda people, draws: _mixed(considering(people, draws)[..., which], mix), considering.width
        others = np.broadcast_to(self._others(cells), (*cells.shape[:-1], *self._others(cells).shape[-2:]))
        pool, which = distinct(market.terms.attributes, np.concatenate([cells[..., None, :], others], axis=-2))
        which = listed + which.reshape(-1, which.shape[-1])
        place = listed if self.own is None else self.own
        shelves = np.hstack(
            [np.tile(self.rivals[:place], (len(which), 1)), which, np.tile(self.rivals[place:], (len(which), 1))]
        )
        shelves, shelf = np.unique(shelves, axis=0, return_inverse=True)
        buying, shelf = market.buying(shelves, pool, self.own), shelf.reshape(cells.shape[:-1])
        return lambda people, draws: _mixed(buying(people, draws)[..., place][..., shelf], mix), buying.width

    def _others(self, cells: Floats) -> Floats:
        """The competitors that are not the market's, as (..., bases, competitors, attributes)."""
        if self.sampled:
            # A base may come twice, at two named prices, and then meets the same competitors.
            return np.resize(self._stock, (cells.shape[2], self.sampled, cells.shape[-1]))
        is_alone = not (len(self.rivals) or self.market.fit.has_none)
        return cells[:, :1, :, None] if is_alone else np.empty((1, 0, cells.shape[-1]))

    @cached_property
    def _stock(self) -> Floats:
        terms, count = self.market.terms, FEWEST_BASES * self.sampled
        anyone = Bases(terms, np.full(len(terms.attributes), np.nan), None, self.seed + 1)
        products = terms.profiles(anyone.drawn(count, SPARE_SETS))
        usable: Bools = terms.tested.holds(products) & terms.can_make(products)
        return products.take(np.resize(np.flatnonzero(usable) if usable.any() else np.arange(count), count)).cells


def _mixed(shares: Floats, weights: Floats) -> Floats:
    return np.asarray(np.einsum("dhfvb,fvb->dhfv", shares, weights.astype(shares.dtype)))


def switches_of(features: Features | None, bases: Bases, contest: Contest) -> list[Switch]:
    """The features asked about. By default, every level of every attribute but the price and those that are fixed."""
    terms = bases.terms
    named = features.items() if isinstance(features, Mapping) else features or ()
    wanted, price = list(dict.fromkeys(located(terms.attributes, *own) for own in named)), terms.scale
    if price and any(column == price.column for column, _ in wanted):
        raise ShortlistError(f"{price.attribute.name!r} is the price, not a feature. Change it with the extra price.")
    wanted = wanted or [
        (column, cell)
        for column, attribute in enumerate(terms.attributes)
        for cell in options_of(attribute).tolist()
        if column not in terms.fixed and not bases.lacks[column] and (price is None or column != price.column)
    ]
    switches = []
    for column in dict.fromkeys(column for column, _ in wanted):
        cells, old = [cell for place, cell in wanted if place == column], float(bases.stated[column])
        if np.isnan(old):
            others = np.setdiff1d(options := options_of(terms.attributes[column]), cells)
            old = _least_liked(bases, contest, column, others if len(others) else options)
        switches += [Switch(column, old, cell) for cell in cells if cell != old]
    if not switches:
        raise ShortlistError(
            "The base product has every feature that was asked about, or the rest are fixed. "
            "Name another, or another base."
        )
    return switches


def _least_liked(bases: Bases, contest: Contest, column: int, options: Floats) -> float:
    """At one and the same price."""
    terms = bases.terms
    start, _ = bases.without(Switch(column, options[0], options[0]), FEWEST_BASES, None)
    extra = 0 if terms.formula else None
    cells = np.array([offers(terms, start, Switch(column, options[0], cell), extra).cells for cell in options])
    shares, width = contest.shares(cells[None])

    def outcome(people: Ints, draws: Draws) -> Floats:
        return shares(people, draws)[:, :, 0]

    return float(options[average(outcome, contest.market.audience().thinned(4_000), width).argmin()])
