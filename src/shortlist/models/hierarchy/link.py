"""From a person's unconstrained parameters to the coefficients that the likelihood uses."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from shortlist.models.hierarchy.coding import Column
from shortlist.models.hierarchy.likelihood import LAPSE, PENALTY
from shortlist.runtime.arrays import Floats

# Carries a gradient in the coefficients back to the parameters.
Pullback = Callable[[Floats], Floats]


class Link:
    """Steps and the screen's penalty are made positive, and the lapse rate a probability.

    `columns` lists the partworths first. `positions` says which of `width` coefficients each of them is.
    """

    def __init__(self, columns: tuple[Column, ...], n_features: int) -> None:
        roles = [column.role for column in columns]
        self.n_features = n_features
        self.steps = np.flatnonzero([role == "step" for role in roles])
        self.penalty, self.lapse, self.scale = (
            roles.index(role) if role in roles else None for role in ("penalty", "lapse", "scale")
        )

    def __call__(self, parameters: Floats) -> tuple[Floats, Pullback]:
        count = self.n_features
        coefficients = np.zeros((len(parameters), count + 2))
        coefficients[:, :count] = parameters[:, :count]
        if len(self.steps):
            coefficients[:, self.steps] = np.logaddexp(0, parameters[:, self.steps])
        if self.scale is not None:
            scale = np.exp(parameters[:, self.scale, None])
            coefficients *= scale
        if self.penalty is not None:
            coefficients[:, PENALTY] = np.logaddexp(0, parameters[:, self.penalty])
        if self.lapse is not None:
            coefficients[:, LAPSE] = expit(parameters[:, self.lapse])

        def pullback(slope: Floats) -> Floats:
            gradient = np.empty_like(parameters)
            gradient[:, :count] = slope[:, :count]
            if self.scale is not None:
                gradient[:, :count] *= scale
                gradient[:, self.scale] = np.vecdot(slope[:, :count], coefficients[:, :count])
            if len(self.steps):
                gradient[:, self.steps] *= expit(parameters[:, self.steps])
            if self.penalty is not None:
                gradient[:, self.penalty] = slope[:, PENALTY] * expit(parameters[:, self.penalty])
            if self.lapse is not None:
                gradient[:, self.lapse] = slope[:, LAPSE] * coefficients[:, LAPSE] * (1 - coefficients[:, LAPSE])
            return gradient

        return coefficients, pullback


class CompensatoryLink(Link):
    """Stretches or shrinks each attribute's partworths until no importance is over q times another.

    Every parameter vector gives a feasible one, so no draw is lost to rejection. Gradients ignore the
    stretching. That only shapes proposals: each is accepted on the exact likelihood.
    """

    def __init__(self, columns: tuple[Column, ...], n_features: int, worths: Floats, q: float) -> None:
        """`worths` is (level, attribute, column): what each column adds to each level's utility."""
        super().__init__(columns, n_features)
        self.worths, self.reach = worths, np.sqrt(q)
        self.owner = np.array([column.attribute for column in columns[1:n_features]], dtype=np.int64)
        self.varying = len(set(self.owner))

    def __call__(self, parameters: Floats) -> tuple[Floats, Pullback]:
        coefficients, pullback = super().__call__(parameters)
        importance = np.ptp(self.worths @ coefficients[:, : self.n_features].T, axis=0)
        middle = importance.sum(axis=0) / max(self.varying, 1)
        owned = importance[self.owner]
        coefficients[:, 1 : self.n_features] *= (np.clip(owned, middle / self.reach, middle * self.reach) / owned).T
        return coefficients, pullback
