"""The compiled sweeps against Geweke's test, exact enumeration and finite differences."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from geweke import LIMIT, worst_z
from scipy.special import expit, softmax
from scipy.stats import invwishart

from shortlist.data.attributes import Attribute
from shortlist.data.panel import Panel
from shortlist.data.profiles import Profiles
from shortlist.models.bayes import variables
from shortlist.models.bayes.answers import laid_out
from shortlist.models.bayes.auto import Auto
from shortlist.models.bayes.estimators import HBDOC, HBAdditive, HBLogit, HBQCompensatory, HBScreened
from shortlist.models.bayes.sampler import HierarchySampler
from shortlist.models.bayes.screens.prior import SIZES
from shortlist.models.bayes.screens.space import ACCEPT, FREE, REJECT, held_bands, pack
from shortlist.runtime.lane_math import YES
from shortlist.synthetic.panels import synthesize

ATTRIBUTES = (
    Attribute("colour", ("red", "blue")),
    Attribute("brand", tuple("ABCD")),
    Attribute("size", ("s", "m", "l"), "ordered"),
)
PEOPLE = 3
CHOICES = {"alternatives": 3, "none": True}


def rejected_by(option, first, end):
    kind, low, high = option
    inside = (np.arange(first, end) >= low) & (np.arange(first, end) < high)
    return inside if kind == REJECT else ~inside if kind == ACCEPT else np.zeros(end - first, bool)


def study(seed=0, personal=True, **design):
    return synthesize(
        respondents=PEOPLE, attributes=ATTRIBUTES, answers=4, holdout=0, personal=personal, seed=seed, **design
    ).panel


def joint():
    return replace(study(**CHOICES), screening=study(1))


def with_variable():
    data = study()
    return replace(data, sample=replace(data.sample, variables=pd.DataFrame({"owner": ["yes", "no", "no"]})))


class World:
    """The model written out again as a simulation: from the prior to parameters, and from those to answers."""

    def __init__(self, model, data):
        self.sampler = self.tested = model.sampler(data)
        self.structure, self.prior = self.sampler.structure, self.sampler.prior
        self.data, self.features = self.structure.evidence(data)
        self.roles = np.array([column.role for column in self.structure.columns])
        self.lanes, self.codes = self.sampler.seating.lane, self.structure.bands.codes(self.data.tasks.profiles)

    def draw_prior(self, rng):
        state, prior = self.sampler.start(rng), self.prior
        population, size, observed = state.population, len(prior.centre), prior.observed
        widths = np.array([prior.mean_scale, prior.spread_scale])
        for group in range(prior.group.max() + 1):
            widths[:, prior.group == group] *= np.sqrt(0.5 / rng.gamma(1.5, size=(2, 1)))
        common = np.abs(rng.normal(0, 0.1, (observed - 1, 1))) * prior.spread_scale
        population.scales[1:observed] = common / np.sqrt(rng.gamma(1, size=(observed - 1, size)))
        strengths = np.sqrt(0.5 / rng.gamma(1.5, size=(self.sampler.factors, 1)))
        population.scales[observed:-1], population.scales[[0, -1]] = strengths * prior.loading_scale, widths
        population.values[:], population.spread[:] = (
            rng.normal(0, population.scales[:-1]),
            abs(rng.normal(0, widths[1])),
        )
        loadings = population.values[observed:]
        population.covariance[:] = loadings.T @ loadings + np.diag(population.spread**2)
        if prior.freedom:
            population.covariance[:] = invwishart.rvs(size + 3, (size + 3) * np.eye(size), random_state=rng)
            population.spread[:] = np.sqrt(np.diag(population.covariance))
        departures = rng.standard_normal((PEOPLE, size)) @ np.linalg.cholesky(population.covariance).T
        state.people.parameters[0][:, self.lanes] = (self.means(state) + departures).T
        for index, column in enumerate(self.structure.signed):
            state.sign_chances[2 * index : 2 * index + 2] = chances = rng.dirichlet([1, 1])
            state.people.signs[0, column, self.lanes] = rng.choice([-1, 1], PEOPLE, p=chances)
        if self.structure.conjunctions:
            self._draw_screens(state, rng)
            self.mark_passing(state)
        return state

    def means(self, state):
        return self.prior.centre + self.sampler.observed @ state.population.values[: self.prior.observed]

    def _draw_screens(self, state, rng):
        odds, screens, space, slots = (
            self.sampler.odds,
            state.screens,
            self.structure.space,
            self.structure.conjunctions,
        )
        groups = [rng.dirichlet(own) + 1e-12 for own in np.split(odds.weights, odds.starts[1:-1])]
        options, (*rejection, counts, shares) = groups[: len(ATTRIBUTES)], groups[len(ATTRIBUTES) :]
        picks = np.array(list(product(*(range(len(own)) for own in options))))
        independent = np.prod([own[pick] for own, pick in zip(options, picks.T, strict=True)], axis=0)
        sizes, rejection = (picks > 0).sum(axis=1), np.array(rejection)[:, 1]
        tilts = shares / np.bincount(sizes, independent)
        state.screen_chances[:] = np.concatenate([*groups[:-1], tilts])
        conjunctions = independent * tilts[sizes]
        for lane in self.lanes:
            screens.active[0, :, lane] = np.where(rng.permutation(slots) < rng.choice(slots + 1, p=counts), YES, 0)
            drawn = rng.choice(picks, slots, p=conjunctions / conjunctions.sum())
            for slot, attribute in product(range(slots), range(len(ATTRIBUTES))):
                first, end = space.band_starts[attribute : attribute + 2]
                pick = space.option_starts[attribute] + drawn[slot, attribute]
                free = rng.random(end - first) < rejection[first:end]
                rejected = free if space.options[pick, 0] == FREE else rejected_by(space.options[pick], first, end)
                screens.picks[0, slot, attribute, lane] = pick
                screens.rejected[0, slot, first:end, lane] = np.where(rejected, YES, 0)

    def mark_passing(self, state):
        bits = np.bincount(self.lanes[self.data.tasks.row_person], ~self.fails(state) << self.sampler.seating.row, 32)
        state.screens.passing[0] = bits

    def fails(self, state):
        tasks, screens = self.data.tasks, state.screens
        lane = self.lanes[tasks.row_person]
        blocked = screens.rejected[0][:, self.codes[tasks.row_profile], lane[:, None]].any(axis=2)
        return ~((screens.active[0][:, lane] > 0) & ~blocked).any(axis=0)

    def coefficients(self, parameters, signs):
        """Partworths, the penalty and the lapse rate."""
        roles, width = self.roles, self.structure.n_features
        tail = expit(parameters[:, roles == "tail"]) if "tail" in roles else 1
        values = np.where(roles == "heavy", parameters * np.sqrt(1 + tail * (parameters**2 - 0.9)), parameters)
        values = signs * np.where(np.isin(roles, ("step", "size", "penalty")), np.logaddexp(0, parameters), values)
        scale = parameters[:, roles == "scale"].sum(axis=1, keepdims=True)
        values[:, :width] *= np.where(scale > 0, 1 + scale, np.exp(scale))
        if q := self.structure.q:
            ranges = np.array([np.ptp(own, axis=1) for own in self.structure.coding.worths(values, ATTRIBUTES)])
            squares = ranges**2 / np.mean(ranges**2, axis=0)
            for attribute, square in enumerate(squares):
                values[:, self.structure.coding.span(attribute)] *= (
                    (1 + q**0.5 * square) / (q**0.5 + square) / square**0.5
                )[:, None]
        return values[:, :width], values[:, roles == "penalty"].sum(1), expit(values[:, roles == "lapse"]).sum(1)

    def chances(self, state):
        """Each task's probabilities: of its rows, then of none."""
        tasks, people = self.data.tasks, state.people
        worths, penalty, lapse = self.coefficients(
            people.parameters[0].T[self.lanes].astype(float), people.signs[0].T[self.lanes]
        )
        utility = np.vecdot(self.features[tasks.row_profile], worths[tasks.row_person])
        utility -= penalty[tasks.row_person] * self.fails(state)
        utility *= tasks.direction[tasks.row_task]
        for task, own in enumerate(np.split(utility, tasks.starts[1:-1])):
            shares, slips = softmax(np.pad(own, (0, int(tasks.has_none[task])))), lapse[tasks.person[task]]
            yield (1 - slips) * shares + slips / len(shares)

    def step(self, state, rng):
        picks = (
            rng.multinomial(1, own)[:size]
            for own, size in zip(self.chances(state), np.diff(self.data.tasks.starts), strict=True)
        )
        answers = laid_out(replace(self.data, chosen=np.concatenate(list(picks)) > 0), self.features)[0]
        self.sweep(replace(self.tested, answers=answers), state, rng)

    def sweep(self, sampler, state, rng):
        moved, _ = sampler.run(state, rng, 0, 1, 0)
        for old, new in zip(
            (*state.people, *state.screens, *state.population),
            (*moved.people, *moved.screens, *moved.population),
            strict=True,
        ):
            old[:] = new
        state.screen_chances[:], state.sign_chances[:] = moved.screen_chances, moved.sign_chances

    def statistics(self, state):
        population, parameters = state.population, state.people.parameters[0].T[self.lanes]
        spread, offset = np.sqrt(np.diag(population.covariance)), np.tanh(population.values[: self.prior.observed])
        values = [
            offset.ravel(),
            offset.ravel() ** 2,
            np.log(spread),
            np.abs((parameters - self.means(state)) / spread).mean(0),
        ]
        values.append(np.tanh(offset[0, :1] * parameters[0, 1]))
        if population.covariance[0, 1]:
            correlation = population.covariance[0, 1] / spread[0] / spread[1]
            values.append([correlation, correlation**2])
        values += [state.sign_chances, state.sign_chances[1::2] * state.people.signs[0, self.structure.signed, 0]]
        if slots := self.structure.conjunctions:
            active, rejected = (
                state.screens.active[0][..., self.lanes] > 0,
                state.screens.rejected[0][..., self.lanes] > 0,
            )
            values += [
                state.screen_chances[self.structure.space.option_starts[:-1]],
                state.screen_chances[-SIZES - slots - 1 : -SIZES],
                np.tanh(state.screen_chances[-SIZES:]),
            ]
            values += [(rejected & active[:, None]).mean(axis=(0, 2)), [active.mean(), self.fails(state).mean()]]
        return np.concatenate(values)

    def worst_z(self):
        return worst_z(self.draw_prior, self.step, self.statistics, steps=1500)


