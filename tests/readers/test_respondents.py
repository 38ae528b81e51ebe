"""Respondent variables from a table of their own, and a survey's export read whole."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import shortlist as sl
from shortlist.data.frames import long_table
from shortlist.jobs.analyze import analyze
from shortlist.readers import survey_export

ANSWERS = long_table(sl.synthesize(respondents=4, attributes=3, answers=8, holdout=0).panel)
CHOICES = long_table(sl.synthesize(respondents=4, attributes=3, answers=6, holdout=0, alternatives=2).panel)
PEOPLE = pd.DataFrame(
    {
        "ID": ["9", "4", "3", "2", "1"],
        "region": list("zdcba"),
        "secret": "x",
        "sample_weight": ["", "4", "3", "2", "0.5"],
    }
)
STUDY = """title = "Gadgets"
prohibited = ["x1 = a AND x2 = a"]
[attributes]
x1 = ["b", "a"]
x2 = ["a", "b"]
x3 = ["a", "b"]
"""


def test_variables_and_weights_are_joined_by_id_and_only_those_named_are_kept():
    panel = sl.read([ANSWERS, CHOICES], respondent_table=PEOPLE, keep="Region")
    for sample in (panel.sample, panel.screening.sample):
        assert sample.variables.to_dict("list") == {"region": list("abcd")}
        assert sample.weights.tolist() == [0.5, 2, 3, 4]


def test_someone_without_a_row_has_blank_variables_and_is_mentioned():
    reading = sl.load(ANSWERS, sl.ReadOptions(respondent_table=PEOPLE[["ID", "region"]][:4], keep="region"))
    assert reading.panels[""].sample.variables["region"].tolist() == ["", "b", "c", "d"]
    assert any("no row for 1 of the respondents, such as '1'" in line for line in reading.lines())


def test_addresses_are_joined_through_their_stand_ins(monkeypatch):
    monkeypatch.setenv("SHORTLIST_ID_KEY", "a key for this test")
    answers = ANSWERS.assign(respondent=ANSWERS["respondent"] + "@example.org")
    sample = sl.read(answers, respondent_table=PEOPLE.assign(ID=PEOPLE["ID"] + "@example.org"), keep="region").sample
    assert dict(zip(sample.variables["region"], sample.weights, strict=True)) == {"a": 0.5, "b": 2, "c": 3, "d": 4}
    assert "@" not in "".join(sample.ids)


@pytest.mark.parametrize(
    ("answers", "people", "message"),
    [
        (ANSWERS, PEOPLE.rename(columns={"ID": "who"}), "has no column 'respondent'"),
        (ANSWERS, PEOPLE.assign(ID=list("11234")), "also on an earlier row"),
        (ANSWERS, PEOPLE.assign(ID=list("vwxyz")), "none of the respondents"),
        (ANSWERS, PEOPLE[:4], "no weight, for '1'"),
        (ANSWERS, PEOPLE.assign(sample_weight=[1, 1, 0, 1, 1]), "the weight is '0'"),
        (ANSWERS, PEOPLE.assign(sample_weight=["1", "1", "", "1", "1"]), "the weight is ''"),
        (ANSWERS.assign(sample_weight=2), PEOPLE, "another weight"),
        (ANSWERS, PEOPLE.drop(columns="region"), "names 'region'"),
    ],
)
def test_a_table_that_cannot_be_joined_is_refused(answers, people, message):
    with pytest.raises(sl.ShortlistError, match=message):
        sl.read(answers, respondent_table=people, keep="region")


@pytest.fixture
def export(tmp_path):
    (folder := tmp_path / "export").mkdir()
    ANSWERS.to_csv(folder / "responses.csv", index=False)
    PEOPLE.drop(columns="sample_weight").to_csv(folder / "respondents.csv", index=False)
    (folder / "study.toml").write_text(STUDY)
    return folder


def zipped(folder, with_folder=False):
    return Path(shutil.make_archive(folder, "zip", *((folder.parent, folder.name) if with_folder else (folder,))))


@pytest.mark.parametrize("packed", [lambda folder: folder, zipped, lambda folder: zipped(folder, True)])
def test_an_export_brings_its_answers_study_and_questions(export, packed, tmp_path):
    heard, options = [], sl.ReadOptions(keep="region")
    analyze([packed(export)], tmp_path / "run", sl.GivenRule("x1 = a"), options, announce=heard.append)
    fit = sl.load_fit(tmp_path / "run")
    assert fit.attributes[0].levels == ("b", "a") and list(map(str, fit.prohibited)) == ["x1 = a AND x2 = a"]
    assert fit.sample.variables.to_dict("list") == {"region": list("abcd")}
    assert "Gadgets" in (tmp_path / "run" / "run.json").read_text()
    assert str(packed(export) / "responses.csv") in " ".join(heard)
    CHOICES.to_csv(export / "choices.csv", index=False)
    joint = sl.read(packed(export))
    assert (joint.kind, joint.screening.kind, joint.sample.variables.shape[1]) == ("choice", "consideration", 0)


def test_what_is_no_whole_export_is_refused(export, monkeypatch):
    with pytest.raises(sl.ShortlistError, match="is read alone"):
        sl.read([export, CHOICES])
    archive = zipped(export)
    archive.write_bytes(archive.read_bytes().replace(b"PK\3\4", b"PK\0\0"))
    with pytest.raises(sl.ShortlistError, match="Cannot unpack"):
        sl.read(archive)
    (export / "study.toml").write_text("colour = 1")
    with pytest.raises(sl.ShortlistError, match=r"export\.zip.study\.toml"):
        sl.read(zipped(export))
    (export / "responses.csv").unlink()
    with pytest.raises(sl.ShortlistError, match=r"holds neither responses\.csv nor choices\.csv"):
        sl.read(export)
    monkeypatch.setattr(survey_export, "MAX_FILE_BYTES", 5)
    with pytest.raises(sl.ShortlistError, match="over the limit"):
        sl.read(zipped(export))
