"""The product, or line of products, with the greatest reach, share or profit."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import comb
from os import PathLike
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd

from shortlist.data.profiles import Profiles
from shortlist.market.estimates import Audience, Estimates, average, estimate
from shortlist.market.objectives import Goal, Objective, work_of
from shortlist.market.outcomes import Considering, buying
from shortlist.market.prices import PriceScale
from shortlist.market.products import Level, Lineup, ProductSource
from shortlist.market.proof import best_reach
from shortlist.market.results import Result
from shortlist.market.search import WORK, Search
from shortlist.market.space import joined, untested
from shortlist.market.terms import SAMPLED_PRODUCTS, Costs, Terms
from shortlist.models.base import Fit
from shortlist.models.shared.rule_predictor import RulePredictor
from shortlist.models.shared.tuning import FOLDS
from shortlist.rules.screens import Rule
from shortlist.runtime.arrays import Floats
from shortlist.runtime.errors import ShortlistError
from shortlist.study.file import Study, read_study

MOST_PRODUCTS = 12
MOST_LISTED_LINES = 200_000
MOST_CONTENDERS = 100
_FORMATS: dict[Hashable, str] = {"consideration": ".1%", "share": ".1%"} | dict.fromkeys(
    ("unit_cost", "margin", "profit"), ",.2f"
)


@dataclass(frozen=True, eq=False, repr=False)
class BestLine(Result):
    """A line and what it achieves, with a 95% interval. Profit is per person in the market.

    `value` is scored on people who did not pick the line. `fitted_value`, on those who did, leans high.
    `proven` says that no permitted line does better under this fit. `products` can be simulated as it is.
    """

    objective: Goal
    value: float
    low: float
    high: float
    proven: bool
    products: pd.DataFrame
    fitted_value: float

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {"products": self.by_attribute()}

    def by_attribute(self) -> pd.DataFrame:
        """The products side by side, as text."""
        rows = [
            [name, *(format(cell, _FORMATS.get(name, "") if isinstance(cell, float) else "") for cell in column)]
            for name, column in self.products.items()
        ]
        return pd.DataFrame(rows[1:], columns=rows[0])


def optimize(
    fit: Fit,
    k: int = 1,
    objective: Goal | None = None,
    *,
    rivals: ProductSource | None = None,
    levels: Mapping[str, Level | Sequence[Level]] | None = None,
    prohibited: str | Rule | Sequence[str | Rule] = (),
    costs: Costs | None = None,
    base_cost: float = 0,
    max_cost: float | None = None,
    price: str | None = None,
    level_prices: Mapping[str, float] | None = None,
    study: Study | str | PathLike[str] | None = None,
    category: str | None = None,
    seed: int = 0,
) -> BestLine:
    """The `k` different products with the greatest reach (the default), share (the default on choices) or profit.

    `levels` narrows attributes to the levels given, such as our own brand. `prohibited` rules match what cannot be
    made. A product costs `base_cost` plus the `costs` of its levels, and at most `max_cost`. A `study` brings its
    own prohibitions, costs and prices.
    """
    goal = objective or ("share" if "choice" in fit.kinds else "reach")
    if goal not in get_args(Goal):
        raise ShortlistError(f"There is no objective {goal!r}. Use reach, share or profit.")
    if not 1 <= k <= MOST_PRODUCTS:
        raise ShortlistError(f"A line has from 1 to {MOST_PRODUCTS} products, not {k}.")
    if study is not None and not isinstance(study, Study):
        study = read_study(Path(study))
    terms = Terms.of(
        fit.attributes,
        levels or {},
        costs,
        base_cost,
        max_cost,
        [prohibited] if isinstance(prohibited, str | Rule) else prohibited,
        PriceScale.of(fit.attributes, price, level_prices),
        study.category(category or "") if study else None,
    )
    competitors, audience = Lineup.of(rivals, fit.attributes).profiles, Audience.of(fit)
    if goal != "reach" and not (len(competitors) or fit.has_none):
        raise ShortlistError("These choices had no none option, so any line wins them all. Add its rivals.")
    target = Objective(goal, fit, terms, competitors)
    search = Search(target, np.random.default_rng(seed))
    line, contenders, proof = _best_line(search, k, audience)
    outcome, width = target.outcome(line[None])
    fitted = float(average(outcome, audience, width)[0])
    found = _cross_validated(search, np.concatenate([line[None], contenders]), audience)
    value, low, high = (
        float(number[0]) for number in (found.amounts if goal == "profit" else found.shares)(goal).values()
    )
    spec, unit = (",.2f", " per person in the market") if goal == "profit" else (".1%", "")
    interval = "" if np.isnan(low) else f" (95% interval {low:{spec}} to {high:{spec}})"
    findings = [
        f"The best {'product' if k == 1 else f'line of {k}'} has a {goal} of {value:{spec}}{unit}{interval}.",
        proof or "This is the best that a search found. It is not proved to be the optimum.",
    ]
    if format(fitted, spec) != format(value, spec):
        findings[0] += f" That is scored on people who did not pick it. For those who did, it is {fitted:{spec}}."
    if goal != "reach" and "choice" not in fit.kinds:
        findings.append(
            "No choices were fitted, so each person is taken to buy one of the products that they consider."
        )
    return BestLine(
        tuple(findings), goal, value, low, high, bool(proof), _products_table(target, line, audience), fitted
    )


def _best_line(search: Search, k: int, audience: Audience) -> tuple[Floats, Floats, str]:
    """The line, others that came close, and how it was proved best, if it was."""
    target = search.objective
    stock = target.terms.stock(search.random)
    if len(stock) < k:
        raise ShortlistError(
            f"Found {len(stock)} permitted products, and the line needs {k}. Relax the levels, prohibitions or cost."
        )
    count = comb(len(stock), k)
    if target.terms.size <= SAMPLED_PRODUCTS and count <= MOST_LISTED_LINES:
        lines = stock.cells[np.array(list(combinations(range(len(stock)), k)))]
        if work_of(target.outcome(lines)[1], audience) <= WORK:
            best = lines[np.argsort(-target.values(lines, audience)[0], kind="stable")[:MOST_CONTENDERS]]
            return best[0], best, f"It is the proven optimum: all {count:,} possibilities were tried."
    line = search.best_line(stock, k, audience)
    peaks = np.array([line, *search.peaks.values()])
    if target.goal != "reach" or not isinstance(rules := target.fit.predictor, RulePredictor):
        return line, peaks, ""
    line, proven = best_reach(target.fit, rules, target.terms, line)
    # One more climb drops costly features that win nobody.
    return search.climb(line, audience)[1], peaks, "It is the proven optimum, by branch and bound." if proven else ""


def _cross_validated(search: Search, contenders: Floats, audience: Audience) -> Estimates:
    """What picking the best line is worth: each fold of the people scores the line that is best for the rest."""
    (weights,), lines = audience.weights, []
    folds = np.zeros(len(weights), np.int64)
    folds[weights > 0] = search.random.permutation(np.count_nonzero(weights)) % FOLDS
    for fold in range(folds.max() + 1):
        others = weights * (folds != fold) if folds.any() else weights
        lines.append(search.best_from(contenders, replace(audience, weights=others[None] / others.sum())))
    outcome, width = search.objective.outcome(np.array(lines))
    return estimate(
        lambda people, draws: outcome(people, draws)[:, np.arange(len(people)), folds[people], None], audience, width
    )


def _products_table(target: Objective, line: Floats, audience: Audience) -> pd.DataFrame:
    fit, terms = target.fit, target.terms
    ours = Profiles(fit.attributes, line[np.lexsort(line.T[::-1])])
    columns: dict[str, Floats | list[str]] = {}
    if "consideration" in fit.kinds:
        considering = Considering.of(fit, ours)
        columns["consideration"] = average(considering, audience, considering.width)
    if target.goal != "reach" or len(target.rivals):
        market = joined(ours, target.rivals)
        bought = buying(fit, market, np.arange(len(market))[None])
        shares = average(lambda people, draws: bought(people, draws)[:, :, 0], audience, bought.width)
        columns["share"] = shares[: len(ours)]
    if terms.has_costs:
        columns["unit_cost"] = terms.costs(ours)
    if target.goal == "profit":
        columns["margin"] = terms.prices(ours) - terms.costs(ours)
        columns["profit"] = np.multiply(columns["margin"], columns["share"])
    if any(flags := untested(ours)):
        columns["flags"] = flags
    ids = pd.DataFrame({"product": [f"new {place}" for place in range(1, len(ours) + 1)]})
    return pd.concat([ids, ours.to_frame(), pd.DataFrame(columns)], axis=1)
