"""R-hat and effective sample size."""

import numpy as np

from shortlist.models.results.diagnostics import Diagnostics
from shortlist.runtime.arrays import Floats

MOST_R_HAT = 1.01
LEAST_ESS = 400


def diagnose(population: dict[str, Floats], labels: dict[str, list[str]]) -> Diagnostics:
    """One row per parameter, from draws shaped (chain, sweep, parameter)."""
    from arviz_stats.base import array_stats

    draws = np.concatenate(list(population.values()), axis=2).transpose(2, 0, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        r_hat = array_stats.rhat(draws, chain_axis=1, draw_axis=2)
        ess = array_stats.ess(draws, chain_axis=1, draw_axis=2, method="bulk")
    figures, named = zip(*((name, label) for name in population for label in labels[name]), strict=True)
    sd = draws.std(axis=(1, 2))
    # Parameters that the model holds fixed have no R-hat, and are passed over.
    converged = (sd == 0) | ((r_hat < MOST_R_HAT) & (ess > LEAST_ESS))
    return Diagnostics(figures, named, draws.mean(axis=(1, 2)), sd, r_hat, ess, converged)
