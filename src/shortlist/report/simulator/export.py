"""Deciders and a market's terms as the data that the scripts in `templates/simulator` read."""

from dataclasses import asdict
from typing import Any

import numpy as np

from shortlist.analysis.summaries.rule_words import rule_words
from shortlist.data.attributes import Attribute
from shortlist.market.high_prices import FARTHEST_FALL, rate_of_fall
from shortlist.market.market import FittedMarket
from shortlist.market.outcomes import MOST_QUADRATURE_NODES, VISITS, quadrature, roots_of_primes
from shortlist.market.space import options_of
from shortlist.market.sweeps import FLOOR_SHARE, HEEDLESS
from shortlist.market.terms import Terms, brand_columns
from shortlist.models.shared.deciders import Deciders
from shortlist.models.shared.sieves import Sieves
from shortlist.report.packing import packed
from shortlist.report.rendering import unit_of
from shortlist.rules.lists import Screens
from shortlist.rules.screens import AnyOf
from shortlist.runtime.arrays import Floats, Ints

Json = dict[str, Any]

MOST_PRODUCTS = 60
_WORD = 32


def halves(values: Floats) -> Json:
    """Three digits of each are plenty, since errors in different people's numbers cancel."""
    most = np.finfo(np.float16).max
    return {"halves": packed(np.clip(values, -most, most).astype(np.float16).ravel().view(np.uint16))}


def _whole(values: Ints) -> Json:
    return {"whole": packed(values.ravel())}


def deciders_data(part: Deciders, kinds: tuple[str, ...]) -> Json:
    """Tables of deciders by something go a column at a time."""
    return {
        "count": len(part),
        "person": _whole(part.person),
        "knots": [knots.tolist() for knots in part.coding.knots],
        "tables": [table.tolist() for table in part.coding.tables],
        "pairs": part.pairs.tolist(),
        "coefficients": {kind: halves(own.T) for kind, own in part.coefficients.items() if kind in kinds},
        "sieves": _sieves_data(part.sieves),
        "order": _whole(part.order.T + 1),
        "floor": part.floor,
        **{name: halves(getattr(part, name)) for name in ("penalty", "lapse", "lead")},
    }


def _sieves_data(sieves: Sieves) -> Json:
    count, patterns, bands = sieves.rejected.shape
    bits = np.pad(sieves.rejected, ((0, 0), (0, 0), (0, -bands % _WORD)))
    return {
        "count": count,
        "patterns": patterns,
        "words": bits.shape[2] // _WORD,
        "points": [points.tolist() for points in sieves.points],
        "bands": [own.tolist() for own in sieves.bands],
        "rejected": _whole(np.packbits(bits, bitorder="little").view("<u4")),
        "allowances": _whole(sieves.allowances + 1),
        "cuts": halves(sieves.cuts),
    }


def market_data(market: FittedMarket) -> Json:
    fit, terms, lineup = market.fit, market.terms, market.lineup
    lines = {product: line for line, members in lineup.lines.items() for product in members}
    beyond = lineup.unit_cost - terms.costs(lineup.profiles)
    base = [
        {
            "name": name,
            "origin": row,
            "cells": _with_nulls(lineup.profiles.cells[row]),
            "ours": bool(market.ours[row]),
            "line": lines.get(name, ""),
            "awareness": lineup.awareness[row],
            "distribution": lineup.distribution[row],
            "cost": _with_nulls(beyond)[row],
            "pull": market.pull[row],
        }
        for row, name in enumerate(lineup.ids.tolist())
    ]
    return {
        "attributes": [
            _attribute_data(own, own.name in fit.sometimes_hidden, terms.attributes) for own in terms.attributes
        ],
        "base": base,
        "facts": [fact for fact in ("awareness", "distribution") if fact in lineup.facts],
        "kinds": fit.kinds,
        "hasNone": fit.has_none,
        "anyDecline": market.has_none,
        "hasSize": bool(market.size),
        "isCalibrated": lineup.has_market_shares,
        "covered": market.covered,
        "fewestProducts": 1 if fit.has_none else 2,
        "mostProducts": MOST_PRODUCTS,
        "highPrices": _high_prices_data(market),
        "visits": VISITS,
        "roots": roots_of_primes(MOST_PRODUCTS).tolist(),
        "quadratures": [quadrature(count + 1) for count in range(MOST_QUADRATURE_NODES)],
        **_terms_data(terms),
    }


