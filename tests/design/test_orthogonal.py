from collections import Counter
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shortlist.design.efficiency import balance, d_efficiency, is_orthogonal
from shortlist.design.orthogonal import orthogonal_recipes
from shortlist.design.schemes import addition, difference_scheme, divisors, hadamard_matrices, stored
from shortlist.design.separation import Patterns, pattern_count


def pairs_are_even(array):
    sizes = array.max(axis=0) + 1
    return all(
        len(set(np.bincount(array[:, a] * sizes[b] + array[:, b], minlength=sizes[a] * sizes[b]))) == 1
        for a, b in combinations(range(array.shape[1]), 2)
    )


@pytest.mark.parametrize("order", [order for order in range(4, 116, 4) if order != 92])
def test_hadamard_matrices(order):
    assert hadamard_matrices(order)
    for matrix in hadamard_matrices(order):
        signs = 1 - 2 * matrix
        assert (signs.T @ signs == order * np.eye(order)).all()


def test_difference_schemes():
    for rows in range(2, 51):
        for symbols in divisors(rows):
            minus = addition(symbols)[:, addition(symbols).argmin(axis=1)]
            scheme = difference_scheme(rows, symbols)
            differences = minus[scheme[:, :, None], scheme[:, None, :]][:, ~np.eye(scheme.shape[1], dtype=bool)]
            assert (np.arange(rows) // (rows // symbols) == np.sort(differences, axis=0).T).all()


def test_stored_arrays():
    assert stored("arrays") and all(map(pairs_are_even, stored("arrays")))


@pytest.mark.parametrize(
    ("rows", "columns"),
    [
        (6, {2: 1, 3: 1}),
        (8, {2: 4, 4: 1}),
        (9, {3: 4}),
        (12, {2: 4, 3: 1}),
        (12, {2: 2, 6: 1}),
        (16, {4: 5}),
        (16, {2: 8, 8: 1}),
        (16, {2: 6, 4: 3}),
        (18, {2: 1, 3: 7}),
        (18, {3: 6, 6: 1}),
        (20, {2: 8, 5: 1}),
        (24, {2: 20, 4: 1}),
        (24, {2: 13, 3: 1, 4: 1}),
        (24, {2: 11, 4: 1, 6: 1}),
        (25, {5: 6}),
        (27, {3: 13}),
        (32, {2: 1, 4: 9}),
        (32, {4: 8, 8: 1}),
        (36, {2: 11, 3: 12}),
        (36, {3: 13, 4: 1}),
        (36, {6: 3}),
        (40, {2: 25, 4: 1, 5: 1}),
        (45, {3: 10, 5: 1}),
        (48, {2: 31, 6: 1, 8: 1}),
        (48, {3: 1, 4: 13}),
        (49, {7: 8}),
        (50, {2: 1, 5: 11}),
        (54, {2: 1, 3: 25}),
        (64, {4: 21}),
        (64, {8: 9}),
        (72, {2: 23, 3: 12}),
        (81, {9: 10}),
        (98, {7: 15}),
    ],
    ids=str,
)
def test_classical_arrays_are_built(rows, columns):
    recipes = orthogonal_recipes(rows, list(Counter(columns).elements()))
    assert recipes
    for recipe in recipes:
        array = recipe.build(np.random.default_rng(0))
        assert len(array) == rows and pairs_are_even(array)
        assert Counter((array.max(axis=0) + 1).tolist()) >= Counter(columns)


@pytest.mark.parametrize(("rows", "levels"), [(36, [6] * 4), (18, [3] * 8), (12, [3, 2, 2, 2, 2, 2]), (10, [2, 2])])
def test_no_array_where_none_exists(rows, levels):
    assert not orthogonal_recipes(rows, levels)


@given(st.lists(st.integers(2, 4), min_size=1, max_size=5), st.integers(1, 140), st.integers(0, 99))
def test_separation_against_listing_every_pattern(levels, rows, seed):
    codes = np.random.default_rng(seed).integers(levels, size=(rows, len(levels)))
    matched = [
        tuple(np.flatnonzero((codes[:, columns] == values).all(axis=1)))
        for size in (1, 2, 3)
        for columns in combinations(range(len(levels)), size)
        for values in product(*(range(levels[column]) for column in columns))
    ]
    apart = sum(count == 1 for profiles, count in Counter(matched).items() if profiles)
    assert Patterns(levels).share_told_apart(codes) == apart / len(matched)


def test_pattern_counts_are_the_papers():
    assert [pattern_count([2] * 16, size) for size in (1, 2, 3, 4)] == [32, 512, 4992, 34112]


def test_measures_against_their_textbook_forms():
    codes, levels = np.random.default_rng(0).integers(2, size=(24, 5)), np.full(5, 2)
    coded = np.column_stack([np.ones(24), 2 * codes - 1])
    assert d_efficiency(codes, levels) == pytest.approx(np.linalg.det(coded.T @ coded / 24) ** (1 / 6))
    differences = codes[::2] - codes[1::2]
    assert d_efficiency(codes, levels, 2) == pytest.approx(np.linalg.det(differences.T @ differences / 12) ** (1 / 5))
    assert not is_orthogonal(codes, levels) and d_efficiency(codes[:5], levels) == 0
    assert balance(np.array([[0, 0], [0, 1], [0, 0], [1, 1]]), np.array([2, 2])) == pytest.approx(1 / 3)
    factorial = np.indices((2, 3, 4)).reshape(3, -1).T
    assert is_orthogonal(factorial, np.array([2, 3, 4]))
    assert d_efficiency(factorial, np.array([2, 3, 4])) == pytest.approx(1)
