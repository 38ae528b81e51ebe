"""Whether each person screens, trades off or answers at random.

The blend's members are fitted to everyone, so they imitate each other and guessing. Instead each style has a plain
account, whose population is learned from the people whom it explains. The accounts' shares of the population have a
posterior given everyone's marginal likelihoods, so they may be known even where no one person is.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from shortlist.data.panel import Panel
from shortlist.models.bayes.accounts import Guessing, Population, Screening, Trading
from shortlist.models.bayes.predictor import HierarchyPredictor
from shortlist.models.results.styles import Styles
from shortlist.runtime.arrays import Floats, Ints

# Populations and shares are learned from at most so many people, and the rest are judged so many at a time.
_MOST_PEOPLE = 2000
# The posterior of the shares is taken on a grid with this many steps along each.
_STEPS = 48
# The accounts start from the members' draws, so the shares hardly move after this many rounds of EM.
_ROUNDS = 5
# The log evidence for screening is an approximation. An error common to all people does not average out, and would
# decide the shares where each person tells little. So results are averaged over errors that cover simulated truths.
_ERRORS = np.outer([-0.4, 0, 0.4], [1, 0, 0])
# A style is named at odds of three to one.
_NAMED_ABOVE = 0.75

_Account = Screening | Trading | Guessing


@dataclass(frozen=True, eq=False)
class Contenders:
    """The `trader` only trades off, and the `screener` gives the rules.

    Whoever screens before choosing goes on to trade off, so choices have no plain account of a rule. There the `gains`
    of the screener over the trader, on answers left out, are added to the logit's evidence, and `screening` is the
    probability that the screener's screen decides anything.
    """

    data: Panel
    trader: HierarchyPredictor
    screener: HierarchyPredictor
    gains: Floats
    screening: Floats

    def styles(self, population: Population | None) -> tuple[Styles, Population | None]:
        """Everyone's styles, and the population: the one that is known, or else the one that these people give."""
        data = self.data
        picks = np.bincount(data.tasks.row_person, data.chosen, data.n_people)
        # Someone who always gives the same answer shows no way of deciding.
        telling = (picks > 0) & (picks < np.diff(data.row_starts))
        weights, likelihoods = data.sample.weights * telling, np.full((data.n_people, 3), np.nan)
        if not weights.any():
            return Styles.averaged(likelihoods, weights), population
        some = np.sort(np.random.default_rng(self.screener.seed).permutation(np.flatnonzero(weights))[:_MOST_PEOPLE])
        if population is None:
            population, likelihoods[some] = self._learned(some, weights[some] / weights[some].mean())
        rest = np.flatnonzero(telling & np.isnan(likelihoods[:, 0]))
        for first in range(0, len(rest), _MOST_PEOPLE):
            people = rest[first : first + _MOST_PEOPLE]
            evidence = {place: account.evidence(population) for place, account in self._accounts(people).items()}
            likelihoods[people] = self._likelihoods(evidence, people)

        tilted = likelihoods * np.exp(_ERRORS)[:, None]
        grids, posteriors = zip(*(_shares_posterior(own[some], weights[some]) for own in tilted), strict=True)
        grid, posterior = grids[0], np.mean(posteriors, axis=0)
        population = {"shares": np.array(posteriors) @ grid} | population
        probabilities = _memberships(tilted, population["shares"][:, None]).mean(axis=0)
        if data.kind == "choice":
            decisive = np.average(self.screening[some], weights=(probabilities[:, 0] * weights)[some] + 1e-12)
            probabilities, grid = _deciding(probabilities, self.screening), _deciding(grid, decisive)
        low, high = np.quantile(grid, [0.025, 0.975], axis=0, weights=posterior, method="inverted_cdf")
        return Styles(probabilities, posterior @ grid, low, high, _NAMED_ABOVE), population

    def _accounts(self, people: Ints) -> dict[int, _Account]:
        """By their places among the styles."""
        data, starts = self.data, self.data.task_starts
        # A run of people has a run of tasks, so a large sample is not searched for each part of it.
        part = data.take_tasks(np.arange(starts[people[0]], starts[people[-1] + 1]))
        part = part.take_people(np.bincount(people, minlength=data.n_people) > 0)
        rule = {0: Screening(part, self.screener, people)} if data.kind == "consideration" else {}
        everything = self.trader.structure.evidence(part)[0]
        return {**rule, 1: Trading(part, self.trader, people), 2: Guessing(everything)}

    def _likelihoods(self, evidence: dict[int, Floats], people: Ints) -> Floats:
        # Either member imitates a guesser, so a gain counts only as far as a logit beats guessing.
        screens = evidence.get(0, evidence[1] + self.gains[people] * expit(evidence[1] - evidence[2]))
        return np.asarray(softmax(np.column_stack([screens, evidence[1], evidence[2]]), axis=1))

    def _learned(self, people: Ints, weights: Floats) -> tuple[Population, Floats]:
        accounts, shares = self._accounts(people), np.ones(3) / 3
        members: Floats = np.ones((len(people), 3))
        population: Population = {}
        for _ in range(_ROUNDS):
            if 0 not in accounts:
                # Those who screen before choosing have partworths too.
                members[:, 1] += members[:, 0]
            evidence = {}
            for place, account in accounts.items():
                own = members[:, place] * weights + 1e-12
                population |= account.learned(own)
                evidence[place] = account.evidence(population) - account.flattery(own)
            likelihoods = self._likelihoods(evidence, people)
            # The shares are cheap to update and slow to settle. Each starts with one person's credit.
            for _ in range(50):
                members = _memberships(likelihoods, shares)
                shares = (weights @ members + 1) / (len(people) + 3)
        return population, likelihoods


def _memberships(likelihoods: Floats, shares: Floats) -> Floats:
    joint = likelihoods * shares
    return np.asarray(joint / joint.sum(axis=-1, keepdims=True))


def _deciding(styles: Floats, decisive: Floats | float) -> Floats:
    """Someone whose screen decides nothing trades off."""
    return np.asarray(styles + np.outer(styles[:, 0] * (1 - np.clip(decisive, 0, 1)), [-1, 1, 0]))


def _shares_posterior(evidence: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Points of the simplex, closer together toward its edges, and their probabilities under Jeffreys's prior."""
    angles = (np.arange(_STEPS) + 0.5) / _STEPS * np.pi / 2
    polar, azimuth = (part.ravel() for part in np.meshgrid(angles, angles))
    grid = np.column_stack([np.sin(polar) * np.cos(azimuth), np.sin(polar) * np.sin(azimuth), np.cos(polar)]) ** 2
    # Unequal weights count for fewer people.
    counts = (weights * weights.sum() / (weights @ weights)).astype(np.float32)
    log_posterior = np.log((grid @ evidence.T).astype(np.float32)) @ counts + np.log(np.sin(polar))
    posterior = np.exp(log_posterior - log_posterior.max())
    return grid, posterior / posterior.sum()
