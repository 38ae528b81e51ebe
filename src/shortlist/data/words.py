"""The words that people and programs write for yes, no, nothing and none of them."""

import re
from collections.abc import Callable, Sequence

from shortlist.runtime.text import fold

YES = frozenset({"1", "yes", "y", "true", "t", "ja", "j", "wahr", "oui", "vrai", "si", "sí", "sì"})
NO = frozenset({"0", "no", "n", "false", "f", "nein", "falsch", "non", "faux", "nee"})
NO_VALUE = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "#null!", "."})
"""What programs write for a missing number or answer. Among levels that are words, these are levels."""

_NONE_OF_THEM = re.compile(
    r"no[ _-]?(choice|purchase|buy)|opt[ _-]?out|.*\b(neither|none)\b.*|.*(\bnot|n't) \w+ (any|either)\b.*"
)


def code_key(label: str) -> str:
    """An answer code, whatever its case and whether or not a spreadsheet gave it decimals."""
    key = fold(label)
    whole, _, fraction = key.replace(",", ".").partition(".")
    return whole if fraction and not fraction.strip("0") else key


def means_none(label: str) -> bool:
    """Does an answer or an alternative say none of them, as `Neither A nor B` does?"""
    return not label.isdecimal() and len(label) < 200 and bool(_NONE_OF_THEM.fullmatch(fold(label)))


def level_key(levels: Sequence[str]) -> Callable[[str], str]:
    """What two spellings of one level have in common. Where the levels are yes and no, any words for those do."""

    def yes_or_no(label: str) -> str:
        key = code_key(label)
        return "yes" if key in YES else "no" if key in NO else key

    return yes_or_no if set(map(yes_or_no, levels)) == {"yes", "no"} else fold
