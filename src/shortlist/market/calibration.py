"""Making the base case match the real market.

Each product's odds are multiplied by its own `pull`, for everyone alike. Under a logit that is a constant in its
utility, as in Berry (1994): it stands for all that the study left out.
"""

from dataclasses import dataclass

import numpy as np

from shortlist.market.estimates import Audience, chunks_of
from shortlist.market.outcomes import Buying, pulled
from shortlist.market.products import Lineup
from shortlist.readers.products import ROUNDING
from shortlist.runtime.arrays import Floats
from shortlist.runtime.cores import one_blas_thread
from shortlist.runtime.errors import ShortlistError, listing

TOLERANCE = 1e-6
MOST_STEPS = 60
# In logits. Newton's method overshoots where few people are near to switching.
LONGEST_STEP = 2.0
# Studies often miss a real share by a factor of two or three. Far past that, the adjustment is most of the share.
DOUBTFUL_FACTOR, DOUBTFUL_GAP = 5, 0.05


@dataclass(frozen=True, eq=False)
class Calibration:
    """`pull` is NaN for a product that is not on the market yet. The products listed have `covered` of the market."""

    pull: Floats
    covered: float
    notes: tuple[str, ...]


def is_whole(shares: Floats) -> bool:
    return bool(np.nansum(shares) >= 1 - ROUNDING)


def on_sale(lineup: Lineup) -> Floats:
    """1 for the products of the base case. Where the others have all of the market, one without a share is new."""
    shares = lineup.market_share
    return np.asarray(~(np.isnan(shares) & is_whole(shares)), float)


def calibrate(lineup: Lineup, buying: Buying, audience: Audience) -> Calibration:
    """`buying` has one shelf, of the products that are `on_sale`."""
    known, selling = ~np.isnan(lineup.market_share), on_sale(lineup) > 0
    targets, (weights,) = lineup.market_share[known], audience.weights
    parts = [
        (buying.visits(audience.people[chunk], audience.draws)[..., 0, :], weights[chunk])
        for chunk in chunks_of(audience, buying.width)
    ]
    covered, note = 1.0, "Shares are calibrated to the market shares that were given."
    fitted = _moments(parts, np.ones(len(lineup)), buying.has_none)[0]
    buyers = fitted.sum()
    if is_whole(targets) or (known.all() and not buying.has_none):
        covered = 1.0 if is_whole(targets) else min(targets.sum() / buyers, 1.0)
        targets = targets * buyers / targets.sum()
        if buying.has_none:
            note = "Shares among buyers are calibrated to the market shares that were given."
            note += " How many buy at all stays as fitted."
        elif covered < 1:
            note += f" The other {1 - covered:.1%}, of products that are not listed, counts as none and stays fixed."
    elif known.all():
        note += (
            f" They add up to {targets.sum():.0%}, so {1 - targets.sum():.0%} of people count as buying none of these,"
            f" where the answers give {1 - buyers:.0%}. If they are shares of sales, scale them to 100%."
        )
    if not selling.all():
        note += f" {listing(lineup.ids[~selling])} then enters that market as new."
    doubts = [
        f"Take care with {name}: the answers give it {covered * own:.1%} of people, and the market "
        f"{covered * real:.1%}. Check its row. If that is right, the study says little about how it would respond."
        for name, own, real in zip(lineup.ids[known], fitted[known], targets, strict=True)
        if max(own, real) > max(DOUBTFUL_FACTOR * min(own, real), min(own, real) + DOUBTFUL_GAP)
    ]
    adjustments = np.zeros(len(lineup))
    for _ in range(MOST_STEPS):
        shares, slopes = _moments(parts, np.exp(adjustments), buying.has_none)
        if np.abs(misses := targets - shares[known]).max() < TOLERANCE:
            return Calibration(np.where(selling, np.exp(adjustments), np.nan), covered, (note, *doubts))
        # On logs, the step is right for a tiny share too. Without none, only differences between pulls count.
        wanted = shares[known] * np.log(targets / np.maximum(shares[known], 1e-300))
        step = np.linalg.lstsq(
            slopes[np.ix_(known, known)], misses if abs(misses).max() < 0.01 else wanted, rcond=1e-6
        )[0]
        adjustments[known] += step * min(1, LONGEST_STEP / max(np.abs(step).max(), 1e-300))
    worst = np.flatnonzero(known)[np.abs(misses).argmax()]
    stated = lineup.market_share[worst]
    nearest = shares[worst] * stated / targets[np.abs(misses).argmax()]
    raise ShortlistError(
        f"No adjustment gives {lineup.ids[worst]!r} a share of {stated:.1%}: the nearest is "
        f"{nearest:.1%}. Check its market_share against its awareness and distribution, and its levels."
    )


@one_blas_thread()
def _moments(parts: list[tuple[Floats, Floats]], pull: Floats, has_none: bool) -> tuple[Floats, Floats]:
    """The shares under these pulls, and their derivatives by the log pulls."""
    shares, products = np.zeros(len(pull)), np.zeros((len(pull), len(pull)))
    for visits, weights in parts:
        chances = pulled(visits.astype(np.float64), pull, has_none)
        weighted = (chances * weights[:, None, None] / (visits.shape[0] * visits.shape[2])).reshape(-1, len(pull))
        shares += weighted.sum(axis=0)
        products += weighted.T @ chances.reshape(-1, len(pull))
    return shares, np.diag(shares) - products
