"""Posterior draws for people from a population that is already known."""

from functools import partial

import numpy as np

from shortlist.data.panel import Panel
from shortlist.models.bayes.mcmc import Snapshot, draws_per_person, joined
from shortlist.models.bayes.sampler import PERSONAL, HierarchySampler
from shortlist.models.bayes.structure import Structure
from shortlist.runtime.parallel import run_all

_SHARD = 2000
# A person's draws forget each other within about this many sweeps, and their start within ten times as many.
_SPACING, _WARMUP = 3, 30


def sample_people(structure: Structure, population: Snapshot, data: Panel, draws: int, seed: int) -> Snapshot:
    """Their `coefficients` and `screens`. Their answers do not change the population."""
    shard = np.arange(data.n_people) // _SHARD
    shards = [(number, data.take_people(shard == number)) for number in range(shard[-1] + 1)]
    work = partial(_sample_shard, structure, population, draws_per_person(draws, data.n_people), seed)
    parts = run_all(work, shards, "Updating respondents" if len(shards) > 1 else None)
    return {name: np.concatenate([part.pop(name) for part in parts]) for name in PERSONAL}


def _sample_shard(
    structure: Structure, population: Snapshot, draws: int, seed: int, shard: tuple[int, Panel]
) -> Snapshot:
    number, data = shard
    rng, sampler = np.random.default_rng([seed, number]), HierarchySampler.of(structure, data, structure.prior())
    state, kept = sampler.start(rng), list[Snapshot]()
    state.people.parameters[:] = population["effects"][0, :, :1]
    # Each of the population's draws serves for a stretch, which carries its uncertainty into the people's.
    turns, counts = np.unique(np.arange(draws) * population["effects"].shape[-1] // draws, return_counts=True)
    for turn, count in zip(turns.tolist(), counts.tolist(), strict=True):
        state = sampler.under(state, population, turn)
        state, own = sampler.run(state, rng, 0 if kept else _WARMUP, _SPACING * count, count, learning=False)
        kept.append({name: own[name] for name in PERSONAL})
    return joined(kept)
