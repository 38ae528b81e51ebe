"""The hierarchy's moves against Geweke's test and against exact enumeration."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from geweke import LIMIT, worst_z
from scipy.special import softmax
from scipy.stats import invwishart

from shortlist.data.attributes import Attribute
from shortlist.data.profiles import Profiles
from shortlist.data.tasks import Tasks
from shortlist.models.hb_additive import HBAdditive, HBLogit, HBQCompensatory
from shortlist.models.hb_doc import HBDOC, HBScreened
from shortlist.models.hierarchy import people as people_module
from shortlist.models.hierarchy import population as population_module
from shortlist.models.hierarchy.people import Evidence
from shortlist.models.hierarchy.population import WishartPopulation
from shortlist.models.hierarchy.screen_prior import SEGMENT_PULL, Layout
from shortlist.models.hierarchy.screen_rows import ScreenRows, screen_words
from shortlist.models.hierarchy.screen_space import ACCEPT, FREE, REJECT, Bands, ScreenSpace, pack
from shortlist.synthetic.panels import synthesize

ATTRIBUTES = (
    Attribute("colour", ("red", "blue")),
    Attribute("brand", tuple("ABCD")),
    Attribute("size", ("s", "m", "l"), "ordered"),
)
PEOPLE = 3


def rejected_by(option, first, end):
    kind, low, high = option
    inside = (np.arange(first, end) >= low) & (np.arange(first, end) < high)
    return inside if kind == REJECT else ~inside if kind == ACCEPT else np.zeros(end - first, bool)


class World:
    """The model written out again as a simulation: from the prior to parameters, and from those to answers."""

    def __init__(self, model, **design):
        self.data = synthesize(
            respondents=PEOPLE, attributes=ATTRIBUTES, answers=4, holdout=0, personal=True, **design
        ).panel
        self.structure = model._structure(self.data)
        self.sampler = model._sampler(Evidence(self.structure, self.data))
        self.features = self.structure.features(self.data.tasks.profiles, self.data.kind)[self.data.tasks.row_profile]

    def draw_prior(self, rng):
        state = self.sampler.start(rng)
        population, prior = state.population, state.population.prior
        size = len(prior.centre)
        if isinstance(population, WishartPopulation):
            covariance = invwishart.rvs(size + 3, (size + 3) * np.eye(size), random_state=rng)
            population.spread = np.sqrt(np.diag(covariance))
            population.correlation = covariance / np.outer(population.spread, population.spread)
            population.mean = rng.multivariate_normal(prior.centre, covariance / population.MEAN_WEIGHT)
        else:
            widths = np.array([prior.mean_scale, prior.spread_scale])
            for group in prior.learned:
                widths[:, group] *= np.sqrt(0.5 / rng.gamma(1.5, size=(2, 1)))
            population.mean = rng.normal(prior.centre, widths[0])
            population.spread = np.abs(rng.normal(0, widths[1]))
            strengths = np.sqrt(0.5 / rng.gamma(1.5, size=(len(population.loadings), 1)))
            population.loadings = rng.normal(0, 0.25 * strengths * prior.spread_scale)
        state.people.parameters = rng.multivariate_normal(
            population.mean, population.covariance, PEOPLE, method="cholesky"
        )
        if state.screen_prior:
            self._draw_screens(state, rng)
        return state

    def _draw_screens(self, state, rng):
        prior, screens = state.screen_prior, state.people.screens
        layout, space, segments = prior.layout, prior.layout.space, len(prior.shares)
        prior.common = layout.dirichlet(prior.strength * prior.weight * layout.base, rng)
        prior.probabilities = layout.dirichlet(np.tile(SEGMENT_PULL * prior.weight * prior.common, (segments, 1)), rng)
        prior.shares = rng.dirichlet(np.ones(segments))
        prior.odds = layout.odds(prior.probabilities, prior.shares)
        options, bands, sizes = layout.split(prior.probabilities)
        for person in range(PEOPLE):
            segment = screens.segment[person] = rng.choice(segments, p=prior.shares)
            screens.active[person] = rng.permutation(layout.conjunctions) < rng.multinomial(1, sizes[segment]).argmax()
            for slot, attribute in product(range(layout.conjunctions), range(len(ATTRIBUTES))):
                low, high = space.option_starts[attribute : attribute + 2]
                first, end = space.band_starts[attribute : attribute + 2]
                pick = screens.picks[person, slot, attribute] = (
                    low + rng.multinomial(1, options[segment, low:high]).argmax()
                )
                free = rng.random(end - first) < bands[segment, first:end, 1]
                listed = rejected_by(space.options[pick], first, end)
                screens.rejected[person, slot, first:end] = free if space.options[pick, 0] == FREE else listed
        tasks = self.data.tasks
        held = tasks.profiles.codes[tasks.row_profile] + space.band_starts[:-1]
        blocked = np.take_along_axis(screens.rejected[tasks.row_person], held[:, None], axis=2).any(axis=2)
        state.people.row_fails[:] = ~(screens.active[tasks.row_person] & ~blocked).any(axis=1)
        state.people.cell_fails.ravel()[self.sampler.evidence.lanes.row_cell] = state.people.row_fails

    def step(self, state, rng):
        tasks = self.data.tasks
        own = self.structure.link(state.people.parameters)[0][tasks.row_person]
        utility = (np.vecdot(self.features, own[:, :-2]) - own[:, -2] * state.people.row_fails).reshape(len(tasks), -1)
        width = utility.shape[1]
        chances = softmax(np.pad(utility, ((0, 0), (0, int(tasks.has_none[0])))), axis=1)
        lapse = own[::width, -1:]
        chosen = rng.multinomial(1, (1 - lapse) * chances + lapse / chances.shape[1])[:, :width].ravel() > 0
        evidence = Evidence(self.structure, replace(self.data, chosen=chosen))
        replace(self.sampler, evidence=evidence).sweep(state, rng, False)

    def statistics(self, state):
        population, parameters = state.population, state.people.parameters
        spread, offset = np.sqrt(np.diag(population.covariance)), population.mean - population.prior.centre
        values = [
            np.tanh(offset),
            np.tanh(offset) ** 2,
            np.log(spread),
            np.abs((parameters - population.mean) / spread).mean(0),
        ]
        values.append(np.tanh(offset[:1] * parameters[0, 1]))
        if population.covariance[0, 1]:
            correlation = population.covariance[0, 1] / spread[0] / spread[1]
            values.append([correlation, correlation**2])
        if screens := state.people.screens:
            prior = state.screen_prior
            options, _, sizes = prior.layout.split(prior.shares[None] @ prior.probabilities)
            used = (screens.rejected & screens.active[:, :, None]).mean(axis=(0, 1))
            values += [options[0, prior.layout.space.option_starts[:-1]], sizes[0], used, [screens.active.mean()]]
            values.append([state.people.row_fails.mean(), screens.segment[0] == screens.segment[1]])
        return np.concatenate(values)

    def worst_z(self):
        return worst_z(self.draw_prior, self.step, self.statistics, steps=2000)


@pytest.mark.parametrize(
    ("model", "design"),
    [
        (HBAdditive(prior_width=0.5), {}),
        (HBQCompensatory(prior_width=0.5, covariance="diagonal", q=2), {}),
        (HBLogit(covariance="full", coding="linear", lower_is_better=("size",)), {"alternatives": 3}),
        (HBDOC(prior_width=0.5, segments=2), {}),
        (HBScreened(prior_width=0.5, segments=2, penalty=2), {"alternatives": 3, "none": True}),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_sampler_keeps_the_joint_distribution(model, design, monkeypatch):
    # Under the usual vague mean, answers are certain and a chain that redraws them hardly moves.
    monkeypatch.setattr(WishartPopulation, "MEAN_WEIGHT", 2.0)
    assert World(model, **design).worst_z() < LIMIT


def test_geweke_catches_a_population_that_forgets_its_prior(monkeypatch):
    monkeypatch.setattr(population_module.FactorPopulation, "_log_prior", lambda _, values: (0.0, 0 * values))
    assert World(HBAdditive(prior_width=0.5)).worst_z() > LIMIT


def test_geweke_catches_screens_that_overweigh_the_answers(monkeypatch):
    right = people_module.pass_gains
    monkeypatch.setattr(people_module, "pass_gains", lambda *arguments: right(*arguments) + 0.5)
    assert World(HBDOC(prior_width=0.5, segments=2)).worst_z() > LIMIT


@pytest.mark.parametrize(("rows", "size"), [(10, 2.0), (150, 0.4)])
def test_screen_moves_match_exact_enumeration(rows, size):
    rng = np.random.default_rng(rows)
    everything = Profiles.from_codes(ATTRIBUTES, np.array(list(product(range(2), range(4), range(3)))))
    shown, gains = rng.integers(len(everything), size=rows), rng.normal(0, size, rows)
    bands = Bands.of(ATTRIBUTES)
    layout = Layout.of(ScreenSpace.of(ATTRIBUTES, bands, 2.0), conjunctions=2)
    probabilities = layout.dirichlet(20 * layout.base[None], rng)
    options, rejection, sizes = (part[0] for part in layout.split(probabilities))

    # Every conjunction, as the profiles that it passes and its prior probability.
    passes, prior = np.ones((1, len(everything)), bool), np.ones(1)
    for attribute, codes in enumerate(everything.codes.T):
        first, end = bands.starts[attribute : attribute + 2]
        listed = []
        for option in range(*layout.space.option_starts[attribute : attribute + 2]):
            if layout.space.options[option, 0] == FREE:
                for rejected in product((0, 1), repeat=end - first):
                    listed.append(
                        (np.array(rejected, bool), options[option] * rejection[range(first, end), rejected].prod())
                    )
            else:
                listed.append((rejected_by(layout.space.options[option], first, end), options[option]))
        passes = np.concatenate([passes & ~rejected[codes] for rejected, _ in listed])
        prior = np.concatenate([prior * chance for _, chance in listed])
    rules = np.vstack([np.zeros_like(passes[:1]), passes, (passes[:, None] | passes).reshape(-1, len(everything))])
    weights = np.r_[sizes[0], sizes[1] * prior, sizes[2] * np.outer(prior, prior).ravel()]
    weights *= np.exp(rules @ np.bincount(shown, gains, len(everything)))
    exact = weights @ rules / weights.sum()

    copies = 3000
    tasks = Tasks.singles(everything, np.tile(shown, copies), np.repeat(np.arange(copies), rows))
    screen_rows = ScreenRows.of(layout.space, bands, tasks, copies)
    screens, fails = screen_rows.open_screens(2, np.zeros(copies, np.int64)), np.zeros(tasks.n_rows, bool)
    for _ in range(60):
        screen_rows.sweep(screens, layout.odds(probabilities, np.ones(1)), np.tile(gains, copies), fails, rng)
    passed = ((screen_words(screens) & pack(bands.holds(bands.positions(everything)))[:, 0]) == 0).any(axis=1)
    assert np.ptp(exact) > 0.4
    assert np.abs(passed.mean(axis=0) - exact).max() < 0.035
    assert (fails.reshape(copies, rows) == ~passed[:, shown]).all()


@pytest.mark.parametrize(
    "model",
    [HBQCompensatory(robust=True), HBScreened(heavy_tails=True, higher_is_better=("size",))],
    ids=lambda model: model.name,
)
def test_gradients_match_finite_differences(model):
    world, rng = World(model, alternatives=3, none=True), np.random.default_rng(0)
    people, evidence = world.sampler.start(rng).people, world.sampler.evidence
    people.cell_fails[:] = rng.random(people.cell_fails.shape) < 0.3
    gradient = evidence.likelihood(people, people.parameters)[1]
    for column, step in enumerate(2e-3 * np.eye(gradient.shape[1])):
        above, below = (evidence.likelihood(people, people.parameters + sign * step)[0] for sign in (1, -1))
        assert gradient[:, column] == pytest.approx((above - below) / 4e-3, abs=0.02, rel=0.02)
