"""A report's numbers as an Excel workbook, in which text stays text."""

import re
from collections.abc import Sequence
from datetime import datetime
from io import BytesIO
from typing import Any

import pandas as pd
from xlsxwriter import Workbook

from shortlist.report.blocks import Table
from shortlist.report.charts import INK, MUTED, Bars, Chart

_OPTIONS = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False, "nan_inf_to_errors": True}
_HEADING_ROW = 3


def workbook(blocks: Sequence[Table | Chart]) -> bytes:
    """A sheet for each table, and for the numbers behind each chart."""
    stream = BytesIO()
    with Workbook(stream, _OPTIONS) as book:
        # A fixed date, so that the same report is the same file.
        book.set_properties({"created": datetime(2000, 1, 1)})
        for number, block in enumerate(blocks, 1):
            name = re.sub(r"\W+", " ", f"{number} {block.title}")[:31].strip()
            _fill(book, book.add_worksheet(name), block if isinstance(block, Table) else _numbers_of(block))
    return stream.getvalue()


def _numbers_of(chart: Chart) -> Table:
    specs = dict.fromkeys(("value", "low", "high"), chart.spec) if isinstance(chart, Bars) else {}
    return Table(chart.title, chart.frame.drop(columns="quiet", errors="ignore"), chart.note, specs)


def _fill(book: Any, sheet: Any, table: Table) -> None:
    sheet.write_string(0, 0, table.title, book.add_format({"bold": True, "font_size": 13}))
    sheet.write_string(1, 0, table.note, book.add_format({"font_color": MUTED}))
    heading = book.add_format({"bold": True, "font_color": "white", "bg_color": INK, "text_wrap": True})
    for place, (name, column) in enumerate(table.frame.items()):
        sheet.write_string(_HEADING_ROW, place, str(name), heading)
        specs = table.specs_of(name)
        styles = {spec: book.add_format({"num_format": _number_format(spec)}) for spec in dict.fromkeys(specs)}
        widest = 14
        for row, (value, spec) in enumerate(zip(column.tolist(), specs, strict=True), _HEADING_ROW + 1):
            if isinstance(value, str):
                # `write` would take {=1+1} for an array formula even with formulas off.
                sheet.write_string(row, place, value)
                widest = max(widest, len(value))
            elif pd.notna(value):
                sheet.write(row, place, value, styles[spec])
        sheet.set_column(place, place, min(widest + 2, 70))
    sheet.freeze_panes(_HEADING_ROW + 1, 0)


def _number_format(spec: str) -> str:
    if not (parts := re.search(r"\.(\d)([f%])", spec)):
        return "General"
    return f"0.{'0' * int(parts[1])}".rstrip(".") + parts[2].strip("f")
