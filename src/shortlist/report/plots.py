"""Single charts, for a notebook or a slide, without a whole report."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from shortlist.analysis.findings import LEAST_SHARE, UNCONVERGED, mark_of, sampling_margin
from shortlist.market.curves import Curve
from shortlist.market.estimates import Estimates
from shortlist.models.core.fit import Fit
from shortlist.models.core.requirements import requirements_of
from shortlist.models.results.diagnostics import MUST_HAVE, PARTWORTH, UNACCEPTABLE
from shortlist.report.charts import Bars, Chart, Plot
from shortlist.report.page import SIMULATED_BADGE
from shortlist.report.sections.subject import OF_RESPONDENTS
from shortlist.rules.text import attribute_named
from shortlist.runtime.documenting import documented
from shortlist.runtime.errors import ShortlistError, listing

_INTERVALS = "Lines are 95% intervals."


def _levels(fit: Fit, figure: str, attributes: str | Sequence[str] | None) -> pd.DataFrame:
    """The `label` and `column` of these attributes' levels, indexed by their places among all the fit's."""
    grid, names = fit.levels, [attribute.name for attribute in fit.attributes]
    wanted = [attributes] if isinstance(attributes, str) else list(attributes or names)
    wanted = [attribute_named(name, fit.attributes).name for name in wanted]
    labels = [label + mark_of(fit, figure, label) for label in grid.labels]
    levels = pd.DataFrame({"label": labels, "column": grid.columns})
    return pd.concat([levels[levels["column"] == names.index(name)] for name in dict.fromkeys(wanted)])


@documented()
def plot_partworths(fit: Fit, attributes: str | Sequence[str] | None = None) -> Chart:
    """The sample's average partworths, on the report's zero-centred scale.

    Parameters
    ----------
    attributes
        The names of the attributes to draw. By default, all.

    Returns
    -------
    Chart
        A bar per level, the best first where levels have no order. `quiet` in its frame greys every other attribute.

    Examples
    --------
    >>> fit = sl.Logit().fit(sl.example("choices"))
    >>> sl.plot_partworths(fit, "price").frame["label"].tolist()
    ['price: 129', 'price: 199', 'price: 299']
    """
    if fit.utilities is None:
        raise ShortlistError(f"{fit.model} has no partworths. Use auto, or another model of trade-offs.")
    levels = _levels(fit, PARTWORTH, attributes)
    means = (fit.sample.shares @ fit.utilities.zero_centred)[levels.index]
    owners, places = [fit.attributes[column] for column in levels["column"]], pd.factorize(levels["column"])[0]
    frame = levels[["label"]].assign(value=means, attribute=[own.name for own in owners], quiet=places % 2 == 1)
    frame = frame.iloc[np.lexsort((-means * [own.kind == "nominal" for own in owners], places))]
    return Bars(
        "Average partworths",
        frame.reset_index(drop=True),
        "Zero-centred, with each person scaled to a mean range of 100.",
        "+.0f",
        headings=("Level", "Zero-centred utility"),
        badge=SIMULATED_BADGE * fit.sample.simulated,
    )


@documented(plot_partworths)
def plot_must_haves(fit: Fit, attributes: str | Sequence[str] | None = None, *, unacceptable: bool = False) -> Chart:
    """The share of people for whom each level is a must-have, commonest first.

    Parameters
    ----------
    unacceptable
        Draw the share to whom each level is unacceptable instead.

    Returns
    -------
    Chart
        A bar for each level that concerns at least one person in 200.

    Examples
    --------
    >>> fit = sl.GivenRule("wifi = yes AND price <= 199").fit(sl.example("consideration"))
    >>> sl.plot_must_haves(fit).description()
    'wifi: yes: 100%'
    >>> sl.plot_must_haves(fit, "price", unacceptable=True).description()
    'price: 299: 100%'
    """
    if (requirements := requirements_of(fit)) is None:
        raise ShortlistError("These choices had no none option, so they do not tell what anyone must have.")
    figure, title = (UNACCEPTABLE, "Unacceptables") if unacceptable else (MUST_HAVE, "Must-haves")
    levels, weights = _levels(fit, figure, attributes), fit.sample.shares
    shares = (weights @ (requirements.unacceptable if unacceptable else requirements.must_have))[levels.index]
    frame = levels[["label"]].assign(**Estimates(shares, sampling_margin(shares, weights)).shares("value"))
    frame = frame[shares >= LEAST_SHARE].sort_values("value", ascending=False, kind="stable", ignore_index=True)
    note = "Share of respondents. Lines are 95% intervals for sampling."
    return Bars(
        title,
        frame,
        note if len(frame) else "No level concerns even one person in 200.",
        most=1,
        headings=("Level", OF_RESPONDENTS),
        badge=SIMULATED_BADGE * fit.sample.simulated,
    )


def plot_curve(curve: Curve, measure: str | None = None) -> Chart:
    """A product's share, or another measure, along its price or another attribute.

    Parameters
    ----------
    curve
        What `curve` returned. Each of its segments gets a line.
    measure
        A column of its table that has an interval, such as "share", "revenue" or "profit". By default it is
        what was fitted: "share" for choices, and otherwise "consideration".

    Returns
    -------
    Chart
        A line along a number, or a bar for each named level.

    Examples
    --------
    >>> fit = sl.Logit().fit(sl.example("choices"))
    >>> sl.plot_curve(sl.curve(fit, sl.example("products"), "Ours"), "revenue").title
    'Revenue per person of Ours along its price'
    """
    table, measure = curve.table, measure or curve.measure
    if measure not in (known := [name for name in table if f"{name}_low" in table]):
        raise ShortlistError(f"This curve has no {measure!r}. Use one of {listing(known, 20)}.")
    name, spec = str(measure).replace("_", " ").capitalize(), ",.2f"
    if "share" in measure or measure == "consideration":
        spec = ".1%"
    elif measure.endswith(("revenue", "profit")) and "volume" not in table:
        name += " per person"
    title, badge = (
        f"{name} of {curve.product} along its {curve.attribute}{UNCONVERGED * (not curve.converged)}",
        SIMULATED_BADGE * curve.simulated,
    )
    frame = table[["level" if "level" in table else "price", measure, f"{measure}_low", f"{measure}_high"]]
    frame = frame.set_axis(["x", "y", "low", "high"], axis=1)
    frame = frame.assign(series=table["segment"]) if "segment" in table else frame
    if pd.api.types.is_numeric_dtype(frame["x"]):
        return Plot(title, frame, _INTERVALS, curve.attribute, name, ",.2f", spec, badge=badge)
    bars = frame.rename(columns={"x": "label", "y": "value"})
    return Bars(title, bars, _INTERVALS, spec, headings=(curve.attribute, name), badge=badge)
