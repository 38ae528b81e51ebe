"""Advice keeps to our brand, to the prohibitions and to what respondents saw, and counts what we already sell."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from market.brute_force import changed, mean_of, odds_of, shares_of
from scipy.optimize import brentq

import shortlist as sl
from shortlist import ShortlistError, curve, optimize, parse_rule, simulate, value, why_not
from shortlist.market import optimizer
from shortlist.market.space import grid
from shortlist.rules.gaps import gaps_in

COSTS = {"costs": {"display": {"color": 45}, "battery": {"long": 30}}, "base_cost": 50}


def without(fit, rule):
    """The fit, had its study shown every product but these."""
    everything = grid(fit.attributes)
    return replace(fit, untested=gaps_in(everything.take(~parse_rule(rule).matches(everything))))


def test_gaps_are_those_of_the_design_and_not_of_luck(logit_fit, attributes):
    fit = logit_fit()
    assert without(fit, "NOTHING").untested == ()
    gaps = without(fit, "(size = large AND price = 100) OR (display = color AND battery = long)").untested
    assert sorted(map(str, gaps)) == ["display = color AND battery = long", "size = large AND price < 150"]
    everything, random = grid(attributes), np.random.default_rng(0)
    assert np.mean([len(gaps_in(everything.take(random.permutation(72)[:12]))) for _ in range(40)]) < 0.3


def test_advice_stays_inside_the_joint_range(rule_fit, products):
    fit = without(
        rule_fit(["size = large AND price <= 100"] * 2 + ["price <= 150"], certain=True), "size = large AND price = 100"
    )
    cheap = changed(products[:1], price=100)
    assert simulate(fit, cheap)["flags"].item() == "no tested profile with size = large had price < 150"
    assert curve(fit, cheap).table["price"][:2].tolist() == [100, 150]
    assert list(why_not(fit, products).changes["change"]) == ["price: 200 to 150"]
    assert why_not(fit, products, extrapolate=True).changes["change"][0] == "price: 200 to 100"
    assert optimize(fit).fitted_value == pytest.approx(1 / 3)
    beyond = optimize(fit, extrapolate=True)
    assert beyond.fitted_value == pytest.approx(1) and not beyond.proven and "no tested" in beyond.products["flags"][0]
    assert value(fit, {"size": "large"}, base=products[2:])["decision"].item() == "untested"


def test_an_untested_price_is_no_proven_optimum(logit_fit):
    fit = logit_fit(("choice",), slopes=[[[0, 0, 0, 0, -0.0001, 1]] * 5])
    best = optimize(fit, 1, "profit", levels={"price": [150, 999]})
    assert best.products["price"].item() == 150 and "price '999'" in best.findings[-1]
    with pytest.raises(ShortlistError, match="extrapolate=True"):
        optimize(fit, 1, "profit", levels={"price": 999})
    assert not optimize(fit, 1, "profit", levels={"price": 999}, extrapolate=True).proven


def test_the_real_pizzas_are_not_advised_below_their_tested_price(shared):
    fit = sl.model("ml-additive").fit(sl.read(shared / "consideration" / "pizza.csv"))
    assert "size = serves two AND price < 1.5" in map(str, fit.untested)
    best = optimize(fit, levels={"size": "serves two"}, fixed={"brand": "Tony's"}).products
    assert float(best["price"].item()) >= 1.5


@pytest.mark.parametrize(
    "limit", [{"prohibited": "brand = Acme AND display = color"}, {"fixed": "display"}, {"max_cost": 60, **COSTS}]
)
def test_a_limit_changes_the_advice_and_leaves_the_reasons(rule_fit, products, limit):
    fit = rule_fit(["display = color"] * 3 + ["brand = Bolt", "price <= 150"], certain=True)
    free, limited = why_not(fit, products, free="brand"), why_not(fit, products, **limit)
    pd.testing.assert_frame_equal(free.reasons, limited.reasons)
    assert limited.reasons["rejecting"][:2].tolist() == pytest.approx([0.6, 0.2])
    assert len(free.changes) == 3 and list(limited.changes["change"]) == ["price: 200 to 150"]
    assert (limited.winnable, limited.distant) == pytest.approx((0.2, 0.8))


def test_a_fits_prohibitions_hold_in_every_question(logit_fit, products):
    rule = parse_rule("size = large AND display = color")
    fit = replace(logit_fit(("choice", "consideration")), prohibited=(rule,))
    assert simulate(fit, changed(products, display="color"))["flags"][0] == f"prohibited: {rule}"
    assert curve(fit, products, attribute="display").best["level"].item() == "mono"
    assert "display: mono to color" not in list(why_not(fit, products).changes["change"])
    assert not rule.matches(sl.read_products(optimize(fit, 3).products, fit.attributes).profiles).any()
    row = value(fit, {"display": "color"}, base=products[:1]).iloc[0]
    assert row["decision"] == "prohibited" and np.isnan(row["willingness_to_pay"])
    anywhere, small = (
        value(fit, {"display": "color"}, base=base)["change"].item() for base in (None, {"size": "small"})
    )
    assert anywhere == pytest.approx(small, abs=0.005)
    dear = value(fit, {"battery": "long"}, prohibited="battery = long AND price < 150")
    assert dear["change"].item() > 0


def test_the_brand_is_fixed_unless_freed(logit_fit, products):
    fit = logit_fit(("choice",), slopes=[[[2, 0, 1, 1, -0.02, 0]] * 5])
    assert optimize(fit, market=products, ours="ours").products["brand"].item() == "Acme"
    assert optimize(fit, market=products, ours="ours", free="brand").products["brand"].item() == "Crux"
    assert optimize(fit, fixed={"brand": "bolt"}).products["brand"].item() == "Bolt"
    assert optimize(fit, market=products, ours="ours", fixed="display").products["display"].item() == "mono"
    assert "Nothing says which brand is ours" in optimize(fit).findings[-1]
    assert "brand" not in set(value(fit)["attribute"]) and "brand" in set(value(fit, free="brand")["attribute"])
    for message, options in {
        "nothing says at which level": {"fixed": "size"},
        "market or rivals": {"market": products, "rivals": products},
        "what a new product costs": {"objective": "profit", "market": products.assign(unit_cost=5)},
    }.items():
        with pytest.raises(ShortlistError, match=message):
            optimize(fit, **options)


@pytest.mark.parametrize("listed", [True, False])
@pytest.mark.parametrize("where", [(), "region = south"])
def test_a_portfolio_counts_what_our_products_lose(logit_fit, products, monkeypatch, listed, where):
    monkeypatch.setattr(optimizer, "MOST_LISTED_LINES", 1000 * listed)
    fit, stock = logit_fit(("choice",)), grid(logit_fit().attributes).to_frame().query("brand == 'Bolt'")
    stock = stock.query("not (size == 'small' and display == 'color' and battery == 'long' and price == '150')")
    weights = fit.sample.weights * (fit.sample.variables["region"] == "south" if where else 1)
    margins = (
        stock["price"].astype(float) - 50 - 45 * (stock["display"] == "color") - 30 * (stock["battery"] == "long")
    ).to_numpy()
    new, old = odds_of(fit, stock), odds_of(fit, products)
    profits = [
        mean_of(
            fit, (new[..., line] @ margins[line] + 25 * old[..., 1]) / (1 + old.sum(2) + new[..., line].sum(2)), weights
        )
        for line in map(list, combinations(range(len(stock)), 2))
    ]
    best = optimize(fit, 2, "profit", market=products, ours="second", where=where, by="region", **COSTS)
    assert best.proven == listed and best.fitted_value == pytest.approx(max(profits))
    today, kept = shares_of(fit, products, weights=weights)[1], best.kept.iloc[0]
    assert kept["base_share"] == pytest.approx(today) and kept["profit_change"] < 0
    assert best.products["profit"].sum() + kept["profit_change"] == pytest.approx(max(profits) - 25 * today)
    assert best.totals["gain"][0] == pytest.approx(best.value - 25 * today) and len(best.totals) == 3 - bool(where)


def test_reach_is_added_to_that_of_our_products(rule_fit, products, monkeypatch):
    monkeypatch.setattr(optimizer, "MOST_LISTED_LINES", 0)
    fit, stock = rule_fit(), grid(rule_fit().attributes).to_frame()
    table = pd.concat([products[:1], stock.assign(product=range(len(stock)))])
    most = sl.reach(fit, table, {str(row): ["ours", row] for row in range(len(stock))})["reach"].max()
    best = optimize(fit, market=products, ours="ours", free="brand")
    assert best.proven and best.fitted_value == pytest.approx(most)


def test_willingness_to_pay_keeps_the_share_against_real_competitors(logit_fit, products):
    fit, products = logit_fit(("choice",)), changed(products, price=120)
    table = value(fit, {"display": "color", "battery": "long"}, market=products, product="ours", by="region")
    for row in table.to_dict("records"):
        weights = fit.sample.weights * [
            row["segment"] in ("all", f"region: {own}") for own in fit.sample.variables["region"]
        ]

        def gain(extra, row=row, weights=weights):
            offer = changed(products, **{row["attribute"]: row["to"]}, price=120 + extra)
            return shares_of(fit, offer, weights=weights)[0] - shares_of(fit, products, weights=weights)[0]

        assert row["willingness_to_pay"] == pytest.approx(brentq(gain, -20, 200), rel=0.02, abs=0.2)
        assert row["willingness_to_pay_low"] < row["willingness_to_pay"]


def test_sampled_competitors_discount_those_who_would_buy_anyway(logit_fit):
    fans, others = [0, 0, 3, 0, -0.02, 9], [0, 0, 0, 0, -0.02, 9]
    fit, base = logit_fit(("choice",), slopes=[[fans, others, others] * 5]), {"display": "mono", "price": 100}
    random = np.random.default_rng(0)
    rivals = grid(fit.attributes).cells[random.integers(72, size=(4000, 3))]
    slopes = fit.predictor.slopes[0]
    rest = 1 + np.exp(rivals @ slopes[:, :5].T + 9).sum(axis=1)

    def share(colour, price):
        odds = np.exp(slopes[:, 2] * colour - 0.02 * price + 9)
        return np.average((odds / (odds + rest)).mean(axis=0), 0, fit.sample.weights)

    expected = brentq(lambda extra: share(1, 100 + extra) - share(0, 100), 0, 200)
    assert value(fit, {"display": "color"}, base=base)["willingness_to_pay"].item() == pytest.approx(expected, rel=0.05)
    for message, options in {"from 1 to 20": {"competitors": 0}, "not both": {"product": "a", "base": base}}.items():
        with pytest.raises(ShortlistError, match=message):
            value(fit, **options)
