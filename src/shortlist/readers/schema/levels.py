"""From a column's labels to an attribute's type and levels, and back onto the levels of a known attribute."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches

import numpy as np

from shortlist.data.attributes import ABSENT, Attribute, AttributeKind
from shortlist.data.quantities import Quantities, number_label
from shortlist.data.words import NO_VALUE, code_key, level_key
from shortlist.readers.columns import Column, name_has, natural_order
from shortlist.readers.limits import MAX_LEVELS
from shortlist.readers.log import Log
from shortlist.readers.schema.vocabulary import KIND, QUANTITY
from shortlist.readers.table import Table
from shortlist.runtime.arrays import Floats
from shortlist.runtime.errors import ShortlistError, listing, option
from shortlist.runtime.text import fold

_WORD_SCALES = (
    ("very low", "low", "medium", "high", "very high"),
    ("very low", "low", "moderate", "high", "very high"),
    ("small", "medium", "large", "extra large"),
    ("short", "medium", "long"),
    ("slow", "medium", "fast"),
    ("poor", "fair", "good", "very good", "excellent"),
)
_DUMMIES = (["0", "1"], ["-1", "1"])
_RARE = 0.1
"""A label this much rarer than the typical one is a slip rather than a level."""
_MISSPELT = 0.025


def infer_attribute(table: Table, name: str, kind: AttributeKind | None, log: Log) -> Attribute:
    """The attribute that a column shows. Its type rests on the labels and the file, never on the answers."""
    column = table[name]
    table.refuse_errors(name, (label for label in column.labels if label != "#N/A"))
    labels = _spellings(column, name, log)
    labels = list(map(code_key, labels)) if sorted(map(code_key, labels)) in _DUMMIES else labels
    if kind is None and len(labels) == 1 and "" in column.labels:
        log.note(f"{name} holds only {labels[0]!r} or nothing, so an empty cell is read as the level {ABSENT}.")
        return Attribute(name, (ABSENT, labels[0]))
    if kind == "nominal":
        table.refuse_errors(name, labels)
        return _checked(table, Attribute(name, tuple(labels)))

    shown = [label for label in labels if label[0].isdigit() or fold(label) not in NO_VALUE]
    quantities = table.quantities(name, shown)
    if shown and (kind == "numeric" or not np.isnan(quantities.numbers).any()):
        labels = shown  # Among numbers, NA is a value that was not shown.
    elif len(shown) < len(labels):
        table.refuse_errors(name, labels)
        quantities = table.quantities(name, labels)
    stated = table.measures.get(name)
    if kind == "numeric" or (kind is None and quantities.one_unit and not are_marks(labels)):
        attribute = _numeric(table, name, labels, quantities)
        # SPSS calls most columns of few numbers nominal unasked, so its word only settles what could be codes.
        settled = kind is None and stated and stated != "numeric" and are_level_codes(attribute)
        return Attribute(name, attribute.levels, stated) if stated and settled else attribute
    if (kind or stated) == "ordered" and (ordered := _in_order(labels, table.orders.get(name, ()))):
        return _checked(table, Attribute(name, ordered, "ordered"))
    if kind is None:
        _refuse_slips(table, name, labels, quantities)
        _refuse_misspellings(table, name, labels)
    sizes = quantities.numbers if quantities.one_unit else quantities.converted()
    if sizes is None:
        sizes = _word_sizes(labels)
    if sizes is not None and (kind or (len(labels) > 2 or not quantities.one_unit)):
        return _checked(table, Attribute(name, tuple(labels[i] for i in np.argsort(sizes, kind="stable")), "ordered"))
    if kind == "ordered" and len({re.sub(r"[0-9]+", "", fold(label)) for label in labels}) > 1:
        raise ShortlistError(
            f"{table.name}, column {name!r}: the labels {listing(labels)} do not show their order. List them from low "
            f'to high in a study file: [attributes] {name} = {{ kind = "ordered", levels = [...] }}.'
        )
    return _checked(table, Attribute(name, tuple(labels), kind or "nominal"))


def _in_order(labels: list[str], order: Sequence[str]) -> tuple[str, ...]:
    """The labels in the file's order, or nothing if that lacks some."""
    places = {fold(label): place for place, label in enumerate(order)}
    known = all(fold(label) in places for label in labels)
    return tuple(sorted(labels, key=lambda label: places[fold(label)])) if known else ()


def are_level_codes(attribute: Attribute) -> bool:
    """Bare whole numbers that count 1, 2, 3, or any whole numbers under a name such as `brand`."""
    if attribute.kind != "numeric" or not 3 <= len(attribute.levels) <= 40:
        return False
    if not all(level.isdigit() for level in attribute.levels):
        return False
    counting = attribute.values == tuple(range(1, len(attribute.values) + 1))
    return counting or (name_has(attribute.name, KIND) and not name_has(attribute.name, QUANTITY))


def _spellings(column: Column, name: str, log: Log) -> list[str]:
    """One label per level in natural order: the commonest of those that differ only in case or spacing."""
    commonest: dict[str, str] = {}
    merged = []
    key = level_key(column.values)
    for _, label in sorted(zip((-column.counts).tolist(), column.labels, strict=True)):
        if label and commonest.setdefault(key(label), " ".join(label.split())) != label:
            merged.append(label)
    if merged:
        log.note(f"In {name}, {listing(merged, 4)} read as {listing((commonest[key(label)] for label in merged), 4)}.")
    labels = list(commonest.values())
    return [labels[position] for position in natural_order(labels)]


