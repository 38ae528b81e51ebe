"""Respondents whose answers say little."""

import numpy as np
import pandas as pd

from shortlist.analysis import statements
from shortlist.analysis.findings import NOTABLE
from shortlist.analysis.summaries.doubtful import MEANINGS
from shortlist.analysis.wording import percent
from shortlist.report.blocks import Table, Text
from shortlist.report.page import Block, Section
from shortlist.report.sections.subject import Part, Subject
from shortlist.runtime.arrays import Bools

MOST_FLAGS = 8


def doubtful(subject: Subject) -> Part:
    anyone = subject.doubts.any(axis=1).to_numpy(bool)
    count = int(anyone.sum())
    lead = (
        "Their answers may be careless, too one-sided to show how they decide, or beyond this model to describe. "
        "They are kept in every figure of this report."
    )
    if not count:
        checks = "Nobody gave the same answer throughout, gave none, or was shown to be harder to predict than chance."
        return Part(Section("Data quality", "No respondent's answers look doubtful", [Text(checks), *_flags(subject)]))
    if count < subject.smallest:
        headline = f"Results are doubtful for fewer than {subject.smallest} respondents"
        return Part(Section("Data quality", headline, _flags(subject), lead))
    (said,) = statements.doubts(subject)
    counts = subject.doubts.sum().sort_values(ascending=False, kind="stable")
    frame = pd.DataFrame(
        {
            "Reason": counts.index.str.capitalize(),
            "Respondents": counts.where(counts >= subject.smallest).to_numpy(),
            "Meaning": counts.index.map(MEANINGS),
        }
    )
    note = "One person can have several reasons. "
    note += f"A dash is fewer than {subject.smallest}." if subject.for_client else "Find them under Respondents."
    blocks: list[Block] = [Table("Doubtful respondents", frame, note, {"Respondents": ",.0f"}, ["Respondents"])]
    blocks += [*map(Text, _without_them(subject, anyone)), *_flags(subject)]
    return Part(Section("Data quality", said.headline.removesuffix("."), blocks, lead), trust=[said])


def _flags(subject: Subject) -> list[Block]:
    counts = pd.Series({flag: who.sum() for flag, who in subject.flags.items()}, dtype=int).sort_values(ascending=False)
    counts = counts[counts >= subject.smallest].head(MOST_FLAGS)
    frame = pd.DataFrame({"Flag": counts.index, "Respondents": counts.to_numpy()})
    note = "These say how sure the model is of a person's fit. They cast no doubt on the answers."
    return [Table("The model's other flags", frame, note, {"Respondents": ",.0f"}, half=True)] if len(frame) else []


def _without_them(subject: Subject, doubted: Bools) -> list[str]:
    if (~doubted).sum() < subject.smallest or subject.aspects is None:
        return []
    if (common := subject.common(subject.aspects)).empty or common["share"].iloc[0] < NOTABLE:
        return []
    label, share = common.iloc[0][["label", "share"]]
    rest = float(np.average(subject.aspects.use([label])[~doubted, 0], weights=subject.weights[~doubted]))
    return [
        f"Without them, the share who look for “{label}” would be {percent(rest)}. With them it is {percent(share)}."
    ]
