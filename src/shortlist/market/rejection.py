"""Why people do not consider a product, and what would win them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from shortlist.data.profiles import Profiles
from shortlist.market.estimates import Audience, Draws, Estimates, estimate, personal
from shortlist.market.market import FittedMarket, Market, MarketSource
from shortlist.market.outcomes import Considering, as_verdicts
from shortlist.market.products import change_text
from shortlist.market.results import Result, whole_market
from shortlist.market.shares import quick_shares
from shortlist.market.space import changes, joined, other_options
from shortlist.market.terms import Terms
from shortlist.models.core.fit import Fit
from shortlist.runtime.arrays import Bools, Floats, Ints
from shortlist.runtime.documenting import documented
from shortlist.runtime.errors import ShortlistError

MOST_VARIANTS = 8_000
MOST_GROUPS = 20
# A sentence would call anything less 0%.
LEAST_TOLD = 0.005


@dataclass(frozen=True, eq=False, repr=False)
class Rejection(Result):
    """Why one product is not considered. Every share is a share of the whole market, or of the segment.

    Four parts make up the market: `consideration`; the `winnable`, whom some small change that may be advised would
    win; the `distant`, whom none would; and the `passing`, whose rule accepts the product but who would pass it over.
    Changes of up to `max_changes` attributes were tried.

    Attributes
    ----------
    findings
        What it shows, in sentences.
    reasons
        The share who reject it over each attribute.
    changes
        The largest groups, by the smallest change that would win them.
    rivals
        The share who would consider each rival and not this product.
    respondents
        Each person's chances of those.

    Examples
    --------
    >>> fit = sl.GivenRule("wifi = yes").fit(sl.example("consideration"))
    >>> list(sl.why_not(fit, sl.example("products"), "Ours").tables)
    ['reasons', 'changes', 'rivals']
    """

    product: str
    consideration: float
    winnable: float
    distant: float
    passing: float
    max_changes: int
    reasons: pd.DataFrame
    changes: pd.DataFrame
    rivals: pd.DataFrame
    respondents: pd.DataFrame

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {"reasons": self.reasons, "changes": self.changes, "rivals": self.rivals}


@documented(Market)
def why_not(
    fit: Fit,
    products: MarketSource,
    product: str | None = None,
    *,
    by: str | None = None,
    max_changes: int = 4,
    **terms: Any,
) -> Rejection:
    """Who rejects a product over what, and who considers one of the other products instead.

    Someone rejects it over an attribute if one of the smallest changes that would win them touches that attribute.
    The market's limits decide which changes are advised, and leave the reasons alone.

    Parameters
    ----------
    products
        A `Market`, or its table of products.
    max_changes
        Changes of up to this many attributes are tried, and fewer where there are very many.

    Returns
    -------
    Rejection
        The reasons, the changes that would win people, and the rivals.

    Examples
    --------
    >>> fit = sl.GivenRule("wifi = yes").fit(sl.example("consideration"))
    >>> sl.why_not(fit, sl.example("products"), "Ours").reasons["attribute"][0]
    'wifi'
    """
    if max_changes < 1:
        raise ShortlistError("max_changes must be at least 1.")
    fitted = Market.of(products, **terms).under(fit)
    lineup, audience, own = fitted.lineup, fitted.audience(by), fitted.own_row(product)
    is_rival = ~(fitted.ours & fitted.ours[own]) & (np.arange(len(lineup)) != own)
    order = np.append(own, np.flatnonzero(is_rival))
    ids, market = lineup.ids[order], lineup.profiles.take(order)
    ours = market.take(slice(1))
    variants, touched, is_plain = _variants(fit, fitted.terms, ours, max_changes)
    diagnosis = _Diagnosis(
        Considering.of(fit, market),
        Considering.of(as_verdicts(fit), joined(ours, variants)),
        touched,
        is_plain,
        fitted.terms.advisable(ours, variants) & covers_cost(fitted, own, variants),
    )
    found = estimate(diagnosis, audience, len(variants) + len(market) * len(fit.attributes))
    count, rivals = len(fit.attributes), len(market) - 1
    bounds = np.cumsum([0, 4, count, count, len(variants), rivals, rivals, rivals * count])
    parts, blamed, alone, groups, considered, lost, lost_over = (
        found.take(slice(*bounds[place : place + 2])) for place in range(len(bounds) - 1)
    )

    names = [attribute.name for attribute in fit.attributes]
    reasons = audience.rows(attribute=names, level=ours.to_frame().to_numpy()[0])
    reasons = reasons.assign(**blamed.shares("rejecting"), sole_reason=alone.mean.ravel())
    lost_over_differences = lost_over.mean.reshape(len(found.mean), rivals, count) * (market.cells[1:] != ours.cells)
    lost_table = audience.rows(rival=ids[1:]).assign(
        consideration=considered.mean.ravel(),
        **lost.shares("rival_not_us"),
        main_reason=np.where(
            lost_over_differences.any(axis=2), np.array(names)[lost_over_differences.argmax(axis=2)], ""
        ).ravel(),
    )
    chances = personal(diagnosis.against_rivals, audience, len(market))
    people = pd.DataFrame(chances, columns=["consideration", *(f"{rival} not us" for rival in ids[1:])])
    people.insert(0, "respondent", fit.sample.given_ids)
    consideration, winnable, distant, passing = parts.mean[0].tolist()
    rejection = Rejection(
        findings=(),
        product=ids[0],
        consideration=consideration,
        winnable=winnable,
        distant=distant,
        passing=passing,
        max_changes=int(diagnosis.touched.sum(axis=1).max()),
        reasons=_largest_first(reasons, "rejecting", count),
        changes=_changes_table(fit, audience, ours, variants, touched, groups),
        rivals=_largest_first(lost_table, "rival_not_us", rivals),
        respondents=people[fitted.sample.weights > 0].reset_index(drop=True),
    )
    held = [names[column] for column in fitted.terms.fixed]
    findings = _findings(rejection, fitted.terms.flags(ours)[0], held, bool(diagnosis.advisable.all()))
    return replace(rejection, findings=findings, rivals=lineup.naming(rejection.rivals, "rival"))


def _variants(fit: Fit, terms: Terms, ours: Profiles, max_changes: int) -> tuple[Profiles, Bools, Bools]:
    """Changed products, smallest change first: fewest attributes, then shortest moves, then most considered.

    With them come the cells that count as touched, and which products are plain changes. The others have a price that
    follows their features, as in the study. That keeps them inside what was tested, and counts as no further change.
    """
    counts = np.cumsum(np.poly([-len(cells) for cells in other_options(ours)])[1:])
    if not counts[0]:
        raise ShortlistError("No attribute of this product has another level, so nothing can be changed.")
    depth = min(max_changes, max(1, int((counts <= MOST_VARIANTS).sum())))
    variants = plain = joined(*(changes(ours, count) for count in range(1, depth + 1)))
    if terms.builds_prices:
        moved, today = terms.repriced(ours, plain), terms.prices(ours)
        follows = (terms.prices(plain) == today) & (terms.prices(moved) != today)
        variants, plain = joined(plain, moved.take(follows)), joined(plain, plain.take(follows))
    touched, moves = _touched(ours, plain), np.abs(plain.codes - ours.codes) - 1
    ordered = np.array([attribute.kind != "nominal" for attribute in fit.attributes])
    is_plain = np.asarray(~_touched(plain, variants).any(axis=1))
    order = np.lexsort((-quick_shares(fit, variants), moves.clip(0) @ ordered, touched.sum(axis=1)))
    return variants.take(order), touched[order], is_plain[order]


def covers_cost(market: FittedMarket, row: int, variants: Profiles) -> Bools:
    """Where its cost is known, a product is not advised to sell at a loss, nor at a greater one than today."""
    terms, today = market.terms, market.lineup.profiles.take(np.array([row]))
    if not terms.has_whole_prices or np.isnan(market.margins[row]):
        return np.ones(len(variants), bool)
    margins = terms.prices(variants) - market.unit_costs[row] - (terms.costs(variants) - terms.costs(today))
    return np.asarray(margins >= min(market.margins[row], 0))


def _touched(ours: Profiles, variants: Profiles) -> Bools:
    return np.asarray(np.abs(variants.cells - ours.cells) > 0)


@dataclass(frozen=True, eq=False)
class _Diagnosis:
    """`market` is ours and then the rivals, and `verdicts` ours and then its variants, which change `touched`.

    Any plain variant can show a reason, and only an `advisable` one can win a group.
    """

    market: Considering
    verdicts: Considering
    touched: Bools
    is_plain: Bools
    advisable: Bools

    def against_rivals(self, people: Ints, draws: Draws) -> Floats:
        chances = self.market(people, draws)
        return np.concatenate([chances[..., :1], chances[..., 1:] * (1 - chances[..., :1])], axis=-1)

    def __call__(self, people: Ints, draws: Draws) -> Floats:
        chances, accepted = self.market(people, draws), self.verdicts(people, draws) > 0.5
        ours, rivals = chances[..., :1], chances[..., 1:]
        wins = accepted[..., 1:] & ~accepted[..., :1]
        advised, wins = wins & self.advisable, wins & self.is_plain
        smallest = advised.argmax(axis=-1, keepdims=True)
        won = np.take_along_axis(advised, smallest, axis=-1)
        sizes = self.touched.sum(axis=1).astype(np.int8)
        fewest = sizes[wins.argmax(axis=-1, keepdims=True)]
        wins &= sizes == fewest
        blamed = (1 - ours) * (wins.astype(np.float32) @ self.touched.astype(np.float32) > 0)
        groups = np.zeros(wins.shape)
        np.put_along_axis(groups, smallest, (1 - ours) * won, axis=-1)
        kinds = np.concatenate([won, ~won & ~accepted[..., :1], accepted[..., :1]], axis=-1)
        lost_over = (rivals[..., None] * blamed[..., None, :]).reshape(*ours.shape[:2], -1)
        parts = [ours, (1 - ours) * kinds, blamed, blamed * (fewest == 1), groups]
        return np.concatenate([*parts, rivals, rivals * (1 - ours), lost_over], axis=-1)


def _changes_table(
    fit: Fit, audience: Audience, ours: Profiles, variants: Profiles, touched: Bools, groups: Estimates
) -> pd.DataFrame:
    """The largest groups, each with its change and what that would do to the whole share, losses included."""
    largest = np.argsort(-groups.mean.max(axis=0), kind="stable")[:MOST_GROUPS]
    largest = largest[groups.mean[:, largest].any(axis=0)]
    considering = Considering.of(fit, joined(ours, variants.take(largest)))

    def gains(people: Ints, draws: Draws) -> Floats:
        chances = considering(people, draws)
        return chances[..., 1:] - chances[..., :1]

    table = audience.rows(change=change_text(ours, variants.take(largest))).assign(
        n_changes=np.tile(touched[largest].sum(axis=1), len(audience.segments)),
        **groups.take(largest).shares("group"),
        **estimate(gains, audience, considering.width).amounts("net_gain", "net_gain_"),
    )
    return _largest_first(table, "group", len(largest))


def _largest_first(table: pd.DataFrame, column: str, rows_per_segment: int) -> pd.DataFrame:
    segment = np.arange(len(table)) // max(rows_per_segment, 1)
    return table.iloc[np.lexsort((-table[column], segment))].reset_index(drop=True)


def _findings(found: Rejection, flags: str, held: list[str], is_free: bool) -> tuple[str, ...]:
    reasons, changes, rivals = map(whole_market, found.tables.values())
    depth = found.max_changes
    sentences = [
        f"{found.consideration:.0%} would consider {found.product}. {found.winnable:.0%} reject it but would accept it "
        f"after changes to at most {depth} attribute{'s' * (depth > 1)}, {found.distant:.0%} would need more, and "
        f"{found.passing:.0%} find it acceptable yet would pass it over."
    ]
    if (top := reasons.iloc[0])["rejecting"] >= LEAST_TOLD:
        sentences.append(
            f"The main obstacle is {top['attribute']} = {top['level']}: it puts off {top['rejecting']:.0%}"
            + ", alone or with other things" * bool(top["rejecting"] - top["sole_reason"] >= LEAST_TOLD)
            + "."
        )
    if len(changes):
        best = changes.sort_values(["n_changes", "net_gain"], ascending=[True, False]).iloc[0]
        if best["net_gain"] >= LEAST_TOLD:
            gain = f"{100 * best['net_gain']:.1f} points, after those whom it loses"
            sentences.append(f"The best small change is {best['change']}. It gains {gain}.")
    if len(rivals):
        top = rivals.iloc[0]
        reason = f", most often over {top['main_reason']}" if top["main_reason"] else ""
        sentences.append(f"{top['rival_not_us']:.0%} would consider {top['rival']} but not {found.product}{reason}.")
    if not is_free:
        kept = f"keep {' and '.join(held)} fixed and " if held else ""
        sentences.append(f"The changes {kept}stay within the limits on advice. The reasons have no such limits.")
    return (*sentences, *([f"Take care: {flags}."] if flags else []))
