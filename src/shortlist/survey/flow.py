"""Taking each person through the pages. The server alone decides which page is next.

All state is in the database, so any instance can serve any request, and a crash loses nothing that was acknowledged.
"""

import time
from dataclasses import dataclass
from functools import partial
from random import Random

from pydantic import ValidationError
from sqlalchemy import Connection

from shortlist.runtime.errors import ShortlistError
from shortlist.study.texts import in_language
from shortlist.survey.adaptive import Interviews
from shortlist.survey.admission import assign, is_over_quota, note_activity
from shortlist.survey.conditions import Condition
from shortlist.survey.entry import enter
from shortlist.survey.links import LinkError, Links
from shortlist.survey.script import Script
from shortlist.survey.store import records
from shortlist.survey.store.database import Database, Work
from shortlist.survey.store.records import Json, Page, Respondent
from shortlist.survey.store.tables import traits
from shortlist.survey.tasks.base import AnswerError, Task, Turn

# The counters of refused links have this before the reason.
REFUSED = "refused/"

_DEFAULT_CONDITION = Condition()


class UnknownTokenError(ShortlistError):
    """Nobody holds this token."""


@dataclass(frozen=True)
class _Question:
    """An adaptive page that is due. Choosing its profile is slow, so it happens between transactions."""

    task: Task
    turn: Turn
    asked: list[tuple[Json, Json]]


