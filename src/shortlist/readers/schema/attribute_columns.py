"""Which columns describe products, and why each of the others is left out."""

import re
from collections.abc import Collection

import numpy as np

from shortlist.readers.columns import HEAD, Column, differs_within, name_has, name_key
from shortlist.readers.log import Log
from shortlist.readers.options import ReadOptions
from shortlist.readers.schema.privacy import holds_addresses
from shortlist.readers.schema.roles import Roles
from shortlist.readers.table import Table
from shortlist.runtime.arrays import Bools, Ints
from shortlist.runtime.errors import ShortlistError
from shortlist.runtime.text import fold

_MOST_LABELLED = 20
_POSITIONS = (
    "left right middle centre center top bottom upper lower first second third one two three links rechts "
    "alt alternative option concept profile product choice card"
)


def candidate_columns(
    table: Table, roles: Roles, declared: Collection[str], options: ReadOptions, log: Log
) -> list[str]:
    """The columns that have no other role, and that the user has not ruled out."""
    ignored = {name_key(name) for name in options.ignore}
    kept = {name_key(name) for name in options.keep}
    only = {name_key(name) for name in options.attributes}
    candidates = []
    for name in table.names:
        key = name_key(name)
        if key in kept or (name in roles.played.values() and key not in declared):
            continue
        if key in ignored or (only and key not in only):
            log.leave_out_column(name, "as asked")
        elif key not in declared and _names_profiles(table, name, roles.profile):
            log.leave_out_column(name, "they only name the profile")
        elif table[name].values:
            candidates.append(name)
        elif not roles.category:
            log.leave_out_column(name, "they are empty")
    return candidates


def attribute_columns(
    table: Table,
    candidates: list[str],
    declared: Collection[str],
    people: Ints,
    tasks: Ints | None,
    is_none: Bools,
    log: Log,
) -> list[str]:
    """The candidates that vary from product to product."""
    attributes = []
    products = np.flatnonzero(~is_none) if is_none.any() else slice(None)
    if tasks is not None and is_none.any() and np.bincount(tasks[products]).max(initial=0) < 2:
        tasks = None  # One product against none.
    for name in candidates:
        column = table[name].take(products)
        if name_key(name) in declared and column.values:
            attributes.append(name)
        elif len(column.labels) <= 1:
            log.leave_out_column(name, "they are the same in every row")
        elif _describes(column, people[products], slips=0.05):
            log.leave_out_column(name, "they describe the respondent (--keep carries one along)")
        elif holds_addresses(column):
            log.leave_out_column(name, "they hold e-mail or IP addresses")
        elif tasks is not None and _describes(column, tasks[products]):
            log.leave_out_column(name, "they describe a task and not its alternatives")
        else:
            attributes.append(name)
    if not attributes:
        raise ShortlistError(
            f"{table.name} has no attributes: no other column varies within a respondent's answers. "
            "Name them with --attributes, or give the file that describes the profiles with --design."
        )
    if any(len(table[name].values) > 1 for name in attributes):
        remedy = "Fill in its attributes or delete it. A none option has 1 in the column 'none'."
        table.refuse(table.blank(attributes) & ~is_none, None, "the profile is blank", remedy)
    return attributes


def names_products(table: Table, name: str, attributes: list[str], is_none: Bools) -> bool:
    """Do the alternatives' ids say what they are, as car and bus do, where no attribute says the same?"""
    products = np.flatnonzero(~is_none)
    column = table[name].take(products)
    column = column.relabel(map(fold, column.labels))
    if not 2 <= len(column.labels) <= _MOST_LABELLED or any(
        not re.fullmatch(r"\D{3,}", label) or name_has(label, _POSITIONS) for label in column.labels
    ):
        return False
    # Labels such as "plan a" and "plan b" only count.
    if len({label[:-1] for label in column.labels}) == 1:
        return False
    return not any(
        column.constant_within(table[other].codes[products])
        and table[other].take(products).constant_within(column.codes)
        for other in attributes
    )


def _describes(column: Column, groups: Ints, slips: float = 0) -> bool:
    """Is there one value per group, whether written on all of its rows or on some? `slips` of the groups may stray."""
    if len(column) > HEAD and _straying(column.take(slice(HEAD)), groups[:HEAD]) > 4 * slips:
        return False
    straying = _straying(column, groups)
    # A level that is rarely shown also varies in few groups, but then the others all share one value.
    return straying == 0 or (straying <= slips and column.counts.max() < (1 - slips) * len(column))


def _straying(column: Column, groups: Ints) -> float:
    """Of the groups with several values, the share in which they differ."""
    column = column.relabel(map(fold, column.labels))
    filled = ~column.empty if len(column.values) > 1 else slice(None)
    groups = groups[filled]
    differing = np.bincount(groups, differs_within(column.codes[filled], groups))
    return int(np.count_nonzero(differing)) / max(1, int(np.count_nonzero(np.bincount(groups) > 1)))


def _names_profiles(table: Table, name: str, profile: str | None) -> bool:
    """Is it a caption or a picture, of which each profile has its own?"""
    if profile is None or not name_has(name, "name title label description text image picture url"):
        return False
    one_each = len(table[name].labels) == len(table[profile].labels) >= 8
    return one_each and table[name].constant_within(table[profile].codes)
