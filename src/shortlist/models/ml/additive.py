"""Additive and q-compensatory rules from a linear programme per respondent, in the manner of equation 1."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Annotated

import numpy as np

from shortlist.data.attributes import Attribute
from shortlist.data.panel import Panel
from shortlist.data.tasks import Tasks
from shortlist.models.base import Model, Predictor
from shortlist.models.core.fit import Fit
from shortlist.models.ml.additive_programme import Programme, level_coding
from shortlist.models.ml.sample import SHRINKAGES, SampleAnswers, candidates
from shortlist.models.results.partworths import Partworths
from shortlist.models.results.tuning import TuningRecord
from shortlist.models.shared.deciders import Deciders
from shortlist.models.shared.error_rates import LEAST_PROBABILITY, logistic_slopes
from shortlist.models.shared.levels import LevelGrid
from shortlist.models.shared.likelihood import chance
from shortlist.models.shared.reachable import best_with_each_level
from shortlist.models.shared.tuning import FOLDS, tuning_sample
from shortlist.rules.screens import Rule
from shortlist.runtime.arguments import Range
from shortlist.runtime.arrays import Bools, Floats, Ints
from shortlist.runtime.parallel import run_all
from shortlist.validation.folds import task_folds
from shortlist.validation.out_of_fold import OutOfFold

PENALTIES = (4.0, 2.0, 1.0, 0.5, 0.1)
_TUNING_ANSWERS = 6400
_BATCH = 1000
_ROWS_AT_ONCE = 1 << 15


@dataclass(frozen=True, eq=False)
class AdditivePredictor(Predictor):
    """The log odds of considering are linear in `level_coding`, with a row of `coefficients` per respondent."""

    tag = "ml-additive"

    coefficients: Floats

    def draws(self, tasks: Tasks, count: int) -> Floats:
        return _probability(_utilities(self.coefficients, tasks))[None]

    def deciders(self, attributes: tuple[Attribute, ...], people: Ints, count: int) -> list[Deciders]:
        plain = Deciders.additive(people, level_coding(attributes), {"consideration": self.coefficients[people]})
        return [replace(plain, floor=LEAST_PROBABILITY)]

    def acceptable(self, levels: LevelGrid, prohibited: tuple[Rule, ...]) -> Bools:
        worths = np.hstack(level_coding(levels.attributes).worths(self.coefficients, levels.attributes))
        return np.asarray(best_with_each_level(worths, levels, prohibited) + self.coefficients[:, :1] >= 0)


@dataclass(frozen=True, kw_only=True)
class MLAdditive(Model):
    """A profile is considered if its partworths sum past a threshold.

    Parameters
    ----------
    partworth_penalty
        The cost, in errors, of each unit of partworth. By default it is cross-validated.
    sample_shrinkage
        The paper's γM·H: the weight of the whole sample's errors. By default it is cross-validated.

    Examples
    --------
    >>> sl.MLAdditive(sample_shrinkage=0).fit(sl.example("consideration")).weights.shape
    (30, 5)
    """

    name = "ml-additive"

    partworth_penalty: Annotated[float, Range(0, 1000)] | None = None
    sample_shrinkage: Annotated[float, Range(0, 1000)] | None = None

    def _ratio(self) -> float | None:
        return None

    def _fit(self, data: Panel) -> Fit:
        settings = list(
            product(
                candidates(self.partworth_penalty, PENALTIES),
                candidates(self.sample_shrinkage, SHRINKAGES),
            )
        )
        chosen, notes = tuning_sample(data, self.seed, _TUNING_ANSWERS)
        tuning, slopes, out_of_fold = self._tune(data, chosen, settings)
        (coefficients,) = self.solutions([settings[tuning.chosen]], data)
        # Rescaled to log odds. The rule stays additive, since the respondent's own rate moves only the constant.
        slope, rate_slope, constant = slopes[tuning.chosen]
        coefficients *= slope
        coefficients[:, 0] += rate_slope * _own_log_odds(data) + constant
        return self._result(
            data,
            AdditivePredictor(coefficients),
            tuned=tuning.settings[tuning.chosen],
            notes=notes,
            utilities=Partworths.of(
                level_coding(data.attributes).worths(coefficients, data.attributes), coefficients[:, 0]
            ),
            tuning=tuning,
            out_of_fold=(out_of_fold,),
        )

    def solutions(self, settings: list[tuple[float, float]], data: Panel) -> Floats:
        """The programme's optimum under each (penalty, shrinkage), as (setting, respondent, coefficient)."""
        programme = Programme.of(data, SampleAnswers.of(data, self.seed), self._ratio())
        batches = []
        for first in range(0, data.n_people, _BATCH):
            starts = data.task_starts[first : first + _BATCH + 1]
            tasks = np.arange(starts[0], starts[-1])
            batches.append((data.tasks.take(tasks), data.chosen[tasks], np.diff(starts)))
        return np.concatenate(run_all(partial(programme.solve, settings), batches), axis=1)

    def _tune(
        self, whole: Panel, who: Bools, settings: list[tuple[float, float]]
    ) -> tuple[TuningRecord, list[Floats], OutOfFold]:
        """Each setting's scores, the slopes that turn its utilities into log odds, and the best one's predictions."""
        data = whole.take_people(who)
        folds = task_folds(data, FOLDS, self.seed)
        left_out = [folds == fold for fold in np.unique(folds)]
        evidence = np.concatenate(run_all(partial(self._trial, data, settings), left_out), axis=1)
        considered = np.concatenate([data.chosen[fold] for fold in left_out])
        slopes = [_calibration(own, considered) for own in evidence]
        yes = _probability(np.einsum("srk,sk->sr", evidence, slopes))
        losses = -np.log(np.where(considered, yes, 1 - yes)).mean(axis=1)
        named = tuple({"partworth_penalty": one, "sample_shrinkage": other} for one, other in settings)
        scores = {"hit_rate": ((yes > 0.5) == considered).mean(axis=1), "log_loss": losses}
        best, tasks = int(losses.argmin()), np.flatnonzero(who[whole.tasks.person])[folds.argsort(kind="stable")]
        return TuningRecord(named, scores, best), slopes, OutOfFold.of(whole, tasks, yes[best])

    def _trial(self, data: Panel, settings: list[tuple[float, float]], left_out: Bools) -> Floats:
        """What calibration knows of each left-out answer under each setting."""
        kept, tasks = data.take_tasks(~left_out), data.take_tasks(left_out).tasks
        utilities = np.array([_utilities(solution, tasks) for solution in self.solutions(settings, kept)])
        return np.stack(np.broadcast_arrays(utilities, _own_log_odds(kept)[tasks.person], 1.0), axis=2)


