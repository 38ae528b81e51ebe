"""Which attributes matter most."""

import pandas as pd

from shortlist.analysis.summaries.effects import swings
from shortlist.report.blocks import Finding, Table
from shortlist.report.charts import Bars
from shortlist.report.page import Block, Section
from shortlist.report.sections.subject import MOST_BARS, Part, Subject, listed, percent, points

# Swings closer than this, relative to the larger, are too close to rank in a headline.
CLOSE = 0.1


def importance(subject: Subject) -> Part | None:
    ranked = swings(subject.effects)
    if ranked.empty or ranked["swing"].iloc[0] < 0.005:
        return None
    top = ranked.iloc[0]
    leaders = ranked["attribute"][ranked["swing"] >= (1 - CLOSE) * top["swing"]].tolist()
    if len(leaders) > 3:
        headline = f"No one attribute dominates: {len(leaders)} move {subject.measure} about equally"
    else:
        headline = f"{listed([f'“{name}”' for name in leaders])} move{'s' * (len(leaders) == 1)} {subject.measure} most"
    following = [f"“{row.attribute}” ({points(row.swing)})" for row in ranked.iloc[1:3].itertuples()]  # type: ignore[arg-type]
    detail = (
        f"Changing “{top['attribute']}” from {top['worst']} to {top['best']} takes the average product from "
        f"{percent(top['low'])} to {percent(top['high'])}."
    ) + (f" Next {'come' if len(following) > 1 else 'comes'} {listed(following)}." if following else "")
    rivals = ", against the rivals it was shown with" if subject.is_choice else ""
    lead = (
        f"Each level was given in turn to the products in the survey, with all else left as it was{rivals}. "
        "An attribute on which people disagree moves the total little, however much each of them cares."
    )
    blocks = [_swing_chart(subject, ranked), _level_chart(subject, ranked), *_additive_charts(subject)]
    section = Section("Importances", headline, [*blocks, _level_table(subject)], lead)
    return Part(section, [Finding(headline + ".", detail)])


def _swing_chart(subject: Subject, ranked: pd.DataFrame) -> Bars:
    top = ranked.head(MOST_BARS)
    frame = pd.DataFrame({"label": top["attribute"] + ": " + top["worst"] + " → " + top["best"], "value": top["swing"]})
    note = f"Percentage points of {subject.measure}."
    note += f" The {len(top)} largest of {len(ranked)} attributes." if len(ranked) > len(top) else ""
    return Bars("Gain from the worst level to the best", frame.assign(value=100 * frame["value"]), note, "+.1f")


def _leading_levels(levels: pd.DataFrame, attributes: "pd.Series[str]") -> pd.DataFrame:
    """Whole attributes, in the given order, for as long as they fit one chart."""
    ordered = levels.set_index("attribute").loc[attributes].reset_index()
    through = ordered.groupby("attribute", sort=False).size().cumsum()
    rows = ordered.head(max([through.iloc[0], *through[through <= MOST_BARS]])).head(2 * MOST_BARS)
    place = pd.factorize(rows["attribute"])[0]
    return rows.assign(label=rows["attribute"] + ": " + rows["level"], quiet=place % 2 == 1)


def _level_chart(subject: Subject, ranked: pd.DataFrame) -> Bars:
    rows = _leading_levels(subject.effects, ranked["attribute"]).rename(columns={"share": "value"})
    title = f"{subject.measure.capitalize()} of the average product, by level"
    return Bars(title, rows[["label", "value", "quiet"]], "For the attributes that move it most.")


def _additive_charts(subject: Subject) -> list[Block]:
    if "weights" not in subject.fit.tables:
        return []
    weights = subject.fit.weights[[attribute.name for attribute in subject.fit.attributes]]
    means = pd.Series(subject.weights @ weights.fillna(0).to_numpy(), weights.columns).sort_values(ascending=False)
    frame = pd.DataFrame({"label": means.index, "value": means.to_numpy()}).head(MOST_BARS)
    note = "Each person's range of partworths, as a share of all their ranges, averaged. Opposite tastes both count."
    charts: list[Block] = [Bars("Importance to the individual", frame, note)]
    if len(worths := _mean_partworths(subject)):
        rows = _leading_levels(worths, frame["label"])
        note = "Utilities, centred on zero within each attribute, for the attributes most important to individuals."
        charts.append(Bars("Average partworths", rows[["label", "value", "quiet"]], note, "+.2f"))
    return charts


def _mean_partworths(subject: Subject) -> pd.DataFrame:
    table = subject.fit.tables.get("partworths", pd.DataFrame())
    rows = [
        (attribute.name, level, subject.weights @ table[name].fillna(0).to_numpy())
        for attribute in subject.fit.attributes
        for level in attribute.levels
        if (name := f"{attribute.name}: {level}") in table
    ]
    return pd.DataFrame(rows, columns=["attribute", "level", "value"])


def _level_table(subject: Subject) -> Table:
    measure = subject.measure.capitalize()
    table = subject.effects[["attribute", "level", "share"]]
    if len(worths := _mean_partworths(subject)):
        table = table.merge(worths, how="left")
    names = {"attribute": "Attribute", "level": "Level", "share": measure, "value": "Average partworth"}
    specs = {measure: ".1%", "Average partworth": "+.2f"}
    return Table(f"{measure} at every level", table.rename(columns=names), specs=specs, bars=[measure], folded=True)
