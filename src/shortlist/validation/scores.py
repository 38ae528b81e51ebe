"""How well probabilities predict answers, with 95% intervals over respondents, beside two nulls."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from shortlist.data.frames import per_row, predicted_rows
from shortlist.data.panel import Panel
from shortlist.runtime.arrays import Bools, Floats, Ints
from shortlist.runtime.errors import ShortlistError, listing
from shortlist.validation.differences import margin
from shortlist.validation.divergence import chance_kl_percent, kl_percent

# An answer that was given probability 0 costs as much as one given this.
LEAST_PROBABILITY = 1e-12
RELIABILITY_BINS = 10


class _Measure(NamedTuple):
    value: float
    low: float = np.nan
    high: float = np.nan
    random: float = np.nan
    nothing: float = np.nan


@dataclass(frozen=True, eq=False)
class Scores:
    """How well some answers were predicted. `scores["hit_rate"]` gives one measure's value.

    Attributes
    ----------
    table
        A row per measure: its value and interval, and what guessing and predicting nothing score.
    per_respondent
        A row for everyone in the sample, empty where nothing of theirs was scored.
    reliability
        Predicted against observed rates, in bins of probability.

    Examples
    --------
    >>> list(sl.evaluate(sl.Logit(), sl.example("choices")).scores.table)
    ['value', 'low', 'high', 'random', 'nothing']
    """

    table: pd.DataFrame
    per_respondent: pd.DataFrame
    reliability: pd.DataFrame

    def __getitem__(self, measure: str) -> float:
        if measure not in self.table.index:
            raise ShortlistError(f"There is no measure {measure!r}. Use one of {listing(self.table.index, 20)}.")
        return float(self.table["value"][measure])

    @property
    def n_answers(self) -> int:
        return int(self.per_respondent["answers"].sum())

    @property
    def n_people(self) -> int:
        return int((self.per_respondent["answers"] > 0).sum())

    @property
    def kl_left_out(self) -> int:
        """Scored respondents with no K-L percentage, because they considered all of those profiles or none."""
        return self.n_people - int(self.per_respondent["kl_percent"].count())

    def row(self) -> dict[str, float]:
        """The measures, then their intervals and counts, as one row of a table."""
        row = {str(measure): value for measure, value in self.table["value"].items()}
        for measure in ("hit_rate", "relative_hit_rate", "kl_percent", "log_loss"):
            row |= {f"{measure}_{end}": self.table[end][measure] for end in ("low", "high")}
        return row | {"respondents": self.n_people, "answers": self.n_answers, "kl_left_out": self.kl_left_out}

    def __repr__(self) -> str:
        return self.table.to_string(float_format="{:.3f}".format, na_rep="")

    def _repr_html_(self) -> str:
        return self.table.to_html(float_format="{:.3f}".format, na_rep="")


def score(panel: Panel, probabilities: Collection[float], calibration: Panel | None = None) -> Scores:
    """Score probabilities from anywhere. Each task counts once.

    Parameters
    ----------
    panel
        The answers to score.
    probabilities
        One for each row of its table, in that table's order or as a Series with its index, as `predict` gives them.
        Rows of none may be left out.
    calibration
        The answers that were fitted. The random null says yes at each respondent's rate in these or, without them, in
        the respondent's other answers in `panel`.

    Returns
    -------
    Scores
        The measures, their intervals and the nulls.

    Examples
    --------
    >>> answers = sl.example("consideration").sample(frac=1, random_state=0)
    >>> sl.score(sl.read(answers), 0.1 + 0.8 * answers["considered"])["hit_rate"]
    1.0
    """
    return score_rows(panel, per_row(panel, probabilities), calibration)


def score_rows(panel: Panel, probabilities: ArrayLike, calibration: Panel | None = None) -> Scores:
    """The same, in the panel's own order."""
    tasks = panel.tasks
    probability = _checked(panel, probabilities, calibration)
    predicted = predicted_rows(tasks, probability)
    answers = _totals(panel, np.ones(len(tasks)))
    hits, losses = (
        _totals(panel, _hits(panel, probability)),
        _totals(panel, _loss(panel.answer_probability(probability))),
    )
    if panel.kind == "choice":
        options = np.diff(tasks.starts) + tasks.has_none
        null_hits, null_losses = _totals(panel, 1 / options), _totals(panel, np.log(options))
    else:
        rate, smoothed = _null_rates(panel, calibration)
        null_hits = _totals(panel, np.where(panel.chosen, rate, 1 - rate))
        null_losses = _totals(panel, _loss(np.where(panel.chosen, smoothed, 1 - smoothed)))

    personal = {
        "answers": answers.astype(int),
        "hit_rate": _share(hits, answers),
        "null_hit_rate": _share(null_hits, answers),
        "log_loss": _share(losses, answers),
    }
    nothing = float((panel.picked < 0).mean()) if tasks.has_none.any() else np.nan
    measures = _hit_measures(hits, answers, personal["null_hit_rate"], nothing)
    if panel.kind == "choice":
        explained = 100 * (null_losses - losses)
        personal["kl_percent"] = _share(explained, null_losses)
        measures["kl_percent"] = _measure(*_ratio(explained, null_losses), -np.inf, 100)._replace(random=0)
    else:
        personal["kl_percent"], divergences = _kl_measures(panel, predicted, _share(_totals(panel, rate), answers))
        measures |= divergences
    measures["log_loss"] = _measure(*_ratio(losses, answers), 0, np.inf)._replace(
        random=null_losses.sum() / answers.sum()
    )
    reliability = _reliability(panel, probability)
    gaps = (reliability["predicted"] - reliability["observed"]).abs()
    measures["calibration_error"] = _Measure(np.average(gaps, weights=reliability["answers"]))
    measures["predicted_rate"] = _measure(*_ratio(_totals(panel, 1 - tasks.none_probability(probability)), answers))
    measures["observed_rate"] = _measure(*_ratio(_totals(panel, panel.picked >= 0), answers))
    for name, rows in (("predicted_size", predicted), ("observed_size", panel.chosen)):
        personal[name] = np.where(answers > 0, np.bincount(tasks.row_person[rows], minlength=panel.n_people), np.nan)
    table = pd.DataFrame(list(measures.values()), index=pd.Index(list(measures), name="measure"), dtype=float)
    return Scores(table, pd.DataFrame({"respondent": panel.sample.given_ids} | personal), reliability)


