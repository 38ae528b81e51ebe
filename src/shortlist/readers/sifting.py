"""Sorting a table's answers: which rows count, which columns describe products, and how rows form tasks."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from shortlist.data.tasks import TaskKind
from shortlist.readers.codes import UNANSWERED, read_answers
from shortlist.readers.columns import Column, combine, differs_within, name_key
from shortlist.readers.layout import Layout, content_key, ids, lay_out, none_rows
from shortlist.readers.log import Log
from shortlist.readers.options import ReadOptions
from shortlist.readers.privacy import holds_addresses
from shortlist.readers.roles import Roles
from shortlist.readers.table import Table
from shortlist.runtime.arrays import Bools, Ints
from shortlist.runtime.errors import ShortlistError

_PERSONAL = "they describe the respondent (--keep carries one along)"


@dataclass(frozen=True, eq=False)
class Answers:
    """One kind of answer in one category. `table` holds the product rows, in the order of `layout`."""

    kind: TaskKind
    table: Table
    roles: Roles
    attributes: list[str]
    people: Column
    layout: Layout
    chosen: Bools
    holdout: Bools


def sift(
    table: Table, roles: Roles, kind: TaskKind, declared: Collection[str], options: ReadOptions, log: Log
) -> Answers:
    """`declared` holds the keys of the columns that the user calls attributes."""
    answer_name = roles.chosen if kind == "choice" else roles.considered
    assert answer_name
    answer = read_answers(table, answer_name, kind, options)
    if kind == "choice":
        answered = _in_answered_task(table, roles, answer)
    else:
        answered = (answer != UNANSWERED) & ~(table.yes_no(roles.none) if roles.none else np.False_)
    log.leave_out_rows(table, ~answered, "unanswered rows")
    table, answer = _keep(table, answered), answer[answered]

    people = ids(table, roles.respondent)
    holdout = table.yes_no(roles.holdout) if roles.holdout else np.zeros(len(table), bool)
    group = combine(people.codes, ids(table, roles.task).codes) if roles.task else people.codes
    candidates = _candidates(table, roles, declared, options, log)
    is_none = np.zeros(len(table), bool)
    if kind == "choice":
        is_none = none_rows(table, roles, [name for name in candidates if not table[name].constant_within(group)])
    attributes = _attributes(
        table, candidates, declared, people.codes, group if kind == "choice" else None, is_none, log
    )
    _refuse_blank_profiles(table, attributes, is_none)

    id_name = roles.alternative if kind == "choice" else roles.profile or roles.alternative
    if id_name:
        place = _places(table, id_name, is_none)
        repeated = combine(group, place).max() + 1 < len(table)
        if repeated and kind == "choice":
            group = combine(group, holdout)  # Held-out tasks may be numbered afresh.
        elif repeated:
            place = combine(place, holdout)
        keep = np.ones(len(table), bool)
        if repeated:
            keep, place = _settle_repeats(table, id_name, kind, attributes, group, place, answer, options, log)
    else:
        place = combine(is_none, content_key(table, attributes), holdout, answer + 1)
        keep = np.ones(len(table), bool)

    if kind == "choice":
        assert roles.task
        problem = "the task is held out on some rows only"
        table.refuse(differs_within(holdout, group), roles.holdout, problem, "Mark all of its rows alike.")
        keep, unchosen = _settle_choices(table, roles, answer_name, group, answer, is_none, keep, options, log)
    table, group, place, is_none = _keep(table, keep), group[keep], place[keep], is_none[keep]
    layout = lay_out(
        table, roles, kind, group if kind == "choice" else people.codes[keep], combine(group, place), is_none
    )
    if kind == "choice" and unchosen.any():
        layout.has_none[:] = True
    return Answers(
        kind,
        table.take(layout.rows),
        roles,
        attributes,
        people.take(np.flatnonzero(keep)[layout.rows]),
        layout,
        answer[keep][layout.rows] == 1,
        holdout[keep][layout.first_rows],
    )


def _keep(table: Table, rows: Bools) -> Table:
    if not rows.any():
        raise ShortlistError(f"{table.name} has no answer that can be used. Check the answer column and --missing.")
    return table.take(rows)


def _in_answered_task(table: Table, roles: Roles, answer: Ints) -> Bools:
    if (answer != UNANSWERED).all():
        return np.ones(len(table), bool)
    group = combine(*(table[name].codes for name in (roles.respondent, roles.task) if name))
    return np.asarray((np.bincount(group, answer != UNANSWERED) > 0)[group])


def _places(table: Table, name: str, is_none: Bools) -> Ints:
    """Each row's place by its id. A none row needs no id."""
    table.refuse(table[name].empty & ~is_none, name, "the cell is empty", "Fill in the id, or delete the row.")
    return table[name].sorted().codes


