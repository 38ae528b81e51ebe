"""Gibbs moves on each person's disjunction of conjunctions.

The likelihood enters only through `gains`: what each row adds to it by passing the screen rather than failing.
A set of a person's rows is held as bits.
"""

import math
from typing import NamedTuple

import numpy as np

from shortlist.models.hierarchy.screen_space import ACCEPT, FREE, REJECT, UNUSED
from shortlist.runtime.arrays import Bits, Bools, Floats, Ints
from shortlist.runtime.bits import lowest_bit
from shortlist.runtime.compiled import inlined, kernel

_SWAP_CHANCE = 0.5
_BIT = np.uint64(1)
_NO_ROWS = np.uint64(0)


class Screens(NamedTuple):
    """Per person and conjunction: whether it is in use, its option per attribute and the bands that it rejects."""

    active: Bools
    picks: Ints
    rejected: Bools
    segment: Ints


class Odds(NamedTuple):
    """Per segment: the log probability of each option, and its running total within the attribute.

    Then the chance that a free option rejects each band, the probability of each number of conjunctions, the log
    probability of any one set of that many, and the segment's share.
    """

    log_option: Floats
    cumulative: Floats
    rejection: Floats
    sizes: Floats
    log_active: Floats
    shares: Floats


@inlined
def _sum_over(rows: np.uint64, gains: Floats, offset: int) -> float:
    total = 0.0
    while rows:
        total += gains[offset + lowest_bit(rows)]
        rows &= rows - _BIT
    return total


@inlined
def draw(weights: Floats, first: int, end: int, uniform: float) -> int:
    total = 0.0
    for index in range(first, end):
        total += weights[index]
    left = uniform * total
    for index in range(first, end - 1):
        left -= weights[index]
        if left < 0:
            return index
    return end - 1


@inlined
def _apply(
    option: int, options: Ints, first: int, end: int, chances: Floats, rejected: Bools, rng: np.random.Generator
) -> None:
    """Set one attribute's rejected bands from its option."""
    kind, low, high = options[option, 0], options[option, 1], options[option, 2]
    for band in range(first, end):
        if kind == FREE:
            rejected[band] = rng.random() < chances[band]
        else:
            rejected[band] = kind != UNUSED and (low <= band < high) == (kind == REJECT)


@inlined
def _from_prior(
    odds: Odds, segment: int, band_starts: Ints, option_starts: Ints, options: Ints, picks: Ints, rejected: Bools,
    rng: np.random.Generator,
) -> None:  # fmt: skip
    """Draw one conjunction."""
    cumulative, rejection = odds.cumulative[segment], odds.rejection[segment]
    for attribute in range(len(picks)):
        option, uniform = option_starts[attribute], rng.random()
        while option < option_starts[attribute + 1] - 1 and uniform > cumulative[option]:
            option += 1
        picks[attribute] = option
        _apply(option, options, band_starts[attribute], band_starts[attribute + 1], rejection, rejected, rng)


@inlined
def _has(rows: Bits, first_word: int, row: int) -> bool:
    return bool(rows[first_word + (row >> 6)] >> np.uint64(row & 63) & _BIT)


@inlined
def _passing(rejected: Bools, first: int, end: int, band_rows: Bits, word: int) -> np.uint64:
    blocked = _NO_ROWS
    for band in range(first, end):
        if rejected[band]:
            blocked |= band_rows[word, band]
    return ~blocked


@inlined
def _weigh(
    first: int, end: int, first_option: int, end_option: int, options: Ints, log_option: Floats, rejection: Floats,
    deciding: Bits, words: int, band_rows: Bits, first_word: int, gains: Floats, first_row: int,
    running: Floats, chances: Floats, weights: Floats,
) -> float:  # fmt: skip
    """Weigh one attribute's options from `first_option` on, where it alone decides the rows `deciding`.

    The weights are relative to the best option, whose log weight is returned.
    """
    running[first] = 0.0
    for band in range(first, end):
        gain = 0.0
        for word in range(words):
            gain += _sum_over(deciding[word] & band_rows[first_word + word, band], gains, first_row + 64 * word)
        running[band + 1] = running[band] + gain
    best = -np.inf
    for option in range(first_option, end_option):
        kind = options[option, 0]
        within = running[options[option, 2]] - running[options[option, 1]]
        lost = within if kind == REJECT else running[end] - within if kind == ACCEPT else 0.0
        if kind == FREE:
            for band in range(first, end):
                gain = running[band + 1] - running[band]
                chances[band] = rejection[band]
                if gain != 0:
                    shrunk = math.exp(-abs(gain))
                    reject = rejection[band] * (shrunk if gain > 0 else 1.0)
                    either = reject + (1 - rejection[band]) * (1.0 if gain > 0 else shrunk)
                    chances[band] = reject / either
                    lost += min(gain, 0.0) - math.log(either)
        weights[option] = log_option[option] - lost
        best = max(best, weights[option])
    for option in range(first_option, end_option):
        below = weights[option] - best
        weights[option] = 1.0 if below == 0 else 0.0 if below < -25 else math.exp(below)
    return best


