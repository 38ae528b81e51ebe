"""Fits whose rules are stated, so that what a summary or a report should say is known."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from shortlist.data.attributes import Attribute
from shortlist.data.panel import Panel, Sample
from shortlist.market.space import grid
from shortlist.models.base import Model
from shortlist.models.core.evaluation import evaluate
from shortlist.models.results.styles import STYLES, Styles
from shortlist.models.shared.rule_predictor import RulePredictor, rule_results
from shortlist.rules.parser import parse_rule

ATTRIBUTES = (
    Attribute("brand", ("Acme", "Bolt", "Core")),
    Attribute("screen", ("mono", "color")),
    Attribute("price", ("100", "200", "300"), "numeric", (100.0, 200.0, 300.0)),
    Attribute("case", ("soft", "hard")),
)
# Sixty people: half need color, 35% reject the top price, and one has a rule that nobody shares.
RULES = (
    ["screen = color AND price <= 200"] * 21
    + ["screen = color"] * 9
    + ["(brand = Acme) OR (screen = color AND case = hard)"] * 15
    + ["brand != Core"] * 12
    + ["NOTHING"] * 2
    + ["brand = Bolt AND screen = mono AND case = soft"]
)


@dataclass(frozen=True)
class Stated(Model):
    name = "stated"

    rules: tuple

    def _fit(self, data):
        ones = np.ones(data.n_people)
        predictor = replace(RulePredictor.of(self.rules), if_passed=0.95 * ones, if_failed=0.05 * ones)
        fit = self._result(data, predictor, **rule_results(data, self.rules, 0.95 * ones))
        return replace(fit, settings={})


def known_evaluation(rules=RULES, attributes=ATTRIBUTES, weights=None, variables=None, obedient=True):
    """Everyone judges every product, by their rule or else at random. A third of the products are held out."""
    parsed = tuple(parse_rule(rule) if isinstance(rule, str) else rule for rule in rules)
    profiles, rng = grid(attributes), np.random.default_rng(0)
    answers = np.array([rule.matches(profiles) for rule in parsed])
    holdout = rng.permutation(len(profiles)) < len(profiles) // 3
    panel = Panel.from_grid(profiles, answers if obedient else rng.random(answers.shape) < 0.5, holdout)
    sample = Sample(
        np.array([f"person-{number:03}" for number in range(len(parsed))], object),
        np.ones(len(parsed)) if weights is None else np.array(weights, float),
        pd.DataFrame(variables or {}, index=range(len(parsed))),
    )
    return with_results(evaluate(Stated(parsed), replace(panel, sample=sample)), segments=None)


def with_results(evaluation, **results):
    return replace(evaluation, fit=replace(evaluation.fit, **results))


def styles_of(names):
    """Everyone's style is certain."""
    chances = (np.array(names)[:, None] == np.array(STYLES)).astype(float)
    return Styles(chances, *[chances.mean(axis=0)] * 3)
