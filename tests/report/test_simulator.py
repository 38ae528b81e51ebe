"""The simulator in a browser, against the market commands."""

import base64
import json
import re
import zlib
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import openpyxl
import pandas as pd
import pytest
from known_rules import ATTRIBUTES, RULES, known_evaluation, with_results
from pivoted import TRIPS, pivoted_evaluation
from playwright.sync_api import expect
from scipy.optimize import nnls

import shortlist as sl
from shortlist.analysis.findings import UNCONVERGED
from shortlist.data.frames import long_table
from shortlist.models.base import Predictor
from shortlist.models.bayes.mcmc import Sampled
from shortlist.models.core.registry import model_class
from shortlist.models.results.diagnostics import Diagnostics
from shortlist.models.shared.coding import Coding
from shortlist.models.shared.deciders import Deciders
from shortlist.models.shared.likelihood import choice_shares
from shortlist.report.page import Page
from shortlist.report.sections import simulator
from shortlist.report.sections.subject import Subject
from shortlist.report.simulator import stand_ins
from shortlist.report.simulator.shared_tastes import shared_deciders
from shortlist.report.simulator.stand_ins import _nearest

NAMES = [attribute.name for attribute in ATTRIBUTES]
SHELF = pd.DataFrame(
    [
        ["Ours", "Bolt", "mono", 150, "hard"],
        ["Rival", "Acme", "color", 200, "hard"],
        ["Cheap", "Core", "mono", 100, "soft"],
    ],
    columns=["product", *NAMES],
)


@cache
def evaluated(name, kind, people=30, **settings):
    model = model_class(name)
    budget = {"chains": 2, "warmup": 30, "sweeps": 30, "max_sweeps": 30} if issubclass(model, Sampled) else {}
    choices = {} if kind == "consideration" else {"alternatives": 3, "none": kind == "choice"}
    study = {"respondents": people, "attributes": ATTRIBUTES, "answers": 14, "holdout": 4, "personal": True}
    panel, rng = sl.synthesize("screened", **study | choices).panel, np.random.default_rng(0)
    variables = pd.DataFrame({"region": np.resize(["North", "South"], people)}, dtype=object)
    sample = replace(panel.sample, weights=rng.uniform(0.5, 2, people), variables=variables)
    return sl.evaluate(model(**budget | settings), replace(panel, sample=sample))


def only_simulator(evaluation, market=SHELF, smallest=1):
    """A page with nothing else on it, which is quick to make."""
    part = simulator.simulator(Subject(evaluation, smallest, sl.Market.of(market)))
    return Page("Simulator", [part.section])


def settled(page):
    expect(page.locator("#simulator-details")).to_have_attribute("aria-busy", "false")
    return page


def cells_of(page, name):
    return page.locator(f"#simulator-{name} tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.innerText))"
    )


def figures_in(text):
    """A cell's figure, and then the ends of its interval."""
    words = text.replace("−", "-").replace("%", "").replace(",", "").replace("–", "0").replace("to", "").split()
    return [float(word) for word in words] or [np.nan]


def shown(page):
    """The table of results, with a column for each heading's figure."""
    headings, *rows = cells_of(page, "results")
    names = [own.removesuffix(UNCONVERGED) for own in headings]
    names = [
        f"{names[k - 1 - own.endswith('points')]} {own}" if own[:6] in ("Base c", "Change") else own
        for k, own in enumerate(names)
    ]
    return pd.DataFrame(
        [[figures_in(cell)[0] for cell in row[1:]] for row in rows], [row[0] for row in rows], names[1:]
    )


def open_file(page, content):
    text = content if isinstance(content, str) else json.dumps(content)
    page.evaluate("document.getElementById('simulator-status').textContent = ''")
    page.set_input_files("#simulator-file", {"name": "a.json", "mimeType": "text/plain", "buffer": text.encode()})
    expect(page.locator("#simulator-status")).to_contain_text("a.json")


