"""The record of what people read. Each state of a study's texts has a number, and each page that is shown notes it."""

import time

import pandas as pd
from sqlalchemy import Connection, select

from shortlist.survey.answers import utc_text
from shortlist.survey.store.database import Database
from shortlist.survey.store.tables import wordings

# By language, then by the study file's key.
Wording = dict[str, dict[str, str]]


def record_wording(connection: Connection, wording: Wording) -> int:
    """This wording's number, which is a new one unless the study has had these very texts before."""
    known = connection.execute(select(wordings.c.number, wordings.c.texts)).all()
    number = next((number for number, texts in known if texts == wording), len(known) + 1)
    if number > len(known):
        connection.execute(wordings.insert(), {"number": number, "since": time.time(), "texts": wording})
    return int(number)


def changes_from(connection: Connection, number: int, wording: Wording) -> pd.DataFrame:
    """The texts of wording `number` that read differently in this one."""
    earlier = connection.scalar(select(wordings.c.texts).where(wordings.c.number == number)) or {}
    rows = [
        (key, language, was, now)
        for language, texts in earlier.items()
        for key, was in texts.items()
        if (now := wording.get(language, {}).get(key, was)) != was
    ]
    return pd.DataFrame(rows, columns=["key", "language", "was", "now"])


def wording_table(database: Database, numbers: list[int]) -> pd.DataFrame:
    """Every text of these wordings."""
    stored = database.read(select(wordings).where(wordings.c.number.in_(numbers)).order_by(wordings.c.number))
    rows = [
        (number, utc_text(since), language, key, text)
        for number, since, wording in stored
        for language, texts in wording.items()
        for key, text in texts.items()
    ]
    return pd.DataFrame(rows, columns=["wording", "since", "language", "key", "text"])
