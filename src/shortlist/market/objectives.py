"""What a product line achieves. A batch of lines is an array of cells: (lines, products, attributes)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from shortlist.data.profiles import Profiles
from shortlist.market.estimates import Audience, Outcome, average
from shortlist.market.outcomes import Considering, beside_rivals, buying
from shortlist.market.space import distinct, joined
from shortlist.market.terms import Terms
from shortlist.models.base import Fit
from shortlist.runtime.arrays import Floats

Goal = Literal["reach", "share", "profit"]


@dataclass(frozen=True, eq=False)
class Objective:
    goal: Goal
    fit: Fit
    terms: Terms
    rivals: Profiles

    def outcome(self, lines: Floats) -> tuple[Outcome, int]:
        """Each line's worth per person and draw, and the number of products weighed for it."""
        if self.goal == "reach":
            considering = Considering.of_lines(self.fit, lines)
            return considering, considering.width
        pool, which = distinct(self.fit.attributes, lines)
        bought = buying(self.fit, joined(pool, self.rivals), beside_rivals(which, len(pool), len(self.rivals)))
        worth = (self.terms.prices(pool) - self.terms.costs(pool) if self.goal == "profit" else np.ones(len(pool)))[
            which
        ]
        count = which.shape[1]
        return lambda people, draws: np.einsum("dhlp,lp->dhl", bought(people, draws)[..., :count], worth), bought.width

    def values(self, lines: Floats, audience: Audience) -> tuple[Floats, int]:
        """Each line's worth, and the work that it took. Of two lines that are worth the same, the cheaper leads."""
        outcome, width = self.outcome(lines)
        values = average(outcome, audience, width)
        if self.terms.has_costs:
            costs = self.terms.costs(Profiles(self.fit.attributes, lines.reshape(-1, lines.shape[2])))
            values = values - 1e-9 * np.arcsinh(costs).reshape(lines.shape[:2]).sum(axis=1)
        return values, work_of(width, audience)


def work_of(width: int, audience: Audience) -> int:
    """A unit of work weighs one product for one person in one draw. Setting the question up costs about five more."""
    return width * len(audience.people) * (len(audience.draws) + 5)
