"""Finding a study's database."""

import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from shortlist.runtime.errors import ShortlistError, option


def database_url(study: Path, database: str | Path | None) -> URL:
    """Where a study's answers are: at the given file or URL, or else in a file beside the study."""
    if "://" not in str(database):
        return URL.create("sqlite", database=str(Path(database or _file_beside(study)).absolute()))
    try:
        url = make_url(str(database))
        if url.get_backend_name() in ("postgres", "postgresql"):
            return url.set(drivername="postgresql+psycopg")
        if url.drivername == "sqlite" and url.database:
            return database_url(study, url.database)
    except (ArgumentError, ValueError):
        pass
    raise ShortlistError("The database must be a file's path, or a URL such as postgresql://user@host/name.")


def _file_beside(study: Path) -> Path:
    """If the study file was renamed, an empty database would forget its quotas, its links and who has taken part."""
    own = study.with_suffix(".db")
    for other in () if own.exists() else sorted(own.parent.glob("*.db")):
        if not other.with_suffix(study.suffix).exists() and _is_survey(other):
            raise ShortlistError(
                f"There is no {own}, but {other} is a survey's database without a study file of its name. If the study "
                f"file was renamed, stop its server and rename {other.name} to {own.name}, or add "
                f"{option('database', str(other))}. For a new, empty database, add {option('database', str(own))}."
            )
    return own


def _is_survey(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(path)) as connection:
            return connection.execute("SELECT * FROM shortlist_version").fetchone() is not None
    except sqlite3.Error:
        return False
