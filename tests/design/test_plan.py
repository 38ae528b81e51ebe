import re
from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shortlist.design.efficiency import d_efficiency
from shortlist.design.plan import design_study
from shortlist.runtime.errors import ShortlistError


@pytest.fixture(scope="module")
def designed(tmp_path_factory):
    path = tmp_path_factory.mktemp("design") / "study.toml"

    def design(levels, top="", better=False, **sizes):
        order = ", better = 'higher'" * better
        lines = [f"a{n} = {{ levels = {list(range(count))}{order} }}" for n, count in enumerate(levels)]
        path.write_text("\n".join([top, "[attributes]", *lines]))
        return design_study(path, **sizes)

    return design


def tasks_of(design):
    part = design.categories[""]
    return part.profiles.codes[np.concatenate([part.choices[0], part.validation_choices])]


def dominated(tasks):
    return any((first >= second).all() for task in tasks for first, second in permutations(task, 2))


@pytest.mark.parametrize("seed", range(4))
def test_sixteen_binary_attributes_meet_the_target(designed, seed):
    design = designed([2] * 16, calibration=32, validation=32, seed=seed)
    table = design.to_frame()
    assert list(table) == ["profile", *(f"a{n}" for n in range(16)), "holdout"]
    assert not table.drop(columns=["profile", "holdout"]).duplicated().any()
    for _, half in table.groupby("holdout"):
        signs = np.column_stack([np.ones(32), half.filter(regex="^a").astype(int) * 2 - 1])
        assert (signs.T @ signs == 32 * np.eye(17)).all()
    assert (design.diagnostics()["told_apart_3"] >= 0.95).all()


@pytest.mark.parametrize(
    ("levels", "rows"), [([2, 3, 3, 3, 3, 3], 18), ([4, 4, 4, 2, 2], 16), ([2, 2, 3, 3, 6], 36), ([2, 3, 4], 24)]
)
def test_mixed_levels_are_orthogonal_in_every_version(designed, levels, rows):
    spare = np.prod(levels) > 4 * rows
    table = designed(levels, calibration=rows, validation=rows * spare, versions=1 + 2 * spare).to_frame()
    for _, part in table.groupby([name for name in ("version", "holdout") if name in table]):
        assert len(part) == rows == part["profile"].nunique()
        for first, second in combinations(range(len(levels)), 2):
            assert (pd.crosstab(part[f"a{first}"], part[f"a{second}"]) == rows / levels[first] / levels[second]).all(
                axis=None
            )


def test_the_search_matches_brute_force(designed):
    levels, every = np.array([2, 2, 3]), np.indices((2, 2, 3)).reshape(3, -1).T
    best = max(d_efficiency(every[list(rows)], levels) for rows in combinations(range(12), 6))
    assert designed(levels, calibration=6).diagnostics()["d_efficiency"][0] == pytest.approx(best)


def test_near_orthogonal_sets_are_balanced_and_efficient(designed):
    design = designed([2, 2, 3, 3, 4, 4, 6], calibration=24)
    assert design.diagnostics().loc[0, "balance"] == 1 and design.diagnostics().loc[0, "d_efficiency"] > 0.94
    assert designed([2] * 8, calibration=13).notes == ["These levels have an orthogonal array of 12 profiles."]


def test_versions_cover_more_than_one_person_can(designed):
    design = designed([5] * 8, calibration=16, validation=4)
    part, quality = design.categories[""], design.diagnostics().set_index("part")
    assert part.calibration.shape == (7, 16) and len(part.profiles) == 7 * 16 + 4
    assert quality["d_efficiency"]["calibration, each version"] == 0
    assert quality["d_efficiency"]["calibration, all versions"] > 0.95


@settings(max_examples=8)
@given(st.lists(st.integers(2, 4), min_size=4, max_size=5), st.integers(0, 9))
def test_no_profile_is_prohibited_blank_or_repeated(designed, levels, seed):
    top = "prohibited = ['a0 = 0 AND a1 >= 1', 'a1 = 0 AND a2 = 1 AND a3 = 1']"
    rows = sum(levels) - len(levels) + 2
    table = designed(levels, top, calibration=rows, validation=2, versions=2, seed=seed).to_frame()
    codes = table.filter(regex=r"^a\d").astype(int)
    assert not codes.eval("(a0 == 0 and a1 >= 1) or (a1 == 0 and a2 == 1 and a3 == 1)").any()
    assert not codes.join(table["version"]).duplicated().any()
    assert (table.groupby("profile")["holdout"].nunique() == 1).all()


def test_a_rare_prohibition_keeps_orthogonality(designed):
    design = designed([2] * 10, "prohibited = 'a0 = 1 AND a1 = 1 AND a2 = 1 AND a3 = 1'", calibration=16)
    assert design.diagnostics()["orthogonal"].all()
    assert not design.categories[""].profiles.codes[:, :4].all(axis=1).any()


def test_a_needle_in_a_haystack_of_prohibitions(designed):
    rules = [f"a{n} = 1 AND a{n + 1} = 0" for n in range(29)]
    codes = designed([2] * 30, f"prohibited = {rules}", calibration=31).categories[""].profiles.codes
    assert sorted(codes.sum(axis=1)) == list(range(31)) and (np.diff(codes, axis=1) >= 0).all()


def test_attributes_tied_by_prohibitions_are_named_as_confounded(designed):
    design = designed([2, 2, 3], "prohibited = ['a0 = 0 AND a1 = 1', 'a0 = 1 AND a1 = 0']", calibration=6)
    assert "confound" in design.notes[0]


