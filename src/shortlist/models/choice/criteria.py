"""What a lexicographic order is an order of: attributes with their levels from worst to best, or aspects."""

from dataclasses import dataclass

import numpy as np

from shortlist.data.attributes import Attribute
from shortlist.data.profiles import Profiles
from shortlist.models.shared.aspects import Aspects
from shortlist.rules.screens import Condition
from shortlist.runtime.arrays import Floats, Ints


def level_merits(attribute: Attribute, pooled_worths: Floats) -> Ints:
    """0 for the worst level and up from there, as the study says or else as the pooled logit does."""
    rising = np.arange(len(attribute.levels))
    if attribute.better or attribute.kind != "nominal":
        higher = attribute.better == "higher" if attribute.better else pooled_worths[-1] >= pooled_worths[0]
        return rising if higher else rising[::-1].copy()
    return np.argsort(np.argsort(pooled_worths.round(9), kind="stable"))


def level_order_note(attributes: tuple[Attribute, ...], merits: list[Ints]) -> str:
    def best_first(attribute: Attribute, merit: Ints) -> str:
        if attribute.kind == "numeric":
            return "higher" if merit[-1] >= merit[0] else "lower"
        return " > ".join(attribute.levels[level] for level in np.argsort(-merit))

    parts = [
        f"{attribute.name}: {best_first(attribute, merit)}{' (study)' if attribute.better else ''}"
        for attribute, merit in zip(attributes, merits, strict=True)
    ]
    return f"Better levels, from the pooled logit where the study does not say: {'; '.join(parts)}."


@dataclass(frozen=True)
class Split:
    """An aspect and its opposite. It is `reversible` unless the levels have an order of merit that everyone shares."""

    aspect: Condition
    opposite: Condition
    reversible: bool


def splits(profiles: Profiles, merits: list[Ints]) -> list[Split]:
    """Each level of a nominal attribute against the rest, and each threshold of the others, better side first."""
    aspects, found = Aspects.of(profiles), dict[frozenset[Condition], Split]()
    for column, verdicts in zip(aspects.columns, aspects.accepts, strict=True):
        attribute = profiles.attributes[column]
        accepted = verdicts[: len(attribute.levels)]
        ranked = bool(attribute.better) or (attribute.kind != "nominal" and len(accepted) > 2)
        if ranked and merits[column][accepted].min() < merits[column][~accepted].max():
            continue
        sides = Condition.accepting(attribute, accepted), Condition.accepting(attribute, ~accepted)
        found.setdefault(frozenset(sides), Split(*sides, not ranked))
    return list(found.values())
