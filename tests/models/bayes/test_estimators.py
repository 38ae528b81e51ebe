"""The Bayesian models on people whose truth is known."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit

import shortlist as sl
from shortlist.data.tasks import Tasks
from shortlist.models.bayes.blend import mix_scores, stacking_weights
from shortlist.models.bayes.loo import jackknifed, left_out
from shortlist.models.results.styles import STYLES, UNKNOWN

QUICK = {"chains": 2, "warmup": 80, "sweeps": 80, "max_sweeps": 80}
ATTRIBUTES = (
    sl.Attribute("brand", ("Arno", "Bex", "Cato", "Dune", "Eko")),
    sl.Attribute("display", ("mono", "colour")),
    sl.Attribute("size", ("large", "small")),
    sl.Attribute("price", ("100", "200", "300", "400"), "numeric", (100, 200, 300, 400)),
)
FIRST, SECOND = "display = colour AND price <= 200", "(brand IN {Arno, Bex}) OR (display = mono AND size = small)"


def random_profiles(attributes, count, rng):
    return sl.Profiles.from_codes(
        attributes, rng.integers([len(a.levels) for a in attributes], size=(count, len(attributes)))
    )


def planted(rules, seed=0, answers=70, attributes=ATTRIBUTES):
    rng = np.random.default_rng(seed)
    profiles = random_profiles(attributes, answers, rng)
    truth = np.array([sl.parse_rule(rule).matches(profiles) for rule in rules])
    return sl.Panel.from_grid(profiles, truth ^ (rng.random(truth.shape) < 0.05))


@cache
def two_groups():
    return sl.HBDOC(**QUICK).fit(planted([FIRST] * 40 + [SECOND] * 25))


def test_planted_rules_come_back_in_their_simplest_form():
    rules = two_groups().rules
    assert (rules["rule"] == [FIRST] * 40 + [SECOND] * 25).mean() > 0.9
    assert rules["confidence"].median() > 0.6
    assert (rules["confidence"] >= rules["runner_up_probability"].fillna(0)).all()


def test_must_haves_and_unacceptables_follow_the_rules():
    must, never = (two_groups().tables[name].iloc[:, 1:] for name in ("must_haves", "unacceptables"))
    assert set(must.columns[must[:40].mean() > 0.5]) == {"display: colour"}
    assert set(never.columns[never[:40].mean() > 0.5]) == {"display: mono", "price: 300", "price: 400"}
    assert never[40:].mean().max() < 0.1


def test_segments_separate_the_groups():
    segment = two_groups().rules["segment"]
    assert not set(segment[:40].mode()) & set(segment[40:].mode())
    assert two_groups().tables["segments"]["share"].sum() == pytest.approx(1)


def test_a_price_between_tested_levels_lies_between_their_probabilities():
    profiles = sl.Profiles(ATTRIBUTES, np.array([[0, 1, 0, price] for price in (200, 225, 275, 300.0)]))
    chances = two_groups().probabilities(Tasks.grid(profiles, np.arange(40))).reshape(40, 4).mean(axis=0)
    assert (np.diff(chances) < -0.1).all()


def test_newcomers_start_from_the_population_and_learn_from_a_few_answers():
    new = planted([FIRST, SECOND], seed=1, answers=14)
    market = random_profiles(ATTRIBUTES, 300, np.random.default_rng(2))
    truth = np.array([sl.parse_rule(rule).matches(market) for rule in (FIRST, SECOND)])
    grid = Tasks.grid(market, np.arange(2))
    unknown = two_groups().update(new.take_tasks(np.zeros(len(new.tasks), bool))).probabilities(grid).reshape(2, -1)
    assert np.corrcoef(unknown[0], np.average(truth, axis=0, weights=[40, 25]))[0, 1] > 0.95
    assert ((two_groups().update(new).probabilities(grid) > 0.5) == truth.ravel()).mean() > 0.95


def test_a_stranger_is_predicted_from_the_first_sample_after_an_update():
    eager = planted(["EVERYTHING"], seed=1)
    nobody = eager.take_tasks(np.zeros(len(eager.tasks), bool))
    before, after = (
        fit.update(nobody).probabilities(eager.tasks) for fit in (two_groups(), two_groups().update(eager))
    )
    assert after == pytest.approx(before) and before.mean() < 0.5


def test_twenty_attributes_of_seven_levels():
    attributes = tuple(sl.Attribute(f"a{n}", tuple("pqrstuv")) for n in range(20))
    rule = "a3 IN {p, q, r} AND a7 != s AND a12 NOT IN {t, u}"
    fit = sl.HBDOC(**QUICK).fit(planted([rule] * 12, answers=200, attributes=attributes))
    assert (fit.rules["rule"] == rule).mean() > 0.7


def test_a_large_sample_learns_its_population_from_part_and_says_so():
    fit = sl.HBDOC(population_sample=20, draws=40, **QUICK).fit(planted([FIRST] * 50))
    assert (fit.rules["rule"] == FIRST).mean() > 0.9
    assert any("random 20 of the 50" in note for note in fit.notes)


@cache
def additive_people():
    rng = np.random.default_rng(0)
    attributes = tuple(sl.Attribute(name, ("no", "yes")) for name in "abc")
    profiles = random_profiles(attributes, 30, rng)
    worths = rng.normal([-0.5, 1.5, -0.7, 0.1], [0.8, 0.5, 0.5, 0.2], (120, 4))
    features = np.column_stack([np.ones(30), 2 * profiles.cells - 1])
    return sl.Panel.from_grid(profiles, rng.random((120, 30)) < expit(worths @ features.T)), worths, features


@pytest.mark.parametrize("covariance", ["shrunk", "diagonal", "full"])
def test_partworths_are_recovered(covariance):
    data, worths, _ = additive_people()
    fit = sl.HBAdditive(covariance=covariance, **QUICK).fit(data)
    assert fit.partworths[["a: yes", "b: yes", "c: yes"]].mean().tolist() == pytest.approx(worths.mean(0)[1:], abs=0.3)
    assert np.corrcoef(-fit.partworths["none"], worths[:, 0])[0, 1] > 0.7
    assert fit.notes[0].startswith("The sampling budget ended after 2 chains of 80 sweeps")


def test_sampling_goes_on_until_it_converges():
    fit = sl.HBAdditive(sweeps=100, warmup=100, covariance="diagonal").fit(additive_people()[0])
    diagnostics = fit.tables["diagnostics"]
    sweeps = re.match(r"Sampling converged after 4 chains of ([\d,]+) sweeps", fit.notes[0])[1]
    assert int(sweeps.replace(",", "")) > 100
    assert diagnostics["r_hat"].max() < 1.01
    assert diagnostics["ess_bulk"].min() > 400


def test_people_who_are_all_alike_give_the_pooled_logit():
    data, _, features = additive_people()
    considered = np.random.default_rng(1).random((120, 30)) < expit(features @ [-0.5, 1.0, -0.7, 0.1])
    pooled = sm.Logit(considered.ravel(), np.tile(features, (120, 1))).fit(disp=0)
    fit = sl.HBAdditive(**QUICK).fit(replace(data, chosen=considered.ravel()))
    assert fit.posterior["mean"].mean(axis=(0, 1)) == pytest.approx(pooled.params, abs=0.06)


def test_every_q_compensatory_draw_is_feasible():
    fit = sl.HBQCompensatory(q=2, **QUICK).fit(additive_people()[0])
    importances = np.abs(fit.predictor.coefficients[:, 1:4])
    assert 1.5 < (importances.max(axis=1) / importances.min(axis=1)).max() <= 2


@pytest.mark.parametrize("coding", ["partworth", "linear"])
def test_dearer_is_never_better_when_constrained(coding):
    snobs = (*ATTRIBUTES[:3], replace(ATTRIBUTES[3], better="higher"))
    data = sl.synthesize("additive", respondents=30, attributes=snobs, answers=10, alternatives=3).panel
    prices = [f"price: {level}" for level in ATTRIBUTES[3].levels]
    free, held = (sl.HBLogit(coding=coding, lower_is_better=lower, **QUICK).fit(data) for lower in ((), ("price",)))
    assert np.diff(held.partworths[prices]).max() <= 0 < np.diff(free.partworths[prices]).max()


def test_a_screen_is_found_from_choices_and_better_with_consideration_answers():
    simulation = sl.synthesize(
        "screened", respondents=80, attributes=6, answers=12, holdout=0, alternatives=4, none=True
    )
    choices, market = simulation.panel, random_profiles(simulation.panel.attributes, 24, np.random.default_rng(0))
    grid = Tasks.grid(market, np.arange(80))
    screening = sl.Panel.from_grid(market, simulation.people.answer(grid).reshape(80, -1))
    truth = np.array([rule.matches(market) for rule in simulation.people.screens])
    alone, joint = (
        np.mean([rule.matches(market) for rule in sl.HBScreened(**QUICK).fit(data).screens] == truth)
        for data in (choices, replace(choices, screening=screening))
    )
    assert 1 - truth.mean() < alone < joint
    assert joint > 0.85


@pytest.mark.parametrize(
    ("rules", "idle", "style"), [("doc", "hb-additive", "screens"), ("additive", "hb-doc", "trades off")]
)
def test_auto_leans_on_the_right_members_and_names_the_style(rules, idle, style):
    fit = sl.Auto(**QUICK).fit(sl.synthesize(rules, respondents=80, attributes=8, answers=64, holdout=0).panel)
    assert fit.tables["blend"].set_index("member")["weight"][idle] < 0.15
    assert (fit.rules["style"] == style).mean() > 0.85


def test_auto_spots_guessers_and_admits_when_it_cannot_tell():
    data = planted([FIRST] * 30)
    answers = data.chosen.reshape(30, -1).copy()
    answers[:4], answers[4] = np.random.default_rng(0).random((4, 70)) < 0.5, True
    rules = sl.Auto(**QUICK).fit(replace(data, chosen=answers.ravel())).rules
    assert (rules["style"][:4] == "random").sum() >= 3
    assert rules["style"][4] == "cannot tell"
    assert rules["rule"][4] == "EVERYTHING"
    assert "random" not in set(rules["style"][5:])


def test_auto_tells_the_styles_of_a_mixed_sample_and_of_newcomers(tmp_path):
    kinds = {"doc": 0.5, "additive": 0.35, "random": 0.15}
    study = sl.synthesize(kinds, respondents=300, attributes=12, answers=48, holdout=0)
    is_new = np.arange(300) >= 200
    fit = sl.Auto(**QUICK).fit(study.panel.take_people(~is_new))
    fit.save(tmp_path / "fit.zip")
    updated = sl.load_fit(tmp_path / "fit.zip").update(study.panel.take_people(is_new))
    truth = np.array([STYLES[list(kinds).index(kind)] for kind in study.people.kinds])
    for styles, own in ((fit.styles, truth[~is_new]), (updated.styles, truth[is_new])):
        shares = (own[:, None] == np.array(STYLES)).mean(axis=0)
        assert np.all((styles.low < shares) & (shares < styles.high) & (styles.high - styles.low < 0.35))
        assert all(np.mean(styles.names[own == style] == style) > 0.55 for style in STYLES)
        assert np.mean((styles.names != own) & (styles.names != UNKNOWN)) < 0.1


@pytest.mark.parametrize("alternatives", [None, 3])
def test_auto_finds_no_way_of_deciding_in_noise(alternatives):
    shape = {"respondents": 150, "attributes": 6, "answers": 24, "holdout": 0, "alternatives": alternatives}
    found = [sl.Auto(**QUICK).fit(sl.synthesize("random", **shape, seed=seed).panel).styles for seed in range(4)]
    # Among many guessers a few fit some tastes by luck, and in some samples more than in others.
    assert np.isin([styles.names for styles in found], STYLES[:2]).mean() < 0.01
    assert np.mean([styles.shares[2] for styles in found]) > 0.9


def test_few_answers_leave_styles_open_rather_than_random():
    study = sl.synthesize("mixed", respondents=200, attributes=8, answers=8, holdout=0, personal=True)
    styles = sl.Auto(**QUICK).fit(study.panel).styles
    assert styles.shares[2] < 0.2
    assert styles.low[0] < 0.6 < styles.high[0]


def test_stacking_recovers_a_known_mixture():
    rng = np.random.default_rng(0)
    draws = rng.normal(np.where(rng.random(5000) < 0.3, -2, 2))
    assert stacking_weights(np.exp(-((draws[:, None] - [-2, 2]) ** 2) / 2)) == pytest.approx([0.3, 0.7], abs=0.02)


def test_leave_one_out_matches_refitting():
    data = additive_people()[0]
    fit = sl.HBAdditive(**QUICK).fit(data)
    left = np.arange(len(data.tasks)) % 30 == np.repeat(np.arange(120) % 30, 30)
    refitted = fit.update(data.take_tasks(~left)).probabilities(data.take_tasks(left).tasks)
    assert (
        np.abs(left_out(fit.predictor, data)[0][left] - data.take_tasks(left).answer_probability(refitted)).mean()
        < 0.02
    )


def test_the_jackknife_removes_most_of_the_harmonic_means_bias():
    """Under a Beta(3, 3) posterior, a yes had probability 2/5 before it was seen. Under Beta(1.5, 9), 1/19."""
    rng = np.random.default_rng(0)
    (light, light_k, _), draws = jackknifed(rng.beta(3, 3, (4000, 200))), rng.beta(1.5, 9, (4000, 200))
    heavy, heavy_k, _ = jackknifed(draws)
    assert np.log(light).mean() == pytest.approx(np.log(2 / 5), abs=0.002)
    assert abs(np.log(19 * heavy).mean()) < 0.4 * np.log(19 / (1 / draws).mean(axis=1)).mean()
    assert light_k.mean() < 0.5 < heavy_k.mean()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: sl.HBDOC(chains=1), "chains must be a whole number of at least 2"),
        (lambda: sl.HBDOC(pattern_size=0), "pattern_size must be a number above 0"),
        (lambda: sl.HBDOC(max_patterns=50), "max_patterns must be a whole number from 1 to 20"),
        (lambda: sl.HBScreened(penalty=-1), "penalty must be a number above 0"),
        (lambda: sl.HBAdditive(covariance="round"), "covariance must be one of"),
        (lambda: sl.HBQCompensatory(q=0.5), "q must be a number of at least 1"),
        (lambda: sl.HBLogit(higher_is_better=("a",), lower_is_better=("a",)), "cannot be in both"),
        (lambda: sl.HBAdditive(lower_is_better=("brand",)).fit(planted([FIRST])), "no order to constrain"),
        (lambda: sl.HBAdditive(lower_is_better=("cost",)).fit(planted([FIRST])), "no attribute 'cost'"),
        (
            lambda: sl.HBAdditive().fit(
                planted(["EVERYTHING"], attributes=(sl.Attribute("sku", tuple(map(str, range(700)))),))
            ),
            "starting with 'sku'",
        ),
    ],
)
def test_bad_settings_are_refused(make, message):
    with pytest.raises(sl.ShortlistError, match=message):
        make()


def test_a_copy_of_a_member_adds_nothing_to_a_mix():
    chances, _, noise = jackknifed(np.random.default_rng(0).beta(4, 3, (100_000, 40)))
    chances, noise = chances.reshape(-1, 2), noise.reshape(-1, 2)
    seeming, real = (
        np.mean(mix_scores(chances, own, np.full(2, 0.5)) - sum(mix_scores(chances, own, one) for one in np.eye(2)) / 2)
        for own in (0 * noise, noise)
    )
    assert abs(real) < 0.15 * seeming


def test_careless_people_do_not_inflate_the_partworths_of_careful_ones():
    rng, items = np.random.default_rng(0), sl.Attribute("item", tuple("abcdefghijklm"))
    data = sl.synthesize(respondents=160, attributes=[items], answers=13, holdout=0, alternatives=4, worst=True).panel
    truth = rng.normal(rng.normal(0, 2, 13), 4, (160, 13)) * (np.arange(160) % 4 > 0)[:, None]
    truth -= truth.mean(axis=1, keepdims=True)
    tasks = data.tasks
    worths = truth[tasks.row_person, tasks.profiles.codes[tasks.row_profile, 0]].reshape(-1, 4)
    best = np.eye(4, dtype=bool)[(worths + rng.gumbel(size=worths.shape)).argmax(axis=1)]
    worst = np.eye(4, dtype=bool)[np.where(best, -np.inf, rng.gumbel(size=worths.shape) - worths).argmax(axis=1)]
    fit = sl.Auto(**QUICK).fit(replace(data, chosen=best.ravel(), worst=worst.ravel()))
    assert np.abs(fit.partworths.filter(like="item").to_numpy()).max() == pytest.approx(np.abs(truth).max(), rel=0.3)
