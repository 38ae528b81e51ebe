"""Acceptable levels, which the disjunctive, conjunctive and subset models of both families estimate."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shortlist.data.attributes import Attribute
from shortlist.data.profiles import Profiles
from shortlist.rules.screens import EVERYTHING, NOTHING, AnyOf, AtLeast, Condition, Pattern, Rule
from shortlist.runtime.arrays import Bools, Ints, starts_of
from shortlist.runtime.errors import ShortlistError

# An ordered or numeric attribute with more levels is cut into this many runs of neighbours.
MOST_STEPS = 24


@dataclass(frozen=True)
class Levels:
    """All attributes' levels, numbered in one row. On an `ordered` attribute a rule accepts one end."""

    attributes: tuple[Attribute, ...]

    @cached_property
    def ordered(self) -> Bools:
        return np.array([attribute.kind != "nominal" for attribute in self.attributes])

    @cached_property
    def starts(self) -> Ints:
        counts = np.array([len(attribute.levels) for attribute in self.attributes])
        return starts_of(np.where(self.ordered, np.minimum(counts, MOST_STEPS), counts))

    def __len__(self) -> int:
        return int(self.starts[-1])

    def numbers(self, position: int) -> Ints:
        """The number of each tested level of one attribute."""
        count = len(self.attributes[position].levels)
        first, end = self.starts[position : position + 2]
        return np.asarray(first + np.arange(count) * (end - first) // count)

    def codes(self, profiles: Profiles) -> Ints:
        """Each profile's level numbers, with `len(self)` where an attribute is not shown."""
        codes = np.empty(profiles.codes.shape, np.int32)
        for position in range(len(self.attributes)):
            codes[:, position] = np.append(self.numbers(position), len(self))[profiles.codes[:, position]]
        return codes

    def labels(self) -> list[str]:
        """A run of neighbours goes by its highest level."""
        return list(
            {
                number: f"{attribute.name}: {level}"
                for position, attribute in enumerate(self.attributes)
                for number, level in zip(self.numbers(position), attribute.levels, strict=True)
            }.values()
        )

    def rules(self, accepted: Bools, required: Ints | int) -> list[Rule]:
        """For each row of `accepted`, the rule that `required` attributes are at an accepted level."""
        counts = np.add.reduceat(accepted, self.starts[:-1], axis=1, dtype=np.int64)
        always = counts == np.diff(self.starts)
        conditions: list[list[Condition]] = [[] for _ in accepted]
        for position, attribute in enumerate(self.attributes):
            people = np.flatnonzero((counts[:, position] > 0) & ~always[:, position])
            first, end = self.starts[position : position + 2]
            distinct, which = np.unique(accepted[people, first:end], axis=0, return_inverse=True)
            made = [Condition.accepting(attribute, row[self.numbers(position) - first]) for row in distinct]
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
