from dataclasses import replace

import numpy as np
import pytest

from shortlist.data.panel import Panel
from shortlist.runtime.errors import ShortlistError
from shortlist.synthetic.panels import synthesize
from shortlist.validation.scores import relative_hit_rate, score


def grid(*answers):
    profiles = synthesize(respondents=1, answers=len(answers[0]), holdout=0).panel.tasks.profiles
    return Panel.from_grid(profiles, np.array(answers, bool))


def test_the_papers_relative_hit_rate():
    assert relative_hit_rate(0.819, 0.653) == pytest.approx(0.478, abs=5e-4)


def test_a_small_case_worked_by_hand():
    scored, fitted = grid([1, 0, 0, 0], [0, 0, 0, 0]), grid([1, 1, 0, 0], [1, 0, 0, 0])
    scores = score(scored, [0.9, 0.6, 0.2, 0.2, 0.2, 0.2, 0.2, 0.2], fitted)
    null = (0.5 + 0.75) / 2
    assert scores["hit_rate"] == 7 / 8
    assert scores.table.loc["hit_rate", ["random", "nothing"]].tolist() == [null, 7 / 8]
    assert scores["relative_hit_rate"] == pytest.approx((7 / 8 - null) / (1 - null))
    assert scores["log_loss"] == pytest.approx(-np.log(0.9 * 0.4 * 0.8**6) / 8)
    assert scores["calibration_error"] == pytest.approx((0.1 + 0.6 + 6 * 0.2) / 8)
    assert scores["kl_percent"] == pytest.approx(38.37, abs=0.01)
    assert scores.kl_left_out == 1
    assert scores.per_respondent[["hit_rate", "predicted_size", "observed_size"]].values.tolist() == [
        [0.75, 2, 1],
        [1, 0, 0],
    ]


def test_a_tie_counts_as_a_share_of_a_hit():
    panel = synthesize(respondents=1, answers=3, holdout=0, alternatives=3, none=True).panel
    panel = replace(panel, chosen=np.array([0, 1, 0, 0, 0, 0, 1, 0, 0], bool))
    probabilities = [0.4, 0.4, 0.1, 0.25, 0.25, 0.25, 0.1, 0.4, 0.4]
    assert score(panel, probabilities)["hit_rate"] == pytest.approx((1 / 2 + 1 / 4 + 0) / 3)


def test_without_calibration_answers_the_null_never_sees_the_answer_that_it_guesses():
    assert score(grid([1, 0]), [0.5, 0.5]).table.loc["hit_rate", "random"] == 0


def test_the_random_null_is_what_guessing_scores():
    panel = synthesize(respondents=3000).panel
    fitted, scored = panel.calibration(), panel.validation()
    rates = fitted.chosen.reshape(3000, -1).mean(axis=1)[scored.tasks.person]
    table = score(scored, np.random.default_rng(0).random(len(rates)) < rates, fitted).table
    for measure, tolerance in {"hit_rate": 0.005, "kl_percent": 0.2, "kl_percent_pooled": 0.1}.items():
        assert table.loc[measure, "value"] == pytest.approx(table.loc[measure, "random"], abs=tolerance)


def test_intervals_cover_the_populations_scores():
    simulation = synthesize("mixed", respondents=8000, attributes=6, answers=8, holdout=16)
    panel = simulation.panel.take_tasks(np.random.default_rng(0).random(8000 * 24) < 0.8)

    def scores_of(part, people):
        scored = part.validation()
        return score(scored, probabilities[np.isin(person, people)], part.calibration()).table

    probabilities, person = simulation.people.probabilities(panel.validation().tasks), panel.validation().tasks.person
    measures = ["hit_rate", "relative_hit_rate", "kl_percent", "kl_percent_pooled", "log_loss"]
    truth = scores_of(panel, np.arange(8000)).loc[measures, "value"]
    covered = []
    for group in range(100):
        keep = np.arange(8000) % 100 == group
        table = scores_of(panel.take_people(keep), np.flatnonzero(keep)).loc[measures]
        covered.append((table["low"] <= truth) & (truth <= table["high"]))
    assert np.mean(covered, axis=0).min() >= 0.88
    assert np.mean(covered) <= 0.98


def test_choices_are_scored_per_task_with_none_as_an_option():
    simulation = synthesize("additive", respondents=40, alternatives=3, none=True)
    panel = simulation.panel
    rows = simulation.people.probabilities(panel.tasks)
    options = np.column_stack([rows.reshape(-1, 3), 1 - rows.reshape(-1, 3).sum(axis=1)])
    answer = np.where(panel.picked < 0, 3, panel.picked % 3)
    log_loss = -np.log(options[np.arange(len(answer)), answer]).mean()
    scores = score(panel, rows)
    assert scores["hit_rate"] == pytest.approx((options.argmax(axis=1) == answer).mean())
    assert scores["log_loss"] == pytest.approx(log_loss)
    assert scores["kl_percent"] == pytest.approx(100 * (1 - log_loss / np.log(4)))
    assert scores.table.loc["hit_rate", ["random", "nothing"]].tolist() == pytest.approx([0.25, (answer == 3).mean()])


@pytest.mark.filterwarnings("error")
def test_degenerate_samples_score_without_warnings():
    perfect = score(grid([0, 0, 0]), [0, 0, 0], grid([0, 0])).table.loc["hit_rate"]
    assert perfect[["value", "low", "high"]].tolist() == pytest.approx([1, 0.2924, 1], abs=1e-4)
    two = grid([1, 0], [1, 1])
    scores = score(two.take_tasks(two.tasks.person == 0), [0, 1])
    assert np.isfinite(scores["log_loss"])
    assert scores.n_people == 1
    assert np.isnan(scores.per_respondent["hit_rate"][1])


@pytest.mark.parametrize(
    ("probabilities", "message"),
    [([0.5], "one probability per row"), ([0.5, 2], "from 0 to 1"), ([0, np.nan], "0 to 1")],
)
def test_bad_probabilities_are_refused(probabilities, message):
    with pytest.raises(ShortlistError, match=message):
        score(grid([1, 0]), probabilities)


def test_no_answers_and_another_samples_calibration_are_refused():
    with pytest.raises(ShortlistError, match="no answers to score"):
        score(grid([1, 0]).validation(), [])
    with pytest.raises(ShortlistError, match="same respondents"):
        score(grid([1, 0]), [0.5, 0.5], grid([1, 0], [0, 0]))
