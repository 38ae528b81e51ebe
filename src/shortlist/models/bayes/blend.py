"""A weighted mix of hierarchical models, with weights learned from answers that each model left out."""

from dataclasses import dataclass, replace

import numpy as np

from shortlist.data.attributes import Attribute
from shortlist.data.panel import Panel
from shortlist.data.second_answers import unfolded
from shortlist.data.tasks import Tasks
from shortlist.models.base import Predictor
from shortlist.models.bayes.accounts import Population
from shortlist.models.bayes.figures import SCREENING
from shortlist.models.bayes.loo import LeftOut, left_out
from shortlist.models.bayes.predictor import HierarchyPredictor
from shortlist.models.bayes.styles import Contenders
from shortlist.models.bayes.summaries import Description
from shortlist.models.core.fit import Results
from shortlist.models.results.styles import RANDOM, STYLES
from shortlist.models.shared.deciders import Deciders
from shortlist.runtime.arrays import Floats, Ints

# How far a person's own record may move their weights from the sample's: 0 is not at all, 1 is Bayes' rule.
# No member is the true model, so Bayes' rule is overconfident. This predicted calibration answers best.
_TRUST = 0.25
# Standard errors, for a one-sided test at 5%.
_BEYOND_CHANCE = 1.645
# Successive multiples of this spread evenly over the unit interval.
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class Blend(Predictor):
    """`weights` is (person, member), and `shares` the same for someone of whom nothing is known.

    `records` is (person, member): the log probability of their answers, each given their others. `style_population` is
    what `styles` has learned, once it has. Rules are read from the last member.
    """

    tag = "blend"

    members: dict[str, HierarchyPredictor]
    shares: Floats
    weights: Floats
    records: Floats
    style_population: Population | None = None

    @classmethod
    def of(cls, members: dict[str, HierarchyPredictor], data: Panel) -> tuple["Blend", Floats]:
        """The blend, and each answer's Pareto k under each member."""
        data = unfolded(data)
        chances, shapes, noise = _left_out(members, data)
        shares, records = _shares(chances, noise, list(members.values())), _records(chances, data)
        return cls(members, shares, _personal_weights(shares, records), records), shapes

    @property
    def n_draws(self) -> int:
        return min(member.n_draws for member in self.members.values())

    @property
    def screener(self) -> HierarchyPredictor:
        return list(self.members.values())[-1]

    def mean(self, tasks: Tasks) -> Floats:
        weighted = zip(self.members.values(), self.weights.T, strict=True)
        parts = [own[tasks.row_person] * member.mean(tasks) for member, own in weighted if own.any()]
        return np.asarray(np.sum(parts, axis=0))

    def draws(self, tasks: Tasks, count: int) -> Floats:
        """A draw takes one member per person, so that answers are independent given the draw, as reach needs."""
        people, which = np.unique(tasks.person, return_inverse=True)
        turns = self._turns(people, count)[which[tasks.row_task]]
        first, *rest = self.members.values()
        result = first.draws(tasks, count).T
        for number, member in enumerate(rest, 1):
            np.copyto(result, member.draws(tasks, count).T, where=turns == number)
        return result.T

    def _turns(self, people: Ints, count: int) -> Ints:
        """The member that speaks for each person in each draw."""
        turns = ((np.arange(count) + 0.5) / count + people[:, None] * _GOLDEN) % 1
        bounds = np.cumsum(self.weights[people], axis=1)[:, :-1]
        return np.asarray((turns[..., None] >= bounds[:, None]).sum(axis=2, dtype=np.int8))

    def deciders(self, attributes: tuple[Attribute, ...], people: Ints, count: int) -> list[Deciders]:
        turns = self._turns(people, count).ravel()
        return [
            part.take(turns == number)
            for number, member in enumerate(self.members.values())
            if number in turns
            for part in member.deciders(attributes, people, count)
        ]

    def strangers(self, unanswered: Panel, count: int) -> "Blend":
        members = {name: member.strangers(unanswered, count) for name, member in self.members.items()}
        weights = np.tile(self.weights.mean(axis=0), (unanswered.n_people, 1))
        return replace(self, members=members, weights=weights, records=np.zeros_like(weights))

    def without_idle(self) -> "Blend":
        """A member without weight would only cost time and room, unless styles or rules are read from it."""
        kept = [at for at, share in enumerate(self.shares) if share or at in (0, len(self.shares) - 1)]
        members = dict(list(self.members.items())[at] for at in kept)
        return Blend(members, self.shares[kept], self.weights[:, kept], self.records[:, kept], self.style_population)

    def newcomers(self, panel: Panel) -> "Blend":
        members = {name: member.newcomers(panel) for name, member in self.members.items()}
        picks = unfolded(panel)
        records = _records(_left_out(members, picks).chances, picks)
        return replace(self, members=members, weights=_personal_weights(self.shares, records), records=records)

    def described(self, weights: Floats) -> list[Description]:
        """Each member's figures, whose sums add up to the blend's under these weights of the respondents."""
        return [
            member.described(weights * own) for member, own in zip(self.members.values(), self.weights.T, strict=True)
        ]

    def combined(self, parts: list[Description]) -> Description:
        personal = sum(
            (part.personal * own[:, None] for part, own in zip(parts, self.weights.T.astype(np.float32), strict=True)),
            np.float32(0),
        )
        return replace(parts[0], personal=np.asarray(personal), sums=np.sum([part.sums for part in parts], axis=0))

    def personal_results(self, panel: Panel) -> Results:
        return self.with_results(panel)[1]

    def with_results(self, panel: Panel) -> tuple["Blend", Results]:
        """The blend with its `style_population` known, and what it says of each person."""
        parts = [member.description_within(panel.prohibited) for member in self.members.values()]
        trader, gains = next(iter(self.members.values())), self.records[:, -1] - self.records[:, 0]
        contenders = Contenders(panel, trader, self.screener, gains, parts[-1][SCREENING][:, 0])
        styles, population = contenders.styles(self.style_population)
        # A guesser gives everything about an even chance, which is the very border of unacceptable.
        attentive = 1 - np.nan_to_num(styles.probabilities[:, STYLES.index(RANDOM)])
        description = self.combined(parts).with_requirements_times(attentive)
        results = description.results(True, self.screener.offers_none(panel)) | Results(styles=styles)
        return replace(self, style_population=population), results | self.screener.rule_results(panel)


