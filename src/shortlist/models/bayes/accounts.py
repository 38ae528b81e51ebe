"""Three plain accounts of a person's answers: a rule, a trade-off and guessing.

Each gives everyone's log marginal likelihood under a population, and learns that population from its `members`,
which is how far each person belongs to it. A population fits those from whom it was learned too well, so the account
with the most parameters would win. That `flattery` is half a nat per parameter, shared among the members.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import betaln, factorial

from shortlist.data.panel import Panel
from shortlist.models.bayes.mcmc import spread_evenly
from shortlist.models.bayes.predictor import HierarchyPredictor
from shortlist.models.bayes.screens.rules import attribute_fields, canonical
from shortlist.models.bayes.screens.space import held_bands, pack
from shortlist.runtime.arrays import Bools, Floats, Ints, starts_of
from shortlist.runtime.compiled import kernel
from shortlist.runtime.lane_math import YES, Masks

# What the accounts have learned, by name. It is part of the saved format.
Population = dict[str, Any]

# The spread of utility over products, in logits. With less a logit imitates guessing. A member that is fitted to
# people with rules overstates it, so learning starts from no more than the second.
_LEAST_SPREAD, _FIRST_SPREAD = 0.75, 4.0
# So many imagined people hold each step of learning back, so that a few members cannot throw the population far.
_STEADYING = 5
# The log of the scale moves at most so far in a round, as Newton's method overshoots from afar.
_MOST_STEP = 0.3
# Each option's utility has normal noise of this variance. The probit is then within 0.01 of a logit.
_NOISE = 1.702**2 / 2
# An account that slips more often than this imitates guessing.
_MOST_SLIPS = 0.2
# Where learning a trader's slips starts. From 0 it is slow to find them. Set on simulations.
_FIRST_SLIPS = 0.03
# The sum over rules misses some. On simulated people its log falls short by at least about this much.
_MISSED = 0.1
# More draws add only rules that carry little weight.
_MOST_DRAWS = 200
# Rules from the prior cost less than a person's own draws, since everyone shares them.
_PRIOR_RULES_PER_DRAW = 3


class Guessing:
    """Says none at a personal rate from a Beta population, and otherwise picks any product."""

    def __init__(self, data: Panel) -> None:
        tasks, declined = data.tasks, data.picked < 0
        answers = declined, tasks.has_none & ~declined, ~declined * np.log(np.diff(tasks.starts))
        self.declines, self.takes, self.choosing = (np.bincount(tasks.person, own, data.n_people) for own in answers)

    @cached_property
    def _candidates(self) -> tuple[Floats, Floats]:
        """Populations from one that has all rates to one that has a single rate, and the evidence under each."""
        means = np.linspace(0.05, 0.95, 19)
        shapes = np.concatenate([size * np.column_stack([means, 1 - means]) for size in (2, 8, 32, 512)])
        return shapes, np.array([self.evidence({"declining": own}) for own in shapes])

    def learned(self, members: Floats) -> Population:
        shapes, evidence = self._candidates
        return {"declining": shapes[np.argmax(evidence @ members)]}

    def flattery(self, members: Floats) -> float:
        return float(1 / (members.sum() + _STEADYING))

    def evidence(self, population: Population) -> Floats:
        no, yes = population["declining"]
        return np.asarray(betaln(no + self.declines, yes + self.takes) - betaln(no, yes) - self.choosing)


class Trading:
    """A probit with independent normal partworths, on the scale of a logit.

    A yes or no may also be a slip. Otherwise a rule, which has slips, would get everyone who is at times careless.
    """

    def __init__(self, data: Panel, member: HierarchyPredictor, people: Ints) -> None:
        data, features = member.structure.evidence(data)
        tasks, self.task_starts = data.tasks, np.array(data.task_starts, np.int64)
        self.features, self.shown = features, tasks.row_profile
        # Each answer is set against all else that was on offer. None is row -1, whose features are zeros.
        took = np.flatnonzero(tasks.has_none & (data.picked >= 0))
        rivals, task = np.r_[np.flatnonzero(~data.chosen), np.full(len(took), -1)], tasks.row_task[~data.chosen]
        order = np.argsort(task := np.r_[task, took], kind="stable")
        padded, shown = np.pad(features, ((0, 1), (0, 0))), np.append(tasks.row_profile, -1)
        self.differences = padded[shown[data.picked[task[order]]]] - padded[shown[rivals[order]]]
        self.differences *= tasks.direction[task[order], None]
        self.starts = starts_of(np.bincount(task, minlength=len(tasks)))
        draws = member.coefficients[people, : features.shape[1]]
        # The member gives each person a scale. This account has none, so the largest must not speak for everyone.
        sizes = np.sqrt(np.einsum("k,hkd,hkd->hd", self._feature_covariance.diagonal(), draws, draws)) + 1e-6
        draws = draws * np.minimum(np.median(sizes) / sizes, 1)[:, None].astype(np.float32)
        # Each person's posterior, and the population that it comes from, unless that is the member's.
        self.means, self.variances = draws.mean(axis=2, dtype=np.float64), draws.var(axis=2).astype(np.float64)
        self.prior: tuple[Floats, Floats] | None = None
        self.may_slip, self.slips, self.by_slips = data.kind == "consideration", 0.0, np.zeros(len(self.means))

    @cached_property
    def _feature_covariance(self) -> Floats:
        return np.atleast_2d(np.cov(self.features.T, fweights=np.bincount(self.shown, minlength=len(self.features))))

    def learned(self, members: Floats) -> Population:
        members = members + _STEADYING / len(members)
        if self.prior is None:
            mean: Floats = np.average(self.means, 0, members)
            variance: Floats = np.average((self.means - mean) ** 2 + self.variances, 0, members) + 1e-6
        else:
            mean, variance = self._stepped(*self.prior, members)
        spread = np.sqrt(np.sum(self._feature_covariance * (np.diag(variance) + np.outer(mean, mean)))) or 1.0
        slips = self._slips(members)
        # Slips flatten every chance, so more spread is needed to stay apart from guessing. Set on pure noise.
        scale = np.clip(spread, _LEAST_SPREAD / (1 - 2 * slips) ** 2, np.inf if self.prior else _FIRST_SPREAD) / spread
        # Stronger tastes are no reason to say none more or less often.
        scales = np.where(self._feature_covariance.diagonal() > 0, scale, min(scale, 1))
        return {"mean": scales * mean, "sd": scales * np.sqrt(variance), "trader_slips": slips}

    def _slips(self, members: Floats) -> float:
        """A Newton step, with the information taken from the spread of people's slopes."""
        if self.prior is None or not self.may_slip:
            return _FIRST_SLIPS * self.may_slip
        step = members @ self.by_slips / (members @ self.by_slips**2 + _STEADYING)
        return float(np.clip(self.slips + step, 0, _MOST_SLIPS))

    def _stepped(self, mean: Floats, variance: Floats, members: Floats) -> tuple[Floats, Floats]:
        """MacKay's update, which counts a person only as far as their answers tell. Plain EM takes dozens of rounds."""
        departures, told = self.means - mean, 1 - self.variances / variance
        information = members @ told + _STEADYING
        shift = members @ departures / information
        # Answers tell least about the scale of all partworths together, which therefore gets a Newton step of its own.
        slopes = np.sum(self.means * departures / variance - told, axis=1)
        scale = np.exp(np.clip(members @ slopes / (members @ slopes**2 + _STEADYING), -_MOST_STEP, _MOST_STEP))
        variance = (members @ (departures - told * shift) ** 2 + _STEADYING * variance) / information
        return scale * (mean + shift), scale**2 * variance

    def flattery(self, members: Floats) -> float:
        """A mean or a variance counts as far as the answers, rather than the steadying, have set it."""
        assert self.prior
        told = 1 - self.variances / self.prior[1]
        information = np.r_[members @ told, members @ told**2]
        return float(np.sum(information / (information + _STEADYING)) / 2 / (members.sum() + _STEADYING))

    def evidence(self, population: Population) -> Floats:
        self.prior, evidence = (population["mean"], population["sd"] ** 2), np.zeros(len(self.means))
        self.slips, self.by_slips = population["trader_slips"], np.zeros(len(self.means))
        answers = self.differences, self.starts, self.task_starts
        _filter(*answers, *self.prior, self.slips, self.means, self.variances, evidence, self.by_slips)
        return evidence


