"""Tables and flags as people type them, and advice that would mislead without a word of caution."""

import numpy as np
import pandas as pd
import pytest
from market.brute_force import shares_of

from shortlist import ShortlistError, curve, optimize, scenario, simulate, value, why_not
from shortlist.cli.market_flags import amount
from shortlist.market.products import Lineup
from shortlist.market.space import grid

BOTH = ("choice", "consideration")


@pytest.fixture
def market(products):
    return products.assign(ours=[1, 0, 0], market_share=[0.1, 0.3, 0.3], awareness=[0.8, 1, 1])


def said(result):
    return " ".join(result.findings)


def test_without_costs_the_best_profit_beside_ours_is_the_best_revenue(logit_fit, products):
    fit = logit_fit(("choice",), has_none=False)
    best = optimize(fit, 1, "profit", market=products, ours="ours")
    offers = grid(fit.attributes).to_frame().astype({"price": int}).query("brand == 'Acme'").assign(product="new")
    markets = (pd.concat([products, offers.iloc[[row]]]) for row in range(len(offers)))
    revenues = [(shares_of(fit, own) * own["price"].to_numpy())[[0, 3]].sum() for own in markets]
    assert best.fitted_value == pytest.approx(max(revenues), rel=1e-5)
    assert best.kept["profit_change"].item() == pytest.approx(200 * best.kept["change"].item())
    assert "this profit is revenue" in said(best) and "nobody can walk away" in said(best)


def test_the_best_line_says_what_would_mislead(logit_fit, products):
    fit, market = logit_fit(("choice",)), {"market": products, "ours": "ours"}
    cheap = optimize(fit, 1, "share", base_cost=120, **market)
    assert cheap.products["price"].item() == 100 and "less than it costs" in said(cheap)
    assert f"{100 * cheap.totals['gain'].item():+.1f} points" in said(cheap)
    dear = optimize(fit, 1, "profit", base_cost=400, size=1000, **market)
    assert "adding nothing is better" in said(dear) and "highest that could be advised" in said(dear)
    assert f"{1000 * dear.totals['gain'].item():+,.0f} in all" in said(dear)
    sound = said(optimize(fit, 1, "profit", base_cost=20, levels={"price": 150}, **market))
    assert not any(words in sound for words in ("it costs", "nothing is better", "highest", "revenue", "walk away"))


def test_a_name_in_another_case_is_the_same_product(logit_fit, market, products):
    fit, cheaper = logit_fit(BOTH), products.assign(price=[150, 150, 100])
    retyped = cheaper.assign(product=["OURS", "Second", "third."])
    clean = scenario(fit, cheaper, market, base_cost=50)
    for ours in ((), "Ours"):
        found = scenario(fit, retyped, market, base_cost=50, ours=ours)
        pd.testing.assert_frame_equal(found.table, clean.table)
        assert found.findings == clean.findings
    assert curve(fit, market, "Second").product == "second"


def test_case_counts_where_it_tells_products_apart(attributes, products):
    lineup = Lineup.of(products.assign(product=["a b", "A B", "c"]), attributes)
    assert lineup.spelled(["A b", "C"]) == ["A b", "c"] and lineup.spelled(["c", "C"]) == ["c", "C"]


def test_a_scenario_names_the_rows_that_it_could_not_match(logit_fit, market, products):
    found = said(scenario(logit_fit(BOTH), products.assign(product=["our", "second", "third"]), market))
    assert "taken off the market: 'ours'." in found and "not marked as ours: 'our'." in found


def test_columns_as_a_spreadsheet_has_them(logit_fit, market, products):
    fit = logit_fit(BOTH)
    columns = {"Ours": ["x", "", ""], "Market Share [%]": [10, 30, 30], "% awareness": [80, 100, 100]}
    typed = products.assign(**columns, **{"Unit cost ($)": ["$90", "", ""]})
    pd.testing.assert_frame_equal(simulate(fit, typed), simulate(fit, market.assign(unit_cost=[90, None, None])))
    with pytest.raises(ShortlistError, match=r"'awarness'\. Name it 'awareness'"):
        simulate(fit, market.rename(columns={"awareness": "awarness"}))
    assert "'Share' is not used" in said(curve(fit, market.rename(columns={"market_share": "Share"})))
    assert "not used" not in said(curve(fit, market.assign(share=0.2, contribution=1)))


def test_calibration_speaks_in_the_users_shares_and_doubts_a_far_one(logit_fit, products):
    fit = logit_fit(("choice",))
    fitted = shares_of(fit, products)
    far = products.assign(market_share=[6 * fitted[0], None, None])
    assert f"the answers give it {fitted[0]:.1%} of people" in said(curve(fit, far))
    assert "Take care" not in said(curve(fit, products.assign(market_share=[2 * fitted[0], None, None])))
    with pytest.raises(ShortlistError, match=r"a share of 90\.0%"):
        simulate(fit, products.assign(market_share=[90, 5, 5], awareness=[0.1, 1, 1]))


def test_a_filter_says_how_many_it_leaves(logit_fit, market):
    assert "10 of 30 respondents" in said(curve(logit_fit(BOTH), market, where="region = north"))


def test_why_not_advises_no_loss_and_has_no_rival_of_our_own(rule_fit, products):
    fit = rule_fit(["price <= 100", "price <= 150", "display = color"], certain=True)
    free, costed = why_not(fit, products), why_not(fit, products, base_cost=120, ours=["ours", "second"])
    assert set(free.changes["change"]) - set(costed.changes["change"]) == {"price: 200 to 100"}
    pd.testing.assert_frame_equal(free.reasons, costed.reasons)
    assert list(costed.rivals["rival"]) == ["third"] and len(why_not(fit, products, "third", ours="ours").rivals) == 2
    # A product that already sells at a loss is given only the changes that do not deepen it.
    assert why_not(fit, products, base_cost=300).changes["change"].tolist() == ["display: mono to color"]


def test_a_wide_curve_holds_the_tested_ends(logit_fit, products):
    found = curve(logit_fit(("choice",)), products.assign(price=150), start=33, stop=999, base_cost=190)
    assert found.best["price"].item() == 200


def test_the_end_of_the_prices_given_is_not_called_the_end_of_those_tested(logit_fit, products):
    fit = logit_fit(("choice",))
    for last, words in ((170, "that you gave"), (200, "that could be advised")):
        assert words in said(curve(fit, products.assign(price=150), values=[160, last], base_cost=190))


def test_an_extra_price_is_an_amount(logit_fit):
    with pytest.raises(ShortlistError, match="extra price must be a plain number"):
        value(logit_fit(), extra_price="20%")


def test_a_feature_has_its_cost_beside_its_worth(logit_fit, products):
    costs = {"display": {"color": 45}, "size": {"large": 10}}
    table = value(logit_fit(BOTH), market=products, ours="ours", costs=costs)
    assert dict(zip(table["to"], table["extra_cost"], strict=True)) == {"small": -10, "color": 45, "long": 0}


def test_amounts_in_flags():
    typed = ["1,000,000", "$1,299", " 60 ", "2 million", "12,5 €", "-20", "1e6", "1.5"]
    assert np.array_equal([amount(text, "--size") for text in typed], [1e6, 1299, 60, 2e6, 12.5, -20, 1e6, 1.5])
    for text in ("20%", "2m", "many", "nan", "€1.500"):
        with pytest.raises(ShortlistError, match="--size needs a plain number"):
            amount(text, "--size")
