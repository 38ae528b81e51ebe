"""Reading respondents and their answers back from the store."""

import json
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd
from sqlalchemy import select

from shortlist.survey.store.database import Database
from shortlist.survey.store.records import Json
from shortlist.survey.store.tables import pages, respondents

# Reading in short pieces keeps a live survey's commits from waiting.
_PEOPLE_AT_ONCE = 200
# A speeder finishes in less than this share of the median time of their condition.
SPEEDER_SHARE = 0.5


class AnsweredPage(NamedTuple):
    respondent: int
    number: int
    task: str
    type: str
    seconds: float
    language: str
    wording: int | None
    shown: Json
    answer: Json


def utc_text(moment: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment))


def read_respondents(database: Database, preview: bool) -> pd.DataFrame:
    """A row per person who started, with the time that they took."""
    names = ["panel_id", "status", "condition", "language", "task", "started_at", "seen_at", "parameters"]
    query = select(respondents.c.id, *(respondents.c[name] for name in names)).where(respondents.c.preview == preview)
    people = pd.DataFrame(database.read(query.order_by(respondents.c.id)), columns=["respondent", *names])
    people["seconds"] = (people["seen_at"] - people["started_at"]).astype(float)
    finished = people["seconds"].where(people["status"] == "complete")
    usual = finished.groupby(people["condition"].fillna("")).transform("median")
    return people.assign(speeder=finished < SPEEDER_SHARE * usual).rename(columns={"task": "last_page"})


def read_pages(database: Database, people: Sequence[int]) -> Iterator[list[AnsweredPage]]:
    """These people's answered pages in order, a few people at a time."""
    place = (pages.c.respondent, pages.c.number, pages.c.task, pages.c.type, pages.c.answered_at - pages.c.shown_at)
    query = select(*place, pages.c.language, pages.c.wording, pages.c.shown, pages.c.answer)
    query = query.where(pages.c.answer.is_not(None)).order_by(*place[:2])
    for start in range(0, len(people), _PEOPLE_AT_ONCE):
        rows = database.read(query.where(pages.c.respondent.in_(people[start : start + _PEOPLE_AT_ONCE])))
        yield [AnsweredPage._make((*about, json.loads(shown), json.loads(answer))) for *about, shown, answer in rows]
