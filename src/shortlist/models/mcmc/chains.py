"""Parallel chains that sample on until they agree."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from shortlist.models.base import Model
from shortlist.models.mcmc.diagnostics import LEAST_ESS, MOST_R_HAT, diagnose
from shortlist.models.results.diagnostics import Diagnostics
from shortlist.runtime.arrays import Floats, Ints
from shortlist.runtime.errors import ShortlistError
from shortlist.runtime.parallel import run_all
from shortlist.runtime.progress import report_progress

State = TypeVar("State")
Snapshot = dict[str, NDArray[Any]]

# Each further round is half as long as all before it, so that checks are few and little is wasted.
_GROWTH = 0.5
# Personal draws kept over the whole sample, which bounds memory and the size of a saved fit.
_MOST_KEPT = 2_400_000


class Sampler(Protocol[State]):
    """A Markov kernel on fixed data. Chains share the sampler, so all that changes lives in the state."""

    def start(self, rng: np.random.Generator) -> State: ...

    def sweep(self, state: State, rng: np.random.Generator, adapting: bool) -> None:
        """Move the state in place. Step sizes may change only while `adapting`."""

    def population(self, state: State) -> dict[str, Floats]:
        """The population parameters to record after every sweep, as new flat arrays."""

    def labels(self) -> dict[str, list[str]]:
        """A label for each element of `population`."""

    def snapshot(self, state: State) -> Snapshot:
        """New arrays with all that prediction needs from one draw."""


@dataclass(frozen=True, kw_only=True)
class Sampled(Model):
    """The settings of every Bayesian model.

    After `warmup` sweeps, each chain runs `sweeps` more. It goes on until the population parameters have
    converged, or until it has run `max_sweeps`. Up to `draws` draws per person are kept for prediction.
    """

    chains: int = 4
    warmup: int = 300
    sweeps: int = 500
    max_sweeps: int = 5000
    draws: int = 400

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, least in {"chains": 2, "warmup": 0, "sweeps": 4, "max_sweeps": 4, "draws": 1}.items():
            if getattr(self, name) < least:
                raise ShortlistError(f"{name} must be at least {least}, not {getattr(self, name)}.")


def draws_per_person(wanted: int, n_people: int) -> int:
    """Large samples keep fewer."""
    return min(wanted, max(_MOST_KEPT // n_people, 24))


def spread_evenly(available: int, count: int) -> Ints:
    return np.arange(count) * available // count


def draw_major(kept: NDArray[Any]) -> NDArray[Any]:
    """The first axis moved last."""
    return np.ascontiguousarray(np.moveaxis(kept, 0, -1))


@dataclass
class Chain(Generic[State]):
    state: State
    rng: np.random.Generator
    spacing: int
    sweeps: int = 0
    kept: list[Snapshot] = field(default_factory=list)


@dataclass(frozen=True)
class Draws:
    """`population` arrays are (chain, sweep, parameter). `kept` stacks the snapshots, chain after chain."""

    population: dict[str, Floats]
    kept: Snapshot
    labels: dict[str, list[str]]

    @cached_property
    def diagnostics(self) -> Diagnostics:
        return diagnose(self.population, self.labels)

    @property
    def converged(self) -> bool:
        return bool(self.diagnostics.converged.all())

    @property
    def note(self) -> str:
        """Says why sampling ended."""
        chains, sweeps = next(iter(self.population.values())).shape[:2]
        figures = (
            f"{chains} chains of {sweeps:,} sweeps: R-hat at most {np.fmax.reduce(self.diagnostics.r_hat):.3f}, "
            f"bulk effective sample size at least {np.fmin.reduce(self.diagnostics.ess_bulk):.0f}"
        )
        if self.converged:
            return f"Sampling converged after {figures}."
        return (
            f"The sampling budget ended after {figures}. "
            f"Raise max_sweeps to reach R-hat under {MOST_R_HAT} and a size over {LEAST_ESS}."
        )


def run_chains(
    sampler: Sampler[State], settings: Sampled, n_people: int, enough: Callable[[Draws], bool] | None = None
) -> Draws:
    """Sample until the budget ends or the draws are `enough`: by default, until the population has converged."""
    per_chain = -(-draws_per_person(settings.draws, n_people) // settings.chains)
    sweeps = min(settings.sweeps, settings.max_sweeps)
    chains = [
        Chain(sampler.start(rng), rng, spacing=max(sweeps // per_chain, 1))
        for rng in np.random.default_rng(settings.seed).spawn(settings.chains)
    ]
    rounds: list[dict[str, Floats]] = []
    while True:
        work = partial(_advance, sampler, 0 if rounds else settings.warmup, sweeps, per_chain)
        results = run_all(work, chains)
        chains = [chain for chain, _ in results]
        rounds.append(stack([trace for _, trace in results]))
        population = {name: np.concatenate([part[name] for part in rounds], axis=1) for name in rounds[0]}
        draws = Draws(population, stack([draw for chain in chains for draw in chain.kept]), sampler.labels())
        done = chains[0].sweeps
        sweeps = min(int(done * _GROWTH), settings.max_sweeps - done)
        if not sweeps or (enough(draws) if enough else draws.converged):
            report_progress(f"Sampling {settings.name}", done, done)
            return draws
        report_progress(f"Sampling {settings.name}", done, settings.max_sweeps)


def stack(snapshots: list[Snapshot]) -> Snapshot:
    return {name: np.stack([snapshot[name] for snapshot in snapshots]) for name in snapshots[0]}


def _advance(
    sampler: Sampler[State], warmup: int, sweeps: int, keep: int, start: Chain[State]
) -> tuple[Chain[State], dict[str, Floats]]:
    chain = Chain(deepcopy(start.state), deepcopy(start.rng), start.spacing, start.sweeps, list(start.kept))
    for _ in range(warmup):
        sampler.sweep(chain.state, chain.rng, True)
    trace = []
    for _ in range(sweeps):
        sampler.sweep(chain.state, chain.rng, False)
        trace.append(sampler.population(chain.state))
        chain.sweeps += 1
        if chain.sweeps % chain.spacing == 0:
            chain.kept.append(sampler.snapshot(chain.state))
        if len(chain.kept) >= 2 * max(keep, 1) and len(chain.kept) % 2 == 0:
            chain.kept, chain.spacing = chain.kept[1::2], 2 * chain.spacing
    return chain, stack(trace)
