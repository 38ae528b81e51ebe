"""Links in and out: ids, kept parameters, signatures, personal links, and whose visit is whose.

Each panel is a stand-in that signs as its documentation says. No test follows a link to a real one.
"""

import base64
import hashlib
import hmac
import json
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
import pandas as pd
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from survey.browsing import Person
from survey.fieldwork import (
    ATTENTION,
    COMMENT,
    CONSENT,
    ONE_BROWSER,
    SCREENER,
    Visitor,
    let_time_pass,
    on_both_stores,
    refusal_of,
    tables_of,
    write_study,
)
from typer.testing import CliRunner

from shortlist.cli.main import app
from shortlist.jobs.links import personal_links
from shortlist.jobs.pilot import pilot_study
from shortlist.jobs.serve import check_survey
from shortlist.runtime.errors import ShortlistError

ADDRESS = "https://survey.example/bikes/"
PUBLIC = f"address = '{ADDRESS.rstrip('/')}'\n"
LISTED = PUBLIC + "panel.provider = 'list'\n"
FORGED = (400, "The link's signature is missing, wrong or out of date.")
# The example key of Cint's documentation.
KEY = "ZZ6VkORqV25iSWOVb5cwZ03zpns"


@pytest.fixture(autouse=True)
def panel_key(monkeypatch):
    monkeypatch.setenv("SHORTLIST_PANEL_KEY", KEY)


