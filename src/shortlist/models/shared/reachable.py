"""The best that a product with a given level can score, among the products that a study allows."""

from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np

from shortlist.models.shared.levels import LevelGrid
from shortlist.rules.screens import AnyOf, Condition, Rule
from shortlist.runtime.arrays import Floats, Ints

_ROWS_AT_ONCE = 4096


def best_with_each_level(worths: Floats, levels: LevelGrid, prohibited: Sequence[Rule]) -> Floats:
    """A product scores the sum of its levels' `worths`, as (rows, levels). Where none is allowed the best is -inf."""
    bans = list(_bans(prohibited))
    tied = sorted({_column(levels, condition) for _, conditions in bans for condition in conditions})
    # Levels that every prohibition treats alike form a class, of which only the best level matters.
    classes = {column: _classes(levels, column, bans) for column in tied}
    penalties = [_penalty(levels, classes, *ban) for ban in bans]
    parts = np.array_split(worths, len(worths) // _ROWS_AT_ONCE + 1)
    return np.concatenate([_best(part, levels, classes, penalties) for part in parts])


def _bans(prohibited: Sequence[Rule]) -> Iterator[tuple[int, tuple[Condition, ...]]]:
    """A product is prohibited if, of any of these sets of conditions, it meets this many."""
    for rule in prohibited:
        if isinstance(rule, AnyOf):
            yield from ((len(pattern.conditions), pattern.conditions) for pattern in rule.patterns)
        else:
            yield rule.count, rule.conditions


def _column(levels: LevelGrid, condition: Condition) -> int:
    return [attribute.name for attribute in levels.attributes].index(condition.attribute)


def _classes(levels: LevelGrid, column: int, bans: list[tuple[int, tuple[Condition, ...]]]) -> tuple[Ints, Ints]:
    """The first level of each class, and the class of each level."""
    own = [condition for _, conditions in bans for condition in conditions if _column(levels, condition) == column]
    verdicts = [condition.accepts(levels.attributes[column], levels.cells[column]) for condition in own]
    _, first, which = np.unique(np.transpose(verdicts), axis=0, return_index=True, return_inverse=True)
    return first, which.ravel()


def _penalty(
    levels: LevelGrid, classes: dict[int, tuple[Ints, Ints]], count: int, conditions: tuple[Condition, ...]
) -> Floats:
    met = np.zeros([1] * (1 + len(classes)), int)
    for condition in conditions:
        column = _column(levels, condition)
        verdicts = condition.accepts(levels.attributes[column], levels.cells[column][classes[column][0]])
        met = met + verdicts.reshape(1, *(-1 if other == column else 1 for other in classes))
    return np.where(met >= count, -np.inf, 0.0)


def _best(worths: Floats, levels: LevelGrid, classes: dict[int, tuple[Ints, Ints]], penalties: list[Floats]) -> Floats:
    tops = np.maximum.reduceat(worths, levels.starts[:-1], axis=1)
    # Against each attribute's best level, so that an attribute that no prohibition names adds nothing.
    losses = worths - tops[:, levels.columns]
    by_class = {
        column: np.column_stack([losses[:, levels.span(column)][:, which == own].max(axis=1) for own in which[first]])
        for column, (first, which) in classes.items()
    }
    terms = {
        column: best.reshape(len(worths), *(best.shape[1] if other == column else 1 for other in classes))
        for column, best in by_class.items()
    }
    best = losses + _highest([*penalties, *terms.values()], None)
    for axis, (column, (first, which)) in enumerate(classes.items(), 1):
        others = _highest([*penalties, *(term for other, term in terms.items() if other != column)], axis)
        span = levels.span(column)
        best[:, span] = losses[:, span] + np.broadcast_to(others, (len(worths), len(first)))[:, which]
    return np.asarray(best + tops.sum(axis=1, keepdims=True))


def _highest(terms: list[Floats], kept: int | None) -> Floats:
    """The terms' greatest sum, as (rows, classes along the `kept` axis), by variable elimination."""
    terms = terms or [np.zeros(1)]
    axes = [axis for axis in range(1, terms[0].ndim) if axis != kept]

    def touching(axis: int) -> list[Floats]:
        return [term for term in terms if term.shape[axis] > 1]

    # Those with the fewest neighbours first, which keeps the tables small.
    for axis in sorted(axes, key=lambda axis: len(touching(axis))):
        if joined := touching(axis):
            terms = [term for term in terms if term.shape[axis] == 1]
            terms.append(reduce(np.add, joined).max(axis=axis, keepdims=True))
    total = reduce(np.add, terms)
    return np.asarray(total.reshape(len(total), -1))
