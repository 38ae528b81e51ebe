"""The survey under load, the accuracy of a board's delay, and a pilot from start to recovered rules.

    python benchmarks/survey.py [--seconds 16] [--runs 5] [--only load,adaptive,deployed,delay,pilot]

`deployed` starts PostgreSQL and nginx, the latter with the configuration in docs/tasks/deploy.md. The servers and the
simulated people share this machine, over loopback.
"""

import argparse
import asyncio
import gc
import gzip
import json
import os
import shutil
import ssl
import subprocess
import sys
import time
from contextlib import contextmanager, nullcontext
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from urllib.parse import urlsplit

import httptools
import numpy as np
import pandas as pd

from shortlist.data.profiles import Profiles
from shortlist.jobs.export import export_study
from shortlist.jobs.init import init_study
from shortlist.rules.parser import parse_rule
from shortlist.study.file import read_study
from shortlist.survey.pilot import Population, SimulatedPlayer
from shortlist.survey.script import Script

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "survey"))
from services import Postgres, behind_nginx, postgres_programs

SHORTLIST = Path(sys.executable).with_name("shortlist")
ANSWER_EVERY = 2
ADAPTIVE = """
[survey]
conditions.adaptive.format = "adaptive"
pages = [{ id = "calibration", type = "consideration", adaptive.questions = 8 }]
"""
DELAYED_BOARD = """
[survey]
pages = [{ id = "board", type = "board", category = "tv", catalogue = "budget", delay_ms = 250 }]
"""
# Times each look without the page's own code: from the pointer's event to the change in the document.
STOPWATCH = """() => {
    window.delays = [];
    let entered;
    addEventListener("pointermove", (event) => (entered = event.timeStamp), true);
    new MutationObserver((changes) => {
        if (changes.some((change) => change.target.className === "open")) delays.push(performance.now() - entered);
    }).observe(document.querySelector("tbody"), { subtree: true, attributeFilter: ["class"] });
}"""


class QuickPlayer(SimulatedPlayer):
    """Insists on the last level of two attributes, and chooses at random. The pilot's people think for longer than the
    server does, which here would count as waiting.
    """

    def considers(self, category, products):
        attributes = self.population.script.study.category(category).attributes
        musts = [(column, attributes[column].levels[-1]) for column in (self.number % 3, 3 + self.number % 5)]
        return [all(product["levels"][column] == level for column, level in musts) for product in products]

    def chooses(self, category, products, may_decline=False):
        return self.random.randrange(len(products))


def study_in(folder, template, survey=None):
    study = init_study(folder, template)
    if survey:
        study.write_text(study.read_text("utf-8").partition("\n[survey]\n")[0] + survey, "utf-8")
    return study


