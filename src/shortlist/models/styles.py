"""Whether each person screens, trades off or answers at random.

The blend's members are too flexible to tell: each can imitate the others. So each style gets a plain model of
its own here, and the styles are compared by their marginal likelihoods.
"""

import math
from collections import Counter
from functools import partial
from itertools import pairwise

import numpy as np
from scipy.special import betaln, expit, logit, softmax

from shortlist.data.panel import Panel
from shortlist.data.tasks import Tasks
from shortlist.models.hierarchy.structure import Structure
from shortlist.models.shared.error_rates import confusion
from shortlist.models.shared.rule_predictor import RulePredictor
from shortlist.rules.screens import AnyOf
from shortlist.runtime.arrays import Floats, Ints, group_of
from shortlist.runtime.parallel import run_all

# Imagined people of each style per real one. They keep the sample's majority from deciding for everyone.
_PRIOR_PEOPLE = np.array([0.2, 0.2, 0.01])
# Someone who screens keeps to their rule about nine times in ten, and the rule is short.
_KEPT, _SLIPPED = 13.5, 1.5
_PATTERN_COUNTS, _PATTERN_SIZES = (0.03, 0.62, 0.3, 0.05), (0.03, 0.25, 0.33, 0.24, 0.1, 0.05)
# Someone who trades off departs from the typical utility of a product by about this many logits.
_PERSONAL_TASTE = 1.8
_NEAR_RULES = 0.7
# A guesser's rate of none is Beta(_EVEN, _EVEN).
_EVEN = 4
# The plain models are rough, so at full strength their evidence is overconfident on simulated people.
_TEMPER = 0.6
_NEWTON_STEPS = 8
_CELLS_AT_ONCE = 2_000_000


def consideration_styles(data: Panel, rules: list[AnyOf], trading: Floats) -> Floats:
    """`rules` holds each person's best rule, and `trading` their `trading_evidence`."""
    evidence = np.column_stack([_screening_evidence(data, rules), trading, _guessing_evidence(data)])
    return _mixture(data, evidence, _PRIOR_PEOPLE)


def choice_styles(data: Panel, screen_in_use: Floats, trading: Floats) -> Floats:
    """Whoever screens before choosing goes on to trade off, so the screen's own posterior tells the two apart."""
    attentive, random = _mixture(data, np.column_stack([trading, _guessing_evidence(data)]), _PRIOR_PEOPLE[1:]).T
    # In choices a disliked level and a forbidden one look much alike, so only a firm posterior counts.
    screens = expit(_TEMPER / 2 * logit(np.clip(screen_in_use, 0.02, 0.98)))
    return np.column_stack([attentive * screens, attentive * (1 - screens), random])


def _mixture(data: Panel, evidence: Floats, prior_people: Floats) -> Floats:
    """Each person's probability of each style, under shares that EM learns from the sample."""
    picks = np.bincount(data.tasks.row_person, data.chosen, data.n_people)
    # Someone who always gives the same answer shows no way of deciding.
    telling = (picks > 0) & (picks < np.diff(data.row_starts))
    shares = prior_people
    for _ in range(50):
        probabilities = softmax(_TEMPER * evidence + np.log(shares), axis=1)
        shares = prior_people * max(telling.sum(), 15) + probabilities[telling].sum(axis=0)
    return np.where(telling[:, None], probabilities, np.nan)


def _guessing_evidence(data: Panel) -> Floats:
    """A guesser says none at a rate of their own, and otherwise picks any product."""
    tasks, total = data.tasks, partial(np.bincount, data.tasks.person, minlength=data.n_people)
    declines, offers = total(data.picked < 0), total(tasks.has_none)
    return np.asarray(
        betaln(_EVEN + declines, _EVEN + offers - declines)
        - betaln(_EVEN, _EVEN)
        - total((data.picked >= 0) * np.log(np.diff(tasks.starts)))
    )