def as_file(products):
    listed = [{"name": row.pop("product"), "base": None, "levels": row} for row in products.to_dict("records")]
    return {"format": "shortlist-scenarios", "version": 1, "scenarios": [{"name": "Test", "products": listed}]}


def random_markets(count, prices=(60, 400)):
    rng = np.random.default_rng(1)
    for size in np.resize([2, 20, 5], count):
        products = pd.DataFrame({own.name: rng.choice(own.levels, size) for own in ATTRIBUTES})
        price = np.where(rng.random(size) < 0.5, products["price"].astype(float), rng.uniform(*prices, size).round())
        yield products.assign(product=[f"P{k}" for k in range(size)], price=price)


def gaps(page, fit, products, **terms):
    """In points, between all that the page shows of a market and what the commands give."""
    open_file(page, as_file(products))
    table, expected = shown(page), sl.simulate(fit, products, size=1, **terms).set_index("product")
    found = [table["Share"][expected.index] - 100 * expected["share"]]
    if "none_share" in expected:
        found.append([table["Share"]["None of these"] - 100 * expected["none_share"].iloc[0]])
    if "consideration" in fit.kinds:
        found.append(table["Consideration"][expected.index] - 100 * expected["consideration"])
        found.append(table["Consideration"]["All products"] - 100 * sl.reach(fit, products, **terms)["reach"])
    return np.abs(np.concatenate(found))


@pytest.mark.parametrize(
    ("name", "kind", "settings"),
    [
        ("auto", "consideration", {}),
        ("auto", "choice", {}),
        ("hb-subset", "consideration", {}),
        ("docmp", "consideration", {}),
        ("ml-additive", "consideration", {"partworth_penalty": 1, "sample_shrinkage": 0}),
        ("logit", "forced choice", {}),
        ("lexicographic", "choice", {}),
        ("lexicographic", "forced choice", {"by": "aspect"}),
    ],
)
def test_every_kind_of_predictor_gives_simulates_shares_in_random_markets(visit, name, kind, settings):
    evaluation = evaluated(name, kind, **settings)
    page = settled(visit(only_simulator(evaluation)))
    assert max(gaps(page, evaluation.fit, products).max() for products in random_markets(3)) < 0.15
    page.select_option("#simulator-group", "region: South")
    assert gaps(page, evaluation.fit, next(random_markets(1)), where="region = South").max() < 0.15


@dataclass(frozen=True, eq=False)
class Interacting(Predictor):
    """A hard case is worth more with a color screen."""

    worths: np.ndarray

    def draws(self, tasks, count):
        screen, case = tasks.profiles.cells[tasks.row_profile][:, [1, 3]].T
        features = np.column_stack([1 + 0 * case, screen, case, screen * case])
        return choice_shares((features * self.worths[tasks.row_person]).sum(axis=1), tasks)[None]

    def deciders(self, attributes, people, count):
        tables = [np.array([[0.0], [1]]) if len(own.levels) == 2 else np.zeros((3, 0)) for own in attributes]
        coding = Coding(tuple(own.cells for own in attributes), tuple(tables))
        return [replace(Deciders.additive(people, coding, {"choice": self.worths[people]}), pairs=np.array([[1, 2]]))]


def test_the_flat_form_carries_interactions(visit):
    worths = np.random.default_rng(0).normal([0, 0, 0, 2], size=(30, 4))
    evaluation = with_results(evaluated("lexicographic", "choice"), predictor=Interacting(worths))
    assert gaps(settled(visit(only_simulator(evaluation))), evaluation.fit, list(random_markets(2))[1]).max() < 0.15