def _hits(panel: Panel, probability: Floats) -> Floats:
    """1 for each task whose likeliest answer was given. A choice that ties with others counts as its share of a hit."""
    tasks = panel.tasks
    if panel.kind == "consideration":
        return np.asarray(predicted_rows(tasks, probability) == panel.chosen, np.float64)
    none = np.where(tasks.has_none, tasks.none_probability(probability), 0)
    # Equal alternatives can differ by rounding.
    best = np.maximum(np.maximum.reduceat(probability, tasks.starts[:-1]), none) - 1e-12
    tied = np.bincount(tasks.row_task, probability >= best[tasks.row_task], len(tasks)) + (none >= best)
    return np.asarray((panel.answer_probability(probability) >= best) / tied)


def relative_hit_rate(hit_rate: float, null: float) -> float:
    """The share of the way from the random null to a perfect score."""
    return (hit_rate - null) / (1 - null) if null < 1 else np.nan


def _checked(panel: Panel, probabilities: ArrayLike, calibration: Panel | None) -> Floats:
    probability = np.asarray(probabilities, dtype=np.float64)
    if not len(panel.tasks):
        raise ShortlistError("There are no answers to score. Set holdout to 1 on the rows to score.")
    if not ((probability >= 0) & (probability <= 1 + 1e-6)).all():
        raise ShortlistError("Every probability must be a number from 0 to 1.")
    if calibration and not np.array_equal(calibration.sample.ids, panel.sample.ids):
        raise ShortlistError("The calibration answers must come from the same respondents as the scored ones.")
    return probability


def _null_rates(panel: Panel, calibration: Panel | None) -> tuple[Floats, Floats]:
    """Per task, the respondent's consideration rate elsewhere: as it is, and kept off 0 and 1 for the log loss."""
    source, person = calibration or panel, panel.tasks.person
    yes, asked = _totals(source, source.chosen)[person], np.diff(source.task_starts)[person]
    if calibration is None:
        yes, asked = yes - panel.chosen, asked - 1
    overall = (source.chosen.sum() + 0.5) / (len(source.chosen) + 1)
    return np.where(asked > 0, yes / np.maximum(asked, 1), overall), (yes + overall) / (asked + 1)


