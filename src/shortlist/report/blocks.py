"""What a section holds besides charts: sentences, headline numbers and tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from markupsafe import Markup

from shortlist.analysis.wording import Finding
from shortlist.report.rendering import render, shown


@dataclass(frozen=True)
class Text:
    """A paragraph. A `caution` stands out in a box."""

    words: str
    caution: bool = False

    def html(self) -> Markup:
        return Markup('<p class="{}">{}</p>').format("caution" if self.caution else "text", self.words)


@dataclass(frozen=True)
class Findings:
    """Statements, each with its evidence. With a `title` they form a side panel; without, a numbered list."""

    findings: Sequence[Finding]
    title: str = ""

    def html(self) -> Markup:
        return render("findings.html", block=self)


class Tile(NamedTuple):
    value: str
    label: str


@dataclass(frozen=True)
class Tiles:
    """A row of headline numbers."""

    tiles: Sequence[Tile]

    def html(self) -> Markup:
        tile = Markup("<div><dt>{1}</dt><dd>{0}</dd></div>")
        return Markup('<dl class="tiles">{}</dl>').format(Markup().join(tile.format(*each) for each in self.tiles))


_LONG_TEXT = 40


class _Cell(NamedTuple):
    text: str
    kind: str
    fill: float


@dataclass(frozen=True, eq=False)
class Table:
    """A table whose column names are its headings and whose first column names the rows.

    `specs` holds format specs by column, such as ".0%", ".3f" or ",.0f", or else `row_specs` by row. Columns in
    `bars` get a bar behind each number; those in `shaded` hold shares, and darken with them. A `half` table sits
    beside another block, and a `folded` one opens on request.
    """

    title: str
    frame: pd.DataFrame
    note: str = ""
    specs: Mapping[str, str] = field(default_factory=dict)
    bars: Sequence[str] = ()
    shaded: Sequence[str] = ()
    half: bool = False
    folded: bool = False
    row_specs: Sequence[str] = ()

    def html(self) -> Markup:
        columns = [self._cells(name, column) for name, column in self.frame.items()]
        numeric = [pd.api.types.is_numeric_dtype(kind) for kind in self.frame.dtypes]
        return render("table.html", table=self, numeric=numeric, rows=zip(*columns, strict=True))

    def _repr_html_(self) -> str:
        return self.frame.to_html(index=False)

    def _cells(self, name: Any, column: "pd.Series[Any]") -> list[_Cell]:
        kind, fills = "number" if pd.api.types.is_numeric_dtype(column) else "", np.zeros(len(column))
        if name in self.bars or name in self.shaded:
            kind, fills = "shade", np.nan_to_num(column.to_numpy(float)).clip(0)
        if name in self.bars:
            kind, fills = "number bar", fills / (fills.max(initial=0) or 1)
        if not kind and max(map(len, map(str, column)), default=0) > _LONG_TEXT:
            kind = "words"
        cells = zip(
            column.tolist(), self.row_specs or [self.specs.get(name, "")] * len(column), fills.tolist(), strict=True
        )
        return [_Cell(shown(value, spec), kind, round(fill, 2)) for value, spec, fill in cells]
