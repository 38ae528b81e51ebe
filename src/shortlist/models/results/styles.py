"""Whether people screen, trade off or answer at random."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shortlist.runtime.arrays import Floats, Labels

SCREENS, TRADES_OFF, RANDOM = STYLES = ("screens", "trades off", "random")
UNKNOWN = "cannot tell"


@dataclass(frozen=True, eq=False)
class Styles:
    """`probabilities` is (respondents, `STYLES`), and NaN for someone whose answers show no way of deciding.

    `shares` are the sample's, with a 95% interval from `low` to `high`; NaN where a model gives none.
    A respondent's style is named if its probability is above `named_above`.
    """

    probabilities: Floats
    shares: Floats
    low: Floats
    high: Floats
    named_above: float = 0.7

    @classmethod
    def averaged(cls, probabilities: Floats, weights: Floats) -> "Styles":
        """With the mean of people's probabilities as the shares, for a model that has no estimate of its own."""
        known, unknown = ~np.isnan(probabilities[:, 0]), np.full(len(STYLES), np.nan)
        shares = np.average(probabilities[known], 0, weights[known]) if weights[known].any() else unknown
        return cls(probabilities, shares, unknown, unknown)

    @cached_property
    def names(self) -> Labels:
        likeliest = np.array(STYLES, object)[self.probabilities.argmax(axis=1)]
        return np.where(self.probabilities.max(axis=1) > self.named_above, likeliest, UNKNOWN)
