"""A sample's answers."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from shortlist.data.attributes import Attribute, attribute_table
from shortlist.data.interactions import Pair
from shortlist.data.origin import Origin, typed
from shortlist.data.pricing import UnitCosts
from shortlist.data.profiles import Profiles
from shortlist.data.tasks import TaskKind, Tasks
from shortlist.runtime.arrays import Bools, Floats, Ints, Labels, starts_of
from shortlist.runtime.notebook import overview

if TYPE_CHECKING:
    from shortlist.rules.screens import Rule

NOT_ASKED = -1
WORST_PICKS, WOULD_BUY = "worst picks", "would-buy answers"
# The column, and its value, that a table of simulated answers carries.
SIMULATED_MARK = ("data_source", "simulated")
SIMULATED = "These respondents are simulated: they are not real people."


@dataclass(frozen=True, eq=False)
class Sample:
    """The respondents: their ids, their weights, and a row each of the variables that the user named.

    Ids are text. Where a frame gave them as numbers or dates, `id_type` names their type.
    """

    ids: Labels
    weights: Floats
    variables: pd.DataFrame
    simulated: bool = False
    id_type: str = ""

    @classmethod
    def of(cls, ids: Labels, simulated: bool = False) -> "Sample":
        return cls(ids, np.ones(len(ids)), pd.DataFrame(index=range(len(ids))), simulated)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def given_ids(self) -> Any:
        """The ids for a table of results: as the caller had them, so that it joins to their own."""
        return typed(self.ids, self.id_type)

    @property
    def shares(self) -> Floats:
        """The weights, scaled to sum to 1."""
        return np.asarray(self.weights / self.weights.sum())

    def take(self, people: Ints) -> "Sample":
        variables = self.variables.iloc[people].reset_index(drop=True)
        return replace(self, ids=self.ids[people], weights=self.weights[people], variables=variables)


@dataclass(frozen=True, eq=False)
class Panel:
    """Tasks in respondent order, with their answers. A respondent may have no task.

    `chosen` is per row: considered or chosen. A task with no such row went to none.
    `holdout` is per task. `task_ids` holds the profile's id for consideration and the task's for choice.
    For choice, `row_ids` names the alternatives and `none_ids` the none option of each task that has one.
    `ranks` is per row, 1 for the best considered profile and 0 for unranked.
    `screening` holds the same sample's consideration answers beside its choices, on the same attributes.
    `prohibited` rules match the products that the study says cannot be made, and `costs` are what it says they cost.
    It also names the `interactions` that are to be fitted.
    A choice may have second answers, which are held out with it. `worst` is per row, and marks at most one of a task.
    `would_buy` is per task without a none option: 1 if the chosen product would be bought, 0, or `NOT_ASKED`.
    Answers that were read have their `origin` in the table, and `id_columns` are those that the user named for ids.

    Attributes
    ----------
    kind
        "consideration" or "choice".
    attributes
        The products' attributes.
    sample
        The respondents' `ids`, `weights` and `variables`.

    Examples
    --------
    >>> panel = sl.read(sl.example("consideration"))
    >>> panel.calibration()
    <consideration panel: 30 respondents, 600 answers (0 held out), 4 attributes>
    >>> panel.validation().to_frame().shape
    (240, 9)
    """

    sample: Sample
    tasks: Tasks
    chosen: Bools
    holdout: Bools
    task_ids: Labels
    row_ids: Labels | None = None
    none_ids: Labels | None = None
    ranks: Ints | None = None
    screening: "Panel | None" = None
    prohibited: "tuple[Rule, ...]" = ()
    interactions: tuple[Pair, ...] = ()
    worst: Bools | None = None
    would_buy: Ints | None = None
    costs: UnitCosts | None = None
    id_columns: dict[str, str] = field(default_factory=dict)
    origin: Origin | None = field(default=None, metadata={"saved": False})

    @classmethod
    def from_grid(cls, profiles: Profiles, considered: Bools, holdout: Bools | None = None) -> "Panel":
        """Everyone judged the same profiles: `considered` is (people, profiles), `holdout` per profile."""
        people, count = considered.shape
        return cls(
            Sample.of(numbered(people)),
            Tasks.grid(profiles, np.arange(people)),
            considered.ravel(),
            np.tile(np.zeros(count, bool) if holdout is None else holdout, people),
            np.tile(numbered(count), people),
        )

    @property
    def kind(self) -> TaskKind:
        return self.tasks.kind

    @property
    def attributes(self) -> tuple[Attribute, ...]:
        return self.tasks.profiles.attributes

    @property
    def n_people(self) -> int:
        return len(self.sample)

    @property
    def second_answers(self) -> tuple[str, ...]:
        """The kinds that there are, as a sentence names them."""
        given = {
            WORST_PICKS: self.worst is not None and self.worst.any(),
            WOULD_BUY: self.would_buy is not None and (self.would_buy != NOT_ASKED).any(),
        }
        return tuple(name for name, has_any in given.items() if has_any)

    @property
    def offers_none(self) -> bool:
        """Did any answer set a product against none, as a none option or a would-buy question does?"""
        return bool(self.tasks.has_none.any()) or WOULD_BUY in self.second_answers

    @property
    def shown(self) -> Profiles:
        """The profiles of both kinds of answer."""
        own = self.tasks.profiles
        return Profiles(self.attributes, np.vstack([own.cells, self.screening.shown.cells])) if self.screening else own

    @property
    def sometimes_hidden(self) -> tuple[str, ...]:
        """The attributes that some profile does not show."""
        blank = np.isnan(self.shown.cells).any(axis=0)
        return tuple(self.attributes[column].name for column in np.flatnonzero(blank))

    @cached_property
    def task_starts(self) -> Ints:
        """Respondent h answered tasks `task_starts[h]:task_starts[h + 1]`."""
        return starts_of(np.bincount(self.tasks.person, minlength=self.n_people))

    @property
    def row_starts(self) -> Ints:
        return self.tasks.starts[self.task_starts]

    @cached_property
    def picked(self) -> Ints:
        """The chosen row of each task, or -1 for none."""
        picked = np.full(len(self.tasks), -1)
        picked[self.tasks.row_task[self.chosen]] = np.flatnonzero(self.chosen)
        return picked

    def answer_probability(self, probabilities: Floats) -> Floats:
        """The probability of the answer given to each task. Rows run along the last axis."""
        none = self.tasks.none_probability(probabilities)
        return np.where(self.picked < 0, none, probabilities[..., self.picked])

    def take_tasks(self, keep: Bools | Ints) -> "Panel":
        """Some of the tasks, by mask or by ascending position, and still every respondent."""
        tasks = np.flatnonzero(keep) if keep.dtype == bool else np.asarray(keep, np.int64)
        rows = self.tasks.rows_of(tasks)
        return replace(
            self,
            tasks=self.tasks.take(tasks).compact(),
            chosen=self.chosen[rows],
            holdout=self.holdout[tasks],
            task_ids=self.task_ids[tasks],
            row_ids=None if self.row_ids is None else self.row_ids[rows],
            none_ids=None if self.none_ids is None else self.none_ids[tasks],
            ranks=None if self.ranks is None else self.ranks[rows],
            worst=None if self.worst is None else self.worst[rows],
            would_buy=None if self.would_buy is None else self.would_buy[tasks],
            origin=self.origin and self.origin.take(tasks, rows),
        )

    def random_people(self, most: int, seed: int) -> Bools:
        """Marks at most this many respondents, drawn at random."""
        return np.random.default_rng(seed).permutation(self.n_people) < most

    def as_simulated(self) -> "Panel":
        sample = replace(self.sample, simulated=True)
        return replace(self, sample=sample, screening=self.screening and replace(self.screening, sample=sample))

    def take_people(self, keep: Bools) -> "Panel":
        """Some of the respondents, with all their tasks."""
        part = self.take_tasks(keep[self.tasks.person])
        return replace(
            part,
            sample=self.sample.take(np.flatnonzero(keep)),
            tasks=replace(part.tasks, person=(np.cumsum(keep) - 1)[part.tasks.person]),
            screening=self.screening and self.screening.take_people(keep),
        )

    def calibration(self) -> "Panel":
        """All that fitting and tuning may see."""
        part = self.take_tasks(~self.holdout) if self.holdout.any() else self
        return replace(part, screening=self.screening.calibration()) if self.screening else part

    def without_holdout(self) -> "Panel":
        """Every answer, with none of them held out."""
        screening = self.screening and self.screening.without_holdout()
        return replace(self, holdout=np.zeros_like(self.holdout), screening=screening)

    def validation(self) -> "Panel":
        """The held-out answers."""
        return self.take_tasks(self.holdout)

    def to_frame(self) -> pd.DataFrame:
        """The answers as a table.

        Returns
        -------
        DataFrame
            The long layout that `read` takes. It has the order, index and types of id of the table that was read.
            Bare numbers are numbers, and ordered levels an ordered categorical. `screening` has a table of its own.

        Examples
        --------
        >>> list(sl.read(sl.example("choices")).to_frame())
        ['respondent', 'task', 'alternative', 'brand', 'zoom', 'wifi', 'price', 'chosen', 'holdout', 'data_source']
        """
        from shortlist.data.frames import as_given, long_table, with_numbers, with_orders

        return as_given(self, with_orders(with_numbers(long_table(self), self.attributes), self.attributes))

    def __repr__(self) -> str:
        return (
            f"<{self.kind} panel: {self.n_people} respondents, {len(self.tasks)} answers "
            f"({self.holdout.sum()} held out), {len(self.attributes)} attributes>"
        )

    def _repr_html_(self) -> str:
        first = self.take_people(np.arange(self.n_people) == 0).to_frame()
        tables = {"attributes": attribute_table(self.attributes), "the first respondent's answers": first}
        return overview(repr(self)[1:-1], tables, [SIMULATED] * self.sample.simulated)


def numbered(count: int) -> Labels:
    """The ids "1", "2", ... as text."""
    return np.arange(1, count + 1).astype(str).astype(object)
