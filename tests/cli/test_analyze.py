import io
import sys
from contextlib import redirect_stderr, redirect_stdout
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

from shortlist.cli.main import main
from shortlist.data.frames import long_table
from shortlist.jobs.run_folder import category_folders, open_evaluation, open_run, run_categories
from shortlist.models.doc.given import GivenRule
from shortlist.runtime.errors import ShortlistError
from shortlist.synthetic.panels import synthesize

DOCMP = ("--model", "docmp", "--set", "max_pattern_size=2", "--set", "pattern_penalty=2", "--set", "solver=greedy")
BRIEFLY = ("--set", "warmup=20", "--set", "sweeps=20", "--set", "max_sweeps=20")
RULE = ("--rule", "x1 = a")


def shortlist(*arguments, code=0):
    """Run the command, check its exit code, and return all that it printed."""
    printed = io.StringIO()
    with (
        patch.object(sys, "argv", ["shortlist", *map(str, arguments)]),
        redirect_stdout(printed),
        redirect_stderr(printed),
        pytest.raises(SystemExit) as ending,
    ):
        main()
    assert ending.value.code == code, printed.getvalue()
    return printed.getvalue()


def table_of(**design):
    return long_table(synthesize(**{"respondents": 20, "attributes": 6, "answers": 20, "holdout": 6} | design).panel)


def saved(table, path):
    table.to_csv(path, index=False)
    return path


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    return saved(table_of(), tmp_path_factory.mktemp("data") / "answers.csv")


@pytest.fixture(scope="module")
def run(answers):
    shortlist("analyze", answers, *DOCMP, "--out", answers.parent / "run")
    return answers.parent / "run"


def test_the_scores_are_those_of_the_predictions(answers, run):
    rows = pd.read_csv(run / "predictions.csv").merge(pd.read_csv(answers), validate="1:1")
    scores = pd.read_csv(run / "scores.csv").iloc[0]
    assert len(rows) == rows["holdout"].sum() == 120
    assert scores["hit_rate"] == pytest.approx((rows["predicted"] == rows["considered"]).mean())
    assert scores["log_loss"] == pytest.approx(-np.log((1 - rows["considered"] - rows["probability"]).abs()).mean())
    assert pd.read_csv(run / "rules.csv").columns[:2].tolist() == ["respondent", "rule"]
    assert open_evaluation(run).scores["kl_percent"] == pytest.approx(scores["kl_percent"])


def test_shuffled_rows_give_the_same_files(answers, run, tmp_path):
    shuffled = saved(pd.read_csv(answers).sample(frac=1, random_state=0), tmp_path / "shuffled.csv")
    printed = shortlist("analyze", shuffled, *DOCMP, "--out", tmp_path / "run")
    assert contents(tmp_path / "run") == contents(run)
    assert all(
        words in printed for words in ("roles: respondent", "Hit rate", "Screening is most often on", "report.html")
    )


def test_held_out_answers_change_no_prediction_of_them_and_do_reach_the_saved_fit(answers, run, tmp_path):
    table = pd.read_csv(answers)
    table["considered"] ^= table["holdout"]
    shortlist("analyze", saved(table, tmp_path / "flipped.csv"), *DOCMP, "--out", tmp_path / "run")
    for name, is_same in (("predictions.csv", True), ("rules.csv", False)):
        assert ((tmp_path / "run" / name).read_bytes() == (run / name).read_bytes()) == is_same


def test_an_earlier_run_survives_refusals_and_failures(answers, run):
    before = contents(run)
    with patch.object(GivenRule, "fit", side_effect=MemoryError):
        assert "--overwrite" in shortlist("analyze", answers, *RULE, "--out", run, code=2)
        with pytest.raises(MemoryError):
            shortlist("analyze", answers, *RULE, "--out", run, "--overwrite")
    assert "not a Shortlist run" in shortlist("analyze", answers, *RULE, "--out", run.parent, "--overwrite", code=2)
    assert "is an input" in shortlist("predict", run, answers, "--out", run / "predictions.csv", code=2)
    assert contents(run) == before


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--model", "magic"), "no model 'magic'"),
        (("--model", "docmp", *RULE), "takes no --model"),
        (("--rule", "x1 = z"), "'z'"),
        (("--model", "logit"), "needs choice answers"),
        (("--model", "logit", "--ranks"), "no ranks"),
    ],
)
def test_bad_flags_are_refused_and_write_nothing(answers, tmp_path, flags, message):
    assert message in shortlist("analyze", answers, *flags, "--out", tmp_path / "run", code=2)
    assert not list(tmp_path.iterdir())


def test_predict_asks_the_saved_fit_and_names_an_unseen_level(answers, run, tmp_path):
    table, out = pd.read_csv(answers).query("holdout == 1"), tmp_path / "out.csv"
    shortlist("predict", run, saved(table, tmp_path / "new.csv"), "--out", out)
    expected, by_respondent = open_run(run).predict(table)["probability"], out.read_bytes()
    assert pd.read_csv(out)["probability"].tolist() == pytest.approx(expected.tolist())
    profiles = table.query("respondent == 1").drop(columns=["respondent", "considered", "holdout"])
    shortlist("predict", run / "fit.zip", saved(profiles, tmp_path / "new.csv"), "--out", out, "--overwrite")
    assert out.read_bytes() == by_respondent
    assert "teal" in shortlist(
        "predict", run, saved(profiles.assign(x3="teal"), tmp_path / "new.csv"), "--out", out, "--overwrite", code=2
    )
    assert "not a run folder" in shortlist("predict", tmp_path, answers, "--out", out, "--overwrite", code=2)


