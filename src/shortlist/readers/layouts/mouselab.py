"""MouselabWEB's unpacked or processed events, as board events."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from shortlist.data.quantities import number_label
from shortlist.readers.columns import Column, combine, differs_within, first_rows
from shortlist.readers.formats.source import read_table
from shortlist.readers.log import Log
from shortlist.readers.options import ReadOptions
from shortlist.readers.schema.privacy import stand_ins
from shortlist.readers.schema.tasks import ids
from shortlist.readers.table import Table
from shortlist.runtime.arrays import Floats, Ints
from shortlist.runtime.errors import ShortlistError, listing, option
from shortlist.runtime.text import fold

_PROCESSED = ("boxname", "boxin", "boxtime")
_DELAY = re.compile(r"(?:.*\W)?d=([0-9]{1,9})\b.*")


def is_mouselab(table: Table) -> bool:
    return any(all(map(table.find, ("expname", *names))) for names in (("event", "name", "time"), _PROCESSED))


def _unpacked(table: Table) -> Table:
    """The processed export has a row per look, which began at `boxin` and lasted `boxtime`. Those are two events."""
    name, start, length = map(table.require, _PROCESSED)
    starts, lengths = table.numbers(start), table.numbers(length)
    table.refuse(lengths < 0, length, "{} is a negative time", "Correct the cell or delete the row.")
    looks = np.flatnonzero(~np.isnan(lengths))
    if event := table.find("event"):
        looks = looks[~table[event].holds(label for label in table[event].labels if _event(label) == "click")[looks]]
    table.refuse(np.isnan(starts) & ~np.isnan(lengths), start, "the cell is empty", "Fill it in or delete the row.")
    if not len(looks):
        raise ShortlistError(f"{table.name} has no look with a {length!r}. Export the events again.")
    looks = looks[np.argsort(starts[looks], kind="stable")]
    rows, closes = np.repeat(looks, 2), np.tile([0, 1], len(looks))
    times = Column.of(map(number_label, starts[rows] + closes * lengths[rows]))
    events = table.take(rows).without(filter(None, map(table.find, ("event", "name", "time"))))
    columns = {"event": Column.coded(closes, ["mouseover", "mouseout"]), "name": events[name], "time": times}
    return replace(events.with_columns(columns), typed=table.typed | {"time"})


def board_events(table: Table, options: ReadOptions, log: Log) -> pd.DataFrame:
    """`options.design` maps each box's `name` to a `product` and an `attribute`. A button has no attribute."""
    table = _unpacked(table) if all(map(table.find, _PROCESSED)) else table
    name, board = table.require("name"), table.require("expname")
    events = table[table.require("event")].relabel(map(_event, table[table.require("event")].labels))
    if options.design is None:
        boxes = sorted(table[name].take(events.holds(["open"])).values)
        raise ShortlistError(
            f"{table.name} is a MouselabWEB log. With {option('design', 'FILE')}, give a table with the columns name, "
            f"product and attribute, and a row for each of its boxes: {listing(boxes, 20)}."
        )
    people = ids(table, table.require(options.columns.get("respondent", "subject")))
    page = combine(people.codes, ids(table, board).codes)
    if record := table.find("id"):
        remedy = "Delete one visit, or give it another expname."
        table.refuse(differs_within(table[record].codes, page), record, "the subject saw this page before", remedy)
    times = table.numbers(table.require("time"))
    order = np.argsort(page, kind="stable")
    table, page, people, events = table.take(order), page[order], people.take(order), events.take(order)
    table.refuse(np.isnan(times[order]), table.require("time"), "the cell is empty", "Fill it in or delete the row.")
    times = _forward(times[order], page, log)

    boxes_table = read_table(options.design)
    product, attribute, category = _look_up(table, boxes_table, table[name])
    choice = table[table.require("choice")] if table.find("choice") else ids(table, None)
    looks = events.holds(["open", "close"])
    buttons = {fold(label) for label in (*choice.values, *boxes_table[boxes_table.require("product")].values)}
    is_button = table[name].holds(label for label in table[name].labels if fold(label) in buttons)
    remedy = f"Add it to {boxes_table.name}: with a product and an attribute, or with no attribute if it is a button."
    table.refuse(looks & pd.isna(product) & ~is_button, name, "the box {} is not in the map", remedy)
    looks &= pd.notna(attribute) & (attribute != "")
    if not looks.any():
        raise ShortlistError(f"{table.name} shows no box of {boxes_table.name} opening. Export the unpacked events.")
    log.leave_out_rows(table, ~looks, "events that are not a box opening or closing")

    delays = np.zeros(len(table), np.int64)
    if value := table.find("value"):
        stated = [int(match[1]) if (match := _DELAY.fullmatch(label)) else 0 for label in table[value].labels]
        delays = np.array(stated)[table[value].codes] * events.holds(["open"])
    # The choice is the one that was submitted, at the last click on a button or else at the page's last event.
    clicks = events.holds(["click"]) & (is_button | (attribute == ""))
    last = len(table) - 1 - first_rows(page[::-1])
    np.put(last, page[clicks], np.flatnonzero(clicks))
    chose = last[~choice.empty[last]]
    chosen = _look_up(table, boxes_table, choice)[0]
    rows = np.concatenate([np.flatnonzero(looks), chose])
    is_choice = np.arange(len(rows)) >= looks.sum()
    columns = {
        "respondent": people.relabel(stand_ins(people.labels)).text[rows],
        "category": pd.Series(category).groupby(page).transform("first").to_numpy()[rows],
        "board": table[board].text[rows],
        "event": np.where(is_choice, "choose", events.text[rows]),
        "product": np.where(is_choice, np.where(pd.isna(chosen), choice.text, chosen)[rows], product[rows]),
        "attribute": np.where(is_choice, "", attribute[rows]),
        "time_ms": times[rows],
        "delay_ms": np.where(is_choice, 0, delays[rows]),
    }
    # The column `condnum` only sets the order in which the boxes are laid out.
    if condition := table.find("condition"):
        columns["condition"] = table[condition].text[rows]
    for kept in map(table.require, options.keep):
        if fold(kept) == "ip":
            raise ShortlistError(f"The column 'ip' is never carried over. Take it out of {option('keep')}.")
        columns[kept] = table[kept].text[rows]
    log.note(f"Respondents: {len(people.labels):,}. Board visits: {page.max() + 1:,}. Events: {len(rows):,}.")
    return pd.DataFrame(columns).iloc[np.argsort(rows, kind="stable")].dropna(axis=1, how="all").reset_index(drop=True)


