"""The user's table behind a panel, so that results line up with it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from shortlist.runtime.arrays import Ints, Labels

# Python's own dates, for which pandas has no type.
_DAY = "date"


@dataclass(frozen=True, eq=False)
class Origin:
    """Where in the table each of a panel's `rows` stood, and the none option of each task.

    `id_types` holds the type of each column of ids that a frame had as numbers or dates.
    """

    index: "pd.Index[Any]"
    rows: Ints
    nones: Ints
    id_types: dict[str, str]

    def take(self, tasks: Ints, rows: Ints) -> "Origin":
        return replace(self, rows=self.rows[rows], nones=self.nones[tasks])

    def restored(self, table: pd.DataFrame, positions: Ints) -> pd.DataFrame:
        """A table whose lines stood at these positions, in the user's order and with their index and types of id."""
        ids = {name: typed(table[name].to_numpy(), kind) for name, kind in self.id_types.items() if name in table}
        order = np.argsort(positions, kind="stable")
        return table.assign(**ids).iloc[order].set_axis(self.index[positions[order]])


def id_type_of(ids: "pd.Index[Any]") -> str:
    """The name by which `typed` gives these back, or nothing if they stay text."""
    values = (ids.categories if isinstance(ids, pd.CategoricalIndex) else ids).infer_objects()
    if values.dtype.kind in "iufM" or isinstance(values.dtype, pd.PeriodDtype):
        return str(values.dtype)
    return _DAY * (pd.api.types.infer_dtype(values) == _DAY)


def typed(ids: Labels, id_type: str) -> Any:
    """Ids are held as text. These are the numbers or dates that they were, if `id_type` names their type."""
    if not id_type:
        return ids
    codes, labels = pd.factorize(ids)
    texts = pd.Series(labels, dtype=object).replace("", None)
    if id_type == _DAY:
        return pd.to_datetime(texts).dt.date.to_numpy()[codes]
    kind = pd.api.types.pandas_dtype(id_type)
    values = pd.to_numeric(texts, dtype_backend="numpy_nullable") if kind.kind in "iuf" else texts
    return values.astype(kind).array.take(codes)
