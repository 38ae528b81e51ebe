"""Must-haves and unacceptables: the levels that nothing else about a product can make up for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from operator import and_, or_

import numpy as np
import pandas as pd

from shortlist.analysis.summaries.inclusion import distinct_rules
from shortlist.data.attributes import Attribute
from shortlist.models.base import Fit
from shortlist.rules.screens import AnyOf, Condition, Rule
from shortlist.runtime.arrays import Bools, Floats

Level = tuple[Attribute, int]


@dataclass(frozen=True, eq=False)
class Requirements:
    """The chance that each level is a must-have, and that it is unacceptable, as (respondents, levels).

    A level is unacceptable if no product that has it passes a respondent's rule, and a must-have if it is the only
    acceptable level of its attribute. A rule that passes nothing singles out no level, so it has neither.
    """

    levels: list[Level]
    must_have: Floats
    unacceptable: Floats
    weights: Floats

    @classmethod
    def of(cls, fit: Fit) -> "Requirements | None":
        """The fit's own probabilities if it has them, else what its rules imply, else nothing."""
        weights = fit.sample.weights / fit.sample.weights.sum()
        levels = [(a, level) for a, own in zip(fit.attributes, fit.levels.named, strict=True) for level in own.tolist()]
        if fit.requirements:
            return cls(levels, fit.requirements.must_have, fit.requirements.unacceptable, weights)
        if fit.screens is None:
            return None
        rule, first = distinct_rules(fit)
        rejected = _rejected([fit.screens[person] for person in first], levels)
        only = _only_accepted(rejected, levels)
        return cls(levels, only[rule].astype(np.float32), rejected[rule].astype(np.float32), weights)

    @cached_property
    def shares(self) -> pd.DataFrame:
        """A row per level, with the shares of respondents for whom it is a `must_have` and `unacceptable`."""
        return pd.DataFrame(
            {
                "label": [_name(level) for level in self.levels],
                "attribute": [attribute.name for attribute, _ in self.levels],
                "level": [attribute.levels[level] for attribute, level in self.levels],
                "cell": [attribute.cells[level] for attribute, level in self.levels],
                "must_have": self.weights @ self.must_have,
                "unacceptable": self.weights @ self.unacceptable,
            }
        )


def _name(level: Level) -> str:
    return f"{level[0].name}: {level[0].levels[level[1]]}"


def _rejected(rules: Sequence[Rule], levels: list[Level]) -> Bools:
    """The levels that every pattern of a rule rejects, as (rules, levels). A set of levels is an integer's bits."""
    attributes = {attribute.name: attribute for attribute, _ in levels}

    @cache
    def rejected_by(condition: Condition) -> int:
        attribute = attributes[condition.attribute]
        accepted = condition.accepts(attribute, attribute.cells)
        return sum(1 << bit for bit, (own, level) in enumerate(levels) if own is attribute and not accepted[level])

    def rejected_by_all(rule: Rule) -> int:
        patterns = rule.patterns if isinstance(rule, AnyOf) else [rule] * (rule.count == len(rule.conditions))
        sets = [reduce(or_, map(rejected_by, pattern.conditions), 0) for pattern in patterns]
        return reduce(and_, sets) if sets else 0

    width = len(levels) // 8 + 1
    packed = np.frombuffer(b"".join(rejected_by_all(rule).to_bytes(width, "little") for rule in rules), np.uint8)
    return np.unpackbits(packed.reshape(-1, width), axis=1, count=len(levels), bitorder="little").astype(bool)


def _only_accepted(rejected: Bools, levels: list[Level]) -> Bools:
    only = np.zeros_like(rejected)
    for attribute in {attribute.name: attribute for attribute, _ in levels}.values():
        own = [place for place, (other, _) in enumerate(levels) if other is attribute]
        if len(own) == len(attribute.levels) > 1:
            only[:, own] = ~rejected[:, own] & (rejected[:, own].sum(axis=1, keepdims=True) == len(own) - 1)
    return only
