"""What a product wins and earns along its price, or along any other attribute."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from shortlist.data.pricing import PRICE
from shortlist.market.estimates import Audience, Draws, Estimates, averages, estimate, estimate_each
from shortlist.market.market import FittedMarket, Market, MarketSource
from shortlist.market.outcomes import Buying, Considering, as_verdicts, in_place_of
from shortlist.market.products import Level
from shortlist.market.results import NO_WAY_OUT, Result, interval, money, whole_market
from shortlist.market.scenarios import NONE
from shortlist.market.sweeps import HEEDLESS, Sweep
from shortlist.models.core.fit import Fit
from shortlist.runtime.arrays import Bools, Floats, Ints
from shortlist.runtime.documenting import documented
from shortlist.runtime.errors import ShortlistError


@dataclass(frozen=True, eq=False, repr=False)
class Curve(Result):
    """A product's figures along its price, or another attribute. `plot_curve` draws them.

    Attributes
    ----------
    findings
        What it shows, in sentences.
    table
        A row for each price or level. An elasticity is the percentage change in share for 1% more on the price,
        between the neighbouring rows.
    cross
        The other products' shares and elasticities there.
    budgets
        The share who would consider the product at one tested price and not at the next.
    best
        A row for each segment, or none if no point may be advised.
    product, attribute, measure
        What was swept, and the figure that was fitted: "share" or "consideration".
    converged, simulated
        Whether the chains of the fit agreed, and whether its people are made up.

    Examples
    --------
    >>> fit = sl.Logit().fit(sl.example("choices"))
    >>> sl.curve(fit, sl.example("products"), "Ours").cross["product"].unique().tolist()
    ['Rival']
    """

    product: str
    attribute: str
    table: pd.DataFrame
    cross: pd.DataFrame
    budgets: pd.DataFrame
    best: pd.DataFrame
    measure: str
    converged: bool
    simulated: bool

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {"table": self.table, "best": self.best, "budgets": self.budgets}


@documented(Market)
def curve(
    fit: Fit,
    products: MarketSource,
    product: str | None = None,
    attribute: str | None = None,
    *,
    values: Sequence[Level] | str | None = None,
    start: Level | None = None,
    stop: Level | None = None,
    points: int | None = None,
    by: str | None = None,
    **terms: Any,
) -> Curve:
    """The share, consideration, revenue and profit of a product along its price, while the others stay as they are.

    Parameters
    ----------
    products
        A `Market`, or its table of products.
    attribute
        Sweep this attribute in place of the price.
    values
        The prices or levels to try, as a list or between commas. The product's own is always one.
    start, stop, points
        Without `values`, try about 25 `points` from `start` to `stop`: by default the range that was tested for such a
        product.

    Returns
    -------
    Curve
        The figures at each point, and the price that earns most over all our products.

    Examples
    --------
    >>> fit = sl.Logit().fit(sl.example("choices"))
    >>> sl.curve(fit, sl.example("products"), "Ours", values=[129, 299]).table[["price", "share"]].round(1)
       price  share
    0  129.0    0.3
    1  199.0    0.2
    2  299.0    0.1
    """
    market = Market.of(products, **terms).under(fit)
    sweep = Sweep.of(market, market.own_row(product), attribute, values, (start, stop), points)
    along, audience = _Along(market, sweep), market.audience(by)
    best, is_open = along.best_points(audience)
    found = estimate_each(lambda people, draws: along.figures(people, draws, best), audience, along.width, along.ratios)
    name = str(market.lineup.ids[sweep.row])
    tables = along.table(found, audience), along.cross(found, audience), along.budgets(audience)
    best_table = along.best(found, audience, best, is_open)
    findings = _findings(name, along, whole_market(tables[0]), whole_market(tables[2]), whole_market(best_table))
    if (sweep.advisable & ~is_open[0]).any():
        findings.append(HEEDLESS)
    return Curve(
        (*findings, *market.assumptions),
        name,
        sweep.attribute.name,
        *tables,
        best_table,
        measure="share" if fit.kinds[0] == "choice" else "consideration",
        converged=not fit.diagnostics or bool(fit.diagnostics.converged.all()),
        simulated=fit.sample.simulated,
    )


@dataclass(frozen=True, eq=False)
class _Along:
    """The market with each point of the sweep in its product's place."""

    market: FittedMarket
    sweep: Sweep

    @cached_property
    def buying(self) -> Buying:
        count = len(self.market.lineup)
        shelves = in_place_of(self.sweep.row, count, len(self.sweep))
        return self.market.buying(shelves, self.sweep.profiles, self.sweep.row)

    @cached_property
    def considering(self) -> Considering | None:
        return (
            Considering.of(self.market.fit, self.sweep.profiles) if "consideration" in self.market.fit.kinds else None
        )

    @property
    def width(self) -> int:
        return self.buying.width + (self.considering.width if self.considering else 0)

    @property
    def ratios(self) -> dict[str, str]:
        return {"elasticities": "shares", "share_of_buyers": "buyers"}

    @cached_property
    def unit_values(self) -> dict[str, Floats]:
        """What a sale adds to each figure that can be told, as (points, products)."""
        market, sweep, terms = self.market, self.sweep, self.market.terms
        values: dict[str, Floats] = {"share": np.ones((len(sweep), len(market.lineup)))}
        if sweep.prices is not None:
            values["revenue"] = np.tile(terms.prices(market.lineup.profiles), (len(sweep), 1))
            values["revenue"][:, sweep.row] = sweep.prices
            if not np.isnan(market.unit_costs[self.ours]).all():
                costs = np.tile(market.unit_costs, (len(sweep), 1))
                costs[:, sweep.row] += terms.costs(sweep.profiles) - terms.costs(sweep.profiles)[sweep.own]
                if np.isnan(costs[:, self.ours]).any():
                    raise ShortlistError("Only some of our products have a unit_cost. Give each of ours one.")
                values["profit"] = values["revenue"] - costs
        return values

    @cached_property
    def ours(self) -> Ints:
        """A rival's curve is judged by what that rival alone earns."""
        return np.flatnonzero(self.market.ours) if self.market.ours[self.sweep.row] else np.array([self.sweep.row])

    @property
    def goal(self) -> str:
        if "profit" in self.unit_values:
            return "profit"
        return "revenue" if self.sweep.is_price and "revenue" in self.unit_values else "share"

    def earnings(self, shares: Floats) -> Floats:
        return np.asarray((shares[..., self.ours] * self.unit_values[self.goal][:, self.ours]).sum(axis=-1))

    def best_points(self, audience: Audience) -> tuple[Ints, Bools]:
        """Each segment's best point, if any may be advised, and its row of the points that may be."""
        sweep = self.sweep
        is_open = np.tile(sweep.advisable, (len(audience.segments), 1))
        if not sweep.advisable.any() or (sweep.is_price and self.goal == "share"):
            return np.empty(0, int), is_open

        def outcome(people: Ints, draws: Draws) -> Floats:
            shares = self.buying(people, draws)
            return np.concatenate([self.earnings(shares), shares[..., sweep.row]], axis=-1)

        earnings, shares = np.split(averages(outcome, audience, self.buying.width), 2, axis=1)
        if sweep.is_price:
            is_open &= ~np.array([sweep.on_the_heedless(*own) for own in zip(earnings, shares, strict=True)])
        return np.where(is_open, earnings, -np.inf).argmax(axis=1), is_open

    def figures(self, people: Ints, draws: Draws, best: Ints) -> dict[str, Floats]:
        shares = self.buying(people, draws)
        buyers, earnings = shares.sum(axis=-1), self.earnings(shares)
        shares = np.concatenate([shares, 1 - buyers[..., None]], axis=-1)
        found = {"shares": shares, "share_of_buyers": shares[..., self.sweep.row], "buyers": buyers}
        found |= {"earnings": earnings, "shortfalls": earnings[..., np.unique(best), None] - earnings[..., None, :]}
        if (slopes := self.sweep.log_slopes) is not None:
            found["elasticities"] = slopes.astype(shares.dtype) @ shares
        if self.considering:
            found["consideration"] = self.considering(people, draws)
        return found

    def _points(self, place: int) -> slice:
        return slice(place, None, len(self.market.lineup) + 1)

    def table(self, found: dict[str, Estimates], audience: Audience) -> pd.DataFrame:
        market, sweep, people = self.market, self.sweep, self.market.people(audience)
        own = found["shares"].take(self._points(sweep.row))
        columns = own.shares("share", "share_")
        if self.considering:
            columns |= found["consideration"].shares("consideration", "consideration_")
        if market.has_none:
            columns |= found["share_of_buyers"].shares("share_of_buyers", "share_of_buyers_")
            columns |= found["shares"].take(self._points(len(market.lineup))).shares("none_share", "none_share_")
        for name, values in self.unit_values.items():
            if name != "share" or market.size:
                columns |= own.worth("volume" if name == "share" else name, people * values[:, sweep.row])
        if len(self.ours) > 1:
            columns |= self._earned(found["earnings"], audience).amounts(f"our_{self.goal}", f"our_{self.goal}_")
        if "elasticities" in found:
            columns |= found["elasticities"].take(self._points(sweep.row)).amounts("elasticity", "elasticity_")
        is_own = np.arange(len(sweep)) == sweep.own
        table = audience.rows(**sweep.columns, current=is_own, flags=market.terms.flags(sweep.profiles))
        return table.assign(**columns, current=table.pop("current"), flags=table.pop("flags"))

    def _earned(self, figures: Estimates, audience: Audience) -> Estimates:
        return figures.times(1 if self.goal == "share" else self.market.people(audience))

    def cross(self, found: dict[str, Estimates], audience: Audience) -> pd.DataFrame:
        ids = np.array([*self.market.lineup.ids, NONE], object)
        others = [place for place in range(len(ids) - (not self.market.has_none)) if place != self.sweep.row]
        places = (np.arange(len(self.sweep))[:, None] * len(ids) + np.array(others, int)).ravel()
        points: dict[str, Any] = {name: np.repeat(own, len(others)) for name, own in self.sweep.columns.items()}
        columns = found["shares"].take(places).shares("share", "share_")
        if "elasticities" in found:
            columns |= found["elasticities"].take(places).amounts("elasticity", "elasticity_")
        return self.market.lineup.naming(audience.rows(**points, product=ids[places % len(ids)]), "product").assign(
            **columns
        )

    def best(self, found: dict[str, Estimates], audience: Audience, best: Ints, is_open: Bools) -> pd.DataFrame:
        """With the span of the points that are not clearly worse, each being paired with the best."""
        (name, labels), rows = next(iter(self.sweep.columns.items())), []
        earnings, shortfalls = (self._earned(found[own], audience) for own in ("earnings", "shortfalls"))
        for segment, point in enumerate(best.tolist()):
            first = int(np.searchsorted(np.unique(best), point)) * len(self.sweep)
            gain, low, high = (own[segment, first:] for own in (shortfalls.mean, *shortfalls.bounds()))
            close = np.flatnonzero(is_open[segment] & ~(low[: len(self.sweep)] > 1e-9))
            span = {f"{name}_low": labels[close[0]], f"{name}_high": labels[close[-1]]}
            figures = [own[segment, point] for own in (earnings.mean, *earnings.bounds())]
            figures += [own[self.sweep.own] for own in (gain, low, high)]
            names = (self.goal, f"{self.goal}_low", f"{self.goal}_high", "gain", "gain_low", "gain_high")
            rows.append(
                {name: labels[point]} | (span if self.sweep.is_ordered else {}) | dict(zip(names, figures, strict=True))
            )
        table = pd.DataFrame(rows)
        return table.join(audience.rows(_=[""]).drop(columns="_")) if rows else table

    def budgets(self, audience: Audience) -> pd.DataFrame:
        """Only tested prices can tell: a budget lies somewhere from the last one accepted up to the next."""
        if not self.considering or (rungs := self.sweep.tested_prices(self.market)) is None:
            return pd.DataFrame()
        verdicts, prices = Considering.of(as_verdicts(self.market.fit), rungs), self.market.terms.prices(rungs)

        def limits(people: Ints, draws: Draws) -> Floats:
            accepts = verdicts(people, draws) > 0.5
            within = np.logical_or.accumulate(accepts[..., ::-1], axis=-1)[..., ::-1]
            return np.asarray(within[..., :-1] & ~within[..., 1:], np.float32)

        table = audience.rows(budget=prices[:-1], next_price=prices[1:])
        return table.assign(**estimate(limits, audience, verdicts.width).shares("share"))


