"""What every estimator offers, and what every fit answers."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from html import escape
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from shortlist.data.attributes import Attribute
from shortlist.data.panel import Panel, Sample
from shortlist.data.ranks import ranked_choices
from shortlist.data.tasks import TaskKind, Tasks
from shortlist.rules.screens import Rule
from shortlist.runtime.arrays import Floats
from shortlist.runtime.cores import one_blas_thread
from shortlist.runtime.errors import ShortlistError
from shortlist.runtime.extras import require_extra
from shortlist.validation.redundancy import redundancy_notes

if TYPE_CHECKING:
    from shortlist.data.profiles import Profiles
    from shortlist.readers.formats.source import Source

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

    def personal_tables(self, panel: Panel) -> dict[str, pd.DataFrame]:
        """What a predictor from `newcomers(panel)` can say about each of those people, as in `Fit.tables`."""
        return {}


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
        with one_blas_thread():
            return self.predictor.mean(tasks)

    def probability_draws(self, tasks: Tasks, most: int) -> Floats:
        """The same per draw, as (draws, rows). A model without draws gives one."""
        self._require(tasks.kind)
        with one_blas_thread():
            return self.predictor.draws(tasks, min(most, self.predictor.n_draws))

    def predict(self, profiles: "Source | Profiles") -> pd.DataFrame:
        """The ids, `probability` and `predicted` for a file or frame of profiles, or of choice tasks.

        Without a respondent column, everyone in the fit is asked everything. A respondent who was not in the fit
        is predicted from the population, and marked in a column `new_respondent`.
        """
        from shortlist.models.core.prediction import predict

        return predict(self, profiles)

    def update(self, answers: "Panel | Source", **options: Any) -> "Fit":
        """A fit for new people: this population's prior, updated from their answers without refitting.

        `options` say how to read a file or frame, as in `read`.
        """
        from shortlist.models.core.prediction import update

        return update(self, answers, **options)

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write one file, which `load_fit` opens in this and every later release."""
        from shortlist.models.core.store import save_fit

        save_fit(self, path, overwrite=overwrite)

    def to_arviz(self) -> Any:
        """The population's draws, as the data tree that ArviZ plots and summarises."""
        if not self.posterior:
            raise ShortlistError(f"{self.model} has no posterior draws. Use auto, or a hierarchical Bayes model.")
        require_extra("arviz")
        from arviz_base import from_dict

        return from_dict({"posterior": self.posterior})

    @property
    def _headline(self) -> str:
        return f"{self.model} fit: {len(self.sample):,} respondents, {len(self.attributes)} attributes"

    def __repr__(self) -> str:
        return f"<{self._headline}; tables: {', '.join(self.tables) or 'none'}>"

    def _repr_html_(self) -> str:
        notes = "".join(f"<li>{escape(note)}</li>" for note in self.notes)
        tables = "".join(
            f"<details{' open' * (position == 0)}><summary>{escape(name)} ({len(table):,} rows)</summary>"
            f"{table.head(10).to_html(index=False, max_cols=20, float_format='{:.3f}'.format, na_rep='')}</details>"
            for position, (name, table) in enumerate(self.tables.items())
        )
        return f"<p><strong>{escape(self._headline)}</strong></p><ul>{notes}</ul>{tables}"

    def _require(self, kind: TaskKind) -> None:
        if kind not in self.kinds:
            raise ShortlistError(f"This fit cannot predict {kind}: it was fitted on {self.kinds[0]} answers.")


@dataclass(frozen=True, kw_only=True)
class Model(ABC):
    """An estimator's settings. Fitting returns a separate result."""

    name: ClassVar[str]
    accepts: ClassVar[tuple[TaskKind, ...]] = ("consideration",)

    seed: int = 0

    def fit(self, data: "Panel | Source") -> Fit:
        """Fit to the calibration answers. Held-out answers are removed before the estimator sees anything."""
        calibration = self.usable(data).calibration()
        if not len(calibration.tasks):
            raise ShortlistError("Every answer is held out. Set holdout to 0 on the rows to fit.")
        with one_blas_thread():
            fit = self._fit(calibration)
            return replace(fit, notes=tuple(dict.fromkeys((*fit.notes, *redundancy_notes(calibration)))))

    def usable(self, data: "Panel | Source") -> Panel:
        """The answers as this model fits them: a file or frame is read, and a choice model takes ranks as choices."""
        if not isinstance(data, Panel):
            from shortlist.readers.answers import read

            data = read(data)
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
