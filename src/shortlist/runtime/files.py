"""Writing files. Nothing is replaced unless asked, an input never is, and a failure damages nothing."""

import json
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from hashlib import sha256
from io import BytesIO
from math import isfinite
from numbers import Real
from os import PathLike
from pathlib import Path
from tempfile import mkdtemp
from typing import TYPE_CHECKING, Any, NamedTuple

from shortlist.runtime.errors import ShortlistError, option

if TYPE_CHECKING:
    import pandas as pd

# Lists what a command wrote in a folder, so that replacing the folder touches nothing else.
MANIFEST = ".shortlist.json"
UNFINISHED = ".shortlist-"
"""How the name of a folder of unfinished work begins."""

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")
_CELLS_IN_MEMORY = 100_000
_EXCEL_ROWS, _EXCEL_COLUMNS = 1_048_576, 16_384

# Leading apostrophes count as part of a formula, which makes escaping reversible. A plain number is no formula.
_FORMULA = re.compile(r"'*(?![+-]\d+(?:\.\d+)?\Z)(?:[\t\r]|\s*[=+\-@])")
# Without brackets, quotes, bars or exclamation marks, a formula can call nothing and reach nothing outside its sheet.
_INERT_ID = re.compile(r"[+\-@][\w*.+\-/= ]*")


class Fingerprint(NamedTuple):
    """Tells a file by its content, wherever it has moved, and says nothing of where it was.

    The digest is of how often each byte occurs, so that rows in another order still give the same run.
    """

    size: int
    sha256: str

    @classmethod
    def of(cls, path: Path) -> "Fingerprint":
        import numpy as np

        counts = np.zeros(256, "<i8")
        with path.open("rb") as file:
            while block := file.read(2**16):
                counts += np.bincount(np.frombuffer(block, np.uint8), minlength=256)
        return cls(int(counts.sum()), sha256(counts.tobytes()).hexdigest())


def check_output(path: Path, overwrite: bool, inputs: Iterable[object] = ()) -> None:
    """Refuse a file that may not be written. Call it before the slow work.

    `inputs` are the command's arguments. Those that are paths count, a result folder stands for its files, and a
    `Fingerprint` for any file that has it.
    """
    if path.is_dir():
        raise ShortlistError(f"{path} is a folder. Give the name of a file to write.")
    if _is_input(path, inputs):
        raise ShortlistError(f"{path} is an input, which is never replaced. Give the output another name.")
    if path.exists() and not overwrite:
        raise ShortlistError(f"{path} exists. Add {option('overwrite', True)} to replace it, or give another name.")


def _is_input(path: Path, inputs: Iterable[object]) -> bool:
    if not path.exists():
        return False
    inputs = list(inputs)
    alike = [own for own in inputs if isinstance(own, Fingerprint) and own.size == path.stat().st_size]
    if alike and path.is_file() and Fingerprint.of(path) in alike:
        return True
    sources = [Path(source) for source in inputs if isinstance(source, PathLike)]
    files = [source / name for source in sources for name in _written_files(source) or ()]
    return any(source.exists() and source.samefile(path) for source in (*sources, *files))


