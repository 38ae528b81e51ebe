"""Results from simulated answers say so in their files, and no others do."""

from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import shortlist as sl
from shortlist.cli.main import app


@pytest.mark.parametrize("simulated", [True, False])
def test_folders_get_a_note_and_market_tables_a_last_column(tmp_path, monkeypatch, simulated):
    monkeypatch.chdir(tmp_path)
    sl.example("consideration").drop(columns=[] if simulated else "data_source").to_csv("answers.csv", index=False)
    sl.example("products").to_csv("products.csv", index=False)
    for command in (
        "analyze answers.csv --rule wifi=yes --out run",
        "why-not run products.csv --out why",
        "optimize run --out best.csv",
        "simulate run best.csv --out shares.csv",
        "predict run products.csv --out predictions.csv",
    ):
        assert CliRunner().invoke(app, command.split(), catch_exceptions=False).exit_code == 0
    assert [Path(folder, "SIMULATED.txt").exists() for folder in ("run", "why")] == [simulated] * 2
    for table in map(pd.read_csv, ("best.csv", "shares.csv")):
        assert (table.columns[-1] == "data_source" and set(table["data_source"]) == {"simulated"}) == simulated
    assert list(pd.read_csv("predictions.csv")) == ["respondent", "profile", "probability", "predicted"]
