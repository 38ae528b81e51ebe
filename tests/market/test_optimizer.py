from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from shortlist import ShortlistError, optimize, parse_rule, simulate
from shortlist.data.attributes import Attribute
from shortlist.data.tasks import Tasks
from shortlist.market import optimizer, proof, search, terms
from shortlist.market.simulator import reach
from shortlist.market.space import grid
from shortlist.readers.products import read_products

COSTS = {"display": {"color": 45}, "battery": {"long": 30}, "size": {"small": 10}}
BANNED = "size = small AND battery = long"


@pytest.fixture
def searching(monkeypatch):
    """Small problems would otherwise be solved by trying every line."""
    monkeypatch.setattr(optimizer, "MOST_LISTED_LINES", 0)
    monkeypatch.setattr(search, "MOST_CLIMBS", 12)


def greatest_reach(fit, products, k):
    tasks = Tasks.grid(products, np.arange(len(fit.sample)))
    missed = 1 - fit.probability_draws(tasks, 99).reshape(-1, len(products))
    lines = np.array(list(combinations(range(len(products)), k)))
    reached = 1 - np.prod([missed[:, place] for place in lines.T], axis=0)
    return np.average(reached, 0, np.resize(fit.sample.weights, len(missed))).max()


@pytest.mark.parametrize(("k", "count"), [(1, 9), (2, 7), (3, 6), (4, 5)])
@pytest.mark.parametrize("seed", range(4))
def test_the_proof_finds_the_optimum_from_a_poor_start(rule_fit, searching, monkeypatch, k, count, seed):
    monkeypatch.setattr(search.Search, "best_line", lambda self, stock, k, audience: stock.cells[:k])
    monkeypatch.setattr(search.Search, "climb", lambda self, line, audience: (0, line))
    attributes = tuple(Attribute(f"x{column}", ("no", "yes")) for column in range(count))
    fit = rule_fit(attributes=attributes, seed=seed, certain=seed % 2 == 1)
    banned = ["x0 = yes AND x1 = yes"][: seed // 2]
    permitted = grid(attributes)
    permitted = permitted.take(~parse_rule(banned[0]).matches(permitted)) if banned else permitted
    best = optimize(fit, k, prohibited=banned)
    assert best.proven and "branch and bound" in best.findings[1]
    assert best.fitted_value == pytest.approx(greatest_reach(fit, permitted, k), abs=2e-6)


def test_a_proof_that_runs_out_of_budget_is_called_a_search(rule_fit, searching, monkeypatch):
    monkeypatch.setattr(proof, "MOST_PARTIAL_PRODUCTS", 5)
    best = optimize(rule_fit(), 2)
    assert not best.proven and "search" in best.findings[1]


def test_search_finds_the_greatest_reach_under_draws(logit_fit, searching):
    fit = logit_fit()
    best = optimize(fit, 2)
    assert not best.proven and best.low < best.value < best.high
    assert best.fitted_value == pytest.approx(greatest_reach(fit, grid(fit.attributes), 2))
    assert best.fitted_value == pytest.approx(reach(fit, best.products)["reach"][0])


@pytest.mark.parametrize("objective", ["share", "profit"])
@pytest.mark.parametrize("listed", [True, False])
def test_share_and_profit_match_brute_force(logit_fit, products, request, objective, listed):
    if not listed:
        request.getfixturevalue("searching")
    fit, rivals = logit_fit(("choice",)), products[1:]
    everything = grid(fit.attributes)
    cells = everything.cells[~parse_rule(BANNED).matches(everything) & (everything.cells[:, 0] != 1)]
    costs = 50 + cells[:, 1:4] @ [-10, 45, 30] + 10
    cells, costs = cells[costs <= 110], costs[costs <= 110]

    def odds(cells):
        return np.exp(fit.predictor.slopes @ np.column_stack([cells, np.ones(len(cells))]).T)

    others = 1 + odds(read_products(rivals, fit.attributes).profiles.cells).sum(axis=2)
    worth = cells[:, 4] - costs if objective == "profit" else np.ones(len(cells))
    expected = max(
        np.average(
            (odds(cells[line]) @ worth[line] / (others + odds(cells[line]).sum(2))).mean(0), 0, fit.sample.weights
        )
        for line in map(list, combinations(range(len(cells)), 2))
    )
    options = {"costs": COSTS, "base_cost": 50, "max_cost": 110, "levels": {"brand": ["acme", "Crux"]}}
    best = optimize(fit, 2, objective, rivals=rivals, prohibited=BANNED, **options)
    assert best.proven == listed and best.fitted_value == pytest.approx(expected)
    assert best.products[objective].sum() == pytest.approx(expected)
    market = pd.concat([best.products, rivals], join="inner")
    assert simulate(fit, market)["share"][:2].tolist() == pytest.approx(best.products["share"].tolist())


def test_profit_from_consideration_alone_states_its_assumption(rule_fit, products):
    fit = rule_fit(["price <= 150", "price <= 150", "display = color", "price <= 100"], certain=True)
    best = optimize(fit, objective="profit", rivals=products[2:], costs={"display": {"color": 20}}, base_cost=60)
    # At 150 with colour: half of the first two people and all of the third, at a margin of 70.
    assert best.fitted_value == pytest.approx(70 * 2 / 4) and "No choices were fitted" in best.findings[-1]


@pytest.mark.parametrize("k", [1, 2])
def test_a_costly_feature_that_wins_nobody_is_left_out(rule_fit, searching, k):
    best = optimize(rule_fit(["display = color", "brand = Bolt"], certain=True), k, costs=COSTS)
    assert (
        best.fitted_value == 1
        and set(best.products["battery"]) == {"short"}
        and set(best.products["size"]) == {"large"}
    )


def test_a_tight_limit_on_cost_is_met_in_a_space_too_large_to_list(rule_fit, monkeypatch):
    monkeypatch.setattr(terms, "SAMPLED_PRODUCTS", 500)
    monkeypatch.setattr(search, "MOST_CLIMBS", 4)
    attributes = tuple(Attribute(f"x{column}", ("yes", "no")) for column in range(24))
    fit = rule_fit(["x3 = yes AND x7 = yes"] * 3 + ["x1 = yes", "x2 = yes"], attributes, certain=True)
    best = optimize(fit, costs={attribute.name: {"yes": 1} for attribute in attributes}, max_cost=2)
    assert best.proven and best.fitted_value == pytest.approx(0.6) and best.products["unit_cost"][0] == 2


def test_a_study_brings_its_prohibitions_costs_and_prices(rule_fit, tmp_path):
    (tmp_path / "study.toml").write_text(
        f'format = 1\nprohibited = ["{BANNED}"]\n[price]\nbase = 20\nincrement = "price"\n[attributes]\n'
        'price = [100, 150, 200]\nbattery = ["short", {name = "long", cost = 30}]\n'
    )
    fit = rule_fit(["size = small AND battery = long"] * 2 + ["battery = long AND price <= 150"], certain=True)
    best = optimize(fit, objective="profit", study=tmp_path / "study.toml", base_cost=5)
    assert best.products.loc[0, ["size", "price", "unit_cost", "margin"]].tolist() == ["large", 150, 35, 165]


def test_refusals(logit_fit):
    fit = logit_fit()

    def costs(*rows):
        return pd.DataFrame(rows, columns=["attribute", "level", "cost"])

    for message, options in {
        "objective must be one of": {"objective": "fame"},
        "from 1 to 12": {"k": 13},
        "Found 0 permitted": {"prohibited": "EVERYTHING"},
        "no attribute 'colour'": {"prohibited": "colour = red"},
        "No level of 'brand'": {"levels": {"brand": []}},
        "needs costs.*costs= or study=": {"max_cost": 5},
        "must be a number": {"base_cost": np.inf},
        "row 1: .*no level 'huge'": {"costs": costs(("size", "huge", 1))},
        "row 2: .*another cost": {"costs": costs(("size", "small", 1), ("size", "small", 2))},
        "cost is missing": {"costs": costs(("size", "small", None))},
    }.items():
        with pytest.raises(ShortlistError, match=message):
            optimize(fit, **options)
    with pytest.raises(ShortlistError, match="Add its rivals"):
        optimize(logit_fit(("choice",), has_none=False), 2)
