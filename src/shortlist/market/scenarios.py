"""One market against a base case: what changes, and where the volume comes from."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from shortlist.market.estimates import Audience, Draws, Estimates, estimate_each
from shortlist.market.market import FittedMarket, Market, MarketSource
from shortlist.market.outcomes import Buying, Considering, buying
from shortlist.market.products import Lineup
from shortlist.market.results import Result, interval, whole_market
from shortlist.market.simulator import unit_values
from shortlist.models.core.fit import Fit
from shortlist.runtime.arrays import Bools, Floats, Ints
from shortlist.runtime.documenting import documented
from shortlist.runtime.errors import ShortlistError, listing

NONE = "(none)"
# Every product may take from every other, so the work grows with the square of their number.
MOST_PRODUCTS = 100
# A flow that would print as 0.0% is left out.
LEAST_FLOW = 0.0005


@dataclass(frozen=True, eq=False, repr=False)
class Scenario(Result):
    """The changes against a base case.

    Attributes
    ----------
    findings
        What it shows, in sentences.
    table
        A row for each product of either market, and for none. Its intervals are of paired differences.
    sources
        The share of people who move `from` one row `to` another.
    totals
        The sums over our own products.

    Examples
    --------
    >>> fit, now = sl.Logit().fit(sl.example("choices")), sl.example("products")
    >>> list(sl.scenario(fit, now.assign(price=[129, 299]), now).sources)
    ['to', 'from', 'share', 'low', 'high', 'part_of_gain']
    """

    table: pd.DataFrame
    sources: pd.DataFrame
    totals: pd.DataFrame

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {"table": self.table, "sources": self.sources, "totals": self.totals}


@dataclass(frozen=True, eq=False)
class _Side:
    """One of the two markets, laid over the products of both. `rows` is -1 for a product that it does not have."""

    market: FittedMarket
    rows: Ints
    buying: Buying
    considering: Considering | None

    @classmethod
    def of(cls, market: FittedMarket, ids: list[str]) -> "_Side":
        rows, fit = market.lineup.positions(ids), market.fit
        profiles, presence = market.lineup.profiles.take(rows), market.presence[rows] * (rows >= 0)
        market.buying()  # Refuses a lone product that cannot lose.
        bought = buying(fit, profiles, np.arange(len(ids))[None], market.pull[rows], presence, market.covered)
        return cls(market, rows, bought, Considering.of(fit, profiles) if "consideration" in fit.kinds else None)

    def spread(self, values: Floats | Bools) -> Floats:
        return np.where(self.rows < 0, 0.0, values[self.rows])

    def figures(self, people: Ints, draws: Draws) -> dict[str, Floats]:
        shares = self.buying(people, draws)[:, :, 0]
        found = {"share": np.concatenate([shares, 1 - shares.sum(axis=-1, keepdims=True)], axis=-1)}
        if self.considering:
            found["consideration"] = self.considering(people, draws) * (self.rows >= 0)
        values = {name: self.spread(own) for name, own in unit_values(self.market).items()}
        found |= {name: shares * own for name, own in values.items()}
        ours = self.spread(self.market.ours) > 0
        totals = [shares[..., ours] @ own[ours] for own in (np.ones(len(ours)), *values.values())]
        return found | {"totals": np.stack(totals, axis=-1)}


@documented(Market)
def scenario(fit: Fit, products: MarketSource, base: MarketSource, *, by: str | None = None, **terms: Any) -> Scenario:
    """What changes when one market becomes another.

    Parameters
    ----------
    products
        The new market's products, which are matched by name. A product keeps its adjustment, and its awareness,
        distribution and unit cost unless it gives its own.
    base
        The base case, which holds the calibration and the other terms.

    Returns
    -------
    Scenario
        The changes, and where the volume comes from.

    Examples
    --------
    >>> fit, now = sl.Logit().fit(sl.example("choices")), sl.example("products")
    >>> sl.scenario(fit, now.assign(price=[129, 299]), now).table["product"].tolist()
    ['Ours', 'Rival']
    """
    settled = Market.of(base, **terms)
    if isinstance(products, Market):
        settled = settled if isinstance(base, Market) else replace(products, products=base, **terms)
        products = products.products  # type: ignore[assignment]
    changed = replace(settled, products=products)  # type: ignore[arg-type]
    before = _base_case(fit, settled, changed)
    after = changed.under(fit, before)
    ids = list(dict.fromkeys([*before.lineup.ids, *after.lineup.ids]))
    if len(ids) > MOST_PRODUCTS:
        raise ShortlistError(f"The two markets have {len(ids):,} products, and the limit is {MOST_PRODUCTS}.")
    if unit_values(before).keys() != unit_values(after).keys():
        raise ShortlistError("Only the scenario has a unit_cost. Give the base's products theirs too.")
    old, new, audience = _Side.of(before, ids), _Side.of(after, ids), before.audience(by)

    def figures(people: Ints, draws: Draws) -> dict[str, Floats]:
        was, now = old.figures(people, draws), new.figures(people, draws)
        found = {f"base_{name}": was[name] for name in was} | now
        found |= {f"{name}_change": now[name] - was[name] for name in was}
        gains, losses = np.maximum(found["share_change"], 0), np.maximum(-found["share_change"], 0)
        # What each person takes from one product goes to those that they turn to, in proportion.
        turns = gains / np.maximum(gains.sum(axis=-1, keepdims=True), 1e-12)
        found["flows"] = (turns[..., :, None] * losses[..., None, :]).reshape(*gains.shape[:2], -1)
        return found | {"share_of_buyers": now["share"][..., :-1], "buyers": 1 - now["share"][..., -1:]}

    width = old.buying.width + new.buying.width + (len(ids) + 1) ** 2 // 4
    found = estimate_each(figures, audience, width, {"share_of_buyers": "buyers"})
    has_none = before.has_none or after.has_none
    table, sources = _table(found, audience, ids, new, has_none), _sources(found["flows"], audience, [*ids, NONE])
    totals = _totals(found, audience, after)[: None if before.ours.any() or after.ours.any() else 0]
    edited = [name for name, is_edited in zip(ids, _edited(old, new), strict=True) if is_edited]
    findings = _findings(table, sources, totals, edited, bool(after.size))
    table, sources = after.lineup.naming(table, "product"), after.lineup.naming(sources, "to", "from")
    return Scenario((*findings, *_unmatched(ids, old, new), *after.assumptions), table, sources, totals)


def _base_case(fit: Fit, base: Market, changed: Market) -> FittedMarket:
    """One list of ours serves both markets, though some of it is only in the scenario."""
    named = [base.ours] if isinstance(base.ours, str) else list(base.ours)
    old, new = (Lineup.of(own.products, fit.attributes) for own in (base, changed)) if named else (None, None)
    if old and new:
        named = old.spelled(named)
        new.rows(name for name in named if name not in old.ids)
        named = [name for name in named if name in old.ids]
    return replace(base, ours=named).under(fit)


def _edited(old: _Side, new: _Side) -> Bools:
    was, now = (
        np.column_stack([side.market.lineup.profiles.cells, side.market.presence])[side.rows] for side in (old, new)
    )
    return np.asarray(~np.isclose(was, now, 0, 0, equal_nan=True).all(axis=1) | (old.rows < 0) | (new.rows < 0))


def _unmatched(ids: list[str], old: _Side, new: _Side) -> list[str]:
    """A row that was forgotten or renamed changes the market as much as one that was meant."""
    gone, added = np.array(ids, object)[new.rows < 0], old.rows < 0
    rivals = np.array(ids, object)[added & (new.spread(new.market.ours) == 0) & old.market.ours.any()]
    sentences = [f"Not in the scenario, and so taken off the market: {listing(gone)}."] if len(gone) else []
    return sentences + ([f"New, and not marked as ours: {listing(rivals)}."] if len(rivals) else [])


def _table(found: dict[str, Estimates], audience: Audience, ids: list[str], new: _Side, has_none: bool) -> pd.DataFrame:
    market, count = new.market, len(audience.segments)
    flags = np.where(new.rows < 0, "", np.array(market.terms.flags(market.lineup.profiles), object)[new.rows])
    table = audience.rows(product=[*ids, NONE], flags=[*flags, ""]).assign(
        base_share=found["base_share"].mean.ravel(),
        **found["share"].shares("share", "share_"),
        **found["share_change"].amounts("change"),
    )
    columns = found["share_of_buyers"].shares("share_of_buyers", "share_of_buyers_") if has_none else {}
    for name in ("consideration", *unit_values(market)):
        if name in found:
            scale = 1 if name == "consideration" else market.people(audience)
            columns |= {own: found[own].times(scale).mean.ravel() for own in (f"base_{name}", name)}
            columns |= found[f"{name}_change"].times(scale).amounts(f"{name}_change", f"{name}_change_")
    is_product = np.tile(np.arange(len(ids) + 1) < len(ids), count)
    table = table.join(pd.DataFrame(columns, index=table.index[is_product]))
    return table.assign(flags=table.pop("flags"))[is_product | has_none].reset_index(drop=True)


def _sources(flows: Estimates, audience: Audience, ids: list[str]) -> pd.DataFrame:
    table = audience.rows(to=np.repeat(ids, len(ids)).tolist(), **{"from": ids * len(ids)})
    gained = flows.mean.reshape(-1, len(ids)).sum(axis=1).repeat(len(ids))
    table = table.assign(**flows.amounts("share"), part_of_gain=flows.mean.ravel() / np.maximum(gained, 1e-12))
    order = np.lexsort((-table["share"], -gained, np.arange(len(table)) // len(ids) ** 2))
    table = table.assign(low=table["low"].clip(lower=0)).iloc[order]
    return table[table["share"] >= LEAST_FLOW].reset_index(drop=True)


def _totals(found: dict[str, Estimates], audience: Audience, market: FittedMarket) -> pd.DataFrame:
    names = ["share", *unit_values(market)]
    scale = np.where(np.array(names) == "share", 1, market.people(audience))
    return audience.rows(measure=names).assign(
        base=found["base_totals"].times(scale).mean.ravel(),
        scenario=found["totals"].times(scale).mean.ravel(),
        **found["totals_change"].times(scale).amounts("change"),
    )


def _findings(
    table: pd.DataFrame, sources: pd.DataFrame, totals: pd.DataFrame, edited: list[str], is_sized: bool
) -> list[str]:
    amounts = ("+,.0f", "") if is_sized else ("+,.2f", " per person in the market")
    table, sources, totals = map(whole_market, (table, sources, totals))
    if not edited:
        return ["The scenario has the same products as the base."]
    sentences = []
    for row in (
        table[table["product"].isin(edited)].sort_values("change", key=abs, ascending=False).head(3).to_dict("records")
    ):
        name, points = row["product"], [100 * row[column] for column in ("change", "low", "high")]
        sentence = (
            f"{name} goes from {row['base_share']:.1%} to {row['share']:.1%}: "
            f"{points[0]:+.1f} points{interval(points[1], points[2], '+.1f')}."
        )
        ends, verb = (("to", "from"), "gains most from") if points[0] > 0 else (("from", "to"), "loses most to")
        there, back = (sources[sources[own] == name].set_index(other)["share"] for own, other in (ends, ends[::-1]))
        flows = there.sub(back, fill_value=0).nlargest(3)
        named = [
            f"{'none' if who == NONE else who} ({100 * net:.1f})" for who, net in flows.items() if net >= LEAST_FLOW
        ]
        sentences.append(sentence + (f" On balance it {verb} {', '.join(named)}." if named else ""))
        sentences += [f"Take care with {name}: {row['flags']}."] if row["flags"] else []
    for row in totals.tail(1).to_dict("records"):
        scale, spec, unit = (100, "+.1f", " points") if row["measure"] == "share" else (1, *amounts)
        change, low, high = (scale * row[column] for column in ("change", "low", "high"))
        sentences.append(f"Our {row['measure']} changes by {change:{spec}}{unit}{interval(low, high, spec)}.")
    return sentences
