"""Serving adaptive questions, and learning from the people who have finished."""

import json
import logging
import os
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Semaphore
from typing import TYPE_CHECKING

import numpy as np
from sqlalchemy import func, select

from shortlist.data.panel import Panel, Sample, numbered
from shortlist.data.tasks import Tasks
from shortlist.study.categories import file_beside
from shortlist.survey.admission import IS_COMPLETE, IS_REAL
from shortlist.survey.conditions import Condition
from shortlist.survey.materials import profiles_of, stored_products
from shortlist.survey.script import Script
from shortlist.survey.store.database import Database
from shortlist.survey.store.records import Json
from shortlist.survey.store.tables import pages, respondents
from shortlist.survey.tasks.base import Task, Turn
from shortlist.survey.tasks.consideration import Consideration

if TYPE_CHECKING:
    from shortlist.design.adaptive import Interviewer

# The prior is learned again when this many people have finished. Past the last, more people add little.
MILESTONES = (10, 20, 40, 80, 160, 320, 640)


class Interviews:
    """An interviewer for each page that someone may meet in the adaptive format."""

    def __init__(self, script: Script, database: Database, seed: int) -> None:
        self._materials, self._database = script.materials, database
        conditions = list(script.settings.conditions.values()) or [Condition()]
        self._tasks = {
            task.id: task
            for task in script.settings.pages
            if isinstance(task, Consideration) and any(self.asks(task, condition) for condition in conditions)
        }
        self._first = {name: self._interviewer(task, seed) for name, task in self._tasks.items()}
        self._current = dict(self._first)
        self._learned_from = 0
        # More threads than cores would only take turns from the ones that store answers.
        self._thinkers = Semaphore(min(os.cpu_count() or 1, 4))
        self._learner = ThreadPoolExecutor(1, "survey-prior")
        self._learning: Future[None] | None = None

    @staticmethod
    def asks(task: Task, condition: Condition) -> bool:
        return isinstance(task, Consideration) and task.format_for(condition) == "adaptive"

    def _interviewer(self, task: Consideration, seed: int) -> "Interviewer":
        from shortlist.design.adaptive import Interviewer
        from shortlist.models.core.store import load_fit

        category, design, study = task.category_in(self._materials), task.design(self._materials), self._materials.study
        saved = task.adaptive.prior and file_beside(study.path, "survey.pages.adaptive.prior", task.adaptive.prior)
        interviewer = Interviewer(
            category.attributes,
            prior=load_fit(saved) if saved else None,
            prohibited=category.prohibited,
            exclude=profiles_of(category, [design["products"][row]["levels"] for row in design["validation"]]),
            stop_at=task.adaptive.stop_at,
            seed=seed,
        )
        # The first calls compile, which no respondent should wait for.
        sample = profiles_of(category, [product["levels"] for product in design["products"][:2]])
        rehearsal = Panel.from_grid(sample, np.eye(len(sample), dtype=bool))
        interviewer.refreshed(rehearsal).next_profile(sample, rehearsal.chosen[: len(sample)], seed)
        return interviewer

    def next_page(self, name: str, turn: Turn, asked: list[tuple[Json, Json]]) -> Json | None:
        task = self._tasks[name]
        most = task.adaptive.questions or len(task.products(self._materials, turn.seat))
        if len(asked) >= most:
            return None
        category = task.category_in(self._materials)
        profiles = profiles_of(category, [shown["products"][0]["levels"] for shown, _ in asked])
        considered = np.array([answer["marks"][0] for _, answer in asked], bool)
        with self._thinkers:
            profile = self._current[name].next_profile(profiles, considered, turn.random.getrandbits(30))
        if profile is None:
            return None
        return task.page(self._materials, stored_products(category, profile, [f"A{len(asked) + 1}"]), "adaptive", most)

    def learn_soon(self) -> None:
        if self._tasks and self._learned_from < MILESTONES[-1]:
            self._learning = self._learner.submit(self._learn)

    def wait(self) -> None:
        """Until the prior reflects all who have finished."""
        if self._learning:
            self._learning.result()

    def _learn(self) -> None:
        try:
            finished = self._database.read(select(func.count()).where(IS_REAL, IS_COMPLETE))[0][0]
            if (count := max(n for n in (0, *MILESTONES) if n <= finished)) > self._learned_from:
                self._learned_from = count
                for name, task in self._tasks.items():
                    if panel := self._answers(task, count):
                        self._current[name] = self._first[name].refreshed(panel)
        except Exception:
            logging.getLogger(__name__).exception("The adaptive prior was not refreshed. The last one stays in use.")

    def _answers(self, task: Consideration, count: int) -> Panel | None:
        """This task's answers, in any format, from the first people to finish. It is never the validation round."""
        first = select(respondents.c.id).where(IS_REAL, IS_COMPLETE).order_by(respondents.c.seen_at).limit(count)
        query = select(pages.c.respondent, pages.c.shown, pages.c.answer).order_by(pages.c.respondent, pages.c.number)
        people, levels, considered = [], [], []
        for person, *page in self._database.read(query.where(pages.c.respondent.in_(first), pages.c.task == task.id)):
            for product, yes in task.judged(*map(json.loads, page)):
                people.append(person)
                levels.append(product["levels"])
                considered.append(yes)
        if not people:
            return None
        ids, owners = np.unique(people, return_inverse=True)
        tasks = Tasks.singles(profiles_of(task.category_in(self._materials), levels), np.arange(len(people)), owners)
        unheld = np.zeros(len(people), bool)
        return Panel(Sample.of(numbered(len(ids))), tasks, np.array(considered), unheld, numbered(len(people)))

    def close(self) -> None:
        self._learner.shutdown(cancel_futures=True)
