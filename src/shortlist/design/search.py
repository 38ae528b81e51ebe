"""Searching for efficient profiles or choice tasks, where no formula gives them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shortlist.design.efficiency import centred, contrasts, indicators, information
from shortlist.design.exchange import UNUSABLE, anneal, row_faults
from shortlist.design.space import Space
from shortlist.runtime.arrays import Floats, Ints, starts_of
from shortlist.runtime.cores import one_blas_thread

# Information that is taken as known, in rows. It lets a set too small to estimate everything still be ranked.
_RIDGE = 0.25
_STAGES = 14
_REPAIRS = 12
_CANDIDATES = 48
_AGREEING = 3
_MOST_COOLINGS, _FEWEST_TO_REFUSE = 16, 3
# Weights against the log determinant, times the number of rows.
_BALANCE = 8.0
_TIES = 24.0
_HOT, _COLD = 0.6, 0.03
# Moves per cell of the design: in one cooling, and the fewest worth making. Then the most moves for a whole request.
_THOROUGH, _HASTY, _MOST_MOVES = 1500, 40, 5_000_000


@dataclass(frozen=True)
class Found:
    """Level codes, how many of their rows repeat a profile, and the log determinant per parameter less penalties."""

    codes: Ints
    repeats: int
    merit: float


@dataclass(frozen=True, eq=False)
class Search:
    """A request for `rows` rows, in tasks of `alternatives` (1 for profiles judged alone).

    None of the tasks in `avoided` may recur. `earlier` holds the rows of other versions, whose gaps this one should
    fill. `overlap` is the least share of the pairs within tasks that agree on each attribute.
    """

    space: Space
    rows: int
    alternatives: int
    avoided: Ints
    earlier: Ints
    overlap: float = 0

    @property
    def _block(self) -> int:
        return self.alternatives if self.alternatives > 1 else self.rows

    @cached_property
    def _prior(self) -> Floats:
        prior = _RIDGE * np.eye(self.space.n_parameters)
        if len(self.earlier):
            prior += information(self.earlier, self.space.levels, self._block) * self.rows / len(self.earlier) / 4
        return prior

    @cached_property
    def _basis(self) -> Floats:
        return contrasts(self.space.levels)

    @one_blas_thread()
    def best_of_several(self, effort: float, drafts: list[Ints], rng: np.random.Generator) -> list[Found]:
        """The usable results of several coolings and of mending each draft, best first.

        `effort` is this search's share of the budget.
        """
        cells = self.rows * len(self.space.levels)
        # A move costs more as the design grows.
        budget = effort * _MOST_MOVES / max(1, self.space.levels.sum() / 50) ** 2
        moves = int(max(min(budget, _THOROUGH * cells), _HASTY * cells))
        found: list[Found] = []
        for cooling in range(_MOST_COOLINGS):
            if cooling * moves + moves > budget and (found or cooling >= _FEWEST_TO_REFUSE):
                break
            if design := self._cooled(moves, rng):
                found.append(design)
            elif not found and cooling >= _FEWEST_TO_REFUSE:
                break
            # A small problem soon gives the same best again and again.
            merits = [round(design.merit, 9) for design in found if not design.repeats]
            if merits and merits.count(max(merits)) >= _AGREEING:
                break
        found += [self._mended(draft, rng) for draft in drafts]
        return sorted(found, key=lambda design: (design.repeats, -design.merit))

    def _cooled(self, moves: int, rng: np.random.Generator) -> Found | None:
        """The best design met in one cooling of this many moves, or None if it found no usable one."""
        space = self.space
        aspects = space.aspects(np.vstack([self._start(rng), self.avoided]))
        for _ in range(_REPAIRS):
            if self._faults(aspects).any():
                self._stage(aspects, np.inf, 20 * self.rows * len(space.levels), rng)
        if self._faults(aspects).max() >= UNUSABLE:
            return None
        # A move alters the log determinant by about levels² / rows², and more as the rows run short.
        freedom = self.rows - self.rows // self._block
        scale = space.levels.mean() ** 2 / freedom**2 * min(freedom / max(freedom - space.n_parameters, 1), 3)
        found = []
        for temperature in [*np.geomspace(_HOT, _COLD, _STAGES - 1) * scale, 0]:
            self._stage(aspects, temperature, moves // _STAGES, rng)
            found.append(self._found(aspects))
        return max(found, key=lambda design: (-design.repeats, design.merit))

    def _mended(self, draft: Ints, rng: np.random.Generator) -> Found:
        """Profiles cut or padded to size, each unwanted one traded for the nearest that is not, and then polished."""
        space = self.space
        codes = np.vstack([draft, self._fresh[rng.integers(len(self._fresh), size=self.rows)]])[: self.rows]
        changes = np.array([(column, level) for column, count in enumerate(space.levels) for level in range(count)])
        aspects = space.aspects(np.vstack([codes, self.avoided]))
        for row in np.flatnonzero(self._faults(aspects)):
            near = np.tile(codes[row], (len(changes), 1))
            near[np.arange(len(near)), changes[:, 0]] = changes[:, 1]
            options = np.vstack([rng.permutation(near[~space.is_prohibited(near)]), self._fresh[: self.rows]])
            taken = space.keys(np.vstack([np.delete(codes, row, axis=0), self.avoided]))
            codes[row] = options[np.isin(space.keys(options), taken).argmin()]
        aspects[: self.rows] = space.aspects(codes)
        self._stage(aspects, 0, _HASTY * codes.size, rng)
        return self._found(aspects)

    @cached_property
    def _fresh(self) -> Ints:
        """The allowed profiles that need not be avoided."""
        space = self.space
        return np.asarray(space.pool[~np.isin(space.keys(space.pool), space.keys(self.avoided))])

    def _start(self, rng: np.random.Generator) -> Ints:
        """Allowed profiles, unused ones first. Prohibitions can stop single moves from evening out the levels."""
        space, fresh = self.space, self._fresh
        queue = rng.permutation(len(fresh))
        counts, aspects = np.zeros(space.levels.sum()), space.aspects(fresh)
        for row in range(min(self.rows, len(fresh))):
            window = rng.integers(row, len(fresh), _CANDIDATES)
            best = window[counts[aspects[queue[window]]].sum(axis=1).argmin()]
            queue[[row, best]] = queue[[best, row]]
            counts[aspects[queue[row]]] += space.levels
        picked = fresh[queue[: self.rows]]
        reused = np.resize(rng.permutation(len(space.pool)), self.rows - len(picked))
        return rng.permutation(np.vstack([picked, space.pool[reused]]))

    def _faults(self, aspects: Ints) -> Ints:
        space = self.space
        rules = (self.alternatives, space.prohibited, space.direction, space.amounts)
        keys = space.aspect_keys[aspects].sum(axis=1)
        return np.array([row_faults(row, aspects, keys, *rules) for row in range(self.rows)])

    def _codes(self, aspects: Ints) -> Ints:
        return np.asarray(aspects[: self.rows] - starts_of(self.space.levels)[:-1])

    def _ties_short(self, codes: Ints) -> Floats:
        tasks = codes.reshape(-1, self.alternatives, codes.shape[1])
        ties = ((tasks[:, :, None] == tasks[:, None]).sum(axis=(0, 1, 2)) - self.rows) / 2
        return np.asarray(np.ceil(self.overlap * self.rows * (self.alternatives - 1) / 2 - 1e-9) - ties)

    def _found(self, aspects: Ints) -> Found:
        codes, levels = self._codes(aspects), self.space.levels
        coded = centred(codes, levels, self._block) @ self._basis
        merit = np.linalg.slogdet(coded.T @ coded + self._prior)[1]
        sizes = np.repeat(levels, levels)
        unevenness = (sizes * (indicators(codes, levels).sum(axis=0) - self.rows / sizes) ** 2).sum() / 2
        merit -= _BALANCE * unevenness / self.rows**2 + _TIES * self._ties_short(codes).clip(0).sum() / self.rows
        keys = self.space.aspect_keys[aspects].sum(axis=1)
        return Found(codes, len(keys) - len(np.unique(keys)), float(merit) / self.space.n_parameters)

    def _stage(self, aspects: Ints, temperature: float, moves: int, rng: np.random.Generator) -> None:
        """Anneal in place at one temperature, from matrices computed afresh so that rounding cannot build up."""
        space, codes = self.space, self._codes(aspects)
        rows = centred(codes, space.levels, self._block)
        coded = rows @ self._basis
        covariance = self._basis @ np.linalg.solve(coded.T @ coded + self._prior, self._basis.T)
        proposals = rng.random((moves, 4))
        proposals[:, 3] = temperature * np.log(proposals[:, 3]) + 1e-9
        anneal(
            aspects,
            space.aspect_keys[aspects].sum(axis=1),
            rows,
            covariance,
            rows @ covariance,
            indicators(codes, space.levels).sum(axis=0),
            self._ties_short(codes),
            np.empty((2, len(covariance))),
            proposals,
            starts_of(space.levels),
            space.aspect_keys,
            space.prohibited,
            space.direction,
            space.amounts,
            self.alternatives,
            self._block,
            _BALANCE / self.rows**2,
            _TIES / self.rows if self.overlap else 0.0,
        )
