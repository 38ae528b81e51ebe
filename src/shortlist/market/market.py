"""A market as one value: its products, which are ours, its calibration, its people and the limits on advice."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shortlist.data.attributes import Attribute
from shortlist.data.panel import Sample
from shortlist.data.pricing import PRICE, PriceFormula, UnitCosts
from shortlist.data.profiles import Profiles
from shortlist.data.tasks import TaskKind
from shortlist.market.calibration import calibrate, on_sale
from shortlist.market.costs import Costs, read_costs
from shortlist.market.estimates import Audience
from shortlist.market.high_prices import rate_of_fall
from shortlist.market.outcomes import Buying, buying
from shortlist.market.price_spread import PriceSpread
from shortlist.market.prices import PriceScale
from shortlist.market.products import Level, Lineup, ProductSource
from shortlist.market.respondents import described, filtered
from shortlist.market.space import joined
from shortlist.market.terms import Terms, brand_columns, offered
from shortlist.market.tested import TestedRange
from shortlist.models.core.fit import Fit
from shortlist.readers.formats.source import Source
from shortlist.readers.prohibitions import prohibition
from shortlist.rules.screens import Rule
from shortlist.rules.text import attribute_named
from shortlist.runtime.arguments import check_fields
from shortlist.runtime.arrays import Bools, Floats, Ints
from shortlist.runtime.errors import ShortlistError, option
from shortlist.study.categories import Category
from shortlist.study.file import Study, read_study

Names = str | Sequence[str]


@dataclass(frozen=True, eq=False)
class Market:
    """What every market question takes in place of a plain table of products. Each also takes these as keywords.

    Parameters
    ----------
    products
        A table with `product` and the attributes, and perhaps `ours`, `market_share`, `awareness`, `distribution`,
        `unit_cost` and `line`. `Profiles`, or one product's levels by attribute, serve too.
    ours
        The products that we sell, in place of that column.
    size
        How many people the market has.
    costs, base_cost
        What levels and the plainest product cost to make, in place of the study's costs.
    max_cost
        The most that an advised product may cost.
    price, level_prices
        The price attribute, and the money behind its levels if they are names.
    study, category
        A study file whose prohibitions, costs and prices the fit does not have.
    prohibited
        Rules that match what cannot be made, beside the study's.
    fixed, free
        Attributes that advice may not change, or `{attribute: level}`. The brand is one, unless it is `free`.
    extrapolate
        Let advice leave the range that respondents saw.
    sample_weights
        A respondent variable, a table of `respondent` and `sample_weight`, or "equal".
    where
        Rules that respondents must meet, such as "region = north".
    respondent_table
        More respondent variables, by id.

    Examples
    --------
    >>> market = sl.Market(sl.example("products"), ours="Ours", size=1000)
    >>> round(sl.simulate(sl.Logit().fit(sl.example("choices")), market)["volume"].sum())
    1000
    """

    products: ProductSource | None = None
    _: KW_ONLY
    ours: Names = ()
    size: float | None = None
    costs: Costs | None = None
    base_cost: float | None = None
    max_cost: float | None = None
    price: str | None = None
    level_prices: Mapping[str, float] | None = None
    study: Study | str | PathLike[str] | None = None
    category: str | None = None
    prohibited: str | Rule | Sequence[str | Rule] = ()
    fixed: Names | Mapping[str, Level | None] = ()
    free: Names = ()
    extrapolate: bool = False
    sample_weights: Source | None = None
    where: Names = ()
    respondent_table: Source | None = None

    def __post_init__(self) -> None:
        check_fields(self)
        if isinstance(self.products, pd.DataFrame):
            # A scenario is often made by editing the frame of its base case.
            object.__setattr__(self, "products", self.products.copy())

    @classmethod
    def of(cls, products: "MarketSource | None", **terms: Any) -> "Market":
        return replace(products, **terms) if isinstance(products, Market) else cls(products, **terms)

    @property
    def files(self) -> list[Path]:
        """The files that it reads, which no output may replace."""
        named = (getattr(self, field.name) for field in fields(self))
        return [Path(own) for own in named if isinstance(own, PathLike | str) and Path(own).is_file()]

    def under(self, fit: Fit, base: "FittedMarket | None" = None) -> "FittedMarket":
        """This market for one fit. Given a `base`, it is a scenario that keeps the base's calibration."""
        if self.size is not None and not 0 < self.size < np.inf:
            raise ShortlistError(f"The market's size is a number of people above 0, not {self.size:g}.")
        terms = base.terms if base else self._terms(fit)
        lineup = Lineup.of(self.products, terms.attributes)
        terms = replace(terms, tested=terms.tested.beside(lineup.profiles))
        everyone = base.everyone if base else described(fit, self.respondent_table, self.sample_weights)
        if base:
            lineup, sample = lineup.following(base.lineup, terms.unit), base.sample
            ours = lineup.ours | np.isin(lineup.ids, [*base.lineup.ids[base.ours], *lineup.spelled(_listed(self.ours))])
        else:
            sample, named = filtered(everyone, self.where), lineup.rows(_listed(self.ours))
            ours = np.isin(np.arange(len(lineup)), named) if len(named) else lineup.ours
        is_stated = bool(self.size or self.base_cost or self.costs is not None or lineup.describes_sales)
        sells = is_stated or "choice" in fit.kinds
        market = FittedMarket(fit, lineup, ours, self.size, everyone, sample, terms, sells, np.ones(len(lineup)))
        if base:
            rows = lineup.calibrated_as(base.lineup)
            pull = np.where(rows < 0, base.pull_of(lineup.profiles), base.pull[rows])
            return replace(market, pull=pull, covered=base.covered, notes=base.notes)
        left, count = np.count_nonzero(sample.weights), np.count_nonzero(everyone.weights)
        who = [f"Figures are for the {left:,} of {count:,} respondents who meet the filter."] if self.where else []
        market = replace(market, notes=(*who, *lineup.notes))
        return market.calibrated() if lineup.has_market_shares else market

    def _terms(self, fit: Fit) -> Terms:
        study = self.study if self.study is None or isinstance(self.study, Study) else read_study(Path(self.study))
        category = study.category(self.category or "") if study else None
        attributes, formula = _priced(fit.attributes, category)
        unit = self._unit_costs(fit, category)
        if self.max_cost is not None and not unit:
            raise ShortlistError(f"A limit on cost needs costs. Give them with {option('costs')} or {option('study')}.")
        typed = [self.prohibited] if isinstance(self.prohibited, str | Rule) else self.prohibited
        rules = [*fit.prohibited, *(formula.prohibited if formula else ())]
        rules += [prohibition(rule, attributes, formula) if isinstance(rule, str) else rule for rule in typed]
        rules += _study_rules(category, attributes, formula) if category else []
        carrier = next((own.name for own in attributes if own.formula), None)
        # A formula that no attribute carries gives the whole price, so a fee among the features is not it.
        price = carrier or self.price
        scale = PriceScale.of(attributes, price, self.level_prices) if price or not formula else None
        return Terms(
            attributes,
            offered(attributes, formula),
            unit,
            self.max_cost,
            tuple(dict.fromkeys(rules)),
            scale,
            formula,
            TestedRange(fit.untested, formula, PriceSpread.of(fit, scale)),
            self._fixed(attributes),
            self.extrapolate,
            _ceiling(fit, scale) if self.extrapolate else None,
        )

    def _unit_costs(self, fit: Fit, category: Category | None) -> UnitCosts:
        fitted = fit.costs if self.costs is None else UnitCosts(fit.costs.base if fit.costs else 0)
        known = (category.unit_costs(fit.attributes, all_of_them=True) if category else fitted) or UnitCosts()
        unit = known + read_costs(self.costs, fit.attributes)
        return unit if self.base_cost is None else replace(unit, base=self.base_cost)

    @property
    def fixed_levels(self) -> dict[str, Level | None]:
        return dict(self.fixed) if isinstance(self.fixed, Mapping) else dict.fromkeys(_listed(self.fixed))

    def _fixed(self, attributes: tuple[Attribute, ...]) -> dict[int, float | None]:
        free = {attributes.index(attribute_named(name, attributes)) for name in _listed(self.free)}
        fixed: dict[int, float | None] = dict.fromkeys(set(brand_columns(attributes)) - free)
        steps = [own.formula.increment for own in attributes if own.formula and own.formula.is_shown]
        known = (*attributes, *filter(None, steps))
        for name, level in self.fixed_levels.items():
            attribute = attribute_named(name, known)
            if (column := known.index(attribute)) in free:
                raise ShortlistError(f"{attribute.name!r} is both fixed and free. Say one.")
            # The increment of a price that was shown is no column. Questions that build products hold it themselves.
            if column < len(attributes):
                fixed[column] = None if level is None else attribute.cell(level)
        return fixed


