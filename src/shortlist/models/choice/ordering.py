"""Each respondent's lexicographic order, greedily or by dynamic programming, and the products that it picks.

A criterion is an attribute or an aspect. Criteria are numbered by the sample's regard for them, so the lowest number
takes a tie. An order lists 2 × criterion, plus 1 where an aspect is used the other way round.
"""

import numpy as np

from shortlist.runtime.arrays import Bits, Bools, Floats, Ints
from shortlist.runtime.bits import popcount
from shortlist.runtime.compiled import inlined, kernel

_NEVER = 1 << 40


@inlined
def _errors(
    sides: Bits, tied: Bits, state: int | np.int64, criterion: int, reversible: Bools, must_decide: bool
) -> tuple[int, int]:
    """The tied pairs that a criterion would get wrong, and its better direction: 0, 1, or 2 if both do as well."""
    right = wrong = 0
    for word in range(tied.shape[1]):
        right += popcount(tied[state, word] & sides[2 * criterion, word])
        wrong += popcount(tied[state, word] & sides[2 * criterion + 1, word])
    if must_decide and right + wrong == 0:
        return _NEVER, 0
    if reversible[criterion] and right <= wrong:
        return right, 1 if right < wrong else 2
    return wrong, 0


@kernel
def fit_orders(
    differences: Floats,
    starts: Ints,
    task_starts: Ints,
    folds: Ints,
    left_out: int,
    reversible: Bools,
    must_decide: bool,
    exact: bool,
    orders: Ints,
    settled: Bools,
    errors: Ints,
    ranked: Ints,
) -> None:
    """Fill in each respondent's order, which of its ranks the answers settle, and the pairs that it gets wrong.

    Criteria that never differ go last, after the `ranked` ones. With `must_decide`, so do those that have no pair
    left to decide.

    Which pairs are still tied depends on the set of criteria used and not on their order, so `exact` finds the
    fewest errors to come from each set.
    """
    count, most = differences.shape[1], 0
    for person in range(len(task_starts) - 1):
        pairs = starts[task_starts[person + 1]] - starts[task_starts[person]]
        most = pairs if pairs > most else most
    words, states = (most + 63) >> 6, 1 << count if exact else 1
    sides, tied = np.empty((2 * count, words), np.uint64), np.empty((states, words), np.uint64)
    to_come, reached = np.empty(states, np.int64), np.empty(states, np.int64)
    # By rank, the criteria that some best order has there.
    # By criterion: 0 free, 1 passed over in a tie, 2 used, 3 idle.
    possible, status = np.empty(count, np.int64), np.empty(count, np.int64)
    for person in range(len(task_starts) - 1):
        for word in range(words):
            tied[0, word] = ~np.uint64(0)
            for side in range(2 * count):
                sides[side, word] = 0
        for criterion in range(count):
            status[criterion], possible[criterion] = 3, 0
        first = starts[task_starts[person]]
        for task in range(task_starts[person], task_starts[person + 1]):
            for pair in range(starts[task], starts[task] if folds[task] == left_out else starts[task + 1]):
                for criterion in range(count):
                    if differences[pair, criterion] != 0:
                        side = 2 * criterion + (differences[pair, criterion] < 0)
                        sides[side, (pair - first) >> 6] |= np.uint64(1) << np.uint64((pair - first) & 63)
                        status[criterion] = 0

        if exact:
            for criterion in range(count):
                for state in range(1 << criterion):
                    for word in range(words):
                        differs = sides[2 * criterion, word] | sides[2 * criterion + 1, word]
                        tied[state + (1 << criterion), word] = tied[state, word] & ~differs
            for state in range(states - 1, -1, -1):
                fewest = _NEVER
                for criterion in range(count):
                    if not state >> criterion & 1 and status[criterion] == 0:
                        total = _errors(sides, tied, state, criterion, reversible, must_decide)[0]
                        total += to_come[state | 1 << criterion]
                        fewest = total if total < fewest else fewest
                to_come[state], reached[state] = fewest if fewest < _NEVER else 0, state == 0
            for state in range(states):
                for criterion in range(count if reached[state] else 0):
                    if not state >> criterion & 1 and status[criterion] == 0:
                        total = _errors(sides, tied, state, criterion, reversible, must_decide)[0]
                        if total + to_come[state | 1 << criterion] == to_come[state]:
                            reached[state | 1 << criterion] = 1
                            possible[popcount(np.uint64(state))] |= 1 << criterion

        taken, rank, errors[person] = np.int64(0), 0, 0
        while True:
            best, fewest, own, direction, rivals = -1, _NEVER, 0, 0, 0
            for criterion in range(count):
                if status[criterion] < 2:
                    wrong, way = _errors(sides, tied, taken, criterion, reversible, must_decide)
                    total = wrong + to_come[taken | 1 << criterion] if exact else wrong
                    if total < fewest:
                        best, fewest, own, direction, rivals = criterion, total, wrong, way, 0
                    elif total == fewest:
                        rivals += 1
            if best < 0:
                break
            alone = possible[rank] == 1 << best if exact else rivals == 0 and status[best] == 0
            orders[person, rank], settled[person, rank] = 2 * best + (direction & 1), alone and direction < 2
            status[best], rank = 2, rank + 1
            errors[person] += own
            if exact:
                taken |= 1 << best
                continue
            for criterion in range(count if rivals else 0):
                if status[criterion] == 0 and _errors(sides, tied, taken, criterion, reversible, must_decide)[0] == own:
                    status[criterion] = 1
            for word in range(words):
                tied[0, word] &= ~(sides[2 * best, word] | sides[2 * best + 1, word])
        ranked[person] = rank
        for criterion in range(count):
            if status[criterion] != 2:
                orders[person, rank], settled[person, rank] = 2 * criterion, False
                rank += 1


@kernel
def apply_orders(
    keys: Floats, radices: Floats, orders: Ints, starts: Ints, person: Ints, row_profile: Ints, features: Floats
) -> None:
    """For each row: 1, whether no rival in its task beats it, and its utility as a fraction in mixed radix."""
    for task in range(len(person)):
        order, leader = orders[person[task]], starts[task]
        for row in range(starts[task], starts[task + 1]):
            utility, place, lead = 0.0, 1.0, 0.0
            for key in order:
                if key >= 0:
                    place /= radices[key]
                    utility += place * keys[row_profile[row], key]
                    lead = lead if lead else keys[row_profile[row], key] - keys[row_profile[leader], key]
            features[row, 0], features[row, 1], features[row, 2] = 1, lead >= 0, utility
            leader = row if lead > 0 else leader
        for row in range(starts[task], leader):
            features[row, 1] = 0