def _event(label: str) -> str:
    endings = {"over": "open", "out": "close", "click": "click"}
    return next((event for ending, event in endings.items() if fold(label).endswith(ending)), "")


def _forward(times: Floats, page: Ints, log: Log) -> Floats:
    """Version 1 subtracts each delay, so its clock steps back when a box is left early. Such a step takes no time."""
    back = np.minimum(np.diff(times, prepend=0), 0) * (np.diff(page, prepend=-1) == 0)
    if count := np.count_nonzero(back):
        log.note(f"The clock runs backwards, as in version 1, in {count:,} of the steps. Those count as 0 ms.")
    lost = np.cumsum(back)
    return np.asarray(times - lost + lost[first_rows(page)][page])


def _look_up(table: Table, boxes: Table, names: Column) -> list[np.ndarray[tuple[int], np.dtype[np.object_]]]:
    """The product, attribute and category of each row's name, or None. A map with `board` differs by page."""
    own_board = boxes.find("board", "expname")
    keys = [boxes[boxes.require("name", "box")].text, boxes[own_board].text if own_board else [""] * len(boxes)]
    index = pd.MultiIndex.from_arrays(keys)
    boxes.refuse(index.duplicated(), boxes.require("name", "box"), "{} is also on an earlier row", "List it once.")
    pages = table[table.require("expname")].text if own_board else [""] * len(table)
    found = index.get_indexer(pd.MultiIndex.from_arrays([names.text, pages]))
    columns = (boxes.require("product"), boxes.require("attribute"), boxes.find("category"))
    return [np.append(boxes[name].text if name else [None] * len(boxes), [None])[found] for name in columns]
