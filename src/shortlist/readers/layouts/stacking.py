"""The steps that every export shares on its way to the long table."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from shortlist.data.words import code_key
from shortlist.readers.columns import Column, combine, first_rows, name_key, numbers_column, places_within
from shortlist.readers.formats.source import read_table
from shortlist.readers.layouts.answer_columns import families, named_or_absent, span
from shortlist.readers.layouts.picks import NO_ANSWER, NONE
from shortlist.readers.log import Log
from shortlist.readers.options import ReadOptions
from shortlist.readers.schema.declared import Declared
from shortlist.readers.schema.roles import RESPONDENT_NAMES, ROLE_KEYS, Roles
from shortlist.readers.table import Table
from shortlist.runtime.arrays import Bools, Ints
from shortlist.runtime.errors import ShortlistError, listing, option
from shortlist.runtime.text import fold

_UNREAD = "they are not among the answers that were read"
_PER_QUESTION = "they have a value for each question (name any second answer as the column worst or would_buy)"


def respondents(sheet: Table, options: ReadOptions) -> Column:
    """The ids of a sheet with a row per respondent. Without a column of them, each row's number serves."""
    if (name := _respondent_column(sheet, options)) is None:
        return numbers_column(sheet.rows)
    column = sheet[name]
    repeated = (first_rows(column.codes)[column.codes] != np.arange(len(sheet))) & ~column.empty
    remedy = (
        f"Each respondent has one row. Delete one, name the ids with {option('columns', {'respondent': 'NAME'})}, "
        f"or give {option('repeats', 'skip')} to leave out the answers that conflict."
    )
    sheet.refuse(repeated & (options.repeats is None), name, "the id is also on an earlier row", remedy)
    return column


def _respondent_column(sheet: Table, options: ReadOptions) -> str | None:
    stated = options.columns.get("respondent")
    return sheet.require(stated) if stated else sheet.find(*RESPONDENT_NAMES, "record")


def mention_unread(sheet: Table, read: Iterable[str | None], tasks: int, options: ReadOptions, log: Log) -> None:
    """Name the sheet's other columns, since any of them could hold answers. A numbered family is named as one."""
    carried = [options.columns.get("sample_weight", "sample_weight"), *options.keep, *options.ignore]
    used = {*read, _respondent_column(sheet, options), *named_or_absent(sheet, carried)}
    rest = sheet.without(name for name in sheet.names if name in used or not sheet[name].values)
    for family in families(rest).values():
        if len(family) == tasks > 1:
            log.leave_out_column(span(family), _PER_QUESTION)
        elif len(family) > 2:
            log.leave_out_column(span(family), _UNREAD)
        else:
            continue
        used.update(family)
    for name in rest.without(filter(None, used)).names:
        log.leave_out_column(name, _UNREAD)


def stretched(sheet: Table, rows: Ints, columns: dict[str, Column], options: ReadOptions) -> Table:
    """A long table whose rows come from these rows of the sheet. Of its other columns, only the named ones follow."""
    carried = {"respondent": respondents(sheet, options)}
    if weight := sheet.find(options.columns.get("sample_weight", "sample_weight")):
        carried["sample_weight"] = sheet[weight]
    kept = [sheet.require(name) for name in options.keep if name_key(name) != "respondent"]
    carried |= {name: sheet.labelled(kept)[name] for name in kept}
    long = {name: column.take(rows) for name, column in carried.items()} | columns
    id_type = sheet.id_types.get(_respondent_column(sheet, options) or "")
    types = {"respondent": id_type} if id_type else {}
    return replace(sheet, columns=long, rows=sheet.rows[rows], value_labels={}, id_types=types)


def side_by_side(table: Table, parts: dict[str, list[Column]], rows: Ints, places: Ints) -> Table:
    """A row for each of these rows and places. `parts` gives each attribute's column in every place."""
    stacked = {name: Column.joined(columns).take(places * len(table) + rows) for name, columns in parts.items()}
    stacked = apart_from_roles(stacked)
    return replace(table.take(rows).with_columns(stacked), attributes=frozenset(stacked))


def with_task_per_row(table: Table, roles: Roles, read: Iterable[str], options: ReadOptions, log: Log) -> Table:
    """With a respondent and a task settled for each row. Without any ids, each row is a respondent of its own."""
    unused = {*read, *map(table.find, options.ignore)}
    if roles.respondent is None:
        naming = option("columns", {"respondent": "NAME"})
        if panel := [name for name in table.names if name not in unused and _comes_in_runs(table[name])]:
            raise ShortlistError(
                f"{table.name} has no column 'respondent', though {listing(panel)} could name them. Give {naming}. "
                f"If each row is another person, give {option('ignore', [*options.ignore, *panel])}."
            )
        log.note(f"{table.name} names no respondents, so each row is one. {naming} names them.")
        table = table.with_roles(respondent=numbers_column(table.rows))
        people: Ints = np.arange(len(table))
    else:
        people = combine(*(table[name].codes for name in (roles.respondent, roles.category) if name))
    if roles.task and combine(people, table[roles.task].codes).max() + 1 == len(table):
        return table
    return table.with_roles(task=numbers_column(places_within(people) + 1))


