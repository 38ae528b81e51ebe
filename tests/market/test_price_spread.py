"""Where tasks only ever set a price against a similar one, advice keeps to such gaps."""

import pandas as pd
from pivoted import TRIPS, pivoted_evaluation

import shortlist as sl
from shortlist.market.price_spread import PriceSpread

FAR = "hardly a task set a price as far above another as {} is above {}"


def test_those_who_ignore_the_price_do_not_make_the_highest_the_best():
    fit = pivoted_evaluation().fit
    assert sl.curve(fit, TRIPS, "Ours", extrapolate=True).best["price"][0] > 200
    found = sl.curve(fit, TRIPS, "Ours")
    assert found.table["price"].max() == 40
    # By the true tastes, revenue peaks at 20.
    assert 16 <= found.best["price"][0] <= 24
    line = sl.optimize(fit, 1, "profit", rivals=TRIPS[1:])
    assert line.products["fare"][0] <= 40


def test_a_price_is_flagged_by_its_ratio_or_its_difference_from_the_others():
    fit = pivoted_evaluation().fit
    for fares, flag in (([40, 20], ""), ([41, 20], FAR), ([260, 200], ""), ([261, 200], FAR)):
        assert sl.simulate(fit, TRIPS.assign(fare=fares))["flags"].tolist() == [flag.format(*fares), ""]


def test_one_cheap_product_does_not_cap_the_rest():
    market = pd.concat([TRIPS.assign(fare=[120, 100]), TRIPS[1:].assign(product="Bus", fare=10)], ignore_index=True)
    table = sl.curve(pivoted_evaluation().fit, market, "Ours").table
    assert table["price"].max() == 160 and not table["flags"].any()


def test_one_odd_task_does_not_lift_the_limit():
    answers = pivoted_evaluation().data.to_frame()
    answers.loc[answers.index[:2], "fare"] = [10, 260]
    assert sl.curve(sl.Logit().fit(answers), TRIPS, "Ours").table["price"].max() == 40


def test_a_scenario_is_judged_by_its_own_prices():
    table = sl.scenario(pivoted_evaluation().fit, TRIPS.assign(fare=[120, 100]), TRIPS).table
    assert not table["flags"].any()


def test_tasks_that_span_the_range_set_no_limit():
    fit, products = sl.Logit().fit(sl.example("choices")), sl.example("products")
    assert sl.Market(products).under(fit).terms.tested.spread is None


def test_nothing_has_a_ratio_to_what_is_free():
    assert PriceSpread(0, 5, 2).highest_beside(0) == PriceSpread(0, 4, None).highest_beside(1) == 5
