"""Must-haves and unacceptables."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from shortlist.report.blocks import Finding, Table, Text
from shortlist.report.charts import Bars, Plot
from shortlist.report.page import Block, Section
from shortlist.report.sections.subject import NOTABLE, Part, Subject, percent, runners_up

FEWEST_CHECKED = 30
MOST_CUT_OFFS = 4
_RARE = "Few people rule a product out on any one level."
_INTERVALS = "Share of respondents. Lines are 95% intervals for sampling."


def requirements(subject: Subject) -> Part | None:
    if (found := subject.requirements) is None:
        return None
    shares = found.shares
    numeric = [attribute.name for attribute in subject.fit.attributes if attribute.kind == "numeric"]
    # With two levels, one being unacceptable is the other being a must-have, so it is said once.
    several = shares.groupby("attribute")["level"].transform("size") > 2
    # A number's rare extremes would top every list, on little evidence.
    tried = subject.effects.groupby("attribute")["cell"].agg(["min", "max"]).reindex(shares["attribute"])
    usual = shares["cell"].between(*tried.to_numpy().T)
    must, never = _ranked(subject, shares, "must_have"), _ranked(subject, shares[several & usual], "unacceptable")
    never = never[~(never["attribute"].isin(numeric) & never["attribute"].duplicated())]

    rates = _unseen_rates(subject)
    is_soft = rates is not None and rates[0] > rates[1] / 2
    checks = [] if rates is None else [_check(subject, *rates, is_soft)]
    findings = _findings(subject, must, never, is_soft) or [Finding(_RARE, _rarity(shares[usual]))]
    lead = (
        "A level is unacceptable to someone if no product that has it passes their fitted rule, and a must-have if it "
        "is the only level of its attribute that they accept."
    )
    blocks = [Text(" ".join(check), caution=True) for check in checks if is_soft] + [
        *_charts(subject, must, never),
        *_cut_offs(shares[several & shares["attribute"].isin(numeric)]),
        *([] if rates is None else [_check_chart(subject, *rates)]),
        _table(shares),
    ]
    return Part(Section("Must-haves", findings[0].headline.removesuffix("."), blocks, lead), findings, checks)


def _ranked(subject: Subject, shares: pd.DataFrame, column: str) -> pd.DataFrame:
    return shares[shares[column] >= subject.least_share].sort_values(column, ascending=False, kind="stable")


def _findings(subject: Subject, must: pd.DataFrame, never: pd.DataFrame, is_soft: bool) -> list[Finding]:
    """The commonest must-have and the commonest unacceptable, the larger first."""
    if is_soft:
        verb, meaning = "have a rule against", "People often break such rules."
    elif subject.most_screen:
        verb, meaning = "screen out", "In their fitted rules, nothing else makes up for that."
    else:
        verb, meaning = "tend to reject", "That is how the answers read if they are taken as rules."
    sides = [(must, "must_have", "without"), (never, "unacceptable", "with")]
    sides = [side for side in sides if len(side[0]) and side[0][side[1]].iloc[0] >= NOTABLE]
    findings = []
    for table, column, having in sorted(sides, key=lambda side: -side[0][side[1]].iloc[0]):
        headline = f"{percent(table[column].iloc[0])} {verb} any product {having} “{table['label'].iloc[0]}”."
        findings.append(Finding(headline, f"{meaning} {runners_up(table, column)}".strip()))
        meaning = ""
    return findings


def _rarity(shares: pd.DataFrame) -> str:
    most = shares["unacceptable"].max()
    return f"No usual level is unacceptable to more than {np.ceil(100 * most):.0f}%." if most else "Nobody's rule does."


def _charts(subject: Subject, must: pd.DataFrame, never: pd.DataFrame) -> Iterator[Block]:
    frames = subject.share_bars(must, "must_have"), subject.share_bars(never, "unacceptable")
    most = pd.concat(frames)["high"].max()
    if len(must):
        pairs = any(len(attribute.levels) == 2 for attribute in subject.fit.attributes)
        note = _INTERVALS + " Where an attribute has two levels, the other is unacceptable to these people." * pairs
        yield Bars("Must-haves", frames[0], note, most=most)
    if len(never):
        note = f"{_INTERVALS} For attributes of three or more levels; a number appears once, at its worst usual value."
        yield Bars("Unacceptables", frames[1], note, most=most)
    if not len(must) and not len(never):
        yield Text("No level is a must-have or unacceptable to enough respondents to show.")


def _cut_offs(shares: pd.DataFrame) -> Iterator[Block]:
    peaks = shares.groupby("attribute", sort=False)["unacceptable"].max().nlargest(MOST_CUT_OFFS)
    for name in peaks.index[peaks >= NOTABLE]:
        rows = shares[shares["attribute"] == name]
        frame = pd.DataFrame({"x": rows["cell"], "y": rows["unacceptable"]})
        y_title = "Share of respondents to whom it is unacceptable"
        yield Plot(f"Where people draw the line on “{name}”", frame, x_title=name, y_title=y_title, y_spec=".0%")


def _table(shares: pd.DataFrame) -> Table:
    names = {"attribute": "Attribute", "level": "Level", "must_have": "Must-have", "unacceptable": "Unacceptable"}
    numbers = ["Must-have", "Unacceptable"]
    frame = shares[list(names)].rename(columns=names)
    return Table("Must-haves and unacceptables at every level", frame, "", dict.fromkeys(numbers, ".0%"), folded=True)


def _unseen_rates(subject: Subject) -> tuple[float, float] | None:
    """How often people took the unseen products that failed their rule in the scored fit, and the other products."""
    if (passed := subject.evaluation.rule_passes) is None:
        return None
    scored, ruled_out = subject.evaluation.scored, ~passed
    sides = (ruled_out, passed)
    people = (np.count_nonzero(np.bincount(scored.tasks.row_person[side])) for side in sides)
    if min(side.sum() for side in sides) < FEWEST_CHECKED or min(people) < subject.smallest:
        return None
    return scored.chosen[ruled_out].mean(), scored.chosen[~ruled_out].mean()


def _check(subject: Subject, broken: float, kept: float, is_soft: bool) -> Finding:
    verdict = "are soft" if is_soft else "hold up" if broken <= kept / 5 else "mostly hold"
    return Finding(
        f"People's rules {verdict}.",
        f"Of the unseen products that failed a person's rule, {percent(broken)} were still "
        f"{subject.taken}, against {percent(kept)} of the rest.",
    )


def _check_chart(subject: Subject, broken: float, kept: float) -> Bars:
    labels = ["Products that fail the person's rule", "All other products"]
    frame = pd.DataFrame({"label": labels, "value": [broken, kept], "quiet": [False, True]})
    note = f"Share {subject.taken}, in answers that the model never saw."
    return Bars("Do people keep to their rules?", frame, note, most=1)
