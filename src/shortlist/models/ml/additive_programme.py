"""The linear programme of the machine-learning additive models, written as hinges."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from shortlist.data.attributes import Attribute
from shortlist.data.panel import Panel
from shortlist.data.tasks import Tasks
from shortlist.models.ml.additive_kernels import solve_people
from shortlist.models.ml.sample import SampleAnswers
from shortlist.models.shared.coding import Coding
from shortlist.runtime.arrays import Bools, Floats, Ints, group_of, starts_of
from shortlist.runtime.errors import ShortlistError

# Far more than any programme has needed. Only a method that cycles would use them up.
_PIVOTS_PER_HINGE = 20
# A line continues this many tested ranges beyond the data.
_FAR = 1000


@lru_cache(maxsize=4)
def level_coding(attributes: tuple[Attribute, ...]) -> Coding:
    """A centred column per level. A numeric attribute is a straight line, with a column for each of its ends."""
    knots, tables = [], []
    for attribute in attributes:
        cells = attribute.cells
        if attribute.kind == "numeric" and len(cells) > 1:
            knots.append(cells[[0, -1]] + np.array([-_FAR, _FAR]) * np.ptp(cells))
            tables.append((2 * _FAR + 1) * (np.eye(2) - 0.5))
        else:
            knots.append(cells)
            tables.append(np.eye(len(cells)) - 1 / len(cells))
    return Coding(tuple(knots), tuple(tables))


@dataclass(frozen=True, eq=False)
class Programme:
    """The variables, none negative, are the constant's two signs, the partworths, and the least importance.

    With a `ratio`, the paper's q, every attribute in `compared` is held between that least importance and `ratio`
    times it. Each lists the variables of the levels that were shown.
    """

    coding: Coding
    sample: SampleAnswers
    ratio: float | None
    compared: list[Ints]

    @classmethod
    def of(cls, data: Panel, sample: SampleAnswers, ratio: float | None) -> "Programme":
        coding, compared = level_coding(data.attributes), []
        for position, attribute in enumerate(data.attributes if ratio else ()):
            codes = data.tasks.profiles.codes[:, position]
            shown = np.flatnonzero(np.bincount(codes[codes >= 0]))
            if len(shown) > 1:
                compared.append(1 + coding.span(position).start + (np.arange(2) if attribute.values else shown))
        return cls(coding, sample.balanced(), ratio, compared)

    def solve(self, settings: list[tuple[float, float]], batch: tuple[Tasks, Bools, Ints]) -> Floats:
        """Coefficients as (setting, respondent, coefficient), from tasks, their answers and each person's count."""
        tasks, considered, counts = batch
        tasks, starts, sample = tasks.compact(), starts_of(counts), self.sample
        rows = self._rows(self.coding.features(tasks.profiles))[tasks.row_profile]
        pooled, width = self._rows(self.coding.features(sample.profiles)), rows.shape[1]
        ends = self.best_and_worst(rows, considered, starts, pooled)
        rows[~considered] *= -1

        ceilings = -np.eye(width)[np.concatenate([np.zeros(0, int), *self.compared])]
        ceilings[:, -1] = self.ratio or 0
        shared = np.vstack([pooled, -pooled, ceilings])
        # Without a margin, a constant would fit every answer.
        margins = np.repeat([1.0, 0.0], [2 * len(pooled), len(ceilings)])
        solutions = np.empty((len(settings), len(counts), width))
        for (penalty, shrinkage), out in zip(settings, solutions, strict=True):
            weights = np.concatenate([shrinkage * sample.yeses, shrinkage * sample.noes, [np.inf] * len(ceilings)])
            costs = np.repeat([0.0, penalty, 0.0], [2, width - 3, 1])
            if not solve_people(rows, starts, shared, margins, weights, ends, costs, _PIVOTS_PER_HINGE, out):
                raise ShortlistError(
                    "A respondent's linear programme did not reach its optimum. Try another penalty, or hb-additive."
                )
        solutions[..., 1] -= solutions[..., 0]
        return solutions[..., 1:-1]

    def best_and_worst(self, rows: Floats, considered: Bools, starts: Ints, pooled: Floats) -> Ints:
        """Each respondent's best and worst levels, by how they go with a yes for them and for the average person."""
        ends = np.zeros((len(starts) - 1, len(self.compared), 2), np.int64)
        if not self.compared:
            return ends
        person = group_of(starts)
        rates = np.bincount(person, considered, len(ends)) / np.maximum(np.diff(starts), 1)
        running = np.cumsum(np.vstack([0 * pooled[0], rows * (considered - rates[person])[:, None]]), axis=0)
        leanings = np.diff(running[starts], axis=0)
        leanings += (self.sample.yeses - self.sample.noes) / 2 @ pooled
        for attribute, variables in enumerate(self.compared):
            order = np.argsort(leanings[:, variables].round(9), axis=1, kind="stable")
            ends[:, attribute] = variables[order[:, [-1, 0]]]
        return ends

    @staticmethod
    def _rows(features: Floats) -> Floats:
        return np.column_stack([-features[:, 0], features, np.zeros(len(features))])
