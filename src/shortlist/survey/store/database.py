"""Opening the database, and transactions that are durable by the time they return."""

import sqlite3
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self, TypeVar

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import URL, Connection, Engine, Executable, Row, Table, create_engine, event, inspect
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import DBAPIError

from shortlist.runtime.errors import ShortlistError

Result = TypeVar("Result")
Work = Callable[[Connection], Result]

_VERSION_TABLE = "shortlist_version"
_STUDY_LOCK = 0x53686F72
# PostgreSQL's transactions under way at once. The rest queue in order, where the pool would let latecomers overtake.
_WRITERS = 10


class Database:
    """A survey's database, brought up to this release's version.

    `create` makes one where there is none. `only_reading` leaves a file of an earlier version as it is, since that may
    be archived or still be served by the earlier release, and upgrades a scratch copy.
    """

    def __init__(self, url: URL, *, create: bool, only_reading: bool = False) -> None:
        self.is_file = url.drivername == "sqlite"
        self.name = str(url.database) if self.is_file else str(url.set(drivername="postgresql", query={}))
        if self.is_file:
            self._find_file(create)
        self._resources = ExitStack()
        self._engine = self._connect(url)
        self._waiting: deque[tuple[Work[Any], Future[Any]]] = deque()
        self._writer = ThreadPoolExecutor(1 if self.is_file else _WRITERS, "survey-store")
        try:
            self._migrate(create, only_reading)
        except DBAPIError as error:
            self.close()
            raise ShortlistError(f"Cannot open the survey database {self.name}: {error.orig}") from None
        except ShortlistError:
            self.close()
            raise

    def _connect(self, url: URL) -> Engine:
        options = {"connect_args": {"timeout": 30}} if self.is_file else {"pool_size": _WRITERS, "pool_pre_ping": True}
        engine = create_engine(url, hide_parameters=True, **options)
        event.listen(engine, "connect", _make_sqlite_durable if self.is_file else _make_postgresql_durable)
        self._resources.callback(engine.dispose)
        return engine

    def _scratch_copy(self) -> URL:
        path = Path(self._resources.enter_context(TemporaryDirectory()), "copy.db")
        with closing(sqlite3.connect(self.name, timeout=30)) as source, closing(sqlite3.connect(path)) as copy:
            source.backup(copy)
        return URL.create("sqlite", database=str(path))

    def _find_file(self, create: bool) -> None:
        path = Path(self.name)
        if path.exists():
            return
        if not create:
            raise ShortlistError(f"There is no survey database at {path}. Run `shortlist serve`, or give --database.")
        try:
            path.touch(0o600)  # It holds the dashboard's secret and people's panel ids.
        except OSError as error:
            raise ShortlistError(f"Cannot create {path}: {error.strerror}. Give --database another place.") from None

    def _migrate(self, create: bool, only_reading: bool) -> None:
        config = Config()
        config.set_main_option("script_location", "shortlist.survey.store:migrations")
        known = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]

        def is_current(connection: Connection) -> bool:
            tables = inspect(connection).get_table_names()
            if _VERSION_TABLE not in tables:
                if tables or not create:
                    remedy = "Give --database an empty one." if create else "Check --database."
                    raise ShortlistError(f"{self.name} is not a Shortlist survey database. {remedy}")
                return False
            version = connection.exec_driver_sql(f"SELECT version_num FROM {_VERSION_TABLE}").scalar()
            if version not in known:
                raise ShortlistError(f"{self.name} has version {version}, from a later release. Upgrade Shortlist.")
            return bool(version == known[0])

        def upgrade(connection: Connection) -> None:
            lock_study(connection)
            if not is_current(connection):
                config.attributes["connection"] = connection
                command.upgrade(config, "head")

        # Looking first lets an archived, read-only file be exported.
        with self._engine.connect() as connection:
            is_behind = not is_current(connection)
            if self.is_file:
                # SQLite before 3.51.3 can corrupt a database in WAL mode, and Python ships such versions. A rollback
                # journal is safe on all, and leaves every committed answer in the one file that people copy.
                connection.exec_driver_sql("PRAGMA journal_mode = DELETE")
        if is_behind:
            if only_reading and self.is_file:
                self._engine = self._connect(self._scratch_copy())
            self.write(upgrade)

    def read(self, query: Executable) -> Sequence[Row[*tuple[Any, ...]]]:
        """The rows of one query. Keep it short: on SQLite, commits wait for it."""
        with self._engine.connect() as connection:
            return connection.execute(query).all()

    def write(self, work: Work[Result]) -> Result:
        """Run `work` in a transaction, and return only once that is on disk. It may be rolled back and run again."""
        if not self.is_file:
            return self._writer.submit(self._commit_alone, work).result()
        future: Future[Result] = Future()
        self._waiting.append((work, future))
        self._writer.submit(self._commit_waiting)
        return future.result()

    def rehearse(self, work: Work[Result]) -> Result:
        """Run `work` in a transaction that is then rolled back."""
        with self._engine.connect() as connection:
            if self.is_file:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            return work(connection)

    def _commit_alone(self, work: Work[Result]) -> Result:
        with self._engine.begin() as connection:
            return work(connection)

    def _commit_waiting(self) -> None:
        """SQLite has one writer, so all who waited during the last commit share the next one's flush to disk."""
        if batch := [self._waiting.popleft() for _ in range(len(self._waiting))]:
            self._commit(batch)

    def _commit(self, batch: list[tuple[Work[Any], Future[Any]]]) -> None:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                results = [work(connection) for work, _ in batch]
        except Exception as error:
            if len(batch) == 1:
                batch[0][1].set_exception(error)
            else:
                for job in batch:
                    self._commit([job])
        else:
            for (_, future), result in zip(batch, results, strict=True):
                future.set_result(result)

    def close(self) -> None:
        self._writer.shutdown()
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def insert_into(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that can say what happens on a conflict."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def lock_study(connection: Connection) -> None:
    """Until this transaction ends, keep other instances from decisions that concern the whole study."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_STUDY_LOCK})")


def _make_sqlite_durable(connection: Any, _: object) -> None:
    connection.isolation_level = None  # Transactions begin where this module says so.
    for setting in ("synchronous = EXTRA", "fullfsync = ON", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {setting}")


def _make_postgresql_durable(connection: Any, _: object) -> None:
    connection.execute(
        "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"
    )
    connection.commit()
