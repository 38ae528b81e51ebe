"""The tables that every additive model reports."""

import numpy as np
import pandas as pd

from shortlist.data.attributes import Attribute
from shortlist.data.panel import Sample
from shortlist.runtime.arrays import Floats

# A numeric attribute with more tested values is reported at this many, evenly spread.
MOST_REPORTED_VALUES = 25


def reported_levels(attribute: Attribute) -> list[int]:
    count = len(attribute.levels)
    most = min(count, MOST_REPORTED_VALUES) if attribute.kind == "numeric" else count
    return [round(position) for position in np.linspace(0, count - 1, most)]


def additive_tables(
    sample: Sample, attributes: tuple[Attribute, ...], worths: list[Floats], constant: Floats | None
) -> dict[str, pd.DataFrame]:
    """`partworths` and `weights` from each attribute's utilities, as (people, reported levels).

    Partworths are centred within each attribute. `constant` is the utility of any product over none;
    the table shows it the way simulators expect it, as the utility of none.
    """
    columns = {
        f"{attribute.name}: {attribute.levels[level]}": column
        for attribute, worth in zip(attributes, worths, strict=True)
        for level, column in zip(reported_levels(attribute), worth.T - worth.mean(axis=1), strict=True)
    }
    if constant is not None:
        columns["none"] = -(constant + sum(worth.mean(axis=1) for worth in worths))
    ranges = np.column_stack([np.ptp(worth, axis=1) for worth in worths]).astype(np.float64)
    ranges[ranges.sum(axis=1) == 0] = 1
    weights = dict(zip((a.name for a in attributes), ranges.T / ranges.sum(axis=1), strict=True))
    return {
        "partworths": pd.DataFrame({"respondent": sample.ids} | columns),
        "weights": pd.DataFrame({"respondent": sample.ids} | weights),
    }
