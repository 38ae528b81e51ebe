"""A file's cells as trimmed text, with the place of each for messages."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from shortlist.data.attributes import Attribute, AttributeKind
from shortlist.data.quantities import AmbiguousMarkError, Quantities, parse_quantities
from shortlist.data.words import NO, NO_VALUE, YES, code_key
from shortlist.readers.columns import Column, name_key
from shortlist.runtime.arrays import Bools, Floats, Ints
from shortlist.runtime.errors import ShortlistError, listing
from shortlist.runtime.text import fold

_MARKS = YES | NO | NO_VALUE
_SPREADSHEET_ERROR = re.compile(r"#(VALUE!|REF!|DIV/0!|NAME\?|NUM!|N/A|SPILL!|ERROR!|#+)")


@dataclass(frozen=True, eq=False)
class Table:
    """`rows` holds each row's number as a spreadsheet would show it.

    `decimal` is the decimal mark where it is known, and `semicolons` whether those separated the cells.
    `typed` names the columns that arrived as numbers, and `value_labels` what SPSS or Stata call each code.
    `origins` holds, for a column stacked from several, the one that each row came from.
    `measures` holds the types that the file states, and `orders` the order of a column's labels where it has one.
    `roles` and `attributes` name the columns whose part the layout has settled, and `decoded` says that it has
    turned the file's codes for choices into yes and no.
    `notes` tells what was passed over on the way in. `index` holds what pandas calls row 1, 2 and so on, and
    `id_types` the types of a frame's columns of numbers and dates, which ids go back to.
    """

    name: str
    columns: dict[str, Column]
    rows: Ints
    decimal: str | None = None
    semicolons: bool = False
    typed: frozenset[str] = frozenset()
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)
    origins: dict[str, Column] = field(default_factory=dict)
    measures: dict[str, AttributeKind] = field(default_factory=dict)
    orders: dict[str, tuple[str, ...]] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)
    attributes: frozenset[str] = frozenset()
    decoded: bool = False
    notes: tuple[str, ...] = ()
    index: "pd.Index[Any] | None" = None
    id_types: dict[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, name: str) -> Column:
        return self.columns[name]

    @property
    def names(self) -> list[str]:
        return list(self.columns)

    def find(self, *names: str) -> str | None:
        """The column with the first of these names that is present, in any case and spacing."""
        keys = {name_key(column): column for column in reversed(self.columns)}
        return next(filter(None, (name if name in self.columns else keys.get(name_key(name)) for name in names)), None)

    def require(self, *names: str) -> str:
        if (found := self.find(*names)) is None:
            raise ShortlistError(f"{self.name} has no column {names[0]!r}. Its columns are {listing(self.names, 30)}.")
        return found

    def where(self, row: int | np.integer, column: str | None = None) -> str:
        column = self.origins[column][row] if column in self.origins else column
        return f"{self.name}, row {self.rows[row]}" + (f", column {column!r}" if column else "")

    def refuse(self, rows: Bools, column: str | None, problem: str, remedy: str) -> None:
        """Stop at the first of these rows, if there is one. `{}` in the problem stands for the cell."""
        if count := np.count_nonzero(rows):
            row = rows.argmax()
            problem = problem.replace("{}", repr(self[column][row][:80])) if column else problem
            others = f" ({count:,} rows in all)" if count > 1 else ""
            raise ShortlistError(f"{self.where(row, column)}: {problem}{others}. {remedy}")

    def refuse_errors(self, name: str, labels: Iterable[str]) -> None:
        """Stop at any of these labels of a column that a failed formula left."""
        errors = [label for label in labels if label[:1] == "#" and _SPREADSHEET_ERROR.fullmatch(label)]
        self.refuse(self[name].holds(errors), name, "{} is a spreadsheet's error", "Correct the cell or empty it.")

    def take(self, rows: Ints | Bools | slice) -> "Table":
        if isinstance(rows, slice) or rows.dtype == bool:
            rows = np.arange(len(self))[rows]
        if len(rows) == len(self) and (np.diff(rows) == 1).all():
            return self
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        origins = {name: column.take(rows) for name, column in self.origins.items()}
        return replace(self, columns=columns, origins=origins, rows=self.rows[rows])

    def blank(self, names: Sequence[str]) -> Bools:
        """The rows in which all of these columns are empty."""
        rows = np.full(len(self), all("" in self[name].labels for name in names))
        for name in names if rows.any() else ():
            rows &= self[name].empty
        return rows

    def without(self, names: Iterable[str]) -> "Table":
        dropped = set(names)
        columns = {name: column for name, column in self.columns.items() if name not in dropped}
        return replace(
            self, columns=columns, roles={role: name for role, name in self.roles.items() if name in columns}
        )

    def with_columns(self, columns: dict[str, Column]) -> "Table":
        return replace(self, columns=self.columns | columns)

    def with_roles(self, **players: str | Column) -> "Table":
        """With each role settled on a column of the table, or on a new one."""
        columns, roles = dict(self.columns), dict(self.roles)
        for role, player in players.items():
            name = player if isinstance(player, str) else role
            if isinstance(player, Column):
                while name in columns:
                    name += "'"
                columns[name] = player
            roles = {other: column for other, column in roles.items() if column != name} | {role: name}
        return replace(self, columns=columns, roles=roles)

    def labelled(self, names: Iterable[str]) -> "Table":
        """With the value labels of these columns in place of their codes."""
        columns = {
            name: self[name].relabel(labels.get(code, code) for code in self[name].labels)
            for name in names
            if (labels := self.value_labels.get(name))
        }
        return replace(self.with_columns(columns), typed=self.typed - set(columns))

    def with_whole_ids(self, names: Iterable[str]) -> "Table":
        """Ids that a program wrote as `12.0` or `12.00` throughout, as `12`."""
        columns = {
            name: self[name].relabel(map(code_key, self[name].labels))
            for name in names
            if all(re.fullmatch(r"[0-9]+[.,]0+", label) for label in self[name].values)
        }
        return self.with_columns(columns)

    def quantities(self, name: str, labels: Sequence[str] | None = None) -> Quantities:
        """The numbers in a column's labels, or in some of them."""
        with self._decimal_mark(name) as decimal:
            return parse_quantities(list(self[name].labels) if labels is None else labels, decimal, self.semicolons)

    def cells(self, name: str, attribute: Attribute) -> Floats:
        """What `Attribute.match` gives for a column's labels."""
        with self._decimal_mark(name) as decimal:
            return attribute.match(list(self[name].labels), decimal, self.semicolons)

    @contextmanager
    def _decimal_mark(self, name: str) -> Iterator[str | None]:
        try:
            yield "." if name in self.typed else self.decimal
        except AmbiguousMarkError as doubt:
            raise ShortlistError(f"{self.name}, column {name!r}: {doubt}") from None

    def numbers(self, name: str) -> Floats:
        """A column of numbers, with NaN where a cell is empty."""
        column = self[name]
        numbers = self.quantities(name).numbers
        stray = np.isnan(numbers) & [fold(label) not in NO_VALUE for label in column.labels]
        self.refuse(stray[column.codes], name, "{} is not a number", "Correct the cell or empty it.")
        return numbers[column.codes]

    def holds_marks(self, name: str) -> bool:
        """Is every cell a yes, a no or nothing?"""
        return all(code_key(label) in _MARKS for label in self.labelled([name])[name].labels)

    def yes_no(self, name: str) -> Bools:
        """A column of marks, in which an empty cell is a no."""
        column = self.labelled([name] if self.holds_marks(name) else [])[name]
        keys = [code_key(label) for label in column.labels]
        stray = np.array([key not in _MARKS for key in keys], dtype=bool)
        self.refuse(stray[column.codes], name, "{} is neither yes nor no", "Write 1 or 0.")
        return np.array([key in YES for key in keys], dtype=bool)[column.codes]

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame({name: column.text for name, column in self.columns.items()}, dtype=object)
