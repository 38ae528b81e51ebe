"""The `[survey]` section of the study file."""

import re
from collections import Counter
from typing import Annotated, Literal, Self
from urllib.parse import quote

from pydantic import AfterValidator, Field, model_validator

from shortlist.study.sections import Label, Labels, Section, suggestion
from shortlist.study.texts import Text
from shortlist.survey.conditions import Condition, Quota
from shortlist.survey.store.records import Respondent
from shortlist.survey.tasks import AnyTask
from shortlist.survey.tasks.base import ProductTask, Task
from shortlist.survey.tasks.questions import Question, Questions
from shortlist.survey.tasks.reading import Consent, Features

# The columns of respondents.csv that are not questions.
RESPONDENT_COLUMNS = (
    "respondent", "panel_id", "status", "condition", "language", "started", "seconds", "speeder", "last_page",
)  # fmt: skip


def _web_address(address: str) -> str:
    if not re.fullmatch(r"https?://[^\s/?#{}\\]+([/?#]\S*)?", address):
        raise ValueError("this is not a web address. Start with https:// and a fixed host, and use no spaces.")
    if unknown := re.search(r"\{(?!(panel_id|respondent)\})[^}]*\}?", address):
        raise ValueError(f"{unknown[0]} stands for nothing. Use {{panel_id}} or {{respondent}}.")
    return address


Address = Annotated[str, AfterValidator(_web_address)]


class Redirects(Section):
    """Where people go at the end. Those who decline consent go where the screened-out do."""

    complete: Address | None = None
    screened_out: Address | None = None
    over_quota: Address | None = None
    poor_quality: Address | None = None

    def address_for(self, person: Respondent) -> str | None:
        address: str | None = getattr(self, "screened_out" if person.status == "declined" else person.status)
        if address is None:
            return None
        return address.replace("{respondent}", str(person.id)).replace("{panel_id}", quote(person.panel_id or "", ""))


class Prize(Section):
    """A product and the cash left from `value`, or a voucher for `share` of the product's price."""

    type: Literal["product", "voucher"]
    value: float | None = Field(None, gt=0)
    share: float = Field(0.5, gt=0, le=1)
    winners: int = Field(1, ge=1)
    pages: Labels = ()
    price_attribute: Label = "price"

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if self.type == "product" and (self.value is None or "share" in self.model_fields_set):
            raise ValueError("a product prize takes `value`, the worth of product and cash together, and no `share`.")
        if self.type == "voucher" and self.value is not None:
            raise ValueError("a voucher is worth a share of the price. Give `share` in place of `value`.")
        return self


class Settings(Section):
    pages: tuple[AnyTask, ...] = Field(min_length=1)
    languages: Labels = Field(("en",), min_length=1)
    conditions: dict[str, Condition] = Field(default_factory=dict)
    quotas: dict[str, Quota] = Field(default_factory=dict)
    panel_parameter: Label = "id"
    anonymous: bool | None = None
    redirects: Redirects = Redirects.model_construct()
    min_seconds: float = Field(0, ge=0)
    farewell: Text | None = None
    prize: Prize | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        ids = [question.id for task in self.pages for question in _questions_of(task)]
        for kind, names in (("page", [task.id for task in self.pages]), ("question", ids)):
            if repeated := [name for name, count in Counter(names).items() if count > 1]:
                raise ValueError(f"two {kind}s have the id {repeated[0]!r}. Give each its own.")
        if taken := [name for name in ids if name in RESPONDENT_COLUMNS]:
            raise ValueError(f"the export has its own column {taken[0]!r}. Give that question another id.")
        if self.panel_parameter in ("lang", "preview", "condition"):
            raise ValueError(f"links use {self.panel_parameter!r} already. Give `panel_parameter` another name.")
        if self.conditions and not any(condition.weight for condition in self.conditions.values()):
            raise ValueError("every condition has weight 0. Raise one.")
        for task in self.pages:
            for name in task.conditions:
                _require(name, list(self.conditions), f"page {task.id!r} names no known condition")
        for name in self.prize.pages if self.prize else ():
            _require(name, [task.id for task in self.product_pages], "prize.pages names no page with products")
        self._check_quotas()
        return self

    def _check_quotas(self) -> None:
        asked = {q.id: q for task in self.pages[: self.admission] for q in _questions_of(task) if q.options}
        for name, quota in self.quotas.items():
            if quota.question:
                fault = f"quota {name!r} needs a closed question that everyone answers before any product"
                _require(quota.question, list(asked), fault)
                for option in quota.options:
                    _require(option, asked[quota.question].option_names, f"quota {name!r} names no known option")

    @property
    def product_pages(self) -> list[ProductTask]:
        return [task for task in self.pages if _asks_about_products(task) and isinstance(task, ProductTask)]

    @property
    def needs_panel_id(self) -> bool:
        """A study that sends people back to a panel takes nobody else, unless it says so."""
        return bool(self.redirects.model_fields_set) if self.anonymous is None else not self.anonymous

    @property
    def admission(self) -> int:
        """How many pages come before quotas are checked and a condition is assigned: all that screen people."""
        counted = {quota.question for quota in self.quotas.values()}
        admission = 0
        for position, task in enumerate(self.pages, 1):
            if task.conditions or _asks_about_products(task):
                break
            if isinstance(task, Consent) or any(q.screens or q.id in counted for q in _questions_of(task)):
                admission = position
        return admission


def _asks_about_products(task: Task) -> bool:
    return isinstance(task, ProductTask) and not isinstance(task, Features)


def _questions_of(task: Task) -> tuple[Question, ...]:
    return task.questions if isinstance(task, Questions) else ()


def _require(name: str, known: list[str], fault: str) -> None:
    if name not in known:
        raise ValueError(f"{fault}: {name!r}. {suggestion(name, known) if known else 'Add one.'}")
