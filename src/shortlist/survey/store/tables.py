"""The tables as this release knows them. Every change here needs a file in `migrations/versions`."""

from sqlalchemy import JSON, Boolean, Column, Double, ForeignKey, Index, Integer, MetaData, Table, Text

metadata = MetaData()

# Secrets, the frozen designs, what the answers mean, and the prize draws.
kept = Table(
    "kept",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", JSON, nullable=False),
)

counters = Table(
    "counters",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Integer, nullable=False),
)

# Times are seconds since 1970 on the server's clock.
respondents = Table(
    "respondents",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("entry", Text, nullable=False, unique=True),
    Column("token", Text, nullable=False, unique=True),
    Column("panel_id", Text),
    Column("preview", Boolean, nullable=False),
    Column("language", Text, nullable=False),
    Column("seed", Integer, nullable=False),
    Column("status", Text, nullable=False),
    Column("condition", Text),
    Column("seat", Integer),
    Column("tasks_done", JSON, nullable=False),
    Column("task", Text),
    Column("page", Integer, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("seen_at", Double, nullable=False),
    Column("browser", Text),
    Column("parameters", JSON, nullable=False, server_default="{}"),
    Index("respondents_by_status", "status", "preview", "seen_at"),
)

# `shown` describes the page in full, so an answer keeps its meaning without the study file.
pages = Table(
    "pages",
    metadata,
    Column("respondent", Integer, ForeignKey("respondents.id"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("task", Text, nullable=False),
    Column("type", Text, nullable=False),
    Column("part", Integer, nullable=False),
    Column("shown_at", Double, nullable=False),
    Column("answered_at", Double),
    Column("revision", Integer, nullable=False),
    Column("shown", Text, nullable=False),
    Column("draft", Text),
    Column("answer", Text),
    Column("language", Text),
    Column("wording", Integer),
    Index("pages_by_task", "task"),
)

# Each state that the study's texts have been served in.
wordings = Table(
    "wordings",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("since", Double, nullable=False),
    Column("texts", JSON, nullable=False),
)

# The options picked in closed questions, which quotas count.
traits = Table(
    "traits",
    metadata,
    Column("question", Text, primary_key=True),
    Column("option", Text, primary_key=True),
    Column("respondent", Integer, ForeignKey("respondents.id"), primary_key=True),
)
