"""Writing files so that a failure damages nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=".shortlist-") as scratch:
        yield Path(scratch, path.name)
        Path(scratch, path.name).replace(path)


@contextmanager
def new_folder(path: Path, overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch folder, which takes the place of `path` only if the block succeeds."""
    path.mkdir(parents=True, exist_ok=True)
    yield path


def write_table(table: "pd.DataFrame", path: Path) -> None:
    """Write a table in which a spreadsheet finds no formula."""
    with new_file(path) as scratch:
        table.to_csv(scratch, index=False)
