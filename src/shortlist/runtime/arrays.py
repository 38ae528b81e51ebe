"""Array types, and the few operations on ragged layouts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Bits = NDArray[np.uint64]
Labels = NDArray[np.object_]


def starts_of(sizes: Ints) -> Ints:
    """Offsets of consecutive groups of these sizes, with the total last."""
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)


def group_of(starts: Ints) -> Ints:
    """For each item, the group that holds it."""
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def members_of(starts: Ints, groups: Ints) -> Ints:
    """The items of the given groups, in the groups' order."""
    sizes = starts[groups + 1] - starts[groups]
    items: Ints = np.repeat(starts[groups] - starts_of(sizes)[:-1], sizes) + np.arange(sizes.sum())
    return items


def centred_within(values: Floats, starts: Ints) -> Floats:
    """Each row of `values`, less the mean of its run."""
    sizes = np.diff(starts)
    means = np.add.reduceat(values, starts[:-1][sizes > 0]).T / sizes[sizes > 0].astype(values.dtype)
    return np.asarray(values - np.repeat(means.T, sizes[sizes > 0], axis=0))
