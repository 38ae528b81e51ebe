"""What is said about studies whose truth is known, and that it is said alike everywhere."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from known_findings import known_study
from known_rules import ATTRIBUTES, RULES, known_evaluation, styles_of, with_results

import shortlist as sl
from shortlist.analysis.findings import UNCONVERGED, Findings
from shortlist.analysis.statements import NO_SIGNAL, cautions, statements
from shortlist.analysis.summaries.counts import Counts
from shortlist.cli.summary import print_run
from shortlist.data.panel import Panel
from shortlist.data.tasks import Tasks
from shortlist.jobs.run_folder import result_tables
from shortlist.market.space import grid
from shortlist.models.base import Predictor
from shortlist.models.core.fit import Fit
from shortlist.models.core.requirements import requirements_of
from shortlist.models.results.diagnostics import MUST_HAVE, STYLE, UNACCEPTABLE, Diagnostics
from shortlist.models.results.requirements import Requirements
from shortlist.models.shared.levels import LevelGrid
from shortlist.models.shared.products import allowed
from shortlist.models.shared.reachable import best_with_each_level
from shortlist.report.analysis import build_report

GRID, LEVELS = grid(ATTRIBUTES), LevelGrid.reported(ATTRIBUTES)
BANS = [
    "brand = Acme AND screen = color",
    "screen = color AND price <= 100",
    "(case = hard AND price >= 200) OR (brand = Bolt AND case = soft)",
    "AT LEAST 2 OF (brand = Core, screen = mono, price = 300)",
    "brand = Core",
]


def said(findings):
    return " ".join(" ".join(finding) for finding in statements(findings) + cautions(findings))


def by_trying_every_product(fit):
    products = grid(fit.attributes)
    products = products.take(allowed(products, fit.prohibited))
    chances = fit.probability_draws(Tasks.grid(products, np.arange(len(fit.sample))), 10**6)
    has = (fit.levels.codes(products)[:, :, None] == np.arange(len(fit.levels))).any(axis=1)
    acceptable = (chances.reshape(-1, len(fit.sample), len(products)) >= 0.5) @ has
    possible, siblings = has.any(axis=0), 1 * (fit.levels.columns == fit.levels.columns[:, None])
    must_have = acceptable & (acceptable @ siblings == 1) & (possible @ siblings > 1)
    return must_have.mean(axis=0), (~acceptable & possible).mean(axis=0)


@given(st.lists(st.sampled_from(BANS), unique=True), st.integers(0, 100))
def test_the_best_product_with_each_level_is_that_of_a_full_search(bans, seed):
    prohibited, worths = list(map(sl.parse_rule, bans)), np.random.default_rng(seed).normal(size=(3, len(LEVELS)))
    codes = LEVELS.codes(GRID)[allowed(GRID, prohibited)]
    scores = worths[:, codes].sum(axis=2)
    expected = [scores[:, (codes == level).any(axis=1)].max(axis=1, initial=-np.inf) for level in range(len(LEVELS))]
    np.testing.assert_allclose(best_with_each_level(worths, LEVELS, prohibited).T, expected)


def test_a_long_chain_of_prohibitions_is_not_enumerated():
    attributes = tuple(sl.Attribute(f"x{number}", ("off", "on")) for number in range(30))
    prohibited = [sl.parse_rule(f"x{number} = on AND x{number + 1} = on") for number in range(29)]
    best = best_with_each_level(np.tile([[0.0, 1]], 30), LevelGrid.reported(attributes), prohibited)
    assert (best == 15).all()


@pytest.mark.parametrize("bans", [[], BANS[:2], BANS[2:]])
@pytest.mark.parametrize("kind", ["doc", "conjunctive", "disjunctive", "subset", "additive"])
def test_requirements_agree_with_trying_every_allowed_product(kind, bans):
    if kind == "additive":
        fit = sl.MLAdditive().fit(sl.synthesize(kind, respondents=30, attributes=ATTRIBUTES, answers=20).panel)
    else:
        fit = known_evaluation([*sl.draw_people(ATTRIBUTES, 60, kind).screens, "NOTHING", "EVERYTHING"]).fit
    fit = replace(fit, prohibited=tuple(map(sl.parse_rule, bans)))
    found, (must_have, unacceptable) = requirements_of(fit), by_trying_every_product(fit)
    assert 0 < unacceptable.mean() < 1
    assert (found.must_have == must_have).all() and (found.unacceptable == unacceptable).all()


@dataclass(frozen=True, eq=False)
class Opaque(Predictor):
    """Each draw is a population's true chances."""

    populations: tuple

    @property
    def n_draws(self):
        return len(self.populations)

    def draws(self, tasks, count):
        return np.array([people.probabilities(tasks) for people in self.populations[:count]])


