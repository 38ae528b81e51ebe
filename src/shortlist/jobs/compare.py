"""`shortlist compare` and `shortlist replicate`: from a table of answers to a folder of tables and a report."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from shortlist.analysis.comparison import Comparison, compare
from shortlist.analysis.replication import Replication, replicate
from shortlist.data.panel import Panel
from shortlist.jobs.run_folder import REPORT, category_folders, note_if_simulated
from shortlist.readers.answers import load, opened
from shortlist.readers.options import ReadOptions
from shortlist.report.comparison import comparison_page
from shortlist.report.page import Page
from shortlist.report.replication import replication_page
from shortlist.runtime.files import new_folder, write_table


def write_comparison(
    sources: Sequence[Path],
    out: Path,
    reading: ReadOptions,
    *,
    by: Sequence[str],
    overwrite: bool,
    announce: Callable[[str], None],
    **settings: Any,
) -> dict[str, Comparison]:
    """Compare the models on each category. `settings` are those of `compare`."""
    with new_folder(out, overwrite, "comparison", inputs=[*sources, *opened(reading).files]) as folder:
        reading = replace(reading, keep=list(dict.fromkeys([*reading.keep, *by])))
        panels = _read(sources, reading, settings.get("paper", False), folder, announce)
        found = {category: compare(panel, by=by, **settings) for category, panel in panels.items()}
        _write(folder, {category: (each.tables, comparison_page(each, category)) for category, each in found.items()})
    return found


def write_replication(
    source: Path | None,
    out: Path,
    reading: ReadOptions,
    *,
    overwrite: bool,
    announce: Callable[[str], None],
    **settings: Any,
) -> dict[str, Replication]:
    """Replicate on each category, or on simulated respondents. `settings` are those of `replicate`."""
    sources = [source] if source else []
    with new_folder(out, overwrite, "replication", inputs=[*sources, *opened(reading).files]) as folder:
        panels = _read(sources, reading, settings.get("paper", False), folder, announce) if sources else {"": None}
        found = {category: replicate(panel, **settings) for category, panel in panels.items()}
        _write(
            folder,
            {
                name: ({"claims": each.claims} | each.tables, replication_page(each, name))
                for name, each in found.items()
            },
        )
    return found


def _read(
    sources: Sequence[Path], reading: ReadOptions, paper: bool, folder: Path, announce: Callable[[str], None]
) -> dict[str, Panel]:
    answers = load(list(sources), replace(reading, price_coding=reading.price_coding or "paper") if paper else reading)
    for line in answers.lines():
        announce(line)
    if len(left_out := answers.left_out):
        write_table(left_out, folder / "left_out.csv")
    return answers.panels


def _write(folder: Path, results: dict[str, tuple[dict[str, pd.DataFrame], Page]]) -> None:
    """Each category's tables and page. Where there are several, the first table and section of each go on top too."""
    for category, name in category_folders(results).items():
        tables, page = results[category]
        for table_name, table in tables.items():
            write_table(table, folder / name / f"{table_name}.csv")
        page.write(folder / name / REPORT)
    note_if_simulated(folder, any(page.simulated for _, page in results.values()))
    if len(results) > 1:
        main = next(iter(tables))
        stacked = pd.concat({category: own[main] for category, (own, _) in results.items()}, names=["category"])
        write_table(stacked.reset_index("category"), folder / f"{main}.csv")
        sections = [replace(own.sections[0], name=category) for category, (_, own) in results.items()]
        Page("All categories", sections, ["Each category's folder holds its full report"]).write(folder / REPORT)
