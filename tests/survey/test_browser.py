"""Every task in Chromium, checked against the stored rows. Screenshots go to the tests' scratch folders."""

import pytest
from playwright.sync_api import expect
from survey.fieldwork import (
    BOARD,
    COMMENT,
    CONSENT,
    CONSIDER,
    EVERY_TASK,
    PRODUCTS,
    SCREENER,
    Visitor,
    from_dashboard,
    on_both_stores,
    page,
    questions,
    tables_of,
)

from shortlist.jobs.init import init_study
from shortlist.jobs.serve import serve_study

FORMATS = ("evaluate-all", "consider-only", "reject-only", "no-browsing", "text-only")
SHOP = {"A": "Red steel 3 350", "B": "blue carbon 21 990", "C": "blue bamboo 7 620"}
SINGLE = page("consideration", format='"no-browsing"')


def considered_just_red(responses):
    return (responses["considered"] == (responses["colour"] == "red")).all()


@pytest.mark.parametrize(
    ("device", "database"),
    [("desktop", "postgresql"), ("phone", "sqlite"), ("keyboard", "sqlite")],
    indirect=["database"],
)
def test_every_task_stores_what_the_person_did(serve, visit, device):
    server = serve("conditions.slow.delay_ms = 120\n" + EVERY_TASK)
    person = visit(server.url, device)
    person.finish()
    tables = tables_of(server)

    assert tables["respondents"][["status", "rides", "age", "comment"]].iloc[0].tolist() == [
        "complete",
        "daily",
        42,
        "42",
    ]
    responses = tables["responses"]
    assert len(responses) == 10
    assert considered_just_red(responses)
    assert (responses.dropna(subset="rank").sort_values("rank").index + 1).tolist() == person.ranked != []

    for _, task in tables["choices"].groupby("task"):
        red = task[task["colour"] == "red"]
        assert task["alternative"][task["chosen"] == 1].item() == (red if len(red) else task)["alternative"].max()

    events = tables["boards"]
    opens, picks = (events[events["event"] == kind] for kind in ("open", "choose"))
    assert events["time_ms"].is_monotonic_increasing
    assert (events["event"] == "close").sum() == len(opens)
    seen = opens.dropna(subset="shown_ms")
    assert (seen["shown_ms"] - seen["time_ms"] >= 120 - 9).all()
    attributes = ["colour", "frame", "gears", "price"]
    values = [SHOP[look.product].split()[attributes.index(look.attribute)] for look in seen.itertuples()]
    assert values[:3] == person.opened
    assert picks["column"].tolist() == [1, 2]
    assert picks["product"].tolist() == seen["product"].tolist()[:2]


def test_every_format_gives_the_same_rows_for_the_same_wishes(serve, visit):
    conditions = "".join(f'conditions.{name}.format = "{name}"\n' for name in FORMATS)
    server = serve(conditions + CONSIDER)
    for name, device in zip(FORMATS, ("desktop", "phone", "desktop", "phone", "desktop"), strict=True):
        person = visit(f"{server.preview_url}&condition={name}", device)
        assert (person.main.locator("img").count() == 0) == (name == "text-only")
        person.finish()
    responses = tables_of(server, preview=True)["responses"]
    assert responses["condition"].value_counts().to_dict() == dict.fromkeys(FORMATS, 6)
    assert considered_just_red(responses)


def test_browsing_previews_lists_and_allows_changes_of_mind(serve, visit):
    server = serve(CONSIDER)
    person = visit(server.url)
    tab, heading = person.page, person.page.locator(".product h2")
    tab.locator(".tile").nth(3).hover()
    expect(heading).to_have_text("Bike 4")
    tab.locator(".decide .consider").click()
    expect(tab.locator(".marked b")).to_have_text(["Bike 4"])

    tab.locator(".marked button").click()
    tab.get_by_role("button", name="Put back").click()
    expect(tab.locator(".tabs button")).to_have_text(["Considered (0)", "Ruled out (0)"])
    person.press(".button.primary")
    expect(tab.get_by_role("alert")).to_contain_text("decide on every product")

    for _ in range(6):
        person.press(".decide .reject")
        person.glance()
    tab.get_by_role("button", name="Ruled out (6)").click()
    tab.locator(".marked button").nth(2).click()
    person.press(".decide .consider")
    person.submit()
    assert tables_of(server)["responses"]["considered"].tolist() == [0, 0, 1, 0, 0, 0]