def _candidates(table: Table, roles: Roles, declared: Collection[str], options: ReadOptions, log: Log) -> list[str]:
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
        elif table[name].values:
            candidates.append(name)
        elif not roles.category:
            log.leave_out_column(name, "they are empty")
    return candidates


def _attributes(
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
        elif _describes(column, people[products]):
            log.leave_out_column(name, _PERSONAL)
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
    return attributes


def _describes(column: Column, groups: Ints) -> bool:
    """Is there one value per group, whether it is written on all of the group's rows or only on some?"""
    if "" not in column.labels:
        return column.constant_within(groups)
    filled = ~column.empty
    if len(column.values) == 1:
        return column.constant_within(groups)
    return not differs_within(column.codes[filled], groups[filled]).any()


def _refuse_blank_profiles(table: Table, attributes: list[str], is_none: Bools) -> None:
    if any(len(table[name].values) > 1 for name in attributes):
        blank = table.blank(attributes) & ~is_none
        remedy = "Fill in its attributes or delete it. A none option has 1 in the column 'none'."
        table.refuse(blank, None, "the profile is blank", remedy)


def _settle_repeats(
    table: Table,
    id_name: str,
    kind: TaskKind,
    attributes: list[str],
    group: Ints,
    place: Ints,
    answer: Ints,
    options: ReadOptions,
    log: Log,
) -> tuple[Bools, Ints]:
    """The rows to keep where ids repeat, and places that order those."""
    slot = combine(group, place)
    version = combine(slot, content_key(table, attributes), answer + 1)
    keep = np.ones(len(table), bool)
    if options.repeats == "keep" and kind == "consideration":
        return keep, version
    conflicting = (np.bincount(slot, differs_within(version, slot)) > 0)[slot]
    if conflicting.any() and options.repeats != "skip":
        later = differs_within(version, slot).argmax()
        earlier = (slot == slot[later]).argmax()
        what = "another answer" if answer[later] != answer[earlier] else "other levels"
        both = "--repeats keep to use both or " if kind == "consideration" else ""
        raise ShortlistError(
            f"{table.where(later, id_name)}: {table[id_name][later]!r} is also on row {table.rows[earlier]} for this "
            f"respondent, with {what}. Correct the ids or delete one, or give {both}--repeats skip to use neither."
        )
    if kind == "choice":
        conflicting = (np.bincount(group, conflicting) > 0)[group]
    copies = differs_within(np.arange(len(table)), version) & ~conflicting
    log.leave_out_rows(table, conflicting, "rows that repeat an id and conflict")
    log.leave_out_rows(table, copies, "copies of other rows")
    return ~(conflicting | copies), version


def _settle_choices(
    table: Table,
    roles: Roles,
    answer_name: str,
    task: Ints,
    answer: Ints,
    is_none: Bools,
    keep: Bools,
    options: ReadOptions,
    log: Log,
) -> tuple[Bools, Bools]:
    """The rows of tasks with one clear choice, and those of tasks whose lack of one stands for none."""
    picks = np.bincount(task, keep & (answer == 1))[task]
    unchosen, several = keep & (picks == 0), keep & (picks > 1)
    hint = " If 'category' is an attribute, give --nominal category." if roles.category else ""
    if options.bad_tasks != "skip":
        remedy = f"Mark one row of the task, or give --bad-tasks skip to leave such tasks out.{hint}"
        table.refuse(several & (answer == 1), answer_name, "the task has more than one choice", remedy)
    if options.bad_tasks is None:
        remedy = f"Give --bad-tasks none if that means none of them, or --bad-tasks skip to leave it out.{hint}"
        table.refuse(unchosen, answer_name, "the task has no choice", remedy)
    if options.bad_tasks == "skip":
        log.leave_out_rows(table, unchosen, "rows of tasks with no choice")
        log.leave_out_rows(table, several, "rows of tasks with more than one choice")
        keep, unchosen = keep & ~unchosen & ~several, np.zeros_like(keep)
    if not unchosen.any():
        alone = keep & (np.bincount(task, keep)[task] == 1) & ~is_none
        log.leave_out_rows(table, alone, "rows of tasks with one alternative")
        keep = keep & ~alone
    return keep, unchosen
