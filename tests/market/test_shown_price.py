"""Studies that build their prices from the features: from the study file to the advice."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import shortlist as sl
from shortlist import ShortlistError
from shortlist.market import optimizer
from shortlist.market.space import grid

FEATURES = """
[attributes]
brand = ["Acme", { name = "Bolt", price = 20, cost = 5 }]
motor = ["no", { name = "yes", price = 100, cost = 60 }]
bell = ["no", { name = "yes", price = 60, cost = 2 }]
"""
STUDY = (
    f'format = 2\nbase_cost = 50\n[price]\nbase = 200\nincrement = "extra"\n{FEATURES}extra = [-80, -40, 0, 40, 80]\n'
)
PERCENT = STUDY.replace("[-80, -40, 0, 40, 80]", '["-15%", "0%", "+15%"]').replace(
    "base = 200", "base = 200\nround_to = 5"
)
DEPENDENT = STUDY.replace("[-80, -40, 0, 40, 80]", '["low", "high"]').replace(
    "base = 200", 'depends_on = "motor"\nlevels = { no = [100, 150], YES = [300, 420] }'
)
FORMAT_1 = STUDY.replace("format = 2\nbase_cost = 50", "format = 1").replace("price = ", "cost = ")
for _cost in (5, 60, 2):
    FORMAT_1 = FORMAT_1.replace(f", cost = {_cost} }}", " }")
OURS = {"brand": "Acme", "motor": "no", "bell": "no"}


@pytest.fixture
def study(tmp_path):
    def written(text=STUDY):
        (tmp_path / "study.toml").write_text(text)
        return tmp_path / "study.toml"

    return written


def design_of(path):
    category = sl.read_study(path).category()
    everything = grid(category.attributes)
    return everything.to_frame().assign(price=category.prices(everything))


def budget_answers(path, budgets=(200, 260, 300, 340)):
    table = pd.concat([design_of(path).assign(respondent=n, budget=own) for n, own in enumerate(budgets)])
    return table.assign(considered=table["price"] <= table.pop("budget"))


def choices(path, people=30, tasks=60):
    """A motor is worth 150 to everyone, and the bell and the brand nothing."""
    random = np.random.default_rng(0)
    table = design_of(path).sample(people * tasks * 3, replace=True, random_state=0)
    utility = (150 * (table["motor"] == "yes") - table["price"]).to_numpy() / 40 + random.gumbel(size=len(table))
    person, task, place = np.indices((people, tasks, 3)).reshape(3, -1)
    return table.assign(respondent=person, task=task, chosen=utility.reshape(-1, 3).argmax(axis=1).repeat(3) == place)


def test_increments_may_be_amounts_percentages_or_depend_on_an_attribute(study):
    for text, expected in ((STUDY, [300, 340, 380, 420, 460]), (PERCENT, [325, 380, 435]), (DEPENDENT, [480, 600])):
        design = design_of(study(text))
        assert design["price"].tail(len(expected)).tolist() == expected
        panel = sl.read(budget_answers(study(text)).drop(columns="price"), study=study(text))
        assert [own.name for own in panel.attributes] == ["brand", "motor", "bell", "price"]
        assert panel.attributes[3].values == tuple(sorted(set(design["price"])))


@pytest.mark.parametrize("text", [PERCENT, DEPENDENT])
def test_no_choice_task_has_an_alternative_that_is_better_and_cheaper(study, text):
    for name in ("brand", "motor", "bell"):
        text = text.replace(f"{name} = [", f'{name}.better = "higher"\n{name}.levels = [')
    table = sl.design_study(study(text.replace("price = 100", "price = 10")), choice_tasks=14, overlap=0.6).to_frame(
        prices=True
    )
    merits = np.column_stack([table[["brand", "motor", "bell"]].isin(["Bolt", "yes"]), -table["shown_price"]])
    first, second = merits.reshape(14, 2, 4).swapaxes(0, 1)
    assert ((first > second).any(axis=1) & (first < second).any(axis=1)).all()


@pytest.mark.parametrize("header", ["format = 1", ""])
def test_a_format_1_cost_is_both_a_price_and_a_cost(study, header):
    expected = design_of(study())
    path = study(FORMAT_1.replace("format = 1", header))
    pd.testing.assert_frame_equal(design_of(path), expected)
    panel = sl.read(budget_answers(path), study=path)
    assert panel.costs.tables["motor"][1].tolist() == [0, 100]
    assert sl.read(budget_answers(study()), study=study()).costs.tables["motor"][1].tolist() == [0, 60]


def test_faulty_prices_are_refused(study):
    for message, text in {
        "none has a `price`": FORMAT_1.replace("format = 1", "format = 2"),
        r"there is no \[price\]": FEATURES,
        "attribute `price` too. Rename": STUDY + "price = [1, 2]",
        "together": DEPENDENT.replace('depends_on = "motor"', ""),
        "no attribute 'engine'": DEPENDENT.replace('depends_on = "motor"', 'depends_on = "engine"'),
        "one list for each level": DEPENDENT.replace("YES", "maybe"),
        "2 rising amounts": DEPENDENT.replace("[100, 150]", "[150, 100]"),
        "cannot name price levels": DEPENDENT.replace("extra", "price"),
    }.items():
        with pytest.raises(ShortlistError, match=message):
            sl.read_study(study(text))
    with pytest.raises(ShortlistError, match="stands for several prices"):
        sl.read(budget_answers(study(DEPENDENT)), study=study(DEPENDENT), price_coding="increment")
    with pytest.raises(ShortlistError, match="needs a price increment"):
        sl.read(budget_answers(study()).drop(columns="extra"), price_coding="increment")


def test_a_table_may_give_the_price_the_increment_or_both(study):
    answers = budget_answers(path := study())
    expected, paper = (sl.read(answers, study=path, price_coding=coding) for coding in ("shown", "increment"))
    assert paper.attributes[3].name == "extra"

    def rows(panel):
        return sorted(np.column_stack([panel.tasks.profiles.cells[panel.tasks.row_profile], panel.chosen]).tolist())

    for table in (
        answers.drop(columns="price"),
        answers.drop(columns="extra"),
        answers.rename(columns={"price": "shown_price"}),
    ):
        assert rows(sl.read(table, study=path)) == rows(expected)
        assert rows(sl.read(table, study=path, price_coding="paper")) == rows(paper)
    export = answers.rename(columns={"extra": "price_increment"})
    alone = sl.read(export)
    assert rows(alone) == rows(expected) and alone.attributes[3].formula.adds["bell"].tolist() == [0, 60]
    path = study('prohibited = "price = 80"\n' + STUDY.replace("extra", "price"))
    for table in (export, answers.drop(columns="price").rename(columns={"extra": "price"})):
        assert rows(panel := sl.read(table, study=path)) == rows(expected)
        assert str(panel.attributes[3].formula.prohibited[0]) == "price_increment = 80"
    assert "other prices than 'price'" in repr(
        sl.load(answers, sl.ReadOptions(study=study(STUDY.replace("200", "210"))))
    )


@pytest.mark.parametrize("coding", ["shown", "increment"])
def test_products_give_the_price_or_the_increment(study, coding, tmp_path):
    answers = budget_answers(path := study())
    sl.model("docmp").fit(sl.read(answers, study=path, price_coding=coding)).save(tmp_path / "fit.zip")
    fit, by_price, by_extra = sl.load_fit(tmp_path / "fit.zip"), OURS | {"price": "$240"}, OURS | {"extra": 40}
    expected = sl.simulate(fit, by_price, size=10)
    assert (expected["revenue"] / expected["volume"]).item() == pytest.approx(240)
    assert (expected["profit"] / expected["volume"]).item() == pytest.approx(190)
    for products in (by_extra, by_price | by_extra, by_extra | {"price": None}):
        pd.testing.assert_frame_equal(sl.simulate(fit, products, size=10), expected)
    assert fit.predict(pd.DataFrame([by_extra])).equals(fit.predict(pd.DataFrame([by_price])))
    assert sl.curve(fit, by_extra).table["price"].iloc[[0, -1]].tolist() == [120, 280]
    for message, products in {"is not the price that": by_extra | {"price": 300}, "or its 'extra'": OURS}.items():
        with pytest.raises(ShortlistError, match=message):
            sl.simulate(fit, products)


def test_new_answers_may_give_only_the_increment(study):
    table = choices(path := study(), people=6, tasks=10)
    fit = sl.model("hb-logit", warmup=20, sweeps=20, max_sweeps=20).fit(sl.read(table, study=path))
    updated = [fit.update(table.drop(columns=name)).predictor.coefficients for name in ("price", "extra")]
    assert np.allclose(*updated, atol=0.01)


@pytest.mark.parametrize("listed", [True, False])
def test_advice_keeps_to_the_prices_that_such_a_product_had(study, monkeypatch, listed):
    monkeypatch.setattr(optimizer, "MOST_LISTED_LINES", 1000 * listed)
    path = study('prohibited = "bell = no AND extra = 80"\n' + STUDY)
    fit = sl.model("docmp").fit(sl.read(budget_answers(path), study=path))
    assert list(fit.rules["rule"]) == [f"price <= {budget}" for budget in (200, 260, 300, 340)]
    flags = [sl.simulate(fit, OURS | levels)["flags"].item() for levels in ({"price": 340}, {"extra": 80})]
    assert flags[0] == "price 340 is outside the tested 120 to 280 for these features"
    assert flags[1] == "prohibited: bell = no AND extra = 80"
    design = design_of(path).query("not (bell == 'no' and extra == '80')")
    profits = [sl.simulate(fit, design[row : row + 1], size=1)["profit"].item() for row in range(len(design))]
    best = sl.optimize(fit, 1, "profit")
    assert best.fitted_value >= max(profits) - 1e-9 and "flags" not in best.products
    cheapest = sl.optimize(fit, levels={"extra": 40, "motor": "yes"}).products
    assert cheapest["price"].item() == 340
    changes = sl.why_not(fit, OURS | {"motor": "yes", "price": 340}).changes["change"]
    assert "motor: yes to no; price: 340 to 240" in list(changes) and "price: 340 to 200" not in list(changes)


def test_willingness_to_pay_is_not_the_built_in_price(study):
    table = choices(path := study())
    fits = {own: sl.model("logit").fit(sl.read(table, study=path, price_coding=own)) for own in ("shown", "increment")}
    for fit in fits.values():
        found = sl.value(fit, {"bell": "yes", "motor": "yes"})
        assert found["willingness_to_pay"].tolist() == pytest.approx([0, 150], abs=12)
        assert found["extra_price"].tolist() == [60, 100] and list(found["decision"]) == ["skip", "add"]
        assert (found["willingness_to_pay"] - found["break_even"]).tolist() == pytest.approx([60, 100])
    blind = sl.model("logit").fit(sl.read(table.drop(columns="price").rename(columns={"extra": "price_increment"})))
    assert "needs study=" in sl.value(blind, {"bell": "yes"})["flags"].item()
    told = sl.value(blind, {"bell": "yes"}, study=study(STUDY.replace("extra", "price_increment")))
    assert told["willingness_to_pay"].item() == pytest.approx(0, abs=12)


def test_budgets_come_back_from_the_reference_study(shared):
    data = sl.read(shared / "known" / "budget.csv", study=shared / "known" / "budget.toml")
    rules = sl.model("hb-doc", warmup=100, sweeps=100, max_sweeps=100).fit(data).rules["rule"]
    learned = rules.str.extract(r"^price <= (\d+)$")[0].astype(float)
    assert ((learned - pd.read_csv(shared / "known" / "budget.truth.csv")["budget"]).abs() <= 100).mean() >= 0.9


def test_willingness_to_pay_does_not_lean_on_prices_beyond_the_tested(study, logit_fit):
    """Like a model that knows only that dearer is worse, these people ignore a rise past the highest price shown."""
    attributes = sl.read(budget_answers(path := study()), study=path).attributes
    fit = replace(logit_fit(slopes=[[[0, 5, 0, -0.02, 3]] * 3]), attributes=attributes)

    class Levelling(type(fit.predictor)):
        def draws(self, tasks, count):
            return super().draws(
                replace(tasks, profiles=sl.Profiles(attributes, tasks.profiles.cells.clip(0, 460))), count
            )

    found = sl.value(replace(fit, predictor=Levelling(fit.predictor.slopes)), {"motor": "yes"}, base={"bell": "yes"})
    assert found["willingness_to_pay"].item() == pytest.approx(250, rel=0.04)
