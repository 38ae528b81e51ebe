"""The compiled sweeps, and questions put to their draws. See `SubsetSampler` for the terms."""

import math

import numpy as np

from shortlist.models.bayes.subset.collapsed import draw_allowances, draw_group
from shortlist.models.bayes.subset.state import (
    BARRED,
    Setup,
    State,
    Work,
    copy,
    count_hits,
    log_bound,
    marked_attributes,
    weigh_allowances,
)
from shortlist.runtime.arrays import Floats, Ints
from shortlist.runtime.bits import popcount
from shortlist.runtime.compiled import kernel, leaf, routine
from shortlist.runtime.lane_math import exp
from shortlist.runtime.lanes import ALL, WIDTH, lanes, total, where

# Gibbs steps per person in a sweep: enough to revisit most of a rule before the population is drawn again.
_MOVES = 4
# The part of the warm-up in which the population is learned too.
_LEARNING_PART = 0.75
# Weights are scaled down by this many logs at a time, until none can have met the ceiling of `exp`.
_RESCALING = 35.0


@leaf
def _swap(setup: Setup, work: Work, person: int, rule: Ints, heat: float, first: float, second: float) -> None:
    """Take away one mark or none, then draw one to add or none: a birth, a death or a swap in one Gibbs step.

    With two `shifts`, a mark may take one unit of the allowance away with it, or bring one. The likelihood is raised
    to the power `heat`. `first` and `second` are uniform.
    """
    shifts, scores, reached, n_marks = setup.shifts, work.scores, work.reached, len(work.log_odds)
    pick = int(first * (shifts * rule[0] + 1))
    leaving, shift = pick >> (shifts - 1), pick & (shifts - 1)
    if leaving < rule[0]:
        if shift > rule[1]:
            return
        rule[0], rule[1], rule[2 + leaving] = rule[0] - 1, rule[1] - shift, rule[1 + rule[0]]
    count, allowance = rule[0], rule[1]
    per_no, per_yes = np.float32(heat * work.evidence[0]), np.float32(heat * work.evidence[1])
    for shift in range(shifts):
        out, raised = scores[shift * n_marks :], work.log_allowance[allowance + shift] - work.log_allowance[allowance]
        for mark in range(n_marks):
            out[mark] = work.log_odds[mark] + np.float32(raised)
    for word in range(setup.word_starts[person], setup.word_starts[person + 1]):
        row = setup.masks[word]
        count_hits(row, rule, allowance + shifts, reached)
        for shift in range(shifts):
            edge, out = reached[allowance + shift] & ~reached[allowance + shift + 1], scores[shift * n_marks :]
            noes, yeses = edge & setup.answers[word, 0], edge & setup.answers[word, 1]
            gained = np.float32(shift * (popcount(noes) * per_no + popcount(yeses) * per_yes))
            for mark in range(n_marks):
                lost = np.float32(np.int32(popcount(row[mark] & noes))) * per_no
                out[mark] += gained - lost - np.float32(np.int32(popcount(row[mark] & yeses))) * per_yes
    for held in rule[2 : 2 + count]:
        for mark in range(setup.rivals[held, 0], setup.rivals[held, 1]):
            scores[mark] = scores[(shifts - 1) * n_marks + mark] = BARRED

    blocks, weights, scale, summed = work.blocks, work.weights, -_RESCALING, math.inf
    while summed > math.exp(_RESCALING):
        scale, sums = scale + _RESCALING, lanes(0.0)
        for block in range(len(blocks)):
            weights[block, ALL] = where(blocks[block, ALL] > BARRED / 2, exp(blocks[block, ALL] - scale), 0.0)
            sums += weights[block, ALL]
        summed = total(sums)
    # Each outcome is weighed by the chance that it would pick this same step back.
    point = second * (summed + (math.exp(-scale) if scale else 1.0) * (1 + shifts / (shifts * count + 1)))
    for index in range(shifts * n_marks if point < summed else 0):
        point -= weights[index // WIDTH, index % WIDTH]
        if point < 0:
            shift = index >= n_marks
            rule[0], rule[1], rule[2 + count] = count + 1, allowance + shift, index - n_marks * shift
            return


@routine
def _move(setup: Setup, work: Work, person: int, rule: Ints, heats: Floats, rng: np.random.Generator) -> float:
    """A step at each heat. It knows nothing of the limits on a rule, so a Metropolis test corrects for them.

    Returns the log odds of keeping them all as Neal's (1996) tempered transition.
    """
    limits, change, last = _log_limits(setup, work, rule), 0.0, 1.0
    for heat in heats:
        if heat != last:
            change, last = change + (heat - last) * _within(setup, work, person, rule)[2], heat
        copy(rule, work.last)
        _swap(setup, work, person, rule, heat, rng.random(), rng.random())
        offered = _log_limits(setup, work, rule)
        if offered < limits and math.log(rng.random()) >= offered - limits:
            copy(work.last, rule)
        else:
            limits = offered
    return change if last == 1 else change + (1 - last) * _within(setup, work, person, rule)[2]


@leaf
def _log_limits(setup: Setup, work: Work, rule: Ints) -> float:
    marked, _, too_many = marked_attributes(setup, work, rule, 0)
    return BARRED if too_many else log_bound(setup, work, marked, rule[1])


@leaf
def _within(setup: Setup, work: Work, person: int, rule: Ints) -> tuple[int, int, float]:
    """The noes and yeses that lie within the allowance, and the log likelihood up to a constant."""
    noes = yeses = 0
    for word in range(setup.word_starts[person], setup.word_starts[person + 1]):
        count_hits(setup.masks[word], rule, rule[1] + 1, work.reached)
        noes += popcount(setup.answers[word, 0] & ~work.reached[rule[1] + 1])
        yeses += popcount(setup.answers[word, 1] & ~work.reached[rule[1] + 1])
    return noes, yeses, noes * work.evidence[0] + yeses * work.evidence[1]


@routine
def _move_people(setup: Setup, work: Work, rules: Ints, plain: Floats, rng: np.random.Generator) -> None:
    """Tempering joins rules that fit alike but share few conditions. `plain` is a heat of 1 for each other step."""
    for person in range(len(rules)):
        rule = rules[person]
        if rng.random() < setup.tempering[person]:
            copy(rule, work.saved)
            if _move(setup, work, person, rule, setup.heats, rng) <= math.log(rng.random()):
                copy(work.saved, rule)
        _move(setup, work, person, rule, plain, rng)


@kernel
def advance(
    state: State, setup: Setup, kept: tuple[Ints, Ints, Floats, Floats, Floats], warmup: int, sweeps: int,
    learning: bool, rng: np.random.Generator,
) -> None:  # fmt: skip
    """Run the sweeps in place, keeping draws evenly over them. Without `learning`, the population stays as it is."""
    (rules, shares, rates), (marked, allowances, density, kept_shares, kept_rates) = state, kept
    n_marks, most, count = len(setup.rivals), len(setup.binomials) - 2, len(density)
    blocks = np.full((-(-setup.shifts * n_marks // WIDTH), WIDTH), BARRED, np.float32)
    n_attributes = len(setup.most_marks)
    work = Work(
        np.empty(n_marks, np.float32), np.empty(most + 2), np.empty(n_attributes + 1), np.empty(2), blocks.reshape(-1),
        blocks, blocks.copy(), np.empty(most + 3, np.uint64), rules[0].copy(), rules[0].copy(),
        np.zeros(n_attributes, np.int64),
    )  # fmt: skip
    all_noes = all_yeses = 0
    for word in range(len(setup.answers)):
        all_noes, all_yeses = all_noes + popcount(setup.answers[word, 0]), all_yeses + popcount(setup.answers[word, 1])
    for sweep in range(-warmup, sweeps):
        # People find their rules first. Shares that were free at once could make every profile pass, or every one fail,
        # and from there no answer would favour any rule.
        learns = learning and sweep >= -warmup * _LEARNING_PART
        work.evidence[0], work.evidence[1] = math.log((1 - rates[1]) / (1 - rates[0])), math.log(rates[1] / rates[0])
        weigh_allowances(setup, work, math.log(shares[-2] / shares[-1]))
        for mark in range(n_marks if learns else 0):
            if setup.rivals[mark, 0] == mark:
                draw_group(state, setup, work, mark, rng)
        if learns and setup.shifts == 2:
            draw_allowances(state, setup, work, rng)
        for mark in range(n_marks):
            work.log_odds[mark] = math.log(shares[mark] / shares[n_marks + setup.groups[mark]])
        draw, noes, yeses = sweep * count // sweeps, 0, 0
        keeping = sweep >= 0 and (sweep + 1) * count // sweeps > draw
        _move_people(setup, work, rules, np.ones(_MOVES), rng)
        for person in range(len(rules)):
            rule = rules[person]
            own_noes, own_yeses, fit = _within(setup, work, person, rule)
            noes, yeses = noes + own_noes, yeses + own_yeses
            for mark in rule[2 : 2 + rule[0]]:
                fit += work.log_odds[mark]
                for byte in range(marked.shape[2] if keeping else 0):
                    marked[draw, person, byte] |= setup.covers[mark, byte]
            if keeping:
                fit += _log_limits(setup, work, rule)
                allowances[draw, person], density[draw, person] = rule[1], fit + work.log_allowance[rule[1]]
        if learns:
            beyond, within = rng.beta(1 + all_yeses - yeses, 1 + all_noes - noes), rng.beta(1 + yeses, 1 + noes)
            # Passing must raise the chance of a yes, or a disjunction could pose as a conjunction.
            if (beyond > within) == setup.marks_accept:
                rates[0], rates[1] = beyond, within
        if keeping:
            kept_rates[draw, 0], kept_rates[draw, 1] = rates[0], rates[1]
            for index in range(len(shares)):
                kept_shares[draw, index] = shares[index]


@kernel
def add_probabilities(
    marked: Ints, allowances: Ints, rates: Floats, codes: Ints, draws: Ints, row_person: Ints, row_profile: Ints,
    out: Floats,
) -> None:  # fmt: skip
    """Add each row's probability under each of the `draws` to that draw's row of `out`, or to its only row."""
    for place, draw in enumerate(draws):
        summed = out[place % len(out)]
        for row in range(len(row_person)):
            person, profile, hits = row_person[row], row_profile[row], 0
            for attribute in range(codes.shape[1]):
                level = codes[profile, attribute]
                hits += marked[draw, person, level >> 3] >> (7 - (level & 7)) & 1
            summed[row] += rates[draw, int(hits <= allowances[draw, person])]


@kernel
def add_requirements(
    marked: Ints, allowances: Ints, rates: Floats, starts: Ints, marks_accept: bool, weights: Floats,
    unacceptable: Floats, must_have: Floats,
) -> None:  # fmt: skip
    """Add up, by draw and level, who would consider no product with the level, and who none without it."""
    bits, best, attributes = np.empty(starts[-1], np.int64), np.empty(len(starts) - 1, np.int64), range(len(starts) - 1)
    for draw in range(len(marked)):
        for person in range(len(weights)):
            hits = 0
            for attribute in attributes:
                held = 0
                for level in range(starts[attribute], starts[attribute + 1]):
                    bits[level] = marked[draw, person, level >> 3] >> (7 - (level & 7)) & 1
                    held += bits[level]
                best[attribute] = held > 0 if marks_accept else held == starts[attribute + 1] - starts[attribute]
                hits += best[attribute]
            for attribute in attributes:
                first, end, spare = starts[attribute], starts[attribute + 1], allowances[draw, person] - hits
                acceptable = last = 0
                for level in range(first, end):
                    if rates[draw, int(bits[level] - best[attribute] <= spare)] < 0.5:
                        unacceptable[draw, level] += weights[person]
                    else:
                        acceptable, last = acceptable + 1, level
                must_have[draw, last] += weights[person] * (acceptable == 1 < end - first)
