"""Attributes and their levels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from shortlist.runtime.arrays import Floats
from shortlist.runtime.errors import ShortlistError, listing

AttributeKind = Literal["nominal", "ordered", "numeric"]


@dataclass(frozen=True)
class Attribute:
    """A feature of a product, with the levels that were tested.

    Ordered levels run from low to high. A numeric attribute has one ascending number in `values` per label.
    `better` says which end everyone prefers, where that is known.
    """

    name: str
    levels: tuple[str, ...]
    kind: AttributeKind = "nominal"
    values: tuple[float, ...] = ()
    better: Literal["higher", "lower"] | None = None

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
    def _cell_of(self) -> dict[str | float, float]:
        return dict(zip(self.levels, self.cells.tolist(), strict=True))

    @cached_property
    def _label_of(self) -> dict[float, str]:
        return dict(zip(self.cells.tolist(), self.levels, strict=True))

    def cell(self, level: str | float) -> float:
        """The cell for a level's label or, on a numeric attribute, for any number."""
        if level in self._cell_of:
            return self._cell_of[level]
        if self.kind == "numeric":
            try:
                if np.isfinite(number := float(level)):
                    return number
            except ValueError:
                pass
        raise ShortlistError(f"Attribute {self.name!r} has no level {str(level)!r}. Use one of {listing(self.levels)}.")

    def label(self, cell: float) -> str:
        """The text for a cell; empty where the attribute was not shown."""
        return "" if np.isnan(cell) else self._label_of.get(cell, f"{cell:.12g}")