class Screening:
    """A rule that everyone slips from equally often, with a prior on its size and its conditions.

    The sum over rules is exact for those among the person's draws, and rules drawn from the prior stand for the rest.
    Screens are (conjunction, word, person, draw) here.
    """

    def __init__(self, data: Panel, member: HierarchyPredictor, people: Ints) -> None:
        bands, tasks, self.seed = member.structure.bands, data.tasks, member.seed
        self.fields, self.asked = attribute_fields(bands), np.diff(data.row_starts)
        held = pack(held_bands(bands.codes(tasks.profiles), len(bands)))[tasks.row_profile]
        self.answers = held, np.array(data.chosen), np.array(data.row_starts, np.int64)
        self.n_draws = min(member.n_draws, _MOST_DRAWS)
        draws = member.screens[people][..., spread_evenly(member.n_draws, self.n_draws)]
        screens, lengths = canonical(draws.transpose(1, 2, 0, 3).copy(), self.fields)
        errors, names = self._errors(screens), _names(screens.swapaxes(0, 1))

        # Each person's distinct rules. To take everything or nothing is not to screen.
        rules = names.sum(axis=0)
        is_first = ~pd.Index((rules + np.arange(len(rules), dtype=np.uint64)[:, None]).ravel()).duplicated()
        self.person, draw = np.nonzero(is_first.reshape(rules.shape) & (lengths > 0))
        self.rules, self.errors = rules[self.person, draw], errors[self.person, draw]
        self.posterior = 1 / np.bincount(self.person)[self.person]
        self.slipped = np.bincount(self.person, self.posterior * self.errors, len(people))

        # The distinct conjunctions that fill the rules' `slots`, and the distinct conditions that those have.
        slots, distinct = pd.factorize(names[:, self.person, draw].ravel())
        self.slots, conjunctions = slots.reshape(len(screens), -1), np.empty((len(distinct), held.shape[1]), np.uint32)
        conjunctions[self.slots] = screens[:, :, self.person, draw].swapaxes(1, 2)
        self.is_used = (conjunctions != YES).any(axis=1)
        parts = conjunctions * self.is_used[:, None] & self.fields[:, None]
        attribute, self.conjunction = np.nonzero(parts.any(axis=2))
        parts = parts[attribute, self.conjunction]
        self.condition = pd.factorize(_names(parts.T))[0]
        firsts = np.unique(self.condition, return_index=True)[1]
        self.conditions, self.attributes = parts[firsts], attribute[firsts]
        self.sizes = np.bincount(self.conjunction, minlength=len(distinct))
        self.counts = self.is_used[self.slots].sum(axis=0)

    def learned(self, members: Floats) -> Population:
        """Imagined rules keep everything possible: one of each count, a short one, and a condition per attribute."""
        # A few members would get a population made to their measure. So the sample adds a person for each condition.
        members = members + len(self.conditions) / len(members)
        weights, width = self.posterior * members[self.person], len(self.fields) + 1
        uses = np.bincount(self.slots.ravel(), np.tile(weights, len(self.slots)), len(self.sizes))
        counts = np.bincount(self.counts, weights, len(self.slots) + 1) + 1.0
        sizes = np.bincount(self.sizes, uses, width) + 0.5 ** np.arange(width)
        counts[0] = sizes[0] = sizes[1 + len(set(self.attributes)) :] = 0
        chances = (
            np.bincount(self.condition, uses[self.conjunction]) + 1 / np.bincount(self.attributes)[self.attributes]
        )
        slips = (members @ self.slipped + 1) / (members @ self.asked + 2)
        learned = {"counts": counts, "sizes": sizes, "chances": chances}
        return {name: own / (own.sum() or 1) for name, own in learned.items()} | {
            "slips": min(float(slips), _MOST_SLIPS),
            "conditions": self.conditions,
            "attributes": self.attributes,
            "prior_rules": _PRIOR_RULES_PER_DRAW * self.n_draws,
        }

    def flattery(self, members: Floats) -> float:
        """Rare conditions are hardly learned, so each counts half and the whole levels off. Set on simulations."""
        return float(len(self.conditions) / 4 / (members.sum() + len(self.conditions) / 2))

    def evidence(self, population: Population) -> Floats:
        if not len(population["chances"]):
            return np.full(len(self.asked), -np.inf)
        slips, drawn = population["slips"], self._from_prior(population)
        # Likelihoods are relative to each person's best rule, so that many answers do not make them vanish.
        odds, drawn_errors = slips / (1 - slips), self._errors(drawn)
        powers, fewest = odds ** np.arange(self.asked.max() + 1), drawn_errors.min(axis=1)
        np.minimum.at(fewest, self.person, self.errors)
        likelihoods = powers[self.errors - fewest[self.person]]
        joint = self._prior(population) * likelihoods
        own = np.bincount(self.person, joint, len(self.asked)) + np.finfo(float).tiny
        self.posterior = joint / own[self.person]

        # A drawn rule that is among a person's own is already counted.
        times = pd.Series(_names(drawn.swapaxes(0, 1)).sum(axis=0)[0]).value_counts().reindex(self.rules, fill_value=0)
        exact = joint - times.to_numpy() * likelihoods / drawn.shape[-1]
        sampled = powers[drawn_errors - fewest[:, None]]
        total = np.maximum(np.bincount(self.person, exact, len(own)) + sampled.mean(axis=1), own)
        # A person's own rules fit them best, so those alone would understate the slips.
        slipped = np.bincount(self.person, exact * self.errors, len(own)) + (sampled * drawn_errors).mean(axis=1)
        self.slipped = slipped / total
        return np.asarray(np.log(total) + fewest * np.log(odds) + self.asked * np.log1p(-slips) + _MISSED)

    def _prior(self, population: Population) -> Floats:
        """Given its size, a conjunction is as likely as the product of its conditions, each on its own attribute."""
        chances, counts = population["chances"], population["counts"]
        known = pd.Index(_names(population["conditions"].T)).get_indexer(pd.Index(_names(self.conditions.T)))
        logs = np.log(np.append(chances, chances.min()))[known][self.condition]
        totals = np.poly(-np.bincount(population["attributes"], chances, len(self.fields)))
        by_size = population["sizes"] / np.maximum(totals, np.finfo(float).tiny)
        each = np.where(
            self.is_used, by_size[self.sizes] * np.exp(np.bincount(self.conjunction, logs, len(self.sizes))), 1
        )
        return np.asarray((counts * factorial(np.arange(len(counts))))[self.counts] * each[self.slots].prod(axis=0))

    def _from_prior(self, population: Population) -> Masks:
        """Screens for everyone. Attributes are drawn one after another, which is close to the prior."""
        rng, chances, slots = np.random.default_rng(self.seed), population["chances"], len(self.slots)
        totals = np.bincount(population["attributes"], chances)
        totals = totals[totals > 0]
        shape = slots, population["prior_rules"], len(totals)
        places = (rng.exponential(size=shape) / totals).argsort().argsort()
        has = places < rng.choice(len(population["sizes"]), (*shape[:2], 1), p=population["sizes"])
        picked = np.searchsorted(np.cumsum(chances)[:-1], np.cumsum(totals) - totals * rng.random(shape))
        screens = np.bitwise_or.reduce(population["conditions"][picked] * has[..., None], axis=2)
        screens[np.arange(slots)[:, None] >= rng.choice(slots + 1, shape[1], p=population["counts"])] = YES
        return canonical(screens.swapaxes(1, 2)[:, :, None], self.fields)[0]

    def _errors(self, screens: Masks) -> Ints:
        errors = np.zeros((len(self.asked), screens.shape[-1]), np.int32)
        _count_errors(np.ascontiguousarray(screens), *self.answers, errors)
        return errors


