"""Number puzzles, which clear the first round's products from memory before the second."""

from itertools import accumulate
from random import Random
from typing import ClassVar, Literal

from pydantic import Field

from shortlist.survey.materials import Materials
from shortlist.survey.store.records import Json
from shortlist.survey.tasks.base import Answer, AnswerError, Player, Rows, Task, Turn


class Guesses(Answer):
    replies: dict[str, float | None]


class Distractor(Task):
    type: Literal["distractor"] = "distractor"
    puzzles: int = Field(4, ge=1, le=20)

    form: ClassVar = Guesses

    def show(self, turn: Turn) -> Json | None:
        if turn.part:
            return None
        return {"task": self.id, "series": {str(n + 1): _series(turn.random, n) for n in range(self.puzzles)}}

    def view(self, shown: Json, materials: Materials, language: str) -> Json:
        questions = [
            {"id": name, "type": "number", "required": False, "text": ", ".join(map(str, series[:-1])) + ", …"}
            for name, series in shown["series"].items()
        ]
        return {"script": "questions", "questions": questions}

    def accept(self, shown: Json, answer: Json) -> None:
        if answer["replies"].keys() != shown["series"].keys():
            raise AnswerError("The answer must have one reply, or null, for each puzzle.")

    @staticmethod
    def rows(shown: Json, answer: Json) -> Rows:
        solved = sum(answer["replies"][name] == series[-1] for name, series in shown["series"].items())
        yield "respondents", {f"{shown['task']}_solved": solved}

    def play(self, view: Json, player: Player) -> Json:
        return {"replies": {puzzle["id"]: player.random.randrange(60) for puzzle in view["questions"]}}


def _series(random: Random, position: int) -> list[int]:
    """Six terms and the solution. The steps are equal, rising, alternating or doubling."""
    step, other = random.sample(range(2, 9), 2)
    kinds = ([step] * 6, [step + n for n in range(6)], [step, other] * 3, [step * 2**n for n in range(6)])
    return list(accumulate(kinds[position % len(kinds)], initial=random.randint(1, 12)))