@contextmanager
def new_file(path: Path, overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` only if the block succeeds."""
    check_output(path, overwrite)
    with _scratch_in(path.resolve().parent, path) as new:
        yield new / path.name
        check_output(path, overwrite)  # Another command may have written there in the meantime.
        (new / path.name).replace(path.resolve())


@contextmanager
def new_folder(
    path: Path, overwrite: bool = False, kind: str = "result", inputs: Iterable[object] = ()
) -> Iterator[Path]:
    """Yield a scratch folder, whose files take the place of `path` only if the block succeeds.

    It refuses on entry, before any work. Only a folder of the same `kind` is ever replaced. Files that the
    user has added to it stay, and so do the command's own `inputs`.
    """
    _replaceable_files(path, overwrite, kind)
    sources = list(inputs)
    with _scratch_in(path.resolve(), path) as new:
        yield new
        names = _files_in(new)
        (new / MANIFEST).write_text(json.dumps({"version": 1, "kind": kind, "files": names}, indent=1) + "\n")
        # Asked again, because another command may have written there in the meantime.
        old = [name for name in _replaceable_files(path, overwrite, kind) if not _is_input(path / name, sources)]
        for taken in (path / name for name in names if name not in old and (path / name).exists()):
            whose = "is an input" if _is_input(taken, sources) else f"was not written by the earlier {kind}"
            raise ShortlistError(
                f"{taken} {whose}, and a new output has its name. Nothing was replaced. Move or rename that file, "
                "and run this again."
            )
        _swap(path, old, new, new.with_name("old"))


@contextmanager
def _scratch_in(place: Path, output: Path) -> Iterator[Path]:
    """An empty folder hidden in `place`, so that moving out of it is a rename, and deleting `place` deletes it."""
    from filelock import FileLock

    made = [folder for folder in (place, *place.parents) if not folder.exists()]
    scratch = None
    try:
        place.mkdir(parents=True, exist_ok=True)
        _clear_abandoned(place)
        _clear_abandoned(place.parent)
        scratch = Path(mkdtemp(dir=place, prefix=UNFINISHED))
        with FileLock(scratch / "lock"):
            (scratch / "new").mkdir()
            yield scratch / "new"
    except OSError as error:
        if scratch and error.filename and UNFINISHED not in str(error.filename):
            raise
        raise ShortlistError(f"Cannot write {output}: {error.strerror or error}. Choose another place.") from error
    finally:
        if scratch:
            shutil.rmtree(scratch, ignore_errors=True)
        with suppress(OSError):
            for folder in made:
                folder.rmdir()  # Only if nothing arrived in it.


def _clear_abandoned(place: Path) -> None:
    """Delete the scratch of killed commands. A live command holds the lock on its own."""
    from filelock import FileLock

    for new in place.glob(f"{UNFINISHED}*/new"):
        with suppress(OSError):
            with FileLock(new.with_name("lock"), blocking=False):
                pass
            shutil.rmtree(new.parent)


def _files_in(folder: Path) -> list[str]:
    return sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file())


def _replaceable_files(path: Path, overwrite: bool, kind: str) -> list[str]:
    """The files that an earlier command wrote at `path`, or a refusal to write there."""
    if path.is_file():
        raise ShortlistError(f"{path} is a file. Give the name of a new folder.")
    if not path.exists() or all(entry.name.startswith(UNFINISHED) for entry in path.iterdir()):
        return []
    if (written := _written_files(path, kind)) is None:
        raise ShortlistError(f"{path} holds files and is not a Shortlist {kind} folder. Give a new or empty folder.")
    if not overwrite:
        raise ShortlistError(
            f"{path} holds an earlier {kind}. Add {option('overwrite', True)} to replace it, or give a new folder."
        )
    return written


def _written_files(path: Path, kind: str | None = None) -> list[str] | None:
    """The files that a command wrote in a folder and that are still there. None for a folder of another kind."""
    try:
        manifest = json.loads((path / MANIFEST).read_text())
        return sorted(set(manifest["files"]) & set(_files_in(path))) if kind in (None, manifest["kind"]) else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _swap(path: Path, old: list[str], new: Path, backup: Path) -> None:
    """Exchange files rather than folders: `path` may be a mount point, the working folder, or hold the user's files."""
    # The manifest leaves last and arrives first, so that after a kill it still lists whatever is there.
    incoming = sorted(_files_in(new), key=lambda name: name != MANIFEST)
    outgoing = [*old, MANIFEST] if (path / MANIFEST).exists() else old
    moves = [(path / name, backup / name) for name in outgoing] + [(new / name, path / name) for name in incoming]
    begun = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            begun.append((source, target))
            source.rename(target)
    except BaseException:
        for source, target in reversed(begun):
            if not source.exists():
                target.rename(source)
        raise
    for folder in sorted({(path / name).parent for name in old} - {path}, reverse=True):
        if not any(folder.iterdir()):
            folder.rmdir()


def escape_cell(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return f"'{text}" if _FORMULA.match(text) else text


def escape_id(text: str) -> str:
    """An id must match its owner's list, so it gets the apostrophe only where it could do harm."""
    return text if _INERT_ID.fullmatch(text) else escape_cell(text)


def with_ids(table: "pd.DataFrame", *columns: object) -> "pd.DataFrame":
    """The table, marked so that `write_table` treats these columns as `escape_id` does."""
    table.attrs["ids"] = columns
    return table


def unescape_cell(text: str) -> str:
    """Undo `escape_cell`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def check_table_path(path: Path, overwrite: bool, inputs: Iterable[object] = ()) -> None:
    """As `check_output`, for a table."""
    if path.suffix.lower() not in TABLE_SUFFIXES:
        raise ShortlistError(f"Cannot write a table to {path}. Give a file name that ends in .csv, .xlsx or .parquet.")
    check_output(path, overwrite, inputs)


def write_table(table: "pd.DataFrame", path: Path, overwrite: bool = False) -> None:
    """Write a table in which a spreadsheet finds no formula. The suffix sets the format."""
    check_table_path(path, overwrite)
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        write_workbook({path.stem: table}, path, overwrite)
        return
    with new_file(path, overwrite) as scratch:
        if suffix == ".parquet":
            table.to_parquet(scratch, index=False)
        else:
            _write_text(table, scratch, "\t" if suffix == ".tsv" else ",")


def _write_text(table: "pd.DataFrame", path: Path, delimiter: str) -> None:
    """Arrow writes ten times faster than pandas, but quotes either all text or none."""
    import csv

    import pandas as pd
    import pyarrow as pa
    from pyarrow import csv as arrow_csv

    columns, quoted = [], False
    for name, column in table.items():
        if pd.api.types.is_numeric_dtype(column):
            columns.append(pa.array(column.astype("Int8") if pd.api.types.is_bool_dtype(column) else column))
            continue
        codes, distinct = pd.factorize(column)
        escape = escape_id if name in table.attrs.get("ids", ()) else escape_cell
        texts = [escape(str(cell)) for cell in distinct.tolist()]
        # A spreadsheet set to another language splits at semicolons, so those are quoted too.
        quoted = quoted or bool(re.search(r'[",;\t\r\n]', "".join(texts)))
        positions = pa.array(codes.astype("int32"), mask=codes < 0)
        columns.append(pa.DictionaryArray.from_arrays(positions, pa.array(texts, pa.string())))
    header = [escape_cell(str(name)) for name in table.columns]
    with path.open("w", encoding="utf-8", newline="") as text:
        quoting = csv.QUOTE_ALL if re.search(r"[;\r]", "".join(header)) else csv.QUOTE_MINIMAL
        csv.writer(text, delimiter=delimiter, lineterminator="\n", quoting=quoting).writerow(header)  # type: ignore[arg-type]
        text.flush()
        style = "needed" if quoted else "none"
        options = arrow_csv.WriteOptions(include_header=False, delimiter=delimiter, quoting_style=style)
        arrow_csv.write_csv(pa.table(columns, names=header), text.buffer, options)


def write_workbook(tables: Mapping[str, "pd.DataFrame"], path: Path, overwrite: bool = False) -> None:
    with new_file(path, overwrite) as scratch:
        scratch.write_bytes(workbook_bytes(tables))


def workbook_bytes(
    tables: Mapping[str, "pd.DataFrame"], number_formats: Mapping[str, Mapping[str, str]] | None = None
) -> bytes:
    """An Excel file with one sheet per table, in which text stays text. `number_formats` are by table and column."""
    import xlsxwriter

    for name, table in tables.items():
        if len(table) >= _EXCEL_ROWS or table.shape[1] > _EXCEL_COLUMNS:
            raise ShortlistError(f"{name} is too large for Excel: {len(table):,} × {table.shape[1]:,}. Write a .csv.")
    content = BytesIO()
    # Streaming through a file for each sheet pays only for large tables.
    mode = "constant_memory" if sum(table.size for table in tables.values()) > _CELLS_IN_MEMORY else "in_memory"
    with xlsxwriter.Workbook(content, {mode: True}) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})  # So that the same tables give the same bytes.
        for name, table in tables.items():
            title = re.sub(r"[\[\]:*?/\\'\s]+", " ", name)[:31].strip()
            taken = title.lower() in (sheet.name.lower() for sheet in book.worksheets())
            _fill_sheet(book, book.add_worksheet(None if taken else title), table, (number_formats or {}).get(name, {}))
    return content.getvalue()


def _fill_sheet(book: Any, sheet: Any, table: "pd.DataFrame", number_formats: Mapping[str, str]) -> None:
    """Cell by cell, because the general `write` takes {=1+1} for a formula even with formulas off."""
    import pandas as pd

    headers = list(map(str, table.columns))
    bold = book.add_format({"bold": True})
    styles = [book.add_format({"num_format": number_formats.get(header, "General")}) for header in headers]
    widths = [max(len(header), 10) for header in headers]
    for column, header in enumerate(headers):
        sheet.write_string(0, column, header, bold)
    for row, cells in enumerate(table.itertuples(index=False, name=None), 1):
        for column, cell in enumerate(cells):
            if isinstance(cell, Real) and isfinite(cell):
                sheet.write_number(row, column, float(cell), styles[column])
            elif not pd.isna(cell):
                sheet.write_string(row, column, str(cell))
                widths[column] = max(widths[column], len(str(cell)))
    for column, width in enumerate(widths):
        sheet.set_column(column, column, min(width + 2, 70))
    sheet.freeze_panes(1, 0)
