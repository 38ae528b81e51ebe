"""How groups of respondents differ."""

import numpy as np
import pandas as pd

from shortlist.analysis import statements
from shortlist.report.blocks import Table, Text
from shortlist.report.page import Block, Section
from shortlist.report.sections.subject import Part, Subject
from shortlist.runtime.arrays import Bools

MOST_TRAITS = 5


def segments(subject: Subject) -> Part | None:
    blocks: list[Block] = []
    if len(latent := subject.segments):
        note = "Groups of respondents whose tastes and screens set them apart, with few people in between."
        blocks.append(Table("Segments that the model found", latent, note, {"Share": ".0%"}, ["Share"]))
    if splits := subject.groups:
        traits, meaning = _traits(subject)
        blocks += [_profile(subject, name, groups, traits, meaning) for name, groups in splits.items()]
    if not blocks:
        return None
    findings = statements.groups(subject)
    if subject.fit.segments and len(subject.fit.segments.descriptions) == 1:
        blocks.append(Text("No segments hold up: the answers show no separate groups with tastes of their own."))
    if subject.for_client:
        blocks.append(Text(f"Groups of fewer than {subject.smallest} respondents are pooled or not shown."))
    fallback = "No known group stands clearly apart" if set(splits) - {"segment"} else "How the sample divides"
    section = Section("Segments", findings[0].headline.removesuffix(".") if findings else fallback, blocks)
    return Part(section, findings)


def _traits(subject: Subject) -> tuple[pd.DataFrame, str]:
    """What groups are compared on, as (respondents, traits), and what a trait's mean is."""
    if subject.aspects and subject.most_screen and len(common := subject.common(subject.aspects)):
        labels = common["label"].head(MOST_TRAITS).tolist()
        return pd.DataFrame(subject.aspects.use(labels), columns=labels, dtype=float), "look for"
    if (weights := subject.importances) is not None:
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
