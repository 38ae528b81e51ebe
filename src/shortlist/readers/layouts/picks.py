"""Answers that name an alternative: `2`, `B`, `Option B`, `bus` or `Neither`."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from shortlist.data.words import code_key, means_none
from shortlist.readers.columns import name_key, natural_order
from shortlist.readers.options import ReadOptions
from shortlist.readers.schema.codes import missing_codes
from shortlist.readers.table import Table
from shortlist.runtime.arrays import Ints
from shortlist.runtime.errors import ShortlistError, listing, option
from shortlist.runtime.text import fold

NO_ANSWER, NONE = 0, -1
"""What `read_picks` gives where it cannot give an alternative's number."""
_ZERO, _UNKNOWN = -2, 1 << 30
_ORDINALS = {"first": 1, "second": 2, "third": 3, "fourth": 4, "left": 1, "right": 2}
_FEW_UNANSWERED = 0.05
"""More zeros than this could as well be a none option, or the first alternative of a count from 0."""


def read_picks(
    sheet: Table,
    names: Sequence[str],
    sizes: Ints,
    options: ReadOptions,
    *,
    alternatives: Sequence[str] = (),
    next_is_none: bool = True,
) -> Ints:
    """The number of the alternative that each row names in each of these columns, whose tasks have `sizes`.

    A code counts by its value label, if it has one. `alternatives` are their names, where every task has the same.
    """
    labelled = sheet.labelled(names)
    texts = {label for name in names for label in labelled[name].labels}
    meanings = _meanings(texts, alternatives, int(sizes.max()), options)
    stated = dict.fromkeys(missing_codes(options), NO_ANSWER) | dict.fromkeys(map(code_key, options.no), NONE)
    stated |= {code_key(code): number for number, code in enumerate(options.picks, 1)}
    picked = np.empty((len(sheet), len(names)), np.int64)
    for position, name in enumerate(names):
        labels = sheet.value_labels.get(name, {})
        pairs = [(code, labels.get(code, code)) for code in sheet[name].labels]
        numbers = [stated.get(code_key(code), stated.get(code_key(text), meanings[text])) for code, text in pairs]
        picked[:, position] = np.array(numbers)[sheet[name].codes]

    zeros = picked == _ZERO
    picked[zeros] = _UNKNOWN if zeros.mean() > _FEW_UNANSWERED else NO_ANSWER
    if next_is_none and not options.no:
        picked[picked == sizes + 1] = NONE
    if (stray := (picked > sizes) & (sizes > 0)).any():
        position = int(stray.any(axis=0).argmax())
        cell = labelled[names[position]][stray[:, position].argmax()]
        given = sorted(texts - {""})
        shown = listing(given[position] for position in natural_order(given))
        order = listing(alternatives) if alternatives else "the first alternative, the second and so on"
        remedy = (
            f"If it means none of them, give {option('no', [*options.no, cell])}, and if unanswered, "
            f"{option('missing', [*options.missing, cell])}. Otherwise list the answers that pick {order} with "
            f"{option('picks', ['FIRST', 'SECOND'])}. The answers are {shown}."
        )
        labelled.refuse(stray[:, position], names[position], "{} is not one of the task's alternatives", remedy)
    if options.picks and len(options.picks) != sizes.max():
        raise ShortlistError(
            f"{sheet.name} has tasks of {sizes.max()} alternatives, and {option('picks')} lists {len(options.picks)}. "
            "List an answer for each, in order."
        )
    return picked


def _meanings(texts: set[str], alternatives: Sequence[str], size: int, options: ReadOptions) -> dict[str, int]:
    named = {name_key(name): number for number, name in enumerate(alternatives, 1)}
    counted = counters(texts, size)
    # Alternatives that are counted themselves need not count from 1, or in the file's order.
    own = counters(alternatives, size)
    if alternatives and len(set(own.values())) == len(alternatives):
        places = {own[name]: number for number, name in enumerate(alternatives, 1)} | {max(own.values()) + 1: size + 1}
        counted = {text: places.get(count, _UNKNOWN) for text, count in counted.items() if count or count in places}

    def meaning(text: str) -> int:
        if options.picks:
            return NONE if means_none(text) else _UNKNOWN
        if (key := name_key(code_key(text)) if text[:1] != "-" else text) in named:
            return named[key]
        return NONE if means_none(text) else counted.get(text) or (_ZERO if code_key(text) == "0" else _UNKNOWN)

    return {text: meaning(text) for text in texts}


def counters(labels: Iterable[str], size: int = 2) -> dict[str, int]:
    """The count in each label that has one: alone, or as the only word by which it differs from another label."""
    found: dict[str, list[tuple[tuple[str, ...], int]]] = {}
    for label in labels:
        words = re.findall(r"(?<!\w)-?[0-9]+|[0-9]+|[^\W\d_]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z]\b)", " ", label)))
        words = [code_key(label)] if code_key(label).isdecimal() else words
        counts = {place: count for place, word in enumerate(words[:40]) if (count := _count(word, size)) is not None}
        if words[:1] == ["i"] and len(words) > 1:
            del counts[0]
        # With two letters, as in "A over B", a label does not say which was picked.
        kinds = Counter(words[place].isdecimal() for place in counts)
        found[label] = [
            ((*words[:place], "", *words[place + 1 :]), count)
            for place, count in counts.items()
            if kinds[words[place].isdecimal()] == 1
        ]
    frames = Counter(frame for frame, _ in {pair for pairs in found.values() for pair in pairs})
    counted = {}
    for label, pairs in found.items():
        # Where everyone gave one answer, there is no other label to set it against.
        fitting = [count for frame, count in pairs if frames[frame] > 1 or len(frame) <= 1 + (len(frames) == 1)]
        if len(fitting) == 1:
            counted[label] = fitting[0]
    return counted


def _count(word: str, size: int) -> int | None:
    if word.isdecimal():
        return int(word) if len(word) < 5 else None
    if len(word) == 1 and word.isascii():
        return ord(word) - ord("a") + 1
    return None if word == "right" and size != 2 else _ORDINALS.get(word)
