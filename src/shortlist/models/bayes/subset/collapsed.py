"""Draws of the population's shares with one part of everyone's rule summed out, and then of that part.

A dozen answers say little about any one mark. A share that is drawn given the marks, and marks given the share, then
creep along together for thousands of sweeps.
"""

import math

import numpy as np

from shortlist.models.bayes.subset.state import (
    BARRED,
    Setup,
    State,
    Work,
    count_hits,
    log_bound,
    marked_attributes,
    weigh_allowances,
    worth,
)
from shortlist.runtime.arrays import Floats, Ints
from shortlist.runtime.compiled import allocating, leaf, routine

# A share of zero would have no logarithm.
_SMALLEST = 1e-300
# Pairs of options that trade shares in a sweep. A Gibbs draw of the whole group sees to the rest.
_MOST_PAIRS = 8
# A slice that is this narrow holds only the present value, as far as rounding can tell.
_NARROWEST = 1e-12


@leaf
def _logistic(x: float) -> float:
    return 1 / (1 + math.exp(-x)) + _SMALLEST


@leaf
def _to_weights(logs: Floats) -> None:
    top = BARRED
    for index in range(len(logs)):
        top = max(top, logs[index])
    for index in range(len(logs)):
        logs[index] = math.exp(logs[index] - top) if logs[index] > BARRED / 2 else 0.0


@leaf
def _pick(weights: Floats, uniform: float) -> int:
    point, picked = 0.0, 0
    for index in range(len(weights)):
        point += weights[index]
    point *= uniform
    for index in range(len(weights)):
        # Without a branch, which the processor could not foresee.
        picked, point = max(picked, index * ((weights[index] > 0) & (point >= 0))), point - weights[index]
    return picked


@leaf
def _log_product(rest: Floats, first: Floats, second: Floats, of_first: float, of_second: float) -> float:
    logs, product = 0.0, 1.0
    for person in range(len(rest)):
        product *= rest[person] + of_first * first[person] + of_second * second[person]
        if product < 1e-100:
            logs, product = logs + math.log(product), 1.0
    return logs + math.log(product)


@routine
def _redivide(
    shares: Floats, prior: Floats, fits: Floats, one: int, other: int, barring: float, rng: np.random.Generator
) -> None:
    """Slice sampling of how two options divide their joint share. `fits` is (option, person), and a row to work in.

    With the chance `barring`, a person's other marks would bar the first option, and the rule is drawn again.
    The slice lies on a scale on which the prior is nearly flat, however it piles up at the ends.
    """
    rest, both, power = fits[-1], shares[one] + shares[other], min(prior[one], prior[other])
    for person in range(len(rest)):
        rest[person] = 0.0
    for option in range(len(shares)):
        for person in range(len(rest) if option != one and option != other else 0):
            rest[person] += shares[option] * fits[option, person]
    log_odds, low, high, level = math.log(shares[one] / shares[other]), 0.0, 1.0, math.nan
    start = point = _logistic(power * log_odds)
    while high - low > _NARROWEST:
        first, second = both * _logistic(log_odds), both * _logistic(-log_odds)
        density = prior[one] * math.log(first) + prior[other] * math.log(second)
        density -= math.log(_logistic(power * log_odds) * _logistic(-power * log_odds))
        density += _log_product(rest, fits[one], fits[other], first, second) - len(rest) * math.log1p(-barring * first)
        if math.isnan(level):
            level = density + math.log(rng.random())
        elif density > level:
            shares[one], shares[other] = first + _SMALLEST, second + _SMALLEST
            return
        elif point < start:
            low = point
        else:
            high = point
        point = low + (high - low) * rng.random()
        log_odds = math.log(point / (1 - point)) / power


@routine
def _weigh_options(
    setup: Setup, work: Work, rules: Ints, first: int, weights: Floats, fits: Floats, rng: np.random.Generator
) -> None:
    """Take this group's mark from each rule. `weights` is (person, shift and option), and `fits` sums its shifts."""
    shifts, reached, size, owner = setup.shifts, work.reached, setup.rivals[first, 1] - first, setup.owners[first]
    for person in range(len(rules)):
        rule, own = rules[person], weights[person]
        for held in range(rule[0]):
            if first <= rule[2 + held] < first + size:
                rule[0], rule[2 + held] = rule[0] - 1, rule[1 + rule[0]]
                break
        # An allowance of -1 reads the last of `log_allowance`, which is barred.
        rule[1] -= shifts == 2 and rng.random() < 0.5
        marked, on_owner, _ = marked_attributes(setup, work, rule, owner)
        is_open = on_owner < setup.most_marks[owner]
        for shift in range(shifts):
            allowance, out = rule[1] + shift, own[shift * (size + 1) :]
            alone = work.log_allowance[allowance] + log_bound(setup, work, marked, allowance)
            added = log_bound(setup, work, marked + (on_owner == 0), allowance)
            for option in range(size):
                out[option] = work.log_allowance[allowance] + added if is_open else BARRED
            out[size] = alone
        for word in range(setup.word_starts[person], setup.word_starts[person + 1]):
            row = setup.masks[word]
            count_hits(row, rule, rule[1] + shifts, reached)
            for shift in range(rule[1] < 0, shifts):
                beyond, out = reached[rule[1] + shift + 1], own[shift * (size + 1) :]
                edge, unmarked = reached[rule[1] + shift] & ~beyond, worth(setup, work, word, ~beyond)
                for option in range(size):
                    out[option] += unmarked - worth(setup, work, word, edge & row[first + option])
                out[size] += unmarked
        _to_weights(own)
        for shift in range(shifts):
            for option in range(size + 1):
                fits[option, person] += own[shift * (size + 1) + option]