class SecondAnswersWorld(World):
    """A best pick, a worst among the rest, and whether the best beats none. The rows laid out depend on these."""

    def __init__(self, model, data):
        super().__init__(model, data)
        self.asked, self.profile_features = data, self.features

    def draw_prior(self, rng):
        if self.data is not self.asked:
            self._lay_out(self.asked)
        return super().draw_prior(rng)

    def _lay_out(self, answered):
        laid = HierarchySampler.of(self.structure, answered, self.prior, self.sampler.factors)
        self.sampler = replace(laid, odds=self.sampler.odds)
        self.lanes = self.sampler.seating.lane
        self._show(*self.structure.evidence(answered))

    def _show(self, data, features):
        self.data, self.features, self.codes = data, features, self.structure.bands.codes(data.tasks.profiles)

    def _picks(self, state, tasks, rng):
        self._show(replace(self.asked, tasks=tasks), self.profile_features)
        return np.array([rng.multinomial(1, own).argmax() for own in self.chances(state)])

    def step(self, state, rng):
        tasks, size = self.asked.tasks, CHOICES["alternatives"]
        free = self._picks(state, replace(tasks, has_none=np.ones(len(tasks), bool)), rng)
        chosen = np.eye(size, dtype=bool)[np.where(free < size, free, self._picks(state, tasks, rng))].ravel()
        rest = replace(
            tasks,
            row_profile=tasks.row_profile[~chosen],
            starts=np.arange(len(tasks) + 1) * (size - 1),
            asks_worst=np.ones(len(tasks), bool),
        )
        worst = np.zeros(tasks.n_rows, bool)
        worst[np.flatnonzero(~chosen)[rest.starts[:-1] + self._picks(state, rest, rng)]] = True
        before = self.lanes
        self._lay_out(replace(self.asked, chosen=chosen, worst=worst, would_buy=(free < size).astype(np.int8)))
        for values in (*state.people, *state.screens):
            values[..., self.lanes] = values[..., before]
        if self.structure.conjunctions:
            self.mark_passing(state)
        self.sweep(self.tampered(self.sampler), state, rng)

    def tampered(self, sampler):
        return sampler

    def statistics(self, state):
        self._show(self.asked, self.profile_features)
        return super().statistics(state)


