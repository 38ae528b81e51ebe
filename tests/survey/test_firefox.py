"""The survey in Firefox, behind nginx with the manual's configuration.

Playwright needs a Firefox of its own, so this drives an ordinary one through WebDriver BiDi.
"""

import base64
import json
import shutil
import subprocess
import time

import pytest
from survey.fieldwork import EVERY_TASK, tables_of
from survey.services import behind_nginx, nginx_program
from websockets.sync.client import connect

GLANCE_MS = 270


class Firefox:
    def __init__(self, socket):
        self.socket = socket
        self.call("session.new", capabilities={"alwaysMatch": {"acceptInsecureCerts": True}})
        self.tab = self.call("browsingContext.create", type="tab")["context"]
        self.call("browsingContext.setViewport", context=self.tab, viewport={"width": 1280, "height": 800})

    def call(self, method, **params):
        self.socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        reply = json.loads(self.socket.recv(timeout=120))
        assert reply["type"] == "success", reply
        return reply["result"]

    def open(self, url):
        self.call("browsingContext.navigate", context=self.tab, url=url, wait="complete")

    def evaluate(self, expression):
        reply = self.call(
            "script.evaluate",
            expression=f"JSON.stringify({expression} ?? null)",
            target={"context": self.tab},
            awaitPromise=False,
        )
        assert reply["type"] == "success", reply
        return json.loads(reply["result"]["value"])

    def text(self, selector):
        """The text of the first such element, once there is one."""
        for _ in range(3000):
            if (text := self.evaluate(f"document.querySelector({selector!r})?.innerText")) is not None:
                return text
            time.sleep(0.02)
        raise AssertionError(f"There is no {selector}.")

    def count(self, selector):
        return self.evaluate(f"document.querySelectorAll({selector!r}).length")

    def act(self, device, *actions):
        self.call(
            "input.performActions", context=self.tab, actions=[{"type": device, "id": device, "actions": actions}]
        )

    def point_at(self, selector, index=0):
        target = f"document.querySelectorAll({selector!r})[{index}]"
        box = self.evaluate(f"({target}.scrollIntoView({{block: 'nearest'}}), {target}.getBoundingClientRect())")
        self.act(
            "pointer",
            {"type": "pointerMove", "x": int(box["x"] + box["width"] / 2), "y": int(box["y"] + box["height"] / 2)},
        )

    def click(self, selector, index=0, pause_ms=0):
        self.point_at(selector, index)
        self.act(
            "pointer",
            *({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")),
            {"type": "pause", "duration": pause_ms},
        )

    def type(self, text):
        self.act("key", *({"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")))


@pytest.fixture
def firefox(tmp_path, missing_program):
    if not ((program := shutil.which("firefox-esr")) and nginx_program()):
        missing_program("firefox-esr or nginx is not installed")
    (profile := tmp_path / "profile").mkdir()
    # Without names to look up, a new profile contacts nobody.
    (profile / "user.js").write_text('user_pref("network.dns.disabled", true); user_pref("network.proxy.type", 0);')
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(line for line in process.stderr if "BiDi listening" in line).split()[-1]
            with connect(f"{address}/session", proxy=None, max_size=None) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()


def answer(firefox, script):
    """As someone who wants the red bikes. Gives the button that ends the page."""

    def verdict():
        return ".decide .consider" if "Red" in firefox.text(".product .lines") else ".decide .reject"

    match script:
        case "single":
            return verdict()
        case "questions":
            for number in range(1, firefox.count("fieldset") + 1):
                firefox.click(f"fieldset:nth-of-type({number}) :is(input, textarea)")
                firefox.type("42")
        case "browse":
            for index in reversed(range(firefox.count(".tile"))):
                firefox.point_at(".tile", index)
                firefox.text(f".tile:nth-child({index + 1})[aria-current=true]")
                firefox.click(verdict(), pause_ms=GLANCE_MS)
        case "ranking":
            while firefox.count(".unranked .pick"):
                firefox.click(".unranked .pick", pause_ms=GLANCE_MS)
            firefox.click(".ranked .down")
            firefox.ranked = firefox.evaluate(
                "[...document.querySelectorAll('.ranked h3')].map(name => +name.innerText.split(' ').pop())"
            )
        case "choice":
            firefox.click("tfoot input", 1)
        case "board":
            firefox.point_at("[role=gridcell]", 1)
            firefox.text("td.open")
            firefox.click("tfoot input", 0)
            firefox.type("\ue014\ue014 ")  # The right arrow twice, and the space bar.
    return ".button.primary"


def test_firefox_plays_each_kind_of_page_through_nginx(serve, firefox, tmp_path):
    pages = EVERY_TASK.replace('round = "validation"', 'round = "validation"\nformat = "no-browsing"')
    server, number = serve("conditions.slow.delay_ms = 100\n" + pages), 1
    with behind_nginx(server.url, tmp_path) as url:
        firefox.open(f"{url}?id=7")
        firefox.text("main[data-page]")
        while (script := firefox.evaluate("document.querySelector('main').dataset.script")) != "end":
            button = answer(firefox, script)
            picture = firefox.call("browsingContext.captureScreenshot", context=firefox.tab)["data"]
            (tmp_path / f"{script}.png").write_bytes(base64.b64decode(picture))
            firefox.click(button, pause_ms=GLANCE_MS)
            firefox.text(f"main:not([inert]):not([data-page='{number}'])")
            number += 1
        firefox.open(server.dashboard_url.replace(server.url, url))
        assert firefox.text("dl div:nth-child(2)").split() == ["Complete", "1"]
    tables = tables_of(server)
    responses, events = tables["responses"], tables["boards"]
    assert tables["pages"]["type"].nunique() == 9
    assert tables["respondents"][["rides", "age", "comment"]].iloc[0].tolist() == ["daily", 42, "42"]
    assert (responses["considered"] == (responses["colour"] == "red")).sum() == 10
    assert (responses.dropna(subset="rank").sort_values("rank").index + 1).tolist() == firefox.ranked != []
    assert set(tables["choices"].query("chosen == 1")["alternative"]) == {2}
    assert events.dropna(subset="shown_ms")["column"].tolist() == [2]
    assert events.query("event == 'choose'")["column"].tolist() == [1, 3]