class Flow:
    """`panel_key` is the key that the study shares with its panel, if it has one."""

    def __init__(self, script: Script, database: Database, seed: int, panel_key: str | None) -> None:
        self.script, self.settings, self.database, self.seed = script, script.settings, database, seed
        self.secrets, self.wording, self.reworded = script.attach(database)
        self.links = Links(self.settings, self.secrets["preview"], panel_key or self.secrets["links"])
        self.interviews = Interviews(script, database, seed)
        self.interviews.learn_soon()
        self._screening = {task.id for task in self.settings.pages[: self.settings.admission]}

    def start(self, query: str, browser: str, language: str) -> Json:
        """Begin, or resume the person who came by this link before."""
        try:
            arrival = self.links.arrival(query, browser, self.script.language_for([language]))
            person = self._settle(lambda connection: self._present(connection, enter(connection, arrival, self.seed)))
        except LinkError as error:
            self.database.write(partial(records.count_off, name=f"{REFUSED}{error}"))
            raise
        return self._view(person) | {"token": person.token}

    def switch_language(self, token: str, language: str) -> Json:
        def switch(connection: Connection) -> Respondent:
            person = self._holder(connection, token)
            if person.status == "active":
                records.update_respondent(connection, person, language=self.script.language_for([language]))
            return person

        return self._view(self._settle(switch))

    def answer(self, token: str, number: int, raw: object) -> Json:
        """Store the answer to page `number`, and give the next page.

        A page keeps its first answer. `saved` says whether that is this one, as it is after a retry.
        """
        saved = False

        def record(connection: Connection) -> Respondent:
            nonlocal saved
            person = self._holder(connection, token)
            is_latest = person.page and person.page.number == number
            if not (page := person.page if is_latest else records.find_page(connection, person, number)):
                raise AnswerError(f"Page {number} has not been shown.")
            task = self.script.tasks.get(page.task)
            answer = _in_form(task, raw) if task else None
            if task and answer is not None and page.answer is None:
                self._record(connection, person, page, task, answer)
            saved = page.answer == answer
            return person

        person = self._settle(record)
        if person.status == "complete":
            self.interviews.learn_soon()
        return self._view(person) | {"saved": saved}

    def _record(self, connection: Connection, person: Respondent, page: Page, task: Task, answer: Json) -> None:
        task.accept(page.shown, answer)
        stored = {"answer": records.encoded(answer), "answered_at": person.seen_at, "draft": None}
        records.update_page(connection, person, page, **stored)
        if picked := [{"question": q, "option": o, "respondent": person.id} for q, o in task.traits(answer)]:
            connection.execute(traits.insert(), picked)
        page.answer = answer
        if person.status == "active":
            person.status = task.verdict(answer)

    def save_draft(self, token: str, number: int, revision: int, raw: object) -> Json:
        """Keep the work so far on the open page, unless a later revision got here first. Gives the person's status."""

        def save(connection: Connection) -> Json:
            person = self._holder(connection, token)
            if (page := person.page) and page.number == number and page.answer is None and revision > page.revision:
                draft = records.encoded(_in_form(self.script.tasks[page.task], raw))
                records.update_page(connection, person, page, draft=draft, revision=revision)
            records.save_respondent(connection, person)
            return {"status": person.status}

        return self.database.write(save)

    def _holder(self, connection: Connection, token: str) -> Respondent:
        if not (person := records.find_respondent(connection, token)):
            raise UnknownTokenError("This survey link is not known.")
        return self._present(connection, person)

    def _present(self, connection: Connection, person: Respondent) -> Respondent:
        if person.status == "active":  # After the end, the time stays as the moment of ending.
            note_activity(connection, self.settings.quotas, person, time.time())
        return person

    def _settle(self, work: Work[Respondent]) -> Respondent:
        """Do the work, then move the person on until they have an open page or have ended."""

        def work_and_advance(connection: Connection, work: Work[Respondent]) -> tuple[Respondent, _Question | None]:
            person = work(connection)
            question = self._advance(connection, person)
            self._note_wording(connection, person)
            records.save_respondent(connection, person)
            return person, question

        while True:
            person, question = self.database.write(partial(work_and_advance, work=work))
            if question is None:
                return person
            shown = self.interviews.next_page(question.task.id, question.turn, question.asked)
            work = partial(self._put_question, token=person.token, question=question, shown=shown)

    def _reading(self, person: Respondent) -> tuple[str, int]:
        """The language and wording in which this person gets a page now."""
        return self.script.language_for([person.language]), self.wording

    def _note_wording(self, connection: Connection, person: Respondent) -> None:
        """The open page is about to be sent, perhaps in another language or wording than the last time."""
        page, (language, wording) = person.page, self._reading(person)
        is_open = person.status == "active" and not _is_due(person)
        if page and is_open and (page.language, page.wording) != (language, wording):
            records.update_page(connection, person, page, language=language, wording=wording)

    def _put(self, connection: Connection, person: Respondent, task: Task, part: int, shown: Json | None) -> None:
        if shown is None:
            person.tasks_done.append(task.id)
        else:
            number = person.page.number + 1 if person.page else 1
            records.add_page(connection, person, Page(number, task.id, part, shown, *self._reading(person)), task.type)

    def _put_question(self, connection: Connection, token: str, question: _Question, shown: Json | None) -> Respondent:
        person, task = self._holder(connection, token), question.task
        # Another tab may have got there first.
        if _next_part(person, task) == question.turn.part and task.id not in person.tasks_done and _is_due(person):
            self._put(connection, person, task, question.turn.part, shown)
        return person

    def _advance(self, connection: Connection, person: Respondent) -> _Question | None:
        while _is_due(person):
            task = self._next_task(person)
            if person.seat is None and not (task and task.id in self._screening):
                if is_over_quota(connection, self.settings.quotas, person, finishing=False):
                    person.status = "over_quota"
                else:
                    assign(connection, self.settings.conditions, person, self.seed)
            elif task is None:
                self._finish(connection, person)
            else:
                turn = self._turn(connection, person, task)
                if self.interviews.asks(task, turn.condition):
                    return _Question(task, turn, turn.history(task.id))
                self._put(connection, person, task, turn.part, task.show(turn))
        return None

    def _tasks_for(self, person: Respondent) -> list[Task]:
        return [task for task in self.settings.pages if not task.conditions or person.condition in task.conditions]

    def _next_task(self, person: Respondent) -> Task | None:
        if person.page and person.page.task not in person.tasks_done:
            return self.script.tasks[person.page.task]
        return next((task for task in self._tasks_for(person) if task.id not in person.tasks_done), None)

    def _turn(self, connection: Connection, person: Respondent, task: Task) -> Turn:
        return Turn(
            self.script.materials,
            self.settings.conditions.get(person.condition or "", _DEFAULT_CONDITION),
            person.seat or 0,
            _next_part(person, task),
            Random(f"{person.seed}/{task.id}"),
            partial(records.history, connection, person),
        )

    def _finish(self, connection: Connection, person: Respondent) -> None:
        if not person.preview and person.seen_at - person.started_at < self.settings.min_seconds:
            person.status = "poor_quality"
        elif is_over_quota(connection, self.settings.quotas, person, finishing=True):
            person.status = "over_quota"
        else:
            person.status = "complete"

    def _progress(self, person: Respondent, current: Task, share_done: float) -> float:
        tasks = self._tasks_for(person)
        done = sum(task.effort for task in tasks if task.id in person.tasks_done) + share_done * current.effort
        return done / max(sum(task.effort for task in tasks), current.effort)

    def _view(self, person: Respondent) -> Json:
        """What the browser shows now. It holds no answer that has been submitted."""
        language = self.script.language_for([person.language])
        view = {"language": language, "preview": person.preview, "status": person.status}
        if person.status != "active" or not (page := person.page):
            farewell = in_language(self.settings.farewell, language) if person.status == "complete" else ""
            return view | {"script": "end", "text": farewell, "redirect": self.links.redirect(person)}
        task, parts = self.script.tasks[page.task], page.shown.get("parts", 1)
        return view | {
            "number": page.number,
            "task": task.id,
            "type": task.type,
            "part": page.part + 1,
            "parts": parts,
            "progress": self._progress(person, task, page.part / parts),
            "title": in_language(task.title, language),
            "text": in_language(task.text, language),
            "draft": page.draft,
            "revision": page.revision,
            **task.view(page.shown, self.script.materials, language),
        }


def _is_due(person: Respondent) -> bool:
    """Whether the person is waiting for a page."""
    return person.status == "active" and (person.page is None or person.page.answer is not None)


def _next_part(person: Respondent, task: Task) -> int:
    return person.page.part + 1 if person.page and person.page.task == task.id else 0


def _in_form(task: Task, raw: object) -> Json:
    try:
        return task.form.model_validate(raw).model_dump(mode="json")
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))[:100]
        raise AnswerError(f"The answer does not have this page's form. {place}: {fault['msg']}.") from None
