"""What the draws of each person's screen come to: likely rules, must-haves and unacceptables.

Nothing here depends on the order of a draw's conjunctions.
"""

from functools import partial

import numpy as np
import pandas as pd

from shortlist.data.attributes import Attribute
from shortlist.data.panel import Panel
from shortlist.models.base import Results
from shortlist.models.hierarchy.screen_space import Bands, pack, unpack
from shortlist.models.hierarchy.segments import describe_segments
from shortlist.models.hierarchy.structure import merged
from shortlist.models.results.requirements import Requirements
from shortlist.models.results.rules import RunnerUp
from shortlist.models.shared.levels import LevelGrid
from shortlist.models.shared.rule_predictor import rule_results
from shortlist.rules.lists import Screens
from shortlist.rules.screens import EVERYTHING, NOTHING, AnyOf, Condition, Pattern
from shortlist.rules.simplify import simplest
from shortlist.runtime.arrays import Bits, Bools, Floats, Ints
from shortlist.runtime.parallel import run_all

# Under this probability the best rule is one guess among many.
UNSURE_BELOW = 0.2
_CANDIDATES = 4
_DRAWS_AT_ONCE = 60_000
# Most rules are drawn once or twice, so counts alone would rank them by luck. This share of the weight goes
# instead by how closely a rule follows the posterior on the person's rows, and by how short it is.
_SMOOTHING = 0.03
_ROW_COST, _CONDITION_COST = 2.5, 1.5
_UNUSED = np.uint64(2**64 - 1)


