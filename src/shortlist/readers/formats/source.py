"""One table from a CSV, TSV, Excel, Parquet, SPSS or Stata file, or from a pandas or polars frame."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from shortlist.readers.formats.compressed import unpacked
from shortlist.readers.formats.delimited import read_delimited
from shortlist.readers.formats.frames import read_frame
from shortlist.readers.formats.parquet import read_parquet
from shortlist.readers.formats.spss import read_labelled
from shortlist.readers.formats.workbook import read_workbook
from shortlist.readers.table import Table
from shortlist.runtime.arguments import described
from shortlist.runtime.errors import ShortlistError
from shortlist.runtime.text import read_bytes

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


@runtime_checkable
class ArrowFrame(Protocol):
    """A polars frame."""

    def to_arrow(self) -> Any: ...


Source = str | os.PathLike[str] | pd.DataFrame | ArrowFrame | Table


def as_frame(source: object) -> pd.DataFrame | None:
    """A pandas or polars frame as a pandas one."""
    if isinstance(source, pd.DataFrame):
        return source
    return source.to_arrow().to_pandas() if hasattr(source, "to_arrow") else None


def read_table(source: Source, *, sheet: str | None = None, decimal: str | None = None) -> Table:
    """Read every cell as trimmed text. A title above the header and empty rows are passed over."""
    if isinstance(source, Table):
        table = source
    elif (frame := as_frame(source)) is not None:
        table = read_frame("the data frame", frame)
    elif isinstance(source, str | os.PathLike):
        table = _from_file(Path(source), sheet)
        # The index that pandas would give it, which passes over a title and empty rows.
        table = replace(table, index=pd.Index(np.bincount(table.rows)[1:].cumsum() - 1))
    else:
        raise ShortlistError(f"A table must be a path, or a pandas or polars frame, not {described(source)}.")
    return replace(table, decimal=decimal) if decimal else table


def _from_file(path: Path, sheet: str | None) -> Table:
    name = str(path)
    suffix, data = unpacked(path, read_bytes(path))
    if suffix in _UNSUPPORTED:
        raise ShortlistError(f"{name} is {_UNSUPPORTED[suffix]}, which is not read. Export the answers as CSV.")
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        return read_workbook(name, data, sheet)
    if data.startswith(b"PAR1"):
        return read_parquet(name, data)
    if suffix in (".sav", ".zsav", ".dta"):
        return read_labelled(name, data, suffix)
    return read_delimited(name, data)
