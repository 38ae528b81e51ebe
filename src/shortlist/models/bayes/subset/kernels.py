"""The compiled sweeps, with each person's answers held as bits. See `SubsetSampler` for the terms."""

import math
from typing import NamedTuple

import numpy as np

from shortlist.runtime.arrays import Bits, Floats, Ints
from shortlist.runtime.bits import popcount
from shortlist.runtime.compiled import kernel, leaf, routine
from shortlist.runtime.lane_math import exp
from shortlist.runtime.lanes import ALL, WIDTH, lanes, total, where

BARRED = -1e9
# Gibbs steps per person in a sweep: enough to revisit most of a rule before the population is drawn again.
_MOVES = 8
# Weights are scaled down by this many logs at a time, until none can have met the ceiling of `exp`.
_RESCALING = 35.0


class State(NamedTuple):
    """Row h of `rules` is person h's number of marks, their allowance, and then the marks.

    `shares` are the population's chances of each mark, of none in each group, and of having and lacking each unit
    of a personal allowance. `rates` are the chances of a yes beyond and within the allowance.
    """

    rules: Ints
    shares: Floats
    rates: Floats


class Setup(NamedTuple):
    """`masks[w, i]` are the answers in word w that mark i hits, and `answers[w]` the noes and the yeses.

    Share i is in the Dirichlet group `groups[i]`. Mark i excludes `rivals[i, 0]:rivals[i, 1]`, and `covers` levels as
    packed bits. With two `shifts`, allowances are personal, and `binomials` are their log multiplicities.
    In a sweep, person h goes through the `heats` with the chance `tempering[h]`.
    """

    word_starts: Ints
    masks: Bits
    answers: Bits
    rivals: Ints
    covers: Ints
    groups: Ints
    prior: Floats
    binomials: Floats
    shifts: int
    marks_accept: bool
    heats: Floats
    tempering: Floats


class _Work(NamedTuple):
    """`evidence` is what lying within the allowance adds to the log likelihood of a no and of a yes.

    `scores` are the log weights of a step's outcomes, and `blocks` is the same memory in lanes.
    """

    log_odds: Floats
    log_allowance: Floats
    evidence: Floats
    scores: Floats
    blocks: Floats
    weights: Floats
    reached: Bits
    saved: Ints


@routine
def _move(setup: Setup, work: _Work, person: int, rule: Ints, heat: float, first: float, second: float) -> None:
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
        _count_hits(row, rule, allowance + shifts, reached)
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


@leaf
def _count_hits(masks: Bits, rule: Ints, most: int, reached: Bits) -> None:
    """`reached[k]` becomes the profiles that at least k of the marks hit, for k up to `most`."""
    reached[0] = ~np.uint64(0)
    for hits in range(1, most + 1):
        reached[hits] = 0
    for held in range(rule[0]):
        mask = masks[rule[2 + held]]
        for hits in range(most, 0, -1):
            reached[hits] |= reached[hits - 1] & mask


@leaf
def _within(setup: Setup, work: _Work, person: int, rule: Ints) -> tuple[int, int, float]:
    """The noes and yeses that lie within the allowance, and the log likelihood up to a constant."""
    noes = yeses = 0
    for word in range(setup.word_starts[person], setup.word_starts[person + 1]):
        _count_hits(setup.masks[word], rule, rule[1] + 1, work.reached)
        noes += popcount(setup.answers[word, 0] & ~work.reached[rule[1] + 1])
        yeses += popcount(setup.answers[word, 1] & ~work.reached[rule[1] + 1])
    return noes, yeses, noes * work.evidence[0] + yeses * work.evidence[1]


@routine
def _temper(setup: Setup, work: _Work, person: int, rule: Ints, rng: np.random.Generator) -> None:
    """Neal's (1996) tempered transition, which joins rules that fit alike but share few conditions."""
    for index in range(len(rule)):
        work.saved[index] = rule[index]
    change, last = 0.0, 1.0
    for heat in setup.heats:
        change, last = change + (heat - last) * _within(setup, work, person, rule)[2], heat
        _move(setup, work, person, rule, heat, rng.random(), rng.random())
    if math.log(rng.random()) >= change + (1 - last) * _within(setup, work, person, rule)[2]:
        for index in range(len(rule)):
            rule[index] = work.saved[index]


@kernel
def draw_shares(groups: Ints, weights: Floats, shares: Floats, rng: np.random.Generator) -> None:
    sums = np.zeros(groups[-1] + 1)
    for index in range(len(shares)):
        # A share of zero would have no logarithm.
        shares[index] = rng.standard_gamma(weights[index]) + 1e-300
        sums[groups[index]] += shares[index]
    for index in range(len(shares)):
        shares[index] /= sums[groups[index]]


@kernel
def advance(
    state: State, setup: Setup, kept: tuple[Ints, Ints, Floats, Floats, Floats], warmup: int, sweeps: int,
    learning: bool, rng: np.random.Generator,
) -> None:  # fmt: skip
    """Run the sweeps in place, keeping draws evenly over them. Without `learning`, the population stays as it is."""
    (rules, shares, rates), (marked, allowances, density, kept_shares, kept_rates) = state, kept
    n_marks, most, count = len(setup.rivals), len(setup.binomials) - 2, len(density)
    blocks = np.full((-(-setup.shifts * n_marks // WIDTH), WIDTH), BARRED, np.float32)
    work = _Work(
        np.empty(n_marks, np.float32), np.empty(most + 2), np.empty(2), blocks.reshape(-1), blocks, blocks.copy(),
        np.empty(most + 3, np.uint64), rules[0].copy(),
    )  # fmt: skip
    all_noes = all_yeses = 0
    for word in range(len(setup.answers)):
        all_noes, all_yeses = all_noes + popcount(setup.answers[word, 0]), all_yeses + popcount(setup.answers[word, 1])
    for sweep in range(-warmup, sweeps):
        for mark in range(n_marks):
            work.log_odds[mark] = math.log(shares[mark] / shares[n_marks + setup.groups[mark]])
        for allowance in range(most + 2):
            work.log_allowance[allowance] = setup.binomials[allowance] + allowance * math.log(shares[-2] / shares[-1])
        work.evidence[0], work.evidence[1] = math.log((1 - rates[1]) / (1 - rates[0])), math.log(rates[1] / rates[0])
        draw, tally, noes, yeses = sweep * count // sweeps, setup.prior.copy(), 0, 0
        keeping = sweep >= 0 and (sweep + 1) * count // sweeps > draw
        for person in range(len(rules)):
            rule = rules[person]
            if rng.random() < setup.tempering[person]:
                _temper(setup, work, person, rule, rng)
            for _ in range(_MOVES):
                _move(setup, work, person, rule, 1.0, rng.random(), rng.random())
            own_noes, own_yeses, fit = _within(setup, work, person, rule)
            noes, yeses = noes + own_noes, yeses + own_yeses
            tally[-2], tally[-1] = tally[-2] + rule[1], tally[-1] + most - rule[1]
            for mark in rule[2 : 2 + rule[0]]:
                tally[mark] += 1
                tally[n_marks + setup.groups[mark]] -= 1
                fit += work.log_odds[mark]
                for byte in range(marked.shape[2] if keeping else 0):
                    marked[draw, person, byte] |= setup.covers[mark, byte]
            if keeping:
                allowances[draw, person], density[draw, person] = rule[1], fit + work.log_allowance[rule[1]]
        if learning:
            for index in range(n_marks, len(shares) - 2):
                tally[index] += len(rules)
            draw_shares(setup.groups, tally, shares, rng)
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
