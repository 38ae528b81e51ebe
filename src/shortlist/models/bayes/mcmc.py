"""Parallel chains that sample on until the figures that a fit reports have converged."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from shortlist.data.panel import Panel
from shortlist.models.base import Model
from shortlist.models.bayes.diagnostics import Figures, Standard
from shortlist.models.results.diagnostics import Diagnostics
from shortlist.runtime.arguments import Count, Range
from shortlist.runtime.arrays import Ints
from shortlist.runtime.errors import ShortlistError
from shortlist.runtime.parallel import run_all
from shortlist.runtime.progress import report_progress

# Arrays by name, with draws along the last axis.
Snapshot = dict[str, NDArray[Any]]

# Each further round is half as long as all before it, so that checks are few and little is wasted. None is so long
# that an interruption would lose much.
_GROWTH, _LONGEST_ROUND = 0.5, 2500
# As a chain grows, this part of what came after its first round joins the warm-up, which may have been too short.
_DISCARDED = 0.2
# A chain may since have drifted to where its step sizes no longer fit, so later rounds begin with this much warm-up.
_RETUNING = 20
# Personal draws in a fit, which bounds the size of a saved one. A large sample averages over people instead.
_MOST_KEPT, _FEWEST_DRAWS = 1_600_000, 16
# Numbers held for judging convergence: half a gigabyte.
_MOST_JUDGED = 1 << 27

# Vehtari et al.'s (2021) standard, and the looser one of a Monte Carlo error under a tenth of a figure's own.
STRICT, SUFFICIENT = Standard(1.01, 400, 1600), Standard(1.05, 100, 400)


class Sampler(Protocol):
    """A Markov kernel on fixed data. Chains share it, so all that changes lives in the state."""

    @property
    def draw_size(self) -> int:
        """About how many numbers one draw holds."""

    def start(self, rng: np.random.Generator) -> Any: ...

    def run(self, state: Any, rng: np.random.Generator, warmup: int, sweeps: int, count: int) -> tuple[Any, Snapshot]:
        """A new state after so many sweeps, and `count` draws spread evenly over those that follow the warm-up."""


@dataclass(frozen=True, kw_only=True)
class Sampled(Model):
    """The settings of every Bayesian model.

    Parameters
    ----------
    chains, warmup, sweeps
        After `warmup` sweeps, each chain runs `sweeps` more, and on until the figures that the fit reports have
        converged.
    max_sweeps
        The most sweeps that a chain may run.
    draws
        The most draws per person that are kept for prediction.
    population_sample
        The population is learned from at most this many respondents, drawn at random. In a larger sample, everyone is
        then updated from that population.
    """

    standard: ClassVar[Standard] = STRICT

    chains: Annotated[int, Range(2)] = 4
    warmup: Annotated[int, Range(0)] = 200
    sweeps: Annotated[int, Range(4)] = 400
    max_sweeps: Annotated[int, Range(4)] = 15_000
    draws: Count = 400
    population_sample: Count = 2000

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.sweeps > self.max_sweeps and self.sweeps != type(self).sweeps:
            raise ShortlistError(
                f"sweeps is {self.sweeps:,}, and max_sweeps allows {self.max_sweeps:,}. Raise max_sweeps too."
            )

    @property
    def first_round(self) -> int:
        """The default number of sweeps gives way to a smaller budget."""
        return min(self.sweeps, self.max_sweeps)

    def population_part(self, data: Panel) -> Panel:
        """The respondents from whom the population is learned."""
        if data.n_people <= self.population_sample:
            return data
        return data.take_people(data.random_people(self.population_sample, self.seed))


def subsample_notes(part: Panel, data: Panel) -> tuple[str, ...]:
    if part is data:
        return ()
    return (
        f"The population was learned from a random {part.n_people:,} of the {data.n_people:,} respondents, and the "
        "diagnostics are theirs. Everyone was then fitted from that population and their own answers.",
    )


def draws_per_person(wanted: int, n_people: int) -> int:
    return min(wanted, max(_MOST_KEPT // n_people, _FEWEST_DRAWS))


def spread_evenly(available: int, count: int) -> Ints:
    return np.arange(count) * available // count


def thinned(kept: Snapshot, most: int) -> Snapshot:
    available = next(iter(kept.values())).shape[-1]
    return (
        kept
        if most >= available
        else {name: own.take(spread_evenly(available, most), -1) for name, own in kept.items()}
    )


def joined(snapshots: list[Snapshot]) -> Snapshot:
    return {name: np.concatenate([snapshot[name] for snapshot in snapshots], axis=-1) for name in snapshots[0]}


@dataclass(frozen=True, eq=False)
class Chains:
    """One sampler's chains after `sweeps` each. Chain c holds the draws `kept[c]`, from the sweeps `times`."""

    sampler: Sampler
    states: list[tuple[Any, np.random.Generator]]
    kept: list[Snapshot]
    times: Ints
    sweeps: int = 0

    @property
    def draws(self) -> Snapshot:
        """Chain after chain."""
        return joined(self.kept)


