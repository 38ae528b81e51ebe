"""How far apart the prices in one choice were, where each person's tasks were built around a price of their own.

Such a study may run from 1 to 268 and never set 15 against 100. What a fit says of that pair comes from its guessers
and wrong signs, who would pay anything, and so revenue would seem greatest at the highest price.
"""

from dataclasses import dataclass

import numpy as np

from shortlist.market.prices import PriceScale
from shortlist.models.core.fit import Fit
from shortlist.runtime.arrays import Floats

# Once tasks span this part of the tested range, the wider gaps that a design lacks are its luck.
_WIDE = 0.5
# A few odd tasks test nothing, so a gap counts if one task in a hundred had it.
_USUAL = 0.99


@dataclass(frozen=True)
class PriceSpread:
    """How far a price in `column` stood above its task's lowest. There is no `ratio` if some cost nothing."""

    column: int
    difference: float
    ratio: float | None

    @classmethod
    def of(cls, fit: Fit, scale: PriceScale | None) -> "PriceSpread | None":
        """None where tasks set low prices against high ones, as they do in most studies."""
        tasks = next((own.tasks for own in fit.out_of_fold if own.tasks.kind == "choice"), None)
        if tasks is None or scale is None or scale.attribute.kind != "numeric":
            return None
        prices = tasks.profiles.cells[tasks.row_profile, scale.column]
        low, high = (end.reduceat(prices, tasks.starts[:-1]) for end in (np.fmin, np.fmax))
        low, high = low[low < high], high[low < high]
        if not len(low) or (difference := _widest(high - low)) >= _WIDE * np.ptp(scale.attribute.cells):
            return None
        return cls(scale.column, difference, _widest(high / low) if low.min() > 0 else None)

    def highest_beside(self, price: float) -> float:
        by_ratio = price * self.ratio if self.ratio and price > 0 else np.inf
        return round(min(price + self.difference, by_ratio), 9)


def _widest(gaps: Floats) -> float:
    return float(np.quantile(gaps, _USUAL, method="higher"))
