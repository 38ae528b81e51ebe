"""One table from a CSV, TSV, Excel, Parquet, SPSS or Stata file, or from a pandas or polars frame."""

import csv
import io
import os
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from shortlist.readers.columns import Column
from shortlist.readers.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS, MAX_SHEET_BYTES
from shortlist.readers.quantities import number_label
from shortlist.readers.table import Table
from shortlist.runtime.arrays import Ints
from shortlist.runtime.errors import ShortlistError, listing
from shortlist.runtime.files import unescape_cell
from shortlist.runtime.text import decode, read_bytes

_HEAD_ROWS = 40
_HEAD_CHARACTERS = 130_000
"""The header is looked for this far down. The csv module refuses a longer cell."""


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
    text = decode(data, name)
    delimiter, header, width = _layout(name, text[:_HEAD_CHARACTERS])
    _check_size(name, text.count("\n"), width)
    data = text.encode()
    del text
    return _from_delimited(name, data, delimiter, header, width)


def _layout(name: str, head: str) -> tuple[str, int, int]:
    """The delimiter that splits the most rows alike, and the header's position and width."""
    heads = {mark: list(islice(csv.reader(io.StringIO(head, None), delimiter=mark), _HEAD_ROWS)) for mark in ",;\t|"}

    def regularity(mark: str) -> tuple[int, int]:
        widths = Counter(len(row) for row in heads[mark] if len(row) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 0))

    delimiter = max(heads, key=regularity)
    header = _header_row(name, heads[delimiter])
    return delimiter, header, len(heads[delimiter][header])


def _header_row(name: str, head: Sequence[Sequence[str]]) -> int:
    """The first row that is nearly as full as any. A title or a note above it fills few cells."""
    filled = np.array([sum(bool(cell.strip()) for cell in row) for row in head])
    if not filled.any():
        raise ShortlistError(f"{name} is empty. It needs a header row and a row per answer.")
    return int(np.argmax(3 * filled > 2 * filled.max()))


