import numpy as np
import pandas as pd
import pytest
from market.brute_force import changed, shares_of

from shortlist import Market, ShortlistError, curve, simulate

COSTS = {"costs": {"display": {"color": 45}, "size": {"large": 10}}, "base_cost": 60}


def test_every_figure_along_a_price_matches_brute_force(logit_fit, products):
    fit, products = logit_fit(("choice", "consideration")), changed(products, price=163)
    found = curve(fit, Market(products, ours=["ours", "second"], size=1000, **COSTS))
    table, prices = found.table, found.table["price"].to_numpy()
    assert list(table)[:2] == ["price", "share"] and prices[[0, -1]].tolist() == [100, 200]
    assert prices[table["current"]].tolist() == [163]
    shares = np.array([shares_of(fit, changed(products, price=price)) for price in prices])
    ours = 1000 * (shares[:, 0] * (prices - 70) + shares[:, 1] * (150 - 105))
    expected = {
        "share": shares[:, 0],
        "none_share": 1 - shares.sum(axis=1),
        "share_of_buyers": shares[:, 0] / shares.sum(axis=1),
        "revenue": 1000 * shares[:, 0] * prices,
        "profit": 1000 * shares[:, 0] * (prices - 70),
        "our_profit": ours,
    }
    for name, figures in expected.items():
        assert table[name].to_numpy() == pytest.approx(figures), name
        assert (table[f"{name}_low"] < figures).all() and (figures < table[f"{name}_high"]).all()
    assert table["consideration"][0] == pytest.approx(simulate(fit, changed(products, price=100))["consideration"][0])

    up, now, down = (shares_of(fit, changed(products, price=price)) for price in (163.01, 163, 162.99))
    elasticities = 163 * np.r_[(up - down) / now, (down - up).sum() / (1 - now.sum())] / 0.02
    cross = found.cross[found.cross["price"] == 163]
    assert list(cross["product"]) == ["second", "third", "(none)"]
    assert [*table["elasticity"][table["current"]], *cross["elasticity"]] == pytest.approx(elasticities, rel=0.002)
    best = found.best.iloc[0]
    assert best["price_low"] <= best["price"] == prices[ours.argmax()] <= best["price_high"]
    assert best["gain"] == pytest.approx(ours.max() - ours[table["current"]].item())


def test_the_intervals_of_ratios_and_paired_gains_hold_the_truth(logit_fit, products):
    """Each sample's own utilities are known, so all that is uncertain is who was sampled."""
    random, centre, spread = np.random.default_rng(0), [0, 0, 1, 0.6, -0.02, 2.5], [1, 1, 1, 1, 0.004, 1]

    def sample(count):
        return logit_fit(("choice",), slopes=random.normal(centre, spread, (1, count, 6)), seed=count)

    def row(fit):
        return curve(fit, products, "second", values=[140, 160]).table.iloc[1]

    truth, rows = row(sample(10_000)), pd.DataFrame([row(sample(150)) for _ in range(40)])
    for name in ("elasticity", "share_of_buyers"):
        assert ((rows[f"{name}_low"] < truth[name]) & (truth[name] < rows[f"{name}_high"])).mean() > 0.84
        assert (rows[f"{name}_high"] - rows[f"{name}_low"]).mean() == pytest.approx(3.92 * rows[name].std(), rel=0.25)


def test_each_segment_has_its_own_curve_and_best_price(logit_fit, products):
    thrifty, easy = [0, 0, 0, 0, -0.05, 6], [0, 0, 0, 0, -0.005, 2]
    fit = logit_fit(("choice",), slopes=[[thrifty, easy, easy] * 4])
    found = curve(fit, products[:1], by="region", size=900, **COSTS)
    assert list(found.best["segment"]) == ["all", "region: north", "region: south"]
    assert found.best["price"][1:].tolist() == [115, 200]
    volumes = found.table.pivot(index="price", columns="segment", values="volume")
    assert volumes["all"].to_numpy() == pytest.approx(volumes["region: north"] + volumes["region: south"])
    north = curve(fit, products[:1], where="region = north", size=900, **COSTS).table
    assert north["profit"].tolist() == pytest.approx(found.table.query("segment == 'region: north'")["profit"].tolist())


def test_budgets_are_counted_where_they_cut_in(rule_fit, products):
    rules = ["price <= 100"] + ["price <= 150"] * 3 + ["EVERYTHING"] * 4 + ["brand = Bolt AND price <= 100"] * 2
    found = curve(rule_fit(rules, certain=True), products[:1])
    assert found.budgets[["budget", "next_price", "share"]].to_numpy() == pytest.approx(
        np.array([[100, 150, 0.1], [150, 200, 0.3]])
    )
    assert found.best["price"].item() == 150 and found.best["revenue"].item() == pytest.approx(105)
    assert "above 150: 30%" in found.findings[2] and "No choices were fitted" in found.findings[-1]


def test_another_attribute_is_swept_with_its_costs(logit_fit, products):
    fit = logit_fit(("choice",))
    found = curve(fit, products, attribute="Display", **COSTS)
    shares = np.array([shares_of(fit, changed(products, display=level))[0] for level in ("mono", "color")])
    assert list(found.table["level"]) == ["mono", "color"] and "elasticity" not in found.table
    assert found.table["profit"].to_numpy() == pytest.approx(shares * [130, 85])
    assert len(curve(fit, products, attribute="brand").best) == 0
    assert len(curve(fit, products, attribute="brand", free="brand").best) == 1


def test_the_best_price_is_tested_and_allowed(logit_fit, products):
    fit = logit_fit(("choice",), slopes=[[[0, 0, 0, 0, -0.0001, 1]] * 3])
    found = curve(fit, products, values=[150, 999])
    assert found.best["price"].item() == 200 and "outside the tested" in found.table["flags"][2]
    assert curve(fit, products, values=[150, 999], extrapolate=True).best["price"].item() == 999
    assert curve(fit, products, prohibited="brand = Acme AND price > 170").best["price"].item() == 170


def test_refusals(logit_fit, rule_fit, products):
    fit = logit_fit(("choice",))
    for message, options in {
        "no product 'x'": {"product": "x"},
        "no attribute 'colour'": {"attribute": "colour"},
        "from 2 to 200 points": {"points": 500},
        "cannot run from 180 to 120": {"start": 180, "stop": 120},
        "A range is for a number": {"attribute": "size", "start": 1},
        "no level 'cheap'": {"values": ["cheap"]},
    }.items():
        with pytest.raises(ShortlistError, match=message):
            curve(fit, products, **options)
    with pytest.raises(ShortlistError, match="Only some of our products"):
        curve(fit, products.assign(ours=1, unit_cost=[5, None, 5]))
    with pytest.raises(ShortlistError, match="Name the price attribute"):
        curve(rule_fit(["size = small"], fit.attributes[:2]), products)
