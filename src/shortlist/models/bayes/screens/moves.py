"""Gibbs and Metropolis moves on each person's disjunction of conjunctions.

The likelihood enters only through `gains`: what each row adds to it by passing the screen rather than failing.
"""

from typing import NamedTuple

import numpy as np

from shortlist.models.bayes.answers import BYTE, WORD
from shortlist.models.bayes.screens.prior import ScreenOdds, log_tilt, size_of
from shortlist.models.bayes.screens.space import ACCEPT, FREE, REJECT, UNUSED, ScreenSpace
from shortlist.runtime.arrays import Floats
from shortlist.runtime.compiled import leaf, routine
from shortlist.runtime.lane_math import YES, Masks, exp, lane_array, log, maximum, minimum, uniform
from shortlist.runtime.lanes import ALL, Lanes, Words, lanes, where, words

_NEVER = -1e9
# Most screens have one conjunction or two, so this many revisions reach each about once in a sweep.
_REVISIONS = 2


class Screens(NamedTuple):
    """Per block and conjunction: whether it is in use, its option for each attribute, and the bands that it rejects.

    `passing` holds the rows that pass, as bits.
    """

    active: Masks
    picks: Masks
    rejected: Masks
    passing: Masks


class Workbench(NamedTuple):
    """What the moves need beside the screens. `band_rows[word, band]` holds the rows that have a band.

    The arrays after it are one chain's working space.
    """

    space: ScreenSpace
    odds: ScreenOdds
    random: Masks
    band_rows: Masks
    picks: Masks
    rejected: Masks
    uncovered: Masks
    deciding: Masks
    after: Masks
    band_gains: Floats
    running: Floats
    chances: Floats
    weights: Floats


def open_screens(space: ScreenSpace, conjunctions: int, blocks: int, n_words: int) -> Screens:
    """Screens of one conjunction, which passes everything."""
    attributes, bands = len(space.band_starts) - 1, space.band_starts[-1]
    shapes = (blocks, conjunctions), (blocks, conjunctions, attributes), (blocks, conjunctions, bands), (n_words,)
    screens = Screens(*(lane_array(*shape, dtype=np.uint32) for shape in shapes))
    screens.active[:, :1], screens.picks[:], screens.passing[:] = YES, space.option_starts[:-1, None], YES
    return screens


def new_workbench(space: ScreenSpace, odds: ScreenOdds, random: Masks, band_rows: Masks, most_words: int) -> Workbench:
    attributes, bands = len(space.band_starts) - 1, space.band_starts[-1]
    shapes = (attributes,), (bands,), (most_words,), (most_words,), (attributes + 1, most_words)
    masks = (lane_array(*shape, dtype=np.uint32) for shape in shapes)
    numbers = (lane_array(count) for count in (bands, bands + 1, bands, len(space.options)))
    return Workbench(space, odds, random, band_rows, *masks, *numbers)


@leaf
def _sum_over(rows: Words, gains: Floats, word: int) -> Lanes:
    own, even, odd = gains[WORD * word :], lanes(0.0), lanes(0.0)
    for first in range(0, min(WORD, len(own)), BYTE):
        for row in range(0, BYTE, 2):
            even = where(rows & (1 << row), even + own[first + row, ALL], even)
            odd = where(rows & (2 << row), odd + own[first + row + 1, ALL], odd)
        rows >>= BYTE
    return even + odd


@leaf
def _unblocked(rejected: Masks, first: int, end: int, band_rows: Masks, word: int) -> Words:
    blocked = words(0)
    for band in range(first, end):
        blocked |= rejected[band, ALL] & band_rows[word, band, ALL]
    return ~blocked


@routine
def _covered(active: Masks, rejected: Masks, without: int, band_rows: Masks, word: int) -> Words:
    """The rows that any conjunction but one passes."""
    covered = words(0)
    for slot in range(len(active)):
        if slot != without:
            covered |= active[slot, ALL] & _unblocked(rejected[slot], 0, rejected.shape[1], band_rows, word)
    return covered


