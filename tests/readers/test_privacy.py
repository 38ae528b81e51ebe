"""Names, e-mail addresses and IP addresses reach no output unless they are asked for."""

import zipfile

import pytest
from typer.testing import CliRunner

from shortlist.cli.main import app
from shortlist.readers.answers import read
from shortlist.readers.questions import read_questions
from shortlist.readers.schema.privacy import KEY_VARIABLE, stand_ins
from shortlist.runtime.errors import ShortlistError

PLANTED = ("Plantedname", "example.org", "192.0.2.")


@pytest.fixture(autouse=True)
def stated_key(monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, "a secret")


def personal(respondent):
    return {
        "RecipientLastName": respondent.map("Plantedname {}".format),
        "RecipientEmail": respondent.map("p{}@example.org".format),
        "IPAddress": respondent.map("192.0.2.{}".format),
    }


def qualtrics_export(choices):
    names = ["brand", "memory", "wifi", "price"]
    fields = {f"K-{t}-{a}": name for t in range(1, 9) for a, name in enumerate(names, 1)}
    for (t, p), rows in choices.groupby(["task", "alternative"]):
        fields |= {f"K-{t}-{p}-{a}": rows[name].to_numpy() for a, name in enumerate(names, 1)}
    picked = (
        choices.query("chosen == 1").pivot(index="respondent", columns="task", values="alternative").add_prefix("Q")
    )
    ids = picked.index.to_series()
    table = type(picked)({"ResponseId": ids.map("R_{}".format)} | personal(ids) | dict(picked) | fields)
    header, rows = table.to_csv(index=False).split("\n", 1)
    labels = ["Response ID", *("Pick one" if name in picked else name for name in table.columns[1:])]
    return "\n".join([header, ",".join(labels), ",".join(['{"ImportId":"x"}'] * len(labels)), rows])


def everything_in(folder):
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        yield path.read_bytes()
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                yield from map(archive.read, archive.namelist())


@pytest.mark.parametrize("layout", ["qualtrics", "long"])
def test_nothing_personal_reaches_any_output(layout, choices, saved, tmp_path):
    long = choices.assign(**personal(choices["respondent"]), seen_from=(choices.index % 200).map("192.0.2.{}".format))
    source = saved(
        qualtrics_export(choices) if layout == "qualtrics" else long.assign(respondent=long["RecipientEmail"])
    )
    out = tmp_path / "out"
    printed = []
    for command in (["import", "--out", out / "long.csv"], ["analyze", "--model", "logit", "--out", out / "run"]):
        result = CliRunner().invoke(app, [*map(str, command), str(source)], catch_exceptions=False)
        assert "30 respondents, 240 choices" in result.output
        printed.append(result.output.encode())
    assert (out / "run" / "report.html").exists()
    for content in (*printed, *everything_in(out)):
        assert not [text for text in PLANTED for code in ("utf-8", "utf-32-le") if text.encode(code) in content]
    assert read(source, keep="RecipientEmail").sample.variables.iloc[0, 0].endswith("@example.org")


def test_addresses_as_ids_get_stand_ins_that_predict_recognises(considered):
    table = considered.assign(respondent=personal(considered["respondent"])["RecipientEmail"])
    panel = read(table)
    assert panel.n_people == len(read_questions(table, panel.attributes, panel.sample.ids).respondents) == 30
    assert read(table, keep="respondent").sample.ids[0] == "p1@example.org"


def test_a_stand_in_cannot_be_guessed_without_the_users_key(tmp_path, monkeypatch):
    def as_user(name, *arguments):
        (tmp_path / name).mkdir(exist_ok=True)
        monkeypatch.setattr("pathlib.Path.home", lambda: tmp_path / name)
        return stand_ins(*arguments)

    monkeypatch.delenv(KEY_VARIABLE, raising=False)
    assert as_user("owner", ["7"]) == ["7"] and not any((tmp_path / "owner").iterdir())
    ids = ["ann@example.org", "192.0.2.1"]
    published = as_user("owner", ids)
    assert as_user("owner", ["Ann@Example.org"]) == published[:1]
    assert set(as_user("stranger", ids)).isdisjoint(published)
    with pytest.raises(ShortlistError, match="another key"):
        as_user("stranger", ids, [f"r-{mark}-{'0' * 12}" for mark in {"0000", "1111"} - {stand_ins(ids)[0][2:6]}])
    monkeypatch.setenv(KEY_VARIABLE, (tmp_path / "owner" / ".shortlist" / "id-key").read_text())
    assert as_user("stranger", ids, published) == published


def test_a_key_that_cannot_be_kept_is_asked_for(tmp_path, monkeypatch):
    monkeypatch.delenv(KEY_VARIABLE, raising=False)
    monkeypatch.setattr("pathlib.Path.home", lambda: tmp_path / "absent")
    with pytest.raises(ShortlistError, match=KEY_VARIABLE):
        stand_ins(["ann@example.org"])
