"""Partworths in which no attribute is more than q times as important as another.

Each importance is drawn smoothly toward the person's typical one, to within a factor of √q. So every parameter vector
gives feasible partworths, and no draw is lost to rejection.
"""

from typing import NamedTuple

from shortlist.runtime.arrays import Floats, Ints
from shortlist.runtime.compiled import routine
from shortlist.runtime.lane_math import maximum
from shortlist.runtime.lanes import ALL, lanes, sqrt, where


class Compensation(NamedTuple):
    """Attribute a has the coefficients `starts[a]:starts[a + 1]`, and `worths` is what each adds to each level.

    `reach` is √q. A model without the constraint has no attributes here.
    """

    starts: Ints
    worths: Floats
    reach: float


@routine
def compress(limit: Compensation, coefficients: Floats, memory: Floats) -> None:
    """An importance of x times the root mean square becomes (1 + reach x²) / (reach + x²) times it, in place.

    `memory[k]` receives coefficient k's effect on its attribute's log importance, then its multiplier and x².
    """
    starts, attributes, mean_square = limit.starts, len(limit.starts) - 1, lanes(0.0)
    for attribute in range(attributes):
        first, end, high, low = starts[attribute], starts[attribute + 1], lanes(-1e30), lanes(1e30)
        for level in range(len(limit.worths)):
            worth = lanes(0.0)
            for k in range(first, end):
                worth += limit.worths[level, k] * coefficients[k, ALL]
            for k in range(first, end):
                memory[k, 0, ALL] = where(worth > high, limit.worths[level, k], memory[k, 0, ALL])
                memory[k, 1, ALL] = where(worth < low, limit.worths[level, k], memory[k, 1, ALL])
            high, low = where(worth > high, worth, high), where(worth < low, worth, low)
        importance = maximum(high - low, 1e-12)
        mean_square += importance * importance / attributes
        for k in range(first, end):
            memory[k, 0, ALL] = (memory[k, 0, ALL] - memory[k, 1, ALL]) / importance
            memory[k, 2, ALL] = importance * importance
    for k in range(starts[0], starts[attributes]):
        square = memory[k, 2, ALL] / mean_square
        memory[k, 1, ALL], memory[k, 2, ALL] = (
            (1.0 + limit.reach * square) / (limit.reach + square) / sqrt(square),
            square,
        )
        coefficients[k, ALL] *= memory[k, 1, ALL]


@routine
def decompress_slope(limit: Compensation, coefficients: Floats, memory: Floats, slope: Floats) -> None:
    """Turn the gradient in the compressed coefficients into that in the raw ones, in place."""
    starts, attributes, shared = limit.starts, len(limit.starts) - 1, lanes(0.0)
    for attribute in range(attributes):
        first, end, own = starts[attribute], starts[attribute + 1], lanes(0.0)
        for k in range(first, end):
            own += slope[k, ALL] * coefficients[k, ALL]
        square = memory[first, 2, ALL]
        own *= 2.0 * square * (limit.reach / (1.0 + limit.reach * square) - 1.0 / (limit.reach + square)) - 1.0
        shared -= own / attributes
        for k in range(first, end):
            slope[k, ALL] = memory[k, 1, ALL] * slope[k, ALL] + own * memory[k, 0, ALL]
    for k in range(starts[0], starts[attributes]):
        slope[k, ALL] += shared * memory[k, 2, ALL] * memory[k, 0, ALL]
