"""Respondent variables and sample weights from a table of their own, joined by id."""

from dataclasses import replace

import numpy as np
import pandas as pd

from shortlist.data.panel import Panel
from shortlist.readers.columns import differs_within, name_key
from shortlist.readers.log import Log
from shortlist.readers.options import ReadOptions
from shortlist.readers.schema.privacy import stand_ins
from shortlist.readers.schema.roles import find_roles
from shortlist.readers.table import Table
from shortlist.runtime.arrays import Floats, Ints
from shortlist.runtime.errors import ShortlistError, listing


def with_respondents(panel: Panel, table: Table, options: ReadOptions, log: Log) -> Panel:
    """With the table's weights, and those of its columns that `keep` names and the answers lack."""
    sample, roles = panel.sample, find_roles(table, options)
    known = {name_key(name) for name in (*sample.variables.columns, roles.respondent or "")}
    kept = [name for wanted in options.keep if (name := table.find(wanted)) and name_key(name) not in known]
    if not (kept or roles.sample_weight):
        return panel
    if roles.respondent is None:
        raise ShortlistError(
            f"{table.name} has no column 'respondent'. Give its ids that header, or the one that they have in the "
            f"answers. Its columns are {listing(table.names, 20)}."
        )
    table = table.with_whole_ids([roles.respondent]).labelled(kept)
    table = table.take(~table[roles.respondent].empty)
    rows = _rows(table, roles.respondent, panel, log)
    variables = sample.variables.assign(
        **{name: pd.Series(np.where(rows < 0, "", table[name].text[rows]), dtype=object) for name in kept}
    )
    weights = _weights(table, roles.sample_weight, rows, panel) if roles.sample_weight else sample.weights
    log.note(f"From {table.name}, by id: {listing([*kept, *filter(None, [roles.sample_weight])], 30)}.")
    sample = replace(sample, weights=weights, variables=variables)
    return replace(panel, sample=sample, screening=panel.screening and replace(panel.screening, sample=sample))


def _rows(table: Table, name: str, panel: Panel, log: Log) -> Ints:
    """Each respondent's row, or -1."""
    ids, column = panel.sample.ids, table[name]
    repeated = differs_within(np.arange(len(table)), column.codes)
    table.refuse(repeated, name, "this respondent is also on an earlier row", "Give each respondent one row.")
    row_of = dict(zip(stand_ins(column.text, ids), range(len(table)), strict=True))
    rows = np.array([row_of.get(respondent, -1) for respondent in ids])
    if (rows < 0).all():
        raise ShortlistError(
            f"{table.name} has none of the respondents who answered: its ids are such as {listing(row_of, 2)}, and "
            f"theirs {listing(ids, 2)}. Write them alike."
        )
    if absent := np.count_nonzero(rows < 0):
        log.note(f"{table.name} has no row for {absent:,} of the respondents, such as {ids[rows < 0][0]!r}.")
    return rows


def _weights(table: Table, name: str, rows: Ints, panel: Panel) -> Floats:
    """Rows of people who gave no answers may hold anything."""
    if (rows < 0).any():
        raise ShortlistError(
            f"{table.name} has no row, and so no weight, for {listing(panel.sample.ids[rows < 0], 3)}. "
            "Give every respondent one, or delete the column."
        )
    own = table.take(rows)
    weights = own.numbers(name)
    own.refuse(~(weights > 0), name, "the weight is {}", "Give every respondent a weight above 0.")
    if (panel.sample.weights != 1).any():
        own.refuse(abs(weights - panel.sample.weights) > 1e-9, name, "the answers give another weight", "Use one.")
    return weights
