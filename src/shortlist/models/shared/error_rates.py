"""How far to trust a yes-or-no rule, learned from answers that were left out of its fitting."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shortlist.data.panel import Panel
from shortlist.models.shared.likelihood import chance
from shortlist.models.shared.newton import binary_logit
from shortlist.runtime.arrays import Bools, Floats, Ints
from shortlist.validation.out_of_fold import OutOfFold

LEAST_PROBABILITY = 0.005
# In an orthogonal array, the rules that fit best without a profile tend to be those that get it wrong, so
# cross-validation is too gloomy. There the rule's own record gets the weight that the .632 bootstrap gives it.
OWN_WEIGHT_IF_ORTHOGONAL = 0.368
# The precision of the prior that a rule's own record, smoothed, is the truth. It matters only in tiny samples.
_PRIOR_PRECISION = 1.0


def confusion(person: Ints, passed: Bools, considered: Bools, n_people: int) -> Ints:
    """Counts of rows as (respondent, passed, considered)."""
    return np.bincount(4 * person.astype(np.int64) + 2 * passed + considered, minlength=4 * n_people).reshape(-1, 2, 2)


@dataclass(frozen=True, eq=False)
class Trials:
    """Left-out answers: whether a rule fitted without each `passed` it, and whether it was `considered`.

    `tasks` holds each answer's place in the panel, and `records` the rule's `confusion` on those it was fitted to.
    """

    tasks: Ints
    passed: Bools
    considered: Bools
    records: Ints

    @classmethod
    def of_fold(cls, data: Panel, passed: Bools, left_out: Bools) -> "Trials":
        """From the verdict, on every row, of rules that were fitted without the `left_out` rows."""
        person, kept = data.tasks.row_person, ~left_out
        records = confusion(person[kept], passed[kept], data.chosen[kept], data.n_people)
        return cls(np.flatnonzero(left_out), passed[left_out], data.chosen[left_out], records[person[left_out]])

    @classmethod
    def joined(cls, folds: Sequence["Trials"]) -> "Trials":
        return cls(
            np.concatenate([fold.tasks for fold in folds]),
            np.concatenate([fold.passed for fold in folds]),
            np.concatenate([fold.considered for fold in folds]),
            np.concatenate([fold.records for fold in folds]),
        )

    @property
    def hit_rate(self) -> float:
        return float(np.mean(self.passed == self.considered))

    def out_of_fold(self, data: Panel) -> OutOfFold:
        return OutOfFold.of(data, self.tasks, np.where(self.passed, *self.rates(self.records)))

    def rates(self, records: Ints, own_weight: float = 0.0) -> tuple[Floats, Floats]:
        """The chance of considering a profile that passes, and one that fails, for rules with these records.

        A fitted rule's record flatters it. A logistic regression across the trials learns by how much, so it also
        serves respondents who were not in the trials. `own_weight` of each rate comes from the record as it stands.
        """
        rates = []
        for verdict in (1, 0):
            own = self.passed == verdict
            slopes = logistic_slopes(_evidence(self.records[own], verdict), self.considered[own])
            evidence = _evidence(records, verdict)
            rate = (1 - own_weight) * chance(evidence @ slopes) + own_weight * chance(evidence[:, 0])
            rates.append(np.clip(rate, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY))
        return np.maximum(*rates), rates[1]


def balance(data: Panel) -> float:
    """1 if each respondent saw an orthogonal array, and 0 if their profiles are as uneven as random ones.

    It compares the squared correlations between attributes, within respondents, with what chance would give.
    """
    starts, profiles = data.task_starts, data.tasks.profiles
    answered = np.flatnonzero(np.diff(starts) > 2)
    excess = expected = 0.0
    for person in answered[:: len(answered) // 64 + 1]:
        cells = profiles.cells[data.tasks.row_profile[starts[person] : starts[person + 1]]]
        halves = _halves(cells)
        count = halves.shape[1]
        if count > 1:
            excess += (np.sum(np.corrcoef(halves.T) ** 2) - count) * (len(cells) - 1)
            expected += count * (count - 1)
    return max(1 - excess / expected, 0.0) if expected else 0.0


def _halves(cells: Floats) -> Bools:
    """Each attribute that varies, split at its mean."""
    cells = np.nan_to_num(cells)
    halves = cells > cells.mean(axis=0)
    return np.asarray(halves[:, halves.any(axis=0) & ~halves.all(axis=0)])


def _evidence(records: Ints, verdict: int) -> Floats:
    """The log odds of a yes under this verdict, under the other and overall, and a constant."""
    logs = np.log(records + 0.5)
    overall = np.log(records.sum(axis=1) + 0.5)
    odds = [side[:, 1] - side[:, 0] for side in (logs[:, verdict], logs[:, 1 - verdict], overall)]
    return np.column_stack([*odds, np.ones(len(records))])


def logistic_slopes(evidence: Floats, outcomes: Bools) -> Floats:
    """A logistic regression, shrunk a little toward a slope of 1 on the first column and 0 on the rest."""
    return binary_logit(evidence, outcomes, np.eye(evidence.shape[1])[0], _PRIOR_PRECISION)
