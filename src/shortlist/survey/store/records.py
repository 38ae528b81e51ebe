"""Respondents and their pages, as rows and as values."""

import json
import secrets
from dataclasses import dataclass, fields
from typing import Any, Literal

from sqlalchemy import Connection, Executable, bindparam, select

from shortlist.survey.store.database import insert_into, lock_study
from shortlist.survey.store.tables import counters, kept, pages, respondents

Status = Literal["active", "complete", "declined", "screened_out", "over_quota", "poor_quality"]
Json = dict[str, Any]


@dataclass
class Page:
    """A person's page `number`, counted from 1, which is page `part` of its task, counted from 0.

    `language` and `wording` are those in which it was last shown.
    """

    number: int
    task: str
    part: int
    shown: Json
    language: str
    wording: int | None
    answer: Json | None = None
    draft: Json | None = None
    revision: int = 0


@dataclass
class Respondent:
    """`seat` counts those admitted to the same condition before. `page` is the latest that was shown."""

    id: int
    token: str
    panel_id: str | None
    preview: bool
    language: str
    seed: int
    status: Status
    condition: str | None
    seat: int | None
    tasks_done: list[str]
    started_at: float
    seen_at: float
    browser: str | None
    parameters: dict[str, str]
    page: Page | None


# Statements are built once: building one costs more than running it.
_COLUMNS = [respondents.c[field.name] for field in fields(Respondent)]
_BY_TOKEN, _BY_ENTRY = (
    select(*_COLUMNS).where(column == bindparam("value")).with_for_update()
    for column in (respondents.c.token, respondents.c.entry)
)
_THIS_PAGE = (pages.c.respondent == bindparam("person"), pages.c.number == bindparam("page"))
_PAGE = select(*(pages.c[field.name] for field in fields(Page))).where(*_THIS_PAGE)
_UPDATE_PAGE = pages.update().where(*_THIS_PAGE)
_UPDATE_RESPONDENT = respondents.update().where(respondents.c.id == bindparam("person"))
_INSERT_PAGE = pages.insert()
_HISTORY = (
    select(pages.c.task, pages.c.shown, pages.c.answer)
    .where(pages.c.respondent == bindparam("person"), pages.c.answer.is_not(None))
    .order_by(pages.c.number)
)


def encoded(value: Json) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False)


def find_respondent(connection: Connection, token: str) -> Respondent | None:
    """The person who holds this token, whose other requests now wait for this transaction."""
    return _find(connection, _BY_TOKEN, token)


def find_entrant(connection: Connection, entry: str) -> Respondent | None:
    """Likewise, the person who came in under this name."""
    return _find(connection, _BY_ENTRY, entry)


def _find(connection: Connection, query: Executable, value: str) -> Respondent | None:
    if not (row := connection.execute(query, {"value": value}).first()):
        return None
    person = Respondent(*row)
    person.page = find_page(connection, person, row.page)
    return person


def find_page(connection: Connection, person: Respondent, number: int) -> Page | None:
    if not (row := connection.execute(_PAGE, {"person": person.id, "page": number}).first()):
        return None
    answer, draft = (text and json.loads(text) for text in (row.answer, row.draft))
    return Page(
        row.number, row.task, row.part, json.loads(row.shown), row.language, row.wording, answer, draft, row.revision
    )


def history(connection: Connection, person: Respondent, task: str) -> list[tuple[Json, Json]]:
    """What was shown and answered on each of a person's pages of a task."""
    rows = connection.execute(_HISTORY, {"person": person.id})
    return [(json.loads(row.shown), json.loads(row.answer)) for row in rows if row.task == task]


def add_page(connection: Connection, person: Respondent, page: Page, task_type: str) -> None:
    place = {"respondent": person.id, "number": page.number, "task": page.task, "type": task_type, "part": page.part}
    shown = {"shown": encoded(page.shown), "language": page.language, "wording": page.wording}
    connection.execute(_INSERT_PAGE, place | shown | {"shown_at": person.seen_at, "revision": 0})
    person.page = page


def update_page(connection: Connection, person: Respondent, page: Page, **values: Any) -> None:
    connection.execute(_UPDATE_PAGE, {"person": person.id, "page": page.number, **values})


def save_respondent(connection: Connection, person: Respondent) -> None:
    changing = {name: getattr(person, name) for name in ("status", "condition", "seat", "tasks_done", "seen_at")}
    place = {"task": person.page.task, "page": person.page.number} if person.page else {}
    connection.execute(_UPDATE_RESPONDENT, {"person": person.id} | changing | place)


def update_respondent(connection: Connection, person: Respondent, **values: Any) -> None:
    """Change what seldom changes, and so is no part of `save_respondent`."""
    connection.execute(_UPDATE_RESPONDENT, {"person": person.id, **values})
    vars(person).update(values)


def new_secret() -> str:
    return secrets.token_urlsafe(24)


def study_secrets(connection: Connection) -> dict[str, str]:
    """The secrets of the dashboard, the preview and the personal links. Each is made once."""
    lock_study(connection)
    found = {name: new_secret() for name in ("dashboard", "preview", "links")} | (recall(connection, "secrets") or {})
    keep(connection, "secrets", found)
    return dict(found)


def count_off(connection: Connection, name: str) -> int:
    """0 on the first call with this name, then 1, and so on, across all instances."""
    insert = insert_into(connection, counters).values(name=name, value=0)
    raised = insert.on_conflict_do_update(index_elements=["name"], set_={"value": counters.c.value + 1})
    connection.execute(raised)
    return int(connection.execute(select(counters.c.value).where(counters.c.name == name)).scalar_one())


def recall(connection: Connection, name: str) -> Any:
    return connection.scalar(select(kept.c.value).where(kept.c.name == name))


def keep(connection: Connection, name: str, value: Any) -> None:
    insert = insert_into(connection, kept).values(name=name, value=value)
    connection.execute(insert.on_conflict_do_update(index_elements=["name"], set_={"value": insert.excluded.value}))
