"""Above the highest tested price, share falls and advice stops."""

from dataclasses import replace

import numpy as np
import pytest

import shortlist as sl
from shortlist.market.sweeps import HEEDLESS, Sweep

PRICES = [200, 250, 400, 1000, 5000]
KINDS = [(("choice",), True), (("choice",), False), (("consideration",), True)]


def people(*slopes):
    return [[[0, 0, 0.5, 0, slope, -150 * slope] for slope in slopes]]


@pytest.mark.parametrize(("kinds", "has_none"), KINDS)
def test_a_few_wrong_signs_never_make_a_higher_price_pay(logit_fit, products, kinds, has_none):
    fit = logit_fit(kinds, has_none, people(*[-0.03] * 18, 0.004, 0.008))
    found = sl.curve(fit, products, "ours", values=[100, 150, *PRICES], extrapolate=True)
    assert (np.diff(found.table["share"][2:]) < 0).all() and found.table["revenue"].iloc[-1] < 1e-6
    assert found.best["price"][0] <= 200
    best = sl.optimize(fit, 1, "profit", rivals=products, levels={"price": [150, 5000]}, extrapolate=True)
    assert best.products["price"].astype(float).tolist() == [150]
    dear = sl.value(fit, {"display": "color"}, market=products, product="ours", extra_price=5000, extrapolate=True)
    assert dear["change"][0] == pytest.approx(-dear["base_share"][0], abs=1e-6)


@pytest.mark.parametrize(("kinds", "has_none"), KINDS)
def test_one_logit_goes_on_as_it_is(logit_fit, products, kinds, has_none):
    table = sl.curve(logit_fit(kinds, has_none, people(-0.01, -0.01)), products, "ours", values=PRICES[:4]).table
    odds, others = np.exp(1.5 - 0.01 * np.array(PRICES[:4])), np.exp([0.5, 0.5]).sum() + has_none
    if kinds == ("choice",):
        assert table["share"].tolist() == pytest.approx(odds / (odds + others), rel=1e-4)
    else:
        assert table["consideration"].tolist() == pytest.approx(odds / (odds + 1), rel=1e-4)


def test_a_last_rise_on_the_few_who_ignore_the_price_is_not_advised(logit_fit, products):
    def best(heedless):
        fit = logit_fit(("choice",), False, people(*[-0.4] * (100 - heedless), *[0] * heedless))
        fit = replace(fit, sample=replace(fit.sample, weights=np.ones(100)))
        return sl.curve(fit, products.assign(price=[102, 100, 100]), "ours", base_cost=99)

    few, many = best(10), best(30)
    assert few.table["profit"].argmax() == len(few.table) - 1
    assert few.best["price"][0] < 110 and few.best["price_high"][0] < 150 and HEEDLESS in few.findings
    assert many.best["price"][0] == 200 and HEEDLESS not in many.findings


def test_a_dip_in_a_niche_products_earnings_is_no_floor(logit_fit, products):
    sweep = Sweep.of(sl.Market(products).under(logit_fit()), 0, None, [100, 125, 150, 175], (None, None), None)
    earnings = np.array([1, 2, 1.9, 2.5, 3])
    assert not sweep.on_the_heedless(earnings, np.linspace(0.04, 0.03, 5)).any()
    assert sweep.on_the_heedless(earnings, np.array([0.2, 0.1, 0.04, 0.03, 0.03])).tolist() == [0, 0, 0, 1, 0]


def test_an_untested_price_of_today_is_kept_before_a_loss(logit_fit, products):
    found = sl.curve(logit_fit(("choice",)), products.assign(price=260), "ours", base_cost=220)
    assert found.best["price"][0] == 260


def test_who_accepted_the_highest_price_does_not_accept_any(rule_fit, products):
    table = sl.curve(rule_fit(["price <= 150", "size = large"] * 5), products, "ours", values=PRICES).table
    assert (np.diff(table["consideration"]) < 0).all() and table["revenue"].iloc[-1] < 1e-6


def test_a_given_budget_above_the_tested_prices_holds(rule_fit, products):
    table = sl.curve(rule_fit(["price <= 300"] * 2, certain=True), products, "ours", values=PRICES[:3]).table
    assert table["consideration"].tolist() == pytest.approx([1, 1, 0], abs=0.02)


def test_where_share_never_fell_no_higher_price_is_advised(logit_fit, products):
    found = sl.curve(logit_fit(("choice",), True, people(0.01, 0)), products, "ours", values=PRICES, extrapolate=True)
    assert found.table["share"].tolist() == pytest.approx([found.table["share"][0]] * 5)
    assert found.best["price"][0] == 200
