"""One table from a CSV, TSV, Excel, Parquet, SPSS or Stata file, or from a pandas or polars frame."""

import fnmatch
import io
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd
import pyarrow as pa

from shortlist.readers.cells import HEAD_ROWS, assemble, cell_text, check_size, header_row
from shortlist.readers.columns import Column
from shortlist.readers.delimited import read_delimited
from shortlist.readers.limits import MAX_SHEET_BYTES, MAX_SHEET_CELLS
from shortlist.readers.table import Table
from shortlist.runtime.errors import ShortlistError, listing
from shortlist.runtime.text import read_bytes


class ArrowFrame(Protocol):
    """A polars frame."""

    def to_arrow(self) -> Any: ...


Source = str | os.PathLike[str] | pd.DataFrame | ArrowFrame | Table


def read_table(source: Source, *, sheet: str | None = None, decimal: str | None = None) -> Table:
    """Read every cell as trimmed text. A title above the header and empty rows are passed over."""
    if isinstance(source, Table):
        table = source
    elif isinstance(source, pd.DataFrame):
        table = _from_pandas("the data frame", source)
    elif isinstance(source, str | os.PathLike):
        table = _from_file(Path(source), sheet)
    elif hasattr(source, "to_arrow"):
        table = _from_pandas("the data frame", source.to_arrow().to_pandas())
    else:
        raise ShortlistError(f"Cannot read a {type(source).__name__}. Give a path, or a pandas or polars frame.")
    return replace(table, decimal=decimal) if decimal else table


def _from_file(path: Path, sheet: str | None) -> Table:
    name, suffix, data = str(path), path.suffix.lower(), read_bytes(path)
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        return _from_workbook(name, data, sheet)
    if data.startswith(b"PAR1"):
        return _from_parquet(name, data)
    if suffix in (".sav", ".zsav", ".dta"):
        return _from_statistics(path)
    return read_delimited(name, data)


@contextmanager
def _opening(name: str, kind: str, *failures: type[Exception]) -> Iterator[None]:
    try:
        yield
    except ShortlistError:
        raise
    except failures as failure:
        cause = str(failure).partition("\n")[0]
        raise ShortlistError(f"{name} does not open as {kind} ({cause}). Save it again, or as CSV.") from None


def _from_workbook(name: str, data: bytes, sheet: str | None) -> Table:
    import fastexcel

    with _opening(name, "an Excel workbook", fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error):
        if data.startswith(b"PK"):
            _check_unzipped_size(name, zipfile.ZipFile(io.BytesIO(data)))
        book = fastexcel.read_excel(data)
        if sheet is not None and sheet not in book.sheet_names:
            raise ShortlistError(f"{name} has no sheet {sheet!r}. Its sheets are {listing(book.sheet_names)}.")
        titles = [sheet] if sheet else book.sheet_names
        sheets = [book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string") for title in titles]
        largest = max(sheets, key=lambda loaded: loaded.height * loaded.width)
        check_size(name, largest.height, largest.width)
        columns = [_from_series(cells.to_pandas()) for cells in largest.to_arrow().columns]
    head = [[column[row] for column in columns] for row in range(min(largest.height, HEAD_ROWS))]
    header = header_row(name, head)
    below = [column.take(slice(header + 1, None)) for column in columns]
    table = assemble(name, head[header], below, np.arange(header + 2, largest.height + 1), header)
    chosen = (f"Read the largest sheet, {largest.name!r}. --sheet picks another.",) if len(sheets) > 1 else ()
    return replace(table, notes=table.notes + chosen)


def _check_unzipped_size(name: str, book: zipfile.ZipFile) -> None:
    """A sheet is loaded as a full rectangle, which one stray cell in its far corner would make enormous."""
    if sum(part.file_size for part in book.infolist()) > MAX_SHEET_BYTES:
        raise ShortlistError(f"{name} unzips to more than {MAX_SHEET_BYTES >> 20:,} MB. Save the sheet as CSV.")
    for part in fnmatch.filter(book.namelist(), "xl/worksheets/*.xml"):
        with book.open(part) as sheet:
            corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})([0-9]{1,7})"', sheet.read(4096))
        if corner:
            columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(corner[1])))
            if int(corner[2]) * columns > MAX_SHEET_CELLS:
                raise ShortlistError(
                    f"{name} has a sheet that reaches {(corner[1] + corner[2]).decode()}, and the limit is "
                    f"{MAX_SHEET_CELLS:,} cells. Delete the rows and columns beyond the table, or save it as CSV."
                )


def _from_parquet(name: str, data: bytes) -> Table:
    from pyarrow import parquet

    with _opening(name, "Parquet", pa.ArrowException, OSError, ValueError):
        file = parquet.ParquetFile(pa.py_buffer(data))
        check_size(name, file.metadata.num_rows, file.metadata.num_columns)
        return _from_pandas(name, file.read().to_pandas(strings_to_categorical=True))


def _from_statistics(path: Path) -> Table:
    """SPSS or Stata. Codes stay codes, and their value labels travel beside them."""
    import pyreadstat

    kind, load = ("Stata", pyreadstat.read_dta) if path.suffix.lower() == ".dta" else ("SPSS", pyreadstat.read_sav)
    with _opening(str(path), kind, pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError):
        _, about = load(path, metadataonly=True)
        check_size(str(path), about.number_rows or 0, about.number_columns or 0)
        frame, about = load(path)
    value_labels = {
        name: {cell_text(code): cell_text(label) for code, label in labels.items()}
        for name, labels in about.variable_value_labels.items()
    }
    return replace(_from_pandas(str(path), frame), value_labels=value_labels)


def _from_pandas(name: str, frame: pd.DataFrame) -> Table:
    check_size(name, *frame.shape)
    if named := [level for level in frame.index.names if level is not None and level not in frame.columns]:
        frame = frame.reset_index(named)
    with _opening(name, "a table of text and numbers", TypeError):
        columns = [_from_series(cells) for _, cells in frame.items()]
    table = assemble(name, [cell_text(header) for header in frame.columns], columns, np.arange(1, len(frame) + 1))
    return replace(table, typed=frozenset(cell_text(header) for header in frame.select_dtypes("number")))


def _from_series(cells: "pd.Series[Any]") -> Column:
    codes, distinct = pd.factorize(cells)
    values = distinct.to_numpy()
    if values.dtype == np.float32:
        values = values.astype(str).astype(float)  # Widening alone would turn 1.1 into 1.100000023.
    labels = map(cell_text, values.tolist() if values.dtype.kind in "fiub" else distinct.tolist())
    return Column.coded(codes + 1, ["", *labels])