def members(data):
    return [(member, data) for member in Auto(prior_width=0.5).members(data)]


@pytest.mark.parametrize(
    ("model", "data"),
    [
        *members(study()),
        *members(study(**CHOICES)),
        *members(joint()),
        (HBAdditive(prior_width=0.5, interactions=("colour * size", "brand * size")), with_variable()),
        (HBQCompensatory(prior_width=0.5, covariance="diagonal", q=2), study(personal=False)),
        (
            HBLogit(prior_width=0.5, covariance="full", coding="linear", lower_is_better=("size",)),
            study(alternatives=3),
        ),
    ],
    ids=lambda value: getattr(value, "name", None) or ("joint" if value.screening else value.kind),
)
def test_a_sweep_keeps_the_joint_distribution(model, data, monkeypatch):
    monkeypatch.setattr(variables, "_SMALLEST_GROUP", 1)
    world = World(model, data)
    assert world.prior.observed == 1 + data.sample.variables.shape[1]
    assert world.worst_z() < LIMIT


def three_choices():
    """With their second answers, these fill less than one word of rows."""
    data = study(alternatives=3)
    return data.take_tasks(np.arange(len(data.tasks)) % 4 < 3)


# Under the usual penalty, screens that meet forced choices move too seldom for so short a chain to test them.
TRADER, SCREENER = Auto(prior_width=0.5).members(three_choices())[0], HBScreened(prior_width=0.5, penalty=2)


