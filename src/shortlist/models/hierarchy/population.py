"""The normal population from which each person's parameters come.

Every sweep updates it twice: given the people's parameters, and given their standardised departures from it.
The first mixes well where answers say much about a person, the second where they say little.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from shortlist.models.hierarchy.hamiltonian import displace, inverse_root
from shortlist.models.shared.coding import Column, Role
from shortlist.runtime.arrays import Floats, Ints

# Takes everyone's parameters, and gives each person's log likelihood and its gradient.
Likelihood = Callable[[Floats], tuple[Floats, Floats]]

# By role: the prior's centre for the mean, its scale for the mean, and its scale for the spread between people.
PRIORS: dict[Role, tuple[float, float, float]] = {
    "constant": (0, 3, 2),
    "effect": (0, 0.7, 0.4),
    "heavy": (0, 0.7, 0.4),
    "bend": (0, 0.2, 0.1),
    "step": (-0.5, 1.5, 1),
    "sign": (0, 1.5, 1),
    "penalty": (4, 1.5, 1),
    "lapse": (-4, 1.5, 1),
    "scale": (0, 0.3, 0.4),
}
LEARNED_ROLES = ("effect", "heavy", "bend")
FACTORS = 4
_FACTOR_SCALE = 0.25
# The shape of the inverse-gamma priors on learned scales: low, so that the sample decides.
_SCALE_SHAPE = 1.5


@dataclass(frozen=True)
class Prior:
    """Per column: mean ~ N(centre, mean_scale) and spread ~ half-normal(spread_scale).

    The scales of each group of columns in `learned` share a multiplier that is learned from the sample.
    """

    centre: Floats
    mean_scale: Floats
    spread_scale: Floats
    learned: tuple[Ints, ...] = ()

    @classmethod
    def of(cls, columns: tuple[Column, ...], width: float) -> "Prior":
        centre, mean_scale, spread_scale = np.array([PRIORS[column.role] for column in columns]).T
        groups = (np.flatnonzero([column.role == role for column in columns]) for role in LEARNED_ROLES)
        return cls(centre, width * mean_scale, width * spread_scale, tuple(group for group in groups if len(group)))

    def pinned(self, column: int, value: float) -> "Prior":
        """The same prior with one column's mean held close to a value."""
        pin = np.arange(len(self.centre)) == column
        return replace(self, centre=np.where(pin, value, self.centre), mean_scale=np.where(pin, 0.05, self.mean_scale))


def draw_scale(standardised: Floats, rng: np.random.Generator) -> Floats:
    """The scale of each row of normal values, under a wide prior around 1."""
    shape = _SCALE_SHAPE + standardised.shape[-1] / 2
    rate = _SCALE_SHAPE - 1 + np.vecdot(standardised, standardised) / 2
    return np.asarray(np.sqrt(rate / rng.gamma(shape, size=np.shape(rate))))


class Population(ABC):
    """A person's parameters are `mean + factors @ loadings + spread * noise`.

    `scales` has a row for the mean, for each loading and for the spread: about how wide its prior now is.
    """

    def __init__(self, prior: Prior, n_factors: int, rng: np.random.Generator) -> None:
        self.prior = prior
        self.mean = prior.centre + np.minimum(prior.mean_scale, 0.5) * rng.standard_normal(len(prior.centre))
        self.spread = np.minimum(prior.spread_scale, 1) * rng.uniform(0.5, 1.5, len(prior.centre))
        self.loadings: Floats = np.zeros((n_factors, len(prior.centre)))
        self.scales = np.ones((n_factors + 2, len(prior.centre)))
        self.step_size = np.array([0.3])

    @property
    @abstractmethod
    def covariance(self) -> Floats: ...

    @abstractmethod
    def _given_people(self, people: Floats, rng: np.random.Generator) -> Floats:
        """Update in place, and return everyone's factors."""

    @abstractmethod
    def _log_prior(self, values: Floats) -> tuple[float, Floats]:
        """The log density of values laid out like `scales`, the mean counted from its centre, and its gradient."""

    def update(
        self,
        people: Floats,
        likelihood: Likelihood,
        information: Floats,
        leaps: int,
        rng: np.random.Generator,
        adapting: bool,
    ) -> Floats:
        """Move the population, and return the people's parameters, which move with it.

        `information` is about one person's Fisher information. It only shapes the proposal.
        """
        centre = self.prior.centre
        regressors = np.column_stack([np.ones(len(people)), self._given_people(people, rng)])
        start = np.vstack([self.mean - centre, self.loadings, self.spread])
        noise = (people - centre - regressors @ start[:-1]) / self.spread

        centres = np.zeros_like(start[:-1])
        centres[0] = centre

        mass = np.repeat(len(people) * information[None], len(start), axis=0)
        mass[-1] = np.diag(np.diag(mass[-1]))
        np.einsum("jkk->jk", mass)[:] += self.scales**-2
        roots = inverse_root(mass)

        def moved(displacement: Floats) -> tuple[Floats, Floats]:
            values = start + np.vecmat(displacement.reshape(start.shape), roots)
            everyone = regressors @ (values[:-1] + centres)
            everyone += values[-1] * noise
            return values, everyone

        def target(displacement: Floats) -> tuple[Floats, Floats]:
            values, everyone = moved(displacement)
            log_likelihood, slope = likelihood(everyone)
            log_prior, gradient = self._log_prior(values)
            gradient[:-1] += regressors.T @ slope
            gradient[-1] += np.einsum("hk,hk->k", slope, noise)
            return np.array([log_likelihood.sum() + log_prior]), np.matvec(roots, gradient).reshape(1, -1)

        values, people = moved(displace(target, start.size, self.step_size, leaps, rng, adapting))
        self.mean, self.loadings, self.spread = centre + values[0], values[1:-1], np.abs(values[-1])
        return people