def are_marks(labels: Sequence[str]) -> bool:
    """Numbers that name rather than measure: a dummy's two values, or codes with leading zeros."""
    return sorted(set(map(code_key, labels))) in _DUMMIES or any(re.fullmatch(r"0[0-9]+", label) for label in labels)


def _numeric(table: Table, name: str, labels: list[str], quantities: Quantities) -> Attribute:
    stray = {fold(label) for label, number in zip(labels, quantities.numbers, strict=True) if np.isnan(number)}
    rows = table[name].holds(label for label in table[name].labels if fold(label) in stray - NO_VALUE)
    table.refuse(rows, name, "{} is not a number", f"Correct the cell, or give {option('nominal', [name])}.")
    if len(set(quantities.units) - {""}) > 1:
        units = listing(sorted(set(quantities.units) - {""}))
        kind = "nominal" if quantities.converted() is None else "ordered"
        raise ShortlistError(
            f"{table.name}, column {name!r} mixes the units {units}. Use one, or give {option(kind, [name])} instead."
        )
    levels: dict[float, str] = {}
    for label, number, bare in zip(labels, quantities.numbers.tolist(), quantities.bare, strict=True):
        if number == number and not (bare and number in levels):
            levels[number] = number_label(number) if bare else label
    values = sorted(levels)
    return Attribute(name, tuple(levels[value] for value in values), "numeric", tuple(values))


def _refuse_slips(table: Table, name: str, labels: list[str], quantities: Quantities) -> None:
    """One mistyped number would otherwise turn a quantity into so many unordered levels."""
    is_number = ~np.isnan(quantities.numbers)
    units = [unit for unit, number in zip(quantities.units, is_number, strict=True) if number]
    if len(units) < 2 or quantities.one_unit or quantities.converted() is not None:
        return
    usual = max(sorted(set(units)), key=units.count)
    fits = is_number & [unit == usual for unit in quantities.units]
    odd = {fold(label) for label, fit in zip(labels, fits, strict=True) if not fit} - NO_VALUE
    column = table[name]
    is_odd = np.array([fold(label) in odd for label in column.labels])
    if fits.sum() <= len(odd) or not odd:
        return
    if fits.sum() > 20 or column.counts[is_odd].max() <= _RARE * np.median(column.counts[~is_odd]):
        remedy = f"Correct the cell or empty it. If it is a level of its own, give {option('nominal', [name])}."
        table.refuse(is_odd[column.codes], name, "{} is unlike the numbers in this column", remedy)


def _refuse_misspellings(table: Table, name: str, labels: list[str]) -> None:
    """A level that is seldom seen and nearly another would split that one in two."""
    column = table[name]
    counts: Counter[str] = Counter()
    for label, count in zip(column.labels, column.counts.tolist(), strict=True):
        counts[fold(label)] += count
    for rare in sorted(map(fold, labels), key=counts.__getitem__)[: 20 * (len(labels) <= MAX_LEVELS)]:
        digits = re.findall(r"[0-9]", rare)
        common = {
            fold(label)[:100]: label
            for label in labels
            if counts[rare] <= _MISSPELT * counts[fold(label)] and re.findall(r"[0-9]", label) == digits
        }
        if close := get_close_matches(rare[:100], common, 1, 0.75):
            remedy = f"Correct the cell. If it is a level of its own, give {option('nominal', [name])}."
            rows = column.holds(label for label in column.labels if fold(label) == rare)
            table.refuse(rows, name, f"{{}} looks like a slip for {common[close[0]]!r}", remedy)


def _word_sizes(labels: list[str]) -> Floats | None:
    words = [fold(label) for label in labels]
    for scale in _WORD_SCALES:
        if len(words) > 2 and set(words) <= set(scale):
            return np.array([scale.index(word) for word in words], dtype=float)
    return None


def _checked(table: Table, attribute: Attribute) -> Attribute:
    if len(attribute.levels) > MAX_LEVELS:
        raise ShortlistError(
            f"{table.name}, column {attribute.name!r} has {len(attribute.levels):,} levels, and the limit is "
            f"{MAX_LEVELS}. Group them, or leave the column out with {option('ignore', [attribute.name])}."
        )
    return attribute


def with_shown_values(attribute: Attribute, cells: Floats) -> Attribute:
    """A numeric attribute, with any number that was shown beside the levels that it lists."""
    if attribute.kind != "numeric":
        return attribute
    values = np.union1d(attribute.values, cells[~np.isnan(cells)]).tolist()
    listed = dict(zip(attribute.values, attribute.levels, strict=True))
    labels = tuple(listed.get(value) or number_label(value) for value in values)
    return replace(attribute, levels=labels, values=tuple(values))


def label_cells(table: Table, name: str, attribute: Attribute, whose: str) -> Floats:
    """The cell for each of a column's labels. A label that is no level is refused by name."""
    cells = table.cells(name, attribute)
    if (unseen := np.isinf(cells)).any():
        rows = unseen[table[name].codes]
        if attribute.kind == "numeric":
            table.refuse(rows, name, "{} is not a number in this unit", f"Write one like {attribute.levels[-1]!r}.")
        close = get_close_matches(table[name][rows.argmax()][:200], attribute.levels, 1, 0.75)
        hint = f"Did you mean {close[0]!r}? " if close else ""
        table.refuse(rows, name, f"{{}} is not a level {whose}", f"{hint}Use one of {listing(attribute.levels, 12)}.")
    return cells
