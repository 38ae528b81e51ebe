"""How much wider than sampling alone the simulator's intervals must be.

The page works out the variance of sampling people. `simulate` adds that of the draws and of the fit's own errors,
which the page cannot. So that part is measured here on some changes to the base case, and the page is given it per
unit: of (p (1 - p))^1.5 for a share, of people's mean movement for a change, and of (p (1 - p))² for the edit that made
it. A share's power lies between the 1 of an error in counting people and the 2 of an error in the log odds.
"""

import numpy as np

from shortlist.market.estimates import Audience, Draws, averages, estimate_each
from shortlist.market.market import FittedMarket
from shortlist.market.outcomes import Considering, in_place_of
from shortlist.market.space import changes, joined
from shortlist.models.results.diagnostics import Z_95
from shortlist.runtime.arrays import Floats, Ints

TRIED = 12

Rates = dict[str, float]


def doubts(market: FittedMarket, own: int, audience: Audience) -> list[dict[str, Rates]]:
    """For each segment and each measure, the variance per unit of a `level`, a `change` and an `edit`."""
    start, count = market.lineup.profiles.take(np.array([own])), len(market.lineup)
    singles = changes(start, 1)
    tried = joined(start, singles.take(np.random.default_rng(0).permutation(len(singles))[:TRIED]))
    shelves = in_place_of(own, count, len(tried))
    buying = market.buying(shelves, tried, own)
    considering = Considering.of(market.fit, tried) if "consideration" in market.fit.kinds else None

    def figures(people: Ints, draws: Draws) -> dict[str, Floats]:
        found = {"share": buying(people, draws)[..., own]}
        found |= {"consideration": considering(people, draws)} if considering else {}
        return {name: np.concatenate([each, each[..., 1:] - each[..., :1]], axis=-1) for name, each in found.items()}

    def moments(people: Ints, draws: Draws) -> Floats:
        values = np.concatenate(list(figures(people, draws).values()), axis=-1)
        return np.concatenate([values**2, np.abs(values)], axis=-1)

    found = estimate_each(figures, audience, buying.width)
    squares, movements = np.moveaxis(
        averages(moments, audience, buying.width).reshape(len(audience.weights), 2, len(found), -1), 0, 2
    )
    concentration, rates = (
        (audience.weights**2).sum(axis=1, keepdims=True),
        [dict[str, Rates]() for _ in audience.weights],
    )
    for (name, estimates), square, movement in zip(found.items(), squares, movements, strict=True):
        low, high = estimates.bounds()
        excess = np.nan_to_num(((high - low) / 2 / Z_95) ** 2 - (square - estimates.mean**2) * concentration)
        for segment, own_excess, own_movement in zip(rates, excess, movement, strict=True):
            segment[name] = _rates(*np.split(own_excess, [len(tried)]), *np.split(own_movement, [len(tried)]))
    return rates


def _rates(of_levels: Floats, of_changes: Floats, shares: Floats, movements: Floats) -> Rates:
    from scipy.optimize import nnls

    spreads = shares * (1 - shares)
    change, edit = nnls(np.column_stack([movements, ((spreads[1:] + spreads[0]) / 2) ** 2]), of_changes)[0]
    level = max(of_levels.sum(), 0) / max((spreads**1.5).sum(), 1e-9)
    rates = {"level": level, "change": change, "edit": edit}
    return {name: float(f"{rate:.3g}") for name, rate in rates.items()}
