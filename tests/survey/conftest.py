from contextlib import ExitStack

import pytest
from survey.browsing import DEVICES, Person
from survey.fieldwork import PRODUCTS, write_study
from survey.services import Postgres, postgres_programs

from shortlist.jobs.serve import serve_study


@pytest.fixture(scope="session")
def postgres(missing_program):
    if not (programs := postgres_programs()):
        missing_program("PostgreSQL's initdb is not installed")
    with Postgres(programs) as server:
        yield server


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


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a link in a browser of its own, or in a new tab of `beside`'s."""
    contexts = []

    def open_link(url, device="desktop", beside=None, wants="Red", **options):
        contexts.append(beside.page.context if beside else browser.new_context(**DEVICES[device] | options))
        (folder := tmp_path / f"{device}-{len(contexts)}").mkdir()
        return Person(contexts[-1], device, wants, folder).open(url)

    yield open_link
    for context in set(contexts):
        context.close()
