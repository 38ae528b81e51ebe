"""The folder or zip that the survey exports, which holds the answers, the study file and the respondents' table."""

import os
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile, is_zipfile

from shortlist.readers.formats.source import Source, read_table
from shortlist.readers.options import ReadOptions
from shortlist.readers.table import Table
from shortlist.runtime.errors import ShortlistError
from shortlist.runtime.text import MAX_FILE_BYTES

ANSWERS, RESPONDENTS, STUDY = ("responses.csv", "choices.csv"), "respondents.csv", "study.toml"


def with_export(sources: Sequence[Source], options: ReadOptions) -> tuple[Sequence[Source], ReadOptions]:
    """If the source is an export, its answers, and the options with its other files wherever they name none."""
    paths = [Path(source) for source in sources if isinstance(source, str | os.PathLike)]
    if not (exports := [path for path in paths if path.is_dir() or _members(path)]):
        return sources, options
    if len(sources) > 1:
        raise ShortlistError(f"{exports[0]} is a whole export, and is read alone. Give it, or only tables of answers.")
    if (export := exports[0]).is_dir():
        return _read(export, export, options)
    with TemporaryDirectory() as scratch:
        _extract(export, Path(scratch))
        try:
            return _read(Path(scratch), export, options)
        except ShortlistError as refusal:
            raise ShortlistError(str(refusal).replace(scratch, str(export))) from None


def files_of(sources: Sequence[Path]) -> list[Path]:
    """The files that reading these sources may open."""
    return [*sources, *(path / name for path in sources if path.is_dir() for name in (*ANSWERS, RESPONDENTS, STUDY))]


def _members(path: Path) -> dict[str, str]:
    """An export's files in a zip, by name. They may lie in a folder, as when someone zips one."""
    if not (path.is_file() and is_zipfile(path)):
        return {}
    try:
        with ZipFile(path) as archive:
            names = archive.namelist()
    except BadZipFile:
        return {}
    marks = {str(PurePosixPath(name).parent) for name in names if PurePosixPath(name).name in (STUDY, RESPONDENTS)}
    if len(marks) != 1:
        return {}
    members = {name: str(PurePosixPath(*marks, name)) for name in (*ANSWERS, RESPONDENTS, STUDY)}
    return {name: member for name, member in members.items() if member in names}


def _extract(path: Path, folder: Path) -> None:
    try:
        with ZipFile(path) as archive:
            for name, member in _members(path).items():
                if archive.getinfo(member).file_size > MAX_FILE_BYTES:
                    raise ShortlistError(
                        f"{name} in {path} is over the limit of {MAX_FILE_BYTES >> 20:,} MB. Split it."
                    )
                (folder / name).write_bytes(archive.read(member))
    except (BadZipFile, zlib.error, RuntimeError, NotImplementedError) as error:
        raise ShortlistError(f"Cannot unpack {path} ({error}). Download it again, or unzip it yourself.") from None


def _read(folder: Path, export: Path, options: ReadOptions) -> tuple[list[Table], ReadOptions]:
    def table(name: str) -> Table:
        return replace(read_table(folder / name), name=str(export / name))

    if not (answers := [table(name) for name in ANSWERS if (folder / name).exists()]):
        raise ShortlistError(f"{export} holds neither {' nor '.join(ANSWERS)}. Give a survey's export, or a table.")
    # Imported here, since checking a study file takes a library that plain tables do not need.
    from shortlist.readers.study_options import with_study
    from shortlist.study.file import read_study

    if options.study is None and (folder / STUDY).exists():
        options = replace(options, study=replace(read_study(folder / STUDY), path=export / STUDY))
    if options.study is not None:
        options = with_study(options)
    if options.respondent_table is None and (folder / RESPONDENTS).exists():
        options = replace(options, respondent_table=table(RESPONDENTS))
    return answers, options
