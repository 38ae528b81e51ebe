"""LAD-DOC: each respondent's disjunction of conjunctions, by logical analysis of data."""

from dataclasses import dataclass
from typing import Annotated

from shortlist.data.panel import Panel
from shortlist.models.base import Model
from shortlist.models.core.fit import Fit
from shortlist.models.doc.search import Search, Setting
from shortlist.models.shared.rule_predictor import rule_fit
from shortlist.models.shared.tuning import Tuning, tuning_sample
from shortlist.runtime.arguments import Range
from shortlist.runtime.errors import ShortlistError

SIZES = (1, 2, 3, 4)
PATTERN_COUNTS = (1, 2)
_NO_LIMIT = 10**6


@dataclass(frozen=True, kw_only=True)
class LADDOC(Model):
    """Covers the considered profiles greedily with positive patterns: those that match no rejected profile.

    Parameters
    ----------
    max_pattern_size, max_patterns
        The paper's S and P. By default each is cross-validated, up to the paper's 4 and 2.
    unlimited
        Drop both limits.
    allow_empty
        Give no pattern to someone who has no positive one, rather than the one with the fewest false positives.

    Examples
    --------
    >>> int(sl.LADDOC(max_patterns=2).fit(sl.example("consideration")).rules["n_patterns"].max())
    2
    """

    name = "lad-doc"
    family = "rules"

    max_pattern_size: Annotated[int, Range(1, _NO_LIMIT)] | None = None
    max_patterns: Annotated[int, Range(1, _NO_LIMIT)] | None = None
    unlimited: bool = False
    allow_empty: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.unlimited and (self.max_pattern_size or self.max_patterns):
            raise ShortlistError("unlimited drops max_pattern_size and max_patterns. Set it or them, not both.")

    def _fit(self, data: Panel) -> Fit:
        sizes = (self.max_pattern_size,) if self.max_pattern_size or self.unlimited else SIZES
        counts = (self.max_patterns,) if self.max_patterns or self.unlimited else PATTERN_COUNTS
        grid = [{"max_pattern_size": size, "max_patterns": count} for size in sizes for count in counts]
        settings = [Setting(size or _NO_LIMIT, max_patterns=count or _NO_LIMIT) for size in sizes for count in counts]
        search = Search(data, self.seed, self.allow_empty, positive_only=True)
        search.require_feasible(settings[-1].max_size)
        who, notes = tuning_sample(data, self.seed)
        trials, method = search.cross_validate(settings, who)
        tuning = Tuning(grid, trials)
        solutions = search.solve(settings[tuning.best])
        predictor, results = rule_fit(
            data, solutions.rules, trials[tuning.best], {"no positive pattern": solutions.values < 0}
        )
        results["tuning"] = tuning.record(method)
        return self._result(data, predictor, tuned=grid[tuning.best], notes=notes + solutions.notes, **results)
