"""Excel workbooks."""

import fnmatch
import io
import re
import zipfile
import zlib
from dataclasses import replace

import numpy as np

from shortlist.readers.formats.cells import HEAD_ROWS, assemble, check_size, header_row, opening
from shortlist.readers.formats.frames import series_column
from shortlist.readers.limits import MAX_SHEET_BYTES, MAX_SHEET_CELLS
from shortlist.readers.table import Table
from shortlist.runtime.errors import ShortlistError, listing


def read_workbook(name: str, data: bytes, sheet: str | None) -> Table:
    import fastexcel

    with opening(name, "an Excel workbook", fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error):
        if data.startswith(b"PK"):
            _check_unzipped_size(name, zipfile.ZipFile(io.BytesIO(data)))
        book = fastexcel.read_excel(data)
        if sheet is not None and sheet not in book.sheet_names:
            raise ShortlistError(f"{name} has no sheet {sheet!r}. Its sheets are {listing(book.sheet_names)}.")
        titles = [sheet] if sheet else book.sheet_names
        sheets = [book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string") for title in titles]
        largest = max(sheets, key=lambda loaded: loaded.height * loaded.width)
        check_size(name, largest.height, largest.width)
        columns = [series_column(cells.to_pandas()) for cells in largest.to_arrow().columns]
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
