"""Results in a notebook."""

from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from known_rules import known_evaluation

import shortlist as sl

PRODUCTS = sl.example("products")


@pytest.fixture(scope="module")
def evaluation():
    table = sl.example("choices")
    people = table["respondent"].astype(int)
    table = table.assign(sample_weight=1 + people % 3, region=np.where(people > 12, "north", "south"))
    return sl.evaluate(sl.Logit(), sl.read(table, keep="region"))


def words_of(chart):
    return list(ElementTree.fromstring(chart._repr_svg_()).itertext())


def test_partworths_are_the_reports(evaluation):
    chart, theirs = sl.plot_partworths(evaluation.fit), sl.build_report(evaluation).charts["Average partworths"]
    ours = chart.frame.set_index("label")["value"]
    assert ours[theirs.frame["label"]].tolist() == pytest.approx(theirs.frame["value"].tolist())
    assert {"price: 129", "Simulated data"} <= set(words_of(chart))
    ranked = sl.plot_partworths(evaluation.fit, ["WiFi", "price"]).frame
    assert ranked["label"][:3].tolist() == ["wifi: yes", "wifi: no", "price: 129"]
    assert ranked["attribute"].unique().tolist() == ["wifi", "price"]


def test_must_haves_are_the_reports():
    known = known_evaluation(weights=[3] * 30 + [1] * 30)
    theirs = sl.build_report(known).charts["Must-haves"].frame
    pd.testing.assert_frame_equal(sl.plot_must_haves(known.fit).frame, theirs)


def test_a_chart_without_must_haves_says_so():
    fit = sl.GivenRule("wifi = yes OR zoom = high").fit(sl.example("consideration"))
    assert "No level concerns even one person in 200." in words_of(sl.plot_must_haves(fit))


def test_a_curve_has_a_line_for_each_segment_and_bars_for_named_levels(evaluation):
    found = sl.curve(evaluation.fit, PRODUCTS, "Ours", by="region")
    chart = sl.plot_curve(found, "revenue")
    assert chart.frame[["x", "y"]].to_numpy().tolist() == found.table[["price", "revenue"]].to_numpy().tolist()
    assert {"region: north", "region: south", "Revenue per person of Ours along its price"} <= set(words_of(chart))
    brands = sl.plot_curve(sl.curve(evaluation.fit, PRODUCTS, "Ours", "brand"))
    assert {"Arno", "Bex", "Cato", "Share of Ours along its brand"} <= set(words_of(brands))
    assert sl.plot_curve(replace(found, converged=False)).title.endswith("(not converged)")


def test_what_cannot_be_drawn_is_refused(evaluation):
    for message, draw in {
        "has no partworths": lambda: sl.plot_partworths(known_evaluation().fit),
        "no attribute 'cost'": lambda: sl.plot_partworths(evaluation.fit, "cost"),
        "no none option": lambda: sl.plot_must_haves(evaluation.fit),
        "no 'profit'.*'revenue'": lambda: sl.plot_curve(sl.curve(evaluation.fit, PRODUCTS), "profit"),
        "name must be one of .*, not 'cars'": lambda: sl.example("cars"),
    }.items():
        with pytest.raises(sl.ShortlistError, match=message):
            draw()


def test_an_evaluation_shows_its_scores_first(evaluation):
    assert "hit_rate" in BeautifulSoup(evaluation._repr_html_(), "html.parser").table.text.split()


def test_results_show_their_tables_with_labels_as_text(tmp_path):
    label = "<script>A</script>"
    answers, products = sl.example("choices").replace("Arno", label), PRODUCTS.replace("Arno", label)
    (path := tmp_path / "study.toml").write_text(f"[attributes]\nbrand = ['{label}', 'B', 'C']\nsize = [1, 2, 3]\n")
    panel, study = sl.read(answers), sl.synthesize("additive", respondents=2, attributes=sl.read(answers).attributes)
    results = [panel, panel.tasks.profiles, sl.Logit().fit(panel), sl.read_products(products, panel.attributes)]
    for result in [*results, study, study.people, sl.load(answers), sl.read_study(path), sl.design_study(path)]:
        shown = BeautifulSoup(result._repr_html_(), "html.parser")
        assert shown.table and label in shown.text and not shown.script, type(result)


@pytest.mark.parametrize("by", [None, "region"])
def test_shares_keep_the_index_and_ids_of_the_products(evaluation, by):
    products = PRODUCTS.assign(product=[20, 10]).set_axis([1, 0])
    shares = sl.simulate(evaluation.fit, products, by=by)
    pd.testing.assert_series_equal(shares["product"].head(2), products["product"])
    assert shares.index.tolist() == [1, 0] * (3 if by else 1)
    assert shares["share"].tolist() == sl.simulate(evaluation.fit, PRODUCTS, by=by)["share"].tolist()
