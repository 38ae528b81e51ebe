"""A weighted mix of hierarchical models, with weights learned from answers that each model left out."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from shortlist.data.panel import Panel
from shortlist.data.tasks import Tasks
from shortlist.models.base import Predictor
from shortlist.models.hierarchy.predictor import HierarchyPredictor
from shortlist.models.styles import style_table
from shortlist.runtime.arrays import Floats, Ints
from shortlist.runtime.parallel import run_all

# How far a person's own record may move their weights from the sample's: 0 is not at all, 1 is Bayes' rule.
_TRUST = 0.1
# A member starts with this share of the answers to its credit, since estimated leave-one-out flatters some.
_EVEN_SHARE = 0.001
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class Blend(Predictor):
    """`weights` is (person, member), and `shares` the same for someone of whom nothing is known.

    Rules are read from the member named `rules_from`, and partworths from `partworths_from`. Styles are read
    from `styles_from`, which has both.
    """

    tag = "blend"

    members: dict[str, HierarchyPredictor]
    shares: Floats
    weights: Floats
    random_evidence: Floats
    rules_from: str
    partworths_from: str
    styles_from: str

    @classmethod
    def of(
        cls,
        members: dict[str, HierarchyPredictor],
        data: Panel,
        rules_from: str,
        partworths_from: str,
        styles_from: str,
    ) -> "Blend":
        left_out, unset = _left_out(members, data), np.empty(0)
        blend = cls(members, stacking_weights(left_out), unset, unset, rules_from, partworths_from, styles_from)
        return blend._weighted(left_out, data)

    def _weighted(self, left_out: Floats, data: Panel) -> "Blend":
        records = _records(left_out, data)
        weights = self.shares * np.exp(np.maximum(_TRUST * (records - records.max(axis=1, keepdims=True)), -30))
        weights /= weights.sum(axis=1, keepdims=True)
        ratios = _guessing(data) / (left_out @ self.shares)
        return replace(self, weights=weights, random_evidence=_records(ratios[:, None], data)[:, 0])

    @property
    def n_draws(self) -> int:
        return min(member.n_draws for member in self.members.values())

    def _answering(self, tasks: Tasks) -> Floats:
        """Each task's weights. A member with neither a screen nor a none option knows nothing of consideration."""
        silent = [
            m.lacks_none and not m.structure.bands and tasks.kind == "consideration" for m in self.members.values()
        ]
        weights = self.weights[tasks.person] * ~np.array(silent)
        return np.asarray(weights / weights.sum(axis=1, keepdims=True)) if any(silent) else weights

    def mean(self, tasks: Tasks) -> Floats:
        weights = self._answering(tasks)[tasks.row_task]
        means = run_all(_MeanOf(tasks), list(self.members.values()))
        return np.asarray(np.vecdot(weights, np.column_stack(means)))

    def draws(self, tasks: Tasks, count: int) -> Floats:
        """A draw takes one member per person, so that answers are independent given the draw, as reach needs."""
        bounds = np.cumsum(self._answering(tasks), axis=1).astype(np.float32)[tasks.row_task]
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
        return replace(self, members=members)._weighted(_left_out(members, panel), panel)

    def personal_tables(self, panel: Panel) -> dict[str, pd.DataFrame]:
        tables = self.members[self.rules_from].screen_tables(panel)
        styles = style_table(self.members[self.styles_from], panel, self.random_evidence)
        return (
            tables
            | {"rules": tables["rules"].join(styles)}
            | self.members[self.partworths_from].partworth_tables(panel)
        )


@dataclass(frozen=True)
class _MeanOf:
    tasks: Tasks

    def __call__(self, member: Predictor) -> Floats:
        return member.mean(self.tasks)


def stacking_weights(likelihoods: Floats) -> Floats:
    """The mix of the columns that gives the rows the greatest likelihood, by EM."""
    count, members = likelihoods.shape
    weights = np.full(members, 1 / members)
    for _ in range(300):
        weights = weights * (likelihoods.T @ (1 / (likelihoods @ weights))) + _EVEN_SHARE * count + 1
        weights /= weights.sum()
    return weights


def _left_out(members: dict[str, HierarchyPredictor], data: Panel) -> Floats:
    return np.column_stack([member.left_out(data) for member in members.values()])


def _records(left_out: Floats, data: Panel) -> Floats:
    """The log likelihood of each person's answers under each member."""
    return np.column_stack([np.bincount(data.tasks.person, np.log(column), data.n_people) for column in left_out.T])


def _guessing(data: Panel) -> Floats:
    """The probability of each answer from someone who ignores the products, given how often they say none."""
    tasks, declined = data.tasks, data.picked < 0
    offered: Ints = np.bincount(tasks.person, tasks.has_none, data.n_people)[tasks.person]
    declines = np.bincount(tasks.person, declined, data.n_people)[tasks.person]
    none = tasks.has_none * (declines - declined + 1) / (offered + 1)
    return np.where(declined, none, (1 - none) / np.diff(tasks.starts))