def _hit_measures(hits: Floats, answers: Floats, null_rates: Floats, nothing: float) -> dict[str, _Measure]:
    hit_rate, influence = _ratio(hits, answers)
    null, null_influence = _mean(null_rates)
    relative = relative_hit_rate(hit_rate, null)
    relative_influence = (influence - (1 - relative) * null_influence) / (1 - null or np.nan)
    _, low, high, *_ = _measure(hit_rate, influence)
    if hit_rate in (0, 1):
        # Respondents who do not vary would give no width at all, so take the exact binomial bound.
        bound = 0.025 ** (1 / answers.sum())
        low, high = (bound, 1) if hit_rate else (0, 1 - bound)
    return {
        "hit_rate": _Measure(hit_rate, low, high, null, nothing),
        "relative_hit_rate": _measure(relative, relative_influence, -np.inf)._replace(
            random=0, nothing=relative_hit_rate(nothing, null)
        ),
    }


def _kl_measures(panel: Panel, predicted: Bools, rates: Floats) -> tuple[Floats, dict[str, _Measure]]:
    """Each respondent's K-L percentage, and the three ways to sum it up."""
    cell = 4 * panel.tasks.person.astype(np.int64) + 2 * ~predicted + ~panel.chosen
    tp, fp, fn, tn = counts = np.bincount(cell, minlength=4 * panel.n_people).reshape(-1, 4).T
    yes, no = tp + fn, fp + tn
    personal = kl_percent(tp, fp, fn, tn)
    guesses = np.rint(np.nan_to_num(rates) * (yes + no)).astype(int)
    chance = _mean(chance_kl_percent(yes + no, yes, guesses))[0]
    guessed_yes, guessed_no = np.nansum(rates * yes), np.nansum(rates * no)
    pooled = float(kl_percent(*counts.sum(axis=1)))
    # The jackknife: how far the pooled figure moves without each respondent.
    pooled_influence = pooled - kl_percent(*(counts.sum(axis=1, keepdims=True) - counts[:, yes + no > 0]))
    return personal, {
        "kl_percent": _measure(*_mean(personal), 0, 100)._replace(random=chance, nothing=0),
        "kl_percent_pooled": _measure(pooled, pooled_influence, 0, 100)._replace(
            random=float(kl_percent(guessed_yes, guessed_no, yes.sum() - guessed_yes, no.sum() - guessed_no)), nothing=0
        ),
        "kl_percent_calibration": _measure(*_mean(kl_percent(tp, fp, fn, tn, rates)), 0, 100)._replace(
            nothing=_mean(kl_percent(0, 0, yes, no, rates))[0]
        ),
    }


def reliability_bands(probability: Floats) -> Ints:
    return np.asarray(np.minimum((probability * RELIABILITY_BINS).astype(int), RELIABILITY_BINS - 1))


def _reliability(panel: Panel, probability: Floats) -> pd.DataFrame:
    """Over every option that was offered, the none option of a choice included."""
    happened = panel.chosen
    if panel.kind == "choice":
        offered = panel.tasks.has_none
        probability = np.concatenate([probability, panel.tasks.none_probability(probability)[offered]])
        happened = np.concatenate([happened, (panel.picked < 0)[offered]])
    bins = reliability_bands(probability)
    count = np.bincount(bins)
    means = {"predicted": probability, "observed": happened}
    columns = {name: _share(np.bincount(bins, values), count) for name, values in means.items()}
    return pd.DataFrame(columns | {"answers": count})[count > 0].reset_index(drop=True)


def _totals(panel: Panel, per_task: NDArray[Any]) -> Floats:
    return np.bincount(panel.tasks.person, per_task, minlength=panel.n_people).astype(np.float64)


def _loss(probability: Floats) -> Floats:
    return -np.log(np.clip(probability, LEAST_PROBABILITY, 1))


def _share(part: NDArray[Any], whole: NDArray[Any]) -> Floats:
    return np.asarray(part / np.where(whole > 0, whole, np.nan))


def _ratio(parts: Floats, wholes: Floats) -> tuple[float, Floats]:
    """The ratio of two totals over respondents, and what each respondent adds to its error."""
    counted = wholes > 0
    whole = float(wholes.sum()) or np.nan
    ratio = float(parts[counted].sum()) / whole
    return ratio, (parts - ratio * wholes)[counted] / whole


def _mean(values: Floats) -> tuple[float, Floats]:
    return _ratio(values, (~np.isnan(values)).astype(float))


def _measure(value: float, influence: Floats, least: float = 0, most: float = 1) -> _Measure:
    reach = margin(influence)
    return _Measure(value, *np.clip([value - reach, value + reach], least, most))
