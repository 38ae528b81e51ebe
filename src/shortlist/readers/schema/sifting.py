"""Sorting a table's answers: which rows count, and how they form tasks."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from shortlist.data.tasks import TaskKind
from shortlist.readers.columns import Column, combine, differs_within
from shortlist.readers.log import Log
from shortlist.readers.options import ReadOptions
from shortlist.readers.schema.attribute_columns import attribute_columns, candidate_columns, names_products
from shortlist.readers.schema.codes import UNANSWERED, read_answers
from shortlist.readers.schema.roles import Roles
from shortlist.readers.schema.tasks import Layout, content_key, ids, lay_out, none_rows
from shortlist.readers.table import Table
from shortlist.runtime.arrays import Bools, Ints
from shortlist.runtime.errors import ShortlistError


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
    table: Table,
    roles: Roles,
    kind: TaskKind,
    declared: Collection[str],
    options: ReadOptions,
    log: Log,
    *,
    may_label: bool,
) -> Answers:
    """`declared` holds the keys of the columns that the user calls attributes.

    With `may_label`, ids of alternatives such as car and bus become an attribute.
    """
    is_choice = kind == "choice"
    table, answer = _answered(table, roles, kind, options, log)
    people = ids(table, roles.respondent)
    holdout = table.yes_no(roles.holdout) if roles.holdout else np.zeros(len(table), bool)
    group = combine(people.codes, ids(table, roles.task).codes) if roles.task else people.codes

    candidates = candidate_columns(table, roles, declared, options, log)
    is_none = np.zeros(len(table), bool)
    if is_choice:
        is_none = none_rows(table, roles, [name for name in candidates if not table[name].constant_within(group)])
    tasks = group if is_choice else None
    attributes = attribute_columns(table, candidates, declared, people.codes, tasks, is_none, log)
    if (
        roles.kinds == ["choice"]
        and (name := roles.alternative)
        and may_label
        and name not in attributes
        and names_products(table, name, attributes, is_none)
    ):
        log.note(f"{name} names what was offered, so it is an attribute too. --attributes can leave it out.")
        attributes.append(name)

    keep = np.ones(len(table), bool)
    if id_name := roles.row_id(kind):
        table.refuse(table[id_name].empty & ~is_none, id_name, "the cell is empty", "Fill it in or delete the row.")
        place = combine(group, table[id_name].sorted().codes)
        if place.max() + 1 < len(table):
            # Held-out profiles or tasks may be numbered afresh.
            group = combine(group, holdout)
            slot = combine(group, place)
            place = combine(slot, content_key(table, attributes), answer + 1)
            keep = _settle_repeats(table, id_name, group if is_choice else None, slot, place, answer, options, log)
    else:
        place = combine(group, is_none, content_key(table, attributes), holdout, answer + 1)

    implies_none = False
    if is_choice:
        problem = "the task is held out on some rows only"
        table.refuse(differs_within(holdout, group), roles.holdout, problem, "Mark all of its rows alike.")
        keep, implies_none = _settle_choices(table, roles, group, answer == 1, is_none, keep, options, log)
    kept = _keep(table, keep)
    layout = lay_out(kept, roles, kind, (group if is_choice else people.codes)[keep], place[keep], is_none[keep])
    if implies_none:
        layout = replace(layout, has_none=np.ones_like(layout.has_none), none_ids=None)
    rows = np.flatnonzero(keep)[layout.rows]
    return Answers(
        kind,
        kept.take(layout.rows),
        roles,
        attributes,
        people.take(rows),
        layout,
        answer[rows] == 1,
        holdout[rows[layout.starts[:-1]]],
    )


def _answered(table: Table, roles: Roles, kind: TaskKind, options: ReadOptions, log: Log) -> tuple[Table, Ints]:
    """The rows with an answer, or in a task with one, and those answers."""
    answer = read_answers(table, str(roles.chosen if kind == "choice" else roles.considered), kind, options)
    answered = answer != UNANSWERED
    if kind == "choice" and not answered.all():
        task = combine(*(table[name].codes for name in (roles.respondent, roles.task) if name))
        answered = (np.bincount(task, answered) > 0)[task]
    is_product = ~table.yes_no(roles.none) if roles.none and kind == "consideration" else np.True_
    log.leave_out_rows(table, ~answered & is_product, "unanswered rows")
    return _keep(table, answered & is_product), answer[answered & is_product]


def _keep(table: Table, rows: Bools) -> Table:
    if not rows.any():
        raise ShortlistError(f"{table.name} has no answer that can be used. Check the answer column and --missing.")
    return table.take(rows)


def _settle_repeats(
    table: Table,
    id_name: str,
    task: Ints | None,
    slot: Ints,
    version: Ints,
    answer: Ints,
    options: ReadOptions,
    log: Log,
) -> Bools:
    """The rows to keep, where some share a `slot`. Those that also share a `version` are copies."""
    if options.repeats == "keep" and task is None:
        return np.ones(len(table), bool)
    differs = differs_within(version, slot)
    if differs.any() and options.repeats != "skip":
        later = differs.argmax()
        earlier = (slot == slot[later]).argmax()
        what = "another answer" if answer[later] != answer[earlier] else "other levels"
        both = "--repeats keep to use both or " if task is None else ""
        raise ShortlistError(
            f"{table.where(later, id_name)}: {table[id_name][later]!r} is also on row {table.rows[earlier]} for this "
            f"respondent, with {what}. Correct the ids or delete one, or give {both}--repeats skip to use neither."
        )
    unit = slot if task is None else task
    conflicting = (np.bincount(unit, differs) > 0)[unit]
    copies = differs_within(np.arange(len(table)), version) & ~conflicting
    log.leave_out_rows(table, conflicting, "rows that repeat an id and conflict")
    log.leave_out_rows(table, copies, "copies of other rows")
    return np.asarray(~(conflicting | copies))


def _settle_choices(
    table: Table, roles: Roles, task: Ints, chosen: Bools, is_none: Bools, keep: Bools, options: ReadOptions, log: Log
) -> tuple[Bools, bool]:
    """The rows of tasks with one clear choice, and whether a task without one stands for none."""
    picks = np.bincount(task, keep & chosen)[task]
    unchosen, several = keep & (picks == 0), keep & (picks > 1)
    hint = " If 'category' is an attribute, give --nominal category." if roles.category else ""
    if options.bad_tasks == "skip":
        log.leave_out_rows(table, unchosen, "rows of tasks with no choice")
        log.leave_out_rows(table, several, "rows of tasks with more than one choice")
        keep = keep & (picks == 1)
    else:
        remedy = f"Mark one row of the task, or give --bad-tasks skip to leave such tasks out.{hint}"
        table.refuse(several & chosen, roles.chosen, "the task has more than one choice", remedy)
        if options.bad_tasks == "none" and unchosen.any():
            return keep, True
        remedy = f"Give --bad-tasks none if that means none of them, or --bad-tasks skip to leave it out.{hint}"
        table.refuse(unchosen, roles.chosen, "the task has no choice", remedy)
    alone = keep & (np.bincount(task, keep)[task] == 1) & ~is_none
    log.leave_out_rows(table, alone, "rows of tasks with one alternative")
    return keep & ~alone, False
