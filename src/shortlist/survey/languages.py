"""The survey's own words, such as its buttons, in each language."""

import tomllib
from importlib.resources import files
from pathlib import Path

from shortlist.runtime.errors import ShortlistError
from shortlist.runtime.text import read_text
from shortlist.study.sections import refusal, suggestion


def interface_words(study: Path, language: str) -> dict[str, str]:
    """The built-in words for the language, with those in `languages/<language>.toml` beside the study over them."""
    built_in = files("shortlist.survey") / "languages"
    english = tomllib.loads((built_in / "en.toml").read_text("utf-8"))
    parent = built_in / f"{language.partition('-')[0]}.toml"
    words = tomllib.loads(parent.read_text("utf-8")) if parent.is_file() else {}
    own = study.parent / "languages" / f"{language}.toml"
    if own.is_file():
        try:
            words |= tomllib.loads(read_text(own))
        except tomllib.TOMLDecodeError as error:
            raise ShortlistError(f"{own}: {error}") from None
    if not words:
        remedy = f"Copy {built_in / 'en.toml'} to {own} and translate it."
        raise refusal(study, "survey.languages", f"there are no words for {language!r}. {remedy}")
    for key, text in words.items():
        if key not in english:
            raise refusal(own, key, f"there is no such key. {suggestion(key, english)}")
        if not isinstance(text, str):
            raise refusal(own, key, "this is not text. Write it in double quotes.")
    for key in english:
        if key not in words:
            raise refusal(own, key, f"this key is missing. Add a translation of {english[key]!r}.")
    return words
