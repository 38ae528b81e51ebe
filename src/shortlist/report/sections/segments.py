"""How groups of respondents differ."""

import numpy as np
import pandas as pd

from shortlist.analysis.summaries.group_tastes import group_tastes
from shortlist.analysis.summaries.groups import OTHERS, groupings, groups_of
from shortlist.analysis.summaries.styles import STYLE_CAVEATS, STYLE_PHRASES, screening_share
from shortlist.report.blocks import Finding, Table, Text
from shortlist.report.charts import Bars
from shortlist.report.page import Block, Section
from shortlist.report.sections.subject import Part, Subject, listed, percent
from shortlist.runtime.arrays import Bools

MOST_TRAITS = 5


def segments(subject: Subject) -> Part | None:
    blocks: list[Block] = []
    findings, styles = [], STYLE_PHRASES[subject.evaluation.data.kind]
    if subject.fit.styles:
        groups = groups_of(pd.Series(subject.fit.styles.names), subject.smallest)
        shares = pd.Series({name: subject.weights[members].sum() for name, members in groups.items()})
        frame = pd.DataFrame({"label": [styles.get(name, name).capitalize() for name in groups], "share": shares})
        frame = frame.sort_values("share", ascending=False, kind="stable")
        note = f"Share of respondents. {STYLE_CAVEATS[subject.evaluation.data.kind]}"
        blocks.append(Bars("How people decide", subject.share_bars(frame), note))
        phrases = [f"{percent(shares[name])} {styles[name]}" for name in frame.index if name in styles]
        findings += [Finding(phrases[0] + ".", listed(phrases[1:]) + "." * (len(phrases) > 1))] if phrases else []
    if len(latent := _latent(subject)):
        note = "Groups of respondents whose tastes and screens set them apart, with few people in between."
        blocks.append(Table("Segments that the model found", latent, note, {"Share": ".0%"}, ["Share"]))
        lines = zip(latent["Segment"], latent["Share"], latent["Description"], strict=True)
        detail = " ".join(f"Segment {number}, {percent(share)}: {words}." for number, share, words in lines)
        findings.append(Finding("People fall into distinct segments.", detail))
    if splits := groupings(subject.fit, subject.smallest):
        traits, meaning = _traits(subject)
        blocks += [_profile(subject, name, groups, traits, meaning) for name, groups in splits.items()]
    if not blocks:
        return None
    findings = _clearest_difference(subject, splits) + findings
    if subject.fit.segments and len(subject.fit.segments.descriptions) == 1:
        blocks.append(Text("No segments hold up: the answers show no separate groups with tastes of their own."))
    if subject.for_client:
        blocks.append(Text(f"Groups of fewer than {subject.smallest} respondents are pooled or not shown."))
    fallback = "No known group stands clearly apart" if set(splits) - {"segment"} else "How the sample divides"
    section = Section("Segments", findings[0].headline.removesuffix(".") if findings else fallback, blocks)
    few = (
        f"{percent(screening_share(subject.fit))} of respondents {styles['screens']}. "
        "For the rest, a rule is the nearest one to their answers, and they may not use it."
    )
    return Part(section, findings, [] if subject.most_screen else [Finding("The rules are only a rough summary.", few)])


def _latent(subject: Subject) -> pd.DataFrame:
    """The model's own segments that may be shown, if it found more than one."""
    found = subject.fit.segments
    if found is None or len(found.descriptions) < 2:
        return pd.DataFrame(columns=["Segment", "Description", "Share"])
    numbers = [str(number + 1) for number in range(len(found.descriptions))]
    table = pd.DataFrame(
        {"Segment": numbers, "Description": found.descriptions, "Share": found.shares(subject.weights)}
    )
    if any(found.members):
        table["Who is commoner here"] = found.members
    return table[table["Segment"].isin(groups_of(pd.Series(found.labels), subject.smallest))]


def _traits(subject: Subject) -> tuple[pd.DataFrame, str]:
    """What groups are compared on, as (respondents, traits), and what a trait's mean is."""
    if subject.aspects is not None and len(common := subject.common(subject.aspects)):
        labels = common["label"].head(MOST_TRAITS).tolist()
        return pd.DataFrame(subject.aspects.users(labels), columns=labels, dtype=float), "look for"
    if subject.fit.utilities:
        weights = subject.attribute_weights
        return weights[weights.mean().nlargest(MOST_TRAITS).index], "care about"
    return pd.DataFrame(index=range(subject.n_people)), ""


def _profile(subject: Subject, name: str, groups: dict[str, Bools], traits: pd.DataFrame, meaning: str) -> Table:
    data = subject.evaluation.data
    asked = np.diff(data.task_starts)
    rate = np.bincount(data.tasks.person, data.picked >= 0, data.n_people) / np.where(asked, asked, np.nan)
    own = {"Hit rate": subject.evaluation.scores.per_respondent["hit_rate"].to_numpy()}
    own |= {"Chose a product" if subject.is_choice else "Products considered": rate} if subject.fit.has_none else {}
    shaded = [f"“{trait}”" for trait in traits.columns]
    values = pd.DataFrame(own | dict(zip(shaded, traits.to_numpy().T, strict=True)))
    rows = []
    for label, members in [*groups.items(), ("(All respondents)", np.ones(subject.n_people, bool))]:
        weights, known = subject.weights[members], values[members].notna()
        means = values[members].mul(weights, axis=0).sum() / known.mul(weights, axis=0).sum()
        means = means.where(known.sum() >= subject.smallest)
        rows.append({"Group": label, "Respondents": int(members.sum()), "Share": weights.sum(), **means.to_dict()})
    notes = {
        "look for": "Shaded: the share of the group with that aspect in their rule.",
        "care about": "Shaded: the attribute's average importance in the group.",
    }
    specs = dict.fromkeys(["Share", *values.columns], ".0%") | {"Respondents": ",.0f"}
    return Table(f"By {name}", pd.DataFrame(rows), notes.get(meaning, ""), specs, shaded=shaded)


def _clearest_difference(subject: Subject, splits: dict[str, dict[str, Bools]]) -> list[Finding]:
    """Between the groups of the respondent variables. The model's own segments differ by construction."""
    groups = {
        f"{name}: {label}": members
        for name, split in splits.items()
        for label, members in split.items()
        if name != "segment" and label != OTHERS
    }
    verb = "chose" if subject.is_choice else "considered"
    return [
        Finding(
            f"People in “{taste.group}” favour “{taste.level}” more than others do.",
            f"They {verb} {percent(taste.inside)} of the products that they saw with it, "
            f"against {percent(taste.outside)} for the rest.",
        )
        for taste in group_tastes(subject.evaluation.data, groups)[:1]
    ]
