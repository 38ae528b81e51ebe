"""A fault in [survey] is refused before anyone is invited, with its key and remedy."""

import re
import shutil
import socket
import tomllib
from importlib.resources import files
from pathlib import Path

import pytest
from survey.fieldwork import (
    BOARD,
    COMMENT,
    CONSENT,
    CONSIDER,
    PRODUCTS,
    SCREENER,
    Visitor,
    page,
    questions,
    write_study,
)

from shortlist.jobs.serve import serve_study
from shortlist.runtime.errors import ShortlistError

RANKING = page("ranking", of='"consideration"')
LISTED = "address = 'https://survey.example/'\npanel.provider = 'list'\n"
ENGLISH = (files("shortlist.survey") / "languages" / "en.toml").read_text("utf-8")


def question(keys):
    return questions("q", f'id = "q", text = "?", {keys}')


FAULTS = [
    ("", "survey.pages: this key is missing"),
    ("langauges = 'de'\n" + CONSENT, "Did you mean 'languages'"),
    (page("quiz"), "cannot be 'quiz'"),
    (page("consent"), "survey.pages[1].text: this key is missing"),
    (page("consideration", format='"all"'), "survey.pages[1].format"),
    (CONSENT + CONSENT, "two pages have the id 'consent'"),
    (COMMENT + COMMENT.replace("closing", "again"), "two questions have the id 'comment'"),
    (COMMENT.replace('"comment"', '"status"'), "its own column 'status'"),
    (CONSIDER + page("consideration", "again"), "survey.pages[2]: 'consideration' asks the same"),
    (RANKING + CONSIDER, "no earlier consideration page"),
    (CONSIDER + RANKING + page("ranking", "again", of='"consideration"'), "ranked already"),
    (page("features", attributes='"color"'), "Did you mean 'colour'"),
    (page("board", catalogue='"shops"'), "Did you mean 'shop'"),
    (page("features", conditions='"a"'), "names no known condition"),
    ("conditions.a.weight = 0\n" + CONSENT, "every condition has weight 0"),
    ("panel_parameter = 'lang'\n" + CONSENT, "another name"),
    ("languages = 'fr'\n" + CONSENT, "no words for 'fr'"),
    (question('options = ["a"]'), "two or more different"),
    (question('options = ["a", "a"]'), "two or more different"),
    (question('type = "text", options = ["a", "b"]'), "has no options"),
    (question('options = ["a", "b"], qualify = "c"'), "no option 'c'"),
    (question('options = ["a", "b"], min = 1'), "only a number has bounds"),
    (question('type = "number", max = 5, qualify_min = 6'), "no number lies within"),
    (question('options = ["a", "b"], correct = "a", required = false'), "must be answered"),
    ("quotas.a = { limit = 1, question = 'rides' }\n" + SCREENER, "go together"),
    ("quotas.a = { limit = 1, question = 'rides', options = 'dayly' }\n" + SCREENER, "Did you mean 'daily'"),
    ("quotas.a = { limit = 1, question = 'rides', options = 'daily' }\n" + CONSIDER + SCREENER, "before any product"),
    ("redirects.complete = 'panel.example/done'\n" + CONSENT, "not a web address"),
    ("redirects.complete = 'https://{panel_id}.example/'\n" + CONSENT, "a fixed host"),
    ("redirects.complete = 'https://panel.example/?id={id}'\n" + CONSENT, "{id} stands for nothing"),
    ("link_parameters = 'status'\n" + CONSENT, "a column 'status' already"),
    ("link_parameters = 'comment'\n" + COMMENT, "a column 'comment' already"),
    ("link_parameters = 'preview'\n" + CONSENT, "links use 'preview'"),
    ("panel.provider = 'toluna'\n" + CONSENT, "cannot be 'toluna'"),
    ("panel.provider = 'list'\n" + CONSENT, "need the public `address`"),
    ("address = 'https://survey.example/?id='\n" + CONSENT, "without ? or #"),
    (LISTED + "anonymous = true\n" + CONSENT, "Remove `anonymous`"),
    (LISTED + "panel_parameter = 'key'\n" + CONSENT, "links use 'key'"),
    ("panel.provider = 'dynata'\npanel_parameter = 'id'\n" + CONSENT, "sends its id as psid"),
    ("panel = { provider = 'prolific', secure_url = false }\n" + CONSENT, "its completion URL"),
    (LISTED.replace("list", "cint") + CONSENT, "SHORTLIST_PANEL_KEY to the key"),
    ("panel.provider = 'dynata'\n" + CONSENT, "SHORTLIST_PANEL_KEY to the number"),
    ("logo = 'logo.png'\n" + CONSENT, "survey.logo: there is no file"),
    ("privacy_url = 'javascript:alert(1)'\n" + CONSENT, "survey.privacy_url: this is not a web address"),
    ("prize.type = 'product'\n" + CONSIDER, "takes `value`"),
    ("prize = { type = 'voucher', value = 5 }\n" + CONSIDER, "Give `share`"),
    ("prize = { type = 'voucher', pages = 'consent' }\n" + CONSENT + CONSIDER, "no page with products"),
    ("prize = { type = 'voucher', price_attribute = 'frame' }\n" + CONSIDER, "have no price"),
]


