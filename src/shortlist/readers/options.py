"""What a user can say about a table. The same names serve as keywords, as flags and as keys under [data]."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

from shortlist.runtime.arguments import check_fields


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """What to tell the reader, where it cannot work it out. The same names serve as flags and as keys under `[data]`.

    Parameters
    ----------
    study
        A study file, or one already read. It gives types and level orders, and these options under `[data]`.
    columns
        The column that plays a role, such as `{"respondent": "ID", "considered": "buy"}`.
    attributes
        The only columns to use as attributes.
    nominal, ordered, numeric
        Columns that are attributes of this type.
    ignore
        Columns to leave out.
    keep
        Respondent variables to carry along.
    yes, no, missing
        The answer codes that mean yes, no and unanswered.
    threshold
        The lowest rating that counts as yes.
    repeats
        Keep or skip a respondent's conflicting answers to one profile.
    bad_tasks
        Skip tasks with no choice or several, or read no choice as none.
    price_coding
        Where a study builds its prices, fit the price "shown" (the default) or its "increment". "paper" is the
        increment wherever there is one.
    decimal
        The decimal mark, where a column leaves it open.
    sheet
        The sheet of a workbook.
    respondent_table
        A row per respondent, joined by id, with variables for `keep` and perhaps a `sample_weight`.
    design, labels, answers
        For another tool's export: the design file, the level labels and the answer columns.
    alternatives
        For a row per task, the alternatives as the headers name them, in order.
    picks
        The answers that pick the first alternative, the second and so on.
    respondent_runs
        Without ids, the columns whose run of equal values is one respondent.

    Examples
    --------
    >>> sl.ReadOptions(ignore="wifi").ignore
    ('wifi',)
    """

    study: Any = None
    columns: Mapping[str, str] = field(default_factory=dict)
    attributes: Sequence[str] = ()
    nominal: Sequence[str] = ()
    ordered: Sequence[str] = ()
    numeric: Sequence[str] = ()
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    yes: Sequence[str] = ()
    no: Sequence[str] = ()
    missing: Sequence[str] = ()
    threshold: float | None = None
    repeats: Literal["keep", "skip"] | None = None
    bad_tasks: Literal["skip", "none"] | None = None
    price_coding: Literal["shown", "increment", "paper"] | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    respondent_table: Any = None
    design: Any = None
    labels: Any = None
    answers: Sequence[str] = ()
    alternatives: Sequence[str] = ()
    picks: Sequence[str] = ()
    respondent_runs: Sequence[str] = ()

    @property
    def files(self) -> list[Path]:
        """The files that these options name, or that their study does once it is opened."""
        named = [self.study, self.respondent_table, self.design, self.labels, *getattr(self.study, "files", ())]
        return [Path(file) for file in named if isinstance(file, str | Path)]

    def __post_init__(self) -> None:
        check_fields(self)


LISTS = tuple(own.name for own in fields(ReadOptions) if own.type == Sequence[str])
