"""Charts as fluid SVG.

Across, positions are percentages; down, they are pixels. So one drawing fits a phone, a printed page and an
exported file, and its text keeps its size. Series differ by shape or order as well as by colour.
"""

import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from shortlist.report.blocks import Figures, Table
from shortlist.report.marks import element, line_mark, text_mark
from shortlist.report.rendering import render, shown

INK, MUTED, GRID, TRACK = "#16263a", "#566476", "#d9dfe7", "#eef1f5"
# Okabe and Ito's palette, which readers with any colour vision can tell apart.
SERIES_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#16263a")
QUIET_COLOUR = "#9aa7b6"

_SHAPES = ("■", "▲", "◆", "▼", "◉", "△", "▽")
_FONT = "Helvetica Neue, Helvetica, Arial, Liberation Sans, sans-serif"
_PHONE_CHARACTERS = 50
_LINE = 16
_FILE_WIDTH, _FILE_MARGIN = 640, 24


@dataclass(frozen=True, eq=False, repr=False)
class Chart(Figures, ABC):
    """A chart. It shows itself in a notebook, and `svg()` and `png()` give it as a file's contents.

    Attributes
    ----------
    title, note
        The words above and below it.
    frame
        Its numbers.

    Examples
    --------
    >>> sl.plot_partworths(sl.Logit().fit(sl.example("choices"))).svg()[:4]
    '<svg'
    """

    badge: str = field(default="", kw_only=True)

    def __repr__(self) -> str:
        return f"<chart: {self.title}>"

    def html(self) -> Markup:
        marks, height = self._drawing
        return render(
            "chart.html", chart=self, marks=Markup("".join(marks)), height=height, font=_FONT, file=self.svg()
        )

    def svg(self) -> str:
        """The chart as a file, with its title and note."""
        marks, height = self._drawing
        titles, notes = textwrap.wrap(self.title, 68), textwrap.wrap(self.note, 100) + textwrap.wrap(self.badge)
        top = _FILE_MARGIN + 22 * len(titles) + 8
        heading = [
            text_mark(line, _FILE_MARGIN, _FILE_MARGIN + 14 + 22 * row, font_size=16, font_weight="bold")
            for row, line in enumerate(titles)
        ]
        footing = [
            text_mark(line, _FILE_MARGIN, top + height + 18 + _LINE * row, font_size=12, fill=MUTED)
            for row, line in enumerate(notes)
        ]
        plot = element("svg", marks, x=_FILE_MARGIN, y=top, width=_FILE_WIDTH - 2 * _FILE_MARGIN, height=height)
        return element(
            "svg",
            [element("rect", width="100%", height="100%", fill="#fff"), *heading, plot, *footing],
            xmlns="http://www.w3.org/2000/svg",
            width=_FILE_WIDTH,
            height=top + height + _LINE * len(notes) + _FILE_MARGIN,
            font_family=_FONT,
            font_size=13,
            fill=INK,
        )

    def png(self) -> bytes:
        """The same as a picture, 1,280 pixels wide."""
        from font_source_sans_pro import font_directory
        from resvg_py import svg_to_bytes

        # A server may have no font of its own.
        return svg_to_bytes(self.svg(), zoom=2, font_dirs=[font_directory], sans_serif_family="Source Sans Pro")

    def _repr_svg_(self) -> str:
        return self.svg()

    @abstractmethod
    def table(self) -> Table:
        """The numbers behind the chart."""

    @abstractmethod
    def description(self) -> str:
        """The chart's numbers in words, for screen readers."""

    @abstractmethod
    def _draw(self) -> tuple[list[str], float]:
        """The marks, and their height."""

    @cached_property
    def _drawing(self) -> tuple[list[str], float]:
        return self._draw()

    def _as_table(self, headings: dict[str, str], specs: dict[str, str]) -> Table:
        headings = {"series": "Series", "low": "95% low", "high": "95% high"} | headings
        columns = ["label", "series", "x", "y", "value", "low", "high"]
        frame = self.frame[
            [*(name for name in columns if name in self.frame), *self.frame.columns.difference([*columns, "quiet"])]
        ]
        marks = {(row, headings[column]): mark for (row, column), mark in self.marks.items()}
        specs = {headings[column]: spec for column, spec in specs.items()}
        return Table(self.title, frame.rename(columns=headings), self.note, specs, marks=marks)

    def _series(self) -> list[str]:
        return list(self.frame["series"].unique()) if "series" in self.frame else []

    def _legend(self, shapes: bool) -> list[str]:
        series = self._series()
        across = 2 if max(map(len, map(str, series)), default=0) <= _PHONE_CHARACTERS // 2 - 3 else 1
        marks = []
        for place, name in enumerate(series):
            x, y = f"{place % across * 50}%", 13 + place // across * 18
            symbol = _SHAPES[place % len(_SHAPES)] if shapes else "■"
            marks.append(text_mark(symbol, x, y, fill=_colour(place)) + text_mark(name, x, y, dx=16, fill=MUTED))
        return ["".join(marks[start : start + across]) for start in range(0, len(marks), across)]


