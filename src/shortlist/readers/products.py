"""Products, described on the attributes of a fit or a study."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

import numpy as np

from shortlist.data.attributes import Attribute
from shortlist.data.origin import typed
from shortlist.data.panel import numbered
from shortlist.data.pricing import CENT, INCREMENT, PRICE, PRICE_COLUMNS, PriceFormula, price_attribute
from shortlist.data.profiles import Profiles
from shortlist.data.quantities import number_label
from shortlist.data.words import NO_VALUE
from shortlist.readers.columns import Column, differs_within, name_has, name_key
from shortlist.readers.formats.source import Source, read_table
from shortlist.readers.schema.levels import label_cells
from shortlist.readers.table import Table
from shortlist.runtime.arrays import Floats, Ints, Labels
from shortlist.runtime.documenting import documented
from shortlist.runtime.errors import ShortlistError, listing
from shortlist.runtime.notebook import overview
from shortlist.runtime.text import fold

# Market shares that were each rounded add up to within this of the whole.
ROUNDING = 0.02
_NOT_APPLICABLE = NO_VALUE | {"-", "–", "—", "not applicable"}
_TICKS = {"x", "✓", "✔"}
# One wrong letter in "awareness" leaves it 0.89 alike, and "contribution" is 0.75 like "distribution".
_MISSPELT = 0.85
# These may mean something else: `optimize` writes a `share`.
_PERHAPS = {"share": "market_share", "cost": "unit_cost"}


@dataclass(frozen=True, eq=False, repr=False)
class Products:
    """Products in the file's order.

    Attributes
    ----------
    ids
        Their names.
    profiles
        Their levels.
    table
        Every column, those that are not attributes too.

    Examples
    --------
    >>> attributes = sl.read(sl.example("choices")).attributes
    >>> sl.read_products(sl.example("products"), attributes).profiles.to_frame()
      brand  zoom wifi price
    0  Arno  high   no   199
    1   Bex  high  yes   299
    """

    ids: Labels
    profiles: Profiles
    table: Table
    name_column: str | None = None

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def given_ids(self) -> Any:
        """The names as the caller had them."""
        return typed(self.ids, self.table.id_types.get(self.name_column or "", ""))

    def __repr__(self) -> str:
        return f"<{len(self):,} products: {listing(self.ids)}>"

    def _repr_html_(self) -> str:
        return overview("Products", {"levels": self.table.to_frame()})


@documented()
def read_products(source: Source, attributes: tuple[Attribute, ...]) -> Products:
    """Read a row per product.

    Parameters
    ----------
    source
        A file or frame with a column for each attribute. Without a column of names, products are numbered.

    Returns
    -------
    Products
        Their names and levels.

    Examples
    --------
    >>> attributes = sl.read(sl.example("choices")).attributes
    >>> sl.read_products(sl.example("products"), attributes).ids.tolist()
    ['Ours', 'Rival']
    """
    table = with_price_column(read_table(source), attributes)
    profiles = read_profiles(table, attributes).as_applied()
    refuse_blanks(table, profiles)
    others = table.without(table.require(attribute.name) for attribute in attributes)
    name = others.find("product", "product_id", "product_name", "name", "profile", "id", "model")
    if name is None:
        return Products(numbered(len(table)), profiles, table)
    table.refuse(table[name].empty, name, "the cell is empty", "Give every product a name.")
    repeated = differs_within(np.arange(len(table)), table[name].codes)
    table.refuse(repeated, name, "{} is also on an earlier row", "Give every product a name of its own.")
    return Products(table[name].text, profiles, table, name)


def market_facts(table: Table) -> dict[str, Floats]:
    """What the columns beside the attributes say about the products' place in the market. An empty cell is NaN."""
    facts = {}
    if name := table.find("ours"):
        marks = table[name].relabel("yes" if fold(label) in _TICKS else label for label in table[name].labels)
        facts["ours"] = np.where(marks.empty, np.nan, table.with_columns({name: marks}).yes_no(name))
    if name := _fact_column(table, "unit_cost"):
        facts["unit_cost"] = table.numbers(name)
    for fact in ("market_share", "awareness", "distribution"):
        if (name := _fact_column(table, fact)) and table[name].values:
            facts[fact] = _proportions(table, name)
    if (name := _fact_column(table, "market_share")) and "market_share" in facts:
        remedy = "Empty the cell of a product that is not on sale yet."
        table.refuse(facts["market_share"] == 0, name, "no adjustment gives a share of {}", remedy)
        if (total := np.nansum(facts["market_share"])) > 1 + ROUNDING:
            raise ShortlistError(f"{table.name}, column {name!r} adds up to {total:.0%}. Give shares of one market.")
    return facts


def unread_facts(table: Table) -> tuple[str, ...]:
    """A note on each column that might have been meant as a fact."""
    return tuple(
        f"The column {name!r} is not used. If it is each product's {fact}, name it so."
        for word, fact in _PERHAPS.items()
        if not _fact_column(table, fact)
        for name in table.names
        if name_has(name, f"{word} {word}s")
    )


