"""Excel workbooks."""

import fnmatch
import io
import re
import zipfile
import zlib
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from shortlist.readers.formats.cells import HEAD_ROWS, assemble, cell_text, check_size, header_row, opening, text_column
from shortlist.readers.limits import MAX_SHEET_BYTES, MAX_SHEET_CELLS
from shortlist.readers.table import Table
from shortlist.runtime.errors import ShortlistError, listing, option

_ERRORS = {"NA": "#N/A", "Ref": "#REF!", "Div0": "#DIV/0!", "Value": "#VALUE!", "Name": "#NAME?", "Num": "#NUM!"}
_ERRORS |= {"Null": "#NULL!"}


def read_workbook(name: str, data: bytes, sheet: str | None) -> Table:
    """The sheet that is named, or else the largest that is not hidden."""
    import fastexcel

    with opening(name, "an Excel workbook", fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error):
        if data.startswith(b"PK"):
            _check_unzipped_size(name, zipfile.ZipFile(io.BytesIO(data)))
        book = fastexcel.read_excel(data)
        if sheet is not None and sheet not in book.sheet_names:
            raise ShortlistError(f"{name} has no sheet {sheet!r}. Its sheets are {listing(book.sheet_names)}.")
        titles = [sheet] if sheet else book.sheet_names
        sheets = [book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string") for title in titles]
        read = max(sheets, key=lambda loaded: (loaded.visible == "visible", loaded.height * loaded.width))
        check_size(name, read.height, read.width)
        columns = _columns(*read.to_arrow_with_errors())
    head = [
        list(map(cell_text, row)) for row in zip(*(column[:HEAD_ROWS].to_pylist() for column in columns), strict=True)
    ]
    header = header_row(name, head)
    below = [text_column(column[header + 1 :].dictionary_encode()) for column in columns]
    table = assemble(name, head[header], below, np.arange(header + 2, read.height + 1), header)
    if others := [title for title in titles if title != read.name]:
        note = f"Read the largest visible sheet, {read.name!r}. {option('sheet')} picks another: {listing(others)}."
        return replace(table, notes=(*table.notes, note))
    return table


def _columns(cells: pa.RecordBatch, failures: Any) -> list[pa.Array]:
    """With each failed formula as the text that Excel shows and saves to CSV."""
    texts: dict[int, Any] = {}
    for failure in failures.errors if failures else ():
        row, position = failure.offset_position
        if position not in texts:
            texts[position] = cells[position].to_pylist()
        texts[position][row] = _ERRORS.get(failure.detail.rpartition("(")[2].rstrip(")'"), "#ERROR!")
    columns = (pa.array(texts[position]) if position in texts else own for position, own in enumerate(cells.columns))
    return [column.fill_null("") for column in columns]


def _check_unzipped_size(name: str, book: zipfile.ZipFile) -> None:
    if sum(part.file_size for part in book.infolist()) > MAX_SHEET_BYTES:
        raise ShortlistError(f"{name} unzips to more than {MAX_SHEET_BYTES >> 20:,} MB. Save the sheet as CSV.")
    for part in fnmatch.filter(book.namelist(), "xl/worksheets/*.xml"):
        if corner := _too_far(book.read(part)):
            raise ShortlistError(
                f"{name} has a sheet that reaches {corner}, and the limit is {MAX_SHEET_CELLS:,} cells. "
                "Delete the rows and columns beyond the table, or save it as CSV."
            )


def _too_far(sheet: bytes) -> str | None:
    """A sheet is loaded as a full rectangle, which one stray cell can make enormous. The size it states may be false.

    Only cells with content count. They have a closing tag, and come row by row.
    """
    last = sheet.rfind(b' r="', 0, max(0, sheet.rfind(b"c>", 0, sheet.rfind(b"sheetData>"))))
    if not (bottom := re.match(rb' r="[A-Z]+([1-9][0-9]{0,9})"', sheet[last : last + 24])):
        return None
    most = MAX_SHEET_CELLS // int(bottom[1])
    fewest_letters = 1 + (most >= 26) + (most >= 26 + 26**2)
    wide = set(re.findall(rb' r="([A-Z]{%d,7})[0-9]+"[^>/]*>' % fewest_letters, sheet))
    right = max(wide, key=lambda letters: (len(letters), letters), default=b"")
    width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(right)))
    return (right + bottom[1]).decode() if width > most else None
