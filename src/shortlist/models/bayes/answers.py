"""The likelihood of an answer, for sampling and for prediction.

Every answer is one pick among a task's rows and perhaps none: a logit, or with the lapse rate a guess.
A yes or no is a task of one row, and a worst pick is a task whose utilities are negated.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shortlist.data.panel import Panel
from shortlist.runtime.arrays import Floats, Ints, starts_of
from shortlist.runtime.compiled import leaf, routine
from shortlist.runtime.lane_math import Masks, exp, lane_array, log, maximum, multiply, uniform
from shortlist.runtime.lanes import ALL, WIDTH, Lanes, Words, lanes, where

# A person's coefficients are their partworths, and then these two.
PENALTY, LAPSE = -2, -1
# The utility of an option that is not on offer.
ABSENT = -1e4
# Sets of rows and of bands are bits in words of this size.
WORD, BYTE = 32, 8


class Answers(NamedTuple):
    """Respondents in blocks, one to a lane. Block b has the steps `block_starts[b]:block_starts[b + 1]`.

    A step is one task for each lane, with the rows `step_starts[s]:step_starts[s + 1]`. A block's rows are also
    bits, in the words from `word_starts[b]` on. `base` and `none` are `ABSENT` where there is no such option.
    A step's `direction` is -1 for a worst pick. Its `features` already have that sign, and the penalty is given it.
    If everyone has the same profile in each row, the features are held once, in `common`, and `features` has no rows.
    """

    block_starts: Ints
    step_starts: Ints
    word_starts: Ints
    features: Floats
    common: Floats
    base: Floats
    chosen: Floats
    none: Floats
    guess: Floats
    direction: Floats


class Seating(NamedTuple):
    """Where a panel lies in `Answers`: each person's block and lane, and each row's place within its block."""

    block: Ints
    lane: Ints
    row: Ints

    def in_lanes(self, values: Floats) -> Floats:
        """From (person, ...) to (block, ..., lane)."""
        result = lane_array(self.block.max() + 1, *values.shape[1:])
        result[self.block, ..., self.lane] = values
        return result

    def by_person(self, draws: NDArray[Any]) -> NDArray[Any]:
        """From (draw, block, ..., lane) to (person, ..., draw)."""
        return np.ascontiguousarray(np.moveaxis(draws, 0, -1)[self.block, ..., self.lane, :])


def laid_out(data: Panel, profile_features: Floats) -> tuple[Answers, Seating]:
    tasks, counts = data.tasks, np.diff(data.task_starts)
    # People with similar numbers of tasks share a block, which keeps the padding small.
    order = np.argsort(-counts, kind="stable")
    block, lane = np.divmod(np.argsort(order), WIDTH)
    block_starts = starts_of(counts[order[::WIDTH]])
    sizes, widths = np.diff(tasks.starts), np.ones(block_starts[-1], np.int64)
    # The same tasks then line up, in whatever order people saw them.
    place = np.argsort(np.lexsort((tasks.row_profile[tasks.starts[:-1]], -sizes, tasks.person)))
    step = block_starts[block[tasks.person]] + place - data.task_starts[tasks.person]
    np.maximum.at(widths, step, sizes)
    step_starts = starts_of(widths)
    row, row_starts = (
        (step_starts[step] - tasks.starts[:-1])[tasks.row_task] + np.arange(tasks.n_rows),
        step_starts[block_starts],
    )
    row_lane, task_lane = lane[tasks.row_person], lane[tasks.person]

    seat = row - row_starts[block[tasks.row_person]]
    signs, shown = tasks.direction[tasks.row_task], np.zeros((np.diff(row_starts).max(), 2), np.int64)
    shown[seat] = own = np.column_stack([tasks.row_profile, signs])
    common, features = np.zeros((0, profile_features.shape[1]), np.float32), lane_array(0, profile_features.shape[1])
    if tasks.n_rows and (shown[seat] == own).all():
        common = (profile_features[shown[:, 0]] * shown[:, 1:]).astype(np.float32)
    else:
        features = lane_array(step_starts[-1], profile_features.shape[1])
        features[row, :, row_lane] = profile_features[tasks.row_profile] * signs[:, None]
    base, chosen, none, guess, direction = (lane_array(count) for count in [step_starts[-1]] * 2 + [len(widths)] * 3)
    # A padded step offers only none, so its probability is 1.
    base[:], guess[:], direction[:] = ABSENT, 1, 1
    base[row, row_lane], chosen[row, row_lane], direction[step, task_lane] = 0, data.chosen, tasks.direction
    none[step, task_lane], guess[step, task_lane] = np.where(tasks.has_none, 0, ABSENT), 1 / (sizes + tasks.has_none)
    word_starts = starts_of(-(-np.diff(row_starts) // WORD))
    answers = Answers(block_starts, step_starts, word_starts, features, common, base, chosen, none, guess, direction)
    return answers, Seating(block, lane, seat)


@leaf
def _against_none(utility: Lanes, none: Lanes) -> tuple[Lanes, Lanes]:
    """The probabilities of a lone row, and of none."""
    odds = exp(utility - none)
    declined = 1.0 / (1.0 + odds)
    return odds * declined, declined


@leaf
def logit(values: Floats, first: int, end: int, none: Lanes) -> Lanes:
    """Turn one task's utilities into probabilities, in place, and return the probability of none."""
    if end - first == 1:
        values[first, ALL], declined = _against_none(values[first, ALL], none)
        return declined
    top = none
    for row in range(first, end):
        top = maximum(top, values[row, ALL])
    declined = summed = exp(none - top)
    for row in range(first, end):
        values[row, ALL] = exp(values[row, ALL] - top)
        summed += values[row, ALL]
    inverse = 1.0 / summed
    for row in range(first, end):
        values[row, ALL] *= inverse
    return declined * inverse


