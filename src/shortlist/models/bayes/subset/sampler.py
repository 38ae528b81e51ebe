"""The Markov kernel of the Bayesian disjunctive, conjunctive and subset models."""

from copy import deepcopy
from dataclasses import dataclass
from math import comb

import numpy as np

from shortlist.data.panel import Panel
from shortlist.models.bayes.mcmc import Snapshot
from shortlist.models.bayes.subset.kernels import move_marks
from shortlist.models.shared.acceptability import subset_levels
from shortlist.models.shared.levels import LevelGrid
from shortlist.runtime.arrays import Bits, Bools, Floats, Ints, group_of, starts_of

# The thresholds of one attribute share this much prior weight at most, so that they do not swamp a small sample.
_MOST_PRIOR_WEIGHT = 4
# Gibbs steps per person in a sweep. People mix more slowly than the population does.
_MOVES = 12


@dataclass(frozen=True, eq=False)
class Marks:
    """The ways in which a person can single out levels. Mark i covers the levels `covers[i]`.

    A person holds at most one mark of each group, the marks `starts[g]:starts[g + 1]`. A nominal level is a group of
    its own. An ordered attribute is one group: its thresholds in both directions.
    """

    starts: Ints
    covers: Bools

    @classmethod
    def of(cls, levels: LevelGrid) -> "Marks":
        numbers = np.arange(len(levels) + 1)
        groups = []
        for attribute, first, end in zip(levels.attributes, levels.starts, levels.starts[1:], strict=False):
            ordered = attribute.kind != "nominal"
            if ordered:
                runs = [(first, cut) for cut in range(first + 1, end + 1)] + [(c, end) for c in range(first + 1, end)]
                groups.append([(low <= numbers) & (numbers < high) for low, high in runs])
            else:
                groups += [[numbers == level] for level in range(first, end)]
        return cls(starts_of(np.array([len(group) for group in groups])), np.concatenate(groups))


@dataclass
class State:
    """Person h holds `marks[h, :counts[h]]`, and `within[h]` counts their noes and yeses within `allowances[h]`.

    `shares` are the population's chances of each mark, of none in each group, and of having and lacking each unit
    of a personal allowance. `rates` are the chances of a yes beyond and within the allowance.
    """

    marks: Ints
    counts: Ints
    allowances: Ints
    within: Ints
    shares: Floats
    rates: Floats


