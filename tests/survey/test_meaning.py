"""What is stored is what the person meant, however they move a mouse, a finger or the keyboard's focus."""

import pytest
from playwright.sync_api import expect
from survey.fieldwork import BOARD, COMMENT, CONSENT, CONSIDER, PRODUCTS, Visitor, page, tables_of

WIDE_SHOP = "product,colour,frame,gears,price\n" + "".join(f"P{n},red,steel,3,{400 + n}\n" for n in range(12))
RANKING = page("ranking", of='"consideration"')


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def marked(person):
    return person.page.locator(".tile.consider span, .tile.reject span")


@pytest.fixture
def wide_board(serve, tmp_path):
    (tmp_path / "wide.csv").write_text(WIDE_SHOP)
    return lambda **keys: serve(page("board", catalogue='"shop"', **keys), PRODUCTS.replace("shop.csv", "wide.csv"))


def test_a_button_acts_on_the_product_that_was_being_read(serve, visit):
    person = visit(serve(CONSIDER).url)
    tab, heading, tiles = person.page, person.page.locator(".product h2"), person.page.locator(".tile")
    tiles.nth(1).hover()
    expect(heading).to_have_text("Bike 2")
    # The way to the buttons leads over two other tiles, and the hand hesitates on one.
    tab.mouse.move(*centre(tiles.nth(2)), steps=4)
    person.glance()
    tab.mouse.move(tiles.nth(3).bounding_box()["x"] + 90, centre(tiles.nth(3))[1], steps=12)
    person.glance()
    person.press(".decide .consider")
    expect(marked(person)).to_have_text(["2"])

    tiles.nth(0).focus()
    tab.keyboard.press("ArrowDown")
    tab.keyboard.press("Tab")
    expect(heading).to_have_text("Bike 5")
    tab.keyboard.press("Space")
    expect(marked(person)).to_have_text(["2", "5"])
    # Neither the list nor the pool changes the product as the focus passes through.
    for key in ["Tab"] * 5 + ["Shift+Tab"] * 6:
        tab.keyboard.press(key)
    expect(tiles.nth(5)).to_be_focused()
    expect(heading).to_have_text("Bike 6")


def test_reject_only_shows_what_has_been_seen_and_requires_all(serve, visit):
    server = serve(page("consideration", format='"reject-only"'))
    person = visit(server.url)
    tab = person.page
    person.press(".decide .reject")
    expect(tab.get_by_role("status")).to_have_text("2 of 6 seen")
    expect(person.reload().page.locator(".tile.unseen span")).to_have_text(["4", "5", "6"])
    person.press(".button.primary")
    expect(tab.get_by_role("alert")).to_contain_text("look at every product")
    expect(tab.locator(".product h2")).to_have_text("Bike 4")
    for _ in range(2):
        person.press("text=Next product")
        person.glance()
    person.press("text=Next product")
    expect(tab.locator(".button.primary")).to_be_focused()
    person.submit()
    assert tables_of(server)["responses"]["considered"].tolist() == [0, 1, 1, 1, 1, 1]


def test_a_product_that_only_flashed_by_is_no_answer(serve, visit):
    server = serve(page("consideration", format='"reject-only"', see_all="false"))
    person = visit(server.url)
    expect(person.page.get_by_role("status")).to_have_text("1 of 6 seen")
    person.page.locator(".tile").evaluate_all("tiles => tiles.forEach(tile => tile.focus())")
    person.page.locator(".decide .reject").click()
    expect(person.page.get_by_role("status")).to_have_text("3 of 6 seen")
    person.submit()
    assert tables_of(server)["responses"]["considered"].tolist() == [1, 1, 0]


def test_a_click_that_does_not_count_says_so(serve, visit):
    person = visit(serve(CONSIDER).url)
    person.page.locator(".decide .consider").dblclick()
    expect(person.page.get_by_role("alert")).to_contain_text("was not counted")
    expect(marked(person)).to_have_text(["1"])
    person.glance()
    person.press(".decide .consider")
    expect(marked(person)).to_have_text(["1", "2"])
    expect(person.page.get_by_role("alert")).to_be_hidden()


def test_marks_made_offline_arrive_and_a_second_tab_loses_none(serve, visit):
    server = serve("any_device = true\n" + CONSIDER)
    first = visit(f"{server.url}?id=7")
    second = visit(f"{server.url}?id=7", beside=first)
    first.page.context.set_offline(True)
    with first.page.expect_event("requestfailed"):
        first.press(".decide .consider")
    with first.page.expect_response("**/api/draft"):
        first.page.context.set_offline(False)
    assert Visitor(server, id="7").view["draft"]["marks"] == [True] + [None] * 5

    expect(marked(second)).to_have_text(["1"])
    second.press(second.page.locator(".tile").nth(4))
    second.press(".decide .reject")
    expect(marked(first)).to_have_text(["1", "5"])
    first.press(".decide .reject")
    expect(marked(second.reload())).to_have_text(["1", "2", "5"])


def test_enter_moves_to_the_next_puzzle(serve, visit):
    server = serve(page("distractor", puzzles=2))
    person = visit(server.url)
    fields = person.page.locator("input")
    fields.first.fill("1")
    fields.first.press("Enter")
    expect(fields.last).to_be_focused()
    assert not person.main.evaluate("main => main.inert")
    fields.last.press("Enter")
    expect(person.main).to_have_attribute("data-script", "end")