@pytest.mark.parametrize("kind", ["choice", "consideration"])
def test_edits_keep_the_calibration_and_agree_with_scenario_curve_and_why_not(visit, kind, tmp_path):
    evaluation = evaluated("auto", kind)
    base = SHELF.assign(market_share=[0.1, 0.3, 0.15], awareness=[0.6, 1, 0.9], unit_cost=[60, 90, 40], ours=[1, 0, 0])
    fit, market = evaluation.fit, sl.Market(base, size=10_000, costs={"screen": {"color": 30}})
    page = settled(visit(only_simulator(evaluation, market)))
    assert shown(page)["Share"][:3].tolist() == [10, 30, 15]
    page.get_by_label("screen of Ours").select_option("color")
    page.get_by_label("price of Ours", exact=True).fill("175")
    page.get_by_role("button", name="Remove Cheap").click()
    page.get_by_role("button", name="Add a product").click()
    page.keyboard.type("=Fresh")
    page.get_by_label("case of =Fresh").select_option("soft")
    page.select_option("#simulator-product", "Ours")
    changed = pd.DataFrame(
        [["Ours", "Bolt", "color", 175, "hard"], SHELF.iloc[1].tolist(), ["=Fresh", "Acme", "color", 200, "soft"]],
        columns=SHELF.columns,
    )
    changed = changed.assign(unit_cost=[np.nan, np.nan, 90], ours=[1, 0, 1])
    expected, table = sl.scenario(fit, changed, market), shown(settled(page))
    rows = expected.table.set_index("product").rename({"Cheap": "Cheap (removed)", "(none)": "None of these"})
    assert table["Share"][rows.index].tolist() == pytest.approx(100 * rows["share"], abs=0.3)
    assert table["Share Change, points"][rows.index].tolist() == pytest.approx(100 * rows["change"], abs=0.3)
    totals = expected.totals.set_index("measure")["scenario"]
    assert table.loc["Our products", ["Revenue", "Profit"]].tolist() == pytest.approx(
        totals[["revenue", "profit"]], rel=0.01
    )

    flows = expected.sources.set_index(["to", "from"])["share"]
    sources = {row[0].split(maxsplit=2)[-1]: figures_in(row[-1])[0] for row in cells_of(page, "sources")[1:-1]}
    for name, words in (("Rival", "Rival"), ("(none)", "buying none")):
        net = flows.get(("Ours", name), 0) - flows.get((name, "Ours"), 0)
        assert sources.get(words, 0) == pytest.approx(100 * net, abs=0.3)

    with page.expect_download() as download:
        page.get_by_role("button", name="Products table").click()
    download.value.save_as(path := tmp_path / "products.csv")
    again = sl.simulate(fit, path).set_index("product")
    assert (100 * again["share"]).tolist() == pytest.approx(table["Share"][:3].tolist(), abs=0.1)
    assert again.index.tolist() == ["Ours", "Rival", "=Fresh"]

    curve = sl.curve(fit, path, "Ours")
    page.select_option("#simulator-measure", "share")
    drawn = dict(
        own.split(": ") for own in page.locator(".curve").get_attribute("aria-label").split(". ")[1].split("; ")
    )
    assert list(map(float, drawn)) == curve.table["price"].tolist()
    assert [figures_in(own)[0] for own in drawn.values()] == pytest.approx(100 * curve.table["share"], abs=0.3)
    (peak,) = map(float, re.findall(r"\d+", page.inner_text("#simulator-curve-note").split("peaks")[1]))
    assert peak == pytest.approx(curve.best["price"][0], abs=10)

    reasons = sl.why_not(fit, path, "Ours").reasons.set_index("attribute")["sole_reason"]
    alone = {row[0].split(":")[0]: figures_in(row[-1])[0] for row in cells_of(page, "obstacles")[1:]}
    assert [alone[name] for name in NAMES] == pytest.approx(100 * reasons[NAMES], abs=0.3)


def test_a_tiny_share_has_an_interval_of_the_size_of_simulates(visit):
    evaluation = evaluated("logit", "forced choice", people=60)
    page = settled(visit(only_simulator(evaluation)))
    products = next(own for own in random_markets(2) if len(own) == 20)
    open_file(page, as_file(products))
    table = sl.simulate(evaluation.fit, products)
    least = table["share"].argmin()
    _, low, high = figures_in(cells_of(page, "results")[1 + least][1])
    assert table["share"][least] < 0.005
    assert 0.5 < (high - low) / (100 * (table["share_high"] - table["share_low"])[least]) < 2.5


