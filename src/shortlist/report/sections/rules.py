"""What the rules are made of, and which are common."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from shortlist.analysis import statements
from shortlist.analysis.findings import NOTABLE
from shortlist.analysis.summaries.groups import groups_of
from shortlist.analysis.summaries.inclusion import (
    Inclusion,
    pattern_inclusion,
    rule_inclusion,
)
from shortlist.analysis.wording import Finding, counted, percent
from shortlist.report.blocks import Table, Text
from shortlist.report.charts import Bars
from shortlist.report.page import Block, Section
from shortlist.report.sections.subject import MOST_BARS, Part, Subject
from shortlist.rules.lists import Screens
from shortlist.rules.screens import EVERYTHING

MATRIX_SIZE = 8
MOST_LISTED = 300
FEWEST_IN_PAIR = 10
# Many pairs are searched, so one must stand this many standard errors above chance to be called a finding.
PAIR_STRENGTH = 3


def inclusion(subject: Subject) -> Part | None:
    aspects, attributes = subject.aspects, subject.attributes
    if not (aspects and attributes and (said := statements.rules(subject))):
        return None
    by_aspect, by_attribute = subject.common(aspects), subject.common(attributes)
    note = "Share of respondents with it anywhere in their rule. Lines are 95% intervals for sampling."
    first = subject.share_bars(by_attribute)
    blocks: list[Block] = [Bars("Attributes in people's rules", first, note)]
    if len(by_aspect):
        title = "First-order inclusion: the aspects they look for"
        blocks.append(Bars(title, subject.share_bars(by_aspect), note, most=first["high"].max()))
    blocks += _matrix(aspects, by_aspect, "Second-order inclusion: aspects that go together", folded=False)
    blocks += _matrix(attributes, by_attribute, "Second-order inclusion by attribute", folded=len(by_aspect) > 1)
    if len(by_aspect) > MOST_BARS:
        blocks.append(
            _listing(subject, "First-order inclusion in full", "Aspect", by_aspect.head(MOST_LISTED), folded=True)
        )
    lead = (
        "An aspect is a level, or a range of levels, that a rule asks for. It need not be a must-have: many rules "
        "offer more than one way in. Shares overlap, since most rules hold several aspects."
    )
    if subject.fit.styles:
        lead += (
            " Only people who probably screen are counted, each by their likeliest rule and in proportion to their "
            "chance of screening. Someone who trades off can still find a level unacceptable, so a must-have can be "
            "commoner than any rule that names it."
        )
    findings = [*said, *_strongest_pair(subject, aspects, by_aspect)]
    return Part(Section("Inclusion", said[0].headline.removesuffix("."), blocks, lead), findings)


def _matrix(items: Inclusion, common: pd.DataFrame, title: str, folded: bool) -> Iterator[Block]:
    if len(labels := common["label"].head(MATRIX_SIZE).tolist()) < 2:
        return
    frame = items.second_order(labels)
    frame.loc["(All respondents)"] = common["share"].to_numpy()[: len(labels)]
    note = "Read along a row: of the people whose rule has that, the share whose rule also has the column's."
    frame = frame.rename_axis("Of those with…").reset_index()
    yield Table(title, frame, note, dict.fromkeys(labels, ".0%"), shaded=labels, folded=folded)


def _strongest_pair(subject: Subject, aspects: Inclusion, common: pd.DataFrame) -> list[Finding]:
    top = common[common["respondents"] >= FEWEST_IN_PAIR].head(MATRIX_SIZE)
    labels, overall = top["label"].tolist(), top["share"].to_numpy()
    # Against those who screen: beside people with no rule, any two aspects would go together.
    usual, together = overall / (subject.weights @ subject.screening), aspects.second_order(labels).to_numpy()
    errors = np.sqrt((usual * (1 - usual)).clip(1e-9) * (subject.weights**2).sum() / overall[:, None])
    strength = np.nan_to_num((together - usual) / errors)
    if strength.max(initial=0) < PAIR_STRENGTH:
        return []
    row, column = divmod(int(strength.argmax()), len(labels))
    detail = (
        f"Of those whose rule has the first, {percent(together[row, column])} also have the second, "
        f"against {percent(usual[column])} of {'all who screen' if subject.fit.styles else 'everyone'}."
    )
    return [Finding(f"“{labels[row]}” and “{labels[column]}” go together.", detail)]


def common_rules(subject: Subject) -> Part | None:
    if not (readable := subject.fit.screens or subject.fit.orders):
        return None
    rules = rule_inclusion(readable, subject.weights, subject.screening)
    if (people := int(np.count_nonzero(subject.screening))) < subject.smallest:
        return None
    shared, screens = subject.common(rules, fewest=2), subject.fit.screens
    top = rules.first_order["share"].iloc[0]
    if rules.first_order["label"].iloc[0] == str(EVERYTHING) and top >= 1 / 3 and len(shared):
        headline = f"For {percent(top)}, the fitted rule lets every product through"
    elif len(rules.first_order) == 1:
        headline = f"Everyone{' who screens' * bool(subject.fit.styles)} has the same rule"
    else:
        spread = "the commonest covers " + percent(top) if len(shared) else "none is widely shared"
        who = counted(people, "respondent") + " who probably screen" * bool(subject.fit.styles)
        headline = f"{who} have {len(rules.first_order):,} different rules, and {spread}"
    blocks: list[Block] = (
        [_listing(subject, "The commonest whole rules", "Rule", shared.head(MOST_BARS))] if len(shared) else []
    )
    findings: list[Finding] = []
    if screens is None:
        lead = "Each rule is an order of priority. The first thing on which two products differ decides between them."
        if findings := statements.rules(subject):
            firsts = subject.share_bars(subject.common(subject.firsts))
            blocks.insert(0, Bars("What comes first", firsts, "Share of respondents."))
        blocks += _better_model(subject)
    else:
        lead = "A product passes a rule if it meets every part of any one of its conjunctions: each is a way in."
        ways_in = subject.common(pattern_inclusion(screens, subject.weights, subject.screening), fewest=2).head(
            MOST_BARS
        )
        several = float(subject.weights * subject.screening @ (screens.n_patterns > 1))
        if len(ways_in) and several:
            blocks.insert(0, _listing(subject, "The commonest ways in", "A product passes if", ways_in))
        if len(ways_in) and (best := ways_in.iloc[0])["share"] >= 2 * NOTABLE:
            detail = f"It is enough for {percent(best['share'])} of people."
            detail += f" {percent(several)} have more than one way in." if several >= NOTABLE else ""
            findings.append(Finding(f"The commonest way onto a shortlist is “{best['label']}”.", detail))
        blocks += _shapes(subject, screens, with_ways_in=several > 0)
    if subject.for_client:
        blocks.append(Text(f"Rules shared by fewer than {subject.smallest} respondents are not shown."))
    return Part(Section("Common rules", headline, blocks, lead), findings)


def _better_model(subject: Subject) -> Iterator[Block]:
    if subject.fit.orders:
        groups = groups_of(pd.Series(subject.fit.orders.predicts_better), subject.smallest)
        frame = pd.DataFrame({"label": list(groups), "share": [subject.weights[own].sum() for own in groups.values()]})
        title = "Which predicts a person better: an order, or a linear trade-off"
        yield Bars(title, subject.share_bars(frame), "Share of respondents.")


def _shapes(subject: Subject, screens: Screens, with_ways_in: bool) -> Iterator[Block]:
    labels = np.array(["None", "One", "Two", "Three", "Four", "Five or more"])
    assert subject.attributes
    used, weights = (
        np.bincount(subject.attributes.person, minlength=subject.n_people),
        subject.weights * subject.screening,
    )
    counts = {"How many ways in a rule has": screens.n_patterns} if with_ways_in else {}
    for title, count in (counts | {"How many attributes a rule uses": used}).items():
        codes = np.minimum(count, len(labels) - 1)
        frame = pd.DataFrame({"label": labels, "value": np.bincount(codes, weights, len(labels))})
        if (shown := np.bincount(codes[subject.screening > 0], minlength=len(labels)) >= subject.smallest).any():
            yield Bars(title, frame[shown], "Share of respondents.")


def _listing(subject: Subject, title: str, heading: str, items: pd.DataFrame, folded: bool = False) -> Table:
    frame = pd.DataFrame({heading: items["label"], "People": items["respondents"], "Share": items["share"]})
    note = "In the share, each of these people counts by their chance of screening." * bool(subject.fit.styles)
    return Table(title, frame, note, {"Share": ".1%", "People": ",.0f"}, bars=["Share"], half=not folded, folded=folded)