@dataclass(frozen=True, eq=False, repr=False)
class Bars(Chart):
    """A bar per row of `frame`: `label`, `value`, and optionally `low` and `high`, `series` and `quiet` (greyed).

    `spec` formats the values. `most` fixes the end of the scale, and at 1 the whole scale is drawn.
    With `dots` the scale need not start at zero. In a table, the labels and the values go under the `headings`.
    """

    spec: str = ".0%"
    most: float | None = None
    dots: bool = False
    headings: tuple[str, str] = field(kw_only=True)

    def table(self) -> Table:
        headings = dict(zip(("label", "value"), self.headings, strict=True))
        return self._as_table(headings, dict.fromkeys(("value", "low", "high"), self.spec))

    @cached_property
    def _rows(self) -> list[dict[Any, Any]]:
        rows = enumerate(self.frame.to_dict("records"))
        return [row | {"text": self.written(at, "value", row["value"], self.spec)} for at, row in rows]

    def description(self) -> str:
        return "; ".join(
            f"{row['label']}{', ' + str(row['series']) if 'series' in row else ''}: {row['text']}" for row in self._rows
        )

    def _draw(self) -> tuple[list[str], float]:
        numbers = self.frame.filter(["value", "low", "high"]).to_numpy(float).ravel()
        numbers = np.append(numbers[np.isfinite(numbers)], [self.most or 0] if self.most or not self.dots else [])
        ticks = _ticks(numbers) if self.dots else [min(numbers.min(), 0), max(numbers.max(), 1e-9)]
        scale = _Scale(ticks[0], ticks[-1], 5 if self.dots else 0, 76 if self.marks else 84)
        marks, series = self._legend(self.dots), self._series()
        y = 18.0 * len(marks) + (8 if marks else 0)
        by_label: dict[str, list[dict[Any, Any]]] = {}
        for row in self._rows:
            by_label.setdefault(row["label"], []).append(row)
        for label, rows in by_label.items():
            for line in textwrap.wrap(str(label), _PHONE_CHARACTERS, max_lines=3, placeholder="…"):
                y += _LINE
                marks.append(text_mark(line, 0, y - 4))
            for row in rows:
                marks += self._bar(row, series.index(row["series"]) if series else 0, scale, y + 7)
                y += 14
            y += 7
        if self.dots:
            marks += [
                text_mark(_tick_text(tick, self.spec), scale.percent(tick), y + 10, **_AXIS, text_anchor="middle")
                for tick in ticks
            ]
            y += _LINE
        return marks, y

    def _bar(self, row: dict[Any, Any], place: int, scale: "_Scale", y: float) -> Iterator[str]:
        colour = QUIET_COLOUR if row.get("quiet") is True else _colour(place)
        end = f"{scale.end}%"
        if self.dots or self.most == 1:
            yield line_mark(f"{scale.start}%", y, end, y, TRACK, 10)
        else:
            end = scale.percent(np.nanmax([0, row["value"], row.get("high", 0)]))
        if pd.isna(row["value"]):
            yield text_mark(row["text"], 0, y + 4, fill=MUTED)
            return
        yield text_mark(row["text"], end, y + 4, dx=8, font_weight="bold")
        if scale.low < 0 and not self.dots:
            # Bars that start in the middle need a line to lead the eye from their labels.
            yield line_mark("0", y, scale.percent(0), y, GRID, 1)
        if not self.dots:
            yield line_mark(scale.percent(0), y, scale.percent(row["value"]), y, colour, 10)
            if scale.low < 0:
                yield line_mark(scale.percent(0), y - 7, scale.percent(0), y + 7, MUTED, 1)
        if pd.notna(row.get("low")):
            yield line_mark(scale.percent(row["low"]), y, scale.percent(row["high"]), y, INK, 1.5)
        if self.dots:
            yield _marker(place, scale.percent(row["value"]), y, colour)


