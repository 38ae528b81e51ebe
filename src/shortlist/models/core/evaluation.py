"""A model's scores on answers that it never saw, and then its fit to all of them."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from shortlist.data.frames import as_given, prediction_table
from shortlist.data.panel import Panel
from shortlist.models.base import Model
from shortlist.models.core.fit import Fit
from shortlist.models.core.registry import model_class
from shortlist.readers.formats.source import Source
from shortlist.runtime.arrays import Bools, Floats
from shortlist.runtime.documenting import documented
from shortlist.runtime.errors import ShortlistError
from shortlist.runtime.parallel import run_all, side_by_side
from shortlist.validation.folds import task_folds
from shortlist.validation.scores import Scores, score_rows
from shortlist.validation.second_answers import second_answer_probabilities, second_answer_scores

FOLDS = 5
# More respondents than this would multiply the time and barely narrow the intervals.
MOST_CROSS_VALIDATED = 10_000
# Past this, one fit keeps the cores busy by itself, and two at once would only double the memory.
MOST_ROWS_SIDE_BY_SIDE = 1_000_000


@dataclass(frozen=True, eq=False)
class Validation:
    """The `model`'s `probabilities` for the rows of `scored`, each from a fit that did not see that answer.

    `is_scored` marks the scored tasks in `data`. `rule_passes` says which scored rows pass their respondent's
    readable rule in that fit, where the model has such rules. For a joint fit, `screening_probabilities` are for the
    held-out consideration answers, and NaN for respondents who were not scored. `second_probabilities` are those
    of `second_answer_probabilities`, for the scored tasks.
    """

    model: str
    data: Panel
    is_scored: Bools
    probabilities: Floats
    rule_passes: Bools | None
    screening_probabilities: Floats | None
    second_probabilities: dict[str, Floats] = field(default_factory=dict, kw_only=True)

    @property
    def method(self) -> Literal["holdout", "cross-validation"]:
        return "holdout" if self.data.holdout.any() else "cross-validation"

    @cached_property
    def scored(self) -> Panel:
        return self.data.take_tasks(self.is_scored)

    @cached_property
    def scores(self) -> Scores:
        return score_rows(self.scored, self.probabilities, self._calibration)

    @cached_property
    def rule_scores(self) -> Scores | None:
        """The scores of the readable rules alone. They give no probabilities, so they have no log loss."""
        if self.rule_passes is None:
            return None
        scores = score_rows(self.scored, self.rule_passes, self._calibration)
        scores.table.loc[["log_loss", "calibration_error"], ["value", "low", "high"]] = np.nan
        scores.per_respondent["log_loss"] = np.nan
        return scores

    @cached_property
    def screening_scores(self) -> Scores | None:
        """For a joint fit, its scores on the held-out consideration answers that came with the choices."""
        screening = self.data.screening
        if screening is None or (chances := self.screening_probabilities) is None:
            return None
        known = ~np.isnan(chances)
        return score_rows(screening.validation().take_tasks(known), chances[known], screening.calibration())

    @cached_property
    def second_scores(self) -> dict[str, Scores]:
        """The scores on the worst picks and on the would-buy answers, where the model learned from such."""
        return second_answer_scores(self.scored, self.second_probabilities, self._calibration)

    @cached_property
    def _calibration(self) -> Panel | None:
        return self.data.calibration() if self.method == "holdout" else None

    @cached_property
    def predictions(self) -> pd.DataFrame:
        return as_given(self.scored, prediction_table(self.scored, self.probabilities))

    @property
    def description(self) -> str:
        """How the scores were obtained, in a sentence."""
        answers = f"{self.scores.n_answers:,} {'choices' if self.data.kind == 'choice' else 'answers'}"
        if self.method == "holdout":
            return f"Scored on {answers} that were held out of fitting and tuning."
        unit = "tasks" if self.data.kind == "choice" else "profiles"
        sample = "" if self.is_scored.all() else f" from a random {self.scores.n_people:,} of the respondents"
        nothing = "Nothing was" if self.screening_probabilities is None else "No choices were"
        return f"{nothing} held out, so {answers}{sample} were scored by {FOLDS}-fold cross-validation over {unit}."

    def score_table(self) -> pd.DataFrame:
        """One row each for the model, its readable rules and the nulls."""
        rows = {self.model: self.scores.row()}
        if self.rule_scores:
            rows["readable rules"] = self.rule_scores.row()
        for name, null in (("random", "random"), ("predict nothing", "nothing")):
            if known := self.scores.table[null].dropna().to_dict():
                rows[name] = {str(measure): value for measure, value in known.items()}
        table = [{"model": name, **row, "scored_by": self.method} for name, row in rows.items()]
        if screening := self.screening_scores:
            table.append({"model": f"{self.model} on consideration", **screening.row(), "scored_by": "holdout"})
        for name, scores in self.second_scores.items():
            table.append({"model": f"{self.model} on {name}", **scores.row(), "scored_by": self.method})
        return pd.DataFrame(table)


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Validation):
    """A model's scores on answers that it never saw, and its fit.

    Attributes
    ----------
    fit
        The fit that went on to learn from every answer. In a run from 0.1.0 it did not.
    scores
        The measures, their intervals and the nulls.
    predictions
        The scored rows' ids, `probability` and `predicted`. They keep the order, index and types of id of the table.

    Examples
    --------
    >>> list(sl.evaluate(sl.Logit(), sl.example("choices")).predictions)
    ['respondent', 'task', 'alternative', 'probability', 'predicted']
    """

    fit: Fit
    fit_saw_holdout: bool = True

    @property
    def learned_from(self) -> Panel:
        """The answers behind `fit`."""
        return self.data.without_holdout() if self.fit_saw_holdout else self.data.calibration()

    @property
    def description(self) -> str:
        refitted = self.method == "holdout" and self.fit_saw_holdout
        return super().description + " The model was then fitted again to all the answers." * refitted

    def __repr__(self) -> str:
        return f"{self.fit!r}\n{self.description}\n{self.scores!r}"

    def _repr_html_(self) -> str:
        return f"<p>{self.description}</p>{self.scores._repr_html_()}{self.fit._repr_html_()}"


@dataclass(frozen=True, eq=False)
class Trial:
    """What is kept of a fit that was only scored. It is small, so that it can come back from another machine.

    `several_patterns` is the share of rules with more than one. `converged` is None if it is unknown.
    """

    probabilities: Floats
    rule_passes: Bools | None
    screening_probabilities: Floats | None
    several_patterns: float
    converged: bool | None
    notes: tuple[str, ...]
    settings: dict[str, Any]
    second_probabilities: dict[str, Floats] = field(default_factory=dict)


@documented()
def evaluate(model: Model | str, data: Panel | Source) -> Evaluation:
    """Score a model on the held-out answers, or by cross-validation if there are none. Then fit it to them all.

    Parameters
    ----------
    model
        An estimator, such as `Auto()`, or its name.

    Returns
    -------
    Evaluation
        The scores, and the fit.

    Examples
    --------
    >>> result = sl.evaluate(sl.Logit(), sl.example("choices"))
    >>> result.method, result.scores.n_answers
    ('holdout', 120)
    """
    model = model_class(model)() if isinstance(model, str) else model
    data = model.usable(data)
    scoring, fitting = partial(_Split.of(data, model.seed).score, model), partial(model.fit, data.without_holdout())
    if data.tasks.n_rows > MOST_ROWS_SIDE_BY_SIDE:
        (validation, _), fit = scoring(), fitting()
    else:
        fit, (validation, _) = side_by_side(fitting, scoring)
    return Evaluation(**vars(validation), fit=fit)


def validate(model: Model, data: Panel | Source) -> tuple[Validation, list[Trial]]:
    """The scores alone, and what is known of the fits behind them."""
    return _Split.of(model.usable(data), model.seed).score(model)


@dataclass(frozen=True, eq=False)
class _Split:
    """The `drawn` respondents of `data` are scored, by one fit without each set of their tasks in `left_out`."""

    data: Panel
    drawn: Bools
    part: Panel
    left_out: list[Bools]

    @classmethod
    def of(cls, data: Panel, seed: int) -> "_Split":
        if data.holdout.all():
            raise ShortlistError("Every answer is held out. Set holdout to 0 on the rows to fit.")
        if data.holdout.any():
            return cls(data, np.ones(data.n_people, bool), data, [data.holdout])
        drawn = data.random_people(MOST_CROSS_VALIDATED, seed)
        part = data.take_people(drawn)
        folds = task_folds(part, FOLDS, seed)
        if len(left_out := [folds == fold for fold in np.unique(folds)]) < 2:
            raise ShortlistError("There are too few answers to cross-validate. Each respondent needs at least two.")
        return cls(data, drawn, part, left_out)

    def score(self, model: Model) -> tuple[Validation, list[Trial]]:
        model, label = (model.for_folds(), "Cross-validating") if len(self.left_out) > 1 else (model, None)
        trials = run_all(partial(_trial, model, self.part), self.left_out, label)
        order = np.argsort(np.concatenate([np.flatnonzero(tasks[self.part.tasks.row_task]) for tasks in self.left_out]))
        passes = [trial.rule_passes for trial in trials if trial.rule_passes is not None]
        validation = Validation(
            model.name,
            self.data,
            self.data.holdout if self.data.holdout.any() else self.drawn[self.data.tasks.person],
            np.concatenate([trial.probabilities for trial in trials])[order],
            np.concatenate(passes)[order] if passes else None,
            self._screening(trials[0].screening_probabilities),
            second_probabilities={
                name: np.concatenate([trial.second_probabilities[name] for trial in trials])[order]
                for name in trials[0].second_probabilities
            },
        )
        return validation, trials

    def _screening(self, chances: Floats | None) -> Floats | None:
        if chances is None or (screening := self.data.screening) is None:
            return None
        is_drawn = self.drawn[screening.tasks.person[screening.holdout]]
        everyone = np.full(len(is_drawn), np.nan)
        everyone[is_drawn] = chances
        return everyone


def _trial(model: Model, data: Panel, left_out: Bools) -> Trial:
    fit, tasks = model.fit_to_score(replace(data, holdout=left_out)), data.take_tasks(left_out).tasks
    screens, screening = fit.screens, data.screening
    is_joint = screening is not None and screening.holdout.any() and "consideration" in fit.kinds
    return Trial(
        fit.probabilities(tasks),
        screens.passes(tasks) if screens and tasks.kind == "consideration" else None,
        fit.probabilities(screening.validation().tasks) if screening and is_joint else None,
        float(np.mean(screens.n_patterns > 1)) if screens else np.nan,
        bool(fit.diagnostics.converged.all()) if fit.diagnostics else None,
        fit.notes,
        fit.settings,
        second_answer_probabilities(fit.probabilities, data, left_out) if model.uses_second_answers else {},
    )
