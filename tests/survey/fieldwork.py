"""A small study, and ways to take it over HTTP."""

import secrets
from pathlib import Path
from urllib.parse import urlencode

import httpx
import pytest

from shortlist.jobs.serve import serve_study
from shortlist.survey.admission import ABANDONED_AFTER_SECONDS
from shortlist.survey.exports import export_tables
from shortlist.survey.pilot import Population
from shortlist.survey.store.tables import respondents

on_both_stores = pytest.mark.parametrize("database", ["sqlite", "postgresql"], indirect=True)

PRODUCTS = """
title = { en = "Bikes", de = "Räder" }
label = { en = "Bike", de = "Rad" }
picture = "bike.svg"

[catalogues]
shop = "shop.csv"

[design]
calibration = 6
validation = 4
choice_tasks = 3
validation_tasks = 1
alternatives = 3
versions = 1

[attributes]
colour = [{ name = "red", text = { en = "Red", de = "Rot" }, picture = "bike.svg" }, "blue"]
frame = ["steel", "carbon", "bamboo"]
gears = [3, 21]
price = [400, 800]
"""
SHOP = "product,colour,frame,gears,price\nA,red,steel,3,350\nB,blue,carbon,21,990\nC,blue,bamboo,7,620\n"
PICTURE = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9"><circle cx="4" cy="4" r="4"/></svg>'


def page(kind, name=None, **keys):
    """An entry of [[survey.pages]]. The values are TOML."""
    lines = [f'id = "{name or kind}"', f'type = "{kind}"', *(f"{key} = {value}" for key, value in keys.items())]
    return "\n[[survey.pages]]\n" + "\n".join(lines) + "\n"


def questions(name, *entries):
    return page("questions", name, questions="[" + ", ".join(f"{{ {entry} }}" for entry in entries) + "]")


CONSENT = page("consent", text='"May we?"')
SCREENER = questions(
    "screener",
    'id = "rides", text = "Do you ride?", options = ["daily", "weekly", "never"], qualify = ["daily", "weekly"]',
    'id = "age", text = "Age?", type = "number", min = 0, max = 120, qualify_min = 18',
)
COMMENT = questions("closing", 'id = "comment", text = "Anything else?", type = "text"')
ATTENTION = questions("attention", 'id = "check", text = "Pick b", options = ["a", "b"], correct = "b"')
CONSIDER = page("consideration")
BOARD = page("board", catalogue='"shop"')
EVERY_TASK = (
    CONSENT
    + SCREENER
    + page("instructions", text='"Imagine that you are shopping."')
    + page("features")
    + CONSIDER
    + page("ranking", of='"consideration"')
    + page("distractor", puzzles=2)
    + page("consideration", "validation", round='"validation"')
    + page("choice", none="true")
    + BOARD
    + COMMENT
)


ONE_BROWSER = "0" * 32


def write_study(folder: Path, survey: str, products: str | None = PRODUCTS) -> Path:
    """`survey` continues the table [survey], or is the whole file if `products` is None."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "shop.csv").write_text(SHOP)
    (folder / "bike.svg").write_text(PICTURE)
    (folder / "study.toml").write_text(f"{products}\n[survey]\n{survey}" if products else survey, encoding="utf-8")
    return folder / "study.toml"


def tables_of(server, **options):
    return export_tables(server.flow.database, **options)


def let_time_pass(server, seconds=ABANDONED_AFTER_SECONDS + 1):
    earlier = {name: respondents.c[name] - seconds for name in ("started_at", "seen_at")}
    server.flow.database.write(lambda connection: connection.execute(respondents.update().values(earlier)))


def refusal_of(server, **link):
    """The status and the reason with which this link is turned away."""
    with pytest.raises(httpx.HTTPStatusError) as refused:
        Visitor(server, **link)
    return refused.value.response.status_code, refused.value.response.json()["detail"]


def from_dashboard(server, path="figures"):
    address, _, secret = server.dashboard_url.partition("#")
    return Visitor.http.get(address + path, headers={"survey-token": secret})


class Visitor:
    """Someone who sends the requests that a browser would. `view` is the page in front of them."""

    http = httpx.Client(trust_env=False, timeout=120)

    def __init__(self, server, number=0, language="en", browser=None, query=None, **link):
        self.server, self.url = server, server.url
        self.player = Population(server.flow.script, number + 1, seed=1).player(number)
        self.visit = {
            "nonce": browser or secrets.token_hex(16),
            "query": query or urlencode(link),
            "language": language,
        }
        self.start()

    def start(self):
        self.view = self.http.post(f"{self.url}api/start", json=self.visit).raise_for_status().json()
        self.token = self.view["token"]
        return self.view

    def post(self, path, body):
        return self.http.post(f"{self.url}api/{path}", json=body, headers={"survey-token": self.token})

    def send(self, answer, number=None):
        return self.post("answer", {"page": number or self.view["number"], "answer": answer})

    def played(self):
        return self.player.submission(self.view)["answer"]

    def answer(self, answer=None):
        self.view = self.send(self.played() if answer is None else answer).raise_for_status().json()
        return self.view

    def reply(self, **replies):
        return self.answer({"replies": replies})

    def go_to(self, task):
        while self.view["task"] != task:
            self.answer()
        return self

    def finish(self):
        while self.view["status"] == "active":
            self.answer()
        return self.view


def serve_until_killed(study, database, pipe):
    """The body of a server process, which sends its link once it listens."""
    with serve_study(study, database=database, port=0) as server:
        pipe.send(server.url)
        server.stopped.wait()