@leaf
def _sum_bands(bench: Workbench, first: int, end: int, gains: Floats, band_rows: Masks) -> None:
    """What each band gains by passing, where it alone decides the rows `deciding`."""
    for band in range(first, end):
        gain = lanes(0.0)
        for word in range(len(band_rows)):
            gain += _sum_over(bench.deciding[word, ALL] & band_rows[word, band, ALL], gains, word)
        bench.band_gains[band, ALL] = gain


@leaf
def _weigh(bench: Workbench, attribute: int) -> None:
    """The log weight of each of an attribute's options, and the chance that a free option rejects each band."""
    space, odds, running, band_gains = bench.space, bench.odds, bench.running, bench.band_gains
    first, end = space.band_starts[attribute], space.band_starts[attribute + 1]
    running[first, ALL] = 0.0
    for band in range(first, end):
        running[band + 1, ALL] = running[band, ALL] + band_gains[band, ALL]
    for option in range(space.option_starts[attribute], space.option_starts[attribute + 1]):
        kind, lost = space.options[option, 0], lanes(0.0)
        within = running[space.options[option, 2], ALL] - running[space.options[option, 1], ALL]
        if kind == REJECT:
            lost = within
        elif kind == ACCEPT:
            lost = running[end, ALL] - within
        elif kind == FREE:
            for band in range(first, end):
                gain = band_gains[band, ALL]
                shrunk = exp(-abs(gain))
                reject = odds.rejection[band] * where(gain > 0, shrunk, 1.0)
                either = reject + (1 - odds.rejection[band]) * where(gain > 0, 1.0, shrunk)
                bench.chances[band, ALL] = reject / either
                lost += minimum(gain, 0.0) - log(either)
        bench.weights[option, ALL] = odds.log_option[option] - lost


@leaf
def _draw_option(weights: Floats, first: int, end: int, random: Masks) -> Words:
    """An option drawn by these log weights, which it overwrites."""
    top = weights[first, ALL]
    for index in range(first + 1, end):
        top = maximum(top, weights[index, ALL])
    summed = lanes(0.0)
    for index in range(first, end):
        summed += exp(weights[index, ALL] - top)
        weights[index, ALL] = summed
    point, drawn = uniform(random) * summed, words(first)
    for index in range(first, end - 1):
        drawn += (weights[index, ALL] < point) & 1
    return drawn


@leaf
def _apply(bench: Workbench, attribute: int, pick: Words, chosen: Words, picks: Masks, rejected: Masks) -> None:
    """Give the `chosen` lanes an option of this attribute."""
    options, starts = bench.space.options, bench.space.option_starts
    picks[attribute, ALL] = where(chosen, pick, picks[attribute, ALL])
    kind = low = high = words(UNUSED)
    for option in range(starts[attribute] + 1, starts[attribute + 1]):
        own = pick == option
        kind = where(own, options[option, 0], kind)
        low, high = where(own, options[option, 1], low), where(own, options[option, 2], high)
    may_be_free = options[starts[attribute + 1] - 1, 0] == FREE
    for band in range(bench.space.band_starts[attribute], bench.space.band_starts[attribute + 1]):
        rejects = ((low <= band) & (high > band)) ^ (kind == ACCEPT)
        if may_be_free:
            rejects &= (kind != FREE) | (uniform(bench.random) < bench.chances[band, ALL])
        rejected[band, ALL] = where(chosen, rejects, rejected[band, ALL])


@leaf
def _propose(bench: Workbench) -> None:
    """Draw the bench's conjunction from the population, with independent attributes."""
    starts = bench.space.option_starts
    for band in range(len(bench.chances)):
        bench.chances[band, ALL] = bench.odds.rejection[band]
    for attribute in range(len(bench.picks)):
        point, pick, summed = uniform(bench.random), words(starts[attribute]), 0.0
        for option in range(starts[attribute], starts[attribute + 1] - 1):
            summed += bench.odds.probabilities[option]
            pick += (point > summed) & 1
        _apply(bench, attribute, pick, words(YES), bench.picks, bench.rejected)


