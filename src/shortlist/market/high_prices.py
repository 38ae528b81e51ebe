"""Demand above the highest tested price.

A fit's own lines cannot be followed there. Whoever guesses, has a wrong-signed slope or accepted the highest price
would buy at any price, and so revenue would rise without end. Instead everyone starts from their answer at the highest
price, and their odds fall at one rate: the average respondent's over the tested prices. For one logit that is exact.
"""

from collections.abc import Callable
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from shortlist.data.profiles import Profiles
from shortlist.data.tasks import TaskKind, Tasks
from shortlist.models.core.fit import Fit
from shortlist.models.shared.rule_predictor import RulePredictor
from shortlist.runtime.arrays import Floats

# The rate is a mean over this many, which takes no time at any size of study.
_PRODUCTS, _PEOPLE, _DRAWS = 32, 400, 8
# Single precision tells no chance that is nearer than this to 1.
_SUREST = 1e-6
# A fall in the log odds past which nobody is left, and odds would round to zero.
FARTHEST_FALL = 60.0

_rates: WeakKeyDictionary[Fit, dict[tuple[int, TaskKind], float]] = WeakKeyDictionary()


def rate_of_fall(fit: Fit, column: int, kind: TaskKind) -> float:
    """In log odds for each unit of the price in `column`. It is 0 where the answers show no fall."""
    known, ends = _rates.setdefault(fit, {}), fit.attributes[column].cells[[0, -1]]
    if (column, kind) not in known:
        rng, weights = np.random.default_rng(0), fit.sample.weights
        cells = np.column_stack([rng.choice(own.cells, _PRODUCTS) for own in fit.attributes]).repeat(2, axis=0)
        cells[:, column] = np.tile(ends, _PRODUCTS)
        people = rng.permutation(np.flatnonzero(weights))[:_PEOPLE]
        tasks = Tasks.grid(Profiles(fit.attributes, cells), people)
        if kind == "choice":
            # Each product at the lowest price, against itself at the highest.
            starts, person = tasks.starts[::2], tasks.person[::2]
            tasks = Tasks(kind, tasks.profiles, tasks.row_profile, starts, person, np.zeros(len(person), bool))
        chances = fit.probability_draws(tasks, _DRAWS).astype(float).clip(_SUREST, 1 - _SUREST)
        logs = np.log(chances if kind == "choice" else chances / (1 - chances))
        falls = (logs[:, ::2] - logs[:, 1::2]).reshape(-1, len(people), _PRODUCTS).mean(axis=(0, 2))
        fall = np.average(falls, weights=weights[people])
        known[column, kind] = float(fall / np.ptp(ends)) if fall > _SUREST else 0.0
    return known[column, kind]


def at_any_price(fit: Fit, column: int | None, tasks: Tasks, ask: Callable[[Tasks], Floats]) -> Floats:
    """What `ask` says of each row, as (draws, rows), carried on above the highest tested price in `column`."""
    if column is None or fit.attributes[column].kind != "numeric":
        return ask(tasks)
    cells, highest = tasks.profiles.cells.copy(), fit.attributes[column].cells[-1]
    if not (above := cells[:, column] > highest).any():
        return ask(tasks)
    excess = np.where(above, cells[:, column] - highest, 0)
    # A rule has no slope, and one that was given may name a budget above all that was tested.
    if not isinstance(fit.predictor, RulePredictor):
        cells[above, column] = highest
    chances = ask(replace(tasks, profiles=Profiles(tasks.profiles.attributes, cells)))
    kept = np.exp(-np.minimum(rate_of_fall(fit, column, tasks.kind) * excess, FARTHEST_FALL))
    odds = chances * kept[tasks.row_profile].astype(chances.dtype)
    totals = np.add.reduceat(odds, tasks.starts[:-1], axis=-1) + tasks.none_probability(chances)
    return np.asarray(odds / totals[:, tasks.row_task])
