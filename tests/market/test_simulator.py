from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, norm

from shortlist import ShortlistError, simulate
from shortlist.data.attributes import Attribute
from shortlist.data.panel import Sample
from shortlist.data.profiles import Profiles
from shortlist.market import estimates, shares
from shortlist.market.estimates import Draws, Estimates
from shortlist.market.outcomes import Considering, buying
from shortlist.market.simulator import reach
from shortlist.market.space import grid

CELLS = np.array([[0, 1, 0, 0, 200, 1], [1, 0, 1, 1, 150, 1], [2, 0, 0, 1, 100, 1]])


def odds(fit):
    return np.exp(fit.predictor.slopes @ CELLS.T)


def test_shares_are_weighted_means_over_people_and_draws(logit_fit, products):
    fit = logit_fit(("choice", "consideration"))
    table = simulate(fit, products)
    assert list(table.columns[:5]) == ["product", "consideration", "low", "high", "share"]
    considered, chosen = odds(fit) / (1 + odds(fit)), odds(fit) / (1 + odds(fit).sum(axis=2, keepdims=True))
    for column, chances in (("consideration", considered), ("share", chosen)):
        assert table[column].to_numpy() == pytest.approx(np.average(chances.mean(0), 0, fit.sample.weights))
    assert (table["low"] < table["consideration"]).all() and (table["share"] < table["share_high"]).all()


def test_choices_without_none_share_out_the_whole_market(logit_fit, products):
    fit = logit_fit(("choice",), has_none=False)
    table = simulate(fit, products)
    assert table["share"].sum() == pytest.approx(1) and table["consideration"].isna().all()
    with pytest.raises(ShortlistError, match="lone product"):
        simulate(fit, products[:1])


def test_a_segment_equals_a_fit_of_its_members(logit_fit, products):
    fit = logit_fit()
    north = np.flatnonzero(fit.sample.variables["region"] == "north")
    alone = replace(logit_fit(slopes=fit.predictor.slopes[:, north]), sample=fit.sample.take(north))
    table = simulate(fit, products, by="region")
    assert list(table["segment"].unique()) == ["all", "region: north", "region: south"]
    part = table[table["segment"] == "region: north"]
    assert set(part["respondents"]) == {10}
    assert part[["consideration", "low", "high"]].to_numpy() == pytest.approx(
        simulate(alone, products)[["consideration", "low", "high"]].to_numpy()
    )


def test_reach_combines_products_within_a_draw(logit_fit, products):
    # Each person wants only small products or only large ones, and the draws do not know which.
    slopes = [[[0, 80, 0, 0, 0, -40]] * 2, [[0, -80, 0, 0, 0, 40]] * 2]
    table = reach(logit_fit(slopes=slopes), products, {"mixed": ["ours", "second"], "alike": ["second", "third"]})
    assert table["reach"].to_numpy() == pytest.approx([1, 0.5])


def test_lines_come_from_a_column(rule_fit, products):
    fit = rule_fit(["brand = Acme", "brand = Bolt", "size = small", "NOTHING"], certain=True)
    table = reach(fit, products.assign(line=["us", "us", "them"]))
    assert table[["line", "products", "reach"]].values.tolist() == [
        ["us", "ours, second", 0.75],
        ["them", "third", 0.25],
    ]


def test_intervals_cover_the_population_share(logit_fit):
    """Each person's constant is seen through noise, and the draws come from its exact posterior."""
    random = np.random.default_rng(1)
    truth = np.mean(1 / (1 + np.exp(1 - 1.5 * random.normal(size=1_000_000))))
    covered = []
    for _ in range(400):
        seen = -1 + 1.5 * random.normal(size=60) + 1.5 * random.normal(size=60)
        centre = seen.mean() + np.sqrt(4.5 / 60) * random.normal(size=(20, 1))
        slopes = np.zeros((20, 60, 6))
        slopes[..., 5] = (centre + seen) / 2 + np.sqrt(1.125) * random.normal(size=(20, 60))
        fit = logit_fit(slopes=slopes)
        fit = replace(fit, sample=Sample.of(fit.sample.ids))
        row = simulate(fit, grid(fit.attributes).take(slice(1))).iloc[0]
        covered.append(row["low"] < truth < row["high"])
    assert 0.92 < np.mean(covered) < 0.985


