"""The `report` command."""

from pathlib import Path
from typing import Annotated

import typer

from shortlist.cli.options import Category, Overwrite, Prohibit
from shortlist.cli.terminal import say, working

commands = typer.Typer()


@commands.command()
def report(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A folder that `analyze` wrote.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The page to write. Default: report.html, or client-report.html."),
    ] = None,
    client: Annotated[
        bool, typer.Option("--client", help="Leave out everything about single respondents and very small groups.")
    ] = False,
    products: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table of named products: ours and its rivals.")
    ] = None,
    product: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which of the products is ours. Default: the first.")
    ] = None,
    export: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write the tables for Excel and the charts as SVG and PNG.")
    ] = None,
    title: Annotated[str, typer.Option(metavar="TEXT", help="The title on the page.")] = "",
    prohibit: Prohibit = None,
    category: Category = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a run's report for a client, for named products, or as Excel tables and chart files."""
    from shortlist.jobs.report import report_run

    if out is None and export is None:
        out = Path("client-report.html" if client else "report.html")
    with working(run):
        report_run(
            run,
            out,
            export,
            category=category,
            title=title,
            products=products,
            product=product,
            prohibited=prohibit or (),
            client=client,
            overwrite=overwrite,
        )
    say(*(f"Wrote {path}" for path in (out, export) if path))
