"""Data frames."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from shortlist.data.origin import id_type_of
from shortlist.readers.columns import Column
from shortlist.readers.formats.cells import assemble, cell_text, check_size, opening
from shortlist.readers.table import Table
from shortlist.runtime.arrays import Ints


def read_frame(name: str, frame: pd.DataFrame) -> Table:
    check_size(name, *frame.shape)
    index, frame = frame.index, with_index_columns(frame)
    with opening(name, "a table of text and numbers", TypeError):
        factorized = [pd.factorize(cells) for _, cells in frame.items()]
        columns = [_column(*own) for own in factorized]
    table = assemble(name, [cell_text(header) for header in frame.columns], columns, np.arange(1, len(frame) + 1))
    orders = {
        cell_text(header): tuple(map(cell_text, kind.categories))
        for header, kind in frame.dtypes.items()
        if isinstance(kind, pd.CategoricalDtype) and kind.ordered
    }
    typed = frozenset(cell_text(header) for header in frame.select_dtypes("number"))
    kinds = zip(frame.columns, (id_type_of(distinct) for _, distinct in factorized), strict=True)
    id_types = {cell_text(header): kind for header, kind in kinds if kind}
    return replace(
        table,
        typed=typed,
        orders=orders,
        measures=dict.fromkeys(orders, "ordered"),
        index=index,
        id_types=id_types,
    )


def with_index_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """An index with a name counts as a column."""
    named = [level for level in frame.index.names if level is not None and level not in frame.columns]
    return frame.reset_index(named) if named else frame


def frame_column(frame: pd.DataFrame, name: str) -> "pd.Series[Any]":
    """The cells, as they were given, that `read_frame` calls by this name."""
    return next(cells for header, cells in with_index_columns(frame).items() if cell_text(header) == name)


def _column(codes: Ints, distinct: "pd.Index[Any]") -> Column:
    values = distinct.to_numpy()
    if values.dtype == np.float32:
        values = values.astype(str).astype(float)  # Widening alone would turn 1.1 into 1.100000023.
    labels = map(cell_text, values.tolist() if values.dtype.kind in "fiub" else distinct.tolist())
    return Column.coded(codes + 1, ["", *labels])
