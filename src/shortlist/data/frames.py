"""Panels and their predictions as long tables."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shortlist.data.attributes import Attribute
from shortlist.data.panel import NOT_ASKED, SIMULATED_MARK, Panel
from shortlist.data.tasks import Tasks
from shortlist.runtime.arrays import Bools, Floats
from shortlist.runtime.errors import ShortlistError


def long_table(panel: Panel, categorical: bool = False) -> pd.DataFrame:
    """The panel in the layout that Shortlist reads, with a row for each none option.

    `categorical` holds the levels as codes, which takes a tenth of the memory but is less handy to edit.
    """
    tasks = panel.tasks
    table = _id_columns(panel)
    shown = lines(tasks, tasks.row_profile, -1)
    for attribute, cells in zip(panel.attributes, tasks.profiles.cells.T, strict=True):
        # The last cell, which shows nothing, serves the none rows.
        codes, distinct = pd.factorize(np.append(cells, np.nan), use_na_sentinel=False)
        levels = pd.Categorical([attribute.label(cell) for cell in distinct]).take(codes).take(shown)
        table[attribute.name] = levels if categorical else levels.categories.array.take(levels.codes)
    answer = "chosen" if panel.kind == "choice" else "considered"
    table[answer] = lines(tasks, panel.chosen, panel.picked < 0).astype(np.int8)
    if panel.worst is not None:
        table["worst"] = lines(tasks, panel.worst, False).astype(np.int8)
    if panel.would_buy is not None:
        bought = lines(tasks, np.where(panel.chosen, panel.would_buy[tasks.row_task], NOT_ASKED), NOT_ASKED)
        table["would_buy"] = pd.arrays.IntegerArray(bought.astype(np.int8), bought == NOT_ASKED)
    if _none_lines(tasks).any():
        table["none"] = lines(tasks, np.zeros(tasks.n_rows, np.int8), 1)
    if panel.ranks is not None:
        table["rank"] = pd.arrays.IntegerArray(panel.ranks.astype(np.int64), panel.ranks == 0)
    if panel.holdout.any():
        table["holdout"] = _per_task(tasks, panel.holdout).astype(np.int8)
    person = _per_task(tasks, tasks.person)
    if (panel.sample.weights != 1).any():
        table["sample_weight"] = panel.sample.weights[person]
    for name, values in panel.sample.variables.items():
        table[str(name)] = values.array.take(person)
    return marked_simulated(pd.DataFrame(table)) if panel.sample.simulated else pd.DataFrame(table)


def with_numbers(table: pd.DataFrame, attributes: tuple[Attribute, ...]) -> pd.DataFrame:
    """A table of labels, with numbers for the levels that are bare numbers. Those with a unit keep it."""
    bare = (own for own in attributes if np.array_equal(pd.to_numeric(own.levels, errors="coerce"), own.values))
    return table.assign(**{own.name: pd.to_numeric(table[own.name].astype(object)) for own in bare})


def with_orders(table: pd.DataFrame, attributes: tuple[Attribute, ...]) -> pd.DataFrame:
    """The same with its ordered attributes marked as such, and what was not shown as missing."""
    shown = {own.name: table[own.name].mask(table[own.name] == "") for own in attributes}
    orders = {own.name: pd.CategoricalDtype([*own.levels], True) for own in attributes if own.kind == "ordered"}
    return table.assign(**shown).astype(orders)


def as_given(panel: Panel, table: pd.DataFrame) -> pd.DataFrame:
    """A table with the panel's lines, set out as the table that it was read from, if it was."""
    if (origin := panel.origin) is None:
        return table
    return origin.restored(table, lines(panel.tasks, origin.rows, origin.nones))


