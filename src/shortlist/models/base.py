"""What a new model implements: its settings and fitting, and the predictor behind its probabilities."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self, Unpack

import numpy as np
import pandas as pd

from shortlist.data.attributes import Attribute
from shortlist.data.panel import Panel
from shortlist.data.ranks import ranked_choices
from shortlist.data.second_answers import first_answers
from shortlist.data.tasks import TaskKind, Tasks
from shortlist.models.core.fit import Fit, Results
from shortlist.models.core.settings import check_names
from shortlist.models.shared.deciders import Deciders
from shortlist.models.shared.levels import LevelGrid
from shortlist.rules.gaps import gaps_in
from shortlist.rules.screens import Rule
from shortlist.runtime.arguments import Range, check_fields
from shortlist.runtime.arrays import Bools, Floats, Ints
from shortlist.runtime.cores import one_blas_thread
from shortlist.runtime.documenting import documented, with_parameters
from shortlist.runtime.errors import ShortlistError
from shortlist.validation.out_of_fold import OutOfFold
from shortlist.validation.redundancy import redundancy_notes

if TYPE_CHECKING:
    from shortlist.readers.formats.source import Source

Family = Literal["rules", "partworths", "both"]

# Draws times rows that are held at once while they are averaged.
_CELLS_AT_ONCE = 1 << 24


@dataclass(frozen=True, eq=False)
class Predictor(ABC):
    """The fitted numbers behind a fit's probabilities.

    A subclass is saved field by field under its `tag`, so its tag and fields are part of the saved format.
    Fields hold numeric arrays, plain JSON values, tuples of those, or other predictors.
    """

    tag: ClassVar[str]

    @property
    def n_draws(self) -> int:
        return 1

    @abstractmethod
    def draws(self, tasks: Tasks, count: int) -> Floats:
        """The probability of each row under `count` evenly spread draws, at most `n_draws`: (count, rows)."""

    def mean(self, tasks: Tasks) -> Floats:
        """The probability of each row."""
        parts = -(-tasks.n_rows * self.n_draws // _CELLS_AT_ONCE)
        batches = np.array_split(np.arange(len(tasks)), max(min(parts, len(tasks)), 1))
        draws = (self.draws(tasks.take(batch).compact() if parts > 1 else tasks, self.n_draws) for batch in batches)
        return np.concatenate([batch.mean(axis=0, dtype=np.float64) for batch in draws])

    def newcomers(self, panel: Panel) -> "Predictor":
        """A predictor for other people: the population's, updated from any answers that they have in `panel`."""
        raise ShortlistError(
            "This model learns nothing about people who were not in its fit. Use auto, or a hierarchical Bayes model."
        )

    def deciders(self, attributes: tuple[Attribute, ...], people: Ints, count: int) -> list[Deciders]:
        """These people under the same `count` draws as `draws`, in the flat form that the report's simulator runs.

        A predictor that gives none has no simulator in its report.
        """
        return []

    def strangers(self, unanswered: Panel, count: int) -> "Predictor | None":
        """`count` draws of people without answers, from the fitted population and from no respondent, if it has one."""
        return None

    def acceptable(self, levels: LevelGrid, prohibited: tuple[Rule, ...]) -> Bools | None:
        """Whether some allowed product with each level has an even chance of being considered: (people, levels).

        It is for a predictor without draws that can tell directly. Findings put products to any other.
        """
        return None

    def personal_results(self, panel: Panel) -> Results:
        """What a predictor from `newcomers(panel)` can say about each of those people."""
        return {}


