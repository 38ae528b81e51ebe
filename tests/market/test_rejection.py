import numpy as np
import pytest

from shortlist import ShortlistError, simulate, why_not
from shortlist.data.attributes import Attribute
from shortlist.market.space import grid
from shortlist.readers.products import read_products


def test_a_market_that_can_be_read_by_eye(rule_fit, products):
    rules = ["size = small"] * 3 + ["size = small AND display = color", "price <= 150", "price <= 150"]
    rules += ["brand = Acme", "NOTHING", "(battery = long) OR (size = small AND brand = Crux)", "brand = Acme"]
    found = why_not(rule_fit(rules, certain=True), products)
    assert (found.consideration, found.winnable, found.distant, found.passing) == pytest.approx((0.2, 0.7, 0.1, 0))
    reasons = found.reasons.set_index("attribute")
    assert reasons["rejecting"].round(9).to_dict() == {
        "size": 0.4,
        "price": 0.2,
        "display": 0.1,
        "battery": 0.1,
        "brand": 0,
    }
    assert reasons.loc[["size", "display"], "sole_reason"].tolist() == pytest.approx([0.3, 0])
    assert found.changes.set_index("change")["group"].round(9).to_dict() == {
        "size: large to small": 0.3,
        "price: 200 to 150": 0.2,
        "battery: short to long": 0.1,
        "size: large to small; display: mono to color": 0.1,
    }
    top = found.rivals.iloc[0]
    assert (top["rival"], round(top["rival_not_us"], 9), top["main_reason"]) == ("second", 0.7, "size")
    assert found.respondents["third not us"].tolist() == [1, 1, 1, 0, 1, 1, 0, 0, 1, 0]
    assert "size = large" in found.findings[1]


@pytest.mark.parametrize("seed", range(4))
def test_reasons_match_a_search_of_every_product(rule_fit, products, seed):
    fit = rule_fit(seed=seed)
    everything, ours = grid(fit.attributes), read_products(products, fit.attributes).profiles.take(slice(1))
    touched = everything.cells != ours.cells
    expected = np.zeros(5)
    for rule, weight, slip in zip(fit.screens, fit.sample.weights, fit.predictor.if_failed, strict=True):
        wins = touched[rule.matches(everything)]
        if len(wins):
            expected += weight * (1 - slip) * wins[wins.sum(axis=1) == wins.sum(axis=1).min()].any(axis=0)
    found = why_not(fit, products, max_changes=5)
    rejecting = found.reasons.set_index("attribute")["rejecting"][[a.name for a in fit.attributes]]
    assert rejecting.to_numpy() == pytest.approx(expected / fit.sample.weights.sum())


def test_the_parts_make_up_the_market_for_a_model_with_draws(logit_fit, products):
    fit = logit_fit()
    found = why_not(fit, products, "third", by="region", max_changes=1)
    assert found.consideration == pytest.approx(simulate(fit, products)["consideration"][2])
    assert found.consideration + found.winnable + found.distant + found.passing == pytest.approx(1)
    assert found.changes.query("segment == 'all'")["group"].sum() == pytest.approx(found.winnable)
    colour = found.changes.query("segment == 'all' and change == 'display: mono to color'")["net_gain"].item()
    after = simulate(fit, products.assign(display="color"))["consideration"][2]
    assert colour == pytest.approx(after - found.consideration)


def test_a_product_that_everyone_accepts_has_nothing_to_change(rule_fit, products):
    found = why_not(rule_fit(["EVERYTHING"] * 2), products[:1].assign(product="<b>ours</b>", price=900))
    assert found.changes.empty and found.rivals.empty and "outside the tested" in found.findings[-1]
    assert "<b>" not in found._repr_html_() and "<b>ours</b>" in repr(found)


def test_refusals(logit_fit, rule_fit, products):
    for message, call in {
        "cannot predict consideration": lambda: why_not(logit_fit(("choice",)), products),
        "no product 'fourth'": lambda: why_not(logit_fit(), products, "fourth"),
        "at least 1": lambda: why_not(logit_fit(), products, max_changes=0),
        "nothing can be changed": lambda: why_not(rule_fit(["NOTHING"], (Attribute("a", ("b",)),)), {"a": "b"}),
    }.items():
        with pytest.raises(ShortlistError, match=message):
            call()
