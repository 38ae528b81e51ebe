"""How many patterns a set of profiles tells apart.

A pattern is an AND of levels of different attributes. It is told apart if it matches some profiles, and no other
pattern matches the very same ones: otherwise no answers can say which of the two a person uses.
"""

from collections.abc import Sequence

import numpy as np

from shortlist.runtime.arrays import Ints, group_of, starts_of

MOST_PATTERNS = 2_000_000


def pattern_count(levels: Sequence[int], size: int) -> int:
    """The number of patterns of up to `size` aspects."""
    counts = [1] + [0] * size
    for count in levels:
        counts = [1, *(same + count * shorter for same, shorter in zip(counts[1:], counts, strict=False))]
    return sum(counts[1:])


class Patterns:
    """Every pattern of up to `size` aspects, or of fewer if those are too many to list."""

    def __init__(self, levels: Sequence[int], size: int = 3) -> None:
        self.size = max(n for n in range(1, size + 1) if n == 1 or pattern_count(levels, n) <= MOST_PATTERNS)
        self.count = pattern_count(levels, self.size)
        starts = starts_of(np.array(levels))
        self._attribute = group_of(starts)
        self._level = np.arange(starts[-1]) - starts[self._attribute]
        # Each longer pattern is a shorter one and an aspect of a later attribute.
        self._extensions: list[tuple[Ints, Ints]] = []
        last = self._attribute
        for _ in range(self.size - 1):
            shorter, aspect = np.nonzero(last[:, None] < self._attribute)
            self._extensions.append((shorter, aspect))
            last = self._attribute[aspect]

    def share_told_apart(self, codes: Ints) -> float:
        shows = np.zeros((len(self._attribute), -(-len(codes) // 64) * 64), bool)
        shows[:, : len(codes)] = codes.T[self._attribute] == self._level[:, None]
        prints = np.zeros(self.count, np.uint64)
        for aspects in np.packbits(shows, axis=1).view(np.uint64).T:
            matches = [aspects]
            for shorter, aspect in self._extensions:
                matches.append(matches[-1][shorter] & aspects[aspect])
            # Beyond 64 profiles a set is known by a hash of its words. The empty set stays 0.
            prints *= np.uint64(0x9E3779B97F4A7C15)
            prints ^= (prints >> np.uint64(29)) ^ np.concatenate(matches)
        prints.sort()
        edges = np.diff(prints, prepend=np.uint64(0), append=~prints[-1:]) != 0
        return np.count_nonzero(edges[:-1] & edges[1:]) / self.count
