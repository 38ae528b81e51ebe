"""Which attributes matter most."""

import pandas as pd

from shortlist.analysis import statements
from shortlist.models.results.diagnostics import IMPORTANCE, PARTWORTH
from shortlist.report.blocks import Table
from shortlist.report.charts import Bars
from shortlist.report.page import Block, Section
from shortlist.report.sections.subject import MOST_BARS, Part, Subject


def importance(subject: Subject) -> Part | None:
    if not (said := statements.importance(subject)):
        return None
    ranked, headline = subject.swings, said[0].headline.removesuffix(".")
    rivals = ", against the rivals it was shown with" if subject.is_choice else ""
    lead = (
        f"Each level was given in turn to the products in the survey, with all else left as it was{rivals}. "
        "An attribute on which people disagree moves the total little, however much each of them cares."
    )
    blocks = [_swing_chart(subject, ranked), _level_chart(subject, ranked), *_additive_charts(subject)]
    section = Section("Importances", headline, [*blocks, _level_table(subject)], lead)
    return Part(section, said)


def _marked(subject: Subject, figure: str, rows: pd.DataFrame, labels: "pd.Series[str]") -> pd.DataFrame:
    return rows.assign(label=rows["label"] + [subject.mark(figure, label) for label in labels])


def _swing_chart(subject: Subject, ranked: pd.DataFrame) -> Bars:
    top = ranked.head(MOST_BARS)
    labels = top["attribute"] + ": " + top["worst"] + " → " + top["best"]
    frame = _marked(subject, IMPORTANCE, pd.DataFrame({"label": labels, "value": top["swing"]}), top["attribute"])
    note = f"Percentage points of {subject.measure}."
    note += f" The {len(top)} largest of {len(ranked)} attributes." if len(ranked) > len(top) else ""
    return Bars("Gain from the worst level to the best", frame.assign(value=100 * frame["value"]), note, "+.1f")


def _leading_levels(levels: pd.DataFrame, attributes: "pd.Series[str]") -> pd.DataFrame:
    """Whole attributes, in the given order, for as long as they fit one chart."""
    ordered = levels.set_index("attribute").loc[attributes.tolist()].reset_index()
    through = ordered.groupby("attribute", sort=False).size().cumsum()
    rows = ordered.head(max([through.iloc[0], *through[through <= MOST_BARS]])).head(2 * MOST_BARS)
    place = pd.factorize(rows["attribute"])[0]
    return rows.assign(label=rows["attribute"] + ": " + rows["level"], quiet=place % 2 == 1)


def _level_chart(subject: Subject, ranked: pd.DataFrame) -> Bars:
    rows = _leading_levels(subject.effects, ranked["attribute"]).rename(columns={"share": "value"})
    title = f"{subject.measure.capitalize()} of the average product, by level"
    return Bars(title, rows[["label", "value", "quiet"]], "For the attributes that move it most.")


def _additive_charts(subject: Subject) -> list[Block]:
    if (weights := subject.importances) is None:
        return []
    means = pd.Series(subject.weights @ weights.to_numpy(), weights.columns).sort_values(ascending=False)
    frame = pd.DataFrame({"label": means.index, "value": means.to_numpy()}).head(MOST_BARS)
    note = "Each person's range of partworths, as a share of all their ranges, averaged. Opposite tastes both count."
    charts: list[Block] = [
        Bars("Importance to the individual", _marked(subject, IMPORTANCE, frame, frame["label"]), note)
    ]
    if len(worths := _mean_partworths(subject)):
        rows = _leading_levels(worths, frame["label"])
        rows = _marked(subject, PARTWORTH, rows, rows["label"])
        note = "Zero-centred, with each person scaled to a mean range of 100, for their most important attributes."
        charts.append(Bars("Average partworths", rows[["label", "value", "quiet"]], note, "+.0f"))
    return charts


def _mean_partworths(subject: Subject) -> pd.DataFrame:
    levels, utilities = subject.fit.levels, subject.fit.utilities
    if utilities is None:
        return pd.DataFrame()
    names = [levels.attributes[column].name for column in levels.columns]
    means = subject.weights @ utilities.zero_centred
    return pd.DataFrame({"attribute": names, "level": levels.levels, "value": means})


def _level_table(subject: Subject) -> Table:
    measure = subject.measure.capitalize()
    table = subject.effects[["attribute", "level", "share", "observed"]]
    if len(worths := _mean_partworths(subject)):
        table = table.merge(worths, how="left")
        table["level"] += [subject.mark(PARTWORTH, label) for label in table["attribute"] + ": " + table["level"]]
    names = {
        "attribute": "Attribute",
        "level": "Level",
        "share": measure,
        "observed": "Plain count",
        "value": "Average partworth",
    }
    note = f"The plain count is the share of the products shown with that level that were {subject.taken}."
    specs = {measure: ".1%", "Plain count": ".1%", "Average partworth": "+.0f"}
    return Table(f"{measure} at every level", table.rename(columns=names), note, specs, [measure], folded=True)