def per_row(panel: Panel, values: Collection[float]) -> Floats:
    """The other way round: a value for each line of the user's table, with or without those of none, as one per row."""
    tasks, origin = panel.tasks, panel.origin
    if origin and isinstance(values, pd.Series):
        labels, given = origin.index[origin.rows], values.to_numpy(np.float64, na_value=np.nan)
        if values.index.equals(origin.index) and pd.Index(origin.rows).is_unique:
            return given[origin.rows]
        is_unique = values.index.is_unique and labels.is_unique
        if is_unique and (found := values.index.get_indexer(labels)).min(initial=0) >= 0:
            return given[found]
        in_order = (origin.index[np.sort(own)] for own in (origin.rows, lines(tasks, origin.rows, origin.nones)))
        if not any(map(values.index.equals, (pd.RangeIndex(len(values)), *in_order))):
            raise ShortlistError(
                "The index of these probabilities does not line up with the answers'. Give each row of the answers a "
                "label of its own, as reset_index does, or give an array in their order."
            )
    numbers, is_row = np.asarray(values, np.float64), lines(tasks, np.ones(tasks.n_rows, bool), False)
    positions = lines(tasks, origin.rows, origin.nones) if origin else np.arange(len(is_row))
    if numbers.shape != is_row.shape:
        positions, is_row = positions[is_row], is_row[is_row]
    if numbers.shape != is_row.shape:
        raise ShortlistError(f"Give one probability per row: {tasks.n_rows} rows, not {numbers.shape}.")
    return np.asarray(numbers[np.argsort(np.argsort(positions, kind="stable"))[is_row]])


def marked_simulated(table: pd.DataFrame) -> pd.DataFrame:
    column, word = SIMULATED_MARK
    return table.assign(**{column: pd.Categorical.from_codes(np.zeros(len(table), np.int8), pd.Index([word]))})


def prediction_table(panel: Panel, probabilities: Floats) -> pd.DataFrame:
    """Each row's ids, `probability` and `predicted`, with a row for each none option."""
    tasks = panel.tasks
    predicted = predicted_rows(tasks, probabilities)
    none_predicted = np.bincount(tasks.row_task[predicted], minlength=len(tasks)) == 0
    table = _id_columns(panel)
    table["probability"] = lines(tasks, probabilities, tasks.none_probability(probabilities))
    table["predicted"] = lines(tasks, predicted, none_predicted).astype(np.int8)
    return pd.DataFrame(table)


def predicted_rows(tasks: Tasks, probabilities: Floats) -> Bools:
    """The likeliest answer to each task, per row: a task with no such row goes to none. The first wins a tie."""
    if tasks.kind == "consideration":
        return probabilities > 0.5
    best = np.maximum.reduceat(probabilities, tasks.starts[:-1])
    rows = np.where(probabilities == best[tasks.row_task], np.arange(tasks.n_rows), tasks.n_rows)
    first = np.minimum.reduceat(rows, tasks.starts[:-1])
    predicted = np.zeros(tasks.n_rows, bool)
    predicted[first[best >= tasks.none_probability(probabilities)]] = True
    return predicted


def _id_columns(panel: Panel) -> dict[str, Any]:
    tasks = panel.tasks
    respondent = pd.array(panel.sample.ids, dtype="str").take(_per_task(tasks, tasks.person))
    if panel.kind == "consideration":
        return {"respondent": respondent, "profile": panel.task_ids}
    position = np.arange(tasks.n_rows) - tasks.starts[tasks.row_task]
    numbers = np.arange(1, position.max(initial=0) + 3).astype(str).astype(object)
    row_ids = numbers[position] if panel.row_ids is None else panel.row_ids
    none_ids = numbers[np.diff(tasks.starts)] if panel.none_ids is None else panel.none_ids
    return {
        "respondent": respondent,
        "task": _per_task(tasks, panel.task_ids),
        "alternative": lines(tasks, row_ids, none_ids),
    }


def _none_lines(tasks: Tasks) -> Bools:
    return tasks.has_none & (tasks.kind == "choice")


def lines(tasks: Tasks, for_rows: NDArray[Any], for_none: Any) -> NDArray[Any]:
    """A column of the table: the rows' values, and after each task that offers none, that option's value."""
    offered = _none_lines(tasks)
    return np.insert(for_rows, tasks.starts[1:][offered], np.broadcast_to(for_none, len(tasks))[offered])


def _per_task(tasks: Tasks, values: NDArray[Any]) -> NDArray[Any]:
    return np.repeat(values, np.diff(tasks.starts) + _none_lines(tasks))
