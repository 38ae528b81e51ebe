"""Editing a live study never erases or relabels answers."""

import pandas as pd
import pytest
from survey.fieldwork import (
    COMMENT,
    CONSENT,
    CONSIDER,
    EVERY_TASK,
    PRODUCTS,
    SHOP,
    Visitor,
    on_both_stores,
    questions,
    tables_of,
)

from shortlist.jobs.export import export_study
from shortlist.jobs.serve import serve_study
from shortlist.runtime.errors import ShortlistError

SURVEY = "conditions.slow = { delay_ms = 300 }\n" + EVERY_TASK
RELABELLING = [
    ('"steel", "carbon"', '"carbon", "steel"', "attributes.frame.levels"),
    ('"bamboo"]', '"bamboo", "wood"]', "attributes.frame.levels"),
    ("[400, 800]", "[400, 900]", "attributes.price.levels"),
    ('en = "Red"', 'en = "Green"', "attributes.colour.levels.text.en"),
    ("[catalogues]", "[price]\nbase = 10\n[catalogues]", "price"),
    ("calibration = 6", "calibration = 8", "design"),
    ('"Do you ride?"', '"Do you swim?"', "questions.rides.text.en"),
    (', "never"]', "]", "questions.rides.options.never"),
    ('id = "comment"', 'id = "remark"', "questions.comment"),
    ('id = "closing"', 'id = "last"', "'closing' is in use"),
    ("none = true", "none = false", "survey.pages.choice.none"),
    ("delay_ms = 300", "delay_ms = 600", "survey.conditions.slow.delay_ms"),
    ("conditions.slow", "conditions.fast", "'slow' is in use"),
]


@on_both_stores
def test_an_edit_that_would_relabel_answers_is_refused(serve, tmp_path, database):
    server = serve(SURVEY)
    Visitor(server).finish()
    before, study = tables_of(server), tmp_path / "study.toml"
    original = study.read_text()
    for old, new, named in RELABELLING:
        assert old in original
        study.write_text(original.replace(old, new))
        with pytest.raises(ShortlistError, match=named), serve_study(study, database=database, port=0):
            pass
    study.write_text(original)
    (tmp_path / "shop.csv").write_text(SHOP.replace("350", "360"))
    with pytest.raises(ShortlistError, match=r"catalogue\.A"), serve_study(study, database=database, port=0):
        pass
    study.write_text("not even TOML")
    for name, table in export_study(study, tmp_path / "out", database=database).items():
        pd.testing.assert_frame_equal(table, before[name])


@on_both_stores
def test_harmless_edits_reach_people_in_mid_survey(serve):
    visitor = Visitor(serve(CONSENT + CONSIDER + COMMENT)).go_to("closing")
    added = questions("added", 'id = "town", text = "Town?", type = "text"')
    edited = CONSENT.replace("May we?", "May we, please?") + CONSIDER + COMMENT + added
    server = serve('languages = ["en", "de"]\nquotas.all.limit = 9\n' + edited)
    visitor.url = server.url
    assert visitor.reply(comment="fine")["task"] == "added"
    assert visitor.reply(town="Bonn")["status"] == "complete"
    assert tables_of(server)["respondents"][["comment", "town"]].to_numpy().tolist() == [["fine", "Bonn"]]


def test_a_page_that_nobody_has_reached_may_still_change(serve):
    Visitor(serve(CONSENT + COMMENT))
    visitor = Visitor(serve(CONSENT + COMMENT.replace("Anything else?", "Any remarks?"))).go_to("closing")
    assert visitor.view["questions"][0]["text"] == "Any remarks?"


def test_previews_lock_nothing_and_keep_their_labels(serve):
    server = serve(CONSIDER + COMMENT)
    visitor = Visitor(server, preview=server.flow.secrets["preview"]).go_to("closing")
    edited = serve(CONSIDER, PRODUCTS.replace('"steel"', '"iron"'))
    visitor.url = edited.url
    assert visitor.send({"replies": {"comment": "stale"}}).status_code == 401
    assert "iron" in str(visitor.start()["products"])
    assert "steel" in set(tables_of(edited, preview=True, everyone=True)["responses"]["frame"])


def test_a_live_design_is_never_searched_again(serve, monkeypatch):
    def profiles(server):
        return sorted(product["levels"] for product in Visitor(server).view["products"])

    first = profiles(serve(CONSIDER))
    monkeypatch.setattr("shortlist.survey.script.design_study", None)
    assert profiles(serve(CONSIDER)) == first
