"""Intervals and t tests over respondents, who are the independent units of a survey."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr, stdtr, stdtrit

from shortlist.runtime.arrays import Bools, Floats
from shortlist.runtime.errors import ShortlistError

# A report makes several such searches, and all of them together may show a false finding 5% of the time.
FALSE_EXCESSES = 0.02
FEWEST_COMPARED = 20


@dataclass(frozen=True)
class Difference:
    """A mean difference between two scores of the same respondents.

    Attributes
    ----------
    mean, low, high
        The difference and its interval, by default at 95%.
    t, p, n
        The two-sided t test, over `n` respondents.

    Examples
    --------
    >>> found = sl.paired_test([0.9, 0.8, 1.0], [0.7, 0.7, 0.7])
    >>> f"{found.mean:.2f}, p = {found.p:.3f}"
    '0.20, p = 0.074'
    """

    mean: float
    low: float
    high: float
    t: float
    p: float
    n: int


def paired_test(first: Collection[float], second: Collection[float], level: float = 0.05) -> Difference:
    """Compare two scores of the same respondents.

    Parameters
    ----------
    first, second
        A score per respondent, such as `scores.per_respondent["log_loss"]`. Two Series are paired by their index, and
        anything else by its order. Those who lack either are left out.
    level
        The significance level, which sets the interval.

    Returns
    -------
    Difference
        The mean of first minus second, and its t test.

    Examples
    --------
    >>> sl.paired_test([0.9, 0.8, 1.0], [0.7, 0.7, 0.7]).n
    3
    """
    if len(first) != len(second):
        raise ShortlistError(f"Give scores of the same respondents, not {len(first):,} and {len(second):,}.")
    if isinstance(first, pd.Series) and isinstance(second, pd.Series):
        first, second = first.align(second)
    differences = _known(np.asarray(first, float) - np.asarray(second, float))
    mean, variance = _mean_and_its_variance(differences)
    return _t_test(mean, variance, len(differences) - 1, len(differences), level)


def group_test(first: ArrayLike, second: ArrayLike, level: float = 0.05) -> Difference:
    """Compare the scores of two separate groups, by Welch's test."""
    groups = _known(first), _known(second)
    means, variances = zip(*map(_mean_and_its_variance, groups), strict=True)
    spread = sum(variance**2 / max(len(group) - 1, 1) for variance, group in zip(variances, groups, strict=True))
    freedom = sum(variances) ** 2 / spread if spread else 1
    return _t_test(means[0] - means[1], sum(variances), freedom, sum(map(len, groups)), level)


@dataclass(frozen=True)
class Excess:
    """A group whose mean on a trait is above that of everyone else."""

    group: int
    trait: int
    inside: float
    outside: float


def excesses(traits: Floats, groups: Bools, weights: Floats) -> list[Excess]:
    """Those that hold up among all (groups, respondents) and (respondents, traits), the clearest first.

    Bonferroni's correction keeps the chance of any false one under `FALSE_EXCESSES`.
    """
    found, variances = [], traits.var(axis=0).clip(1e-12)
    for group, members in enumerate(groups):
        sides = [weights * side for side in (members, ~members)]
        if min(map(np.count_nonzero, sides)) < FEWEST_COMPARED:
            continue
        inside, outside = (side / side.sum() @ traits for side in sides)
        strengths = (inside - outside) / np.sqrt(variances * sum((side**2).sum() / side.sum() ** 2 for side in sides))
        for trait in np.flatnonzero(ndtr(-strengths) * len(groups) * traits.shape[1] < FALSE_EXCESSES).tolist():
            found.append((strengths[trait], Excess(group, trait, inside[trait], outside[trait])))
    return [excess for _, excess in sorted(found, key=lambda pair: -pair[0])]


def margin(influence: Floats) -> float:
    """Half the 95% interval of an estimate whose error is the sum of these terms, one per respondent."""
    count = len(influence)
    if count < 2:
        return np.nan
    return float(stdtrit(count - 1, 0.975) * np.sqrt(count * influence.var(ddof=1)))


def _known(values: ArrayLike) -> Floats:
    numbers = np.asarray(values, float)
    return np.asarray(numbers[~np.isnan(numbers)])


def _mean_and_its_variance(values: Floats) -> tuple[float, float]:
    count = len(values)
    return float(values.mean()) if count else np.nan, float(values.var(ddof=1)) / count if count > 1 else np.nan


def _t_test(mean: float, variance: float, freedom: float, count: int, level: float) -> Difference:
    error = variance**0.5
    t = mean / error if error else float(np.copysign(np.inf, mean)) if mean else 0.0
    reach = float(stdtrit(freedom, 1 - level / 2)) * error
    return Difference(mean, mean - reach, mean + reach, t, float(2 * stdtr(freedom, -abs(t))), count)