@dataclass(frozen=True, kw_only=True)
class Model(ABC):
    """An estimator's settings, which are checked when it is made. Fitting returns a separate result.

    Parameters
    ----------
    seed
        The same seed gives the same fit.

    Attributes
    ----------
    name
        Its name at the command line.
    accepts
        The kinds of answer that it fits: "consideration", "choice" or both.

    Examples
    --------
    >>> isinstance(sl.Logit(), sl.Model)
    True
    """

    name: ClassVar[str]
    accepts: ClassVar[tuple[TaskKind, ...]] = ("consideration",)
    # What its predictions rest on, for comparing rules with partworths.
    family: ClassVar[Family] = "partworths"
    # Whether it learns from worst picks and would-buy answers, and its predictor heeds `Tasks.direction`.
    uses_second_answers: ClassVar[bool] = False

    seed: Annotated[int, Range(0)] = 0

    def __init_subclass__(cls) -> None:
        """A model's help lists the settings that it inherits."""
        if cls.__doc__:
            cls.__doc__ = with_parameters(cls.__doc__, (base.__doc__ for base in cls.__mro__[1:]))

    def __new__(cls, *values: Any, **settings: Any) -> Self:
        check_names(cls, settings)
        return super().__new__(cls)

    def __post_init__(self) -> None:
        """A model that has a rule across several settings adds it after calling this."""
        check_fields(self, has_levels=False)

    @documented()
    def fit(self, data: "Panel | Source") -> Fit:
        """Fit to the calibration answers. Held-out answers are removed before the estimator sees anything.

        Returns
        -------
        Fit
            The fitted model.

        Examples
        --------
        >>> sl.Logit().fit(sl.example("choices")).partworths.shape
        (30, 11)
        """
        return self._on_calibration(self._fit_with_segments, self.usable(data))

    def fit_to_score(self, data: Panel) -> Fit:
        """As `fit`, for a fit that will only predict answers that it did not see."""
        fit = self._on_calibration(self._fit_to_score, self.usable(data))
        return replace(fit, requirements=None) if any(own.applies_to for own in fit.attributes) else fit

    def for_folds(self) -> "Model":
        """The model with settings that are enough for one fold of cross-validation."""
        return self

    def _on_calibration(self, estimate: Callable[[Panel], Fit], data: Panel) -> Fit:
        # No fit needs the user's table, which every fold and shard would otherwise carry along.
        calibration, notes = replace(data, origin=None).calibration(), list[str]()
        if calibration.second_answers and not self.uses_second_answers:
            unused = " and ".join(calibration.second_answers)
            notes.append(f"{self.name} cannot use the {unused}, and learned from the best picks alone. auto uses them.")
            calibration = first_answers(calibration)
        if not len(calibration.tasks):
            raise ShortlistError("Every answer is held out. Set holdout to 0 on the rows to fit.")
        with one_blas_thread():
            fit = estimate(calibration)
            fit = replace(fit, out_of_fold=fit.out_of_fold or OutOfFold.sampled(calibration))
            return replace(fit, notes=tuple(dict.fromkeys((*fit.notes, *notes, *redundancy_notes(calibration)))))

    def _fit_with_segments(self, data: Panel) -> Fit:
        from shortlist.models.core.requirements import where_attributes_apply
        from shortlist.models.segmentation.finding import find_segments

        fit = where_attributes_apply(self._fit(data))
        return replace(fit, segments=find_segments(fit, data), untested=gaps_in(data.shown), costs=data.costs)

    def usable(self, data: "Panel | Source") -> Panel:
        """The answers as this model fits them: a file or frame is read, and a choice model takes ranks as choices."""
        if not isinstance(data, Panel):
            from shortlist.readers.answers import read

            try:
                data = read(data)
            except ShortlistError as refusal:
                raise ShortlistError(f"{refusal} To give keywords, fit what `read` returns.") from None
        if data.kind in self.accepts:
            return data
        if data.kind == "consideration" and data.ranks is not None:
            return ranked_choices(data)
        raise ShortlistError(f"{self.name} needs {self.accepts[0]} answers, and these are {data.kind} answers.")

    @abstractmethod
    def _fit(self, data: Panel) -> Fit: ...

    def _fit_to_score(self, data: Panel) -> Fit:
        """Only the predictor and `screening_rules` are scored, so a model may save itself the other results.

        `compare` also shows the `notes`, and whether the `diagnostics` converged if there are any.
        """
        return self._fit(data)

    def _result(
        self,
        data: Panel,
        predictor: Predictor,
        tables: dict[str, pd.DataFrame] | None = None,
        *,
        tuned: dict[str, Any] | None = None,
        notes: tuple[str, ...] = (),
        posterior: dict[str, Floats] | None = None,
        kinds: tuple[TaskKind, ...] | None = None,
        **results: Unpack[Results],
    ) -> Fit:
        """`tables` are the model's own, beside the typed `results`. `kinds` are those that the predictor can answer."""
        results["own_tables"] = results.get("own_tables", {}) | (tables or {})
        has_none = data.offers_none
        if not (has_none or data.screening):
            # Nobody set a product against none, so the answers cannot say what anyone would consider.
            kinds, results["requirements"] = None, None
        return Fit(
            model=self.name,
            kinds=kinds or (data.kind,),
            attributes=data.attributes,
            sample=data.sample,
            predictor=predictor,
            has_none=has_none,
            settings=asdict(self) | (tuned or {}),
            notes=notes,
            posterior=posterior or {},
            prohibited=data.prohibited,
            sometimes_hidden=data.sometimes_hidden,
            id_columns=data.id_columns,
            **results,
        )
