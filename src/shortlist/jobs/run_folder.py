"""The folder that `analyze` writes and other commands open."""

import json
import re
from collections.abc import Iterable
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import pandas as pd

from shortlist.analysis.findings import Findings
from shortlist.data.frames import prediction_table
from shortlist.data.panel import SIMULATED
from shortlist.models.core import version_1
from shortlist.models.core.evaluation import Evaluation
from shortlist.models.core.fit import Fit
from shortlist.models.core.store import load_fit, read_archive, save_fit, write_archive
from shortlist.runtime.errors import ShortlistError, listing
from shortlist.runtime.files import Fingerprint
from shortlist.runtime.text import fold

VERSION = 2
INDEX, FIT, EVALUATION, REPORT = "run.json", "fit.zip", "evaluation.zip", "report.html"
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)


def category_folders(categories: Iterable[str]) -> dict[str, str]:
    """Where each category goes in a run: the top if it is alone, else a folder whose name is safe on any system."""
    names = list(categories)
    if len(names) == 1:
        return {names[0]: "."}
    folders: dict[str, str] = {}
    for name in names:
        folder = re.sub(r"[^\w-]+", "-", name)[:50].strip("-") or "category"
        while folder.casefold() in map(str.casefold, folders.values()) or _WINDOWS_DEVICE.fullmatch(folder):
            folder += "_"
        folders[name] = folder
    return folders


def write_index(run: Path, titles: dict[str, str], simulated: bool, inputs: Iterable[Path] = ()) -> None:
    """Each category has a title for its report. The `inputs` are the files that the run is made from."""
    known = [own._asdict() for own in sorted({Fingerprint.of(path) for path in inputs if path.is_file()})]
    index = {"version": VERSION, "simulated": simulated, "categories": titles, "inputs": known}
    (run / INDEX).write_text(json.dumps(index, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
    note_if_simulated(run, simulated)


def note_if_simulated(folder: Path, simulated: bool) -> None:
    """A file of its own labels a folder's tables, in some of which every further column is read as a level."""
    if simulated:
        (folder / "SIMULATED.txt").write_text(f"{SIMULATED} That holds for every table in this folder.\n")


def save_evaluation(evaluation: Evaluation, folder: Path) -> None:
    """All that is needed to predict, and to write the report again."""
    save_fit(evaluation.fit, folder / FIT)
    rest = {field.name: getattr(evaluation, field.name) for field in fields(evaluation) if field.name != "fit"}
    write_archive(rest, folder / EVALUATION, "evaluation")


def result_tables(findings: Findings) -> dict[str, pd.DataFrame]:
    """The run's tables, by file name."""
    evaluation = findings.evaluation
    return {
        "scores": evaluation.score_table(),
        "respondent_scores": evaluation.scores.per_respondent,
        # By id, so that the order of the answers leaves no trace.
        "predictions": prediction_table(evaluation.scored, evaluation.probabilities),
        **evaluation.fit.tables,
        **findings.tables,
    }


def run_categories(path: Path) -> list[str]:
    """The run's product categories; one empty name if it has none."""
    return list(_index(path)["categories"])


def run_sources(path: Path) -> list[Fingerprint]:
    """The files that a run was made from, which no command that opens it may replace."""
    return [Fingerprint(**own) for own in _index(_whole_run(path)).get("inputs", ())]


def run_inputs(path: Path) -> list[Path | Fingerprint]:
    """The same, with the run's own files."""
    return [path, _whole_run(path), *run_sources(path)]


def _whole_run(path: Path) -> Path:
    """A run is also opened through its saved fit, or through the folder of one category."""
    folder = path.resolve().parent if path.name == FIT else path.resolve()
    holders = (folder, folder.parent) if (folder / FIT).exists() and not (path / INDEX).exists() else ()
    return next((own for own in holders if (own / INDEX).exists()), path)


def run_title(path: Path, category: str | None = None) -> str:
    titles: dict[str, str] = _index(path)["categories"]
    return titles[_only_or_named(path, category)]


def open_run(path: Path, category: str | None = None) -> Fit:
    """The fit in a run folder, or in a file that `Fit.save` wrote."""
    if path.is_file():
        return load_fit(path)
    fit = load_fit(_category_folder(path, category) / FIT)
    if (index := _index(path))["simulated"]:
        fit = replace(fit, sample=replace(fit.sample, simulated=True))
    return version_1.with_prohibitions(fit, index, _only_or_named(path, category))


def open_evaluation(path: Path, category: str | None = None) -> Evaluation:
    """The fit in a run folder, with the answers and the predictions that it was scored on."""
    if path.is_file():
        raise ShortlistError(f"{path} is a file. Give the run folder that `shortlist analyze` wrote.")
    fit = open_run(path, category)
    rest, version = read_archive(_category_folder(path, category) / EVALUATION, "evaluation")
    return Evaluation(**(version_1.evaluation_fields(fit, rest) if version == 1 else rest), fit=fit)


def _category_folder(path: Path, category: str | None) -> Path:
    return path / category_folders(run_categories(path))[_only_or_named(path, category)]


def _only_or_named(path: Path, category: str | None) -> str:
    names = run_categories(path)
    if category is None and len(names) == 1:
        return names[0]
    if category is None:
        raise ShortlistError(f"{path} holds several categories. Add --category with one of {listing(names)}.")
    alike = [name for name in names if fold(name) == fold(category)]
    if not alike:
        remedy = "Leave out --category" if names == [""] else f"Use one of {listing(names)}"
        raise ShortlistError(f"{path} has no category {category!r}. {remedy}.")
    return category if category in names else alike[0]


def _index(path: Path) -> dict[str, Any]:
    if path.is_file() or (not (path / INDEX).exists() and (path / FIT).exists()):
        return {"simulated": False, "categories": {"": ""}}
    try:
        index: dict[str, Any] = json.loads((path / INDEX).read_text(encoding="utf-8"))
        newer = index["version"] > VERSION
    except (OSError, ValueError, KeyError, TypeError):
        raise ShortlistError(f"{path} is not a run folder. Make one with `shortlist analyze`.") from None
    if newer:
        raise ShortlistError(f"{path} was written by a newer release. Upgrade Shortlist to open it.")
    return index
