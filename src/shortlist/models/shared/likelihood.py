"""The logit probability of an answer, for the models that are not sampled."""

import numpy as np

from shortlist.data.tasks import Tasks
from shortlist.runtime.arrays import Floats


def chance(log_odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def choice_shares(utility: Floats, tasks: Tasks) -> Floats:
    """The logit probability of each row, where none has utility 0. Rows run along the last axis."""
    if tasks.kind == "consideration":
        return chance(utility)
    firsts, none = tasks.starts[:-1], np.where(tasks.has_none, 0.0, -np.inf).astype(utility.dtype)
    top = np.maximum(np.maximum.reduceat(utility, firsts, axis=-1), none)
    weights = np.exp(utility - top[..., tasks.row_task])
    return np.asarray(weights / (np.add.reduceat(weights, firsts, axis=-1) + np.exp(none - top))[..., tasks.row_task])
