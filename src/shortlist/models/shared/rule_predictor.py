"""Predictions from one readable rule per respondent, and the table that shows the rules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from shortlist.data.panel import Panel
from shortlist.data.tasks import Tasks
from shortlist.models.base import Predictor
from shortlist.models.shared.error_rates import LEAST_PROBABILITY, OWN_WEIGHT_IF_ORTHOGONAL, Trials, balance, confusion
from shortlist.rules.parser import parse_rule
from shortlist.rules.screens import AnyOf, Condition, Rule
from shortlist.runtime.arrays import Bools, Floats, Ints, starts_of
from shortlist.runtime.compiled import kernel


@dataclass(frozen=True, eq=False)
class RulePredictor(Predictor):
    """Respondent h considers what their rule passes with probability `if_passed[h]`, and the rest with `if_failed[h]`.

    Their patterns are `rule_starts[h]:rule_starts[h + 1]`. Pattern p matches when `needed[p]` of its conditions
    hold: those whose texts `members[pattern_starts[p]:pattern_starts[p + 1]]` picks from `conditions`.
    """

    tag = "rules"

    conditions: tuple[str, ...]
    members: Ints
    pattern_starts: Ints
    needed: Ints
    rule_starts: Ints
    if_passed: Floats
    if_failed: Floats

    @classmethod
    def of(cls, rules: Sequence[Rule]) -> "RulePredictor":
        """The rules alone, taken as certain. `rule_fit` gives them their error rates."""
        numbers: dict[str, int] = {}
        members, sizes, needed, counts = [], [], [], []
        for rule in rules:
            patterns = rule.patterns if isinstance(rule, AnyOf) else (rule,)
            counts.append(len(patterns))
            for pattern in patterns:
                members += [numbers.setdefault(str(condition), len(numbers)) for condition in pattern.conditions]
                sizes.append(len(pattern.conditions))
                needed.append(sizes[-1] if isinstance(rule, AnyOf) else rule.count)
        return cls(
            tuple(numbers),
            np.array(members, np.int64),
            starts_of(np.array(sizes, np.int64)),
            np.array(needed, np.int64),
            starts_of(np.array(counts, np.int64)),
            np.ones(len(rules)),
            np.zeros(len(rules)),
        )

    @cached_property
    def _parsed(self) -> list[Condition]:
        return [parse_rule(text).conditions[0] for text in self.conditions]

    def passes(self, tasks: Tasks) -> Bools:
        """Whether each row passes its respondent's rule."""
        profiles = tasks.profiles
        columns = np.array([profiles.column(condition.attribute) for condition in self._parsed], np.int64)
        codes = np.zeros(profiles.cells.shape, np.int32)
        distinct = {}
        for column in np.unique(columns):
            codes[:, column], distinct[column] = pd.factorize(profiles.cells[:, column], use_na_sentinel=False)
        verdicts = [
            condition.accepts(profiles.attributes[column], distinct[column])
            for condition, column in zip(self._parsed, columns, strict=True)
        ]
        passed = np.empty(tasks.n_rows, bool)
        _apply_rules(
            np.array(self.rule_starts, np.int64),
            np.array(self.pattern_starts, np.int64),
            np.array(self.members, np.int64),
            np.array(self.needed, np.int64),
            columns,
            starts_of(np.array([len(verdict) for verdict in verdicts], np.int64)),
            np.concatenate([*verdicts, np.empty(0, bool)]),
            codes,
            np.array(tasks.row_profile, np.int64),
            np.array(tasks.row_person, np.int64),
            passed,
        )
        return passed

    def draws(self, tasks: Tasks, count: int) -> Floats:
        person = tasks.row_person
        return np.where(self.passes(tasks), self.if_passed[person], self.if_failed[person])[None]


@kernel
def _apply_rules(
    rule_starts: Ints,
    pattern_starts: Ints,
    members: Ints,
    needed: Ints,
    columns: Ints,
    verdict_starts: Ints,
    verdicts: Bools,
    codes: Ints,
    row_profile: Ints,
    row_person: Ints,
    passed: Bools,
) -> None:
    for row in range(len(passed)):
        person, profile = row_person[row], row_profile[row]
        matched = False
        for pattern in range(rule_starts[person], rule_starts[person + 1]):
            held = 0
            for member in range(pattern_starts[pattern], pattern_starts[pattern + 1]):
                condition = members[member]
                held += verdicts[verdict_starts[condition] + codes[profile, columns[condition]]]
            matched |= held >= needed[pattern]
        passed[row] = matched


