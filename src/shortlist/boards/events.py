"""From raw information-board events to looks and choices."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from shortlist.readers.columns import Column, combine, differs_within, first_rows
from shortlist.readers.schema.privacy import stand_ins
from shortlist.readers.schema.tasks import ids
from shortlist.readers.table import Table
from shortlist.runtime.arrays import Bools, Floats, Ints
from shortlist.runtime.text import fold

TRIAL = ["respondent", "category", "board"]
BOARD = ["category", "board"]


@dataclass(frozen=True, eq=False)
class Search:
    """What people did on the boards. A trial is one respondent's visit to one board.

    `trials` has a row each: the ids, `condition`, `delay_ms`, `chosen` and `decision_seconds`.
    `looks` has `trial` (a row of those), `product`, `attribute`, `start_ms` and `ms`, in the order that they happened.
    `touched` lists each board's products and attributes, as far as any event names them.
    """

    trials: pd.DataFrame
    looks: pd.DataFrame
    touched: pd.DataFrame
    notes: tuple[str, ...]


def read_search(table: Table, by: str | None, min_look_ms: float) -> Search:
    """A look lasts from the end of the opening delay until the box closes, and counts if that exceeds `min_look_ms`."""
    names = {role: table.require(role) for role in ("respondent", "event", "product", "attribute", "time_ms")}
    events = table[names["event"]].relabel(map(fold, table[names["event"]].labels))
    opens, closes, chooses = (events.holds([kind]) for kind in ("open", "close", "choose"))
    table.refuse(~(opens | closes | chooses), names["event"], "{} is not an event", "Write open, close or choose.")
    time = table.numbers(names["time_ms"])
    delay = np.nan_to_num(table.numbers(name)) if (name := table.find("delay_ms")) else np.zeros(len(table))
    table.refuse(delay < 0, name, "{} is a negative delay", "Write 0 for none.")
    for role, empty in (
        ("respondent", table[names["respondent"]].empty),
        ("product", table[names["product"]].empty),
        ("attribute", table[names["attribute"]].empty & ~chooses),
        ("time_ms", ~np.isfinite(time)),
    ):
        table.refuse(empty, names[role], "the cell is empty", "Fill it in or delete the row.")

    people = table[names["respondent"]]
    keys = [people.relabel(stand_ins(people.labels)).sorted(), *(labels_of(table, name) for name in BOARD)]
    product, attribute = labels_of(table, "product"), labels_of(table, "attribute")
    trial = combine(*(column.codes for column in keys))
    box = combine(product.codes, attribute.codes)
    first = first_rows(trial)
    trials = pd.DataFrame({name: column.labels[column.codes[first]] for name, column in zip(TRIAL, keys, strict=True)})
    spans = pd.DataFrame({"time": time, "delay": delay}).groupby(trial).agg({"time": ["min", "max"], "delay": "max"})
    began, ended, longest_delay = spans.to_numpy().T
    trials["condition"] = _conditions(table, by, trial, longest_delay)
    trials["delay_ms"] = longest_delay
    final = np.flatnonzero(chooses)
    final = final[np.lexsort((product.codes[final], time[final]))]
    chosen = np.full(len(trials), "", object)
    chosen[trial[final]] = product.labels[product.codes[final]]
    trials["chosen"], trials["decision_seconds"] = chosen, (ended - began) / 1000

    rows, ends, unclosed = _openings(trial, box, time, opens, closes)
    ms = (ends - time[rows] - delay[rows]).round(6)
    kept = ms > min_look_ms
    rows, ms = rows[kept], ms[kept]
    looks = pd.DataFrame(
        {
            "trial": trial[rows],
            "product": _categorical(product, rows),
            "attribute": _categorical(attribute, rows),
            "start_ms": time[rows] + delay[rows],
            "ms": ms,
        }
    )
    seen = first_rows(combine(keys[1].codes, keys[2].codes, box))
    touched = zip((*BOARD, "product", "attribute"), (*keys[1:], product, attribute), strict=True)
    notes = [
        f"{len(rows):,} of {len(kept):,} openings count as looks: "
        f"they showed their value for more than {min_look_ms:g} ms after the delay."
    ]
    if unclosed:
        notes.append(f"{unclosed:,} openings were never closed, and were taken to last until the next event.")
    if unfinished := np.count_nonzero(chosen == ""):
        notes.append(f"{unfinished:,} of {len(trials):,} visits to a board have no choose event.")
    boxes = pd.DataFrame({name: column.labels[column.codes[seen]] for name, column in touched})
    return Search(trials, looks, boxes, tuple(notes))


def labels_of(table: Table, name: str) -> Column:
    """A column in natural order, each label in its commonest spelling. Blanks if the table lacks it."""
    if (found := table.find(name)) is None:
        return ids(table, None)
    column = table[found]
    commonest = {fold(label): label for _, label in sorted(zip(column.counts.tolist(), column.labels, strict=True))}
    return column.relabel(commonest[fold(label)] for label in column.labels).sorted()


def _categorical(column: Column, rows: Ints) -> pd.Categorical:
    return pd.Categorical.from_codes(column.codes[rows], pd.Index(column.labels))


def _conditions(table: Table, by: str | None, trial: Ints, delays: Floats) -> list[str]:
    """The column `by`, or else `condition`, or else the delay."""
    name = table.require(by) if by else table.find("condition")
    if name is None or name == table.find("delay_ms") or not table[name].values:
        return [f"{delay:g} ms" for delay in delays]
    column = labels_of(table, name)
    remedy = "Give all of a respondent's events on a board one value."
    table.refuse(differs_within(column.codes, trial), name, "{} differs from the board's earlier rows", remedy)
    return [label or "(blank)" for label in column.labels[column.codes[first_rows(trial)]]]


def _openings(trial: Ints, box: Ints, time: Floats, opens: Bools, closes: Bools) -> tuple[Ints, Floats, int]:
    """The rows that open a box, in order of time; when each ends; and how many had no close of their own."""
    rows = np.flatnonzero(opens | closes)
    rows = rows[np.lexsort((opens[rows], time[rows], box[rows], trial[rows]))]
    place = combine(trial[rows], box[rows])
    paired = (np.diff(place) == 0) & opens[rows[:-1]] & closes[rows[1:]]
    ends = np.full(len(time), np.nan)
    ends[rows[:-1][paired]] = time[rows[1:][paired]]
    # Events in one instant may sort either way, so a box with a close for every open is paired by counting.
    whole = rows[(np.bincount(place, np.where(opens[rows], 1, -1)) == 0)[place]]
    ends[whole[opens[whole]]] = time[whole[closes[whole]]]

    rows = np.flatnonzero(~closes)
    rows = rows[np.lexsort((box[rows], ends[rows], time[rows], trial[rows]))]
    following = np.append(np.where(np.diff(trial[rows]) == 0, time[rows[1:]], time[rows[:-1]]), time[rows[-1:]])
    rows, following = rows[opens[rows]], following[opens[rows]]
    unclosed = np.isnan(ends[rows])
    return rows, np.where(unclosed, following, ends[rows]), int(unclosed.sum())
