from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from shortlist import ShortlistError, simulate, value
from shortlist.data.attributes import Attribute
from shortlist.market.space import grid
from shortlist.runtime.errors import naming_flags

# Colour is worth exactly 40 to both people, and a long battery 10.
SAME_WORTH = [[[0, 0, 0.8, 0.2, -0.02, 2], [0.3, 1, 0.4, 0.1, -0.01, 0]]]


def test_a_stated_base_gives_the_difference_of_two_simulations(logit_fit, products):
    fit, base = logit_fit(), products[2:]
    row = value(fit, {"display": "color"}, extra_price=30, base=base).iloc[0]
    before = simulate(fit, base)["consideration"].item()
    after = simulate(fit, base.assign(display="color", price=130))["consideration"].item()
    assert (row["from"], row["to"]) == ("mono", "color")
    assert (row["base_share"], row["change"]) == pytest.approx((before, after - before))


def test_choice_share_is_measured_against_the_rivals(logit_fit, products):
    fit = logit_fit(("choice",))
    row = value(fit, {"size": "large"}, extra_price=20, base=products[2:], rivals=products[:2]).iloc[0]
    changed = pd.concat([products[:2], products[2:].assign(size="large", price=120)])
    assert row["change"] == pytest.approx(simulate(fit, changed)["share"][2] - simulate(fit, products)["share"][2])


def test_with_no_rivals_and_no_none_a_feature_competes_with_its_base(logit_fit):
    table = value(logit_fit(("choice",), has_none=False, slopes=SAME_WORTH), {"display": "color"}, extra_price=40)
    assert table.loc[0, ["base_share", "change", "break_even"]].tolist() == pytest.approx([0.5, 0, 40], 1e-3, 1e-6)


def test_random_bases_come_close_to_the_average_over_all_products(rule_fit):
    fit = rule_fit(count=200)
    everything = grid(fit.attributes).to_frame()
    everything["share"] = simulate(fit, everything)["consideration"]
    for row in value(fit, extra_price=50).to_dict("records"):
        means = everything.groupby([row["attribute"], "price"])["share"].mean()
        assert row["change"] == pytest.approx(means[row["to"], "150"] - means[row["from"], "100"], abs=0.004)


def test_break_even_recovers_a_known_worth(logit_fit):
    table = value(logit_fit(slopes=SAME_WORTH), [("display", "color"), ("battery", "long")], extra_price=25)
    assert table["break_even"].tolist() == pytest.approx([40, 10], abs=1)
    assert table["change"][0] > 0 > table["change"][1]


def test_break_even_is_negative_for_a_drawback_and_flagged_outside_the_tested_prices(logit_fit):
    fit = logit_fit(slopes=SAME_WORTH)
    inside = value(fit, {"display": "mono"}, base={"price": 200}).iloc[0]
    assert inside["break_even"] == pytest.approx(-40, abs=2) and not inside["flags"]
    outside = value(fit, {"display": "color"}, base={"price": 200}, extra_price=10).iloc[0]
    assert outside["break_even"] > 10
    assert outside["flags"] == "price 210 is outside the tested 100 to 200; willingness to pay is extrapolated"
    assert outside["decision"] == "untested"
    careless = value(logit_fit(slopes=[[[0, 0, 1, 0, -0.001, 0]] * 2]), {"display": "color"}).iloc[0]
    assert np.isnan(careless["break_even"]) and careless["flags"] == "willingness to pay is out of range"


def test_no_price_cut_is_larger_than_the_price(logit_fit):
    fit = logit_fit(slopes=[[[0, 0, 0.11, 0, -0.001, 0]] * 2])
    dear, cheap = (value(fit, {"display": "mono"}, base={"price": price}).iloc[0] for price in (150, 100))
    assert dear["willingness_to_pay"] == pytest.approx(-110, abs=1)
    assert np.isnan(cheap["willingness_to_pay"]) and cheap["flags"] == "willingness to pay is out of range"


def test_fits_stand_side_by_side_and_their_disagreements_are_named(rule_fit, logit_fit):
    """As in the paper: those who screen on colour also reject the higher price."""
    screens = rule_fit(["display = color AND price <= 100", "battery = long", "battery = long"] * 10, certain=True)
    additive = logit_fit(slopes=[[[0, 0, 2, 0.1, -0.01, 0]] * 30], model="additive")
    table = value([screens, additive], {"display": "color", "battery": "long"}, extra_price=50)
    assert table["docmp_change"][0] == 0 < table["additive_change"][0]
    assert table["disagreement"].tolist() == [
        "additive would add it and docmp would not; the best feature only under additive",
        "docmp would add it and additive would not; the best feature only under docmp",
    ]
    assert not value([additive, additive], extra_price=50)["disagreement"].any()


def test_named_price_levels_take_amounts(rule_fit):
    attributes = (Attribute("display", ("mono", "color")), Attribute("price", ("premium", "base")))
    fit = rule_fit(["display = color", "price = base", "price = base", "NOTHING"], attributes, certain=True)
    amounts = {"base": 249, "premium": 299}
    row = value(fit, extra_price=10, level_prices=amounts).iloc[0]
    assert (row["change"], row["break_even"]) == pytest.approx((0.25 - 0.5 / 5, 25))
    assert value(fit).loc[0, ["base_share", "change"]].tolist() == pytest.approx([0.25, 0.25])
    for message, options in {
        'not amounts of money.*level_prices={"premium": "AMOUNT", "base"': {"extra_price": 50},
        "its own price": {"level_prices": {"base": 249}},
        "Stay inside": {"extra_price": 60, "level_prices": amounts},
    }.items():
        with pytest.raises(ShortlistError, match=message):
            value(fit, **options)
    with naming_flags(), pytest.raises(ShortlistError, match="--level-price premium=AMOUNT --level-price base=AMOUNT"):
        value(fit, extra_price=50)


def test_segments_get_their_own_rows(logit_fit):
    table = value(logit_fit(), {"display": "color"}, extra_price=20, by="region")
    assert table["segment"].tolist() == ["all", "region: north", "region: south"]
    assert min(table["change"][1:]) < table["change"][0] < max(table["change"][1:])


def test_refusals(logit_fit, rule_fit, products):
    fit = logit_fit()
    unpriced = rule_fit(["size = small"], fit.attributes[:2])
    regions = replace(fit, sample=replace(fit.sample, variables=pd.DataFrame({"region": ["east"] * 30})))
    for message, call in {
        "different attributes": lambda: value([fit, unpriced]),
        "different segments": lambda: value([fit, regions], by="region"),
        "measure must be one of": lambda: value(fit, measure="profit"),
        "must be a plain number": lambda: value(fit, extra_price=np.nan),
        "Rivals do not change": lambda: value(fit, rivals=products),
        "has 3": lambda: value(fit, base=products),
        "is the price": lambda: value(fit, {"price": 150}),
        "has every feature": lambda: value(fit, {"size": "large"}, base=products[:1]),
        "Name the price attribute": lambda: value(unpriced, extra_price=5),
        "amounts already": lambda: value(fit, level_prices={"100": 1}),
    }.items():
        with pytest.raises(ShortlistError, match=message):
            call()
