"""Calibration, presence, weights and filters, and a scenario against its base."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from market.brute_force import chances_of, changed, mean_of, odds_of, shares_of

from shortlist import Market, ShortlistError, curve, optimize, scenario, simulate, value, why_not

BOTH = ("choice", "consideration")
NEW = {"product": "new", "brand": "Bolt", "size": "large", "display": "color", "battery": "long", "price": 200}


def test_none_buyers_and_the_split_of_those_who_do_not_buy(logit_fit, products):
    fit = logit_fit(BOTH)
    table, shares, odds = simulate(fit, products), shares_of(fit, products), odds_of(fit, products)
    assert table["none_share"].tolist() == pytest.approx([1 - shares.sum()] * 3)
    assert table["share_of_buyers"].to_numpy() == pytest.approx(shares / shares.sum())
    assert table["not_considered"].to_numpy() == pytest.approx(mean_of(fit, 1 / (1 + odds)))
    assert table["passed_over"].to_numpy() == pytest.approx(mean_of(fit, odds / (1 + odds)) - shares)
    partly = simulate(fit, products.assign(awareness=[0.5, 1, 1], market_share=[0.2, 0.3, 0.1]))
    assert partly[["unavailable", "not_considered", "passed_over", "share"]].sum(axis=1).to_numpy() == pytest.approx(1)
    assert not {"none_share", "passed_over"} & set(simulate(logit_fit(("choice",), has_none=False), products))


@pytest.mark.parametrize(
    ("has_none", "given", "column", "expected"),
    [
        (True, [0.3, 0.2, 0.1], "share", [0.3, 0.2, 0.1]),
        (True, ["50%", "30 %", "20%"], "share_of_buyers", [0.5, 0.3, 0.2]),
        (True, [0.0001, 0.9, 0.05], "share", [0.0001, 0.9, 0.05]),
        (True, [0.25, None, None], "share", [0.25]),
        (False, [50, 30, 20], "share", [0.5, 0.3, 0.2]),
        (False, [0.33, 0.33, 0.33], "share", [1 / 3] * 3),
        (False, [0.3, 0.2, 0.1], "share", [0.3, 0.2, 0.1]),
        (False, [0.25, None, None], "share", [0.25]),
    ],
)
def test_the_base_case_matches_the_market(logit_fit, products, has_none, given, column, expected):
    fit = logit_fit(("choice",), has_none)
    table = simulate(fit, products.assign(market_share=given))
    assert table[column][: len(expected)].tolist() == pytest.approx(expected, abs=1e-5)
    pulled = shares_of(fit, products, np.exp(table["adjustment"].to_numpy()))
    assert (table["share"] / table["share"].sum()).to_numpy() == pytest.approx(pulled / pulled.sum(), abs=1e-6)
    if column == "share_of_buyers":
        assert table["none_share"][0] == pytest.approx(1 - shares_of(fit, products).sum(), abs=1e-5)


def test_consideration_alone_is_calibrated_too(rule_fit, products):
    assert "share" not in simulate(rule_fit(), products)
    table = simulate(rule_fit(), products.assign(market_share=[0.1, 0.2, 0.15], distribution=[1, 0.8, 1]))
    assert table["share"].tolist() == pytest.approx([0.1, 0.2, 0.15], abs=1e-5)


def test_the_adjustment_carries_over_to_every_question(logit_fit, products):
    fit, market = logit_fit(("choice",)), Market(products.assign(market_share=[0.3, 0.2, 0.1]), ours="second")
    pull = np.exp(simulate(fit, market)["adjustment"].to_numpy())
    cheaper = shares_of(fit, changed(products, 1, price=100), pull)
    assert curve(fit, market).table["share"][0] == pytest.approx(cheaper[1])
    assert scenario(fit, changed(products, 1, price=100), market).table["share"][:3].tolist() == pytest.approx(cheaper)
    gain = shares_of(fit, changed(products, 1, size="large"), pull)[1] - 0.2
    assert value(fit, {"size": "large"}, market=market)["change"].item() == pytest.approx(gain, abs=1e-5)
    best = optimize(fit, market=market)
    wider = shares_of(fit, pd.concat([products, best.products], join="inner"), pull[[0, 1, 2, 1]])
    assert best.fitted_value == pytest.approx(wider[1] + wider[3])


def test_a_product_without_a_share_enters_a_whole_market_as_new(logit_fit, products):
    fit, base = logit_fit(("choice",), has_none=False), products.assign(market_share=[0.5, 0.3, 0.2])
    wider = pd.concat([base, pd.DataFrame([NEW])])
    assert simulate(fit, wider)["share"].tolist() == pytest.approx(scenario(fit, wider, base).table["share"], abs=1e-5)


@pytest.mark.parametrize("has_none", [True, False])
def test_people_who_miss_a_product_choose_among_the_rest(logit_fit, products, has_none):
    fit = logit_fit(("choice",), has_none, np.tile(logit_fit().predictor.slopes, (1, 20, 1)))
    table = simulate(fit, products.assign(awareness=[0.9, 0.5, None], distribution=["100%", "80%", "30%"]))
    expected = shares_of(fit, products, presence=[0.9, 0.4, 0.3])
    assert table["share"].to_numpy() == pytest.approx(expected, abs=0.003)
    assert table["none_share"][0] == pytest.approx(1 - expected.sum(), abs=0.004)


def test_a_scenario_pairs_its_changes_and_traces_the_volume(logit_fit, products):
    fit, after = logit_fit(BOTH), pd.concat([changed(products, price=170)[:2], pd.DataFrame([NEW])])
    found = scenario(fit, after, products, ours=["ours", "new"], size=100, base_cost=50)
    was, now = np.zeros((2, 6, 30, 5))
    was[..., :3], now[..., [0, 1, 3]] = chances_of(fit, products), chances_of(fit, after)
    was[..., 4], now[..., 4] = 1 - was.sum(axis=-1), 1 - now.sum(axis=-1)
    table, change = found.table.set_index("product"), mean_of(fit, now - was)
    assert list(table.index) == ["ours", "second", "third", "new", "(none)"]
    assert table["change"].to_numpy() == pytest.approx(change, abs=1e-6)
    assert (table["high"] - table["low"])["ours"] < (table["share_high"] - table["share_low"])["ours"]
    flows = [found.sources.groupby(end)["share"].sum().reindex(table.index, fill_value=0) for end in ("to", "from")]
    assert (flows[0] - flows[1]).to_numpy() == pytest.approx(change, abs=0.002)
    profit = 100 * (mean_of(fit, now)[[0, 3]] @ [120, 150] - mean_of(fit, was)[0] * 150)
    assert found.totals.set_index("measure")["change"]["profit"] == pytest.approx(profit, abs=1e-3)


def test_a_new_product_takes_from_each_in_proportion(logit_fit, products):
    fit, after = logit_fit(("choice",)), pd.concat([products, pd.DataFrame([NEW])])
    found = scenario(fit, after, products, by="region")
    south = fit.sample.weights * (fit.sample.variables["region"] == "south")
    lost = shares_of(fit, products, weights=south) - shares_of(fit, after, weights=south)[:3]
    sources = found.sources.query("segment == 'region: south'").set_index("from")
    assert set(sources["to"]) == {"new"} and sources["part_of_gain"].sum() == pytest.approx(1, abs=0.01)
    assert sources["share"][["ours", "second", "third"]].to_numpy() == pytest.approx(lost, abs=1e-6)
    assert scenario(fit, products, products).findings == ("The scenario has the same products as the base.",)


def test_a_scenario_keeps_the_bases_facts_unless_it_states_its_own(logit_fit, products):
    fit, base = logit_fit(("choice",)), products.assign(distribution=[0.5, 0.5, 1], unit_cost=[80, 70, 60])
    after = changed(products, display="color").assign(distribution=[None, 1, None])
    table = scenario(fit, after, base, costs={"display": {"color": 45}}).table
    assert table["share"][:3].to_numpy() == pytest.approx(shares_of(fit, after, presence=[0.5, 1, 1]), abs=0.004)
    assert (table["profit"] / table["share"])[0] == pytest.approx(200 - 80 - 45)


def test_weights_and_filters_change_without_a_refit(logit_fit, products):
    fit = logit_fit(BOTH)
    ages, weights = np.arange(30) + 20.0, np.arange(30) % 4
    people = pd.DataFrame({"respondent": fit.sample.ids, "age": np.where(ages == 45, None, ages), "w": weights})[::-1]
    south = (fit.sample.variables["region"] == "south").to_numpy()
    for options, expected in [
        ({"sample_weights": "equal"}, np.ones(30)),
        ({"sample_weights": people.rename(columns={"w": "weight"})}, weights),
        ({"respondent_table": people, "sample_weights": "w"}, weights),
        ({"respondent_table": people.rename(columns={"w": "sample_weight"})}, weights),
        ({"where": "Region = SOUTH"}, fit.sample.weights * south),
        (
            {"respondent_table": people, "where": ["age >= 40 OR region = north", "age < 48"]},
            fit.sample.weights * ((ages >= 40) | ~south) * (ages < 48) * (ages != 45),
        ),
    ]:
        assert simulate(fit, products, **options)["share"].to_numpy() == pytest.approx(
            shares_of(fit, products, weights=expected)
        )
    kept = replace(fit, sample=replace(fit.sample, variables=pd.DataFrame({"w": weights.astype(str)}, dtype=object)))
    assert simulate(kept, products, sample_weights="w")["share"][0] == pytest.approx(
        shares_of(fit, products, weights=weights)[0]
    )
    assert len(why_not(fit, products, where="region = north").respondents) == 10


def test_a_filter_leaves_the_calibration_of_the_whole_market(logit_fit, products):
    fit, market = logit_fit(("choice",)), products.assign(market_share=[0.3, 0.2, 0.1])
    north = simulate(fit, market, by="region").query("segment == 'region: north'")["share"]
    assert simulate(fit, market, where="region = north")["share"].tolist() == pytest.approx(north.tolist())


def test_refusals(logit_fit, products):
    fit, ids = logit_fit(("choice",)), pd.DataFrame({"respondent": np.arange(1, 31), "weight": 1})
    for message, market in {
        "adds up to 150%": Market(products.assign(market_share=0.5)),
        "not on sale yet": Market(products.assign(market_share=[0.5, 0.2, 0])),
        "'120' is not a share": Market(products.assign(awareness=[50, 120, 80])),
        "neither yes nor no": Market(products.assign(ours="perhaps")),
        "No adjustment gives 'ours'": Market(products.assign(market_share=[0.5, 0.2, 0.1], awareness=[0.2, 1, 1])),
        "no product 'mine'": Market(products, ours="mine"),
        "has no products": Market(),
        "size is a number of people": Market(products, size=-1),
        "both fixed and free": Market(products, fixed="brand", free="brand"),
        "no respondent variable 'age'": Market(products, where="age > 3"),
        "names no respondent variable": Market(products, where="EVERYTHING"),
        "No respondent is left": Market(products, where=["region = north", "region = south"]),
        "no weight for '30'": Market(products, sample_weights=ids[:29]),
        "0 or more": Market(products, sample_weights=ids.assign(weight=-1)),
        "Every weight": Market(products, sample_weights=ids.assign(weight=0)),
        "earlier row": Market(products, sample_weights=pd.concat([ids, ids])),
        "none of the fit's respondents": Market(
            products, sample_weights=ids.assign(respondent=ids["respondent"] + 100)
        ),
    }.items():
        with pytest.raises(ShortlistError, match=message):
            simulate(fit, market)
    with pytest.raises(ShortlistError, match="Only the scenario has a unit_cost"):
        scenario(fit, products.assign(unit_cost=5), products)
    with pytest.raises(ShortlistError, match="limit is 100"):
        scenario(fit, products.sample(101, replace=True).assign(product=range(101)), products)


def test_shares_that_leave_some_over_say_what_becomes_of_the_rest(logit_fit, products):
    fit = logit_fit(("choice",))
    words = " ".join(curve(fit, products.assign(market_share=[17, 45, 33]), "ours").findings)
    none = 1 - shares_of(fit, products).sum()
    assert f"add up to 95%, so 5% of people count as buying none of these, where the answers give {none:.0%}" in words


def test_the_sources_that_a_scenario_names_add_up_to_its_change(logit_fit, products):
    found = scenario(logit_fit(("choice",)), changed(products, brand="Bolt", price=150)[:2], products[:2])
    assert set(found.sources["from"]) & set(found.sources["to"]), "Some people must move each way."
    change, named = re.fullmatch(r".*: ([+-][\d.]+) points.* On balance (.*)", found.findings[0]).groups()
    assert sum(map(float, re.findall(r"\(([\d.]+)\)", named))) == pytest.approx(abs(float(change)), abs=0.15)
