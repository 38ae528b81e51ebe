"""Must-haves and unacceptables."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from shortlist.analysis.summaries.requirements import Requirements
from shortlist.report.blocks import Finding, Table, Text
from shortlist.report.charts import Bars, Plot
from shortlist.report.page import Block, Section
from shortlist.report.sections.subject import NOTABLE, Part, Subject, percent, runners_up

FEWEST_CHECKED = 30
MOST_CUT_OFFS = 4
_INTERVALS = "Share of respondents. Lines are 95% intervals for sampling."


def requirements(subject: Subject) -> Part | None:
    if (found := subject.requirements) is None:
        return None
    shares = found.shares
    sizes = shares.groupby("attribute")["level"].transform("size")
    must = _ranked(subject, shares, "must_have")
    # With two levels, one being unacceptable is the other being a must-have, so it is said once.
    never = _ranked(subject, shares[sizes > 2], "unacceptable")
    numeric = [attribute.name for attribute in subject.fit.attributes if attribute.kind == "numeric"]
    never = never[~(never["attribute"].isin(numeric) & never["attribute"].duplicated())]

    statements = []
    if len(must):
        top = must.iloc[0]
        words = f"{percent(top['must_have'])} screen out any product without “{top['label']}”"
        statements.append((top["must_have"], words, "It is the commonest must-have. " + runners_up(must, "must_have")))
    if len(never):
        top = never.iloc[0]
        words = f"{percent(top['unacceptable'])} screen out any product with “{top['label']}”"
        detail = "Nothing else makes up for it. " + runners_up(never, "unacceptable")
        statements.append((top["unacceptable"], words, detail))
    notable = [Finding(words + ".", detail) for share, words, detail in sorted(statements)[::-1] if share >= NOTABLE]
    notable = notable or [Finding("Few people rule a product out on any one level.", _rarity(shares))]
    lead = (
        "A level is unacceptable to someone if no product that has it passes their rule, and a must-have if it is the "
        "only level of its attribute that they accept."
    )
    blocks = [
        *_charts(subject, found, must, never),
        *_cut_offs(shares[shares["attribute"].isin(numeric) & (sizes > 2)]),
    ]
    section = Section("Must-haves", notable[0].headline.rstrip("."), [*blocks, _table(shares)], lead)
    return Part(section, notable, list(_check(subject, found)))


def _ranked(subject: Subject, shares: pd.DataFrame, column: str) -> pd.DataFrame:
    least = max(0.005, (subject.smallest - 0.5) / subject.n_people)
    return shares[shares[column] >= least].sort_values(column, ascending=False, kind="stable")


def _rarity(shares: pd.DataFrame) -> str:
    most = shares["unacceptable"].max()
    return f"No level is unacceptable to more than {np.ceil(100 * most):.0f}%." if most else "Nobody's rule does."


def _charts(subject: Subject, found: Requirements, must: pd.DataFrame, never: pd.DataFrame) -> Iterator[Block]:
    if len(must):
        pairs = any(len(attribute.levels) == 2 for attribute in subject.fit.attributes)
        note = _INTERVALS + " Where an attribute has two levels, the other is unacceptable to these people." * pairs
        yield Bars("Must-haves", subject.share_bars(must, "must_have"), note)
    if len(never):
        note = f"{_INTERVALS} For attributes with three or more levels; a number appears once, at its worst value."
        yield Bars("Unacceptables", subject.share_bars(never, "unacceptable"), note)
    if len(must) and len(never):
        return
    if not len(must) and not len(never):
        yield Text("No level is a must-have or unacceptable to enough respondents to show.")
        return
    chances = pd.DataFrame(found.unacceptable.T > 0.5).groupby(found.shares["attribute"].to_numpy()).any()
    spread = np.bincount(np.minimum(chances.sum().to_numpy(), 4), subject.weights, 5)
    labels = ["None", "One attribute", "Two", "Three", "Four or more"]
    note = "Share of respondents, counting the attributes on which they more likely than not rule out a level."
    yield Bars("On how many attributes people will not bend", pd.DataFrame({"label": labels, "value": spread}), note)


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


def _check(subject: Subject, found: Requirements) -> Iterator[Finding]:
    """Do people keep to their must-haves on products that the model never saw?"""
    if subject.evaluation.method != "holdout":
        return
    scored = subject.evaluation.scored
    ruled_out = found.ruled_out(scored.tasks)
    sides = (ruled_out, ~ruled_out)
    people = (len(np.unique(scored.tasks.row_person[side])) for side in sides)
    if min(side.sum() for side in sides) < FEWEST_CHECKED or min(people) < subject.smallest:
        return
    broken, kept = (scored.chosen[side].mean() for side in sides)
    verdict = "hold up" if broken <= kept / 5 else "mostly hold" if broken <= kept / 2 else "are soft"
    yield Finding(
        f"Must-haves and unacceptables {verdict}.",
        f"In held-out answers, people {'chose' if subject.is_choice else 'considered'} {percent(broken)} of the "
        f"products that broke one of theirs, and {percent(kept)} of the rest.",
    )
