"""Telling one layout from another."""

import os
from pathlib import Path

from shortlist.readers.formats.source import Source, read_table
from shortlist.readers.layouts.mouselab import is_mouselab
from shortlist.readers.layouts.numbered_choices import with_marked_choices
from shortlist.readers.layouts.qualtrics import has_conjoint_fields, read_conjoint, without_label_rows
from shortlist.readers.layouts.sawtooth import read_cho
from shortlist.readers.layouts.wide import is_lighthouse, read_with_design
from shortlist.readers.log import Log
from shortlist.readers.options import ReadOptions
from shortlist.readers.table import Table
from shortlist.runtime.errors import ShortlistError

_UNSUPPORTED = {
    ".chs": "a Sawtooth constant-sum file",
    ".att": "a Sawtooth attribute file",
    ".qsf": "a Qualtrics survey definition",
    ".rds": "an R object",
    ".rda": "an R workspace",
    ".rdata": "an R workspace",
    ".sas7bdat": "a SAS data set",
    ".json": "a JSON file",
}


def source_table(source: Source, options: ReadOptions) -> Table:
    suffix = Path(source).suffix.lower() if isinstance(source, str | os.PathLike) else ""
    if suffix in _UNSUPPORTED:
        raise ShortlistError(f"{source} is {_UNSUPPORTED[suffix]}, which is not read. Export the answers as CSV.")
    if suffix == ".cho":
        return read_cho(Path(str(source)), options)
    return read_table(source, sheet=options.sheet, decimal=options.decimal)


def long_table(table: Table, options: ReadOptions, log: Log) -> Table:
    """The answers in any layout, as a row per profile or alternative."""
    table, questions = without_label_rows(table, log)
    if is_mouselab(table):
        raise ShortlistError(f"{table.name} is a MouselabWEB log. Convert it with `shortlist import`, for `boards`.")
    if options.design is not None or is_lighthouse(table):
        return read_with_design(table, options, log)
    if has_conjoint_fields(table):
        return read_conjoint(table, questions, options, log)
    return with_marked_choices(table, options, log)
