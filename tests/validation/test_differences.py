import numpy as np
import pytest
from scipy import stats

from shortlist.validation.differences import group_test, paired_test


def assert_agrees(ours, theirs):
    assert (ours.t, ours.p, ours.low, ours.high) == pytest.approx((*theirs, *theirs.confidence_interval()))


def test_both_tests_agree_with_scipy_and_skip_missing_scores():
    first, second = np.random.default_rng(0).normal([[0], [0.4]], [[1], [2]], (2, 30))
    first[3] = np.nan
    assert_agrees(paired_test(first, second), stats.ttest_rel(np.delete(first, 3), np.delete(second, 3)))
    assert_agrees(group_test(first, second), stats.ttest_ind(np.delete(first, 3), second, equal_var=False))
    assert paired_test(first, second).n == 29


def test_equal_scores_do_not_differ_and_one_respondent_gives_no_test():
    assert paired_test([1, 2, 3], [1, 2, 3]).p == 1
    assert paired_test([2, 3, 4], [1, 2, 3]).p == 0
    assert np.isnan(paired_test([1], [0]).p)
    assert np.isnan(group_test([], [1, 2]).p)
