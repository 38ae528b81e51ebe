"""An information board: a column per product and a row per attribute, every cell covered until it is opened."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from shortlist.runtime.errors import ShortlistError
from shortlist.study.sections import Label
from shortlist.survey.conditions import Delay
from shortlist.survey.materials import Materials
from shortlist.survey.store.records import Json
from shortlist.survey.tasks.base import Answer, AnswerError, Player, ProductTask, Rows, Task, Turn, levels_of

MOST_LOOKS = 5000
MOST_PICKS = 500

Place = Annotated[int, Field(ge=0)]
Time = Annotated[float, Field(ge=0, le=1e10)]


class Search(Answer):
    """Times are milliseconds since the board appeared, on the browser's monotonic clock.

    A look is (row, column, entered, value shown or null, left). A pick is (column, time), and the last one counts.
    """

    looks: list[Annotated[tuple[Place, Place, Time, Time | None, Time], Field(strict=False)]] = Field(
        max_length=MOST_LOOKS
    )
    picks: list[Annotated[tuple[Place, Time], Field(strict=False)]] = Field(max_length=MOST_PICKS)


class Board(ProductTask):
    type: Literal["board"] = "board"
    catalogue: Label
    practice: bool = False
    delay_ms: Delay | None = None
    shuffle: bool = True

    form: ClassVar = Search
    effort: ClassVar[int] = 4

    def on_offer(self, materials: Materials) -> list[Json]:
        return materials.catalogue(self.category_in(materials), self.catalogue)

    def check(self, materials: Materials, earlier: Sequence[Task]) -> None:
        super().check(materials, earlier)
        if any(attribute.name == "board" for attribute in self.category_in(materials).attributes):
            raise ShortlistError("the export has its own column 'board'. Rename that attribute.")
        products = self.on_offer(materials)
        if not 2 <= len(products) <= 40:
            raise ShortlistError(f"the catalogue has {len(products)} products. A board takes 2 to 40.")

    def facts(self, materials: Materials) -> Json:
        products = {f"survey.pages.{self.id}.catalogue.{p['id']}": p["levels"] for p in self.on_offer(materials)}
        products[f"survey.pages.{self.id}.catalogue"] = sorted(product["id"] for product in self.on_offer(materials))
        return super().facts(materials) | self.own_facts("practice", "delay_ms") | products

    def show(self, turn: Turn) -> Json | None:
        if turn.part:
            return None
        category, products = self.category_in(turn.materials), self.on_offer(turn.materials)
        rows = [attribute.name for attribute in category.attributes]
        if category.spec.price and (category.spec.price.increment or "price") not in rows:
            rows.append("price")
        if self.shuffle:
            rows, products = turn.shuffled(rows), turn.shuffled(products)
        delay_ms = turn.condition.delay_ms if self.delay_ms is None else self.delay_ms
        return self.page_of(
            turn.materials, products, board=self.id, rows=rows, delay_ms=delay_ms, practice=self.practice
        )

    def view(self, shown: Json, materials: Materials, language: str) -> Json:
        limits = {"most_looks": MOST_LOOKS, "most_picks": MOST_PICKS}
        return super().view(shown, materials, language) | limits | {key: shown[key] for key in ("rows", "delay_ms")}

    def accept(self, shown: Json, answer: Json) -> None:
        looks, picks = answer["looks"], answer["picks"]
        if not picks:
            raise AnswerError("No product was chosen.")
        columns = [look[1] for look in looks] + [pick[0] for pick in picks]
        if max(columns) >= len(shown["products"]) or any(look[0] >= len(shown["rows"]) for look in looks):
            raise AnswerError("An event names a cell that is not on the board.")
        for times in ([time for look in looks for time in look[2:] if time is not None], [pick[1] for pick in picks]):
            if any(later < earlier for earlier, later in pairwise(times)):
                raise AnswerError("The events' times run backwards.")

    @staticmethod
    def wanted(shown: Json, answer: Json) -> list[Json]:
        return [] if shown["practice"] else [shown["products"][answer["picks"][-1][0]]]

    @staticmethod
    def rows(shown: Json, answer: Json) -> Rows:
        events: list[Json] = []
        for row, column, entered, revealed, left in answer["looks"]:
            cell = {"attribute": shown["rows"][row], "row": row + 1, "column": column + 1}
            events.append(cell | {"event": "open", "time_ms": entered, "shown_ms": revealed})
            events.append(cell | {"event": "close", "time_ms": left})
        events += [{"event": "choose", "column": column + 1, "time_ms": time} for column, time in answer["picks"]]
        board = {key: shown[key] for key in ("category", "board", "delay_ms")}
        for event in sorted(events, key=lambda event: event["time_ms"]):
            product = {"product": shown["products"][event["column"] - 1]["id"]}
            yield "practice_boards" if shown["practice"] else "boards", board | product | event
        for product in () if shown["practice"] else shown["products"]:
            yield "products", {"board": shown["board"], "product": product["id"]} | levels_of(shown, product)

    def play(self, view: Json, player: Player) -> Json:
        """Scan a few rows, then read the favourite's column. A delay makes for fewer rows."""
        random, delay, columns = player.random, view["delay_ms"], range(len(view["products"]))
        favourite = player.chooses(self.category, view["products"]) or 0
        rows = range(len(view["rows"]))
        scanned = random.sample(rows, min(len(rows), random.randint(1, 2 if delay else 4)))
        cells = [(row, column) for row in scanned for column in columns] + [(row, favourite) for row in rows]
        looks, clock = [], 0.0
        for row, column in cells:
            entered = clock + random.randint(40, 300)
            clock = entered + delay + random.randint(100, 1200)
            looks.append([row, column, entered, entered + delay, clock])
        return {"looks": looks, "picks": [[favourite, clock + 500]]}
