"""Disjunctive, conjunctive and subset conjunctive rules that minimise the errors of the paper's equation 1."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Annotated, Any

import numpy as np

from shortlist.data.panel import Panel
from shortlist.models.base import Model
from shortlist.models.core.fit import Fit
from shortlist.models.ml.sample import SHRINKAGES, SampleAnswers, candidates
from shortlist.models.ml.subset_kernels import search_people
from shortlist.models.shared.acceptability import checked_size, subset_levels, subset_rules
from shortlist.models.shared.levels import LevelGrid
from shortlist.models.shared.rule_predictor import rule_fit
from shortlist.models.shared.tuning import Tuning, k_fold, tuning_sample
from shortlist.rules.screens import Rule
from shortlist.runtime.arguments import Count, Range
from shortlist.runtime.arrays import Bools, Ints
from shortlist.runtime.parallel import run_all

PENALTIES = (3.0, 2.0, 1.0, 0.5)
_TUNING_ANSWERS = 6400
_BATCH = 1000


@dataclass(frozen=True, kw_only=True)
class _SearchedSubset(Model):
    """A rule for each respondent, by local search.

    Parameters
    ----------
    level_penalty
        The cost, in errors, of each level or threshold that a rule names. By default it is cross-validated.
    sample_shrinkage
        The paper's γM·H: the weight of the whole sample's errors. By default it is cross-validated.
    restarts
        How often the search for a rule restarts. While tuning, it is an eighth as often.
    """

    family = "rules"

    level_penalty: Annotated[float, Range(0, 1000)] | None = None
    sample_shrinkage: Annotated[float, Range(0, 1000)] | None = None
    restarts: Annotated[int, Range(0, 100_000)] = 160

    @abstractmethod
    def _sizes(self, n_attributes: int) -> list[int]:
        """The values of the paper's S to try."""

    def _fit(self, data: Panel) -> Fit:
        chosen, notes = tuning_sample(data, self.seed, _TUNING_ANSWERS)
        tuning = replace(self, restarts=self.restarts // 8)._tune(data, chosen)
        best = tuning.settings[tuning.best]
        predictor, results = rule_fit(data, self.rules_under([best], data)[0], tuning.trials[tuning.best])
        results["tuning"] = tuning.record()
        return self._result(data, predictor, tuned=best, notes=notes, **results)

    def _tune(self, data: Panel, who: Bools) -> Tuning:
        """S first, under middling penalties, and then the penalties."""
        sizes = self._sizes(len(data.attributes))
        penalties = candidates(self.level_penalty, PENALTIES)
        shrinkages = candidates(self.sample_shrinkage, SHRINKAGES)
        grid = [{"level_penalty": one, "sample_shrinkage": other} for one, other in product(penalties, shrinkages)]
        middling = grid.pop(len(grid) // 2)
        settings = [{"min_acceptable": size} | middling for size in sizes]
        first = Tuning(settings, k_fold(data, who, partial(self.rules_under, settings), self.seed))
        others = [settings[first.best] | setting for setting in grid]
        trials = k_fold(data, who, partial(self.rules_under, others), self.seed) if others else []
        return Tuning(settings + others, [*first.trials, *trials])

    def rules_under(self, settings: list[dict[str, Any]], data: Panel) -> list[list[Rule]]:
        """Everyone's rule under each setting."""
        levels, sample = subset_levels(data.attributes), SampleAnswers.of(data, self.seed)
        codes, starts = levels.codes(data.tasks.profiles)[data.tasks.row_profile], data.row_starts
        batches = []
        for first in range(0, data.n_people, _BATCH):
            own = starts[first : first + _BATCH + 1]
            batches.append((codes[own[0] : own[-1]], 1 - 2 * data.chosen[own[0] : own[-1]], own - own[0]))
        found = run_all(partial(self._search, levels, sample), list(product(settings, batches)))
        return [
            [rule for batch in found[first : first + len(batches)] for rule in batch]
            for first in range(0, len(found), len(batches))
        ]

    def _search(
        self, levels: LevelGrid, sample: SampleAnswers, piece: tuple[dict[str, Any], tuple[Ints, Ints, Ints]]
    ) -> list[Rule]:
        setting, (codes, costs, starts) = piece
        accepted, needed = np.zeros((len(starts) - 1, len(levels)), bool), np.zeros(len(starts) - 1, np.int64)
        ordered = np.array([attribute.kind != "nominal" for attribute in levels.attributes])
        search_people(
            codes, costs.astype(np.float64), starts, levels.codes(sample.profiles),
            setting["sample_shrinkage"] * (sample.noes - sample.yeses), levels.starts, ordered,
            setting["min_acceptable"], float(setting["level_penalty"]),
            np.random.default_rng(self.seed).random((1 + self.restarts, 4)), accepted, needed,
        )  # fmt: skip
        # The search always names a condition, which those who gave only one answer have no use for.
        answers, balance = np.diff(starts), np.diff(np.append(0, np.cumsum(costs))[starts])
        uniform = (answers > 0) & (np.abs(balance) == answers)
        accepted[uniform], needed[uniform] = False, balance[uniform] > 0
        return subset_rules(levels, accepted, needed)


@dataclass(frozen=True, kw_only=True)
class MLDisjunctive(_SearchedSubset):
    """A profile is considered if any attribute is at an acceptable level.

    Examples
    --------
    >>> len(sl.MLDisjunctive(level_penalty=0.5).fit(sl.example("consideration")).rules)
    30
    """

    name = "ml-disjunctive"

    def _sizes(self, n_attributes: int) -> list[int]:
        return [1]


@dataclass(frozen=True, kw_only=True)
class MLConjunctive(_SearchedSubset):
    """A profile is considered if every attribute is at an acceptable level.

    Examples
    --------
    >>> int(sl.MLConjunctive(level_penalty=0.5).fit(sl.example("consideration")).rules["n_patterns"].max())
    1
    """

    name = "ml-conjunctive"

    def _sizes(self, n_attributes: int) -> list[int]:
        return [n_attributes]


@dataclass(frozen=True, kw_only=True)
class MLSubset(_SearchedSubset):
    """A profile is considered if enough attributes are at an acceptable level.

    Parameters
    ----------
    min_acceptable
        How many must be: the paper's S. By default it is cross-validated.

    Examples
    --------
    >>> len(sl.MLSubset(min_acceptable=3, level_penalty=0.5).fit(sl.example("consideration")).rules)
    30
    """

    name = "ml-subset"

    min_acceptable: Count | None = None

    def _sizes(self, n_attributes: int) -> list[int]:
        if self.min_acceptable is not None:
            return [checked_size(self.min_acceptable, n_attributes)]
        # Rules name few attributes, so S binds only near the ends of its range.
        spread = {1, 2, 3, 4, n_attributes // 2, n_attributes - 2, n_attributes - 1, n_attributes}
        return sorted(size for size in spread if 1 <= size <= n_attributes)
