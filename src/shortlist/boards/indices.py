"""How much was searched on each board, and in which direction."""

import numpy as np
import pandas as pd

from shortlist.boards.events import Search
from shortlist.readers.columns import combine, first_rows
from shortlist.runtime.arrays import Bools, Floats, Ints


def payne_index(within_product: Floats, within_attribute: Floats) -> Floats:
    """+1 for a search that stays within products, −1 for one that stays within attributes."""
    return _ratio(within_product - within_attribute, within_product + within_attribute)


def bockenholt_hynan(
    within_product: Floats, within_attribute: Floats, moves: Floats, products: Floats, attributes: Floats
) -> Floats:
    """The same direction in standard deviations from random search, which centres it on 0 on any board."""
    excess = _ratio(products * attributes * (within_product - within_attribute), moves) - (attributes - products)
    variance = products**2 * (attributes - 1) + attributes**2 * (products - 1)
    return np.asarray(excess * np.sqrt(_ratio(moves, variance)))


def search_measures(search: Search, products: Floats, attributes: Floats) -> pd.DataFrame:
    """A row per trial, given the number of products and attributes on each one's board."""
    trial, count = search.looks["trial"].to_numpy(), len(search.trials)
    product, attribute = (search.looks[name].cat.codes.to_numpy() for name in ("product", "attribute"))

    def different(*keys: Ints) -> Ints:
        return np.bincount(trial[first_rows(combine(trial, *keys))], minlength=count)

    def moves(kind: Bools) -> Floats:
        return np.bincount(trial[1:][kind & (np.diff(trial) == 0)], minlength=count).astype(float)

    looks, boxes = np.bincount(trial, minlength=count), different(product, attribute)
    milliseconds = np.bincount(trial, search.looks["ms"], minlength=count)
    same_product, same_attribute = np.diff(product) == 0, np.diff(attribute) == 0
    # Opening the same box again is a repeat look, but not a move.
    within_product, within_attribute = moves(same_product & ~same_attribute), moves(same_attribute & ~same_product)
    all_moves = moves(~(same_product & same_attribute))
    return pd.DataFrame(
        {
            "looks": looks,
            "boxes": boxes,
            "depth": _ratio(boxes, products * attributes),
            "repeat_looks": looks - boxes,
            "repeat_rate": _ratio(looks - boxes, looks),
            "products_seen": different(product),
            "attributes_seen": different(attribute),
            "look_seconds": milliseconds / 1000,
            "mean_look_ms": _ratio(milliseconds, looks),
            "moves": all_moves.astype(int),
            "within_product": within_product.astype(int),
            "within_attribute": within_attribute.astype(int),
            "payne": payne_index(within_product, within_attribute),
            "bockenholt_hynan": bockenholt_hynan(within_product, within_attribute, all_moves, products, attributes),
        }
    )


def _ratio(above: Floats | Ints, below: Floats | Ints) -> Floats:
    return np.asarray(above / np.where(below == 0, np.nan, below))