@routine
def _exchange(first: Masks, second: Masks, chosen: Words) -> None:
    for row in range(len(first)):
        change = (first[row, ALL] ^ second[row, ALL]) & chosen
        first[row, ALL] ^= change
        second[row, ALL] ^= change


@routine
def _uncover(bench: Workbench, active: Masks, rejected: Masks, slot: int, band_rows: Masks) -> None:
    for word in range(len(band_rows)):
        bench.uncovered[word, ALL] = band_rows[word, -1, ALL] & ~_covered(active, rejected, slot, band_rows, word)


@routine
def _gain_of(bench: Workbench, picks: Masks, rejected: Masks, gains: Floats, band_rows: Masks) -> Lanes:
    gain = log_tilt(bench.odds, size_of(bench.space, picks))
    for word in range(len(band_rows)):
        rows = bench.uncovered[word, ALL] & _unblocked(rejected, 0, len(rejected), band_rows, word)
        gain += _sum_over(rows, gains, word)
    return gain


@routine
def _replace(
    bench: Workbench, active: Masks, picks: Masks, rejected: Masks, slot: int, gains: Floats, band_rows: Masks
) -> None:
    """Birth, death or replacement of one conjunction, proposed with independent attributes."""
    _uncover(bench, active, rejected, slot, band_rows)
    others, in_use = words(0), lanes(0.0)
    for other in range(len(active)):
        others += active[other, ALL] & (other != slot) * 1
    for count in range(len(active)):
        # The prior of a number of conjunctions is spread over the ways to place them in the slots.
        more, same = bench.odds.counts[count + 1] * (count + 1), bench.odds.counts[count] * (len(active) - count)
        in_use = where(others == count, more / (more + same), in_use)
    _propose(bench)
    born = uniform(bench.random) < in_use
    gain = where(born, _gain_of(bench, bench.picks, bench.rejected, gains, band_rows), 0.0)
    gain -= where(active[slot, ALL], _gain_of(bench, picks[slot], rejected[slot], gains, band_rows), 0.0)
    accepted = log(uniform(bench.random)) < gain
    active[slot, ALL] = where(accepted, born, active[slot, ALL])
    _exchange(picks[slot], bench.picks, accepted)
    _exchange(rejected[slot], bench.rejected, accepted)


@routine
def _trade_slots(active: Masks, picks: Masks, rejected: Masks, first: int, second: int, chosen: Words) -> None:
    _exchange(active[first : first + 1], active[second:], chosen)
    _exchange(picks[first], picks[second], chosen)
    _exchange(rejected[first], rejected[second], chosen)


@routine
def _bring_forward(active: Masks, picks: Masks, rejected: Masks, random: Masks) -> None:
    """Put one of the conjunctions in use, at random, in the first slot, so that no lane's work on it is wasted."""
    seen = where(active[0, ALL], 1.0, 0.0)
    for slot in range(1, len(active)):
        seen += where(active[slot, ALL], 1.0, 0.0)
        _trade_slots(active, picks, rejected, 0, slot, active[slot, ALL] & (uniform(random) * seen < 1.0))


@routine
def _revise(bench: Workbench, picks: Masks, rejected: Masks, gains: Floats, band_rows: Masks) -> None:
    """Redraw each attribute's option in turn, given the others."""
    starts, attributes, after = bench.space.band_starts, len(picks), bench.after
    for word in range(len(band_rows)):
        after[attributes, word, ALL] = after[0, word, ALL] = bench.uncovered[word, ALL]
        for attribute in range(attributes - 1, 0, -1):
            rows = _unblocked(rejected, starts[attribute], starts[attribute + 1], band_rows, word)
            after[attribute, word, ALL] = after[attribute + 1, word, ALL] & rows
    before, size = after[0], size_of(bench.space, picks)
    for attribute in range(attributes):
        for word in range(len(band_rows)):
            bench.deciding[word, ALL] = before[word, ALL] & after[attribute + 1, word, ALL]
        _sum_bands(bench, starts[attribute], starts[attribute + 1], gains, band_rows)
        unused = bench.space.option_starts[attribute]
        size -= where(picks[attribute, ALL] != unused, 1.0, 0.0)
        _weigh(bench, attribute)
        bench.weights[unused, ALL] -= log_tilt(bench.odds, size + 1.0) - log_tilt(bench.odds, size)
        pick = _draw_option(bench.weights, unused, bench.space.option_starts[attribute + 1], bench.random)
        _apply(bench, attribute, pick, words(YES), picks, rejected)
        size += where(picks[attribute, ALL] != unused, 1.0, 0.0)
        for word in range(len(band_rows)):
            before[word, ALL] &= _unblocked(rejected, starts[attribute], starts[attribute + 1], band_rows, word)


