"""A weighted mix of hierarchical models, with weights learned from answers that each model left out."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from shortlist.data.panel import Panel
from shortlist.data.tasks import Tasks
from shortlist.models.base import Predictor, Results
from shortlist.models.hierarchy.predictor import HierarchyPredictor
from shortlist.models.results.styles import Styles
from shortlist.models.styles import choice_styles, consideration_styles, trading_evidence
from shortlist.rules.screens import AnyOf
from shortlist.runtime.arrays import Floats
from shortlist.runtime.parallel import run_all

# How far a person's own record may move their weights from the sample's: 0 is not at all, 1 is Bayes' rule.
_TRUST = 0.25
# A member starts with this share of the answers to its credit, since estimated leave-one-out flatters some.
_EVEN_SHARE = 0.001
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class Blend(Predictor):
    """`weights` is (person, member), and `shares` the same for someone of whom nothing is known.

    Partworths are read from the first member, and rules from the last. `typical` is the sample's mean partworths.
    """

    tag = "blend"

    members: dict[str, HierarchyPredictor]
    shares: Floats
    weights: Floats
    typical: Floats
    partworths_from: str
    rules_from: str

    @classmethod
    def of(cls, members: dict[str, HierarchyPredictor], data: Panel) -> "Blend":
        first, *_, last = members
        left_out = _left_out(members, data)
        shares = stacking_weights(left_out)
        typical = members[first].coefficients.mean(axis=(0, 2), dtype=np.float64)
        return cls(members, shares, _personal_weights(shares, left_out, data), typical, first, last)

    @property
    def n_draws(self) -> int:
        return min(member.n_draws for member in self.members.values())

    def _weights_for(self, tasks: Tasks) -> Floats:
        """A member with neither a screen nor a none option knows nothing of consideration."""
        knowing = [tasks.kind == "choice" or not m.lacks_none or bool(m.structure.bands) for m in self.members.values()]
        weights = self.weights[tasks.person] * knowing
        return weights if all(knowing) else np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def mean(self, tasks: Tasks) -> Floats:
        means = run_all(partial(HierarchyPredictor.mean, tasks=tasks), list(self.members.values()))
        return np.asarray(np.vecdot(self._weights_for(tasks)[tasks.row_task], np.column_stack(means)))

    def draws(self, tasks: Tasks, count: int) -> Floats:
        """A draw takes one member per person, so that answers are independent given the draw, as reach needs."""
        bounds = np.cumsum(self._weights_for(tasks), axis=1).astype(np.float32)[tasks.row_task]
        turns = ((np.arange(count) + 0.5) / count).astype(np.float32)
        turns = turns + (tasks.row_person * _GOLDEN % 1).astype(np.float32)[:, None]
        turns -= turns >= 1
        first, *rest = self.members.values()
        result = first.draws(tasks, count).T
        for member, bound in zip(rest, bounds.T, strict=False):
            np.copyto(result, member.draws(tasks, count).T, where=turns >= bound[:, None])
        return result.T

    def newcomers(self, panel: Panel) -> "Blend":
        members = {name: member.newcomers(panel) for name, member in self.members.items()}
        return replace(self, members=members, weights=_personal_weights(self.shares, _left_out(members, panel), panel))

    def personal_results(self, panel: Panel) -> Results:
        screener, answers = self.members[self.rules_from], panel.screening or panel
        results = screener.screen_results(panel)
        readable = results["screening_rules"]
        assert readable
        rules = [rule for rule in readable.screens if isinstance(rule, AnyOf)]
        structure = self.members[self.partworths_from].structure
        first = structure.coding.width * (structure.joint and answers.kind == "consideration")
        trading = trading_evidence(answers, structure, self.typical[first : first + structure.coding.width])
        if answers.kind == "consideration":
            styles = consideration_styles(answers, rules, trading)
        else:
            styles = choice_styles(answers, screener.screen_in_use(answers), trading)
        utilities = self.members[self.partworths_from].partworths(panel)
        return results | Results(styles=Styles.averaged(styles, panel.sample.weights), utilities=utilities)


def stacking_weights(likelihoods: Floats) -> Floats:
    """The mix of the columns that gives the rows the greatest likelihood, by EM."""
    count, members = likelihoods.shape
    weights = np.full(members, 1 / members)
    for _ in range(300):
        weights = weights * (likelihoods.T @ (1 / (likelihoods @ weights))) + _EVEN_SHARE * count + 1
        weights /= weights.sum()
    return weights


def _left_out(members: dict[str, HierarchyPredictor], data: Panel) -> Floats:
    return np.column_stack(run_all(partial(HierarchyPredictor.left_out, data=data), list(members.values())))


def _personal_weights(shares: Floats, left_out: Floats, data: Panel) -> Floats:
    records = np.column_stack([np.bincount(data.tasks.person, np.log(own), data.n_people) for own in left_out.T])
    weights = shares * np.exp(np.maximum(_TRUST * (records - records.max(axis=1, keepdims=True)), -30))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
