"""A fit's results as tables. This is the one place where they become text, and nothing reads them back."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from shortlist.data.attributes import Attribute
from shortlist.models.results.diagnostics import STYLE, Z_95, Diagnostics
from shortlist.models.results.requirements import Requirements
from shortlist.models.results.rules import joined_flags
from shortlist.models.results.styles import STYLES
from shortlist.models.results.tuning import TuningRecord
from shortlist.runtime.arrays import Ints

if TYPE_CHECKING:
    from shortlist.models.core.fit import Fit

_RUNNERS_UP = ("runner_up", "third")


def tables_of(fit: "Fit") -> dict[str, pd.DataFrame]:
    tables = {}
    if columns := _rule_columns(fit):
        tables["rules"] = _personal(fit, columns | _group_columns(fit))
    elif columns := _group_columns(fit):
        tables["memberships"] = _personal(fit, columns)
    if fit.requirements:
        tables |= requirement_tables(fit, fit.requirements)
    if segments := fit.segments:
        shares = segments.shares(fit.sample.weights)
        numbers = np.arange(1, len(shares) + 1)
        tables["segments"] = pd.DataFrame({"segment": numbers, "share": shares, "description": segments.descriptions})
        if any(segments.members):
            tables["segments"]["members"] = segments.members
    if styles := fit.styles:
        table = pd.DataFrame({"style": STYLES, "share": styles.shares, "low": styles.low, "high": styles.high})
        unsettled = fit.diagnostics.unconverged(STYLE) if fit.diagnostics else set()
        tables["styles"] = table.assign(converged=~table["style"].isin(unsettled))
    if utilities := fit.utilities:
        worths = dict(zip(fit.levels.labels, np.hstack(utilities.worths).T, strict=True))
        tables["partworths"] = _personal(fit, worths | ({} if utilities.none is None else {"none": utilities.none}))
        names = (attribute.name for attribute in fit.attributes)
        tables["weights"] = _personal(fit, dict(zip(names, utilities.importances.T, strict=True)))
    if fit.interactions:
        tables["interactions"] = interaction_table(fit)
    if fit.level_order:
        tables["level_order"] = level_order_table(fit.attributes, fit.level_order)
    if fit.tuning:
        tables["tuning"] = tuning_table(fit.tuning)
    if fit.diagnostics:
        tables["diagnostics"] = diagnostics_table(fit.diagnostics)
    return tables | fit.own_tables


def requirement_tables(fit: "Fit", requirements: Requirements) -> dict[str, pd.DataFrame]:
    labels = fit.levels.labels
    chances = {"must_haves": requirements.must_have, "unacceptables": requirements.unacceptable}
    return {name: _personal(fit, dict(zip(labels, own.T, strict=True))) for name, own in chances.items()}


def interaction_table(fit: "Fit") -> pd.DataFrame:
    """A row for every two levels that a product can have, with a 95% interval."""
    grid, rows = fit.levels, []
    for own in fit.interactions:
        first, second = (grid.attributes[at] for at in (own.first, own.second))
        for row, column in np.argwhere(own.exists(grid)):
            levels = first.levels[grid.named[own.first][row]], second.levels[grid.named[own.second][column]]
            mean, margin = own.mean[row, column], Z_95 * own.error[row, column]
            rows.append(
                {"attribute": first.name, "level": levels[0], "other_attribute": second.name, "other_level": levels[1]}
                | {"utility": mean, "low": mean - margin, "high": mean + margin}
                | {"source": "found" if own.was_found else "named", "converged": own.converged[row, column]}
            )
    return pd.DataFrame(rows)


def level_order_table(attributes: tuple[Attribute, ...], merits: tuple[Ints, ...]) -> pd.DataFrame:
    rows = [
        (attribute.name, attribute.levels[level], merit[level], "study" if attribute.better else "pooled logit")
        for attribute, merit in zip(attributes, merits, strict=True)
        for level in np.argsort(-merit)
    ]
    return pd.DataFrame(rows, columns=["attribute", "level", "merit", "source"])


def tuning_table(tuning: TuningRecord) -> pd.DataFrame:
    table = pd.DataFrame(list(tuning.settings)).assign(**tuning.scores)
    table["chosen"] = table.index == tuning.chosen
    return table.assign(method=tuning.method) if tuning.method else table


def diagnostics_table(diagnostics: Diagnostics) -> pd.DataFrame:
    figures = {name: getattr(diagnostics, name) for name in ("mean", "sd", "r_hat", "ess_bulk", "converged")}
    return pd.DataFrame({"parameter": diagnostics.parameters} | figures)


def _personal(fit: "Fit", columns: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame({"respondent": fit.sample.given_ids} | columns)


def _rule_columns(fit: "Fit") -> dict[str, Any]:
    flags = joined_flags(fit.flags, len(fit.sample))
    if orders := fit.orders:
        return {
            "rule": orders.texts,
            "calibration_hit_rate": orders.hit_rate,
            orders.trust_name: orders.confidence,
            "flags": flags,
            "errors": orders.errors,
            "open_ranks": orders.open_ranks,
            "lexicographic_hit_rate": orders.order_hit_rate,
            "linear_hit_rate": orders.linear_hit_rate,
            "predicts_better": orders.predicts_better,
        }
    if not (rules := fit.screening_rules):
        return {}
    columns: dict[str, Any] = {
        "rule": rules.screens.texts,
        "n_patterns": rules.screens.n_patterns,
        "calibration_hit_rate": rules.hit_rate,
        rules.trust_name: rules.confidence,
        "flags": flags,
    }
    for name, other in zip(_RUNNERS_UP, rules.runners_up, strict=False):
        columns |= {name: other.texts, f"{name}_probability": other.probability}
    return columns | rules.details


def _group_columns(fit: "Fit") -> dict[str, Any]:
    columns: dict[str, Any] = {"segment": fit.segments.labels} if fit.segments else {}
    if styles := fit.styles:
        chances = {f"p_{name.replace(' ', '_')}": own for name, own in zip(STYLES, styles.probabilities.T, strict=True)}
        columns |= {"style": styles.names} | chances
    return columns