def screen_results(data: Panel, bands: Bands, screens: Bits, segment: Ints) -> Results:
    """`screens` is (person, conjunction, word, draw)."""
    answers, step = merged(data), max(_DRAWS_AT_ONCE // screens.shape[-1], 1)
    held = pack(bands.holds(bands.positions(answers.tasks.profiles)))[answers.tasks.row_profile]
    shares = [
        (screens[first : first + step], held[starts[0] : starts[-1]], starts - starts[0])
        for first in range(0, data.n_people, step)
        for starts in [answers.row_starts[first : first + step + 1]]
    ]
    summaries = run_all(partial(_summarise, bands), shares)
    candidates, chances, must_have, unacceptable = (np.concatenate(part) for part in zip(*summaries, strict=True))

    levels = LevelGrid.reported(data.attributes)
    own = np.concatenate(
        [start + of[named] for start, of, named in zip(bands.starts, bands.bands, levels.named, strict=False)]
    )
    requirements = Requirements(must_have[:, own], unacceptable[:, own])
    segments = describe_segments(
        segment, data.sample.weights, pd.DataFrame(unacceptable[:, own], columns=levels.labels)
    )
    return _rules(data, bands, candidates, chances) | Results(requirements=requirements, segments=segments)


def _summarise(bands: Bands, share: tuple[Bits, Bits, Ints]) -> tuple[Bits, Floats, Floats, Floats]:
    screens, held, row_starts = share
    fields = pack(
        np.repeat(np.eye(len(bands.starts) - 1, len(bands.starts), dtype=bool), [*np.diff(bands.starts), 1], axis=1)
    )
    draws, sizes = _canonical(screens.transpose(1, 2, 0, 3).copy(), fields)
    people, count = sizes.shape

    person = np.repeat(np.arange(people), np.diff(row_starts))
    passes = np.zeros((len(person), count), bool)
    for conjunction in draws:
        passes |= ~np.bitwise_or.reduce(conjunction[:, person] & held.T[:, :, None]).astype(bool)
    departures = np.abs(passes - passes.mean(axis=1, keepdims=True, dtype=np.float32))
    costs = _CONDITION_COST * sizes
    answered = np.diff(row_starts) > 0
    costs[answered] += _ROW_COST * np.add.reduceat(departures, row_starts[:-1][answered])
    return *_likeliest(draws, costs), *_levels(draws, bands)


def _canonical(draws: Bits, fields: Bits) -> tuple[Bits, Ints]:
    """Blank the conjunctions that pass nothing or add nothing, and count the conditions of the rest.

    `draws` is (conjunction, word, person, draw), and `fields` marks each attribute's bands.
    """
    sizes = np.zeros(draws[:, 0].shape, np.int64)
    idle = np.zeros(sizes.shape, bool)
    for field in fields[:, :, None, None]:
        rejected = draws & field
        sizes += rejected.any(axis=1)
        idle |= (rejected == field).all(axis=1)
    for slot, stricter in enumerate(draws):
        for other, looser in enumerate(draws):
            if other != slot:
                idle[slot] |= ~idle[other] & ((stricter & looser) == looser).all(axis=0)
    return np.where(idle[:, None], _UNUSED, draws), np.sum(sizes * ~idle, axis=0)


def _likeliest(draws: Bits, costs: Floats) -> tuple[Bits, Floats]:
    """Each person's few likeliest screens as (person, candidate, conjunction, word), and their probabilities."""
    people, count = costs.shape
    # A sum of scrambled conjunctions names a screen whatever their order.
    scrambled = np.zeros(draws[:, 0].shape, np.uint64)
    for word in draws.transpose(1, 0, 2, 3):
        scrambled = pd.util.hash_array((scrambled ^ word).ravel()).reshape(word.shape)
    names = scrambled.sum(axis=0)
    order = np.argsort(names, axis=1, kind="stable")
    names = np.take_along_axis(names, order, axis=1)
    first = np.column_stack([np.ones(people, bool), names[:, 1:] != names[:, :-1]])
    visits = np.zeros(first.shape)
    visits[first] = np.diff(np.flatnonzero(first), append=first.size)
    merit = first * np.exp(costs.min(axis=1, keepdims=True) - np.take_along_axis(costs, order, axis=1))
    chances = (1 - _SMOOTHING) * visits / count + _SMOOTHING * merit / merit.sum(axis=1, keepdims=True)
    best = np.argsort(-chances, axis=1, kind="stable")[:, :_CANDIDATES]
    picked = draws[:, :, np.arange(people)[:, None], np.take_along_axis(order, best, axis=1)]
    return picked.transpose(2, 3, 0, 1), np.take_along_axis(chances, best, axis=1)


def _levels(draws: Bits, bands: Bands) -> tuple[Floats, Floats]:
    """Per person and band, the probability that no profile passes without it, and that none passes with it."""
    always = unpack(np.bitwise_and.reduce(draws).transpose(1, 2, 0), bands.starts[-1] + 1)
    # A screen that passes nothing says nothing about any one level.
    always = always[:, :, :-1] & ~always[:, :, -1:]
    widths = np.diff(bands.starts)
    lone = (np.add.reduceat(always, bands.starts[:-1], axis=2, dtype=np.int16) == widths - 1) & (widths > 1)
    return (np.repeat(lone, widths, axis=2) & ~always).mean(axis=1), always.mean(axis=1)


def _rules(data: Panel, bands: Bands, candidates: Bits, chances: Floats) -> Results:
    answers = data.screening or data
    asked, liked = np.diff(answers.row_starts), np.bincount(answers.tasks.row_person, answers.chosen, data.n_people)
    read = _Reader(data.attributes, bands)
    best, confidence, others = [], [], []
    for person, (screens, probabilities) in enumerate(zip(candidates.tolist(), chances.tolist(), strict=True)):
        found: dict[tuple[str, AnyOf], float] = {}
        for screen, probability in zip(screens, probabilities, strict=True):
            if probability:
                rule = read(screen)
                found[rule] = found.get(rule, 0) + probability
        ranked = sorted(found, key=found.__getitem__, reverse=True)
        # Whoever considers all or nothing is shown as such, and whoever considers something gets a rule.
        top = next((rule for rule in ranked if not liked[person] or rule[1] != NOTHING), ranked[0])
        if answers.kind == "consideration" and asked[person] and liked[person] in (0, asked[person]):
            plain = EVERYTHING if liked[person] else NOTHING
            top = str(plain), plain
        rest = [(rule[1], found[rule]) for rule in ranked if rule != top] + [(NOTHING, np.nan)] * 2
        best.append(top[1])
        confidence.append(found.get(top, 0))
        others.append(rest[:2])
    runners_up = tuple(
        RunnerUp(Screens.of([rule for rule, _ in place]), np.array([chance for _, chance in place]))
        for place in zip(*others, strict=True)
    )
    flags = {"cannot tell which rule": np.array(confidence) < UNSURE_BELOW}
    return rule_results(data, best, np.array(confidence), flags, runners_up)


class _Reader:
    """Turns rejected bands into the simplest rule and its text. People share rules, so it remembers them."""

    def __init__(self, attributes: tuple[Attribute, ...], bands: Bands) -> None:
        self.attributes, self.bands = attributes, bands
        self.rules: dict[frozenset[tuple[int, ...]], tuple[str, AnyOf]] = {}
        self.conditions: dict[tuple[int, int], Condition] = {}
        self.fields = [
            (int(first), (1 << int(width)) - 1)
            for first, width in zip(bands.starts, np.diff(bands.starts), strict=False)
        ]

    def __call__(self, screen: list[list[int]]) -> tuple[str, AnyOf]:
        key = frozenset(tuple(words) for words in screen if min(words) != _UNUSED)
        if key not in self.rules:
            rule = simplest(AnyOf(tuple(map(self._pattern, sorted(key)))), self.attributes)
            assert isinstance(rule, AnyOf)
            self.rules[key] = str(rule), rule
        return self.rules[key]

    def _pattern(self, words: tuple[int, ...]) -> Pattern:
        bits = sum(word << 64 * position for position, word in enumerate(words))
        parts = [(index, bits >> first & field) for index, (first, field) in enumerate(self.fields)]
        return Pattern(tuple(self._condition(*part) for part in parts if part[1]))

    def _condition(self, index: int, rejected: int) -> Condition:
        if (index, rejected) not in self.conditions:
            accepted: Bools = np.array([not rejected >> band & 1 for band in self.bands.bands[index].tolist()])
            self.conditions[index, rejected] = Condition.accepting(self.attributes[index], accepted)
        return self.conditions[index, rejected]
