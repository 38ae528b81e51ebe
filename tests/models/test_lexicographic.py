from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shortlist.data.attributes import Attribute
from shortlist.data.panel import Panel, Sample, numbered
from shortlist.data.profiles import Profiles
from shortlist.data.tasks import Tasks
from shortlist.models.choice.lexicographic import Lexicographic
from shortlist.rules.parser import parse_order
from shortlist.runtime.errors import ShortlistError


def graded(count, better="higher"):
    return tuple(
        Attribute("abcdefghijklmnopqrstuvwxyz"[at], ("0", "1", "2"), "ordered", better=better) for at in range(count)
    )


def panel(codes, picks, attributes=None, none=False):
    """`codes` is (people, tasks, alternatives, attributes), and `picks` the alternative chosen, or -1."""
    people, count, size, width = np.shape(codes)
    profiles = Profiles.from_codes(attributes or graded(width), np.reshape(codes, (-1, width)))
    total = people * count
    person = np.repeat(np.arange(people), count)
    tasks = Tasks(
        "choice", profiles, np.arange(total * size), np.arange(total + 1) * size, person, np.full(total, none)
    )
    chosen = (np.arange(size) == np.broadcast_to(picks, (people, count))[..., None]).ravel()
    return Panel(Sample.of(numbered(people)), tasks, chosen, np.zeros(total, bool), numbered(total))


def errors(codes, order):
    """Pairs in which the first alternative, the chosen one, loses."""
    return sum(tuple(task[0][list(order)]) < tuple(rival[list(order)]) for task in codes for rival in task[1:])


def columns(text):
    return tuple(ord(name) - ord("a") for name in parse_order(text).attributes)


def test_greedy_makes_five_errors_where_three_is_least():
    data = panel([[[[1, 0], [0, 1]]] * 2 + [[[0, 0], [1, 0]]] * 3], 0)
    for solver, expected in ("greedy", ["b > a", 5]), (None, ["a > b", 3]):
        assert Lexicographic(solver=solver).fit(data).rules[["rule", "errors"]].values.tolist() == [expected]


@given(st.integers(0, 999), st.sampled_from([(8, 2), (6, 3), (30, 4)]))
def test_exact_orders_and_their_open_ranks_match_brute_force(seed, shape):
    codes = np.random.default_rng(seed).integers(0, 3, (2, *shape, 4))
    for own, found in zip(codes, Lexicographic().fit(panel(codes, 0)).rules.itertuples(), strict=True):
        counts = {order: errors(own, order) for order in permutations(range(4))}
        best = np.array([order for order, count in counts.items() if count == min(counts.values())])
        assert found.errors == counts[columns(found.rule)] == min(counts.values())
        assert [str(rank + 1) in found.open_ranks for rank in range(4)] == (np.ptp(best, axis=0) > 0).tolist()


@given(st.integers(0, 999))
def test_each_greedy_step_adds_the_attribute_with_fewest_errors(seed):
    codes = np.random.default_rng(seed).integers(0, 3, (1, 24, 2, 5))
    order = columns(Lexicographic(solver="greedy").fit(panel(codes, 0)).rules["rule"][0])
    for step in range(5):
        assert errors(codes[0], order[: step + 1]) == min(errors(codes[0], (*order[:step], k)) for k in order[step:])


@pytest.mark.parametrize("solver", ["greedy", "exact"])
@pytest.mark.parametrize("favourite", [0, 1])
def test_the_sample_breaks_ties_and_an_attribute_that_never_differs_goes_last(solver, favourite):
    own = [[[1, 1, 0], [0, 0, 0]]] * 4
    others = [[[1 - favourite, favourite, 0], [favourite, 1 - favourite, 0]]] * 2 + [[[0, 0, 1], [0, 0, 0]]] * 2
    found = Lexicographic(solver=solver).fit(panel([own, others, others, others], 0)).rules.iloc[0]
    assert columns(found["rule"]) == (favourite, 1 - favourite, 2)
    assert found["open_ranks"] == "ranks 1, 2, 3"


