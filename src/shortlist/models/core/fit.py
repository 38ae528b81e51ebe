"""A fitted model: its predictor, its typed results, and what can be asked of it."""

from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, TypedDict

import pandas as pd

from shortlist.data.attributes import Attribute
from shortlist.data.panel import Panel, Sample
from shortlist.data.pricing import UnitCosts
from shortlist.data.tasks import TaskKind, Tasks
from shortlist.models.results.diagnostics import Diagnostics
from shortlist.models.results.interactions import Interaction
from shortlist.models.results.partworths import Partworths
from shortlist.models.results.requirements import Requirements
from shortlist.models.results.rules import Flags, Orders, ScreeningRules
from shortlist.models.results.segments import Segments
from shortlist.models.results.styles import Styles
from shortlist.models.results.tables import tables_of
from shortlist.models.results.tuning import TuningRecord
from shortlist.models.shared.levels import LevelGrid
from shortlist.readers.options import ReadOptions
from shortlist.rules.lists import Screens
from shortlist.rules.screens import Pattern, Rule
from shortlist.runtime.arguments import checked
from shortlist.runtime.arrays import Floats, Ints
from shortlist.runtime.cores import one_blas_thread
from shortlist.runtime.documenting import documented
from shortlist.runtime.errors import ShortlistError
from shortlist.runtime.extras import require_extra
from shortlist.runtime.notebook import overview
from shortlist.validation.out_of_fold import OutOfFold

if TYPE_CHECKING:
    from shortlist.data.profiles import Profiles
    from shortlist.models.base import Predictor
    from shortlist.readers.formats.source import Source
    from shortlist.readers.products import Products


