"""A budget may lie between any two prices that were shown."""

import numpy as np
import pandas as pd

import shortlist as sl
from shortlist.models.bayes.screens import space

PRICES = np.arange(10, 42)


def fitted(model="hb-doc"):
    """Everyone sees every price twice, and has a budget that is the lower of a pair of neighbours."""
    budgets = np.resize([20, 26, 30], 12)
    table = pd.DataFrame({"respondent": np.repeat(range(12), 64), "Price (USD)": np.tile(PRICES, 24)})
    table["colour"] = np.resize(np.repeat(["red", "blue"], 32), len(table))
    table["considered"] = table["Price (USD)"] <= budgets[table["respondent"]]
    return sl.model(model, chains=2, warmup=60, sweeps=60, max_sweeps=60).fit(sl.read(table)), table


def test_a_plain_column_of_many_prices_gives_exact_budgets():
    fit, table = fitted()
    assert ((fit.predict(table.drop(columns="considered"))["probability"] > 0.5) == table["considered"]).all()


def test_a_saved_fit_keeps_the_bands_that_it_was_fitted_with(monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setattr(space, "FINER", 1)
        fit, table = fitted()
        then = fit.predict(questions := table.drop(columns="considered"))
        fit.save(tmp_path / "fit.zip")
    assert ((then["probability"] > 0.5) != table["considered"]).any()
    pd.testing.assert_frame_equal(sl.load_fit(tmp_path / "fit.zip").predict(questions), then, atol=1e-5)


def test_a_saved_fit_without_screens_predicts_for_strangers_whatever_the_bands_are_now(monkeypatch, tmp_path):
    fit, table = fitted("hb-additive")
    then = fit.predict(questions := table.head(5).drop(columns="considered").assign(respondent=99))
    fit.save(tmp_path / "fit.zip")
    monkeypatch.setattr(space, "FINER", 1)
    pd.testing.assert_frame_equal(sl.load_fit(tmp_path / "fit.zip").predict(questions), then)