def test_level_order_comes_from_the_study_or_else_the_pooled_logit():
    attributes = (
        Attribute("price", ("1", "2", "3"), "numeric", (1, 2, 3)),
        Attribute("brand", ("A", "B", "C")),
        Attribute("size", ("S", "M", "L"), "ordered", better="lower"),
    )
    codes = np.random.default_rng(0).integers(0, 3, (5, 60, 3, 3))
    picks = (-9 * codes[..., 0] + np.array([3, 6, 0])[codes[..., 1]] + codes[..., 2]).argmax(axis=2)
    data = panel(codes, picks, attributes)
    fit = Lexicographic().fit(data)
    assert set(fit.rules["rule"]) == {"price > brand > size"}
    assert "price: lower; brand: B > A > C; size: S > M > L (study)." in fit.notes[1]
    table = fit.tables["level_order"]
    merits = {a.name: table.set_index("level")["merit"][list(a.levels)].to_numpy() for a in attributes}
    standing = parse_order(fit.rules["rule"][0]).standing(data.tasks.profiles, merits).reshape(-1, 3)
    probabilities = fit.probabilities(data.tasks).reshape(-1, 3)
    assert probabilities.argmax(axis=1).tolist() == standing.argmax(axis=1).tolist()
    assert probabilities.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("solver", ["greedy", "exact"])
def test_orders_by_aspect_interleave_attributes_and_follow_personal_tastes(solver):
    attributes = (Attribute("brand", ("A", "B", "C")), Attribute("wifi", ("no", "yes")))
    codes = np.random.default_rng(0).integers(0, [3, 2], (2, 150, 2, 2))
    brand, wifi = codes[..., 0], codes[..., 1]
    picks = [(4 * (brand == 0) + 2 * wifi + (brand == 1))[0], (4 * (1 - wifi) + 2 * (brand == 2) + (brand == 0))[1]]
    data = panel(codes, np.argmax(picks, axis=2), attributes)
    rules = Lexicographic(by="aspect", solver=solver).fit(data).rules
    assert rules["rule"][0].startswith("(brand = A) > (wifi = yes) > ")
    assert rules["rule"][1].startswith("(wifi = no) > ")
    for person, text in enumerate(rules["rule"]):
        standing = parse_order(text).standing(data.tasks.profiles).reshape(2, -1, 2)[person]
        assert (standing.argmax(axis=1) == picks[person].argmax(axis=1)).all()


def test_the_verdict_tells_lexicographic_from_linear_respondents():
    codes = np.random.default_rng(0).integers(0, 3, (60, 40, 2, 6))
    weights = np.where(np.arange(60)[:, None] < 30, 3.0 ** -np.arange(6), 1 - np.arange(6) / 50)
    fit = Lexicographic().fit(panel(codes, np.einsum("htak,hk->hta", codes, weights).argmax(axis=2)))
    assert (fit.rules["predicts_better"][:30] == "lexicographic").mean() > 0.7
    assert (fit.rules["predicts_better"][30:] == "linear").mean() > 0.9


def test_none_is_predicted_where_the_best_product_is_poor():
    codes = np.random.default_rng(0).integers(0, 3, (20, 40, 2, 3))
    utility = codes @ [9, 3, 1]
    picks = np.where(utility.max(axis=2) < 18, -1, utility.argmax(axis=2))
    picks[0] = -1
    data = panel(codes, picks, none=True)
    fit = Lexicographic().fit(data)
    none = data.tasks.none_probability(fit.probabilities(data.tasks))
    assert ((none > 0.5) == (picks.ravel() < 0)).mean() > 0.85
    assert fit.rules["flags"][0] == "always none"


def test_too_many_attributes_turn_the_default_greedy_and_refuse_an_exact_search():
    data = panel(np.random.default_rng(0).integers(0, 3, (2, 10, 2, 26)), 0)
    fit = Lexicographic().fit(data)
    assert fit.settings["solver"] == "greedy"
    assert any("orders are greedy" in note for note in fit.notes)
    with pytest.raises(ShortlistError, match="Set solver to greedy"):
        Lexicographic(solver="exact").fit(data)


def test_bad_settings_and_choices_without_differences_are_refused():
    with pytest.raises(ShortlistError, match="by must be one of"):
        Lexicographic(by="level")
    with pytest.raises(ShortlistError, match="No attribute varies"):
        Lexicographic(by="aspect").fit(panel(np.zeros((2, 3, 2, 2), int), 0))
