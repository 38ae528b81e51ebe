"""One short, canonical way to write each rule."""

from functools import lru_cache, reduce
from itertools import combinations
from operator import or_

import numpy as np

from shortlist.data.attributes import Attribute
from shortlist.rules.screens import EVERYTHING, NOTHING, AnyOf, AtLeast, Condition, Pattern, Rule
from shortlist.rules.text import attribute_named
from shortlist.runtime.arrays import Bools

# Proving that patterns cover another can take exponentially long. Past this many steps, the pattern stays as it is.
MOST_PIECES = 200

# The last few sets of attributes, found by identity: hashing every label would cost more than simplifying.
_recent: list["_Simplifier"] = []


def simplest(rule: Rule, attributes: tuple[Attribute, ...]) -> Rule:
    """A rule that passes the same combinations of the attributes' levels, with nothing in it to spare.

    Conditions on one attribute are merged. No level can be added to a pattern, and no pattern dropped, without
    changing the rule. Conditions follow the attributes' order, and shorter patterns come first.
    """
    simplifier = next((known for known in _recent if known.attributes is attributes), None)
    if simplifier is None:
        simplifier = _Simplifier(attributes)
        _recent[:] = [simplifier, *_recent[:3]]
    return simplifier.simplest(rule)


class _Simplifier:
    """Holds a pattern as one integer, a cube: a bit for each level that it rejects, attribute after attribute.

    A spare bit follows each attribute's field.
    """

    def __init__(self, attributes: tuple[Attribute, ...]) -> None:
        self.attributes = attributes
        self.offsets = np.cumsum([0] + [len(attribute.levels) + 1 for attribute in attributes]).tolist()
        self.lowest = sum(1 << offset for offset in self.offsets[:-1])
        self.gaps = sum(1 << offset - 1 for offset in self.offsets[1:])
        self.fields = [((1 << len(a.levels)) - 1) << at for a, at in zip(attributes, self.offsets, strict=False)]
        self.column_of_bit = [column for column, a in enumerate(attributes) for _ in range(len(a.levels) + 1)]
        self.rejected = lru_cache(1 << 16)(self._rejected)
        self.conditions = lru_cache(1 << 16)(self._conditions)
        self.parts = lru_cache(1 << 16)(self._parts)
        self.pattern = lru_cache(1 << 16)(self._pattern)

    def simplest(self, rule: Rule) -> Rule:
        if isinstance(rule, AtLeast):
            return self._simplest_count(rule)
        return self._simplest_cubes([reduce(or_, map(self.rejected, p.conditions), 0) for p in rule.patterns])

    def _simplest_count(self, rule: AtLeast) -> Rule:
        tests = [self.rejected(condition) for condition in rule.conditions]
        count = rule.count - tests.count(0)
        open_tests = {at: test for at, test in enumerate(tests) if test and not self._empty(test)}
        if count <= 0:
            return EVERYTHING
        if count > len(open_tests):
            return NOTHING
        if count in (1, len(open_tests)):
            return self._simplest_cubes([reduce(or_, subset) for subset in combinations(open_tests.values(), count)])
        written = {at: self.pattern(test)[1].conditions for at, test in open_tests.items()}
        ordered = sorted(open_tests, key=open_tests.__getitem__)
        return AtLeast(count, tuple(written[at][0] if len(written[at]) == 1 else rule.conditions[at] for at in ordered))

    def _simplest_cubes(self, cubes: list[int]) -> AnyOf:
        cubes = sorted({cube for cube in cubes if not self._empty(cube)})
        if len(cubes) > 1:
            cubes = self._irredundant([self._widest(cube, cubes) for cube in cubes])
        return AnyOf(tuple(pattern for _, pattern in sorted(map(self.pattern, cubes))))

    def _widest(self, cube: int, cubes: list[int]) -> int:
        """The pattern with every level let in that the rule as a whole accepts."""
        others = [other for other in cubes if other != cube]
        lenient = ~reduce(int.__and__, others)
        for column, rejected in self.parts(cube):
            field = self.fields[column]
            candidates = rejected & lenient
            rest = cube & ~field
            # Most patterns share nothing, which one look shows: some other pattern has to leave the rest alone.
            if not candidates or not self._covered(rest, [other & ~field for other in others]):
                continue
            # Levels that every other pattern treats alike get in together or not at all.
            groups = [candidates]
            for other in others:
                groups = [part for group in groups for part in (group & other, group & ~other) if part]
            let_in = sum(group for group in groups if self._covered(rest | field ^ group, others))
            if self.attributes[column].kind == "numeric":
                let_in = _adjoining(let_in, field ^ rejected)
            cube ^= let_in
        return cube

    def _irredundant(self, cubes: list[int]) -> list[int]:
        kept = sorted(set(cubes), key=self.pattern, reverse=True)
        for cube in list(kept):
            if self._covered(cube, [other for other in kept if other != cube]):
                kept.remove(cube)
        return kept

    def _covered(self, cube: int, cubes: list[int]) -> bool:
        """Whether every product that `cube` accepts is shown, within the budget, to be accepted by one of `cubes`."""
        pieces = [(cube, cubes)]
        for _ in range(MOST_PIECES):
            piece, others = pieces.pop()
            if all(other & ~piece for other in others):
                others = [other for other in others if not self._empty(piece | other)]
                if len(others) < 2:
                    return False
                # What the widest leaves of the piece falls into one part per attribute on which it is stricter.
                widest, *others = sorted(others, key=int.bit_count)
                for column, rejected in self.parts(widest & ~piece):
                    pieces.append((piece | self.fields[column] ^ rejected, others))
                    piece |= rejected
            if not pieces:
                return True
        return False

    def _empty(self, cube: int) -> bool:
        """Whether it rejects all of some attribute's levels. Adding one to a full field carries into its spare bit."""
        return bool((cube + self.lowest) & self.gaps)

    def _parts(self, cube: int) -> tuple[tuple[int, int], ...]:
        parts = []
        while cube:
            column = self.column_of_bit[(cube & -cube).bit_length() - 1]
            parts.append((column, cube & self.fields[column]))
            cube &= ~self.fields[column]
        return tuple(parts)

    def _rejected(self, condition: Condition) -> int:
        attribute = attribute_named(condition.attribute, self.attributes)
        levels = np.packbits(~condition.accepts(attribute, attribute.cells), bitorder="little")
        return int.from_bytes(levels.tobytes(), "little") << int(self.offsets[self.attributes.index(attribute)])

    def _pattern(self, cube: int) -> tuple[tuple[int, tuple[tuple[int, int], ...]], Pattern]:
        """The pattern, after the key that sorts it."""
        parts = self.parts(cube)
        return (len(parts), parts), Pattern(tuple(condition for part in parts for condition in self.conditions(*part)))

    def _conditions(self, column: int, rejected: int) -> tuple[Condition, ...]:
        count = len(self.attributes[column].levels)
        packed = np.frombuffer((rejected >> self.offsets[column]).to_bytes(count // 8 + 1, "little"), np.uint8)
        return _written(self.attributes[column], np.unpackbits(packed, count=count, bitorder="little") == 0)


def _adjoining(levels: int, accepted: int) -> int:
    """Those of the levels that extend an accepted range. Ranges apart stay apart, for the numbers between them."""
    below, top = (accepted & -accepted) - 1, accepted.bit_length()
    first = (below & ~levels).bit_length()
    above = ~levels >> top
    end = top + (above & -above).bit_length() - 1
    return levels & (1 << end) - (1 << first)


def _written(attribute: Attribute, accepted: Bools) -> tuple[Condition, ...]:
    """One condition, except that a range of numbers keeps its bounds and so passes the untested numbers in it."""
    positions = np.arange(len(accepted))
    low, high = np.flatnonzero(accepted)[[0, -1]]
    if attribute.kind != "numeric" or low == high:
        return (Condition.accepting(attribute, accepted),)
    holes = [attribute.levels[level] for level in low + np.flatnonzero(~accepted[low:high])]
    bounds = [Condition.accepting(attribute, side) for side in (positions >= low, positions <= high) if not side.all()]
    gaps = [Condition(attribute.name, "!=" if len(holes) == 1 else "NOT IN", tuple(holes))] if holes else []
    return (*bounds, *gaps)