def _comes_in_runs(column: Column) -> bool:
    """Does it have many values that mostly stay the same from row to row, as a respondent's id or age does?"""
    return len(column.labels) > 2 and 2 * int(np.count_nonzero(np.diff(column.codes))) < len(column)


def apart_from_roles(attributes: dict[str, Column]) -> dict[str, Column]:
    """An attribute called `rank` or `category` must not be taken for that role."""
    return {name + " (attribute)" * (name_key(name) in ROLE_KEYS): column for name, column in attributes.items()}


def offering_none(picked: Ints, log: Log) -> Bools:
    """Which tasks offer none, in a file that shows it only by someone's answer: all of them, or none."""
    if anyone := (picked == NONE).any():
        log.note("Some answers say none, or are one above the number of alternatives, so every task offers none.")
    return np.full(len(picked), anyone)


def with_choices(
    table: Table, task: Ints, place: Ints, picked: Ints, has_none: Bools, names: Sequence[str] = ()
) -> Table:
    """Add `alternative`, `chosen` and the none rows. `task` and `place` are per row, the others per task.

    `names` are those of the alternatives in places 1, 2, 3, which are otherwise numbered.
    """
    offering = np.flatnonzero(has_none)
    rows = np.concatenate([np.arange(len(table)), first_rows(task)[offering]])
    place = np.concatenate([place, np.bincount(task)[offering] + 1])
    is_none = np.arange(len(rows)) >= len(table)
    picked = picked[task[rows]]
    chosen = np.where(picked == NO_ANSWER, 2, np.where(is_none, picked == NONE, picked == place))
    named = Column.coded(np.where(is_none, 0, place), ["none", *names]) if names else numbers_column(place)
    columns = {"alternative": named, "chosen": Column.coded(chosen, ["no", "yes", ""])}
    if len(offering):
        columns["none"] = numbers_column(is_none.astype(np.int8))
    return replace(table.take(rows).with_roles(**columns), decoded=True)


def counts_levels(column: Column, or_zero: bool = False) -> bool:
    """Does the column hold the codes 1, 2, 3 and so on?"""
    codes = set(map(code_key, column.values)) - ({"0"} if or_zero else set())
    return len(codes) > 1 and codes == {str(code + 1) for code in range(len(codes))}


def named_levels(coded: dict[str, Column], options: ReadOptions) -> dict[str, Column]:
    """Level codes as labels: those of the labels file, or `level 1`, which no reader takes for a quantity.

    The code 0 means not shown. A column that the user gives a type keeps its codes.
    """
    coded = {
        name: column.relabel(map(code_key, column.labels)) if counts_levels(column, or_zero=True) else column
        for name, column in coded.items()
    }
    if options.labels is None:
        declared = Declared.of(options, None)
        typed = {key for key, kind in declared.kinds.items() if kind != "nominal"} | set(declared.listed)
        return {
            name: column.relabel(
                "" if code in ("", "0") else code if name_key(name) in typed else f"level {code}"
                for code in column.labels
            )
            for name, column in coded.items()
        }
    labels = read_table(options.labels)
    found = [name for code_name in coded if (name := labels.find(code_name))]
    if len(found) < len(coded) != len(labels.names):
        raise ShortlistError(
            f"{labels.name} has {len(labels.names)} columns for the {len(coded)} attributes {listing(coded)}. "
            "Give each attribute a column: its name on top, and below it the labels of levels 1, 2, 3."
        )
    named = {}
    for name, column in zip(found if len(found) == len(coded) else labels.names, coded.values(), strict=True):
        by_code = {"": "", "0": ""} | {str(code): label for code, label in enumerate(labels[name].text, 1) if label}
        if unlabelled := sorted(set(column.labels) - set(by_code)):
            raise ShortlistError(f"{labels.name}, column {name!r} has no label for level {unlabelled[0]}. Add one.")
        if len({fold(by_code[code]) for code in column.values}) < len(column.values):
            raise ShortlistError(f"{labels.name}, column {name!r} gives two levels one label. Give each its own.")
        named[name] = column.relabel(by_code[code] for code in column.labels)
    return named