def test_predict_serves_new_people_with_or_without_their_answers(answers, run, tmp_path):
    shortlist("analyze", answers, "--model", "hb-additive", *BRIEFLY, "--out", tmp_path / "run")
    new, out = saved(table_of(respondents=1).assign(respondent="Ann"), tmp_path / "new.csv"), tmp_path / "out.csv"
    assert "no answers from them: 'Ann'" in shortlist("predict", tmp_path / "run", new, "--out", out)
    shortlist("predict", tmp_path / "run", new, "--new-answers", new, "--out", out, "--overwrite")
    assert pd.read_csv(out).columns.tolist() == ["respondent", "profile", "probability", "predicted"]
    assert "no respondent 'Ann'" in shortlist("predict", run, new, "--out", out, "--overwrite", code=2)


def test_ranks_are_fitted_as_choices_beside_the_consideration_answers(tmp_path):
    table = table_of()
    table["rank"] = table.groupby("respondent")["considered"].cumsum().where(table["considered"] == 1)
    data = saved(table, tmp_path / "ranked.csv")
    assert "Add --ranks" in shortlist("analyze", data, *RULE, "--out", tmp_path / "plain")
    shortlist("analyze", data, "--ranks", "--model", "hb-screened", *BRIEFLY, "--out", tmp_path / "run")
    assert "task" in pd.read_csv(tmp_path / "run" / "predictions.csv")
    assert pd.read_csv(tmp_path / "run" / "scores.csv")["model"].iloc[-1] == "hb-screened on consideration"


def test_ranks_of_calibration_profiles_alone_do_not_deny_the_held_out_answers(tmp_path):
    table = table_of()
    ranked = (table["considered"] == 1) & (table["holdout"] == 0)
    data = saved(table.assign(rank=ranked.groupby(table["respondent"]).cumsum().where(ranked)), tmp_path / "ranked.csv")
    printed = shortlist("analyze", data, "--ranks", "--model", "hb-screened", *BRIEFLY, "--out", tmp_path / "run")
    assert "No choices were held out" in printed and "On the held-out consideration answers" in printed


def test_categories_are_fitted_and_predicted_apart(run, tmp_path):
    both = pd.concat(
        [table_of().assign(category="../tv"), table_of(seed=1, holdout=0).assign(category="phone", holdout=0)]
    )
    data, out = saved(both, tmp_path / "both.csv"), tmp_path / "run"
    assert "phone: Nothing was held out" in shortlist("analyze", data, *DOCMP, "--out", out)
    assert (out / "tv" / "rules.csv").read_bytes() == (run / "rules.csv").read_bytes()
    assert pd.read_csv(out / "rules.csv")["category"].value_counts().to_dict() == {"../tv": 20, "phone": 20}
    assert sorted(run_categories(out)) == ["../tv", "phone"]
    shortlist("predict", out, data, "--out", tmp_path / "out.csv")
    assert len(pd.read_csv(tmp_path / "out.csv").merge(both.astype({"respondent": int, "profile": int}))) == len(both)
    for category, message in ((None, "Add --category"), ("car", "no category 'car'")):
        with pytest.raises(ShortlistError, match=message):
            open_run(out, category)
    unknown = saved(both.assign(category="car"), tmp_path / "cars.csv")
    assert "no category 'car'" in shortlist("predict", out, unknown, "--out", tmp_path / "o.csv", code=2)
    assert "no row of" in shortlist("predict", out, unknown, "--category", "phone", "--out", tmp_path / "o.csv", code=2)


def test_category_folders_never_collide():
    assert list(category_folders(["TV", "tv", "a/b", "a b", "..", "con"]).values()) == [
        "TV",
        "tv_",
        "a-b",
        "a-b_",
        "category",
        "con_",
    ]


def test_a_run_from_a_newer_release_is_refused(tmp_path):
    (tmp_path / "run.json").write_text('{"version": 99}')
    with pytest.raises(ShortlistError, match="newer release"):
        open_run(tmp_path)


def test_choices_give_partworths_weights_and_one_prediction_per_task(tmp_path):
    data = saved(table_of(rules="additive", alternatives=3, none=True), tmp_path / "choices.csv")
    shortlist("analyze", data, "--model", "logit", "--out", tmp_path / "run")
    totals = pd.read_csv(tmp_path / "run" / "predictions.csv").groupby(["respondent", "task"]).sum()
    assert np.allclose(totals[["probability", "predicted"]], 1)
    assert np.allclose(pd.read_csv(tmp_path / "run" / "weights.csv", index_col="respondent").sum(axis=1), 1)


def test_the_demo_says_that_it_is_simulated(tmp_path):
    assert "not real people" in shortlist("demo", "--model", "lad-doc", "--out", tmp_path)
    assert "Simulated data" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert pd.read_csv(tmp_path / "scores.csv")["relative_hit_rate"][0] > 0.4


def test_synthesize_writes_answers_and_their_truth(tmp_path):
    out = tmp_path / "sim.csv"
    shortlist("synthesize", "--rules", "subset=1,additive=3", "--respondents", 8, "--attributes", "5x3", "--out", out)
    assert pd.read_csv(out).filter(like="x").nunique().tolist() == [3] * 5
    assert pd.read_csv(tmp_path / "sim_truth.csv")["rule"].dropna().str.startswith("AT LEAST").tolist() == [True] * 2
    assert "--overwrite" in shortlist("synthesize", "--out", out, code=2)
    for flag in ("--rules", "--attributes"):
        assert f"Cannot read {flag}" in shortlist("synthesize", flag, "doc=x", "--out", out, "--overwrite", code=2)
