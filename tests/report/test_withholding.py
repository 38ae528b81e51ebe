"""The client version, read as someone would who wants to count a few people."""

import base64
import io
import re
from itertools import combinations
from unittest.mock import patch

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st
from known_rules import RULES, known_evaluation
from pinned_counts import client_report, pinned, study

from shortlist.analysis.disclosure import ABOUT, FEW, MOST, WITHHELD, Disclosure
from shortlist.report import analysis
from shortlist.report.analysis import build_report
from shortlist.report.blocks import Counted, Table, Text
from shortlist.report.page import Section
from shortlist.report.withholding import for_client

KINDS = [*dict.fromkeys(RULES), "price <= 100", "screen = color AND case = hard", "EVERYTHING"]
OURS = {"product": "Ours", "brand": "Bolt", "screen": "mono", "price": 100, "case": "hard"}
# The headings under which the workbook counts people. It is the test's own list, not what the tables declare.
COUNTS = re.compile("People|Respondents")
SHARES = re.compile("Share|Share of respondents.*|Must-have|Unacceptable|Never accepted.*")


def sheets(page):
    book = openpyxl.load_workbook(io.BytesIO(base64.b64decode(re.search(r"sheet;base64,([^\"]+)", page.html())[1])))
    contents, *rest = (pd.DataFrame(list(sheet.values)[1:], columns=next(sheet.values), dtype=object) for sheet in book)
    return dict(zip(contents["Title"], rest, strict=True))


def numbers(cells):
    return np.array([cell if isinstance(cell, int | float) else np.nan for cell in cells], float)


def head_counts(page, everyone):
    """Every number of people that can be read off the workbook, or got by subtracting within a sheet."""
    for title, sheet in sheets(page).items():
        for heading in sheet.columns[1:]:
            values, bases = numbers(sheet[heading]), np.full(len(sheet), everyone)
            if title.startswith("Second-order"):
                sizes = numbers(sheet.iloc[-1, 1:]) * everyone
                own, bases = values[-1] * everyone, np.append(sizes, everyone)
                both = values[:-1] * sizes
                yield from (own - both, everyone - sizes - own + both)
            elif title.startswith("By ") and heading.startswith("“"):
                bases = numbers(sheet["Respondents"])
                yield [values[-1] * everyone - np.nansum(values[:-1] * bases[:-1])]
            elif not (COUNTS.fullmatch(heading) or SHARES.fullmatch(heading)):
                continue
            counts = values if COUNTS.fullmatch(heading) else values * bases
            yield from (counts, bases - counts)
            if title.startswith("How many"):
                yield [everyone - np.nansum(counts)]
            if title.startswith("Where people draw"):
                yield [abs(first - second) for first, second in combinations(counts, 2)]


def singled_out(page, everyone):
    counts = np.concatenate(list(head_counts(page, everyone))).round(3)
    return counts[(counts > 0) & (counts < 10)]


@settings(max_examples=12, phases=[Phase.generate])
@given(
    st.lists(st.sampled_from([0, 1, 2, 9, 10, 14, 31]), min_size=len(KINDS), max_size=len(KINDS)).filter(
        lambda sizes: sum(sizes) >= 10
    ),
    st.integers(0, 9),
)
def test_no_figure_and_no_subtraction_counts_fewer_than_ten_people(sizes, seed):
    rules, rng = list(np.repeat(KINDS, sizes)), np.random.default_rng(seed)
    ages = rng.choice(["young", "middle", "old", "ancient"], len(rules), p=[0.4, 0.3, 0.25, 0.05])
    evaluation = known_evaluation(rules, variables={"age": ages})
    # The sections on products count nobody without a table of them, and take most of the time.
    with patch.object(analysis, "_FOR_PRODUCTS", ()):
        page = build_report(evaluation, client=True)
    assert not len(singled_out(page, len(rules)))
    assert "for the analyst only" not in page.html()


def test_the_reader_above_does_find_people_in_the_full_version():
    evaluation = known_evaluation(variables={"age": np.resize(["young", "old"], 60)})
    assert len(singled_out(build_report(evaluation), 60)) > 20


# In each of these, checking only pairs of figures and the parts of a total gives a few people away.
@pytest.mark.parametrize("seed", [1, 4, 8, 10, 14, 22, 27, 35])
def test_no_sum_of_any_figures_counts_fewer_than_ten_people(seed):
    people = study(seed)
    assert pinned(client_report(people), people) is None


def test_that_search_does_find_a_chain_of_subtractions():
    with patch.object(Disclosure, "admits", return_value=True):
        count, figures = pinned(client_report(people := study(22)), people)
    assert 0 < count < 10 and len(figures) > 2


def test_the_last_figure_of_a_chain_is_rounded_and_an_unrelated_one_is_not():
    disclosure, people = Disclosure(200, 10), np.arange(200)
    sets = [people < 63, people < 30, (people >= 30) & (people < 60), people % 2 == 0]
    assert [disclosure.figure(own.mean(), own).mark for own in sets] == ["", "", ABOUT, ""]


