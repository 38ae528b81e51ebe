"""Levels typed with commas between them, where a comma may also mark thousands or decimals."""

import re

import numpy as np

from shortlist.data.attributes import Attribute
from shortlist.runtime.errors import ShortlistError

THOUSANDS_COMMA = r"(?<=\d),(?=\d{3}(?!\d))"
DECIMAL_COMMA = r"(?<=\d),(?=\d)"
_UNIT = re.compile(r"[^\d,.-]")
# Two prices that are read as one come out about a thousand times too large. Ten times may be meant.
_BENEFIT_OF_DOUBT = np.log(10)


def inner_comma(attribute: Attribute | None) -> str:
    """The pattern of a comma that may belong to one of the attribute's numbers."""
    return DECIMAL_COMMA if attribute and attribute.decimal_mark == "," else THOUSANDS_COMMA


def levels_in(text: str, attribute: Attribute, expects_one: bool = False) -> list[str]:
    """A level that holds any other comma goes in double quotes."""
    levels: list[str] = []
    is_spaced = expects_one or ", " in text
    for quoted, bare in re.findall(rf'\s*+(?:"((?:[^"]|"")*+)"|((?:[^,]|{inner_comma(attribute)})++))', text):
        levels += separated(bare.strip(), attribute, is_spaced) if bare else [quoted.replace('""', '"')]
    return levels


def lists_several(text: str, attribute: Attribute) -> bool:
    """Whether what stands where one level belongs is plainly a list. `79,99` is, unless the levels have such commas."""
    if "," not in text or _are_tested([text], attribute):
        return False
    if attribute.decimal_mark == ",":
        return len(levels_in(text, attribute, expects_one=True)) > 1
    if re.search(r"\d,(?!\d{3}(?!\d))", text):
        return bool((attribute.match(text.split(",")) >= attribute.cells[0]).all())
    return len(separated(text, attribute, True)) > 1


def separated(run: str, attribute: Attribute | None, is_spaced: bool) -> list[str]:
    """`1,299` is one level and `149,179` two: whichever reading lies nearer to what was tested.

    A unit speaks for one, and so does a list that `is_spaced` after its other commas.
    """
    parts = run.split(",")
    if len(parts) == 1 or any(part.startswith("0") for part in parts[1:]):
        return [run]
    speaks_for_one = is_spaced or _UNIT.search(run)
    if attribute and attribute.decimal_mark == ",":
        for reading in ([run], parts):
            if _are_tested(reading, attribute):
                return reading
        if speaks_for_one and len(parts) == 2:
            return [run]
        raise ShortlistError(
            f"In {run}, a comma could mark decimals or part two levels. "
            "Write decimals with a point, and put a space after each comma that parts two levels."
        )
    as_one, as_several = (_distance(reading, attribute) if attribute else 0.0 for reading in ([run], parts))
    if speaks_for_one:
        return [run] if as_one <= as_several + _BENEFIT_OF_DOUBT else parts
    # Without an attribute, only parts of one size, as in 149,179, are plainly several.
    if as_one == as_several == 0 and (attribute or len(parts[0]) < len(parts[1])):
        one, several = "".join(parts), ", ".join(parts)
        raise ShortlistError(f"{run} could be one number or {len(parts)}. Write {one} or {several}.")
    return [run] if as_one < as_several else parts


def _are_tested(levels: list[str], attribute: Attribute) -> bool:
    return bool(np.isin(attribute.match(levels), attribute.cells).all())


def _distance(levels: list[str], attribute: Attribute) -> float:
    """How far the worst lies outside the tested range, in logs that allow zero. It is infinite for no level at all."""
    cells, (low, high) = np.arcsinh(attribute.match(levels)), np.arcsinh(attribute.cells[[0, -1]])
    return float(np.maximum(low - cells, cells - high).max(initial=0))
