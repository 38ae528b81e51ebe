"""The `[survey]` section of the study file."""

import re
from collections import Counter
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from shortlist.study.categories import Category
from shortlist.study.sections import Label, Labels, Section, suggestion
from shortlist.study.texts import Text, by_language
from shortlist.survey.conditions import Condition, Quota
from shortlist.survey.panels import Address, AnyProvider, Provider
from shortlist.survey.store.records import Json
from shortlist.survey.tasks import AnyTask
from shortlist.survey.tasks.base import ProductTask, Task
from shortlist.survey.tasks.questions import Question, Questions
from shortlist.survey.tasks.reading import Consent, Features

# The columns of respondents.csv that are not questions.
RESPONDENT_COLUMNS = (
    "respondent", "panel_id", "status", "condition", "language", "started", "seconds", "speeder", "last_page",
)  # fmt: skip
# A place in a redirect for a value of the respondent's.
BLANK = re.compile(r"\{([^}]*)\}?")
# Link parameters that mean something to the survey itself.
_OWN_PARAMETERS = ("lang", "preview", "condition")
_NO_PANEL = Provider.model_construct()


def _folder_address(address: str) -> str:
    if re.search(r"[?#]", address):
        raise ValueError("give the survey's address alone, without ? or #.")
    return address.removesuffix("/") + "/"


class Redirects(Section):
    """Where people go at the end. Those who decline consent go where the screened-out do."""

    complete: Address | None = None
    screened_out: Address | None = None
    over_quota: Address | None = None
    poor_quality: Address | None = None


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

    def counts(self, page: str) -> bool:
        return page in self.pages or not self.pages

    def price_of(self, category: Category, product: Json) -> float:
        if product["price"] is not None:
            return float(product["price"])
        column = [attribute.name for attribute in category.attributes].index(self.price_attribute)
        return category.attributes[column].cell(product["levels"][column])


class Settings(Section):
    pages: tuple[AnyTask, ...] = Field(min_length=1)
    languages: Labels = Field(("en",), min_length=1)
    conditions: dict[str, Condition] = Field(default_factory=dict)
    quotas: dict[str, Quota] = Field(default_factory=dict)
    address: Annotated[Address, AfterValidator(_folder_address)] | None = None
    provider: AnyProvider | None = Field(None, alias="panel")
    panel_parameter: Label = "id"
    link_parameters: Labels = ()
    any_device: bool = False
    anonymous: bool | None = None
    redirects: Redirects = Redirects.model_construct()
    min_seconds: float = Field(0, ge=0)
    farewell: Text | None = None
    logo: str | None = None
    privacy_url: Annotated[dict[str, Address], BeforeValidator(by_language)] | None = None
    prize: Prize | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        ids = [question.id for task in self.pages for question in _questions_of(task)]
        for kind, names in (("page", [task.id for task in self.pages]), ("question", ids)):
            if repeated := [name for name, count in Counter(names).items() if count > 1]:
                raise ValueError(f"two {kind}s have the id {repeated[0]!r}. Give each its own.")
        if taken := [name for name in ids if name in RESPONDENT_COLUMNS]:
            raise ValueError(f"the export has its own column {taken[0]!r}. Give that question another id.")
        if self.conditions and not any(condition.weight for condition in self.conditions.values()):
            raise ValueError("every condition has weight 0. Raise one.")
        for task in self.pages:
            for name in task.conditions:
                _require(name, list(self.conditions), f"page {task.id!r} names no known condition")
        for name in self.prize.pages if self.prize else ():
            _require(name, [task.id for task in self.product_pages], "prize.pages names no page with products")
        self._check_quotas()
        self._check_links(ids)
        self._check_panel()
        return self

    def _check_links(self, question_ids: list[str]) -> None:
        reserved = (*_OWN_PARAMETERS, *["key"] * (self.panel.provider == "list"))
        for name in (self.id_parameter, *self.kept_parameters):
            if name in reserved:
                raise ValueError(f"links use {name!r} already. Give that link parameter another name.")
        for name in self.kept_parameters:
            if name in (*RESPONDENT_COLUMNS, *question_ids):
                raise ValueError(f"the export has a column {name!r} already. Give that link parameter another name.")
        known = [f"{{{name}}}" for name in ("panel_id", "respondent", *self.kept_parameters)]
        for ending, address in self.endings.items():
            for blank in BLANK.finditer(address):
                if blank[0] not in known:
                    remedy = f"Use {' or '.join(known)}, or add it to `link_parameters`."
                    raise ValueError(f"in redirects.{ending}, {blank[0]} stands for nothing. {remedy}")

    def _check_panel(self) -> None:
        if "panel_parameter" in self.model_fields_set and self.panel_parameter != self.id_parameter:
            raise ValueError(f"this panel sends its id as {self.id_parameter}. Remove `panel_parameter`.")
        if self.panel.signs_entry and not self.address:
            raise ValueError('signed links need the public `address`. Add one, such as "https://survey.example.org/".')
        if self.panel.signs_entry and self.anonymous:
            raise ValueError("a link without an id has no signature. Remove `anonymous`.")
        if self.panel.provider == "prolific" and "complete" not in self.endings:
            raise ValueError("Prolific needs its completion code back. Set `redirects.complete` to its completion URL.")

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
    def panel(self) -> Provider:
        return self.provider or _NO_PANEL

    @property
    def id_parameter(self) -> str:
        return next(iter(self.panel.parameters), self.panel_parameter)

    @property
    def kept_parameters(self) -> list[str]:
        """The link's parameters that are stored beside the panel id."""
        return [
            name for name in dict.fromkeys([*self.panel.parameters, *self.link_parameters]) if name != self.id_parameter
        ]

    @property
    def endings(self) -> dict[str, str]:
        """The redirects by status: the study's own, and otherwise the panel's usual ones."""
        return self.panel.redirects | self.redirects.model_dump(exclude_none=True)

    @property
    def needs_panel_id(self) -> bool:
        """A study that names a panel or sends people back to one takes nobody else, unless it says so."""
        return bool(self.provider or self.endings) if self.anonymous is None else not self.anonymous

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