@pytest.mark.parametrize(("levels", "alternatives", "least"), [([3] * 6, 2, 0.93), ([2, 3, 4, 4, 5], 4, 0.96)])
def test_choice_tasks_are_efficient_undominated_and_unrepeated(designed, levels, alternatives, least):
    design = designed(levels, better=True, choice_tasks=18, validation_tasks=2, alternatives=alternatives)
    tasks = tasks_of(design)
    assert not dominated(tasks) and len(np.unique(tasks.reshape(-1, len(levels)), axis=0)) == 20 * alternatives
    assert design.diagnostics()["d_efficiency"][0] > least
    table = design.to_frame()
    assert list(table)[:3] == ["task", "alternative", "profile"]
    assert table.groupby("task")["holdout"].sum().tolist() == [0] * 18 + [alternatives] * 2


def test_a_small_space_repeats_profiles_but_never_a_task(designed):
    tasks = tasks_of(designed([2, 2, 2], better=True, choice_tasks=7, validation_tasks=2))
    assert not dominated(tasks) and len({frozenset(map(tuple, task)) for task in tasks}) == 9


def test_a_space_with_just_enough_profiles_shows_each_once(designed):
    assert len(designed([2, 3, 4], choice_tasks=12).categories[""].profiles) == 24


@pytest.mark.parametrize("alternatives", [2, 3])
def test_overlap_ties_every_attribute(designed, alternatives):
    tasks = tasks_of(designed([3] * 6, choice_tasks=20, alternatives=alternatives, overlap=0.25))
    ties = np.mean(
        [tasks[:, first] == tasks[:, second] for first, second in combinations(range(alternatives), 2)], (0, 1)
    )
    assert ties.min() >= 0.25 and ties.max() <= 0.3


def test_dominance_goes_by_the_full_price(tmp_path):
    features = "".join(f"f{n} = {{ better = 'higher', levels = [0, {{ value = 1, cost = 20 }}] }}\n" for n in range(4))
    (tmp_path / "s.toml").write_text(f"[price]\nincrement = 'extra'\n[attributes]\nextra = [0, 50]\n{features}")
    table = design_study(tmp_path / "s.toml", choice_tasks=14, overlap=0.6).to_frame(prices=True)
    features = table.filter(regex="^f").astype(int)
    assert (table["shown_price"] == table["extra"].astype(int) + 20 * features.sum(axis=1)).all()
    assert not dominated(np.column_stack([features, -table["shown_price"]]).reshape(14, 2, 5))


def test_a_seed_fixes_the_design_and_each_part_keeps_its_own(designed):
    first, again, other = (
        designed([2, 3, 5], calibration=10, choice_tasks=8, seed=seed).to_frame() for seed in (1, 1, 2)
    )
    assert first.equals(again) and not first.equals(other)
    assert first["task"].isna().sum() == 10
    alone = designed([2, 3, 5], calibration=10, seed=1).to_frame()
    assert alone.equals(first[list(alone)][:10])


def test_without_sizes_it_picks_its_own(designed):
    quality = designed([3] * 6).diagnostics()
    assert quality["questions"].tolist() == [27, 6] and quality["orthogonal"][0]
    assert len(designed([2, 2]).to_frame()) == 4


@pytest.mark.parametrize(
    ("levels", "request_", "message"),
    [
        ([2, 2, 2], {"calibration": 6, "validation": 3}, "only 8 profiles are allowed"),
        ([2, 2, 2], {"calibration": 7, "top": "prohibited = 'a0 = 0 AND a1 = 0'"}, "only 6 profiles are allowed"),
        ([2] * 16, {"calibration": 8, "versions": 1}, "Raise calibration to 17, or versions to 3"),
        ([2, 2], {"calibration": 4, "versions": 2}, "make only 1 such sets"),
        ([2, 2], {"choice_tasks": 7}, "make only 6 tasks"),
        ([4] * 5, {"choice_tasks": 5, "versions": 1}, "Raise choice_tasks to 15, or versions to 3"),
        ([2, 2, 2], {"choice_tasks": 10, "better": True}, "found no 10 different tasks"),
        ([2, 2], {"top": "prohibited = ['a0 = 0', 'a0 = 1']"}, "every profile is prohibited"),
        ([2, 2], {"top": "prohibited = 'EVERYTHING'"}, "every profile is prohibited"),
        ([2, 3], {"top": "prohibited = 'a1 = 2'"}, "no profile is left with a1 = 2"),
        ([2, 3], {"top": "prohibited = 'a1 = 0 AND a1 = 2'"}, "no profile can have"),
        (
            [2] * 14,
            {"top": f"prohibited = 'AT LEAST 7 OF ({', '.join(f'a{n} = 1' for n in range(14))})'"},
            "3,432 comb",
        ),
        ([2, 1], {}, "attributes.a1.levels: one level cannot vary"),
        ([2] * 61, {}, "at most 60 attributes"),
        ([2] * 20, {"calibration": 500, "versions": 300}, "the limit is 30,000"),
        ([2, 2], {"calibration": 10**9}, "design.calibration: 1000000000 does not fit. Make it less than or equal"),
        ([2, 2], {"calibration": 0}, "asks for nothing"),
        ([2, 2], {"top": "design.version = 3"}, "design: there is no key 'version'. Did you mean 'versions'?"),
    ],
)
def test_an_impossible_request_is_refused_with_the_reason(designed, levels, request_, message):
    with pytest.raises(ShortlistError, match=re.escape(message)):
        designed(levels, **request_)
