"""Long tables whose answer is the chosen alternative's number: on a task's first row, as in ChoiceModelR, or on all."""

from dataclasses import replace

import numpy as np

from shortlist.readers.columns import Column, combine, differs_within, first_rows, name_key
from shortlist.readers.layouts.stacking import NONE, counts_levels, named_levels, picks, with_choices
from shortlist.readers.log import Log
from shortlist.readers.options import ReadOptions
from shortlist.readers.schema.codes import missing_codes
from shortlist.readers.schema.declared import Declared
from shortlist.readers.schema.roles import find_roles
from shortlist.readers.schema.tasks import ids
from shortlist.readers.table import NO, YES, Table, code_key
from shortlist.runtime.arrays import starts_of


def with_marked_choices(table: Table, options: ReadOptions, log: Log) -> Table:
    """The table with a yes or no on each row. One whose answers are not such numbers comes back as it is."""
    choicemodelr = [name_key(name) for name in table.names[:3]] == ["unitid", "set", "alt"] and len(table.names) > 4
    roles = find_roles(table, options, Declared.of(options, None).keys)
    if choicemodelr:
        roles = replace(roles, task=table.names[1], chosen=roles.chosen or table.names[-1])
        coded = {name: table[name] for name in table.names[3:] if name not in roles.played.values()}
        if options.labels is None:
            coded = {name: column for name, column in coded.items() if counts_levels(column)}
        table = table.without(coded).with_columns(named_levels(coded, options))
    if options.yes or not (roles.respondent and roles.task and roles.alternative and roles.chosen):
        return table
    answers, blank = table[roles.chosen], missing_codes(options) | {"0"}
    if all(code_key(label) in YES | NO | blank for label in answers.labels):
        return table

    task = combine(*(table[name].codes for name in (roles.category, roles.respondent, roles.task) if name))
    alternatives = ids(table, roles.alternative)
    order = np.lexsort((alternatives.codes, task))
    place = np.empty(len(table), np.int64)
    place[order] = np.arange(len(table)) - starts_of(np.bincount(task))[task[order]] + 1
    given = ~answers.holds(label for label in answers.labels if code_key(label) in blank)
    if (given & (place > 1)).any() and differs_within(answers.codes, task).any():
        return table

    heads = order[first_rows(task[order])]
    keys = Column.joined([column.relabel(map(code_key, column.labels)) for column in (answers, alternatives)]).codes
    is_named = keys[heads[task]] == keys[len(table) :]
    picked = np.zeros(len(heads), np.int64)
    picked[task[is_named]] = place[is_named]
    if (rest := picked == 0).any():
        picked[rest] = picks(table.take(heads[rest]), roles.chosen, np.bincount(task)[rest], options, next_is_none=True)
    log.note(f"{roles.chosen} names each task's chosen alternative. One above the last is none.")
    has_none = np.full(len(picked), (picked == NONE).any())
    marked = with_choices(table.without([roles.chosen, roles.alternative]), task, place, picked, has_none)
    return marked if has_none.any() else marked.with_columns({"alternative": alternatives})
