"""The pages link to what exists, and leave nothing out."""

import re
from itertools import pairwise

from manual import PAGES, ROOT, every_page, tokens
from typer.main import get_command

import shortlist as sl
from shortlist.cli.main import app
from shortlist.models.core.registry import MODELS, model_class


def links(page):
    """Each local link's file and anchor."""
    inline = [child for token in tokens(page) for child in token.children or ()]
    targets = [token.attrGet("href") or token.attrGet("src") for token in inline]
    targets += re.findall(r'<img src="([^"]+)"', page.read_text(encoding="utf-8"))
    local = [target.partition("#") for target in targets if target and "://" not in target]
    return [((page.parent / file).resolve() if file else page, anchor) for file, _, anchor in local]


def anchors(page):
    headings = [text.content for start, text in pairwise(tokens(page)) if start.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def table_rows(name):
    lines = (ROOT / "docs" / "reference" / name).read_text(encoding="utf-8").splitlines()
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line.startswith("| `")]


@every_page
def test_links_resolve(page):
    broken = [(file, at) for file, at in links(page) if not file.exists() or (at and at not in anchors(file))]
    assert not broken


def test_the_readme_links_to_every_page():
    readme, *others = PAGES
    assert set(others) <= {file for file, _ in links(readme)}


def test_the_api_page_lists_exactly_the_public_names():
    listed = [name for row in table_rows("api.md") for name in re.findall(r"`(\w+)[^`]*`", row[0])]
    assert sorted(listed) == sorted(sl.__all__)


def test_the_models_page_lists_every_model_with_its_class():
    listed = {row[0].strip("`"): row[1].strip("`") for row in table_rows("models.md") if len(row) == 4}
    assert listed == {name: model_class(name).__name__ for name in MODELS}


def test_every_command_is_shown():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert [name for name in get_command(app).commands if not re.search(f"(shortlist |`){name} ", text)] == []


def test_the_notation_page_names_what_exists():
    names = re.findall(r"`(\w+)\.(\w+)[\w.]*`", (ROOT / "docs/reference/notation.md").read_text(encoding="utf-8"))
    assert len(names) > 10
    for owner, name in names:
        assert name in {*dir(getattr(sl, owner)), *getattr(sl, owner).__dataclass_fields__}, f"{owner}.{name}"


def test_every_flag_that_a_page_names_exists():
    flags = {flag for own in get_command(app).commands.values() for each in own.params for flag in each.opts}
    flags |= {"--help", "--no-findings"}
    for page in PAGES:
        if page.name != "CHANGELOG.md":
            code = [own.content for token in tokens(page) for own in token.children or () if own.type == "code_inline"]
            assert set(re.findall(r"(?<![\w-])--[a-z-]+", " ".join(code))) <= flags, page.name
