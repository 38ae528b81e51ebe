"""Tastes straight from the answers, for fits without a posterior.

A point estimate snaps to one of a few rules or orders, so its predictions fall into clusters whether people do or not.
"""

from dataclasses import dataclass

import numpy as np

from shortlist.data.panel import Panel
from shortlist.models.segmentation.tastes import KEPT_DRAWS, level_columns, taste_grid, taste_scales
from shortlist.runtime.arrays import Floats, Ints, centred_within, group_of, members_of, starts_of

# Enough to hold the differences between six segments, and some more.
FACTORS = 8


@dataclass(frozen=True, eq=False)
class LinearTastes:
    """A linear probability model with normal random effects: tastes are `common` plus `loadings` times factors."""

    data: Panel
    common: Floats
    loadings: Floats
    noise: float

    @classmethod
    def of(cls, data: Panel, people: Ints) -> "LinearTastes":
        """The population of these people, by the method of moments."""
        shown, answers, starts = _rows(data, people)
        inverse = np.linalg.pinv(shown.T @ shown / len(shown), 1e-6, hermitian=True)
        common = inverse @ (shown.T @ answers) / len(shown)
        residuals = answers - shown @ common
        # Two tasks of one person agree only through that person's tastes, so pairs of them show how tastes vary.
        scores = shown * residuals[:, None] @ inverse
        tasks = members_of(data.task_starts, people)
        sizes, counts = np.diff(data.tasks.starts)[tasks], np.diff(starts)
        by_person, by_task = np.add.reduceat(scores, starts[:-1]), np.add.reduceat(scores, starts_of(sizes)[:-1])
        pairs = max(counts @ counts - sizes @ sizes, 1)
        variances, directions = np.linalg.eigh((by_person.T @ by_person - by_task.T @ by_task) / pairs)
        loadings = (directions * np.sqrt(variances.clip(0)))[:, -FACTORS:]
        # The rows of a choice sum to one, so one of them adds nothing.
        free = 1 - len(sizes) / len(shown) * (data.kind == "choice")
        return cls(data, common, loadings, max(residuals.var() - (shown @ loadings).var(axis=0).sum(), 1e-3) / free)

    def __call__(self, people: Ints) -> tuple[Floats, Floats]:
        """Each person's posterior mean as (people, levels), and some draws as (draws, people, levels)."""
        shown, answers, starts = _rows(self.data, people)
        factors, person = shown @ self.loadings, group_of(starts)
        residuals = answers - shown @ self.common
        sums = np.array(
            [[np.bincount(person, one * other, len(people)) for other in (*factors.T, residuals)] for one in factors.T]
        )
        sums = np.moveaxis(sums, 2, 0) / self.noise
        covariances = np.linalg.inv(sums[..., :-1] + np.eye(factors.shape[1]))
        means = covariances @ sums[..., -1:]
        draws = means + np.linalg.cholesky(covariances) @ np.random.default_rng(0).normal(
            size=(KEPT_DRAWS, *means.shape)
        )
        return self.common + means[..., 0] @ self.loadings.T, self.common + draws[..., 0] @ self.loadings.T


def _rows(data: Panel, people: Ints) -> tuple[Floats, Floats, Ints]:
    """These people's levels and answers, centred within each choice or else each person, and where each one's start."""
    tasks = members_of(data.task_starts, people)
    own, starts = data.tasks.take(tasks).compact(), starts_of(np.diff(data.row_starts)[people])
    grid = taste_grid(data.attributes)
    rows = np.column_stack(
        [
            (level_columns(grid, own.profiles) / taste_scales(grid))[own.row_profile],
            data.chosen[data.tasks.rows_of(tasks)],
        ]
    )
    rows = centred_within(rows, own.starts if data.kind == "choice" else starts)
    return rows[:, :-1], rows[:, -1], starts
