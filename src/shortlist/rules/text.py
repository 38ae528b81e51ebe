"""How names and labels are written inside a rule, and how typed names are matched to a study's."""

import json
import re
from collections.abc import Sequence
from functools import lru_cache

from shortlist.data.attributes import Attribute
from shortlist.runtime.errors import ShortlistError, listing
from shortlist.runtime.text import fold

_KEYWORDS = frozenset({"AND", "OR", "NOT", "IN", "AT", "EVERYTHING", "NOTHING"})
_PLAIN = re.compile(r"[\w$€£¥.+%/:-]+(?: [\w$€£¥.+%/:-]+)*")


@lru_cache(maxsize=1 << 14)
def quote(label: str) -> str:
    """The label as it stands if that is unambiguous, else in double quotes with JSON's escapes."""
    if _PLAIN.fullmatch(label) and _KEYWORDS.isdisjoint(fold(label).upper().split()):
        return label
    return json.dumps(label, ensure_ascii=False)


def attribute_named(typed: str, attributes: Sequence[Attribute]) -> Attribute:
    names = [attribute.name for attribute in attributes]
    alike = [typed] if typed in names else [name for name in names if fold(name) == fold(typed)]
    if len(alike) > 1:
        raise ShortlistError(f"{typed!r} could mean any of {listing(alike)}. Type it exactly, in double quotes.")
    if not alike:
        raise ShortlistError(f"There is no attribute {typed!r}. Use one of {listing(names, 30)}.")
    return attributes[names.index(alike[0])]
