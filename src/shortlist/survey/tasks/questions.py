"""Open and closed questions, which may screen people out or check their attention."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from shortlist.study.sections import Label, Labels, Section, suggestion
from shortlist.study.texts import Text, in_language
from shortlist.survey.materials import Materials
from shortlist.survey.store.records import Json, Status
from shortlist.survey.tasks.base import Answer, AnswerError, Player, Rows, Task, Turn

LONGEST_TEXT = 5000
Reply = str | float | list[str] | None


class Option(Section):
    """`name` goes into the export, and respondents read `text`."""

    name: Label = Field(min_length=1)
    text: Text | None = None


def _expand_option(raw: Any) -> Any:
    return raw if isinstance(raw, dict) else {"name": raw}


class Question(Section):
    """People are screened out unless they pick one of `qualify`, or give a number within the `qualify_` bounds.
    Anything but `correct` fails an attention check.
    """

    id: Label = Field(min_length=1)
    text: Text
    type: Literal["single", "multiple", "scale", "number", "text"] = "single"
    options: tuple[Annotated[Option, BeforeValidator(_expand_option)], ...] = ()
    shuffle: bool = False
    required: bool = True
    min: float = -1e15
    max: float = 1e15
    qualify: Labels = ()
    qualify_min: float = -1e15
    qualify_max: float = 1e15
    correct: Labels = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = self.option_names
        if self.type in ("number", "text"):
            if names or self.qualify or self.correct:
                raise ValueError(f'a {self.type} question has no options. Remove them, or set type = "single".')
        elif len(names) < 2 or len(set(names)) < len(names):
            raise ValueError('it needs two or more different `options`. List them, or set type = "text" or "number".')
        if self.type != "number" and self.model_fields_set & {"min", "max", "qualify_min", "qualify_max"}:
            raise ValueError('only a number has bounds. Remove them, or set type = "number".')
        if max(self.min, self.qualify_min) > min(self.max, self.qualify_max):
            raise ValueError("no number lies within these bounds. Widen them.")
        for name in self.qualify + self.correct:
            if name not in names:
                raise ValueError(f"there is no option {name!r}. {suggestion(name, names)}")
        if not self.required and (self.screens or self.correct):
            raise ValueError("a question that can end the survey must be answered. Remove `required = false`.")
        return self

    @property
    def option_names(self) -> list[str]:
        return [option.name for option in self.options]

    @property
    def screens(self) -> bool:
        return bool(self.qualify or self.model_fields_set & {"qualify_min", "qualify_max"})

    def option_texts(self, language: str) -> dict[str, str]:
        return {option.name: in_language(option.text, language, option.name) for option in self.options}

    def allows(self, reply: Reply, offered: list[str]) -> bool:
        if reply is None:
            return not self.required
        if self.type == "number":
            return isinstance(reply, float) and self.min <= reply <= self.max
        if self.type == "text":
            return isinstance(reply, str) and bool(reply.strip()) and len(reply) <= LONGEST_TEXT
        if self.type == "multiple":
            return isinstance(reply, list) and 0 < len(reply) == len(set(reply) & set(offered))
        return reply in offered

    def picked(self, reply: Reply) -> list[str]:
        return reply if isinstance(reply, list) else [reply] if self.options and isinstance(reply, str) else []

    def verdict(self, reply: Reply) -> Status:
        picked = set(self.picked(reply))
        if self.correct and not (picked and picked <= set(self.correct)):
            return "poor_quality"
        if isinstance(reply, float) and not self.qualify_min <= reply <= self.qualify_max:
            return "screened_out"
        return "screened_out" if self.qualify and picked.isdisjoint(self.qualify) else "active"

    def play(self, player: Player) -> Reply:
        if self.type == "text":
            return "A simulated answer."
        if self.type == "number":
            low, high = max(self.min, self.qualify_min), min(self.max, self.qualify_max)
            return min(max(low, max(low, 0) // 1 + player.random.randrange(50)), high)
        option = player.random.choice(self.correct or self.qualify or self.option_names)
        return [option] if self.type == "multiple" else option


class Replies(Answer):
    replies: dict[str, Reply]


class Questions(Task):
    type: Literal["questions"] = "questions"
    questions: tuple[Question, ...] = Field(min_length=1, max_length=40)

    form: ClassVar = Replies

    def facts(self, materials: Materials) -> Json:
        facts = super().facts(materials)
        for question in self.questions:
            key = f"survey.pages.{self.id}.questions.{question.id}"
            facts[f"{key}.type"] = question.type
            facts |= {f"{key}.options.{name}": name for name in question.option_names}
        return facts

    def texts(self, language: str) -> dict[str, str]:
        texts = super().texts(language)
        for question in self.questions:
            key = f"survey.pages.{self.id}.questions.{question.id}"
            texts[f"{key}.text"] = in_language(question.text, language)
            texts |= {f"{key}.options.{name}": text for name, text in question.option_texts(language).items()}
        return texts

    def show(self, turn: Turn) -> Json | None:
        if turn.part:
            return None
        return {
            "options": {q.id: turn.shuffled(q.option_names) if q.shuffle else q.option_names for q in self.questions}
        }

    def _asked(self, ids: Json) -> list[Question]:
        """A question may have been added since this page was shown."""
        return [question for question in self.questions if question.id in ids]

    def view(self, shown: Json, materials: Materials, language: str) -> Json:
        questions = []
        for question in self._asked(shown["options"]):
            texts = question.option_texts(language)
            options = [{"name": name, "text": texts[name]} for name in shown["options"][question.id]]
            # What qualifies and what is correct stay on the server.
            public = question.model_dump(include={"id", "type", "required", "min", "max"})
            questions.append(public | {"text": in_language(question.text, language), "options": options})
        return {"script": self.type, "questions": questions, "longest_text": LONGEST_TEXT}

    def accept(self, shown: Json, answer: Json) -> None:
        if answer["replies"].keys() != shown["options"].keys():
            raise AnswerError("The answer must have one reply for each question on the page.")
        for question in self._asked(shown["options"]):
            if not question.allows(answer["replies"][question.id], shown["options"][question.id]):
                raise AnswerError(f"The reply to {question.id!r} is missing or not allowed.")

    def verdict(self, answer: Json) -> Status:
        verdicts = (question.verdict(answer["replies"][question.id]) for question in self._asked(answer["replies"]))
        return next((verdict for verdict in verdicts if verdict != "active"), "active")

    def traits(self, answer: Json) -> list[tuple[str, str]]:
        replies = answer["replies"]
        return [(q.id, option) for q in self._asked(replies) for option in q.picked(replies[q.id])]

    @staticmethod
    def rows(shown: Json, answer: Json) -> Rows:
        replies = {}
        for question in shown["options"]:
            reply = answer["replies"][question]
            if isinstance(reply, list):
                reply = "; ".join(sorted(reply))
            replies[question] = int(reply) if isinstance(reply, float) and reply.is_integer() else reply
        yield "respondents", replies

    def play(self, view: Json, player: Player) -> Json:
        return {"replies": {question.id: question.play(player) for question in self.questions}}
