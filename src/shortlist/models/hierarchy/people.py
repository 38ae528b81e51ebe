"""Moving each person's parameters and screen, given the population."""

from dataclasses import dataclass

import numpy as np

from shortlist.data.panel import Panel
from shortlist.models.hierarchy.hamiltonian import displace, inverse_root
from shortlist.models.hierarchy.likelihood import Lanes
from shortlist.models.hierarchy.screen_kernels import Odds, Screens
from shortlist.models.hierarchy.screen_rows import ScreenRows, pass_gains, screen_words
from shortlist.models.hierarchy.structure import Structure
from shortlist.models.mcmc.chains import Snapshot
from shortlist.runtime.arrays import Bools, Floats, Ints

_LEAPS = 2
# The weight of the newest sweep in the running estimate of the information.
_FORGETTING = 0.05
# The likelihood jumps where a sign changes. This much information holds signs still during the smooth moves.
_HELD = 1e12
_SIGN_MOVES = 3


@dataclass
class People:
    """One chain's values. The last five fields only serve the moves."""

    parameters: Floats
    screens: Screens | None
    row_fails: Bools
    cell_fails: Floats
    utility: Floats
    step_sizes: Floats
    information: Floats


class Evidence:
    """A panel's answers, laid out for the kernels."""

    def __init__(self, structure: Structure, data: Panel) -> None:
        self.structure = structure
        self.data, features = structure.evidence(data)
        self.lanes = Lanes.of(self.data, features)
        tasks = self.data.tasks
        # Copies of one type, so that the kernel is compiled once whatever the panel came from.
        self._answers = (
            np.array(tasks.starts, np.int64), np.array(tasks.person, np.int64),
            np.array(tasks.has_none), np.array(self.data.chosen),
        )  # fmt: skip
        self._held = np.diag(_HELD * structure.is_sign)
        self.rows = None
        if structure.space and structure.bands:
            self.rows = ScreenRows.of(structure.space, structure.bands, tasks, data.n_people)

    def start(self, parameters: Floats, segment: Ints) -> People:
        count, size = parameters.shape
        return People(
            parameters,
            self.rows.open_screens(self.structure.conjunctions, segment) if self.rows else None,
            np.zeros(self.data.tasks.n_rows, bool),
            np.zeros_like(self.lanes.base),
            np.zeros_like(self.lanes.base),
            np.full(count, 0.5),
            np.eye(size) * 0.2 * len(self.data.tasks) / count + self._held,
        )

    def likelihood(self, people: People, parameters: Floats) -> tuple[Floats, Floats]:
        coefficients, derivatives = self.structure.link(parameters)
        log_likelihood, slope = self.lanes.evaluate(coefficients, people.cell_fails, people.utility)
        return log_likelihood, self.structure.link.pull_back(slope, coefficients, derivatives)

    def move_screens(self, people: People, odds: Odds, rng: np.random.Generator) -> None:
        assert self.rows and people.screens
        coefficients, _ = self.structure.link(people.parameters)
        self.lanes.evaluate(coefficients, people.cell_fails, people.utility)
        cells = self.lanes.row_cell
        gains = pass_gains(*self._answers, cells, people.utility.ravel(), people.row_fails, coefficients, rng)
        self.rows.sweep(people.screens, odds, gains, people.row_fails, rng)
        people.cell_fails.ravel()[cells] = people.row_fails

    def move_parameters(
        self, people: People, mean: Floats, covariance: Floats, rng: np.random.Generator, adapting: bool
    ) -> None:
        start, precision = people.parameters, np.linalg.inv(covariance)
        root, slopes = inverse_root(precision + people.information), []

        def target(displacement: Floats) -> tuple[Floats, Floats]:
            parameters = start + displacement @ root
            log_likelihood, slope = self.likelihood(people, parameters)
            slopes.append(slope)
            offset = mean - parameters
            pull = offset @ precision
            return log_likelihood - np.vecdot(pull, offset) / 2, (slope + pull) @ root.T

        people.parameters = start + displace(target, len(mean), people.step_sizes, _LEAPS, rng, adapting) @ root
        if self.structure.is_sign.any():
            self._move_signs(people, mean, precision, rng)
        if adapting:
            # Over people and draws, the score's covariance is the Fisher information.
            slope = slopes[0]
            people.information += _FORGETTING * (slope.T @ slope / len(slope) + self._held - people.information)

    def _move_signs(self, people: People, mean: Floats, precision: Floats, rng: np.random.Generator) -> None:
        """Propose one sign column per person from its prior given the rest, and accept on the likelihood."""
        everyone, current = np.arange(len(people.parameters)), self.likelihood(people, people.parameters)[0]
        for columns in rng.choice(np.flatnonzero(self.structure.is_sign), (_SIGN_MOVES, len(everyone))):
            proposed, own = people.parameters.copy(), precision[columns, columns]
            pull = np.vecdot(mean - proposed, precision[columns])
            proposed[everyone, columns] += pull / own + rng.standard_normal(len(own)) / np.sqrt(own)
            new = self.likelihood(people, proposed)[0]
            accepted = new - current > -rng.standard_exponential(len(own))
            people.parameters[accepted], current[accepted] = proposed[accepted], new[accepted]

    def snapshot(self, people: People) -> Snapshot:
        count, screens = len(people.parameters), people.screens
        return {
            "coefficients": self.structure.link(people.parameters)[0].astype(np.float32),
            "screens": screen_words(screens) if screens else np.zeros((count, 0, 0), np.uint64),
            "segment": screens.segment.astype(np.int16) if screens else np.zeros(count, np.int16),
        }
