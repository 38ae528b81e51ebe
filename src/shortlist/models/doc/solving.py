"""The compiled loop over respondents, folds and settings."""

from typing import NamedTuple

import numpy as np

from shortlist.models.doc.cover import TOLERANCE, ZERO, Pool, best_pattern, branch_and_bound, tabulate, weigh
from shortlist.models.doc.growth import ASPECT, PARENT, SIZE, Candidates, grow_all, grow_promising, pack_rows
from shortlist.runtime.arrays import Bits, Bools, Floats, Ints
from shortlist.runtime.bits import popcount
from shortlist.runtime.compiled import inlined, kernel

# Leaving out each answer in turn weighs every pattern once per answer. Past this many words, folds are used.
MOST_LEAVE_ONE_OUT_WORK = 4_000_000
MOST_LEAVE_ONE_OUT_ROWS = 256


class Answers(NamedTuple):
    """Some respondents' rows. A rule gains `worths` by passing a row, whose profile is in the pool at `pool_spans`."""

    starts: Ints
    held: Bools
    considered: Bools
    worths: Floats
    folds: Ints
    commonness: Floats
    pool_spans: Ints
    pool_places: Ints


class Plan(NamedTuple):
    """The settings to solve under, an entry each, and the limits that they share.

    Sizes must not fall. Those of one size share a greedy path.
    With no folds, the one setting is fitted to all rows.
    """

    sizes: Ints
    penalties: Floats
    max_patterns: Ints
    exact: Bools
    shrinkage: float
    alarm_cost: float
    least_patterns: int
    most_rows_listed: int
    budget: int
    n_folds: int
    least_penalty: float


class Outcome(NamedTuple):
    """Under folds: each setting's verdict on each row when left out, and its rule's hits and false alarms.

    Without: `spelled` lists each pattern as its respondent, its size and its aspects. `values` is the fall in
    equation 1 from considering nothing, and `gaps` how much further it might fall.
    """

    verdicts: Ints
    left_out_alone: Bools
    spelled: Ints
    values: Floats
    gaps: Floats
    listed: Bools


@inlined
def _rank(found: Candidates, count: int, yes: Bits, least_size: int, reach: Ints, orders: Ints, lengths: Ints) -> None:
    """For each size, the patterns no longer than that, by falling number of considered rows."""
    sets, links, _, _ = found
    places = np.empty(64 * len(yes) + 2, np.int64)
    for hits in range(len(places)):
        places[hits] = 0
    for pattern in range(count):
        hits = 0
        for word in range(len(yes)):
            hits += popcount(sets[pattern, word] & yes[word])
        reach[pattern] = hits
        places[hits] += 1
    total, longest = 0, len(orders) - 1
    for hits in range(len(places) - 1, -1, -1):
        places[hits], total = total, total + places[hits]
    for pattern in range(count):
        orders[longest, places[reach[pattern]]] = pattern
        places[reach[pattern]] += 1
    lengths[longest] = count
    for size in range(longest - 1, least_size - 1, -1):
        length = 0
        for place in range(lengths[size + 1]):
            orders[size, length] = pattern = orders[size + 1, place]
            length += links[pattern, SIZE] <= size
        lengths[size] = length


@inlined
def _unmatched(sets: Bits, rule: Ints, length: int, without: int, rows: Bits, left: Bits) -> None:
    for word in range(len(rows)):
        left[word] = rows[word]
        for place in range(length):
            if place != without:
                left[word] &= ~sets[rule[place], word]


@inlined
def _hide(answers: Answers, row: int, pool: Pool) -> None:
    """Take a profile's answers out of the pool, as those on a new profile would be."""
    for place in range(answers.pool_spans[row, 0], answers.pool_spans[row, 1]):
        person, others = answers.pool_places[place] >> 6, ~(np.uint64(1) << np.uint64(answers.pool_places[place] & 63))
        pool.yes[person] &= others
        pool.no[person] &= others


