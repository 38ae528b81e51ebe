"""The combinations that a study prohibits, as rules on the attributes that were read."""

from collections.abc import Iterable

from shortlist.data.attributes import Attribute
from shortlist.readers.log import Log
from shortlist.rules.parser import parse_rule
from shortlist.rules.screens import Rule
from shortlist.runtime.errors import ShortlistError


def prohibitions(texts: Iterable[str], attributes: tuple[Attribute, ...], log: Log) -> tuple[Rule, ...]:
    """Those that can be put in terms of these attributes."""
    usable = []
    for text in texts:
        try:
            usable.append(parse_rule(text, attributes))
        except ShortlistError as refusal:
            log.note(f"The prohibition {text!r} is not used. {refusal}")
    return tuple(usable)
