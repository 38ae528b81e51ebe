"""Respondent variables as groups of people."""

import numpy as np
import pandas as pd

MOST_GROUPS = 10


def banded(column: "pd.Series[str]") -> "pd.Series[str]":
    """Numbers in their own order, and one with many values, such as age, as four bands.

    The open ends name nobody's extreme value.
    """
    given = column.replace("", None)
    numbers = pd.to_numeric(given, errors="coerce")
    if numbers.count() < given.count():
        return column
    if numbers.nunique() <= MOST_GROUPS:
        return pd.Series(pd.Categorical(given, sorted(given.dropna().unique(), key=float)), column.index)
    cuts = np.unique([float(f"{cut:.2g}") for cut in numbers.quantile([0.25, 0.5, 0.75])])
    words = [f"{cut:,.10g}" for cut in cuts]
    names = [f"under {words[0]}", *map("{} to under {}".format, words, words[1:]), f"{words[-1]} or more"]
    return pd.cut(numbers, [-np.inf, *cuts, np.inf], right=False, labels=names)
