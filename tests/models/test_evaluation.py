from dataclasses import dataclass, replace

import numpy as np
import pytest

from shortlist.data.frames import long_table
from shortlist.models.base import Model, Predictor
from shortlist.models.core import evaluation as evaluating
from shortlist.models.core.evaluation import evaluate, validate
from shortlist.models.doc.given import GivenRule
from shortlist.rules.parser import parse_rule
from shortlist.runtime.errors import ShortlistError
from shortlist.synthetic.panels import synthesize


def questions(tasks):
    """A number for each pair of respondent and profile."""
    return tasks.row_person * 2**16 + tasks.profiles.codes[tasks.row_profile] @ 2 ** np.arange(16)


@dataclass(frozen=True, eq=False)
class Memory(Predictor):
    """Says 1 to a question that it was fitted on, and otherwise a number that identifies the question."""

    seen: np.ndarray

    def draws(self, tasks, count):
        return np.where(np.isin(questions(tasks), self.seen), 1, questions(tasks) / 2**30)[None]


class Memorizer(Model):
    name = "memorizer"
    accepts = ("consideration", "choice")

    def _fit(self, data):
        return self._result(data, Memory(questions(data.tasks)), {})


@pytest.mark.parametrize(
    "design", [{"holdout": 4}, {"holdout": 0}, {"holdout": 0, "alternatives": 3, "personal": True}]
)
def test_each_scored_row_gets_its_own_prediction_from_a_fit_that_never_saw_it(design):
    data = synthesize(respondents=7, answers=9, **design).panel
    evaluation = evaluate(Memorizer(), data)
    assert np.array_equal(evaluation.probabilities * 2**30, questions(evaluation.scored.tasks))
    assert np.array_equal(evaluation.fit.predictor.seen, questions(data.tasks))
    assert len(evaluation.scored.tasks) == 7 * (design["holdout"] or 9)
    assert ("cross-validation" in evaluation.description) == (not design["holdout"])


def test_a_large_sample_is_cross_validated_in_part_and_says_so(monkeypatch):
    monkeypatch.setattr(evaluating, "MOST_CROSS_VALIDATED", 5)
    evaluation = evaluate(GivenRule("x1 = a"), synthesize(respondents=20, holdout=0).panel)
    assert len(evaluation.fit.rules) == 20
    assert "a random 5 of the respondents" in evaluation.description
    assert np.array_equal(
        evaluation.rule_passes, evaluation.scored.tasks.profiles.codes[evaluation.scored.tasks.row_profile, 0] == 0
    )


def test_the_readable_rules_own_hit_rate_stands_beside_the_models():
    data = synthesize(respondents=20).panel
    held_out = data.validation()
    passes = parse_rule("x2 = b").matches(held_out.tasks.profiles)[held_out.tasks.row_profile]
    table = evaluate(GivenRule("x2 = b"), long_table(data)).score_table().set_index("model")
    assert table.index.tolist() == ["given-rule", "readable rules", "random", "predict nothing"]
    assert table.loc["readable rules", "hit_rate"] == pytest.approx((passes == held_out.chosen).mean())


def test_a_model_of_choices_reads_ranks_as_choices():
    class Chooser(Memorizer):
        accepts = ("choice",)

    data = synthesize(respondents=10).panel
    with pytest.raises(ShortlistError, match="needs choice answers"):
        evaluate(Chooser(), data)
    ranked = replace(data, ranks=data.chosen * np.arange(1, len(data.chosen) + 1))
    assert evaluate(Chooser(), ranked).data.screening is ranked


def test_too_few_answers_to_fit_are_refused():
    data = synthesize(respondents=5, answers=1, holdout=0).panel
    with pytest.raises(ShortlistError, match="too few answers"):
        evaluate(Memorizer(), data)
    with pytest.raises(ShortlistError, match="Every answer is held out"):
        evaluate(Memorizer(), replace(data, holdout=~data.holdout))


def test_scored_fits_go_through_one_method_and_validation_alone_makes_no_other():
    calls = []

    class Thrifty(Memorizer):
        def _fit(self, data):
            calls.append("final")
            return super()._fit(data)

        def _fit_to_score(self, data):
            calls.append("scored")
            return super()._fit(data)

    for holdout, fits in ((4, 1), (0, 5)):
        data = synthesize(respondents=7, answers=10, holdout=holdout).panel
        for run, final in ((validate, 0), (evaluate, 1)):
            calls.clear()
            run(Thrifty(), data)
            assert sorted(calls) == ["final"] * final + ["scored"] * fits


@pytest.mark.parametrize(("holdout", "most"), [(3, 100), (0, 100), (0, 4)])
def test_a_joint_fits_consideration_answers_are_scored_by_a_fit_that_never_saw_them(holdout, most, monkeypatch):
    class Joint(Memorizer):
        def _fit(self, data):
            seen = questions(data.screening.tasks)
            return self._result(data, Memory(seen), kinds=("choice", "consideration"))

    monkeypatch.setattr(evaluating, "MOST_CROSS_VALIDATED", most)
    screening = synthesize(respondents=7, answers=9, holdout=4).panel
    choices = synthesize(respondents=7, answers=9, holdout=holdout, alternatives=3).panel
    evaluation = evaluate(Joint(), replace(choices, screening=screening))
    assert np.nanmax(evaluation.screening_probabilities) < 1
    assert evaluation.screening_scores.n_answers == 4 * min(most, 7)
    assert (evaluation.fit.probabilities(screening.tasks) == 1).all()


@pytest.mark.parametrize("none", [True, False])
def test_choices_tell_of_consideration_only_against_a_none_option(none):
    class Eager(Memorizer):
        def _fit(self, data):
            return self._result(data, Memory(np.zeros(0)), kinds=("choice", "consideration"))

    fit = Eager().fit(synthesize(respondents=3, alternatives=2, none=none).panel)
    assert ("consideration" in fit.kinds) == none
