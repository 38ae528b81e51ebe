"""An acknowledged answer survives whatever happens next."""

import multiprocessing
import resource
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from random import Random
from threading import Semaphore

import httpx
import pytest
from survey.fieldwork import Visitor, on_both_stores, questions, serve_until_killed, tables_of, write_study

from shortlist.survey.answers import read_pages, read_respondents
from shortlist.survey.store.database import Database
from shortlist.survey.store.location import database_url

KILLS, TYPISTS, PAGES = 50, 6, 5
SURVEY = "".join(questions(f"page{n}", f'id = "q{n}", text = "?", type = "text"') for n in range(1, PAGES + 1))

# Forking from a process that has imported the server makes a restart quick.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    ["shortlist.survey.server", "shortlist.jobs.serve", "psycopg", "httpx", "pytest", "fastapi.openapi.models"]
)


@contextmanager
def killed_at_the_end(study, database):
    ours, theirs = PROCESSES.Pipe(duplex=False)
    process = PROCESSES.Process(target=serve_until_killed, args=(study, database, theirs), daemon=True)
    process.start()
    theirs.close()
    try:
        yield process, ours.recv()
    finally:
        process.kill()
        process.join()


class Typist:
    """Takes the survey again and again. Like the browser, it repeats a request until that is acknowledged."""

    def __init__(self, name, filler=""):
        self.name, self.filler, self.visits, self.view = name, filler, 0, None
        self.acknowledged = {}

    def step(self, url):
        person = f"{self.name}-{self.visits}"
        if self.view is None:
            reply = Visitor.http.post(f"{url}api/start", json={"nonce": "0" * 32, "query": f"id={person}"})
            self.view = reply.raise_for_status().json()
            self.headers = {"survey-token": self.view["token"]}
        number = self.view["number"]
        answer = {"replies": {f"q{number}": f"{person} on page {number}{self.filler}"}}
        reply = Visitor.http.post(f"{url}api/answer", json={"page": number, "answer": answer}, headers=self.headers)
        self.view = reply.raise_for_status().json()
        assert self.view["saved"]
        self.acknowledged[person, number] = answer
        if self.view["status"] == "complete":
            self.visits, self.view = self.visits + 1, None

    def type_until_cut_off(self, url, answered):
        with suppress(httpx.TransportError):
            for _ in range(2000):
                self.step(url)
                answered.release()


def stored_answers(study, database):
    with Database(database_url(study, database), create=False) as store:
        ids = read_respondents(store, preview=False).set_index("respondent")["panel_id"]
        pages = [page for batch in read_pages(store, ids.index.tolist()) for page in batch]
    assert ids.is_unique
    assert len({(page.respondent, page.task) for page in pages}) == len(pages)
    return {(ids[page.respondent], page.number): page.answer for page in pages}


@on_both_stores
def test_fifty_kills_under_load_lose_and_double_nothing(tmp_path, database):
    study, random = write_study(tmp_path, SURVEY), Random(0)
    typists = [Typist(n) for n in range(TYPISTS)]
    with ThreadPoolExecutor(TYPISTS) as pool:
        for _ in range(KILLS):
            answered = Semaphore(0)
            with killed_at_the_end(study, database) as (_, url):
                typing = [pool.submit(typist.type_until_cut_off, url, answered) for typist in typists]
                for _ in range(random.randint(3, 15)):
                    assert answered.acquire(timeout=120)
            for future in typing:
                future.result()
    acknowledged = {key: answer for typist in typists for key, answer in typist.acknowledged.items()}
    stored = stored_answers(study, database)
    assert len(acknowledged) >= 3 * KILLS
    assert acknowledged.items() <= stored.items()
    assert len(stored) - len(acknowledged) <= TYPISTS  # Each may have been cut off between commit and reply.


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="limits another process's files, as only Linux can")
def test_a_full_disk_gives_an_error_and_the_survey_goes_on_once_there_is_room(tmp_path, database):
    study, typist = write_study(tmp_path, SURVEY), Typist("a", filler="." * 4000)
    with killed_at_the_end(study, database) as (process, url):
        limits = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
        room = (tmp_path / "answers.db").stat().st_size + 30_000
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (room, limits[1]))
        with pytest.raises(httpx.HTTPStatusError, match="503"):
            for _ in range(100):
                typist.step(url)
        assert stored_answers(study, database) == typist.acknowledged != {}
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, limits)
        typist.step(url)
    assert stored_answers(study, database) == typist.acknowledged


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_a_crash_of_postgresql_gives_errors_and_loses_nothing(serve, postgres):
    server = serve(SURVEY)
    visitor = Visitor(server)
    visitor.reply(q1="before")
    postgres.crash()
    try:
        assert visitor.send({"replies": {"q2": "during"}}).status_code == 503
        assert visitor.http.get(f"{server.url}health").status_code == 503
    finally:
        postgres.start()
    visitor.reply(q2="after")
    assert tables_of(server)["respondents"][["q1", "q2"]].to_numpy().tolist() == [["before", "after"]]
