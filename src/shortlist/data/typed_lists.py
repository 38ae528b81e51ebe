"""Levels typed with commas between them, where a comma may also mark thousands."""

import re

import numpy as np

from shortlist.data.attributes import Attribute
from shortlist.runtime.errors import ShortlistError

THOUSANDS_COMMA = r"(?<=\d),(?=\d{3}(?!\d))"
_ITEM = re.compile(rf'\s*+(?:"((?:[^"]|"")*+)"|((?:[^,]|{THOUSANDS_COMMA})++))')
# Two prices that are read as one come out about a thousand times too large. Ten times may be meant.
_BENEFIT_OF_DOUBT = np.log(10)


def levels_in(text: str, attribute: Attribute) -> list[str]:
    """A level that holds any other comma goes in double quotes."""
    levels: list[str] = []
    for quoted, bare in _ITEM.findall(text):
        levels += separated(bare.strip(), attribute, ", " in text) if bare else [quoted.replace('""', '"')]
    return levels


def separated(run: str, attribute: Attribute | None, is_spaced: bool) -> list[str]:
    """`1,299` is one level and `149,179` two: whichever reading lies nearer to what was tested.

    A unit speaks for one, and so does a list that `is_spaced` after its other commas.
    """
    parts = run.split(",")
    if len(parts) == 1 or any(part.startswith("0") for part in parts[1:]):
        return [run]
    as_one, as_several = (_distance(reading, attribute) if attribute else 0.0 for reading in ([run], parts))
    if is_spaced or re.search(r"[^\d,.-]", run):
        return [run] if as_one <= as_several + _BENEFIT_OF_DOUBT else parts
    if attribute and as_one == as_several == 0:
        one, several = "".join(parts), ", ".join(parts)
        raise ShortlistError(f"{run} could be one number or {len(parts)}. Write {one} or {several}.")
    return [run] if as_one < as_several else parts


def _distance(levels: list[str], attribute: Attribute) -> float:
    """How far the worst lies outside the tested range, in logs that allow zero. It is infinite for no level at all."""
    cells, (low, high) = np.arcsinh(attribute.match(levels)), np.arcsinh(attribute.cells[[0, -1]])
    return float(np.maximum(low - cells, cells - high).max(initial=0))