def test_a_second_tap_keeps_a_cell_opening_and_a_swipe_ends_the_look(wide_board, visit):
    server = wide_board(delay_ms=600)
    person = visit(server.url, "phone")
    cell = person.page.get_by_role("gridcell").first
    assert set(person.page.get_by_role("gridcell").all_inner_texts()) == {""}
    cell.tap()
    expect(cell).to_have_text("Opening…")
    cell.tap()
    expect(cell).to_have_class("open")
    person.page.locator(".board").evaluate("board => board.scrollBy(90, 0)")  # Under the rows' labels.
    expect(cell).to_have_class("")
    person.press(person.page.locator("tfoot input").nth(2))
    person.submit()
    events = tables_of(server)["boards"]
    assert events["event"].tolist() == ["open", "close", "choose"]
    assert events["shown_ms"][0] < events["time_ms"][1] < events["time_ms"][2]


def test_arrow_keys_choose_nothing_on_their_way(serve, visit):
    server = serve(BOARD)
    person = visit(server.url, "keyboard")
    person.page.locator("tfoot input").first.focus()
    for key in ("ArrowRight", "ArrowRight", "Space", "ArrowLeft", "ArrowLeft", "Enter"):
        person.page.keyboard.press(key)
    expect(person.page.locator("input:checked")).to_have_count(1)
    person.submit()
    assert tables_of(server)["boards"].query("event == 'choose'")["column"].tolist() == [3, 1]


def test_hidden_columns_have_a_hint_at_any_width(wide_board, visit):
    tab = visit(wide_board().url).page
    for width, is_cut_off in ((981, True), (1400, False), (1200, True)):
        tab.set_viewport_size({"width": width, "height": 800})
        expect(tab.get_by_text("see all 12 products")).to_be_visible(visible=is_cut_off)


@pytest.mark.parametrize("device", ["desktop", "phone"])
def test_a_ranking_keeps_the_names_and_can_be_reordered(serve, visit, device):
    server = serve("any_device = true\n" + CONSIDER + RANKING)
    visitor = Visitor(server, id="7")
    reds = [product["levels"][0] == "red" for product in visitor.view["products"]]
    visitor.answer({"marks": reds})
    person = visit(f"{server.url}?id=7", device)
    tab, rows = person.page, person.page.locator(".ranked > .card")
    assert "colour: Red" in tab.locator(".common").inner_text()
    assert "Red" not in tab.locator(".unranked").inner_text()
    person.press(".button.primary")
    expect(tab.get_by_role("alert")).to_contain_text("put 3 products in order")

    a, b, c = (number for number, is_red in enumerate(reds, 1) if is_red)
    for number in (a, b, c):
        person.press(tab.locator(".card", has_text=f"Bike {number}").locator(".pick"))
        person.glance()
    person.press(tab.get_by_label(f"Move up: Bike {b}"))
    expect(rows.locator("h3")).to_have_text([f"{place}Bike {n}" for place, n in enumerate((b, a, c), 1)])
    (x, start), end = centre(rows.last.locator(".place")), rows.first.bounding_box()["y"]
    if device == "phone":
        touch = tab.context.new_cdp_session(tab)
        for kind, y in (("Start", start), ("Move", (start + 2 * end) / 3), ("Move", end), ("End", None)):
            touch.send(
                "Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": [{"x": x, "y": y}] * bool(y)}
            )
    else:
        tab.mouse.move(x, start)
        tab.mouse.down()
        tab.mouse.move(x, end, steps=5)
        tab.mouse.up()
    expect(rows.first).to_contain_text(f"Bike {c}")
    person.reload().press(tab.get_by_label(f"Put back: Bike {b}"))
    person.take_page()
    assert (tables_of(server)["responses"].dropna(subset="rank").sort_values("rank").index + 1).tolist() == [c, a, b]


def test_on_a_phone_browsing_starts_with_the_product_and_its_buttons(serve, visit):
    tab = visit(serve(CONSIDER).url, "phone").page
    expect(tab.locator(".decide .consider")).to_be_in_viewport(ratio=1)
    assert tab.locator(".decide").bounding_box()["y"] < tab.locator(".tiles").bounding_box()["y"]


def test_the_frame_has_a_language_switch_a_logo_and_a_privacy_link(serve, visit):
    privacy = "privacy_url = { en = 'https://example.org/en', de = 'https://example.org/de' }\n"
    server = serve("languages = ['en', 'de']\nlogo = 'bike.svg'\n" + privacy + CONSENT + COMMENT)
    person = visit(server.url, "phone").go_to("questions")
    tab = person.page
    assert tab.locator("header img").evaluate("logo => logo.decode().then(() => logo.naturalWidth)") > 0
    tab.locator("textarea").fill("halb")
    tab.get_by_label("Language").select_option(label="Deutsch")
    expect(tab.get_by_role("link", name="Datenschutzhinweise")).to_have_attribute("href", "https://example.org/de")
    expect(person.reload().page.locator("h1")).to_have_text("Einige Fragen")
    person.submit()
    tables = tables_of(server)
    assert tables["pages"]["language"].tolist() == ["en", "de"]
    assert tables["respondents"][["language", "comment"]].iloc[0].tolist() == ["de", "halb"]


def test_a_slow_server_is_announced(serve, visit):
    person, held = visit(serve(CONSENT).url), []
    person.page.route("**/api/answer", lambda route: held.append(route))
    person.press(".button.primary")
    expect(person.page.get_by_role("alert")).to_contain_text("taking longer than usual")
    held[0].continue_()
    expect(person.main).to_have_attribute("data-script", "end")
    expect(person.page.get_by_role("alert")).to_be_hidden()


def test_a_second_browser_with_only_the_id_sees_nothing(serve, visit):
    link = serve(CONSENT + COMMENT).url + "?id=7"
    owner = visit(link).go_to("questions")
    stranger = visit(link)
    assert "open in another browser" in stranger.main.inner_text()
    visit(link, beside=owner).finish()
    assert "This link has been used" in stranger.reload().main.inner_text()
