"""What every file format shares: cleaning a cell, finding the header, and passing over what is empty."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
from pyarrow import compute

from shortlist.data.quantities import number_label
from shortlist.readers.columns import Column
from shortlist.readers.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS
from shortlist.readers.table import Table
from shortlist.runtime.arrays import Ints
from shortlist.runtime.errors import ShortlistError
from shortlist.runtime.files import unescape_cell

HEAD_ROWS = 40
"""The header is looked for this far down."""
# A spreadsheet writes long ids with a larger exponent and drops their last digits, so those stay as they are.
_SCIENTIFIC = re.compile(r"-?[0-9](?:[.,][0-9]+)?[eE]\+0[0-9]")


def cell_text(value: object) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else number_label(value)
    text = str(value).strip()
    if _SCIENTIFIC.fullmatch(text) and (number := float(text.replace(",", "."))).is_integer():
        return str(int(number))
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\xa0", " ").strip("\u200b\ufeff ")
    return unescape_cell(text)


def arrow_copy(data: bytes) -> pa.Buffer:
    """Arrow's threads may outlive a read, and one that lets go of Python's bytes while Python exits aborts it."""
    buffer = pa.allocate_buffer(len(data))
    memoryview(buffer).cast("B")[:] = data
    return buffer


def text_column(cells: pa.DictionaryArray) -> Column:
    codes, labels = cells.indices.to_numpy(), cells.dictionary.to_numpy(zero_copy_only=False)
    # Most labels need no cleaning, and a column of ids or times may have millions.
    unclean = compute.match_substring_regex(cells.dictionary, r"^[ ']| $|[^ -~]|\+0.$").to_numpy(zero_copy_only=False)
    if not unclean.any():
        return Column(codes, labels)
    labels[unclean] = [cell_text(label) for label in labels[unclean]]
    return Column.merged(codes, labels)


def header_row(name: str, head: Sequence[Sequence[str]]) -> int:
    """The first row that is nearly as full as any. A title or a note above it fills few cells."""
    filled = np.array([sum(bool(cell.strip()) for cell in row) for row in head])
    if not filled.any():
        raise ShortlistError(f"{name} is empty. It needs a header row and a row per answer.")
    return int(np.argmax(3 * filled > 2 * filled.max()))


def assemble(name: str, headers: Sequence[str], columns: list[Column], rows: Ints, above: int = 0) -> Table:
    """A table without its empty rows and unnamed columns. `above` counts the rows before the header."""
    named: dict[str, Column] = {}
    notes = [f"The header is on row {above + 1}. The rows above it were not read."] if above else []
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
    table = table.take(~table.blank(table.names))
    if not len(table):
        raise ShortlistError(f"{name} has no rows below its header.")
    return table


def check_size(name: str, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise ShortlistError(
            f"{name} has {rows:,} rows of {columns:,} columns. The limits are {MAX_ROWS:,} rows, {MAX_COLUMNS:,} "
            f"columns and {MAX_CELLS:,} cells. Split it, or delete the columns that are not needed."
        )


@contextmanager
def opening(name: str, kind: str, *failures: type[Exception]) -> Iterator[None]:
    try:
        yield
    except ShortlistError:
        raise
    except failures as failure:
        cause = str(failure).partition("\n")[0]
        raise ShortlistError(f"{name} does not open as {kind} ({cause}). Save it again, or as CSV.") from None
