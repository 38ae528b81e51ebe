"""Which columns of a wide sheet hold the answers."""

import re
from fnmatch import fnmatchcase

from shortlist.readers.columns import name_key
from shortlist.readers.table import Table
from shortlist.runtime.errors import ShortlistError, listing, option

_NUMBERED = re.compile(r"(.*?)([0-9]{1,9})", re.DOTALL)


def split_number(name: str) -> tuple[str, int]:
    """`BUY.12` as its stem and 12. The number is -1 if the name ends in none."""
    match = _NUMBERED.fullmatch(name)
    return (name_key(match[1]), int(match[2])) if match else (name_key(name), -1)


def families(sheet: Table) -> dict[str, list[str]]:
    """The numbered columns by their stem, each family in the order of its numbers."""
    found: dict[str, list[str]] = {}
    for name in sorted(sheet.names, key=split_number):
        stem, number = split_number(name)
        if number >= 0:
            found.setdefault(stem, []).append(name)
    return found


def span(names: list[str]) -> str:
    return f"{names[0]}..{names[-1]}"


def named_columns(sheet: Table, wanted: list[str]) -> list[str]:
    """The columns that `answers` names: each by name, by stem, as `FIRST..LAST` or by a pattern with `*`."""
    names = [name for entry in wanted for name in _expand(sheet, entry)]
    if len(set(names)) < len(names):
        raise ShortlistError(f"{option('answers')} names a column of {sheet.name} twice. Name each once.")
    return names


def _expand(sheet: Table, entry: str) -> list[str]:
    if name := sheet.find(entry):
        return [name]
    for gap in re.finditer(r"\.{2,3}|[…:–-]| to ", entry):
        first, last = sheet.find(entry[: gap.start()]), sheet.find(entry[gap.end() :])
        if first and last:
            stem = split_number(first)[0]
            family = families(sheet).get(stem, [])
            among = family if first in family and last in family else sheet.names
            if between := among[among.index(first) : among.index(last) + 1]:
                return between
    matching = [name for name in sheet.names if fnmatchcase(name.casefold(), entry.casefold())]
    if found := sorted(matching, key=split_number) or families(sheet).get(name_key(entry)):
        return found
    raise ShortlistError(
        f"{option('answers')} names {entry!r}, and {sheet.name} has no such column. "
        f"Its columns are {listing(sheet.names, 30)}."
    )
