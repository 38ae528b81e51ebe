"""What the researcher gets: the export, the dashboard and the prize draw."""

import csv
import re
from collections import Counter
from io import BytesIO
from zipfile import ZipFile

import pandas as pd
import pytest
from survey.fieldwork import (
    BOARD,
    COMMENT,
    CONSENT,
    CONSIDER,
    EVERY_TASK,
    PRODUCTS,
    Visitor,
    from_dashboard,
    on_both_stores,
    page,
    refusal_of,
    tables_of,
)

from shortlist.jobs.export import export_study
from shortlist.jobs.prize import draw_prize
from shortlist.readers.answers import read
from shortlist.runtime.errors import ShortlistError
from shortlist.survey.prize import draw_winners
from shortlist.survey.store.tables import respondents

ATTRIBUTES = ["colour", "frame", "gears", "price"]


def set_times(server, person, started_at, seen_at):
    change = respondents.update().where(respondents.c.id == person).values(started_at=started_at, seen_at=seen_at)
    server.flow.database.write(lambda connection: connection.execute(change))


@on_both_stores
def test_the_export_has_the_public_columns_and_reads_without_flags(serve, tmp_path, database):
    server = serve("conditions = { a = {}, b = { format = 'no-browsing', delay_ms = 250 } }\n" + EVERY_TASK)
    for number in range(4):
        Visitor(server, number, id=f"p{number}").finish()
    Visitor(server).go_to("choice")
    tables = export_study(tmp_path / "study.toml", tmp_path / "out", database=database)
    headers = {name: " ".join(pd.read_csv(tmp_path / "out" / f"{name}.csv")) for name in tables}
    assert headers == {
        "responses": "respondent profile colour frame gears price considered rank holdout condition",
        "choices": "respondent task alternative colour frame gears price chosen none holdout condition",
        "boards": "respondent category board event product attribute time_ms delay_ms condition shown_ms row column",
        "products": "board product colour frame gears price",
        "pages": "respondent number page type seconds language wording",
        "wordings": "wording since language key text",
        "respondents": "respondent panel_id status condition language started seconds speeder last_page "
        "rides age distractor_solved comment",
    }
    for name, tasks, held_out in (("responses", 40, 16), ("choices", 16, 4)):
        panel = read(tmp_path / "out" / f"{name}.csv")
        assert [attribute.name for attribute in panel.attributes] == ATTRIBUTES
        assert (panel.n_people, len(panel.tasks), panel.holdout.sum()) == (4, tasks, held_out)
    assert set(zip(tables["boards"]["condition"], tables["boards"]["delay_ms"], strict=True)) == {("a", 0), ("b", 250)}
    assert tables_of(server, everyone=True)["responses"]["respondent"].nunique() == len(tables["respondents"]) == 5