# From each sampler's chains to the diagnostics, if any are wanted, and the samplers that should go on.
Judge = Callable[[dict[str, Chains]], tuple[Diagnostics | None, list[str]]]


def run_chains(
    samplers: Mapping[str, Sampler], settings: Sampled, standard: Standard, judge: Judge
) -> tuple[dict[str, Chains], Diagnostics | None]:
    """Sample in rounds, until the judge is content or the budget ends."""
    first = settings.first_round
    room = _MOST_JUDGED // sum(sampler.draw_size for sampler in samplers.values())
    length = max(min(max(standard.draws, settings.draws), room) // settings.chains, 4)
    runs = {}
    for name, seed in zip(samplers, np.random.SeedSequence(settings.seed).spawn(len(samplers)), strict=True):
        states = [(samplers[name].start(rng), rng) for rng in np.random.default_rng(seed).spawn(settings.chains)]
        runs[name] = Chains(samplers[name], states, [], np.zeros(0, np.int64))
    going, retuning = list(samplers), min(settings.warmup, _RETUNING)
    while going:
        plans = {name: _plan(runs[name], first, settings.max_sweeps, length) for name in going}
        pieces = [
            (samplers[name], *chain, retuning if runs[name].sweeps else settings.warmup, *plans[name][:2])
            for name in going
            for chain in runs[name].states
        ]
        results = iter(run_all(_run, pieces))
        for name in going:
            runs[name] = _extended(runs[name], [next(results) for _ in runs[name].states], *plans[name])
        diagnostics, wanted = judge(runs)
        going = [name for name in wanted if runs[name].sweeps < settings.max_sweeps]
        done = max(run.sweeps for run in runs.values())
        report_progress(f"Sampling {settings.name}", done, settings.max_sweeps if going else done)
    return runs, diagnostics


def _plan(run: Chains, first: int, budget: int, length: int) -> tuple[int, int, Ints]:
    """The next round's sweeps and draws, and the sweeps that the chains' draws should then be spread over."""
    sweeps = min(int(run.sweeps * _GROWTH), _LONGEST_ROUND, budget - run.sweeps) if run.sweeps else first
    end = run.sweeps + sweeps
    start = int((end - first) * _DISCARDED)
    count = min(length, end - start)
    wanted = start + (np.arange(count) + 1) * (end - start) // count
    return sweeps, int((wanted > run.sweeps).sum()), wanted


def _run(piece: tuple[Sampler, Any, np.random.Generator, int, int, int]) -> tuple[Any, np.random.Generator, Snapshot]:
    sampler, state, rng, *lengths = piece
    state, kept = sampler.run(state, rng := deepcopy(rng), *lengths)
    return state, rng, kept


def _extended(
    run: Chains, results: list[tuple[Any, np.random.Generator, Snapshot]], sweeps: int, count: int, wanted: Ints
) -> Chains:
    kept = [new for _, _, new in results]
    # Earlier draws lie closer together than is now wanted, so none serves twice.
    old = np.minimum(np.searchsorted(run.times, wanted[: len(wanted) - count]), len(run.times) - 1)
    if run.kept:
        earlier = ({name: values.take(old, -1) for name, values in own.items()} for own in run.kept)
        kept = [joined(list(parts)) for parts in zip(earlier, kept, strict=True)]
    times = np.r_[run.times[old], wanted[len(old) :]]
    return Chains(run.sampler, [result[:2] for result in results], kept, times, run.sweeps + sweeps)


def run_until_converged(
    sampler: Sampler, settings: Sampled, standard: Standard, figures: Callable[[Snapshot], Figures]
) -> tuple[Chains, Diagnostics]:
    """For a model with one sampler. `figures` gives what it reports, from the draws of all its chains."""

    def judge(runs: dict[str, Chains]) -> tuple[Diagnostics, list[str]]:
        diagnostics = standard.diagnose(figures(runs[settings.name].draws), settings.chains)
        return diagnostics, [] if diagnostics.converged.all() else list(runs)

    runs, diagnostics = run_chains({settings.name: sampler}, settings, standard, judge)
    assert diagnostics
    return runs[settings.name], diagnostics