def test_intervals_are_the_reports_own_in_the_base_case_and_near_scenarios_after_a_change(visit):
    evaluation = evaluated("auto", "choice")
    page = settled(visit(only_simulator(evaluation)))
    stated = sl.simulate(evaluation.fit, SHELF)[["share", "share_low", "share_high"]]
    assert figures_in(cells_of(page, "results")[1][1]) == pytest.approx(100 * stated.iloc[0], abs=0.06)
    page.get_by_label("screen of Ours").select_option("color")
    expected = sl.scenario(evaluation.fit, SHELF.assign(screen=["color", "color", "mono"]), SHELF).table.iloc[0]
    _, low, high = figures_in(cells_of(page, "results")[1][3])
    assert high - low == pytest.approx(100 * (expected["high"] - expected["low"]), rel=0.3)


PRICED = """
[attributes]
brand = ["Acme", "Bolt"]
screen = ["mono", { name = "color", price = 80, cost = 30 }]
case = ["soft", { name = "hard", price = 20 }]
extra = [0, 50, 100]

[price]
base = 100
increment = "extra"
"""


@pytest.mark.parametrize("coding", ["shown", "increment"])
def test_prices_that_a_study_built_and_its_prohibitions_are_flagged_as_simulate_flags_them(visit, tmp_path, coding):
    (study := tmp_path / "study.toml").write_text('prohibited = ["brand = Bolt AND extra >= 100"]\n' + PRICED)
    levels = [["Acme", "Bolt"], ["mono", "color"], ["soft", "hard"], [0, 50, 100]]
    grid = pd.MultiIndex.from_product([range(12), *levels], names=["respondent", "brand", "screen", "case", "extra"])
    answers = grid.to_frame(index=False).query("brand == 'Acme' or extra < 100")
    answers["considered"] = 1 * (answers["extra"] + 80 * (answers["screen"] == "color") < 15 * answers["respondent"])
    evaluation = sl.evaluate(sl.DOCMP(), sl.read(answers, study=study, price_coding=coding))
    products = pd.DataFrame(
        [["A", "Acme", "color", "soft", 230], ["B", "Bolt", "mono", "soft", 200], ["C", "Acme", "color", "hard", 120]],
        columns=["product", "brand", "screen", "case", "price"],
    )
    market = sl.Market(products, size=1000, ours=["A", "C"])
    page, expected = settled(visit(only_simulator(evaluation, market))), sl.simulate(evaluation.fit, market)
    assert [text[:10] for text in page.locator(".flags").all_inner_texts()] == ["", "Prohibited", "Untested: "]
    assert (expected["flags"] != "").tolist() == [False, True, True]
    assert shown(page)["Profit"][:3].tolist() == pytest.approx(expected["profit"], rel=0.01, nan_ok=True)


def test_a_price_far_above_the_rivals_is_untested_until_they_follow(visit):
    evaluation = pivoted_evaluation()
    page = settled(visit(only_simulator(evaluation, TRIPS)))
    for fares in ([60, 20], [60, 45]):
        for name, fare in zip(TRIPS["product"], fares, strict=True):
            page.get_by_label(f"fare of {name}", exact=True).fill(str(fare))
        page.select_option("#simulator-product", "Ours")
        expected = sl.curve(evaluation.fit, TRIPS.assign(fare=fares), "Ours").table
        (flag,) = expected["flags"][expected["current"]]
        expect(settled(page).locator(".flags").first).to_have_text(flag and f"Untested: {flag}")
        drawn = page.locator(".curve").get_attribute("aria-label").split(". ")[1].split("; ")
        assert [float(own.split(": ")[0]) for own in drawn] == expected["price"].tolist()
        assert bool(flag) == (fares[1] == 20)


