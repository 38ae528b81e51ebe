"""The mode of a multinomial logit under a normal prior, by Newton's method, for one respondent after another."""

from math import exp, log, sqrt

import numpy as np

from shortlist.runtime.arrays import Bools, Floats, Ints
from shortlist.runtime.compiled import inlined, kernel

NO_FOLD = -1
_MOST_STEPS = 100
_CONVERGED = 1e-11


def binary_logit(features: Floats, outcomes: Bools, centre: Floats, precision: float) -> Floats:
    """One set of coefficients for all the rows. Each is a choice between its features and none."""
    differences = np.ascontiguousarray(np.where(outcomes[:, None], features, -features), np.float32)
    count, width = differences.shape
    coefficients, layout = np.zeros((1, width)), (np.arange(count + 1), np.array([0, count]), np.zeros(count, np.int64))
    fit_logits(differences, *layout, NO_FOLD, centre, precision, False, coefficients, np.empty(1), np.eye(width))
    return np.asarray(coefficients[0])


@inlined
def _solve(matrix: Floats, factor: Floats, vector: Floats, solution: Floats) -> float:
    """Solve by Cholesky's method, and return half the log determinant."""
    width, half_log = len(vector), 0.0
    for row in range(width):
        for column in range(row + 1):
            total = matrix[row, column]
            for inner in range(column):
                total -= factor[row, inner] * factor[column, inner]
            factor[row, column] = total / factor[column, column] if column < row else sqrt(abs(total) + 1e-300)
        half_log += log(factor[row, row])
        total = vector[row]
        for inner in range(row):
            total -= factor[row, inner] * solution[inner]
        solution[row] = total / factor[row, row]
    for row in range(width - 1, -1, -1):
        for inner in range(row + 1, width):
            solution[row] -= factor[inner, row] * solution[inner]
        solution[row] /= factor[row, row]
    return half_log


@kernel
def fit_logits(
    differences: Floats,
    starts: Ints,
    task_starts: Ints,
    folds: Ints,
    left_out: int,
    centre: Floats,
    precision: float,
    stop_if_perfect: bool,
    coefficients: Floats,
    evidence: Floats,
    curvature: Floats,
) -> None:
    """Improve each respondent's `coefficients` in place, on their tasks outside the fold `left_out`.

    `evidence` gets the Laplace estimate of their log marginal likelihood, or infinity if the search stopped at
    coefficients that explain every choice. `curvature` is left as the last respondent's.
    """
    width, most = len(centre), 0
    for task in range(len(starts) - 1):
        most = starts[task + 1] - starts[task] if starts[task + 1] - starts[task] > most else most
    shares, factor = np.empty(most, np.float64), np.empty((width, width), np.float64)
    slope, step, mean = np.empty(width, np.float64), np.empty(width, np.float64), np.empty(width, np.float64)
    for person in range(len(task_starts) - 1):
        own, best, half_log = coefficients[person], -np.inf, 0.0
        for _ in range(_MOST_STEPS):
            value, perfect = 0.0, stop_if_perfect
            for row in range(width):
                slope[row] = precision * (centre[row] - own[row])
                value -= 0.5 * precision * (centre[row] - own[row]) * (centre[row] - own[row])
                for column in range(width):
                    curvature[row, column] = precision if row == column else 0.0
            for task in range(task_starts[person], task_starts[person + 1]):
                first, count, top = starts[task], starts[task + 1] - starts[task], 0.0
                if folds[task] == left_out:
                    continue
                for pair in range(count):
                    margin = 0.0
                    for column in range(width):
                        margin += differences[first + pair, column] * own[column]
                    perfect &= margin > 1e-6
                    shares[pair], top = -margin, -margin if -margin > top else top
                total = exp(-top)
                for pair in range(count):
                    shares[pair] = exp(shares[pair] - top)
                    total += shares[pair]
                value -= top + log(total)
                for row in range(width):
                    mean[row] = 0.0
                for pair in range(count):
                    for row in range(width):
                        weighted = shares[pair] / total * differences[first + pair, row]
                        mean[row] += weighted
                        if weighted != 0:
                            for column in range(width):
                                curvature[row, column] += weighted * differences[first + pair, column]
                for row in range(width):
                    slope[row] += mean[row]
                    for column in range(width):
                        curvature[row, column] -= mean[row] * mean[column]
            if perfect:
                best = np.inf
                break
            if value < best - _CONVERGED * (1 + abs(best)):
                for row in range(width):
                    step[row] /= 2
                    own[row] -= step[row]
                continue
            best, half_log, promised = value, _solve(curvature, factor, slope, step), 0.0
            for row in range(width):
                own[row] += step[row]
                promised += step[row] * slope[row]
            if promised < _CONVERGED + 1e-6 * min(precision, 1.0):
                break
        evidence[person] = best - half_log + 0.5 * width * log(precision)
