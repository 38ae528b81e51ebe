"""A row per pair, whose cells are the first alternative's values minus the second's."""

import re
from dataclasses import replace
from itertools import combinations

import numpy as np

from shortlist.data.quantities import number_label
from shortlist.data.words import NO, NO_VALUE, code_key
from shortlist.readers.columns import name_key
from shortlist.readers.layouts.picks import read_picks
from shortlist.readers.layouts.stacking import offering_none, side_by_side, with_choices, with_task_per_row
from shortlist.readers.log import Log
from shortlist.readers.options import ReadOptions
from shortlist.readers.schema.codes import UNANSWERED, missing_codes, read_answers
from shortlist.readers.schema.declared import Declared
from shortlist.readers.schema.roles import Roles, named_kind
from shortlist.readers.table import Table
from shortlist.runtime.arrays import Floats, Ints
from shortlist.runtime.errors import ShortlistError, option

_NEGATIVE = re.compile(r"(\S*\W)?[-−–]\D{0,4}[0-9]")
# As accountants write a negative. Outside differences, (1) and 1- are more often a code and a grade.
_ACCOUNTING = re.compile(r"^\((.*[0-9].*)\)$|^(.*[0-9])-$")


def read_differences(table: Table, roles: Roles, options: ReadOptions, log: Log) -> Table | None:
    """Each pair as two alternatives: each holds the amount by which it leads, and 0 where it does not."""
    answer, named = roles.chosen or roles.considered, named_kind(roles, options)
    if answer is None or named == "consideration" or roles.alternative or options.threshold is not None:
        return None
    if not (differences := _differences(table, roles, options)):
        return None
    as_yes_or_no = option("columns", {"considered": answer})
    if named is None:
        raise ShortlistError(
            f"{table.name}: the attributes run both sides of 0, as the differences within a pair do. If each row is a "
            f"pair, give {option('columns', {'chosen': answer})}. If it is one product, give {as_yes_or_no}."
        )
    log.note(
        f"Each row is a pair, a cell is the first minus the second, and 1 in {answer} picks the first. Differences "
        f"show trade-offs and not screens. If each row is one product that was answered yes or no, give {as_yes_or_no}."
    )
    picked = _picked(table, answer, options)
    parts = {
        name: [
            table[name].relabel("" if np.isnan(n) else number_label(max(sign * n, 0)) for n in numbers)
            for sign in (1, -1)
        ]
        for name, numbers in differences.items()
    }
    table = with_task_per_row(table, roles, [answer, *parts], options, log).without([answer, *parts])
    task, place = np.divmod(np.arange(2 * len(table)), 2)
    pairs = replace(side_by_side(table, parts, task, place), typed=table.typed | set(parts))
    return with_choices(pairs, task, place + 1, picked, offering_none(picked, log))


def _differences(table: Table, roles: Roles, options: ReadOptions) -> dict[str, Floats]:
    """The number of each label, for the columns of differences. Nothing, unless most columns are such."""
    if not any(_NEGATIVE.match(_with_minus(label)) for name in table.names for label in table[name].values[:50]):
        return {}
    taken = {*roles.played.values(), *map(table.find, [*options.ignore, *options.keep])}
    people = table[roles.respondent].codes if roles.respondent else np.zeros(len(table), np.int64)
    if roles.task and np.unique([people, table[roles.task].codes], axis=1).shape[1] < len(table):
        return {}
    free = [name for name in table.names if name not in taken and not table[name].constant_within(people)]
    declared = Declared.of(options, None).keys
    found = {}
    for name in free:
        numbers = table.quantities(name, list(map(_with_minus, table[name].labels))).numbers
        is_number = ~np.isnan(numbers)
        all_numbers = all(code_key(label) in NO_VALUE for label in table[name].labels[~is_number])
        if all_numbers and is_number.any() and (np.nanmin(numbers) <= 0 or name_key(name) in declared):
            found[name] = numbers
    signed = [name for name, numbers in found.items() if np.nanmin(numbers) < 0 < np.nanmax(numbers)]
    # Effects coding has columns of only 1 and -1, and columns that are -1 on the same rows.
    both_signs = [name for name in signed if set(found[name]) != {-1, 1}]
    negatives = [(found[name] < 0)[table[name].codes[:1000]] for name in both_signs]
    if 2 * len(both_signs) <= len(free) or any((one == other).all() for one, other in combinations(negatives, 2)):
        return {}
    return found


def _with_minus(label: str) -> str:
    return _ACCOUNTING.sub(r"-\1\2", label)


def _picked(table: Table, answer: str, options: ReadOptions) -> Ints:
    keys = set(map(code_key, table.labelled([answer])[answer].labels)) - missing_codes(options)
    is_yes_or_no = options.yes or (keys & NO and "2" not in keys)
    if options.picks or not is_yes_or_no:
        return read_picks(table, [answer], np.array(2), options)[:, 0]
    first = read_answers(table, answer, "choice", options)
    return np.where(first == UNANSWERED, 0, 2 - first.astype(np.int64))
