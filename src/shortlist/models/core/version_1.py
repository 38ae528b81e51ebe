"""Opening what release 0.1.0 saved, when a fit held tables of text instead of values.

This is the only code that reads a rule or a flag back from a table.
"""

from dataclasses import replace
from itertools import pairwise
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from shortlist.data.attributes import Attribute
from shortlist.data.panel import Panel, Sample
from shortlist.models.bayes.screens.space import screen_bands
from shortlist.models.core.fit import Fit, Results
from shortlist.models.results.diagnostics import Diagnostics
from shortlist.models.results.partworths import Partworths
from shortlist.models.results.rules import Flags, Orders, RunnerUp, ScreeningRules
from shortlist.models.results.segments import Segments
from shortlist.models.results.styles import Styles
from shortlist.models.results.tuning import TuningRecord
from shortlist.models.shared.levels import LevelGrid
from shortlist.rules.gaps import gaps_in
from shortlist.rules.lists import Screens
from shortlist.rules.parser import parse_rule
from shortlist.rules.screens import NOTHING, AnyOf, AtLeast, Pattern, Rule
from shortlist.runtime.arrays import Floats, Ints

Fields = dict[str, Any]

# The order in which a respondent's flags were written. Each model had at most one more, which came last.
_FLAG_ORDER = ("no answers", "considers everything", "considers nothing", "always none", "weak")
# That release's rule of convergence.
_MOST_R_HAT, _LEAST_ESS = 1.01, 400


def upgraded(name: str, fields: Fields, saved: Any) -> Fields:
    """Today's fields for the record or predictor of this name. `saved` is its JSON, before it was decoded."""
    match name:
        case "fit":
            return _fit(fields, saved)
        case "rules":
            return _rule_predictor(**fields)
        case "lexicographic":
            return fields | {"aspects": tuple(parse_rule(text).conditions[0] for text in fields["aspects"])}
        case "hierarchy":
            return _hierarchy(**fields)
        case "blend":
            kept = {name: fields[name] for name in ("members", "shares", "weights")}
            return kept | {"records": np.zeros_like(fields["weights"])}
    return fields


def with_prohibitions(fit: Fit, index: Fields, category: str) -> Fit:
    """A run kept them in its index."""
    texts = index.get("prohibited", {}).get(category)
    return replace(fit, prohibited=tuple(parse_rule(text, fit.attributes) for text in texts)) if texts else fit


def with_answers(fit: Fit, data: Panel) -> Fit:
    """Only a run's answers say which attributes its study sometimes left out, and what it never showed."""
    return replace(fit, sometimes_hidden=data.sometimes_hidden, untested=gaps_in(data.shown))


def evaluation_fields(fit: Fit, fields: Fields) -> Fields:
    """A run's fit was the one that was scored, so it can still predict the held-out consideration answers."""
    screening: Panel | None = fields["data"].screening
    is_joint = screening is not None and screening.holdout.any() and "consideration" in fit.kinds
    chances = fit.probabilities(screening.validation().tasks) if screening and is_joint else None
    return fields | {"model": fit.model, "screening_probabilities": chances, "fit_saw_holdout": False}


def _rule_predictor(
    conditions: tuple[str, ...], members: Ints, pattern_starts: Ints, needed: Ints, rule_starts: Ints, **rates: Floats
) -> Fields:
    parsed = [parse_rule(text).conditions[0] for text in conditions]
    patterns = [Pattern(tuple(parsed[member] for member in own)) for own in np.split(members, pattern_starts[1:-1])]
    rules: list[Rule] = [
        AtLeast(int(needed[first]), patterns[first].conditions)
        if end > first and needed[first] != len(patterns[first].conditions)
        else AnyOf(tuple(patterns[first:end]))
        for first, end in pairwise(rule_starts)
    ]
    return {"screens": Screens.of(rules)} | rates


