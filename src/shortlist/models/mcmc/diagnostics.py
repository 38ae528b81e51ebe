"""R-hat and effective sample size."""

import numpy as np
import pandas as pd

from shortlist.runtime.arrays import Floats

MOST_R_HAT = 1.01
LEAST_ESS = 400


def diagnose(population: dict[str, Floats], labels: dict[str, list[str]]) -> pd.DataFrame:
    """One row per parameter, from draws shaped (chain, sweep, parameter)."""
    from arviz_stats.base import array_stats

    draws = np.concatenate(list(population.values()), axis=2).transpose(2, 0, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        r_hat = array_stats.rhat(draws, chain_axis=1, draw_axis=2)
        ess = array_stats.ess(draws, chain_axis=1, draw_axis=2, method="bulk")
    return pd.DataFrame(
        {
            "parameter": [f"{name}[{label}]" if label else name for name in population for label in labels[name]],
            "mean": draws.mean(axis=(1, 2)),
            "sd": draws.std(axis=(1, 2)),
            "r_hat": r_hat,
            "ess_bulk": ess,
        }
    )


def is_converged(diagnostics: pd.DataFrame) -> bool:
    """Parameters that the model holds fixed have no R-hat, and are passed over."""
    moving = diagnostics[diagnostics["sd"] > 0]
    return bool((moving["r_hat"] < MOST_R_HAT).all() and (moving["ess_bulk"] > LEAST_ESS).all())
