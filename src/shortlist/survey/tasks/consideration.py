"""Which of these products would you consider? All the first paper's formats, and the adaptive one."""

from typing import ClassVar, Literal

from pydantic import Field

from shortlist.study.sections import Section
from shortlist.survey.conditions import Condition, Format
from shortlist.survey.materials import Materials
from shortlist.survey.store.records import Json
from shortlist.survey.tasks.base import Answer, AnswerError, DesignedTask, Player, Rows, Turn, levels_of

_ONE_AT_A_TIME = ("no-browsing", "adaptive")
# What an unmarked product counts as, in the formats that allow one.
_UNMARKED = {"consider-only": False, "reject-only": True}


class Marks(Answer):
    """For each product on the page: considered, rejected, or null if unmarked.

    Where a product may stay unmarked, `seen` says for each whether it was on the screen.
    """

    marks: list[bool | None] = Field(max_length=2000)
    seen: list[bool] = Field([], max_length=2000)


class Adaptive(Section):
    """At most `questions` profiles (by default as many as the design has), or fewer once the expected share of
    misjudged profiles is below `stop_at`. `prior` is the saved fit of an earlier study.
    """

    questions: int | None = Field(None, ge=1, le=500)
    stop_at: float | None = Field(None, gt=0, lt=0.5)
    prior: str | None = None


class Consideration(DesignedTask):
    type: Literal["consideration"] = "consideration"
    round: Literal["calibration", "validation"] = "calibration"
    format: Format | None = None
    see_all: bool = True
    adaptive: Adaptive = Adaptive.model_construct()

    form: ClassVar = Marks

    def format_for(self, condition: Condition) -> Format:
        chosen = self.format or condition.format
        # Validation must be the same test for everyone.
        return "no-browsing" if chosen == "adaptive" and self.round == "validation" else chosen

    def round_key(self) -> str:
        return self.round

    def is_designed(self, materials: Materials) -> bool:
        return bool(self.products(materials, 0))

    def products(self, materials: Materials, seat: int) -> list[Json]:
        """The design's products for the person in this seat."""
        design = self.design(materials)
        versions = [design["validation"]] if self.round == "validation" else design["calibration"] or [[]]
        return [design["products"][row] for row in versions[seat % len(versions)]]

    def facts(self, materials: Materials) -> Json:
        return super().facts(materials) | self.own_facts("round", "format")

    def show(self, turn: Turn) -> Json | None:
        chosen = self.format_for(turn.condition)
        products = turn.shuffled(self.products(turn.materials, turn.seat))
        pages = [[product] for product in products] if chosen in _ONE_AT_A_TIME else [products]
        return self.page(turn.materials, pages[turn.part], chosen, len(pages)) if turn.part < len(pages) else None

    def page(self, materials: Materials, products: list[Json], chosen: Format, parts: int) -> Json:
        return self.page_of(materials, products, format=chosen, holdout=self.round == "validation", parts=parts)

    def view(self, shown: Json, materials: Materials, language: str) -> Json:
        script = "single" if shown["format"] in _ONE_AT_A_TIME else "browse"
        options = {"script": script, "format": shown["format"], "see_all": self.see_all}
        return super().view(shown, materials, language) | options

    def accept(self, shown: Json, answer: Json) -> None:
        unmarked = _UNMARKED.get(shown["format"])
        allowed = {True, False} if unmarked is None else {not unmarked, None}
        if len(answer["marks"]) != len(shown["products"]) or not allowed.issuperset(answer["marks"]):
            raise AnswerError(f"Each product on the page needs a mark that the {shown['format']} format allows.")
        if len(answer["seen"]) != len(shown["products"]) and (answer["seen"] or unmarked is not None):
            raise AnswerError("The answer must say of each product whether it was seen.")
        if len(self.judged(shown, answer)) < (len(shown["products"]) if self.see_all else 1):
            raise AnswerError("Not enough of the products have been seen.")

    @staticmethod
    def judged(shown: Json, answer: Json) -> list[tuple[Json, bool]]:
        """Each product that was marked or seen, and whether it is considered. The others have no answer."""
        seen = answer.get("seen") or [True] * len(shown["products"])  # Version 1 did not record it.
        return [
            (product, _UNMARKED[shown["format"]] if mark is None else mark)
            for product, mark, was_seen in zip(shown["products"], answer["marks"], seen, strict=True)
            if was_seen or mark is not None
        ]

    @staticmethod
    def wanted(shown: Json, answer: Json) -> list[Json]:
        return [product for product, considered in Consideration.judged(shown, answer) if considered]

    @staticmethod
    def rows(shown: Json, answer: Json) -> Rows:
        for product, considered in Consideration.judged(shown, answer):
            row = {"profile": product["id"], "considered": int(considered), "holdout": int(shown["holdout"])}
            yield "responses", row | levels_of(shown, product)

    def play(self, view: Json, player: Player) -> Json:
        unmarked = _UNMARKED.get(view["format"])
        marks = [None if yes == unmarked else yes for yes in player.considers(self.category, view["products"])]
        return {"marks": marks, "seen": [True] * len(marks)}
