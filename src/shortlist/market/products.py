"""The products that a user puts to the simulator."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from shortlist.data.attributes import Attribute
from shortlist.data.panel import numbered
from shortlist.data.profiles import Profiles
from shortlist.readers.formats.source import Source, read_table
from shortlist.readers.products import Products, read_products, refuse_blanks
from shortlist.rules.text import attribute_named
from shortlist.runtime.arrays import Ints, Labels
from shortlist.runtime.errors import ShortlistError, listing

Level = str | float
ProductSource = Source | Products | Profiles | Mapping[str, Level]


@dataclass(frozen=True, eq=False)
class Lineup:
    """Named products, and the ids in each line that their table names."""

    ids: Labels
    profiles: Profiles
    lines: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, source: ProductSource | None, attributes: tuple[Attribute, ...]) -> "Lineup":
        """From a table, from profiles, or from one product's levels by attribute. Nothing gives no products."""
        if source is None:
            source = Profiles(attributes, np.empty((0, len(attributes))))
        if isinstance(source, Profiles):
            if source.attributes != attributes:
                raise ShortlistError("These profiles have other attributes or levels than the fit. Pass .to_frame().")
            if np.isnan(source.cells).any():
                refuse_blanks(read_table(source.to_frame()), source)
            return cls(numbered(len(source)), source)
        if isinstance(source, Mapping):
            source = pd.DataFrame([{"product": "1", **source}])
        products = source if isinstance(source, Products) else read_products(source, attributes)
        lines: dict[str, list[str]] = {}
        if (column := products.table.find("line")) and column not in [attribute.name for attribute in attributes]:
            for product, line in zip(products.ids, products.table[column].text, strict=True):
                if line:
                    lines.setdefault(line, []).append(product)
        return cls(products.ids, products.profiles, lines)

    def __len__(self) -> int:
        return len(self.ids)

    def rows(self, ids: Iterable[object]) -> Ints:
        wanted = [str(product).strip() for product in ids]
        rows = pd.Index(self.ids).get_indexer(pd.Index(wanted, dtype=object))
        if (rows < 0).any():
            raise ShortlistError(f"There is no product {wanted[np.argmin(rows)]!r}. Use one of {listing(self.ids)}.")
        return rows


def located(attributes: tuple[Attribute, ...], name: str, level: Level) -> tuple[int, float]:
    """The column and the cell for an attribute and a level as someone typed them."""
    attribute = attribute_named(name, attributes)
    return attributes.index(attribute), attribute.cell(level)


def change_text(start: Profiles, changed: Profiles) -> list[str]:
    """How each changed product differs from the one in `start`, such as "size: large to small"."""
    return [
        "; ".join(
            f"{attribute.name}: {attribute.label(was)} to {attribute.label(now)}"
            for attribute, was, now in zip(start.attributes, start.cells[0], cells, strict=True)
            if was != now and not np.isnan(was)
        )
        for cells in changed.cells
    ]
