"""Headers that each name an attribute and an alternative: `price_A`, `price1`, `time.car`, `BUS_TT`."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from shortlist.readers.columns import name_key

_GAP = re.compile(r"[\W_]+|(?<=[^\W\d])(?=[0-9])|(?<=[0-9])(?=[^\W\d])|(?<=[a-z])(?=[A-Z])")
_LONGEST = 100
"""A longer header is a question's text."""


@dataclass(frozen=True, eq=False)
class Grid:
    """`columns` holds each attribute's header by alternative. `possible` adds the doubtful alternatives."""

    alternatives: list[str]
    columns: dict[str, dict[str, str]]
    possible: list[str]


def _splits(header: str, known: Collection[str] = ()) -> list[tuple[str, str]]:
    gaps = (gap for gap in _GAP.finditer(header) if gap.start() > 0 and gap.end() < len(header) <= _LONGEST)
    splits = [(header[: gap.start()], header[gap.end() :].rstrip(")]")) for gap in gaps]
    # In one case, as in `pricea`, only a known alternative shows where the attribute ends.
    if (
        header[-2:].isalpha()
        and header[-1].casefold() in known
        and header[:-1]
        and (header.islower() or header.isupper())
    ):
        splits.append((header[:-1], header[-1]))
    return splits


def header_ends(header: str) -> set[str]:
    """Each part of a header that could name an alternative."""
    return {part for parts in _splits(header) for part in parts}


def grids(headers: Iterable[str], known: Collection[str] = (), only_known: bool = False) -> Iterator[Grid]:
    """The readings with the alternative last and with it first. `known` holds the keys of some alternatives."""
    splits = [(header, first, last) for header in headers for first, last in _splits(header, known)]
    for cells in (splits, [(header, last, first) for header, first, last in splits]):
        if grid := _grid(cells, known, only_known):
            yield grid


def _grid(cells: list[tuple[str, str, str]], known: Collection[str], only_known: bool) -> Grid | None:
    """`cells` holds each way to split a header into an attribute and an alternative."""
    stems: dict[str, set[str]] = defaultdict(set)
    spellings: dict[str, str] = {}
    for _, stem, alternative in cells:
        stems[name_key(alternative)].add(name_key(stem))
        spellings.setdefault(name_key(alternative), alternative)
    counts = Counter(stem for own in stems.values() for stem in own)
    shared = {key: {stem for stem in own if counts[stem] > 1} for key, own in stems.items()}
    fullest = max([key for key in stems if key in known] or stems, key=lambda k: (len(shared[k]), len(k)), default="")
    if not shared.get(fullest):
        return None
    overlap = {key: len(own & shared[fullest]) for key, own in shared.items()}
    possible = [key for key in stems if (key in known if only_known else overlap[key])]
    # One shared stem is weak evidence: `time_total` is no alternative beside `time_car`.
    keys = {key for key in possible if key in known or overlap[key] >= min(2, overlap[fullest])}

    names: dict[str, str] = {}
    columns: dict[str, dict[str, str]] = defaultdict(dict)
    for header, stem, alternative in cells:
        # An attribute of one alternative must name it: the 2 in `children2` need not be the second.
        if name_key(alternative) in keys and (counts[name_key(stem)] > 1 or len(re.sub(r"\d", "", alternative)) > 1):
            columns[names.setdefault(name_key(stem), stem)][spellings[name_key(alternative)]] = header
    alternatives = [spellings[key] for key in possible if key in keys]
    return Grid(alternatives, dict(columns), [spellings[key] for key in possible]) if len(keys) > 1 else None