@kernel
def sweep_screens(
    screens: Screens, odds: Odds, band_starts: Ints, option_starts: Ints, options: Ints, band_rows: Bits,
    word_starts: Ints, row_starts: Ints, gains: Floats, fails: Bools, rng: np.random.Generator,
) -> None:  # fmt: skip
    """Move every conjunction of every person in place, and mark in `fails` the rows that none of them passes.

    `band_rows[word, band]` holds the rows that have the band. Its last column holds all of the word's rows.
    """
    people, conjunctions, attributes = screens.picks.shape
    bands, most_words = len(odds.rejection[0]), 1
    for person in range(people):
        most_words = max(most_words, word_starts[person + 1] - word_starts[person])
    matched = np.empty((conjunctions, most_words), np.uint64)
    after = np.empty((attributes + 1, most_words), np.uint64)
    uncovered, deciding, before = np.empty(most_words, np.uint64), after[attributes].copy(), after[attributes].copy()
    running, chances, weights = np.empty(bands + 1), np.empty(bands), np.empty(len(options))
    sizes, tops = np.empty(attributes), np.empty(attributes)
    fresh_picks, fresh_rejected = screens.picks[0, 0].copy(), screens.rejected[0, 0].copy()

    for person in range(people):
        first_word, first_row, segment = word_starts[person], row_starts[person], screens.segment[person]
        words, active = word_starts[person + 1] - first_word, screens.active[person]
        log_option, rejection = odds.log_option[segment], odds.rejection[segment]
        for slot in range(conjunctions):
            for word in range(words):
                rows = _passing(screens.rejected[person, slot], 0, bands, band_rows, first_word + word)
                matched[slot, word] = rows if active[slot] else _NO_ROWS

        for slot in range(conjunctions):
            picks, rejected = screens.picks[person, slot], screens.rejected[person, slot]
            others, current = 0, 0.0
            for other in range(conjunctions):
                others += other != slot and active[other]
            for word in range(words):
                uncovered[word] = band_rows[first_word + word, bands]
                for other in range(conjunctions):
                    if other != slot:
                        uncovered[word] &= ~matched[other, word]
                current += _sum_over(uncovered[word] & matched[slot, word], gains, first_row + 64 * word)

            # Birth, death or replacement, proposed from the prior and so accepted on the likelihood alone.
            in_use = 1 / (1 + math.exp(odds.log_active[segment, others] - odds.log_active[segment, others + 1]))
            born, gain = rng.random() < in_use, 0.0
            if born:
                _from_prior(odds, segment, band_starts, option_starts, options, fresh_picks, fresh_rejected, rng)
                for word in range(words):
                    rows = _passing(fresh_rejected, 0, bands, band_rows, first_word + word)
                    gain += _sum_over(uncovered[word] & rows, gains, first_row + 64 * word)
            if gain >= current or rng.random() < math.exp(gain - current):
                active[slot] = born
                if born:
                    for attribute in range(attributes):
                        picks[attribute] = fresh_picks[attribute]
                    for band in range(bands):
                        rejected[band] = fresh_rejected[band]
            if not active[slot]:
                for word in range(words):
                    matched[slot, word] = _NO_ROWS
                continue

            # Each attribute in turn, given the others.
            for word in range(words):
                before[word] = after[attributes, word] = uncovered[word]
                for attribute in range(attributes - 1, 0, -1):
                    first, end = band_starts[attribute], band_starts[attribute + 1]
                    rows = _passing(rejected, first, end, band_rows, first_word + word)
                    after[attribute, word] = after[attribute + 1, word] & rows
            size = 0
            for attribute in range(attributes):
                first, end = band_starts[attribute], band_starts[attribute + 1]
                unused, end_option = option_starts[attribute], option_starts[attribute + 1]
                for word in range(words):
                    deciding[word] = before[word] & after[attribute + 1, word]
                _weigh(
                    first, end, unused, end_option, options, log_option, rejection, deciding, words, band_rows,
                    first_word, gains, first_row, running, chances, weights,
                )  # fmt: skip
                picks[attribute] = draw(weights, unused, end_option, rng.random())
                size += picks[attribute] != unused
                _apply(picks[attribute], options, first, end, chances, rejected, rng)
                for word in range(words):
                    before[word] &= _passing(rejected, first, end, band_rows, first_word + word)

            # Swap one condition for any other, which single changes could do only by way of a worse rule.
            if size and rng.random() < _SWAP_CHANCE:
                dropped = int(rng.random() * size)
                for attribute in range(attributes):
                    if picks[attribute] != option_starts[attribute]:
                        if dropped == 0:
                            picks[attribute] = option_starts[attribute]
                            for band in range(band_starts[attribute], band_starts[attribute + 1]):
                                rejected[band] = False
                        dropped -= 1
                for word in range(words):
                    deciding[word] = uncovered[word] & _passing(rejected, 0, bands, band_rows, first_word + word)
                top = -np.inf
                for attribute in range(attributes):
                    unused, end_option = option_starts[attribute], option_starts[attribute + 1]
                    sizes[attribute], tops[attribute] = 0.0, -np.inf
                    if picks[attribute] == unused and end_option > unused + 1:
                        tops[attribute] = -log_option[unused] + _weigh(
                            band_starts[attribute], band_starts[attribute + 1], unused + 1, end_option, options,
                            log_option, rejection, deciding, words, band_rows, first_word, gains, first_row, running,
                            chances, weights,
                        )  # fmt: skip
                        for option in range(unused + 1, end_option):
                            sizes[attribute] += weights[option]
                        top = max(top, tops[attribute])
                for attribute in range(attributes):
                    sizes[attribute] *= math.exp(tops[attribute] - top)
                added = draw(sizes, 0, attributes, rng.random())
                picks[added] = draw(weights, option_starts[added] + 1, option_starts[added + 1], rng.random())
                _apply(picks[added], options, band_starts[added], band_starts[added + 1], chances, rejected, rng)
            for word in range(words):
                matched[slot, word] = _passing(rejected, 0, bands, band_rows, first_word + word)

        for row in range(row_starts[person + 1] - first_row):
            passed = False
            for slot in range(conjunctions):
                passed |= _has(matched[slot], 0, row)
            fails[first_row + row] = not passed


