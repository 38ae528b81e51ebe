"""Pairs of trips whose fares were built around each person's own, so that none is over twice the other."""

from functools import cache

import numpy as np
import pandas as pd

import shortlist as sl

TRIPS = pd.DataFrame({"product": ["Ours", "Rival"], "seat": ["soft", "hard"], "fare": [24, 20]})


@cache
def pivoted_evaluation(people=80, tasks=12):
    """A fifth of the people ignore the fare."""
    rng, shape = np.random.default_rng(0), (people, tasks, 2)
    fare = np.resize([10, 20, 40, 80, 200], people)[:, None, None] * rng.choice([1, 1.2, 1.5, 2], shape)
    fare = np.minimum(fare, fare.min(axis=2, keepdims=True) + 60)
    soft, minds = rng.integers(2, size=shape), (np.arange(people) >= people / 5)[:, None, None]
    utility = soft - 0.25 * minds * fare + rng.gumbel(size=shape)
    answers = pd.MultiIndex.from_product(map(range, shape), names=["respondent", "task", "alternative"]).to_frame(False)
    answers = answers.assign(seat=np.where(soft, "soft", "hard").ravel(), fare=fare.ravel())
    answers["chosen"] = 1 * (utility == utility.max(axis=2, keepdims=True)).ravel()
    return sl.evaluate(sl.HBLogit(chains=2, warmup=200, sweeps=200, max_sweeps=200, robust=True), answers)
