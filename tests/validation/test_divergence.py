from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shortlist.validation.divergence import chance_kl_percent, kl_percent


@pytest.mark.parametrize(
    ("counts", "default", "at_a_quarter"),
    [
        ((8, 0, 0, 24), 100, 100),
        ((6, 2, 2, 22), 36.74, 36.74),
        ((8, 4, 0, 20), 57.55, 57.55),
        ((0, 0, 4, 28), 0, 11.35),
    ],
)
def test_worked_values(counts, default, at_a_quarter):
    assert kl_percent(*counts) == pytest.approx(default, abs=0.005)
    assert kl_percent(*counts, null=8 / 32) == pytest.approx(at_a_quarter, abs=0.005)


def test_a_prediction_against_the_answers_scores_nothing():
    assert kl_percent(0, 24, 8, 0) == 0


def test_those_who_consider_all_or_none_have_no_score():
    assert np.isnan(kl_percent([3, 0], [0, 1], [1, 0], [0, 3])).all()


@given(st.tuples(*[st.integers(1, 40)] * 4))
def test_it_is_mutual_information_over_entropy(counts):
    from scipy.stats import entropy

    tp, fp, fn, tn = counts
    answers, predictions = entropy([tp + fn, fp + tn]), entropy([tp + fp, fn + tn])
    expected = 100 * (answers + predictions - entropy(counts)) / answers if tp * tn >= fp * fn else 0
    assert kl_percent(*counts) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(("total", "yes", "guesses"), [(4, 1, 1), (9, 3, 4), (10, 8, 7), (6, 2, 0)])
def test_the_chance_floor_is_the_mean_over_every_guess(total, yes, guesses):
    tp = np.array([sum(profile < yes for profile in guess) for guess in combinations(range(total), guesses)])
    expected = kl_percent(tp, guesses - tp, yes - tp, total - yes - guesses + tp).mean()
    assert chance_kl_percent(np.array([total]), np.array([yes]), np.array([guesses]))[0] == pytest.approx(expected)
