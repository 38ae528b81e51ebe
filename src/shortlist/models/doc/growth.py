"""Growing one respondent's candidate patterns, an aspect at a time.

A pattern is held as the bit set of the respondent's rows that it matches. Patterns that match the same rows count
once, under the shortest and then the commonest of them. If some profiles hide an attribute, `aspects` has a second
half: the rows that have each aspect and show it.
"""

from typing import Any, NamedTuple

import numpy as np

from shortlist.runtime.arrays import Bits, Bools, Floats, Ints
from shortlist.runtime.bits import popcount
from shortlist.runtime.compiled import inlined, kernel

BEAM_WIDTH = 48
BEAM_ROUNDS = 6
# The columns of `Candidates.links`. A pattern is its parent and one more aspect. It grows by those from NEXT on.
PARENT, ASPECT, SIZE, NEXT, SLOT = range(5)
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


class Candidates(NamedTuple):
    """Room for one respondent's patterns. `slots` is a hash table of them, with 0 for free and else 1 + a pattern."""

    sets: Bits
    links: Ints
    commonness: Floats
    slots: Ints

    @classmethod
    def with_room(cls, count: int, words: int) -> "Candidates":
        slots = np.zeros(1 << (2 * count).bit_length(), np.int32)
        return cls(
            np.zeros((count + 1, words), np.uint64), np.zeros((count + 1, 5), np.int32), np.zeros(count + 1), slots
        )


def beam_room(max_size: int) -> int:
    return 1 + BEAM_ROUNDS * max_size * (BEAM_WIDTH + 1)


@kernel
def pack_rows(held: Bools, considered: Bools, first: int, count: int, aspects: Bits, yes: Bits, no: Bits) -> None:
    """A respondent's rows as bit sets: those with each aspect, those considered and the rest."""
    for word in range(len(yes)):
        yes[word] = no[word] = 0
        for aspect in range(len(aspects)):
            aspects[aspect, word] = 0
    for row in range(count):
        word, place = row >> 6, np.uint64(row & 63)
        yes[word] |= np.uint64(considered[first + row]) << place
        no[word] |= np.uint64(not considered[first + row]) << place
        for aspect in range(len(aspects)):
            aspects[aspect, word] |= np.uint64(held[first + row, aspect]) << place


@inlined
def _start(found: Candidates, yes: Bits, no: Bits) -> None:
    """Make the first pattern the empty one, which matches every row."""
    for word in range(len(yes)):
        found.sets[0, word] = yes[word] | no[word]
    found.links[0, SIZE] = found.links[0, NEXT] = 0


