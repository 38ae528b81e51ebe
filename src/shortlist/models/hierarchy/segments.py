"""Latent segments, under labels that mean the same in every draw."""

import numpy as np
import pandas as pd

from shortlist.models.mcmc.chains import Snapshot
from shortlist.models.results.segments import Segments
from shortlist.runtime.arrays import Floats, Ints

# A level describes a segment if this much more of the segment than of the others rules it out.
_DISTINCTIVE = 0.12
_MOST_DESCRIBED = 3


def aligned(kept: Snapshot) -> Snapshot:
    """Relabel each draw's segments to overlap most with the draws before it."""
    if "shares" not in kept or kept["shares"].shape[1] == 1:
        return kept
    kept = kept | {name: kept[name].copy() for name in ("segment", "shares", "probabilities")}
    labels = np.arange(kept["shares"].shape[1])
    members = np.zeros((len(labels), kept["segment"].shape[1]))
    for draw, segment in enumerate(kept["segment"]):
        own = segment == labels[:, None]
        order = _greedy_match(members @ own.T)
        members += own[order]
        kept["segment"][draw] = np.argsort(order)[segment]
        for name in ("shares", "probabilities"):
            kept[name][draw] = kept[name][draw, order]
    return kept


def _greedy_match(overlap: Floats) -> Ints:
    order = np.empty(len(overlap), np.int64)
    for _ in order:
        row, column = divmod(int(overlap.argmax()), len(overlap))
        order[row] = column
        overlap[row], overlap[:, column] = -1, -1
    return order


def commonest_segment(draws: Ints) -> Ints:
    """Each person's likeliest segment, from labels shaped (draw, person)."""
    return np.asarray(np.argmax([(draws == label).sum(axis=0) for label in range(draws.max() + 1)], axis=0))


def describe_segments(segment: Ints, weights: Floats, unacceptable: pd.DataFrame) -> Segments:
    """Everyone's segment numbered from the largest."""
    numbers = np.argsort(np.argsort(-np.bincount(segment, weights), kind="stable"))[segment] + 1
    rows = []
    for number in np.unique(numbers):
        inside = numbers == number
        excess = unacceptable[inside].mean() - (0 if inside.all() else unacceptable[~inside].mean())
        levels = ", ".join(map(str, excess[excess > _DISTINCTIVE].nlargest(_MOST_DESCRIBED).index))
        lead = "Most often rules out" if inside.all() else "More often rules out"
        rows.append(f"{lead} {levels}" if levels else "No level stands out")
    return Segments(numbers, tuple(rows))
