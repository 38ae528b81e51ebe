"""A column of text, held as its distinct labels and a code per row so that work is done once per label."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shortlist.runtime.arrays import Bools, Ints, Labels, starts_of
from shortlist.runtime.text import fold

HEAD = 100_000
"""In a long table, the first rows often settle a question without a pass over the rest."""

_DIGITS = re.compile(r"([0-9]+)")


def name_key(name: str) -> str:
    """What is left of a column's name when case, spaces and separators do not count."""
    return re.sub(r"[\s_.\-]", "", name).casefold()


def name_has(name: str, words: str) -> bool:
    """Is any of these words part of a column's name, as `time` is of `responseTime` and `page_time_2`?"""
    parts = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    return not set(parts).isdisjoint(words.split())


def natural_order(labels: Sequence[str] | Labels) -> Ints:
    """The positions that sort labels as people would: 2 before 10, and `a` beside `A`."""

    def key(position: int) -> tuple[str, str]:
        label = labels[position]
        return label.zfill(24) if label.isdecimal() else _DIGITS.sub(lambda run: run[0].zfill(24), fold(label)), label

    return np.array(sorted(range(len(labels)), key=key), dtype=np.int64)


@dataclass(frozen=True, eq=False)
class Column:
    """Row r holds `labels[codes[r]]`. Labels are distinct and all in use; an empty cell is ""."""

    codes: Ints
    labels: Labels

    @classmethod
    def of(cls, texts: Iterable[str] | Labels) -> "Column":
        labels = texts if isinstance(texts, np.ndarray) else np.array(list(texts), dtype=object)
        return cls.merged(np.arange(len(labels), dtype=np.int32), labels)

    @classmethod
    def merged(cls, codes: Ints, labels: Sequence[str] | Labels) -> "Column":
        """From labels that may repeat."""
        positions, distinct = pd.factorize(np.asarray(labels, dtype=object))
        return cls(codes if len(distinct) == len(labels) else positions.astype(np.int32)[codes], distinct)

    @classmethod
    def coded(cls, codes: Ints, labels: Sequence[str] | Labels) -> "Column":
        """From labels that may repeat or go unused."""
        used = np.zeros(len(labels), bool)
        labels = np.asarray(labels, dtype=object)
        for part in (codes[:HEAD], codes):
            used[part] = True
            if used.all():
                return cls.merged(codes.astype(np.int32, copy=False), labels)
        return cls.merged((np.cumsum(used, dtype=np.int32) - 1)[codes], labels[used])

    @classmethod
    def joined(cls, parts: Sequence["Column"]) -> "Column":
        if len(parts) == 1:
            return parts[0]
        offsets = np.cumsum([0] + [len(part.labels) for part in parts])
        codes = [part.codes + offset for part, offset in zip(parts, offsets, strict=False)]
        return cls.coded(np.concatenate(codes), np.concatenate([part.labels for part in parts]))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: int | np.integer) -> str:
        return str(self.labels[self.codes[row]])

    @property
    def text(self) -> Labels:
        return self.labels[self.codes]

    @cached_property
    def values(self) -> list[str]:
        """The distinct labels, less the empty one."""
        return [label for label in self.labels if label]

    @cached_property
    def counts(self) -> Ints:
        """Rows per label."""
        return np.bincount(self.codes, minlength=len(self.labels))

    @property
    def empty(self) -> Bools:
        return self.holds([""])

    def holds(self, labels: Iterable[str]) -> Bools:
        """Which rows hold one of these labels."""
        wanted = set(labels)
        found = np.array([label in wanted for label in self.labels], dtype=bool)
        return found[self.codes] if found.any() else np.zeros(len(self), bool)

    def take(self, rows: Ints | Bools | slice) -> "Column":
        return Column.coded(self.codes[rows], self.labels)

    def relabel(self, labels: Iterable[str]) -> "Column":
        return Column.merged(self.codes, list(labels))

    def sorted(self) -> "Column":
        """The same column with its labels in natural order, so that codes do not depend on the order of the rows."""
        order = natural_order(self.labels)
        return Column(np.argsort(order).astype(np.int32)[self.codes], self.labels[order])

    def constant_within(self, groups: Ints) -> bool:
        return not any(differs_within(self.codes[:rows], groups[:rows]).any() for rows in (HEAD, None))


def numbers_column(numbers: Ints) -> Column:
    distinct, codes = np.unique(numbers, return_inverse=True)
    return Column.coded(codes, [str(number) for number in distinct])


def places_within(groups: Ints) -> Ints:
    """How many earlier rows each row's group has."""
    order = np.argsort(groups, kind="stable")
    places = np.empty(len(groups), np.int64)
    places[order] = np.arange(len(groups)) - starts_of(np.bincount(groups))[groups[order]]
    return places


def strays_within(codes: Ints, groups: Ints) -> Bools:
    """Which rows differ from the commonest value of their group."""
    pairs = combine(groups, codes)
    order = np.argsort(-np.bincount(pairs)[pairs], kind="stable")
    return np.asarray(codes[order[first_rows(groups[order])]][groups] != codes)


def first_rows(groups: Ints) -> Ints:
    """The first row of each group, for groups numbered from 0."""
    first = np.zeros(int(groups.max(initial=-1)) + 1, np.int64)
    first[groups[::-1]] = np.arange(len(groups))[::-1]
    return first


def differs_within(codes: Ints | Bools, groups: Ints) -> Bools:
    """Which rows differ from the first row of their group."""
    first = np.zeros(int(groups.max(initial=-1)) + 1, codes.dtype)
    first[groups[::-1]] = codes[::-1]
    return np.asarray(first[groups] != codes)


def combine(*keys: Ints | Bools) -> Ints:
    """Number the distinct combinations of some non-negative keys from 0, in the keys' sorted order."""
    combined, size = np.zeros(len(keys[0]), np.int64), 1
    for key in keys:
        radix = int(key.max(initial=0)) + 1
        if size * radix >= 1 << 62:
            combined = _ranks(combined, size)
            size = int(combined.max()) + 1
        combined *= radix
        combined += key
        size *= radix
    return _ranks(combined, size)


def _ranks(keys: Ints, size: int) -> NDArray[np.int64]:
    if size > 4 * len(keys):
        return np.unique(keys, return_inverse=True)[1]
    used = np.zeros(size, bool)
    used[keys] = True
    return (np.cumsum(used, dtype=np.int64) - 1).take(keys)