@pytest.mark.parametrize("model", [TRADER, SCREENER], ids=lambda model: model.name)
def test_a_sweep_keeps_the_joint_distribution_with_second_answers(model):
    assert SecondAnswersWorld(model, three_choices()).worst_z() < LIMIT


def test_geweke_catches_a_screen_that_takes_the_worst_pick_for_a_best():
    world = SecondAnswersWorld(replace(SCREENER, penalty=3), three_choices())
    world.tampered = lambda own: replace(own, answers=own.answers._replace(direction=abs(own.answers.direction)))
    assert world.worst_z() > LIMIT


def test_geweke_catches_a_population_with_the_wrong_prior():
    world = World(HBAdditive(prior_width=0.5), study())
    world.tested = HBAdditive(prior_width=1).sampler(study())
    assert world.worst_z() > LIMIT


def test_geweke_catches_screens_that_misread_the_rows():
    world = World(HBDOC(prior_width=0.5), study())
    band_rows = world.sampler.band_rows.copy()
    band_rows[:, :2] = 0
    world.tested = replace(world.sampler, band_rows=band_rows)
    assert world.worst_z() > LIMIT


@pytest.mark.parametrize(("rows", "penalty"), [(10, 3.0), (150, 0.6)])
def test_screen_moves_match_exact_enumeration(rows, penalty):
    rng, copies = np.random.default_rng(rows), 3200
    everything = Profiles.from_codes(ATTRIBUTES, np.array(list(product(range(2), range(4), range(3)))))
    shown, answers = rng.integers(len(everything), size=rows), rng.random(rows) < 0.5
    sampler = HBDOC(max_patterns=2).sampler(Panel.from_grid(everything.take(shown), np.tile(answers, (copies, 1))))
    odds, space, bands = sampler.odds, sampler.structure.space, sampler.structure.bands
    groups = [rng.dirichlet(20 * own) for own in np.split(odds.probabilities, odds.starts[1:-1])]
    rejection, sizes, tilts = np.array(groups[len(ATTRIBUTES) : -2]), groups[-2], np.array([0.1, 3, 0.3, 2])
    groups[-1] = tilts

    # Every conjunction, as the profiles that it passes and its prior probability.
    passes, prior, length = np.ones((1, len(everything)), bool), np.ones(1), np.zeros(1, int)
    for attribute, codes in enumerate(everything.codes.T):
        (first, end), listed = bands.starts[attribute : attribute + 2], []
        for option, chance in zip(space.options[space.option_starts[attribute] :], groups[attribute], strict=False):
            if option[0] == FREE:
                for rejected in product((0, 1), repeat=end - first):
                    listed.append((np.array(rejected, bool), chance * rejection[range(first, end), rejected].prod()))
            else:
                listed.append((rejected_by(option, first, end), chance))
        passes = np.concatenate([passes & ~rejected[codes] for rejected, _ in listed])
        prior = np.concatenate([prior * chance for _, chance in listed])
        length = np.concatenate([length + (position > 0) for position in range(len(listed))])
    prior *= tilts[length] / (prior @ tilts[length])
    rules = np.vstack([np.zeros_like(passes[:1]), passes, (passes[:, None] | passes).reshape(-1, len(everything))])
    weights = np.r_[sizes[0], sizes[1] * prior, sizes[2] * np.outer(prior, prior).ravel()]
    # With utilities of ± half the penalty, passing adds that much to the log likelihood of a yes.
    weights *= np.exp(rules @ np.bincount(shown, np.where(answers, penalty, -penalty) / 2, len(everything)))
    exact = weights @ rules / weights.sum()

    fixed = np.array([penalty / 2, np.log(np.expm1(penalty))])
    population = {"effects": fixed[None, :, None], "covariance": 1e-6 * np.eye(2)[..., None]}
    population |= {"screen_chances": np.concatenate(groups)[:, None], "sign_chances": np.zeros((0, 1))}
    sampler = replace(sampler, factors=0)
    state = sampler.under(sampler.start(rng), population, 0)
    state.people.parameters[:] = fixed[:, None]
    screens = sampler.run(state, rng, 0, 60, 1, learning=False)[1]["screens"][..., 0]
    passed = ((screens & pack(held_bands(bands.codes(everything), len(bands)))[:, 0]) == 0).any(axis=1)
    assert np.ptp(exact) > 0.3
    assert np.abs(passed.mean(axis=0) - exact).max() < 0.035