def _hierarchy(saved_structure: Fields, population: Fields, screens: Ints, segment: Ints, **same: Any) -> Fields:
    """Everyone's draws stay as they are. For newcomers, latent segments merge, a sign's normal becomes a chance, and
    the log-normal scale keeps its median and its spread there.
    """
    columns = saved_structure["columns"]
    is_sign = np.array([column["role"] == "sign" for column in columns])
    signed = {column["attribute"] for column in columns if column["role"] == "sign"}
    kept = [own | {"role": "size"} if own["attribute"] in signed else own for own in columns if own["role"] != "sign"]
    mean, covariance = np.moveaxis(population["mean"], 0, -1), np.moveaxis(population["covariance"], 0, -1)
    is_scale = np.array([[column["role"] == "scale"] for column in columns])
    stretch = np.exp(np.maximum(mean, 0) * is_scale)
    mean, covariance = np.where(stretch > 1, stretch - 1, mean), covariance * stretch * stretch[:, None]
    standardised = mean[is_sign] / np.sqrt(np.einsum("kkd->kd", covariance)[is_sign])
    plus = np.clip(np.vectorize(NormalDist().cdf, [float])(standardised), 1e-6, 1 - 1e-6)
    chances = np.zeros((0, mean.shape[1]))
    if "shares" in population:
        chances = np.einsum("ds,dsv->vd", population["shares"], population["probabilities"])
        # The four sizes of conjunction were as likely as independence makes them.
        chances = np.pad(chances, ((0, 4), (0, 0)), constant_values=1)
    # Newcomers get this many words even where there is no screen. Version 1 cut an attribute into at most 16 bands.
    attributes = saved_structure["attributes"]
    n_words = len(LevelGrid.banded(attributes, 16) if saved_structure["space"] else screen_bands(attributes)) // 32 + 1
    halves = np.ascontiguousarray(np.moveaxis(screens, 2, 3)).view(np.uint32)[..., :n_words]
    halves = halves.reshape(*halves.shape[:3], n_words)
    structure = {name: value for name, value in saved_structure.items() if name != "bands"}
    return same | {
        "saved_structure": structure | {"columns": tuple(kept), "regressors": (), "interactions": ()},
        "screens": np.ascontiguousarray(np.moveaxis(halves, 3, 2)),
        "population": {
            "effects": mean[None, ~is_sign],
            "covariance": covariance[~is_sign][:, ~is_sign],
            "screen_chances": chances,
            "sign_chances": np.stack([1 - plus, plus], axis=1).reshape(-1, mean.shape[1]),
        },
    }


def _fit(fields: Fields, saved: Any) -> Fields:
    """Tables that have no typed form stay as they are. Among them are the must-haves and unacceptables, which were
    read from the screen alone, so that findings ask the whole predictor instead.
    """
    tables: dict[str, pd.DataFrame] = dict(fields.pop("tables"))
    attributes, results = fields["attributes"], Results()
    if (rules := tables.pop("rules", None)) is not None:
        results["flags"] = _flags(rules["flags"])
        if (level_order := tables.pop("level_order", None)) is not None:
            results |= {"orders": _orders(rules, fields), "level_order": _merits(level_order, attributes)}
        else:
            results["screening_rules"] = _screening_rules(rules)
        results |= _groups(rules, tables.pop("segments", None), fields["sample"])
    elif "coefficients" in tables:
        results["flags"] = _flags(tables["coefficients"].iloc[:, -1])
    if (partworths := tables.pop("partworths", None)) is not None:
        del tables["weights"]
        results["utilities"] = _partworths(partworths, attributes)
    if (tuning := tables.pop("tuning", None)) is not None:
        results["tuning"] = _tuning(tuning)
    if (diagnostics := tables.pop("diagnostics", None)) is not None:
        results["diagnostics"] = _diagnostics(diagnostics)
    kinds = ("choice",) if _lacks_none(saved) else fields["kinds"]
    return fields | results | {"kinds": kinds, "own_tables": tables}


