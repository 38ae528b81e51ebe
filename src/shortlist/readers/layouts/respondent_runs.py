"""A table without ids, in which a respondent is a run of rows that are equal in some columns."""

import numpy as np

from shortlist.readers.columns import combine, numbers_column
from shortlist.readers.log import Log
from shortlist.readers.options import ReadOptions
from shortlist.readers.table import Table
from shortlist.runtime.errors import listing


def with_respondent_runs(table: Table, options: ReadOptions, log: Log) -> Table:
    if not options.respondent_runs:
        return table
    names = [table.require(name) for name in options.respondent_runs]
    person = np.cumsum(np.diff(combine(*(table[name].codes for name in names)), prepend=-1) != 0)
    lengths = np.bincount(person)[1:]
    log.note(f"Each run of rows that are equal in {listing(names)} is one respondent.")
    if lengths.min() < lengths.max():
        log.note(
            f"The runs have {lengths.min():,} to {lengths.max():,} rows. Neighbours who are equal in those columns "
            "are read as one respondent, so name every column that describes them."
        )
    return table.with_roles(respondent=numbers_column(person))
