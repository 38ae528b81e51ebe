"""Each respondent's utility for real products, and the quality of the one that they chose."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from shortlist.data.attributes import Attribute
from shortlist.data.profiles import Profiles
from shortlist.data.tasks import Tasks
from shortlist.market.market import Market, MarketSource
from shortlist.market.products import as_products
from shortlist.models.core.fit import Fit
from shortlist.models.results.partworths import Partworths
from shortlist.models.results.rules import Orders
from shortlist.readers.formats.source import Source, read_table
from shortlist.readers.schema.privacy import stand_ins
from shortlist.rules.orders import AspectOrder, standing
from shortlist.runtime.arrays import Floats, Ints
from shortlist.runtime.documenting import documented
from shortlist.runtime.errors import ShortlistError

Scale = Literal["products", "conjoint"]


@documented()
def score_catalogue(
    fit: Fit, products: MarketSource, *, chosen: Source | None = None, scale: Scale = "products"
) -> pd.DataFrame:
    """Each respondent's utility for real products.

    A lexicographic fit gives lexicographic utility, and a fit with partworths linear utility. Beside screens or
    interactions, partworths tell only part, so utility comes from the whole model's probabilities.

    Parameters
    ----------
    products
        A table with `product` and the attributes.
    chosen
        A table of `respondent` and `product`. Only those rows are kept.
    scale
        Rescale the attributes over the products, or over the conjoint's levels.

    Returns
    -------
    DataFrame
        Each `utility` with its `rank`, whether it is the person's `best`, and its `quality`: from 0 for their worst
        product to 1 for their best.

    Examples
    --------
    >>> fit = sl.Logit().fit(sl.example("choices"))
    >>> sl.score_catalogue(fit, sl.example("products"))[["respondent", "product", "rank"]].head(2)
      respondent product  rank
    0          1    Ours     1
    1          1   Rival     2
    """
    catalogue = as_products(Market.of(products).products, fit.attributes)
    ranked = rank_products(fit, catalogue.profiles, scale)
    if chosen is None:
        person, product = np.indices(ranked.utility.shape).reshape(2, -1)
    else:
        table = read_table(chosen)
        who, what = table.require("respondent"), table.require("product")
        asked = pd.Index(stand_ins(table[who].labels, fit.sample.ids))
        person = pd.Index(fit.sample.ids).get_indexer(asked)[table[who].codes]
        product = pd.Index(catalogue.ids).get_indexer(pd.Index(table[what].text))
        table.refuse(person < 0, who, "{} is not among the fitted respondents", "Correct the id or delete the row.")
        table.refuse(product < 0, what, "{} is not in the catalogue", "Correct the id, or add the product.")
    ids = {"respondent": fit.sample.given_ids[person], "product": catalogue.given_ids[product]}
    return pd.DataFrame(ids | ranked.of(person, product)).astype({"rank": int, "best": bool})


@dataclass(frozen=True, eq=False)
class RankedProducts:
    """As (respondents, products). Rank 1 is best, and equal products share the better rank."""

    utility: Floats
    rank: Floats

    def of(self, person: Ints, product: Ints) -> dict[str, Floats]:
        """How good each product is for the person beside it. Quality is undefined for someone who is indifferent."""
        utility, rank = self.utility[person, product], self.rank[person, product]
        worst, spread = self.utility.min(axis=1), np.where(self.rank.max(axis=1) > 1, np.ptp(self.utility, 1), np.nan)
        quality = (utility - worst[person]) / spread[person]
        return {"utility": utility, "rank": rank, "best": (rank == 1).astype(float), "quality": quality}


def rank_products(fit: Fit, profiles: Profiles, scale: Scale = "products") -> RankedProducts:
    if fit.orders:
        utility, merit = _lexicographic(fit, fit.orders, profiles)
    elif fit.utilities:
        adds_up = not (fit.screens or fit.interactions)
        utility = _linear(fit, fit.utilities, profiles, scale) if adds_up else _whole_model(fit, profiles)
        merit = utility.round(12)
    else:
        raise ShortlistError(
            f"{fit.model} gives no utilities. Fit logit, lexicographic or another model with partworths, "
            "or use predict for each person's chance of considering each product."
        )
    return RankedProducts(utility, pd.DataFrame(merit).rank(axis=1, method="min", ascending=False).to_numpy())


def _whole_model(fit: Fit, profiles: Profiles) -> Floats:
    """The log odds of considering each product or, on choices, the log of its chance of being chosen from them all."""
    everyone, is_choice = np.arange(len(fit.sample)), fit.kinds[0] == "choice"
    tasks = Tasks.market(profiles, everyone, fit.has_none) if is_choice else Tasks.grid(profiles, everyone)
    chances = fit.probabilities(tasks).reshape(len(everyone), -1).clip(1e-30, 1 - 1e-9)
    return np.asarray(np.log(chances if is_choice else chances / (1 - chances)))


def _linear(fit: Fit, partworths: Partworths, profiles: Profiles, scale: Scale) -> Floats:
    """Each attribute's weight times its value, rescaled from 0 at the end that the person likes least to 1."""
    utility = np.zeros((len(fit.sample), len(profiles)))
    for column, (tested, cells) in enumerate(zip(partworths.worths, profiles.cells.T, strict=True)):
        worths = _extended(fit.levels.cells[column], tested.astype(float), cells)
        span = worths if scale == "products" else tested
        spread = np.ptp(span, axis=1, keepdims=True)
        rescaled = (worths - span.min(axis=1, keepdims=True)) / np.where(spread > 1e-12, spread, np.inf)
        utility += partworths.importances[:, [column]] * rescaled
    return utility