@pytest.mark.parametrize("bans", [[], ["brand = a AND frame = b", "frame = a AND motor != a"]])
@pytest.mark.parametrize("kind", ["additive", "half screen", "doc"])
def test_a_predictor_that_cannot_be_opened_is_searched(kind, bans):
    study = known_study(kind, 40, 2)
    predictor, panel = Opaque((study.people,) * 2), study.panel
    prohibited = tuple(map(sl.parse_rule, bans))
    fit = Fit("opaque", ("consideration",), panel.attributes, panel.sample, predictor, True, prohibited=prohibited)
    found, (must_have, unacceptable) = requirements_of(fit), by_trying_every_product(fit)
    assert unacceptable.mean() > 0.01
    assert np.mean(found.unacceptable != unacceptable) < 0.01 and np.mean(found.must_have != must_have) < 0.01


def test_a_fit_that_has_its_own_probabilities_is_believed_over_its_rules():
    chances = np.full((60, 10), 0.25)
    findings = Findings(with_results(known_evaluation(), requirements=Requirements(chances, chances)))
    assert findings.levels[MUST_HAVE].tolist() == pytest.approx([0.25] * 10)


def test_plain_counts_are_of_the_people_who_were_shown_the_level():
    data = sl.synthesize(respondents=40, attributes=ATTRIBUTES, answers=5, holdout=0, personal=True).panel
    table, weights = data.tasks.profiles.take(data.tasks.row_profile).to_frame(), np.linspace(1, 2, 40)
    table = table.assign(person=data.tasks.row_person, yes=data.chosen)
    for having in (True, False):
        took = table[(table["brand"] == "Bolt") == having].groupby("person")["yes"].any()
        expected = np.average(~took, weights=weights[took.index])
        assert Counts.of(data, LEVELS).never_taken(weights, having=having)[1] == pytest.approx(expected)


@pytest.mark.parametrize("design", [{}, {"personal": False}, {"alternatives": 3, "none": True}])
def test_noise_is_seldom_taken_for_signal_and_tastes_that_cancel_are_not_missed(design):
    data, rng = known_study("noise", 80, 12, **design).panel, np.random.default_rng(0)
    levels, tasks = LevelGrid.reported(data.attributes), data.tasks

    def answered(utility):
        """Everyone also has a keenness of their own, which is no signal."""
        utility = utility + rng.normal(-1, 1.5, 80)[tasks.row_person] + rng.gumbel(size=tasks.n_rows)
        best = np.maximum(np.maximum.reduceat(utility, tasks.starts[:-1]), rng.gumbel(size=len(tasks)))
        return Counts.of(replace(data, chosen=utility == best[tasks.row_task]), levels).depend_on_products

    assert np.mean([answered(0) for _ in range(200)]) <= 0.04
    taste = np.resize([1.5, -1.5], 80)[tasks.row_person] * (2 * tasks.profiles.codes[tasks.row_profile, -1] - 1)
    assert answered(taste)


@pytest.mark.parametrize("kind", ["noise", "all yes"])
def test_nothing_is_found_in_a_null_study(kind):
    evaluation = sl.evaluate(sl.DOCMP(), known_study(kind, 60, 16).panel)
    assert statements(Findings(evaluation)) == [NO_SIGNAL]
    page = build_report(evaluation)
    assert [part.name for part in page.sections] == ["Findings", "Validation", "Data quality", "Respondents", "Method"]
    assert page.sections[0].headline + "." == NO_SIGNAL.headline
    assert not {"requirements", "inclusion"} & set(result_tables(Findings(evaluation)))