def _names(words: Masks) -> NDArray[np.uint64]:
    """A number for each set of bands, whose words run along the first axis. Their sum names a rule in any order."""
    names = np.zeros(words.shape[1:], np.uint64)
    for word in words:
        names = pd.util.hash_array((names + word + 1).ravel()).reshape(word.shape)
    return names


@kernel
def _filter(
    differences: Floats,
    starts: Ints,
    task_starts: Ints,
    mean: Floats,
    variance: Floats,
    slips: float,
    means: Floats,
    variances: Floats,
    evidence: Floats,
    by_slips: Floats,
) -> None:
    """Take in each person's answers one rival at a time, and keep the normal posterior that has the right moments.

    Fills `means` and `variances`, and adds each answer's log probability given the earlier ones to `evidence`,
    and its slope in the rate of `slips` to `by_slips`.
    A last coefficient is the noise of the option that was picked, which all its rivals face.
    """
    width = len(mean)
    own, covariance = np.empty(width + 1), np.empty((width + 1, width + 1))
    difference, along = np.ones(width + 1), np.empty(width + 1)
    for person in range(len(evidence)):
        covariance[:] = 0
        for row in range(width):
            own[row], covariance[row, row] = mean[row], variance[row]
        for task in range(task_starts[person], task_starts[person + 1]):
            for row in range(width):
                covariance[row, width] = covariance[width, row] = 0
            own[width], covariance[width, width] = 0, _NOISE
            for rival in range(starts[task], starts[task + 1]):
                for row in range(width):
                    difference[row] = differences[rival, row]
                margin, doubt = 0.0, _NOISE
                for row in range(width + 1):
                    total = 0.0
                    for column in range(width + 1):
                        total += covariance[row, column] * difference[column]
                    along[row] = total
                    margin, doubt = margin + own[row] * difference[row], doubt + total * difference[row]
                # Much further out, the chance would round to zero.
                z = max(margin / math.sqrt(doubt), -30.0)
                meant = math.erfc(-z / math.sqrt(2)) / 2
                chance = slips + (1 - 2 * slips) * meant
                by_slips[person] += (1 - 2 * meant) / chance
                pull = (1 - 2 * slips) * math.exp(-z * z / 2) / math.sqrt(2 * math.pi) / chance
                evidence[person] += math.log(chance)
                for row in range(width + 1):
                    own[row] += along[row] * pull / math.sqrt(doubt)
                    learned = along[row] * pull * (pull + z) / doubt
                    for column in range(width + 1):
                        covariance[row, column] -= learned * along[column]
        for row in range(width):
            means[person, row], variances[person, row] = own[row], covariance[row, row]


@kernel
def _count_errors(screens: Masks, held: Masks, chosen: Bools, row_starts: Ints, errors: Ints) -> None:
    """Add each person's answers that go against each of their screens. One person's screens serve for all."""
    count = screens.shape[3]
    blocked, passes = np.empty(count, np.uint32), np.empty(count, np.bool_)
    for person in range(len(errors)):
        for row in range(row_starts[person], row_starts[person + 1]):
            passes[:] = False
            for slot in range(len(screens)):
                blocked[:] = 0
                for word in range(screens.shape[1]):
                    rejected, bands = screens[slot, word, person % screens.shape[2]], held[row, word]
                    for draw in range(count):
                        blocked[draw] |= rejected[draw] & bands
                for draw in range(count):
                    passes[draw] |= blocked[draw] == 0
            own, answer = errors[person], chosen[row]
            for draw in range(count):
                own[draw] += passes[draw] != answer
