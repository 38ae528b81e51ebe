"""What may change in a study that people have answered.

Each page and condition states facts: the settings that give its answers their meaning. Once a real respondent has
met it, facts may be added, but none may change or go.
"""

import json
import secrets
from pathlib import Path

from sqlalchemy import Connection, select

from shortlist.study.sections import refusal
from shortlist.survey.admission import IS_REAL
from shortlist.survey.store.records import Json, keep, recall
from shortlist.survey.store.tables import pages, respondents


def is_live(connection: Connection, task: str) -> bool:
    """Whether anyone has seen this page, other than in a preview."""
    seen = select(pages.c.task).join(respondents).where(pages.c.task == task, IS_REAL)
    return connection.scalar(seen.limit(1)) is not None


def record_facts(connection: Connection, study: Path, by_page: dict[str, Json], by_condition: dict[str, Json]) -> None:
    """Store the study's facts, or refuse an edit that contradicts those already in use."""
    facts = json.loads(json.dumps({"pages": by_page, "conditions": by_condition}))
    before = recall(connection, "facts") or {"pages": {}, "conditions": {}}
    if facts == before:
        return
    assigned = set(connection.scalars(select(respondents.c.condition).where(IS_REAL).distinct()))
    in_use = [("pages", name) for name in before["pages"] if is_live(connection, name)]
    in_use += [("conditions", name) for name in before["conditions"] if name in assigned]
    for part, name in in_use:
        if name not in facts[part]:
            raise _refusal(study, f"survey.{part}", f"{name!r} is in use, and the file no longer has it")
        for key, was in before[part][name].items():
            if key not in facts[part][name]:
                raise _refusal(study, key, f"people answered with {_brief(was)}, and the file no longer has it")
            if (now := facts[part][name][key]) != was:
                raise _refusal(study, key, f"people answered with {_brief(was)}, and the file now has {_brief(now)}")
    keep(connection, "facts", facts)
    _close_previews(connection)


def _close_previews(connection: Connection) -> None:
    """A preview in mid-survey may rest on pages that are gone. It keeps its answers, and its link starts afresh."""
    unfinished = (respondents.c.preview, respondents.c.status == "active")
    for person in connection.scalars(select(respondents.c.id).where(*unfinished)).all():
        closed = secrets.token_urlsafe(24)
        connection.execute(respondents.update().where(respondents.c.id == person).values(token=closed, entry=closed))


def _brief(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 300 else text[:300] + "…"


def _refusal(study: Path, key: str, fault: str) -> Exception:
    remedy = "Undo the edit, or field the changed study with a new --database."
    return refusal(study, key, f"{fault}. That would change what their answers mean. {remedy}")