@dataclass(frozen=True, kw_only=True)
class MLQCompensatory(MLAdditive):
    """An additive rule in which no attribute's importance is more than `q` times another's.

    Parameters
    ----------
    q
        The greatest ratio of two attributes' importances.

    Examples
    --------
    >>> sl.MLQCompensatory(q=2, sample_shrinkage=0).fit(sl.example("consideration")).weights.shape
    (30, 5)
    """

    name = "ml-q-compensatory"

    q: Annotated[float, Range(1, 1000)] = 4.0

    def _ratio(self) -> float:
        return self.q


def _calibration(evidence: Floats, considered: Bools) -> Floats:
    """Where utilities tell nothing, chance could give them a negative slope and turn every preference round.

    On an orthogonal array a left-out profile is harder than a new one, so there the result is too cautious.
    """
    slopes = logistic_slopes(evidence, considered)
    return slopes if slopes[0] >= 0 else np.append(0, logistic_slopes(evidence[:, 1:], considered))


def _probability(log_odds: Floats) -> Floats:
    return np.asarray(np.clip(chance(log_odds), LEAST_PROBABILITY, 1 - LEAST_PROBABILITY))


def _own_log_odds(data: Panel) -> Floats:
    """Each respondent's odds of a yes, with two answers added at the sample's rate."""
    rate = (data.chosen.sum() + 0.5) / (len(data.chosen) + 1)
    yeses = np.bincount(data.tasks.person, data.chosen, data.n_people)
    return np.asarray(np.log((yeses + 2 * rate) / (np.diff(data.task_starts) - yeses + 2 * (1 - rate))))


def _utilities(coefficients: Floats, tasks: Tasks) -> Floats:
    coding, utilities = level_coding(tasks.profiles.attributes), np.empty(tasks.n_rows)
    for first in range(0, tasks.n_rows, _ROWS_AT_ONCE):
        rows = slice(first, first + _ROWS_AT_ONCE)
        shown, which = np.unique(tasks.row_profile[rows], return_inverse=True)
        features = coding.features(tasks.profiles.take(shown))
        utilities[rows] = np.vecdot(features[which], coefficients[tasks.person[rows]])
    return utilities