MarketSource = ProductSource | Market


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _ceiling(fit: Fit, scale: PriceScale | None) -> float | None:
    """Where share did not fall over the tested prices, nothing would stop advice above them."""
    if scale is None or scale.attribute.kind != "numeric":
        return None
    kind: TaskKind = "choice" if "choice" in fit.kinds else "consideration"
    return None if rate_of_fall(fit, scale.column, kind) else float(scale.cells[-1])


def _priced(
    attributes: tuple[Attribute, ...], category: Category | None
) -> tuple[tuple[Attribute, ...], PriceFormula | None]:
    """The fit's own formula, or else the study's, on the attribute that it belongs to."""
    if (formula := next((own.formula for own in attributes if own.formula), None)) or not category:
        return attributes, formula
    if (formula := category.formula(attributes)) is None:
        return attributes, None
    names = [own.name for own in attributes]
    carrier = formula.increment.name if formula.increment and formula.increment.name in names else PRICE
    is_shown = PRICE in names and not (formula.increment and formula.increment.name == carrier)
    formula = replace(formula, is_shown=is_shown)
    is_carrier = [own.name == carrier and (is_shown or carrier != PRICE) for own in attributes]
    return tuple(
        replace(own, formula=formula) if has else own for own, has in zip(attributes, is_carrier, strict=True)
    ), formula


