"""The `shortlist` command."""

import gc
import io
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from shortlist.cli import analyze, boards, compare, design, imports, market, report, survey
from shortlist.runtime.errors import ShortlistError, naming_flags

STEPS = {
    "Plan": ("init", "design", "power", "synthesize"),
    "Field": ("pilot", "serve", "links", "export", "prize"),
    "Fit": ("demo", "import", "analyze", "compare", "replicate", "boards", "predict"),
    "Decide": ("simulate", "curve", "value", "why-not", "optimize", "catalogue", "report"),
}


class ByStep(TyperGroup):
    """Lists the commands under the steps of a study."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for step, names in STEPS.items():
            with formatter.section(step):
                formatter.write_dl([(name.ljust(width), self.commands[name].get_short_help_str(200)) for name in names])


app = typer.Typer(
    cls=ByStep, no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
)
for group in (analyze, report, compare, market, design, survey, boards, imports):
    app.add_typer(group.commands)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("shortlist"))
        raise typer.Exit


@app.callback()
def shortlist(
    context: typer.Context,
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")] = False,
) -> None:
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
