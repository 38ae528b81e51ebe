"""The Markov kernel of the whole hierarchy."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from shortlist.models.hierarchy.people import Evidence, People
from shortlist.models.hierarchy.population import Population
from shortlist.models.hierarchy.screen_prior import ScreenPrior
from shortlist.models.hierarchy.screen_rows import share_ruling_out
from shortlist.models.mcmc.chains import Snapshot
from shortlist.runtime.arrays import Floats


@dataclass
class State:
    people: People
    population: Population
    screen_prior: ScreenPrior | None


@dataclass(frozen=True)
class HierarchySampler:
    evidence: Evidence
    new_population: Callable[[np.random.Generator], Population]
    segments: int = 1
    screen_strength: float = 2.0
    count_weight: float = 1.0
    leaps: int = 5
    # The share of sweeps that move more than the screens.
    pace: float = 1.0

    def start(self, rng: np.random.Generator) -> State:
        population, count = self.new_population(rng), self.evidence.data.n_people
        parameters = population.mean + population.spread * rng.standard_normal((count, len(population.mean)))
        layout = self.evidence.structure.layout
        return State(
            self.evidence.start(parameters, rng.integers(self.segments, size=count)),
            population,
            ScreenPrior(layout, self.segments, self.screen_strength, self.count_weight) if layout else None,
        )

    def sweep(self, state: State, rng: np.random.Generator, adapting: bool) -> None:
        people, population, prior = state.people, state.population, state.screen_prior
        if prior and people.screens:
            self.evidence.move_screens(people, prior.odds, rng)
            prior.update(people.screens, rng)
        if rng.random() >= self.pace:
            return
        self.evidence.move_parameters(people, population.mean, population.covariance, rng, adapting)
        likelihood = partial(self.evidence.likelihood, people)
        people.parameters = population.update(
            people.parameters, likelihood, people.information, self.leaps, rng, adapting
        )

    def population(self, state: State) -> dict[str, Floats]:
        """Conjunctions and segments swap places, and a sign column's scale is arbitrary. So both are recorded by
        what they do: the share of people with a positive sign, and the share who rule out some level of an attribute.
        """
        structure, population, screens = self.evidence.structure, state.population, state.people.screens
        signs = structure.is_sign
        values = {"mean": population.mean[~signs], "sd": np.sqrt(population.covariance.diagonal()[~signs])}
        if signs.any():
            values["prefers"] = (state.people.parameters[:, signs] > 0).mean(axis=0)
        if screens and structure.space:
            values["rules_out"] = share_ruling_out(screens, structure.space.band_starts)
        return values

    def labels(self) -> dict[str, list[str]]:
        structure = self.evidence.structure
        smooth = [column.label for column in structure.columns if column.role != "sign"]
        signs = [column.label for column in structure.columns if column.role == "sign"]
        return {"mean": smooth, "sd": smooth, "prefers": signs, "rules_out": [a.name for a in structure.attributes]}

    def snapshot(self, state: State) -> Snapshot:
        population, prior = state.population, state.screen_prior
        drawn = {"mean": population.mean.copy(), "covariance": population.covariance}
        if prior:
            drawn |= {"probabilities": prior.probabilities, "shares": prior.shares}
        return drawn | self.evidence.snapshot(state.people)
