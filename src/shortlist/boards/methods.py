"""The ways of learning utility from conjoint choices, and whether the finding on quality depends on them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Literal

import numpy as np
import pandas as pd

from shortlist.boards.conditions import LEVEL, QUALITY, compare_conditions, side_by_side
from shortlist.models.base import Model
from shortlist.models.choice.lexicographic import Lexicographic
from shortlist.models.choice.logit import Logit

LogitName = Literal["pooled", "personal"]
OrderName = Literal["exact", "greedy"]

MODELS: dict[str, Model] = {
    "pooled": Logit(),
    "personal": Logit(shrink=False),
    "exact": Lexicographic(),
    "greedy": Lexicographic(solver="greedy"),
}
# Each utility's methods: first the default, which benchmarks/boards.py finds at least as good, and then the paper's.
METHODS = {"linear": ("pooled", "personal"), "lexicographic": ("exact", "greedy")}
LABELS = {"pooled": "pooled logit", "personal": "personal logit", "exact": "exact order", "greedy": "greedy order"}


def chosen_methods(logit: LogitName | None, order: OrderName | None, paper: bool) -> dict[str, str]:
    """A method for each utility."""
    return {"linear": logit or METHODS["linear"][paper], "lexicographic": order or METHODS["lexicographic"][paper]}


@dataclass(frozen=True, eq=False)
class Methods:
    """`measured` holds each method's `quality`, `best`, `rank` and `favourite` product, with a row per trial."""

    trials: pd.DataFrame
    conditions: list[str]
    measured: Mapping[str, pd.DataFrame]
    used: Mapping[str, str]

    def columns(self, *methods: str) -> pd.DataFrame:
        """The measures of quality under one method for each utility."""
        parts = zip(METHODS, methods, strict=True)
        return pd.concat(
            [self.measured[own].drop(columns="favourite").add_prefix(f"{name}_") for name, own in parts], axis=1
        )

    @cached_property
    def _compared(self) -> dict[tuple[str, ...], tuple[pd.DataFrame, pd.DataFrame]]:
        """Holm's correction runs over both utilities, so each pair of methods is an analysis of its own."""
        ids = self.trials[["condition", "respondent"]]
        return {
            pair: compare_conditions(ids.join(self.columns(*pair)), self.conditions)
            for pair in product(*METHODS.values())
        }

    @cached_property
    def table(self) -> pd.DataFrame:
        """Each condition's mean and its difference from the baseline, under each pair of methods."""
        parts = [
            means.drop(columns=["low", "high", "respondents"])
            .merge(tests.drop(columns=["respondents", "paired"]), how="left")
            .assign(logit=pair[0], order=pair[1], used=pair == tuple(self.used.values()))
            for pair, (means, tests) in self._compared.items()
        ]
        return pd.concat(parts).set_index(["logit", "order", "used"]).reset_index()

    def summary(self) -> pd.DataFrame:
        """Quality and the share who chose their best under each method, beside the other utility's method in use."""
        rows = []
        for utility, methods in METHODS.items():
            for name, method in product(("quality", "best"), methods):
                pair, measure = tuple({**self.used, utility: method}.values()), f"{utility}_{name}"
                row = side_by_side(*(part[part["measure"] == measure] for part in self._compared[pair]))
                label = f"{QUALITY[measure].label.split(',')[0]}, {LABELS[method]}"
                rows.append(row.assign(Measure=label + " (used)" * (method == self.used[utility])))
        return pd.concat(rows, ignore_index=True)

    def agreement(self, utility: str) -> float:
        """The share of the boards played on which the two methods name the same best product."""
        first, second = (self.measured[method]["favourite"].dropna() for method in METHODS[utility])
        return float((first == second).mean())

    def verdict(self) -> tuple[str, str]:
        used = tuple(self.used.values())
        evidence = (
            f"Quality rests on {_named(used)}{', as in the paper' * (used == _PAPER)}. "
            f"The pooled and the personal logit name the same best product on {self.agreement('linear'):.0%} of the "
            f"boards played, and the exact and the greedy order on {self.agreement('lexicographic'):.0%}."
        )
        if self._compared[used][1]["p"].isna().all():
            return "There is no finding on quality to check against the other methods", evidence
        found = {pair: _conclusion(tests) for pair, (_, tests) in self._compared.items()}
        if len(set(found.values())) == 1:
            return "The finding on quality holds under both logits and both orders", evidence
        others = [f"With {_named(pair)}, {words}." for pair, words in found.items() if words != found[used]]
        return "The finding on quality depends on how utility is fitted", " ".join([evidence, *others])


_PAPER = tuple(methods[1] for methods in METHODS.values())


def _named(pair: tuple[str, ...]) -> str:
    return " and ".join(f"the {LABELS[method]}" for method in pair)


def _conclusion(tests: pd.DataFrame) -> str:
    """Which conditions choose clearly better or worse than the baseline, on any measure."""
    clear = tests[tests["p_holm"] < LEVEL]
    better = (clear["difference"] > 0) != clear["measure"].str.endswith("rank")
    found = sorted(set(zip(clear["condition"], np.where(better, "better", "worse"), strict=True)))
    words = " and ".join(f"{direction} in {condition}" for condition, direction in found)
    return f"choices are clearly {words}" if found else "no difference is clear"
