"""The linear algebra that Numba's bindings to LAPACK lack, and sums over all respondents."""

import numpy as np

from shortlist.runtime.arrays import Floats
from shortlist.runtime.compiled import allocating, routine
from shortlist.runtime.lanes import ALL, lanes, total


@routine
def solve_lower(lower: Floats, x: Floats) -> None:
    """`x` becomes `lower⁻¹ x`."""
    for row in range(len(x)):
        rest = x[row]
        for column in range(row):
            rest -= lower[row, column] * x[column]
        x[row] = rest / lower[row, row]


@routine
def solve_upper(lower: Floats, x: Floats) -> None:
    """`x` becomes `lower⁻ᵀ x`."""
    for row in range(len(x) - 1, -1, -1):
        own = x[row] = x[row] / lower[row, row]
        for column in range(row):
            x[column] -= lower[row, column] * own


@routine
def cholesky(matrix: Floats) -> None:
    """Overwrite a symmetric matrix with its lower triangular root."""
    for row in range(len(matrix)):
        solve_lower(matrix, matrix[row, :row])
        rest = matrix[row, row]
        for column in range(row):
            rest -= matrix[row, column] ** 2
            matrix[column, row] = 0
        matrix[row, row] = np.sqrt(rest)


@allocating
def inverse_root(matrix: Floats) -> Floats:
    """R such that R Rᵀ is the inverse. The matrix becomes its own root, whose inverse is Rᵀ."""
    cholesky(matrix)
    result = np.zeros(matrix.shape)
    for row in range(len(matrix)):
        result[row, row] = 1
        solve_lower(matrix, result[row])
    return result


@allocating
def transposed(matrix: Floats) -> Floats:
    result = np.empty((matrix.shape[1], len(matrix)))
    for row in range(len(matrix)):
        for column in range(len(result)):
            result[column, row] = matrix[row, column]
    return result


@allocating
def product(first: Floats, second: Floats) -> Floats:
    result = np.zeros((len(first), second.shape[1]))
    for row in range(len(first)):
        for inner in range(len(second)):
            weight = first[row, inner]
            for column in range(second.shape[1]):
                result[row, column] += weight * second[inner, column]
    return result


@allocating
def single(matrix: Floats) -> Floats:
    result = np.empty(matrix.shape, np.float32)
    for row in range(len(matrix)):
        for column in range(matrix.shape[1]):
            result[row, column] = matrix[row, column]
    return result


@routine
def draw_normal(precision: Floats, x: Floats, rng: np.random.Generator) -> None:
    """`x` goes in as the precision times the mean, and comes out as a draw. The precision is overwritten."""
    cholesky(precision)
    solve_lower(precision, x)
    for row in range(len(x)):
        x[row] += rng.standard_normal()
    solve_upper(precision, x)


@allocating
def cross(first: Floats, low: int, high: int, second: Floats) -> Floats:
    """Sums of products over all respondents, of some rows of `first` with every row of `second`."""
    result = np.empty((high - low, second.shape[1]))
    for row in range(low, high):
        for column in range(second.shape[1]):
            summed = lanes(0.0)
            for block in range(len(first)):
                summed += first[block, row, ALL] * second[block, column, ALL]
            result[row - low, column] = total(summed)
    return result