@kernel
def solve_people(answers: Answers, plan: Plan, whole_pool: Pool, found: Candidates, outcome: Outcome) -> int:
    """Fill in the outcome, and return how much of `spelled` is used."""
    starts, held, considered, worths, folds, commonness, _, _ = answers
    (
        sizes,
        penalties,
        max_patterns,
        exact,
        shrinkage,
        alarm_cost,
        least_patterns,
        most_rows,
        budget,
        n_folds,
        penalty,
    ) = plan
    sets, links, _, _ = found
    room, words, settings, pooled = len(sets), sets.shape[1], len(sizes), len(whole_pool.yes)
    least_size, max_size = sizes[0], sizes[-1]

    aspects = np.empty((held.shape[1], words), np.uint64)
    all_yes, all_no, yes = np.empty(words, np.uint64), np.empty(words, np.uint64), np.empty(words, np.uint64)
    no, rows, left = np.empty(words, np.uint64), np.empty(words, np.uint64), np.empty(words, np.uint64)
    matched = np.empty(pooled, np.uint64)
    pool = Pool(whole_pool.aspects, np.empty(pooled, np.uint64), np.empty(pooled, np.uint64), whole_pool.count_positive)
    table = np.empty(2048 * words, np.float64)
    path, rule = np.empty(64 * words, np.int64), np.empty(64 * words, np.int64)
    gains = np.empty(64 * words, np.float64)
    reach, ties = np.empty(room, np.int64), np.empty(room, np.int64)
    orders, lengths = np.empty((max_size + 1, room), np.int64), np.empty(max_size + 1, np.int64)
    stack, adds = np.empty(12 * room, np.int64), np.empty(12 * room, np.float64)
    used = ZERO

    for person in range(len(starts) - 1):
        first, count = starts[person], starts[person + 1] - starts[person]
        pack_rows(held, considered, first, count, aspects, all_yes, all_no)
        usual, top_worth = commonness[person], 0.0
        for row in range(first, first + count):
            top_worth = worths[row] if worths[row] > top_worth else top_worth
        tabulate(worths, first, count, table)
        listable, alone, patterns = count <= most_rows, False, ZERO
        if n_folds and listable and count <= MOST_LEAVE_ONE_OUT_ROWS:
            patterns = grow_all(
                found, aspects, usual, all_yes, all_no, max_size, penalty, shrinkage, top_worth, ZERO + 1
            )
            listable = patterns > 0
            alone = listable and patterns * count * words <= MOST_LEAVE_ONE_OUT_WORK
        outcome.left_out_alone[person] = alone

        # A listing from all the rows serves every fold of one row. Otherwise each fold grows its own patterns.
        for fold in range(count if alone else n_folds if n_folds else 1):
            for word in range(words):
                rows[word] = all_yes[word] | all_no[word]
            for other in range(pooled):
                pool.yes[other], pool.no[other] = whole_pool.yes[other], whole_pool.no[other]
            out_from, out_to = (fold, fold + 1) if alone else (0, count if n_folds else 0)
            for row in range(out_from, out_to):
                if alone or folds[first + row] == fold:
                    rows[row >> 6] &= ~(np.uint64(1) << np.uint64(row & 63))
                    _hide(answers, first + row, pool)
            for word in range(words):
                yes[word], no[word] = all_yes[word] & rows[word], all_no[word] & rows[word]
            if not alone:
                patterns = ZERO
                if listable:
                    patterns = grow_all(found, aspects, usual, yes, no, max_size, penalty, shrinkage, top_worth, ZERO)
                listable = patterns > 0
                if not listable:
                    patterns = grow_promising(found, aspects, usual, yes, no, max_size, alarm_cost, penalty)
            if fold == 0 or not alone:
                _rank(found, patterns, all_yes if alone else yes, least_size, reach, orders, lengths)

            steps = ZERO
            for setting in range(settings):
                order = orders[sizes[setting], : lengths[sizes[setting]]]
                if setting == 0 or sizes[setting] != sizes[setting - 1]:
                    steps = ZERO
                    while steps < count:
                        _unmatched(sets, path, steps, steps, rows, left)
                        floor = -np.inf if steps < least_patterns else penalty
                        path[steps], gains[steps] = best_pattern(
                            found, order, reach, table, top_worth, yes, left, floor, pool, ties, matched
                        )
                        if path[steps] < 0:
                            break
                        steps += 1
                # Each setting's greedy rule is the start of that path.
                length, value, gap = ZERO, 0.0, 0.0
                while length < steps and length < max_patterns[setting]:
                    if length >= least_patterns and gains[length] <= penalties[setting] + TOLERANCE:
                        break
                    rule[length] = path[length]
                    value += gains[length] - penalties[setting]
                    length += 1
                if exact[setting] and (length or not least_patterns):
                    greedy_value, cost = value, penalties[setting]
                    length, value, gap = branch_and_bound(
                        sets, order, reach, table, top_worth, yes, rows, cost, budget, rule, length, value, stack, adds
                    )
                    # The search ignores ties, so each pattern is now picked again, given the others.
                    for place in range(length if value > greedy_value else 0):
                        _unmatched(sets, rule, length, place, rows, left)
                        again, _ = best_pattern(
                            found, order, reach, table, top_worth, yes, left, -np.inf, pool, ties, matched
                        )
                        rule[place] = again if again >= 0 else rule[place]

                _unmatched(sets, rule, length, length, rows, left)
                if n_folds:
                    hits = alarms = 0
                    for word in range(words):
                        hits += popcount(yes[word] & ~left[word])
                        alarms += popcount(no[word] & ~left[word])
                    for row in range(out_from, out_to):
                        if alone or folds[first + row] == fold:
                            verdict = outcome.verdicts[setting, first + row]
                            verdict[0] = _passes(links, rule, length, held, first + row)
                            verdict[1], verdict[2] = hits, alarms
                    continue
                value = -penalties[setting] * length
                for word in range(words):
                    value += weigh(table, word, rows[word] & ~left[word])
                outcome.values[person], outcome.gaps[person], outcome.listed[person] = value, gap, listable
                used = _spell(links, rule, length, person, outcome.spelled, used)
    return used


@inlined
def _passes(links: Ints, rule: Ints, length: int, held: Bools, row: int) -> bool:
    passed = False
    for place in range(length):
        pattern, matches = rule[place], True
        for _ in range(links[pattern, SIZE]):
            matches &= held[row, links[pattern, ASPECT]]
            pattern = links[pattern, PARENT]
        passed |= matches
    return passed


@inlined
def _spell(links: Ints, rule: Ints, length: int, person: int, spelled: Ints, used: int) -> int:
    for place in range(length):
        pattern = rule[place]
        spelled[used], spelled[used + 1] = person, links[pattern, SIZE]
        used += 2
        for _ in range(links[pattern, SIZE]):
            spelled[used], pattern = links[pattern, ASPECT], links[pattern, PARENT]
            used += 1
    return used
