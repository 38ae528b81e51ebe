"""Choosing a rule estimator's settings by cross-validation over the calibration answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shortlist.data.panel import Panel
from shortlist.models.results.tuning import TuningRecord
from shortlist.models.shared.error_rates import Trials
from shortlist.rules.lists import Screens
from shortlist.rules.screens import Rule
from shortlist.runtime.arrays import Bools, Floats
from shortlist.validation.folds import task_folds

FOLDS = 5
MOST_TUNING_ANSWERS = 20_000
LEAST_TUNING_PEOPLE = 20


def tuning_sample(data: Panel, seed: int, most_answers: int = MOST_TUNING_ANSWERS) -> tuple[Bools, tuple[str, ...]]:
    """Whom to cross-validate, and a note for the user if that is not everyone."""
    answers = np.diff(data.task_starts)
    order = np.random.default_rng(seed).permutation(np.flatnonzero(answers))
    count = max(int(np.searchsorted(np.cumsum(answers[order]), most_answers, side="right")), LEAST_TUNING_PEOPLE)
    chosen = np.zeros(data.n_people, bool)
    chosen[order[:count]] = True
    if count >= len(order):
        return chosen, ()
    return chosen, (
        f"Settings and error rates were cross-validated on {count:,} of the {len(order):,} respondents, "
        "drawn at random. Everyone's rule was fitted to all of their own calibration answers.",
    )


def k_fold(whole: Panel, who: Bools, rules_of: Callable[[Panel], Sequence[Sequence[Rule]]], seed: int) -> list[Trials]:
    """The trials of each setting among these people, where `rules_of(part)` gives their rules under each setting."""
    data, places = whole.take_people(who), np.flatnonzero(who[whole.tasks.person])
    folds = task_folds(data, FOLDS, seed)
    by_fold = [
        [
            Trials.of_fold(data, Screens.of(rules).passes(data.tasks), folds == fold)
            for rules in rules_of(data.take_tasks(folds != fold))
        ]
        for fold in np.unique(folds)
    ]
    joined = map(Trials.joined, zip(*by_fold, strict=True))
    return [replace(trials, tasks=places[trials.tasks]) for trials in joined]


@dataclass(frozen=True, eq=False)
class Tuning:
    """The settings that were tried, the preferred first, and how each did on answers left out."""

    settings: Sequence[dict[str, Any]]
    trials: Sequence[Trials]

    @property
    def best(self) -> int:
        """The first setting with the highest hit rate."""
        return int(np.argmax([trials.hit_rate for trials in self.trials]))

    def record(self, method: str = "") -> TuningRecord:
        scores: dict[str, Floats] = {
            "hit_rate": np.array([trials.hit_rate for trials in self.trials]),
            "predicted_rate": np.array([trials.passed.mean() for trials in self.trials]),
        }
        return TuningRecord(tuple(self.settings), scores, self.best, method)