def _extended(levels: Floats, partworths: Floats, cells: Floats) -> Floats:
    """Partworths at any values: straight between tested levels, and straight on past the ends."""
    if len(levels) == 1:
        return partworths[:, [0] * len(cells)]
    lower = np.clip(np.searchsorted(levels, cells, side="right") - 1, 0, len(levels) - 2)
    along = (cells - levels[lower]) / (levels[lower + 1] - levels[lower])
    return np.asarray(partworths[:, lower] * (1 - along) + partworths[:, lower + 1] * along)


def percentile_levels(attribute: Attribute, cells: Floats) -> Ints:
    """The conjoint level for each real value: equal parts of the distinct values, from the lowest level up."""
    if attribute.kind != "numeric":
        return cells.astype(np.int64)
    values, place = np.unique(cells, return_inverse=True)
    count = len(attribute.levels)
    return np.asarray(np.minimum(place * count // max(len(values) - 1, 1), count - 1))


def _lexicographic(fit: Fit, orders: Orders, profiles: Profiles) -> tuple[Floats, Floats]:
    """The utility, a fraction whose digits are the levels in order of importance, and an exact stand-in to rank by."""
    codes = [percentile_levels(*pair) for pair in zip(fit.attributes, profiles.cells.T, strict=True)]
    mapped = Profiles.from_codes(fit.attributes, np.column_stack(codes))
    digits = {
        attribute.name: (merit[levels].astype(float), merit.max() + 1.0)
        for attribute, levels, merit in zip(fit.attributes, codes, fit.level_order, strict=True)
    }
    utility, merit = np.zeros((2, len(orders.distinct), len(profiles)))
    for row, order in enumerate(orders.distinct):
        if isinstance(order, AspectOrder):
            places = [(aspect.matches(mapped).astype(float), 2.0) for aspect in order.aspects]
        else:
            places = [digits[name] for name in order.attributes]
        keys, radices = zip(*places, strict=True)
        utility[row], merit[row] = (1 / np.cumprod(radices)) @ np.array(keys), standing(list(keys))
    return utility[orders.which], merit[orders.which]
