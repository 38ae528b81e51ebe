"""`shortlist import`."""

from pathlib import Path
from typing import Annotated

import typer

from shortlist.cli.options import OutFile, Overwrite
from shortlist.cli.reading import with_reading_flags
from shortlist.cli.terminal import say
from shortlist.readers.options import ReadOptions

commands = typer.Typer()


@commands.command("import")
@with_reading_flags
def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The export, wide sheet, long table or log to read.")],
    out: OutFile,
    reading: ReadOptions,
    overwrite: Overwrite = False,
) -> None:
    """Turn another tool's file into a long table.

    It reads Sawtooth .cho and Lighthouse, Qualtrics, wide sheets with a design, a row per task (mlogit, Apollo,
    Biogeme), paired differences, cbcTools, ChoiceModelR and MouselabWEB, and reports
    what it found and what it left out.
    """
    from shortlist.jobs.imports import import_file

    say(*import_file(file, out, reading, overwrite))
