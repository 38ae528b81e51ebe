"""Reading the words, labels and conditions of a rule's text."""

import json
import re
from collections.abc import Sequence
from typing import NoReturn

from shortlist.data.attributes import Attribute
from shortlist.data.typed_lists import DECIMAL_COMMA, THOUSANDS_COMMA, inner_comma, lists_several, separated
from shortlist.rules.screens import Condition, Operator
from shortlist.rules.text import attribute_named, quote
from shortlist.runtime.errors import ShortlistError

MOST_CHARACTERS = 1_000_000

_OPERATORS: dict[str, Operator] = {
    "=": "=", "==": "=", "!=": "!=", "<>": "!=", "≠": "!=",
    "<=": "<=", "=<": "<=", "≤": "<=", ">=": ">=", "=>": ">=", "≥": ">=", "<": "<", ">": ">",
}  # fmt: skip
_CLOSING = {"{": "}", "(": ")", "[": "]"}

_LETTER = r"[^\s(){}\[\],=<>!≠≤≥\"“”„]"
_WORD_END = rf"(?!{_LETTER})"
_JOINER = rf"(?:AND|OR){_WORD_END}"
_MEMBERSHIP = r"(NOT\s++)?IN\s*+([{(\[])"


def token(pattern: str) -> re.Pattern[str]:
    """A pattern in any case, with the spaces after it. Quantifiers are possessive so that reading stays linear."""
    return re.compile(rf"(?:{pattern})\s*+", re.IGNORECASE | re.DOTALL)


def keyword(words: str) -> re.Pattern[str]:
    return token(words.replace(" ", r"\s++") + _WORD_END)


def _words(word: str, stop: str) -> re.Pattern[str]:
    return token(rf"({word}(?:\s++(?!{stop}){word})*+)")


OPEN, CLOSE, COMMA = token(r"\("), token(r"\)"), token(",")
_SYMBOL = token("(" + "|".join(sorted(_OPERATORS, key=len, reverse=True)) + ")")
_SET = token(_MEMBERSHIP)
_SET_END = {opening: token(re.escape(closing)) for opening, closing in _CLOSING.items()}
_ESCAPED = token(r'("(?:[^"\\]|\\.)*+")')
_VERBATIM = token(rf"[“”„]([^“”\"]*+)[“”\"]|['‘’]((?:[^'’]|['’](?={_LETTER}))*+)['’]")
_NAME = _words(f"{_LETTER}++", f"{_JOINER}|{_MEMBERSHIP}")
_LEVEL = _words(rf"(?:{_LETTER}|{DECIMAL_COMMA})++", _JOINER)
_MEMBER = {comma: _words(f"(?:{_LETTER}|{comma})++", "(?!)") for comma in (THOUSANDS_COMMA, DECIMAL_COMMA)}
_SPACED = re.compile(r"(?:[^,)}\]]|,(?!\s))*+,")
_LABEL_END = rf"(?=\s*+(?:$|[)}}\],=<>!≠≤≥])|\s++(?:{_JOINER}|{_MEMBERSHIP}))"


def _known(typed: str, attribute: Attribute | None) -> str:
    return attribute.label(attribute.cell(typed)) if attribute else typed


class Scanner:
    """A position in a text. Given a study's attributes, it returns their own names and labels for typed ones."""

    def __init__(self, text: str, attributes: Sequence[Attribute] | None) -> None:
        if len(text) > MOST_CHARACTERS:
            raise ShortlistError(f"A rule may have {MOST_CHARACTERS:,} characters at most.")
        self.text = text.strip()
        self.attributes = attributes
        self.position = 0

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.text, self.position):
            self.position = found.end()
        return found

    def expect(self, pattern: re.Pattern[str], wanted: str) -> re.Match[str]:
        return self.take(pattern) or self.refuse(wanted)

    def finish(self, wanted: str) -> None:
        if self.position < len(self.text):
            self.refuse(wanted)

    def refuse(self, wanted: str) -> NoReturn:
        rest = self.text[self.position : self.position + 30]
        place = f"character {self.position + 1}, {rest!r}" if rest else "its end"
        raise ShortlistError(
            f"Cannot read the rule {self.text[:200]!r} at {place}: expected {wanted}. "
            "Put a name or level in double quotes if it holds AND, OR or punctuation."
        )

    def name(self) -> str:
        if self.attributes is None:
            return self._label(_NAME, "an attribute", ())
        typed = self._label(_NAME, "an attribute", [attribute.name for attribute in self.attributes])
        return attribute_named(typed, self.attributes).name

    def condition(self) -> Condition:
        name = self.name()
        attribute = None if self.attributes is None else attribute_named(name, self.attributes)
        known = attribute.levels if attribute else ()
        if symbol := self.take(_SYMBOL):
            operator = _OPERATORS[symbol[1]]
            if attribute and attribute.kind == "nominal" and operator not in ("=", "!="):
                raise ShortlistError(
                    f"The levels of {name!r} have no order, so {operator} means nothing. "
                    "List them with IN {...}, or give their order in the study file."
                )
            typed = self._label(_LEVEL, "a level", known)
            if attribute and operator in ("=", "!=") and lists_several(typed, attribute):
                raise ShortlistError(f"{typed} looks like several levels of {name!r}. List them with IN {{...}}.")
            return Condition(name, operator, (_known(typed, attribute),))
        negated, opening = self.expect(_SET, f"=, !=, <=, >=, <, > or IN {{...}} after {name!r}").groups()
        levels: list[str] = []
        is_spaced, bare = bool(_SPACED.match(self.text, self.position)), _MEMBER[inner_comma(attribute)]
        while not self.take(_SET_END[opening]):
            if levels:
                self.expect(COMMA, f"a comma or {_CLOSING[opening]}")
            start, typed = self.position, self._label(bare, "a level", known)
            is_bare = self.text[start] == typed[:1]
            members = separated(typed, attribute, is_spaced) if is_bare else [typed]
            levels += [_known(member, attribute) for member in members]
        return Condition(name, "NOT IN" if negated else "IN", tuple(levels))

    def _label(self, bare: re.Pattern[str], wanted: str, known: Sequence[str]) -> str:
        if found := self.take(_ESCAPED):
            try:
                return str(json.loads(found[1], strict=False))
            except ValueError:  # A typed backslash that escapes nothing stands for itself.
                return found[1][1:-1]
        if known and (typed := self._unquoted(known)):
            return typed
        if found := self.take(_VERBATIM):
            return found[1] or found[2] or ""
        return " ".join(self.expect(bare, wanted)[1].split())

    def _unquoted(self, known: Sequence[str]) -> str | None:
        """A label such as `black and white` or `price (USD)`, typed without the quotes that it is printed with."""
        for label in sorted(known, key=len, reverse=True):
            # One that holds a whole condition or list could swallow its neighbours.
            if quote(label) == label or not label.strip() or re.search(r'.[=<>{,]|"', label):
                continue
            words = r"\s++".join(map(re.escape, label.split()))
            if found := self.take(token(f"({words}){_LABEL_END}")):
                return found[1]
        return None
