"""Geweke's (2004) test that a sampler leaves the joint distribution of parameters and answers unchanged."""

import numpy as np
from arviz_stats.base import array_stats

# Over a few dozen statistics, a right sampler stays below this and a wrong one soon passes it.
LIMIT = 4.5


def worst_z(draw_prior, step, statistics, steps=3000, seed=0):
    """Compare independent prior draws with a chain that alternates new answers and one sweep.

    `draw_prior(rng)` gives a state. `step(state, rng)` draws answers given the state, then sweeps it in place.
    `statistics(state)` gives a flat array.
    """
    rng = np.random.default_rng(seed)
    independent = np.array([statistics(draw_prior(rng)) for _ in range(steps)], dtype=float)
    state, chain = draw_prior(rng), []
    for _ in range(steps):
        step(state, rng)
        chain.append(np.array(statistics(state), dtype=float))
    chain = np.array(chain)
    ess = array_stats.ess(chain.T[:, None, :], chain_axis=1, draw_axis=2, method="mean")
    error = np.sqrt(independent.var(axis=0) / steps + chain.var(axis=0) / ess)
    return np.max(np.abs(independent.mean(axis=0) - chain.mean(axis=0)) / error)