@given(st.lists(st.integers(0, 60), min_size=2, max_size=12))
def test_no_two_nested_sets_that_are_shown_differ_by_a_few_and_an_answer_never_changes(sizes):
    disclosure = Disclosure(60, 10)
    first, again = ([disclosure.figure(size, np.arange(60) < size) for size in sizes] for _ in range(2))
    assert [figure.mark for figure in first] == [figure.mark for figure in again]
    shown = [0, 60, *(figure.value for figure in first if not figure.mark)]
    assert not [pair for pair in combinations(shown, 2) if 0 < abs(pair[0] - pair[1]) < 10]


def test_each_reason_to_withhold_has_its_words():
    disclosure, people = Disclosure(200, 10), np.arange(200)
    marks = [disclosure.figure(size / 200, people < size).mark for size in (0, 3, 100, 102, 195, 200)]
    assert marks == ["", FEW, "", ABOUT, MOST, ""]
    assert disclosure.figure(102 / 200, people < 102).value == pytest.approx(0.5)
    assert [figure.mark for figure in disclosure.estimated_parts([0.7, 0.28, 0.02])] == ["", WITHHELD, FEW]


@given(
    st.lists(st.sampled_from([0, 1, 4, 9, 10, 12, 30, 95]), min_size=4, max_size=4).filter(lambda own: sum(own) >= 10)
)
def test_a_part_that_the_headline_tells_hides_no_other(sizes):
    everyone, nobody = sum(sizes), [None] * 4
    shares = np.array(sizes) / everyone
    beside = [(), [shares[1] - 2 / everyone], (), ()]
    figures = Disclosure(everyone, 10).parts(shares, nobody, nobody, beside, told=[0])
    assert figures[0] == (shares[0], "")
    marked = [size for size, figure in zip(sizes, figures, strict=True) if figure.mark]
    assert len(marked) != 1
    assert not 0 < sum(marked) < 10 or everyone - sizes[0] < 10


@settings(max_examples=8, phases=[Phase.generate])
@given(st.lists(st.sampled_from([0, 3, 20, 60, 100]), min_size=4, max_size=4).filter(lambda own: sum(own[1:]) >= 20))
@example([30, 100, 40, 0])
@example([30, 100, 3, 0])
def test_nothing_under_why_not_can_be_subtracted_from_the_headline_to_count_a_few(sizes):
    rules = np.repeat(["EVERYTHING", "screen = color", "NOTHING", "brand = Acme AND screen = color"], sizes)
    everyone, products = len(rules), pd.DataFrame([OURS])
    with patch.multiple(analysis, _FOR_PRODUCTS=analysis._FOR_PRODUCTS[:2], _FOR_MARKET=(), _FOR_ANALYST=()):
        book = sheets(build_report(known_evaluation(rules), products=products, client=True))
    rejecters = 1 - book["Every product's share"]["Consideration"][0]
    standing = numbers(book["Where the market stands on Ours"].iloc[:, 1])
    reasons = numbers(book["What people reject Ours over"].iloc[:, 1]) if "What people reject Ours over" in book else []
    assert standing[0] == pytest.approx(1 - rejecters)
    left = everyone * np.array([rejecters - np.nansum(standing[1:]), *(rejecters - reason for reason in reasons)])
    assert not ((left > 0.05) & (left < 9.95)).any()


def test_a_rounded_figure_does_not_keep_its_true_rank():
    frame = pd.DataFrame({"label": ["a", "b"], "value": [17 / 200, 16 / 200]})
    people = {"value": Counted(lambda: [np.arange(200) < 17, np.arange(200) < 16], names_row=True)}
    (block,) = for_client(Section("", "", [Table("", frame, people=people)]), Disclosure(200, 10)).blocks
    assert block.frame["label"].tolist() == ["b", "a"] and block.marks == {(0, "value"): ABOUT}


def test_all_but_a_few_is_said_only_of_a_sample_in_which_they_are_few():
    small, large = (
        build_report(known_evaluation(["screen = color"] * size + ["EVERYTHING"] * 2), client=True).html()
        for size in (10, 38)
    )
    assert "all but a few" not in small.lower() and "withheld: most" not in small
    assert "All but a few are unlikely" in large and "“Must-haves” is withheld" not in large


def test_a_block_that_does_not_say_whom_it_counts_never_reaches_a_client():
    section = Section("One", "Headline", [Table("New table", pd.DataFrame({"who": ["a"], "share": [1 / 60]}))])
    (block,) = for_client(section, Disclosure(60, 10)).blocks
    assert isinstance(block, Text) and "“New table” is withheld" in block.words


def test_in_a_sample_of_twelve_what_is_withheld_reads_as_withheld():
    evaluation = known_evaluation(["screen = color"] * 9 + ["brand = Acme"] * 3)
    products = pd.DataFrame([OURS])
    page = build_report(evaluation, products=products, client=True)
    words = re.sub(r"(?s)<(script|style).*?</\1>|<[^>]+>", " ", page.html())
    assert "Must-haves and unacceptables are withheld" in words
    assert "“The smallest change that wins each group” is withheld" in words
    assert (
        "75%" not in words.split("Must-haves")[-1]
        and "Few people" not in words
        and "No one attribute keeps" not in words
    )
