"""Version 1: respondents, their pages, and what the study keeps."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Double, ForeignKey, Integer, Text

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table("kept", Column("name", Text, primary_key=True), Column("value", JSON, nullable=False))
    op.create_table("counters", Column("name", Text, primary_key=True), Column("value", Integer, nullable=False))
    op.create_table(
        "respondents",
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
    )
    op.create_index("respondents_by_status", "respondents", ["status", "preview", "seen_at"])
    op.create_table(
        "pages",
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
    )
    op.create_index("pages_by_task", "pages", ["task"])
    op.create_table(
        "traits",
        Column("question", Text, primary_key=True),
        Column("option", Text, primary_key=True),
        Column("respondent", Integer, ForeignKey("respondents.id"), primary_key=True),
    )