def test_the_terminal_warns_of_a_small_sample():
    few, many = (Findings(known_evaluation(["screen = color"] * count)) for count in (5, 60))
    assert "Sampling alone can move a share by up to 44 points" in said(few) and "Sampling alone" not in said(many)


def test_a_lone_reason_for_doubt_is_not_called_the_commonest():
    words = said(Findings(known_evaluation(["screen = color"] * 19 + ["EVERYTHING"])))
    assert "The reason is “considers everything”" in words


def test_a_listing_says_why_its_shares_fall_short_of_its_people():
    evaluation = with_results(known_evaluation(), styles=styles_of(["screens"] * len(RULES)))
    assert "chance of screening" in build_report(evaluation).tables["The commonest whole rules"].note


def test_the_terminal_the_report_and_the_tables_say_the_same(tmp_path, capsys):
    findings = Findings(with_results(known_evaluation(), styles=styles_of(["screens"] * 45 + ["trades off"] * 15)))
    print_run(tmp_path, {"": findings})
    printed, page = " ".join(capsys.readouterr().out.split()), build_report(findings.evaluation)
    shown = [finding for block in page.sections[0].blocks for finding in getattr(block, "findings", ())]
    for finding in statements(findings) + cautions(findings):
        assert finding in shown and " ".join(finding).strip() in printed
    assert "50% are unlikely to consider any product without “screen: color”. In the survey, 53% never" in printed
    tables = result_tables(findings)
    row = tables["requirements"].set_index("level").loc["color"]
    assert [row[MUST_HAVE], tables["must_haves"]["screen: color"].mean()] == pytest.approx([0.5, 0.5])
    assert "Screening is most often on “screen”, which 75% have" in printed
    assert tables["inclusion"].iloc[0].tolist() == ["attribute", "screen", 0.75, 45]


def test_people_who_trade_off_are_in_no_inclusion_and_a_weak_rule_casts_no_doubt_on_them():
    evaluation = known_evaluation(["brand = Acme"] * 20 + ["case = hard"] * 20)
    styles, weak = styles_of(["screens"] * 20 + ["trades off"] * 20), np.arange(40) % 2 == 0
    findings = Findings(with_results(evaluation, styles=styles, flags={"weak": weak}))
    assert findings.aspects.first_order.to_numpy().tolist() == [["brand: Acme", 0.5, 20]]
    assert findings.doubts["weak rule"].tolist() == (weak & (np.arange(40) < 20)).tolist()
    assert "case = hard" not in repr([table.frame for table in build_report(findings.evaluation).tables.values()])


def test_a_claim_says_how_much_of_it_is_screening():
    assert "They divide into 35% who screen on “price” and 3% who would consider nothing" in said(
        Findings(known_evaluation())
    )


def test_a_must_have_is_squared_with_the_consideration_that_is_left_without_it():
    evaluation = known_evaluation(["screen = color"] * 20)
    assert "even chance" not in said(Findings(known_evaluation()))
    predictor = replace(evaluation.fit.predictor, if_failed=np.full(20, 0.3))
    soft = replace(evaluation, fit=replace(evaluation.fit, predictor=predictor))
    assert "less than an even chance, so the average product keeps 30%" in said(Findings(soft))


def test_an_attribute_that_shares_the_headline_does_not_also_come_next():
    words = said(Findings(known_evaluation(["screen = color"] * 20 + ["case = hard"] * 20)))
    evidence = words[words.index("Changing") :].split("unlikely")[0]
    assert "does nearly as much" in evidence and "Next come" not in evidence


def test_where_slips_pull_the_plain_count_down_their_rate_is_given():
    evaluation = known_evaluation(["screen = color"] * 20)
    data, mono = evaluation.data, np.flatnonzero(GRID.codes[:, 1] == 0)
    slipped = replace(data, chosen=data.chosen | np.isin(data.tasks.row_profile, mono[:2]))
    words = said(Findings(replace(evaluation, data=slipped)))
    assert "everyone who saw products without “screen: color” accepted at least one. People slip" in words
    assert f"still accepted {2 / len(mono):.0%} of them" in words


