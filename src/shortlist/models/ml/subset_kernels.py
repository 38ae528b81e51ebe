"""Iterated local search for the rule "at least k of these conditions" that minimises the paper's equation 1.

With F attributes, Subset(S) can accept every level of S - k attributes and none of some others. So it holds exactly
the rules of m conditions with k <= S and m - k <= F - S, and the search moves among those.
"""

import numpy as np

from shortlist.runtime.arrays import Bools, Floats, Ints
from shortlist.runtime.compiled import inlined, kernel

_TOLERANCE = 1e-9


@kernel
def search_people(
    codes: Ints,
    costs: Floats,
    starts: Ints,
    shared_codes: Ints,
    shared_costs: Floats,
    level_starts: Ints,
    ordered: Bools,
    required: int,
    penalty: float,
    kicks: Floats,
    accepted: Bools,
    needed: Ints,
) -> None:
    """Find each person's `accepted` levels and the number of conditions `needed`. An unused attribute accepts none.

    A row that passes adds its cost. Person h has rows `starts[h]:starts[h + 1]` and the shared ones. `codes` count
    along all attributes' levels, with one more for not shown. Each row of `kicks` is four uniform numbers.
    """
    n_attributes, n_levels = len(ordered), level_starts[-1]
    for person in range(len(needed)):
        own = starts[person + 1] - starts[person]
        size = own + len(shared_costs)
        levels, cost = np.zeros((n_attributes, size), np.int64), np.zeros(size)
        for row in range(size):
            cost[row] = costs[starts[person] + row] if row < own else shared_costs[row - own]
            for attribute in range(n_attributes):
                levels[attribute, row] = (
                    codes[starts[person] + row, attribute] if row < own else shared_codes[row - own, attribute]
                )
        best = np.inf
        trial = np.zeros(n_levels + 1, np.int64)
        for kick in range(len(kicks)):
            for level in range(n_levels):
                trial[level] = accepted[person, level]
            last = n_attributes - 1
            if kick:
                last = _kick(trial, level_starts, ordered, kicks[kick])
            value, count = _descend(levels, cost, level_starts, ordered, required, penalty, trial, last)
            if value < best - _TOLERANCE:
                best, needed[person] = value, count
                for level in range(n_levels):
                    accepted[person, level] = trial[level]


@inlined
def _kick(accepted: Ints, level_starts: Ints, ordered: Bools, uniforms: Floats) -> int:
    """Drop a run of conditions, and impose a random one on the attribute returned."""
    n_attributes = len(ordered)
    attribute = int(uniforms[0] * n_attributes)
    for offset in range(int(uniforms[1] * (n_attributes + 1))):
        dropped = (attribute + offset) % n_attributes
        for level in range(level_starts[dropped], level_starts[dropped + 1]):
            accepted[level] = 0
    first, end = level_starts[attribute], level_starts[attribute + 1]
    if end - first > 1:
        named = first + int(uniforms[2] * (end - first - ordered[attribute]))
        for level in range(first, end):
            accepted[level] = (level <= named if ordered[attribute] else level == named) == (uniforms[3] < 0.5)
    return attribute


@inlined
def _descend(
    levels: Ints,
    cost: Floats,
    level_starts: Ints,
    ordered: Bools,
    required: int,
    penalty: float,
    accepted: Ints,
    attribute: int,
) -> tuple[float, int]:
    """From the attribute after this one, give each in turn its best condition and the best k, until none gains."""
    n_attributes, size = levels.shape
    hidden = len(accepted) - 1
    accepted[hidden] = 1
    sizes, held, order = np.zeros(n_attributes, np.int64), np.zeros(size, np.int64), np.zeros(hidden, np.int64)
    gains, beyond = np.zeros((hidden + 1, n_attributes + 1)), np.zeros(n_attributes + 2)
    conditions, total_size = 0, 0
    for each in range(n_attributes):
        count = 0
        for level in range(level_starts[each], level_starts[each + 1]):
            count += accepted[level]
        if count:
            sizes[each] = 1 if ordered[each] else min(count, level_starts[each + 1] - level_starts[each] - count)
            conditions, total_size = conditions + 1, total_size + sizes[each]
            for row in range(size):
                held[row] += accepted[levels[each, row]]

    value, needed, idle = np.inf, 0, 0
    while idle < n_attributes:
        attribute = (attribute + 1) % n_attributes
        first, end, used = level_starts[attribute], level_starts[attribute + 1], sizes[attribute] > 0
        others, others_size = conditions - used, total_size - sizes[attribute]

        # gains[level, c] is the cost of the rows with that level on which c other conditions hold.
        for count in range(others + 1):
            gains[hidden, count] = 0.0
            for level in range(first, end):
                gains[level, count] = 0.0
        for row in range(size):
            level = levels[attribute, row]
            gains[level, held[row] - used * accepted[level]] += cost[row]
        beyond[others + 1] = penalty * others_size
        for count in range(others, -1, -1):
            beyond[count] = beyond[count + 1] + gains[hidden, count]
            for level in range(first, end):
                beyond[count] += gains[level, count]

        found, best_needed, best_taken, best_way = value - _TOLERANCE, 0, 0, 0
        slack = n_attributes - required
        for count in range(max(others - slack, 1), min(others + 1, required) + 1):
            if count <= others and beyond[count] < found:
                found, best_needed, best_taken = beyond[count], count, 0
            if others + 1 - count > slack:
                continue
            for way in range(1 + ordered[attribute]):
                _arrange(order, gains, count - 1, first, end, ordered[attribute], way)
                running = beyond[count] + gains[hidden, count - 1]
                for taken in range(1, end - first):
                    running += gains[order[taken - 1], count - 1]
                    candidate = running + penalty * (1 if ordered[attribute] else min(taken, end - first - taken))
                    if candidate < found:
                        found, best_needed, best_taken, best_way = candidate, count, taken, way
        if not best_needed:
            idle += 1
            continue

        value, needed, idle = found, best_needed, 1
        for row in range(size):
            held[row] -= used * accepted[levels[attribute, row]]
        _arrange(order, gains, needed - 1, first, end, ordered[attribute], best_way)
        for place in range(end - first):
            accepted[order[place]] = place < best_taken
        used = best_taken > 0
        for row in range(size):
            held[row] += used * accepted[levels[attribute, row]]
        sizes[attribute] = used if ordered[attribute] else min(best_taken, end - first - best_taken)
        conditions, total_size = others + used, others_size + sizes[attribute]
    return value, needed


@inlined
def _arrange(order: Ints, gains: Floats, count: int, first: int, end: int, ordered: bool, way: int) -> None:
    """The order in which to accept levels: from one end if they are ordered, else from the cheapest."""
    for level in range(first, end):
        place = end - 1 - level if way else level - first
        while not ordered and place and gains[order[place - 1], count] > gains[level, count]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = level