def _study_rules(category: Category, attributes: tuple[Attribute, ...], formula: PriceFormula | None) -> list[Rule]:
    rules, price = [], category.spec.price
    for position, text in enumerate(category.spec.prohibited, 1):
        try:
            rules.append(prohibition(text, attributes, formula, price.increment if price else None))
        except ShortlistError as error:
            raise category.refusal(f"prohibited[{position}]", str(error)) from None
    return rules


@dataclass(frozen=True, eq=False)
class FittedMarket:
    """A market under one fit. `everyone` is its whole sample, and `sample` gives no weight to those filtered out.

    It `sells` if shares of purchases can be told or were asked for. `pull` and `covered` are its `Calibration`.
    """

    fit: Fit
    lineup: Lineup
    ours: Bools
    size: float | None
    everyone: Sample
    sample: Sample
    terms: Terms
    sells: bool
    pull: Floats
    covered: float = 1.0
    notes: tuple[str, ...] = ()

    @property
    def presence(self) -> Floats:
        """The chance that someone knows of each product and finds it on sale."""
        return self.lineup.awareness * self.lineup.distribution

    @property
    def has_none(self) -> bool:
        """Whether anyone can end up with none of the products."""
        return (
            self.fit.has_none or "choice" not in self.fit.kinds or self.covered < 1 or bool((self.presence < 1).all())
        )

    @property
    def must_buy(self) -> bool:
        """Whether the answers never let anyone turn every product down."""
        return self.fit.kinds == ("choice",) and not self.fit.has_none

    @property
    def has_costs(self) -> bool:
        return self.terms.has_costs or not np.isnan(self.lineup.unit_cost).all()

    @property
    def unit_costs(self) -> Floats:
        """Each product's stated cost, or else that of its levels. NaN where nothing says, as for a known rival."""
        is_known = (self.ours | ~self.ours.any()) & self.terms.has_costs
        summed = np.where(is_known, self.terms.costs(self.lineup.profiles), np.nan)
        return np.where(np.isnan(self.lineup.unit_cost), summed, self.lineup.unit_cost)

    @property
    def margins(self) -> Floats:
        return self.terms.prices(self.lineup.profiles) - self.unit_costs

    @property
    def assumptions(self) -> tuple[str, ...]:
        """What a reader of its shares of purchases must know."""
        split = "No choices were fitted, so each person is taken to buy one of the products that they consider."
        return self.notes if "choice" in self.fit.kinds else (*self.notes, split)

    def own_row(self, product: str | None) -> int:
        """The row of the product named, or else of the first that is ours, or else the first."""
        if not len(self.lineup):
            raise ShortlistError("This market has no products. Give a table of them.")
        return int(self.ours.argmax() if product is None else self.lineup.rows([product])[0])

    def audience(self, by: str | None = None) -> Audience:
        return Audience.of(self.fit, by, self.sample, self.terms.price_column)

    def people(self, audience: Audience) -> Floats:
        """How many people each segment has, as a column. Without a size, amounts are per person."""
        portions = (audience.weights > 0) @ self.everyone.shares
        return np.asarray(portions * self.size if self.size else np.ones(len(portions)))[:, None]

    def pull_of(self, profiles: Profiles) -> Floats:
        """A new product is adjusted as its brand's products are on average, or else as all are."""
        known = ~np.isnan(self.pull)
        alike = np.tile(known, (len(profiles), 1))
        for column in brand_columns(profiles.attributes)[:1]:
            alike &= profiles.cells[:, [column]] == self.lineup.profiles.cells[:, column]
        alike[~alike.any(axis=1)] = known
        return np.asarray(np.exp(alike @ np.log(np.where(known, self.pull, 1)) / np.maximum(alike.sum(axis=1), 1)))

    def buying(self, shelves: Ints | None = None, more: Profiles | None = None, like: int | None = None) -> Buying:
        """Purchases from shelves that number the market's products and then `more`. By default there is one of all.

        The further products are versions of the one in row `like`. Or else they are new, and as present as ours are.
        """
        profiles, pull, presence = self.lineup.profiles, self.pull, self.presence
        if more is not None:
            usual = presence[self.ours].mean() if self.ours.any() else 1.0
            pull = np.append(pull, self.pull_of(more) if like is None else np.full(len(more), pull[like]))
            presence = np.append(presence, np.full(len(more), usual if like is None else presence[like]))
            profiles = joined(profiles, more)
        shelves = np.arange(len(profiles))[None] if shelves is None else shelves
        return buying(self.fit, profiles, shelves, pull, presence, self.covered)

    def calibrated(self) -> "FittedMarket":
        """It is the whole sample that has the market's shares, whatever the filter."""
        shelf = np.arange(len(self.lineup))[None]
        base = buying(self.fit, self.lineup.profiles, shelf, presence=self.presence * on_sale(self.lineup))
        found = calibrate(self.lineup, base, Audience.of(self.fit, None, self.everyone, self.terms.price_column))
        market = replace(self, pull=found.pull, covered=found.covered, notes=(*self.notes, *found.notes))
        return replace(market, pull=np.where(np.isnan(found.pull), market.pull_of(self.lineup.profiles), found.pull))
