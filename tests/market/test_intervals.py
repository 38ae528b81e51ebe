"""Intervals against the true shares of simulated populations. `benchmarks/findings.py` does the same at length."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from known_findings import ATTRIBUTES, intervals_held, known_study, random_products

import shortlist as sl
from shortlist.data.tasks import Tasks

SHORT_CHAINS = {"chains": 2, "warmup": 60, "sweeps": 60, "max_sweeps": 60}


@pytest.mark.parametrize(
    ("model", "kind", "alternatives"),
    [
        (sl.DOCMP(solver="greedy"), "mixed", None),
        (sl.MLAdditive(partworth_penalty=1), "doc", None),
        (sl.HBDisjunctive(**SHORT_CHAINS), "trade-offs", None),
        (sl.Logit(), "trade-offs", 3),
        (sl.Lexicographic(), "screened", 3),
    ],
    ids=lambda each: getattr(each, "name", None),
)
def test_intervals_hold_the_truth_even_under_a_wrong_model(model, kind, alternatives):
    held, unchecked = [], []
    for seed in range(6):
        study = known_study(
            kind, 80, 12 if alternatives else 24, alternatives=alternatives, personal=seed % 2, seed=seed
        )
        fit = model.fit(study.panel)
        held += intervals_held(fit, study, seed).values()
        unchecked += intervals_held(replace(fit, out_of_fold=()), study, seed).values()
    assert np.concatenate(unchecked).mean() < 0.75
    assert 0.87 < np.concatenate(held).mean() < 1


def test_shares_stay_the_models_own_and_a_saved_fit_gives_the_same_intervals(tmp_path):
    fit, products = sl.DOCMP().fit(known_study("mixed", 60, 24).panel), random_products(ATTRIBUTES, 8, 0)
    shares = sl.simulate(fit, products)
    own = fit.probabilities(Tasks.grid(products, np.arange(60))).reshape(60, -1).mean(axis=0)
    assert shares["consideration"].to_numpy() == pytest.approx(own)
    assert ((shares["low"] <= shares["consideration"]) & (shares["consideration"] <= shares["high"])).all()
    fit.save(tmp_path / "fit.zip")
    pd.testing.assert_frame_equal(sl.simulate(sl.load_fit(tmp_path / "fit.zip"), products), shares)


def test_the_best_of_equal_products_is_not_flattered(logit_fit):
    """Tastes are symmetric around zero, so every product's true share is a half."""
    found = []
    for seed in range(20):
        slopes = np.random.default_rng(seed).normal(size=(1, 30, 6)) * [1, 2, 2, 2, 0.005, 1]
        best = sl.optimize(logit_fit(slopes=slopes), seed=seed)
        found.append((best.value, best.fitted_value))
    scored, fitted = np.mean(found, axis=0)
    assert scored == pytest.approx(0.5, abs=0.035) and fitted > 0.55


def test_numbers_are_banded_as_in_the_report(logit_fit, products):
    fit = logit_fit()
    ages = pd.DataFrame({"age": ["", *map(str, range(21, 50))]})
    shares = sl.simulate(replace(fit, sample=replace(fit.sample, variables=ages)), products[:1], by="age")
    bands = ["under 28", "28 to under 35", "35 to under 42", "42 or more", "(blank)"]
    assert shares["segment"].tolist() == ["all", *(f"age: {band}" for band in bands)]
    assert shares["respondents"].tolist() == [30, 7, 7, 7, 8, 1]
