"""What a feature is worth: what people would pay for it, and the change in share from adding it at some price."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from shortlist.data.profiles import Profiles
from shortlist.data.quantities import plain_amount
from shortlist.market.disagreement import side_by_side
from shortlist.market.estimates import Audience, Draws, Outcome, average, estimate
from shortlist.market.features import FEWEST_BASES, Bases, Contest, Features, Switch, offers, switches_of, with_feature
from shortlist.market.market import Market, MarketSource
from shortlist.market.prices import required
from shortlist.market.products import ProductSource
from shortlist.market.terms import Terms
from shortlist.models.core.fit import Fit
from shortlist.runtime.arrays import Floats, Ints
from shortlist.runtime.documenting import documented
from shortlist.runtime.errors import ShortlistError, option

Measure = Literal["consideration", "share"]

WILLINGNESS = "willingness_to_pay"
# As many as a usual choice task shows beside a product.
COMPETITORS, MOST_COMPETITORS = 3, 20
# A few people first place each willingness to pay roughly, at these fractions of the prices on either side of today's.
PILOT_PEOPLE = 100
_PILOT_STEPS = np.array([-1, -1 / 8, -1 / 64, 0, 1 / 64, 1 / 16, 1 / 4, 1])
# Everyone is then asked at these fractions, and at these distances from the rough figure, in units of its size.
_WIDE_STEPS, _CLOSE_STEPS = np.array([-1, -1 / 3, 0, 1 / 3, 1]), np.array([-0.5, -0.2, 0.1, 0.4, 1])
_FINE_POINTS = 50


@documented(Market)
def value(
    fit: Fit | Sequence[Fit],
    features: Features | None = None,
    *,
    market: MarketSource | None = None,
    product: str | None = None,
    extra_price: float | str | None = None,
    base: ProductSource | None = None,
    rivals: ProductSource | None = None,
    competitors: int = COMPETITORS,
    measure: Measure | None = None,
    by: str | None = None,
    seed: int = 0,
    **terms: Any,
) -> pd.DataFrame:
    """The willingness to pay for features, and the change in share from adding each at an extra price.

    Willingness to pay is the rise in price that leaves the product's share as it was without the feature.

    Parameters
    ----------
    fit
        A fit, or several, such as a DOC and an additive one. The table sets those side by side, and notes where they
        disagree.
    features
        Levels by attribute, or pairs of both. Each replaces the base's level, or else the least liked. By default, all.
    market, product
        The market, and its product to start from: by default our first.
    extra_price
        By default, what the study added for the feature, if anything.
    base
        In place of `product`: a product, or some of its levels by attribute. What it leaves open is averaged over
        random levels.
    rivals, competitors
        Without a market's other products, it faces a table of `rivals`, or else so many sampled `competitors`.
    measure
        The share to hold: of choices where those were fitted, and else of consideration. `attrs["measure"]` says which.

    Returns
    -------
    DataFrame
        A row per feature, with 95% intervals.

    Examples
    --------
    >>> fit = sl.Logit().fit(sl.example("choices"))
    >>> sl.value(fit, {"wifi": "yes"}, market=sl.example("products"))[["attribute", "from", "to"]]
      attribute from   to
    0      wifi   no  yes
    """
    fits = [fit] if isinstance(fit, Fit) else list(fit)
    if any(other.attributes != fits[0].attributes for other in fits):
        raise ShortlistError("These fits have different attributes or levels. Fit each model to the same data.")
    extra = plain_amount(extra_price) if isinstance(extra_price, str) else extra_price
    if extra_price is not None and (extra is None or not np.isfinite(extra)):
        raise ShortlistError(f"The extra price must be a plain number, such as 1299, and not {extra_price!r}.")
    if not 1 <= competitors <= MOST_COMPETITORS:
        raise ShortlistError(f"Sample from 1 to {MOST_COMPETITORS} competitors, not {competitors}.")
    if (market is not None and rivals is not None) or (product is not None and base is not None):
        raise ShortlistError("Give a market or rivals, and its product or a base, but not both of either.")
    settled = Market.of(rivals if market is None else market, **terms)
    markets = [settled.under(each) for each in fits]
    first, chooses = markets[0], all("choice" in each.kinds for each in fits)
    own = first.own_row(product) if product is not None or (first.ours.any() and base is None) else None
    if measure == "share" and not chooses and not len(first.lineup):
        raise ShortlistError("This fit cannot predict choice: it was fitted on consideration answers. Give it rivals.")
    choosing = measure == "share" if measure else chooses
    if len(first.lineup) and own is None and not choosing:
        raise ShortlistError(
            f"Rivals do not change who considers a product. Leave them out, or name ours with {option('product')}."
        )
    start = base if own is None else first.lineup.profiles.take(np.array([own]))
    bases = Bases.of(first.terms, start, settled.fixed_levels, seed)
    contests = [Contest(each, own, choosing, seed) for each in markets]
    switches = switches_of(features, bases, contests[0])
    tables = [_value_table(contest, bases, switches, extra, competitors, by) for contest in contests]
    table = side_by_side([each.model for each in fits], tables) if len(fits) > 1 else tables[0]
    table.attrs["measure"] = "share" if choosing else "consideration"
    return table


@dataclass(frozen=True, eq=False)
class _Trial:
    """A feature on its `bases`. It `can_be_made` if some of them allow it."""

    terms: Terms
    switch: Switch
    bases: Profiles
    can_be_made: bool

    @property
    def built_in(self) -> float:
        """What the study added to the price for it."""
        if not self.terms.formula:
            return 0.0
        rises = self.terms.prices(offers(self.terms, self.bases, self.switch, None)) - self.terms.prices(self.bases)
        return float(rises.mean().round(2))

    @property
    def extra_cost(self) -> float:
        """What it adds to the cost of making the product."""
        return float((self.terms.costs(with_feature(self.bases, self.switch)) - self.terms.costs(self.bases)).mean())

    def extras_at(self, cells: Floats) -> Floats:
        """How much dearer than its bases the product with the feature is, on average, at these cells of the price."""
        changed = np.tile(with_feature(self.bases, self.switch).cells, (len(cells), 1, 1))
        changed[..., required(self.terms.scale).column] = cells[:, None]
        prices = self.terms.prices(self.terms.profiles(changed)).reshape(len(cells), -1)
        return np.asarray((prices - self.terms.prices(self.bases)).mean(axis=1))

    @property
    def tested_extras(self) -> Floats:
        """The least and the most that was tested for such products."""
        scale = required(self.terms.scale)
        if scale.attribute.kind != "numeric":
            return self.extras_at(scale.cells[[0, -1]])
        ends = self.terms.tested.span(with_feature(self.bases, self.switch), scale.column)
        return self.extras_at(np.mean(ends, axis=1))

    def variants(self, extras: Sequence[float | None], may_shift: bool = False) -> tuple[Floats, Floats]:
        """For each extra price the bases, and then for each the products with the feature: their cells and weights.

        A model knows nothing past the tested prices, so a pair that would cross them `may_shift` back inside.
        Between two named prices there is a product at each, weighted by how near it is.
        """
        terms, scale = self.terms, self.terms.scale
        offered = [offers(terms, self.bases, self.switch, own).cells for own in extras]
        cells = np.array([self.bases.cells] * len(extras) + offered)
        if scale and may_shift:
            prices = cells[len(extras) :, :, scale.column]
            cells[..., scale.column] += np.tile(np.clip(prices, *scale.cells[[0, -1]]) - prices, (2, 1))
        weights = np.full(cells.shape[:-1], 1 / len(self.bases))
        if not (scale and scale.attribute.kind != "numeric" and scale.amounts is not None):
            return cells, weights
        amounts = terms.prices(self.bases) + np.array([0] * len(extras) + [own or 0 for own in extras])[:, None]
        rungs = np.interp(amounts, scale.amounts, np.arange(len(scale.cells)))
        cells = np.tile(cells, (1, 2, 1))
        cells[..., scale.column] = scale.cells[np.hstack([np.floor(rungs), np.ceil(rungs)]).astype(int)]
        return cells, np.hstack([1 - rungs % 1, rungs % 1]) / len(self.bases)


def _trials(bases: Bases, switches: list[Switch], count: int, extra: float | None) -> list[_Trial]:
    return [_Trial(bases.terms, switch, *bases.without(switch, count, extra)) for switch in switches]


def _gains(
    contest: Contest, trials: list[_Trial], extras: Sequence[Sequence[float | None]], may_shift: bool = False
) -> tuple[Outcome, int]:
    """For each feature in turn, the share of its bases and then the gain at each extra price."""
    variants = [own.variants(steps, may_shift) for own, steps in zip(trials, extras, strict=True)]
    cells, weights = map(np.array, zip(*variants, strict=True))
    shares, width = contest.shares(cells, weights)

    def outcome(people: Ints, draws: Draws) -> Floats:
        before, after = np.split(shares(people, draws), 2, axis=-1)
        return np.concatenate([before[..., :1], after - before], axis=-1).reshape(*before.shape[:2], -1)

    return outcome, max(width, weights.size // 2)


def _value_table(
    contest: Contest, bases: Bases, switches: list[Switch], extra: float | None, competitors: int, by: str | None
) -> pd.DataFrame:
    market, terms, audience = contest.market, bases.terms, contest.market.audience(by)
    trials = _trials(bases, switches, 1 if bases.is_one else bases.count(2 * len(switches) * contest.size), extra)
    flags, is_tested = zip(*(_flags(own, extra, bases.is_one) for own in trials), strict=True)
    outcome, width = _gains(contest, trials, [[extra]] * len(trials))
    found, segments = estimate(outcome, audience, width), len(audience.segments)
    attributes = [terms.attributes[own.column] for own in switches]
    built_in = np.array([own.built_in for own in trials])
    table = audience.rows(
        attribute=[own.name for own in attributes],
        **{"from": [own.label(switch.old) for own, switch in zip(attributes, switches, strict=True)]},
        to=[own.label(switch.new) for own, switch in zip(attributes, switches, strict=True)],
    )
    amounts, cautions = _willingness(contest.among_others(competitors), bases, switches, audience)
    ends = ("", "_low", "_high")
    figures = {f"{WILLINGNESS}{end}": own for end, own in zip(ends, amounts, strict=True)}
    if terms.has_costs:
        figures["extra_cost"] = np.tile([own.extra_cost for own in trials], segments)
    figures["extra_price"] = np.tile(built_in if extra is None else np.full(len(trials), float(extra)), segments)
    figures |= {"base_share": found.mean[:, ::2].ravel()} | found.take(slice(1, None, 2)).amounts("change")
    figures |= {f"break_even{end}": own - np.tile(built_in, segments) for end, own in zip(ends, amounts, strict=True)}
    table, prohibited = table.assign(**figures), np.tile([not own.can_be_made for own in trials], segments)
    untested = ~np.tile(is_tested, segments) & (not market.terms.extrapolate)
    table["decision"] = np.select(
        [prohibited, table["high"] < 0, untested, table["low"] > 0],
        ["prohibited", "skip", "untested", "add"],
        "unclear",
    )
    table["flags"] = ["; ".join(filter(None, phrases)) for phrases in zip(flags * segments, cautions, strict=True)]
    table.loc[prohibited, [name for name in figures if not name.startswith("extra_")]] = np.nan
    return table


def _flags(trial: _Trial, extra: float | None, is_one: bool) -> tuple[str, bool]:
    """What is untested or prohibited about the offer, and whether it is tested. Of random bases, most must be."""
    terms = trial.terms
    if extra and (scale := required(terms.scale)).attribute.kind != "numeric":
        least, most = trial.tested_extras
        if not least <= extra <= most:
            prices = f"{scale.money(scale.cells[:1])[0]:g} to {scale.money(scale.cells[-1:])[0]:g}"
            raise ShortlistError(
                f"Named prices run from {prices}, and {extra:g} more leaves that range. Stay inside it."
            )
    offered = offers(terms, trial.bases, trial.switch, extra)
    is_tested = terms.tested.holds(offered, np.abs(offered.cells - trial.bases.cells) > 0)
    if is_one or not trial.can_be_made:
        return terms.flags(offered.take(slice(1)))[0], bool(is_tested[0])
    if is_tested.mean() > 0.5:
        return "", True
    return terms.tested.flags(offered.take(~is_tested))[0], False


def _willingness(
    contest: Contest, bases: Bases, switches: list[Switch], audience: Audience
) -> tuple[Floats, list[str]]:
    """The willingness to pay with its low and high end, as (3, rows), and a caution for each row.

    The interval holds the extra prices at which the gain in share is not clearly other than zero, as in Fieller's.
    """
    terms, scale, rows = bases.terms, bases.terms.scale, len(switches) * len(audience.segments)
    if not (scale and scale.amounts is not None and len(scale.cells) > 1):
        return np.full((3, rows), np.nan), [""] * rows
    if not terms.has_whole_prices:
        caution = f"{scale.attribute.name} is only part of the price, so willingness to pay needs {option('study')}"
        return np.full((3, rows), np.nan), [caution] * rows
    variants = (len(_WIDE_STEPS) + len(_CLOSE_STEPS)) * len(switches) * contest.size
    count = FEWEST_BASES if contest.sampled else 1 if bases.is_one else bases.count(variants)
    trials = _trials(bases, switches, count, None)
    is_priced = not np.isnan(bases.stated[scale.column])
    # Random bases at built prices start all over the range, so each is moved within it as far as the extra needs.
    may_shift = terms.builds_prices and not is_priced
    extras = _steps(contest, trials, may_shift, audience)
    outcome, width = _gains(contest, trials, extras.tolist(), may_shift)
    found = estimate(outcome, audience, width)
    gains = np.reshape([found.mean, *found.bounds()], (3, rows, -1))[..., 1:]
    steps, is_smooth = np.tile(extras, (len(audience.segments), 1)), scale.attribute.kind == "numeric"
    amounts = np.array([[_root(*pair, is_smooth) for pair in zip(steps, own, strict=True)] for own in gains])
    if is_priced and (price := terms.prices(trials[0].bases).max()) >= 0:
        # No cut is larger than the price.
        amounts[amounts < -price] = np.nan
    tested = [own.tested_extras for own in trials] * len(audience.segments)
    cautions = [
        ""
        if low - 1e-9 <= amount <= high + 1e-9
        else f"willingness to pay is {'out of range' if np.isnan(amount) else 'extrapolated'}"
        for amount, (low, high) in zip(amounts[0], tested, strict=True)
    ]
    return amounts, cautions


def _steps(contest: Contest, trials: list[_Trial], may_shift: bool, audience: Audience) -> Floats:
    """The extra prices at which to try each feature, perhaps with repeats. Share can fall within 1% of their range."""
    scale = required(contest.market.terms.scale)
    if scale.attribute.kind != "numeric":
        return np.array([np.append(own.extras_at(scale.cells), 0) for own in trials])
    ends = np.array([own.extras_at(scale.cells[[0, -1]]) for own in trials])
    ends = np.ptp(ends, axis=1, keepdims=True) * [-1, 1] if may_shift else ends
    least, most = np.minimum(ends[:, :1], 0), np.maximum(ends[:, 1:], 0)

    def at(fractions: Floats) -> Floats:
        return np.asarray(np.abs(fractions) * np.where(fractions < 0, least, most))

    outcome, width = _gains(contest, trials, at(_PILOT_STEPS).tolist(), may_shift)
    gains = average(outcome, audience.thinned(PILOT_PEOPLE), width).reshape(len(trials), -1)[:, 1:]
    rough = np.nan_to_num([[_root(*pair, True)] for pair in zip(at(_PILOT_STEPS), gains, strict=True)])
    close = rough + np.copysign(np.maximum(np.abs(rough), (most - least) / 64), rough) * _CLOSE_STEPS
    return np.hstack([at(_WIDE_STEPS), np.clip(close, least, most)]).round(9)


def _root(extras: Floats, gains: Floats, is_smooth: bool) -> float:
    """The extra price nearest to zero at which the gain runs out.

    Past the prices tried it follows their slope, for as far again as they span. Beyond that nothing is known.
    """
    from scipy.interpolate import PchipInterpolator

    extras, first = np.unique(extras, return_index=True)
    if np.isnan(gains := gains[first]).any():
        return np.nan
    if is_smooth:
        fine = np.unique(np.linspace(extras[:-1], extras[1:], _FINE_POINTS))
        extras, gains = fine, PchipInterpolator(extras, gains)(fine)
    if abs(at_zero := np.interp(0, extras, gains)) < 1e-12:
        return 0.0
    side = 1 if at_zero > 0 else -1
    prices, left = extras[extras * side >= 0][::side], side * gains[extras * side >= 0][::side]
    if (left <= 0).any():
        end = int(np.argmax(left <= 0))
        return float(np.interp(0, left[[end, end - 1]], prices[[end, end - 1]]))
    fall = gains[0] - gains[-1]
    return float(prices[-1] + side * np.ptp(extras) * left[-1] / fall) if left[-1] <= fall else np.nan