@pytest.mark.parametrize(("survey", "message"), FAULTS, ids=[message for _, message in FAULTS])
def test_a_fault_is_named_and_no_database_is_made(serve, tmp_path, survey, message):
    with pytest.raises(ShortlistError, match=re.escape(message)):
        serve(survey)
    assert not list(tmp_path.glob("*.db"))


def test_a_page_needs_its_part_of_the_design(serve):
    with pytest.raises(ShortlistError, match="Set `validation` in"):
        serve(page("consideration", round='"validation"'), PRODUCTS.replace("validation = 4", ""))


def test_an_attribute_may_not_take_a_column_of_the_export(serve):
    with pytest.raises(ShortlistError, match="its own column 'board'"):
        serve(BOARD, PRODUCTS.replace("gears", "board"))


def test_a_board_needs_two_products(tmp_path):
    study = write_study(tmp_path, BOARD)
    (tmp_path / "shop.csv").write_text("product,colour,frame,gears,price\nA,red,steel,3,350\n")
    with pytest.raises(ShortlistError, match="takes 2 to 40"), serve_study(study, port=0):
        pass


def test_a_port_in_use_is_refused(tmp_path):
    study = write_study(tmp_path, CONSENT)
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(ShortlistError, match="another --port"):
        serve_study(study, port=taken.getsockname()[1]).__enter__()


def test_german_has_every_word_with_the_same_blanks():
    def blanks(text):
        return {key: sorted(re.findall(r"\{\w+\}", words)) for key, words in tomllib.loads(text).items()}

    assert blanks((files("shortlist.survey") / "languages" / "de.toml").read_text("utf-8")) == blanks(ENGLISH)


def test_a_file_adds_a_language_or_rewords_one(serve, tmp_path):
    (tmp_path / "languages").mkdir()
    (tmp_path / "languages" / "fr.toml").write_text(ENGLISH.replace('"Continue"', '"Suite"'), encoding="utf-8")
    (tmp_path / "languages" / "de.toml").write_text('continue = "Los"')
    server = serve('languages = ["en", "de", "fr"]\n' + page("consent", text='{ en = "Yes?", fr = "Oui ?" }'))
    for wanted, word in (("fr", "Suite"), ("it,DE-at,fr", "Los"), ("it", "Continue")):
        reply = Visitor.http.get(f"{server.url}api/words", params={"languages": wanted}).json()
        assert reply["words"]["continue"] == word
    assert Visitor(server, language="fr").view["text"] == "Oui ?"


def test_a_translation_from_the_first_release_still_serves(serve, tmp_path):
    shutil.copytree(Path(__file__).parent / "version_1" / "languages", tmp_path / "languages")
    server = serve('languages = "fr"\n' + CONSENT)
    words = Visitor.http.get(f"{server.url}api/words").json()["words"]
    assert (words["continue"], words["move_up"]) == ("Suite", "Move up")
    assert "languages/fr.toml lacks 'language', 'privacy'" in server.readiness.notes[0]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ('continue = "x"', "key is missing"),
        ('contiune = "x"', "mean 'continue'"),
        ("continue = 1", "not text"),
        ("=", "line 1"),
    ],
)
def test_a_faulty_language_file_is_refused(serve, tmp_path, words, message):
    (tmp_path / "languages").mkdir()
    (tmp_path / "languages" / "fr.toml").write_text(words)
    with pytest.raises(ShortlistError, match=message):
        serve('languages = "fr"\n' + CONSENT)
