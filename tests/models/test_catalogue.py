from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from known_findings import known_study, random_products

from shortlist import Attribute, Fit, HBScreened, ShortlistError, score_catalogue
from shortlist.data.panel import Sample, numbered
from shortlist.market.catalogue import percentile_levels
from shortlist.models.results.partworths import Partworths
from shortlist.models.results.rules import Orders
from shortlist.rules.parser import parse_order

PRICE = Attribute("price", ("100", "200", "300"), "numeric", (100, 200, 300))
MEMORY = Attribute("memory", ("2", "4"), "numeric", (2, 4))
BRAND = Attribute("brand", ("Acme", "Bolt"))
PRODUCTS = pd.DataFrame({"product": list("abc"), "price": [150, 250, 400], "memory": [2, 8, 3], "brand": "Bolt"})


def fit_with(count, **results):
    return Fit("test", ("choice",), (PRICE, MEMORY, BRAND), Sample.of(numbered(count)), None, False, **results)


def linear(*slopes):
    attributes = (PRICE, MEMORY, BRAND)
    worths = [np.outer(own, attribute.cells) for own, attribute in zip(np.transpose(slopes), attributes, strict=True)]
    return fit_with(len(slopes), utilities=Partworths.of(worths, None))


def lexicographic(*rules):
    ranked = [getattr(order, "aspects", None) or order.attributes for order in map(parse_order, rules)]
    criteria = tuple(dict.fromkeys(key for order in ranked for key in order))
    numbers = [[criteria.index(key) for key in order] + [-1] * (len(criteria) - len(order)) for order in ranked]
    merits = (np.array([2, 1, 0]), np.array([0, 1]), np.array([1, 0]))
    return fit_with(len(rules), orders=Orders(criteria, np.array(numbers), *[None] * 6), level_order=merits)


def test_linear_utility_weighs_rescaled_values_and_prefers_the_cheaper():
    # Slopes of -0.01 and 1 over ranges of 200 and 2 give equal weights.
    table = score_catalogue(linear((-0.01, 1, 0)), PRODUCTS)
    assert table["utility"].tolist() == pytest.approx([0.5, 0.5 * 0.6 + 0.5, 0.5 / 6])
    assert table["rank"].tolist() == [2, 1, 3] and table["best"].tolist() == [False, True, False]
    assert table["quality"].tolist() == pytest.approx([(0.5 - 1 / 12) / (0.8 - 1 / 12), 1, 0])


def test_an_attribute_that_is_constant_in_the_catalogue_adds_nothing():
    assert score_catalogue(linear((-0.01, 1, 4)), PRODUCTS)["utility"].tolist() == pytest.approx([0.25, 0.4, 0.25 / 6])


def test_on_the_conjoints_range_products_keep_the_logits_own_order():
    slopes = np.random.default_rng(0).normal(size=(20, 3)) * [0.01, 0.3, 1]
    table = score_catalogue(linear(*slopes), PRODUCTS, scale="conjoint")
    own = slopes[:, :2] @ PRODUCTS[["price", "memory"]].to_numpy().T
    expected = (own - own.min(axis=1, keepdims=True)) / np.ptp(own, axis=1, keepdims=True)
    assert table["quality"].to_numpy() == pytest.approx(expected.ravel())


def test_nine_prices_fall_into_three_levels_and_equal_prices_share_one():
    prices = np.array([9, 1, 2, 3, 4, 5, 6, 7, 8, 1, 1, 7.0])
    assert percentile_levels(PRICE, prices).tolist() == [2, 0, 0, 0, 1, 1, 1, 2, 2, 0, 0, 2]
    assert percentile_levels(MEMORY, np.array([1, 2, 3, 50.0])).tolist() == [0, 0, 1, 1]


def test_lexicographic_utility_is_a_mixed_radix_fraction():
    # Prices map to merits 2, 1, 0, and memory splits at its median into 0, 1, 1.
    fit = lexicographic("price > memory > brand", "memory > price > brand", "(memory >= 4) > (price <= 100)")
    table = score_catalogue(fit, PRODUCTS)
    assert table["utility"].to_numpy() * 12 == pytest.approx([8, 6, 2, 4, 8, 6, 3, 6, 6])
    assert table["rank"].tolist() == [1, 2, 3, 3, 1, 2, 3, 1, 1]


def test_chosen_keeps_one_row_per_choice_and_indifference_has_no_quality():
    chosen = pd.DataFrame({"respondent": [2, 1], "product": ["a", "c"]})
    table = score_catalogue(linear((-0.01, 1, 0), (0, 0, 1)), PRODUCTS, chosen=chosen)
    assert table[["respondent", "product", "rank"]].values.tolist() == [["2", "a", 1], ["1", "c", 3]]
    assert np.isnan(table["quality"][0]) and table["quality"][1] == 0


def test_refusals():
    fit = linear((-0.01, 1, 0))
    for message, call in {
        "gives no utilities": lambda: score_catalogue(replace(fit, utilities=None), PRODUCTS),
        "scale must be one of": lambda: score_catalogue(fit, PRODUCTS, scale="market"),
        "not among the fitted": lambda: score_catalogue(fit, PRODUCTS, chosen=PRODUCTS.assign(respondent=9)),
        "not in the catalogue": lambda: score_catalogue(fit, PRODUCTS[1:], chosen=PRODUCTS.assign(respondent=1)),
    }.items():
        with pytest.raises(ShortlistError, match=message):
            call()


@pytest.mark.parametrize("alternatives", [None, 4])
def test_the_best_product_passes_the_persons_screen(alternatives):
    study = known_study("two screens", 60, 24, alternatives=alternatives, none=bool(alternatives))
    fit = HBScreened(warmup=400, sweeps=400, max_sweeps=400).fit(study.panel)
    # One catalogue, or much shorter chains, would leave the result to luck.
    passed = []
    for seed in range(10):
        products = random_products(fit.attributes, 12, seed)
        best = score_catalogue(fit, products.to_frame())["best"].to_numpy().reshape(60, -1).argmax(axis=1)
        passes = np.array([screen.matches(products) for screen in study.people.screens])
        passed += passes[np.arange(60), best][passes.any(axis=1)].tolist()
    assert len(passed) > 500 and np.mean(passed) > 0.95


def test_a_catalogue_is_no_market_so_its_other_columns_are_not_read():
    fit = linear((-0.01, 1, 0))
    with_shares = PRODUCTS.assign(market_share=0.9, unit_cost="ask us")
    pd.testing.assert_frame_equal(score_catalogue(fit, with_shares), score_catalogue(fit, PRODUCTS))
