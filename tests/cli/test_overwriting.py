"""One rule for every command and function: nothing is replaced unless asked, and an input never."""

import re
import shutil
from pathlib import Path

import pytest
import typer.main
from typer.testing import CliRunner

import shortlist as sl
from shortlist.cli.main import app
from shortlist.jobs.run_folder import open_evaluation


def shortlist(command):
    result = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    rows = [
        f"{person},{brand},{price},{int(price < 200 + 100 * (person % 2))}\n"
        for person in range(8)
        for brand in ("Acme", "Bolt")
        for price in (100, 200, 300)
    ]
    (folder / "answers.csv").write_text("respondent,brand,price,considered\n" + "".join(rows))
    (folder / "products.csv").write_text("product,brand,price\nours,Acme,100\ntheirs,Bolt,200\n")
    sl.init_study(folder / "gps")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        shortlist("analyze answers.csv --rule price<=200 --out run")
    return folder


@pytest.fixture(autouse=True)
def in_a_copy(study, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(study, tmp_path / "copy"))
    Path("mine.csv").write_text("mine")


def test_every_command_that_writes_takes_overwrite():
    for name, command in typer.main.get_command(app).commands.items():
        parameters = {parameter.name for parameter in command.params}
        assert ("out" in parameters) == ("overwrite" in parameters), name


@pytest.mark.parametrize(
    "command",
    [
        "simulate run products.csv",
        "predict run products.csv",
        "value run",
        "optimize run",
        "catalogue run products.csv",
        "import answers.csv",
        "power gps/study.toml",
        "prize gps/study.toml",
        "synthesize",
    ],
)
def test_a_command_replaces_nothing_unasked(command):
    with pytest.raises(sl.ShortlistError, match=r"mine\.csv exists\. Add --overwrite"):
        shortlist(f"{command} --out mine.csv")
    assert Path("mine.csv").read_text() == "mine"


@pytest.mark.parametrize("command", ["simulate run products.csv", "predict run products.csv", "import answers.csv"])
def test_a_command_replaces_when_asked(command):
    shortlist(f"{command} --out mine.csv --overwrite")
    assert Path("mine.csv").read_text().startswith("product," if "simulate" in command else "respondent,")


@pytest.mark.parametrize(
    ("command", "target"),
    [
        ("simulate run products.csv", "products.csv"),
        ("simulate run products.csv", "run/scores.csv"),
        ("simulate run/fit.zip products.csv", "run/scores.csv"),
        ("simulate run products.csv", "answers.csv"),
        ("simulate run/fit.zip products.csv", "answers.csv"),
        ("predict run products.csv", "answers.csv"),
        ("catalogue run products.csv", "answers.csv"),
        ("curve run products.csv", "answers.csv"),
        ("optimize run", "answers.csv"),
        ("value run", "answers.csv"),
        ("value run --rivals products.csv", "gps/../products.csv"),
        ("import answers.csv --design products.csv", "products.csv"),
        ("import answers.csv --study named.toml", "products.csv"),
    ],
)
def test_an_input_is_never_replaced(command, target):
    Path("named.toml").write_text('[data]\ndesign = "products.csv"\n')
    before = Path(target).read_bytes()
    with pytest.raises(sl.ShortlistError, match="is an input"):
        shortlist(f"{command} --out {target} --overwrite")
    assert Path(target).read_bytes() == before


def test_a_run_knows_all_that_it_was_made_from_wherever_either_has_moved():
    Path("export").mkdir()
    Path("export/responses.csv").write_text(Path("answers.csv").read_text() + "\n")
    Path("people.csv").write_text("respondent,age\n" + "".join(f"{person},{20 + person}\n" for person in range(8)))
    Path("named.toml").write_text('[data]\nrespondent_table = "people.csv"\n')
    shortlist(f"analyze {Path('export').resolve()} --study named.toml --rule price<=200 --out second")
    assert not re.search("export|people|named", Path("second/run.json").read_text())
    Path("second").rename("gps/moved")
    for source, target in (("export/responses.csv", "a.csv"), ("people.csv", "b.csv"), ("named.toml", "c.txt")):
        before = Path(source).rename(target).read_bytes()
        with pytest.raises(sl.ShortlistError, match="is an input"):
            shortlist(f"value run gps/moved --out {target} --overwrite")
        assert Path(target).read_bytes() == before
    with pytest.raises(sl.ShortlistError, match="is an input"):
        shortlist(f"report gps/moved --out {Path('a.csv').rename('a.html')} --overwrite")
    Path("b.csv").write_text(Path("b.csv").read_text().replace("20", "99"))
    shortlist("simulate gps/moved products.csv --out b.csv --overwrite")
    assert Path("b.csv").read_text().startswith("product,")


def test_functions_follow_the_same_rule():
    evaluation = open_evaluation(Path("run"))
    page = sl.build_report(evaluation)
    for write in (evaluation.fit.save, page.write, lambda *to, **how: sl.write_report(evaluation, *to, **how)):
        Path("mine.csv").write_text("mine")
        with pytest.raises(sl.ShortlistError, match="Add overwrite=True"):
            write("mine.csv")
        assert Path("mine.csv").read_text() == "mine"
        write("mine.csv", overwrite=True)
        assert Path("mine.csv").stat().st_size > 100
    Path("tables.xlsx").write_text("mine")
    with pytest.raises(sl.ShortlistError, match="Add overwrite=True"):
        type(page)("No charts", []).export(".")
    with pytest.raises(sl.ShortlistError, match="is an input"):
        sl.write_report(evaluation, "products.csv", products="products.csv", overwrite=True)
