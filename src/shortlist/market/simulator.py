"""Shares of products and the reach of lines."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from shortlist.market.estimates import Audience, Draws, Estimates, estimate, estimate_each
from shortlist.market.market import FittedMarket, Market, MarketSource
from shortlist.market.outcomes import Considering
from shortlist.models.core.fit import Fit
from shortlist.readers.formats.frames import frame_column
from shortlist.readers.formats.source import as_frame
from shortlist.readers.products import read_products
from shortlist.runtime.arrays import Floats, Ints
from shortlist.runtime.documenting import documented
from shortlist.runtime.errors import ShortlistError


@documented(Market)
def simulate(fit: Fit, products: MarketSource, *, by: str | None = None, **terms: Any) -> pd.DataFrame:
    """The share of people who would consider each product and, where choices were fitted, choose it from them all.

    Parameters
    ----------
    products
        A `Market`, or its table of products.

    Returns
    -------
    DataFrame
        A row per product, in a frame's order and with its index and names. `consideration` has the 95% interval from
        `low` to `high`, and `share` its own. An interval is lopsided where the fit shows a bias. People who do not buy
        a product have `not_considered` it or `passed_over` it. `share_of_buyers` leaves out the `none_share`, and
        `adjustment` is what calibration added to its log odds. `["flags"]` says what is untested or prohibited.

    Examples
    --------
    >>> fit = sl.Logit().fit(sl.example("choices"))
    >>> sl.simulate(fit, sl.example("products"))[["product", "share"]].round(1)
      product  share
    0    Ours    0.2
    1   Rival    0.8
    """
    market = Market.of(products, **terms)
    fitted = market.under(fit)
    shares = shares_in(fitted, by)
    if (frame := as_frame(market.products)) is None:
        return shares
    read = read_products(frame, fitted.terms.attributes)
    rows = np.resize(read.table.rows - 1, len(shares))
    if read.name_column:
        shares["product"] = frame_column(frame, read.name_column).array.take(rows)
    # Row numbers already line up with the first rows, which are about everyone.
    is_numbered = frame.index.equals(pd.RangeIndex(len(read)))
    return shares if is_numbered else shares.set_axis(frame.index[rows])


def shares_in(market: FittedMarket, by: str | None = None) -> pd.DataFrame:
    fit, lineup, audience = market.fit, market.lineup, market.audience(by)
    market.own_row(None)
    considering = Considering.of(fit, lineup.profiles) if "consideration" in fit.kinds else None
    buying, presence = market.buying() if market.sells else None, market.presence.astype(np.float32)

    def figures(people: Ints, draws: Draws) -> dict[str, Floats]:
        found = {"consideration": considering(people, draws)} if considering else {}
        if buying:
            shares = found["share"] = buying(people, draws)[:, :, 0]
            if market.has_none:
                buyers = shares.sum(axis=-1, keepdims=True)
                found |= {"share_of_buyers": shares, "buyers": buyers, "none_share": 1 - buyers}
            if considering and "choice" in fit.kinds:
                # Whoever buys a product has considered it.
                missed = presence - shares
                found["not_considered"] = np.clip(missed, 0, presence * (1 - found["consideration"]))
                found["passed_over"] = missed - found["not_considered"]
        return found

    width = sum(part.width for part in (considering, buying) if part)
    found = estimate_each(figures, audience, width, {"share_of_buyers": "buyers"})
    columns: dict[str, Any] = dict.fromkeys(("consideration", "low", "high"), np.nan)
    for name, own in found.items():
        if name != "buyers":
            own = own.take(np.zeros(len(lineup), int)) if name == "none_share" else own
            columns |= own.shares(name, "" if name == "consideration" else f"{name}_")
    if buying:
        if (presence < 1).any():
            columns["unavailable"] = np.tile(1 - market.presence, len(audience.segments))
        columns |= sales(market, audience, found["share"])
        if lineup.has_market_shares:
            columns["adjustment"] = np.tile(np.log(market.pull), len(audience.segments))
    table = audience.rows(product=lineup.ids, flags=market.terms.flags(lineup.profiles))
    return table.assign(**columns, flags=table.pop("flags"))


def unit_values(market: FittedMarket) -> dict[str, Floats]:
    """What one sale of each product adds to volume, revenue and profit, of those that the market lets one tell."""
    values: dict[str, Floats] = {"volume": np.ones(len(market.lineup))} if market.size else {}
    if market.terms.has_prices and (market.size or market.has_costs):
        values["revenue"] = market.terms.prices(market.lineup.profiles)
    return values | ({"profit": market.margins} if market.has_costs and "revenue" in values else {})


def sales(market: FittedMarket, audience: Audience, shares: Estimates) -> dict[str, Floats]:
    columns: dict[str, Floats] = {}
    for name, values in unit_values(market).items():
        columns |= shares.worth(name, market.people(audience) * values)
    return columns


@documented(Market, simulate)
def reach(
    fit: Fit,
    products: MarketSource,
    lines: Mapping[str, Sequence[str]] | None = None,
    *,
    by: str | None = None,
    **terms: Any,
) -> pd.DataFrame:
    """The share of people who would consider at least one product of each line.

    Parameters
    ----------
    lines
        Each line's product names. By default the products' `line` column gives them, or else they form one line.

    Returns
    -------
    DataFrame
        A row per line, with a 95% interval.

    Examples
    --------
    >>> fit = sl.DOCMP().fit(sl.example("consideration"))
    >>> list(sl.reach(fit, sl.example("products"), {"both": ["Ours", "Rival"]}))
    ['line', 'products', 'reach', 'low', 'high', 'flags']
    """
    return reach_in(Market.of(products, **terms).under(fit), lines, by)


def reach_in(market: FittedMarket, lines: Mapping[str, Sequence[str]] | None, by: str | None = None) -> pd.DataFrame:
    fit, lineup, audience = market.fit, market.lineup, market.audience(by)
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
    flags = np.array(market.terms.flags(lineup.profiles), object)
    table = audience.rows(
        line=list(lines),
        products=[", ".join(lineup.ids[line]) for line in members],
        flags=["; ".join(dict.fromkeys(filter(None, flags[line]))) for line in members],
    )
    return table.assign(**Estimates(*figures).shares("reach"), flags=table.pop("flags"))