def test_choices_can_hide_the_attribute_names(serve, visit):
    pairs = PRODUCTS.replace("alternatives = 3", "alternatives = 2").replace("choice_tasks = 3", "choice_tasks = 5")
    server = serve(page("choice", attribute_names="false"), pairs)
    person = visit(server.url, "phone")
    assert "frame" not in person.main.inner_text()
    person.press(".button.primary")
    expect(person.page.get_by_role("alert")).to_contain_text("make a choice")
    person.finish()
    assert len(tables_of(server)["choices"]) == 12


def test_a_cell_stays_covered_until_its_delay_is_over(serve, visit):
    server = serve(page("board", catalogue='"shop"', delay_ms=60_000, shuffle="false"))
    person = visit(server.url)
    cell = person.page.get_by_role("gridcell").first
    cell.hover()
    expect(cell).to_have_class("waiting")
    assert "Red" not in person.page.content()
    person.press(person.page.locator("tfoot input").first)
    person.submit()
    events = tables_of(server)["boards"]
    assert events["event"].tolist() == ["open", "close", "choose"]
    assert events["shown_ms"].isna().all()


def test_a_reload_the_back_button_and_another_device_keep_the_work(serve, visit):
    server = serve("any_device = true\n" + CONSIDER + BOARD + COMMENT)
    person = visit(f"{server.url}?id=7")
    person.mark_all()
    expect(person.reload().page.locator(".tile.consider, .tile.reject")).to_have_count(6)
    person.submit()

    person.open_cell(0)
    person.reload().open_cell(4)
    person.page.goto(f"{server.url}health")
    person.page.go_back()
    person.ready().press(person.page.locator("tfoot input").first)
    person.submit()

    with person.page.expect_response("**/api/draft"):
        person.page.locator("textarea").fill("half a thought")
    elsewhere = visit(f"{server.url}?id=7", "phone")
    expect(elsewhere.page.locator("textarea")).to_have_value("half a thought")
    elsewhere.submit()

    tables = tables_of(server)
    assert considered_just_red(tables["responses"])
    assert tables["boards"].query("event == 'open'")["row"].tolist()[:2] == [1, 2]
    assert tables["respondents"]["comment"].tolist() == ["half a thought"]


@on_both_stores
def test_double_clicks_lost_replies_and_a_second_tab_neither_lose_nor_double(serve, visit):
    server = serve(SINGLE)
    person = visit(f"{server.url}?id=7")
    tab = person.page
    tab.locator(".decide .consider").dblclick()
    expect(tab.locator("main:not([inert])")).to_have_attribute("data-page", "2")
    expect(tab.get_by_role("alert")).to_contain_text("was not counted")

    # The answer arrives, but its acknowledgement does not.
    tab.route("**/api/answer", lambda route: (route.fetch(), route.abort()), times=1)
    person.submit(".decide .reject")
    expect(tab.get_by_role("alert")).to_be_hidden()

    tab.context.set_offline(True)
    person.press(".decide .consider")
    expect(tab.get_by_role("alert")).to_contain_text("trying again")
    tab.context.set_offline(False)
    expect(tab.locator("main:not([inert])")).to_have_attribute("data-page", "4")

    second = visit(f"{server.url}?id=7", beside=person)
    person.submit(".decide .reject")
    second.submit(".decide .consider")
    expect(second.page.get_by_role("alert")).to_contain_text("already been answered")
    assert tables_of(server, everyone=True)["responses"]["considered"].tolist() == [1, 0, 1, 0]


def test_a_shared_browser_traps_nobody(serve, visit):
    server = serve(CONSENT + COMMENT)
    first = visit(server.url).go_to("questions")
    returning = visit(server.url, beside=first)
    returning.submit("text=Yes, carry on")
    assert returning.script == "questions"
    stranger = visit(server.url, beside=first)
    stranger.submit("text=No, start afresh")
    assert stranger.script == "consent"
    stranger.finish()
    assert stranger.reload().script == "end"
    assert stranger.open(server.url).script == "consent"
    assert tables_of(server)["respondents"]["status"].tolist() == ["active", "complete", "active"]


