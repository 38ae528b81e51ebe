"""Pages that are only read: consent, instructions and the features of a product."""

from collections.abc import Sequence
from typing import ClassVar, Literal

from shortlist.runtime.errors import ShortlistError
from shortlist.study.sections import Labels, suggestion
from shortlist.study.texts import Text, in_language
from shortlist.survey.materials import Materials
from shortlist.survey.store.records import Json, Status
from shortlist.survey.tasks.base import Answer, Player, ProductTask, Task


class Instructions(Task):
    type: Literal["instructions"] = "instructions"
    text: Text


class Agreement(Answer):
    agreed: bool


class Consent(Task):
    type: Literal["consent"] = "consent"
    text: Text

    form: ClassVar = Agreement

    def verdict(self, answer: Json) -> Status:
        return "active" if answer["agreed"] else "declined"

    def play(self, view: Json, player: Player) -> Json:
        return {"agreed": True}


class Features(ProductTask):
    """Explains `attributes`, or all of them, with their help texts, levels and pictures."""

    type: Literal["features"] = "features"
    attributes: Labels = ()

    def check(self, materials: Materials, earlier: Sequence[Task]) -> None:
        known = [attribute.name for attribute in self.category_in(materials).attributes]
        for name in self.attributes:
            if name not in known:
                raise ShortlistError(f"there is no attribute {name!r}. {suggestion(name, known)}")

    def facts(self, materials: Materials) -> Json:
        return self.own_facts("type")

    def view(self, shown: Json, materials: Materials, language: str) -> Json:
        category = self.category_in(materials)
        price, features = category.spec.price, []
        for name in self.attributes or category.spec.attributes:
            spec = category.spec.attributes[name]
            label = in_language(spec.label, language, name)
            cells = spec.attribute(name).cells.tolist()
            levels = [{"text": spec.text(cell, language), "picture": spec.level(cell).picture} for cell in cells]
            if price and name == price.increment:  # Respondents see full prices, never the increment.
                label, levels = in_language(price.label, language, label), []
            help_text = in_language(spec.help, language)
            features.append({"label": label, "help": help_text, "picture": spec.picture, "levels": levels})
        return {"script": self.type, "features": features}
