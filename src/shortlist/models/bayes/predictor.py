"""Predictions and figures from each person's posterior draws."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from shortlist.data.attributes import Attribute
from shortlist.data.panel import Panel
from shortlist.data.tasks import Tasks
from shortlist.models.base import Predictor
from shortlist.models.bayes.answers import LAPSE, PENALTY
from shortlist.models.bayes.draws import Shown, cut_places, new_draws, predict_rows
from shortlist.models.bayes.figures import describe, new_products
from shortlist.models.bayes.mcmc import Snapshot, spread_evenly, thinned
from shortlist.models.bayes.newcomers import sample_people
from shortlist.models.bayes.sampler import PERSONAL
from shortlist.models.bayes.screens.rules import likeliest_rules
from shortlist.models.bayes.screens.space import held_bands, pack
from shortlist.models.bayes.structure import Structure
from shortlist.models.bayes.summaries import Description, requirements_within
from shortlist.models.bayes.variables import design_matrix
from shortlist.models.core.fit import Results
from shortlist.models.shared.deciders import Deciders
from shortlist.models.shared.sieves import UNUSED, Sieves
from shortlist.rules.screens import Rule
from shortlist.runtime.arrays import Floats, Ints
from shortlist.runtime.lane_math import Masks, lane_array
from shortlist.runtime.lanes import WIDTH
from shortlist.runtime.parallel import locally, run_all

# Draws times rows in one piece of work, which then fits the processor's cache.
_CELLS_AT_ONCE = 2_000_000
# Enough to carry the population's uncertainty into that of newcomers.
_POPULATION_DRAWS = 16


@dataclass(frozen=True, eq=False)
class HierarchyPredictor(Predictor):
    """`coefficients` is (person, coefficient, draw) and `screens` is (person, conjunction, word, draw).

    `population` holds a few draws of the population, and of any one respondent, for people who were not in the
    fit. With `lacks_none`, no answer set a product against none.
    """

    tag = "hierarchy"

    saved_structure: dict[str, Any]
    population: Snapshot
    coefficients: Floats
    screens: Masks
    lacks_none: bool
    seed: int

    @classmethod
    def of(cls, structure: Structure, kept: Snapshot, data: Panel, seed: int) -> "HierarchyPredictor":
        population = {name: kept[name] for name in kept if name not in PERSONAL}
        lacks_none = not (structure.joint or data.offers_none)
        few, count = thinned(population, _POPULATION_DRAWS), kept["coefficients"].shape[-1]
        people = spread_evenly(data.n_people, count)
        anyone = {f"any {name}": np.moveaxis(kept[name][people, ..., np.arange(count)], 0, -1) for name in PERSONAL}
        return cls(structure.saved(), few | anyone, kept["coefficients"], kept["screens"], lacks_none, seed)

    @cached_property
    def structure(self) -> Structure:
        return Structure.from_saved(self.saved_structure)

    @property
    def n_draws(self) -> int:
        return int(self.coefficients.shape[-1])

    def draws(self, tasks: Tasks, count: int) -> Floats:
        tasks = tasks.compact()
        draws = new_draws(self.coefficients, self.screens, spread_evenly(self.n_draws, count))
        starts, person, rows = (np.array(part, np.int64) for part in (tasks.starts, tasks.person, tasks.row_profile))
        values, out = lane_array(np.diff(tasks.starts).max(initial=1)), lane_array(tasks.n_rows, -(-count // WIDTH))
        shown, has_none = self._shown(tasks, count), np.array(tasks.has_none)
        predict_rows(draws, shown, starts, person, rows, has_none, tasks.direction, values, out)
        return out.reshape(tasks.n_rows, out.shape[1] * WIDTH)[:, :count].T

    def _shown(self, tasks: Tasks, count: int) -> Shown:
        profiles, bands = tasks.profiles, self.structure.bands
        positions = bands.positions(profiles) if self.structure.conjunctions else np.zeros((len(profiles), 0))
        is_between = positions % 1 > 0
        codes = np.where(is_between | np.isnan(positions), len(bands), positions).astype(np.int64)
        between = np.where(is_between, positions, -1)[:, is_between.any(axis=0)].copy()
        features = self.structure.features(profiles, tasks.kind)
        return Shown(features, pack(held_bands(codes, len(bands))), between, cut_places(count))

    def pieces(self, tasks: Tasks) -> list[Ints]:
        """The tasks in runs whose draws fit in little memory."""
        count = min(1 + tasks.n_rows * max(self.n_draws, WIDTH) // _CELLS_AT_ONCE, max(len(tasks), 1))
        return np.array_split(np.arange(len(tasks)), count)

    def mean(self, tasks: Tasks) -> Floats:
        with locally():
            return np.concatenate(run_all(partial(self._mean_of, tasks), self.pieces(tasks)))

    def _mean_of(self, tasks: Tasks, piece: Ints) -> Floats:
        return np.asarray(self.draws(tasks.take(piece), self.n_draws).mean(axis=0), np.float64)

    def newcomers(self, panel: Panel) -> "HierarchyPredictor":
        kept = sample_people(self.structure, self.population, panel, self.n_draws, self.seed)
        # Someone of whom nothing is known is like any respondent, whose tastes go together more closely than a prior's.
        is_unknown = ~design_matrix(self.structure.regressors, panel.sample.variables)[:, 1:].any(axis=1)
        for answers in filter(None, (panel, panel.screening)):
            is_unknown &= np.diff(answers.task_starts) == 0
        for name, draws in kept.items():
            # Without screens there is nothing to copy, however many bands the price had when the fit was saved.
            if draws.size and (anyone := self.population.get(f"any {name}")) is not None:
                draws[is_unknown] = anyone.take(spread_evenly(anyone.shape[-1], draws.shape[-1]), -1)
        return replace(self, coefficients=kept["coefficients"], screens=kept["screens"])

    def strangers(self, unanswered: Panel, count: int) -> "HierarchyPredictor":
        kept = sample_people(self.structure, self.population, unanswered, count, self.seed)
        return replace(self, coefficients=kept["coefficients"], screens=kept["screens"])

    def deciders(self, attributes: tuple[Attribute, ...], people: Ints, count: int) -> list[Deciders]:
        structure, bands = self.structure, self.structure.bands
        person, draw = people.repeat(count), np.tile(spread_evenly(self.n_draws, count), len(people))
        own, width = self.coefficients[person, :, draw], structure.width
        words = np.ascontiguousarray(self.screens[person, :, :, draw])
        bits = np.unpackbits(words.view(np.uint8), axis=2, count=len(bands) + 1, bitorder="little").astype(bool)
        cuts = np.tile(cut_places(count).flat[:count], len(people))
        sieves = Sieves.on_grid(bands, bits[..., :-1], np.where(bits[..., -1], UNUSED, 0), cuts)
        for_yes = own[:, structure.n_features - width : structure.n_features]
        plain = Deciders.additive(person, structure.coding, {"choice": own[:, :width], "consideration": for_yes})
        plain = replace(plain, pairs=structure.pairs.factors, sieves=sieves)
        return [replace(plain, penalty=own[:, PENALTY], lapse=own[:, LAPSE])]

    def described(self, weights: Floats) -> Description:
        """Everyone's figures, and each draw's sum of them under these weights."""
        structure, parts = self.structure, np.array_split(np.arange(len(weights)), min(len(weights), 4))
        with locally():
            personal, sums = zip(*run_all(partial(self._described, weights), parts), strict=True)
        return Description(structure.attributes, structure.interactions, np.concatenate(personal), np.sum(sums, axis=0))

    def _described(self, weights: Floats, people: Ints) -> tuple[Floats, Floats]:
        own, count = slice(people[0], people[-1] + 1), self.n_draws
        draws = new_draws(self.coefficients[own], self.screens[own], np.arange(count))
        products, counted = new_products(self.structure, not self.lacks_none), lane_array(len(draws.own_screens))
        counted.flat[:count] = 1 / count
        personal, sums = np.zeros((len(people), len(products.figures))), lane_array(len(products.figures), len(counted))
        describe(draws, products, weights[own].copy(), counted, personal, sums)
        return personal.astype(np.float32), sums.reshape(len(sums), -1)[:, :count].astype(np.float64)

    def description_within(self, prohibited: tuple[Rule, ...]) -> Description:
        """Everyone's figures, with unacceptables and must-haves judged among the products that are allowed."""
        description = self.described(np.zeros(len(self.coefficients)))
        if not prohibited or self.lacks_none:
            return description
        products = new_products(self.structure, True)
        return requirements_within(description, products, self.coefficients, self.screens, prohibited)

    def personal_results(self, panel: Panel) -> Results:
        results = self.description_within(panel.prohibited).results(
            self.structure.has_partworths, self.offers_none(panel)
        )
        return results | self.rule_results(panel)

    def offers_none(self, panel: Panel) -> bool:
        return panel.offers_none if len(panel.tasks) else not self.lacks_none

    def rule_results(self, panel: Panel) -> Results:
        return likeliest_rules(panel, self.structure.bands, self.screens) if self.structure.conjunctions else {}