@routine
def _swap(bench: Workbench, picks: Masks, rejected: Masks, gains: Floats, band_rows: Masks) -> None:
    """Swap one condition for any other, which single changes could do only by way of a worse rule."""
    starts, size, dropped = bench.space.option_starts, lanes(0.0), words(len(picks))
    for attribute in range(len(picks)):
        used = picks[attribute, ALL] != starts[attribute]
        size += where(used, 1.0, 0.0)
        dropped = where(used & (uniform(bench.random) * size < 1.0), attribute, dropped)
    for attribute in range(len(picks)):
        picks[attribute, ALL] = where(dropped == attribute, starts[attribute], picks[attribute, ALL])
        for band in range(bench.space.band_starts[attribute], bench.space.band_starts[attribute + 1]):
            rejected[band, ALL] &= dropped != attribute
    for word in range(len(band_rows)):
        bench.deciding[word, ALL] = bench.uncovered[word, ALL] & _unblocked(rejected, 0, len(rejected), band_rows, word)
    _sum_bands(bench, 0, len(rejected), gains, band_rows)
    for attribute in range(len(picks)):
        _weigh(bench, attribute)
        unused = starts[attribute]
        shift = where(picks[attribute, ALL] == unused, -bench.odds.log_option[unused], _NEVER)
        for option in range(unused + 1, starts[attribute + 1]):
            bench.weights[option, ALL] += shift
        bench.weights[unused, ALL] = _NEVER
    pick = _draw_option(bench.weights, 0, len(bench.weights), bench.random)
    for attribute in range(len(picks)):
        chosen = (size > 0) & (pick >= starts[attribute]) & (pick < starts[attribute + 1])
        _apply(bench, attribute, pick, chosen, picks, rejected)


@routine
def move_screens(screens: Screens, bench: Workbench, block: int, gains: Floats, first_word: int, end_word: int) -> None:
    """`gains` has a number for each of the block's rows, and on to the end of their last byte."""
    active, picks, rejected = screens.active[block], screens.picks[block], screens.rejected[block]
    band_rows, random = bench.band_rows[first_word:end_word], bench.random
    # The prior treats the slots alike, so undo what `_bring_forward` did to them.
    for slot in range(1, len(active)):
        point = uniform(random) * (slot + 1)
        for other in range(slot):
            _trade_slots(active, picks, rejected, other, slot, (point > other) & (point <= other + 1))
    for slot in range(len(active)):
        _replace(bench, active, picks, rejected, slot, gains, band_rows)
    for _ in range(_REVISIONS):
        _bring_forward(active, picks, rejected, random)
        _uncover(bench, active, rejected, 0, band_rows)
        _revise(bench, picks[0], rejected[0], gains, band_rows)
        _swap(bench, picks[0], rejected[0], gains, band_rows)
    for word in range(len(band_rows)):
        screens.passing[first_word + word, ALL] = _covered(active, rejected, -1, band_rows, word)


@routine
def pack_screens(active: Masks, rejected: Masks, out: Masks) -> None:
    """The rejected bands as bits. One more band stands for every product, and an unused conjunction rejects all."""
    for slot in range(len(out)):
        for word in range(out.shape[1]):
            bits = ~active[slot, ALL]
            for band in range(WORD * word, min(WORD * word + WORD, rejected.shape[1])):
                bits |= rejected[slot, band, ALL] & (1 << band % WORD)
            out[slot, word, ALL] = bits
