"""Products, described on the attributes of a fit or a study."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from shortlist.data.attributes import Attribute
from shortlist.data.panel import numbered
from shortlist.data.profiles import Profiles
from shortlist.readers.columns import differs_within
from shortlist.readers.formats.source import Source, read_table
from shortlist.readers.schema.levels import label_cells
from shortlist.readers.table import Table
from shortlist.runtime.arrays import Floats, Ints, Labels
from shortlist.runtime.errors import ShortlistError, listing


@dataclass(frozen=True, eq=False)
class Products:
    """Products in the file's order. `table` holds every column, those that are not attributes too."""

    ids: Labels
    profiles: Profiles
    table: Table

    def __len__(self) -> int:
        return len(self.ids)


def read_products(source: Source, attributes: tuple[Attribute, ...]) -> Products:
    """Read a row per product. Without a column of names, products are numbered."""
    table = read_table(source)
    profiles = read_profiles(table, attributes)
    refuse_blanks(table, profiles)
    others = table.without(table.require(attribute.name) for attribute in attributes)
    name = others.find("product", "product_id", "product_name", "name", "profile", "id", "model")
    if name is None:
        return Products(numbered(len(table)), profiles, table)
    table.refuse(table[name].empty, name, "the cell is empty", "Give every product a name.")
    repeated = differs_within(np.arange(len(table)), table[name].codes)
    table.refuse(repeated, name, "{} is also on an earlier row", "Give every product a name of its own.")
    return Products(table[name].text, profiles, table)


def refuse_blanks(
    table: Table, profiles: Profiles, rows: Ints | slice = slice(None), sometimes_hidden: Collection[str] = ()
) -> None:
    """An attribute that is not shown passes every rule, which would flatter the product. `rows` picks the table's."""
    for attribute, blank in zip(profiles.attributes, np.isnan(profiles.cells).T, strict=True):
        if blank.any() and attribute.name not in sometimes_hidden:
            remedy = f"Give the product one of {listing(attribute.levels)}."
            table.refuse(blank[rows], table.require(attribute.name), "the cell has no level", remedy)


def read_profiles(table: Table, attributes: tuple[Attribute, ...]) -> Profiles:
    """A profile per row. An empty cell is not shown, and a level that the attribute lacks is refused by name."""
    table = table.labelled(table.names)
    names, cells = attribute_cells(table, attributes)
    columns = [by_label[table[name].codes] for name, by_label in zip(names, cells, strict=True)]
    return Profiles(attributes, np.column_stack(columns))


def attribute_cells(table: Table, attributes: tuple[Attribute, ...]) -> tuple[list[str], list[Floats]]:
    """Each attribute's column, and the cell for each label in it."""
    if absent := [attribute.name for attribute in attributes if table.find(attribute.name) is None]:
        raise ShortlistError(
            f"{table.name} has no column for {listing(absent, 30)}. It needs one for each attribute. "
            f"Its columns are {listing(table.names, 30)}."
        )
    names = [table.require(attribute.name) for attribute in attributes]
    return names, [
        label_cells(table, name, attribute, "that was tested")
        for name, attribute in zip(names, attributes, strict=True)
    ]
