import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from shortlist import Lexicographic, Logit, ShortlistError, measure_boards, read, save_fit, score_catalogue
from shortlist.boards.methods import Methods, chosen_methods
from shortlist.cli.main import app
from shortlist.report.boards import boards_page


@pytest.fixture(scope="module")
def export(experiment, tmp_path_factory):
    return experiment(tmp_path_factory.mktemp("export"))


def test_one_command_answers_whether_delay_changes_search_and_quality(export, tmp_path):
    printed = CliRunner().invoke(app, ["boards", str(export), "--out", str(tmp_path)], catch_exceptions=False).output
    assert "Search differs between conditions" in printed and "Choice quality shows no clear difference" in printed
    tests = pd.read_csv(tmp_path / "differences.csv").set_index("measure")
    assert set(tests["baseline"]) == {"without delay"}
    assert tests.loc["looks", "high"] < 0 < tests.loc["payne", "low"]
    assert pd.read_csv(tmp_path / "trials.csv")["linear_quality"].mean() > 0.85
    assert "Delay changes search, with no clear effect on choice quality" in (tmp_path / "report.html").read_text()


def test_a_real_loss_of_quality_is_found(experiment, tmp_path):
    measured = measure_boards(experiment(tmp_path, careless=True))
    assert measured.verdicts["quality"][0].startswith("Choice quality differs")
    assert (measured.differences.query("measure.str.endswith('quality')")["high"] < 0).all()


def test_quality_is_that_of_the_catalogue_command(export, tmp_path):
    trials = measure_boards(export).trials.query("board == 'budget'")
    products = pd.read_csv(export / "products.csv").query("board == 'budget'")
    fit = Logit().fit(read(export / "choices.csv"))
    chosen = trials[["respondent", "chosen"]].rename(columns={"chosen": "product"})
    assert score_catalogue(fit, products, chosen=chosen)["quality"].tolist() == pytest.approx(
        trials["linear_quality"].tolist()
    )
    paths = [str(tmp_path / name) for name in ("fit.zip", "products.csv", "chosen.csv", "out.csv")]
    save_fit(fit, paths[0])
    products.to_csv(paths[1], index=False)
    chosen.to_csv(paths[2], index=False)
    CliRunner().invoke(app, ["catalogue", *paths[:2], "--chosen", paths[2], "--out", paths[3]], catch_exceptions=False)
    assert pd.read_csv(paths[3])["rank"].tolist() == trials["linear_rank"].tolist()
    again = ["catalogue", *paths[:2], "--out", paths[3], "--overwrite"]
    printed = CliRunner().invoke(app, again, catch_exceptions=False).output
    everything = pd.read_csv(paths[3])
    assert len(everything) == 60 * 6 and everything.groupby("product")["quality"].mean().idxmax() in printed


def test_the_papers_methods_are_a_logit_for_each_person_alone_and_the_greedy_order(export, tmp_path):
    printed = CliRunner().invoke(app, ["boards", str(export), "--out", str(tmp_path), "--paper"]).output
    assert "the personal logit and the greedy order, as in the paper" in " ".join(printed.split())
    trials = pd.read_csv(tmp_path / "trials.csv").query("board == 'budget'")
    products = pd.read_csv(export / "products.csv").query("board == 'budget'")
    chosen = trials[["respondent", "chosen"]].rename(columns={"chosen": "product"})
    for utility, model in {"linear": Logit(shrink=False), "lexicographic": Lexicographic(solver="greedy")}.items():
        alone = score_catalogue(model.fit(read(export / "choices.csv")), products, chosen=chosen)
        assert alone["quality"].tolist() == pytest.approx(trials[f"{utility}_quality"].tolist(), abs=1e-4)
    # What the table says of another pair of methods is what a run on that pair reports.
    other = pd.read_csv(tmp_path / "methods.csv").query("logit == 'pooled' and order == 'greedy' and p.notna()")
    tests = measure_boards(export, paper=True, logit="pooled").differences.tail(6)
    assert not other["used"].any() and other["p_holm"].tolist() == pytest.approx(tests["p_holm"].tolist(), rel=1e-3)
    with pytest.raises(ShortlistError, match="one of 'pooled', 'personal'"):
        measure_boards(export, logit="mixed")


@pytest.mark.parametrize("loss", [0, 0.3])
def test_it_says_whether_the_finding_depends_on_the_method(loss):
    trials = pd.DataFrame({"condition": ["fast", "slow"] * 20, "respondent": range(40)})
    same = pd.DataFrame({"quality": np.linspace(0.5, 1, 20).repeat(2), "best": 0.0, "rank": 2.0, "favourite": 0.0})
    personal = same.assign(quality=same["quality"] - [0, loss] * 20, favourite=[0.0] * 30 + [1.0] * 10)
    measured = {"pooled": same, "personal": personal, "exact": same, "greedy": same}
    headline, evidence = Methods(trials, ["fast", "slow"], measured, chosen_methods(None, None, False)).verdict()
    assert ("depends on" if loss else "holds under both") in headline and "on 75% of the boards" in evidence
    assert ("With the personal logit and the exact order, choices are clearly worse in slow" in evidence) == bool(loss)


def test_too_few_people_to_pool_are_noted(experiment, tmp_path):
    measured = measure_boards(experiment(tmp_path, people=6))
    assert "both logits are personal" in measured.notes[-1] and measured.methods.agreement("linear") == 1


def test_people_without_conjoint_choices_are_counted_and_left_blank(export):
    choices = pd.read_csv(export / "choices.csv")
    measured = measure_boards(export, choices=choices.query("respondent != 'p3'"))
    assert set(measured.trials.query("linear_rank.isna()")["respondent"]) == {"p3"}
    assert "2 of 120 boards have no choice quality" in measured.notes[-1]
    with pytest.raises(ShortlistError, match="same names in both"):
        measure_boards(export, choices=choices.assign(category="tv"))


@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_fits_the_screen_and_keeps_labels_as_text(export, browser, tmp_path, width):
    label = "<script>document.title='x'</script>"
    events = pd.read_csv(export / "boards.csv").replace({"slow": label, "price": label, "Model 1": label})
    boards_page(measure_boards(events), "Boards").write(tmp_path / "page.html")
    page = browser.new_page(viewport={"width": width, "height": 800})
    page.goto((tmp_path / "page.html").as_uri())
    assert "Boards" in page.title() and label in page.inner_text("body")
    assert (
        page.locator("figure[data-name^=heat-map]").count()
        == page.locator("figure[data-name^=search-path]").count()
        == 4
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.close()