def _screening_evidence(data: Panel, rules: list[AnyOf]) -> Floats:
    """The best rule's likelihood times its prior, with an allowance for the rules close to it."""
    passed = RulePredictor.of(rules).passes(data.tasks)
    counts = confusion(data.tasks.row_person, passed, data.chosen, data.n_people)
    kept, slipped = counts[:, [0, 1], [0, 1]], counts[:, [0, 1], [1, 0]]
    likelihood = np.sum(betaln(_KEPT + kept, _SLIPPED + slipped) - betaln(_KEPT, _SLIPPED), axis=1)

    # A condition is as likely as it is common in other people's rules, beside some weight spread over all levels.
    uses = Counter(condition for rule in rules for condition in set(rule.conditions))
    levels = sum(len(attribute.levels) for attribute in data.attributes)
    log_total = math.log(uses.total() + levels)

    # On many levels, several conditions fit the same few answers.
    variants = {a.name: math.log(np.clip(len(a.levels) - 1, 1, 5)) / 2 for a in data.attributes}

    def log_prior(rule: AnyOf) -> float:
        total = _log_unordered(_PATTERN_COUNTS, len(rule.patterns))
        total += sum(_log_unordered(_PATTERN_SIZES, len(pattern.conditions)) for pattern in rule.patterns)
        return total + sum(math.log(uses[c]) - log_total + variants[c.attribute] for c in rule.conditions)

    return np.asarray(likelihood + [log_prior(rule) for rule in rules] + _NEAR_RULES)


def _log_unordered(chances: tuple[float, ...], count: int) -> float:
    return math.log(chances[min(count, len(chances) - 1)]) + math.lgamma(count + 1)


def trading_evidence(data: Panel, structure: Structure, typical: Floats) -> Floats:
    """Laplace's approximation for a logit whose partworths are normal around the sample's `typical` ones."""
    columns, taste = structure.columns[: len(typical)], _PERSONAL_TASTE / np.sqrt(len(data.attributes))
    spread = np.array([{"constant": 1.5, "bend": 0.3 * taste}.get(column.role, taste) for column in columns])
    covariance = np.diag(spread**2 + (0.3 * typical) ** 2) + 0.15 * np.outer(typical, typical)
    # In these coordinates the prior is a unit normal.
    root, features = np.linalg.cholesky(covariance), structure.coding.features(data.tasks.profiles)
    step = max(_CELLS_AT_ONCE // (len(typical) * max(len(typical), np.diff(data.row_starts).max())), 1)
    bounds = np.r_[0 : data.n_people : step, data.n_people]
    work = partial(_laplace, data, features, typical, root)
    return np.concatenate(run_all(work, list(pairwise(bounds))))


def _laplace(data: Panel, profile_features: Floats, typical: Floats, root: Floats, people: tuple[int, int]) -> Floats:
    task_starts = data.task_starts[people[0] : people[1] + 1]
    own = np.arange(task_starts[0], task_starts[-1])
    tasks, chosen, count = data.tasks.take(own), data.chosen[data.tasks.rows_of(own)], len(task_starts) - 1
    if not len(tasks):
        return np.zeros(count)
    task_starts = task_starts - task_starts[0]
    row_starts, person = tasks.starts[task_starts], tasks.row_person - people[0]
    features = profile_features[tasks.row_profile]
    base, x = features @ typical, features @ root
    padded, mode = _padded(x, row_starts), np.zeros((count, len(typical)))
    for _ in range(_NEWTON_STEPS):
        utility = base + np.vecdot(x, mode[person])
        log_total = _log_totals(tasks, utility)
        chance = np.exp(utility - log_total[tasks.row_task])[:, None]
        means = _padded(np.add.reduceat(chance * x, tasks.starts[:-1]), task_starts)
        curvature = np.eye(len(typical)) + (padded * _padded(chance, row_starts)).mT @ padded - means.mT @ means
        slope = (padded.mT @ _padded(chosen[:, None] - chance, row_starts))[:, :, 0] - mode
        fit = np.bincount(person, utility * chosen, count) - np.bincount(tasks.person - people[0], log_total, count)
        peak = fit - np.vecdot(mode, mode) / 2
        move = np.linalg.solve(curvature, slope[:, :, None])[:, :, 0]
        # Far from the mode a full step overshoots.
        mode += move / np.maximum(np.linalg.norm(move, axis=1, keepdims=True) / 1.5, 1)
    return np.asarray(peak - np.linalg.slogdet(curvature)[1] / 2)


def _log_totals(tasks: Tasks, utility: Floats) -> Floats:
    return np.logaddexp(np.logaddexp.reduceat(utility, tasks.starts[:-1]), np.where(tasks.has_none, 0, -np.inf))


def _padded(values: Floats, starts: Ints) -> Floats:
    """Rows in groups as (group, row, column), filled out with zeros."""
    group = group_of(starts)
    padded = np.zeros((len(starts) - 1, np.diff(starts).max(), values.shape[1]))
    padded[group, np.arange(len(values)) - starts[group]] = values
    return padded
