"""A file's cells as trimmed text, with the place of each for messages."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from shortlist.data.quantities import AmbiguousMarkError, Quantities, parse_quantities
from shortlist.readers.columns import Column, name_key
from shortlist.runtime.arrays import Bools, Floats, Ints
from shortlist.runtime.errors import ShortlistError, listing
from shortlist.runtime.text import fold

YES = frozenset({"1", "yes", "y", "true", "t", "ja", "j", "wahr", "oui", "vrai", "si", "sí", "sì"})
NO = frozenset({"0", "no", "n", "false", "f", "nein", "falsch", "non", "faux", "nee"})
NO_VALUE = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "#null!", "."})
"""What programs write for a missing number or answer. As levels of an attribute, these are levels."""


def code_key(label: str) -> str:
    """An answer code, whatever its case and whether or not a spreadsheet gave it decimals."""
    key = fold(label)
    whole, _, fraction = key.replace(",", ".").partition(".")
    return whole if fraction and not fraction.strip("0") else key


@dataclass(frozen=True, eq=False)
class Table:
    """`rows` holds each row's number as a spreadsheet would show it.

    `decimal` is the decimal mark where it is known, and `semicolons` whether those separated the cells.
    `typed` names the columns that arrived as numbers, and `value_labels` what SPSS or Stata call each code.
    `origins` holds, for a column stacked from several, the one that each row came from.
    `notes` tells what was passed over on the way in.
    """

    name: str
    columns: dict[str, Column]
    rows: Ints
    decimal: str | None = None
    semicolons: bool = False
    typed: frozenset[str] = frozenset()
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)
    origins: dict[str, Column] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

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
        return replace(self, columns={name: column for name, column in self.columns.items() if name not in dropped})

    def with_columns(self, columns: dict[str, Column]) -> "Table":
        return replace(self, columns=self.columns | columns)

    def labelled(self, names: Iterable[str]) -> "Table":
        """With the value labels of these columns in place of their codes."""
        columns = {
            name: self[name].relabel(labels.get(code, code) for code in self[name].labels)
            for name in names
            if (labels := self.value_labels.get(name))
        }
        return replace(self.with_columns(columns), typed=self.typed - set(columns))

    def with_whole_ids(self, names: Iterable[str]) -> "Table":
        """Ids that a program wrote as `12.0` throughout, as `12`."""
        columns = {
            name: self[name].relabel(label[:-2] for label in self[name].labels)
            for name in names
            if all(label[-2:] in (".0", ",0") and label[:-2].isdecimal() for label in self[name].values)
        }
        return self.with_columns(columns)

    def quantities(self, name: str, labels: Sequence[str] | None = None) -> Quantities:
        """The numbers in a column's labels, or in some of them."""
        decimal = "." if name in self.typed else self.decimal
        try:
            return parse_quantities(list(self[name].labels) if labels is None else labels, decimal, self.semicolons)
        except AmbiguousMarkError as doubt:
            raise ShortlistError(f"{self.name}, column {name!r}: {doubt}") from None

    def numbers(self, name: str) -> Floats:
        """A column of numbers, with NaN where a cell is empty."""
        column = self[name]
        numbers = self.quantities(name).numbers
        stray = np.isnan(numbers) & [fold(label) not in NO_VALUE for label in column.labels]
        self.refuse(stray[column.codes], name, "{} is not a number", "Correct the cell or empty it.")
        return numbers[column.codes]

    def yes_no(self, name: str) -> Bools:
        """A column of marks, in which an empty cell is a no."""
        column = self[name]
        keys = [code_key(label) for label in column.labels]
        stray = np.array([key not in YES | NO | NO_VALUE for key in keys], dtype=bool)
        self.refuse(stray[column.codes], name, "{} is neither yes nor no", "Write 1 or 0.")
        return np.array([key in YES for key in keys], dtype=bool)[column.codes]

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame({name: column.text for name, column in self.columns.items()}, dtype=object)
