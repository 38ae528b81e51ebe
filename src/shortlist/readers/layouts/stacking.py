"""The steps that every export shares on its way to the long table."""

import re
from dataclasses import replace

import numpy as np

from shortlist.readers.columns import Column, first_rows, name_key
from shortlist.readers.formats.source import read_table
from shortlist.readers.options import ReadOptions
from shortlist.readers.schema.codes import missing_codes
from shortlist.readers.schema.declared import Declared
from shortlist.readers.schema.roles import RESPONDENT_NAMES, ROLE_KEYS
from shortlist.readers.schema.tasks import NONE_LABELS
from shortlist.readers.table import Table, code_key
from shortlist.runtime.arrays import Bools, Ints
from shortlist.runtime.errors import ShortlistError, listing
from shortlist.runtime.text import fold

NO_ANSWER, NONE = 0, -1
"""What `picks` gives where it cannot give an alternative's number."""


def numbers_column(numbers: Ints) -> Column:
    distinct, codes = np.unique(numbers, return_inverse=True)
    return Column.coded(codes, [str(number) for number in distinct])


def respondents(sheet: Table, options: ReadOptions) -> Column:
    """The ids of a sheet with a row per respondent. Without a column of them, each row's number serves."""
    stated = options.columns.get("respondent")
    name = sheet.require(stated) if stated else sheet.find(*RESPONDENT_NAMES, "case", "record")
    if name is None:
        return numbers_column(sheet.rows)
    column = sheet[name]
    repeated = (first_rows(column.codes)[column.codes] != np.arange(len(sheet))) & ~column.empty
    remedy = "Each respondent has one row. Delete one, name the ids with --column respondent=NAME, or give --repeats."
    sheet.refuse(repeated & (options.repeats is None), name, "the id is also on an earlier row", remedy)
    return column


def stretched(sheet: Table, rows: Ints, columns: dict[str, Column], options: ReadOptions) -> Table:
    """A long table whose rows come from these rows of the sheet. Of its other columns, only the named ones follow."""
    carried = {"respondent": respondents(sheet, options)}
    if weight := sheet.find(options.columns.get("sample_weight", "sample_weight")):
        carried["sample_weight"] = sheet[weight]
    kept = [sheet.require(name) for name in options.keep if name_key(name) != "respondent"]
    carried |= {name: sheet.labelled(kept)[name] for name in kept}
    long = {name: column.take(rows) for name, column in carried.items()} | columns
    return replace(sheet, columns=long, rows=sheet.rows[rows], value_labels={})


def apart_from_roles(attributes: dict[str, Column]) -> dict[str, Column]:
    """An attribute called `rank` or `category` must not be taken for that role."""
    return {name + " (attribute)" * (name_key(name) in ROLE_KEYS): column for name, column in attributes.items()}


def picks(sheet: Table, name: str, sizes: Ints, options: ReadOptions, next_is_none: bool) -> Ints:
    """The number of the alternative that each row names, as in `2`, `B` or `Community B`."""
    column = sheet[name]
    missing, none = missing_codes(options) | {"0"}, NONE_LABELS | set(map(code_key, options.no))
    numbers = []
    for key in map(code_key, column.labels):
        named = re.fullmatch(r"(?:.*[\s_#])?(?:([0-9]{1,4})|([a-z]))", key)
        number = 9_999 if not named else int(named[1]) if named[1] else ord(named[2]) - ord("a") + 1
        numbers.append(NONE if key in none else NO_ANSWER if key in missing else number)
    picked = np.array(numbers)[column.codes]
    if next_is_none:
        picked[picked == sizes + 1] = NONE
    remedy = "If it means unanswered, give it to --missing; if it means none of them, to --no."
    sheet.refuse((picked > sizes) & (sizes > 0), name, "{} is not one of the task's alternatives", remedy)
    return picked


def with_choices(table: Table, task: Ints, place: Ints, picked: Ints, has_none: Bools) -> Table:
    """Add `alternative`, `chosen` and the none rows. `task` and `place` are per row, the others per task."""
    offering = np.flatnonzero(has_none)
    rows = np.concatenate([np.arange(len(table)), first_rows(task)[offering]])
    place = np.concatenate([place, np.bincount(task)[offering] + 1])
    is_none = np.arange(len(rows)) >= len(table)
    picked = picked[task[rows]]
    chosen = np.where(picked == NO_ANSWER, 2, np.where(is_none, picked == NONE, picked == place))
    columns = {"alternative": numbers_column(place), "chosen": Column.coded(chosen, ["no", "yes", ""])}
    if len(offering):
        columns["none"] = numbers_column(is_none.astype(np.int8))
    return table.take(rows).with_columns(columns)


def counts_levels(column: Column) -> bool:
    """Does the column hold the codes 1, 2, 3 and so on?"""
    return len(column.values) > 1 and set(column.values) == {str(code + 1) for code in range(len(column.values))}


def named_levels(coded: dict[str, Column], options: ReadOptions) -> dict[str, Column]:
    """Level codes as labels: those of the labels file, or `level 1`, which no reader takes for a quantity.

    The code 0 means not shown. A column that the user gives a type keeps its codes.
    """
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
