"""The K-L percentage: how much of the uncertainty in a person's answers a yes-or-no prediction removes."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import gammaln, rel_entr

from shortlist.runtime.arrays import Floats, Ints, group_of, starts_of


def kl_percent(tp: ArrayLike, fp: ArrayLike, fn: ArrayLike, tn: ArrayLike, null: ArrayLike | None = None) -> Floats:
    """From counts of true and false positives and negatives, against a null rate: by default the observed one.

    A prediction that runs against the answers scores 0. It is NaN where all or none were considered.
    """
    tp, fp, fn, tn = (np.asarray(count, float) for count in (tp, fp, fn, tn))
    yes, no = tp + fn, fp + tn
    with np.errstate(divide="ignore", invalid="ignore"):
        q = yes / (yes + no) if null is None else np.asarray(null, float)
        gained = sum(
            rel_entr(considered, (considered + rejected) * q) + rel_entr(rejected, (considered + rejected) * (1 - q))
            for considered, rejected in ((tp, fp), (fn, tn))
        )
        percent = np.clip(-100 * gained / (yes * np.log(q) + no * np.log1p(-q)), 0, 100)
    percent = np.where(tp * tn < fp * fn, 0, percent)
    return np.where((yes > 0) & (no > 0) & (q > 0) & (q < 1), percent, np.nan)


def chance_kl_percent(profiles: Ints, considered: Ints, predicted: Ints) -> Floats:
    """The exact mean score of predicting that many of the profiles at random, per respondent."""
    base = int(profiles.max(initial=0)) + 1
    case, cases = pd.factorize((profiles.astype(np.int64) * base + considered) * base + predicted)
    total, yes, guesses = cases // base**2, cases // base % base, cases % base
    fewest = np.maximum(yes + guesses - total, 0)
    starts = starts_of(np.minimum(yes, guesses) - fewest + 1)
    of = group_of(starts)
    tp = fewest[of] + np.arange(starts[-1]) - starts[of]
    fp, fn = guesses[of] - tp, yes[of] - tp
    tn = total[of] - tp - fp - fn
    chance = np.exp(_log_ways(tp, fn) + _log_ways(fp, tn) - _log_ways(tp + fp, fn + tn))
    return np.bincount(of, chance * kl_percent(tp, fp, fn, tn)).astype(np.float64)[case]


def _log_ways(taken: Ints, left: Ints) -> Floats:
    return np.asarray(gammaln(taken + left + 1) - gammaln(taken + 1) - gammaln(left + 1))
