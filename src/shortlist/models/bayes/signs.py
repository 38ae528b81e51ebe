"""The signs of q-compensatory partworths, which cannot pass through zero and so are drawn apart from their sizes."""

import math

import numpy as np

from shortlist.models.bayes.answers import Answers, feature, log_likelihood, rows_of, utilities
from shortlist.models.bayes.likelihood import Likelihood, evaluate
from shortlist.models.bayes.people import People, take
from shortlist.runtime.arrays import Floats, Ints
from shortlist.runtime.compiled import allocating, leaf
from shortlist.runtime.lane_math import YES, Masks, exp, log, uniform
from shortlist.runtime.lanes import ALL, WIDTH, Lanes, lanes, total, where, words

# Halvings that place a chance's mode well within its standard error.
_HALVINGS = 10


@leaf
def _reflected(chance: float, for_plus: Floats, rng: np.random.Generator) -> float:
    """A Metropolis step to the far side of the mode of the chance of a plus, with everyone's sign summed out.

    `for_plus` is each person's likelihood under a plus, as a share of that under either sign.
    """
    mode = 0.5
    for halving in range(_HALVINGS):
        slope = lanes(0.0)
        for block in range(len(for_plus)):
            lean = 2.0 * for_plus[block, ALL] - 1.0
            slope += lean / (1.0 + lean * (2 * mode - 1))
        mode += math.copysign(0.25 / 2**halving, total(slope))
    offered, gain = 2 * mode - chance, lanes(0.0)
    if not 0 < offered < 1:
        return chance
    for block in range(len(for_plus)):
        plus = for_plus[block, ALL]
        gain += log((plus * offered + (1.0 - plus) * (1 - offered)) / (plus * chance + (1.0 - plus) * (1 - chance)))
    return offered if math.log(rng.random()) < total(gain) else chance


@leaf
def _flip(answers: Answers, block: int, place: int, coefficient: Lanes, worths: Floats, out: Floats) -> None:
    """A block's utilities once the coefficient at this place has changed its sign."""
    offset, count = rows_of(answers, block)
    for row in range(count):
        out[row, ALL] = worths[row, ALL] - 2.0 * coefficient * feature(answers, offset, row, place)


@allocating
def draw_signs(
    likelihood: Likelihood, people: People, passing: Masks, signed: Ints, chances: Floats, tally: Floats,
    learning: bool, random: Masks, rng: np.random.Generator,
) -> None:  # fmt: skip
    """Each `signed` parameter's chances, and then everyone's sign. `chances` and `tally` have (minus, plus) for each.

    Where a design barely tells directions apart, the chances lie along a ridge, which plain Gibbs steps only
    diffuse along. A sign changes no importance, so the coefficients need no new compression.
    """
    answers, blocks = likelihood.answers, len(people.signs)
    coefficients = np.empty((blocks, len(likelihood.coefficients), WIDTH), np.float32)
    worths = np.empty((blocks, len(likelihood.values), WIDTH), np.float32)
    fits = np.empty((3, blocks, WIDTH), np.float32)
    current, flipped, for_plus = fits[0], fits[1], fits[2]
    for block in range(blocks):
        current[block, ALL] = evaluate(likelihood, block, people.parameters[block], people.signs[block], passing, False)
        take(likelihood.coefficients, coefficients[block], words(YES))
        utilities(answers, block, coefficients[block], worths[block])
    for index in range(len(signed)):
        k, place = signed[index], likelihood.link.places[signed[index]]
        for block in range(blocks):
            own, screen = coefficients[block], passing[answers.word_starts[block] :]
            _flip(answers, block, place, own[place, ALL], worths[block], likelihood.values)
            flipped[block, ALL] = log_likelihood(answers, block, own, screen, likelihood.values, likelihood.slope)
            against = people.signs[block, k, ALL] * (flipped[block, ALL] - current[block, ALL])
            for_plus[block, ALL] = where(people.regressors[block, 0, ALL] > 0, 1.0 / (1.0 + exp(against)), 0.5)
        chance = _reflected(chances[2 * index + 1], for_plus, rng) if learning else chances[2 * index + 1]
        chances[2 * index], chances[2 * index + 1] = 1 - chance, chance
        for block in range(blocks):
            plus, minus = for_plus[block, ALL] * chance, (1.0 - for_plus[block, ALL]) * (1 - chance)
            sign, present = where(uniform(random) * (plus + minus) < plus, 1.0, -1.0), people.regressors[block, 0, ALL]
            changed = sign * people.signs[block, k, ALL] < 0
            current[block, ALL] = where(changed, flipped[block, ALL], current[block, ALL])
            turned = where(changed, coefficients[block, place, ALL], 0.0)
            _flip(answers, block, place, turned, worths[block], worths[block])
            people.signs[block, k, ALL] = sign
            tally[2 * index, ALL] += where(sign < 0, present, 0.0)
            tally[2 * index + 1, ALL] += where(sign > 0, present, 0.0)
