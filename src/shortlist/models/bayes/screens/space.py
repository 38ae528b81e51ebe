"""The conditions that a Bayesian screen can put on each attribute.

A conjunction picks one option per attribute, so no pattern is ever listed. Options accept or reject a run of
levels. A nominal attribute with many levels also has a free option, which rejects each level independently.
"""

from typing import NamedTuple

import numpy as np

from shortlist.data.attributes import Attribute
from shortlist.data.which_price import may_be_price
from shortlist.models.bayes.answers import WORD
from shortlist.models.shared.levels import FINER, LevelGrid
from shortlist.runtime.arrays import Bools, Floats, Ints, starts_of
from shortlist.runtime.lane_math import Masks

UNUSED, ACCEPT, REJECT, FREE = range(4)

# Numbers with more tested values are screened in this many bands.
MOST_BANDS = 16
# Up to this many, levels with an order can also be singled out, as when the middle one is best.
_MOST_SINGLED = 7


def screen_bands(attributes: tuple[Attribute, ...]) -> LevelGrid:
    """A budget between two prices that share a band cannot be learned, so any price is cut as finely as a built one."""
    return LevelGrid.cut(attributes, [MOST_BANDS * (FINER if may_be_price(own) else 1) for own in attributes])


def held_bands(codes: Ints, count: int) -> Bools:
    """(profile, band), from `LevelGrid.codes`. Every profile has one more band, which unused conjunctions reject."""
    held = np.zeros((len(codes), count + 1), bool)
    np.put_along_axis(held, codes, True, axis=1)
    held[:, count] = True
    return held


def pack(flags: Bools) -> Masks:
    """The last axis as bits in words."""
    packed = np.packbits(flags, axis=-1, bitorder="little")
    words = np.zeros((*flags.shape[:-1], -(-flags.shape[-1] // WORD) * (WORD // 8)), np.uint8)
    words[..., : packed.shape[-1]] = packed
    return words.view(np.uint32)


class ScreenSpace(NamedTuple):
    """Attribute a has the options `option_starts[a]:option_starts[a + 1]`, unused first.

    A row of `options` is (kind, first band, end band). `base` is each option's probability before any answer.
    """

    band_starts: Ints
    option_starts: Ints
    options: Ints
    base: Floats


def screen_space(attributes: tuple[Attribute, ...], pattern_size: float) -> ScreenSpace:
    """`pattern_size` is the number of conditions that a conjunction is expected to have."""
    band_starts = screen_bands(attributes).starts
    used = pattern_size / max(len(attributes), 2 * pattern_size)
    options, base, sizes = [], [], []
    for attribute, first, end in zip(attributes, band_starts, band_starts[1:], strict=False):
        families = _families(attribute, first, end)
        total = sum(weight for weight, _ in families)
        options += [(UNUSED, first, end)] + [option for _, family in families for option in family]
        base += [1 - used if families else 1.0]
        base += [used * weight / total / len(family) for weight, family in families for _ in family]
        sizes.append(1 + sum(len(family) for _, family in families))
    return ScreenSpace(band_starts, starts_of(np.array(sizes)), np.array(options, np.int64), np.array(base))


def _families(attribute: Attribute, first: int, end: int) -> list[tuple[float, list[tuple[int, int, int]]]]:
    """Kinds of option, each with its share of the prior."""
    count = int(end - first)
    only = [(ACCEPT, band, band + 1) for band in range(first, end)]
    all_but = [(REJECT, band, band + 1) for band in range(first, end)]
    # Nobody turns down a level and takes a worse one.
    kinds = {"lower": (ACCEPT,), "higher": (REJECT,), None: (ACCEPT, REJECT)}[attribute.better]
    thresholds = [(kind, first, cut) for kind in kinds for cut in range(first + 1, end)]
    if count <= 2 or attribute.better:
        return [(1.0, thresholds)] if thresholds else []
    if attribute.kind == "nominal":
        return [(1.0, only), (1.0, all_but)] + [(2.0, [(FREE, first, end)])] * (count > 3)
    return [(1.0, thresholds)] + [(0.15, only[1:-1] + all_but[1:-1])] * (count <= _MOST_SINGLED)
