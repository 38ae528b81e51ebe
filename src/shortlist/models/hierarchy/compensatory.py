"""Partworths in which no attribute is more than q times as important as another."""

import math
from typing import Any

import numpy as np

from shortlist.models.hierarchy.link import Link
from shortlist.models.shared.coding import Column
from shortlist.runtime.arrays import Floats, Ints, starts_of
from shortlist.runtime.compiled import kernel


class CompensatoryLink(Link):
    """Draws each attribute's importance smoothly toward the person's typical one, to within a factor of √q.

    Every parameter vector gives feasible partworths, so no draw is lost to rejection. An attribute with one column
    cannot pass through zero, so its size is a "step" and its direction is the sign of a "sign" column.
    """

    def __init__(self, columns: tuple[Column, ...], n_features: int, worths: Floats, q: float) -> None:
        """`worths` is (level, column): what each column adds to each level of its attribute."""
        super().__init__(columns, n_features)
        self.worths, self.reach = worths, math.sqrt(q)
        owners = [column.attribute for column in columns[1:n_features]]
        self.starts = 1 + starts_of(np.unique(owners, return_counts=True)[1])
        signs = {column.attribute: index for index, column in enumerate(columns) if column.role == "sign"}
        self.signs = np.array([signs.get(owner, -1) for owner in sorted(set(owners))], np.int64)

    def __call__(self, parameters: Floats) -> tuple[Floats, Any]:
        raw, derivatives = super().__call__(parameters)
        coefficients, by_attribute, by_column = _compress(
            parameters, raw, self.worths, self.starts, self.signs, self.reach
        )
        return coefficients, (raw, derivatives, by_attribute, by_column)

    def pull_back(self, slope: Floats, coefficients: Floats, derivatives: Any) -> Floats:
        raw, raw_derivatives, by_attribute, by_column = derivatives
        _pull_back(slope, coefficients, self.starts, by_attribute, by_column)
        return super().pull_back(slope, raw, raw_derivatives)


@kernel
def _compress(
    parameters: Floats, raw: Floats, worths: Floats, starts: Ints, signs: Ints, reach: float
) -> tuple[Floats, Floats, Floats]:
    """An importance of x times the root mean square becomes (1 + reach x²) / (reach + x²) times it.

    Also returns each attribute's (multiplier, x², elasticity in x), and each column's effect on its log importance.
    """
    attributes, coefficients = len(signs), raw.copy()
    by_attribute, by_column = np.empty((len(raw), attributes, 3)), np.empty(raw.shape)
    for person in range(len(raw)):
        mean_square = 0.0
        for attribute in range(attributes):
            best, worst, high, low = 0, 0, -np.inf, np.inf
            for level in range(len(worths)):
                worth = 0.0
                for column in range(starts[attribute], starts[attribute + 1]):
                    worth += worths[level, column] * raw[person, column]
                best, high = (level, worth) if worth > high else (best, high)
                worst, low = (level, worth) if worth < low else (worst, low)
            importance = by_attribute[person, attribute, 0] = max(high - low, 1e-100)
            mean_square += importance**2 / attributes
            for column in range(starts[attribute], starts[attribute + 1]):
                by_column[person, column] = (worths[best, column] - worths[worst, column]) / importance
        for attribute in range(attributes):
            square = by_attribute[person, attribute, 0] ** 2 / mean_square
            multiplier = (1 + reach * square) / (reach + square) / math.sqrt(square)
            if signs[attribute] >= 0 and parameters[person, signs[attribute]] < 0:
                multiplier = -multiplier
            by_attribute[person, attribute, 0], by_attribute[person, attribute, 1] = multiplier, square
            by_attribute[person, attribute, 2] = 2 * square * (reach / (1 + reach * square) - 1 / (reach + square))
            for column in range(starts[attribute], starts[attribute + 1]):
                coefficients[person, column] *= multiplier
    return coefficients, by_attribute, by_column


@kernel
def _pull_back(slope: Floats, coefficients: Floats, starts: Ints, by_attribute: Floats, by_column: Floats) -> None:
    """Turn the gradient in the compressed coefficients into that in the raw ones, in place."""
    attributes = len(starts) - 1
    own = np.empty(attributes)
    for person in range(len(slope)):
        shared = 0.0
        for attribute in range(attributes):
            total = 0.0
            for column in range(starts[attribute], starts[attribute + 1]):
                total += slope[person, column] * coefficients[person, column]
            own[attribute] = total * (by_attribute[person, attribute, 2] - 1)
            shared -= own[attribute] / attributes
        for attribute in range(attributes):
            multiplier, square = by_attribute[person, attribute, 0], by_attribute[person, attribute, 1]
            for column in range(starts[attribute], starts[attribute + 1]):
                through_importance = (own[attribute] + shared * square) * by_column[person, column]
                slope[person, column] = multiplier * slope[person, column] + through_importance
