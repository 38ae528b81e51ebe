"""Hierarchical Bayes partworths."""

from dataclasses import dataclass

from shortlist.data.panel import Panel
from shortlist.models.hierarchy.model import WithPartworths
from shortlist.models.hierarchy.structure import Structure
from shortlist.runtime.errors import ShortlistError


@dataclass(frozen=True, kw_only=True)
class HBAdditive(WithPartworths):
    """A binary logit whose partworths come from a normal population."""

    name = "hb-additive"


@dataclass(frozen=True, kw_only=True)
class HBLogit(WithPartworths):
    """A multinomial logit whose partworths come from a normal population."""

    name = "hb-logit"
    accepts = ("choice",)


@dataclass(frozen=True, kw_only=True)
class HBQCompensatory(WithPartworths):
    """The additive model in which no attribute is more than `q` times as important as another."""

    name = "hb-q-compensatory"

    q: float = 4.0
    max_sweeps: int = 750

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.q >= 1:
            raise ShortlistError(f"q must be at least 1, not {self.q}.")

    def _structure(self, data: Panel) -> Structure:
        return super()._structure(data).q_compensatory(self.q)
