import re
import subprocess
import sys
import tomllib
from xml.etree import ElementTree

import pandas as pd
import pytest
from typer.testing import CliRunner

from shortlist.cli.main import app
from shortlist.design.plan import design_study
from shortlist.jobs.init import init_study
from shortlist.readers.products import read_products
from shortlist.runtime.errors import ShortlistError
from shortlist.study.file import read_study


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


@pytest.mark.parametrize("template", ["gps", "electronics"])
def test_a_template_is_complete_in_both_languages(tmp_path, template):
    run("init", tmp_path, "--template", template)
    study = read_study(tmp_path / "study.toml")
    assert study.sections["survey"] and tomllib.loads(study.path.read_text("utf-8"))["format"] == 2
    pictures = {path for category in study.categories.values() for path in category.pictures().values()}
    assert pictures == set((tmp_path / "pictures").resolve().iterdir())
    assert all(ElementTree.parse(path).getroot().tag.endswith("svg") for path in pictures)
    for category in study.categories.values():
        for spec in category.spec.attributes.values():
            texts = [spec.label, spec.help, *(level.text for level in spec.levels if level.text)]
            assert all(set(text) in ({""}, {"en", "de"}) for text in texts)


def test_init_replaces_nothing(tmp_path):
    (tmp_path / "pictures").mkdir()
    (tmp_path / "pictures" / "gps.svg").write_text("mine")
    with pytest.raises(ShortlistError, match=r"gps\.svg exists already"):
        init_study(tmp_path)
    assert [path.read_text() for path in tmp_path.rglob("*.*")] == ["mine"]
    with pytest.raises(ShortlistError, match="exists already"):
        init_study(tmp_path / "pictures" / "gps.svg" / "below")
    with pytest.raises(ShortlistError, match="'electronics', 'gps'"):
        init_study(tmp_path, "cars")
    init_study(tmp_path, "electronics")
    with pytest.raises(ShortlistError, match=r"study\.toml exists already"):
        init_study(tmp_path, "electronics")


def test_the_gps_design_meets_its_target_without_a_compiler(tmp_path):
    script = (
        "import sys; from shortlist.cli.main import app; app(standalone_mode=False); assert 'numba' not in sys.modules"
    )
    arguments = ["design", init_study(tmp_path), "--out", tmp_path / "design.csv", "--prices"]
    printed = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, check=True
    ).stdout.decode()
    assert float(re.search(r"calibration +32 +100% +100.0% +yes +100.0% +([\d.]+)%", printed)[1]) >= 95
    table = pd.read_csv(tmp_path / "design.csv")
    assert table.shape == (64, 19) and table["holdout"].tolist() == [0] * 32 + [1] * 32
    assert table["shown_price"].between(129, 449).all()


def test_the_electronics_template_has_the_papers_boards_and_pairs(tmp_path):
    study = read_study(init_study(tmp_path, "electronics"))
    boards = [
        read_products(category.catalogue(name), category.attributes).profiles.cells.shape
        for category in study.categories.values()
        for name in category.spec.catalogues
    ]
    assert boards == [(6, 5)] + [(12, 8)] * 4
    design = design_study(study)
    assert design.to_frame().groupby("category")["profile"].nunique().to_dict() == {"notebook": 48, "tv": 48}
    assert all(part.category.allows(part.profiles).all() for part in design.categories.values())
    with pytest.raises(ShortlistError, match="is an input"):
        run("design", study.path, "--out", tmp_path / "catalogues" / "tv-budget.csv")


def test_another_design_replaces_a_file_only_when_asked(tmp_path):
    command = ["design", init_study(tmp_path), "--out", out := tmp_path / "design.csv"]
    run(*command)
    fielded = out.read_bytes()
    assert "Wrote" in run(*command)
    with pytest.raises(ShortlistError, match="--overwrite"):
        run(*command, "--seed", 5)
    assert out.read_bytes() == fielded
    run(*command, "--seed", 5, "--overwrite")
    assert out.read_bytes() != fielded