@contextmanager
def stand_in(reply):
    """A panel's server on loopback. `reply` turns a request's address into a status, headers and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = reply(url + self.path)
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield url
        server.shutdown()


def cint_hash(text):
    signature = base64.b64encode(hmac.new(KEY.encode(), text.encode(), hashlib.sha1).digest()).decode()
    return signature.replace("+", "-").replace("/", "_").replace("=", "")


def cint_query(query, address=ADDRESS):
    return f"{query}&oenc={cint_hash(f'{address}?{query}&')}"


def every_ending(server, link_of):
    """The redirects for screened out, poor quality, complete and over quota, of people 1 to 4."""
    endings = [
        Visitor(server, query=link_of(1)).reply(rides="never", age=30),
        Visitor(server, query=link_of(2)).go_to("attention").reply(check="a"),
        Visitor(server, query=link_of(3)).finish(),
        Visitor(server, query=link_of(4)).finish(),
    ]
    return [view["redirect"] for view in endings]


def test_a_placeholder_is_no_id(serve):
    server = serve("panel_parameter = 'ticket'\n" + CONSENT)
    blanks = (
        "%PID% %25PID%25 %DEMO% <PID> PANEL_ID [%RID%] {{%PROLIFIC_PID%}} ${e://Field/x} $RESPONDENT ##code## @code@"
    )
    for blank in (*blanks.split(), "*|UNIQID|*", "__CODE__", "ticket", "xxxxx", "undefined", "your-id-here", "psid"):
        assert "placeholder" in refusal_of(server, query=f"ticket={blank}")[1], blank
    for formula in ("=1+1", "-2+cmd|' /C calc'!A0", "@SUM(A1)"):
        assert "formula" in refusal_of(server, ticket=formula)[1]
    real = ["-AbC-", "VgrJ2-9iUQZK3noVDtXobw**", "_x9_", "David", "pid7", "a@example.org", "ab+c/d==", "0"]
    for panel_id in real:
        Visitor(server, ticket=panel_id)
    assert tables_of(server)["respondents"]["panel_id"].tolist() == real


@on_both_stores
def test_named_parameters_are_kept_passed_on_and_exported(serve):
    redirect = "redirects.complete = 'https://panel.example/?id={panel_id}&s={session}&w={wave}'\n"
    server = serve("link_parameters = ['session', 'wave']\n" + redirect + CONSENT)
    Visitor(server, browser=ONE_BROWSER, id="a", session="x&y={wave}", email="private")
    ending = Visitor(server, browser=ONE_BROWSER, id="a", session="changed").finish()
    assert ending["redirect"] == "https://panel.example/?id=a&s=x%26y%3D%7Bwave%7D&w="
    people = tables_of(server)["respondents"]
    assert people.iloc[0, -2:].to_dict() == {"session": "x&y={wave}", "wave": ""}
    assert refusal_of(server, id="b", wave="x" * 201) == (400, "The link's wave is too long.")


@on_both_stores
def test_an_id_alone_opens_only_a_visit_that_has_been_left(serve):
    server = serve("redirects.complete = 'https://panel.example/?cc=SECRET'\n" + CONSENT + COMMENT)
    first = Visitor(server, id="7").go_to("closing")
    let_time_pass(server, 20 * 60)
    assert refusal_of(server, id="7")[0] == 409
    let_time_pass(server, 11 * 60)
    second = Visitor(server, id="7")
    assert second.view["task"] == "closing"
    assert first.send(first.played()).status_code == 401
    assert refusal_of(server, id="7", browser=first.visit["nonce"])[0] == 409
    assert "SECRET" in second.finish()["redirect"]
    let_time_pass(server)
    assert refusal_of(server, id="7")[0] == 410


def test_any_device_trusts_the_id(serve):
    server = serve("any_device = true\n" + CONSENT + COMMENT)
    first = Visitor(server, id="7").go_to("closing")
    assert Visitor(server, id="7").view["task"] == "closing"
    assert first.finish()["status"] == "complete"


def test_the_cint_stand_in_gives_the_documented_signature():
    assert cint_hash("https://www.abc.com/ex.aspx?abc=def&vid=123&") == "dYQuf4tCr1l07nDRpzO-PLSBNTQ"


def test_cint_links_are_checked_and_every_ending_is_signed(serve):
    server = serve(PUBLIC + "panel.provider = 'cint'\nquotas.all.limit = 1\n" + SCREENER + ATTENTION)
    assert server.panel_url == f"{ADDRESS}?RID=[%RID%]"
    good = cint_query("RID=r1")
    elsewhere = cint_query("RID=r1", "https://survey.example/cars/")
    for query in ("RID=r1", good.replace("r1", "r2"), good[:-1], f"{good}&RID=r2", f"RID=r2&{good}", elsewhere):
        assert refusal_of(server, query=query) == FORGED
    endings = every_ending(server, lambda n: cint_query(f"RID=r{n}"))
    for n, (address, status) in enumerate(zip(endings, (20, 30, 10, 40), strict=True), 1):
        unsigned = f"https://www.samplicio.us/router/ClientCallBack.aspx?RIS={status}&RID=r{n}&"
        assert address == f"{unsigned}ienc={cint_hash(unsigned)}"


def test_a_preview_makes_no_signed_link(serve):
    server = serve(PUBLIC + "panel.provider = 'cint'\n" + CONSENT)
    ending = Visitor(server, preview=server.flow.secrets["preview"], RID="r1").finish()
    assert ending["redirect"].endswith("RIS=10&RID=r1")


def test_a_browser_goes_from_a_panel_through_the_survey_and_back(serve, browser):
    def panel(address):
        if address.endswith("/invitation"):
            return 302, {"location": f"{server.url}?{cint_query('RID=-r%C3%BC1&lang=en')}"}, ""
        signed, _, signature = address.partition("ienc=")
        return 200, {"content-type": "text/html"}, f"<h2>{'Paid' if signature == cint_hash(signed) else 'Fraud'}</h2>"

    with stand_in(panel) as url, browser.new_context() as context:
        back = f"redirects.complete = '{url}/back?RIS=10&RID={{panel_id}}'\n"
        server = serve(PUBLIC + "panel.provider = 'cint'\n" + back + CONSENT)
        person = Person(context).open(f"{url}/invitation")
        person.submit()
        person.press(".button.primary")
        assert person.page.locator("h2").inner_text() == "Paid"
        assert dict(parse_qsl(urlsplit(person.page.url).query))["RID"] == "-rü1"
        person.page.goto(person.page.url.replace("RIS=10", "RIS=11"))
        assert person.page.locator("h2").inner_text() == "Fraud"


def test_another_panels_signature_can_be_described(serve):
    def signed(path):
        return f"{path}&_s={hmac.new(KEY.encode(), path.encode(), hashlib.sha256).hexdigest()}"

    scheme = "panel = { provider = 'signed', covers = 'path', entry_signature = '_s', end_signature = '_s' }\n"
    back = "link_parameters = '_k'\nredirects.complete = 'https://panel.example/end?id={panel_id}&_k={_k}#top'\n"
    server = serve(PUBLIC + scheme + back + CONSENT)
    assert refusal_of(server, query="id=7&_k=1&_s=0") == FORGED
    query = signed("/bikes/?id=7&_k=1").partition("?")[2]
    Visitor(server, query=query)
    # A signed link is its person's key, on any device.
    assert Visitor(server, query=query).finish()["redirect"] == f"https://panel.example{signed('/end?id=7&_k=1')}#top"


def test_a_dynata_completion_carries_the_documented_code(serve, monkeypatch):
    monkeypatch.setenv("SHORTLIST_PANEL_KEY", "66213")
    server = serve("panel.provider = 'dynata'\nquotas.all.limit = 1\n" + SCREENER + ATTENTION)
    assert "pid is missing" in refusal_of(server, psid="a", k2="1")[1]
    endings = every_ending(server, lambda n: f"pid=1070000026&k2=59931&psid=-Vgr{n}**")
    assert [address.removeprefix("https://api.dynata.com/respondent/exit?") for address in endings] == [
        "rst=2&psid=-Vgr1**",
        "rst=2&qflag=3&psid=-Vgr2**",
        "rst=1&psid=-Vgr3**&med=70847911661607",
        "rst=3&psid=-Vgr4**",
    ]


def test_prolific_tokens_are_checked_against_its_published_keys(serve):
    key, stranger = (rsa.generate_private_key(65537, 2048) for _ in range(2))
    published = jwt.algorithms.RSAAlgorithm.to_jwk(key.public_key(), as_dict=True) | {"kid": "1", "alg": "RS256"}
    ids, statuses = {"PROLIFIC_PID": "5f3a", "STUDY_ID": "60b1", "SESSION_ID": "61c2"}, [500]

    def link(signer=key, algorithm="RS256", **claims):
        claims = {"aud": ADDRESS, "exp": time.time() + 120, "prolific": ids} | claims
        return ids | {"prolific_token": jwt.encode(claims, signer, algorithm, {"kid": "1"})}

    with stand_in(lambda _: (statuses.pop() if statuses else 200, {}, json.dumps({"keys": [published]}))) as url:
        panel = f"panel = {{ provider = 'prolific', study_id = '60b1', keys_url = '{url}/jwks.json' }}\n"
        server = serve(PUBLIC + panel + "redirects.complete = 'https://panel.example/?cc=C1'\n" + CONSENT)
        assert server.panel_url.startswith(ADDRESS + "?PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&")
        assert refusal_of(server, **link())[0] == 503
        expired, other_study = link(exp=time.time() - 120), {"STUDY_ID": "other"}
        for bad in (
            ids,
            expired,
            link(stranger),
            link("x" * 32, "HS256"),
            link(aud="https://elsewhere.example/"),
            link() | {"PROLIFIC_PID": "5f3b"},
            link(prolific=ids | other_study) | other_study,
        ):
            assert refusal_of(server, **bad) == FORGED
        visitor = Visitor(server, **link(aud="survey.example"))
        visitor.visit["query"] = urlencode(expired)  # A reload comes long after the token's time.
        visitor.start()
    assert visitor.finish()["redirect"] == "https://panel.example/?cc=C1"
    assert tables_of(server)["respondents"][["panel_id", "STUDY_ID", "SESSION_ID"]].iloc[0].tolist() == [*ids.values()]


def test_a_pilot_and_a_check_need_no_key(tmp_path, monkeypatch):
    monkeypatch.delenv("SHORTLIST_PANEL_KEY")
    study = write_study(tmp_path, PUBLIC + "panel.provider = 'cint'\n" + CONSENT)
    assert pilot_study(study, tmp_path / "out", respondents=2)["respondents"]["status"].tolist() == ["complete"] * 2
    assert "SHORTLIST_PANEL_KEY" in check_survey(study).notes[0]


@on_both_stores
def test_personal_links_let_in_only_the_listed(serve, tmp_path, database):
    study, people, out = write_study(tmp_path, LISTED + CONSENT), tmp_path / "people.csv", tmp_path / "links.csv"
    people.write_text("id,town\n007,Bonn\n-a b,Kiel\n")
    result = CliRunner().invoke(app, ["links", str(study), str(people), "--out", str(out), "--database", database])
    assert "Wrote 2 links" in result.output
    made = pd.read_csv(out, dtype=str)
    assert made[["id", "town", "panel_id"]].to_numpy().tolist() == [["007", "Bonn", "007"], ["-a b", "Kiel", "-a b"]]
    assert made["link"].tolist() == personal_links(study, people, database=database)["link"].tolist()
    assert made["link"].tolist() != personal_links(study, people, database=tmp_path / "other.db")["link"].tolist()

    server = serve(LISTED + CONSENT)
    first, second = (link.removeprefix(f"{ADDRESS}?") for link in made["link"])
    assert refusal_of(server, id="007") == refusal_of(server, query=first.replace("id=007", "id=008")) == FORGED
    assert refusal_of(server) == (400, "The link has no id.")
    for query in (first, first, f"{second}&utm_source=mail"):
        Visitor(server, query=query)
    assert tables_of(server)["respondents"]["panel_id"].tolist() == ["007", "-a b"]


def test_an_email_address_reaches_neither_link_nor_database(tmp_path):
    study = write_study(tmp_path, LISTED + CONSENT)
    made, again = (
        personal_links(study, pd.DataFrame({"E-mail": [name]})) for name in ("a@example.org", "A@example.org")
    )
    assert made["link"][0] == again["link"][0]
    assert "example.org" not in made["link"][0] + made["panel_id"][0] + (tmp_path / "study.db").read_text("latin-1")


@pytest.mark.parametrize(
    ("survey", "people", "message"),
    [
        (PUBLIC, {"id": ["a"]}, "does not check personal links"),
        (LISTED, {"name": ["a"]}, "has no column 'id'"),
        (LISTED, {"id": ["a"], "link": ["b"]}, "a column 'link' already"),
        (LISTED, {"id": ["a", ""], "town": ["b", "c"]}, "the cell is empty"),
        (LISTED, {"email": ["a@example.org", "A@example.org"]}, "also on an earlier row"),
        (LISTED, {"id": ["a", "=1+1"]}, "cannot be an id"),
    ],
)
def test_a_faulty_list_is_refused(tmp_path, survey, people, message):
    with pytest.raises(ShortlistError, match=message):
        personal_links(write_study(tmp_path, survey + CONSENT), pd.DataFrame(people))
    assert not list(tmp_path.glob("*.db"))
