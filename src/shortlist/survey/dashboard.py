"""The researcher's view of a study in the field."""

import time
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from sqlalchemy import func, select

from shortlist.study.texts import in_language
from shortlist.survey.admission import ABANDONED_AFTER_SECONDS, IS_COMPLETE, IS_REAL, is_at_work, quota_query
from shortlist.survey.answers import SPEEDER_SHARE, read_respondents
from shortlist.survey.conditions import Quota
from shortlist.survey.exports import export_tables, write_tables
from shortlist.survey.flow import REFUSED, Flow
from shortlist.survey.store.records import Json
from shortlist.survey.store.tables import counters, pages, respondents

_ARCHIVE = "export.zip"
_MOST_SPEEDERS = 50
_TABLE_OF_TASK = {"consideration": "responses", "choice": "choices", "board": "boards"}
_STATES = {
    "complete": "Complete",
    "active": "In progress",
    "left": "Dropped off",
    "screened_out": "Screened out",
    "declined": "No consent",
    "over_quota": "Over quota",
    "poor_quality": "Poor quality",
}
_PAGES = Environment(loader=PackageLoader("shortlist.survey"), autoescape=True, undefined=StrictUndefined)


def dashboard_page(flow: Flow) -> str:
    settings, people = flow.settings, read_respondents(flow.database, preview=False)
    silent = people["seen_at"] < time.time() - ABANDONED_AFTER_SECONDS
    people["status"] = people["status"].mask(silent & (people["status"] == "active"), "left")
    counts = people["status"].value_counts()
    speeders = people[people["speeder"]].sort_values("seconds")
    tables = [_TABLE_OF_TASK[task.type] for task in settings.product_pages] if counts.get("complete") else []
    return _PAGES.get_template("dashboard.html").render(
        title=flow.script.title(settings.languages[0]),
        updated=time.strftime("%H:%M UTC", time.gmtime()),
        started=len(people),
        states=[(label, int(counts.get(state, 0))) for state, label in _STATES.items()],
        median=_median_time(people),
        conditions=[_condition(name, people[people["condition"] == name]) for name in settings.conditions],
        quotas=[_quota(flow, name, quota) for name, quota in settings.quotas.items()],
        refusals=[
            (name.removeprefix(REFUSED), last + 1)
            for name, last in flow.database.read(select(counters).where(counters.c.name.startswith(REFUSED)))
        ],
        pages=_drop_off(flow, people),
        abandoned_minutes=ABANDONED_AFTER_SECONDS // 60,
        speeder_share=f"{SPEEDER_SHARE:.0%}",
        speeder_count=len(speeders),
        speeders=speeders.head(_MOST_SPEEDERS).fillna("").to_dict("records"),
        minutes=_minutes,
        downloads=[_ARCHIVE, *(f"{name}.csv" for name in dict.fromkeys([*tables, "respondents"]))]
        if len(people)
        else [],
        preview=flow.secrets["preview"],
    )


def _condition(name: str, people: pd.DataFrame) -> Json:
    counts = {state: int((people["status"] == state).sum()) for state in ("complete", "active", "left")}
    return counts | {"name": name, "assigned": len(people), "median": _median_time(people)}


def _quota(flow: Flow, name: str, quota: Quota) -> Json:
    filled, held = (
        flow.database.read(quota_query(quota, IS_REAL, state))[0][0] for state in (IS_COMPLETE, is_at_work(time.time()))
    )
    return {"name": name, "limit": quota.limit, "filled": filled, "held": held}


def _drop_off(flow: Flow, people: pd.DataFrame) -> list[Json]:
    """For each page, how many were shown it, and what became of those for whom it was the last."""
    shown = (
        select(pages.c.task, func.count()).join(respondents).where(IS_REAL, pages.c.part == 0).group_by(pages.c.task)
    )
    reached, language, rows = {row[0]: row[1] for row in flow.database.read(shown)}, flow.settings.languages[0], []
    for task in flow.settings.pages:
        here = people["status"][people["last_page"] == task.id]
        counts = {state: int((here == state).sum()) for state in ("active", "left")}
        counts["ended"] = int((~here.isin(["active", "left", "complete"])).sum())
        rows.append(
            counts | {"id": task.id, "title": in_language(task.title, language), "reached": reached.get(task.id, 0)}
        )
    return rows


def _median_time(people: pd.DataFrame) -> str:
    seconds = people["seconds"][people["status"] == "complete"]
    return _minutes(seconds.median()) if len(seconds) else "–"


def _minutes(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(round(seconds), 60))


def download(flow: Flow, name: str, preview: bool) -> bytes | None:
    """One file of the export or an archive of them all, or None if it has no rows."""
    tables = export_tables(flow.database, preview=preview)
    wanted = {key: table for key, table in tables.items() if name in (_ARCHIVE, f"{key}.csv")}
    if not wanted:
        return None
    with TemporaryDirectory() as scratch:
        write_tables(wanted, Path(scratch))
        files = sorted(Path(scratch).iterdir())
        if name != _ARCHIVE:
            return files[0].read_bytes()
        with ZipFile(content := BytesIO(), "w", ZIP_DEFLATED) as archive:
            for file in files:
                archive.write(file, file.name)
            archive.writestr("study.toml", flow.script.source)
        return content.getvalue()