def test_a_must_have_of_too_few_people_to_show_is_called_withheld_and_not_rare():
    few = known_evaluation(["screen = color"] * 9 + ["EVERYTHING"] * 3)
    assert "75% are unlikely" in said(Findings(few)) and "are withheld" in said(Findings(few, smallest=10))
    rare = known_evaluation(["(screen = color) OR (case = hard)"] * 12)
    assert "Few people rule a product out" in said(Findings(rare, smallest=10))


def test_style_shares_are_the_samples_estimate_even_where_nobody_can_be_named():
    styles = replace(styles_of(["cannot tell"] * 60), shares=np.array([0.62, 0.35, 0.03]), low=np.full(3, np.nan))
    words = said(Findings(with_results(known_evaluation(), styles=styles)))
    assert "An estimated 62% screen products by a rule. Another 35% trade off without screening and 3% answer" in words


@pytest.mark.parametrize(
    ("figure", "label", "marked"),
    [
        (MUST_HAVE, "screen: color", "50% (not converged) are unlikely"),
        (UNACCEPTABLE, "price: 300", "38% (not converged) are unlikely"),
        (STYLE, "screens", "(not converged) screen products"),
        ("mean", "price", ""),
    ],
)
def test_a_figure_that_has_not_converged_is_marked_where_it_stands(figure, label, marked):
    numbers = np.array([1.0, 1.4])
    diagnostics = Diagnostics((STYLE, figure), ("random", label), *[numbers] * 4, np.array([True, False]))
    evaluation = with_results(known_evaluation(), diagnostics=diagnostics, styles=styles_of(["screens"] * len(RULES)))
    words, page = said(Findings(evaluation)), build_report(evaluation)
    assert marked in words and words.count(UNCONVERGED) == bool(marked)
    assert f"has not converged on 1 of 2 figures. The worst is {figure}[{label}], with an R-hat of 1.40" in words
    assert "an effective sample size of 1." in words
    charted = [text for chart in page.charts.values() for text in chart.frame.get("label", ()) if UNCONVERGED in text]
    assert len(charted) == {STYLE: 1, "mean": 0}.get(figure, 2)
    by_level = page.charts["Consideration of the average product, by level"].frame["label"]
    assert (label + UNCONVERGED in by_level.tolist()) == (figure in (MUST_HAVE, UNACCEPTABLE))


def test_fixed_held_out_profiles_do_not_sway_the_plain_count():
    evaluation = known_evaluation(["price <= 100"] * 20)
    data, extra = evaluation.data, np.flatnonzero((GRID.codes[:, 1] == 0) & (GRID.codes[:, 2] == 0))
    profiles = GRID.take(np.r_[np.arange(len(GRID)), extra])
    answers = np.tile(profiles.codes[:, 2] == 0, (20, 1))
    data = replace(Panel.from_grid(profiles, answers, np.arange(len(profiles)) >= len(GRID)), sample=data.sample)
    counts = Findings(replace(evaluation, data=data)).effects.set_index("level")["observed"]
    assert counts["mono"] == pytest.approx(counts["color"])


def test_a_numbers_swing_runs_from_its_lowest_tested_value_to_its_highest():
    price = sl.Attribute("price", tuple(map(str, range(1, 41))), "numeric", tuple(map(float, range(1, 41))))
    rules = [f"price <= {limit}" for limit in range(1, 40)]
    top = Findings(known_evaluation(rules, (price, *ATTRIBUTES[:2]))).swings.iloc[0]
    assert top[["worst", "best"]].tolist() == ["40", "1"] and top["swing"] == pytest.approx(0.9)


def test_choices_without_none_have_no_must_haves():
    evaluation = known_evaluation()
    findings = Findings(with_results(evaluation, kinds=("choice",)))
    assert findings.requirements is None and "requirements" not in findings.tables
