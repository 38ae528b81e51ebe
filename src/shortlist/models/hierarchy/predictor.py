"""Predictions from each person's posterior draws."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from shortlist.data.panel import Panel
from shortlist.data.tasks import Tasks
from shortlist.models.base import Predictor
from shortlist.models.hierarchy.likelihood import LAPSE, PENALTY, exp_of_negative
from shortlist.models.hierarchy.newcomers import sample_people
from shortlist.models.hierarchy.screen_space import pack
from shortlist.models.hierarchy.structure import Structure
from shortlist.models.mcmc.chains import Snapshot, draw_major, spread_evenly
from shortlist.runtime.arrays import Bits, Bools, Floats, Ints
from shortlist.runtime.compiled import kernel

# A cut-off lies anywhere between two tested values, so draws take turns at this many places for it.
_CUT_PLACES = 8
_CELLS_AT_ONCE = 4_000_000


@dataclass(frozen=True, eq=False)
class HierarchyPredictor(Predictor):
    """`coefficients` is (person, coefficient, draw) and `screens` is (person, conjunction, word, draw).

    `population` holds a few draws of the population, for people who were not in the fit. With `screen_only`,
    consideration means passing the screen, since no answer set a product against none.
    """

    tag = "hierarchy"

    saved_structure: dict[str, Any]
    population: Snapshot
    coefficients: Floats
    screens: Bits
    screen_only: bool
    seed: int

    @cached_property
    def structure(self) -> Structure:
        return Structure.from_saved(self.saved_structure)

    @property
    def n_draws(self) -> int:
        return self.coefficients.shape[-1]

    def draws(self, tasks: Tasks, count: int) -> Floats:
        tasks, bands = tasks.compact(), self.structure.bands
        features = self.structure.features(tasks.profiles, tasks.kind)
        positions = bands.positions(tasks.profiles) if bands else np.zeros((len(features), 0))
        places = min(_CUT_PLACES, count) if (positions % 1 > 0).any() else 1
        chosen_draws = spread_evenly(self.n_draws, count)
        parts = []
        for place in range(places):
            held = pack(bands.holds(positions, (place + 0.5) / places) if bands else positions > 0)
            parts.append(
                _predict(
                    *(np.array(part, np.int64) for part in (tasks.starts, tasks.person, tasks.row_profile)),
                    np.array(tasks.has_none), features, held, self.coefficients, self.screens,
                    chosen_draws[place::places].copy(), self.screen_only and tasks.kind == "consideration",
                )
            )  # fmt: skip
        return (np.hstack(parts) if places > 1 else parts[0]).T

    def mean(self, tasks: Tasks) -> Floats:
        parts = [self.draws(part, self.n_draws).mean(axis=0, dtype=np.float64) for part in self.pieces(tasks)]
        return np.concatenate(parts)

    def pieces(self, tasks: Tasks) -> list[Tasks]:
        """The tasks in runs whose draws fit in little memory."""
        count = min(1 + tasks.n_rows * self.n_draws // _CELLS_AT_ONCE, max(len(tasks), 1))
        return [tasks.take(part) for part in np.array_split(np.arange(len(tasks)), count)]

    def newcomers(self, panel: Panel) -> "HierarchyPredictor":
        kept = sample_people(self.structure, self.population, panel, self.n_draws, self.seed)
        return replace(self, coefficients=draw_major(kept["coefficients"]), screens=draw_major(kept["screens"]))


@kernel
def _predict(
    starts: Ints, person: Ints, row_profile: Ints, has_none: Bools, features: Floats, held: Bits,
    coefficients: Floats, screens: Bits, draws: Ints, screen_only: bool,
) -> Floats:  # fmt: skip
    count, one = len(draws), np.float32(1)
    result = np.empty((len(row_profile), count), np.float32)
    own = np.empty((coefficients.shape[1], count), np.float32)
    own_screens = np.empty((screens.shape[1], screens.shape[2], count), np.uint64)
    top, total, fails = np.empty(count, np.float32), np.empty(count, np.float32), np.empty(count, np.float32)
    blocked, loaded = np.empty(count, np.uint64), -1
    penalty, lapse = own[len(own) + PENALTY], own[len(own) + LAPSE]
    for task in range(len(person)):
        if person[task] != loaded:
            loaded = person[task]
            for d in range(count):
                for k in range(len(own)):
                    own[k, d] = coefficients[loaded, k, draws[d]]
                for slot in range(len(own_screens)):
                    for word in range(held.shape[1]):
                        own_screens[slot, word, d] = screens[loaded, slot, word, draws[d]]
        none = np.float32(0 if has_none[task] else -1e4)
        for d in range(count):
            top[d] = none
        for row in range(starts[task], starts[task + 1]):
            profile, value = row_profile[row], result[row]
            for d in range(count):
                fails[d] = 1
            for slot in range(len(own_screens)):
                for d in range(count):
                    blocked[d] = 0
                for word in range(held.shape[1]):
                    bands, rejected = held[profile, word], own_screens[slot, word]
                    for d in range(count):
                        blocked[d] |= rejected[d] & bands
                for d in range(count):
                    fails[d] = fails[d] if blocked[d] else np.float32(0)
            if screen_only:
                for d in range(count):
                    value[d] = one - fails[d]
                continue
            for d in range(count):
                value[d] = -penalty[d] * fails[d]
            for k in range(features.shape[1]):
                x, worth = features[profile, k], own[k]
                for d in range(count):
                    value[d] += x * worth[d]
            for d in range(count):
                top[d] = max(top[d], value[d])
        if screen_only:
            continue
        for d in range(count):
            total[d] = exp_of_negative(none - top[d])
        for row in range(starts[task], starts[task + 1]):
            value = result[row]
            for d in range(count):
                value[d] = exp_of_negative(value[d] - top[d])
                total[d] += value[d]
        guess = np.float32(1 / (starts[task + 1] - starts[task] + has_none[task]))
        for row in range(starts[task], starts[task + 1]):
            value = result[row]
            for d in range(count):
                value[d] = (one - lapse[d]) * value[d] / total[d] + lapse[d] * guess
    return result