class SubsetSampler:
    """Subset(S) for S = `required`, or with each person's own S if that is None.

    Marked levels are the unacceptable ones, and a profile passes with up to F - S of them: its allowance. Where S is
    small it is quicker to mark the acceptable levels, and a profile passes if it exceeds an allowance of S - 1.
    """

    def __init__(self, data: Panel, required: int | None) -> None:
        n_attributes, tasks = len(data.attributes), data.tasks
        self.levels = subset_levels(data.attributes)
        self.marks = Marks.of(self.levels)
        self.marks_accept = marks_accept(required, n_attributes)
        self.allowance = None if required is None else required - 1 if self.marks_accept else n_attributes - required
        self.most_allowed = n_attributes - 1
        self.binomials = np.log([comb(self.most_allowed, count) for count in range(n_attributes)])

        sizes, self.group = np.diff(self.marks.starts), group_of(self.marks.starts)
        self.rivals = np.column_stack([self.marks.starts[self.group], self.marks.starts[self.group + 1]])
        self.share_group = np.concatenate([self.group, np.arange(len(sizes) + 1), [len(sizes)]])
        self.prior = np.append(np.minimum(1, _MOST_PRIOR_WEIGHT / sizes)[self.group], np.ones(len(sizes) + 2))

        self.word_starts = starts_of(-(-np.diff(data.row_starts) // 64))
        self.row_bit = (64 * self.word_starts - data.row_starts)[tasks.person] + np.arange(tasks.n_rows)
        codes = self.levels.codes(tasks.profiles)
        owners = group_of(self.levels.starts)[self.marks.covers.argmax(axis=1)]
        hits = (covers[codes[:, owner]] for covers, owner in zip(self.marks.covers, owners, strict=True))
        self.masks = np.column_stack([self._packed(hit[tasks.row_profile]) for hit in hits])
        self.observe(data.chosen)

    def observe(self, considered: Bools) -> None:
        self.answers = np.column_stack([self._packed(~considered), self._packed(considered)])
        self.totals = np.bincount(considered, minlength=2)

    def _packed(self, rows: Bools) -> Bits:
        bits = np.zeros(64 * self.word_starts[-1], bool)
        bits[self.row_bit] = rows
        return np.packbits(bits, bitorder="little").view(np.uint64)

    def start(self, rng: np.random.Generator) -> State:
        people = len(self.word_starts) - 1
        rates = np.array([rng.uniform(0.05, 0.3), rng.uniform(0.7, 0.95)])
        sparse = np.repeat([0, 5, 0, 5], [len(self.group), len(self.marks.starts) - 1, 1, 1])
        return State(
            marks=np.zeros((people, len(self.marks.starts) - 1), np.int16),
            counts=np.zeros(people, np.int64),
            allowances=np.full(people, self.allowance or 0),
            within=np.zeros((people, 2), np.int64),
            shares=self.draw_shares(sparse, rng),
            rates=rates[::-1].copy() if self.marks_accept else rates,
        )

    def move_people(self, state: State, rng: np.random.Generator) -> Floats:
        """Move everyone's marks given the population, and count who holds each."""
        tally = np.zeros(len(self.group))
        move_marks(
            self.word_starts, self.masks, self.answers, self.rivals, self._log_odds(state), self._log_allowance(state),
            1 + (self.allowance is None), _evidence(state.rates), rng.random((len(state.counts), _MOVES, 2)),
            state.marks, state.counts, state.allowances, state.within, tally,
        )  # fmt: skip
        return tally

    @property
    def draw_size(self) -> int:
        return len(self.word_starts) * (len(self.levels) // 32 + 2)

    def run(
        self, state: State, rng: np.random.Generator, warmup: int, sweeps: int, count: int
    ) -> tuple[State, Snapshot]:
        state, kept = deepcopy(state), []
        for sweep in range(-warmup, sweeps):
            self.sweep(state, rng)
            if sweep >= 0 and (sweep + 1) * count // sweeps > sweep * count // sweeps:
                kept.append(self.snapshot(state) | self.population(state))
        return state, stacked(kept)

    def sweep(self, state: State, rng: np.random.Generator) -> None:
        people, tally = len(state.counts), self.move_people(state, rng)
        allowed = state.allowances.sum()
        unmarked, unallowed = people - np.bincount(self.group, tally), people * self.most_allowed - allowed
        state.shares = self.draw_shares(np.concatenate([tally, unmarked, [allowed, unallowed]]), rng)
        within = state.within.sum(axis=0)
        rates = np.array([rng.beta(1 + yes, 1 + no) for no, yes in (self.totals - within, within)])
        # Passing must raise the chance of a yes, or a disjunction could pose as a conjunction.
        if (rates[0] > rates[1]) == self.marks_accept:
            state.rates = rates

    def draw_shares(self, counts: Floats | Ints, rng: np.random.Generator) -> Floats:
        weights = rng.standard_gamma(self.prior + counts)
        return np.asarray(weights / np.bincount(self.share_group, weights)[self.share_group])

    def _log_odds(self, state: State) -> Floats:
        odds = state.shares[: len(self.group)] / state.shares[len(self.group) + self.group]
        return np.log(odds + 1e-300).astype(np.float32)

    def _log_allowance(self, state: State) -> Floats:
        """The log prior of each allowance, up to a constant. The one past the last is ruled out."""
        steps = np.arange(len(self.binomials)) * np.log(state.shares[-2] / state.shares[-1])
        return np.append(self.binomials + steps, -1e12)

    def population(self, state: State) -> dict[str, Floats]:
        marked = state.shares[: len(self.group)] @ self.marks.covers[:, :-1]
        found = {
            "acceptable": marked if self.marks_accept else 1 - marked,
            "yes_rate": np.sort(state.rates),
        }
        if self.allowance is None:
            found["may_fail"] = np.array([state.shares[-2] * self.most_allowed])
        return found

    def labels(self) -> dict[str, list[str]]:
        return {"acceptable": self.levels.labels, "yes_rate": ["rule fails", "rule passes"], "may_fail": [""]}

    def snapshot(self, state: State) -> Snapshot:
        """`density` is the log posterior of each person's rule, up to a constant."""
        longest = state.counts.max()
        held, marks = np.arange(longest)[:, None] < state.counts, state.marks[:, :longest].T
        covers = np.packbits(self.marks.covers, axis=1)
        prior = (self._log_odds(state)[marks] * held).sum(axis=0) + self._log_allowance(state)[state.allowances]
        return {
            "marked": np.bitwise_or.reduce(covers[marks] * held[..., None], axis=0),
            "allowances": state.allowances.astype(np.int16),
            "shares": state.shares.copy(),
            "rates": state.rates.copy(),
            "density": (prior + state.within @ _evidence(state.rates)).astype(np.float32),
        }


def stacked(snapshots: list[Snapshot]) -> Snapshot:
    return {name: np.stack([snapshot[name] for snapshot in snapshots], axis=-1) for name in snapshots[0]}


def marks_accept(required: int | None, n_attributes: int) -> bool:
    return required is not None and 2 * required <= n_attributes


def _evidence(rates: Floats) -> Floats:
    """What lying within the allowance adds to the log likelihood of a no and of a yes."""
    return np.log([(1 - rates[1]) / (1 - rates[0]), rates[1] / rates[0]])
