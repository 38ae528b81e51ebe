"""Vector arithmetic in kernels against NumPy."""

import numba
import numpy as np
import pytest
from scipy import stats

from shortlist.runtime.lane_math import exp, fill_normal, lane_array, log, multiply, random_state, uniform
from shortlist.runtime.lanes import ALL, total, where


@numba.njit
def compute(x, matrix, state, out):
    for row in range(len(x)):
        value = x[row, ALL]
        out[0, row, ALL], out[1, row, ALL], out[2, row, ALL] = exp(value), log(abs(value)), uniform(state)
        out[3, row, ALL] = where((value > 1) & ~(value >= 5), 2 - value / 3, -value)
    fill_normal(out[4], state)
    multiply(matrix, x, out[5])
    return total(x[-1, ALL])


@pytest.fixture(scope="module")
def computed():
    rng, x, out = np.random.default_rng(0), lane_array(1001), lane_array(6, 1001)
    x[:], matrix = rng.uniform(-30, 30, x.shape), rng.normal(size=(1001, 1001)).astype(np.float32)
    return x, matrix, out, compute(x, matrix, random_state(rng), out)


def test_arithmetic_matches_numpy(computed):
    x, matrix, out, summed = computed
    np.testing.assert_allclose(out[0], np.exp(x), rtol=1e-5)
    np.testing.assert_allclose(out[1], np.log(abs(x)), atol=1e-6)
    np.testing.assert_allclose(out[3], np.where((x > 1) & (x < 5), 2 - x / 3, -x), rtol=1e-6)
    np.testing.assert_allclose(out[5], matrix @ x, atol=0.01)
    assert summed == pytest.approx(x[-1].sum(), abs=1e-3)


@pytest.mark.parametrize(("row", "law"), [(2, "uniform"), (4, "norm")])
def test_random_numbers_follow_their_law_and_are_independent(computed, row, law):
    drawn = computed[2][row]
    assert stats.kstest(drawn.ravel(), law).pvalue > 0.001
    assert abs(np.corrcoef(drawn[1:].ravel(), drawn[:-1].ravel())[0, 1]) < 0.02
    assert abs(np.corrcoef(drawn[:, 1:].ravel(), drawn[:, :-1].ravel())[0, 1]) < 0.02
