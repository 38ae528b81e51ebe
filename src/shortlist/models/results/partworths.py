"""Each respondent's utility for each level."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shortlist.runtime.arrays import Floats


@dataclass(frozen=True, eq=False)
class Partworths:
    """`worths[a]` is (respondents, reported levels) for attribute a, centred. `none` is the utility of that option."""

    worths: tuple[Floats, ...]
    none: Floats | None

    @classmethod
    def of(cls, worths: Sequence[Floats], constant: Floats | None) -> "Partworths":
        """From utilities at the cells of `LevelGrid.reported`, and the utility of any product over none."""
        means = [worth.mean(axis=1) for worth in worths]
        centred = tuple(worth - mean[:, None] for worth, mean in zip(worths, means, strict=True))
        return cls(centred, None if constant is None else -(constant + sum(means)))

    @cached_property
    def zero_centred(self) -> Floats:
        """As (respondents, levels), scaled so that each respondent's attributes have a mean range of 100.

        Averages of these weigh everyone alike. In logits, the most consistent respondents would dominate.
        """
        ranges = np.mean([np.ptp(worth, axis=1) for worth in self.worths], axis=0)
        return np.asarray(100 * np.hstack(self.worths) / np.where(ranges > 0, ranges, 1)[:, None])

    @cached_property
    def importances(self) -> Floats:
        """Each attribute's range as a share of all the respondent's ranges, as (respondents, attributes)."""
        ranges = np.column_stack([np.ptp(worth, axis=1) for worth in self.worths]).astype(np.float64)
        ranges[ranges.sum(axis=1) == 0] = 1
        return np.asarray(ranges / ranges.sum(axis=1, keepdims=True))
