"""A price is the price under any of its names, to the screens, the market, the report and `power` alike."""

import numpy as np
import pandas as pd
import pytest

import shortlist as sl
from shortlist.analysis.power_findings import price_column
from shortlist.data.attributes import Attribute
from shortlist.data.which_price import the_price
from shortlist.models.bayes.screens import space

BRAND = Attribute("brand", ("Acme", "Bolt"))


def number(name, label="{}"):
    return Attribute(name, tuple(map(label.format, range(1, 101))), "numeric", tuple(range(1, 101)))


NAMES = "fare,Cost,fee,rent,premium,Preis,Kaufpreis,prix mensuel,monthlyFee,cost_per_month,Fare (EUR),fee_usd,Gebühren"
OTHERS = "time,premium_channels,cost savings,miles per charge,feet,current,coffee,days to payment"


@pytest.mark.parametrize(
    "attribute",
    [*map(number, NAMES.split(",")), number("ticket", "${}"), number("plan", "{} € a month")],
    ids=lambda own: own.name,
)
def test_a_price_under_another_name(attribute):
    attributes = (BRAND, attribute)
    assert the_price(attributes) is attribute and price_column(attributes) == 1
    assert len(space.screen_bands(attributes)) == 2 + 48


@pytest.mark.parametrize(
    "attribute",
    [
        *map(number, OTHERS.split(",")),
        *(number(*own) for own in [("salary", "${}"), ("cash back", "£{}"), ("fee", "{}%"), ("cost", "{} min")]),
        Attribute("premium", ("no", "yes")),
    ],
    ids=lambda own: own.name,
)
def test_what_is_not_paid_is_no_price(attribute):
    assert the_price((BRAND, attribute)) is None
    assert len(space.screen_bands((attribute,))) <= 16


def test_among_several_only_the_name_price_decides():
    fare, toll, price = number("fare"), number("parking", "${}"), number("ticket price")
    assert the_price((fare, toll)) is None
    assert the_price((fare, toll, price)) is price
    assert the_price((price, number("Price"))).name == "Price"


def test_a_fare_gives_what_a_price_gives_and_the_user_settles_a_doubt():
    answers, products = sl.example("choices"), sl.example("products")
    fits = {name: sl.Logit().fit(answers.rename(columns={"price": name})) for name in ("price", "fare")}
    curves = [sl.curve(fit, products.rename(columns={"price": name})).table for name, fit in fits.items()]
    pd.testing.assert_frame_equal(*curves, check_like=True)
    two = {"price": "fare", "wifi": "fee"}
    answers, products = (own.assign(wifi=np.where(own["wifi"] == "yes", 5, 9)) for own in (answers, products))
    fit, products = sl.Logit().fit(answers.rename(columns=two)), products.rename(columns=two)
    with pytest.raises(sl.ShortlistError, match="No single attribute is plainly the price"):
        sl.curve(fit, products)
    assert sl.curve(fit, products, price="fare").attribute == "fare"