def stacking_weights(likelihoods: Floats) -> Floats:
    """The mix of the columns that gives the rows the greatest likelihood, by EM. Each starts with one row's credit."""
    weights = np.full(likelihoods.shape[1], 1 / likelihoods.shape[1])
    for _ in range(300):
        weights = weights * (likelihoods.T @ (1 / (likelihoods @ weights))) + 1
        weights /= weights.sum()
    return weights


def _shares(chances: Floats, noise: Floats, members: list[HierarchyPredictor]) -> Floats:
    """A member that both screens and trades off can imitate the others, and would then add screens that nobody has.

    So it gets weight only if the blend predicts better with it beyond chance.
    """
    is_plain = np.array([not (own.structure.conjunctions and own.structure.has_partworths) for own in members])
    everything, plain = stacking_weights(chances), np.zeros(len(members))
    plain[is_plain] = stacking_weights(chances[:, is_plain])
    gains = mix_scores(chances, noise, everything) - mix_scores(chances, noise, plain)
    return everything if gains.sum() > _BEYOND_CHANCE * np.sqrt(gains @ gains) else plain


def mix_scores(chances: Floats, noise: Floats, shares: Floats) -> Floats:
    """Each answer's log probability in a mix, plus what Monte Carlo noise took from it.

    A mix averages its members' noise away, so without that even a copy of a member would seem to help.
    """
    mixed = chances @ shares
    return np.asarray(np.log(mixed) + (chances**2 * noise) @ shares**2 / mixed**2 / 2)


def _left_out(members: dict[str, HierarchyPredictor], data: Panel) -> LeftOut:
    """With a column for each member."""
    return LeftOut(*map(np.column_stack, zip(*(left_out(member, data) for member in members.values()), strict=True)))


def _records(chances: Floats, data: Panel) -> Floats:
    return np.column_stack([np.bincount(data.tasks.person, np.log(own), data.n_people) for own in chances.T])


def _personal_weights(shares: Floats, records: Floats) -> Floats:
    weights = shares * np.exp(_TRUST * (records - records.max(axis=1, keepdims=True)))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
