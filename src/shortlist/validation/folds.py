"""Folds for cross-validation."""

import numpy as np

from shortlist.data.panel import Panel
from shortlist.runtime.arrays import Ints


def task_folds(panel: Panel, count: int, seed: int = 0) -> Ints:
    """The fold of each task, from 0 to `count` - 1.

    Each respondent's tasks spread evenly over the folds. People who saw the same profiles share their folds,
    so a profile that is left out is new to the whole sample, as a held-out one is.
    """
    tasks = panel.tasks
    shuffled = np.random.default_rng(seed).permutation(len(tasks.profiles))[tasks.row_profile[tasks.starts[:-1]]]
    order = np.argsort(tasks.person.astype(np.int64) * len(tasks.profiles) + shuffled, kind="stable")
    first = panel.task_starts[tasks.person]
    folds = np.empty(len(tasks), np.int64)
    # People start at different folds, so that those with few tasks do not crowd the first ones.
    folds[order] = (np.arange(len(tasks)) - first + shuffled[order][first]) % count
    return folds
