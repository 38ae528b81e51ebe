"""From a person's unconstrained parameters to the coefficients that the likelihood uses."""

import math
from typing import Any

import numpy as np

from shortlist.models.hierarchy.likelihood import LAPSE, PENALTY
from shortlist.models.shared.coding import Column
from shortlist.runtime.arrays import Floats, Ints
from shortlist.runtime.compiled import kernel

_PLAIN, _POSITIVE, _HEAVY, _PROBABILITY, _UNUSED = range(5)
# A heavy-tailed partworth is b × sqrt(_CORE + b²): nearly flat around zero, and quadratic far from it.
_CORE = 0.1


class Link:
    """Steps and the screen's penalty are made positive, and the lapse rate a probability.

    `columns` lists the partworths first. A personal scale multiplies them all.
    """

    def __init__(self, columns: tuple[Column, ...], n_features: int) -> None:
        roles = [column.role for column in columns]
        self.n_features = n_features
        shapes = {"heavy": _HEAVY, "step": _POSITIVE, "penalty": _POSITIVE, "lapse": _PROBABILITY, "scale": _UNUSED}
        shapes["sign"] = _UNUSED
        self.shapes = np.array([shapes.get(role, _PLAIN) for role in roles], np.int64)
        places = {"penalty": PENALTY, "lapse": LAPSE}
        self.places = np.array(
            [places.get(role, min(column, n_features)) for column, role in enumerate(roles)], np.int64
        )
        self.scale = roles.index("scale") if "scale" in roles else -1

    def __call__(self, parameters: Floats) -> tuple[Floats, Any]:
        """The coefficients, and the derivatives that `pull_back` needs."""
        return _forward(parameters, self.shapes, self.places, self.n_features, self.scale)

    def pull_back(self, slope: Floats, coefficients: Floats, derivatives: Floats) -> Floats:
        """A gradient in the coefficients as one in the parameters, written over its inputs."""
        _backward(slope, coefficients, derivatives, self.places, self.scale)
        return derivatives


@kernel
def _forward(parameters: Floats, shapes: Ints, places: Ints, n_features: int, scale: int) -> tuple[Floats, Floats]:
    people, size = parameters.shape
    coefficients, derivatives = np.empty((people, n_features + 2)), np.empty((people, size))
    for person in range(people):
        multiplier = math.exp(parameters[person, scale]) if scale >= 0 else 1.0
        coefficients[person, PENALTY] = coefficients[person, LAPSE] = 0
        for column in range(size):
            value, derivative, shape = parameters[person, column], 1.0, shapes[column]
            if shape == _HEAVY:
                root = math.sqrt(_CORE + value * value)
                value, derivative = value * root, root + value * value / root
            elif shape == _UNUSED:
                derivatives[person, column] = 0
                continue
            elif shape != _PLAIN:
                small = math.exp(-abs(value))
                chance = (1 if value > 0 else small) / (1 + small)
                if shape == _POSITIVE:
                    value, derivative = max(value, 0.0) + math.log(1 + small), chance
                else:
                    value, derivative = chance, chance * (1 - chance)
            factor = multiplier if column < n_features else 1.0
            coefficients[person, places[column]], derivatives[person, column] = factor * value, factor * derivative
    return coefficients, derivatives


@kernel
def _backward(slope: Floats, coefficients: Floats, derivatives: Floats, places: Ints, scale: int) -> None:
    for person in range(len(slope)):
        for column in range(len(places)):
            derivatives[person, column] *= slope[person, places[column]]
        if scale >= 0:
            total = 0.0
            for column in range(slope.shape[1] - 2):
                total += slope[person, column] * coefficients[person, column]
            derivatives[person, scale] = total