def test_the_page_passes_over_the_same_last_rise_as_curve(visit):
    evaluation = pivoted_evaluation()
    products = pd.DataFrame({"product": ["Ours", *"ABCDE"], "seat": "soft", "fare": 200, "ours": [1, 0, 0, 0, 0, 0]})
    market = sl.Market(products, base_cost=190)
    expected = sl.curve(evaluation.fit, market)
    assert expected.table["profit"].argmax() == len(expected.table) - 1
    note = settled(visit(only_simulator(evaluation, market))).inner_text("#simulator-curve-note")
    assert note.endswith(f"peaks near {expected.best['price'][0]:g}. {expected.findings[-1]}")


def test_advice_leaves_out_what_is_prohibited_or_fixed_and_can_be_tried(visit):
    market = sl.Market(SHELF, prohibited="screen = color AND case = hard")
    page = settled(visit(only_simulator(known_evaluation(), market)))
    expect(page.locator(".flags").nth(1)).to_have_text("Prohibited: screen: color AND case: hard")
    assert [row[:2] for row in cells_of(page, "obstacles")[1:3]] == [["screen: mono", "None"], ["brand: Bolt", "Fixed"]]
    page.get_by_label("case of Ours").select_option("soft")
    page.get_by_role("button", name="Try screen: color").click()
    expect(page.get_by_label("screen of Ours")).to_have_value("color")


def test_a_price_is_typed_as_people_type_it_and_a_slip_changes_nothing(visit):
    page = settled(visit(only_simulator(known_evaluation())))
    price, slider = page.get_by_label("price of Ours", exact=True), page.get_by_label("Slide price of Ours")
    problems = page.locator(".problem:visible")
    for text, read in ((" 250,5 ", "250.5"), ("2e2", "200"), ("$399", "399")):
        price.fill(text)
        price.blur()
        expect(price).to_have_value(read)
        expect(problems).to_have_count(0)
    expect(page.locator(".flags").first).to_have_text("Untested: price 399 is outside the tested 100 to 300")
    before, too_far = cells_of(page, "results"), "tested 100 to 300, so it has figures only for 0 to 400"
    for text, problem in (("abc", "Type a number"), ("-5", too_far), ("1000", too_far), ("$1,299", too_far)):
        price.fill("")
        price.press_sequentially(text)
        price.blur()
        expect(problems).to_contain_text(problem)
        assert (price.input_value(), cells_of(page, "results")) == ("399", before)
    slider.fill("120")
    expect(price).to_have_value("120")
    expect(problems).to_have_count(0)
    for name in ("Rival", " rIVAL.", "none of these", "All products", ""):
        page.get_by_label("Name of Ours").fill(name)
        expect(problems).to_have_text("Give it a name of its own. It stays Ours.")
    open_file(page, as_file(SHELF.assign(price=1000)))
    expect(page.locator("#simulator-status")).to_contain_text(too_far)


def downloaded(page, button, path):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    download.value.save_as(path)
    return path


def test_a_loss_is_shown_and_downloaded_as_a_loss_and_a_cost_can_be_typed(visit, tmp_path):
    evaluation, base = evaluated("auto", "choice"), SHELF.assign(unit_cost=[130, np.nan, np.nan], ours=[1, 0, 0])
    page = settled(visit(only_simulator(evaluation, sl.Market(base, size=10_000))))
    expect(page.get_by_role("button", name="Try price: 100")).to_have_count(0)
    page.get_by_label("price of Ours", exact=True).fill("100")
    now = base.assign(price=[100, 200, 100], unit_cost=[130, 80, np.nan])
    was, loss = (sl.simulate(evaluation.fit, own, size=10_000)["profit"] for own in (base, now))
    assert shown(page)["Profit"]["Ours"] == pytest.approx(loss[0], rel=0.01) and loss[0] < 0
    row = pd.read_excel(downloaded(page, "Results for Excel", tmp_path / "a.xlsx")).query("Product == 'Ours'").iloc[-1]
    assert row.filter(like="Profit")[:2].tolist() == pytest.approx([loss[0], was[0]], rel=0.01)

    page.get_by_label("Ours: Rival").check()
    expect(page.locator("#simulator-curve-note")).to_contain_text("type the unit cost of Rival.")
    page.get_by_label("Unit cost of Rival").fill("$80")
    expect(page.locator("#simulator-curve-note")).to_contain_text("over all our products peaks near")
    assert shown(page)["Profit"]["Rival"] == pytest.approx(loss[1], rel=0.01)


