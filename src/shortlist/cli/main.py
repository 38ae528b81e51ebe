"""The `shortlist` command."""

import gc
import io
import sys

import typer

from shortlist.cli import analyze, boards, compare, design, imports, market, report, survey
from shortlist.runtime.errors import ShortlistError, naming_flags

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
for group in (analyze, report, compare, market, design, survey, boards, imports):
    app.add_typer(group.commands)


@app.callback()
def shortlist(context: typer.Context) -> None:
    """Learn the rules by which people screen products."""
    context.with_resource(naming_flags())


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A level that the terminal cannot show must not end the run.
        sys.stdout.reconfigure(errors="replace")
    try:
        app()
    except ShortlistError as refusal:
        print(f"Error: {refusal}", file=sys.stderr)
        sys.exit(2)
    finally:
        # Spares the last collection of everything that Numba and pandas loaded: a few tenths of a second.
        gc.freeze()
