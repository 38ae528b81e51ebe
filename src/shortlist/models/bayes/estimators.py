"""The hierarchical Bayes estimators: partworths, a screen, or a screen and then partworths."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np

from shortlist.data.interactions import Pair, named_pairs, possible
from shortlist.data.panel import Panel
from shortlist.data.tasks import TaskKind
from shortlist.models.bayes.diagnostics import Figures, Standard
from shortlist.models.bayes.mcmc import (
    SUFFICIENT,
    Sampled,
    Snapshot,
    draws_per_person,
    run_until_converged,
    subsample_notes,
    thinned,
)
from shortlist.models.bayes.pairs import MOST_CASES, MOST_PAIRS, Pairs, pivots
from shortlist.models.bayes.predictor import HierarchyPredictor
from shortlist.models.bayes.sampler import HierarchySampler
from shortlist.models.bayes.screens.space import screen_space
from shortlist.models.bayes.structure import Structure, merged
from shortlist.models.bayes.summaries import interaction_results
from shortlist.models.bayes.variables import regressors_of
from shortlist.models.core.fit import Fit, Results
from shortlist.models.shared.coding import CONSTANT, Coding, CodingName, code
from shortlist.rules.text import attribute_named
from shortlist.runtime.arguments import Positive, Range
from shortlist.runtime.arrays import Floats
from shortlist.runtime.errors import ShortlistError, listing
from shortlist.runtime.text import fold

# A sweep's cost grows with the cube of the number of personal parameters.
MOST_PARAMETERS = 600
# More predicted calibration answers no better.
FACTORS = 4

Small = Annotated[int, Range(1, 20)]


@dataclass(frozen=True, kw_only=True)
class Pooled(Sampled):
    """A model with a hierarchical prior.

    Parameters
    ----------
    prior_width
        Multiplies the scale of every prior on a mean or a spread.
    """

    prior_width: Positive = 1.0


@dataclass(frozen=True, kw_only=True)
class Directed(Pooled):
    """A model that can be told which way an attribute runs.

    Parameters
    ----------
    higher_is_better, lower_is_better
        Attributes along which utility never falls, or never rises. Any other follows its own `better`, as a study file
        gives it.
    """

    uses_second_answers = True

    higher_is_better: tuple[str, ...] = ()
    lower_is_better: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if both := set(map(fold, self.higher_is_better)) & set(map(fold, self.lower_is_better)):
            raise ShortlistError(f"{listing(sorted(both))} cannot be in both higher_is_better and lower_is_better.")

    def _blank(self, data: Panel, pattern_size: float = 1.0) -> Structure:
        """A constant alone, on attributes whose `better` has these settings in it."""
        attributes = list(data.attributes)
        for better, names in (("higher", self.higher_is_better), ("lower", self.lower_is_better)):
            for column in (data.attributes.index(attribute_named(name, data.attributes)) for name in names):
                if attributes[column].kind == "nominal":
                    name = attributes[column].name
                    raise ShortlistError(
                        f"{name!r} has no order to constrain. List its levels in order in a study file."
                    )
                attributes[column] = replace(attributes[column], better=better)  # type: ignore[arg-type]
        own = tuple(attributes)
        space, regressors = screen_space(own, pattern_size), regressors_of(data.sample.variables)
        return Structure(own, Coding.constant_only(own), (CONSTANT,), space, regressors=regressors)


@dataclass(frozen=True, kw_only=True)
class Hierarchical(Directed):
    """One model of the hierarchy. Subclasses say which parts it has."""

    @abstractmethod
    def structure(self, data: Panel) -> Structure: ...

    def sampler(self, data: Panel) -> HierarchySampler:
        structure = self.structure(data)
        if len(structure.columns) > MOST_PARAMETERS:
            widest = max(data.attributes, key=lambda attribute: len(attribute.levels) * (attribute.kind == "nominal"))
            raise ShortlistError(
                f"{self.name} would need {len(structure.columns):,} partworths a person, and takes {MOST_PARAMETERS}. "
                f"Merge levels or leave attributes out, starting with {widest.name!r}."
            )
        covariance = getattr(self, "covariance", "shrunk")
        prior = structure.prior(self.prior_width, covariance == "full", getattr(self, "penalty", None))
        factors = min(FACTORS, len(structure.columns) - 1) if covariance == "shrunk" else 0
        return HierarchySampler.of(structure, data, prior, factors, getattr(self, "prior_strength", 1.0))

    def _fit(self, data: Panel) -> Fit:
        fit = self._sampled(data, self.standard)
        return replace(fit, **fit.predictor.personal_results(data) | without_consideration(fit))

    def _fit_to_score(self, data: Panel) -> Fit:
        fit = self._sampled(data, SUFFICIENT)
        assert isinstance(fit.predictor, HierarchyPredictor)
        return replace(fit, **fit.predictor.rule_results(data))

    def _sampled(self, data: Panel, standard: Standard) -> Fit:
        part = self.population_part(data)
        sampler, weights = self.sampler(part), part.sample.shares

        def figures(kept: Snapshot) -> Figures:
            own = HierarchyPredictor.of(sampler.structure, kept, part, self.seed)
            described = own.described(weights).for_population(weights)
            return described.reported(sampler.structure.has_partworths, not own.lacks_none)

        chains, diagnostics = run_until_converged(sampler, self, standard, figures)
        kept = chains.draws
        few = thinned(kept, draws_per_person(self.draws, part.n_people))
        predictor = HierarchyPredictor.of(sampler.structure, few, part, self.seed)
        return self._result(
            data,
            predictor if part is data else predictor.newcomers(data),
            notes=(standard.note(diagnostics, self.chains, chains.sweeps), *subsample_notes(part, data)),
            posterior=population_draws(kept, self.chains),
            kinds=answerable(data),
            **interaction_results(sampler.structure, diagnostics) | Results(diagnostics=diagnostics),
        )


def without_consideration(fit: Fit) -> Results:
    return Results() if "consideration" in fit.kinds else Results(requirements=None)


def population_draws(kept: Snapshot, chains: int) -> dict[str, Floats]:
    """Each parameter's mean and standard deviation, as (chain, draw, parameter)."""
    drawn = {"mean": kept["effects"][0].T, "sd": np.sqrt(np.einsum("kkd->dk", kept["covariance"]))}
    return {name: values.reshape(chains, -1, values.shape[1]) for name, values in drawn.items()}