@contextmanager
def served(study, database):
    command = [SHORTLIST, "serve", study, "--port", "0", "--database", database or study.with_suffix(".db")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[-1], process.pid
        finally:
            process.terminate()


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


async def post(connection, path, body, token):
    """Bare HTTP/1.1, since a client library would take more of the two cores than the server does."""
    reader, writer = connection
    content = json.dumps(body).encode()
    head = f"POST /api/{path} HTTP/1.1\r\nhost: localhost\r\naccept-encoding: gzip\r\nsurvey-token: {token}\r\n"
    writer.write(f"{head}content-length: {len(content)}\r\n\r\n".encode() + content)
    pieces, ended = [], []
    parser = httptools.HttpResponseParser(
        SimpleNamespace(on_body=pieces.append, on_message_complete=lambda: ended.append(True))
    )
    while not ended:
        if not (received := await reader.read(1 << 16)):
            raise ConnectionError("The server closed the connection.")
        parser.feed_data(received)
    reply = b"".join(pieces)
    if parser.get_status_code() != 200:
        return None
    return json.loads(gzip.decompress(reply) if reply.startswith(b"\x1f\x8b") else reply)


async def crowd(url, tls, population, people, seconds):
    """Each seat sends a request every two seconds, and a new person takes it when one finishes.

    A wait counts from the moment that the request was due, so a slow server cannot thin out its own load.
    """
    address = urlsplit(url)
    connections = [await asyncio.open_connection(address.hostname, address.port, ssl=tls) for _ in range(people)]
    waits, begin = [], time.perf_counter() + 0.5

    async def seat(number):
        connection, view, token = connections[number], None, ""
        for turn in range(seconds // ANSWER_EVERY):
            if view is None or view["status"] != "active":
                player = QuickPlayer(population, number, Random(number))
                path, body = "start", player.visit() | {"query": f"id={number}-{turn}"}
            else:
                path, body = "answer", player.submission(view)
            due = begin + (turn + number / people) * ANSWER_EVERY
            await asyncio.sleep(due - time.perf_counter())
            view = await post(connection, path, body, token)
            waits.append(time.perf_counter() - due if view else np.nan)
            token = (view or {}).get("token", token)
        connection[1].close()

    await asyncio.wait_for(asyncio.gather(*map(seat, range(people))), 10 * seconds + 60)
    return 1000 * np.array(waits)


def run_once(study, population, people, seconds, postgres):
    """The waits in milliseconds, and the server's CPU time for each request."""
    with (
        served(study, postgres and postgres.new_database()) as (direct, pid),
        TemporaryDirectory() as scratch,
        behind_nginx(direct, Path(scratch)) if postgres else nullcontext(direct) as url,
    ):
        tls = ssl.create_default_context(cafile=Path(scratch, "fullchain.pem")) if postgres else None
        before = cpu_seconds(pid)
        waits = asyncio.run(crowd(url, tls, population, people, seconds))
        return waits, 1000 * (cpu_seconds(pid) - before) / len(waits)


def load(name, study, people, seconds, postgres=None, runs=1):
    population = Population(Script(read_study(study)), people, seed=0)
    gc.freeze()
    waits, cpu = zip(*(run_once(study, population, people, seconds, postgres) for _ in range(runs)), strict=True)
    worst = ", ".join(f"{np.nanpercentile(run, 99):.0f}" for run in waits)
    print(
        f"| {name}, {people} people | 99th percentile {worst} ms "
        f"(median {np.nanmedian(waits):.0f}), {np.isnan(waits).sum()} errors in {np.size(waits):,} requests, "
        f"{np.mean(cpu):.1f} ms of server CPU each |",
        flush=True,
    )


def delay(folder):
    from playwright.sync_api import sync_playwright

    study = study_in(folder / "delay", "electronics", DELAYED_BOARD)
    with served(study, None) as (url, _), sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(url)
        page.wait_for_selector("[role=gridcell]")
        page.evaluate(STOPWATCH)
        for count, cell in enumerate(page.get_by_role("gridcell").all()[:48], 1):
            cell.hover()
            page.wait_for_timeout(300)
            page.locator("td.open").wait_for()
            assert page.evaluate("delays.length") == count
        errors = np.abs(np.array(page.evaluate("delays")) - 250)
        page.locator("tfoot input").first.click()
        page.locator(".button.primary").click()
        page.wait_for_selector("main[data-script=end]")
    looks = export_study(study, folder / "looks")["boards"].dropna(subset="shown_ms")
    logged = (looks["shown_ms"] - looks["time_ms"] - 250).abs()
    print(
        f"| A board's delay of 250 ms, {len(errors)} looks | "
        f"worst error {errors.max():.1f} ms, median {np.median(errors):.1f}; as logged, worst {logged.max():.1f} |",
        flush=True,
    )


def pilot(folder):
    study, out, run = study_in(folder / "pilot", "gps"), folder / "piloted", folder / "run"
    start = time.perf_counter()
    subprocess.run([SHORTLIST, "pilot", study, "--respondents", "100", "--out", out], check=True, capture_output=True)
    print(f"| A pilot of 100 gps respondents | {time.perf_counter() - start:.1f} s |", flush=True)

    subprocess.run([SHORTLIST, "analyze", out / "responses.csv", "--out", run], check=True, capture_output=True)
    attributes = read_study(study).category().attributes
    market = Profiles.from_codes(attributes, np.random.default_rng(0).integers(2, size=(4000, len(attributes))))
    rules = pd.read_csv(out / "truth.csv").merge(pd.read_csv(run / "rules.csv"), on="respondent")
    true, found = (
        np.array([parse_rule(rule).matches(market) for rule in rules[side]]) for side in ("rule_x", "rule_y")
    )
    agreement = (true == found).mean(axis=1)
    print(
        f"| `analyze` on that pilot | recovers {(agreement == 1).sum()} of {len(rules)} exactly; "
        f"they judge {agreement.mean():.1%} of new profiles as the truth does (rejecting all: {1 - true.mean():.1%}) |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=16, help="the length of each load run")
    parser.add_argument("--only", default="load,adaptive,deployed,delay,pilot")
    parser.add_argument("--runs", type=int, default=5, help="how often each deployed load is run")
    options = parser.parse_args()
    print("| What | Measured |\n|---|---|")
    with TemporaryDirectory() as scratch:
        folder, seconds = Path(scratch), options.seconds
        if "load" in options.only:
            for template in ("gps", "electronics"):
                load(f"{template} on SQLite", study_in(folder / template, template), 500, seconds)
        # Interviews are short, so that people finish and the prior is learned again during the run.
        adaptive = (study_in(folder / "adaptive", "gps", ADAPTIVE), 200, seconds + 6)
        if "adaptive" in options.only:
            load("Adaptive gps on SQLite", *adaptive)
        if "deployed" in options.only:
            with Postgres(postgres_programs()) as postgres:
                fixed = (study_in(folder / "deployed", "gps"), 500, seconds)
                load("gps on PostgreSQL behind nginx", *fixed, postgres, options.runs)
                load("Adaptive gps on PostgreSQL behind nginx", *adaptive, postgres, options.runs)
        if "delay" in options.only:
            delay(folder)
        if "pilot" in options.only:
            pilot(folder)


if __name__ == "__main__":
    main()