def test_a_price_between_levels_lies_between_their_shares(rule_fit, products):
    fit = rule_fit(["price <= 100", "price <= 150", "price = 150", "EVERYTHING"], certain=True)
    priced = pd.concat([products[:1]] * 5).assign(product=list("abcde"), price=[100, 150, 160, 200, 260])
    table = simulate(fit, priced)
    assert table["consideration"].to_numpy() == pytest.approx([0.75, 0.75, 0.65, 0.25, 0.25])
    assert list(table["flags"]) == ["", "", "", "", "price 260 is outside the tested 100 to 200"]


def test_products_at_one_price_between_levels_pass_or_fail_a_threshold_together(rule_fit, products):
    fit = rule_fit(["price <= 100", "NOTHING"], certain=True)
    assert reach(fit, products.assign(price=[125, 125, 140]))["reach"].item() == pytest.approx(0.25)


def test_two_numbers_between_levels_are_both_interpolated(rule_fit):
    attributes = tuple(Attribute(name, ("0", "1"), "numeric", (0, 1)) for name in "xy")
    fit = rule_fit(["x <= 0", "y <= 0"], attributes, certain=True)
    chances = Considering.of(fit, Profiles(attributes, np.array([[0.2, 0.7], [1, 0.4], [0, 0.0]])))(
        np.arange(2), Draws(1)
    )
    assert chances[0] == pytest.approx(np.array([[0.8, 0, 1], [0.3, 0.6, 1]]))


def test_people_without_fitted_choices_split_evenly_among_what_they_consider(rule_fit):
    fit = rule_fit(count=5)
    shelf, people = grid(fit.attributes).take(slice(0, 50, 10)), np.arange(5)
    chances = Considering.of(fit, shelf)(people, Draws(1))[0]
    expected = np.zeros_like(chances)
    for considered in map(np.array, np.ndindex((2,) * 5)):
        chance = np.where(considered, chances, 1 - chances).prod(axis=1, keepdims=True)
        expected += chance * considered / max(considered.sum(), 1)
    assert buying(fit, shelf, people[None])(people, Draws(1))[0, :, 0] == pytest.approx(expected)


def test_results_do_not_depend_on_chunks_or_on_the_other_products(logit_fit, products, monkeypatch):
    fit = logit_fit()
    whole = simulate(fit, products, by="region")
    pd.testing.assert_frame_equal(simulate(fit, products[:1]), simulate(fit, products)[:1])
    monkeypatch.setattr(estimates, "CHUNK_VALUES", 1)
    pd.testing.assert_frame_equal(simulate(fit, products, by="region"), whole)


def test_quick_shares_are_exact_when_affordable_and_close_otherwise(rule_fit, monkeypatch):
    fit = rule_fit(count=1500)
    everything = grid(fit.attributes)
    exact = simulate(fit, everything)["consideration"].to_numpy()
    assert shares.quick_shares(fit, everything) == pytest.approx(exact)
    monkeypatch.setattr(shares, "QUICK_VALUES", 1)
    monkeypatch.setattr(shares, "FEWEST_PERSON_DRAWS", 1000)
    assert 0 < np.abs(shares.quick_shares(fit, everything) - exact).max() < 0.03


def test_refusals(logit_fit, products):
    fit = logit_fit()
    crowded = logit_fit(slopes=np.zeros((1, 60, 6)))
    crowded = replace(
        crowded, sample=replace(crowded.sample, variables=pd.DataFrame({"age": [f"age {n}" for n in range(60)]}))
    )
    for message, call in {
        "no respondent variable 'age'.*'region'.* keep=": lambda: simulate(fit, products, by="age"),
        "limit is 50": lambda: simulate(crowded, products, by="age"),
        "no product 'fourth'": lambda: reach(fit, products, {"line": ["fourth"]}),
        "has no products": lambda: reach(fit, products, {"line": []}),
        "other attributes": lambda: simulate(fit, grid(fit.attributes[:2])),
        "Dart": lambda: simulate(fit, products.assign(brand="Dart")),
    }.items():
        with pytest.raises(ShortlistError, match=message):
            call()


@pytest.mark.parametrize("count", [1, 5, 25, 49])
def test_a_shares_interval_is_wilsons(count):
    share = np.array([count / 50])
    bounds = Estimates(share, norm.ppf(0.975) * np.sqrt(share * (1 - share) / 50)).share_bounds()
    assert np.ravel(bounds) == pytest.approx(tuple(binomtest(count, 50).proportion_ci(method="wilson")))


def test_a_rare_share_that_varies_between_draws_keeps_a_narrow_interval():
    assert Estimates(np.array([0.002]), np.array([0.014])).share_bounds()[1] < 0.1
