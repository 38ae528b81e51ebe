"""The products that a user puts to the simulator."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from shortlist.data.attributes import Attribute
from shortlist.data.panel import numbered
from shortlist.data.pricing import UnitCosts
from shortlist.data.profiles import Profiles
from shortlist.readers.formats.source import Source, read_table
from shortlist.readers.products import Products, market_facts, read_products, refuse_blanks, unread_facts
from shortlist.readers.table import Table
from shortlist.rules.text import attribute_named
from shortlist.runtime.arrays import Bools, Floats, Ints, Labels
from shortlist.runtime.errors import ShortlistError, listing
from shortlist.runtime.text import fold

Level = str | float
ProductSource = Source | Products | Profiles | Mapping[str, Level | None]


def as_products(source: ProductSource | None, attributes: tuple[Attribute, ...]) -> Products:
    """From a table, from profiles, or from one product's levels by attribute. Nothing gives no products."""
    if source is None:
        source = Profiles(attributes, np.empty((0, len(attributes))))
    if isinstance(source, Profiles):
        if source.attributes != attributes:
            raise ShortlistError("These profiles have other attributes or levels than the fit. Pass .to_frame().")
        if np.isnan(source.cells).any():
            refuse_blanks(read_table(source.to_frame()), source)
        rows = pd.RangeIndex(len(source))
        return Products(numbered(len(source)), source, Table("the profiles", {}, rows.to_numpy() + 1, index=rows))
    if isinstance(source, Mapping):
        source = pd.DataFrame([{"product": "1", **source}])
    return source if isinstance(source, Products) else read_products(source, attributes)


@dataclass(frozen=True, eq=False)
class Lineup:
    """Named products, the ids in each line that their table names, and the `facts` that it states about them.

    A fact has a number for each product, which is NaN where its cell is empty. `originals` is the `copy_of` column.
    `given` holds each id as the caller had it. Products without names are known only by their `places`.
    """

    ids: Labels
    profiles: Profiles
    lines: dict[str, list[str]] = field(default_factory=dict)
    facts: dict[str, Floats] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    originals: tuple[str, ...] = ()
    given: dict[str, object] = field(default_factory=dict)
    places: tuple[object, ...] | None = None

    @classmethod
    def of(cls, source: ProductSource | None, attributes: tuple[Attribute, ...]) -> "Lineup":
        products = as_products(source, attributes)
        table = products.table.without(filter(None, (products.table.find(own.name) for own in attributes)))
        lines: dict[str, list[str]] = {}
        if column := table.find("line"):
            for product, line in zip(products.ids, table[column].text, strict=True):
                if line:
                    lines.setdefault(line, []).append(product)
        originals = tuple(table[column].text) if (column := table.find("copy_of")) else ()
        given = dict(zip(products.ids, products.given_ids, strict=True))
        places = None if products.name_column or table.index is None else tuple(table.index[table.rows - 1])
        facts = market_facts(table)
        return cls(products.ids, products.profiles, lines, facts, unread_facts(table), originals, given, places)

    def naming(self, table: pd.DataFrame, *columns: str) -> pd.DataFrame:
        """A result whose ids in these columns are as the caller had them, so that it joins to their table."""
        return table.assign(**{name: table[name].map(lambda own: self.given.get(own, own)) for name in columns})

    def __len__(self) -> int:
        return len(self.ids)

    def _fact(self, name: str, unstated: float = np.nan) -> Floats:
        return np.nan_to_num(self.facts.get(name, np.full(len(self), np.nan)), nan=unstated)

    @property
    def ours(self) -> Bools:
        return self._fact("ours", 0) > 0

    @property
    def market_share(self) -> Floats:
        return self._fact("market_share")

    @property
    def has_market_shares(self) -> bool:
        return not np.isnan(self.market_share).all()

    @property
    def awareness(self) -> Floats:
        return self._fact("awareness", 1)

    @property
    def distribution(self) -> Floats:
        return self._fact("distribution", 1)

    @property
    def unit_cost(self) -> Floats:
        return self._fact("unit_cost")

    @property
    def describes_sales(self) -> bool:
        return bool(self.facts.keys() & {"market_share", "awareness", "distribution"})

    def following(self, base: "Lineup", costs: UnitCosts) -> "Lineup":
        """With the base's facts about the same products, where it states none. A cost follows a change of levels."""
        if self.places != base.places and self.places and base.places:
            raise ShortlistError(
                "The two markets list other rows, and name no product. Add a column 'product' to both."
            )
        ids = np.array(base.spelled(self.ids), dtype=object)
        rows, facts = base.positions(ids), dict(self.facts)
        for name, known in base.facts.items():
            moved = costs.of(self.profiles) - costs.of(base.profiles)[rows] if name == "unit_cost" else 0
            facts[name] = np.where(np.isnan(self._fact(name)) & (rows >= 0), known[rows] + moved, self._fact(name))
        return replace(self, ids=ids, facts=facts, given=base.given | self.given)

    def calibrated_as(self, base: "Lineup") -> Ints:
        """The base's row for each product, or else for the one that it is a copy of, or else -1."""
        rows = base.positions(self.ids)
        for row, original in enumerate(self.originals):
            if original and rows[row] < 0:
                rows[row] = base.rows([original])[0]
        return rows

    def spelled(self, names: Iterable[object]) -> list[str]:
        """The names as this table writes them. Case and spacing count only where they tell products apart."""
        typed = [str(name).strip() for name in names]
        unclaimed, unknown = set(self.ids) - set(typed), set(typed) - set(self.ids)
        own, alike = {fold(name): name for name in unclaimed}, Counter(map(fold, [*unclaimed, *unknown]))
        return [own.get(fold(name), name) if name in unknown and alike[fold(name)] == 2 else name for name in typed]

    def positions(self, ids: Iterable[object]) -> Ints:
        """The row of each of these products, or -1."""
        return pd.Index(self.ids).get_indexer(pd.Index([str(product).strip() for product in ids], dtype=object))

    def rows(self, ids: Iterable[object]) -> Ints:
        if ((rows := self.positions(wanted := self.spelled(ids))) < 0).any():
            raise ShortlistError(
                f"There is no product {wanted[np.argmin(rows)]!r}. "
                + (f"Use one of {listing(self.ids)}." if len(self) else "Give the table of the market's products.")
            )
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
