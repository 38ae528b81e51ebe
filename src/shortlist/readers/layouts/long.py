"""A row per profile or alternative. Whether the answers are choices or yeses and noes is told from the data.

One yes in every group of rows is a choice, whatever the columns are called.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from shortlist.data.tasks import TaskKind
from shortlist.readers.columns import Column, combine, differs_within, name_key, numbers_column, places_within
from shortlist.readers.log import Log
from shortlist.readers.options import ReadOptions
from shortlist.readers.schema.codes import UNANSWERED, read_answers
from shortlist.readers.schema.declared import Declared
from shortlist.readers.schema.roles import Roles, named_kind
from shortlist.readers.schema.sifting import too_many_yeses
from shortlist.readers.table import Table
from shortlist.runtime.arrays import Bools, Ints
from shortlist.runtime.errors import ShortlistError, option

_SAMPLE_ROWS = 1_000
"""The first respondents show the layout as well as all would. Every task is checked later."""
_LONGEST_RUN = 12
_TASK_AND_ALTERNATIVE = re.compile(r"(.*[0-9].*?)(?:[\W_]+|(?<=[0-9])(?=[^\W\d]))([^\W\d]*[\W_]?[0-9]+|[^\W\d]+)")


class _Grouping(NamedTuple):
    """One way in which rows could form tasks. `roles` gives the task of any of the table's rows."""

    roles: Callable[[Table], dict[str, str | Column]]
    said: str
    column: str | None = None
    run: int = 1


def read_choice_groups(table: Table, roles: Roles, options: ReadOptions, log: Log) -> Table | None:
    """The table with its tasks and its choices settled, if its rows fall into groups with one yes each."""
    if roles.task and roles.alternative and named_kind(roles, options) == "choice":
        return None  # The headers say it all.
    if (sample := _Sample.of(table, roles, options)) is None:
        return None
    groupings = list(_groupings(sample, options))
    fits = [sample.fit(grouping) for grouping in groupings]
    if not any(fits):
        return None
    # A task column with a faulty cell must not lose to a run of rows, or it would pass for an attribute.
    best = next(grouping for grouping, fit in zip(groupings, fits, strict=True) if fit >= 0.9 * max(fits))
    if roles.considered and "considered" in options.columns:
        log.note(f"{sample.answer} has one yes {best.said}, as choices do. It is read as yes or no, as you asked.")
        return None
    if best.column is None or best.column != roles.task or roles.considered:
        log.note(
            f"{sample.answer} has one yes {best.said}, so these are choices. If each row was answered yes or no, give "
            f"{option('columns', {'considered': sample.answer})}."
        )
    if best.run > 1:
        people = _people(table, roles)
        problem = f"tasks are runs of {best.run} rows, and respondent {{}} has some rows over"
        remedy = "Add a column 'task' that numbers the tasks, or delete the incomplete one."
        table.refuse((np.bincount(people) % best.run > 0)[people], roles.respondent, problem, remedy)
    settled = best.roles(table)
    table = table.without([best.column] if best.column and settled["task"] != best.column else [])
    return table.with_roles(**settled, chosen=sample.answer)


def read_yes_or_no(table: Table, roles: Roles, options: ReadOptions) -> Table:
    """Answers under a neutral name are yes or no, unless their tasks are choices with a few faults."""
    if roles.considered and roles.respondent and not roles.task:
        return _with_screens(table, roles)
    if not (roles.task and roles.chosen) or named_kind(roles, options) or options.bad_tasks:
        return table
    if (sample := _Sample.of(table, roles, options)) is None:
        return table
    task = combine(sample.people, sample.table[roles.task].codes)
    if task.max() + 1 < len(task) and not too_many_yeses(np.bincount(task, sample.yes)):
        return table
    return table.with_roles(considered=roles.chosen)


def _with_screens(table: Table, roles: Roles) -> Table:
    """Ids that start again with other products are places on a screen, and not profiles that were asked twice."""
    ids = roles.row_id("consideration")
    if (
        ids is None
        or roles.respondent is None
        or 2 * len(table[ids].labels) * len(table[roles.respondent].labels) > len(table)
    ):
        return table
    people = _people(table, roles)
    places = combine(people, table[ids].codes)
    changing = [
        name for name in table.names if name not in roles.played.values() and not table[name].constant_within(places)
    ]
    if 2 * len(changing) <= len(table.names) - len(roles.played):
        return table
    turns = places_within(places)
    screens = combine(people, turns)
    for name in changing:
        if table[name].constant_within(screens) and combine(people, table[name].codes).max() == screens.max():
            return table.with_roles(task=name)
    return table.with_roles(task=numbers_column(turns + 1))


