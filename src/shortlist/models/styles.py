"""Whether each person screens, trades off, does both or answers at random."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from shortlist.data.panel import Panel
from shortlist.models.hierarchy.predictor import HierarchyPredictor
from shortlist.runtime.arrays import Floats

STYLES = ("screens", "trades off", "both", "random")
# Of the variation in a person's probabilities, the screen explains over the first share in someone who
# screens, and under the second in someone who trades off.
_SCREENS_ABOVE, _TRADES_BELOW = 0.8, 0.25
_SURE = 0.5
_DRAWS = 48
_PEOPLE_AT_ONCE = 1000


def style_table(predictor: HierarchyPredictor, data: Panel, random_evidence: Floats) -> pd.DataFrame:
    """`predictor` has a screen and partworths. `random_evidence` is each person's log likelihood ratio for guessing."""
    explained = np.full((min(_DRAWS, predictor.n_draws), data.n_people), np.nan)
    answers = data.screening or data
    for first in range(0, data.n_people, _PEOPLE_AT_ONCE):
        tasks = answers.tasks.take(
            np.arange(*answers.task_starts[[first, min(first + _PEOPLE_AT_ONCE, data.n_people)]])
        )
        people, starts = np.unique(tasks.row_person, return_index=True)
        if len(people):
            chances, passes = predictor.draws(tasks, len(explained)), predictor.passes(tasks, len(explained))
            explained[:, people] = _squared_correlation(chances, passes, starts)

    screens, trades = (explained > _SCREENS_ABOVE).mean(axis=0), (explained < _TRADES_BELOW).mean(axis=0)
    random = _random_probability(random_evidence)
    probabilities = np.column_stack([*np.array([screens, trades, 1 - screens - trades]) * (1 - random), random])
    probabilities[np.isnan(explained[0])] = np.nan
    considered = np.bincount(answers.tasks.row_person, answers.chosen, data.n_people)
    # Someone who always gives the same answer shows no way of deciding.
    telling = (probabilities.max(axis=1) > _SURE) & (considered > 0) & (considered < np.diff(answers.row_starts))
    table = pd.DataFrame(probabilities, columns=[f"p_{style.replace(' ', '_')}" for style in STYLES])
    table.insert(0, "style", np.where(telling, np.array(STYLES)[probabilities.argmax(axis=1)], "cannot tell"))
    return table


def _squared_correlation(x: Floats, y: Floats, starts: np.ndarray) -> Floats:
    def total(values: Floats) -> Floats:
        return np.add.reduceat(values, starts, axis=1, dtype=np.float64)

    count = np.diff(starts, append=x.shape[1])
    sum_x, sum_y = total(x), total(y)
    covariance = total(x * y) - sum_x * sum_y / count
    return covariance**2 / ((total(x * x) - sum_x**2 / count) * (sum_y - sum_y**2 / count) + 1e-6)


def _random_probability(evidence: Floats) -> Floats:
    """The share of guessers is learned by EM, from a prior that expects few."""
    share = 0.05
    for _ in range(30):
        share = (expit(evidence + logit(share)).sum() + 1) / (len(evidence) + 30)
    return np.asarray(expit(evidence + logit(share)))
