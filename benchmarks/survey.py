"""The survey under load, the accuracy of a board's delay, and a pilot from start to recovered rules.

    python benchmarks/survey.py [--seconds 20] [--only load,adaptive,delay,pilot] [--database EMPTY_POSTGRESQL_URL]

The server and the simulated people share this machine, over loopback.
"""

import argparse
import asyncio
import gc
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import numpy as np
import pandas as pd

from shortlist.data.profiles import Profiles
from shortlist.jobs.export import export_study
from shortlist.jobs.init import init_study
from shortlist.rules.parser import parse_rule
from shortlist.study.file import read_study
from shortlist.survey.pilot import Population, SimulatedPlayer
from shortlist.survey.script import Script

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
    head = f"POST /api/{path} HTTP/1.1\r\nhost: localhost\r\nsurvey-token: {token}\r\ncontent-length: {len(content)}"
    writer.write(head.encode() + b"\r\n\r\n" + content)
    head = await reader.readuntil(b"\r\n\r\n")
    reply = await reader.readexactly(int(head.partition(b"content-length: ")[2].partition(b"\r")[0]))
    return json.loads(reply) if head.startswith(b"HTTP/1.1 200") else None


async def crowd(url, population, people, seconds):
    """Each seat sends a request every two seconds, and a new person takes it when one finishes.

    A wait counts from the moment that the request was due, so a slow server cannot thin out its own load.
    """
    address, waits, begin = urlsplit(url), [], time.perf_counter() + 1

    async def seat(number):
        connection = await asyncio.open_connection(address.hostname, address.port)
        view, token = None, ""
        for turn in range(seconds // ANSWER_EVERY):
            if view is None or view["status"] != "active":
                player = QuickPlayer(population, number, Random(number))
                path, body = "start", player.visit() | {"link": {"id": f"{number}-{turn}"}}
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


def load(name, study, people, target, seconds, database=None):
    population = Population(Script(read_study(study)), people, seed=0)
    gc.freeze()
    with served(study, database) as (url, pid):
        before = cpu_seconds(pid)
        waits = asyncio.run(crowd(url, population, people, seconds))
        cpu = 1000 * (cpu_seconds(pid) - before) / len(waits)
    median, worst = np.nanpercentile(waits, [50, 99])
    print(
        f"| {name}, {people} people | 99th percentile under {target} ms, no errors | {worst:.0f} ms "
        f"(median {median:.0f}), "
        f"{np.isnan(waits).sum()} errors in {len(waits):,} requests, {cpu:.1f} ms of server CPU each |",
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
        f"| A board's delay of 250 ms, {len(errors)} looks | within one frame (16.7 ms) | "
        f"worst error {errors.max():.1f} ms, median {np.median(errors):.1f}; as logged, worst {logged.max():.1f} |",
        flush=True,
    )


def pilot(folder):
    study, out, run = study_in(folder / "pilot", "gps"), folder / "piloted", folder / "run"
    start = time.perf_counter()
    subprocess.run([SHORTLIST, "pilot", study, "--respondents", "100", "--out", out], check=True, capture_output=True)
    print(f"| A pilot of 100 gps respondents | under 40 s | {time.perf_counter() - start:.1f} s |", flush=True)

    subprocess.run([SHORTLIST, "analyze", out / "responses.csv", "--out", run], check=True, capture_output=True)
    attributes = read_study(study).category().attributes
    market = Profiles.from_codes(attributes, np.random.default_rng(0).integers(2, size=(4000, len(attributes))))
    rules = pd.read_csv(out / "truth.csv").merge(pd.read_csv(run / "rules.csv"), on="respondent")
    true, found = (
        np.array([parse_rule(rule).matches(market) for rule in rules[side]]) for side in ("rule_x", "rule_y")
    )
    agreement = (true == found).mean(axis=1)
    print(
        f"| `analyze` on that pilot | recovers their rules | {(agreement == 1).sum()} of {len(rules)} exactly; "
        f"they judge {agreement.mean():.1%} of new profiles as the truth does (rejecting all: {1 - true.mean():.1%}) |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=20, help="the length of each load run")
    parser.add_argument("--only", default="load,adaptive,delay,pilot")
    parser.add_argument("--database", help="an empty PostgreSQL database, for one more load run")
    options = parser.parse_args()
    print("| What | Target | Measured |\n|---|---|---|")
    with TemporaryDirectory() as scratch:
        folder, seconds = Path(scratch), options.seconds
        if "load" in options.only:
            for template in ("gps", "electronics"):
                load(f"{template} on SQLite", study_in(folder / template, template), 500, 100, seconds)
        if options.database:
            load("gps on PostgreSQL", study_in(folder / "postgresql", "gps"), 500, 100, seconds, options.database)
        if "adaptive" in options.only:
            # Interviews are short, so that people finish and the prior is learned again during the run.
            load("Adaptive gps on SQLite", study_in(folder / "adaptive", "gps", ADAPTIVE), 200, 300, seconds + 6)
        if "delay" in options.only:
            delay(folder)
        if "pilot" in options.only:
            pilot(folder)


if __name__ == "__main__":
    main()
