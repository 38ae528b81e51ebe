"""What a product's price does, and what its features are worth in money."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from shortlist.analysis.wording import listed, percent, sentence
from shortlist.market.curves import Curve, curve
from shortlist.market.results import money
from shortlist.market.sweeps import HEEDLESS
from shortlist.market.valuation import WILLINGNESS, value
from shortlist.report.blocks import COUNTS_NOBODY, Table, Text
from shortlist.report.charts import Bars, Plot
from shortlist.report.page import Block, Section
from shortlist.report.rendering import unit_of
from shortlist.report.sections.subject import MOST_BARS, Part, Subject

MOST_CURVES = 3


def _has_price(subject: Subject) -> bool:
    scale = subject.market.terms.scale
    return bool(scale and scale.amounts is not None and len(scale.cells) > 1)


def price_curves(subject: Subject) -> Part | None:
    if not _has_price(subject):
        return None
    market = subject.market
    rows = list(dict.fromkeys([subject.ours, *np.flatnonzero(market.ours).tolist()]))[:MOST_CURVES]
    curves = [curve(subject.fit, subject.case, str(market.lineup.ids[row])) for row in rows]
    blocks: list[Block] = [block for found in curves for block in _curve_blocks(subject, found)]
    table, lead = curves[0].table, "share" if subject.is_choice else "consideration"
    first, last = table.iloc[0], table.iloc[-1]
    headline = (
        f"From a price of {_price(subject, first['price'])} to {_price(subject, last['price'])}, "
        f"the {subject.measure} of {curves[0].product} goes from {percent(first[lead])} to {percent(last[lead])}"
    ) + subject.market_mark
    words = "Its price moves, and all else in the simulator's base case stays. "
    if (scale := market.terms.scale) and len(scale.cells) < len(table) / 3:
        words += f"Only {listed(scale.attribute.levels)} were tested, and the rest is read off between them. "
    words += " ".join([_best_price(subject, curves[0]), *market.assumptions])
    return Part(Section("Price", headline, blocks, words))


def _price(subject: Subject, amount: float) -> str:
    """An amount, written as the price's own levels are."""
    scale = subject.market.terms.scale
    if not scale or scale.attribute.kind != "numeric":
        return money(amount)
    if amount in scale.attribute.values:
        return scale.attribute.label(amount)
    before, after = unit_of(scale.attribute)
    return before + money(amount).replace(",", "," * ("," in scale.attribute.levels[-1])) + after


def _best_price(subject: Subject, found: Curve) -> str:
    if found.best.empty:
        return ""
    best, goal = found.best.iloc[0], "profit" if "profit" in found.best else "revenue"
    whose = " over all our products" * bool(subject.market.ours[subject.ours] and subject.market.ours.sum() > 1)
    words = f"Within the tested range, a price of {_price(subject, best['price'])} gives the most {goal}{whose}"
    if best["price_low"] < best["price_high"]:
        words += (
            f", and {_price(subject, best['price_low'])} to {_price(subject, best['price_high'])} are not clearly worse"
        )
    is_edge = best["price"] in found.table["price"].iloc[[0, -1]].tolist()
    words += "." + " That is the end of what was tested, so a price beyond it may do better." * is_edge
    return words + f" {HEEDLESS}" * (HEEDLESS in found.findings)


def _spec(table: pd.DataFrame) -> str:
    return ",.2f" if (table["price"] % 1).any() else ",.0f"


def _curve_blocks(subject: Subject, found: Curve) -> Iterator[Block]:
    table, per = found.table, "" if subject.market.size else " per person in the market"
    measures = subject.measures | {"revenue": "Revenue", "profit": "Profit"}
    money_spec = ",.0f" if subject.market.size else ",.2f"
    named = {name: words + per * (name in ("revenue", "profit")) for name, words in measures.items() if name in table}
    specs = {name: money_spec if name in ("revenue", "profit") else ".1%" for name in named}
    for name in ("share" if subject.is_choice else "consideration", list(named)[-1]):
        frame = table[["price", name, f"{name}_low", f"{name}_high"]].set_axis(["x", "y", "low", "high"], axis=1)
        title = f"{measures[name]} of {found.product} along its price{subject.market_mark}"
        note = f"Lines are 95% intervals. Its price now is {_price(subject, table['price'][table['current']].iloc[0])}."
        yield Plot(title, frame, note, "Price", named[name], _spec(table), specs[name], people=COUNTS_NOBODY)
    headings = {"price": "Price", **named, "elasticity": "Elasticity", "flags": "Take care"}
    frame = table[[name for name in headings if name != "flags" or table["flags"].any()]].rename(columns=headings)
    formats = {named[name]: spec for name, spec in specs.items()} | {"Price": _spec(table), "Elasticity": ".2f"}
    note = "Elasticity is the percentage by which its share changes when its price rises by one percent."
    yield Table(
        f"Price curve of {found.product}{subject.market_mark}", frame, note, formats, folded=True, people=COUNTS_NOBODY
    )


