"""Predictions from each person's posterior draws."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from shortlist.data.panel import Panel
from shortlist.data.tasks import Tasks
from shortlist.models.base import Predictor, Results
from shortlist.models.hierarchy.newcomers import sample_people
from shortlist.models.hierarchy.prediction_kernel import predict_rows
from shortlist.models.hierarchy.readable import screen_results
from shortlist.models.hierarchy.screen_space import pack
from shortlist.models.hierarchy.segments import aligned, commonest_segment
from shortlist.models.hierarchy.structure import Structure
from shortlist.models.mcmc.chains import Snapshot, draw_major, spread_evenly
from shortlist.models.results.partworths import Partworths
from shortlist.runtime.arrays import Bits, Floats, Ints

# A cut-off lies anywhere between two tested values, so draws take turns at this many places for it.
_CUT_PLACES = 8
_CELLS_AT_ONCE = 2_000_000
_POPULATION_DRAWS = 16
_FEW_DRAWS = 50
_FAIR_PART = 0.1


@dataclass(frozen=True, eq=False)
class HierarchyPredictor(Predictor):
    """`coefficients` is (person, coefficient, draw) and `screens` is (person, conjunction, word, draw).

    `population` holds a few draws of the population, for people who were not in the fit. With `lacks_none`,
    consideration means passing the screen, since no answer set a product against none.
    """

    tag = "hierarchy"

    saved_structure: dict[str, Any]
    population: Snapshot
    coefficients: Floats
    screens: Bits
    segment: Ints
    lacks_none: bool
    seed: int

    @classmethod
    def of(cls, structure: Structure, kept: Snapshot, lacks_none: bool, seed: int) -> "HierarchyPredictor":
        kept = aligned(kept)
        few = spread_evenly(len(kept["mean"]), min(_POPULATION_DRAWS, len(kept["mean"])))
        population: Snapshot = {
            name: kept[name][few] for name in ("mean", "covariance", "probabilities", "shares") if name in kept
        }
        return cls(structure.saved(), population, **_personal(kept), lacks_none=lacks_none, seed=seed)

    @cached_property
    def structure(self) -> Structure:
        return Structure.from_saved(self.saved_structure)

    @property
    def n_draws(self) -> int:
        return int(self.coefficients.shape[-1])

    def draws(self, tasks: Tasks, count: int) -> Floats:
        return self._draws(tasks, count, self.lacks_none and tasks.kind == "consideration")

    def _draws(self, tasks: Tasks, count: int, screen_only: bool) -> Floats:
        tasks, bands = tasks.compact(), self.structure.bands
        features = self.structure.features(tasks.profiles, tasks.kind)
        positions = bands.positions(tasks.profiles) if bands else np.zeros((len(features), 0))
        places = min(_CUT_PLACES, count) if (positions % 1 > 0).any() else 1
        layout = [np.array(part, np.int64) for part in (tasks.starts, tasks.person, tasks.row_profile)]

        def at(place: int) -> Floats:
            held = pack(bands.holds(positions, (place + 0.5) / places) if bands else positions > 0)
            draws = spread_evenly(self.n_draws, count)[place::places].copy()
            return predict_rows(
                layout[0], layout[1], layout[2], np.array(tasks.has_none), features, held, self.coefficients,
                self.screens, draws, screen_only,
            )  # fmt: skip

        if places == 1:
            return at(0).T
        result = np.empty((tasks.n_rows, count), np.float32)
        for place in range(places):
            result[:, place::places] = at(place)
        return result.T

    def mean(self, tasks: Tasks) -> Floats:
        pieces = self._pieces(tasks)
        means = [self.draws(tasks.take(piece), self.n_draws).mean(axis=0, dtype=np.float64) for piece in pieces]
        return np.concatenate(means)

    def left_out(self, data: Panel) -> Floats:
        """The probability of each answer given the person's other answers, by importance sampling."""
        parts = []
        for piece in self._pieces(data.tasks):
            part = data.take_tasks(piece)
            likelihood = np.maximum(part.answer_probability(self.draws(part.tasks, self.n_draws)), 1e-6)
            parts.append(1 / np.mean(1 / likelihood, axis=0, dtype=np.float64))
        return np.concatenate(parts)

    def _pieces(self, tasks: Tasks) -> list[Ints]:
        """The tasks in runs whose draws fit in little memory."""
        count = min(1 + tasks.n_rows * self.n_draws // _CELLS_AT_ONCE, max(len(tasks), 1))
        return np.array_split(np.arange(len(tasks)), count)

    def newcomers(self, panel: Panel) -> "HierarchyPredictor":
        return replace(
            self, **_personal(sample_people(self.structure, self.population, panel, self.n_draws, self.seed))
        )

    def personal_results(self, panel: Panel) -> Results:
        return self.screen_results(panel) | Results(utilities=self.partworths(panel))

    def screen_results(self, panel: Panel) -> Results:
        bands = self.structure.bands
        return screen_results(panel, bands, self.screens, self.segment) if bands else {}

    def screen_in_use(self, panel: Panel) -> Floats:
        """The probability that each person's screen rules out a fair part of the products that they saw."""
        count = min(self.n_draws, _FEW_DRAWS)
        failed = np.zeros((count, panel.n_people))
        for piece in self._pieces(panel.tasks):
            tasks = panel.tasks.take(piece)
            for total, passed in zip(failed, self._draws(tasks, count, True), strict=True):
                total += np.bincount(tasks.row_person, 1 - passed, panel.n_people)
        share = failed / np.maximum(np.diff(panel.row_starts), 1)
        return np.asarray(((share > _FAIR_PART) & (share < 1)).mean(axis=0))

    def partworths(self, panel: Panel) -> Partworths | None:
        coding, attributes = self.structure.coding, self.structure.attributes
        if self.structure.is_screen_only:
            return None
        means = self.coefficients.mean(axis=2, dtype=np.float64)
        offered_none = panel.tasks.has_none.any() if len(panel.tasks) else not self.lacks_none
        return Partworths.of(coding.worths(means, attributes), means[:, 0] if offered_none else None)


def _personal(kept: Snapshot) -> dict[str, Any]:
    return {
        "coefficients": draw_major(kept["coefficients"]),
        "screens": draw_major(kept["screens"]),
        "segment": commonest_segment(kept["segment"]),
    }
