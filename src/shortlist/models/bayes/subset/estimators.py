"""Hierarchical Bayes disjunctive, conjunctive and subset conjunctive rules, after Gilbride and Allenby (2004)."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd

from shortlist.data.panel import Panel
from shortlist.data.tasks import Tasks
from shortlist.models.base import Fit, Predictor, Results
from shortlist.models.bayes.diagnostics import Figures
from shortlist.models.bayes.mcmc import (
    Sampled,
    Snapshot,
    draws_per_person,
    run_until_converged,
    spread_evenly,
    subsample_notes,
    thinned,
)
from shortlist.models.bayes.subset.kernels import add_probabilities
from shortlist.models.bayes.subset.sampler import SubsetSampler, marks_accept, stacked
from shortlist.models.core.settings import Count, Range
from shortlist.models.shared.acceptability import checked_size, subset_levels, subset_rules
from shortlist.models.shared.rule_predictor import RulePredictor, rule_results
from shortlist.runtime.arrays import Bools, Floats, Ints

_NEWCOMER_WARMUP = 20


@dataclass(frozen=True, eq=False)
class SubsetPredictor(Predictor):
    """Draws, along the first axis, of each person's `marked` levels as packed bits and of their `allowances`.

    `likeliest` is each person's most probable draw. `shares` and `rates` are the population's in the same draws:
    see `SubsetSampler` and its `State`.
    """

    tag = "subset"

    marked: Ints
    allowances: Ints
    likeliest: Ints
    shares: Floats
    rates: Floats
    required: int | None
    seed: int

    @classmethod
    def of(cls, kept: Snapshot, required: int | None, seed: int) -> "SubsetPredictor":
        kept = {name: np.ascontiguousarray(np.moveaxis(values, -1, 0)) for name, values in kept.items()}
        likeliest = kept["density"].argmax(axis=0)
        return cls(kept["marked"], kept["allowances"], likeliest, kept["shares"], kept["rates"], required, seed)

    @property
    def n_draws(self) -> int:
        return len(self.rates)

    def draws(self, tasks: Tasks, count: int) -> Floats:
        chosen = spread_evenly(self.n_draws, count)
        return self._summed(tasks, chosen, count)

    def mean(self, tasks: Tasks) -> Floats:
        return np.asarray(self._summed(tasks, np.arange(self.n_draws), 1)[0] / self.n_draws)

    def _summed(self, tasks: Tasks, draws: Ints, groups: int) -> Floats:
        tasks, summed = tasks.compact(), np.zeros((groups, tasks.n_rows))
        codes = subset_levels(tasks.profiles.attributes).codes(tasks.profiles)
        person, profile = np.array(tasks.person, np.int64), np.array(tasks.row_profile, np.int64)
        add_probabilities(self.marked, self.allowances, self.rates, codes, draws, person, profile, summed)
        return summed

    def newcomers(self, panel: Panel) -> "SubsetPredictor":
        sampler, rng = SubsetSampler(panel, self.required), np.random.default_rng(self.seed)
        state, snapshots = sampler.start(rng), []
        draws = spread_evenly(self.n_draws, draws_per_person(self.n_draws, panel.n_people))
        for step, draw in enumerate([0] * _NEWCOMER_WARMUP + list(draws)):
            state.shares, state.rates = self.shares[draw], self.rates[draw]
            sampler.move_people(state, rng)
            if step >= _NEWCOMER_WARMUP:
                snapshots.append(sampler.snapshot(state))
        return self.of(stacked(snapshots), self.required, self.seed)

    def personal_results(self, panel: Panel) -> Results:
        """Confidence is the chance that the likeliest rule is right about a profile like those that were asked."""
        levels, people = subset_levels(panel.attributes), np.arange(panel.n_people)

        def accepted(marked: Ints) -> Bools:
            bits = np.unpackbits(marked.view(np.uint8), axis=1, count=len(levels))
            return np.asarray(bits == marks_accept(self.required, len(panel.attributes)))

        needed = self.required or len(panel.attributes) - self.allowances[self.likeliest, people]
        rules = subset_rules(levels, accepted(self.marked[self.likeliest, people]), needed)
        yes, passed = self.mean(panel.tasks), RulePredictor.of(rules).passes(panel.tasks)
        agreement = np.bincount(panel.tasks.person, np.where(passed, yes, 1 - yes), panel.n_people)
        acceptable = pd.DataFrame(sum(map(accepted, self.marked), np.zeros(1)) / self.n_draws, columns=levels.labels)
        acceptable.insert(0, "respondent", panel.sample.ids)
        confidence = agreement / np.maximum(np.diff(panel.task_starts), 1)
        return rule_results(panel, rules, confidence) | Results(own_tables={"acceptabilities": acceptable})


@dataclass(frozen=True, kw_only=True)
class _BayesianSubset(Sampled):
    """The population is learned from at most `population_sample` respondents, and everyone is updated from it."""

    family = "rules"

    sweeps: Annotated[int, Range(4)] = 800
    max_sweeps: Annotated[int, Range(4)] = 5000
    population_sample: Count = 1000

    @abstractmethod
    def _required(self, n_attributes: int) -> int | None:
        """The paper's S, or None if each respondent has their own."""

    def _fit(self, data: Panel) -> Fit:
        required = self._required(len(data.attributes))
        part = self.population_part(data)
        sampler = SubsetSampler(part, required)

        def figures(kept: Snapshot) -> Figures:
            return Figures.of({name: (labels, kept[name]) for name, labels in sampler.labels().items() if name in kept})

        chains, diagnostics = run_until_converged(sampler, self, self.standard, figures)
        kept = chains.draws
        predictor = SubsetPredictor.of(thinned(kept, draws_per_person(self.draws, part.n_people)), required, self.seed)
        if part is not data:
            predictor = predictor.newcomers(data)
        results = predictor.personal_results(data) | Results(diagnostics=diagnostics)
        notes = (self.standard.note(diagnostics, self.chains, chains.sweeps), *subsample_notes(part, data))
        population = {
            name: kept[name].T.reshape(self.chains, -1, len(kept[name])) for name in sampler.labels() if name in kept
        }
        return self._result(data, predictor, notes=notes, posterior=population, **results)


@dataclass(frozen=True, kw_only=True)
class HBDisjunctive(_BayesianSubset):
    """A profile is considered if any attribute is at an acceptable level."""

    name = "hb-disjunctive"

    def _required(self, n_attributes: int) -> int:
        return 1


@dataclass(frozen=True, kw_only=True)
class HBConjunctive(_BayesianSubset):
    """A profile is considered if every attribute is at an acceptable level."""

    name = "hb-conjunctive"

    def _required(self, n_attributes: int) -> int:
        return n_attributes


@dataclass(frozen=True, kw_only=True)
class HBSubset(_BayesianSubset):
    """A profile is considered if at least `min_acceptable` attributes, the paper's S, are at an acceptable level.

    By default each respondent's S is learned. One S for everyone leaves it open which of the attributes that people
    ignore count as acceptable, and chains that settle this differently seldom agree.
    """

    name = "hb-subset"

    min_acceptable: Count | None = None

    def _required(self, n_attributes: int) -> int | None:
        return None if self.min_acceptable is None else checked_size(self.min_acceptable, n_attributes)