def _fact_column(table: Table, fact: str) -> str | None:
    """A heading may add its unit, as in "Awareness (%)". A misspelt one is refused, or it would be lost unseen."""
    keys = {name_key(re.sub(r"[(\[].{0,3}[)\]]|[%$€£]", "", name)): name for name in reversed(table.names)}
    if name := table.find(fact) or keys.get(name_key(fact)):
        return name
    for key in get_close_matches(name_key(fact), keys, 1, _MISSPELT):
        raise ShortlistError(f"{table.name} has a column {keys[key]!r}. Name it {fact!r}, or else something unlike it.")
    return None


def _proportions(table: Table, name: str) -> Floats:
    """A column is of fractions, or of percentages if it says so or has a number above 1."""
    numbers = table.numbers(name)
    is_marked = np.array(["%" in label for label in table[name].labels])[table[name].codes] | ("%" in name)
    bare = numbers[~is_marked & ~np.isnan(numbers)]
    proportions = np.where(is_marked | (bare > 1).any(), numbers / 100, numbers)
    table.refuse((proportions < 0) | (proportions > 1), name, "{} is not a share", "Write it like 0.35 or 35%.")
    return proportions


def refuse_blanks(
    table: Table, profiles: Profiles, rows: Ints | slice = slice(None), sometimes_hidden: Collection[str] = ()
) -> None:
    """An attribute that is not shown passes every rule, which would flatter the product. `rows` picks the table's."""
    lacking = np.isnan(profiles.cells) & ~profiles.inapplicable
    for attribute, blank in zip(profiles.attributes, lacking.T, strict=True):
        if blank.any() and attribute.name not in sometimes_hidden:
            remedy = f"Give the product one of {listing(attribute.levels)}."
            table.refuse(blank[rows], table.require(attribute.name), "the cell has no level", remedy)


def read_profiles(table: Table, attributes: tuple[Attribute, ...]) -> Profiles:
    """A profile per row. An empty cell is not shown, and a level that the attribute lacks is refused by name."""
    table = with_price_column(table.labelled(table.names), attributes)
    table = _with_dashes_empty(table, attributes)
    names, cells = attribute_cells(table, attributes)
    columns = [by_label[table[name].codes] for name, by_label in zip(names, cells, strict=True)]
    return Profiles(attributes, np.column_stack(columns))


def _with_dashes_empty(table: Table, attributes: tuple[Attribute, ...]) -> Table:
    """The survey shows a dash where an attribute does not apply, and people type that or n/a."""
    for attribute in attributes:
        if attribute.applies_to and (name := table.find(attribute.name)):
            blanks = _NOT_APPLICABLE - set(map(fold, attribute.levels))
            labels = ("" if fold(label) in blanks else label for label in table[name].labels)
            table = table.with_columns({name: table[name].relabel(labels)})
    return table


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


def with_price_column(table: Table, attributes: tuple[Attribute, ...]) -> Table:
    """Where a study builds its prices, each row may give the price or the increment. This fills in the fit's own."""
    own = next((attribute for attribute in attributes if attribute.formula), None)
    if own is None or (formula := own.formula) is None:
        return table
    step, price = formula.increment, table.find(*PRICE_COLUMNS)
    increment = table.find(step.name) if step else None
    if step and not (price or increment):
        raise ShortlistError(
            f"{table.name} has no column for {PRICE!r}. Give each product's full price there, or its {step.name!r}. "
            f"Its columns are {listing(table.names, 30)}."
        )
    features = read_profiles(table, tuple(attribute for attribute in attributes if attribute is not own))
    prices = _cells(table, price, own if formula.is_shown else price_attribute(np.zeros(1)))
    if step and price and not increment and _are_increments(prices, formula, features):
        price, increment, prices = None, price, np.full(len(table), np.nan)
    built = formula.prices(features, _cells(table, increment, step) if step else np.zeros(len(table)))
    if step and price:
        remedy = f"Correct it, or empty its {step.name!r}."
        table.refuse(abs(built - prices) > CENT, price, "{} is not the price that this row's increment gives", remedy)
    cells = np.where(np.isnan(prices), built, prices)
    cells = cells if formula.is_shown else formula.increments(features, cells)
    labels = np.array(["" if np.isnan(cell) else number_label(cell) for cell in cells.tolist()], dtype=object)
    table = table.without(filter(None, (price, increment))).with_columns({own.name: Column.of(labels)})
    return replace(table, typed=table.typed | {own.name})


def _cells(table: Table, name: str | None, attribute: Attribute) -> Floats:
    if name is None:
        return np.full(len(table), np.nan)
    return label_cells(table, name, attribute, "that was tested")[table[name].codes]


def _are_increments(prices: Floats, formula: PriceFormula, features: Profiles) -> bool:
    """A study file may call its increment `price`. Its levels are then far below any price that was shown."""
    assert formula.increment
    is_level = np.isin(prices, formula.increment.cells) & (formula.increment.kind == "numeric")
    return bool(
        formula.increment.name == INCREMENT and (is_level & (prices < formula.ladder(features)[:, 0] / 2)).all()
    )
