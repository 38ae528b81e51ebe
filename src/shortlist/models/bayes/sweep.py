"""The compiled Markov kernel: whole sweeps, and the draws that are kept from them."""

from typing import NamedTuple

import numpy as np

from shortlist.models.bayes.answers import BYTE, pass_gains, rows_of
from shortlist.models.bayes.interweaving import move_population
from shortlist.models.bayes.likelihood import Likelihood, evaluate, judge
from shortlist.models.bayes.linear import cross
from shortlist.models.bayes.people import Frame, Path, People, move_parameters, new_frame, take
from shortlist.models.bayes.population import Population, Prior, draw_population, expect
from shortlist.models.bayes.screens.moves import Screens, Workbench, move_screens, pack_screens
from shortlist.models.bayes.screens.prior import draw_dirichlet, draw_odds, refresh, tally_screens
from shortlist.models.bayes.signs import draw_signs
from shortlist.runtime.arrays import Floats, Ints
from shortlist.runtime.compiled import allocating, kernel, routine
from shortlist.runtime.lane_math import YES, Masks
from shortlist.runtime.lanes import ALL, words

# The weight of the newest sweep in the running estimate of the information.
_FORGETTING = 0.08


class State(NamedTuple):
    """All that a sweep changes. Warm-up tunes one person's Fisher `information`, and the population's `step_size`.

    `screen_chances` are the probabilities of `ScreenOdds`. `sign_chances` are (minus, plus) for each signed parameter.
    """

    people: People
    screens: Screens
    population: Population
    screen_chances: Floats
    sign_chances: Floats
    information: Floats
    step_size: Floats


class Setup(NamedTuple):
    """The model and its answers, laid out for one chain. The fields from `path` on are working space."""

    likelihood: Likelihood
    prior: Prior
    bench: Workbench
    n_people: int
    screen_moves: int
    relative_answers: Floats
    signed: Ints
    sign_starts: Ints
    sign_weights: Floats
    path: Path
    departures: Floats
    moved: Floats
    gradients: Floats
    screen_tally: Floats
    sign_tally: Floats


class Kept(NamedTuple):
    """Room for draws, along the first axis. `effects` are the population's values for the observed regressors."""

    coefficients: Floats
    screens: Masks
    effects: Floats
    covariance: Floats
    screen_chances: Floats
    sign_chances: Floats


@routine
def _move_screens(state: State, setup: Setup) -> None:
    people, screens, likelihood, bench = state.people, state.screens, setup.likelihood, setup.bench
    answers = likelihood.answers
    refresh(bench.space, bench.odds)
    for block in range(len(people.parameters)):
        first, end = answers.word_starts[block], answers.word_starts[block + 1]
        judge(likelihood, block, people.parameters[block], people.signs[block])
        pass_gains(answers, block, likelihood.coefficients, screens.passing[first:], likelihood.values, bench.random)
        gains = likelihood.values[: -(-rows_of(answers, block)[1] // BYTE) * BYTE]
        move_screens(screens, bench, block, gains, first, end)
        active, picks, rejected = screens.active[block], screens.picks[block], screens.rejected[block]
        tally_screens(bench.space, active, picks, rejected, people.regressors[block, 0, ALL] > 0, setup.screen_tally)


@routine
def _move_people(state: State, setup: Setup, frame: Frame, adapting: bool) -> None:
    people, likelihood, prior = state.people, setup.likelihood, setup.prior
    passing, random = state.screens.passing, setup.bench.random
    for block in range(len(people.parameters)):
        expect(prior.centre, state.population.values, prior.observed, people.regressors[block], setup.path.mean)
        relative = setup.relative_answers[block, ALL]
        move_parameters(likelihood, frame, people, block, relative, passing, setup.path, random, adapting)
        if adapting:
            evaluate(likelihood, block, people.parameters[block], people.signs[block], passing, True)
            take(likelihood.gradient, setup.moved[block], words(YES))


@allocating
def _sweep(state: State, setup: Setup, adapting: bool, learning: bool, rng: np.random.Generator) -> None:
    people, population, information, odds = state.people, state.population, state.information, setup.bench.odds
    for _ in range(setup.screen_moves):
        _move_screens(state, setup)
        if learning:
            draw_odds(setup.bench.space, odds, setup.screen_tally, rng)
    frame = new_frame(population.covariance, information)
    _move_people(state, setup, frame, adapting)
    if adapting:
        # Over people and draws, the covariance of the likelihood's gradient is the Fisher information.
        squares = cross(setup.moved, 0, len(information), setup.moved)
        for i in range(len(information)):
            for j in range(len(information)):
                information[i, j] += _FORGETTING * (squares[i, j] / setup.n_people - information[i, j])
    if len(setup.signed):
        draw_signs(
            setup.likelihood, people, state.screens.passing, setup.signed, state.sign_chances, setup.sign_tally,
            learning, setup.bench.random, rng,
        )  # fmt: skip
    if not learning:
        return
    draw_dirichlet(setup.sign_starts, setup.sign_weights, setup.sign_tally, state.sign_chances, rng)
    draw_population(
        setup.prior, population, frame.precision, people.regressors, people.parameters, setup.departures,
        setup.n_people, setup.bench.random, rng,
    )  # fmt: skip
    move_population(
        setup.likelihood, setup.prior, population, people, state.screens.passing, setup.departures, setup.moved,
        setup.gradients, information, setup.n_people, state.step_size, adapting, rng,
    )  # fmt: skip


@routine
def _copy(source: Floats, target: Floats) -> None:
    for index in range(len(target)):
        target[index] = source[index]


@routine
def _keep(state: State, setup: Setup, kept: Kept, draw: int) -> None:
    people, screens, population = state.people, state.screens, state.population
    for block in range(len(people.parameters)):
        judge(setup.likelihood, block, people.parameters[block], people.signs[block])
        take(setup.likelihood.coefficients, kept.coefficients[draw, block], words(YES))
        pack_screens(screens.active[block], screens.rejected[block], kept.screens[draw, block])
    for row in range(setup.prior.observed):
        _copy(population.values[row], kept.effects[draw, row])
    for row in range(len(population.covariance)):
        _copy(population.covariance[row], kept.covariance[draw, row])
    _copy(state.screen_chances, kept.screen_chances[draw])
    _copy(state.sign_chances, kept.sign_chances[draw])


@kernel
def advance(
    state: State, setup: Setup, kept: Kept, warmup: int, sweeps: int, learning: bool, rng: np.random.Generator
) -> None:
    """Run the sweeps in place, keeping draws evenly over them. Without `learning`, the population stays as it is."""
    count = len(kept.coefficients)
    for sweep in range(-warmup, sweeps):
        _sweep(state, setup, sweep < 0, learning, rng)
        if sweep >= 0 and (sweep + 1) * count // sweeps > sweep * count // sweeps:
            _keep(state, setup, kept, sweep * count // sweeps)