@leaf
def with_lapses(probability: Lanes, lapse: Lanes, guess: Lanes) -> Lanes:
    return probability + lapse * (guess - probability)


@leaf
def has_bit(bits: Masks, index: int) -> Words:
    return bits[np.uint64(index) // np.uint64(WORD), ALL] & (1 << (index & WORD - 1))


@leaf
def _picked(answers: Answers, step: int, offset: int, values: Floats) -> Lanes:
    """The logit's probability of the answer given. `values` go in as utilities and come out as probabilities."""
    first, end = answers.step_starts[step] - offset, answers.step_starts[step + 1] - offset
    picked = logit(values, first, end, answers.none[step, ALL])
    for row in range(first, end):
        picked = where(answers.chosen[offset + row, ALL] > 0, values[row, ALL], picked)
    return picked


@leaf
def rows_of(answers: Answers, block: int) -> tuple[int, int]:
    """A block's first row, and how many it has."""
    first = answers.step_starts[answers.block_starts[block]]
    return first, answers.step_starts[answers.block_starts[block + 1]] - first


@leaf
def feature(answers: Answers, offset: int, row: int, k: int) -> Lanes:
    return lanes(answers.common[row, k]) if len(answers.common) else answers.features[offset + row, k, ALL]


@routine
def utilities(answers: Answers, block: int, coefficients: Floats, out: Floats) -> None:
    """Each row's utility before the screen."""
    offset, count = rows_of(answers, block)
    if len(answers.common):
        multiply(answers.common[:count], coefficients, out)
        for row in range(count):
            out[row, ALL] += answers.base[offset + row, ALL]
        return
    features = answers.features[offset:]
    # Two rows at a time share each load.
    for row in range(0, count, 2):
        other = min(row + 1, count - 1)
        first, second = answers.base[offset + row, ALL], answers.base[offset + other, ALL]
        for k in range(features.shape[1]):
            first += features[row, k, ALL] * coefficients[k, ALL]
            second += features[other, k, ALL] * coefficients[k, ALL]
        out[row, ALL], out[other, ALL] = first, second


@leaf
def _of_lone_rows(
    answers: Answers, block: int, coefficients: Floats, passing: Masks, values: Floats, slope: Floats
) -> Lanes:
    """`log_likelihood` where each step has one row. Without the loops over rows it takes half as long."""
    (offset, count), first = rows_of(answers, block), answers.block_starts[block]
    chosen, nones, guesses = answers.chosen[offset:], answers.none[first:], answers.guess[first:]
    directions, penalty, lapse = answers.direction[first:], coefficients[PENALTY, ALL], coefficients[LAPSE, ALL]
    summed = by_penalty = by_lapse = lanes(0.0)
    waiting = lanes(1.0)
    for row in range(count):
        failing, guess = where(has_bit(passing, row), 0.0, directions[row, ALL]), guesses[row, ALL]
        taken, declined = _against_none(values[row, ALL] - failing * penalty, nones[row, ALL])
        picked = where(chosen[row, ALL] > 0, taken, declined)
        likelihood = with_lapses(picked, lapse, guess)
        inverse, waiting = 1.0 / likelihood, waiting * likelihood
        values[row, ALL] = own = (1.0 - lapse) * picked * (chosen[row, ALL] - taken) * inverse
        by_penalty, by_lapse = by_penalty - failing * own, by_lapse + (guess - picked) * inverse
        # The product of two likelihoods cannot underflow, so they share a logarithm.
        if row % 2:
            summed, waiting = summed + log(waiting), lanes(1.0)
    slope[PENALTY, ALL], slope[LAPSE, ALL] = by_penalty, by_lapse
    return summed + log(waiting)


@routine
def log_likelihood(
    answers: Answers, block: int, coefficients: Floats, passing: Masks, values: Floats, slope: Floats
) -> Lanes:
    """From the `utilities` in `values`, which become the gradient in them. `slope` gets the penalty's and lapse's."""
    (offset, count), lapse = rows_of(answers, block), coefficients[LAPSE, ALL]
    if count == answers.block_starts[block + 1] - answers.block_starts[block]:
        return _of_lone_rows(answers, block, coefficients, passing, values, slope)
    summed = by_penalty = by_lapse = lanes(0.0)
    for step in range(answers.block_starts[block], answers.block_starts[block + 1]):
        first, end = answers.step_starts[step] - offset, answers.step_starts[step + 1] - offset
        penalty = answers.direction[step, ALL] * coefficients[PENALTY, ALL]
        for row in range(first, end):
            values[row, ALL] -= where(has_bit(passing, row), 0.0, penalty)
        picked, guess = _picked(answers, step, offset, values), answers.guess[step, ALL]
        likelihood = with_lapses(picked, lapse, guess)
        summed += log(likelihood)
        inverse = 1.0 / likelihood
        by_lapse += (guess - picked) * inverse
        attentive = (1.0 - lapse) * picked * inverse
        for row in range(first, end):
            values[row, ALL] = attentive * (answers.chosen[offset + row, ALL] - values[row, ALL])
            by_penalty -= answers.direction[step, ALL] * where(has_bit(passing, row), 0.0, values[row, ALL])
    slope[PENALTY, ALL], slope[LAPSE, ALL] = by_penalty, by_lapse
    return summed


@routine
def partworth_slopes(answers: Answers, block: int, values: Floats, slope: Floats) -> None:
    """Carry the gradient in the utilities back to the partworths."""
    offset, count = rows_of(answers, block)
    if len(answers.common):
        multiply(answers.common[:count].T, values, slope)
        return
    features = answers.features[offset:]
    width = features.shape[1]
    for k in range(0, width, 2):
        other = min(k + 1, width - 1)
        first = second = lanes(0.0)
        for row in range(count):
            first += features[row, k, ALL] * values[row, ALL]
            second += features[row, other, ALL] * values[row, ALL]
        slope[k, ALL], slope[other, ALL] = first, second


@routine
def pass_gains(
    answers: Answers, block: int, coefficients: Floats, passing: Masks, values: Floats, random: Masks
) -> None:
    """Turn the `utilities` in `values` into what each row adds to the log likelihood by passing the screen.

    A choice couples its rows through the logit's denominator. An exponential auxiliary variable uncouples them.
    """
    offset, lapse = rows_of(answers, block)[0], coefficients[LAPSE, ALL]
    for step in range(answers.block_starts[block], answers.block_starts[block + 1]):
        first, end = answers.step_starts[step] - offset, answers.step_starts[step + 1] - offset
        guess, penalty = answers.guess[step, ALL], answers.direction[step, ALL] * coefficients[PENALTY, ALL]
        if end - first == 1:
            utility = values[first, ALL]
            if_passed = with_lapses(_picked(answers, step, offset, values), lapse, guess)
            values[first, ALL] = utility - penalty
            values[first, ALL] = log(if_passed / with_lapses(_picked(answers, step, offset, values), lapse, guess))
            continue
        for row in range(first, end):
            values[row, ALL] -= where(has_bit(passing, row), 0.0, penalty)
        picked = _picked(answers, step, offset, values)
        attentive = uniform(random) * with_lapses(picked, lapse, guess) >= lapse * guess
        wait, kept = -log(uniform(random)), exp(-penalty)
        for row in range(first, end):
            rivalry = values[row, ALL] * (1.0 - kept) / where(has_bit(passing, row), 1.0, kept)
            values[row, ALL] = where(attentive, penalty * answers.chosen[offset + row, ALL] - wait * rivalry, 0.0)
