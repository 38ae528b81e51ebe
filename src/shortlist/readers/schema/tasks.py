"""Rows grouped into each respondent's tasks, in an order that does not depend on the file's."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from shortlist.data.tasks import TaskKind
from shortlist.data.words import NO_VALUE, means_none
from shortlist.readers.columns import Column, combine, first_rows
from shortlist.readers.limits import MAX_ALTERNATIVES
from shortlist.readers.schema.roles import Roles
from shortlist.readers.table import Table
from shortlist.runtime.arrays import Bools, Ints, Labels, group_of, starts_of
from shortlist.runtime.errors import option
from shortlist.runtime.text import fold

_ZERO = re.compile(r"(\W{0,2}0([.,]0+)?\D{0,6})?")
"""Nothing, or 0 with or without a unit."""


@dataclass(frozen=True, eq=False)
class Layout:
    """The table's product rows in canonical order: task t holds `rows[starts[t]:starts[t + 1]]`.

    `none_numbers` holds the number of each task's none row as the user sees it or, without one, of its last product.
    """

    rows: Ints
    starts: Ints
    has_none: Bools
    task_ids: Labels
    none_numbers: Ints
    row_ids: Labels | None = None
    none_ids: Labels | None = None

    @property
    def first_rows(self) -> Ints:
        return self.rows[self.starts[:-1]]


def ids(table: Table, name: str | None) -> Column:
    """A column of ids in natural order. Without a column, every row has the same id."""
    if name is None:
        return Column(np.zeros(len(table), np.int32), np.array([""], dtype=object))
    table.refuse(
        table[name].empty, name, "the cell is empty", "Every row needs its id, so fill it in or delete the row."
    )
    table.refuse_errors(name, table[name].labels)
    return table[name].sorted()


def content_key(table: Table, names: list[str]) -> Ints:
    """Equal for rows that show the same, and ordered by what they show."""
    columns = (table[name].relabel(map(fold, table[name].labels)).sorted() for name in names)
    return combine(np.zeros(len(table), bool), *(column.codes for column in columns))


def none_rows(table: Table, roles: Roles, varying: list[str], tasks: Ints | None = None) -> Bools:
    """The rows marked as none or, without a `none` column, those that are called so or show nothing."""
    if roles.none:
        return table.yes_no(roles.none)
    # One attribute can have a level called NA, but a product does not have it on all of several.
    nothing = NO_VALUE if len(varying) > 1 else NO_VALUE - {"na", "null"}
    found = _all_hold(table, varying, lambda label: fold(label) in nothing)
    if tasks is not None and len(varying) > 1 and not found.any():
        found = _zero_options(table, varying, tasks)
    if roles.alternative:
        alternatives = table[roles.alternative]
        found |= alternatives.holds(filter(means_none, alternatives.labels))
    return found


def _all_hold(table: Table, names: list[str], test: Callable[[str], object]) -> Bools:
    found = np.full(len(table), bool(names))
    for name in names:
        found &= table[name].holds(filter(test, table[name].labels))
        if not found.any():
            break
    return found


def _zero_options(table: Table, varying: list[str], tasks: Ints) -> Bools:
    """The rows of zeros that stand for none. Unlike a dummy coding's base product, one is in nearly every task."""
    zeros = _all_hold(table, varying, _ZERO.fullmatch)
    per_task = np.bincount(tasks[zeros], minlength=1)
    is_option = per_task.max() == 1 and 2 * per_task.sum() > tasks.max()
    products = (table[name].take(~zeros).values for name in varying)
    return zeros & (is_option and any(len(shown) > 1 and not any(map(_ZERO.fullmatch, shown)) for shown in products))


def lay_out(table: Table, roles: Roles, kind: TaskKind, group: Ints, place: Ints, is_none: Bools) -> Layout:
    """`group` numbers respondents for consideration and tasks for choice; `place` orders the rows, group by group."""
    # Places that number the rows once each, as they nearly always do, need no sort.
    order = first_rows(place) if (np.bincount(place) == 1).all() else np.argsort(place)
    group = combine(group)
    if kind == "consideration":
        names = [name for name in (roles.task, roles.row_id(kind)) if name]
        if len(names) == 2:
            task_ids = (table[names[0]].text + "-" + table[names[1]].text)[order]
        elif names and not roles.task:
            task_ids = table[names[0]].labels[table[names[0]].codes[order]]
        else:
            task_ids = _running_numbers(group[order])
        return Layout(order, np.arange(len(order) + 1), np.ones(len(order), bool), task_ids, table.rows[order])

    assert roles.task
    sizes, nones = np.bincount(group), np.bincount(group, is_none).astype(np.int64)
    table.refuse(is_none & (nones > 1)[group], roles.none, "the task has several none rows", "Mark one row as none.")
    table.refuse((sizes == nones)[group], roles.task, "task {} shows no product", "Add its products or delete it.")
    table.refuse(
        (sizes > MAX_ALTERNATIVES)[group],
        roles.task,
        f"task {{}} has more than {MAX_ALTERNATIVES:,} alternatives",
        f"Name the column that numbers the tasks with {option('columns', {'task': 'NAME'})}.",
    )
    row_ids = table[roles.alternative].text[order] if roles.alternative else _running_numbers(group[order])
    rows, starts = order[~is_none[order]], starts_of(sizes - nones)
    none_ids, none_numbers = None, table.rows[rows[starts[1:] - 1]]
    if nones.any():
        none_numbers[group[is_none]] = table.rows[is_none]
        none_ids = np.full(len(sizes), "", dtype=object)
        none_ids[nones > 0] = row_ids[is_none[order]]
        row_ids = row_ids[~is_none[order]]
    tasks = table[roles.task]
    task_ids = tasks.labels[tasks.codes[rows[starts[:-1]]]]
    return Layout(rows, starts, nones > 0, task_ids, none_numbers, row_ids, none_ids)


def _running_numbers(groups: Ints) -> Labels:
    starts = starts_of(np.bincount(groups))
    places = np.arange(len(groups)) - starts[group_of(starts)]
    return np.arange(1, places.max() + 2).astype(str).astype(object).take(places)
