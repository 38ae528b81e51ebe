"""CSV and its kin, with commas, semicolons, tabs, bars or spaces."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from shortlist.readers.formats.cells import (
    HEAD_ROWS,
    arrow_copy,
    assemble,
    cell_text,
    check_size,
    header_row,
    text_column,
)
from shortlist.readers.limits import MAX_LINE_CHARACTERS
from shortlist.readers.table import Table
from shortlist.runtime.arrays import Ints
from shortlist.runtime.errors import ShortlistError
from shortlist.runtime.text import decode

_BLOCK_BYTES = 1 << 22


def read_delimited(name: str, data: bytes) -> Table:
    if not data.isascii() or b"\0" in data:  # Arrow reads UTF-8, which plain ASCII already is.
        data = decode(data, name).encode()
    heads = {mark: _head(name, data, mark) for mark in ",;\t|"}
    delimiter = max(heads, key=lambda mark: _regularity(heads[mark]))
    head = heads[delimiter]
    if not any(len(row) > 1 for row in head):
        spaced = _head(name, data, " ")
        count, width = _regularity(spaced)
        delimiter, head = (" ", spaced) if count >= max(1, len(spaced) - 1) and width > 2 else (delimiter, head)
    above = header_row(name, head)
    check_size(name, data.count(b"\n") or data.count(b"\r"), len(head[above]))
    headers = [cell_text(header) for header in head[above]]
    lines = sum(1 + "".join(row).count("\n") for row in head[: above + 1])
    # A block must hold any row, with its quotation marks and at four bytes a character.
    block = max(_BLOCK_BYTES, 4 * max(len(row) + len("".join(row)) for row in head))

    cells, rows = _parse(name, data, delimiter, lines, above + 1, len(headers), block)
    columns = [text_column(chunks.combine_chunks()) for chunks in cells.columns]
    return replace(assemble(name, headers, columns, rows, above), semicolons=delimiter == ";")


def _head(name: str, data: bytes, delimiter: str) -> list[list[str]]:
    """The first rows. They end early at a cell too long for the csv module, as a wrong delimiter makes of a row."""

    def lines() -> Iterator[str]:
        text = io.TextIOWrapper(io.BytesIO(data), "utf-8")
        while line := text.readline(MAX_LINE_CHARACTERS + 1):
            if len(line) > MAX_LINE_CHARACTERS:
                raise ShortlistError(
                    f"{name} has a line of more than {MAX_LINE_CHARACTERS:,} characters, which is the limit. "
                    "Delete the columns that are not needed."
                )
            yield line

    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows.extend(islice(csv.reader(lines(), delimiter=delimiter), HEAD_ROWS))
    return rows


def _regularity(rows: list[list[str]]) -> tuple[int, int]:
    """How many rows a delimiter splits alike, and into how many cells."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _parse(
    name: str, data: bytes, delimiter: str, lines: int, header: int, width: int, block: int
) -> tuple[pa.Table, Ints]:
    """The cells below the header, which is row `header` and ends on line `lines`, and their row numbers."""
    names = [str(position) for position in range(width)]
    blank: list[int] = []
    ragged: list[Any] = []

    def on_ragged_row(row: Any) -> str:
        if not row.text.replace(delimiter, "").strip():
            blank.append(row.number - lines - 1)
            return "skip"
        ragged.append(row)
        return "error"

    types = arrow_csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.dictionary(pa.int32(), pa.string())), check_utf8=False
    )
    # Only a single thread knows row numbers, which a ragged row needs.
    for threads in (True, False):
        parsing = arrow_csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=b'"' in data,
            ignore_empty_lines=False,
            invalid_row_handler=None if threads else on_ragged_row,
        )
        reading = arrow_csv.ReadOptions(column_names=names, skip_rows=lines, use_threads=threads, block_size=block)
        try:
            cells = arrow_csv.read_csv(arrow_copy(data), reading, parsing, types)
        except pa.ArrowInvalid:
            continue
        return cells, np.delete(np.arange(len(cells) + len(blank)), np.array(blank, dtype=int)) + header + 1
    if not ragged:
        raise ShortlistError(f"{name} has no rows below its header, or a quotation mark that is never closed.")
    row, cells = ragged[0].number - lines + header, ragged[0].actual_columns
    row_names = ' If each row begins with its name, as R writes it, add a first cell, "", to the header.'
    raise ShortlistError(
        f"{name}, row {row}: the header has {width} cells, and this row has {cells}. Complete or delete the row, and "
        f"put quotation marks around any cell that holds {delimiter!r}."
        + row_names
        * (row == header + 1 and cells == width + 1)
    )
