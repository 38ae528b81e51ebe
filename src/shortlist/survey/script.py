"""A study that is ready to field: checked, and tied to its database."""

from typing import NamedTuple

import pandas as pd
from sqlalchemy import Connection

from shortlist.design.plan import design_study
from shortlist.runtime.errors import ShortlistError, listing
from shortlist.runtime.text import read_bytes
from shortlist.study.categories import file_beside
from shortlist.study.file import Study
from shortlist.study.sections import refusal
from shortlist.study.texts import in_language
from shortlist.survey.edits import is_live, record_facts
from shortlist.survey.languages import english_words, interface_words
from shortlist.survey.materials import Materials, category_texts, stored_design
from shortlist.survey.settings import Settings
from shortlist.survey.store.database import Database, lock_study
from shortlist.survey.store.records import Json, keep, recall, study_secrets
from shortlist.survey.tasks.base import DesignedTask, Task
from shortlist.survey.wording import Wording, changes_from, record_wording

_DESCRIBED_AHEAD = 500


class Attachment(NamedTuple):
    """What a study gets from its database. `reworded` holds the texts that differ from those served last."""

    secrets: dict[str, str]
    wording: int
    reworded: pd.DataFrame


class Script:
    """Making one checks the study file, and touches no database."""

    def __init__(self, study: Study, settings: Settings | None = None) -> None:
        self.study, self.source = study, read_bytes(study.path)
        self.settings = settings or study.section("survey", Settings)
        self.materials = Materials(study)
        self.tasks: dict[str, Task] = {task.id: task for task in self.settings.pages}
        self.words: dict[str, dict[str, str]] = {}
        self.notes: list[str] = []
        for language in self.settings.languages:
            self._add_language(language)
        self.pictures = {name: path for c in study.categories.values() for name, path in c.pictures().items()}
        if logo := self.settings.logo:
            self.pictures[logo] = file_beside(study.path, "survey.logo", logo)
        for position, task in enumerate(self.settings.pages):
            try:
                task.check(self.materials, self.settings.pages[:position])
            except ShortlistError as error:
                raise self._refusal(task, str(error).removeprefix(f"{study.path}: ")) from None
        self._check_prize()

    def _add_language(self, language: str) -> None:
        english, translated = english_words(), interface_words(self.study.path, language)
        self.words[language] = english | translated
        if missing := [key for key in english if key not in translated]:
            self.notes.append(f"languages/{language}.toml lacks {listing(missing, 30)}, which appear in English.")

    def _refusal(self, task: Task, message: str) -> ShortlistError:
        return refusal(self.study.path, f"survey.pages[{list(self.tasks).index(task.id) + 1}]", message)

    def _check_prize(self) -> None:
        if not (prize := self.settings.prize):
            return
        for task in self.settings.product_pages:
            category = task.category_in(self.materials)
            spec = category.spec.attributes.get(prize.price_attribute)
            priced = category.spec.price or (spec and spec.kind == "numeric")
            if not priced and prize.counts(task.id):
                remedy = "Add a [price] section, or name a numeric attribute in `price_attribute`."
                raise refusal(self.study.path, "survey.prize", f"the products of {task.id!r} have no price. {remedy}")

    def _note_dear_products(self) -> None:
        """People are promised a product that they want, so the researcher should know of any that cannot be won."""
        if not ((prize := self.settings.prize) and prize.value):
            return
        prices = [
            prize.price_of(task.category_in(self.materials), product)
            for task in self.settings.product_pages
            if prize.counts(task.id)
            for product in task.on_offer(self.materials)
        ]
        if (dearest := max(prices, default=0)) > prize.value:
            self.notes.append(
                f"Products cost up to {dearest:g}. Those above the prize's value of {prize.value:g} cannot be won."
            )

    def language_for(self, wanted: list[str]) -> str:
        """The study's language that comes first among these, such as `de` for `de-AT`, or else the study's first."""
        known = {name.casefold(): name for name in self.words}
        tags = (tag for name in wanted for tag in (name.casefold(), name.casefold().partition("-")[0]))
        return next((known[tag] for tag in tags if tag in known), self.settings.languages[0])

    def title(self, language: str) -> str:
        return in_language(self.study.title, language, self.words[language]["survey"])

    def wording(self) -> Wording:
        """All that a respondent may read."""
        wording = {}
        for language, words in self.words.items():
            texts = {"title": self.title(language), "survey.farewell": in_language(self.settings.farewell, language)}
            for task in self.settings.pages:
                texts |= task.texts(language)
            for category in self.study.categories.values():
                texts |= category_texts(category, language)
            texts |= {f"words.{key}": text for key, text in words.items()}
            wording[language] = {key: text for key, text in texts.items() if text}
        return wording

    def attach(self, database: Database, *, rehearsal: bool = False) -> Attachment:
        """Bind the study to a database, or refuse if that contradicts its answers. A rehearsal stores nothing."""
        # Designing takes a while, so it happens outside the transaction that other instances may wait for.
        fresh = self._fresh_designs() if None in database.write(self._designs_in_use).values() else {}
        transact = database.rehearse if rehearsal else database.write
        attachment = transact(lambda connection: self._attach(connection, fresh))
        self._note_dear_products()
        # Otherwise the first rush of respondents would all describe the same products at once.
        for name, design in self.materials.designs.items():
            for language in self.settings.languages:
                self.materials.view(self.study.categories[name], design["products"][:_DESCRIBED_AHEAD], language)
        return attachment

    def _designed(self) -> list[tuple[DesignedTask, str]]:
        tasks = [task for task in self.settings.pages if isinstance(task, DesignedTask)]
        return [(task, task.category_in(self.materials).name) for task in tasks]

    def _designs_in_use(self, connection: Connection) -> dict[str, Json | None]:
        """A design that anyone has seen is kept for good, since a later release may search differently."""
        live = {category for task, category in self._designed() if is_live(connection, task.id)}
        return {name: recall(connection, f"design/{name}") if name in live else None for _, name in self._designed()}

    def _fresh_designs(self) -> dict[str, Json]:
        designs = design_study(self.study).categories
        return {name: stored_design(self.study.categories[name], design) for name, design in designs.items()}

    def _attach(self, connection: Connection, fresh: dict[str, Json]) -> Attachment:
        lock_study(connection)
        by_page = {task.id: task.facts(self.materials) for task in self.settings.pages}
        by_condition = {
            name: {f"survey.conditions.{name}.{key}": getattr(condition, key) for key in ("format", "delay_ms")}
            for name, condition in self.settings.conditions.items()
        }
        by_language: Json = {language: {} for language in self.words}
        record_facts(
            connection, self.study.path, {"pages": by_page, "conditions": by_condition, "languages": by_language}
        )
        for name, in_use in self._designs_in_use(connection).items():
            if design := in_use or fresh.get(name):
                self.materials.designs[name] = design
                keep(connection, f"design/{name}", design)
        for task, category in self._designed():
            if category not in self.materials.designs or not task.is_designed(self.materials):
                raise self._refusal(task, f"the design has nothing to ask here. Set `{task.round_key()}` in [design].")
        wording = self.wording()
        # Version 1 noted none, and its texts became the first.
        reworded = changes_from(connection, recall(connection, "wording") or 1, wording)
        keep(connection, "wording", number := record_wording(connection, wording))
        return Attachment(study_secrets(connection), number, reworded)