def test_a_copy_keeps_its_originals_calibration_wherever_it_goes(visit, tmp_path):
    evaluation, base = evaluated("auto", "choice"), SHELF.assign(brand="Bolt", market_share=[0.85, 0.02, 0.05])
    page = settled(visit(only_simulator(evaluation, base)))
    expect(page.locator("#simulator-reach")).to_contain_text(re.compile("above consideration for “Ours”.* calibrated"))
    for name in ("Ours", "Ours copy"):
        page.get_by_role("button", name=f"Copy {name}", exact=True).click()
    page.get_by_label("Name of Ours", exact=True).fill("Renamed")
    expect(page.get_by_text("Calibrated as Ours")).to_have_count(2)
    shared = downloaded(page, "Share as a file", tmp_path / "a.json").read_text()
    page.get_by_role("button", name="Back to the base case").click()
    open_file(page, shared)
    shares = shown(page)["Share"][:5]
    assert shares["Renamed"] == shares["Ours copy"] == shares["Ours copy copy"]
    path = downloaded(page, "Products table", tmp_path / "a.csv")
    for table in (sl.simulate(evaluation.fit, path), sl.scenario(evaluation.fit, path, base).table):
        assert (100 * table.set_index("product")["share"][shares.index]).tolist() == pytest.approx(shares, abs=0.15)
    with pytest.raises(sl.ShortlistError, match="no product 'Nobody'"):
        sl.scenario(evaluation.fit, pd.read_csv(path).assign(copy_of="Nobody"), base)


def test_nothing_stale_is_applied_and_nothing_saved_is_replaced_unasked(visit):
    page = settled(visit(only_simulator(known_evaluation())))
    assert "points" not in page.text_content("#simulator-spoken")
    expect(page.locator("#simulator-reach")).to_be_hidden()
    price = page.get_by_label("price of Ours", exact=True)
    price.fill("107")
    expect(settled(page).locator("#simulator-obstacles button").first).to_be_enabled()
    page.evaluate("for (id of ['reset', 'obstacles button']) document.querySelector('#simulator-' + id).click()")
    expect(price).to_have_value("150")
    page.get_by_role("button", name="Remove Cheap").click()
    assert cells_of(page, "results")[3][:2] == ["Cheap (removed)", "0.0%"]
    for words in ("Saved A.", "A is saved already.", "Replaced A."):
        page.fill("#simulator-name", "A")
        page.keyboard.press("Enter")
        expect(page.locator("#simulator-status")).to_contain_text(words)


def test_scenarios_are_saved_compared_shared_and_downloaded(visit, tmp_path):
    source = only_simulator(known_evaluation())
    page = settled(visit(source))
    for name, label, level in (("<b>Color", "screen", "color"), ("=Both", "brand", "Acme")):
        page.get_by_label(f"{label} of Ours").select_option(level)
        page.fill("#simulator-name", name)
        page.keyboard.press("Enter")
    last = shown(settled(page))["Consideration"]["Ours"]
    assert cells_of(page, "compared")[0][1:] == ["Base case", "<b>Color", "=Both"]
    assert figures_in(cells_of(page, "compared")[1][-1])[0] == last
    for button, name in (("Share as a file", "shared.json"), ("Results for Excel", "results.xlsx")):
        with page.expect_download() as download:
            page.get_by_role("button", name=button).click()
        download.value.save_as(tmp_path / name)
    book = openpyxl.load_workbook(tmp_path / "results.xlsx")
    (row,) = (row for row in book["Results"].iter_rows() if [cell.value for cell in row[:2]] == ["=Both", "Ours"])
    assert (row[0].data_type, row[2].number_format, 100 * row[2].value) == ("s", "0.0%", pytest.approx(last, abs=0.051))

    page.reload()
    expect(page.locator(".saved b")).to_have_text(["<b>Color", "=Both"])
    for name in ("<b>Color", "=Both"):
        page.get_by_role("button", name=f"Delete {name}").click()
    shared = json.loads((tmp_path / "shared.json").read_text())
    for content, problem in (
        ("product,brand", "not a file from"),
        (shared | {"version": 2}, "newer release"),
        (json.dumps(shared).replace("Acme", "Zeta"), "“Zeta” is not a level of “brand”"),
        (json.dumps(shared).replace('"case"', '"lid"'), "has no “case”"),
        (json.dumps(shared).replace('"name": "Cheap"', '"name": "Rival"'), "twice"),
        (json.dumps(shared).replace('"awareness": 1', '"awareness": 7'), "outside 0 to 1"),
        (shared | {"scenarios": [{"products": []}]}, "needs 1 to 60 products"),
    ):
        open_file(page, content)
        expect(page.locator("#simulator-status")).to_contain_text(problem)
    expect(page.locator(".saved li")).to_have_count(0)
    open_file(page, shared)
    assert shown(page)["Consideration"]["Ours"] == last
    expect(page.locator(".saved li")).to_have_count(2)


