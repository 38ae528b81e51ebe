"""`shortlist report`: another report from a finished run, without fitting again."""

from contextlib import ExitStack
from pathlib import Path

import pandas as pd

from shortlist.analysis.findings import Findings
from shortlist.data.panel import SIMULATED
from shortlist.jobs.run_folder import open_evaluation, result_tables, run_sources, run_title
from shortlist.market.market import Market
from shortlist.models.core.evaluation import Evaluation
from shortlist.report.analysis import build_report
from shortlist.runtime.errors import ShortlistError
from shortlist.runtime.files import check_output, new_folder, write_workbook


def report_run(
    run: Path,
    out: Path | None,
    export: Path | None,
    *,
    title: str = "",
    market: Market,
    product: str | None = None,
    client: bool = False,
    overwrite: bool = False,
) -> None:
    """Write the page to `out`, and its tables and charts to the folder `export`."""
    # The run's own report is never read, so it may be written again.
    inputs = [*run_sources(run), *market.files]
    if out is not None:
        if out.suffix.lower() not in (".html", ".htm"):
            raise ShortlistError(f"Cannot write a report to {out}. Give a file name that ends in .html.")
        check_output(out, overwrite, inputs)
    with ExitStack() as stack:
        folder = stack.enter_context(new_folder(export, overwrite, "report export", inputs)) if export else None
        evaluation = open_evaluation(run, market.category)
        page = build_report(
            evaluation,
            title=title or run_title(run, market.category),
            products=market,
            product=product,
            client=client,
        )
        if folder:
            page.export(folder)
        if folder and not client:
            write_workbook(_personal_tables(evaluation), folder / "respondents.xlsx")
    if out is not None:
        page.write(out, overwrite=overwrite)


def _personal_tables(evaluation: Evaluation) -> dict[str, pd.DataFrame]:
    fit = evaluation.fit
    tables = {name: table for name, table in result_tables(Findings(evaluation)).items() if "respondent" in table}
    # One row per answer can be more than a sheet holds, and the run has it as a file.
    del tables["predictions"]
    if fit.utilities:
        utilities = dict(zip(fit.levels.labels, fit.utilities.zero_centred.T, strict=True))
        tables["zero-centred utilities"] = pd.DataFrame({"respondent": fit.sample.ids} | utilities)
    return {"about": pd.DataFrame({"about": [SIMULATED]})} | tables if fit.sample.simulated else tables
