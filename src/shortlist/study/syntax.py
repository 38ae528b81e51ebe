"""TOML as people type it: a slip gets its line and the remedy."""

import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any

from shortlist.runtime.errors import ShortlistError
from shortlist.runtime.text import decode, read_bytes

MOST_BYTES = 2 << 20

_TEXT_OR_COMMENT = re.compile(r""""{3}[\s\S]*?"{3}|'{3}[\s\S]*?'{3}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|#.*""")
# Pasted text brings no-break and invisible spaces, which TOML allows only within quotes.
_ODD_SPACE = re.compile(f"({_TEXT_OR_COMMENT.pattern})|[\xa0\u2000-\u200b\u202f\u3000\ufeff]")

# The first pattern found in the parser's message, or in the line without its texts and comment, gives the remedy.
_BY_MESSAGE = {
    "twice|overwrite|Duplicate|redefine|immutable": "This key or [header] was given before. Give it once.",
    "Unescaped|hex value": "A backslash starts an escape. Write paths with forward slashes.",
}
_BY_LINE = {
    "[“”„‟‘’\u201a«»″]": 'These are curly quotes, which word processors put in. Type straight ones, "like this".',
    "[\"']": "A quote is not closed. End the text with the quote that began it, on the same line.",
    "[–—−]": "That is a typographic dash. Type a plain minus sign.",
    r"\b(True|False|TRUE|FALSE)\b": "Write true and false in lower case.",
    ";": "Separate entries with commas, and start a comment with #.",
    r"=\s*-?\d+,\d": "Write a number with a decimal point and no thousands separator, such as 1299.5.",
    r"^[^=]*(\w +\w|[^\x00-\x7f§])[^=]*(=|\]\s*$)": 'Put a name with spaces or accents in quotes, "like this".',
    r"^[^=]*:": "Write key = value, with an equals sign.",
    r"[=\[,](?!\s*(true|false))[^\[\]{},=]*[^\s\d\[\]{},=.\-§][^=]*$": (
        'Put text in straight double quotes, "like this", and write numbers without a unit.'
    ),
}
_OTHERWISE = "Write key = value with commas between entries, and close each bracket. Keep a { table } on one line."


def read_toml(path: Path) -> dict[str, Any]:
    text = decode(read_bytes(path, MOST_BYTES), str(path)).replace("\r\n", "\n").replace("\r", "\n")
    text = _ODD_SPACE.sub(lambda found: found[1] or " ", unicodedata.normalize("NFC", text))
    lines = text.split("\n")
    try:
        raw = tomllib.loads(text)
    except RecursionError:
        raise ShortlistError(f"{path} nests brackets too deeply. Check that each one is closed.") from None
    except ValueError as error:
        place = re.search(r"\(at line (\d+)", str(error))
        number = int(place[1]) if place else len(text.rstrip().split("\n"))
        fault, line = str(error).partition(" (at ")[0], lines[number - 1][:400]
        remedies = [remedy for pattern, remedy in _BY_MESSAGE.items() if re.search(pattern, fault)]
        remedies += [remedy for pattern, remedy in _BY_LINE.items() if re.search(pattern, _bare(line))]
        raise _slip(path, number, line, f"{fault}. {[*remedies, _OTHERWISE][0]}") from None
    for number, line in enumerate(_bare(text).split("\n"), 1):
        # Valid TOML, but [999, 1,299] holds three numbers.
        if re.search(r"\d,\d", line) and re.search(r"\d, +\d", line):
            remedy = "Write 1299 or 1.5 if it is part of a number, or else put a space after it."
            raise _slip(path, number, lines[number - 1], f"A comma between digits is ambiguous. {remedy}")
    return raw


def _bare(text: str) -> str:
    """With a mark in place of each text, and no comments. Lines keep their numbers."""
    return _TEXT_OR_COMMENT.sub(lambda found: "§" * (found[0][0] != "#") + "\n" * found[0].count("\n"), text)


def _slip(path: Path, number: int, line: str, message: str) -> ShortlistError:
    shown = "".join(character if character.isprintable() else " " for character in line.strip()[:120])
    return ShortlistError(f"{path}, line {number}: {message}\n    {shown}")
