"""The worst picks and would-buy answers that follow a choice, as plain picks in the one task layout."""

from dataclasses import replace

import numpy as np

from shortlist.data.panel import NOT_ASKED, Panel
from shortlist.data.profiles import Profiles
from shortlist.data.tasks import Tasks
from shortlist.runtime.arrays import Ints, starts_of


def first_answers(panel: Panel) -> Panel:
    return replace(panel, worst=None, would_buy=None) if panel.second_answers else panel


def tasks_with_worst(panel: Panel) -> Ints:
    """The worst of a pair follows from its best, and so is no answer."""
    tasks = panel.tasks
    if panel.worst is None:
        return np.empty(0, np.int64)
    marked = tasks.row_task[panel.worst]
    return np.asarray(marked[(np.diff(tasks.starts) - (panel.picked >= 0))[marked] > 1])


def tasks_with_would_buy(panel: Panel) -> Ints:
    return np.empty(0, np.int64) if panel.would_buy is None else np.flatnonzero(panel.would_buy != NOT_ASKED)


def rows_for_worst(panel: Panel) -> Ints:
    """The alternatives that the best pick left, in the tasks with a worst pick."""
    rows = panel.tasks.rows_of(tasks_with_worst(panel))
    return rows[~panel.chosen[rows]]


def asking_worst(tasks: Tasks, rows: Ints) -> Tasks:
    """Which is the worst of these rows, in each task that has some of them?"""
    asked, sizes = np.unique(tasks.row_task[rows], return_counts=True)
    shown, always = tasks.row_profile[rows], np.ones(len(asked), bool)
    return Tasks("choice", tasks.profiles, shown, starts_of(sizes), tasks.person[asked], ~always, always)


def worst_picks(panel: Panel) -> Panel:
    """Each worst pick, as a task of the `rows_for_worst`."""
    asked, rows = tasks_with_worst(panel), rows_for_worst(panel)
    tasks = asking_worst(panel.tasks, rows)
    picked = np.zeros(0, bool) if panel.worst is None else panel.worst[rows]
    return Panel(panel.sample, tasks.compact(), picked, panel.holdout[asked], panel.task_ids[asked])


def purchases(panel: Panel) -> Panel:
    """Each would-buy answer, as a yes or no to the product that was chosen."""
    asked = tasks_with_would_buy(panel)
    tasks = Tasks.singles(panel.tasks.profiles, panel.tasks.row_profile[panel.picked[asked]], panel.tasks.person[asked])
    bought = np.zeros(0, bool) if panel.would_buy is None else panel.would_buy[asked] == 1
    return Panel(panel.sample, tasks, bought, panel.holdout[asked], panel.task_ids[asked])


def as_market(panel: Panel) -> Panel:
    """The same tasks as a market would put them: whoever would not buy their best product chose none.

    So the answer is about the whole task, and not the chosen product alone. That also cross-validates better.
    """
    if panel.would_buy is None:
        return first_answers(panel)
    tasks = replace(panel.tasks, has_none=panel.tasks.has_none | (panel.would_buy != NOT_ASKED))
    chosen = panel.chosen & (panel.would_buy != 0)[tasks.row_task]
    return replace(first_answers(panel), tasks=tasks, chosen=chosen, none_ids=None)


def unfolded(panel: Panel) -> Panel:
    """Picks whose likelihoods multiply to that of all the answers.

    Under a logit, which product is best says nothing of whether it beats none. So a best product that would be
    bought is one pick over the rest and none. One that would not is a pick of none, and then a pick without none.
    """
    if not panel.second_answers:
        return panel
    parts = [as_market(panel), worst_picks(panel)]
    if panel.would_buy is not None:
        parts.append(first_answers(panel).take_tasks(panel.would_buy == 0))
    return joined(parts)


def joined(parts: list[Panel]) -> Panel:
    """One sample's picks from several panels, person by person. The profiles are those of each part in turn."""
    each = [part.tasks for part in parts]
    offsets = starts_of(np.array([len(own.profiles) for own in each]))
    asks_worst = np.concatenate([own.direction < 0 for own in each])
    tasks = Tasks(
        "choice",
        Profiles(parts[0].attributes, np.vstack([own.profiles.cells for own in each])),
        np.concatenate([own.row_profile + offset for own, offset in zip(each, offsets, strict=False)]),
        starts_of(np.concatenate([np.diff(own.starts) for own in each])),
        np.concatenate([own.person for own in each]),
        np.concatenate([own.has_none for own in each]),
        asks_worst if asks_worst.any() else None,
    )
    order = np.argsort(tasks.person, kind="stable")
    return Panel(
        parts[0].sample,
        tasks.take(order),
        np.concatenate([part.chosen for part in parts])[tasks.rows_of(order)],
        np.concatenate([part.holdout for part in parts])[order],
        np.concatenate([part.task_ids for part in parts])[order],
    )
