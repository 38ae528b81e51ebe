"""Choosing among one respondent's candidate patterns: greedily, or by branch and bound."""

from typing import NamedTuple, cast

import numpy as np

from shortlist.models.doc.growth import ASPECT, PARENT, SIZE, Candidates
from shortlist.runtime.arrays import Bits, Floats, Ints
from shortlist.runtime.bits import popcount
from shortlist.runtime.compiled import inlined, kernel

# Sums closer than this are equal.
TOLERANCE = 1e-10
# Numba compiles a function once more for each literal argument. This zero is no literal.
ZERO = cast(int, np.int64(0))
_MOST_DEPTH = 512


class Pool(NamedTuple):
    """The answers that settle ties, one word for each of some respondents: the rows with each aspect, and so on.

    A pattern scores its hits less its false alarms there or, if `count_positive`, the respondents for whom it
    is positive.
    """

    aspects: Bits
    yes: Bits
    no: Bits
    count_positive: bool


@inlined
def tabulate(worths: Floats, first: int, count: int, table: Floats) -> None:
    """The total worth of each subset of each eight rows, so that a set is weighed a byte at a time."""
    for byte in range((count + 7) >> 3):
        table[256 * byte] = 0
        for bit in range(8):
            worth = worths[first + 8 * byte + bit] if 8 * byte + bit < count else 0.0
            for lower in range(256 * byte, 256 * byte + (1 << bit)):
                table[lower + (1 << bit)] = table[lower] + worth


@inlined
def weigh(table: Floats, word: int, rows: np.uint64) -> float:
    total, offset = 0.0, np.uint64(2048 * word)
    while rows:
        total += table[offset + (rows & np.uint64(255))]
        rows >>= np.uint64(8)
        offset += np.uint64(256)
    return total


@inlined
def _sample_fit(links: Ints, pattern: int, pool: Pool, matched: Bits) -> int:
    aspects, yes, no, count_positive = pool
    for person in range(len(yes)):
        matched[person] = yes[person] | no[person]
    for _ in range(links[pattern, SIZE]):
        aspect = links[pattern, ASPECT]
        for person in range(len(yes)):
            matched[person] &= aspects[aspect, person]
        pattern = links[pattern, PARENT]
    fit = 0
    if count_positive:
        for person in range(len(yes)):
            fit += (matched[person] != 0) & (matched[person] & no[person] == 0)
    else:
        for person in range(len(yes)):
            fit += popcount(matched[person] & yes[person]) - popcount(matched[person] & no[person])
    return fit


@kernel
def best_pattern(
    found: Candidates,
    order: Ints,
    reach: Ints,
    table: Floats,
    top_worth: float,
    yes: Bits,
    open_rows: Bits,
    floor: float,
    pool: Pool,
    ties: Ints,
    matched: Bits,
) -> tuple[int, float]:
    """The pattern that gains most on the open rows, and its gain; or -1 if none gains more than `floor`.

    It must match a considered row. Ties go to the shorter, then to the better fit in the pool, then to the commoner.
    `order` lists the patterns allowed, by falling `reach`: the considered rows that each matches.
    """
    sets, links, common, _ = found
    words, first_yes = len(yes), open_rows[0] & yes[0]
    best, tied, shortest = floor + 2 * TOLERANCE, 0, 0
    for pattern in order:
        if reach[pattern] * top_worth < best - TOLERANCE:
            break
        hits = popcount(sets[pattern, 0] & first_yes)
        for word in range(1, words):
            hits += popcount(sets[pattern, word] & open_rows[word] & yes[word])
        if hits == 0 or hits * top_worth < best - TOLERANCE:
            continue
        gain = 0.0
        for word in range(words):
            gain += weigh(table, word, sets[pattern, word] & open_rows[word])
        if gain < best - TOLERANCE:
            continue
        if tied == 0 or gain > best + TOLERANCE or links[pattern, SIZE] < shortest:
            best, tied, shortest = gain, 0, links[pattern, SIZE]
        if links[pattern, SIZE] == shortest:
            ties[tied] = pattern
            tied += 1
    winner, winning_fit = -1, 0
    for place in range(tied):
        pattern = ties[place]
        fit = _sample_fit(links, pattern, pool, matched) if tied > 1 else 0
        if winner < 0 or fit > winning_fit or (fit == winning_fit and common[pattern] > common[winner]):
            winner, winning_fit = pattern, fit
    return winner, best


