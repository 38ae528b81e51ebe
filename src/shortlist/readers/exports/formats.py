"""Telling one layout from another."""

from shortlist.readers.log import Log
from shortlist.readers.options import ReadOptions
from shortlist.readers.table import Table
from shortlist.readers.tables import Source, read_table


def long_table(source: Source, options: ReadOptions, log: Log) -> Table:
    return read_table(source, sheet=options.sheet, decimal=options.decimal)
