"""Every example in the README and the docs works. docs/architecture.md says how to mark one."""

import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest
from manual import every_page, tokens
from typer.main import get_command

from shortlist.cli.main import app

COMMAND = get_command(app)
ONLY_SHOWN = {"text", "json", "ini", "nginx", "caddyfile"}


def blocks(page):
    return [token for token in tokens(page) if token.type == "fence"]


def commands(block):
    lines = block.content.replace("\\\n", " ").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def compiled(page, block):
    """Padded, so that a traceback shows the page's own line."""
    return compile("\n" * (block.map[0] + 1) + block.content, str(page), "exec")


def parse(arguments):
    group = COMMAND.make_context("shortlist", arguments[:1])
    name, command, rest = COMMAND.resolve_command(group, arguments)
    command.make_context(name, rest, parent=group)


def follow(page, folder):
    """Do what the page says, from top to bottom, in the current folder. `folder` has the files that it assumes."""
    made = re.findall(r"--out (\S+)", "".join(block.content for block in blocks(page) if block.info == "sh"))
    shutil.copytree(folder, ".", dirs_exist_ok=True, ignore=lambda parent, _: made if parent == str(folder) else ())
    names = {}
    for block in blocks(page):
        match block.info.split():
            case ["sh"]:
                for program, *arguments in commands(block):
                    assert program == "shortlist", f"Only shortlist is run. Mark the block with {program} `sh no-run`."
                    print("$ shortlist", shlex.join(arguments))
                    assert not COMMAND.main(arguments, "shortlist", standalone_mode=False)
            case ["sh", "no-run"]:
                for words in commands(block):
                    if "shortlist" in words:
                        parse(words[words.index("shortlist") + 1 :])
            case ["python"]:
                exec(compiled(page, block), names)
            case ["python", "no-run"]:
                compiled(page, block)
            case ["csv" | "toml", name]:
                Path(name).write_text(block.content, encoding="utf-8")
            case ["toml"]:
                tomllib.loads(block.content)
            case _:
                assert block.info in ONLY_SHOWN, f"Line {block.map[0] + 1} opens an unknown kind of block."


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))


@every_page
def test_the_examples_work(page, inputs):
    follow(page, inputs)


@pytest.mark.parametrize(
    ("kind", "example", "complaint"),
    [
        ("sh", "shortlist simulate run absent.csv", "absent.csv"),
        ("sh", "make demo", "Only shortlist"),
        ("sh no-run", "shortlist serve study.toml --prot 80", "No such option"),
        ("sh no-run", "shortlist field study.toml", "No such command"),
        ("python", "sl.read('answers.csv')", "'sl' is not defined"),
        ("python no-run", "sl.read(", "never closed"),
        ("toml", "levels = [", "Invalid value"),
        ("console", "shortlist demo", "unknown kind"),
    ],
)
def test_a_faulty_example_fails(kind, example, complaint, inputs, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"```{kind}\n{example}\n```\n")
    with pytest.raises(Exception, match=complaint):
        follow(page, inputs)