@pytest.mark.parametrize(
    "model",
    [HBQCompensatory(robust=True), HBScreened(heavy_tails=True, higher_is_better=("size",))],
    ids=lambda model: model.name,
)
@pytest.mark.parametrize("personal", [True, False])
@pytest.mark.parametrize("design", [CHOICES, {}], ids=["choice", "consideration"])
def test_gradients_match_finite_differences(model, design, personal):
    """Warm-up moves the information toward the gradients' mean square, which is how this reads them."""
    data = study(personal=personal, **design)
    if design and personal:
        data = replace(data, worst=~data.chosen & np.roll(data.chosen.reshape(-1, 3), 1, axis=1).ravel())
    world, rng = World(replace(model, prior_width=0.5), data), np.random.default_rng(0)
    assert len(world.sampler.answers.common) == (0 if personal else world.data.tasks.n_rows // PEOPLE)
    state = world.draw_prior(rng)
    state.information[:] = 0
    signs, (state, _) = state.people.signs, world.sampler.run(state, rng, 1, 0, 0, learning=False)
    # Signs are drawn after the gradients are read.
    state.people.signs[:] = signs
    tasks = world.data.tasks
    picks = np.where(world.data.picked < 0, -1, world.data.picked - tasks.starts[:-1])

    def log_likelihood(column, step):
        state.people.parameters[0, column] += step
        given = [own[pick] for own, pick in zip(world.chances(state), picks, strict=True)]
        state.people.parameters[0, column] -= step
        return np.bincount(tasks.person, np.log(given))

    slopes = np.array([log_likelihood(k, 1e-3) - log_likelihood(k, -1e-3) for k in range(len(world.roles))]) / 2e-3
    squares = slopes @ slopes.T
    assert state.information / state.information.trace() == pytest.approx(squares / squares.trace(), rel=0.01, abs=1e-4)