@dataclass(frozen=True, eq=False, repr=False)
class Plot(Chart):
    """A point per row of `frame`: `x`, `y`, and optionally `low` and `high` (of y) and `series`.

    `lines` joins each series' points in order. `diagonal` gives both axes one scale and draws y = x.
    """

    x_title: str = ""
    y_title: str = ""
    x_spec: str = ",.10g"
    y_spec: str = "g"
    lines: bool = True
    diagonal: bool = False

    def table(self) -> Table:
        specs = {"x": self.x_spec} | dict.fromkeys(("y", "low", "high"), self.y_spec)
        return self._as_table({"x": self.x_title or "x", "y": self.y_title or "y"}, specs)

    def description(self) -> str:
        points = zip(self.frame["x"][:40], self.frame["y"], strict=False)
        listed = "; ".join(f"{shown(x, self.x_spec)}: {shown(y, self.y_spec)}" for x, y in points)
        return f"{self.y_title} by {self.x_title}. {listed}"

    def _draw(self) -> tuple[list[str], float]:
        xs, ys = self.frame["x"].to_numpy(float), self.frame.filter(["y", "low", "high"]).to_numpy(float).ravel()
        x_ticks, y_ticks = (_ticks(np.append(xs, ys)),) * 2 if self.diagonal else (_ticks(xs), _ticks(ys))
        marks = self._legend(shapes=True)
        top = 18 * len(marks) + 32
        bottom = top + 230
        across, up = _Scale(x_ticks[0], x_ticks[-1], 13, 95), _Scale(y_ticks[0], y_ticks[-1], bottom, top)
        marks.append(text_mark(self.y_title, 0, top - 17, **_AXIS))
        marks.append(text_mark(self.x_title, "54%", bottom + 38, **_AXIS, text_anchor="middle"))
        for tick in y_ticks:
            marks.append(line_mark("13%", up(tick), "95%", up(tick), GRID, 1))
            marks.append(text_mark(_tick_text(tick, self.y_spec), "11%", up(tick) + 4, **_AXIS, text_anchor="end"))
        for tick in x_ticks:
            label = _tick_text(tick, self.x_spec)
            marks.append(text_mark(label, across.percent(tick), bottom + 19, **_AXIS, text_anchor="middle"))
        if self.diagonal:
            marks.append(element("line", x1="13%", y1=bottom, x2="95%", y2=top, stroke=MUTED, stroke_dasharray="4 4"))
        series = self._series()
        last: dict[int, tuple[str, float]] = {}
        is_exact = [(row, "y") not in self.marks for row in range(len(self.frame))]
        for row in self.frame.loc[is_exact].dropna(subset=["x", "y"]).to_dict("records"):
            place = series.index(row["series"]) if series else 0
            x, y = across.percent(row["x"]), up(row["y"])
            if self.lines and place in last:
                marks.append(line_mark(*last[place], x, y, _colour(place), 2))
            if pd.notna(row.get("low")):
                marks.append(line_mark(x, up(row["low"]), x, up(row["high"]), _colour(place), 1))
            marks.append(_marker(place, x, y, _colour(place)))
            last[place] = (x, y)
        return marks, bottom + 44


@dataclass(frozen=True)
class _Scale:
    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        return round(float(self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start)), 2)

    def percent(self, value: float) -> str:
        return f"{self(value)}%"


_AXIS = {"font_size": 12, "fill": MUTED}


def _ticks(values: Any) -> list[float]:
    """Round numbers that span the values."""
    finite = values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0, 1)
    high += 1 if high == low else 0
    unit = 10 ** np.floor(np.log10((high - low) / 5))
    step = next(unit * size for size in (1, 2, 5, 10) if unit * size * 5.001 >= high - low)
    return [float(step * k) for k in range(int(np.floor(low / step + 1e-9)), int(np.ceil(high / step - 1e-9)) + 1)]


def _tick_text(tick: float, spec: str) -> str:
    if spec.endswith("%"):
        return shown(100 * tick, ",.6g") + "%"
    unit, letter = next(
        (own for own in ((1e9, "bn"), (1e6, "M"), (1e3, "k")) if abs(tick) >= max(own[0], 1e5)), (1, "")
    )
    return shown(tick / unit, ",.6g") + letter


def _colour(place: int) -> str:
    return SERIES_COLOURS[place % len(SERIES_COLOURS)]


def _marker(place: int, x: str, y: float, colour: str) -> str:
    if place == 0:
        return element("circle", cx=x, cy=y, r=4.5, fill=colour, stroke="#fff")
    return text_mark(_SHAPES[place % len(_SHAPES)], x, y + 4, fill=colour, text_anchor="middle")
