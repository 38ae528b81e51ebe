"""What commands show: progress on standard error, results on standard output."""

import os
import re
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from shortlist.runtime.progress import Listener, listening

if TYPE_CHECKING:
    import pandas as pd


# Without a terminal, as in a log file, a long step repeats its line this often.
_LOG_SECONDS = 15


@contextmanager
def working(home: Path | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Run a job with its progress shown, and on a cluster if one is named. Unfinished work is kept in `home`."""
    from shortlist.runtime.parallel import cluster
    from shortlist.runtime.resume import resuming

    resumed = resuming(home) if home else nullcontext()
    try:
        with _bars() if sys.stderr.isatty() else listening(_log()), cluster(scheduler), resumed as journal:
            yield
    except KeyboardInterrupt:
        print(
            "Interrupted. Earlier results are untouched. Run the same command to resume.", file=sys.stderr, flush=True
        )
        sys.stdout.flush()
        # An ordinary exit would unload compiled kernels under the threads that still run them.
        os._exit(130)
    if journal and journal.reused:
        print(f"Resumed an interrupted job, and reused {journal.reused:,} of its finished pieces.", file=sys.stderr)


@contextmanager
def _bars() -> Iterator[None]:
    """One bar for each step that is under way."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TaskID, TaskProgressColumn, TextColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    bars = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty())
    steps: dict[str, TaskID] = {}

    def show(label: str, done: int, total: int) -> None:
        if label not in steps:
            steps[label] = bars.add_task(_printable(label), total=None)
        bars.update(steps[label], completed=done, total=total if total > 1 else None)
        if done >= total:
            bars.remove_task(steps.pop(label))

    with bars, listening(show):
        yield


def _log() -> Listener:
    printed: dict[str, float] = {}

    def show(label: str, done: int, total: int) -> None:
        if label in printed and (done >= total or time.monotonic() < printed[label] + _LOG_SECONDS):
            return
        count = f": {done:,} of {total:,}" if label in printed else "..."
        print(_printable(label) + count, file=sys.stderr, flush=True)
        printed[label] = time.monotonic()

    return show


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