class FactorPopulation(Population):
    """A diagonal covariance plus a few factors, each shrunk toward nothing by a learned amount."""

    @property
    def covariance(self) -> Floats:
        return self.loadings.T @ self.loadings + np.diag(self.spread**2)

    def _log_prior(self, values: Floats) -> tuple[float, Floats]:
        gradient = -values / self.scales**2
        return float(np.vdot(gradient, values)) / 2, gradient

    def _given_people(self, people: Floats, rng: np.random.Generator) -> Floats:
        prior, count, scales = self.prior, len(people), self.scales
        loading_scale = _FACTOR_SCALE * prior.spread_scale
        scales[0], scales[-1] = prior.mean_scale, prior.spread_scale
        scales[1:-1] = draw_scale(self.loadings / loading_scale, rng)[:, None] * loading_scale
        for group in prior.learned:
            ends = np.ix_(np.array([0, -1]), group)
            sizes = np.array([self.mean - prior.centre, self.spread])[:, group] / scales[ends]
            scales[ends] *= draw_scale(sizes, rng)[:, None]

        weighted = self.loadings / self.spread**2
        root = inverse_root(np.eye(len(weighted)) + weighted @ self.loadings.T)
        factors = ((people - self.mean) @ (root @ weighted).T + rng.standard_normal((count, len(root)))) @ root

        # Each column is now a regression on the factors.
        regressors, centred = np.column_stack([np.ones(count), factors]), people - prior.centre
        precision = regressors.T @ regressors / self.spread[:, None, None] ** 2
        np.einsum("kjj->jk", precision)[:] += scales[:-1] ** -2
        roots = inverse_root(precision)
        whitened = np.matvec(roots, (regressors.T @ centred / self.spread**2).T)
        values = np.vecmat(whitened + rng.standard_normal(whitened.shape), roots).T
        self.mean, self.loadings = prior.centre + values[0], values[1:]

        # Propose each spread from its posterior under the prior 1/s, and correct to the half-normal.
        residual = centred - regressors @ values
        proposed = np.sqrt(np.einsum("hk,hk->k", residual, residual) / rng.chisquare(count, len(self.mean)))
        gain = np.log(proposed / self.spread) + (self.spread**2 - proposed**2) / (2 * scales[-1] ** 2)
        self.spread = np.where(gain > -rng.standard_exponential(len(gain)), proposed, self.spread)
        return np.asarray(factors)


class WishartPopulation(Population):
    """A full covariance under the usual conjugate prior.

    With K columns it is inverse Wishart(K + 3, (K + 3) I), and the mean is N(centre, 100 × the covariance).
    """

    MEAN_WEIGHT = 0.01

    def __init__(self, prior: Prior, rng: np.random.Generator) -> None:
        super().__init__(prior, 0, rng)
        self.freedom = len(self.mean) + 3
        self.correlation = self.inverse_correlation = np.eye(len(self.mean))
        self.scales[0], self.scales[1] = self.MEAN_WEIGHT**-0.5, self.freedom**-0.5

    @property
    def covariance(self) -> Floats:
        return self.correlation * np.outer(self.spread, self.spread)

    def _log_prior(self, values: Floats) -> tuple[float, Floats]:
        mean, spread = values
        pull = self.MEAN_WEIGHT * self.inverse_correlation @ (mean / spread) / spread
        inverse = self.freedom * np.diag(self.inverse_correlation) / spread**2
        density = -np.sum((self.freedom + 2) * np.log(spread) + (inverse + pull * mean) / 2)
        return float(density), np.array([-pull, (inverse + pull * mean - self.freedom - 2) / spread])

    def _given_people(self, people: Floats, rng: np.random.Generator) -> Floats:
        centred = people - self.prior.centre
        count, size = people.shape
        weight = count + self.MEAN_WEIGHT
        middle = centred.sum(axis=0) / weight
        scatter = self.freedom * np.eye(size) + centred.T @ centred - weight * np.outer(middle, middle)
        # Bartlett's decomposition of a Wishart draw.
        triangle = np.tril(rng.standard_normal((size, size)), -1)
        np.fill_diagonal(triangle, np.sqrt(rng.chisquare(self.freedom + count - np.arange(size))))
        root = np.linalg.solve(triangle, np.linalg.cholesky(scatter).T)
        covariance = root.T @ root
        self.mean = self.prior.centre + middle + rng.standard_normal(size) @ root / np.sqrt(weight)
        self.spread = np.sqrt(np.diag(covariance))
        self.correlation = covariance / np.outer(self.spread, self.spread)
        self.inverse_correlation = np.linalg.inv(self.correlation)
        return np.empty((count, 0))
