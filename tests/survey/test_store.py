"""The database as a released format."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from threading import Event

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from sqlalchemy import MetaData, create_engine, select, text
from survey.fieldwork import CONSENT, Visitor, on_both_stores, refusal_of, tables_of, write_study

from shortlist.jobs.export import export_study
from shortlist.jobs.serve import check_survey, serve_study
from shortlist.runtime.errors import ShortlistError
from shortlist.survey.store.database import Database
from shortlist.survey.store.location import database_url
from shortlist.survey.store.records import keep
from shortlist.survey.store.tables import kept, metadata

VERSION_1 = Path(__file__).parent / "version_1"
VERSION_2 = Path(__file__).parent / "version_2"


def opened(database, create=True):
    return Database(database_url(Path("study.toml"), database), create=create)


def run_sql(database, script):
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(script)


@on_both_stores
def test_the_migrations_make_exactly_the_tables_that_the_code_uses(database):
    def differences(connection):
        context = MigrationContext.configure(connection, opts={"version_table": "shortlist_version"})
        return compare_metadata(context, metadata)

    with opened(database) as store:
        assert store.write(differences) == []


def load_version_1(database, scratch):
    """The kept sample is SQLite's. For PostgreSQL, its rows go into the tables that the first migration makes."""
    is_file = "://" not in database
    run_sql(database if is_file else scratch, (VERSION_1 / "answers.sql").read_text("utf-8"))
    if is_file:
        return
    source, target = (create_engine(database_url(scratch, place)) for place in (scratch, database))
    (sample := MetaData()).reflect(source)
    with source.connect() as rows, target.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "shortlist.survey.store:migrations")
        command.upgrade(config, "1")
        for name in ("kept", "counters", "respondents", "pages", "traits"):
            connection.execute(sample.tables[name].insert(), rows.execute(select(sample.tables[name])).mappings().all())
    source.dispose(), target.dispose()


@on_both_stores
def test_a_version_1_database_exports_whole_and_its_survey_goes_on(serve, tmp_path, database):
    load_version_1(database, tmp_path / "sample.sqlite")
    original = (VERSION_1 / "study.toml").read_text("utf-8")
    with pytest.raises(ShortlistError, match=r"options\.never"):
        serve(original.replace(', "never"', ""), products=None)
    server = serve(original.replace("Do you ride?", "Do you cycle?"), products=None)
    assert server.readiness.reworded[["was", "now"]].to_numpy().tolist() == [["Do you ride?", "Do you cycle?"]]
    assert server.flow.secrets["preview"] == "fixture" != server.flow.secrets["dashboard"]
    tables = export_study(tmp_path / "study.toml", tmp_path / "out", database=database)
    assert {name: len(table) for name, table in tables.items()} == {
        "responses": 10, "choices": 16, "boards": 5, "products": 3, "pages": 18, "respondents": 2, "wordings": 19,
    }  # fmt: skip
    assert set(zip(tables["pages"]["language"], tables["pages"]["wording"], strict=True)) == {("en", 1)}
    read = tables["wordings"].set_index("key")["text"]
    assert read[["attributes.colour.levels.red", "survey.pages.screener.questions.rides.text"]].tolist() == [
        "Red",
        "Do you ride?",
    ]
    responses = tables["responses"]
    assert (responses["considered"] == (responses["colour"] == "red")).all()
    assert responses["rank"].dropna().tolist() == [2, 3, 1]
    assert tables["boards"]["time_ms"].tolist() == [100, 900, 1000, 1100, 2000]
    assert tables["respondents"]["comment"][0] == "Schön"
    assert refusal_of(server, id="done")[0] == 410
    returning = Visitor(server, id="midway")
    assert returning.view["draft"] == {"marks": [True, None, None, None, None, None]}
    assert refusal_of(server, id="midway")[0] == 409
    assert returning.finish()["status"] == "complete"


def test_exporting_and_checking_leave_a_version_1_file_as_it_was(tmp_path):
    study, database = write_study(tmp_path, (VERSION_1 / "study.toml").read_text("utf-8"), None), tmp_path / "study.db"
    load_version_1(str(database), None)
    before = database.read_bytes()
    assert len(export_study(study, tmp_path / "out")["responses"]) == 10
    assert check_survey(study).reworded.empty
    assert database.read_bytes() == before


