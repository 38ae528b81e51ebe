"""Equation 1 of Hauser et al. (2010), as a cost for each row that a rule passes."""

import numpy as np

from shortlist.data.panel import Panel
from shortlist.runtime.arrays import Floats

# Small enough that the sample, over a thousand profiles, never outweighs a tenth of an answer.
TIE_BREAKING = 1e-4


def row_costs(data: Panel, sample_shrinkage: float) -> Floats:
    """(1 − 2y) + γM·H·(1 − 2m) for each row, where `sample_shrinkage` is γM·H."""
    return np.asarray(1 - 2 * data.chosen + sample_shrinkage * (1 - 2 * sample_shares(data)[data.tasks.row_profile]))


def sample_shares(data: Panel) -> Floats:
    """The share of the sample who consider each profile.

    Those who did not see a profile are counted at the rate that its levels suggest from the rows that they did see.
    """
    profiles, shown = data.tasks.profiles, data.tasks.row_profile
    seen = np.bincount(shown, minlength=len(profiles))
    considered = np.bincount(shown, data.chosen, len(profiles))
    unseen = np.maximum(np.count_nonzero(np.diff(data.task_starts)) - seen, 0)
    if not unseen.any():
        return considered / seen
    overall = (considered.sum() + 0.5) / (seen.sum() + 1)
    odds = np.full(len(profiles), overall / (1 - overall))
    for attribute, codes in zip(profiles.attributes, profiles.codes.T, strict=True):
        count = len(attribute.levels)
        groups = 1 + (codes * min(count, 16) // count if attribute.kind == "numeric" else codes)
        rates = (np.bincount(groups, considered) + 10 * overall) / (np.bincount(groups, seen) + 10)
        odds *= (rates / (1 - rates) * (1 - overall) / overall)[groups]
    return np.asarray((considered + unseen * odds / (1 + odds)) / (seen + unseen))