def answerable(data: Panel) -> tuple[TaskKind, ...]:
    """Choices also tell of consideration, where `Model._result` finds that a product was set against none."""
    return ("choice", "consideration") if data.kind == "choice" else (data.kind,)


@dataclass(frozen=True, kw_only=True)
class WithPartworths(Hierarchical):
    """A model that trades off.

    Parameters
    ----------
    covariance
        "shrunk" toward the diagonal by a learned amount, "diagonal" or "full".
    coding
        Under "linear" an attribute with an order has one slope. Under "partworth" it may bend.
    robust
        Each person has their own scale, and some answers are guesses.
    heavy_tails
        People may ignore many attributes and care very much about a few, as far as the answers bear that out.
    interactions
        Pairs of attributes, such as "brand * price", whose levels may not simply add up.
    """

    covariance: Literal["shrunk", "diagonal", "full"] = "shrunk"
    coding: CodingName = "partworth"
    robust: bool = False
    heavy_tails: bool = False
    interactions: tuple[str, ...] = ()

    def structure(self, data: Panel) -> Structure:
        return self._with_partworths(self._blank(data), data, joint=False)

    def _pairs(self, blank: Structure) -> tuple[Pair, ...]:
        pairs = possible(named_pairs(self.interactions, [own.name for own in blank.attributes]), blank.attributes)
        if len(pairs) > MOST_PAIRS or pivots(pairs, blank.levels)[1] > MOST_CASES:
            raise ShortlistError(
                f"These are too many interactions. A fit takes {MOST_PAIRS}, or fewer if they share no attribute and "
                "have many levels. Name those that matter most."
            )
        return pairs

    def _with_partworths(self, blank: Structure, data: Panel, joint: bool) -> Structure:
        directions = {own.name: 1 if own.better == "higher" else -1 for own in blank.attributes if own.better}
        coding, columns = code((merged(data) if joint else data).tasks, self.coding, directions)
        if self.heavy_tails:
            columns = tuple(replace(column, role="heavy") if column.role == "effect" else column for column in columns)
        pairs = self._pairs(blank)
        columns += Pairs(coding, columns, pairs).new_columns()
        second = tuple(replace(column, label=f"consideration {column.label}") for column in columns if joint)
        structure = replace(blank, coding=coding, columns=columns + second, joint=joint, interactions=pairs)
        structure = structure.with_columns("tail") if self.heavy_tails else structure
        return structure.with_columns("scale", "lapse") if self.robust else structure


