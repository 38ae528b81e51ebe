"""Whether each person screens, trades off or answers at random.

Three accounts contend for each person: the blend's member that gives the rules, its member that only trades off, and
guessing. Each is judged by how well it predicts the person's answers from their others. The accounts' shares of the
population have an exact posterior given those records, so they are known even where no one person is.
"""

from dataclasses import dataclass

import numpy as np

from shortlist.data.panel import Panel
from shortlist.models.bayes.figures import INDIFFERENT, SCREENING
from shortlist.models.bayes.summaries import Description
from shortlist.models.results.styles import Styles
from shortlist.runtime.arrays import Bools, Floats

# The posterior of the shares is taken on a grid with this many steps along each, from at most so many people.
_STEPS, _MOST_PEOPLE = 60, 3000
# A guesser's rate of none is Beta(_EVEN, _EVEN): within twenty points of a half, mostly.
_EVEN = 4
# An account that a person's answers do not tell from another leaves them near one half, so naming takes more.
_NAMED_ABOVE = 0.7


@dataclass(frozen=True, eq=False)
class Contenders:
    """`evidence` is (person, account), and `implied` is (person, account, style): how they decide under it."""

    evidence: Floats
    implied: Floats
    telling: Bools

    @classmethod
    def of(cls, data: Panel, records: Floats, members: list[Description], screener_trades: bool) -> "Contenders":
        """The first of the `members` only trades off, and the last screens."""
        evidence = np.column_stack([records[:, -1], records[:, 0], _guessing_record(data)])
        (rule_flat, flat), screens = (members[at][INDIFFERENT][:, 0] for at in (-1, 0)), members[-1][SCREENING][:, 0]
        screens, nobody = screens if screener_trades else 1 - rule_flat, np.zeros(data.n_people)
        implied = [
            [screens, 1 - screens - rule_flat, rule_flat],
            [nobody, 1 - flat, flat],
            [nobody, nobody, nobody + 1],
        ]
        picks = np.bincount(data.tasks.row_person, data.chosen, data.n_people)
        # Someone who always gives the same answer shows no way of deciding.
        telling = (picks > 0) & (picks < np.diff(data.row_starts))
        likelihood = np.exp(evidence - evidence.max(axis=1, keepdims=True))
        return cls(likelihood, np.array(implied).clip(0, 1).transpose(2, 0, 1), telling)

    def styles(self, weights: Floats, known_shares: Floats | None) -> tuple[Styles, Floats | None]:
        """Everyone's styles, and the accounts' shares: those that are known, or else those that these people give."""
        weights = weights * self.telling
        if not weights.any():
            return Styles.averaged(np.full((len(weights), 3), np.nan), weights), known_shares
        some = np.random.default_rng(0).permutation(np.flatnonzero(weights))[:_MOST_PEOPLE]
        grid, posterior = _shares_posterior(self.evidence[some], weights[some])
        shares = posterior @ grid if known_shares is None else known_shares
        accounts = self.evidence * shares / (self.evidence @ shares)[:, None]
        probabilities = np.where(self.telling[:, None], np.einsum("ha,has->hs", accounts, self.implied), np.nan)

        # Among the people of each account, the share with each style.
        members = accounts * weights[:, None] + 1e-12
        by_style = grid @ (np.einsum("ha,has->as", members, self.implied) / members.sum(axis=0)[:, None])
        low, high = np.quantile(by_style, [0.025, 0.975], axis=0, weights=posterior, method="inverted_cdf")
        return Styles(probabilities, posterior @ by_style, low, high, _NAMED_ABOVE), shares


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


def _guessing_record(data: Panel) -> Floats:
    """A guesser says none at a rate of their own, and otherwise picks any product."""
    tasks, declined = data.tasks, data.picked < 0
    declines, offers = (
        np.bincount(tasks.person, own, data.n_people)[tasks.person] for own in (declined, tasks.has_none)
    )
    alike = np.where(declined, declines, offers - declines)
    chances = np.where(tasks.has_none, (alike - 1 + _EVEN) / (offers - 1 + 2 * _EVEN), 1)
    chances = chances / np.where(declined, 1, np.diff(tasks.starts))
    return np.bincount(tasks.person, np.log(chances), data.n_people).astype(np.float64)
