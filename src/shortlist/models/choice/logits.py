"""Pooled and personal logits on any features."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from shortlist.data.tasks import Tasks
from shortlist.models.choice.pairs import Differences
from shortlist.models.shared.newton import NO_FOLD, fit_logits
from shortlist.runtime.arrays import Bools, Floats, group_of
from shortlist.runtime.parallel import run_all

WEAK_PRIOR_SD = 2.5
PRIOR_SDS = (0.125, 0.18, 0.25, 0.35, 0.5, 0.7, 1.0, 1.4, 2.0, 2.8)
# Too faint to move an estimate that exists. Collinear columns need it.
FAINT_PRIOR_SD = 3_000.0
MOST_EVIDENCE_PEOPLE = 400
# With fewer, the pooled estimate is largely each respondent's own, and says nothing of how people differ.
LEAST_PEOPLE_TO_SHRINK = 10


@dataclass(frozen=True, eq=False)
class Modes:
    """Coefficients by respondent, their log marginal likelihoods, and the last respondent's information matrix."""

    coefficients: Floats
    evidence: Floats
    curvature: Floats


@dataclass(frozen=True, eq=False)
class Prior:
    centre: Floats
    sd: float

    @classmethod
    def weak(cls, data: Differences, sd: float = WEAK_PRIOR_SD) -> "Prior":
        return cls(np.zeros(data.values.shape[1]), sd)

    @classmethod
    def learned(cls, data: Differences, centre: Floats, seed: int) -> "Prior":
        """Around the pooled coefficients, as wide as makes the sample's choices likeliest."""
        if data.n_people < LEAST_PEOPLE_TO_SHRINK:
            return cls.weak(data)
        rng, part = np.random.default_rng(seed), 10
        blocks = np.sort(rng.permutation(-(-data.n_people // part))[: MOST_EVIDENCE_PEOPLE // part]) * part
        sample = [data.people(first, min(first + part, data.n_people)) for first in blocks]
        best, most, starts = PRIOR_SDS[0], -np.inf, [centre] * len(sample)
        for sd in PRIOR_SDS:
            modes = [cls(centre, sd).modes(block, start=start) for block, start in zip(sample, starts, strict=True)]
            evidence, starts = sum(mode.evidence.sum() for mode in modes), [mode.coefficients for mode in modes]
            if evidence < most:
                break
            best, most = sd, evidence
        return cls(centre, best)

    def modes(
        self, data: Differences, left_out: int = NO_FOLD, start: Floats | None = None, stop_if_perfect: bool = False
    ) -> Modes:
        width = len(self.centre)
        coefficients = np.empty((data.n_people, width))
        coefficients[:] = self.centre if start is None else start
        modes = Modes(coefficients, np.empty(data.n_people), np.empty((width, width)))
        fit_logits(
            *(data.values, data.starts, data.task_starts, data.folds, left_out),
            *(self.centre, self.sd**-2.0, stop_if_perfect),
            *(modes.coefficients, modes.evidence, modes.curvature),
        )
        return modes

    def personal(self, data: Differences, left_out: int = NO_FOLD) -> Floats:
        return np.concatenate([m.coefficients for m in run_all(partial(self.modes, left_out=left_out), data.shards())])


def pooled_coefficients(data: Differences) -> Floats:
    """Everyone's one set of coefficients, under a weak prior."""
    return np.asarray(Prior.weak(data).modes(data.pooled()).coefficients[0])


def separated(data: Differences, start: Floats) -> Bools:
    """Whose likelihood has no maximum: their utilities keep growing as the prior fades."""
    near = Prior.weak(data, FAINT_PRIOR_SD / 10).modes(data, start=start, stop_if_perfect=True)
    far = Prior.weak(data, FAINT_PRIOR_SD).modes(data, start=near.coefficients, stop_if_perfect=True)
    person = group_of(data.starts[data.task_starts])
    growth = np.einsum("pk,pk->p", data.values, (far.coefficients - near.coefficients).astype(np.float32)[person])
    grew = np.bincount(person, growth > 0.5, data.n_people) > 0
    return np.asarray(grew | (np.isinf(far.evidence) & (np.bincount(person, minlength=data.n_people) > 0)))


def utilities(features: Floats, coefficients: Floats, tasks: Tasks) -> Floats:
    """Each row's utility to its respondent, from each profile's features."""
    utility = np.zeros(tasks.n_rows)
    for feature, coefficient in zip(features.T, coefficients.T, strict=True):
        utility += feature[tasks.row_profile] * coefficient[tasks.row_person]
    return utility


def top_rows(utility: Floats, tasks: Tasks) -> Bools:
    return np.asarray(utility >= np.maximum.reduceat(utility, tasks.starts[:-1])[tasks.row_task] - 1e-9)
