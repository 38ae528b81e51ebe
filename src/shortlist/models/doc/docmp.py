"""DOCMP: each respondent's disjunction of conjunctions, by minimising equation 1 of Hauser et al. (2010)."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np

from shortlist.data.panel import Panel
from shortlist.models.base import Model
from shortlist.models.core.fit import Fit
from shortlist.models.doc.cover import TOLERANCE
from shortlist.models.doc.search import MAX_CANDIDATES, Search, Setting, Solutions
from shortlist.models.results.rules import WEAK
from shortlist.models.shared.objective import TIE_BREAKING
from shortlist.models.shared.rule_predictor import rule_fit
from shortlist.models.shared.tuning import FOLDS, Tuning, k_fold, tuning_sample
from shortlist.runtime.arguments import Range
from shortlist.runtime.arrays import Floats
from shortlist.runtime.errors import ShortlistError

SolverName = Literal["greedy", "exact", "lp", "greedy-or-lp"]

SIZES = (1, 2, 3, 4)
# The paper's range. The first of those that tie is chosen, so the extremes come last.
PENALTIES = (3.0, 2.0, 4.5, 1.0)
EXACT_CANDIDATES = 500_000
# Tuning solves each respondent's problem once per answer, so it stops the rare hard ones early.
TUNING_NODE_BUDGET = 20_000
# A hundred people of the paper's design. Each costs twenty linear programmes.
LP_TUNING_ANSWERS = 3_200
MOST_LP_RESPONDENTS = 20_000
MOST_EXACT_PATTERNS = 10**10


@dataclass(frozen=True, kw_only=True)
class DOCMP(Model):
    """Each respondent's disjunction of conjunctions, by optimisation. Settings left at None are cross-validated.

    Parameters
    ----------
    max_pattern_size
        The most conditions in a conjunction: the paper's S.
    pattern_penalty
        The cost of a conjunction, in errors: the paper's γc.
    sample_shrinkage
        The paper's γM·H: the weight of the whole sample's errors beside the respondent's own.
    solver
        How the conjunctions are picked. "greedy-or-lp" is the paper's, the better of those two.
    allow_empty
        Let someone who considered something go without a conjunction, if none repays its penalty.
    node_budget, max_candidates
        Bound the search for each respondent. They are not cross-validated.

    Examples
    --------
    >>> fit = sl.DOCMP(max_pattern_size=1).fit(sl.example("consideration"))
    >>> bool(fit.rules["rule"].str.contains("AND").any())
    False
    """

    name = "docmp"
    family = "rules"

    max_pattern_size: Annotated[int, Range(1, 10**12)] | None = None
    pattern_penalty: Annotated[float, Range(0, 10**6)] | None = None
    sample_shrinkage: Annotated[float, Range(0, 1)] = TIE_BREAKING
    solver: SolverName | None = None
    allow_empty: bool = False
    node_budget: Annotated[int, Range(1, 10**12)] = 5_000_000
    max_candidates: Annotated[int, Range(1, 10**12)] | None = None

    def _fit(self, data: Panel) -> Fit:
        search = self._search(data)
        self._require_feasible(search)
        tuning, method, notes = self._tune(search)
        tuned = tuning.settings[tuning.best]
        solutions = self._solve(search, tuned)
        gaps = _gaps(search, solutions, tuned) if tuned["solver"] == "exact" else np.zeros(data.n_people)
        flags = {WEAK: solutions.values < 0, "not proved optimal": gaps > 0}
        details: dict[str, Floats] = {"objective": _all_considered(search) - solutions.values}
        if tuned["solver"] == "exact":
            details["gap"] = gaps
        predictor, results = rule_fit(data, solutions.rules, tuning.trials[tuning.best], flags, details)
        notes += solutions.notes
        if gaps.any():
            notes += (
                f"{np.count_nonzero(gaps):,} rules are not proved optimal; `gap` says how far each may be off. "
                f"Raise {'node_budget' if solutions.listed.all() else 'max_candidates'} to search further.",
            )
        results["tuning"] = tuning.record(method)
        return self._result(data, predictor, tuned=tuned, notes=notes, **results)

    def _search(self, data: Panel) -> Search:
        return Search(data, self.seed, self.allow_empty, self.sample_shrinkage)

    @property
    def _room(self) -> int:
        return self.max_candidates or (EXACT_CANDIDATES if self.solver == "exact" else MAX_CANDIDATES)

    def _require_feasible(self, search: Search) -> None:
        size = self.max_pattern_size or max(SIZES)
        search.require_feasible(size, self._room)
        if self.solver == "exact" and (count := search.pattern_count(size)) > MOST_EXACT_PATTERNS:
            raise ShortlistError(
                f"Patterns of up to {size} aspects number about 10^{len(str(count)) - 1}: too many for an exact "
                "search. Lower max_pattern_size, or use the greedy solver."
            )
        if self.solver in ("lp", "greedy-or-lp") and search.data.n_people > MOST_LP_RESPONDENTS:
            raise ShortlistError(
                f"The {self.solver} solver takes {MOST_LP_RESPONDENTS:,} respondents at most. "
                "Set solver to greedy or exact."
            )

    def _tune(self, search: Search) -> tuple[Tuning, str, tuple[str, ...]]:
        """The greedy solver is quick enough to try every size and penalty. The others start from its best size."""
        penalties = PENALTIES if self.pattern_penalty is None else (self.pattern_penalty,)
        sizes = SIZES if self.max_pattern_size is None else (self.max_pattern_size,)
        who, notes = tuning_sample(search.data, self.seed)
        budget = min(self.node_budget, TUNING_NODE_BUDGET)
        grid = [_named(size, penalty, "greedy") for size in sizes for penalty in penalties]
        trials, method = search.cross_validate([_setting(named) for named in grid], who)
        greedy = Tuning(grid, trials)
        best = grid[greedy.best]
        if self.solver == "greedy":
            return greedy, method, notes
        if self.solver is None:
            exact = best | {"solver": "exact"}
            more, _ = search.cross_validate([_setting(exact)], who, budget)
            return Tuning([*grid, exact], trials + more), method, notes
        grid = [_named(best["max_pattern_size"], penalty, self.solver) for penalty in penalties]
        if self.solver == "exact":
            trials, method = search.cross_validate([_setting(named) for named in grid], who, budget)
            return Tuning(grid, trials), method, notes
        who, notes = tuning_sample(search.data, self.seed, LP_TUNING_ANSWERS)
        trials = k_fold(
            search.data,
            who,
            lambda part: [self._solve(self._search(part), named).rules for named in grid],
            self.seed,
        )
        return Tuning(grid, trials), f"{FOLDS}-fold", notes

    def _solve(self, search: Search, named: dict[str, Any]) -> Solutions:
        setting = _setting(named)
        if named["solver"] in ("greedy", "exact"):
            return search.solve(setting, self._room, self.node_budget)
        relaxed = search.solve_relaxed(setting, self._room)
        if named["solver"] == "lp":
            return relaxed
        greedy = search.solve(setting, self._room)
        better = relaxed.values > greedy.values + TOLERANCE
        rules = [pair[lp] for *pair, lp in zip(greedy.rules, relaxed.rules, better.tolist(), strict=True)]
        return replace(greedy, rules=rules, values=np.maximum(greedy.values, relaxed.values))


def _named(size: int, penalty: float, solver: str) -> dict[str, Any]:
    return {"max_pattern_size": size, "pattern_penalty": penalty, "solver": solver}


def _setting(named: dict[str, Any]) -> Setting:
    return Setting(named["max_pattern_size"], named["pattern_penalty"], exact=named["solver"] == "exact")


def _all_considered(search: Search) -> Floats:
    """The errors of considering nothing."""
    return np.bincount(search.data.tasks.person, search.data.chosen, search.data.n_people).astype(float)


def _gaps(search: Search, solutions: Solutions, named: dict[str, Any]) -> Floats:
    """Without the full list of patterns, all that is known is that no rule beats one faultless pattern."""
    data = search.data
    faultless = np.bincount(data.tasks.person, search.worths * data.chosen, data.n_people) - named["pattern_penalty"]
    gaps = np.where(solutions.listed, solutions.gaps, faultless - solutions.values)
    return np.where(gaps > TOLERANCE, gaps, 0.0)
