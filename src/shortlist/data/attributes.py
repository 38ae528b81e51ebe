"""Attributes and their levels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from shortlist.data.quantities import decimal_mark_of, parse_quantities
from shortlist.data.words import NO_VALUE, level_key
from shortlist.runtime.arrays import Floats
from shortlist.runtime.errors import ShortlistError, listing
from shortlist.runtime.text import fold

if TYPE_CHECKING:
    from shortlist.data.pricing import PriceFormula

AttributeKind = Literal["nominal", "ordered", "numeric"]
ITEM = "item"
ABSENT = "(empty)"
"""The other level of an attribute whose cells hold one mark or nothing."""


@dataclass(frozen=True)
class Attribute:
    """A feature of a product, with the levels that were tested.

    Parameters
    ----------
    name
        Its name, which is its column in a table.
    levels
        Their labels, from low to high if they have an order.
    kind
        Whether the levels are names, have an order, or are numbers.
    values
        For a numeric attribute, one ascending number per label.
    better
        Which end everyone prefers, where that is known.
    formula
        How a study builds its prices, on the attribute that holds the price or its increment.
    applies_to
        If only some products have it: another attribute's name, and the levels of it that they have.

    Examples
    --------
    >>> sl.Attribute("price", ("999", "1299"), "numeric", (999, 1299)).cell("$1,299")
    1299.0
    """

    name: str
    levels: tuple[str, ...]
    kind: AttributeKind = "nominal"
    values: tuple[float, ...] = ()
    better: Literal["higher", "lower"] | None = None
    formula: "PriceFormula | None" = field(default=None, compare=False, repr=False)
    applies_to: tuple[str, tuple[str, ...]] | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        if not self.levels or len(set(self.levels)) < len(self.levels):
            raise ShortlistError(f"Attribute {self.name!r} needs at least one level, and each level once.")
        if self.kind == "numeric" and (len(self.values) != len(self.levels) or any(np.diff(self.values) <= 0)):
            raise ShortlistError(f"Numeric attribute {self.name!r} needs one ascending number per level.")

    @property
    def cells(self) -> Floats:
        """How `Profiles` holds each level: its number if numeric, else its position."""
        return np.array(self.values if self.kind == "numeric" else range(len(self.levels)), dtype=np.float64)

    @cached_property
    def _cell_of(self) -> dict[str, float]:
        return dict(zip(self.levels, self.cells.tolist(), strict=True))

    @cached_property
    def _label_of(self) -> dict[float, str]:
        return dict(zip(self.cells.tolist(), self.levels, strict=True))

    @cached_property
    def decimal_mark(self) -> str | None:
        """The decimal mark that the levels are written with, if they show it."""
        return decimal_mark_of(self.levels, self.values)

    def cell(self, level: str | float) -> float:
        """The cell for one level as someone typed it or, on a numeric attribute, for any number."""
        if isinstance(level, str) and level in self._cell_of:
            return self._cell_of[level]
        if np.isfinite(cell := self.match([str(level).strip()])[0]):
            return float(cell)
        raise ShortlistError(f"Attribute {self.name!r} has no level {str(level)!r}. Use one of {listing(self.levels)}.")

    def match(self, labels: Sequence[str], decimal: str | None = None, semicolons: bool = False) -> Floats:
        """The cell for each label, however it is spelt: NaN for not shown, and infinite for no level at all.

        The labels come from one source, whose numbers are read as by `parse_quantities`.
        """
        known = {"": self._cell_of.get(ABSENT, np.nan)} | self._cell_of
        cells = np.array([known.get(label, np.inf) for label in labels], dtype=np.float64)
        if np.isinf(cells).any():
            key = fold if self.kind == "numeric" else level_key(self.levels)
            spellings = Counter(map(key, self.levels))
            alike = {key(level): known[level] for level in self.levels if spellings[key(level)] == 1}
            cells = np.where(np.isinf(cells), [alike.get(key(label), np.inf) for label in labels], cells)
        if np.isinf(cells).any():
            cells = np.where(np.isinf(cells), self._match_numbers(labels, decimal, semicolons), cells)
        return cells

    def _match_numbers(self, labels: Sequence[str], decimal: str | None, semicolons: bool) -> Floats:
        """Labels that are a level's number in other dress, or any number in a numeric attribute's unit."""
        own_mark = self.decimal_mark
        levels = parse_quantities(self.levels, own_mark or ".")
        # A plain 1.125 is how programs and printed rules write a number, whatever the levels look like.
        plain = all(label.lstrip("-").replace(".", "", 1).isdecimal() for label in labels if label)
        given = parse_quantities(labels, decimal or (None if plain else own_mark), semicolons)
        if self.kind == "numeric":
            units = set(levels.units) - {""}
            # Levels without a unit take the one that the labels use throughout.
            allowed = units | {""} if units or len(set(given.units) - {""}) > 1 else set(given.units)
            cells = np.where([unit in allowed for unit in given.units], given.numbers, np.nan)
        else:
            by_quantity = dict(zip(zip(levels.numbers.tolist(), levels.units, strict=True), self.cells, strict=True))
            cells = np.array([by_quantity.get(pair, np.nan) for pair in zip(given.numbers, given.units, strict=True)])
        cells[np.isnan(cells)] = np.inf
        if self.kind == "numeric" or not np.isnan(levels.numbers).any():
            cells[[fold(label) in NO_VALUE for label in labels]] = np.nan
        return cells

    def label(self, cell: float) -> str:
        """The text for a cell; empty where the attribute was not shown."""
        return "" if np.isnan(cell) else self._label_of.get(cell, f"{cell:.12g}")


def lists_items(attributes: Sequence[Attribute]) -> bool:
    """One nominal attribute is a plain list of items, as in MaxDiff."""
    return len(attributes) == 1 and attributes[0].kind == "nominal"


def attribute_table(attributes: tuple[Attribute, ...]) -> pd.DataFrame:
    rows = [(own.name, own.kind, listing(own.levels)) for own in attributes]
    return pd.DataFrame(rows, columns=["attribute", "kind", "levels"])