@dataclass(frozen=True, kw_only=True)
class HBAdditive(WithPartworths):
    """A binary logit whose partworths come from a normal population.

    Examples
    --------
    >>> sl.HBAdditive(robust=True).fit(sl.example("consideration")).weights.shape
    (30, 5)
    """

    name = "hb-additive"


@dataclass(frozen=True, kw_only=True)
class HBLogit(WithPartworths):
    """A multinomial logit whose partworths come from a normal population.

    Examples
    --------
    >>> fit = sl.HBLogit(lower_is_better="price").fit(sl.example("choices"))
    >>> bool((fit.partworths["price: 129"] >= fit.partworths["price: 299"]).all())
    True
    """

    name = "hb-logit"
    accepts = ("choice",)


@dataclass(frozen=True, kw_only=True)
class HBQCompensatory(WithPartworths):
    """The additive model in which no attribute is more than `q` times as important as another.

    Parameters
    ----------
    q
        The greatest ratio of two attributes' importances.
    interactions
        It is additive by definition, and takes none.

    Examples
    --------
    >>> sl.HBQCompensatory(q=2).fit(sl.example("consideration")).weights.shape
    (30, 5)
    """

    name = "hb-q-compensatory"

    q: Annotated[float, Range(1)] = 4.0
    # Someone who ignores an attribute of many levels must still give it a shape, and seldom changes one for another.
    max_sweeps: Annotated[int, Range(4)] = 60_000

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.interactions:
            raise ShortlistError(f"{self.name} is additive by definition. For interactions, use auto or hb-additive.")

    def structure(self, data: Panel) -> Structure:
        return super().structure(data).q_compensatory(self.q)


@dataclass(frozen=True, kw_only=True)
class WithScreen(Hierarchical):
    """A model that screens.

    Parameters
    ----------
    max_patterns
        The most conjunctions in a screen.
    segments
        The most segments that the fit reports.
    pattern_size, prior_strength
        Before any answer, a conjunction is expected to have `pattern_size` conditions. That guess weighs as much as
        `prior_strength` conjunctions.
    penalty
        The population's typical cost of failing the screen, in logits. By default it is learned.
    """

    max_patterns: Small = 3
    segments: Small | None = None
    pattern_size: Positive = 2.0
    prior_strength: Positive = 16.0
    penalty: Positive | None = None

    def _screen(self, data: Panel) -> Structure:
        return replace(self._blank(data, self.pattern_size), conjunctions=self.max_patterns)


@dataclass(frozen=True, kw_only=True)
class HBDOC(WithScreen):
    """A posterior over each person's screen, with their own rates of misses and false alarms.

    Examples
    --------
    >>> fit = sl.HBDOC(max_patterns=1).fit(sl.example("consideration"))
    >>> int(fit.rules["n_patterns"].max())
    1
    """

    name = "hb-doc"
    family = "rules"

    # Its sweeps are cheap, and the popularity of a condition drifts slowly.
    max_sweeps: Annotated[int, Range(4)] = 40_000

    def structure(self, data: Panel) -> Structure:
        return self._screen(data).with_columns("penalty")


@dataclass(frozen=True, kw_only=True)
class HBScreened(WithScreen, WithPartworths):
    """A screen, then a logit among what passes. Choices and the same people's consideration answers share a screen.

    Examples
    --------
    >>> fit = sl.HBScreened().fit(sl.example("choices"))
    >>> len(fit.rules), len(fit.partworths)
    (30, 30)
    """

    name = "hb-screened"
    accepts = ("consideration", "choice")
    family = "both"
    # Screens and partworths trade places slowly, and the stricter standard would take minutes.
    standard = SUFFICIENT

    max_patterns: Small = 2
    robust: bool = True

    def structure(self, data: Panel) -> Structure:
        return self._with_partworths(self._screen(data), data, data.screening is not None).with_columns("penalty")
