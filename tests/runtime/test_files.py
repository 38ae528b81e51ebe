import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shortlist.readers.formats.source import read_table
from shortlist.runtime.errors import ShortlistError
from shortlist.runtime.files import (
    check_table_path,
    escape_cell,
    new_file,
    new_folder,
    unescape_cell,
    write_table,
    write_workbook,
)

TEXTS = ["=1+1", "+49 30", "-20%", "@home", "{=1+1}", "007", "-3", 'a "b", c', "x;=y", "größe", "NA"]


def contents(folder):
    return {file.relative_to(folder).as_posix(): file.read_text() for file in folder.rglob("*") if file.is_file()}


def write(path, files, **options):
    with new_folder(path, **{"kind": "run"} | options) as folder:
        for name, text in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)


@pytest.fixture
def run(tmp_path):
    write(tmp_path / "run", {"a": "old", "tv/b": "old"})
    return tmp_path / "run"


def test_overwriting_removes_stale_files_and_keeps_the_users(run):
    (run / "notes.txt").write_text("mine")
    write(run, {"a": "new"}, overwrite=True)
    assert sorted(entry.name for entry in run.iterdir()) == [".shortlist.json", "a", "notes.txt"]
    assert (run / "a").read_text() == "new"


def test_overwriting_keeps_the_commands_own_input(run):
    write(run, {"c": "new"}, overwrite=True, inputs=[run / "a"])
    assert (run / "a").read_text() == "old"


@pytest.mark.parametrize(("name", "message"), [("notes.txt", "was not written by the earlier run"), ("a", "an input")])
def test_a_new_output_never_takes_the_place_of_the_users_file_or_an_input(run, name, message):
    (run / "notes.txt").write_text("mine")
    before = contents(run)
    with pytest.raises(ShortlistError, match=message):
        write(run, {name: "new", "c": "new"}, overwrite=True, inputs=[run / "a"])
    assert contents(run) == before


def test_a_file_that_appears_during_the_work_is_not_replaced(tmp_path):
    with pytest.raises(ShortlistError, match="exists"), new_file(tmp_path / "a") as scratch:
        scratch.write_text("ours")
        (tmp_path / "a").write_text("theirs")
    assert contents(tmp_path) == {"a": "theirs"}


def test_a_killed_command_leaves_its_work_inside_the_run_and_the_next_clears_it(tmp_path):
    killed = (
        "import os, pathlib; from shortlist.runtime.files import new_folder\n"
        "with new_folder(pathlib.Path('run')) as new: (new / 'fit').write_text('personal'); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", killed], cwd=tmp_path).returncode == 9
    assert "personal" in contents(tmp_path / "run").values()
    assert [entry.name for entry in tmp_path.iterdir()] == ["run"]
    write(tmp_path / "run", {"a": "new"})
    assert sorted(entry.name for entry in (tmp_path / "run").iterdir()) == [".shortlist.json", "a"]


def test_the_work_of_a_live_command_is_not_cleared(tmp_path):
    with new_file(tmp_path / "a") as slow:
        slow.write_text("slow")
        with new_file(tmp_path / "b") as quick:
            quick.write_text("quick")
    assert contents(tmp_path) == {"a": "slow", "b": "quick"}


def test_refusals_come_before_the_work(run, tmp_path):
    before = contents(tmp_path)
    for path, options, message in [
        (run, {"kind": "run"}, "Add overwrite=True"),
        (run, {"kind": "export", "overwrite": True}, "not a Shortlist export folder"),
        (tmp_path, {"kind": "run", "overwrite": True}, "not a Shortlist run folder"),
        (run / "a", {"overwrite": True}, "is a file"),
        (run / "a" / "below", {}, "Cannot write"),
    ]:
        with pytest.raises(ShortlistError, match=message), new_folder(path, **options):
            pytest.fail("the work began")
    assert contents(tmp_path) == before


def test_a_failure_leaves_no_trace(run, tmp_path):
    before = sorted(tmp_path.rglob("*")), contents(tmp_path)
    for scratch in (new_folder(run, True, "run"), new_folder(tmp_path / "new" / "run"), new_file(run / "a", True)):
        with pytest.raises(KeyboardInterrupt), scratch as path:
            (path / "a" if path.is_dir() else path).write_text("half")
            raise KeyboardInterrupt
    assert (sorted(tmp_path.rglob("*")), contents(tmp_path)) == before


@pytest.mark.parametrize("moves", range(5))
def test_ctrl_c_during_the_exchange_restores_the_earlier_run(run, monkeypatch, moves):
    before, rename, count = contents(run), Path.rename, iter(range(99))

    def interrupted(source, target):
        rename(source, target)
        if next(count) == moves:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write(run, {"a": "new", "c": "new"}, overwrite=True)
    assert contents(run) == before


def test_an_empty_working_folder_can_be_the_output(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(Path(), {"a": "new"})
    assert Path("a").read_text() == "new"


@given(st.text("'=+-@ \t1.a", max_size=5))
def test_escaping_is_reversible(text):
    assert unescape_cell(escape_cell(text)) == text


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".parquet"])
def test_text_reads_back_unchanged(tmp_path, suffix):
    texts = [*TEXTS, "'=kept"] if suffix == ".csv" else TEXTS
    write_table(pd.DataFrame({"=id": texts, "n": range(len(texts))}), tmp_path / f"t{suffix}")
    assert read_table(tmp_path / f"t{suffix}").to_frame()["=id"].tolist() == texts


def test_a_spreadsheet_finds_no_formula(tmp_path):
    table = pd.DataFrame({"=id": TEXTS})
    write_table(table, tmp_path / "t.csv")
    write_table(table, tmp_path / "t.xlsx")
    cells = [row[0] for row in csv.reader((tmp_path / "t.csv").read_text(encoding="utf-8").splitlines())]
    assert [cell for cell in cells if cell[0] in "=+-@"] == ["-3"]
    assert {cell.data_type for cell in openpyxl.load_workbook(tmp_path / "t.xlsx").active["A"]} == {"s"}


def test_numbers_keep_every_digit_and_gaps_stay_empty(tmp_path):
    table = pd.DataFrame(
        {"x": [1 / 3, np.nan], "n": pd.array([None, -2], "Int64"), "b": [True, False], "t": ["a", None]}
    )
    write_table(table, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == "x,n,b,t\n0.3333333333333333,,1,a\n,-2,0,\n"


def test_places_that_a_table_must_not_go_are_refused(tmp_path):
    (tmp_path / "in.csv").write_text("")
    with pytest.raises(ShortlistError, match="is an input"):
        check_table_path(tmp_path / "in.csv", True, [tmp_path / "in.csv"])
    with pytest.raises(ShortlistError, match=r"ends in \.csv"):
        check_table_path(tmp_path / "out.pdf", False)
    with pytest.raises(ShortlistError, match="is a folder"), new_file(tmp_path):
        pass
    with pytest.raises(ShortlistError, match="too large for Excel"):
        write_workbook({"big": pd.DataFrame({"x": np.zeros(2**20)})}, tmp_path / "big.xlsx")
