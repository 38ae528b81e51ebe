"""The price attribute, and the money that its levels stand for."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from shortlist.data.attributes import Attribute
from shortlist.data.which_price import the_price
from shortlist.market.products import located
from shortlist.market.space import options_of
from shortlist.rules.text import attribute_named
from shortlist.runtime.arrays import Floats
from shortlist.runtime.errors import ShortlistError, listing, option


@dataclass(frozen=True, eq=False)
class PriceScale:
    """The price attribute's column. `cells` and `amounts` are its levels, cheapest first.

    Without `amounts`, the levels are names whose worth nobody has given.
    """

    attribute: Attribute
    column: int
    cells: Floats
    amounts: Floats | None

    @classmethod
    def of(
        cls, attributes: tuple[Attribute, ...], name: str | None, amounts: Mapping[str, float] | None
    ) -> "PriceScale | None":
        """The attribute called `name`, or else the one that is plainly the price, if there is one."""
        if (attribute := the_price(attributes) if name is None else attribute_named(name, attributes)) is None:
            return None
        column = attributes.index(attribute)
        if attribute.kind == "numeric":
            if amounts:
                raise ShortlistError(f"The levels of {attribute.name!r} are amounts already. Leave out the prices.")
            return cls(attribute, column, options_of(attribute), options_of(attribute))
        if not amounts:
            return cls(attribute, column, attribute.cells, None)
        money = np.full(len(attribute.levels), np.nan)
        for level, amount in amounts.items():
            money[int(located(attributes, attribute.name, level)[1])] = amount
        if not np.isfinite(money).all() or len(set(money)) < len(money):
            raise ShortlistError(f"Give each level of {attribute.name!r} its own price: {listing(attribute.levels)}.")
        return cls(attribute, column, attribute.cells[np.argsort(money)], np.sort(money))

    def money(self, cells: Floats) -> Floats:
        """The amounts for these cells."""
        if self.attribute.kind == "numeric":
            return cells
        if self.amounts is None:
            example = option("level_prices", dict.fromkeys(self.attribute.levels, "AMOUNT"))
            raise ShortlistError(
                f"The levels of {self.attribute.name!r} are not amounts of money. Say what each stands for: {example}."
            )
        return np.asarray(np.interp(cells, np.sort(self.cells), self.amounts[np.argsort(self.cells)]))


def required(scale: PriceScale | None) -> PriceScale:
    if scale is None:
        raise ShortlistError(
            f"No single attribute is plainly the price. Name the price attribute with {option('price')}."
        )
    return scale
