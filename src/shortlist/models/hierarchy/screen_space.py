"""The conditions that a Bayesian screen can put on each attribute.

A conjunction picks one option per attribute, so no pattern is ever listed. Options accept or reject a run of
levels. A nominal attribute with many levels also has a free option, which rejects each level independently.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shortlist.data.attributes import Attribute
from shortlist.data.profiles import Profiles
from shortlist.runtime.arrays import Bits, Bools, Floats, Ints, group_of, starts_of

UNUSED, ACCEPT, REJECT, FREE = range(4)

# Numbers with more tested values are screened in this many bands.
MOST_BANDS = 16
# Up to this many, levels with an order can also be singled out, as when the middle one is best.
_MOST_SINGLED = 7


@dataclass(frozen=True)
class Bands:
    """For each attribute, the cells that were tested and the band of each. Mostly a band is one level."""

    cells: tuple[Floats, ...]
    bands: tuple[Ints, ...]

    @classmethod
    def of(cls, attributes: tuple[Attribute, ...]) -> "Bands":
        bands = []
        for attribute in attributes:
            count = len(attribute.levels)
            most = count if attribute.kind == "nominal" else min(count, MOST_BANDS)
            bands.append(np.arange(count) * most // count)
        return cls(tuple(attribute.cells for attribute in attributes), tuple(bands))

    @cached_property
    def starts(self) -> Ints:
        """Where each attribute's bands begin in the list of all."""
        return starts_of(np.array([bands[-1] + 1 for bands in self.bands]))

    def positions(self, profiles: Profiles) -> Floats:
        """Each cell's place in the list of all bands: fractional between tested values, NaN if not shown."""
        columns = zip(profiles.cells.T, self.cells, self.bands, strict=True)
        positions = np.column_stack([np.interp(*column) for column in columns]) + self.starts[:-1]
        positions[np.isnan(profiles.cells)] = np.nan
        return np.asarray(positions)

    def holds(self, positions: Floats, rounding: float = 0.5) -> Bools:
        """(profile, band): the bands that each profile has. All have one more, which empty conjunctions reject."""
        always = self.starts[-1]
        held = np.zeros((len(positions), always + 1), bool)
        np.put_along_axis(held, np.nan_to_num(positions + rounding, nan=always).astype(np.int64), True, axis=1)
        held[:, always] = True
        return held


def pack(flags: Bools) -> Bits:
    """The last axis as bits in words."""
    packed = np.packbits(flags, axis=-1, bitorder="little")
    words = np.zeros((*flags.shape[:-1], -(-flags.shape[-1] // 64) * 8), np.uint8)
    words[..., : packed.shape[-1]] = packed
    return words.view(np.uint64)


def unpack(words: Bits, count: int) -> Bools:
    return np.unpackbits(np.ascontiguousarray(words).view(np.uint8), axis=-1, count=count, bitorder="little").view(bool)


@dataclass(frozen=True)
class ScreenSpace:
    """Attribute a has the options `option_starts[a]:option_starts[a + 1]`, unused first.

    A row of `options` is (kind, first band, end band). `base` is each option's probability before any answer.
    """

    band_starts: Ints
    option_starts: Ints
    options: Ints
    base: Floats

    @classmethod
    def of(cls, attributes: tuple[Attribute, ...], bands: Bands, pattern_size: float) -> "ScreenSpace":
        """`pattern_size` is the number of conditions that a conjunction is expected to have."""
        used = pattern_size / max(len(attributes), 2 * pattern_size)
        options, base, sizes = [], [], []
        for attribute, first, end in zip(attributes, bands.starts, bands.starts[1:], strict=False):
            families = _families(attribute, first, end)
            total = sum(weight for weight, _ in families)
            options += [(UNUSED, first, end)] + [option for _, family in families for option in family]
            base += [1 - used if families else 1.0]
            base += [used * weight / total / len(family) for weight, family in families for _ in family]
            sizes.append(1 + sum(len(family) for _, family in families))
        return cls(bands.starts, starts_of(np.array(sizes)), np.array(options, np.int64), np.array(base))

    @cached_property
    def option_attribute(self) -> Ints:
        return group_of(self.option_starts)


def _families(attribute: Attribute, first: int, end: int) -> list[tuple[float, list[tuple[int, int, int]]]]:
    """Kinds of option, each with its share of the prior."""
    count = int(end - first)
    only = [(ACCEPT, band, band + 1) for band in range(first, end)]
    all_but = [(REJECT, band, band + 1) for band in range(first, end)]
    if count <= 2:
        return [(1.0, only)] if count == 2 else []
    if attribute.kind == "nominal":
        return [(1.0, only), (1.0, all_but)] + [(2.0, [(FREE, first, end)])] * (count > 3)
    thresholds = [(kind, first, cut) for kind in (ACCEPT, REJECT) for cut in range(first + 1, end)]
    return [(1.0, thresholds)] + [(0.15, only[1:-1] + all_but[1:-1])] * (count <= _MOST_SINGLED)
