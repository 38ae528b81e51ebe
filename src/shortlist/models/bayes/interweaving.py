"""The population's second update in a sweep: a Hamiltonian move that carries the people along with it.

The Gibbs update mixes well where answers say much about each person, and this one where they say little
(Yu and Meng 2011).
"""

import math

import numpy as np

from shortlist.models.bayes.likelihood import Likelihood, evaluate
from shortlist.models.bayes.linear import cholesky, inverse_root, solve_lower, solve_upper
from shortlist.models.bayes.people import (
    ACCEPTANCE,
    ADAPTATION_RATE,
    JITTER,
    LEAPFROG_STEPS,
    LONGEST_STEP,
    People,
    take,
)
from shortlist.models.bayes.population import Population, Prior, compose_covariance, expect
from shortlist.runtime.arrays import Floats
from shortlist.runtime.compiled import allocating, routine
from shortlist.runtime.lane_math import YES, Masks
from shortlist.runtime.lanes import ALL, lanes, total, words


@routine
def _log_likelihood(
    likelihood: Likelihood, people: People, passing: Masks, centre: Floats, values: Floats, noise: Floats,
    moved: Floats, sums: Floats, gradient: Floats,
) -> float:  # fmt: skip
    """Of the population's values, whose last row is the spread. Everyone's parameters under them go to `moved`."""
    last, size, summed = len(values) - 1, len(centre), 0.0
    for block in range(len(moved)):
        regressors, own = people.regressors[block], moved[block]
        expect(centre, values, last, regressors, own)
        for k in range(size):
            own[k, ALL] += values[last, k] * noise[block, k, ALL]
        summed += total(evaluate(likelihood, block, own, people.signs[block], passing, True))
        for k in range(size):
            for row in range(last):
                sums[row, k, ALL] += likelihood.gradient[k, ALL] * regressors[row, ALL]
            sums[last, k, ALL] += likelihood.gradient[k, ALL] * noise[block, k, ALL]
    for row in range(len(values)):
        for k in range(size):
            gradient[row, k] = total(sums[row, k, ALL])
            sums[row, k, ALL] = lanes(0.0)
    return summed


@routine
def _log_prior(values: Floats, scales: Floats, freedom: float, wishart_rates: Floats, gradient: Floats) -> float:
    density = 0.0
    for row in range(len(values)):
        for k in range(values.shape[1]):
            value = values[row, k]
            if freedom and row == len(values) - 1:
                density -= (freedom + 1) * math.log(value) + wishart_rates[k] / value**2 / 2
                gradient[row, k] += (wishart_rates[k] / value**2 - freedom - 1) / value
            else:
                density -= (value / scales[row, k]) ** 2 / 2
                gradient[row, k] -= value / scales[row, k] ** 2
    return density


@allocating
def _mass_roots(prior: Prior, population: Population, information: Floats, count: int) -> Floats:
    """For each row of values, the root of about the posterior's precision. Only the spreads are independent."""
    rows, size = population.scales.shape
    roots = np.zeros((rows, size, size))
    for row in range(rows):
        for i in range(size):
            for j in range(size):
                roots[row, i, j] = count * information[i, j] * (row < rows - 1 or i == j)
            roots[row, i, i] += prior.freedom if prior.freedom and row == rows - 1 else population.scales[row, i] ** -2
        cholesky(roots[row])
    return roots


@allocating
def move_population(
    likelihood: Likelihood, prior: Prior, population: Population, people: People, passing: Masks, noise: Floats,
    moved: Floats, sums: Floats, information: Floats, count: int, step_size: Floats, adapting: bool,
    rng: np.random.Generator,
) -> None:  # fmt: skip
    """`noise` goes in as everyone's departures from the population. `information` is one person's."""
    rows, size = population.scales.shape
    values, velocity, gradient = np.empty((rows, size)), np.empty((rows, size)), np.empty((rows, size))
    wishart_rates, change = np.zeros(size), 0.0
    inverse = inverse_root(population.covariance.copy()) if prior.freedom else np.zeros((size, 0))
    for k in range(size):
        for block in range(len(noise)):
            noise[block, k, ALL] /= population.spread[k]
        for entry in inverse[k]:
            wishart_rates[k] += prior.freedom * (entry * population.spread[k]) ** 2
        for row in range(rows):
            values[row, k] = population.values[row, k] if row < rows - 1 else population.spread[k]
            velocity[row, k] = rng.standard_normal()
            change += velocity[row, k] ** 2 / 2

    roots, step = _mass_roots(prior, population, information, count), step_size[0] * (1 - JITTER * rng.random() ** 3)
    for leap in range(LEAPFROG_STEPS + 1):
        density = _log_likelihood(likelihood, people, passing, prior.centre, values, noise, moved, sums, gradient)
        density += _log_prior(values, population.scales, prior.freedom, wishart_rates, gradient)
        is_last = leap == LEAPFROG_STEPS
        change += density if is_last else -density if leap == 0 else 0.0
        for row in range(rows):
            solve_lower(roots[row], gradient[row])
            for k in range(size):
                velocity[row, k] += step * (0.5 if is_last or leap == 0 else 1.0) * gradient[row, k]
                gradient[row, k] = 0.0 if is_last else step * velocity[row, k]
                change -= is_last * velocity[row, k] ** 2 / 2
            solve_upper(roots[row], gradient[row])
            for k in range(size):
                values[row, k] += gradient[row, k]

    acceptance = 1.0 if change >= 0 else math.exp(change) if change < 0 else 0.0
    if adapting:
        step_size[0] = min(step_size[0] * math.exp(ADAPTATION_RATE * (acceptance - ACCEPTANCE)), LONGEST_STEP)
    if rng.random() >= acceptance:
        return
    for block in range(len(moved)):
        take(moved[block], people.parameters[block], words(YES))
    for k in range(size):
        for other in range(size):
            population.covariance[k, other] *= values[-1, k] / population.spread[k]
            population.covariance[other, k] *= values[-1, k] / population.spread[k]
        population.spread[k] = abs(values[-1, k])
        for row in range(rows - 1):
            population.values[row, k] = values[row, k]
    if not prior.freedom:
        compose_covariance(population, prior.observed)
