"""Screening, quotas, conditions, redirects and previews."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, urlsplit

import pytest
from survey.fieldwork import (
    ATTENTION,
    COMMENT,
    CONSENT,
    ONE_BROWSER,
    SCREENER,
    Visitor,
    let_time_pass,
    on_both_stores,
    page,
    refusal_of,
    tables_of,
)

from shortlist.survey.admission import ABANDONED_AFTER_SECONDS

ENDINGS = ("complete", "screened_out", "over_quota", "poor_quality")
REDIRECTS = "".join(
    f'redirects.{end} = "https://panel.example/{end}?id={{panel_id}}&n={{respondent}}"\n' for end in ENDINGS
)
CONDITIONS = "conditions = { a = {}, b = {}, c = { weight = 2 } }\n"


def test_each_ending_has_its_redirect(serve):
    server = serve(REDIRECTS + "quotas.all.limit = 1\n" + CONSENT + SCREENER + ATTENTION)
    endings = [
        Visitor(server, id="p").answer({"agreed": False}),
        Visitor(server, id="q", browser=ONE_BROWSER).go_to("screener").reply(rides="never", age=30),
        Visitor(server, id="r").go_to("screener").reply(rides="daily", age=17),
        Visitor(server, id="s").go_to("attention").reply(check="a"),
        Visitor(server, id="t").finish(),
        Visitor(server, id="u").finish(),
    ]
    assert [view["redirect"].removeprefix("https://panel.example/") for view in endings] == [
        "screened_out?id=p&n=1",
        "screened_out?id=q&n=2",
        "screened_out?id=r&n=3",
        "poor_quality?id=s&n=4",
        "complete?id=t&n=5",
        "over_quota?id=u&n=6",
    ]
    assert Visitor(server, id="q", browser=ONE_BROWSER).view["status"] == "screened_out"


def test_a_panel_id_stays_one_value_in_the_redirect(serve):
    panel_id = "a&n=9#x/ü %20?"
    address = urlsplit(Visitor(serve(REDIRECTS + CONSENT), id=panel_id).finish()["redirect"])
    assert (address.netloc, address.path, address.fragment) == ("panel.example", "/complete", "")
    assert parse_qs(address.query) == {"id": [panel_id], "n": ["1"]}


def test_a_panel_study_refuses_links_without_a_usable_id(serve):
    server = serve('panel_parameter = "PID"\n' + REDIRECTS + CONSENT)
    for link in ({}, {"id": "x"}, {"PID": " "}, {"PID": "{{%PID%}}"}, {"PID": "x" * 201}, {"PID": "a\nb"}):
        assert refusal_of(server, **link)[0] == 400
    assert Visitor(server, PID="x").view["task"] == "consent"


def test_finishing_too_fast_is_poor_quality(serve):
    server = serve("min_seconds = 5000\n" + CONSENT)
    slow = Visitor(server)
    let_time_pass(server, 5000)
    assert (slow.finish()["status"], Visitor(server).finish()["status"]) == ("complete", "poor_quality")


@on_both_stores
def test_a_rush_on_two_instances_fills_a_quota_exactly(serve):
    quota = 'quotas.keen = { limit = 3, question = "rides", options = "daily" }\n'
    servers = [serve(quota + SCREENER + COMMENT) for _ in range(2)]

    def take(number):
        visitor = Visitor(servers[number % 2])
        admitted = visitor.reply(rides="daily" if number < 12 else "weekly", age=30)["status"]
        return admitted, visitor.finish()["status"]

    with ThreadPoolExecutor(8) as pool:
        outcomes = list(pool.map(take, range(16)))
    assert Counter(outcomes[:12]) == {("active", "complete"): 3, ("over_quota", "over_quota"): 9}
    assert set(outcomes[12:]) == {("active", "complete")}


@on_both_stores
def test_someone_who_has_left_gives_up_their_place(serve):
    server = serve("quotas.all.limit = 1\n" + COMMENT)
    holder = Visitor(server)
    assert Visitor(server).view["status"] == "over_quota"
    let_time_pass(server, ABANDONED_AFTER_SECONDS + 1)
    assert Visitor(server).finish()["status"] == "complete"
    assert holder.finish()["status"] == "over_quota"


@on_both_stores
@pytest.mark.parametrize("first_request", ["answer", "reload", "draft"])
def test_someone_who_returns_never_takes_the_place_of_one_at_work(serve, first_request):
    server = serve("quotas.all.limit = 1\n" + COMMENT)
    lapsed = Visitor(server)
    let_time_pass(server)
    working = Visitor(server)
    draft = {"page": 1, "revision": 1, "answer": lapsed.played()}
    returning = {"answer": lapsed.answer, "reload": lapsed.start, "draft": lambda: lapsed.post("draft", draft).json()}
    assert returning[first_request]()["status"] == "over_quota"
    assert working.finish()["status"] == "complete"
    assert lapsed.send(draft["answer"], 1).json()["status"] == "over_quota"


def test_someone_who_returns_to_a_free_place_holds_it_again(serve):
    server = serve("quotas.all.limit = 1\n" + COMMENT)
    lapsed = Visitor(server)
    for silence in (ABANDONED_AFTER_SECONDS - 30, ABANDONED_AFTER_SECONDS + 1):
        let_time_pass(server, silence)
        assert lapsed.start()["status"] == "active"
        assert Visitor(server).view["status"] == "over_quota"
    assert lapsed.finish()["status"] == "complete"


@on_both_stores
def test_conditions_are_balanced_among_those_who_qualify(serve):
    survey = CONDITIONS + SCREENER + page("instructions", text='"Only for a"', conditions='"a"') + COMMENT
    servers = [serve(survey) for _ in range(2)]

    def take(number):
        return Visitor(servers[number % 2]).reply(rides="daily" if number % 3 else "never", age=30).get("task")

    with ThreadPoolExecutor(6) as pool:
        next_pages = Counter(pool.map(take, range(36)))
    people = tables_of(servers[0])["respondents"]
    assert people["condition"].value_counts().to_dict() == {"a": 6, "b": 6, "c": 12}
    assert next_pages == {None: 12, "instructions": 6, "closing": 18}


def test_the_order_of_conditions_changes_from_block_to_block(serve):
    server = serve(CONDITIONS + COMMENT)
    for _ in range(24):
        Visitor(server)
    blocks = {tuple(block) for block in tables_of(server)["respondents"]["condition"].to_numpy().reshape(6, 4)}
    assert len(blocks) > 2
    assert {tuple(sorted(block)) for block in blocks} == {("a", "b", "c", "c")}


@on_both_stores
def test_previews_stay_apart(serve):
    server = serve(CONDITIONS + "quotas.all.limit = 1\n" + COMMENT)
    key = server.flow.secrets["preview"]
    for _ in range(2):
        assert Visitor(server, preview=key, condition="b", id="x").reply(comment="trial")["status"] == "complete"
    assert Visitor(server, id="x", condition="ignored").reply(comment="real")["status"] == "complete"
    assert tables_of(server)["respondents"]["comment"].tolist() == ["real"]
    previews = tables_of(server, preview=True)["respondents"]
    assert previews[["comment", "condition"]].to_numpy().tolist() == [["trial", "b"]] * 2
    assert refusal_of(server, preview="guess") == (400, "The preview link is not this study's.")
    assert "names a condition" in refusal_of(server, preview=key, condition="z")[1]