def test_the_keyboard_alone_works_it_on_a_phone(visit):
    page = settled(visit(only_simulator(known_evaluation()), width=360))
    page.get_by_role("link", name="Simulator").press("Enter")
    while page.evaluate("document.activeElement.ariaLabel") != "Slide price of Cheap":
        page.keyboard.press("Tab")
    page.keyboard.press("End")
    expect(page.locator("#simulator-spoken")).to_contain_text("Cheap: consideration")
    expect(page.get_by_label("price of Cheap", exact=True)).to_have_value("300")
    expect(page.locator(".grid thead strong").last).to_be_in_viewport()
    page.evaluate("scrollBy(0, document.querySelector('.grid').getBoundingClientRect().top + 60)")
    page.wait_for_function(
        """() => {
            const [menu, corner] = ['nav', '.grid th'].map(own => document.querySelector(own).getBoundingClientRect());
            return Math.abs(corner.top - menu.bottom) < 2;
        }"""
    )
    page.get_by_role("button", name="Copy Rival").press("Enter")
    expect(page.get_by_label("Name of Rival copy")).to_be_focused()
    assert settled(page).evaluate("document.documentElement.scrollWidth") == 360


def test_shares_of_a_fit_that_has_not_converged_carry_the_mark(visit):
    numbers = np.array([1.4])
    diagnostics = Diagnostics(("mean",), ("price",), *[numbers] * 4, np.array([False]))
    evaluation = with_results(known_evaluation(), diagnostics=diagnostics)
    page = settled(visit(report := sl.build_report(evaluation, products=SHELF)))
    for part in (".grid thead", "#simulator-results thead", "#simulator-obstacles thead", "#price h2", "#products h2"):
        expect(page.locator(part)).to_contain_text(UNCONVERGED.strip())
    assert UNCONVERGED not in sl.build_report(known_evaluation(), products=SHELF).html() != report.html()


def test_a_clients_simulator_agrees_within_a_point_and_holds_no_respondent(visit, monkeypatch):
    monkeypatch.setattr(stand_ins, "STRANGERS", 1_000)
    monkeypatch.setattr(stand_ins, "MATCHED_PRODUCTS", 240)
    evaluation = evaluated("hb-logit", "choice", 100)
    source = only_simulator(evaluation, smallest=10)
    page = settled(visit(source))
    assert "drawn from the fitted population" in source.sections[0].lead
    assert max(gaps(page, evaluation.fit, products).max() for products in random_markets(3, (100, 300))) < 1
    page.select_option("#simulator-group", "region: South")
    assert gaps(page, evaluation.fit, SHELF, where="region = South").max() < 1

    def rows(data):
        packed = data["parts"][0]["coefficients"]["choice"]["halves"][1]
        values = np.frombuffer(zlib.decompress(base64.b64decode(packed)), np.float16)
        return {row.tobytes() for row in values.reshape(-1, data["parts"][0]["count"]).T}

    full, client = (own.sections[0].blocks[-1].data for own in (only_simulator(evaluation), source))
    assert len(rows(full)) > 1000 and not rows(full) & rows(client)


