"""What a feature is worth: the change in share from adding it at an extra price."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from shortlist.data.profiles import Profiles
from shortlist.market.disagreement import side_by_side
from shortlist.market.estimates import Audience, Draws, Outcome, average, estimate
from shortlist.market.outcomes import Choosing, Considering, beside_rivals
from shortlist.market.prices import PriceScale, required
from shortlist.market.products import Level, Lineup, ProductSource, located
from shortlist.market.space import distinct, joined, options_of, untested
from shortlist.models.base import Fit
from shortlist.runtime.arrays import Floats, Ints
from shortlist.runtime.errors import ShortlistError

Measure = Literal["consideration", "share"]

# Counts of random base products. Each divides evenly among 2, 3, 4 or 6 levels.
FEWEST_BASES, MOST_BASES = 24, 96
MOST_PRODUCTS = 6_000
MOST_PRICE_POINTS = 6


def value(
    fit: Fit | Sequence[Fit],
    features: Sequence[tuple[str, Level]] | Mapping[str, Level] | None = None,
    *,
    extra_price: float = 0,
    base: ProductSource | None = None,
    rivals: ProductSource | None = None,
    measure: Measure | None = None,
    price: str | None = None,
    level_prices: Mapping[str, float] | None = None,
    by: str | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """The change in share from adding each feature for `extra_price` more, and the extra price that breaks even.

    `base` is a product, or some of its levels by attribute. What it leaves open is averaged over random levels,
    except the price, which starts at its lowest. A feature replaces the base's level, or else the least liked one.
    Given several fits, such as a DOC and an additive one, the table sets them side by side and notes where they
    disagree.
    """
    fits = [fit] if isinstance(fit, Fit) else list(fit)
    first, attributes = fits[0], fits[0].attributes
    if any(other.attributes != attributes for other in fits):
        raise ShortlistError("These fits have different attributes or levels. Fit each model to the same data.")
    if measure not in (None, "consideration", "share"):
        raise ShortlistError(f"There is no measure {measure!r}. Use consideration or share.")
    if not np.isfinite(extra_price):
        raise ShortlistError("The extra price must be a number.")
    choosing = measure == "share" if measure else all("choice" in each.kinds for each in fits)
    if rivals is not None and not choosing:
        raise ShortlistError("Rivals do not change who considers a product. Leave them out, or use a fit on choices.")
    stated, scale = _stated(first, base), PriceScale.of(attributes, price, level_prices)
    steps = _PriceSteps.of(required(scale) if extra_price else scale, stated, extra_price)
    if scale and scale.amounts is not None and stated[scale.column] is None:
        stated[scale.column] = scale.cells[0]
    market = _Market(Lineup.of(rivals, attributes).profiles if choosing else None, stated, seed)
    switches = _switches(first, market, features, scale)
    tables = [_value_table(each, market, switches, steps, by) for each in fits]
    return side_by_side([each.model for each in fits], tables) if len(fits) > 1 else tables[0]


def _stated(fit: Fit, base: ProductSource | None) -> list[float | None]:
    if base is None or isinstance(base, Mapping):
        cells = dict(located(fit.attributes, *level) for level in (base or {}).items())
        return [cells.get(column) for column in range(len(fit.attributes))]
    lineup = Lineup.of(base, fit.attributes)
    if len(lineup) != 1:
        raise ShortlistError(f"The base is one product, and this table has {len(lineup)}. Keep one row.")
    return list(lineup.profiles.cells[0].tolist())


@dataclass(frozen=True, eq=False)
class _PriceSteps:
    """The prices at which a feature is tried: their `cells` in `column`, and how far each is above the base's.

    `asked` mixes them into the extra price that the user asked about. With no known price there is one step.
    """

    column: int | None
    cells: Floats
    extras: Floats
    asked: Floats
    extra_price: float = 0
    flag: str = ""

    @classmethod
    def of(cls, scale: PriceScale | None, stated: list[float | None], extra_price: float) -> "_PriceSteps":
        if scale is None or (scale.amounts is None and not extra_price):
            return cls(None, np.zeros(1), np.zeros(1), np.ones(1))
        own = stated[scale.column]
        start, tested = float(scale.money(np.array(scale.cells[0] if own is None else own))), scale.money(scale.cells)
        if np.isnan(start):
            raise ShortlistError(f"The base product has no {scale.attribute.name!r}. Give it one.")
        target, cells, amounts = start + extra_price, scale.cells, tested
        flag = "" if tested[0] <= target <= tested[-1] else f"a price of {target:g} is outside the tested range"
        if scale.attribute.kind == "numeric":
            spread = np.linspace(0, len(tested) - 1, MOST_PRICE_POINTS).round().astype(int)
            cells = amounts = np.unique([*tested[spread], start, target])
        elif flag:
            raise ShortlistError(f"Named prices run from {tested[0]:g} to {tested[-1]:g}, so {flag}. Stay inside it.")
        asked = np.array([np.interp(target, amounts, unit) for unit in np.eye(len(amounts))])
        return cls(scale.column, cells, amounts - start, asked, extra_price, flag)


@dataclass(frozen=True, eq=False)
class _Market:
    """The base products, and the rivals where choices are measured."""

    rivals: Profiles | None
    stated: list[float | None]
    seed: int

    def bases(self, fit: Fit, variants: int) -> Floats:
        """Every open level appears equally often, which takes most of the noise out of the average."""
        count = int(np.clip(MOST_PRODUCTS // variants // 12 * 12, FEWEST_BASES, MOST_BASES))
        count = count if None in self.stated else 1
        random = np.random.default_rng(self.seed)
        columns = [
            random.permutation(np.resize(random.permutation(options_of(attribute)) if cell is None else [cell], count))
            for attribute, cell in zip(fit.attributes, self.stated, strict=True)
        ]
        return np.column_stack(columns)

    def shares(self, fit: Fit, cells: Floats) -> tuple[Outcome, int]:
        """The share of each of (features, variants, bases), averaged over the bases.

        With neither rivals nor a none option, a variant competes with the first variant of the same base.
        """
        pool, which = distinct(fit.attributes, cells)
        if self.rivals is None:
            considering = Considering.of(fit, pool)
            return lambda people, draws: considering(people, draws)[..., which].mean(axis=-1), considering.width
        shelves = beside_rivals(which.reshape(-1, 1), len(pool), len(self.rivals))
        if not (len(self.rivals) or fit.has_none):
            shelves = np.column_stack([shelves, np.broadcast_to(which[:, :1], which.shape).ravel()])
        shelves, shelf = np.unique(shelves, axis=0, return_inverse=True)
        choosing, shelf = Choosing(fit, joined(pool, self.rivals), shelves), shelf.reshape(which.shape)
        return lambda people, draws: choosing(people, draws)[..., shelf, 0].mean(axis=-1), choosing.width


def _switches(
    fit: Fit,
    market: _Market,
    features: Sequence[tuple[str, Level]] | Mapping[str, Level] | None,
    scale: PriceScale | None,
) -> list[tuple[int, float, float]]:
    """Each feature as a column, the cell that it replaces, and its own cell."""
    named = features.items() if isinstance(features, Mapping) else features or ()
    wanted = list(dict.fromkeys(located(fit.attributes, *feature) for feature in named))
    if scale and any(column == scale.column for column, _ in wanted):
        raise ShortlistError(f"{scale.attribute.name!r} is the price, not a feature. Change it with the extra price.")
    features_of = wanted or [
        (column, cell)
        for column, attribute in enumerate(fit.attributes)
        for cell in options_of(attribute).tolist()
        if scale is None or column != scale.column
    ]
    switches = []
    for column in dict.fromkeys(column for column, _ in features_of):
        cells = [cell for place, cell in features_of if place == column]
        old = market.stated[column]
        if old is None:
            options = options_of(fit.attributes[column])
            others = np.setdiff1d(options, cells)
            old = _least_liked(fit, market, column, others if len(others) else options)
        switches += [(column, old, cell) for cell in cells if cell != old]
    if not switches:
        raise ShortlistError("The base product has every feature that was asked about. Name another, or another base.")
    return switches


def _least_liked(fit: Fit, market: _Market, column: int, options: Floats) -> float:
    cells = np.tile(market.bases(fit, MOST_PRODUCTS), (1, len(options), 1, 1))
    cells[..., column] = options[:, None]
    shares, width = market.shares(fit, cells)
    means = average(lambda people, draws: shares(people, draws)[:, :, 0], Audience.of(fit).thinned(4_000), width)
    return float(options[means.argmin()])


def _value_table(
    fit: Fit, market: _Market, switches: list[tuple[int, float, float]], steps: _PriceSteps, by: str | None
) -> pd.DataFrame:
    variants = 1 + len(steps.cells)
    cells = np.tile(market.bases(fit, len(switches) * variants), (len(switches), variants, 1, 1))
    for feature, (column, old, new) in zip(cells, switches, strict=True):
        feature[0, :, column], feature[1:, :, column] = old, new
    flags = [(phrase, steps.flag) for phrase in untested(Profiles(fit.attributes, cells[:, 1, 0].copy()))]
    if steps.column is not None:
        cells[:, 1:, :, steps.column] = steps.cells[:, None]
    shares, width = market.shares(fit, cells)

    def outcome(people: Ints, draws: Draws) -> Floats:
        found = shares(people, draws)
        gains = found[..., 1:] - found[..., :1]
        return np.concatenate([found[..., :1], gains @ steps.asked[:, None], gains], -1).reshape(*found.shape[:2], -1)

    audience = Audience.of(fit, by)
    found = estimate(outcome, audience, max(width, cells[..., 0].size))
    mean, low, high = (figures.reshape(-1, variants + 1) for figures in (found.mean, *found.bounds()))
    names, olds, news = zip(
        *((a.name, a.label(old), a.label(new)) for c, old, new in switches for a in [fit.attributes[c]]), strict=True
    )
    table = audience.rows(attribute=names, **{"from": olds}, to=news).assign(
        extra_price=steps.extra_price,
        base_share=mean[:, 0],
        **found.take(slice(1, None, variants + 1)).amounts("change"),
    )
    for name, figures in (("break_even", mean), ("break_even_low", low), ("break_even_high", high)):
        table[name] = [_break_even(steps.extras, gains) for gains in figures[:, 2:]]
    table["decision"] = np.select([table["low"] > 0, table["high"] < 0], ["add", "skip"], "unclear")
    table["flags"] = [
        "; ".join(filter(None, (*phrases, _break_even_flag(steps, amount))))
        for phrases, amount in zip(flags * len(audience.segments), table["break_even"], strict=True)
    ]
    return table


def _break_even(extras: Floats, gains: Floats) -> float:
    """The extra price nearest to zero at which the gain runs out.

    Past the tested prices it follows their slope, for as far again as they span. Beyond that nothing is known.
    """
    if len(extras) < 2 or np.isnan(gains).any():
        return np.nan
    if np.interp(0, extras, gains) == 0:
        return 0.0
    side = 1 if np.interp(0, extras, gains) > 0 else -1
    prices, left = extras[extras * side >= 0][::side], side * gains[extras * side >= 0][::side]
    if (left <= 0).any():
        end = int(np.argmax(left <= 0))
        return float(np.interp(0, left[[end, end - 1]], prices[[end, end - 1]]))
    fall = gains[0] - gains[-1]
    return float(prices[-1] + side * np.ptp(extras) * left[-1] / fall) if left[-1] <= fall else np.nan


def _break_even_flag(steps: _PriceSteps, amount: float) -> str:
    if len(steps.extras) < 2 or steps.extras[0] <= amount <= steps.extras[-1]:
        return ""
    return "break-even is out of range" if np.isnan(amount) else "break-even is extrapolated"