def test_questions_say_what_is_wrong_in_the_browsers_language(serve, visit):
    server = serve('languages = ["en", "de"]\n' + SCREENER)
    person = visit(server.url, locale="de-AT")
    assert (person.page.title(), person.page.get_attribute("html", "lang")) == ("Räder", "de")
    faults, age = person.page.locator(".fault"), person.page.locator("input[type=text]")
    for typed, fault in (("1.000", "einfache Zahl"), ("130", "höchstens 120")):
        age.fill(typed)
        person.press(".button.primary")
        expect(faults).to_contain_text(["Bitte beantworten", fault])
    age.fill("30,5")
    person.page.get_by_label("weekly").check()
    person.submit()
    assert tables_of(server)["respondents"][["language", "age"]].iloc[0].tolist() == ["de", 30.5]


def test_markup_in_the_study_and_in_answers_stays_text(serve, visit):
    markup = "<b id=planted>x</b> & {{7*7}}"
    survey = page("features", title=f"'{markup}'", text=f"'{markup}'") + CONSIDER + page("choice") + BOARD
    survey += questions("closing", f"id = 'typed', text = '{markup}', type = 'text'")
    products = (
        PRODUCTS.replace('"Red"', f"'{markup}'").replace('"Bike"', f"'{markup}'").replace('"Bikes"', f"'{markup}'")
    )
    server = serve(survey, products)
    person = visit(server.url)
    while person.script != "questions":
        assert markup in person.main.inner_text()
        assert person.page.locator("#planted").count() == 0
        person.take_page()
    person.page.locator("textarea").fill(f"</textarea>{markup}")
    expect(person.reload().page.locator("textarea")).to_have_value(f"</textarea>{markup}")
    assert person.page.locator("#planted").count() == 0
    assert "<b id" not in from_dashboard(server).raise_for_status().text


def test_the_end_leads_to_the_panel_but_a_preview_only_says_so(serve, visit):
    server = serve('redirects.complete = "http://127.0.0.1/done?id={panel_id}"\n' + CONSENT)
    assert "link does not work" in visit(server.url).main.inner_text()

    person = visit(f"{server.url}?id=a%26b")
    person.page.route("**/done?*", lambda route: route.abort())  # The address is checked, never followed.
    with person.page.expect_request("**/done?*") as leaving:
        person.press(".button.primary")
    assert leaving.value.url == "http://127.0.0.1/done?id=a%26b"

    preview = visit(server.preview_url).go_to("end")
    assert "would now go to http://127.0.0.1/done?id=" in preview.main.inner_text()
    assert preview.main.locator("a").count() == 0


def test_a_preview_sends_its_secret_in_no_address_and_stays_a_preview(serve, visit):
    server = serve("languages = ['en', 'de']\nconditions = { a = {}, b = {} }\n" + CONSENT + COMMENT)
    person, sent = visit(server.dashboard_url), []
    tab = person.page
    tab.on("request", lambda request: sent.append(request.url.partition("#")[0] + request.headers.get("referer", "")))
    tab.get_by_role("link", name="Preview", exact=True).last.click()
    expect(person.main).to_have_attribute("data-script", "consent")
    assert person.go_to("questions").reload().script == "questions"
    assert person.go_to("end").reload().script == "end"
    tab.goto(f"{server.preview_url}&condition=a&lang=de")
    expect(person.main).to_have_attribute("data-script", "consent")
    previews = tables_of(server, preview=True)["respondents"]
    assert previews[["condition", "language"]].to_numpy().tolist() == [["b", "en"], ["a", "de"]]
    assert tables_of(server) == {}
    assert sent
    assert server.flow.secrets["preview"] not in "".join(sent)


@pytest.mark.parametrize("template", ["gps", "electronics"])
def test_each_page_of_a_template_fits_both_screens(tmp_path, visit, template):
    study = init_study(tmp_path / template, template)
    study.write_text(study.read_text("utf-8").replace("\n[survey]\n", "\n[survey]\nany_device = true\n"), "utf-8")
    with serve_study(study, port=0) as server:
        visitor = Visitor(server, id="7", language="de")
        people = [visit(f"{server.url}?id=7", device) for device in ("desktop", "phone")]
        drawn = {"consent"}
        while visitor.view["status"] == "active":
            if visitor.answer().get("script") not in drawn:
                drawn.add(visitor.view["script"])
                for person in people:
                    person.reload().look()
        assert [person.errors for person in people] == [[], []]
        assert len(drawn) >= 7
