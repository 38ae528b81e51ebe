"""The first screen: the findings, and how far to trust them."""

from collections.abc import Sequence

import numpy as np

from shortlist.report.blocks import Finding, Findings, Text, Tile, Tiles
from shortlist.report.page import Block, Section
from shortlist.report.sections.subject import Part, Subject, counted, percent
from shortlist.report.sections.validation import beats_guessing

MOST_FINDINGS = 7
LONGEST_HEADLINE = 110


def summary(subject: Subject, parts: Sequence[Part], simulated: bool) -> Section:
    # Where few people screen, the reader should learn that before anything about rules.
    ordered = sorted(parts, key=lambda part: part.section.name == "Must-haves" and not subject.most_screen)
    findings = [finding for part in ordered for finding in part.findings][:MOST_FINDINGS]
    findings = findings or [Finding("The model finds no attribute that matters.", "No level moves a product's share.")]
    validation_first = sorted(parts, key=lambda part: part.section.name != "Validation")
    trust = [*(finding for part in validation_first for finding in part.trust), _sampling(subject, simulated)]
    blocks: list[Block] = [_tiles(subject), Findings(findings), Findings(trust, "How far to trust this")]
    if not beats_guessing(subject):
        words = "The model does not clearly predict better than guessing. Treat every finding below as unproven."
        blocks.insert(0, Text(words, caution=True))
    return Section("Findings", _headline(subject, findings), blocks)


def _headline(subject: Subject, findings: Sequence[Finding]) -> str:
    """The first finding, and the second too if both fit."""
    first, *rest = (finding.headline.removesuffix(".") for finding in findings)
    if rest and subject.lineup is not None:
        rest[0] = rest[0].replace(f"reject {subject.lineup.ids[subject.ours]} over", "reject it over")
    both = f"{first}, and {rest[0][0].lower()}{rest[0][1:]}" if rest else first
    return both if len(both) <= LONGEST_HEADLINE and " and " not in first else first


def _sampling(subject: Subject, simulated: bool) -> Finding:
    margin = 100 * subject.sampling_margin(np.array([0.5]))[0]
    source = "These respondents are simulated." if simulated else "These are survey answers, not sales."
    return Finding(
        f"Sampling alone can move a share by up to {margin:.{int(margin < 2)}f} points.",
        f"That holds if the {counted(subject.n_people, 'respondent')} stand for your market. {source}",
    )


def _tiles(subject: Subject) -> Tiles:
    data, hit = subject.evaluation.data, subject.hits
    tiles = []
    if subject.fit.has_none:
        rate = np.average(data.picked >= 0, weights=subject.weights[data.tasks.person])
        label = "of tasks ended with a product chosen" if subject.is_choice else "of the products shown were considered"
        tiles.append(Tile(percent(rate), label))
    for top in subject.swings.head(1).to_dict("records"):
        label = f"{subject.measure} when “{top['attribute']}” goes from {top['worst']} to {top['best']}"
        tiles.append(Tile(f"{percent(top['low'])} → {percent(top['high'])}", label))
    if subject.requirements is not None and subject.most_screen:
        # From each level's own probability, only a lower bound on "any level" follows.
        surest = subject.requirements.unacceptable.max(axis=1, initial=0)
        firm = f"{subject.weights @ surest:.0%}" + "+" * bool((surest % 1).any() and subject.weights @ surest < 0.99)
        tiles.append(Tile(firm, "of people rule out at least one level outright"))
    tiles.append(Tile(percent(hit["value"]), f"of unseen answers predicted; guessing gets {percent(hit['random'])}"))
    return Tiles(tiles)
