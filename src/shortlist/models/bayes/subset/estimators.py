"""Hierarchical Bayes disjunctive, conjunctive and subset conjunctive rules, after Gilbride and Allenby (2004)."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
import pandas as pd

from shortlist.data.attributes import Attribute
from shortlist.data.panel import Panel
from shortlist.data.tasks import Tasks
from shortlist.models.base import Predictor
from shortlist.models.bayes.diagnostics import Figures, Standard
from shortlist.models.bayes.figures import figure_spans
from shortlist.models.bayes.mcmc import (
    SUFFICIENT,
    Sampled,
    Snapshot,
    draws_per_person,
    joined,
    run_until_converged,
    spread_evenly,
    subsample_notes,
    thinned,
)
from shortlist.models.bayes.subset.kernels import add_probabilities, add_requirements
from shortlist.models.bayes.subset.sampler import SubsetSampler, marks_accept
from shortlist.models.bayes.summaries import Description
from shortlist.models.core.fit import Fit, Results
from shortlist.models.results.diagnostics import MUST_HAVE, UNACCEPTABLE
from shortlist.models.shared.acceptability import checked_size, subset_levels, subset_rules
from shortlist.models.shared.deciders import Deciders
from shortlist.models.shared.levels import LevelGrid
from shortlist.models.shared.rule_predictor import RulePredictor, rule_results
from shortlist.models.shared.sieves import Sieves
from shortlist.runtime.arguments import Count, Range
from shortlist.runtime.arrays import Bools, Floats, Ints

# Sweeps that take a newcomer from no marks to a likely rule, with a few tempered transitions among them.
_NEWCOMER_WARMUP = 50
# As in `Description.for_population`, chains need not agree on a share more finely than it is printed.
_PRINTED_UNIT = 0.01


@dataclass(frozen=True, eq=False)
class SubsetPredictor(Predictor):
    """Draws, along the first axis, of each person's `marked` levels as packed bits and of their `allowances`.

    `likeliest` is each person's most probable draw. `shares` and `rates` are the population's in the same draws:
    see `SubsetSampler`, which also explains `required` and `as_conditions`, and its `State`.
    """

    tag = "subset"

    marked: Ints
    allowances: Ints
    likeliest: Ints
    shares: Floats
    rates: Floats
    required: int | None
    seed: int
    as_conditions: bool = False

    @classmethod
    def of(cls, kept: Snapshot, required: int | None, seed: int, as_conditions: bool) -> "SubsetPredictor":
        kept = {name: np.ascontiguousarray(np.moveaxis(values, -1, 0)) for name, values in kept.items()}
        likeliest = kept["density"].argmax(axis=0)
        drawn = kept["marked"], kept["allowances"], likeliest, kept["shares"], kept["rates"]
        return cls(*drawn, required, seed, as_conditions)

    @property
    def _fixed(self) -> int | None:
        """The number of acceptable attributes that every rule asks for, unless allowances are personal."""
        return None if self.as_conditions else self.required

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
        sampler, rng = SubsetSampler(panel, self.required, self.as_conditions), np.random.default_rng(self.seed)
        state, kept = sampler.start(rng), list[Snapshot]()
        for draw in spread_evenly(self.n_draws, draws_per_person(self.n_draws, panel.n_people)):
            state.shares[:], state.rates[:] = self.shares[draw], self.rates[draw]
            state, new = sampler.run(state, rng, 0 if kept else _NEWCOMER_WARMUP, 1, 1, learning=False)
            kept.append(new)
        return self.of(joined(kept), self.required, self.seed, self.as_conditions)

    def strangers(self, unanswered: Panel, count: int) -> "SubsetPredictor":
        few = spread_evenly(self.n_draws, count)
        return replace(self, shares=self.shares[few], rates=self.rates[few]).newcomers(unanswered)

    def deciders(self, attributes: tuple[Attribute, ...], people: Ints, count: int) -> list[Deciders]:
        grid, draws = subset_levels(attributes), spread_evenly(self.n_draws, count)
        person, draw = people.repeat(count), np.tile(draws, len(people))
        marked = np.unpackbits(self.marked[draw, person].view(np.uint8), axis=1, count=len(grid)).astype(bool)
        sieves = Sieves.on_grid(grid, marked[:, None], self.allowances[draw, person, None], np.zeros(len(person)))
        return [Deciders.screening(person, sieves, self.rates[draw, 1], self.rates[draw, 0])]

    def requirement_figures(self, panel: Panel) -> Figures:
        """The shares of people to whom each level is unacceptable or a must-have, judged as in the hierarchy."""
        levels, grid = subset_levels(panel.attributes), LevelGrid.reported(panel.attributes)
        weights, found = panel.sample.shares, np.zeros((2, self.n_draws, len(levels)))
        accept = marks_accept(self._fixed, len(panel.attributes))
        add_requirements(self.marked, self.allowances, self.rates, levels.starts, accept, weights, *found)
        bands = np.concatenate([levels.starts[at] + levels.bands[at][named] for at, named in enumerate(grid.named)])
        spans = figure_spans(grid, ())
        sums = np.zeros((spans[MUST_HAVE].stop, self.n_draws))
        sums[spans[UNACCEPTABLE]], sums[spans[MUST_HAVE]] = found.transpose(0, 2, 1)[:, bands]
        typical = np.broadcast_to(sums.mean(axis=1), (len(weights), len(sums)))
        return Description(panel.attributes, (), typical, sums).for_population(weights).reported(False, True)

    def _accepted(self, panel: Panel, marked: Ints) -> Bools:
        bits = np.unpackbits(marked.view(np.uint8), axis=1, count=len(subset_levels(panel.attributes)))
        return np.asarray(bits == marks_accept(self._fixed, len(panel.attributes)))

    def rule_results(self, panel: Panel) -> Results:
        """Confidence is the chance that the likeliest rule is right about a profile like those that were asked."""
        likeliest = self.likeliest, np.arange(panel.n_people)
        needed = self._fixed or len(panel.attributes) - self.allowances[likeliest]
        rules = subset_rules(subset_levels(panel.attributes), self._accepted(panel, self.marked[likeliest]), needed)
        yes, passed = self.mean(panel.tasks), RulePredictor.of(rules).passes(panel.tasks)
        agreement = np.bincount(panel.tasks.person, np.where(passed, yes, 1 - yes), panel.n_people)
        return rule_results(panel, rules, agreement / np.maximum(np.diff(panel.task_starts), 1))

    def personal_results(self, panel: Panel) -> Results:
        accepted = sum((self._accepted(panel, marked) for marked in self.marked), np.zeros(1))
        acceptable = pd.DataFrame(accepted / self.n_draws, columns=subset_levels(panel.attributes).labels)
        acceptable.insert(0, "respondent", panel.sample.given_ids)
        return self.rule_results(panel) | Results(own_tables={"acceptabilities": acceptable})


@dataclass(frozen=True, kw_only=True)
class _BayesianSubset(Sampled):
    """The population is learned from at most `population_sample` respondents, and everyone is updated from it."""

    family = "rules"

    # A dozen answers a person can take 15,000.
    max_sweeps: Annotated[int, Range(4)] = 20_000
    population_sample: Count = 1000

    @abstractmethod
    def _required(self, n_attributes: int) -> int | None:
        """The paper's S, or None if each respondent has their own."""

    def _fit(self, data: Panel) -> Fit:
        return self._sampled(data, self.standard, SubsetPredictor.personal_results)

    def _fit_to_score(self, data: Panel) -> Fit:
        return self._sampled(data, SUFFICIENT, SubsetPredictor.rule_results)

    def _sampled(self, data: Panel, standard: Standard, results: Callable[[SubsetPredictor, Panel], Results]) -> Fit:
        required, part = self._required(len(data.attributes)), self.population_part(data)
        as_conditions = required not in (1, len(data.attributes))
        sampler = SubsetSampler(part, required, as_conditions)

        def figures(kept: Snapshot) -> Figures:
            own = SubsetPredictor.of(kept, required, self.seed, as_conditions).requirement_figures(part)
            rest = Figures.of(sampler.population(kept))
            blurred = rest.draws + _PRINTED_UNIT * np.random.default_rng(0).standard_normal(rest.draws.shape)
            return Figures(own.names + rest.names, own.labels + rest.labels, np.vstack([own.draws, blurred]))

        chains, diagnostics = run_until_converged(sampler, self, standard, figures)
        kept = chains.draws
        predictor = SubsetPredictor.of(
            thinned(kept, draws_per_person(self.draws, part.n_people)), required, self.seed, as_conditions
        )
        predictor = predictor if part is data else predictor.newcomers(data)
        notes = (standard.note(diagnostics, self.chains, chains.sweeps), *subsample_notes(part, data))
        population = sampler.population(kept).items()
        posterior = {name: draws.T.reshape(self.chains, -1, len(draws)) for name, (_, draws) in population}
        if sampler.allowance is None:
            posterior["may_fail"] = kept["allowances"].mean(axis=0).reshape(self.chains, -1, 1)
        found = results(predictor, data) | Results(diagnostics=diagnostics)
        return self._result(data, predictor, notes=notes, posterior=posterior, **found)


