"""The findings as sentences, which the terminal and the report both print."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import pandas as pd

from shortlist.analysis.disclosure import Figure, People
from shortlist.analysis.findings import LEAST_SHARE, NOTABLE, Findings
from shortlist.analysis.interactions import interactions
from shortlist.analysis.second_answers import buying, item_ranking
from shortlist.analysis.summaries.inclusion import Inclusion
from shortlist.analysis.wording import Finding, counted, listed, next_come, percent, points, sentence
from shortlist.data.panel import SIMULATED
from shortlist.models.results.diagnostics import IMPORTANCE, MUST_HAVE, STYLE, UNACCEPTABLE
from shortlist.models.results.styles import RANDOM, SCREENS, STYLES, TRADES_OFF

# A swing under this moves no share as it is printed.
LEAST_SWING = 0.005
# Swings closer than this, relative to the larger, are too close to rank in a headline.
CLOSE = 0.1
SLIGHT = 0.03
DISAGREEMENT = 0.05
# People agree on an attribute if this share has the same favourite level.
AGREED = 0.75
# The rare extremes of a number would top every list, on little evidence.
LEAST_SHOWN_TO = 0.25
# The report always gives the sampling margin. Above this, about 40 respondents, the terminal does too.
WIDE_MARGIN = 0.15

STYLE_PHRASES = {
    SCREENS: "screen products by a rule",
    TRADES_OFF: "trade off without screening",
    RANDOM: "answer at random",
}
NO_SIGNAL = Finding(
    "The answers show no sign of depending on the products.",
    "No level was accepted more or less often than chance would explain, so no finding is stated. Either the products "
    "made no difference to people, or the answers are too few to show it.",
)


def statements(findings: Findings) -> list[Finding]:
    """What holds for the whole market, the most important first."""
    if not findings.has_signal:
        return [NO_SIGNAL]
    topics = item_ranking, importance, interactions, buying, requirements, styles, rules, groups
    return [said for topic in topics for said in topic(findings)]


def cautions(findings: Findings) -> list[Finding]:
    few = [sampling(findings)] * (findings.widest_margin > WIDE_MARGIN)
    simulated = [Finding(SIMULATED)] * findings.fit.sample.simulated
    return [*simulated, *unproven(findings), *convergence(findings), *doubts(findings), *few]


def importance(findings: Findings) -> list[Finding]:
    ranked, measure = findings.swings, findings.measure
    if findings.items or ranked.empty or (largest := ranked["swing"].iloc[0]) < LEAST_SWING:
        return []
    leaders = [f"“{name}”" for name in ranked["attribute"][ranked["swing"] >= (1 - CLOSE) * largest]]
    if largest < SLIGHT:
        headline = f"In this model, no attribute moves {measure} by much."
    elif len(leaders) > 3:
        headline = f"No one attribute dominates: {len(leaders)} move {measure} about equally."
    else:
        headline = f"{measure.capitalize()} depends most on {listed(leaders)}."
    return [Finding(headline, _swing_evidence(findings)), *_first_concern(findings)]


def _swing_evidence(findings: Findings) -> str:
    top, *rest = findings.swings.head(3).to_dict("records")
    words = (
        f"Changing “{top['attribute']}” from {top['worst']} to {top['best']} takes the average product from "
        f"{percent(top['low'])} to {percent(top['high'])}{findings.mark(IMPORTANCE, top['attribute'])}"
    )
    observed = findings.effects.set_index(["attribute", "level"])["observed"].to_dict()
    low, high = (observed[top["attribute"], top[end]] for end in ("worst", "best"))
    # A cautious model, or an unbalanced design, can tell a different story from a plain count.
    if abs(high - low - top["swing"]) > DISAGREEMENT:
        words += f" (a plain count of the answers gives {percent(low)} and {percent(high)})"
    sizes = [
        (row["swing"], f"“{row['attribute']}” ({points(row['swing'])}){findings.mark(IMPORTANCE, row['attribute'])}")
        for row in rest
        if row["swing"] >= LEAST_SWING
    ]
    close = [text for swing, text in sizes if swing >= (1 - CLOSE) * top["swing"]]
    alike = f"{listed(close)} {'do' if close[1:] else 'does'} nearly as much." if close else ""
    return " ".join(filter(None, [f"{words}.", alike, next_come([text for _, text in sizes[len(close) :]])]))


def _first_concern(findings: Findings) -> list[Finding]:
    """Where people trade off rather than screen, what most of them weigh most, if it is not what moves the total."""
    if (weights := findings.importances) is None or (findings.aspects and findings.most_screen):
        return []
    firsts = weights.to_numpy().argmax(axis=1)
    shares = np.bincount(firsts, findings.weights, weights.shape[1])
    table = pd.DataFrame({"label": weights.columns, "share": shares}).sort_values("share", ascending=False)
    if table["label"].iloc[0] == findings.swings["attribute"].iloc[0]:
        return []
    leaders = _leaders(
        findings, table, "share", (firsts == at for at in table.index), partial(findings.mark, IMPORTANCE)
    )
    if not leaders:
        return []
    (label, share, mark) = leaders[0]
    assert findings.fit.utilities
    favourites = findings.fit.utilities.worths[table.index[0]].argmax(axis=1)
    is_disputed = np.bincount(favourites, findings.weights).max() < AGREED
    why = "They differ on which of its levels they like, so it moves the total less. " * bool(is_disputed)
    return [
        Finding(
            sentence(f"{share}{mark} give more weight to “{label}” than to anything else."),
            (why + _next(leaders)).strip(),
        )
    ]


class _Leader(NamedTuple):
    label: str
    share: Figure
    mark: str


def _leaders(
    findings: Findings,
    table: pd.DataFrame,
    column: str,
    who: Iterable[People],
    mark: Callable[[str], str] = lambda _: "",
) -> list[_Leader]:
    """The first three rows of a ranked table of shares, for as long as they are notable and may be said."""
    rows = zip(table["label"][:3], table[column], who, strict=False)
    leaders = (
        _Leader(label, findings.share(share, own), mark(label)) for label, share, own in rows if share >= NOTABLE
    )
    return list(takewhile(lambda leader: leader.share.can_be_said, leaders))


def _next(leaders: list[_Leader]) -> str:
    rest = sorted(leaders[1:], key=lambda leader: -np.nan_to_num(leader.share.value, nan=1))
    return next_come([f"“{label}” ({share}){mark}" for label, share, mark in rest])


def ranked_levels(findings: Findings, figure: str) -> pd.DataFrame:
    """The levels that can be called must-haves, or unacceptable, with their `label`, commonest first."""
    table = findings.levels.assign(label=findings.fit.levels.labels)
    table = table[table["shown_to"] >= LEAST_SHOWN_TO].sort_values(figure, ascending=False, kind="stable")
    if figure == UNACCEPTABLE:
        attributes = {attribute.name: attribute for attribute in findings.fit.attributes}
        # With two levels, one being unacceptable is the other being a must-have, so it is said once.
        several = table["attribute"].map(lambda name: len(attributes[name].levels) > 2).astype(bool)
        numeric = table["attribute"].map(lambda name: attributes[name].kind == "numeric").astype(bool)
        table = table[several & ~(numeric & table["attribute"].duplicated())]
    return table[table[figure] - _floor(findings, figure) >= LEAST_SHARE]


def _floor(findings: Findings, figure: str) -> float:
    """Those who would consider nothing find every level unacceptable, which says nothing of any one."""
    return float(findings.weights @ findings.accepts_nothing) if figure == UNACCEPTABLE else 0.0


def requirements(findings: Findings) -> list[Finding]:
    """The commonest must-have and the commonest unacceptable, the larger first."""
    if not findings.requirements:
        return []
    claims = []
    for figure in (MUST_HAVE, UNACCEPTABLE):
        table = ranked_levels(findings, figure)
        if len(table := table[table[figure] - _floor(findings, figure) >= NOTABLE]):
            claims.append((table[figure].iloc[0], figure, table))
    if claims:
        claims.sort(key=lambda claim: -claim[0])
        said = [_claim(findings, figure, table) for _, figure, table in claims]
        withheld = f"Each would single out fewer than {findings.smallest} respondents."
        return (
            list(filter(None, said)) if said[0] else [Finding("Must-haves and unacceptables are withheld.", withheld)]
        )
    usual = findings.levels[findings.levels["shown_to"] >= LEAST_SHOWN_TO]
    if not (floor := _floor(findings, UNACCEPTABLE)) < 0.5 or usual.empty:
        return []
    most = findings.share(max(usual[UNACCEPTABLE].max() - floor, 0))
    bound = "a few people" if most.is_withheld else f"{max(np.ceil(100 * most.value), 1):.0f}%"
    apart = f", apart from {findings.share(floor)} who would consider nothing" * (floor >= LEAST_SHARE)
    detail = f"No level is unacceptable to more than {bound}{apart}."
    return [Finding("Few people rule a product out on any one level.", detail)]


def _claim(findings: Findings, figure: str, table: pd.DataFrame) -> Finding | None:
    holders = findings.chances(figure).T[table.index[:3]]
    if not (leaders := _leaders(findings, table, figure, holders, partial(findings.mark, figure))):
        return None
    (label, share, mark), top, level = leaders[0], table.iloc[0], int(table.index[0])
    having, count = ("without", "never_accepted_without") if figure == MUST_HAVE else ("with", "never_accepted")
    headline = sentence(f"{share}{mark} are unlikely to consider any product {having} “{label}”.")
    refusers = findings.counts[0].refusers(having=figure == UNACCEPTABLE)
    never, check = findings.share(top[count], *(people[level] for people in refusers)), ""
    if pd.notna(top[count]) and never.can_be_said:
        check = f"In the survey, {never} never accepted a product {having} “{label}”, of those who saw any."
        if not top[count]:
            check = f"In the survey, everyone who saw products {having} “{label}” accepted at least one."
    # Over many answers nearly everyone slips once, and then that count alone would seem to refute the claim.
    if top[count] < top[figure] - DISAGREEMENT:
        rate = percent(findings.slip_rate(figure, level))
        slips = f"those who are unlikely to consider such products still accepted {rate} of them."
        check = f"{check} People slip: {slips}".strip()
    sentences = (
        "The exact share is withheld." if share.mark else _reasons(findings, figure, level),
        _next(leaders),
        check,
        _even_chance(findings, top["attribute"], top[figure]),
    )
    return Finding(headline, " ".join(filter(None, sentences)))


def _even_chance(findings: Findings, attribute: str, holders: float) -> str:
    """Small chances add up, so a level can keep more consideration than the other people alone could give it."""
    lowest = findings.swings["low"][findings.swings["attribute"] == attribute].min()
    if findings.is_choice or not lowest > 1 - holders + DISAGREEMENT:
        return ""
    return f"“Unlikely” is less than an even chance, so the average product keeps {percent(lowest)} even at its worst."


def _reasons(findings: Findings, figure: str, level: int) -> str:
    """A level can be ruled out by a screen, or cost more than anything else can repay. Inclusion counts the first."""
    name, whole = findings.levels["attribute"][level], findings.levels[figure][level]
    chances = findings.chances(figure)[:, level]
    if figure == UNACCEPTABLE:
        chances = chances - findings.accepts_nothing
    parts = {"who would consider nothing at all": _floor(findings, figure)}
    if findings.attributes:
        screened = float(findings.weights * chances @ findings.attributes.use([name])[:, 0])
        parts = {f"who screen on “{name}”": screened} | parts
    named = {words: round(100 * share) for words, share in parts.items() if share >= 0.01}
    if (rest := round(100 * whole) - sum(named.values())) > 1 and findings.fit.utilities:
        if not named:
            return "Nothing else that was tested makes up for it."
        named["for whom nothing else makes up for it"] = rest
    if len(named) < 2 or any(findings.share(size / 100).mark for size in (*named.values(), max(rest, 0))):
        return ""
    return f"They divide into {listed([f'{size}% {words}' for words, size in named.items()])}."


class StyleShare(NamedTuple):
    words: str
    share: Figure
    low: float
    high: float
    mark: str


def style_shares(findings: Findings) -> list[StyleShare]:
    """The largest first. Styles that would be withheld one by one are given together."""
    found = findings.fit.styles
    assert found
    figures = findings.disclosure.estimated_parts(found.shares.tolist())
    rows = [
        StyleShare(STYLE_PHRASES[style], figure, low, high, findings.mark(STYLE, style))
        for style, figure, low, high in zip(STYLES, figures, found.low, found.high, strict=True)
    ]
    rows = [row._replace(low=np.nan, high=np.nan) if row.share.mark else row for row in rows]
    rows = [rows[place] for place in np.argsort(-found.shares, kind="stable")]
    if len(hidden := [row for row in rows if row.share.mark]) != 2 or rows[0] in hidden:
        return rows
    (shown,) = (row for row in rows if not row.share.mark)
    pooled = " or ".join(row.words for row in hidden), Figure(1 - shown.share.value), 1 - shown.high, 1 - shown.low
    return [shown, StyleShare(*pooled, shown.mark)]


def styles(findings: Findings) -> list[Finding]:
    # Items have no features to screen on or to trade off.
    if findings.items or not (found := findings.fit.styles) or np.isnan(found.shares).any():
        return []
    if not (rows := style_shares(findings))[0].share.can_be_said:
        withheld = f"They would single out fewer than {findings.smallest} respondents."
        return [Finding("The shares who screen and who trade off are withheld.", withheld)]
    first, *rest = (
        f"{share}{f' ({low:.0%} to {high:.0%})' if low < high else ''}{mark} {words}"
        for words, share, low, high, mark in rows
        if share.can_be_said and not share.value < LEAST_SHARE
    )
    others = f"Another {listed(rest)}." if rest else ""
    alike = "In choices, a level that is much disliked looks like one that is ruled out." * findings.is_choice
    return [
        Finding(f"An estimated {first}." if first[0].isdigit() else sentence(f"{first}."), f"{others} {alike}".strip())
    ]


def rules(findings: Findings) -> list[Finding]:
    """What people screen on, or what their orders put first."""
    if not (items := findings.firsts if findings.fit.orders else findings.attributes):
        return []
    if not (leaders := _commonest(findings, items)):
        return []
    label, share, _ = leaders[0]
    if findings.fit.orders:
        return [Finding(sentence(f"{share} put “{label}” before everything else."), _next(leaders))]
    return [Finding(f"Screening is most often on “{label}”, which {share} have in their rule.", _next(leaders))]


def _commonest(findings: Findings, items: Inclusion) -> list[_Leader]:
    table = items.first_order.head(3)
    return _leaders(findings, table, "share", items.users(table["label"]))


def groups(findings: Findings) -> list[Finding]:
    """The clearest difference between known groups, and the segments."""
    verb = "chose" if findings.is_choice else "considered"
    said = [
        Finding(
            f"People in “{taste.group}” favour “{taste.level}” more than others do.",
            f"They {verb} {percent(taste.inside)} of the products that they saw with it, "
            f"against {percent(taste.outside)} for the rest.",
        )
        for taste in findings.group_tastes[:1]
    ]
    if len(segments := findings.segments):
        lines = zip(segments["Segment"], segments["Share"], segments["Description"], strict=True)
        detail = " ".join(f"Segment {number}, {percent(share)}: {words}." for number, share, words in lines)
        said.append(Finding("People fall into distinct segments.", detail))
    return said


def unproven(findings: Findings) -> list[Finding]:
    doubt = Finding("The model does not clearly predict better than guessing.", "Treat every finding as unproven.")
    return [doubt] if findings.has_signal and not findings.beats_guessing else []


def sampling(findings: Findings) -> Finding:
    margin = 100 * findings.widest_margin
    return Finding(
        f"Sampling alone can move a share by up to {margin:.{int(margin < 2)}f} points.",
        f"That holds if the {counted(findings.n_people, 'respondent')} stand for your market.",
    )


def convergence(findings: Findings) -> list[Finding]:
    if not (diagnostics := findings.fit.diagnostics) or diagnostics.converged.all():
        return []
    failed = np.flatnonzero(~diagnostics.converged)
    worst = failed[np.nan_to_num(diagnostics.r_hat[failed]).argmax()]
    headline = f"The sampler has not converged on {len(failed):,} of {counted(len(diagnostics.converged), 'figure')}."
    marked = "They are marked where they stand, and fitting again could move them."
    for_analyst = (
        f"The worst is {diagnostics.parameters[worst]}, with an R-hat of {diagnostics.r_hat[worst]:.2f} where 1 "
        f"is ideal, and an effective sample size of {diagnostics.ess_bulk[worst]:,.0f}. "
        f"{marked} Raise max_sweeps to sample for longer."
    )
    return [Finding(headline, for_analyst if findings.smallest == 1 else marked)]


def doubts(findings: Findings) -> list[Finding]:
    doubted = findings.doubts.any(axis=1).to_numpy(bool)
    if not doubted.any():
        return []
    share = findings.share(doubted.mean(), doubted)
    if not share.can_be_said:
        return [Finding("Results are doubtful for some respondents.", "Their number is withheld. Nobody was dropped.")]
    who = f"{share} of the respondents" if share.mark else f"{counted(int(doubted.sum()), 'respondent')} ({share})"
    reasons = findings.doubts.sum()
    commonest = [f"“{name}”" for name in reasons.index[reasons == reasons.max()]]
    reason = f"The {'commonest ' * (len(reasons) > len(commonest))}{'reasons are' if commonest[1:] else 'reason is'} "
    reason += f"{listed(commonest)}. "
    detail = reason * (not findings.disclosure.is_small(reasons.max())) + "Nobody was dropped."
    return [Finding(f"Results are doubtful for {who}.", detail)]
