"""What may be offered, and what it costs and earns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

from shortlist.data.attributes import Attribute
from shortlist.data.profiles import Profiles
from shortlist.market.prices import PriceScale, required
from shortlist.market.products import Level, located
from shortlist.market.space import Prohibitions, allowed, crossed, distinct, options_of
from shortlist.readers.formats.source import Source, read_table
from shortlist.rules.parser import parse_rule
from shortlist.rules.screens import Rule
from shortlist.runtime.arrays import Bools, Floats
from shortlist.runtime.errors import ShortlistError, option
from shortlist.study.categories import Category

Costs = Source | Mapping[str, Mapping[Level, float]]

SAMPLED_PRODUCTS = 100_000


@dataclass(frozen=True, eq=False)
class Terms:
    """`options` holds each attribute's permitted cells, and `level_costs` the cost of each of them.

    A `study` adds its own prohibitions and costs and, where it builds prices from features, its prices.
    """

    attributes: tuple[Attribute, ...]
    options: list[Floats]
    level_costs: list[Floats]
    base_cost: float
    max_cost: float | None
    prohibited: list[Rule]
    scale: PriceScale | None
    study: Category | None

    @classmethod
    def of(
        cls,
        attributes: tuple[Attribute, ...],
        levels: Mapping[str, Level | Sequence[Level]],
        costs: Costs | None,
        base_cost: float,
        max_cost: float | None,
        prohibited: Prohibitions,
        scale: PriceScale | None,
        study: Category | None,
    ) -> "Terms":
        options = [options_of(attribute) for attribute in attributes]
        for name, kept in levels.items():
            listed = [kept] if isinstance(kept, str) or not isinstance(kept, Sequence) else kept
            if not listed:
                raise ShortlistError(f"No level of {name!r} is permitted. List at least one.")
            columns, cells = zip(*(located(attributes, name, level) for level in listed), strict=True)
            options[columns[0]] = np.unique(cells)
        level_costs = _level_costs(attributes, options, costs)
        if not np.isfinite([base_cost, max_cost or 0, *np.concatenate(level_costs)]).all():
            raise ShortlistError("Every cost must be a number.")
        rules = [parse_rule(rule, attributes) if isinstance(rule, str) else rule for rule in prohibited]
        terms = cls(attributes, options, level_costs, base_cost, max_cost, rules, scale, study)
        if max_cost is not None and not terms.has_costs:
            raise ShortlistError(f"A limit on cost needs costs. Give them with {option('costs')} or {option('study')}.")
        return terms

    @cached_property
    def has_costs(self) -> bool:
        in_study = [self.study.level_costs(attribute) for attribute in self.attributes] if self.study else []
        return bool(self.base_cost or np.concatenate([*self.level_costs, *in_study]).any())

    @property
    def size(self) -> int:
        return prod(map(len, self.options))

    def costs(self, profiles: Profiles) -> Floats:
        total = self.base_cost + (self.study.costs(profiles) if self.study else np.zeros(len(profiles)))
        for cells, options, costs in zip(profiles.cells.T, self.options, self.level_costs, strict=True):
            total += np.interp(cells, options, costs) if costs.any() else 0
        return total

    def prices(self, profiles: Profiles) -> Floats:
        if self.study and (prices := self.study.prices(profiles)) is not None:
            return prices
        scale = required(self.scale)
        return scale.money(profiles.cells[:, scale.column])

    def allows(self, profiles: Profiles) -> Bools:
        allows = allowed(profiles, self.prohibited) & self.affordable(profiles.cells)
        return allows & self.study.allows(profiles) if self.study else allows

    def affordable(self, cells: Floats) -> Bools:
        """Which products can stay within the limit on cost. A level that is left open takes its cheapest option."""
        if self.max_cost is None:
            return np.ones(len(cells), bool)
        settled = np.where(np.isnan(cells), self._cheapest, cells)
        return self.costs(Profiles(self.attributes, settled)) <= self.max_cost + 1e-9

    def stock(self, random: np.random.Generator) -> Profiles:
        """Products that may be offered: all of them if there are few, else a sample."""
        if self.size <= SAMPLED_PRODUCTS:
            products = Profiles(self.attributes, crossed(self.options))
            return products.take(self.allows(products))
        # Each product keeps the cheapest level at its own rate, so that a tight limit on cost still leaves some.
        cheap = random.random((SAMPLED_PRODUCTS, len(self.options))) < random.uniform(-1, 1, (SAMPLED_PRODUCTS, 1))
        cells = np.column_stack([random.choice(options, SAMPLED_PRODUCTS) for options in self.options])
        products, _ = distinct(self.attributes, np.where(cheap, self._cheapest, cells))
        return products.take(self.allows(products))

    @cached_property
    def _cheapest(self) -> Floats:
        cheapest = np.array([options[0] for options in self.options])
        for column, options in enumerate(self.options):
            cells = np.tile(cheapest, (len(options), 1))
            cells[:, column] = options
            cheapest[column] = options[self.costs(Profiles(self.attributes, cells)).argmin()]
        return cheapest


def _level_costs(attributes: tuple[Attribute, ...], options: list[Floats], costs: Costs | None) -> list[Floats]:
    """A level that is not listed costs nothing, except a number between two listed ones, which is interpolated."""
    listed: list[dict[float, float]] = [{} for _ in attributes]
    for where, name, level, cost in _cost_rows(costs):
        try:
            column, cell = located(attributes, name, level)
        except ShortlistError as refusal:
            raise ShortlistError(f"{where}: {refusal}") from None
        if listed[column].setdefault(cell, cost) != cost and not np.isnan(cost):
            raise ShortlistError(f"{where}: {name} = {level} already has another cost. Keep one.")
    return [
        np.interp(cells, sorted(known), [known[cell] for cell in sorted(known)], left=0)
        if attribute.kind == "numeric" and known
        else np.array([known.get(cell, 0.0) for cell in cells.tolist()])
        for attribute, cells, known in zip(attributes, options, listed, strict=True)
    ]


def _cost_rows(costs: Costs | None) -> list[tuple[str, str, Level, float]]:
    if costs is None or isinstance(costs, Mapping):
        return [("costs", name, *level) for name, levels in (costs or {}).items() for level in levels.items()]
    table = read_table(costs)
    name, level, cost = table.require("attribute"), table.require("level"), table.require("cost")
    amounts = table.numbers(cost)
    table.refuse(np.isnan(amounts), cost, "the cost is missing", "Write 0 for a level that costs nothing.")
    return [(table.where(row), table[name][row], table[level][row], amounts[row]) for row in range(len(table))]
