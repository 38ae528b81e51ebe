"""Shares of products and the reach of lines."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from shortlist.market.estimates import Audience, Estimates, estimate
from shortlist.market.outcomes import Choosing, Considering
from shortlist.market.products import Lineup, ProductSource
from shortlist.market.space import untested
from shortlist.models.base import Fit
from shortlist.runtime.arrays import Floats
from shortlist.runtime.errors import ShortlistError


def simulate(fit: Fit, products: ProductSource, *, by: str | None = None) -> pd.DataFrame:
    """The share of people who would consider each product and, where choices were fitted, choose it from them all.

    Shares use the sample weights and come with 95% intervals. `by` names a respondent variable, or the model's own
    `segment` or `style`, and repeats the rows for each of its values.
    """
    lineup, audience = Lineup.of(products, fit.attributes), Audience.of(fit, by)
    columns: dict[str, Floats | float] = dict.fromkeys(("consideration", "low", "high"), np.nan)
    if "consideration" in fit.kinds:
        considering = Considering.of(fit, lineup.profiles)
        columns |= estimate(considering, audience, considering.width).shares("consideration")
    if "choice" in fit.kinds:
        choosing = Choosing(fit, lineup.profiles, np.arange(len(lineup))[None])
        shares = estimate(lambda people, draws: choosing(people, draws)[:, :, 0], audience, choosing.width)
        columns |= shares.shares("share", "share_")
    table = audience.rows(product=lineup.ids, flags=untested(lineup.profiles)).assign(**columns)
    return table.assign(flags=table.pop("flags"))


def reach(
    fit: Fit, products: ProductSource, lines: Mapping[str, Sequence[str]] | None = None, *, by: str | None = None
) -> pd.DataFrame:
    """The share of people who would consider at least one product of each line.

    `lines` gives each line's product ids. Without it, the products' `line` column does, or else they form one line.
    """
    lineup, audience = Lineup.of(products, fit.attributes), Audience.of(fit, by)
    lines = lines or lineup.lines or {"all products": list(lineup.ids)}
    members = [np.unique(lineup.rows(ids)) for ids in lines.values()]
    if not all(map(len, members)):
        raise ShortlistError("A line has no products. Give each line at least one product id.")
    sizes = np.array([len(line) for line in members])
    figures = np.empty((3, len(audience.segments), len(members)))
    for size in np.unique(sizes):
        considering = Considering.of_lines(
            fit, lineup.profiles.cells[[line for line in members if len(line) == size], :]
        )
        found = estimate(considering, audience, considering.width)
        figures[..., sizes == size] = np.broadcast_arrays(found.mean, found.margin, found.bias)
    flags = np.array(untested(lineup.profiles), object)
    table = audience.rows(
        line=list(lines),
        products=[", ".join(lineup.ids[line]) for line in members],
        flags=["; ".join(dict.fromkeys(filter(None, flags[line]))) for line in members],
    )
    return table.assign(**Estimates(*figures).shares("reach"), flags=table.pop("flags"))