def _high_prices_data(market: FittedMarket) -> Json | None:
    if not (scale := market.terms.scale) or scale.attribute.kind != "numeric":
        return None
    rates = {kind: rate_of_fall(market.fit, scale.column, kind) for kind in market.fit.kinds}
    return {"at": scale.column, "highest": scale.cells[-1], "rates": rates, "farthest": FARTHEST_FALL}


def _with_nulls(values: Floats) -> list[float | None]:
    return [None if np.isnan(value) else value for value in values.tolist()]


def _attribute_data(attribute: Attribute, may_lack: bool, attributes: tuple[Attribute, ...]) -> Json:
    name, levels = attribute.applies_to or ("", ())
    deciding = [(at, list(map(own.cell, levels))) for at, own in enumerate(attributes) if own.name == name]
    return {
        "name": attribute.name,
        "levels": attribute.levels,
        "cells": attribute.cells.tolist(),
        "options": options_of(attribute).tolist(),
        "isNumeric": attribute.kind == "numeric",
        "mayLack": may_lack,
        "needs": deciding,
        "unit": unit_of(attribute),
        "decimal": attribute.decimal_mark or ".",
    }


def _terms_data(terms: Terms) -> Json:
    names, scale, formula = [own.name for own in terms.attributes], terms.scale, terms.formula

    def tables(named: dict[str, tuple[Floats, Floats]]) -> list[Any]:
        return [(names.index(name), np.array(table).tolist()) for name, table in named.items()]

    data: Json = {
        "price": scale and {"at": scale.column, "amounts": None, "isWhole": terms.has_whole_prices},
        "formula": None,
        "costs": {"base": terms.unit.base, "tables": tables(terms.unit.tables), "areKnown": terms.has_costs},
        "limits": _limits_data(terms),
        "brand": next(iter(brand_columns(terms.attributes)), None),
        "fixed": list(terms.fixed),
        "mostCost": terms.max_cost,
        "extrapolate": terms.extrapolate,
        "ceiling": terms.ceiling,
        "floorShare": FLOOR_SHARE,
        "heedless": HEEDLESS,
        "spread": terms.tested.spread and asdict(terms.tested.spread),
    }
    if scale and scale.attribute.kind != "numeric" and scale.amounts is not None:
        data["price"]["amounts"] = [scale.attribute.cells.tolist(), scale.money(scale.attribute.cells).tolist()]
    if formula:
        adds = {name: (terms.attributes[names.index(name)].cells, amounts) for name, amounts in formula.adds.items()}
        data["formula"] = {
            "base": formula.base,
            "tables": tables(adds),
            "columns": [names.index(name) for name in filter(None, (*adds, formula.depends_on))],
            "levels": formula.increment.cells.tolist() if formula.increment else [0],
            "steps": formula.steps.tolist(),
            "dependsOn": names.index(formula.depends_on) if formula.depends_on else None,
            "percent": formula.percent,
            "roundTo": formula.round_to,
            "isShown": formula.is_shown,
        }
    return data


def _limits_data(terms: Terms) -> Json:
    """The gaps in what was tested, and the prohibitions, as screens that such products pass."""
    attributes = terms.formula.with_both(terms.attributes) if terms.formula else terms.attributes
    names, gaps = [own.name for own in attributes], terms.tested.gaps
    screens = Screens.of(rules := [*(AnyOf((gap,)) for gap in gaps), *terms.prohibited])
    described = [
        {
            "words": f"{'Prohibited' if place >= len(gaps) else 'Untested'}: {words}",
            "columns": [names.index(condition.attribute) for condition in rule.conditions],
            "isProhibited": place >= len(gaps),
        }
        for place, (rule, words) in enumerate(zip(rules, rule_words(screens, attributes), strict=True))
    ]
    return {"sieves": _sieves_data(Sieves.of_rules(screens, attributes)), "rules": described}
