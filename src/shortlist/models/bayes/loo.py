"""Each answer's probability given the person's other answers, by importance sampling from the posterior draws."""

from functools import partial
from typing import NamedTuple

import numpy as np

from shortlist.data.panel import Panel
from shortlist.models.bayes.predictor import HierarchyPredictor
from shortlist.runtime.arrays import Floats, Ints
from shortlist.runtime.parallel import locally, run_all

# Above this shape of the weights' tail, an estimate converges too slowly to be trusted (Vehtari et al. 2017).
MOST_PARETO_K = 0.7
# Single precision cannot tell what the rows leave to none from 0 below this.
_LEAST_LIKELIHOOD = 1e-6


class LeftOut(NamedTuple):
    """For each task: that probability, the Pareto k of its weights, and the Monte Carlo variance of its logarithm."""

    chances: Floats
    shapes: Floats
    noise: Floats


def left_out(predictor: HierarchyPredictor, data: Panel) -> LeftOut:
    with locally():
        parts = run_all(partial(_left_out, predictor, data), predictor.pieces(data.tasks))
    return LeftOut(*map(np.concatenate, zip(*parts, strict=True)))


def _left_out(predictor: HierarchyPredictor, data: Panel, piece: Ints) -> LeftOut:
    part = data.take_tasks(piece)
    rows, tasks = predictor.draws(part.tasks, predictor.n_draws).T, part.tasks
    summed = rows if len(rows) == len(tasks) else np.add.reduceat(rows, tasks.starts[:-1])
    likelihoods = np.where(part.picked[:, None] < 0, 1 - summed, rows[part.picked])
    return jackknifed(np.maximum(likelihoods, _LEAST_LIKELIHOOD))


def jackknifed(likelihoods: Floats) -> LeftOut:
    """From (answer, draw): the harmonic mean less its bias, and Hill's estimate of the Pareto k.

    The mean flatters a model whose weights have a heavy tail, since the largest are seldom drawn. Smoothing that tail
    flatters it more, and gave worse blends. But halving the draws multiplies the bias by 2 ** min(1, 1 / k − 1),
    so the halves show how large it is.
    """
    weights, count = 1 / likelihoods, likelihoods.shape[1]
    if count < 2:
        return LeftOut(likelihoods[:, 0].astype(np.float64), np.zeros(len(weights)), np.zeros(len(weights)))
    size = int(np.ceil(min(count / 5, 3 * count**0.5)))
    tail = np.log(np.partition(weights, -size - 1, axis=1)[:, -size - 1 :])
    shapes = tail[:, 1:].mean(axis=1) - tail[:, 0]
    first, second = (half.mean(axis=1).astype(np.float64) for half in np.array_split(weights, 2, axis=1))
    whole = (first + second) / 2
    growth = 2 ** (1 / np.clip(shapes, 0.5, MOST_PARETO_K) - 1)
    chances = (np.sqrt(first * second) / whole) ** (1 / (growth - 1)) / whole
    return LeftOut(chances, shapes, (first / whole - 1) ** 2)
