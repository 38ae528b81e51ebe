import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import psycopg
import pytest
from survey.fieldwork import PRODUCTS, write_study

from shortlist.jobs.serve import serve_study


class Postgres:
    """A scratch server that listens only on a socket in its own folder."""

    def __init__(self, programs: Path) -> None:
        self.programs = programs
        self.folder = Path(tempfile.mkdtemp(prefix="shortlist-pg-"))
        self.user = "postgres" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
        if self.user:
            shutil.chown(self.folder, self.user)
        self.run("initdb", "--username=survey", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")

    def run(self, program, *arguments):
        command = [self.programs / program, "--pgdata", self.folder / "data", *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        # Off, to show that the store does not rely on the server's setting.
        options = f"-c listen_addresses='' -c synchronous_commit=off -k {self.folder}"
        self.run("pg_ctl", "start", "--wait", "--timeout=300", "--log", self.folder / "log", "-o", options)

    def crash(self):
        self.run("pg_ctl", "stop", "--wait", "--timeout=300", "--mode=immediate")

    def new_database(self):
        """An empty schema, which is far quicker to make than a database."""
        url, name = f"postgresql://survey@/postgres?host={self.folder}", f"survey_{secrets.token_hex(6)}"
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute(f"CREATE SCHEMA {name}")
        return f"{url}&options=-csearch_path%3D{name}"


@pytest.fixture(scope="session")
def postgres(missing_program):
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    if not found[-1]:
        missing_program("PostgreSQL's initdb is not installed")
    server = Postgres(Path(found[-1]).parent)
    server.start()
    yield server
    server.crash()
    shutil.rmtree(server.folder)


@pytest.fixture
def database(request, tmp_path):
    """An empty store: SQLite, or each kind in turn under `on_both_stores`."""
    if getattr(request, "param", "sqlite") == "sqlite":
        return str(tmp_path / "answers.db")
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def serve(tmp_path, database):
    """Starts a server on a study with this [survey]. A second call starts a second instance on the same store."""
    with ExitStack() as servers:

        def start(survey, products=PRODUCTS):
            study = write_study(tmp_path, survey, products)
            return servers.enter_context(serve_study(study, database=database, port=0))

        yield start
