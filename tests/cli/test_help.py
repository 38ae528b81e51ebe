import re

import pytest
from manual import ROOT
from typer.main import get_command
from typer.testing import CliRunner

from shortlist.cli.main import app

COMMANDS = get_command(app).commands


def test_help_lists_every_command_once_under_its_step():
    _, *parts = re.split(r"^(\w+):$", CliRunner().invoke(app, ["--help"]).output, flags=re.MULTILINE)
    listed = {
        step: re.findall(r"^  (\w\S*)", rows, re.MULTILINE) for step, rows in zip(parts[::2], parts[1::2], strict=True)
    }
    assert list(listed) == ["Options", "Plan", "Field", "Fit", "Decide"]
    assert sorted(name for names in listed.values() for name in names) == sorted(COMMANDS)
    assert "design" in listed["Plan"] and "serve" in listed["Field"] and "analyze" in listed["Fit"]


@pytest.mark.parametrize(
    ("flag", "takes"), [("--answers", "COLUMNS"), ("--products", "FILE"), ("--column", "ROLE=NAME")]
)
def test_a_flag_takes_one_kind_of_value_in_every_command(flag, takes):
    options = [option for command in COMMANDS.values() for option in command.params]
    assert {option.metavar for option in options if flag in option.opts} == {takes}


def test_the_version_is_the_changelogs_latest(capsys):
    app(["--version"], standalone_mode=False)
    assert f"\n## {capsys.readouterr().out}" in (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
