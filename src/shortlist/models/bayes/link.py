"""From a person's unconstrained parameters to the coefficients that the likelihood uses, and gradients back."""

from typing import NamedTuple

from shortlist.runtime.arrays import Bools, Floats, Ints
from shortlist.runtime.compiled import leaf, routine
from shortlist.runtime.lane_math import exp, log, maximum
from shortlist.runtime.lanes import ALL, Lanes, lanes, sqrt, where

PLAIN, POSITIVE, HEAVY, PROBABILITY, UNUSED = range(5)
# A heavy-tailed partworth is b √(1 + t (b² − this)). At t = 0 it is b. At t = 1 it is nearly flat around zero.
_PIVOT = 0.9


class Link(NamedTuple):
    """Parameter k passes through `shapes[k]`, is multiplied by its sign, and is added to coefficient `places[k]`.

    The parameter at `scale` sets the multiplier of those that are `scaled`, and the one at `tail` sets t. Either may
    be -1.
    """

    shapes: Ints
    places: Ints
    scaled: Bools
    scale: int
    tail: int


@leaf
def _logistic(x: Lanes) -> Lanes:
    return 1.0 / (1.0 + exp(-x))


@leaf
def _multiplier(x: Lanes) -> tuple[Lanes, Lanes]:
    """exp(x) below 0 and 1 + x above it, with the slope of its logarithm.

    Answers without a slip put no upper limit on a person's scale, so it follows the population's tail. If that were
    log-normal, a few careless people would widen it, and give the most careful ones hundreds of logits.
    """
    above = 1.0 + maximum(x, 0.0)
    return where(x > 0, above, exp(x)), 1.0 / above


@routine
def forward(link: Link, parameters: Floats, signs: Floats, coefficients: Floats, derivatives: Floats) -> None:
    """`derivatives[k]` receives those of parameter k's term: in itself, in the scale and in the tail."""
    scale, rate = _multiplier(parameters[link.scale, ALL] if link.scale >= 0 else lanes(0.0))
    tail = _logistic(parameters[link.tail, ALL]) if link.tail >= 0 else lanes(1.0)
    for place in range(len(coefficients)):
        coefficients[place, ALL] = 0.0
    for k in range(len(parameters)):
        value, shape = parameters[k, ALL], link.shapes[k]
        factor, own, by_tail = signs[k, ALL] * scale if link.scaled[k] else signs[k, ALL], lanes(1.0), lanes(0.0)
        if shape == HEAVY:
            excess = value * value - _PIVOT
            square = 1.0 + tail * excess
            inverse = 1.0 / sqrt(square)
            own, by_tail = (
                (square + tail * value * value) * inverse,
                value * excess * inverse * (0.5 * tail * (1 - tail)),
            )
            value = value * square * inverse
        elif shape == POSITIVE:
            small = exp(-abs(value))
            own, value = where(value > 0, 1.0, small) / (1.0 + small), maximum(value, 0.0) + log(1.0 + small)
        elif shape == PROBABILITY:
            value = _logistic(value)
            own = value * (1.0 - value)
        elif shape == UNUSED:
            factor = lanes(0.0)
        coefficients[link.places[k], ALL] += factor * value
        derivatives[k, 0, ALL], derivatives[k, 2, ALL] = factor * own, factor * by_tail
        derivatives[k, 1, ALL] = factor * value * rate if link.scaled[k] else lanes(0.0)


@routine
def backward(link: Link, slope: Floats, derivatives: Floats, gradient: Floats) -> None:
    by_scale = by_tail = lanes(0.0)
    for k in range(len(gradient)):
        own = slope[link.places[k], ALL]
        gradient[k, ALL] = own * derivatives[k, 0, ALL]
        by_scale, by_tail = by_scale + own * derivatives[k, 1, ALL], by_tail + own * derivatives[k, 2, ALL]
    if link.scale >= 0:
        gradient[link.scale, ALL] = by_scale
    if link.tail >= 0:
        gradient[link.tail, ALL] = by_tail
