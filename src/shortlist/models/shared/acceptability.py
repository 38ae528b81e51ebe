"""Acceptable levels, which the disjunctive, conjunctive and subset models of both families estimate."""

import numpy as np

from shortlist.data.attributes import Attribute
from shortlist.models.shared.levels import LevelGrid
from shortlist.rules.screens import EVERYTHING, NOTHING, AnyOf, AtLeast, Condition, Pattern, Rule
from shortlist.runtime.arrays import Bools, Ints
from shortlist.runtime.errors import ShortlistError

# An ordered or numeric attribute with more levels is cut into this many runs of neighbours.
MOST_STEPS = 24


def subset_levels(attributes: tuple[Attribute, ...]) -> LevelGrid:
    """Where an attribute has an order, a rule accepts one end of its bands."""
    return LevelGrid.banded(attributes, MOST_STEPS)


def subset_rules(levels: LevelGrid, accepted: Bools, required: Ints | int) -> list[Rule]:
    """For each row of `accepted`, the rule that `required` attributes are at an accepted level."""
    counts = np.add.reduceat(accepted, levels.starts[:-1], axis=1, dtype=np.int64)
    always = counts == np.diff(levels.starts)
    conditions: list[list[Condition]] = [[] for _ in accepted]
    for column, attribute in enumerate(levels.attributes):
        people = np.flatnonzero((counts[:, column] > 0) & ~always[:, column])
        distinct, which = np.unique(accepted[people, levels.span(column)], axis=0, return_inverse=True)
        made = [Condition.accepting(attribute, row[levels.bands[column]]) for row in distinct]
        for person, index in zip(people.tolist(), which.ravel().tolist(), strict=True):
            conditions[person].append(made[index])
    return list(map(_at_least, (required - always.sum(axis=1)).tolist(), map(tuple, conditions)))


def _at_least(count: int, conditions: tuple[Condition, ...]) -> Rule:
    if count <= 0:
        return EVERYTHING
    if count > len(conditions):
        return NOTHING
    if count == len(conditions):
        return AnyOf((Pattern(conditions),))
    if count == 1:
        return AnyOf(tuple(Pattern((condition,)) for condition in conditions))
    return AtLeast(count, conditions)


def checked_size(min_acceptable: int, n_attributes: int) -> int:
    if not 1 <= min_acceptable <= n_attributes:
        raise ShortlistError(f"min_acceptable must be from 1 to the {n_attributes} attributes, not {min_acceptable}.")
    return min_acceptable
