"""The accounts behind the styles, against brute force and known populations."""

from dataclasses import replace

import numpy as np
import pytest
from known_findings import ATTRIBUTES, known_study
from scipy.special import logsumexp

import shortlist as sl
from shortlist.models.bayes.accounts import Trading
from shortlist.synthetic.panels import simulate_study
from shortlist.synthetic.populations import normal_people

QUICK = {"chains": 2, "warmup": 80, "sweeps": 80, "max_sweeps": 80}


def trading(data):
    model = sl.HBAdditive if data.kind == "consideration" else sl.HBLogit
    return Trading(data, model(**QUICK).fit(data).predictor, np.arange(data.n_people))


@pytest.mark.parametrize(
    ("design", "slips"), [({}, 0.0), ({}, 0.15), ({"alternatives": 3}, 0.0), ({"alternatives": 4, "none": True}, 0.0)]
)
def test_the_evidence_for_trading_off_is_a_logits_likelihood_averaged_over_the_population(design, slips):
    data = simulate_study(normal_people(ATTRIBUTES[-3:], 30), 8, personal=True, **design).panel
    account, rng = trading(data), np.random.default_rng(0)
    mean, sd = rng.normal(0, 0.5, account.features.shape[1]), np.full(account.features.shape[1], 0.7)
    odds = np.exp(account.features[data.tasks.row_profile] @ rng.normal(mean, sd, (5000, len(sd))).T)
    totals = np.add.reduceat(odds, data.tasks.starts[:-1]) + data.tasks.has_none[:, None]
    chances = slips + (1 - 2 * slips) * np.where(data.picked[:, None] < 0, 1, odds[data.picked]) / totals
    exact = logsumexp(np.add.reduceat(np.log(chances), data.task_starts[:-1]), axis=1, b=1 / 5000)
    errors = account.evidence({"mean": mean, "sd": sd, "trader_slips": slips}) - exact
    # A probit differs from a logit more as the options grow in number.
    assert abs(errors.mean()) < 0.06 * design.get("alternatives", 1) and errors.std() < 0.3


def test_those_who_trade_off_get_their_own_population_among_people_with_rules():
    study = known_study("half screen", 300, 32)
    account, members = trading(study.panel), study.people.kinds == "additive"
    for _ in range(5):
        account.evidence(population := account.learned(members * 1.0))
    # A product's utility differs between them only by their partworths and thresholds.
    levels = np.array([len(attribute.levels) for attribute in ATTRIBUTES])
    spread = np.sqrt(np.mean(account.features**2 @ population["sd"] ** 2))
    assert spread == pytest.approx(np.sqrt(0.6**2 * np.sum(1 - 1 / levels) + 0.4**2), rel=0.2)


def test_those_who_trade_off_and_slip_are_not_taken_to_screen():
    shares = []
    for seed in range(3):
        study = sl.synthesize("additive", holdout=0, seed=seed)
        slips = np.random.default_rng(seed).random(len(study.truth)) < 0.08
        shares.append(sl.Auto(**QUICK).fit(replace(study.panel, chosen=study.truth ^ slips)).styles.shares[0])
    assert np.mean(shares) < 0.12


@pytest.mark.parametrize(
    ("kind", "style", "respondents", "levels"), [("doc", 0, 200, [5, 4, 4, 3, 3, 2, 2]), ("additive", 1, 50, [5] * 10)]
)
def test_with_many_levels_the_account_that_overfits_does_not_win(kind, style, respondents, levels):
    shape = {"respondents": respondents, "attributes": levels, "answers": 24, "holdout": 0, "personal": True}
    fits = (sl.Auto(**QUICK).fit(sl.synthesize(kind, **shape, seed=seed).panel) for seed in range(3))
    assert np.mean([fit.styles.shares[style] for fit in fits]) > 0.7
