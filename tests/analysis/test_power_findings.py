from itertools import product

import numpy as np
import pandas as pd
import pytest

from shortlist.analysis.power import power
from shortlist.analysis.power_findings import segment_scores, segmented_people, sizes_needed, true_acceptable, true_fit
from shortlist.data.attributes import Attribute
from shortlist.data.profiles import Profiles
from shortlist.data.tasks import Tasks
from shortlist.synthetic.people import draw_people

ATTRIBUTES = (
    Attribute("brand", tuple("ABC")),
    Attribute("size", tuple("sml"), "ordered", better="higher"),
    Attribute("lid", ("no", "yes")),
    Attribute("colour", ("red", "blue")),
    Attribute("price", ("10", "15", "30"), "numeric", (10.0, 15.0, 30.0)),
)
PRODUCTS = Profiles.from_codes(ATTRIBUTES, np.array(list(product(*(range(len(own.levels)) for own in ATTRIBUTES)))))
STUDY = """[design]\nchoice_tasks = 12\nalternatives = 3
[attributes]\nbrand = ['A', 'B', 'C']\nsize = ['s', 'm', 'l']\nlid = ['no', 'yes']\ncolour = ['red', 'blue']\n"""


@pytest.mark.parametrize("rules", ["doc", "disjunctive", "subset", "screened", "additive", "lexicographic"])
def test_true_acceptable_levels_are_those_that_trying_every_product_finds(rules):
    people = draw_people(ATTRIBUTES, 50, rules)
    likely = people.truth(Tasks.grid(PRODUCTS, np.arange(50))).reshape(50, -1)
    tried = [likely[:, codes == level].any(axis=1) for codes in PRODUCTS.codes.T for level in np.unique(codes)]
    assert (true_acceptable(people) == np.column_stack(tried)).all()


def test_the_true_fit_predicts_as_the_people_answer_and_segments_differ_by_the_gap():
    people, groups = segmented_people(PRODUCTS, 4000, 2, 4.0, 0.08, 0)
    for kind, tasks in {
        "consideration": Tasks.grid(PRODUCTS, np.arange(9)),
        "choice": Tasks.market(PRODUCTS, np.arange(9), True),
    }.items():
        assert true_fit(people, kind, True).probabilities(tasks) == pytest.approx(people.probabilities(tasks), abs=1e-5)
    gaps = people.worths[groups == 0].mean(axis=0) - people.worths[groups == 1].mean(axis=0)
    assert [np.ptp(own) for own in np.split(gaps, [3, 6, 8, 10])] == pytest.approx([4, 4, 4, 4, 0], abs=0.5)
    assert (np.diff(people.worths[:, -3:]) < 0).all()


def test_segments_are_matched_whatever_their_numbers():
    groups = np.array([0, 0, 0, 1, 1])
    assert segment_scores(np.array([2, 2, 1, 1, 1]), groups, 2) == {"segments_found": 1, "segments_placed": 0.8}
    assert segment_scores(np.ones(5, int), groups, 2) == {"segments_found": 0, "segments_placed": 0}


def test_a_size_is_enough_only_if_larger_ones_are():
    table = pd.DataFrame(product([8, 16, 24], [100, 200, 400]), columns=["questions", "respondents"])
    table["must_have_error"] = [0.02, 0.04, 0.03, 0.05, 0.02, 0.02, 0.04, 0.02, 0.01]
    table["wtp_error"], table["segments_placed"] = 0.9 - 0.07 * np.arange(9), np.nan
    must_haves, willingness = sizes_needed(table)
    assert must_haves.endswith(": 400 people with 8 questions, or 200 people with 16 questions.")
    assert willingness.endswith("The best is 34%, from 400 people with 24 questions.")


def test_a_larger_study_pins_every_finding_down_better(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY + "price = [10, 20, 30, 40]")
    table = power(tmp_path / "study.toml", respondents=[10, 200], questions=[24], none=True, repeats=3)
    small, large = table.to_dict("records")
    assert large["must_have_error"] < small["must_have_error"] and large["wtp_error"] < min(small["wtp_error"], 0.3)
    # At this size about one study in eight reports no segments, so one of the three may miss them.
    assert small["segments_placed"] == 0 and large["segments_found"] > 0.6 and large["segments_placed"] > 0.6
    assert "measured on people who screen and then trade off" in " ".join(table.attrs["findings"])


@pytest.mark.parametrize("increment", ["price", "extra"])
def test_people_judge_a_summed_price_whole(increment, tmp_path):
    priced = f"{increment} = [0, 20, 40]\n[price]\nbase = 100\nincrement = '{increment}'"
    lid = "lid = [{name = 'no'}, {name = 'yes', price = 15}]"
    (tmp_path / "study.toml").write_text(STUDY.replace("lid = ['no', 'yes']", lid) + priced)
    table = power(tmp_path / "study.toml", respondents=[100], questions=[24], model="logit", repeats=1)
    assert table["wtp_error"].item() < 0.4
