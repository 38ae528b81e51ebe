"""`shortlist analyze`: from a table of answers to a run folder."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from operator import call
from pathlib import Path

import pandas as pd

from shortlist.analysis.findings import Findings
from shortlist.data.panel import Panel
from shortlist.data.ranks import ranked_choices
from shortlist.jobs.run_folder import REPORT, category_folders, result_tables, save_evaluation, write_index
from shortlist.models.base import Model
from shortlist.models.core.evaluation import evaluate
from shortlist.readers.answers import load, opened
from shortlist.readers.options import ReadOptions
from shortlist.readers.survey_export import files_of
from shortlist.report.analysis import report_page
from shortlist.report.sections.subject import Subject
from shortlist.runtime.errors import ShortlistError
from shortlist.runtime.files import new_folder, write_table
from shortlist.runtime.parallel import locally, run_all
from shortlist.runtime.progress import report_progress


def analyze(
    sources: Sequence[Path],
    out: Path,
    model: Model,
    reading: ReadOptions,
    *,
    ranks: bool = False,
    overwrite: bool = False,
    announce: Callable[[str], None],
) -> dict[str, Findings]:
    """Fit and score each category, and write the run. `announce` hears how the files were read, before the fitting."""
    reading = opened(reading)
    inputs = [*files_of(sources), *reading.files]
    with new_folder(out, overwrite, "run", inputs) as run:
        with _step("Reading"):
            answers = load(list(sources), reading)
        for line in answers.lines():
            announce(line)
        if len(left_out := answers.left_out):
            write_table(left_out, run / "left_out.csv")
        panels = {category: _usable(model, category, panel, ranks) for category, panel in answers.panels.items()}
        return write_run(run, model, panels, answers.title, inputs)


def _usable(model: Model, category: str, panel: Panel, ranks: bool) -> Panel:
    """Refuse any category that the model cannot fit before the first is fitted."""
    try:
        return model.usable(ranked_choices(panel) if ranks else panel)
    except ShortlistError as refusal:
        raise ShortlistError(f"Category {category!r}: {refusal}" if category else str(refusal)) from None


def write_run(
    run: Path, model: Model, panels: dict[str, Panel], title: str, inputs: Sequence[Path] = ()
) -> dict[str, Findings]:
    """Fill an empty folder. Each category is fitted apart."""
    titles = {category: ": ".join(filter(None, (title, category))) for category in panels}
    write_index(run, titles, any(panel.sample.simulated for panel in panels.values()), inputs)
    found: dict[str, Findings] = {}
    for category, name in category_folders(panels).items():
        with _step(f"Fitting {model.name}" + (f" to {category}" if category else "")):
            findings = found[category] = Subject(evaluate(model, panels[category]))
        with _step("Writing the tables and the report"), locally():
            run_all(
                call,
                [
                    partial(_write_report, findings, run / name, titles[category]),
                    partial(save_evaluation, findings.evaluation, run / name),
                    partial(_write_tables, findings, run / name),
                ],
            )
    if len(panels) > 1:
        _write_overview(run, found)
    return found


def _write_report(subject: Subject, folder: Path, title: str) -> None:
    report_page(subject, title).write(folder / REPORT)


def _write_tables(findings: Findings, folder: Path) -> None:
    for name, table in result_tables(findings).items():
        write_table(table, folder / f"{name}.csv")


def _write_overview(run: Path, found: dict[str, Findings]) -> None:
    """The main tables of all the categories, stacked at the top of the run."""
    tables = {category: result_tables(findings) for category, findings in found.items()}
    for name in ("scores", "predictions", "rules", "partworths", "weights"):
        if parts := {category: own[name] for category, own in tables.items() if name in own}:
            stacked = pd.concat(parts.values(), ignore_index=True)
            categories = pd.Index(list(parts)).repeat([len(part) for part in parts.values()])
            stacked.insert(0, "category", categories, allow_duplicates=True)
            write_table(stacked, run / f"{name}.csv")


@contextmanager
def _step(label: str) -> Iterator[None]:
    report_progress(label, 0, 1)
    yield
    report_progress(label, 1, 1)
