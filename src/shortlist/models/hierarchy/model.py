"""How every model of the hierarchy is fitted."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from shortlist.data.panel import Panel
from shortlist.data.tasks import TaskKind
from shortlist.models.base import Fit, Results
from shortlist.models.hierarchy.people import Evidence
from shortlist.models.hierarchy.population import FACTORS, FactorPopulation, Population, Prior, WishartPopulation
from shortlist.models.hierarchy.predictor import HierarchyPredictor
from shortlist.models.hierarchy.sampler import HierarchySampler
from shortlist.models.hierarchy.structure import Structure, merged
from shortlist.models.mcmc.chains import Draws, Sampled, run_chains
from shortlist.models.shared.coding import CodingName, code
from shortlist.runtime.errors import ShortlistError, listing

# A sweep's cost grows with the cube of the number of personal parameters.
MOST_PARAMETERS = 600


@dataclass(frozen=True, kw_only=True)
class Pooled(Sampled):
    """`prior_width` multiplies the scale of every prior on a mean or a spread.

    The population is learned from at most `population_sample` respondents, drawn at random. In a larger
    sample, everyone is then updated from that population.
    """

    prior_width: float = 1.0
    population_sample: int = 2000

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_positive("prior_width", "population_sample")

    def _require_positive(self, *names: str) -> None:
        for name in names:
            if not 0 < getattr(self, name) < np.inf:
                raise ShortlistError(f"{name} must be above 0, not {getattr(self, name)}.")

    def learners(self, data: Panel) -> Panel:
        """The respondents from whom the population is learned."""
        if data.n_people <= self.population_sample:
            return data
        return data.take_people(data.random_people(self.population_sample, self.seed))


@dataclass(frozen=True, kw_only=True)
class Hierarchical(Pooled):
    """One model of the hierarchy. Subclasses say which parts it has."""

    @abstractmethod
    def _structure(self, data: Panel) -> Structure: ...

    def _prior(self, structure: Structure) -> Prior:
        return Prior.of(structure.columns, self.prior_width)

    def _population(self, prior: Prior) -> Callable[[np.random.Generator], Population]:
        return partial(FactorPopulation, prior, min(FACTORS, len(prior.centre) - 1))

    def _sampler(self, evidence: Evidence) -> HierarchySampler:
        return HierarchySampler(evidence, self._population(self._prior(evidence.structure)))

    def sample(
        self, data: Panel, enough: Callable[[HierarchyPredictor], bool] | None = None
    ) -> tuple[HierarchyPredictor, Draws]:
        """Sample the posterior of the population and of these people."""
        structure = self._structure(data)
        if len(structure.columns) > MOST_PARAMETERS:
            widest = max(data.attributes, key=lambda attribute: len(attribute.levels) * (attribute.kind == "nominal"))
            raise ShortlistError(
                f"{self.name} would need {len(structure.columns):,} partworths a person, and takes {MOST_PARAMETERS}. "
                f"Merge levels or leave attributes out, starting with {widest.name!r}."
            )
        lacks_none = not (structure.joint or data.tasks.has_none.any())

        def predictor(draws: Draws) -> HierarchyPredictor:
            return HierarchyPredictor.of(structure, draws.kept, lacks_none, self.seed)

        sampler = self._sampler(Evidence(structure, data))
        if enough is None:
            draws = run_chains(sampler, self, data.n_people)
        else:
            # Long paths help the population converge, but hardly change predictions.
            draws = run_chains(replace(sampler, leaps=2), self, data.n_people, lambda draws: enough(predictor(draws)))
        return predictor(draws), draws

    def _fit(self, data: Panel) -> Fit:
        learners = self.learners(data)
        predictor, draws = self.sample(learners)
        if learners is not data:
            predictor = predictor.newcomers(data)
        return self._result(
            data,
            predictor,
            notes=(draws.note, *subsample_notes(learners, data)),
            posterior=draws.population,
            kinds=answerable(predictor, data),
            **predictor.personal_results(data) | Results(diagnostics=draws.diagnostics),
        )


def subsample_notes(learners: Panel, data: Panel) -> tuple[str, ...]:
    if learners is data:
        return ()
    return (
        f"The population was learned from a random {learners.n_people:,} of the {data.n_people:,} respondents. "
        "Everyone was then fitted from that population and their own answers.",
    )


def answerable(predictor: HierarchyPredictor, data: Panel) -> tuple[TaskKind, ...]:
    """Choices also tell of consideration, if there is a screen to pass or a none option to beat."""
    if data.kind == "choice" and (predictor.structure.bands or not predictor.lacks_none):
        return "choice", "consideration"
    return (data.kind,)


@dataclass(frozen=True, kw_only=True)
class WithPartworths(Hierarchical):
    """`covariance` is "shrunk" toward the diagonal by a learned amount, "diagonal" or "full".

    Under `coding="linear"` an attribute with an order has one slope; under "partworth" it may bend.
    Utility never falls along the attributes in `higher_is_better`, nor rises along those in `lower_is_better`.
    With `robust`, each person has their own scale and rate of random answers. With `heavy_tails`, people may
    ignore many attributes and care very much about a few.
    """

    covariance: Literal["shrunk", "diagonal", "full"] = "shrunk"
    coding: CodingName = "partworth"
    higher_is_better: tuple[str, ...] = ()
    lower_is_better: tuple[str, ...] = ()
    robust: bool = False
    heavy_tails: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, allowed in {"covariance": ("shrunk", "diagonal", "full"), "coding": ("partworth", "linear")}.items():
            if getattr(self, name) not in allowed:
                raise ShortlistError(f"{name} must be one of {listing(allowed)}, not {getattr(self, name)!r}.")
        if both := set(self.higher_is_better) & set(self.lower_is_better):
            raise ShortlistError(f"{listing(sorted(both))} cannot be in both higher_is_better and lower_is_better.")

    def _structure(self, data: Panel) -> Structure:
        structure = self._with_screen(self._partworths(data), data)
        return structure.with_columns("scale", "lapse") if self.robust else structure

    def _with_screen(self, structure: Structure, data: Panel) -> Structure:
        return structure

    def _partworths(self, data: Panel) -> Structure:
        directions = dict.fromkeys(self.higher_is_better, 1) | dict.fromkeys(self.lower_is_better, -1)
        for name in directions:
            if data.attributes[data.tasks.profiles.column(name)].kind == "nominal":
                raise ShortlistError(f"{name!r} has no order to constrain. List its levels in order in a study file.")
        coding, columns = code(merged(data).tasks, self.coding, directions)
        if self.heavy_tails:
            columns = tuple(replace(column, role="heavy") if column.role == "effect" else column for column in columns)
        return Structure(data.attributes, coding, columns)

    def _population(self, prior: Prior) -> Callable[[np.random.Generator], Population]:
        if self.covariance == "full":
            return partial(WishartPopulation, prior)
        return partial(FactorPopulation, prior, 0) if self.covariance == "diagonal" else super()._population(prior)
