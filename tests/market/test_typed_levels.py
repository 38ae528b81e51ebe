"""A level may be typed as it is in a table, wherever one is asked for."""

import numpy as np
import pandas as pd
import pytest

import shortlist as sl

PRODUCTS = sl.example("products").assign(price=[1999, 999])
WAYS = {
    "predict": lambda fit, level: fit.predict(PRODUCTS.assign(price=level)),
    "product": lambda fit, level: sl.simulate(fit, {"brand": "Arno", "zoom": "high", "wifi": "yes", "price": level}),
    "curve": lambda fit, level: sl.curve(fit, PRODUCTS, "Ours", values=[level]).table,
    "listed": lambda fit, level: sl.curve(fit, PRODUCTS, "Ours", values=f"999,{level}").table,
    "start": lambda fit, level: sl.curve(fit, PRODUCTS, "Ours", start=level).table,
    "extra": lambda fit, level: sl.value(fit, {"wifi": "yes"}, extra_price=level),
    "set": lambda fit, level: sl.optimize(fit, prohibited=f"price IN {{999,{level}}}").products,
    "levels": lambda fit, level: sl.optimize(fit, levels={"price": level}).products,
    "fixed": lambda fit, level: sl.optimize(fit, fixed={"price": level}).products,
    "prohibited": lambda fit, level: sl.optimize(fit, prohibited=f"price <= {level}").products,
    "costs": lambda fit, level: sl.simulate(fit, PRODUCTS, costs={"price": {level: 5}}),
    "base": lambda fit, level: sl.value(fit, {"wifi": "yes"}, base={"price": level}),
    "where": lambda fit, level: sl.simulate(fit, PRODUCTS, where=f"budget = {level}"),
}


@pytest.fixture(scope="module")
def fit():
    table = sl.example("consideration")
    budget = np.where(table["respondent"].astype(int) > 12, 1299, 999)
    table = table.assign(price=table["price"].map({129: 999, 199: 1299, 299: 1999}), budget=budget)
    return sl.DOCMP().fit(sl.read(table, keep="budget"))


@pytest.mark.parametrize("way", WAYS)
def test_a_price_with_its_currency_is_that_number(fit, way):
    typed, plain, other = (WAYS[way](fit, level) for level in ("$1,299", 1299, 999))
    pd.testing.assert_frame_equal(typed, plain)
    assert not typed.equals(other)
