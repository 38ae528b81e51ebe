"""From a panel to everyone's rule, or to the cross-validation of some settings."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from math import comb

import numpy as np

from shortlist.data.panel import Panel
from shortlist.models.doc.growth import beam_room
from shortlist.models.doc.sample import SampleEvidence, pool_people
from shortlist.models.doc.shards import Shard, Solved, Solver
from shortlist.models.doc.solving import Plan
from shortlist.models.shared.aspects import Aspects
from shortlist.models.shared.error_rates import Trials
from shortlist.models.shared.objective import TIE_BREAKING, row_costs
from shortlist.models.shared.tuning import FOLDS
from shortlist.rules.screens import EVERYTHING, AnyOf, Pattern, Rule
from shortlist.rules.simplify import simplest
from shortlist.runtime.arrays import Bools, Floats, Ints, members_of, starts_of
from shortlist.runtime.errors import ShortlistError
from shortlist.runtime.parallel import run_all
from shortlist.validation.folds import task_folds

MAX_CANDIDATES = 50_000
# Listing is tried if the patterns number at most this many times the room, since most never need a place.
_LISTING_ODDS = 40
_SHARD_CELLS = 500_000
# Operations on 64-bit words: of the order of an hour.
MOST_WORK = 1e12
MOST_BYTES = 1e9


@dataclass(frozen=True)
class Setting:
    max_size: int
    penalty: float = 0.0
    max_patterns: int = 2**31
    exact: bool = False


@dataclass(frozen=True, eq=False)
class Solutions:
    """Each respondent's rule, the fall in equation 1 that it brings, and how much further a search left it to fall.

    `listed` is false where a beam search stood in for the full list of patterns.
    """

    rules: list[Rule]
    values: Floats
    gaps: Floats
    listed: Bools

    @property
    def notes(self) -> tuple[str, ...]:
        if self.listed.all():
            return ()
        return (
            f"For {np.count_nonzero(~self.listed):,} of {len(self.listed):,} respondents there were too many patterns "
            "to list, so a beam search grew the most promising ones.",
        )


@dataclass(frozen=True, eq=False)
class Search:
    """A panel made ready for the search. With `positive_only`, patterns should match no rejected profile."""

    data: Panel
    seed: int
    allow_empty: bool
    shrinkage: float = 0.0
    positive_only: bool = False

    def solve(self, setting: Setting, max_candidates: int = MAX_CANDIDATES, node_budget: int = 0) -> Solutions:
        solver = self._solver([setting], 0, max_candidates, node_budget)
        return self._solutions(run_all(solver.solve, self._all_shards, "Finding rules"))

    def solve_relaxed(self, setting: Setting, max_candidates: int = MAX_CANDIDATES) -> Solutions:
        from shortlist.models.doc.relaxation import solve_relaxed

        work = partial(solve_relaxed, self._solver([setting], 0, max_candidates, 0))
        return self._solutions(run_all(work, self._all_shards, "Solving linear programmes"))

    def cross_validate(self, settings: Sequence[Setting], who: Bools, node_budget: int = 0) -> tuple[list[Trials], str]:
        """The trials of each setting, given by rising size, among these respondents, and the method's name."""
        part = self.data.take_people(who)
        person, folds = part.tasks.person, task_folds(part, FOLDS, self.seed)
        solver = self._solver(settings, FOLDS, MAX_CANDIDATES, node_budget)
        verdicts, by_shard = zip(*run_all(solver.validate, self._shards(who, folds), "Cross-validating"), strict=True)
        alone = np.concatenate(by_shard)
        group = np.where(alone[person], FOLDS * len(alone) + np.arange(len(person)), FOLDS * person + folds)
        rejected, considered = (
            (np.bincount(person, side)[person] - np.bincount(group, side)[group]).astype(np.int32)
            for side in (~part.chosen, part.chosen)
        )
        trials, places = [], np.flatnonzero(who[self.data.tasks.person])
        for passed, hits, alarms in np.concatenate(verdicts, axis=1).transpose(0, 2, 1):
            records = np.column_stack([rejected - alarms, considered - hits, alarms, hits]).reshape(-1, 2, 2)
            trials.append(Trials(places, passed.astype(bool), part.chosen, records))
        methods = ["leave-one-out"] * bool(alone.any()) + [f"{FOLDS}-fold"] * (not alone.all())
        return trials, " or ".join(methods)

    def pattern_count(self, max_size: int) -> int:
        """At most how many different patterns a respondent has."""
        return min(sum(comb(len(self.aspects), size) for size in range(self._size(max_size) + 1)), 1 << self._most_rows)

    def require_feasible(self, max_size: int, max_candidates: int = MAX_CANDIDATES) -> None:
        words = np.ceil(np.diff(self.data.task_starts) / 64)
        grown = beam_room(self._size(max_size))
        if grown * len(self.aspects) * words.sum() > MOST_WORK:
            raise ShortlistError(
                f"Growing patterns of up to {self._size(max_size)} out of {len(self.aspects):,} aspects for "
                f"{self.data.n_people:,} respondents would take hours. Lower max_pattern_size, or merge rare levels."
            )
        if min(max_candidates, 1 << self._most_rows) * (8 * words.max() + 300) > MOST_BYTES:
            raise ShortlistError(f"{max_candidates:,} patterns would not fit in memory. Lower max_candidates.")

    @cached_property
    def aspects(self) -> Aspects:
        return Aspects.of(self.data.tasks.profiles)

    @cached_property
    def worths(self) -> Floats:
        """What a rule gains by passing each row."""
        if self._row_shrinkage:
            return -row_costs(self.data, self._row_shrinkage)
        return np.where(self.data.chosen, 1.0, -self._alarm_cost)

    @cached_property
    def _shared_design(self) -> bool:
        data = self.data
        if len(data.tasks) != np.count_nonzero(np.diff(data.task_starts)) * self._most_rows:
            return False
        shown = np.sort(data.tasks.row_profile.reshape(-1, self._most_rows), axis=1)
        return bool((shown == shown[:1]).all())

    @property
    def _row_shrinkage(self) -> float:
        """If designs differ, ties are better settled on the others' own rows, which the pool holds."""
        return self.shrinkage if self._shared_design or self.shrinkage > TIE_BREAKING else 0.0

    @property
    def _alarm_cost(self) -> float:
        return float(2 * self._most_rows if self.positive_only else 1)

    @cached_property
    def _most_rows(self) -> int:
        return int(np.diff(self.data.task_starts).max(initial=1))

    @cached_property
    def _evidence(self) -> SampleEvidence:
        people = pool_people(self.data, self.seed) if self.shrinkage or self.positive_only else np.zeros(0, np.int64)
        return SampleEvidence.of(self.data, self.aspects, people, self.positive_only)

    def _size(self, max_size: int) -> int:
        """Each aspect of a pattern must remove a row."""
        return max(min(max_size, len(self.aspects), self._most_rows), 1)

    def _solver(self, settings: Sequence[Setting], n_folds: int, max_candidates: int, node_budget: int) -> Solver:
        sizes = [self._size(setting.max_size) for setting in settings]
        listable = self.pattern_count(max(sizes)) <= _LISTING_ODDS * max_candidates
        plan = Plan(
            sizes=np.array(sizes, np.int64),
            penalties=np.array([setting.penalty for setting in settings], float),
            max_patterns=np.array([setting.max_patterns for setting in settings], np.int64),
            exact=np.array([setting.exact for setting in settings]),
            shrinkage=float(self._row_shrinkage),
            alarm_cost=self._alarm_cost,
            least_patterns=int(not self.allow_empty),
            most_rows_listed=self._most_rows if listable else (_LISTING_ODDS * max_candidates).bit_length() - 1,
            budget=node_budget,
            n_folds=n_folds,
            least_penalty=float(min(setting.penalty for setting in settings)),
        )
        use_pool = self.positive_only or not self._shared_design
        return Solver(self.aspects, self._evidence, use_pool, plan, max_candidates)

    @cached_property
    def _all_shards(self) -> list[Shard]:
        return self._shards(np.ones(self.data.n_people, bool), np.zeros(0, np.int64))

    def _shards(self, who: Bools, folds: Ints) -> list[Shard]:
        data, people = self.data, np.flatnonzero(who)
        starts = starts_of(np.diff(data.task_starts)[people])
        size = max(min(starts[-1] // 16, _SHARD_CELLS // max(len(self.aspects), 1)), 256)
        cuts = np.unique(np.r_[0, np.searchsorted(starts, np.arange(size, starts[-1], size)), len(people)])
        smallest = np.min_scalar_type(-self.aspects.accepts.shape[1])
        shards = []
        for first, end in pairwise(cuts):
            rows = members_of(data.task_starts, people[first:end])
            shown = data.tasks.row_profile[rows]
            own_starts, own_folds = starts[first : end + 1] - starts[first], folds[starts[first] : starts[end]]
            codes = data.tasks.profiles.codes[shown].astype(smallest)
            shards.append(
                Shard(people[first:end], own_starts, shown, codes, data.chosen[rows], self.worths[rows], own_folds)
            )
        return shards

    def _solutions(self, parts: Sequence[Solved]) -> Solutions:
        data, conditions = self.data, self.aspects.conditions
        by_shard, *columns = zip(*parts, strict=True)
        spellings = [spelling for shard in by_shard for spelling in shard]
        distinct = {
            spelling: simplest(
                AnyOf(tuple(Pattern(tuple(conditions[aspect] for aspect in pattern)) for pattern in spelling)),
                data.attributes,
            )
            for spelling in set(spellings)
        }
        answers = np.diff(data.task_starts)
        always = (answers > 0) & (np.bincount(data.tasks.person, data.chosen, data.n_people) == answers)
        rules = [EVERYTHING if yes else distinct[spelling] for spelling, yes in zip(spellings, always, strict=True)]
        values, gaps, listed = map(np.concatenate, columns)
        return Solutions(rules, values, gaps, listed)
