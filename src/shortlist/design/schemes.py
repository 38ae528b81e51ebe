"""Hadamard matrices and difference schemes, from which orthogonal arrays are built.

In a difference scheme over s symbols, any two columns differ by each symbol equally often. A Hadamard matrix is one
with two symbols. Symbols add digit by digit, modulo each prime factor of s, as they do in a finite field.
"""

import tomllib
from functools import cache
from importlib.resources import files
from itertools import product

import numpy as np

from shortlist.runtime.arrays import Ints


def divisors(number: int) -> list[int]:
    """Those above 1, the number itself included."""
    return [divisor for divisor in range(2, number + 1) if number % divisor == 0]


def prime_factors(number: int) -> list[int]:
    smallest = divisors(number)[:1]
    return smallest and smallest + prime_factors(number // smallest[0])


def is_prime_power(number: int) -> bool:
    return len(set(prime_factors(number))) == 1


@cache
def addition(symbols: int) -> Ints:
    table, place = np.zeros((symbols, symbols), np.int64), 1
    for prime in prime_factors(symbols):
        digits = np.arange(symbols) // place
        table += (digits[:, None] + digits) % prime * place
        place *= prime
    return table


@cache
def multiplication(order: int) -> Ints:
    """The products in the field of this order: polynomials, modulo the first one that leaves no zero divisor."""
    prime, degree = prime_factors(order)[0], len(prime_factors(order))
    places = prime ** np.arange(degree)
    digits = np.arange(order)[:, None] // places % prime
    for reduction in digits:
        times_x = np.vstack([np.eye(degree, dtype=np.int64)[1:], reduction])
        shifted = np.array([digits @ np.linalg.matrix_power(times_x, power) for power in range(degree)])
        table: Ints = np.einsum("ap,pbd->abd", digits, shifted) % prime @ places
        if table[1:, 1:].all():
            break
    return table


@cache
def stored(kind: str) -> list[Ints]:
    """The "schemes" or "arrays" that no formula here gives."""
    tables = tomllib.loads(files(__package__).joinpath("sporadic.toml").read_text("utf-8"))[kind]
    return [np.array([[int(symbol, 36) for symbol in column] for column in table]).T for table in tables.values()]


@cache
def hadamard_matrices(order: int) -> list[Ints]:
    """One matrix of zeros and ones per construction that applies. Paley's come first: they confound least."""
    signs = [np.array([[1, 1], [1, -1]])] if order == 2 else []
    if order % 4 == 0:
        if is_prime_power(order - 1):
            signs.append(_conference(order - 1) + np.eye(order, dtype=np.int64))
        if order % 8 == 4 and is_prime_power(order // 2 - 1):
            off_diagonal = np.kron(_conference(order // 2 - 1), [[1, 1], [1, -1]])
            signs.append(off_diagonal + np.kron(np.eye(order // 2, dtype=np.int64), [[1, -1], [-1, -1]]))
        signs += [np.kron(1 - 2 * half, [[1, 1], [1, -1]]) for half in hadamard_matrices(order // 2)[:1]]
        signs += [
            1 - 2 * scheme for scheme in stored("schemes") if scheme.shape == (order, order) and scheme.max() == 1
        ]
    # The first column is all zeros, so the others are balanced.
    return [(matrix != matrix[:, :1]).astype(np.int64) for matrix in signs]


def _conference(order: int) -> Ints:
    """Paley's matrix, which says whether each difference in the field is a square."""
    character = np.full(order, -1)
    character[np.diag(multiplication(order))] = 1
    character[0] = 0
    negative = np.argmin(addition(order), axis=1)
    matrix = np.zeros((order + 1, order + 1), np.int64)
    matrix[0, 1:], matrix[1:, 0] = 1, character[negative[1]]
    matrix[1:, 1:] = character[addition(order)[:, negative]]
    return matrix


@cache
def difference_scheme(rows: int, symbols: int) -> Ints:
    """The widest scheme that these constructions give: at worst, one column."""
    found: list[Ints] = [np.zeros((rows, 1), np.int64)]
    if rows % symbols:
        return found[0]
    if symbols == 2 and hadamard_matrices(rows):
        return hadamard_matrices(rows)[0]
    if is_prime_power(rows):
        return multiplication(rows) % symbols
    if rows == 2 * symbols and is_prime_power(symbols):
        return _doubled(symbols)
    found += [scheme for scheme in stored("schemes") if len(scheme) == rows and scheme.max() + 1 == symbols]
    found.append(np.column_stack([np.zeros(rows, np.int64), np.arange(rows) % symbols]))
    for part in range(symbols, rows // 2 + 1, symbols):
        upper, lower = difference_scheme(part, symbols), difference_scheme(rows - part, symbols)
        width = min(upper.shape[1], lower.shape[1])
        found.append(np.vstack([upper[:, :width], lower[:, :width]]))
        if rows % part == 0:
            found.append(kronecker_sum(upper, difference_scheme(rows // part, symbols), symbols))
    return max(found, key=lambda scheme: scheme.shape[1])


def kronecker_sum(left: Ints, right: Ints, symbols: int) -> Ints:
    """Every column of `left` plus every column of `right`, over every pair of their rows."""
    sums: Ints = addition(symbols)[left[:, None, :, None], right[None, :, None, :]]
    return sums.reshape(len(left) * len(right), -1)


def _doubled(order: int) -> Ints:
    """Addelman and Kempthorne's square scheme of twice an odd prime power."""
    add, times = addition(order), multiplication(order)
    inverse = np.argmax(times == 1, axis=1)
    non_square = np.setdiff1d(np.arange(order), np.diag(times))[0]
    quarter = times[add[non_square, np.argmin(add[1])], inverse[add[add[1, 1], add[1, 1]]]]
    # Each block is a x² + b xy + c y², for row x and column y.
    forms = [(0, 1, 0), (1, 1, 0), (0, 1, times[quarter, inverse[non_square]]), (non_square, non_square, quarter)]
    squares = np.diag(times)
    scheme = np.empty((2, order, 2, order), np.int64)
    for (upper, left), (a, b, c) in zip(product(range(2), repeat=2), forms, strict=True):
        scheme[upper, :, left] = add[add[times[a, squares][:, None], times[b, times]], times[c, squares]]
    return scheme.reshape(2 * order, -1)
