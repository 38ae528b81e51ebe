"""People for a client's simulator, none of whom is a respondent.

They are drawn from the fitted population, and weighted so that each group's shares in many random markets are those
of its respondents. That is Hainmueller's (2012) entropy balancing. Only means over a whole group reach the weights.
"""

from dataclasses import dataclass, replace

import numpy as np

from shortlist.data.panel import Panel
from shortlist.data.profiles import Profiles
from shortlist.market.market import FittedMarket
from shortlist.market.outcomes import Considering, in_place_of, pulled
from shortlist.market.space import changes, joined
from shortlist.models.core.fit import Fit
from shortlist.models.shared.deciders import Deciders
from shortlist.report.simulator.shared_tastes import shared_deciders
from shortlist.runtime.arrays import Floats, Ints

STRANGERS, DRAWS = 3_000, 8
MATCHED_PRODUCTS, CHECKED_PRODUCTS, MOST_NEIGHBOURS = 1_200, 240, 60
# The patterns in the shares that are matched. More, for a small group, would start to pick out its members.
MOST_PATTERNS, PATTERNS_PER_PERSON = 700, 4
# How closely shares are matched, as standard deviations: in random markets, and in the base case.
TOLERANCE, BASE_TOLERANCE = 0.02, 0.002
MOST_STEPS, SETTLED = 40, 1e-3
_FOR_PATTERNS, _TRIED_AT_ONCE = 12_000, 300


@dataclass(frozen=True, eq=False)
class People:
    """Each row of `weights` is a group's, over the deciders of all the `parts`.

    For stand-ins, `gaps` says how far each group's shares were from its respondents' in markets that were not matched:
    nineteen in twenty were closer. They are `drawn` from a population, or else made of what many share.
    """

    parts: list[Deciders]
    weights: Floats
    gaps: Floats | None = None
    drawn: bool = False


