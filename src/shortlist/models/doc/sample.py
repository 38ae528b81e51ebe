"""What the rest of the sample says when a respondent's own answers cannot tell patterns apart."""

from dataclasses import dataclass

import numpy as np

from shortlist.data.panel import Panel
from shortlist.models.doc.cover import Pool
from shortlist.models.shared.aspects import Aspects
from shortlist.runtime.arrays import Floats, Ints, group_of, starts_of

POOL_PEOPLE = 512


@dataclass(frozen=True, eq=False)
class SampleEvidence:
    """The first 64 answers of up to 512 respondents, `people`.

    `profiles` lists the profiles of those answers in ascending order, and `places` their bits in the pool.
    `votes` has a row for each of the people and a last row of zeros.
    """

    people: Ints
    pool: Pool
    profiles: Ints
    places: Ints
    votes: Floats

    @classmethod
    def of(cls, data: Panel, aspects: Aspects, people: Ints, count_positive: bool) -> "SampleEvidence":
        starts = starts_of(np.minimum(np.diff(data.task_starts)[people], 64))
        person = group_of(starts)
        place = np.arange(starts[-1]) - starts[person]
        rows, places = data.task_starts[people][person] + place, 64 * person + place
        shown, considered = data.tasks.row_profile[rows], data.chosen[rows]
        flags = np.zeros((len(aspects) + 2, 64 * len(people)), bool)
        flags[:, places] = np.vstack([aspects.held(data.tasks.profiles.codes[shown]).T, considered, ~considered])
        bits = np.packbits(flags, axis=1, bitorder="little").view(np.uint64)
        pool = Pool(bits[:-2], bits[-2], bits[-1], count_positive)
        order = np.argsort(shown, kind="stable")
        return cls(people, pool, shown[order], places[order], np.vstack([_votes(pool), np.zeros(len(aspects))]))

    def spans(self, profiles: Ints) -> Ints:
        """Where each profile's answers start and end in `places`."""
        return np.column_stack([np.searchsorted(self.profiles, profiles, side) for side in ("left", "right")])

    def commonness(self, people: Ints) -> Floats:
        """The log share of the votes that each aspect has from everyone else, as (people, aspects)."""
        own = np.where(np.isin(people, self.people), np.searchsorted(self.people, people), -1)
        count = self.votes.shape[1]
        # Square roots, so that no two patterns add up to a tie.
        plainer = 1e-4 * np.sqrt(np.arange(1, count + 1) / max(count, 1))
        return np.asarray(np.log((self.votes.sum(axis=0) - self.votes[own] + 0.5) / len(self.votes)) - plainer)


def _votes(pool: Pool) -> Floats:
    """Each respondent's one vote, shared among the aspects by how strongly each goes with their considering."""
    hits, alarms = (np.bitwise_count(pool.aspects & side).T.astype(float) for side in (pool.yes, pool.no))
    yes, no = (np.bitwise_count(side)[:, None].astype(float) for side in (pool.yes, pool.no))
    spread = (hits + alarms) * (yes + no - hits - alarms) * yes * no
    chi_squared = (yes + no) * np.maximum(hits * no - alarms * yes, 0) ** 2 / np.maximum(spread, 1)
    support = np.expm1(chi_squared / 2)
    return np.asarray(support / (support.sum(axis=1, keepdims=True) + 1))


def pool_people(data: Panel, seed: int) -> Ints:
    answered = np.flatnonzero(np.diff(data.task_starts))
    return np.sort(np.random.default_rng(seed).permutation(answered)[:POOL_PEOPLE])
