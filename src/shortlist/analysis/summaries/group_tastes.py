"""Where known groups of respondents differ in what they like.

The test is on plain counts of answers. A model whose prior knows the groups pulls their members apart a little even
when nothing is there, and its shrunken estimates would make that look certain.
"""

from dataclasses import dataclass

import numpy as np

from shortlist.data.panel import Panel
from shortlist.models.segmentation.tastes import taste_grid
from shortlist.runtime.arrays import Bools
from shortlist.validation.differences import excesses


@dataclass(frozen=True)
class GroupTaste:
    """The share of the products with this level that the group accepted or chose, and the same for everyone else."""

    group: str
    level: str
    inside: float
    outside: float


def group_tastes(data: Panel, groups: dict[str, Bools]) -> list[GroupTaste]:
    """The levels that a group favours more than others do, where that holds up. The clearest come first."""
    if not groups:
        return []
    grid, person, weights = taste_grid(data.attributes), data.tasks.row_person.astype(np.int64), data.sample.weights
    shown, liked = np.zeros((2, data.n_people * (len(grid) + 1)))
    for codes in grid.codes(data.tasks.profiles).T:
        cells = person * (len(grid) + 1) + codes[data.tasks.row_profile]
        shown += np.bincount(cells, minlength=len(shown))
        liked += np.bincount(cells, data.chosen, len(shown))
    shown, liked = (counts.reshape(data.n_people, -1)[:, :-1] for counts in (shown, liked))
    # Beyond each person's own rate, so that saying yes more readily is not taken for a taste.
    rates = np.bincount(person, data.chosen, data.n_people) / np.maximum(np.diff(data.row_starts), 1)
    lifts, members = (liked - rates[:, None] * shown) / np.maximum(shown, 1), np.array(list(groups.values()))
    found = []
    for excess in excesses(lifts, members, weights):
        sides = weights * np.array([members[excess.group], ~members[excess.group]])
        seen = sides @ shown[:, excess.trait]
        inside, outside = sides @ liked[:, excess.trait] / np.where(seen, seen, np.nan)
        if inside > outside:
            found.append(GroupTaste(list(groups)[excess.group], grid.labels[excess.trait], inside, outside))
    return found
