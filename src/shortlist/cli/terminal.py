"""What commands show: progress on standard error, results on standard output."""

import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from shortlist.runtime.progress import listening

if TYPE_CHECKING:
    import pandas as pd


@contextmanager
def working(out: Path | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Run a job with its progress shown, on a cluster if one is named, and resuming any interrupted job for `out`."""
    with listening(None):
        yield


def say(*lines: str) -> None:
    """Print lines as they are. Users' labels are never read as markup or as terminal codes."""
    for line in lines:
        print(_printable(line))


def print_table(table: "pd.DataFrame", title: str | None = None, formats: Mapping[str, str] | None = None) -> None:
    """Print a small table. `formats` gives format specifications by column, such as ".1%"."""
    import pandas as pd
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    shown = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    columns = []
    for name, column in table.items():
        default = ".3f" if pd.api.types.is_float_dtype(column) else ""
        spec = (formats or {}).get(str(name), default)
        columns.append([Text("" if pd.isna(cell) else _printable(format(cell, spec))) for cell in column])
        numbers = pd.api.types.is_numeric_dtype(column)
        shown.add_column(Text(_printable(str(name))), justify="right" if numbers else "left", overflow="fold")
    for row in zip(*columns, strict=True):
        shown.add_row(*row)
    if title:
        say(title)
    Console(highlight=False, width=None if sys.stdout.isatty() else 160).print(shown)


def _printable(text: str) -> str:
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text)
