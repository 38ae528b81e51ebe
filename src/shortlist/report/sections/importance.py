"""Which attributes matter most."""

import numpy as np
import pandas as pd

from shortlist.report.blocks import Finding, Table
from shortlist.report.charts import Bars
from shortlist.report.page import Block, Section
from shortlist.report.sections.subject import MOST_BARS, Part, Subject, listed, next_come, percent, points, runners_up

# Swings closer than this, relative to the larger, are too close to rank in a headline.
CLOSE = 0.1
SLIGHT = 0.03
DISAGREEMENT = 0.05


def importance(subject: Subject) -> Part | None:
    ranked = subject.swings
    if ranked.empty or ranked["swing"].iloc[0] < 0.005:
        return None
    headline = _headline(subject, ranked)
    rivals = ", against the rivals it was shown with" if subject.is_choice else ""
    lead = (
        f"Each level was given in turn to the products in the survey, with all else left as it was{rivals}. "
        "An attribute on which people disagree moves the total little, however much each of them cares."
    )
    blocks = [_swing_chart(subject, ranked), _level_chart(subject, ranked), *_additive_charts(subject)]
    section = Section("Importances", headline, [*blocks, _level_table(subject)], lead)
    return Part(section, [Finding(headline + ".", _evidence(subject, ranked)), *_first_concern(subject)])


def _first_concern(subject: Subject) -> list[Finding]:
    """Where people trade off rather than screen, the attribute that each of them weighs most."""
    if not subject.fit.utilities or (subject.aspects is not None and subject.most_screen):
        return []
    weights = subject.attribute_weights
    shares = np.bincount(weights.to_numpy().argmax(axis=1), subject.weights, weights.shape[1])
    table = pd.DataFrame({"label": weights.columns, "share": shares}).sort_values("share", ascending=False)
    headline = (
        f"{percent(table['share'].iloc[0])} give more weight to “{table['label'].iloc[0]}” than to anything else."
    )
    return [Finding(headline, runners_up(table, "share"))]


def _headline(subject: Subject, ranked: pd.DataFrame) -> str:
    largest = ranked["swing"].iloc[0]
    leaders = [f"“{name}”" for name in ranked["attribute"][ranked["swing"] >= (1 - CLOSE) * largest]]
    if largest < SLIGHT:
        return f"In this model, no attribute moves {subject.measure} by much"
    if len(leaders) > 3:
        return f"No one attribute dominates: {len(leaders)} move {subject.measure} about equally"
    return f"{subject.measure.capitalize()} depends most on {listed(leaders)}"


def _evidence(subject: Subject, ranked: pd.DataFrame) -> str:
    top, *rest = ranked.head(3).to_dict("records")
    words = (
        f"Changing “{top['attribute']}” from {top['worst']} to {top['best']} takes the average product from "
        f"{percent(top['low'])} to {percent(top['high'])}"
    )
    observed = subject.effects.set_index(["attribute", "level"])["observed"].to_dict()
    low, high = (observed[top["attribute"], top[end]] for end in ("worst", "best"))
    # A cautious model, or an unbalanced design, can tell a different story from a plain count.
    if abs(high - low - top["swing"]) > DISAGREEMENT:
        words += f" (a plain count of the answers gives {percent(low)} and {percent(high)})"
    following = [f"“{row['attribute']}” ({points(row['swing'])})" for row in rest if row["swing"] >= 0.005]
    return f"{words}. {next_come(following)}".strip()


def _swing_chart(subject: Subject, ranked: pd.DataFrame) -> Bars:
    top = ranked.head(MOST_BARS)
    frame = pd.DataFrame({"label": top["attribute"] + ": " + top["worst"] + " → " + top["best"], "value": top["swing"]})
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
    if not subject.fit.utilities:
        return []
    weights = subject.attribute_weights
    means = pd.Series(subject.weights @ weights.to_numpy(), weights.columns).sort_values(ascending=False)
    frame = pd.DataFrame({"label": means.index, "value": means.to_numpy()}).head(MOST_BARS)
    note = "Each person's range of partworths, as a share of all their ranges, averaged. Opposite tastes both count."
    charts: list[Block] = [Bars("Importance to the individual", frame, note)]
    if len(worths := _mean_partworths(subject)):
        rows = _leading_levels(worths, frame["label"])
        note = "Utilities, centred on zero within each attribute, for the attributes most important to individuals."
        charts.append(Bars("Average partworths", rows[["label", "value", "quiet"]], note, "+.2f"))
    return charts


def _mean_partworths(subject: Subject) -> pd.DataFrame:
    levels, utilities = subject.fit.levels, subject.fit.utilities
    if utilities is None:
        return pd.DataFrame()
    names = [levels.attributes[column].name for column in levels.columns]
    means = np.concatenate([subject.weights @ worths for worths in utilities.worths])
    return pd.DataFrame({"attribute": names, "level": levels.levels, "value": means})


def _level_table(subject: Subject) -> Table:
    measure = subject.measure.capitalize()
    table = subject.effects[["attribute", "level", "share", "observed"]]
    if len(worths := _mean_partworths(subject)):
        table = table.merge(worths, how="left")
    names = {
        "attribute": "Attribute",
        "level": "Level",
        "share": measure,
        "observed": "Plain count",
        "value": "Average partworth",
    }
    note = f"The plain count is the share of the products shown with that level that were {subject.taken}."
    specs = {measure: ".1%", "Plain count": ".1%", "Average partworth": "+.2f"}
    return Table(f"{measure} at every level", table.rename(columns=names), note, specs, [measure], folded=True)
