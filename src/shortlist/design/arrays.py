"""Choosing among the orthogonal arrays of one size: the one that tells most patterns apart, with no unwanted row."""

from collections.abc import Iterator
from functools import cached_property, reduce

import numpy as np

from shortlist.design.orthogonal import Recipe, orthogonal_recipes
from shortlist.design.separation import Patterns
from shortlist.design.space import Space
from shortlist.runtime.arrays import Bits, Ints, starts_of

# Patterns to score in the search for columns, and the bounds that this puts on the number of arrays scored.
_WORK, _FEWEST_TRIALS, _MOST_TRIALS = 6_000_000, 6, 900
_RELABELLINGS = 120
_OTHER_ARRAYS = 12


class Arrays:
    """The orthogonal arrays of `rows` rows that formulas give for a space."""

    def __init__(self, space: Space, rows: int, patterns: Patterns, rng: np.random.Generator) -> None:
        self._space, self._patterns, self._rng = space, patterns, rng
        self._recipes = orthogonal_recipes(rows, space.levels.tolist())

    def avoiding(self, avoided: Ints) -> Ints | None:
        """An array with no prohibited or repeated row and none of those given, if one is found."""
        named = ~np.logical_and.reduceat(self._space.prohibited, starts_of(self._space.levels)[:-1], axis=1)
        if (named.sum(axis=1) <= 2).any():
            return None  # An orthogonal array shows every pair of levels, the prohibited one too.
        keys = self._space.keys(avoided)
        for array in self._candidates():
            if self._repeats(array) == 0 and (found := self._relabelled(array, keys)) is not None:
                return self._rng.permutation(found)
        return None

    def shuffled(self) -> Ints | None:
        """The best array, relabelled at random and with no regard for unwanted rows."""
        return self._rng.permutation(self._scrambled(self._best)) if self._recipes else None

    def _candidates(self) -> Iterator[Ints]:
        if self._recipes:
            yield self._best
            for trial in range(_OTHER_ARRAYS):
                array, columns = self._drawn(self._recipes[trial % len(self._recipes)])
                yield array[:, columns]

    def _repeats(self, codes: Ints) -> int:
        return len(codes) - len(np.unique(self._space.keys(codes)))

    def _score(self, codes: Ints) -> float:
        return self._patterns.share_told_apart(codes) - self._repeats(codes)

    def _drawn(self, recipe: Recipe) -> tuple[Ints, Ints]:
        """An array, and a random column of it for each attribute."""
        array, levels = recipe.build(self._rng), self._space.levels
        columns = np.empty_like(levels)
        for count in np.unique(levels):
            fitting = np.flatnonzero(array.max(axis=0) + 1 == count)
            columns[levels == count] = self._rng.permutation(fitting)[: np.count_nonzero(levels == count)]
        return array, columns

    @cached_property
    def _best(self) -> Ints:
        """The best of some random draws, improved by trading columns for spare ones."""
        rng, levels = self._rng, self._space.levels
        trials = int(np.clip(_WORK // self._patterns.count, _FEWEST_TRIALS, _MOST_TRIALS))
        drawn = (self._drawn(self._recipes[trial % len(self._recipes)]) for trial in range(trials // 6 + 5))
        array, columns = max(drawn, key=lambda pair: self._score(pair[0][:, pair[1]]))
        score, sizes = self._score(array[:, columns]), array.max(axis=0) + 1
        for attribute in rng.integers(len(levels), size=trials):
            spare = sizes == levels[attribute]
            spare[columns] = False
            if spare.any() and score < 1:
                traded = columns.copy()
                traded[attribute] = rng.choice(np.flatnonzero(spare))
                if (new_score := self._score(array[:, traded])) >= score:
                    columns, score = traded, new_score
        return array[:, columns]

    def _moved(self, codes: Ints, attribute: int) -> Ints:
        """With one column traded for a like one and its levels renamed. The array separates patterns as before."""
        levels = self._space.levels
        codes, other = codes.copy(), self._rng.choice(np.flatnonzero(levels == levels[attribute]))
        codes[:, [attribute, other]] = codes[:, [other, attribute]]
        codes[:, attribute] = self._rng.permutation(levels[attribute])[codes[:, attribute]]
        return codes

    def _scrambled(self, codes: Ints) -> Ints:
        return reduce(self._moved, range(codes.shape[1]), codes)

    def _relabelled(self, array: Ints, avoided: Bits) -> Ints | None:
        """The array with its levels and like columns shuffled until no row is unwanted."""
        space, rng = self._space, self._rng

        def unwanted(codes: Ints) -> int:
            return int(np.count_nonzero(space.is_prohibited(codes) | np.isin(space.keys(codes), avoided)))

        array = self._scrambled(array)
        faults = unwanted(array)
        for _ in range(_RELABELLINGS):
            if not faults:
                break
            other = self._moved(array, int(rng.integers(len(space.levels))))
            if (new_faults := unwanted(other)) <= faults + (rng.random() < 0.2):
                array, faults = other, new_faults
        return None if faults else array
