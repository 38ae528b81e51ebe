"""Equation 1's sample term, in a size that does not grow with the sample."""

from dataclasses import dataclass

import numpy as np

from shortlist.data.panel import Panel
from shortlist.data.profiles import Profiles
from shortlist.models.shared.objective import TIE_BREAKING, sample_shares
from shortlist.runtime.arrays import Floats

MOST_PROFILES = 48
# The values of γM·H to try: from only breaking ties, to the whole sample counting as three respondents.
SHRINKAGES = (TIE_BREAKING, 0.3, 1.0, 3.0)


@dataclass(frozen=True, eq=False)
class SampleAnswers:
    """The average respondent's yeses and noes to each of the `profiles`.

    If the sample saw many distinct profiles, a random few stand for them all.
    """

    profiles: Profiles
    yeses: Floats
    noes: Floats

    @classmethod
    def of(cls, data: Panel, seed: int) -> "SampleAnswers":
        profiles, seen = data.tasks.profiles, np.bincount(data.tasks.row_profile, minlength=len(data.tasks.profiles))
        kept = np.flatnonzero(seen)
        weights = seen[kept] / max(int(np.count_nonzero(np.diff(data.task_starts))), 1)
        if len(kept) > MOST_PROFILES:
            kept = np.random.default_rng(seed).choice(kept, MOST_PROFILES, replace=False, p=weights / weights.sum())
            weights = np.full(MOST_PROFILES, weights.sum() / MOST_PROFILES)
        shares = sample_shares(data)[kept]
        return cls(profiles.take(kept), weights * shares, weights * (1 - shares))

    def balanced(self) -> "SampleAnswers":
        """Yeses and noes given equal totals. Where yeses are rare, hinges would otherwise pull toward a constant."""
        rate = (self.yeses.sum() + 1e-3) / (self.yeses.sum() + self.noes.sum() + 2e-3)
        return SampleAnswers(self.profiles, self.yeses / (2 * rate), self.noes / (2 * (1 - rate)))


def candidates(given: float | None, grid: tuple[float, ...]) -> tuple[float, ...]:
    """The values of a penalty to try: the grid, unless the user gave one."""
    return grid if given is None else (given,)