@kernel
def renew_screens(
    screens: Screens, odds: Odds, band_starts: Ints, option_starts: Ints, options: Ints, band_rows: Bits,
    word_starts: Ints, row_starts: Ints, gains: Floats, fails: Bools, rng: np.random.Generator,
) -> None:  # fmt: skip
    """Offer each person a whole new segment and screen from the prior.

    A screen and its segment hold each other in place, so smaller moves seldom carry a person between segments.
    """
    people, conjunctions, attributes = screens.picks.shape
    bands = len(odds.rejection[0])
    active, picks, rejected = screens.active[0].copy(), screens.picks[0].copy(), screens.rejected[0].copy()
    passing = np.empty(len(band_rows), np.uint64)
    for person in range(people):
        first_word, first_row = word_starts[person], row_starts[person]
        segment = draw(odds.shares, 0, len(odds.shares), rng.random())
        wanted = draw(odds.sizes[segment], 0, conjunctions + 1, rng.random())
        for word in range(first_word, word_starts[person + 1]):
            passing[word] = _NO_ROWS
        for slot in range(conjunctions):
            active[slot] = rng.random() * (conjunctions - slot) < wanted
            if active[slot]:
                wanted -= 1
                _from_prior(odds, segment, band_starts, option_starts, options, picks[slot], rejected[slot], rng)
                for word in range(first_word, word_starts[person + 1]):
                    passing[word] |= _passing(rejected[slot], 0, bands, band_rows, word)
        gain = 0.0
        for row in range(row_starts[person + 1] - first_row):
            gain += gains[first_row + row] * (fails[first_row + row] - (1 - _has(passing, first_word, row)))
        if gain > -rng.standard_exponential():
            screens.segment[person] = segment
            for slot in range(conjunctions):
                screens.active[person, slot] = active[slot]
                for attribute in range(attributes):
                    screens.picks[person, slot, attribute] = picks[slot, attribute]
                for band in range(bands):
                    screens.rejected[person, slot, band] = rejected[slot, band]
            for row in range(row_starts[person + 1] - first_row):
                fails[first_row + row] = not _has(passing, first_word, row)
