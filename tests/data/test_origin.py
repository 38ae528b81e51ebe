"""Results line up with the frame that the answers came from."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import shortlist as sl
from shortlist.data.frames import long_table


def shuffled(id_type="int64", holdout=4, **study):
    panel = sl.synthesize("additive", respondents=14, attributes=(2, 3, 2), answers=8, holdout=holdout, **study).panel
    frame = long_table(panel).sample(frac=1, random_state=1)
    ids = [name for name in ("respondent", "profile", "task", "alternative") if name in frame]
    return frame.astype(dict.fromkeys(ids, "int64")).astype({"respondent": id_type}).set_axis(frame.index * 3 + 7)


@pytest.mark.parametrize("holdout", [0, 4])
@pytest.mark.parametrize("study", [{}, {"alternatives": 3}, {"alternatives": 2, "none": True}])
def test_scored_predictions_line_up_and_equal_those_from_a_file(study, holdout, tmp_path):
    frame = shuffled(holdout=holdout, **study)
    frame.to_csv(tmp_path / "answers.csv", index=False)
    model = sl.Logit() if study else sl.DOCMP()
    ours, from_file = (sl.evaluate(model, source).predictions for source in (frame, tmp_path / "answers.csv"))

    ids = list(ours.columns[:-2])
    scored = frame.query("holdout == 1") if holdout else frame
    pd.testing.assert_frame_equal(ours[ids], scored[ids])
    expected = scored[ids].merge(from_file.astype(dict.fromkeys(ids, "int64")), how="left")
    assert ours["probability"].tolist() == expected["probability"].tolist()


def test_rows_without_ids_and_rows_left_out_do_not_shift_the_rest():
    frame = shuffled(holdout=0).drop(columns="profile").astype({"considered": float})
    frame.iloc[::5, frame.columns.get_loc("considered")] = np.nan
    frame["predicted"] = sl.evaluate(sl.GivenRule("x1 = a"), frame).predictions["predicted"]
    assert frame["predicted"].isna().equals(frame["considered"].isna())
    assert frame.dropna().eval("predicted == (x1 == 'a')").all()


@pytest.mark.parametrize("id_type", ["int64", "int32", "Int64", "float64", "category", "int64[pyarrow]"])
def test_every_table_of_respondents_joins_to_the_frame(id_type, tmp_path):
    frame = shuffled(id_type)
    result = sl.evaluate(sl.MLAdditive(), frame)
    result.fit.save(tmp_path / "fit.zip")
    products = frame[["x1", "x2", "x3"]].drop_duplicates().head(2).assign(product=["a", "b"])
    tables = [
        *(table for table in result.fit.tables.values() if "respondent" in table),
        sl.load_fit(tmp_path / "fit.zip").partworths,
        result.scores.per_respondent,
        sl.Logit().fit(shuffled(id_type, alternatives=2)).tables["coefficients"],
        sl.why_not(result.fit, products, "a").respondents,
        sl.score_catalogue(result.fit, products),
    ]
    for table in tables:
        assert frame["respondent"].isin(table["respondent"]).all()
        assert table["respondent"].dtype == (id_type if id_type != "category" else "int64")


@pytest.mark.parametrize(
    "ids",
    [
        lambda own: own.astype(object),
        lambda own: pd.to_datetime(own, unit="D"),
        lambda own: pd.to_datetime(own, unit="D").dt.date,
        lambda own: pd.to_datetime(own, unit="D").dt.to_period("D"),
        lambda own: pd.to_datetime(own * 1001, unit="ms", utc=True).dt.tz_convert("Asia/Tokyo"),
    ],
)
def test_dates_and_numbers_held_as_objects_join_too(ids, tmp_path):
    frame = shuffled().assign(respondent=lambda own: ids(own["respondent"]))
    result = sl.evaluate(sl.DOCMP(), frame)
    result.fit.save(tmp_path / "fit.zip")
    for fit in (result.fit, sl.load_fit(tmp_path / "fit.zip")):
        assert len(frame.merge(fit.rules, on="respondent")) == len(frame)
    assert len(frame.merge(result.predictions, on=["respondent", "profile"])) == frame["holdout"].sum()


def test_a_rule_tests_the_rows_of_a_frame():
    frame = shuffled()
    attributes = sl.read(frame).attributes
    profiles = sl.read_products(frame[["x1", "x2", "x3"]], attributes).profiles
    for text in ("x1 = a", "AT LEAST 1 OF (x1 = a)"):
        assert sl.parse_rule(text).matches(profiles).tolist() == frame["x1"].eq("a").tolist()
        with pytest.raises(sl.ShortlistError, match="read_products"):
            sl.parse_rule(text).matches(frame)


def test_text_ids_stay_text_and_large_ones_stay_exact():
    frame = shuffled()
    for ids in (frame["respondent"].map("{:03}".format), frame["respondent"] + 2**62):
        rules = sl.DOCMP().fit(frame.assign(respondent=ids)).rules
        assert rules["respondent"].tolist() == sorted(set(ids))


def test_a_panel_goes_back_to_the_frame_that_it_came_from():
    frame = shuffled().assign(x2=lambda own: own["x2"].map({"a": 99, "b": 149, "c": 1299}))
    frame["x3"] = frame["x3"].map({"a": "8 MB", "b": "16 MB"})
    back = sl.read(frame).to_frame()
    columns = ["respondent", "profile", "x2"]
    pd.testing.assert_frame_equal(back[columns], frame[columns])
    assert back["x3"].tolist() == frame["x3"].tolist()
    assert sl.read(pl.from_pandas(frame)).to_frame()["profile"].tolist() == frame["profile"].tolist()


def test_a_row_per_task_repeats_its_index_for_each_alternative():
    frame = pd.DataFrame(
        {"id": [20, 10, 20, 10], "choice": ["bus", "car", "car", "bus"], "time_bus": [40, 55, 35, 45]},
        index=list("wxyz"),
    ).assign(time_car=[25, 20, 15, 50])
    back = sl.read(frame).to_frame()
    assert back.index.tolist() == list("wwxxyyzz")
    assert back["respondent"].tolist() == [20, 20, 10, 10] * 2
    assert back.query("chosen == 1")["alternative"].tolist() == frame["choice"].tolist()


def test_ordered_levels_and_none_rows_survive_the_way_back():
    frame = shuffled(alternatives=2, none=True)
    frame["x2"] = pd.Categorical(frame["x2"].mask(frame["none"] == 1), ["c", "a", "b"], ordered=True)
    back = sl.read(frame).to_frame()
    pd.testing.assert_series_equal(back["x2"], frame["x2"], check_dtype=False, check_categorical=False)
    assert sl.read(back).attributes == sl.read(frame).attributes
    assert back["x1"].isna().equals(frame["none"] == 1)


@pytest.mark.parametrize("study", [{}, {"alternatives": 2, "none": True}])
@pytest.mark.parametrize("from_file", [False, True])
def test_probabilities_are_scored_in_the_order_of_the_table(study, from_file, tmp_path):
    source = frame = shuffled(**study)
    if from_file:
        frame.to_csv(source := tmp_path / "answers.csv", index=False)
        frame = pd.read_csv(source)
    panel = sl.read(source)
    perfect = frame["chosen" if study else "considered"].astype(float)
    products = perfect[frame["none"] == 0] if study else perfect
    for given in (perfect, perfect.sort_values(), perfect.to_numpy(), products.tolist()):
        assert sl.score(panel, given)["hit_rate"] == 1
    assert sl.score(panel.validation(), perfect)["hit_rate"] == 1

    result = sl.evaluate(sl.Logit() if study else sl.DOCMP(), panel)
    assert result.predictions.index.equals(frame.query("holdout == 1").index)
    assert sl.score(panel.validation(), result.predictions["probability"])["log_loss"] == result.scores["log_loss"]


def test_a_series_that_cannot_be_lined_up_is_refused():
    frame = shuffled().set_axis(np.arange(14 * 12) % 50)
    panel, perfect = sl.read(frame), frame["considered"].astype(float)
    held_out = perfect[frame["holdout"] == 1]
    for given in (perfect, held_out, held_out.reset_index(drop=True)):
        assert sl.score(panel.validation(), given)["hit_rate"] == 1
    for given in (perfect.sort_index(), perfect.set_axis(np.arange(len(frame)) + 1000)):
        with pytest.raises(sl.ShortlistError, match="does not line up"):
            sl.score(panel, given)


def test_series_are_paired_by_their_index():
    scores = pd.Series([0.9, 0.2, 0.5], index=["a", "b", "c"])
    difference = sl.paired_test(scores + 0.25, scores.sort_values())
    assert (difference.low, difference.high) == pytest.approx((0.25, 0.25))


def test_predict_remembers_which_column_was_the_respondent(tmp_path):
    frame = shuffled().rename(columns={"respondent": "who"})
    sl.DOCMP().fit(sl.read(frame, columns={"respondent": "who"})).save(tmp_path / "fit.zip")
    fit = sl.load_fit(tmp_path / "fit.zip")
    assert fit.predict(frame)["respondent"].equals(frame["who"])
    assert set(fit.predict(frame.drop(columns="who").head(1))["respondent"]) == set(frame["who"])


def test_an_edit_to_a_table_stays_out_of_the_fit_and_the_market():
    fit, products = sl.Logit().fit(sl.example("choices")), sl.example("products")
    market, weights = sl.Market(products), fit.weights
    weights["price"], products["price"] = 0, 129
    assert fit.weights["price"].min() > 0
    assert sl.scenario(fit, products, market).table["change"].abs().min() > 0


def test_products_keep_their_numbers_in_every_result():
    fit, products = sl.MLAdditive().fit(sl.example("consideration")), sl.example("products").assign(product=[30, 10])
    changed = sl.scenario(fit, products.assign(price=129), products, ours=30)
    best = sl.optimize(fit, market=products, ours=30)
    columns = [
        changed.table["product"],
        changed.sources["to"],
        sl.curve(fit, products, 30).cross["product"],
        sl.why_not(fit, products, 30).rivals["rival"],
        sl.score_catalogue(fit, sl.Market(products))["product"],
        best.kept["product"],
    ]
    for column in columns:
        assert set(column) - {"(none)"} in ({30}, {10}, {10, 30})
    assert best.products["price"].isin([129, 199, 299]).all()


def test_unnamed_products_are_compared_only_row_for_row():
    fit, base = sl.Logit().fit(sl.example("choices")), sl.example("products").drop(columns="product")
    assert sl.scenario(fit, base.assign(price=[129, 299]), base).table["change"][0] > 0
    for other in (base.iloc[::-1], pd.concat([base, base])):
        with pytest.raises(sl.ShortlistError, match="name no product"):
            sl.scenario(fit, other, base)
