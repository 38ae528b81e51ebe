"""Posterior draws for people from a population that is already known."""

from functools import partial

import numpy as np

from shortlist.data.panel import Panel
from shortlist.models.hierarchy.people import Evidence
from shortlist.models.hierarchy.structure import Structure
from shortlist.models.mcmc.chains import Snapshot, draws_per_person, stack
from shortlist.runtime.parallel import run_all

_SHARD = 1000
_WARMUP = 40
# Sweeps between draws. A large sample spaces them only as far as it takes to run `_LEAST_SWEEPS`.
_SPACING, _LEAST_SWEEPS = 3, 72


def sample_people(structure: Structure, population: Snapshot, data: Panel, draws: int, seed: int) -> Snapshot:
    """Arrays of (draw, person, ...). The people's answers do not change the population."""
    shard = np.arange(data.n_people) // _SHARD
    shards = [(number, data.take_people(shard == number)) for number in range(shard[-1] + 1)]
    draws = draws_per_person(draws, data.n_people)
    spacing = _SPACING if len(shards) == 1 else min(-(-_LEAST_SWEEPS // draws), _SPACING)
    work = partial(_sample_shard, structure, population, draws, spacing, seed)
    parts = run_all(work, shards, "Updating respondents" if len(shards) > 1 else None)
    return {name: np.concatenate([part[name] for part in parts], axis=1) for name in parts[0]}


def _sample_shard(
    structure: Structure, population: Snapshot, draws: int, spacing: int, seed: int, shard: tuple[int, Panel]
) -> Snapshot:
    number, data = shard
    rng, evidence, layout = np.random.default_rng([seed, number]), Evidence(structure, data), structure.layout
    people = evidence.start(np.tile(population["mean"][0], (data.n_people, 1)), np.zeros(data.n_people, np.int64))
    sweeps, kept = draws * spacing, []
    odds = list(map(layout.odds, population["probabilities"], population["shares"])) if layout else []
    for sweep in range(-_WARMUP, sweeps):
        # Each of the population's draws serves for a stretch, which carries its uncertainty into the people's.
        turn = max(sweep, 0) * len(population["mean"]) // sweeps
        if layout and people.screens:
            evidence.move_screens(people, odds[turn], rng)
            layout.tally(people.screens, odds[turn], rng)
        evidence.move_parameters(people, population["mean"][turn], population["covariance"][turn], rng, sweep < 0)
        if sweep >= 0 and (sweep + 1) % spacing == 0:
            kept.append(evidence.snapshot(people))
    return stack(kept)
