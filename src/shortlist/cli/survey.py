"""The commands that field a study."""

import gc
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shortlist.cli.options import OutFolder, Overwrite, Seed
from shortlist.cli.terminal import print_table, say, working

if TYPE_CHECKING:
    import pandas as pd

commands = typer.Typer()

StudyFile = Annotated[Path, typer.Argument(metavar="STUDY", help="The study file.", show_default=False)]
Database = Annotated[
    str | None,
    typer.Option(
        metavar="FILE_OR_URL",
        envvar="SHORTLIST_DATABASE",
        help="A SQLite file or a PostgreSQL URL. By default, the study's name with .db, beside it.",
    ),
]


@commands.command()
def serve(
    study: StudyFile,
    database: Database = None,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 8000,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="Fixes the conditions' order and the shuffles.")] = 0,
) -> None:
    """Run a study's survey on the web."""
    from threadpoolctl import threadpool_limits

    from shortlist.jobs.serve import serve_study

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), serve_study(study, database=database, host=host, port=port, seed=seed) as server:
        say(
            f"Survey:    {server.url}",
            f"For panel: {server.url}?{server.flow.settings.panel_parameter}=PANEL_ID",
            f"Preview:   {server.preview_url}",
            f"Dashboard: {server.dashboard_url}",
            f"Answers go to {server.flow.database.name}. Keep the last two links private. Stop with Ctrl+C.",
        )
        sys.stdout.flush()
        threadpool_limits(1)  # Requests run side by side already.
        gc.freeze()  # Otherwise each full collection walks every imported library while respondents wait.
        server.thread.join()
        raise typer.Exit(1)


@commands.command()
def export(
    study: StudyFile,
    out: OutFolder,
    database: Database = None,
    preview: Annotated[bool, typer.Option("--preview", help="The previews' answers, in place of real ones.")] = False,
    everyone: Annotated[
        bool, typer.Option("--everyone", help="Also the answers of those who did not complete.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Write a survey's answers as tables."""
    from shortlist.jobs.export import export_study

    tables = export_study(study, out, database=database, preview=preview, everyone=everyone, overwrite=overwrite)
    _summarise(tables, out)
    if not everyone and (tables["respondents"]["status"] != "complete").any():
        say("Those who did not complete are only in respondents.csv and pages.csv. Add --everyone for their answers.")


@commands.command()
def pilot(
    study: StudyFile,
    out: OutFolder,
    respondents: Annotated[int, typer.Option(metavar="N", help="How many people to simulate.")] = 100,
    rules: Annotated[str | None, typer.Option(metavar="KIND", help="How they decide, as in `synthesize`.")] = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Play simulated respondents through a study's survey."""
    from shortlist.jobs.pilot import pilot_study

    with working():
        tables = pilot_study(study, out, respondents=respondents, rules=rules, seed=seed, overwrite=overwrite)
    _summarise(tables, out)
    say("These people are simulated. The study's own database was not touched.")


@commands.command()
def prize(
    study: StudyFile,
    database: Database = None,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="The same answers and seed give the same winners.")] = 0,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write the winners to this table.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Draw a study's prize from what the winner considered or chose."""
    from shortlist.jobs.prize import draw_prize
    from shortlist.runtime.files import check_table_path, write_table
    from shortlist.study.file import read_study

    if out:
        check_table_path(out, overwrite, [*read_study(study).files, database and Path(database)])
    winners = draw_prize(study, database=database, seed=seed)
    if out:
        write_table(winners, out, overwrite)
    print_table(winners, f"Drawn with seed {seed}", dict.fromkeys(("price", "cash", "voucher"), ",.2f"))


def _summarise(tables: dict[str, "pd.DataFrame"], out: Path) -> None:
    statuses = tables["respondents"]["status"]
    counts = ", ".join(
        f"{count:,} {str(status).replace('_', ' ')}" for status, count in statuses.value_counts().items()
    )
    say(f"{len(statuses):,} started: {counts}.")
    say(*(f"Wrote {out / f'{name}.csv'} ({len(table):,} rows)" for name, table in tables.items()))