def stand_ins(
    real: People, sizes: Ints, market: FittedMarket, own: int, answers: Panel, smallest: int, room: int
) -> People:
    """`sizes` are the groups' numbers of respondents. The page has `room` for so many deciders."""
    rng, shown = np.random.default_rng(0), answers.tasks.profiles
    drawn = _strangers(market.fit, answers, min(STRANGERS, room // DRAWS), rng)
    matched, checked = (_random_products(market, shown, count, rng) for count in (MATCHED_PRODUCTS, CHECKED_PRODUCTS))
    parts = drawn or [shared for part in real.parts for shared in shared_deciders(market.fit, part, matched, smallest)]
    near = changes(market.lineup.profiles.take(np.array([own])), 1)
    near = near.take(rng.permutation(len(near))[:MOST_NEIGHBOURS])

    def shares(deciders: list[Deciders]) -> tuple[Floats, Floats, Floats]:
        others = [np.hstack([_at_random(part, market, matched), _nearby(part, market, own, near)]) for part in deciders]
        unmatched = [_at_random(part, market, checked) for part in deciders]
        return np.vstack([_in_base_case(part, market) for part in deciders]), np.vstack(others), np.vstack(unmatched)

    targets = [real.weights.astype(np.float32) @ each for each in shares(real.parts)]
    base, others, unmatched = shares(parts)
    centred = others[:: 1 + len(others) // _FOR_PATTERNS] - others.mean(axis=0)
    patterns = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :MOST_PATTERNS] / TOLERANCE
    values, wanted = (
        np.hstack([first / BASE_TOLERANCE, rest @ patterns]) for first, rest in ((base, others), targets[:2])
    )
    widths = base.shape[1] + PATTERNS_PER_PERSON * sizes
    weights = np.array(
        [
            (_balanced if drawn else _nearest)(values[:, :width] - target[:width])
            for target, width in zip(wanted, widths, strict=True)
        ]
    )
    return People(parts, weights, np.quantile(np.abs(weights @ unmatched - targets[2]), 0.95, axis=1), bool(drawn))


def _strangers(fit: Fit, answers: Panel, count: int, rng: np.random.Generator) -> list[Deciders]:
    """With the sample's mix of respondent variables, on which the population's tastes may depend."""
    sample = fit.sample.take(rng.choice(len(fit.sample), count, p=fit.sample.shares))
    nobody = replace(answers.take_tasks(np.zeros(len(answers.tasks), bool)), sample=sample, screening=None)
    strangers = fit.predictor.strangers(nobody, min(DRAWS, fit.predictor.n_draws))
    return strangers.deciders(fit.attributes, np.arange(count), strangers.n_draws) if strangers else []


def _random_products(market: FittedMarket, shown: Profiles, count: int, rng: np.random.Generator) -> Profiles:
    """Half as they were shown, and half of any levels."""
    cells = np.column_stack([rng.choice(options, count) for options in market.terms.options])
    cells[::2] = shown.cells[rng.integers(len(shown), size=len(cells[::2]))]
    return Profiles(shown.attributes, cells[rng.permutation(count)]).as_applied()


def _considered(part: Deciders, profiles: Profiles) -> Floats:
    return part.chances("consideration", profiles, np.arange(len(profiles))[:, None], True)[..., 0]


def _at_random(part: Deciders, market: FittedMarket, products: Profiles) -> Floats:
    """Each product's consideration, the reach of lines of three, and shares in markets of two to twelve."""
    fit, found = market.fit, []
    if "consideration" in fit.kinds:
        found.append(chances := _considered(part, products))
        found.append(1 - (1 - chances).reshape(len(part), -1, 3).prod(axis=2))
    if "choice" in fit.kinds:
        for size, rows in zip((2, 3, 5, 10), np.split(np.arange(len(products)), 4), strict=True):
            found.append(part.chances("choice", products, rows.reshape(-1, size), fit.has_none).reshape(len(part), -1))
    return np.hstack(found)


def _nearby(part: Deciders, market: FittedMarket, own: int, near: Profiles) -> Floats:
    """Our product after single changes, which are the first that anyone tries."""
    fit, count = market.fit, len(market.lineup)
    found = [_considered(part, near)] if "consideration" in fit.kinds else []
    if "choice" in fit.kinds:
        shelves = in_place_of(own, count, len(near))
        found.append(_chosen(part, market, joined(market.lineup.profiles, near), shelves)[..., own])
    return np.hstack(found)


def _chosen(part: Deciders, market: FittedMarket, profiles: Profiles, shelves: Ints) -> Floats:
    has_none = market.fit.has_none
    return pulled(part.chances("choice", profiles, shelves, has_none), market.pull.astype(np.float32), has_none)


def _in_base_case(part: Deciders, market: FittedMarket) -> Floats:
    fit, profiles, found = market.fit, market.lineup.profiles, []
    if "consideration" in fit.kinds:
        found.append(chances := _considered(part, Considering.of(fit, profiles).tested))
        found.append(1 - (1 - chances).prod(axis=1, keepdims=True))
    if "choice" in fit.kinds:
        found.append(_chosen(part, market, profiles, np.arange(len(profiles))[None])[:, 0])
    return np.hstack(found)


def _nearest(misses: Floats) -> Floats:
    """The weights that miss least. A few shared tastes can seldom match, which Newton's method would chase for ever."""
    from scipy.optimize import nnls

    # Scaling all weights only scales the misses, so a last row that asks for a sum of 1 picks the best mix.
    columns, wanted = np.vstack([misses.T, np.ones(len(misses))]), np.append(np.zeros(misses.shape[1]), 1)
    weights, left = np.zeros(len(misses)), np.inf
    while True:
        # Few get any weight, so it is several times quicker to try only those that have some or would help most.
        helps = (wanted - columns @ weights) @ columns
        tried = np.union1d(np.flatnonzero(weights), np.argsort(-helps)[:_TRIED_AT_ONCE])
        weights[tried] = nnls(columns[:, tried], wanted)[0]
        was, left = left, np.linalg.norm(weights @ misses) / weights.sum()
        if left >= was * (1 - SETTLED):
            return np.asarray(weights / weights.sum())


def _balanced(misses: Floats) -> Floats:
    """The most even weights under which each column's mean is near zero, by Newton's method on the dual."""
    from scipy.special import logsumexp, softmax

    def loss(slopes: Floats) -> float:
        return float(logsumexp((misses @ slopes).astype(float)) + slopes @ slopes / 2)

    slopes = np.zeros(misses.shape[1], np.float32)
    for _ in range(MOST_STEPS):
        # Weights too small to count would also be very slow to multiply.
        scores = misses @ slopes
        weights = softmax(scores.clip(min=scores.max() - 30))
        mean = weights @ misses
        spread = (misses - mean) * np.sqrt(weights)[:, None]
        step = np.linalg.solve(spread.T @ spread + np.eye(len(slopes)), mean + slopes).astype(np.float32)
        if step @ (mean + slopes) < SETTLED:
            break
        tried, now = (slopes - step / 2**halvings for halvings in range(30)), loss(slopes)
        slopes = next((own for own in tried if loss(own) < now), slopes)
    return np.asarray(weights)
