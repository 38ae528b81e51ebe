"""Orthogonal arrays for any mix of level counts.

A few parent arrays have each size. A parent's column of m levels can give way to any orthogonal array of m rows, so
finding an array means finding a parent whose columns can hold all the attributes between them.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np

from shortlist.design.schemes import (
    difference_scheme,
    divisors,
    hadamard_matrices,
    kronecker_sum,
    multiplication,
    stored,
)
from shortlist.runtime.arrays import Ints

MOST_ROWS = 256

# How many attributes have each of the wanted level counts.
Counts = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Recipe:
    """A parent array, and for each of its first columns what takes its place (None keeps it)."""

    parent: Ints
    replacements: tuple["Recipe | None", ...] = ()

    def build(self, rng: np.random.Generator) -> Ints:
        """One of the many arrays that the recipe gives, with its spare columns.

        Shuffling each replacement's rows keeps the whole orthogonal, and breaks up the aliases of a regular fraction.
        """
        parts = [self.parent[:, len(self.replacements) :]]
        for column, replacement in zip(self.parent.T, self.replacements, strict=False):
            parts.append(rng.permutation(replacement.build(rng))[column] if replacement else column[:, None])
        return np.hstack(parts)


def could_be_orthogonal(rows: int, levels: Sequence[int]) -> bool:
    """The necessary conditions: every pair of levels can occur equally often, and there are enough rows."""
    cells = {*levels, *(first * second for first, second in combinations(levels, 2))}
    return all(rows % count == 0 for count in cells) and sum(levels) - len(levels) < rows


def orthogonal_recipes(rows: int, levels: Sequence[int]) -> list[Recipe]:
    """One recipe for each parent that can hold attributes with these level counts (all above 1)."""
    if rows > MOST_ROWS or not could_be_orthogonal(rows, levels):
        return []
    sizes, wanted = zip(*sorted(Counter(levels).items()), strict=True)
    holdings = [_holdings(parent, sizes, wanted) for parent in _parents(rows)]
    return [recipes[wanted] for recipes in holdings if wanted in recipes] + (
        [Recipe(np.arange(rows)[:, None])] if list(levels) == [rows] else []
    )


def _holdings(parent: Ints, sizes: tuple[int, ...], wanted: Counts) -> dict[Counts, Recipe]:
    """The largest sets of the wanted attributes that this parent can hold."""
    held: dict[Counts, tuple[Recipe | None, ...]] = {(0,) * len(sizes): ()}
    for levels in (parent.max(axis=0) + 1).tolist():
        held = {
            tuple(map(min, map(sum, zip(before, added, strict=True)), wanted)): (*replacements, replacement)
            for before, replacements in held.items()
            for added, replacement in _column_holdings(levels, sizes, wanted).items()
        }
        held = {counts: held[counts] for counts in _largest(list(held))}
    return {counts: Recipe(parent, replacements) for counts, replacements in held.items()}


@cache
def _column_holdings(levels: int, sizes: tuple[int, ...], wanted: Counts) -> dict[Counts, Recipe | None]:
    found: dict[Counts, Recipe | None] = {tuple(int(size == levels) for size in sizes): None}
    for parent in _parents(levels):
        found = _holdings(parent, sizes, wanted) | found
    return {counts: found[counts] for counts in _largest(list(found))}


def _largest(options: list[Counts]) -> list[Counts]:
    table = np.array(options)
    return [options[row] for row in np.flatnonzero((table[:, None] <= table).all(axis=2).sum(axis=1) == 1)]


@cache
def _parents(rows: int) -> list[Ints]:
    found = [matrix[:, 1:] for matrix in hadamard_matrices(rows)] if rows > 2 else []
    found += [array for array in stored("arrays") if len(array) == rows]
    for symbols in divisors(rows)[:-1]:
        found.append(_developed(difference_scheme(rows // symbols, symbols), np.arange(symbols)[:, None], symbols))
    for blocks in (2, 4, 8):
        if rows % (4 * blocks) == 0 and hadamard_matrices(rows // blocks):
            found += _with_merged_column(blocks, rows // blocks)
    if rows % 36 == 0:
        found.append(_twos_and_threes(rows // 6))
    return found


def _developed(scheme: Ints, array: Ints, symbols: int) -> Ints:
    """The array's columns added to the scheme's, and one column that numbers the scheme's rows."""
    return np.column_stack([np.tile(np.arange(len(scheme)), len(array)), kronecker_sum(array, scheme, symbols)])


def _twos_and_threes(order: int) -> Ints:
    """Wang and Wu's array of 6 × `order` rows, which develops a two-level and a three-level scheme side by side."""
    blocks = np.arange(6)[:, None]
    twos = _developed(difference_scheme(order, 2), blocks % 2, 2)
    return np.hstack([twos, kronecker_sum(blocks % 3, difference_scheme(order, 3), 3)])


def _with_merged_column(blocks: int, order: int) -> list[Ints]:
    """Arrays in which the block and a smaller array's two-level column merge into 2 × `blocks` levels."""
    hadamard = hadamard_matrices(order)[0]
    hadamard = hadamard[np.argsort(hadamard[:, 1], kind="stable")]
    developed = kronecker_sum(multiplication(blocks)[:, 1:] % 2, hadamard[:, 2:], 2)
    merged = (2 * np.arange(blocks)[:, None] + hadamard[:, 1]).ravel()
    found = {}
    for parent in _parents(order):
        levels = parent.max(axis=0) + 1
        if levels.min() == 2:
            column = int(levels.argmin())
            rest = np.delete(parent[np.argsort(parent[:, column], kind="stable")], column, axis=1)
            found[tuple(sorted(levels))] = np.column_stack([merged, np.tile(rest, (blocks, 1)), developed])
    return list(found.values())