@inlined
def further_gain(open_worth: float, most: float, penalty: float) -> float:
    """The most that patterns can gain, net of penalties, when each adds `most` at best of the worth left open."""
    if most <= penalty:
        return 0.0
    whole = np.int64(open_worth / most)
    rest = open_worth - whole * most - penalty
    return float(whole * (most - penalty) + (rest if rest > 0 else 0.0))


@inlined
def branch_and_bound(
    sets: Bits,
    order: Ints,
    reach: Ints,
    table: Floats,
    top_worth: float,
    yes: Bits,
    rows: Bits,
    penalty: float,
    budget: int,
    rule: Ints,
    length: int,
    value: float,
    stack: Ints,
    adds: Floats,
) -> tuple[int, float, float]:
    """Improve on the first `length` patterns of `rule`, which gain `value` net of penalties.

    Return the best rule's length and value, and the gap: how much better a rule could be, 0 once that is disproved.
    Each depth keeps on the `stack` the patterns that could still beat the best rule, with the worth that each `adds`
    on considered rows, and tries them from the largest down. `budget` counts the patterns weighed.
    """
    words, deepest = len(yes), len(rule) if len(rule) < _MOST_DEPTH else _MOST_DEPTH
    open_rows = np.empty((deepest + 1, words), np.uint64)
    path, ends = np.empty(deepest + 1, np.int64), np.empty(deepest + 2, np.int64)
    values, open_worth = np.empty(deepest + 1, np.float64), np.empty(deepest + 1, np.float64)
    for word in range(words):
        open_rows[0, word] = rows[word]
    useful, most = 0, reach[order[0]] * top_worth
    while useful < len(order) and reach[order[useful]] * top_worth > penalty:
        stack[useful] = order[useful]
        useful += 1
    # The patterns that depth d may draw on are stack[starts[d]:ends[d]], and its own list follows them.
    starts = np.empty(deepest + 2, np.int64)
    starts[0], ends[0] = 0, useful
    depth, values[0], entering, unproved = 0, 0.0, True, -np.inf
    while depth >= 0:
        if entering:
            entering = False
            open_worth[depth] = 0.0
            for word in range(words):
                open_worth[depth] += weigh(table, word, open_rows[depth, word] & yes[word])
            if most > open_worth[depth]:
                most = open_worth[depth]
            end = starts[depth + 1] = ends[depth]
            budget -= ends[depth] - starts[depth]
            if depth == deepest or end + ends[depth] - starts[depth] > len(stack) or (budget < 0 and depth > 0):
                bound = values[depth] + further_gain(open_worth[depth], most, penalty)
                unproved = bound if bound > unproved else unproved
                depth -= 1
                continue
            first_yes = open_rows[depth, 0] & yes[0]
            for place in range(starts[depth], ends[depth]):
                pattern, lost = stack[place], 0.0
                added = weigh(table, ZERO, sets[pattern, 0] & first_yes)
                for word in range(1, words):
                    added += weigh(table, word, sets[pattern, word] & open_rows[depth, word] & yes[word])
                if added <= penalty + TOLERANCE:
                    continue
                for word in range(words):
                    lost -= weigh(table, word, sets[pattern, word] & open_rows[depth, word] & ~yes[word])
                bound = values[depth] + added - lost - penalty + further_gain(open_worth[depth] - added, most, penalty)
                if bound > value + TOLERANCE:
                    stack[end], adds[end] = pattern, added
                    end += 1
            ends[depth + 1] = end
        first, last = starts[depth + 1], ends[depth + 1] - 1
        top = first
        for place in range(first + 1, last + 1):
            if adds[place] > adds[top]:
                top = place
        bound = values[depth] + further_gain(open_worth[depth], adds[top], penalty) if last >= first else -np.inf
        if bound <= value + TOLERANCE or budget < 0:
            unproved = bound if bound > unproved else unproved
            depth -= 1
            continue
        budget -= 1 + (last - first) // 8
        pattern, most = stack[top], adds[top]
        stack[top], adds[top], ends[depth + 1] = stack[last], adds[last], last
        path[depth], values[depth + 1] = pattern, values[depth] - penalty
        for word in range(words):
            values[depth + 1] += weigh(table, word, sets[pattern, word] & open_rows[depth, word])
            open_rows[depth + 1, word] = open_rows[depth, word] & ~sets[pattern, word]
        if values[depth + 1] > value + TOLERANCE:
            length, value = depth + 1, values[depth + 1]
            for place in range(length):
                rule[place] = path[place]
        if values[depth + 1] + further_gain(open_worth[depth] - most, most, penalty) > value + TOLERANCE:
            depth, entering = depth + 1, True
    return length, value, unproved - value if unproved > value + TOLERANCE else 0.0
