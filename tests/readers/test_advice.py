"""The remedy in a refusal, typed as it is printed, gives the right reading."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from shortlist.cli.main import app
from shortlist.data.frames import long_table
from shortlist.readers.answers import read


def changed(table, row, **cells):
    table = table.astype(dict.fromkeys(cells, object))
    table.loc[row, list(cells)] = list(cells.values())
    return table


def codes(table):
    return pd.factorize(table["brand"], sort=True)[0] + 1


# The cause, the faulty table, which of the remedies to take, and the table that it should then read as.
YES_OR_NO = [
    ("is neither yes nor no", lambda t: changed(t, 7, considered="don't know, sorry"), 0, lambda t: t.drop(7)),
    ("every answer that is not is a yes", lambda t: t.replace({"considered": {0: None}}), 0, lambda t: t),
    (
        "every answer that is not",
        lambda t: t.replace({"considered": {0: None}}),
        1,
        lambda t: t.query("considered == 1"),
    ),
    (
        "gives the answer away",
        lambda t: t.assign(**{'my "score", 1-9': t.index % 3 + 5 * t["considered"]}),
        0,
        lambda t: t,
    ),
    (
        "another answer",
        lambda t: pd.concat([t, t[:1].assign(considered=1 - t["considered"][0])]),
        1,
        lambda t: t.drop(0),
    ),
    ("has no weight", lambda t: t.assign(survey_weight=np.where(t["respondent"] > 1, 2, np.nan)), 0, lambda t: t),
    (
        "thousands or a decimal",
        lambda t: t.assign(price=t["profile"].map(lambda n: f"R$ {n % 3 + 1}.500")),
        0,
        lambda t: t.assign(price=t["profile"].map(lambda n: f"R$ {n % 3 + 1}500")),
    ),
]
CHOICES = [
    ("more than one choice", lambda t: changed(t, [3, 4], chosen=1), 0, lambda t: t.drop([3, 4, 5])),
    ("has no choice", lambda t: changed(t, [3, 4, 5], chosen=0), 1, lambda t: t.drop([3, 4, 5])),
    ("other levels", lambda t: pd.concat([t, t[:1].assign(price=299.5)]), 0, lambda t: t.drop([0, 1, 2])),
]
CASES = [("considered", *case) for case in YES_OR_NO] + [("choices", *case) for case in CHOICES]
every_case = pytest.mark.parametrize(("kind", "cause", "spoil", "remedy", "mend"), CASES)


def numbers(panel):
    return panel.tasks.profiles.cells[panel.tasks.row_profile].tolist(), panel.chosen.tolist(), panel.task_ids.tolist()


@every_case
def test_in_python(request, kind, cause, spoil, remedy, mend, follow, saved):
    table = request.getfixturevalue(kind)
    assert numbers(follow(saved(spoil(table)), cause, remedy)) == numbers(read(mend(table)))


@every_case
def test_at_the_command_line(request, kind, cause, spoil, remedy, mend, saved, tmp_path):
    table = request.getfixturevalue(kind)
    command = ["import", str(saved(spoil(table))), "--out", str(tmp_path / "long.csv")]
    message = str(CliRunner().invoke(app, command).exception)
    assert cause in message and not re.search(r"\w=[\[\"]", message)
    flags = re.findall(r"--[a-z-]+ (?:(?:'[^']*'|\"'\")+|[\w.,=]*\w|[.,])", message)
    CliRunner().invoke(app, command + shlex.split(flags[remedy]), catch_exceptions=False)
    assert numbers(read(tmp_path / "long.csv", decimal=",")) == numbers(read(mend(table)))


@pytest.mark.parametrize(
    ("cause", "spoil", "kind"),
    [
        ("level codes or quantities", lambda t: t.assign(brand=codes(t)), "nominal"),
        ("slip for 'Acme'", lambda t: changed(t, 2, brand="Acmee"), "nominal"),
        ("unlike the numbers", lambda t: changed(t.assign(brand=t["price"]), 2, brand="ask"), "nominal"),
        (
            "is not a rank",
            lambda t: t.drop(columns="brand").assign(rank=t["price"].replace(99.5, 2.5) * t["considered"].clip(1)),
            "numeric",
        ),
    ],
)
def test_a_type_settles_a_doubtful_column(cause, spoil, kind, considered, follow):
    table = spoil(considered.drop(columns="profile"))
    attributes = {attribute.name: attribute.kind for attribute in follow(table, cause).attributes}
    assert attributes["brand" if "brand" in table else "rank"] == kind


def test_ids_and_codes_that_only_the_user_knows(considered, choices, follow, assert_same):
    unnamed = considered.rename(columns={"respondent": "who"})
    assert_same(follow(unnamed, "no column 'respondent'", fill={"NAME": "who"}), read(considered))
    coded = considered.assign(considered=2 - considered["considered"])
    assert_same(follow(coded, "the answers are coded", fill={"CODE": "1"}), read(considered))
    assert_same(follow([choices.assign(extra=choices.index % 2), considered], "does not"), read([choices, considered]))


def test_a_column_that_tells_repeats_apart(considered, follow):
    again = considered.assign(considered=np.roll(considered["considered"], 1))
    twice = pd.concat([considered.assign(round=1), again.assign(round=2)])
    unnamed = twice.rename(columns={"round": "t"})
    for panel in (read(twice), read(twice, repeats="keep"), follow(unnamed, "all that differs", [0, 1])):
        assert len(panel.attributes) == 4 and panel.chosen.sum() == twice["considered"].sum()
    assert list(long_table(follow(unnamed, "all that differs", [2, 3]))["t"].unique()) == ["1", "2"]
