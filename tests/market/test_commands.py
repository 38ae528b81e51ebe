import re

import pandas as pd
import pytest
from typer.testing import CliRunner

from shortlist import ShortlistError, save_fit, simulate
from shortlist.cli.main import app


@pytest.fixture
def run(rule_fit, products, tmp_path, monkeypatch):
    """Runs a command in a folder that holds two saved fits and a table of products."""
    monkeypatch.chdir(tmp_path)
    save_fit(rule_fit(), tmp_path / "a.zip")
    save_fit(rule_fit(seed=1), tmp_path / "b.zip")
    products.replace({"third": "=1+1"}).to_csv("products.csv", index=False)
    return lambda *words: CliRunner().invoke(app, words, catch_exceptions=False).output


def test_simulate_writes_shares_and_the_reach_of_named_lines(run, rule_fit, products):
    printed = run("simulate", "a.zip", "products.csv", "--out", "shares.csv", "--line", "ours, second")
    shares, reached = pd.read_csv("shares.csv"), pd.read_csv("shares-reach.csv")
    assert shares["consideration"].tolist() == pytest.approx(simulate(rule_fit(), products)["consideration"], abs=1e-5)
    assert shares["product"][2] == "'=1+1"
    assert shares["consideration"][:2].max() < reached["reach"].item() < shares["consideration"][:2].sum()
    assert f"{reached['reach'].item():.1%}" in printed


def test_value_sets_two_runs_side_by_side(run):
    printed = run(
        "value", "a.zip", "b.zip", "--extra-price", "50", "--fix", "Size=large", "--free", "brand", "--out", "value.csv"
    )
    assert "Change in consideration from" in printed
    table = pd.read_csv("value.csv")
    assert {"docmp-1_change", "docmp-2_break_even", "disagreement"} <= set(table)
    assert list(table["attribute"]) == ["brand", "brand", "display", "battery"]


def test_why_not_writes_its_tables(run, tmp_path):
    printed = run("why-not", "a.zip", "products.csv", "--product", "second", "--by", "region", "--out", "why")
    assert "would consider second" in printed
    assert {path.stem for path in tmp_path.glob("why/*.csv")} == {"reasons", "changes", "rivals", "respondents"}


def test_the_best_line_can_be_simulated(run, tmp_path):
    (tmp_path / "costs.csv").write_text("Attribute;Level;Cost\ndisplay;Color;12,5 €\n", encoding="utf-8")
    flags = ["-k", "2", "--level", "brand=Acme", "--prohibit", "size = small", "--costs", "costs.csv"]
    said = run("optimize", "a.zip", *flags, "--max-cost", "12", "--out", "best.csv")
    assert "proven optimum" in said
    best = pd.read_csv("best.csv")
    assert best[["brand", "size", "display"]].values.tolist() == [["Acme", "large", "mono"]] * 2
    scored, _, _, _, fitted = re.findall(r"[\d.]+%", said)[:5]
    assert scored == f"{best['line_reach'][0]:.1%}" and fitted in run("simulate", "a.zip", "best.csv")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["simulate", "a.zip", "products.csv", "--out", "products.csv"], "is an input"),
        (["optimize", "a.zip", "--rivals", "products.csv", "--out", "products.csv"], "is an input"),
        (["value", "a.zip", "--feature", "color"], "no equals sign"),
        (["value", "a.zip", "--level-price", "base=cheap"], "plain number"),
        (["value", "a.zip", "--base", "products.csv", "--fix", "size=small"], "Leave out --fix"),
    ],
)
def test_refusals(run, words, message):
    with pytest.raises(ShortlistError, match=message):
        run(*words)


def test_every_command_takes_the_same_market(run, products, tmp_path):
    products.assign(market_share=["10%", "20%", "15%"]).to_csv("base.csv", index=False)
    products.assign(price=[150, 150, 100]).to_csv("after.csv", index=False)
    market = ["--ours", "ours", "--size", "1000", "--base-cost", "60", "--fix", "size", "--where", "region = south"]
    market += ["--prohibit", "display = color AND battery = short", "--sample-weights", "equal", "--by", "region"]
    for words, (phrase, *files) in {
        ("simulate", "a.zip", "base.csv"): ["None of them: "],
        ("simulate", "a.zip", "after.csv", "--base", "base.csv"): ["Where the volume comes from", "sources", "totals"],
        ("curve", "a.zip", "base.csv"): ["gives the greatest profit", "cross", "budgets", "best"],
        ("value", "a.zip", "--market", "base.csv"): ["prohibited"],
        ("optimize", "a.zip", "--market", "base.csv"): ["What our products of today lose", "kept", "totals"],
    }.items():
        assert phrase in run(*words, *market, "--out", "out.csv", "--overwrite")
        assert all((tmp_path / f"out-{name}.csv").exists() for name in files)
    assert "keep brand and size fixed" in run("why-not", "a.zip", "base.csv", *market)
    with pytest.raises(ShortlistError, match="input"):
        run("simulate", "a.zip", "after.csv", "--base", "base.csv", "--out", "base.csv", "--overwrite")
    with pytest.raises(ShortlistError, match="Leave out --base, or --line"):
        run("simulate", "a.zip", "after.csv", "--base", "base.csv", "--line", "ours")
