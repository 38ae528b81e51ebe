"""Choices between two or more products."""

from typing import ClassVar, Literal

from shortlist.survey.materials import Materials
from shortlist.survey.store.records import Json
from shortlist.survey.tasks.base import Answer, AnswerError, DesignedTask, Player, Rows, Turn, levels_of


class Pick(Answer):
    """The position of the chosen product on the page, or "none"."""

    choice: int | Literal["none"]


class Choice(DesignedTask):
    """All the design's choice tasks, one a page, with the held-out ones mixed in."""

    type: Literal["choice"] = "choice"
    attribute_names: bool = True
    none: bool = False

    form: ClassVar = Pick

    def round_key(self) -> str:
        return "choice_tasks"

    def is_designed(self, materials: Materials) -> bool:
        return any(self.design(materials)["choices"])

    def facts(self, materials: Materials) -> Json:
        return super().facts(materials) | self.own_facts("attribute_names", "none")

    def show(self, turn: Turn) -> Json | None:
        design = self.design(turn.materials)
        calibration = design["choices"][turn.seat % len(design["choices"])]
        tasks = calibration + design["validation_choices"]
        if turn.part >= len(tasks):
            return None
        task = turn.shuffled(range(len(tasks)))[turn.part]
        sides = [turn.shuffled(rows) for rows in tasks][task]
        products = [design["products"][row] for row in sides]
        details = {"task": task + 1, "holdout": task >= len(calibration), "none": self.none, "parts": len(tasks)}
        return self.page_of(turn.materials, products, **details)

    def view(self, shown: Json, materials: Materials, language: str) -> Json:
        options = {"attribute_names": self.attribute_names, "none": shown["none"]}
        return super().view(shown, materials, language) | options

    def accept(self, shown: Json, answer: Json) -> None:
        if answer["choice"] not in [*range(len(shown["products"])), *["none"] * shown["none"]]:
            raise AnswerError("The choice is not on this page.")

    @staticmethod
    def wanted(shown: Json, answer: Json) -> list[Json]:
        return [] if answer["choice"] == "none" else [shown["products"][answer["choice"]]]

    @staticmethod
    def rows(shown: Json, answer: Json) -> Rows:
        task = {"category": shown["category"], "task": shown["task"], "holdout": int(shown["holdout"])}
        for position, product in enumerate(shown["products"]):
            row = {"alternative": position + 1, "chosen": int(answer["choice"] == position), "none": 0}
            yield "choices", task | row | levels_of(shown, product)
        if shown["none"]:
            row = {"alternative": len(shown["products"]) + 1, "chosen": int(answer["choice"] == "none"), "none": 1}
            yield "choices", task | row

    def play(self, view: Json, player: Player) -> Json:
        choice = player.chooses(self.category, view["products"], view["none"])
        return {"choice": "none" if choice is None else choice}