def _findings(name: str, along: _Along, table: pd.DataFrame, budgets: pd.DataFrame, best: pd.DataFrame) -> list[str]:
    sweep, goal, column = along.sweep, along.goal, str(table.columns[0])

    def point(label: float | str) -> str:
        text = label if isinstance(label, str) else money(label)
        return f"a price of {text}" if sweep.is_price else f"{sweep.attribute.name} = {text}"

    own = table.iloc[sweep.own]
    first = f"At {point(own[column])}, {name} has a share of {own['share']:.1%}"
    first += interval(own["share_low"], own["share_high"], ".1%")
    if pd.notna(own.get("elasticity")):
        around = table[column].iloc[max(sweep.own - 1, 0) : sweep.own + 2]
        first += f". From {money(around.min())} to {money(around.max())}, its elasticity is {own['elasticity']:z.2f}"
    sentences = [f"{first}."]
    for top in best.head(1).to_dict("records"):
        whose = f"the greatest {goal}" + (" over all our products" if len(along.ours) > 1 else "")
        unit = "" if along.market.size or goal == "share" else " per person in the market"
        scale, spec, step = (
            (100, "+.1f", " points") if goal == "share" else (1, "+,.0f" if along.market.size else "+,.2f", "")
        )
        sentence = f"{point(top[column]).capitalize() if sweep.is_price else point(top[column])} gives {whose}: "
        sentence += f"{top[goal]:{'.1%' if goal == 'share' else spec[1:]}}{unit}."
        if top[column] != own[column]:
            gain, low, high = (scale * top[key] for key in ("gain", "gain_low", "gain_high"))
            sentence += f" That is {gain:{spec}}{step} on today{interval(low, high, spec)}."
        else:
            sentence += f" That is its {column} today."
        if sweep.is_price and top[f"{PRICE}_low"] != top[f"{PRICE}_high"]:
            sentence += f" Prices from {money(top['price_low'])} to {money(top['price_high'])} are not clearly worse."
        if sweep.is_price and top[column] in table[column][sweep.advisable].iloc[[0, -1]].tolist():
            is_limit = not sweep.tested or not sweep.tested[0] < top[column] < sweep.tested[1]
            which = "could be advised" if is_limit else "you gave"
            sentence += f" It is at the end of the prices that {which}, so one beyond them may be better."
        if sweep.is_price and along.market.must_buy:
            sentence += f" {NO_WAY_OUT}"
        if goal == "revenue":
            sentence += f" Give {'its unit_cost' if along.market.has_costs else 'costs'} to find the best for profit."
        sentences.append(sentence)
    if not sweep.advisable.any():
        sentences.append(f"No {column} is advised: each is untested or prohibited, or {sweep.attribute.name} is fixed.")
    if len(budgets) and (top := budgets.iloc[int(budgets["share"].argmax())].to_dict())["share"] >= 0.005:
        sentences.append(
            f"Budgets cut in most above {money(top['budget'])}: {top['share']:.0%} would consider {name} at that "
            f"price and not at {money(top['next_price'])}."
        )
    return sentences + ([f"Take care: {own['flags']}."] if own["flags"] else [])
