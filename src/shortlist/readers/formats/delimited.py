"""CSV and its kin, with commas, semicolons, tabs or bars."""

import csv
import io
from collections import Counter
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute
from pyarrow import csv as arrow_csv

from shortlist.readers.columns import Column
from shortlist.readers.formats.cells import HEAD_ROWS, assemble, cell_text, check_size, header_row
from shortlist.readers.table import Table
from shortlist.runtime.arrays import Ints
from shortlist.runtime.errors import ShortlistError
from shortlist.runtime.text import decode

_HEAD_BYTES = 130_000
"""Just under the longest cell that the csv module takes."""


def read_delimited(name: str, data: bytes) -> Table:
    if not data.isascii() or b"\0" in data:  # Arrow reads UTF-8, which plain ASCII already is.
        data = decode(data, name).encode()
    head = data[:_HEAD_BYTES].decode(errors="ignore")
    heads = {mark: list(islice(csv.reader(io.StringIO(head, None), delimiter=mark), HEAD_ROWS)) for mark in ",;\t|"}
    delimiter = max(heads, key=lambda mark: _regularity(heads[mark]))
    above = header_row(name, heads[delimiter])
    headers = [cell_text(header) for header in heads[delimiter][above]]
    lines = sum(1 + "".join(row).count("\n") for row in heads[delimiter][: above + 1])
    check_size(name, data.count(b"\n" if "\n" in head else b"\r"), len(headers))

    cells, rows = _parse(name, data, delimiter, lines, above + 1, len(headers))
    columns = [_column(chunks.combine_chunks()) for chunks in cells.columns]
    return replace(assemble(name, headers, columns, rows, above), semicolons=delimiter == ";")


def _column(cells: pa.DictionaryArray) -> Column:
    codes, labels = cells.indices.to_numpy(), cells.dictionary.to_numpy(zero_copy_only=False)
    # Most labels need no cleaning, and a column of ids or times may have millions.
    unclean = compute.match_substring_regex(cells.dictionary, r"^[ ']| $|[^ -~]").to_numpy(zero_copy_only=False)
    if not unclean.any():
        return Column(codes, labels)
    labels[unclean] = [cell_text(label) for label in labels[unclean]]
    return Column.merged(codes, labels)


def _regularity(rows: list[list[str]]) -> tuple[int, int]:
    """How many rows a delimiter splits alike, and into how many cells."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _parse(name: str, data: bytes, delimiter: str, lines: int, header: int, width: int) -> tuple[pa.Table, Ints]:
    """The cells below the header, which is row `header` and ends on line `lines`, and their row numbers."""
    names = [str(position) for position in range(width)]
    blank: list[int] = []
    ragged: list[Any] = []

    def on_ragged_row(row: Any) -> str:
        if row.number is not None and not row.text.replace(delimiter, "").strip():
            blank.append(row.number - lines - 1)
            return "skip"
        ragged.append(row)
        return "error"

    parsing = arrow_csv.ParseOptions(
        delimiter=delimiter,
        newlines_in_values=b'"' in data,
        ignore_empty_lines=False,
        invalid_row_handler=on_ragged_row,
    )
    types = arrow_csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.dictionary(pa.int32(), pa.string())), check_utf8=False
    )
    # Only a single thread knows row numbers, which a ragged row needs.
    for threads in (True, False):
        ragged.clear()
        reading = arrow_csv.ReadOptions(column_names=names, skip_rows=lines, use_threads=threads, block_size=1 << 22)
        try:
            cells = arrow_csv.read_csv(pa.py_buffer(data), reading, parsing, types)
        except pa.ArrowInvalid:
            continue
        return cells, np.delete(np.arange(len(cells) + len(blank)), np.array(blank, dtype=int)) + header + 1
    if not ragged:
        raise ShortlistError(f"{name} has no rows below its header, or a quotation mark that is never closed.")
    raise ShortlistError(
        f"{name}, row {ragged[0].number - lines + header}: the header has {width} cells, and this row has "
        f"{ragged[0].actual_columns}. Complete or delete the row, and put quotation marks around any cell that holds "
        f"{delimiter!r}."
    )
