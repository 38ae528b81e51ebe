"""What may be offered, and what it costs and earns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod

import numpy as np

from shortlist.data.attributes import Attribute
from shortlist.data.pricing import PRICE, PriceFormula, UnitCosts
from shortlist.data.profiles import Profiles
from shortlist.data.typed_lists import levels_in, lists_several
from shortlist.market.prices import PriceScale, required
from shortlist.market.products import Level, located
from shortlist.market.space import crossed, options_of
from shortlist.market.tested import TestedRange
from shortlist.models.shared.products import allowed, distinct
from shortlist.readers.columns import name_has
from shortlist.rules.screens import AnyOf, Condition, Pattern, Rule
from shortlist.rules.text import attribute_named
from shortlist.runtime.arrays import Bools, Floats
from shortlist.runtime.errors import ShortlistError

Levels = Mapping[str, Level | Sequence[Level]]

SAMPLED_PRODUCTS = 100_000
# Each product can have only a few of the prices that a formula gave, so all of them together need a fine grid.
MOST_BUILT_PRICES = 100
_BRAND = "brand make maker manufacturer marke marque marca merk"


def brand_columns(attributes: tuple[Attribute, ...]) -> list[int]:
    return [column for column, own in enumerate(attributes) if own.kind != "numeric" and name_has(own.name, _BRAND)]


@dataclass(frozen=True, eq=False)
class Terms:
    """`options` holds each attribute's cells on offer. `fixed` has the columns that advice may not change, each with
    its cell if the user named one. Unless it may `extrapolate`, advice also stays inside the `tested` range.
    Even if it may, it moves no price above the `ceiling`.

    Under a `formula`, `prohibited` rules may name both the price and the increment.
    """

    attributes: tuple[Attribute, ...]
    options: list[Floats]
    unit: UnitCosts
    max_cost: float | None
    prohibited: tuple[Rule, ...]
    scale: PriceScale | None
    formula: PriceFormula | None
    tested: TestedRange
    fixed: dict[int, float | None]
    extrapolate: bool
    ceiling: float | None = None

    @property
    def price_column(self) -> int | None:
        return self.scale.column if self.scale else None

    @property
    def has_costs(self) -> bool:
        return bool(self.unit)

    @property
    def has_prices(self) -> bool:
        return bool(self.formula or (self.scale and self.scale.amounts is not None))

    @property
    def has_whole_prices(self) -> bool:
        """Without its study's formula, an increment is only part of the price."""
        is_part = not self.formula and self.scale and name_has(self.scale.attribute.name, "increment")
        return self.has_prices and not is_part

    @property
    def builds_prices(self) -> bool:
        """Whether the fit's price is one that the study built from the features."""
        return bool(self.formula and self.formula.is_shown)

    @property
    def size(self) -> int:
        return prod(map(len, self.options))

    def profiles(self, cells: Floats) -> Profiles:
        """From cells of any shape, with the attributes last."""
        return Profiles(self.attributes, np.array(cells, float).reshape(-1, len(self.attributes)))

    def costs(self, profiles: Profiles) -> Floats:
        return self.unit.of(profiles)

    def prices(self, profiles: Profiles) -> Floats:
        """In money, as people would see them."""
        if self.formula and not self.formula.is_shown:
            return self.formula.of_design(profiles)
        scale = required(self.scale)
        return scale.money(profiles.cells[:, scale.column])

    def at_prices(self, profiles: Profiles, amounts: Floats) -> Profiles:
        """The same products at these amounts of money. The price attribute is numeric."""
        if self.formula and not self.formula.is_shown:
            amounts = self.formula.increments(profiles, amounts)
        cells = profiles.cells.copy()
        cells[:, required(self.scale).column] = amounts
        return Profiles(self.attributes, cells)

    def repriced(self, start: Profiles, changed: Profiles) -> Profiles:
        """Changed products, each dearer or cheaper by what the study's formula gives for its change of features."""
        if not (self.formula and self.builds_prices):
            return changed
        before = self.formula.ladder(start)
        rung = np.abs(before - self.prices(start)[:, None]).argmin(axis=1, keepdims=True)
        rises = np.take_along_axis(self.formula.ladder(changed) - before, rung, axis=1)[:, 0]
        return self.at_prices(changed, (self.prices(changed) + rises).round(9))

    def can_make(self, profiles: Profiles) -> Bools:
        """Which products hold no prohibited combination."""
        return allowed(self._for_rules(profiles), self.prohibited)

    def allows(self, profiles: Profiles, changed: Bools | None = None) -> Bools:
        """Which products may be advised. Given their `changed` cells, what was untested before is no objection."""
        allows = self.can_make(profiles) & self.affordable(profiles.cells)
        if self.ceiling is not None:
            is_above = profiles.cells[:, self.price_column] > self.ceiling
            allows &= ~(is_above if changed is None else is_above & changed[:, self.price_column])
        return allows if self.extrapolate else allows & self.tested.holds(profiles, changed)

    def advisable(self, start: Profiles, changed: Profiles) -> Bools:
        """Which changes to the product in `start` may be advised."""
        touched = np.abs(changed.cells - start.cells) > 0
        return np.asarray(self.allows(changed, touched) & ~touched[:, list(self.fixed)].any(axis=1))

    def flags(self, profiles: Profiles) -> list[str]:
        """For each product, what is untested or prohibited about it."""
        flags, named = [[flag] if flag else [] for flag in self.tested.flags(profiles)], self._for_rules(profiles)
        for rule in self.prohibited:
            for row in np.flatnonzero(rule.matches(named)):
                flags[row].append(f"prohibited: {rule}")
        return ["; ".join(phrases) for phrases in flags]

    def _for_rules(self, profiles: Profiles) -> Profiles:
        return self.formula.extended(profiles) if self.formula and self.prohibited else profiles

    def affordable(self, cells: Floats) -> Bools:
        """Which products can stay within the limit on cost. A level that is left open takes its cheapest option."""
        if self.max_cost is None:
            return np.ones(len(cells), bool)
        return self.costs(self.profiles(np.where(np.isnan(cells), self._cheapest, cells))) <= self.max_cost + 1e-9

    def within(self, levels: Levels) -> "Terms":
        """Terms that offer only these levels of the attributes named, among which may be the price's increment."""
        options, step = list(self.options), self.formula.increment if self.formula and self.builds_prices else None
        steps = None
        for name, kept in levels.items():
            listed = [kept] if isinstance(kept, str) or not isinstance(kept, Sequence) else kept
            if not listed:
                raise ShortlistError(f"No level of {name!r} is permitted. List at least one.")
            known = (*self.attributes, step) if step else self.attributes
            listed = [own for level in listed for own in _each_level(level, attribute_named(name, known))]
            columns, cells = zip(*(located(known, name, level) for level in listed), strict=True)
            if columns[0] < len(options):
                options[columns[0]] = np.unique(cells)
            else:
                steps = np.unique(cells)
        terms = replace(self, options=options)
        if steps is None and (step or not self.builds_prices):
            return terms
        column = required(self.scale).column
        return terms._at_increments(steps, keep_prices=options[column] is not self.options[column])

    def _at_increments(self, steps: Floats | None, keep_prices: bool) -> "Terms":
        """Only the prices that the formula gives: at these increments, or where there is none."""
        assert self.formula
        column, prohibited = required(self.scale).column, self.prohibited
        features = self._drawn(np.random.default_rng(0))
        built = [
            self.formula.prices(features, np.full(len(features), step)) for step in ([0] if steps is None else steps)
        ]
        options = list(self.options)
        options[column] = options[column] if keep_prices else np.unique(built)
        if steps is not None and (step := self.formula.increment):
            prohibited += (AnyOf((Pattern((Condition(step.name, "NOT IN", tuple(map(step.label, steps))),)),)),)
        return replace(self, options=options, prohibited=prohibited)

    def on_price_options(self, profiles: Profiles) -> Profiles:
        """Each product at the price on offer that is nearest its own, among those tested for it if there are any."""
        if not self.scale or self.scale.attribute.kind != "numeric":
            return profiles
        column, cells = self.scale.column, profiles.cells.copy()
        options = self.options[column]
        if not self.extrapolate:
            low, high = self.tested.span(profiles, column)
            first, last = np.searchsorted(options, low - 1e-9), np.searchsorted(options, high + 1e-9) - 1
        else:
            first, last = np.zeros(1, int), np.array([len(options) - 1])
        nearest = np.searchsorted((options[1:] + options[:-1]) / 2, cells[:, column])
        cells[:, column] = options[np.where(first <= last, np.clip(nearest, first, last), nearest)]
        return Profiles(self.attributes, cells)

    def stock(self, random: np.random.Generator) -> Profiles:
        """Products that may be offered: all of them if there are few, else a sample."""
        products = self._drawn(random)
        if self.size > SAMPLED_PRODUCTS:
            products, _ = distinct(self.attributes, self.on_price_options(products).cells)
        return products.take(self.allows(products))

    def _drawn(self, random: np.random.Generator) -> Profiles:
        if self.size <= SAMPLED_PRODUCTS:
            return Profiles(self.attributes, crossed(self.options))
        # Each product keeps the cheapest level at its own rate, so that a tight limit on cost still leaves some.
        cheap = random.random((SAMPLED_PRODUCTS, len(self.options))) < random.uniform(-1, 1, (SAMPLED_PRODUCTS, 1))
        cells = np.column_stack([random.choice(options, SAMPLED_PRODUCTS) for options in self.options])
        return Profiles(self.attributes, np.where(cheap, self._cheapest, cells))

    @cached_property
    def _cheapest(self) -> Floats:
        cheapest = np.array([options[0] for options in self.options])
        for column, options in enumerate(self.options):
            if table := self.unit.tables.get(self.attributes[column].name):
                cheapest[column] = options[np.interp(options, *table).argmin()]
        return cheapest


def _each_level(typed: Level, attribute: Attribute) -> Sequence[Level]:
    return levels_in(typed, attribute) if isinstance(typed, str) and lists_several(typed, attribute) else [typed]


def offered(attributes: tuple[Attribute, ...], formula: PriceFormula | None) -> list[Floats]:
    """Each attribute's cells on offer, before anyone narrows them."""
    is_built = [bool(formula and formula.is_shown and own.name == PRICE) for own in attributes]
    return [
        options_of(own, MOST_BUILT_PRICES) if built else options_of(own)
        for own, built in zip(attributes, is_built, strict=True)
    ]
