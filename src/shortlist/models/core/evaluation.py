"""A fit, with its scores on answers that it never saw."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal

import numpy as np
import pandas as pd

from shortlist.data.frames import prediction_table
from shortlist.data.panel import Panel
from shortlist.data.tasks import Tasks
from shortlist.models.base import Fit, Model
from shortlist.models.shared.rule_predictor import RulePredictor
from shortlist.readers.formats.source import Source
from shortlist.runtime.arrays import Bools, Floats
from shortlist.runtime.errors import ShortlistError
from shortlist.runtime.parallel import run_all
from shortlist.validation.folds import task_folds
from shortlist.validation.scores import Scores, score

FOLDS = 5
# More respondents than this would multiply the time and barely narrow the intervals.
MOST_CROSS_VALIDATED = 10_000


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`fit` saw all the calibration answers in `data`. `probabilities` are for the rows of `scored`.

    `is_scored` marks the scored tasks in `data`. `rule_passes` says which scored rows pass their respondent's
    readable rule, where the model has such rules.
    """

    fit: Fit
    data: Panel
    is_scored: Bools
    probabilities: Floats
    rule_passes: Bools | None

    @property
    def method(self) -> Literal["holdout", "cross-validation"]:
        return "holdout" if self.data.holdout.any() else "cross-validation"

    @cached_property
    def scored(self) -> Panel:
        return self.data.take_tasks(self.is_scored)

    @cached_property
    def scores(self) -> Scores:
        return score(self.scored, self.probabilities, self._calibration)

    @cached_property
    def rule_scores(self) -> Scores | None:
        """The scores of the readable rules alone. They give no probabilities, so they have no log loss."""
        if self.rule_passes is None:
            return None
        scores = score(self.scored, self.rule_passes, self._calibration)
        scores.table.loc[["log_loss", "calibration_error"], ["value", "low", "high"]] = np.nan
        scores.per_respondent["log_loss"] = np.nan
        return scores

    @cached_property
    def screening_scores(self) -> Scores | None:
        """For a joint fit, its scores on the held-out consideration answers that came with the choices."""
        screening = self.data.screening
        if not (screening and screening.holdout.any() and "consideration" in self.fit.kinds):
            return None
        held_out = screening.validation()
        return score(held_out, self.fit.probabilities(held_out.tasks), screening.calibration())

    @cached_property
    def _calibration(self) -> Panel | None:
        return self.data.calibration() if self.method == "holdout" else None

    @cached_property
    def predictions(self) -> pd.DataFrame:
        return prediction_table(self.scored, self.probabilities)

    @property
    def description(self) -> str:
        """How the scores were obtained, in a sentence."""
        answers = f"{self.scores.n_answers:,} {'choices' if self.data.kind == 'choice' else 'answers'}"
        if self.method == "holdout":
            return f"Scored on {answers} that were held out of fitting and tuning."
        unit = "tasks" if self.data.kind == "choice" else "profiles"
        sample = "" if self.is_scored.all() else f" from a random {self.scores.n_people:,} of the respondents"
        return f"Nothing was held out, so {answers}{sample} were scored by {FOLDS}-fold cross-validation over {unit}."

    def score_table(self) -> pd.DataFrame:
        """One row each for the model, its readable rules and the nulls."""
        rows = {self.fit.model: self.scores.row()}
        if self.rule_scores:
            rows["readable rules"] = self.rule_scores.row()
        for name, null in (("random", "random"), ("predict nothing", "nothing")):
            if known := self.scores.table[null].dropna().to_dict():
                rows[name] = {str(measure): value for measure, value in known.items()}
        table = [{"model": name, **row, "scored_by": self.method} for name, row in rows.items()]
        if screening := self.screening_scores:
            table.append({"model": f"{self.fit.model} on consideration", **screening.row(), "scored_by": "holdout"})
        return pd.DataFrame(table)

    def __repr__(self) -> str:
        return f"{self.fit!r}\n{self.description}\n{self.scores!r}"

    def _repr_html_(self) -> str:
        return f"{self.fit._repr_html_()}<p>{self.description}</p>{self.scores._repr_html_()}"


def evaluate(model: Model, data: Panel | Source) -> Evaluation:
    """Fit a model and score it: on the held-out answers, or by cross-validation if there are none."""
    data = model.usable(data)
    if data.holdout.any():
        fit = model.fit(data)
        return Evaluation(fit, data, data.holdout, *_predict(fit, data.validation().tasks))

    drawn = data.random_people(MOST_CROSS_VALIDATED, model.seed)
    part = data.take_people(drawn)
    folds = task_folds(part, FOLDS, model.seed)
    left_out = [folds == fold for fold in np.unique(folds)]
    if len(left_out) < 2:
        raise ShortlistError("There are too few answers to cross-validate. Each respondent needs at least two.")
    fit = model.fit(data)
    results = run_all(partial(_predict_fold, model, part), left_out, "Cross-validating")
    order = np.argsort(np.concatenate([np.flatnonzero(tasks[part.tasks.row_task]) for tasks in left_out]))
    probabilities, passes = zip(*results, strict=True)
    rule_passes = None if any(fold is None for fold in passes) else np.concatenate(passes)[order]
    return Evaluation(fit, data, drawn[data.tasks.person], np.concatenate(probabilities)[order], rule_passes)


def _predict_fold(model: Model, data: Panel, left_out: Bools) -> tuple[Floats, Bools | None]:
    return _predict(model.fit(data.take_tasks(~left_out)), data.take_tasks(left_out).tasks)


def _predict(fit: Fit, tasks: Tasks) -> tuple[Floats, Bools | None]:
    return fit.probabilities(tasks), _rule_passes(fit, tasks)


def _rule_passes(fit: Fit, tasks: Tasks) -> Bools | None:
    if tasks.kind != "consideration":
        return None
    if isinstance(fit.predictor, RulePredictor):
        return fit.predictor.passes(tasks)
    if fit.screens is None:
        return None
    return RulePredictor.of(fit.screens).passes(tasks)