def rule_fit(
    data: Panel, rules: Sequence[Rule], trials: Trials, flags: Mapping[str, Bools] | None = None, fitted: bool = True
) -> tuple[RulePredictor, pd.DataFrame]:
    """The predictor and the `rules` table, with error rates learned from the cross-validation `trials`.

    Confidence is the chance that the rule is right about a new profile. A rule is weak if either of its verdicts
    is likelier wrong than right, or if it fits the answers no better than always yes or always no.
    `fitted` is false for rules that owe nothing to the answers.
    """
    predictor = RulePredictor.of(rules)
    counts = confusion(data.tasks.row_person, predictor.passes(data.tasks), data.chosen, data.n_people)
    if_passed, if_failed = trials.rates(counts, OWN_WEIGHT_IF_ORTHOGONAL * balance(data) if fitted else 0.0)
    passing = (counts[:, 1].sum(axis=1) + 1e-9) / (counts.sum(axis=(1, 2)) + 2e-9)
    confidence = passing * if_passed + (1 - passing) * (1 - if_failed)
    doubtful = (counts[:, 1].any(axis=1) & (if_passed < 0.5)) | (counts[:, 0].any(axis=1) & (if_failed > 0.5))
    table = _table(data, rules, counts, confidence, doubtful, flags or {})
    # Even a weak rule is what the model predicts, so its verdict stays the likelier answer, if only just.
    if_passed, if_failed = (
        np.maximum(if_passed, 0.5 + LEAST_PROBABILITY),
        np.minimum(if_failed, 0.5 - LEAST_PROBABILITY),
    )
    return replace(predictor, if_passed=if_passed, if_failed=if_failed), table


def rules_table(
    data: Panel, rules: Sequence[Rule], confidence: Floats, flags: Mapping[str, Bools] | None = None
) -> pd.DataFrame:
    """The `rules` table, for a model with probabilities of its own. `flags` says who gets each further phrase.

    On choices alone, the hit rate is the share of a respondent's chosen products that pass their rule.
    """
    answers = data.screening or data
    passed = RulePredictor.of(rules).passes(answers.tasks)
    judged = answers.chosen | (answers.kind == "consideration")
    counts = confusion(answers.tasks.row_person[judged], passed[judged], answers.chosen[judged], data.n_people)
    return _table(answers, rules, counts, confidence, np.zeros(data.n_people, bool), flags or {})


def _table(
    data: Panel, rules: Sequence[Rule], counts: Ints, confidence: Floats, doubtful: Bools, flags: Mapping[str, Bools]
) -> pd.DataFrame:
    rejected, considered = counts.sum(axis=1).T
    hits = counts[:, 0, 0] + counts[:, 1, 1]
    answered = np.diff(data.task_starts) > 0
    screened = answered & (data.kind == "consideration")
    doubtful = doubtful | flags.get("weak", False) | (hits <= np.maximum(rejected, considered))
    standard = {
        "no answers": ~answered,
        "considers everything": screened & (rejected == 0),
        "considers nothing": screened & (considered == 0),
        "weak": (rejected > 0) & (considered > 0) & doubtful,
    }
    return pd.DataFrame(
        {
            "respondent": data.sample.ids,
            "rule": [str(rule) for rule in rules],
            "n_patterns": [len(rule.patterns) if isinstance(rule, AnyOf) else 1 for rule in rules],
            "calibration_hit_rate": hits / np.where(rejected + considered, rejected + considered, np.nan),
            "confidence": np.where(answered, confidence, 0.0),
            "flags": joined_flags(standard | {key: flags[key] for key in flags if key != "weak"}),
        }
    )


def joined_flags(flags: Mapping[str, Bools]) -> list[str]:
    """Each respondent's phrases, from who has each."""
    phrases: list[list[str]] = [[] for _ in next(iter(flags.values()))]
    for phrase, flagged in flags.items():
        for person in np.flatnonzero(flagged):
            phrases[person].append(phrase)
    return ["; ".join(own) for own in phrases]
