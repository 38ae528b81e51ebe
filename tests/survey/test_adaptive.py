"""The adaptive format, as the survey serves it."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from survey.browsing import DEVICES, Person
from survey.fieldwork import CONSIDER, PRODUCTS, Visitor, on_both_stores, page, tables_of

from shortlist.design.adaptive import Interviewer
from shortlist.models.bayes.estimators import HBDOC
from shortlist.models.core.store import save_fit
from shortlist.readers.answers import read
from shortlist.runtime.errors import ShortlistError

ADAPTIVE = 'conditions.asked.format = "adaptive"\n'
VALIDATION = page("consideration", "validation", round='"validation"')
ATTRIBUTES = ["colour", "frame", "gears", "price"]


@on_both_stores
def test_adaptive_profiles_are_new_allowed_and_never_the_validation_ones(serve):
    products = 'prohibited = "frame = bamboo AND gears = 21"\n' + PRODUCTS
    server = serve(ADAPTIVE + page("consideration", adaptive="{ questions = 9 }") + VALIDATION, products)
    for number in range(3):
        Visitor(server, number, id=str(number)).finish()
    responses = tables_of(server)["responses"]
    assert responses.groupby(["respondent", "holdout"]).size().tolist() == [9, 4] * 3
    assert not responses.duplicated(["respondent", *ATTRIBUTES]).any()
    assert len(responses.query("holdout == 1").drop_duplicates(ATTRIBUTES)) == 4
    assert responses.query("frame == 'bamboo' and gears == '21'").empty
    assert len(read(responses).tasks) == 39


@on_both_stores
def test_racing_tabs_get_the_same_next_question(serve):
    visitor = Visitor(serve(ADAPTIVE + CONSIDER))
    with ThreadPoolExecutor(4) as pool:
        views = list(pool.map(lambda _: visitor.send({"marks": [True]}).json(), range(4)))
    assert views == [views[0]] * 4
    assert (views[0]["number"], views[0]["products"]) == (2, visitor.start()["products"])


def test_the_prior_learns_from_the_calibration_answers_of_real_completions(serve, monkeypatch):
    learned, refresh = [], Interviewer.refreshed
    monkeypatch.setattr(Interviewer, "refreshed", lambda self, panel: learned.append(panel) or refresh(self, panel))
    server = serve(ADAPTIVE + "conditions.fixed = {}\n" + CONSIDER + VALIDATION)
    interviews = server.flow.interviews
    learned.clear()
    Visitor(server, preview=server.flow.secrets["preview"]).finish()
    Visitor(server).go_to("validation")
    for number in range(11):
        Visitor(server, number).finish()
        interviews.wait()
    assert [(panel.n_people, len(panel.tasks)) for panel in learned] == [(10, 60)]
    assert interviews._current["consideration"] is not interviews._first["consideration"]


def test_an_earlier_fit_lets_the_interview_stop_early(serve, tmp_path):
    def wants_red(visitor):
        while visitor.view["status"] == "active":
            visitor.answer({"marks": [product["levels"][0] == "red" for product in visitor.view["products"]]})

    earlier = serve(CONSIDER)
    for _ in range(12):
        wants_red(Visitor(earlier))
    panel = read(tables_of(earlier)["responses"], study=tmp_path / "study.toml")
    settings = '{ questions = 18, stop_at = 0.1, prior = "earlier.zip" }'
    survey = CONSIDER + page("consideration", "again", format='"adaptive"', adaptive=settings, conditions='"b"')
    survey = "conditions = { a.weight = 0, b = {} }\n" + survey.replace(CONSIDER, CONSIDER + 'conditions = "a"\n')
    with pytest.raises(ShortlistError, match=r"no file 'earlier\.zip'"):
        serve(survey)
    save_fit(HBDOC(chains=2, warmup=50, sweeps=50, max_sweeps=50).fit(panel), tmp_path / "earlier.zip")
    server = serve(survey)
    wants_red(Visitor(server))
    assert 6 <= len(tables_of(server)["responses"].query("condition == 'b'")) < 18


@pytest.mark.parametrize("device", ["desktop", "phone"])
def test_the_adaptive_format_in_a_browser(serve, browser, tmp_path, device):
    server = serve(ADAPTIVE + page("consideration", adaptive="{ questions = 4 }"))
    with browser.new_context(**DEVICES[device]) as context:
        person = Person(context, device, screenshots=tmp_path).open(server.url)
        assert "1 of at most 4" in person.main.inner_text()
        person.finish()
    responses = tables_of(server)["responses"]
    assert responses["profile"].tolist() == ["A1", "A2", "A3", "A4"]
    assert (responses["considered"] == (responses["colour"] == "red")).all()