class Results(TypedDict, total=False):
    """What a model can say beside its predictions. Each is a field of `Fit`."""

    screening_rules: ScreeningRules | None
    orders: Orders | None
    flags: Flags
    utilities: Partworths | None
    interactions: tuple[Interaction, ...]
    requirements: Requirements | None
    styles: Styles | None
    segments: Segments | None
    level_order: tuple[Ints, ...]
    tuning: TuningRecord | None
    diagnostics: Diagnostics | None
    out_of_fold: tuple[OutOfFold, ...]
    own_tables: dict[str, pd.DataFrame]


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted model.

    Attributes
    ----------
    rules
        Each respondent's readable rule.
    partworths
        Each respondent's utility for each level.
    weights
        Each respondent's importance for each attribute. They sum to 1.
    tables
        All the tables that this model gives, by name.
    settings, notes
        The settings that were used, tuned ones included, and sentences that you should read.
    kinds
        The questions that it can answer, "consideration" or "choice". The kind that it was fitted on is first.

    Examples
    --------
    >>> fit = sl.Logit().fit(sl.example("choices"))
    >>> list(fit.weights)
    ['respondent', 'brand', 'zoom', 'wifi', 'price']
    """

    model: str
    kinds: tuple[TaskKind, ...]
    attributes: tuple[Attribute, ...]
    sample: Sample
    predictor: "Predictor"
    has_none: bool  # Tasks offered none, or asked whether the best product would be bought.
    settings: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    posterior: dict[str, Floats] = field(default_factory=dict)  # The population's, as (chain, draw, ...).
    prohibited: tuple[Rule, ...] = ()  # These match the products that cannot be made.
    sometimes_hidden: tuple[str, ...] = ()  # Only these attributes may be blank in what it predicts.
    untested: tuple[Pattern, ...] = ()  # Combinations that the study never showed.
    costs: UnitCosts | None = None
    id_columns: dict[str, str] = field(default_factory=dict)

    # The results, of which a model gives those that it has.
    screening_rules: ScreeningRules | None = None
    orders: Orders | None = None
    flags: Flags = field(default_factory=dict)
    utilities: Partworths | None = None
    interactions: tuple[Interaction, ...] = ()
    requirements: Requirements | None = None
    styles: Styles | None = None
    segments: Segments | None = None
    level_order: tuple[Ints, ...] = ()  # Each level's merit, from 0 for an attribute's worst.
    tuning: TuningRecord | None = None
    diagnostics: Diagnostics | None = None
    out_of_fold: tuple[OutOfFold, ...] = ()
    own_tables: dict[str, pd.DataFrame] = field(default_factory=dict)  # Only written out: no code reads them.

    @property
    def screens(self) -> Screens | None:
        """Each respondent's readable screening rule, if the model has such rules."""
        return self.screening_rules.screens if self.screening_rules else None

    @cached_property
    def levels(self) -> LevelGrid:
        """The levels that `utilities` and `requirements` have columns for."""
        return LevelGrid.reported(self.attributes)

    @cached_property
    def _tables(self) -> dict[str, pd.DataFrame]:
        return tables_of(self)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: self.table(name) for name in self._tables}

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
        """A copy: an edit to it could not reach the predictions, so it must not seem to stay in the fit."""
        if name not in self._tables:
            raise ShortlistError(f"{self.model} has no {name}. Its tables are: {', '.join(self._tables)}.")
        return self._tables[name].copy()

    def probabilities(self, tasks: Tasks) -> Floats:
        """The probability of each row. `tasks.person` counts along this fit's sample."""
        self._require(tasks.kind)
        with one_blas_thread():
            return self.predictor.mean(tasks.as_applied())

    def probability_draws(self, tasks: Tasks, most: int) -> Floats:
        """The same per draw, as (draws, rows). A model without draws gives one."""
        self._require(tasks.kind)
        with one_blas_thread():
            return self.predictor.draws(tasks.as_applied(), min(most, self.predictor.n_draws))

    def predict(self, profiles: "Source | Profiles | Products | Panel") -> pd.DataFrame:
        """Predict the answers to profiles, or to choice tasks.

        Parameters
        ----------
        profiles
            A file or frame with a column for each attribute. Without a respondent column, everyone in the fit is asked
            everything, so the rows and their index repeat. With a task column the rows are choice tasks. Without one,
            the probability is that of considering the product.

        Returns
        -------
        DataFrame
            The ids, `probability` and `predicted`, in the order given. A frame's index and types of id are kept. A
            respondent who was not in the fit is predicted from the population, and marked in a column `new_respondent`.

        Examples
        --------
        >>> answers = sl.example("consideration").sample(frac=1, random_state=0)
        >>> fit = sl.GivenRule("wifi = yes").fit(answers)
        >>> answers["predicted"] = fit.predict(answers)["predicted"]
        >>> answers.groupby("wifi")["predicted"].mean().to_dict()
        {'no': 0.0, 'yes': 1.0}
        """
        from shortlist.models.core.prediction import predict

        return predict(self, profiles)

    @checked
    @documented(ReadOptions)
    def update(self, answers: "Panel | Source", **options: Any) -> "Fit":
        """Learn about new people from their answers, without refitting. It needs `Auto` or a hierarchical Bayes model.

        Parameters
        ----------
        answers
            A `Panel`, or a file or frame that is read with the other keywords.

        Returns
        -------
        Fit
            A fit for those people alone, with this population as their prior.

        Examples
        --------
        >>> answers = sl.example("choices")
        >>> fit = sl.HBLogit().fit(answers.query("respondent != '7'"))
        >>> fit.update(answers.query("respondent == '7'")).partworths["respondent"].tolist()
        ['7']
        """
        from shortlist.models.core.prediction import update

        return update(self, answers, **options)

    @checked
    @documented()
    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write one file, which `load_fit` opens in this and every later release.

        Parameters
        ----------
        path
            The file to write.

        Examples
        --------
        >>> sl.Logit().fit(sl.example("choices")).save("logit.zip")
        >>> sl.load_fit("logit.zip").model
        'logit'
        """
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
        return f"<{self._headline}; tables: {', '.join(self._tables) or 'none'}>"

    def _repr_html_(self) -> str:
        return overview(self._headline, self._tables, self.notes)

    def _require(self, kind: TaskKind) -> None:
        if kind not in self.kinds:
            raise ShortlistError(f"This fit cannot predict {kind}: it was fitted on {self.kinds[0]} answers.")