def willingness_to_pay(subject: Subject) -> Part | None:
    terms, name = subject.market.terms, str(subject.market.lineup.ids[subject.ours])
    if not (terms.scale and _has_price(subject)):
        return None
    start = subject.market.lineup.profiles.cells[subject.ours]
    features = [
        (attribute.name, attribute.label(cell))
        for at, attribute in enumerate(terms.attributes)
        for cell in subject.effects["cell"][subject.effects["attribute"] == attribute.name]
        if at != terms.scale.column and abs(cell - start[at]) > 0
    ]
    if not features:
        return None
    table = value(subject.fit, features, market=subject.case, product=name)
    table = table.sort_values(WILLINGNESS, ascending=False, kind="stable")
    ends = [WILLINGNESS, f"{WILLINGNESS}_low", f"{WILLINGNESS}_high"]
    frame = table[ends].set_axis(["value", "low", "high"], axis=1)
    frame.insert(0, "label", table["attribute"] + ": " + table["from"] + " → " + table["to"])
    known = frame.dropna(subset="value")
    lead = (
        f"Willingness to pay is how far the price of {name} could rise with a change, and leave its {subject.measure} "
        "in the simulator's base case as it was. A negative amount is the price cut that would make up for a change."
    )
    if known.empty:
        return Part(Section("Worth", "No price that was tested makes up for any change", [], lead))
    spec, title = "+,.0f" if known["value"].abs().max() >= 20 else "+,.2f", f"Willingness to pay{subject.market_mark}"
    largest = known.loc[known["value"].abs().nlargest(MOST_BARS).index].sort_values("value", ascending=False)
    is_bounded = largest[["low", "high"]].notna().all(axis=1)
    largest[["low", "high"]] = largest[["low", "high"]].where(is_bounded)
    note = (
        "Lines are 95% intervals."
        + " One without a line has an interval that runs far beyond the tested prices." * (not is_bounded.all())
    )
    note += f" The {len(largest)} largest of {len(known)} changes." * (len(largest) < len(known))
    headings = {"label": "Change", "value": "Willingness to pay", "low": "95% low", "high": "95% high"}
    whole = frame.rename(columns=headings).assign(**{"Take care": table["flags"]})
    dash = "A dash is too far beyond the tested prices to tell." * bool(frame.isna().any(axis=None))
    blocks: list[Block] = [
        Bars(title, largest, note, spec, headings=("Change", "Willingness to pay"), people=COUNTS_NOBODY),
        Table(
            f"{title}, for every change",
            whole,
            dash,
            dict.fromkeys(list(headings.values())[1:], spec),
            folded=True,
            people=COUNTS_NOBODY,
        ),
    ]
    if len(beyond := frame["label"][frame["value"].isna() & ~table["decision"].eq("prohibited")]):
        named = [f"“{label}”" for label in beyond.head(MOST_BARS)] + ["others"] * (len(beyond) > MOST_BARS)
        blocks.insert(1, Text(f"No price near those tested makes up for {listed(named)}."))
    fixed = [terms.attributes[at].name for at in terms.fixed]
    sizes = known["value"].abs().sort_values(ascending=False, kind="stable")
    if (usable := sizes[~table["attribute"][sizes.index].isin(fixed)]).empty:
        return Part(Section("Worth", f"What {listed(fixed)} is worth on the price of {name}", blocks, lead))
    # The largest is the likeliest to lie beyond what was tested, so it leads only if all do.
    row = usable.index[int(table["flags"][usable.index].ne("").argmin())]
    label, worth = known.loc[row, ["label", "value"]]
    amount = _price(subject, abs(round(worth, int(spec[-2]))))
    headline = f"“{label}” {'is worth a price rise' if worth > 0 else 'would need a price cut'} of {amount}"
    headline += f" for {name}{subject.market_mark}" + ", beyond what was tested" * (
        "extrapolated" in table["flags"][row]
    )
    aside = "" if usable.index[0] == sizes.index[0] else sentence(f"{listed(fixed)} aside, ")
    return Part(Section("Worth", aside + headline, blocks, lead))
