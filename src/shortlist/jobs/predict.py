"""`shortlist predict`: a finished run's predictions for new profiles or tasks."""

from pathlib import Path

import pandas as pd

from shortlist.jobs.run_folder import open_run, run_categories, run_inputs
from shortlist.models.core.prediction import by_row_number
from shortlist.readers.formats.source import read_table
from shortlist.readers.table import Table
from shortlist.runtime.errors import ShortlistError, listing
from shortlist.runtime.files import check_table_path, write_table
from shortlist.runtime.text import fold


def predict(
    run: Path,
    profiles: Path,
    out: Path,
    *,
    category: str | None = None,
    answers: Path | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Write and return the predictions. With `answers`, they are for the new people who gave those."""
    check_table_path(out, overwrite, [*run_inputs(run), profiles, answers])
    known = run_categories(run)
    questions = read_table(profiles)
    new_answers = read_table(answers) if answers else None
    column = questions.find("category") if known != [""] else None
    wanted = [category] if category or not column else _categories_asked(questions, column, known)
    parts = {}
    for name in wanted:
        fit = open_run(run, name)
        if new_answers is not None:
            fit = fit.update(_rows_of(new_answers, name))
        parts[name] = by_row_number(fit, _rows_of(questions, name))[0]
    predictions = pd.concat(parts.values())
    if column:
        predictions.insert(0, "category", pd.Index(list(parts)).repeat([len(part) for part in parts.values()]))
    # Rows repeat only where each is put to everyone.
    predictions = (predictions.sort_index() if predictions.index.is_unique else predictions).reset_index(drop=True)
    write_table(predictions, out, overwrite)
    return predictions


def _categories_asked(table: Table, column: str, known: list[str]) -> list[str | None]:
    asked = set(map(fold, table[column].labels))
    unknown = [label for label in table[column].labels if fold(label) not in map(fold, known)]
    remedy = f"Use one of {listing(known)}, or give --category."
    table.refuse(table[column].holds(unknown), column, "the run has no category {}", remedy)
    return [name for name in known if fold(name) in asked]


def _rows_of(table: Table, category: str | None) -> Table:
    if not (category and (column := table.find("category"))):
        return table
    rows = table[column].holds([label for label in table[column].labels if fold(label) == fold(category)])
    if not rows.any():
        raise ShortlistError(f"{table.name} has no row of the category {category!r}. Add some, or name another.")
    return table.take(rows)
