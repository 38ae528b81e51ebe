"""What every estimator offers, and what every fit answers."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from shortlist.data.attributes import Attribute
from shortlist.data.panel import Panel, Sample
from shortlist.data.ranks import ranked_choices
from shortlist.data.tasks import TaskKind, Tasks
from shortlist.rules.screens import Rule
from shortlist.runtime.arrays import Floats
from shortlist.runtime.errors import ShortlistError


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
        return np.asarray(self.draws(tasks, self.n_draws).mean(axis=0, dtype=np.float64))

    def newcomers(self, panel: Panel) -> "Predictor":
        """A predictor for other people: the population's, updated from any answers that they have in `panel`."""
        raise ShortlistError(
            "This model learns nothing about people who were not in its fit. Use auto, or a hierarchical Bayes model."
        )


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted model.

    `kinds` lists the questions that it can answer, the kind that it was fitted on first.
    `tables` holds what the model can say, by name; a table with a `respondent` column is personal.
    `settings` are those used, tuned ones included. `notes` are sentences that the user should read.
    `posterior` holds population draws as (chain, draw, ...), and `has_none` whether tasks offered none.
    """

    model: str
    kinds: tuple[TaskKind, ...]
    attributes: tuple[Attribute, ...]
    sample: Sample
    predictor: Predictor
    has_none: bool
    settings: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    posterior: dict[str, Floats] = field(default_factory=dict)

    @cached_property
    def screens(self) -> list[Rule] | None:
        """Each respondent's readable screening rule as a value, if the model has such rules."""
        from shortlist.rules.parser import parse_rule

        if "rules" not in self.tables or "n_patterns" not in self.tables["rules"]:
            return None
        parsed = {text: parse_rule(text) for text in self.rules["rule"].unique()}
        return [parsed[text] for text in self.rules["rule"]]

    @property
    def rules(self) -> pd.DataFrame:
        return self.table("rules")

    @property
    def partworths(self) -> pd.DataFrame:
        return self.table("partworths")

    @property
    def weights(self) -> pd.DataFrame:
        return self.table("weights")

    def table(self, name: str) -> pd.DataFrame:
        if name not in self.tables:
            raise ShortlistError(f"{self.model} has no {name}. Its tables are: {', '.join(self.tables)}.")
        return self.tables[name]

    def probabilities(self, tasks: Tasks) -> Floats:
        """The probability of each row. `tasks.person` counts along this fit's sample."""
        self._require(tasks.kind)
        return self.predictor.mean(tasks)

    def probability_draws(self, tasks: Tasks, most: int) -> Floats:
        """The same per draw, as (draws, rows). A model without draws gives one."""
        self._require(tasks.kind)
        return self.predictor.draws(tasks, min(most, self.predictor.n_draws))

    def _require(self, kind: TaskKind) -> None:
        if kind not in self.kinds:
            raise ShortlistError(f"This fit cannot predict {kind}: it was fitted on {self.kinds[0]} answers.")


@dataclass(frozen=True, kw_only=True)
class Model(ABC):
    """An estimator's settings. Fitting returns a separate result."""

    name: ClassVar[str]
    accepts: ClassVar[tuple[TaskKind, ...]] = ("consideration",)

    seed: int = 0

    def fit(self, data: Panel) -> Fit:
        """Fit to the calibration answers. Held-out answers are removed before the estimator sees anything."""
        calibration = self.usable(data).calibration()
        if not len(calibration.tasks):
            raise ShortlistError("Every answer is held out. Set holdout to 0 on the rows to fit.")
        return self._fit(calibration)

    def usable(self, data: Panel) -> Panel:
        """The answers as this model fits them: a model of choices reads ranks as choices."""
        if data.kind in self.accepts:
            return data
        if data.kind == "consideration" and data.ranks is not None:
            return ranked_choices(data)
        raise ShortlistError(f"{self.name} needs {self.accepts[0]} answers, and these are {data.kind} answers.")

    @abstractmethod
    def _fit(self, data: Panel) -> Fit: ...

    def _result(
        self,
        data: Panel,
        predictor: Predictor,
        tables: dict[str, pd.DataFrame],
        *,
        tuned: dict[str, Any] | None = None,
        notes: tuple[str, ...] = (),
        posterior: dict[str, Floats] | None = None,
        kinds: tuple[TaskKind, ...] | None = None,
    ) -> Fit:
        return Fit(
            model=self.name,
            kinds=kinds or (data.kind,),
            attributes=data.attributes,
            sample=data.sample,
            predictor=predictor,
            has_none=bool(data.tasks.has_none.any()),
            settings=asdict(self) | (tuned or {}),
            tables=tables,
            notes=notes,
            posterior=posterior or {},
        )
