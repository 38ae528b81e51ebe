"""How the fit was made."""

from collections.abc import Iterator

import pandas as pd

from shortlist.report.blocks import Finding, Table, Text
from shortlist.report.charts import Bars
from shortlist.report.page import Block, Section
from shortlist.report.rendering import shown
from shortlist.report.sections.subject import Part, Subject, counted

MOST_ROWS = 40
MOST_LEVELS = 12
# Past this R-hat, chains disagree enough to change what a reader would conclude.
UNSETTLED = 1.1


def method(subject: Subject) -> Part:
    fit = subject.fit
    # A model's notes are free text that may name a respondent, so clients get none.
    blocks: list[Block] = [] if subject.for_client else [Text(note) for note in fit.notes]
    trust = []
    if len(diagnostics := fit.tables.get("diagnostics", pd.DataFrame())):
        worst, fewest = diagnostics["r_hat"].max(), diagnostics["ess_bulk"].min()
        words = (
            f"Over {counted(len(diagnostics), 'monitored value')}, the largest R-hat is {shown(worst, '.3f')} (1 is "
            f"ideal) and the smallest effective sample size {shown(fewest, ',.0f')}."
        )
        blocks.append(Text(words, caution=worst > UNSETTLED))
        trust += [Finding("The sampler had not fully settled.", words)] if worst > UNSETTLED else []
    if len(blend := fit.tables.get("blend", pd.DataFrame())):
        frame = pd.DataFrame({"label": blend["member"], "value": blend["weight"]})
        blocks.append(Bars("The models in the blend", frame, "Weights learned without the held-out answers.", most=1))
    blocks.append(_attributes(subject))
    if "level_order" in fit.tables:
        note = "The order of levels that every rule assumes. Merit 0 is the worst."
        blocks.append(Table("Level order", fit.tables["level_order"].head(10 * MOST_ROWS), note, folded=True))
    blocks += _workings(subject)
    headline = f"Fitted with the “{fit.model}” model"
    return Part(Section("Method", headline, blocks), trust=trust)


def _attributes(subject: Subject) -> Table:
    rows = []
    for attribute in subject.fit.attributes:
        levels = attribute.levels
        many = attribute.kind == "numeric" and len(levels) > MOST_LEVELS
        words = f"{len(levels):,} values from {levels[0]} to {levels[-1]}" if many else "; ".join(levels)
        rows.append({"Attribute": attribute.name, "Kind": attribute.kind, "Levels tested": words})
    return Table("Attributes and levels", pd.DataFrame(rows), folded=True)


def _workings(subject: Subject) -> Iterator[Block]:
    if subject.for_client:
        return
    fit = subject.fit
    settings = {name: "automatic" if value is None else str(value) for name, value in fit.settings.items()}
    yield Table("Settings", pd.DataFrame({"Setting": list(settings), "Value": list(settings.values())}), folded=True)
    if "tuning" in fit.tables:
        yield Table("Settings tried", fit.tables["tuning"].head(MOST_ROWS), _cut(fit.tables["tuning"]), folded=True)
    if "diagnostics" in fit.tables:
        table = fit.tables["diagnostics"].sort_values("r_hat", ascending=False, kind="stable")
        yield Table("Sampler diagnostics, worst first", table.head(MOST_ROWS), _cut(table), folded=True)


def _cut(table: pd.DataFrame) -> str:
    return f"The first {MOST_ROWS} of {len(table):,} rows." if len(table) > MOST_ROWS else ""
