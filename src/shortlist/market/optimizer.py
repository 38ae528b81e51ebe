"""The product, or line of products, with the greatest reach, share or profit."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from itertools import combinations
from math import comb
from typing import Any

import numpy as np
import pandas as pd

from shortlist.data.frames import with_numbers
from shortlist.data.profiles import Profiles
from shortlist.market.estimates import Audience, Draws, Estimates, average, estimate
from shortlist.market.market import FittedMarket, Market, MarketSource
from shortlist.market.objectives import Exact, Goal, Objective, work_of
from shortlist.market.outcomes import Buying, Considering
from shortlist.market.products import ProductSource
from shortlist.market.proof import best_reach
from shortlist.market.results import NO_WAY_OUT, Result, interval
from shortlist.market.search import WORK, Search
from shortlist.market.terms import SAMPLED_PRODUCTS, Levels, Terms
from shortlist.models.core.fit import Fit
from shortlist.models.shared.rule_predictor import RulePredictor
from shortlist.models.shared.tuning import FOLDS
from shortlist.rules.applicability import applying
from shortlist.rules.screens import AnyOf, Condition, Pattern
from shortlist.rules.text import attribute_named
from shortlist.runtime.arrays import Floats, Ints
from shortlist.runtime.documenting import documented
from shortlist.runtime.errors import ShortlistError, listing, option

MOST_PRODUCTS = 12
MOST_LISTED_LINES = 200_000
MOST_CONTENDERS = 100
_FORMATS: dict[Hashable, str] = {"consideration": ".1%", "share": ".1%"} | dict.fromkeys(
    ("unit_cost", "margin", "profit"), ",.2f"
)


@dataclass(frozen=True, eq=False, repr=False)
class BestLine(Result):
    """A line and what it achieves, with a 95% interval. Profit is per person in the market.

    `value` is cross-validated. `fitted_value` is on the people for whom the line was chosen, and leans high.
    `proven` says that no permitted line does better under this fit. `products` can be simulated as it is.
    Both values include the products that we already sell, and `kept` shows what each of those loses.
    `totals` has the value for each segment and, beside such products, the `gain` over selling them alone.

    Attributes
    ----------
    findings
        What it shows, in sentences.
    products
        The line, a row per product.
    value, low, high
        What it achieves.

    Examples
    --------
    >>> sl.optimize(sl.GivenRule("wifi = yes").fit(sl.example("consideration"))).proven
    True
    """

    objective: Goal
    value: float
    low: float
    high: float
    proven: bool
    products: pd.DataFrame
    fitted_value: float
    kept: pd.DataFrame
    totals: pd.DataFrame

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {"products": self.by_attribute(), "kept": self.kept, "totals": self.totals}

    def by_attribute(self) -> pd.DataFrame:
        """The products side by side, as text."""
        rows = [
            [name, *(format(cell, _FORMATS.get(name, "") if isinstance(cell, float) else "") for cell in column)]
            for name, column in self.products.items()
        ]
        return pd.DataFrame(rows[1:], columns=rows[0])


@documented(Market)
def optimize(
    fit: Fit,
    k: int = 1,
    objective: Goal | None = None,
    *,
    market: MarketSource | None = None,
    rivals: ProductSource | None = None,
    levels: Levels | None = None,
    by: str | None = None,
    seed: int = 0,
    **terms: Any,
) -> BestLine:
    """The product, or line of products, with the greatest reach, share or profit.

    Parameters
    ----------
    k
        How many different products to add.
    objective
        By default it is share where choices were fitted, and otherwise reach.
    market, rivals
        The market that they join, or a table of rivals. Its products that are ours stay on sale, and what they lose
        counts.
    levels
        Narrows attributes to the levels given. A fixed attribute, such as the brand, keeps to the levels that our
        products have.

    Returns
    -------
    BestLine
        The products, and what they achieve.

    Examples
    --------
    >>> fit = sl.GivenRule("wifi = yes AND zoom = high").fit(sl.example("consideration"))
    >>> sl.optimize(fit).products[["zoom", "wifi"]]
       zoom wifi
    0  high  yes
    """
    goal = objective or ("share" if "choice" in fit.kinds else "reach")
    if not 1 <= k <= MOST_PRODUCTS:
        raise ShortlistError(f"A line has from 1 to {MOST_PRODUCTS} products, not {k}.")
    if market is not None and rivals is not None:
        raise ShortlistError("Give a market or rivals. A market's products that are not ours are its rivals.")
    settled = Market.of(rivals if market is None else market, **terms)
    fitted = settled.under(fit)
    if goal != "reach" and not (len(fitted.lineup) or fit.has_none):
        raise ShortlistError("These choices had no none option, so any line wins them all. Add its rivals.")
    if goal == "profit" and fitted.has_costs and not fitted.terms.has_costs:
        raise ShortlistError(
            f"unit_cost does not say what a new product costs. Add {option('costs')} or {option('base_cost')}."
        )
    narrowed, notes = _on_offer(fitted, settled, levels or {})
    target = Objective(goal, replace(fitted, terms=narrowed))
    search = Search(target, np.random.default_rng(seed))
    folds, judge = _judge_in_folds(search)
    line, contenders, proof = _best_line(search, k, judge)
    if not narrowed.tested.holds(narrowed.profiles(line)).all():
        proof, notes = "", [*notes, "It lies outside what respondents saw, so its figures are extrapolated."]

    outcome, width = target.outcome(line[None])
    in_sample = float(average(outcome, fitted.audience(), width)[0])
    audience = fitted.audience(by)
    totals = _totals(
        target, _cross_validated(search, np.concatenate([line[None], contenders]), folds, judge, audience), audience
    )
    new, kept = _products_tables(replace(target, market=fitted), line)
    findings = (
        *_figures(target, k, totals.iloc[0], in_sample),
        proof or "This is the best that a search found. It is not proved to be the optimum.",
        *_cautions(target, narrowed.profiles(line)),
        *notes,
        *(fitted.assumptions if "share" in new else fitted.notes),
    )
    value, low, high = (float(totals[name][0]) for name in ("value", "low", "high"))
    is_telling = len(totals) > 1 or fitted.ours.any()
    return BestLine(
        findings, goal, value, low, high, bool(proof), new, in_sample, kept, totals[: None if is_telling else 0]
    )


def _on_offer(fitted: FittedMarket, market: Market, levels: Levels) -> tuple[Terms, list[str]]:
    """The terms for new products, and what the user should know about them."""
    terms, ours, notes = fitted.terms, fitted.lineup.profiles.take(fitted.ours), []
    stated: Levels = {**{name: level for name, level in market.fixed_levels.items() if level is not None}, **levels}
    narrowed = terms.within(stated)
    known = terms.formula.with_both(terms.attributes) if terms.formula else terms.attributes
    options, asked = list(narrowed.options), [attribute_named(name, known) for name in market.fixed_levels]
    for column in terms.fixed:
        attribute = terms.attributes[column]
        if attribute in [attribute_named(name, known) for name in stated]:
            continue
        remedy = f"Name ours with {option('fixed', {attribute.name: attribute.levels[0]})}, or with {option('ours')}."
        if len(ours):
            options[column] = np.unique(ours.cells[:, column])
            notes.append(f"Its {attribute.name} is fixed at ours: {listing(map(attribute.label, options[column]))}.")
        elif attribute in asked:
            raise ShortlistError(f"{attribute.name!r} is to stay fixed, and nothing says at which level. {remedy}")
        else:
            notes.append(f"Nothing says which {attribute.name} is ours, so any was allowed. {remedy}")
    if len(ours) and not (terms.fixed or market.free):
        notes.append(f"No attribute is called brand, so all were free to change. Hold one with {option('fixed')}.")
    for attribute, cells in zip(terms.attributes, options, strict=True):
        beyond = cells[(cells < attribute.cells[0]) | (cells > attribute.cells[-1])]
        if len(beyond) and not terms.extrapolate and attribute in [attribute_named(name, known) for name in stated]:
            notes.append(
                f"Left out as outside the tested range: {attribute.name} {listing(map(attribute.label, beyond))}."
            )
    # A copy of a product would gain share only because a logit counts it twice.
    copies = [
        Pattern(tuple(Condition(name, "=", (level,)) for name, level in row.items() if level))  # type: ignore[arg-type]
        for row in ours.to_frame().to_dict("records")
    ]
    # So would products that differ only in an attribute that neither has.
    copies += [
        Pattern((needed.negated(), Condition(attribute.name, "!=", (attribute.label(cells[0]),))))
        for attribute, cells in zip(terms.attributes, options, strict=True)
        if (needed := applying(attribute))
    ]
    prohibited = (*narrowed.prohibited, AnyOf(tuple(copies))) if copies else narrowed.prohibited
    return replace(narrowed, options=options, prohibited=prohibited), notes


def _judge_in_folds(search: Search) -> tuple[Ints, Exact]:
    """Each person's fold, and a judge of everyone that knows each line's worth fold by fold."""
    whole = search.objective.market.audience()
    (weights,) = whole.weights
    folds = np.zeros(len(weights), np.int64)
    folds[weights > 0] = search.random.permutation(np.count_nonzero(weights)) % FOLDS
    parts = weights * (folds == np.arange(folds.max() + 1)[:, None])
    return folds, Exact(search.objective, replace(whole, weights=parts), mix=np.ones(len(parts)))


def _best_line(search: Search, k: int, judge: Exact) -> tuple[Floats, Floats, str]:
    """The line, others that came close, and how it was proved best, if it was."""
    target, terms = search.objective, search.objective.terms
    stock = terms.stock(search.random)
    if len(stock) < k:
        wider = len(replace(terms, extrapolate=True).stock(search.random)) >= k
        raise ShortlistError(
            f"Found {len(stock)} permitted products, and the line needs {k}. Relax the levels, prohibitions or cost."
            + (f" Others lie outside the tested range, which {option('extrapolate', True)} allows." if wider else "")
        )
    count = comb(len(stock), k)
    if terms.size <= SAMPLED_PRODUCTS and count <= MOST_LISTED_LINES:
        lines = stock.cells[np.array(list(combinations(range(len(stock)), k)))]
        if work_of(target.outcome(lines)[1], judge.audience) <= WORK:
            best = lines[np.argsort(-judge.values(lines), kind="stable")[:MOST_CONTENDERS]]
            return best[0], best, f"It is the proven optimum: all {count:,} possibilities were tried."
    line = search.best_line(stock, k, judge)
    peaks = np.array([line, *search.peaks.values()])
    # The proof takes rules at their word, which between two tested numbers they cannot keep.
    on_levels = all(np.isin(cells, own.cells).all() for cells, own in zip(terms.options, terms.attributes, strict=True))
    if target.goal != "reach" or not on_levels or not isinstance(rules := target.market.fit.predictor, RulePredictor):
        return line, peaks, ""
    line, proven = best_reach(target.market, rules, line)
    # One more climb drops costly features that win nobody.
    return search.climb(line, judge)[1], peaks, "It is the proven optimum, by branch and bound." if proven else ""


def _cross_validated(search: Search, contenders: Floats, folds: Ints, judge: Exact, audience: Audience) -> Estimates:
    """The worth and the gain of picking the best line: each fold of people scores what is best for the rest."""
    others = 1 - np.eye(len(judge.mix)) if len(judge.mix) > 1 else np.ones((1, 1))
    outcome, width = search.objective.outcome(
        np.array([search.best_from(contenders, judge.mixed(mix)) for mix in others])
    )
    today = search.objective.today() if search.objective.market.ours.any() else None

    def scored(people: Ints, draws: Draws) -> Floats:
        worth = outcome(people, draws)[:, np.arange(len(people)), folds[people], None]
        return np.concatenate([worth, worth - today(people, draws)], axis=-1) if today else worth

    return estimate(scored, audience, width)


def _totals(target: Objective, found: Estimates, audience: Audience) -> pd.DataFrame:
    worth = found.take(slice(1))
    table = audience.rows(measure=[target.goal]).assign(
        **(worth.amounts if target.goal == "profit" else worth.shares)("value")
    )
    return table.assign(**found.take(slice(1, 2)).amounts("gain", "gain_")) if target.market.ours.any() else table


def _figures(target: Objective, k: int, total: "pd.Series[Any]", in_sample: float) -> list[str]:
    goal, market = target.goal, target.market
    spec, unit = (",.2f", " per person in the market") if goal == "profit" else (".1%", "")
    best = f"best {'product' if k == 1 else f'line of {k}'}"
    subject = f"With the {best}, all our products have" if market.ours.any() else f"The {best} has"
    sentence = f"{subject} a {goal} of {total['value']:{spec}}{unit}{interval(total['low'], total['high'], spec)}."
    if format(in_sample, spec) != format(total["value"], spec):
        sentence += f" That is cross-validated. On the people for whom it was chosen, it is {in_sample:{spec}}."
    people = market.people(market.audience()).item()
    if market.size:
        sentence += f" Among {people:,.0f} people, {total['value']:{spec}} comes to {people * total['value']:,.0f}."
    if not market.ours.any():
        return [sentence]
    scale, spec, unit = 100.0, "+.1f", " points"
    if goal == "profit":
        scale, spec, unit = (people, "+,.0f", " in all") if market.size else (1, "+,.2f", "")
    gain, low, high = (scale * total[name] for name in ("gain", "gain_low", "gain_high"))
    opening = "Over our products of today" if goal == "reach" else "After what our products of today lose"
    sentence += f" {opening}, the gain is {gain:{spec}}{unit}{interval(low, high, spec)}."
    return [sentence + (" So adding nothing is better." if gain < 0 else "")]


def _cautions(target: Objective, new: Profiles) -> list[str]:
    """What would mislead someone who acted on the line."""
    terms, sentences = target.terms, []
    if terms.has_costs and terms.has_whole_prices and (terms.prices(new) < terms.costs(new)).any():
        remedy = "" if target.goal == "profit" else f" Weigh that with {option('objective', 'profit')}."
        sentences.append(f"{'It' if len(new) == 1 else 'Some of it'} would sell for less than it costs.{remedy}")
    if target.goal != "profit":
        return sentences
    if not terms.has_costs:
        sentences.append(f"No costs were given, so this profit is revenue. Give them with {option('costs')}.")
    if (scale := terms.scale) and scale.attribute.kind == "numeric" and len(terms.options[scale.column]) > 1:
        highest = np.minimum(terms.tested.span(new, scale.column)[1], terms.options[scale.column][-1])
        if (new.cells[:, scale.column] >= highest - 1e-9).any():
            sentences.append("A new product's price is the highest that could be advised. A higher one may earn more.")
    return sentences + ([NO_WAY_OUT] if target.market.must_buy else [])


def _products_tables(target: Objective, line: Floats) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The new products, and ours of today before and after them."""
    market, terms, audience = target.market, target.terms, target.market.audience()
    new, kept = Profiles(terms.attributes, line[np.lexsort(line.T[::-1])]).as_applied(), pd.DataFrame()
    columns: dict[str, Floats | list[str]] = {}
    if "consideration" in market.fit.kinds:
        considering = Considering.of(market.fit, new)
        columns["consideration"] = average(considering, audience, considering.width)
    if target.goal != "reach" or len(market.lineup):
        shares = _shares(target.buying(new, np.arange(len(new))[None]), audience)
        columns["share"] = shares[len(market.lineup) :]
        if market.ours.any():
            before, after = _shares(market.buying(), audience), shares[: len(market.lineup)]
            kept = pd.DataFrame(
                {"product": market.lineup.ids, "base_share": before, "share": after, "change": after - before}
            )
            kept = kept.assign(profit_change=kept["change"] * target.listed_worth) if target.goal == "profit" else kept
            kept = market.lineup.naming(kept[market.ours].reset_index(drop=True), "product")
    if terms.has_costs:
        columns["unit_cost"] = terms.costs(new)
    if target.goal == "profit":
        columns["margin"] = target.worth(new)
        columns["profit"] = np.multiply(columns["margin"], columns["share"])
    if any(flags := terms.flags(new)):
        columns["flags"] = flags
    ids = pd.DataFrame({"product": [f"new {place}" for place in range(1, len(new) + 1)]})
    return pd.concat([ids, with_numbers(new.to_frame(), new.attributes), pd.DataFrame(columns)], axis=1), kept


def _shares(bought: Buying, audience: Audience) -> Floats:
    return average(lambda people, draws: bought(people, draws)[:, :, 0], audience, bought.width)
