"""What a researcher should know as a study starts, and finding that out without starting it."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from sqlalchemy import URL, func, select

from shortlist.runtime.errors import ShortlistError
from shortlist.survey.adaptive import Interviews
from shortlist.survey.admission import IS_REAL
from shortlist.survey.script import Script
from shortlist.survey.store.database import Database


@dataclass(frozen=True)
class Readiness:
    """`respondents` counts those in the database. `reworded` has a row for each text that differs from the one that
    was served last: `key`, `language`, `was` and `now`.
    """

    database: str
    respondents: int
    reworded: pd.DataFrame
    notes: list[str]


def count_respondents(database: Database) -> int:
    return int(database.read(select(func.count()).where(IS_REAL))[0][0])


def rehearse(script: Script, url: URL) -> Readiness:
    notes = []
    try:
        script.settings.panel.shared_key()
    except ShortlistError as error:  # The server's environment may well have it.
        notes.append(str(error))
    is_new = url.drivername == "sqlite" and not Path(str(url.database)).exists()
    with TemporaryDirectory() as scratch:
        place = url.set(database=str(Path(scratch, "new.db"))) if is_new else url
        with Database(place, create=True, only_reading=True) as database:
            reworded = script.attach(database, rehearsal=True).reworded
            with closing(Interviews(script, database, seed=0)):  # It loads any earlier fit.
                name = str(url.database) if is_new else database.name
                return Readiness(name, count_respondents(database), reworded, script.notes + notes)
