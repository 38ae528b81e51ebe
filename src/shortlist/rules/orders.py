"""Lexicographic orders: the first attribute or aspect on which two products differ decides between them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from shortlist.data.attributes import Attribute
from shortlist.data.profiles import Profiles
from shortlist.rules.screens import Condition
from shortlist.rules.text import quote
from shortlist.runtime.arrays import Floats, Ints
from shortlist.runtime.errors import ShortlistError


@dataclass(frozen=True)
class AttributeOrder:
    """A lexicographic order of attributes. `standing` ranks products by it.

    Attributes
    ----------
    attributes
        Their names, from the most important down.

    Examples
    --------
    >>> sl.parse_order("price > zoom").attributes
    ('price', 'zoom')
    """

    attributes: tuple[str, ...]

    def standing(self, profiles: Profiles, merits: Mapping[str, Ints]) -> Ints:
        """0 for the worst profiles, and up from there.

        `merits` gives each attribute's levels a number, higher for better.
        """
        if missing := [name for name in self.attributes if name not in merits]:
            raise ShortlistError(f"The order needs to know which levels of {missing[0]!r} are better.")
        columns = {name: profiles.column(name) for name in self.attributes}
        return standing(
            [merit_of(profiles.attributes[at], profiles.cells[:, at], merits[name]) for name, at in columns.items()]
        )

    def __str__(self) -> str:
        return " > ".join(map(quote, self.attributes))


@dataclass(frozen=True)
class AspectOrder:
    """A lexicographic order of aspects. `standing` ranks products by it.

    Attributes
    ----------
    aspects
        Conditions, from the most important down. Having one beats lacking it.

    Examples
    --------
    >>> str(sl.parse_order("(wifi = yes) > (price <= 199)").aspects[1])
    'price <= 199'
    """

    aspects: tuple[Condition, ...]

    def standing(self, profiles: Profiles) -> Ints:
        """0 for the worst profiles, and up from there."""
        return standing([aspect.matches(profiles).astype(float) for aspect in self.aspects])

    def __str__(self) -> str:
        return " > ".join(f"({aspect})" for aspect in self.aspects)


Order = AttributeOrder | AspectOrder


def merit_of(attribute: Attribute, cells: Floats, merits: Ints) -> Floats:
    """The merit of each cell. An untested number lies between its neighbours or beyond, and one not shown is worst."""
    knots = attribute.cells
    merit = np.interp(cells, knots, merits)
    if len(knots) > 1:
        # Less than half a level, however far beyond.
        beyond = (cells - np.clip(cells, knots[0], knots[-1])) / np.ptp(knots)
        merit += np.sign(merits[-1] - merits[0]) * beyond / (2 + 2 * np.abs(beyond))
    return np.where(np.isnan(cells), -0.5, merit)


def standing(keys: list[Floats]) -> Ints:
    """Dense ranks under the keys, the first deciding. They order as mixed-radix integers do, and cannot overflow."""
    return np.unique(np.column_stack(keys), axis=0, return_inverse=True)[1].ravel()
