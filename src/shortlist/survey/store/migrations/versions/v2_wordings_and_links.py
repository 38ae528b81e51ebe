"""Version 2: the wording and language of each page, and each person's browser and link parameters."""

import re
import time
from typing import Any

from alembic import op
from sqlalchemy import JSON, Column, Double, Integer, Text, column, select, table

revision = "2"
down_revision = "1"

_KEPT = table("kept", column("name", Text), column("value", JSON))
# Version 1 kept these texts among the facts that may not change, each key ending in its language.
_TEXT = re.compile(
    r"((?:categories\..+\.)?(?:price\.display|attributes\..+\.(?:label|display|levels\.text))"
    r"|survey\.pages\..+\.questions\..+?\.(?:text|options\.(.+)))\.([^.]+)",
    re.DOTALL,
)


def upgrade() -> None:
    op.add_column("respondents", Column("browser", Text))
    op.add_column("respondents", Column("parameters", JSON, nullable=False, server_default="{}"))
    op.add_column("pages", Column("language", Text))
    op.add_column("pages", Column("wording", Integer))
    wordings = op.create_table(
        "wordings",
        Column("number", Integer, primary_key=True, autoincrement=False),
        Column("since", Double, nullable=False),
        Column("texts", JSON, nullable=False),
    )
    op.execute("UPDATE pages SET language = (SELECT language FROM respondents WHERE id = pages.respondent)")
    connection = op.get_bind()
    kept: dict[str, Any] = {row.name: row.value for row in connection.execute(select(_KEPT))}
    if "facts" not in kept:
        return
    texts = _take_texts(kept["facts"])
    since = connection.exec_driver_sql("SELECT min(started_at) FROM respondents").scalar() or time.time()
    connection.execute(wordings.insert(), {"number": 1, "since": since, "texts": texts})
    # Previews locked no text, so what they read is not known.
    op.execute("UPDATE pages SET wording = 1 WHERE respondent IN (SELECT id FROM respondents WHERE NOT preview)")
    kept["facts"]["languages"] = {language: {} for language in texts}
    # It stood in addresses, so a proxy's log may hold it. The next start makes a new one.
    del kept["secrets"]["dashboard"]
    for name in ("facts", "secrets"):
        connection.execute(_KEPT.update().where(_KEPT.c.name == name).values(value=kept[name]))


def _take_texts(facts: dict[str, Any]) -> dict[str, dict[str, str]]:
    """Move the texts out of the facts, which keep the names of the options."""
    texts: dict[str, dict[str, str]] = {}
    for stated in facts["pages"].values():
        for found in filter(None, map(_TEXT.fullmatch, list(stated))):
            (key, option, language), text = found.groups(), stated.pop(found[0])
            if isinstance(text, list):
                levels = key.removesuffix(".text")
                entries = {f"{levels}.{name}": level for name, level in zip(stated[levels], text, strict=True)}
            else:
                entries = {key: text} if text else {}
            texts.setdefault(language, {}).update(entries)
            if option:
                stated[key] = option
    return texts
