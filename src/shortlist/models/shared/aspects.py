"""What patterns are made of: aspects, their negations and thresholds."""

from dataclasses import dataclass

import numpy as np

from shortlist.data.attributes import Attribute
from shortlist.data.profiles import Profiles
from shortlist.models.shared.levels import LevelGrid
from shortlist.rules.screens import Condition
from shortlist.runtime.arrays import Bools, Ints

# A numeric attribute with more values is cut at this many places.
MOST_THRESHOLDS = 31
# With more values than this, singling one out would only fit noise.
MOST_NAMED_NUMBERS = 4


@dataclass(frozen=True, eq=False)
class Aspects:
    """Aspect a is `conditions[a]`. It tests attribute `columns[a]`, and `accepts[a]` holds its verdict on each level.

    The last verdict is for a level that is not shown. Of two aspects that fit alike, the earlier is the plainer.
    """

    conditions: tuple[Condition, ...]
    columns: Ints
    accepts: Bools

    @classmethod
    def of(cls, profiles: Profiles) -> "Aspects":
        found = [
            (column, accepted)
            for column, attribute in enumerate(profiles.attributes)
            for accepted in _level_sets(attribute, profiles.codes[:, column])
        ]
        accepts = np.ones((len(found), 1 + max(len(attribute.levels) for attribute in profiles.attributes)), bool)
        for verdicts, (_, accepted) in zip(accepts, found, strict=True):
            verdicts[: len(accepted)] = accepted
        conditions = tuple(Condition.accepting(profiles.attributes[column], accepted) for column, accepted in found)
        return cls(conditions, np.array([column for column, _ in found], np.int64), accepts)

    def __len__(self) -> int:
        return len(self.conditions)

    def held(self, codes: Ints) -> Bools:
        """Which aspects each profile has, as (profiles, aspects)."""
        return np.ascontiguousarray(self.accepts[np.arange(len(self)), codes[:, self.columns]])


def _level_sets(attribute: Attribute, codes: Ints) -> list[Bools]:
    levels = np.arange(len(attribute.levels))
    shown = np.flatnonzero(np.bincount(codes + 1)[1:])
    if len(shown) < 2:
        return []
    sets = []
    if attribute.kind != "nominal":
        bands = LevelGrid.banded((attribute,), MOST_THRESHOLDS + 1).bands[0][shown]
        cuts = shown[:-1][(np.diff(bands) > 0) | (len(shown) <= MOST_THRESHOLDS + 1)]
        sets += [side for cut in cuts for side in (levels <= cut, levels > cut)]
    if attribute.kind != "numeric" or len(shown) <= MOST_NAMED_NUMBERS:
        sets += [levels == level for level in shown] + [levels != level for level in shown]
    distinct: dict[bytes, Bools] = {}
    for accepted in sets:
        distinct.setdefault(accepted[shown].tobytes(), accepted)
    return list(distinct.values())
