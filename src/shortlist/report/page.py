"""A report: one offline HTML file made of sections of blocks."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Protocol

from markupsafe import Markup, escape

from shortlist.report.blocks import Table
from shortlist.report.charts import Chart
from shortlist.report.rendering import render, slug
from shortlist.report.workbook import workbook
from shortlist.runtime.arguments import checked
from shortlist.runtime.files import check_output, new_file

SIMULATED_BADGE = "Simulated data"


class Block(Protocol):
    def html(self) -> Markup: ...


@dataclass(frozen=True)
class Section:
    """`name` is short, for the menu. `headline` says what the section shows, and `lead` how to read it.

    Charts and half tables pair up side by side where the screen is wide enough.
    """

    name: str
    headline: str
    blocks: Sequence[Block]
    lead: str = ""


@dataclass(frozen=True, repr=False)
class Page:
    """A report. It shows itself in a notebook, `write(path)` saves it, and `export(folder)` saves its figures.

    Attributes
    ----------
    charts, tables
        Its figures, by title.
    facts, badge
        What stands under the title, and on every file.

    Examples
    --------
    >>> sl.comparison_page(sl.compare(sl.example("choices"), ["logit", "lexicographic"])).badge
    'Simulated data'
    """

    title: str
    sections: Sequence[Section]
    facts: Sequence[str] = ()
    simulated: bool = False
    for_client: bool = False

    @property
    def badge(self) -> str:
        return " · ".join([SIMULATED_BADGE] * self.simulated + ["Client version"] * self.for_client)

    def __post_init__(self) -> None:
        def stamped(section: Section) -> Section:
            blocks = [replace(own, badge=self.badge) if isinstance(own, Chart) else own for own in section.blocks]
            return replace(section, blocks=blocks)

        object.__setattr__(self, "sections", list(map(stamped, self.sections)))

    @property
    def tables(self) -> dict[str, Table]:
        return {block.title: block for part in self.sections for block in part.blocks if isinstance(block, Table)}

    @property
    def charts(self) -> dict[str, Chart]:
        return {block.title: block for part in self.sections for block in part.blocks if isinstance(block, Chart)}

    def html(self) -> str:
        """The whole report, which needs no other file."""
        return str(render("page.html", page=self, workbook=b64encode(self._workbook()).decode()))

    @checked
    def write(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write `html()` to a file."""
        with new_file(Path(path), overwrite) as scratch:
            scratch.write_text(self.html(), encoding="utf-8")

    @checked
    def export(self, folder: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write `tables.xlsx`, and every chart as SVG and PNG."""
        files = {"tables.xlsx": self._workbook()}
        for number, chart in enumerate(self.charts.values(), 1):
            name = f"{number:02}-{slug(chart.title)}"
            files |= {f"{name}.svg": chart.svg().encode(), f"{name}.png": chart.png()}
        for name in files:
            check_output(Path(folder, name), overwrite)
        for name, content in files.items():
            with new_file(Path(folder, name), overwrite) as scratch:
                scratch.write_bytes(content)

    def _workbook(self) -> bytes:
        blocks = [block for section in self.sections for block in section.blocks]
        tables = [b.table() if isinstance(b, Chart) else b for b in blocks if isinstance(b, Table | Chart)]
        return workbook(tables, self.badge)

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and scripts apart from the notebook's.
        return (
            f'<iframe title="{escape(self.title)}" srcdoc="{escape(self.html())}" '
            'sandbox="allow-scripts allow-downloads allow-modals" style="width:100%;height:720px;border:0"></iframe>'
        )

    def __repr__(self) -> str:
        return f"<report {self.title!r}: {', '.join(section.name for section in self.sections)}>"