def test_without_a_population_a_clients_simulator_has_only_what_ten_people_share(visit):
    evaluation = known_evaluation()
    fit, profiles = evaluation.fit, evaluation.data.tasks.profiles
    source = only_simulator(evaluation, smallest=10)
    assert "only tastes and rules that 10 or more people share" in source.sections[0].lead
    assert gaps(page := settled(visit(source)), fit, SHELF).max() < 5
    assert "alone" not in cells_of(page, "obstacles")[0][-1] and "alone is withheld" in page.inner_text(".wide .note")
    calibrated = only_simulator(evaluation, SHELF.assign(market_share=[0.1, 0.3, 0.15]), smallest=10)
    assert shown(settled(visit(calibrated)))["Share"][:3].tolist() == [10, 30, 15]
    (own,) = fit.predictor.deciders(fit.attributes, np.arange(60), 1)
    accepted = {row.tobytes() for row in shared_deciders(fit, own, profiles, 10)[-1].sieves.passes(profiles)}
    assert [sl.parse_rule(rule).matches(profiles).tobytes() in accepted for rule in (RULES[0], RULES[-1])] == [
        True,
        False,
    ]

    fit = evaluated("logit", "forced choice").fit
    (own,) = fit.predictor.deciders(fit.attributes, np.arange(30), 1)
    means = shared_deciders(fit, own, profiles, 10)[0].coefficients["choice"][6:9]
    assert means.mean(axis=0) == pytest.approx(own.coefficients["choice"].mean(axis=0))


def test_what_cannot_be_simulated_is_said(monkeypatch):
    many = pd.concat([SHELF] * 21).assign(product=range(63))
    assert "up to 60 products" in only_simulator(known_evaluation(), many).sections[0].lead
    monkeypatch.setattr(simulator, "MOST_DECIDERS", 40)
    assert "part of the sample" in only_simulator(known_evaluation()).sections[0].lead
    monkeypatch.delattr(type(known_evaluation().fit.predictor), "deciders")
    assert "no form that a page can run" in only_simulator(known_evaluation()).sections[0].lead
    with pytest.raises(sl.ShortlistError, match="takes no other weights, filter"):
        sl.build_report(known_evaluation(), products=sl.Market(SHELF, where="region = North"))


def test_an_attribute_is_dropped_from_a_product_that_it_no_longer_applies_to(visit):
    brand, display, *_ = NAMES
    table = long_table(evaluated("logit", "choice").data)
    panel = sl.read(table.assign(**{display: table[display].where(table[brand] != "Core", "")}))
    evaluation, shelf = sl.evaluate(sl.Logit(), panel), SHELF.assign(**{display: ["mono", "color", ""]})
    page = settled(visit(only_simulator(evaluation, shelf)))
    expect(page.get_by_label(f"{display} of Cheap")).to_be_disabled()
    page.get_by_label(f"{brand} of Rival").select_option("Core")
    expect(page.get_by_label(f"{display} of Rival")).to_be_disabled()
    expected = sl.simulate(evaluation.fit, shelf.assign(**{brand: ["Bolt", "Core", "Core"]})).set_index("product")
    assert np.abs(shown(page)["Share"][expected.index] - 100 * expected["share"]).max() < 0.15


@pytest.mark.parametrize("shift", [0, 0.5, 3])
def test_the_nearest_mix_is_that_of_one_solve_over_all_candidates(shift):
    misses = np.random.default_rng(0).normal(shift, size=(1500, 400))
    best = nnls(np.vstack([misses.T, np.ones(1500)]), np.append(np.zeros(400), 1))[0]
    weights = _nearest(misses)
    assert (weights.min(), weights.sum()) == (0, pytest.approx(1))
    assert np.linalg.norm(weights @ misses) == pytest.approx(np.linalg.norm(best @ misses) / best.sum(), 0.01, 1e-6)