@dataclass(frozen=True, kw_only=True)
class HBDisjunctive(_BayesianSubset):
    """A profile is considered if any attribute is at an acceptable level.

    Examples
    --------
    >>> sl.HBDisjunctive().fit(sl.example("consideration")).table("acceptabilities").shape
    (30, 11)
    """

    name = "hb-disjunctive"

    def _required(self, n_attributes: int) -> int:
        return 1


@dataclass(frozen=True, kw_only=True)
class HBConjunctive(_BayesianSubset):
    """A profile is considered if every attribute is at an acceptable level.

    Examples
    --------
    >>> int(sl.HBConjunctive().fit(sl.example("consideration")).rules["n_patterns"].max())
    1
    """

    name = "hb-conjunctive"

    def _required(self, n_attributes: int) -> int:
        return n_attributes


@dataclass(frozen=True, kw_only=True)
class HBSubset(_BayesianSubset):
    """A profile is considered if enough attributes are at an acceptable level.

    Parameters
    ----------
    min_acceptable
        How many must be: the paper's S. By default each respondent's is learned.

    Examples
    --------
    >>> len(sl.HBSubset(min_acceptable=3).fit(sl.example("consideration")).rules)
    30
    """

    name = "hb-subset"

    min_acceptable: Count | None = None

    def _required(self, n_attributes: int) -> int | None:
        return None if self.min_acceptable is None else checked_size(self.min_acceptable, n_attributes)