@routine
def _give_options(
    rules: Ints, first: int, weights: Floats, shares: Floats, prior: Floats, rng: np.random.Generator
) -> None:
    """Draw everyone's option and shift again, and add the options' counts to `prior`."""
    size, shifts = len(shares) - 1, weights.shape[1] // len(shares)
    for person in range(len(rules)):
        rule, own = rules[person], weights[person]
        for shift in range(shifts):
            for option in range(size + 1):
                own[shift * (size + 1) + option] *= shares[option]
        picked = _pick(own, rng.random())
        shift, option = picked > size, picked - (size + 1) * (picked > size)
        rule[1], prior[option] = rule[1] + shift, prior[option] + 1
        if option < size:
            rule[2 + rule[0]] = first + option
            rule[0] += 1


@allocating
def draw_group(state: State, setup: Setup, work: Work, first: int, rng: np.random.Generator) -> None:
    """The shares of the group that begins at this mark. A personal allowance is summed over two neighbours too."""
    rules, shifts, size = state.rules, setup.shifts, setup.rivals[first, 1] - first
    places = first + np.arange(size + 1)
    places[size] = len(setup.rivals) + setup.groups[first]
    shares, prior = np.empty(size + 1), np.empty(size + 1)
    for option in range(size + 1):
        shares[option], prior[option] = state.shares[places[option]], setup.prior[places[option]]
    owner, siblings, barring = setup.owners[first], 0, 1.0
    for mark in range(len(setup.owners)):
        if setup.owners[mark] == owner and not first <= mark < first + size:
            siblings, barring = siblings + 1, barring * state.shares[mark]
    barring *= siblings >= setup.most_marks[owner]
    weights, fits = np.empty((len(rules), shifts * (size + 1))), np.zeros((size + 2, len(rules)))
    _weigh_options(setup, work, rules, first, weights, fits, rng)
    # Neighbouring thresholds stand in for each other, and so does a threshold that few profiles pass for none.
    for _ in range(min(size, _MOST_PAIRS)):
        option = int(rng.random() * size)
        _redivide(shares, prior, fits, option, option + 1 if rng.random() < 0.5 else size, barring, rng)
    _give_options(rules, first, weights, shares, prior, rng)
    if size > 1:
        for option in range(size + 1):
            shares[option] = rng.standard_gamma(prior[option]) + _SMALLEST
    for option in range(size + 1):
        state.shares[places[option]] = shares[option] / shares.sum()


@allocating
def draw_allowances(state: State, setup: Setup, work: Work, rng: np.random.Generator) -> None:
    """The chance of each unit of allowance, by slice sampling under its uniform prior, and then the allowances."""
    rules, count = state.rules, len(setup.binomials) - 1
    fits, marked = np.zeros((len(rules), count)), np.empty(len(rules), np.int64)
    for person in range(len(rules)):
        marked[person] = marked_attributes(setup, work, rules[person], 0)[0]
        for word in range(setup.word_starts[person], setup.word_starts[person + 1]):
            count_hits(setup.masks[word], rules[person], count, work.reached)
            for allowance in range(count):
                fits[person, allowance] += worth(setup, work, word, ~work.reached[allowance + 1])
        for allowance in range(marked[person] - setup.most_needed):
            fits[person, allowance] = BARRED
        _to_weights(fits[person])
    start = point = state.shares[-2]
    low, high, level, odds = 0.0, 1.0, math.nan, np.empty(count)
    while True:
        weigh_allowances(setup, work, math.log(point / (1 - point)))
        for allowance in range(count):
            odds[allowance] = math.exp(work.log_allowance[allowance] - work.log_mass[0])
        density = 0.0
        for person in range(len(rules)):
            summed = 0.0
            for allowance in range(count):
                summed += odds[allowance] * fits[person, allowance]
            density += math.log(summed) + work.log_mass[0] - work.log_mass[marked[person]]
        if math.isnan(level):
            level = density + math.log(rng.random())
        elif density > level or point == start:
            break
        elif point < start:
            low = point
        else:
            high = point
        point = low + (high - low) * rng.random() if high - low > _NARROWEST else start
    state.shares[-2], state.shares[-1] = point, 1 - point
    for person in range(len(rules)):
        for allowance in range(count):
            fits[person, allowance] *= odds[allowance]
        rules[person, 1] = _pick(fits[person], rng.random())