def test_a_version_2_database_exports_whole_and_its_survey_goes_on(serve, database):
    run_sql(database, (VERSION_2 / "answers.sql").read_text("utf-8"))
    server = serve((VERSION_2 / "study.toml").read_text("utf-8"), products=None)
    tables = tables_of(server)
    assert tables["responses"]["considered"].tolist() == [0, 1, 1]
    assert tables["respondents"][["panel_id", "wave"]].to_numpy().tolist() == [["done", "7"], ["midway", "8"]]
    assert tables["pages"][["language", "wording"]].to_numpy().tolist() == [["de", 1], ["de", 1]]
    assert tables["prizes"][["panel_id", "seed"]].to_numpy().tolist() == [["done", 3]]
    assert Visitor(server, query=(VERSION_2 / "link.txt").read_text().strip()).finish()["status"] == "complete"


def test_a_renamed_study_file_does_not_start_an_empty_database(tmp_path):
    study = write_study(tmp_path, CONSENT)
    (tmp_path / "Thumbs.db").write_text("not a database " * 20)
    with serve_study(study, port=0) as server:
        Visitor(server).finish()
    renamed = study.rename(tmp_path / "final.toml")
    with pytest.raises(ShortlistError, match=r"rename study\.db to final\.db"), serve_study(renamed, port=0):
        pass
    assert not (tmp_path / "final.db").exists()
    (tmp_path / "study.db").rename(tmp_path / "final.db")
    with serve_study(renamed, port=0) as server, serve_study(write_study(tmp_path, CONSENT), port=0) as another:
        assert (server.readiness.respondents, another.readiness.respondents) == (1, 0)


def test_sqlite_flushes_every_commit_and_never_uses_a_write_ahead_log(database):
    opened(database).close()
    run_sql(database, "PRAGMA journal_mode = WAL")
    with opened(database) as store:
        assert [store.read(text(f"PRAGMA {name}"))[0][0] for name in ("journal_mode", "synchronous")] == ["delete", 3]
    assert Path(database).stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_postgresql_flushes_every_commit_even_if_the_server_would_not(database):
    with opened(database) as store:
        assert store.read(text("SHOW synchronous_commit"))[0][0] == "on"


def test_work_that_fails_takes_nothing_else_in_its_commit_with_it(database):
    busy, all_waiting = Event(), Event()

    def work(connection, name):
        keep(connection, name, 1)
        if name == "faulty":
            raise KeyError(name)

    with opened(database) as store, ThreadPoolExecutor(4) as pool:
        pool.submit(store.write, lambda _: (busy.set(), all_waiting.wait(60)))
        busy.wait(60)
        futures = [pool.submit(store.write, lambda c, name=name: work(c, name)) for name in ("a", "faulty", "b")]
        while len(store._waiting) < 3:
            all_waiting.wait(0.01)
        all_waiting.set()
        assert [type(future.exception()) for future in futures] == [type(None), KeyError, type(None)]
        assert sorted(name for (name,) in store.read(select(kept.c.name))) == ["a", "b"]


@on_both_stores
def test_a_database_from_a_later_release_is_refused(database):
    with opened(database) as store:
        store.write(lambda connection: connection.execute(text("UPDATE shortlist_version SET version_num = '99'")))
    with pytest.raises(ShortlistError, match="version 99, from a later release"):
        opened(database)


def test_other_files_are_refused_and_left_as_they_were(tmp_path):
    run_sql(tmp_path / "other.db", "PRAGMA journal_mode = WAL; CREATE TABLE accounts (name)")
    (tmp_path / "notes.db").write_text("not a database " * 20)
    for name, message in (("other.db", "not a Shortlist survey database"), ("notes.db", "Cannot open")):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(ShortlistError, match=message):
            opened(tmp_path / name)
        assert (tmp_path / name).read_bytes() == before
    with pytest.raises(ShortlistError, match="Cannot create"):
        opened(tmp_path / "no folder" / "answers.db")


def test_exporting_never_makes_a_database(tmp_path):
    with pytest.raises(ShortlistError, match="no survey database"):
        export_study(write_study(tmp_path, CONSENT), tmp_path / "out")
    assert not (tmp_path / "study.db").exists()


def test_a_bad_url_is_refused_without_its_password(tmp_path):
    for url in ("mysql://me:hunter2@/answers", f"postgresql://me:hunter2@/answers?host={tmp_path}"):
        with pytest.raises(ShortlistError, match="database") as refusal:
            opened(url)
        assert "hunter2" not in str(refusal.value)