@dataclass(frozen=True, eq=False)
class _Sample:
    """Some respondents' rows. `named` is the kind of answer that the column's name or the user suggests."""

    table: Table
    roles: Roles
    answer: str
    named: TaskKind | None
    stated: bool
    yes: Bools
    answered: Bools

    @classmethod
    def of(cls, table: Table, roles: Roles, options: ReadOptions) -> "_Sample | None":
        if len(roles.kinds) != 1 or roles.respondent is None or options.threshold is not None:
            return None
        people, answer = table[roles.respondent], str(roles.chosen or roles.considered)
        sample = table.take(np.flatnonzero(people.codes <= _SAMPLE_ROWS * len(people.labels) // len(table)))
        try:
            answers = read_answers(sample, answer, "choice", options)
        except ShortlistError:
            return None  # The answers are of another kind, or will be refused with the whole table in view.
        stated = roles.chosen is not None and "chosen" in options.columns
        return cls(sample, roles, answer, named_kind(roles, options), stated, answers == 1, answers != UNANSWERED)

    @cached_property
    def people(self) -> Ints:
        return _people(self.table, self.roles)

    def fit(self, grouping: _Grouping) -> float:
        """The share of the groups that have one yes, or 0 if rows answered one by one could look like this."""
        task = grouping.roles(self.table)["task"]
        groups = combine(self.people, (self.table[task] if isinstance(task, str) else task).codes)
        answered = np.bincount(groups, self.answered) > 0
        sizes, yeses = np.bincount(groups)[answered], np.bincount(groups, self.yes)[answered]
        if not yeses.any() or (sizes > 1).mean() < 0.75 or (self.named == "consideration" and (yeses != 1).any()):
            return 0
        rate = yeses.sum() / sizes.sum()
        one = sizes * rate * (1 - rate) ** (sizes - 1)
        if (yeses == 1).all():
            # The less the name speaks for a choice, the less likely the pattern must be by chance.
            convincing = self.stated or one.prod() < (0.05 if self.named == "choice" else 1e-6)
        else:
            # Real choices have some tasks that went to none, and a few faulty ones.
            several = (1 - (1 - rate) ** sizes - one).sum()
            convincing = several >= 10 and (yeses > 1).sum() <= several / 10
        return float((yeses == 1).mean()) if convincing and not self._is_rule(grouping, groups) else 0

    def _is_rule(self, grouping: _Grouping, groups: Ints) -> bool:
        """Someone who accepts one brand has one yes at every price, if all brands are shown at all prices."""
        if self.stated or (grouping.column and grouping.column == self.roles.task):
            return False
        if grouping.column is None:
            places = places_within(groups)[self.yes]
            return self.named == "consideration" and differs_within(places, self.people[self.yes]).mean() < 0.25
        others = [name for name in self.table.names if name not in (grouping.column, self.answer, self.roles.profile)]
        products = combine(self.people, *(self.table[name].codes for name in others))
        return bool(products.max() < (self.people.max() + 1) * np.bincount(groups).max())


def _people(table: Table, roles: Roles) -> Ints:
    return combine(*(table[name].codes for name in (roles.respondent, roles.category) if name))


def _groupings(sample: _Sample, options: ReadOptions) -> Iterator[_Grouping]:
    """From the most explicit to the least, since the first that fits well wins."""
    table, roles = sample.table, sample.roles
    taken = {*roles.played.values(), *filter(None, map(table.find, [*options.ignore, *options.keep]))}
    declared = Declared.of(options, None).keys
    named = [name for name in (roles.task, roles.profile) if name]
    free = [name for name in table.names if name not in taken and name_key(name) not in declared]
    settled = roles.task and (
        "task" in options.columns or combine(sample.people, table[roles.task].codes).max() + 1 < len(table)
    )
    for name in named[:1] if settled else (*named, *free):
        # A task has one yes at most, so a column of few values, as most attributes are, cannot number them.
        if 2 * len(table[name].labels) * (sample.people.max() + 1) < sample.yes.sum():
            continue
        yield _Grouping(partial(_by_column, name), f"in each {name}", name)
        if all(len(label) < 80 and _TASK_AND_ALTERNATIVE.fullmatch(label) for label in table[name].labels):
            yield _Grouping(partial(_by_first_part, name), f"in each task that the first part of {name} names", name)
    if settled or (roles.task and sample.named == "choice"):
        return
    yield _Grouping(_by_respondent, "for each respondent")
    if ids := roles.alternative or roles.profile:
        yield _Grouping(partial(_by_restart, roles, ids), f"each time that {ids} starts again")
        yield _Grouping(partial(_by_occurrence, roles, ids), f"in each turn of {ids}")
    usual = int(np.bincount(np.bincount(sample.people)).argmax())
    for length in range(2, _LONGEST_RUN + 1):
        if usual % length == 0 and length * sample.yes.mean() <= 1.1:
            yield _Grouping(partial(_by_run, roles, length), f"in each run of {length} rows", run=length)


def _by_column(name: str, table: Table) -> dict[str, str | Column]:
    return {"task": name}


def _by_first_part(name: str, table: Table) -> dict[str, str | Column]:
    """Ids such as `set1.alt2`."""
    parts = [_TASK_AND_ALTERNATIVE.fullmatch(label) for label in table[name].labels]
    rows = np.array([part is None for part in parts])[table[name].codes]
    table.refuse(rows, name, "{} does not name a task and an alternative", "Write it as the other rows do.")
    task, alternative = (table[name].relabel(part[group] for part in parts if part) for group in (1, 2))
    return {"task": task, "alternative": alternative}


def _by_respondent(table: Table) -> dict[str, str | Column]:
    return {"task": numbers_column(np.ones(len(table), np.int64))}


def _by_restart(roles: Roles, name: str, table: Table) -> dict[str, str | Column]:
    people = _people(table, roles)
    order = np.argsort(people, kind="stable")
    task = np.empty(len(table), np.int64)
    task[order] = np.cumsum(np.diff(table[name].sorted().codes[order], prepend=len(table)) <= 0)
    firsts = np.full(people.max() + 1, len(table))
    np.minimum.at(firsts, people, task)
    return {"task": numbers_column(task - firsts[people] + 1)}


def _by_occurrence(roles: Roles, name: str, table: Table) -> dict[str, str | Column]:
    return {"task": numbers_column(places_within(combine(_people(table, roles), table[name].codes)) + 1)}


def _by_run(roles: Roles, length: int, table: Table) -> dict[str, str | Column]:
    task, place = np.divmod(places_within(_people(table, roles)), length)
    settled: dict[str, str | Column] = {"task": numbers_column(task + 1)}
    return settled if roles.alternative else settled | {"alternative": numbers_column(place + 1)}