@inlined
def _only_hidden(sets: Bits, parent: int, aspects: Bits, aspect: Any) -> bool:
    """Whether the aspect would keep only rows that do not show its attribute, as a contradiction does."""
    hidden = True
    for word in range(sets.shape[1]):
        hidden &= sets[parent, word] & aspects[len(aspects) // 2 + aspect, word] == 0
    return hidden


@kernel
def grow_all(
    found: Candidates,
    aspects: Bits,
    commonness: Floats,
    yes: Bits,
    no: Bits,
    max_size: int,
    penalty: float,
    shrinkage: float,
    top_worth: float,
    slack: int,
) -> int:
    """List, by size, every pattern that an optimal rule could hold. Return their number, or 0 if they overflow.

    A pattern is of use only if its considered rows could repay the penalty or make it the best single pattern.
    That stays true with any `slack` rows left out. No row is worth more than `top_worth`.
    """
    sets, links, common, slots = found
    words, room, mask = len(yes), len(sets) - 1, len(slots) - 1
    partial = len(aspects) > len(commonness)
    _start(found, yes, no)
    count, level_start, needed, size = 1, 0, 1, 0
    while size < max_size and level_start < count <= room:
        size += 1
        level_end = count
        for parent in range(level_start, level_end):
            parent_yes = parent_no = 0
            for word in range(words):
                parent_yes += popcount(sets[parent, word] & yes[word])
                parent_no += popcount(sets[parent, word] & no[word])
            if parent_no == 0 or parent_yes < needed or count > room:
                continue
            # Most respondents' rows fill one word, so the hottest loops take the first word apart.
            first_yes = sets[parent, 0] & yes[0]
            for aspect in range(np.uint64(links[parent, NEXT]), np.uint64(len(commonness))):
                hits = popcount(first_yes & aspects[aspect, 0])
                for word in range(1, words):
                    hits += popcount(sets[parent, word] & aspects[aspect, word] & yes[word])
                if hits < needed:
                    continue
                alarms, key = 0, np.uint64(0)
                for word in range(words):
                    sets[count, word] = rows = sets[parent, word] & aspects[aspect, word]
                    alarms += popcount(rows & no[word])
                    key = (key ^ rows) * _SCRAMBLE
                    key ^= key >> np.uint64(32)
                if alarms == parent_no or (partial and _only_hidden(sets, parent, aspects, np.int64(aspect))):
                    continue
                slot = np.int64(key >> np.uint64(1)) & mask
                twin = slots[slot] - 1
                while twin >= 0:
                    same = True
                    for word in range(words):
                        same &= sets[twin, word] == sets[count, word]
                    if same:
                        break
                    slot = (slot + 1) & mask
                    twin = slots[slot] - 1
                if twin < 0:
                    twin, slots[slot] = count, count + 1
                    links[twin, SIZE], links[twin, NEXT], links[twin, SLOT] = size, len(commonness), slot
                    common[twin] = -np.inf
                    sure_gain = (hits - slack) * (1 - shrinkage) - alarms * (1 + shrinkage) - 1e-6
                    while needed * top_worth < sure_gain and needed * top_worth <= penalty:
                        needed += 1
                    count += 1
                if twin >= level_end:
                    if np.int64(aspect) < links[twin, NEXT]:
                        links[twin, NEXT] = np.int64(aspect) + 1
                    if common[parent] + commonness[aspect] > common[twin]:
                        common[twin] = common[parent] + commonness[aspect]
                        links[twin, PARENT], links[twin, ASPECT] = parent, aspect
                if count > room:
                    break
        level_start = level_end
    for pattern in range(1, count):
        slots[links[pattern, SLOT]] = 0
    return count if count <= room else 0


@kernel
def grow_promising(
    found: Candidates,
    aspects: Bits,
    commonness: Floats,
    yes: Bits,
    no: Bits,
    max_size: int,
    alarm_cost: float,
    penalty: float,
) -> int:
    """A beam search, for when there are too many patterns to list. Return the number found.

    At each size it keeps the patterns that correlate best with the answers, and the one that gains most. Each
    round sets aside the rows that the best pattern so far explains, so that later ones find the other patterns.
    """
    sets, links, common, _ = found
    words = len(yes)
    partial = len(aspects) > len(commonness)
    _start(found, yes, no)
    left = np.empty(words, np.uint64)
    merit = np.empty(BEAM_WIDTH + 1, np.float64)
    all_no = 0
    for word in range(words):
        left[word] = yes[word]
        all_no += popcount(no[word])
    count = 1
    for _round in range(BEAM_ROUNDS):
        all_yes = 0
        for word in range(words):
            all_yes += popcount(left[word])
        best, best_gain, first, end = 0, -np.inf, 0, 1
        for size in range(1, max_size + 1):
            # Place 0 is for the pattern that gains most.
            filled, worst = 1, 1
            merit[0] = -np.inf
            for parent in range(first, end):
                parent_no = 0
                for word in range(words):
                    parent_no += popcount(sets[parent, word] & no[word])
                first_yes, first_no = sets[parent, 0] & left[0], sets[parent, 0] & no[0]
                for aspect in range(len(commonness)):
                    hits, alarms = popcount(first_yes & aspects[aspect, 0]), popcount(first_no & aspects[aspect, 0])
                    for word in range(1, words):
                        rows = sets[parent, word] & aspects[aspect, word]
                        hits += popcount(rows & left[word])
                        alarms += popcount(rows & no[word])
                    if hits == 0 or alarms == parent_no or (partial and _only_hidden(sets, parent, aspects, aspect)):
                        continue
                    usual = common[parent] + commonness[aspect]
                    place, worth = 0, hits - alarm_cost * alarms + 1e-6 * usual
                    if worth <= merit[0]:
                        matched = hits + alarms
                        excess, spread = float(hits * all_no - alarms * all_yes), matched * (all_yes + all_no - matched)
                        place, worth = worst, excess * abs(excess) / spread + 1e-6 * usual
                        if filled <= BEAM_WIDTH:
                            place = filled
                        elif worth <= merit[worst]:
                            continue
                        known = False
                        for other in range(count, count + filled):
                            if sets[other, 0] == sets[parent, 0] & aspects[aspect, 0]:
                                same = True
                                for word in range(1, words):
                                    same &= sets[other, word] == sets[parent, word] & aspects[aspect, word]
                                known |= same
                        if known:
                            continue
                    pattern = count + place
                    for word in range(words):
                        sets[pattern, word] = sets[parent, word] & aspects[aspect, word]
                    links[pattern, PARENT], links[pattern, ASPECT], links[pattern, SIZE] = parent, aspect, size
                    common[pattern], merit[place] = usual, worth
                    filled += place == filled
                    for other in range(1, filled if filled > BEAM_WIDTH else 1):
                        if merit[other] < merit[worst]:
                            worst = other
            if merit[0] == -np.inf:
                break
            if merit[0] > best_gain:
                best, best_gain = count, merit[0]
            first, end = count, count + filled
            count = end
        if best_gain < 0.5 or best_gain < penalty - 0.5:
            break
        for word in range(words):
            left[word] &= ~sets[best, word]
    return count