def _from_delimited(name: str, data: bytes, delimiter: str, header: int, width: int) -> Table:
    names = [str(position) for position in range(width)]
    skipped: list[int | None] = []
    ragged: list[Any] = []

    def on_ragged_row(row: Any) -> str:
        if row.number is not None and (row.number <= header or not row.text.replace(delimiter, "").strip()):
            skipped.append(row.number)
            return "skip"
        ragged.append(row)
        return "error"

    # Only a single thread knows row numbers, which a ragged row needs.
    for threads in (True, False):
        ragged.clear()
        try:
            cells = arrow_csv.read_csv(
                pa.py_buffer(data if data.endswith(b"\n") else data + b"\n"),
                arrow_csv.ReadOptions(column_names=names, use_threads=threads, block_size=1 << 22),
                arrow_csv.ParseOptions(
                    delimiter=delimiter,
                    newlines_in_values=b'"' in data,
                    ignore_empty_lines=False,
                    invalid_row_handler=on_ragged_row,
                ),
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.dictionary(pa.int32(), pa.string())), check_utf8=False
                ),
            )
        except pa.ArrowInvalid:
            continue
        rows = np.delete(np.arange(1, len(cells) + len(skipped) + 1), np.array(skipped, dtype=int) - 1)
        columns = []
        for chunks in cells.unify_dictionaries().columns:
            whole = chunks.combine_chunks()
            columns.append(_cleaned(whole.indices.to_numpy(), whole.dictionary.to_pylist()))
        table = _below_header(name, columns, rows, int(np.searchsorted(rows, header + 1)))
        return replace(table, semicolons=delimiter == ";")
    if not ragged:
        raise ShortlistError(f"{name} has a row or a quotation that never ends. Close the quotation mark.")
    raise ShortlistError(
        f"{name}, row {ragged[0].number}: {ragged[0].actual_columns} cells, where the header has {width}. "
        f"Complete or delete the row, and put quotation marks around any cell that holds {delimiter!r}."
    )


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

    with _opening(name, "an Excel workbook", fastexcel.FastExcelError, zipfile.BadZipFile):
        parts = zipfile.ZipFile(io.BytesIO(data)).infolist() if data.startswith(b"PK") else []
        if sum(part.file_size for part in parts) > MAX_SHEET_BYTES:
            raise ShortlistError(f"{name} unzips to more than {MAX_SHEET_BYTES >> 20:,} MB. Save the sheet as CSV.")
        book = fastexcel.read_excel(data)
        if sheet is not None and sheet not in book.sheet_names:
            raise ShortlistError(f"{name} has no sheet {sheet!r}. Its sheets are {listing(book.sheet_names)}.")
        titles = [sheet] if sheet else book.sheet_names
        sheets = [book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string") for title in titles]
        largest = max(sheets, key=lambda loaded: loaded.height * loaded.width)
        _check_size(name, largest.height, largest.width)
        columns = [_from_series(cells.to_pandas()) for cells in largest.to_arrow().columns]
    head = [[column[row] for column in columns] for row in range(min(largest.height, _HEAD_ROWS))]
    table = _below_header(name, columns, np.arange(1, largest.height + 1), _header_row(name, head))
    chosen = (f"Read the largest sheet, {largest.name!r}. --sheet picks another.",) if len(sheets) > 1 else ()
    return replace(table, notes=table.notes + chosen)


def _from_parquet(name: str, data: bytes) -> Table:
    from pyarrow import parquet

    with _opening(name, "Parquet", pa.ArrowException, OSError, ValueError):
        file = parquet.ParquetFile(pa.py_buffer(data))
        _check_size(name, file.metadata.num_rows, file.metadata.num_columns)
        return _from_pandas(name, file.read().to_pandas(strings_to_categorical=True))


def _from_statistics(path: Path) -> Table:
    """SPSS or Stata. Codes stay codes, and their value labels travel beside them."""
    import pyreadstat

    kind, load = ("Stata", pyreadstat.read_dta) if path.suffix.lower() == ".dta" else ("SPSS", pyreadstat.read_sav)
    with _opening(str(path), kind, pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError):
        _, about = load(path, metadataonly=True)
        _check_size(str(path), about.number_rows or 0, about.number_columns or 0)
        frame, about = load(path)
    value_labels = {
        name: {_text(code): _text(label) for code, label in labels.items()}
        for name, labels in about.variable_value_labels.items()
    }
    return replace(_from_pandas(str(path), frame), value_labels=value_labels)


def _from_pandas(name: str, frame: pd.DataFrame) -> Table:
    _check_size(name, *frame.shape)
    if named := [level for level in frame.index.names if level is not None and level not in frame.columns]:
        frame = frame.reset_index(named)
    with _opening(name, "a table of text and numbers", TypeError):
        columns = [_from_series(cells) for _, cells in frame.items()]
    table = _assemble(name, [_text(header) for header in frame.columns], columns, np.arange(1, len(frame) + 1))
    return replace(table, typed=frozenset(_text(header) for header in frame.select_dtypes("number")))


def _from_series(cells: "pd.Series[Any]") -> Column:
    codes, distinct = pd.factorize(cells)
    values = distinct.to_numpy()
    if values.dtype == np.float32:
        values = values.astype(str).astype(float)  # Widening alone would turn 1.1 into 1.100000023.
    return _cleaned(codes, [*(values.tolist() if values.dtype.kind in "fiub" else distinct), ""])


def _cleaned(codes: Ints, values: Sequence[object]) -> Column:
    return Column.coded(codes, [_text(value) for value in values])


def _text(value: object) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else number_label(value)
    text = str(value).strip()
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\xa0", " ").strip("\u200b\ufeff ")
    return unescape_cell(text)


def _below_header(name: str, columns: list[Column], rows: Ints, header: int) -> Table:
    headers = [column[header] for column in columns]
    table = _assemble(name, headers, [column.take(slice(header + 1, None)) for column in columns], rows[header + 1 :])
    above = (f"The header is on row {rows[header]}. The rows above it were not read.",) if rows[header] > 1 else ()
    return replace(table, notes=above + table.notes)


def _assemble(name: str, headers: list[str], columns: list[Column], rows: Ints) -> Table:
    named: dict[str, Column] = {}
    notes = []
    for position, (header, column) in enumerate(zip(headers, columns, strict=True), 1):
        if not header or header.startswith("Unnamed: "):
            notes += [f"Column {position} has no header and was not read."] if column.values else []
        elif header not in named:
            named[header] = column
        elif np.array_equal(named[header].text, column.text):
            notes.append(f"Column {position} repeats {header!r} and was not read.")
        else:
            raise ShortlistError(f"{name}, column {position}: an earlier column is also called {header!r}. Rename one.")
    table = Table(name, named, rows, notes=tuple(notes))
    if all("" in column.labels for column in named.values()):
        table = table.take(~np.all([np.ones(len(rows), bool)] + [column.empty for column in named.values()], axis=0))
    if not len(table):
        raise ShortlistError(f"{name} has no rows below its header.")
    return table


def _check_size(name: str, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise ShortlistError(
            f"{name} has {rows:,} rows of {columns:,} columns. The limits are {MAX_ROWS:,} rows, {MAX_COLUMNS:,} "
            f"columns and {MAX_CELLS:,} cells. Split it, or delete the columns that are not needed."
        )
