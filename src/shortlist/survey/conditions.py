"""Experimental conditions and quotas, as the study file gives them."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from shortlist.study.sections import Label, Labels, Section

Format = Literal["evaluate-all", "consider-only", "reject-only", "no-browsing", "text-only", "adaptive"]
Delay = Annotated[int, Field(ge=0, le=60_000)]


class Condition(Section):
    """`format` and `delay_ms` apply to the pages that do not give their own. `weight` is its share of people."""

    format: Format = "evaluate-all"
    delay_ms: Delay = 0
    weight: int = Field(default=1, ge=0, le=100)


class Quota(Section):
    """At most `limit` completions: in all, or by people who picked one of `options` in `question`."""

    limit: int = Field(ge=0)
    question: Label | None = None
    options: Labels = ()

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if bool(self.question) != bool(self.options):
            raise ValueError("`question` and `options` go together. Give both, or neither for an overall limit.")
        return self