def _lacks_none(saved: Any) -> bool:
    """Whether a predictor within was fitted to no answer that set a product against none."""
    if isinstance(saved, dict):
        return saved.get("lacks_none") is True or _lacks_none(list(saved.values()))
    return isinstance(saved, list) and any(map(_lacks_none, saved))


def _flags(texts: "pd.Series[str]") -> Flags:
    flagged = texts.str.get_dummies("; ")
    order = [*(flag for flag in _FLAG_ORDER if flag in flagged), *flagged.columns.difference(list(_FLAG_ORDER))]
    return {flag: flagged[flag].to_numpy(bool) for flag in order}


def _screens(texts: "pd.Series[str]") -> Screens:
    which, distinct = pd.factorize(texts)
    return Screens.of([parse_rule(text) if text else NOTHING for text in distinct]).take(which)


def _screening_rules(table: pd.DataFrame) -> ScreeningRules:
    others = [name for name in ("runner_up", "third") if name in table]
    return ScreeningRules(
        _screens(table["rule"]),
        table["calibration_hit_rate"].to_numpy(),
        table["confidence"].to_numpy(),
        tuple(RunnerUp(_screens(table[name]), table[f"{name}_probability"].to_numpy()) for name in others),
        {name: table[name].to_numpy() for name in ("objective", "gap") if name in table},
    )


def _orders(table: pd.DataFrame, fields: Fields) -> Orders:
    predictor = fields["predictor"]
    is_open = np.zeros(predictor.orders.shape, bool)
    for own, ranks in zip(is_open, table["open_ranks"].str.findall(r"\d+"), strict=True):
        own[np.array(ranks, int) - 1] = True
    columns = ("errors", "calibration_hit_rate", "confidence", "lexicographic_hit_rate", "linear_hit_rate")
    criteria = predictor.aspects or tuple(attribute.name for attribute in fields["attributes"])
    return Orders(criteria, predictor.orders, is_open, *(table[name].to_numpy() for name in columns))


def _merits(table: pd.DataFrame, attributes: tuple[Attribute, ...]) -> tuple[Ints, ...]:
    merits = table.set_index(["attribute", "level"])["merit"].to_dict()
    return tuple(np.array([merits[attribute.name, level] for level in attribute.levels]) for attribute in attributes)


def _groups(rules: pd.DataFrame, segments: pd.DataFrame | None, sample: Sample) -> Results:
    results = Results()
    if segments is not None:
        results["segments"] = Segments(rules["segment"].to_numpy(), tuple(segments["description"]))
    if "style" in rules:
        results["styles"] = Styles.averaged(rules[["p_screens", "p_trades_off", "p_random"]].to_numpy(), sample.weights)
    return results


def _partworths(table: pd.DataFrame, attributes: tuple[Attribute, ...]) -> Partworths:
    grid = LevelGrid.reported(attributes)
    worths = np.split(table[grid.labels].to_numpy(), grid.starts[1:-1], axis=1)
    return Partworths(tuple(worths), table["none"].to_numpy() if "none" in table else None)


def _tuning(table: pd.DataFrame) -> TuningRecord:
    scores = {name: table[name].to_numpy() for name in ("hit_rate", "predicted_rate", "log_loss") if name in table}
    settings: Any = table.drop(columns=[*scores, "chosen", "method"], errors="ignore").to_dict("records")
    method = table["method"].iloc[0] if "method" in table else ""
    return TuningRecord(tuple(settings), scores, int(table["chosen"].argmax()), method)


def _diagnostics(table: pd.DataFrame) -> Diagnostics:
    named = table["parameter"].str.extract(r"(?s)([^\[]*)(?:\[(.*)\])?").fillna("")
    mean, sd, r_hat, ess = (table[name].to_numpy() for name in ("mean", "sd", "r_hat", "ess_bulk"))
    converged = (sd == 0) | ((r_hat < _MOST_R_HAT) & (ess > _LEAST_ESS))
    return Diagnostics(tuple(named[0]), tuple(named[1]), mean, sd, r_hat, ess, converged)
