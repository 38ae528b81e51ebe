"""Hierarchical Bayes disjunctive, conjunctive and subset conjunctive rules, after Gilbride and Allenby (2004)."""

from abc import abstractmethod
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from shortlist.data.panel import Panel
from shortlist.data.tasks import Tasks
from shortlist.models.acceptability import Levels, checked_size
from shortlist.models.base import Fit, Predictor
from shortlist.models.hb_subset_kernels import add_probabilities
from shortlist.models.hb_subset_sampler import SubsetSampler
from shortlist.models.mcmc.chains import Sampled, run_chains, spread_evenly, stack
from shortlist.models.rule_predictor import RulePredictor, rules_table
from shortlist.runtime.arrays import Bools, Floats, Ints

_NEWCOMER_WARMUP = 20


@dataclass(frozen=True, eq=False)
class SubsetPredictor(Predictor):
    """Draws, along the first axis, of each person's `marked` levels as packed bits and of their `allowances`.

    `shares` and `rates` are the population's in the same draws: see `SubsetSampler` and its `State`.
    """

    tag = "subset"

    marked: Ints
    allowances: Ints
    shares: Floats
    rates: Floats
    required: int | None
    seed: int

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
        codes = Levels(tasks.profiles.attributes).codes(tasks.profiles)
        rows = (np.array(part, np.int64) for part in (draws, tasks.person, tasks.row_profile))
        add_probabilities(self.marked, self.allowances, self.rates, codes, *rows, summed)
        return summed

    def newcomers(self, panel: Panel) -> "SubsetPredictor":
        sampler, rng = SubsetSampler(panel, self.required), np.random.default_rng(self.seed)
        state, snapshots = sampler.start(rng), []
        for draw in [0] * _NEWCOMER_WARMUP + list(range(self.n_draws)):
            state.shares, state.rates = self.shares[draw], self.rates[draw]
            sampler.move_people(state, rng)
            snapshots.append(sampler.snapshot(state))
        kept = stack(snapshots[_NEWCOMER_WARMUP:])
        return replace(self, marked=kept["marked"], allowances=kept["allowances"])


@dataclass(frozen=True, kw_only=True)
class _BayesianSubset(Sampled):
    sweeps: int = 800

    @abstractmethod
    def _required(self, n_attributes: int) -> int | None:
        """The paper's S, or None if each respondent has their own."""

    def _fit(self, data: Panel) -> Fit:
        required = self._required(len(data.attributes))
        sampler = SubsetSampler(data, required)
        draws = run_chains(sampler, self, data.n_people)
        marked, allowances = draws.kept["marked"], draws.kept["allowances"]
        predictor = SubsetPredictor(marked, allowances, draws.kept["shares"], draws.kept["rates"], required, self.seed)

        def accepted(packed: Ints) -> Bools:
            return np.asarray(np.unpackbits(packed, axis=1, count=len(sampler.levels)) == sampler.marks_accept)

        likeliest = draws.kept["density"].argmax(axis=0), np.arange(data.n_people)
        needed = required or len(data.attributes) - allowances[likeliest]
        rules = sampler.levels.rules(accepted(marked[likeliest]), needed)
        yes, passed = predictor.mean(data.tasks), RulePredictor.of(rules).passes(data.tasks)
        agreement = np.bincount(data.tasks.person, np.where(passed, yes, 1 - yes), data.n_people)
        acceptable = pd.DataFrame(
            sum(map(accepted, marked), np.zeros(1)) / len(marked), columns=sampler.levels.labels()
        )
        acceptable.insert(0, "respondent", data.sample.ids)
        tables = {
            "rules": rules_table(data, rules, agreement / np.maximum(np.diff(data.task_starts), 1)),
            "acceptabilities": acceptable,
            "diagnostics": draws.diagnostics,
        }
        return self._result(data, predictor, tables, notes=(draws.note,), posterior=draws.population)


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

    min_acceptable: int | None = None

    def _required(self, n_attributes: int) -> int | None:
        return None if self.min_acceptable is None else checked_size(self.min_acceptable, n_attributes)
