"""Ranking the products that a person considered."""

from collections.abc import Sequence
from typing import ClassVar, Literal

from pydantic import Field

from shortlist.runtime.errors import ShortlistError
from shortlist.study.sections import Label, suggestion
from shortlist.survey.materials import Materials
from shortlist.survey.store.records import Json
from shortlist.survey.tasks.base import Answer, AnswerError, Player, Rows, Task, Turn
from shortlist.survey.tasks.consideration import Consideration


class Order(Answer):
    """Positions on the page, best first."""

    order: list[int] = Field(max_length=2000)


class Ranking(Task):
    """Ranks what was considered on the page `of`: all of it, or the best `top`. One product needs no ranking."""

    type: Literal["ranking"] = "ranking"
    of: Label
    top: int | None = Field(None, ge=1)

    form: ClassVar = Order
    effort: ClassVar[int] = 3

    def check(self, materials: Materials, earlier: Sequence[Task]) -> None:
        known = [task.id for task in earlier if isinstance(task, Consideration)]
        if self.of not in known:
            remedy = suggestion(self.of, known) if known else "Put one before it."
            raise ShortlistError(f"no earlier consideration page has the id {self.of!r}. {remedy}")
        if any(isinstance(task, Ranking) and task.of == self.of and self.shares_people(task) for task in earlier):
            raise ShortlistError(f"{self.of!r} has been ranked already. Remove one of the rankings.")

    def facts(self, materials: Materials) -> Json:
        return self.own_facts("type", "of")

    def show(self, turn: Turn) -> Json | None:
        pages = [] if turn.part else turn.history(self.of)
        products = [product for page in pages for product in Consideration.wanted(*page)]
        if len(products) < 2:
            return None
        source = {key: pages[0][0][key] for key in ("category", "attributes", "format")}
        # Each keeps the number that it had when it was considered.
        ids = [product["id"] for shown, _ in pages for product in shown["products"]]
        numbered = [product | {"number": ids.index(product["id"]) + 1} for product in turn.shuffled(products)]
        return source | {"products": numbered, "places": min(self.top or len(products), len(products))}

    def view(self, shown: Json, materials: Materials, language: str) -> Json:
        products = materials.view(materials.study.category(shown["category"]), shown["products"], language)
        numbers = [product.get("number", place) for place, product in enumerate(shown["products"], 1)]
        return (
            products
            | {"script": self.type, "numbers": numbers}
            | {key: shown[key] for key in ("category", "format", "places")}
        )

    def accept(self, shown: Json, answer: Json) -> None:
        ranked = set(answer["order"]) & set(range(len(shown["products"])))
        if not len(ranked) == len(answer["order"]) == shown["places"]:
            raise AnswerError(f"The order must name {shown['places']} different products of the page.")

    @staticmethod
    def rows(shown: Json, answer: Json) -> Rows:
        for rank, position in enumerate(answer["order"], 1):
            yield "ranks", {"category": shown["category"], "profile": shown["products"][position]["id"], "rank": rank}

    def play(self, view: Json, player: Player) -> Json:
        left, order = list(range(len(view["products"]))), []
        for _ in range(view["places"]):
            order.append(left.pop(player.chooses(view["category"], [view["products"][n] for n in left]) or 0))
        return {"order": order}
