"""The Markov kernel of the whole hierarchy."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from shortlist.models.hierarchy.people import Evidence, People
from shortlist.models.hierarchy.population import Population
from shortlist.models.hierarchy.screen_prior import ScreenPrior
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

    def start(self, rng: np.random.Generator) -> State:
        population, count = self.new_population(rng), self.evidence.data.n_people
        parameters = population.mean + population.spread * rng.standard_normal((count, len(population.mean)))
        layout = self.evidence.structure.layout
        return State(
            self.evidence.start(parameters, rng.integers(self.segments, size=count)),
            population,
            ScreenPrior(layout, self.segments, self.screen_strength) if layout else None,
        )

    def sweep(self, state: State, rng: np.random.Generator, adapting: bool) -> None:
        people, population, prior = state.people, state.population, state.screen_prior
        if prior and people.screens:
            self.evidence.move_screens(people, prior.odds, rng)
            prior.update(people.screens, rng)
        self.evidence.move_parameters(people, population.mean, population.covariance, rng, adapting)
        likelihood = partial(self.evidence.likelihood, people)
        people.parameters = population.update(people.parameters, likelihood, people.information, rng, adapting)

    def population(self, state: State) -> dict[str, Floats]:
        """Segments and conjunctions swap places between draws, so screens are recorded summed over both."""
        values = {"mean": state.population.mean.copy(), "sd": np.sqrt(np.diag(state.population.covariance))}
        if prior := state.screen_prior:
            options, _, sizes = prior.layout.split(prior.shares[None] @ prior.probabilities)
            values["screens_on"] = 1 - options[0, prior.layout.space.option_starts[:-1]]
            values["conjunctions"] = sizes @ np.arange(sizes.shape[1])
        return values

    def labels(self) -> dict[str, list[str]]:
        structure = self.evidence.structure
        columns, attributes = [c.label for c in structure.columns], [a.name for a in structure.attributes]
        return {"mean": columns, "sd": columns, "screens_on": attributes, "conjunctions": [""]}

    def snapshot(self, state: State) -> Snapshot:
        population, prior = state.population, state.screen_prior
        drawn = {"mean": population.mean.copy(), "covariance": population.covariance}
        if prior:
            drawn |= {"probabilities": prior.probabilities, "shares": prior.shares}
        return drawn | self.evidence.snapshot(state.people)
