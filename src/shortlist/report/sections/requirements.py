"""Must-haves and unacceptables."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from shortlist.analysis import statements
from shortlist.analysis.findings import NOTABLE
from shortlist.models.results.diagnostics import MUST_HAVE, UNACCEPTABLE
from shortlist.report.blocks import Table, Text
from shortlist.report.charts import Bars, Plot
from shortlist.report.page import Block, Section
from shortlist.report.sections.subject import Part, Subject

MOST_CUT_OFFS = 4
_INTERVALS = "Share of respondents. Lines are 95% intervals for sampling."


def requirements(subject: Subject) -> Part | None:
    if not (said := statements.requirements(subject)):
        return None
    lead = (
        "A level is unacceptable to someone if no product that has it stands an even chance of being considered, "
        "whether a rule screens it out or nothing else makes up for it. A must-have is the only level of its attribute "
        "that they accept. A plain count of the answers can be higher, since some were never shown a good product with "
        "the level, or lower, since people slip."
    )
    blocks = [*_charts(subject), *_cut_offs(subject), _table(subject)]
    return Part(Section("Must-haves", said[0].headline.removesuffix("."), blocks, lead), said)


def _charts(subject: Subject) -> Iterator[Block]:
    must, never = (
        subject.share_bars(statements.ranked_levels(subject, figure), figure) for figure in (MUST_HAVE, UNACCEPTABLE)
    )
    most = pd.concat([must, never])["high"].max()
    if len(must):
        pairs = any(len(attribute.levels) == 2 for attribute in subject.fit.attributes)
        note = _INTERVALS + " Where an attribute has two levels, the other is unacceptable to these people." * pairs
        yield Bars("Must-haves", must, note, most=most)
    if len(never):
        note = f"{_INTERVALS} For attributes of three or more levels; a number appears once, at its worst usual value."
        yield Bars("Unacceptables", never, note, most=most)
    if not len(must) and not len(never):
        yield Text("No level is a must-have or unacceptable to enough respondents to show.")


def _cut_offs(subject: Subject) -> Iterator[Block]:
    grid, shares = subject.fit.levels, subject.levels[UNACCEPTABLE].to_numpy()
    numbers = [at for at, a in enumerate(grid.attributes) if a.kind == "numeric" and len(a.levels) > 2]
    rises = {column: np.ptp(shares[grid.span(column)]) for column in numbers}
    for column in sorted(rises, key=lambda column: -rises[column])[:MOST_CUT_OFFS]:
        if rises[column] >= NOTABLE:
            name, span = grid.attributes[column].name, grid.span(column)
            mark = max(subject.mark(UNACCEPTABLE, label) for label in grid.labels[span])
            yield Plot(
                f"Where people draw the line on “{name}”{mark}",
                pd.DataFrame({"x": grid.cells[column], "y": shares[span]}),
                x_title=name,
                y_title="Share of respondents to whom it is unacceptable",
                y_spec=".0%",
            )


def _table(subject: Subject) -> Table:
    numbers = {
        UNACCEPTABLE: "Unacceptable",
        "never_accepted": "Never accepted one with it",
        MUST_HAVE: "Must-have",
        "never_accepted_without": "Never accepted one without it",
    }
    frame = subject.levels[["attribute", "level", *numbers]].rename(columns=numbers).rename(columns=str.capitalize)
    frame["Level"] += [
        subject.mark(UNACCEPTABLE, label) or subject.mark(MUST_HAVE, label) for label in subject.fit.levels.labels
    ]
    note = "The plain counts are shares of the respondents who were shown such a product."
    specs = dict.fromkeys(numbers.values(), ".0%")
    return Table("Must-haves and unacceptables at every level", frame, note, specs, folded=True)
