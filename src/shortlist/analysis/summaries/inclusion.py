"""How many respondents use each aspect, attribute, pattern and rule, and which go together."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pandas as pd

from shortlist.data.attributes import Attribute
from shortlist.models.base import Fit
from shortlist.rules.lists import Screens
from shortlist.rules.screens import AnyOf, Condition
from shortlist.runtime.arrays import Bools, Floats, Ints, members_of, starts_of

_NUMBERS = {"<=": "{} or less", ">=": "{} or more", "<": "under {}", ">": "over {}"}
_GRADES = {"<=": "{} or lower", ">=": "{} or higher", "<": "below {}", ">": "above {}"}


@dataclass(frozen=True, eq=False)
class Inclusion:
    """Respondent `person[k]` uses `items[item[k]]`. `weights` are the respondents' shares of the sample."""

    items: list[str]
    person: Ints
    item: Ints
    weights: Floats

    @classmethod
    def of(cls, fit: Fit, items_of: Callable[[int], Iterable[str]]) -> "Inclusion":
        """`items_of` lists what is in a respondent's rule. It is asked once for each different rule."""
        rule, first = distinct_rules(fit)
        lists = [dict.fromkeys(items_of(person)) for person in first.tolist()]
        numbers: dict[str, int] = {}
        flat = np.array([numbers.setdefault(name, len(numbers)) for names in lists for name in names], np.int64)
        sizes = np.array([len(names) for names in lists])
        person = np.repeat(np.arange(len(rule)), sizes[rule])
        item = flat[members_of(starts_of(sizes), rule)]
        return cls(list(numbers), person, item, fit.sample.weights / fit.sample.weights.sum())

    @cached_property
    def first_order(self) -> pd.DataFrame:
        """Each item's weighted `share` and number of `respondents`, commonest first."""
        share = np.bincount(self.item, self.weights[self.person], len(self.items))
        counts = np.bincount(self.item, minlength=len(self.items))
        table = pd.DataFrame({"label": self.items, "share": share.round(12), "respondents": counts})
        return table.sort_values(["share", "label"], ascending=[False, True], ignore_index=True)

    def users(self, labels: Sequence[str]) -> Bools:
        """Who uses each of these items, as (respondents, labels)."""
        used = np.zeros((len(self.weights), len(labels)), bool)
        for column, label in enumerate(labels):
            used[self.person[self.item == self.items.index(label)], column] = True
        return used

    def second_order(self, labels: Sequence[str]) -> pd.DataFrame:
        """Of those who use the row's item, the share who also use the column's."""
        used = self.users(labels)
        both = (used.T * self.weights) @ used
        shares = both / both.diagonal()[:, None]
        np.fill_diagonal(shares, np.nan)
        return pd.DataFrame(shares, index=list(labels), columns=list(labels))


def distinct_rules(fit: Fit) -> tuple[Ints, Ints]:
    """Which of the different rules each respondent has, and the first respondent with each."""
    rules = fit.screens or fit.orders
    assert rules
    _, first, rule = np.unique(rules.which, return_index=True, return_inverse=True)
    return rule, first


def aspect_inclusion(fit: Fit, screens: Screens) -> Inclusion:
    """The paper's inclusion: an aspect counts once if it is in any of a respondent's conjunctions."""
    attributes = {attribute.name: attribute for attribute in fit.attributes}
    words = cache(lambda condition: aspect_words(condition, attributes[condition.attribute]))
    return Inclusion.of(fit, lambda person: map(words, screens[person].conditions))


def attribute_inclusion(fit: Fit, screens: Screens) -> Inclusion:
    return Inclusion.of(fit, lambda person: (condition.attribute for condition in screens[person].conditions))


def pattern_inclusion(fit: Fit, screens: Screens) -> Inclusion:
    """The conjunctions that are enough, on their own, for a product to pass."""

    def patterns(person: int) -> list[str]:
        rule = screens[person]
        return [str(pattern) for pattern in rule.patterns if pattern.conditions] if isinstance(rule, AnyOf) else []

    return Inclusion.of(fit, patterns)


def rule_inclusion(fit: Fit) -> Inclusion:
    rules = fit.screens or fit.orders
    assert rules
    texts = rules.texts
    return Inclusion.of(fit, lambda person: filter(None, [texts[person]]))


def aspect_words(condition: Condition, attribute: Attribute) -> str:
    """A condition as a manager would say it, such as "price: 299 or less"."""
    if len(accepted := np.flatnonzero(condition.accepts(attribute, attribute.cells))) == 1:
        return f"{attribute.name}: {attribute.levels[accepted[0]]}"
    if condition.operator in ("!=", "NOT IN"):
        return f"{attribute.name}: not {', not '.join(condition.levels)}"
    bounds = _NUMBERS if attribute.kind == "numeric" else _GRADES
    return f"{attribute.name}: {bounds.get(condition.operator, '{}').format(' or '.join(condition.levels))}"
