"""The work on some respondents, which can run on any worker."""

from dataclasses import dataclass

import numpy as np

from shortlist.models.doc.cover import Pool
from shortlist.models.doc.growth import Candidates, beam_room
from shortlist.models.doc.sample import SampleEvidence
from shortlist.models.doc.solving import Answers, Outcome, Plan, solve_people
from shortlist.models.shared.aspects import Aspects
from shortlist.runtime.arrays import Bools, Floats, Ints

# A rule as its patterns, and each pattern as the numbers of its aspects.
Spelling = tuple[tuple[int, ...], ...]
Solved = tuple[list[Spelling], Floats, Floats, Bools]


@dataclass(frozen=True, eq=False)
class Shard:
    """The rows of `people`: which profile each shows, its level codes, the answer, its worth and its fold."""

    people: Ints
    starts: Ints
    shown: Ints
    codes: Ints
    considered: Bools
    worths: Floats
    folds: Ints


@dataclass(frozen=True, eq=False)
class Solver:
    """What all shards share. Ties go to the sample's pool only with `use_pool`."""

    aspects: Aspects
    evidence: SampleEvidence
    use_pool: bool
    plan: Plan
    max_candidates: int

    def validate(self, shard: Shard) -> tuple[Ints, Bools]:
        outcome, _ = self._run(shard)
        return outcome.verdicts, outcome.left_out_alone

    def solve(self, shard: Shard) -> Solved:
        outcome, used = self._run(shard)
        rules: list[Spelling] = [()] * len(shard.people)
        spelled, at = outcome.spelled[:used].tolist(), 0
        while at < used:
            person, end = spelled[at], at + 2 + spelled[at + 1]
            rules[person] += (tuple(sorted(spelled[at + 2 : end])),)
            at = end
        return rules, outcome.values, outcome.gaps, outcome.listed

    def answers(self, shard: Shard) -> Answers:
        hidden = self.use_pool and self.plan.n_folds
        spans = self.evidence.spans(shard.shown) if hidden else np.zeros((len(shard.shown), 2), np.int64)
        held, commonness = self.aspects.held(shard.codes), self.evidence.commonness(shard.people)
        if (shard.codes < 0).any():
            held = np.hstack([held, held & (shard.codes[:, self.aspects.columns] >= 0)])
        return Answers(
            shard.starts, held, shard.considered, shard.worths, shard.folds, commonness, spans, self.evidence.places
        )

    def room(self, shard: Shard) -> Candidates:
        rows = int(np.diff(shard.starts).max())
        count = max(min(self.max_candidates, 1 << rows), beam_room(int(self.plan.sizes.max())))
        return Candidates.with_room(count, max((rows + 63) // 64, 1))

    def _run(self, shard: Shard) -> tuple[Outcome, int]:
        plan, people = self.plan, len(shard.people)
        outcome = Outcome(
            np.zeros((len(plan.sizes), len(shard.shown) if plan.n_folds else 0, 3), np.int32),
            np.zeros(people, bool),
            np.empty(shard.considered.sum() * (plan.sizes.max() + 2), np.int32),
            np.zeros(people),
            np.zeros(people),
            np.zeros(people, bool),
        )
        nobody = np.zeros(0, np.uint64)
        pool = (
            self.evidence.pool if self.use_pool else Pool(nobody.reshape(len(self.aspects), 0), nobody, nobody, False)
        )
        return outcome, solve_people(self.answers(shard), plan, pool, self.room(shard), outcome)
