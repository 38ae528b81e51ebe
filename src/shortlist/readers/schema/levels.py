"""From a column's labels to an attribute's type and levels, and back onto the levels of a known attribute."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from difflib import get_close_matches

import numpy as np

from shortlist.data.attributes import Attribute, AttributeKind
from shortlist.data.quantities import Quantities, number_label, parse_quantities
from shortlist.readers.columns import Column, natural_order
from shortlist.readers.limits import MAX_LEVELS
from shortlist.readers.log import Log
from shortlist.readers.table import NO, NO_VALUE, YES, Table, code_key
from shortlist.runtime.arrays import Floats
from shortlist.runtime.errors import ShortlistError, listing
from shortlist.runtime.text import fold

ABSENT = "(empty)"
"""The other level of an attribute whose cells hold one mark or nothing."""

_WORD_SCALES = (
    ("very low", "low", "medium", "high", "very high"),
    ("very low", "low", "moderate", "high", "very high"),
    ("small", "medium", "large", "extra large"),
    ("short", "medium", "long"),
    ("slow", "medium", "fast"),
    ("poor", "fair", "good", "very good", "excellent"),
)
_SPREADSHEET_ERROR = re.compile(r"#(VALUE!|REF!|DIV/0!|NAME\?|NUM!|#+)")
_RARE = 0.1
"""A label this much rarer than the typical one is a slip rather than a level."""
_MISSPELT = 0.025


def infer_attribute(table: Table, name: str, kind: AttributeKind | None, log: Log) -> Attribute:
    """The attribute that a column shows. Its type rests on the labels alone, never on the answers."""
    column = table[name]
    errors = [label for label in column.labels if label[:1] == "#" and _SPREADSHEET_ERROR.fullmatch(label)]
    table.refuse(column.holds(errors), name, "{} is a spreadsheet's error", "Correct the cell or empty it.")
    labels = _spellings(column, name, log)
    if kind is None and len(labels) == 1 and "" in column.labels:
        log.note(f"{name} holds only {labels[0]!r} or nothing, so an empty cell is read as the level {ABSENT}.")
        return Attribute(name, (ABSENT, labels[0]))
    if kind == "nominal":
        return _checked(table, Attribute(name, tuple(labels)))

    quantities = table.quantities(name, labels)
    if kind == "numeric" or (kind is None and quantities.one_unit and not are_marks(labels)):
        return _numeric(table, name, labels, quantities)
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


def _spellings(column: Column, name: str, log: Log) -> list[str]:
    """One label per level in natural order: the commonest of those that differ only in case or spacing."""
    commonest: dict[str, str] = {}
    merged = []
    key = _level_key(column.values)
    for _, label in sorted(zip((-column.counts).tolist(), column.labels, strict=True)):
        if label and commonest.setdefault(key(label), " ".join(label.split())) != label:
            merged.append(label)
    if merged:
        log.note(f"In {name}, {listing(merged, 4)} read as {listing((commonest[key(label)] for label in merged), 4)}.")
    labels = list(commonest.values())
    return [labels[position] for position in natural_order(labels)]


def are_marks(labels: Sequence[str]) -> bool:
    """Numbers that name rather than measure: a dummy's two values, or codes with leading zeros."""
    keys = {code_key(label) for label in labels}
    return keys in ({"0", "1"}, {"-1", "1"}) or any(re.fullmatch(r"0[0-9]+", label) for label in labels)


def _numeric(table: Table, name: str, labels: list[str], quantities: Quantities) -> Attribute:
    stray = {fold(label) for label, number in zip(labels, quantities.numbers, strict=True) if np.isnan(number)}
    rows = table[name].holds(label for label in table[name].labels if fold(label) in stray - NO_VALUE)
    table.refuse(rows, name, "{} is not a number", f"Correct the cell, or give --nominal {name}.")
    if len(set(quantities.units) - {""}) > 1:
        units = listing(sorted(set(quantities.units) - {""}))
        raise ShortlistError(f"{table.name}, column {name!r} mixes the units {units}. Use one, or --ordered {name}.")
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
    odd = {fold(label) for label, fit in zip(labels, fits, strict=True) if not fit}
    column = table[name]
    is_odd = np.array([fold(label) in odd for label in column.labels])
    if fits.sum() <= len(odd) or not odd:
        return
    if fits.sum() > 20 or column.counts[is_odd].max() <= _RARE * np.median(column.counts[~is_odd]):
        remedy = f"Correct the cell or empty it. If it is a level of its own, give --nominal {name}."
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
            remedy = f"Correct the cell. If it is a level of its own, give --nominal {name}."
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
            f"{MAX_LEVELS}. Group them, or leave the column out with --ignore {attribute.name}."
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
    labels = table[name].labels
    known = {"": float(attribute.levels.index(ABSENT)) if ABSENT in attribute.levels else np.nan}
    key = fold if attribute.kind == "numeric" else _level_key(attribute.levels)
    known |= dict(zip(attribute.levels, attribute.cells.tolist(), strict=True))
    alike = {key(level): cell for level, cell in known.items()}
    cells = np.array([known[label] if label in known else alike.get(key(label), np.inf) for label in labels])

    if (unmatched := np.isinf(cells)).any():
        cells[unmatched] = _cells_by_number(table, name, attribute)[unmatched]
    if (unseen := np.isinf(cells)).any():
        rows = unseen[table[name].codes]
        if attribute.kind == "numeric":
            table.refuse(rows, name, "{} is not a number in this unit", f"Write one like {attribute.levels[0]!r}.")
        close = get_close_matches(table[name][rows.argmax()][:200], attribute.levels, 1, 0.75)
        hint = f"Did you mean {close[0]!r}? " if close else ""
        table.refuse(rows, name, f"{{}} is not a level {whose}", f"{hint}Use one of {listing(attribute.levels, 12)}.")
    return cells


def _level_key(labels: Sequence[str]) -> Callable[[str], str]:
    """What two spellings of one level have in common. Where the levels are yes and no, any words for those do."""

    def yes_or_no(label: str) -> str:
        key = code_key(label)
        return "yes" if key in YES else "no" if key in NO else key

    return yes_or_no if set(map(yes_or_no, labels)) == {"yes", "no"} else fold


def _cells_by_number(table: Table, name: str, attribute: Attribute) -> Floats:
    """Labels that are a level's number in other dress, or any number in a numeric attribute's unit. Else infinite."""
    given = table.quantities(name)
    levels = parse_quantities(attribute.levels, _decimal_of(attribute))
    units = set(levels.units) - {""}
    cells = np.full(len(given.numbers), np.inf)
    by_quantity = dict(zip(zip(levels.numbers, levels.units, strict=True), attribute.cells, strict=True))
    # Levels without a unit take the one that the column uses throughout.
    allowed = units | {""} if units or len(set(given.units) - {""}) > 1 else set(given.units)
    for position, (number, unit) in enumerate(zip(given.numbers, given.units, strict=True)):
        if attribute.kind != "numeric":
            cells[position] = by_quantity.get((number, unit), np.inf)
        elif fold(table[name].labels[position]) in NO_VALUE:
            cells[position] = np.nan
        elif unit in allowed and not np.isnan(number):
            cells[position] = number
    return cells


def _decimal_of(attribute: Attribute) -> str:
    return "," if any(re.search(r",[0-9]{1,2}(?![0-9,])", level) for level in attribute.levels) else "."
