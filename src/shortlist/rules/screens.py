"""Screening rules: conditions, their conjunctions, and disjunctions or counts of those."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from shortlist.data.attributes import Attribute
from shortlist.data.profiles import Profiles
from shortlist.rules.text import quote
from shortlist.runtime.arrays import Bools, Floats
from shortlist.runtime.errors import ShortlistError

Operator = Literal["=", "!=", "IN", "NOT IN", "<=", ">=", "<", ">"]

_COMPARISONS = {"<=": np.less_equal, ">=": np.greater_equal, "<": np.less, ">": np.greater}
_OPPOSITES: dict[Operator, Operator] = {"=": "!=", "IN": "NOT IN", "<=": ">", ">=": "<"}
_OPPOSITES |= {second: first for first, second in _OPPOSITES.items()}


@dataclass(frozen=True, order=True)
class Condition:
    """A test of one attribute against level labels. An attribute that is not shown passes every test."""

    attribute: str
    operator: Operator
    levels: tuple[str, ...]

    @classmethod
    def accepting(cls, attribute: Attribute, accepted: Bools) -> "Condition":
        """The shortest condition that accepts these levels: some of them, but not all."""
        yes, no = np.flatnonzero(accepted), np.flatnonzero(~accepted)
        threshold = attribute.kind == "numeric" or (attribute.kind == "ordered" and len(accepted) > 2)
        operator: Operator
        if threshold and yes[-1] < no[0]:
            operator, named = "<=", yes[-1:]
        elif threshold and no[-1] < yes[0]:
            operator, named = ">=", yes[:1]
        elif len(yes) <= len(no):
            operator, named = "=" if len(yes) == 1 else "IN", yes
        else:
            operator, named = "!=" if len(no) == 1 else "NOT IN", no
        return cls(attribute.name, operator, tuple(attribute.levels[level] for level in named))

    def negated(self) -> "Condition":
        return Condition(self.attribute, _OPPOSITES[self.operator], self.levels)

    def accepts(self, attribute: Attribute, cells: Floats) -> Bools:
        """Which of these cells of its attribute pass."""
        named = [attribute.cell(level) for level in self.levels]
        if self.operator in _COMPARISONS:
            passed = _COMPARISONS[self.operator](cells, named[0])
        else:
            passed = np.isin(cells, named, invert=self.operator in ("!=", "NOT IN"))
        return np.asarray(passed | np.isnan(cells))

    def matches(self, profiles: Profiles) -> Bools:
        column = profiles.column(self.attribute)
        return self.accepts(profiles.attributes[column], profiles.cells[:, column])

    def __str__(self) -> str:
        return self._text

    @cached_property
    def _text(self) -> str:
        levels = ", ".join(map(quote, self.levels))
        return f"{quote(self.attribute)} {self.operator} " + (f"{{{levels}}}" if "IN" in self.operator else levels)


@dataclass(frozen=True, order=True)
class Pattern:
    """A conjunction. With no condition it matches everything."""

    conditions: tuple[Condition, ...]

    def matches(self, profiles: Profiles) -> Bools:
        matched = np.ones(len(profiles), bool)
        for condition in self.conditions:
            matched &= condition.matches(profiles)
        return matched

    def __str__(self) -> str:
        return self._text

    @cached_property
    def _text(self) -> str:
        return " AND ".join(map(str, self.conditions)) or "EVERYTHING"


@dataclass(frozen=True)
class AnyOf:
    """A disjunction of conjunctions. `matches(profiles)` tests products, and `str` gives text that parses back.

    Attributes
    ----------
    patterns
        The conjunctions, each with its `conditions`. With no pattern the rule matches nothing.

    Examples
    --------
    >>> [str(pattern) for pattern in sl.parse_rule("wifi = yes and (zoom = high or price <= 199)").patterns]
    ['wifi = yes AND zoom = high', 'wifi = yes AND price <= 199']
    """

    patterns: tuple[Pattern, ...]

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return tuple(condition for pattern in self.patterns for condition in pattern.conditions)

    def matches(self, profiles: Profiles) -> Bools:
        """Which products pass. For a frame's rows, give `sl.read_products(frame, attributes).profiles`."""
        matched = np.zeros(_count(profiles), bool)
        for pattern in self.patterns:
            matched |= pattern.matches(profiles)
        return matched

    def __str__(self) -> str:
        if len(self.patterns) == 1:
            return str(self.patterns[0])
        return " OR ".join(f"({pattern})" for pattern in self.patterns) or "NOTHING"


@dataclass(frozen=True)
class AtLeast:
    """A subset-conjunctive rule. It is used as `AnyOf` is.

    Attributes
    ----------
    count
        How many of the conditions must hold.
    conditions
        Each has an `attribute`, an `operator` and `levels`.

    Examples
    --------
    >>> rule = sl.parse_rule("at least 2 of (wifi = yes, zoom = high, price <= 199)")
    >>> rule.count, len(rule.conditions)
    (2, 3)
    """

    count: int
    conditions: tuple[Condition, ...]

    def matches(self, profiles: Profiles) -> Bools:
        """Which products pass, as in `AnyOf`."""
        held = np.zeros(_count(profiles), int)
        for condition in self.conditions:
            held += condition.matches(profiles)
        return held >= self.count

    def __str__(self) -> str:
        return f"AT LEAST {self.count} OF ({', '.join(map(str, self.conditions))})"


def _count(profiles: object) -> int:
    if not isinstance(profiles, Profiles):
        raise ShortlistError("A rule tests Profiles. For a table, give sl.read_products(table, attributes).profiles.")
    return len(profiles)


Rule = AnyOf | AtLeast

EVERYTHING = AnyOf((Pattern(()),))
NOTHING = AnyOf(())
