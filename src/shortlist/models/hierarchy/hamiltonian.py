"""Hamiltonian moves for a batch of independent points."""

from collections.abc import Callable

import numpy as np

from shortlist.runtime.arrays import Floats

# Takes displacements as (points, dimensions), and gives each point's log density and its gradient.
Target = Callable[[Floats], tuple[Floats, Floats]]

_ACCEPTANCE = 0.75
_ADAPTATION_RATE = 0.15


def displace(
    target: Target, dimensions: int, step_sizes: Floats, leaps: int, rng: np.random.Generator, adapting: bool
) -> Floats:
    """One move of each point from the origin, or zeros where it is rejected.

    The target should be close to a unit normal. While `adapting`, the step sizes are tuned in place.
    """
    points = len(step_sizes)
    # Jitter keeps a path from returning to its start every time.
    step = (step_sizes * rng.uniform(0.6, 1.0, points))[:, None]
    position = np.zeros((points, dimensions))
    momentum = rng.standard_normal((points, dimensions))
    # A path that diverges overflows, and is then rejected.
    with np.errstate(all="ignore"):
        density, gradient = target(position)
        before = density - np.vecdot(momentum, momentum) / 2
        momentum += step / 2 * gradient
        for leap in range(1, leaps + 1):
            position += step * momentum
            density, gradient = target(position)
            momentum += (step if leap < leaps else step / 2) * gradient
        change = density - np.vecdot(momentum, momentum) / 2 - before
        acceptance = np.exp(np.minimum(np.fmax(change, -np.inf), 0))
    if adapting:
        np.minimum(step_sizes * np.exp(_ADAPTATION_RATE * (acceptance - _ACCEPTANCE)), 1.5, out=step_sizes)
    position[rng.random(points) >= acceptance] = 0
    return position


def inverse_root(precision: Floats) -> Floats:
    """R with R'R the inverse of the precision, so that z @ R has that precision. Works on stacks."""
    return np.linalg.inv(np.linalg.cholesky(precision))