@on_both_stores
def test_typed_text_is_kept_whole_and_is_no_formula_while_ids_come_back_exactly(serve, tmp_path, database):
    server = serve("link_parameters = 'wave'\n" + COMMENT)
    texts = ["=1+1", "@home", 'He said "no",\nthen left; 🚲', "a\x00b", "'); DROP", "-Ab_c**"]
    ids = ["+49 170", "@handle", "007", "-", "-12", "-Ab_c**"]
    for panel_id, text in zip(ids, texts, strict=True):
        Visitor(server, id=panel_id, wave="-x1" if text == "@home" else "=cmd|'x'!A1").reply(comment=text)
    tables = export_study(tmp_path / "study.toml", tmp_path / "out", database=database)
    assert tables["respondents"]["comment"].tolist() == texts
    with (tmp_path / "out" / "respondents.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["comment"] for row in rows] == ["'=1+1", "'@home", *texts[2:-1], "'-Ab_c**"]
    assert [row["panel_id"] for row in rows] == ids
    assert [row["wave"] for row in rows[:2]] == ["'=cmd|'x'!A1", "-x1"]


def test_an_attribute_may_be_called_condition(serve):
    server = serve("conditions.a = {}\n" + CONSIDER, PRODUCTS.replace("frame =", "condition ="))
    Visitor(server).finish()
    responses = tables_of(server)["responses"]
    assert (set(responses["condition"]), set(responses["survey_condition"])) == ({"steel", "carbon", "bamboo"}, {"a"})


def test_practice_boards_stay_apart_and_boards_are_shuffled(serve):
    server = serve(page("board", "practice", catalogue='"shop"', practice="true", shuffle="false") + BOARD)
    layouts = []
    for number in range(8):
        visitor = Visitor(server, id=str(number))
        assert visitor.view["rows"] == ATTRIBUTES
        view = visitor.answer()
        layouts.append((tuple(view["rows"]), str(view["products"])))
        visitor.finish()
    assert all(len(set(side)) > 1 for side in zip(*layouts, strict=True))
    tables = tables_of(server)
    assert [set(tables[name]["board"]) for name in ("practice_boards", "boards", "products")] == [
        {"practice"}, {"board"}, {"board"},
    ]  # fmt: skip


def test_an_export_with_nobody_in_it_is_refused(serve, tmp_path, database):
    serve(CONSENT)
    with pytest.raises(ShortlistError, match="Nobody has started"):
        export_study(tmp_path / "study.toml", tmp_path / "out", database=database)
    with pytest.raises(ShortlistError, match="no study file"):
        export_study(tmp_path / "other.toml", tmp_path / "out", database=database)
    assert not (tmp_path / "out").exists()


@on_both_stores
def test_the_dashboard_needs_its_secret_and_serves_the_export(serve, tmp_path):
    server = serve(CONSIDER)
    assert "Nobody has started" in from_dashboard(server).text
    assert from_dashboard(server, "files/responses.csv").status_code == 404
    Visitor(server).finish()
    for wrong in (b"", b"x", "ü".encode(), server.flow.secrets["preview"]):
        for path in ("figures", "files/export.zip"):
            assert Visitor.http.get(f"{server.url}dashboard/{path}", headers={"survey-token": wrong}).status_code == 401
    responses = from_dashboard(server, "files/responses.csv").content
    assert len(pd.read_csv(BytesIO(responses))) == 6
    archive = ZipFile(BytesIO(from_dashboard(server, "files/export.zip").content))
    assert archive.read("responses.csv") == responses
    assert archive.read("study.toml") == (tmp_path / "study.toml").read_bytes()
    assert serve(CONSIDER).flow.secrets == server.flow.secrets


@on_both_stores
def test_the_dashboard_shows_progress_drop_off_and_speeders(serve, browser, tmp_path):
    server = serve("conditions.a = {}\nquotas.all.limit = 10\n" + CONSENT + CONSIDER + COMMENT)
    for person, (name, seconds) in enumerate({"a": 600, "b": 500, "&lt;quick": 100}.items(), 1):
        Visitor(server, id=name).finish()
        set_times(server, person, 0, seconds)
    Visitor(server).go_to("consideration")
    set_times(server, 4, 0, 0)
    Visitor(server).go_to("closing")
    Visitor(server).answer({"agreed": False})
    refusal_of(server, id="%PID%")
    with browser.new_context() as context:
        tab, addresses = context.new_page(), []
        tab.on("request", lambda request: addresses.append(request.url.partition("#")[0]))
        tab.goto(f"{server.url}dashboard/#wrong")
        assert "link does not work" in tab.get_by_role("alert").inner_text()
        tab.goto(server.dashboard_url)
        with tab.expect_download() as download:
            tab.get_by_role("link", name="respondents.csv").click()
        assert len(pd.read_csv(download.value.path())) == 6
        tab.screenshot(path=tmp_path / "dashboard.png", full_page=True)
        figures = tab.locator("dd").all_inner_texts()
        rows = [row.split() for row in tab.locator("tr").all_inner_texts()]
    assert figures == ["6", "3", "1", "1", "0", "1", "0", "0", "8:20"]
    assert server.flow.secrets["dashboard"] not in str(addresses)
    assert ["all", "3", "1", "6", "10"] in rows
    assert "The link's id is a placeholder that was not filled in. 1" in map(" ".join, rows)
    assert ["a", "5", "3", "1", "1", "8:20", "Preview"] in rows
    for row in ("consent 6 0 0 1", "consideration 5 0 1 0", "closing 4 1 0 0", "3 &lt;quick a 1:40"):
        assert row.split() in rows
    assert tables_of(server)["respondents"]["speeder"].tolist() == [False, False, True, False, False, False]


def test_drop_off_counts_only_the_pages_that_people_were_shown(serve):
    survey = CONSIDER + page("ranking", of='"consideration"') + page("choice")
    server = serve(survey)
    for considered in (1, 1, 3):
        visitor = Visitor(server)
        visitor.answer({"marks": [True] * considered + [False] * (6 - considered)})
        visitor.finish()
    figures = from_dashboard(serve(CONSENT + survey)).text
    reached = re.findall(r"<th>(\w+) <small></small></th><td>(\d+)", figures)
    assert reached == [("consent", "0"), ("consideration", "3"), ("ranking", "1"), ("choice", "3")]


@on_both_stores
def test_the_prize_is_a_considered_product_and_cash_and_all_have_equal_chances(serve, tmp_path, database):
    server = serve("prize = { type = 'product', value = 1000 }\n" + CONSIDER + COMMENT)
    for name, count in (("one", 1), ("many", 5), ("nothing", 0)):
        visitor = Visitor(server, id=name)
        visitor.answer({"marks": [True] * count + [False] * (6 - count)})
        visitor.finish()
    Visitor(server, id="unfinished").answer({"marks": [True] * 6})
    Visitor(server, id="preview", preview=server.flow.secrets["preview"]).finish()
    draws = pd.concat([draw_winners(server.flow.script, server.flow.database, seed) for seed in range(60)])
    wins = Counter(draws["panel_id"])
    assert wins.keys() == {"one", "many"}
    assert 18 <= wins["one"] <= 42
    responses = tables_of(server)["responses"]
    won = draws.merge(responses, left_on=["respondent", "product"], right_on=["respondent", "profile"])
    assert won["considered"].tolist() == [1] * 60
    assert (won["cash"] + won["price_y"].astype(float) == 1000).all()
    pd.testing.assert_frame_equal(draw_prize(tmp_path / "study.toml", database=database, seed=7), draws.iloc[[7]])
    recorded = tables_of(server)["prizes"]
    pd.testing.assert_frame_equal(recorded, draws.reset_index(drop=True))
    assert recorded[["draw", "seed", "completed"]].to_numpy().tolist() == [[n + 1, n, 3] for n in range(60)]


def test_a_product_prize_is_always_worth_its_value(serve):
    server = serve("prize = { type = 'product', value = 500, winners = 2 }\n" + CONSIDER)
    assert server.readiness.notes == ["Products cost up to 800. Those above the prize's value of 500 cannot be won."]
    Visitor(server, id="any").answer({"marks": [True] * 6})
    dear = Visitor(server)
    dear.answer({"marks": [product["levels"][-1] == "800" for product in dear.view["products"]]})
    draws = pd.concat([draw_winners(server.flow.script, server.flow.database, seed) for seed in range(10)])
    assert set(draws[["respondent", "price", "cash"]].itertuples(index=False, name=None)) == {
        (1, 400, 100),
        (2, 0, 500),
    }


def test_the_voucher_is_a_share_of_the_price_of_the_last_pick(serve, tmp_path, database):
    practice = page("board", "practice", catalogue='"shop"', practice="true")
    server = serve(
        "prize = { type = 'voucher', share = 0.5 }\n" + practice + page("board", catalogue='"shop"', shuffle="false")
    )
    with pytest.raises(ShortlistError, match="only 0 people"):
        draw_prize(tmp_path / "study.toml", database=database)
    Visitor(server).go_to("board").answer({"looks": [], "picks": [[0, 1.0], [1, 2.0]]})
    for seed in range(5):
        winner = draw_prize(tmp_path / "study.toml", database=database, seed=seed).iloc[0]
        assert winner[["page", "product", "price", "voucher"]].tolist() == ["board", "B", 990, 495]


def test_a_draw_needs_a_prize(serve, tmp_path, database):
    serve(CONSIDER)
    with pytest.raises(ShortlistError, match="there is no prize"):
        draw_prize(tmp_path / "study.toml", database=database)
