"""Bayesian disjunctions of conjunctions, alone or before a trade-off."""

from dataclasses import dataclass, replace

from shortlist.data.panel import Panel
from shortlist.models.hierarchy.model import Hierarchical, WithPartworths
from shortlist.models.hierarchy.people import Evidence
from shortlist.models.hierarchy.population import Prior
from shortlist.models.hierarchy.sampler import HierarchySampler
from shortlist.models.hierarchy.structure import Structure
from shortlist.models.shared.coding import CONSTANT, Coding
from shortlist.runtime.errors import ShortlistError

_MOST = 20


@dataclass(frozen=True, kw_only=True)
class WithScreen(Hierarchical):
    """A screen has up to `max_patterns` conjunctions, and the population up to `segments` latent segments.

    Before any answer, a conjunction is expected to have `pattern_size` conditions. That guess weighs as much as
    `prior_strength` conjunctions. Failing the screen costs a person some utility: `penalty` fixes the
    population's typical cost in logits, and by default it is learned.
    """

    max_patterns: int = 3
    segments: int = 3
    pattern_size: float = 2.0
    prior_strength: float = 2.0
    penalty: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_positive("max_patterns", "segments", "pattern_size", "prior_strength")
        if self.penalty is not None:
            self._require_positive("penalty")
        for name in ("max_patterns", "segments"):
            if getattr(self, name) > _MOST:
                raise ShortlistError(f"{name} can be at most {_MOST}, not {getattr(self, name)}.")

    def _with_screen(self, structure: Structure, data: Panel) -> Structure:
        return structure.with_screen(self.max_patterns, self.pattern_size, joint=data.screening is not None)

    def _prior(self, structure: Structure) -> Prior:
        prior = super()._prior(structure)
        column = [column.role for column in structure.columns].index("penalty")
        return prior if self.penalty is None else prior.pinned(column, self.penalty)

    def _sampler(self, evidence: Evidence) -> HierarchySampler:
        return replace(super()._sampler(evidence), segments=self.segments, screen_strength=self.prior_strength)


@dataclass(frozen=True, kw_only=True)
class HBDOC(WithScreen):
    """A posterior over each person's screen, with their own rates of misses and false alarms."""

    name = "hb-doc"
    family = "rules"

    def _sampler(self, evidence: Evidence) -> HierarchySampler:
        # Left to learn freely, the prior gives everyone a second conjunction that passes almost nothing.
        # That predicts as well, but makes every true rule look unlikely.
        count_weight = 1 + evidence.data.n_people / 5
        # Two error rates settle far sooner than a screen does, so they need moving less often.
        return replace(super()._sampler(evidence), count_weight=count_weight, pace=0.4)

    def _structure(self, data: Panel) -> Structure:
        return self._with_screen(Structure(data.attributes, Coding.constant_only(data.attributes), (CONSTANT,)), data)


@dataclass(frozen=True, kw_only=True)
class HBScreened(WithScreen, WithPartworths):
    """A screen, then a logit among what passes. Choices and the same people's consideration answers share a screen."""

    name = "hb-screened"
    accepts = ("consideration", "choice")
    family = "both"

    max_patterns: int = 2
    robust: bool = True
