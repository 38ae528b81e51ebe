"""Ways to split the sample, with groups too small to show pooled out of sight."""

from typing import Any

import numpy as np
import pandas as pd

from shortlist.analysis.disclosure import Disclosure
from shortlist.data.variables import MOST_GROUPS, banded
from shortlist.models.core.fit import Fit
from shortlist.runtime.arrays import Bools

OTHERS = "All others"


def groupings(fit: Fit, smallest: int) -> dict[str, dict[str, Bools]]:
    """Who is in each group, for the model's segments and for each respondent variable that divides the sample."""
    variables: dict[str, pd.Series[Any]] = {str(name): banded(column) for name, column in fit.sample.variables.items()}
    if fit.segments:
        variables.setdefault("segment", pd.Series(fit.segments.labels))
    splits: dict[str, dict[str, Bools]] = {}
    sizes = Disclosure(len(fit.sample), smallest)
    for name, column in variables.items():
        groups = groups_of(column, smallest)
        earlier = [members for split in splits.values() for members in split.values()]
        # Two groups that differ by a few people would give those people away by subtraction.
        gaps = (np.count_nonzero(members != other) for members in groups.values() for other in earlier)
        if len(groups) > 1 and not any(0 < gap < smallest for gap in gaps) and sizes.admits(groups.values()):
            splits[name] = groups
    return splits


def groups_of(column: "pd.Series[str]", smallest: int) -> dict[str, Bools]:
    """The largest groups of at least `smallest` respondents, in their own order, and then all the others as one."""
    codes, labels = pd.factorize(column.where(column != ""), sort=True, use_na_sentinel=False)
    sizes = np.bincount(codes)
    kept = [code for code in np.argsort(-sizes, kind="stable")[:MOST_GROUPS] if sizes[code] >= smallest]
    # A small remainder could be worked out from the total, so a group that could be shown joins it.
    if kept and 0 < len(codes) - sizes[kept].sum() < smallest:
        kept.pop()
    groups = {"(blank)" if pd.isna(labels[code]) else str(labels[code]): codes == code for code in sorted(kept)}
    rest = ~np.isin(codes, kept)
    return groups | ({OTHERS: rest | groups.get(OTHERS, False)} if rest.any() else {})
