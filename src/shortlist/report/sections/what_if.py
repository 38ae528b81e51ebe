"""The what-if panel. The simulator computes every share beforehand, and the page only looks them up."""

from dataclasses import dataclass
from math import ceil, isnan
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from shortlist.analysis.wording import Finding, next_come, percent, points
from shortlist.data.profiles import Profiles
from shortlist.market.estimates import Audience
from shortlist.market.products import change_text
from shortlist.market.shares import QUICK_VALUES, quick_shares
from shortlist.market.space import allowed, changes, joined, options_of, other_options
from shortlist.report.page import Section
from shortlist.report.rendering import render
from shortlist.report.sections.subject import Part, Subject
from shortlist.runtime.arrays import Floats

FEWEST_SHARES, MOST_SHARES = 300, 3_000
# A small grid is always given whole, and a large one if it is affordable.
SMALL_GRID, LARGE_GRID = 1_024, 8_192
MOST_CALLS = 4
MOST_STARTS = 8
CANDIDATES = 500
# A product's key has one character per attribute: this code point plus the number of its option.
FIRST_OPTION = ord("0")


@dataclass(frozen=True, eq=False)
class _Neighbourhood:
    """A starting product, first in `profiles`, then every product within `depth` changes of it, and their shares.

    A prohibited product has no share. It stays, because the way to an allowed product can lead through it.
    """

    name: str
    profiles: Profiles
    shares: Floats
    depth: int
    is_thinned: bool

    def lookups(self) -> dict[str, Any]:
        attributes, cells = self.profiles.attributes, self.profiles.cells
        options, places = zip(*(np.unique(column, return_inverse=True) for column in cells.T), strict=True)
        keys = (np.column_stack(places) + FIRST_OPTION).astype("<u4").view(f"<U{len(attributes)}").ravel().tolist()
        shares = np.round(100 * self.shares, 1).tolist()
        return {
            "name": self.name,
            "options": [list(map(a.label, own.tolist())) for a, own in zip(attributes, options, strict=True)],
            "start": [int(column[0]) for column in places],
            "depth": self.depth,
            "shares": {key: None if isnan(share) else share for key, share in zip(keys, shares, strict=True)},
        }


@dataclass(frozen=True)
class _Panel:
    data: dict[str, Any]
    note: str

    def html(self) -> Markup:
        return render("what_if.html", data=self.data, note=self.note)


def what_if(subject: Subject) -> Part | None:
    if all(len(attribute.levels) < 2 for attribute in subject.fit.attributes):
        return None
    starts, lead = _starts(subject)
    first = starts[0]
    verb = "choose" if subject.is_choice else "consider"
    note = "Numbers beside the levels are the change in percentage points."
    if any(start.is_thinned for start in starts):
        note += " To save time these shares use part of the sample or of the draws, and may be a point off."
    names = [attribute.name for attribute in subject.fit.attributes]
    data = {"attributes": names, "verb": verb, "firstOption": FIRST_OPTION, "starts": [s.lookups() for s in starts]}

    findings = [] if subject.lineup is None else _best_change(subject, first)
    headline = findings[0].headline[:-1] if findings else f"Change a product and see its {subject.measure} move"
    return Part(Section("What if", headline, [_Panel(data, note)], lead), findings)


def _best_change(subject: Subject, ours: _Neighbourhood) -> list[Finding]:
    changed = ours.profiles.cells != ours.profiles.cells[0]
    gains = ours.shares - ours.shares[0]
    rows = np.flatnonzero((changed.sum(axis=1) == 1) & (gains >= 0.005))
    rows = rows[np.argsort(-gains[rows], kind="stable")]
    rows = rows[~pd.Series(changed[rows].argmax(axis=1)).duplicated()][:3]
    if not len(rows):
        return []
    best, *others = change_text(ours.profiles.take(slice(1)), ours.profiles.take(rows))
    following = [f"“{words}” ({points(gain)})" for words, gain in zip(others, gains[rows[1:]], strict=True)]
    detail = (
        f"It takes {subject.measure} from {percent(ours.shares[0])} to {percent(ours.shares[rows[0]])}, "
        f"with no regard to cost. {next_come(following)}"
    )
    return [Finding(f"The best single change to {ours.name} is “{best}”.", detail.strip())]


def _starts(subject: Subject) -> tuple[list[_Neighbourhood], str]:
    """The products to start from, and a sentence on what their shares mean."""
    if (lineup := subject.lineup) is None:
        start, tasks = _typical(subject), subject.evaluation.data.tasks
        lead = "It starts from a product in the survey with a middling appeal."
        count = max(int(np.median(np.diff(tasks.starts))) - 1, int(not subject.fit.has_none))
        if subject.is_choice and count:
            rivals = f"{count} rivals that stay" if count > 1 else "one rival that stays"
            lead += f" It competes with {rivals} just like that starting product"
            lead += ", and people may choose none." if subject.fit.has_none else "."
        return [_explore(subject, "A typical product", start, start.take(np.zeros(count, int)))], lead
    rows = np.arange(len(lineup))
    chosen = np.append(subject.ours, np.delete(rows, subject.ours))[:MOST_STARTS]
    lead = "Each product competes with the other named products as they stand. " if subject.is_choice else ""
    lead += f"The panel offers the first {MOST_STARTS} of {len(rows):,} products." if len(rows) > MOST_STARTS else ""
    take = lineup.profiles.take
    return [_explore(subject, str(lineup.ids[row]), take(rows == row), take(rows != row)) for row in chosen], lead


def _explore(subject: Subject, name: str, start: Profiles, rivals: Profiles) -> _Neighbourhood:
    """The whole grid if it is small, else as many changes as the simulator can afford at full precision."""
    per_product = Audience.of(subject.fit).size * (1 + len(rivals) * subject.is_choice)
    others = [len(cells) for cells in other_options(start) if len(cells)]
    # The coefficients of this polynomial count the products that differ on 0, 1, 2... attributes.
    within = np.cumsum(np.poly(-np.array(others, float))).round()
    affordable = max(QUICK_VALUES // per_product, 1)
    depth = max(1, int(np.count_nonzero(within <= np.clip(affordable, FEWEST_SHARES, MOST_SHARES))) - 1)
    if within[-1] <= np.clip(affordable, SMALL_GRID, LARGE_GRID):
        depth = len(others)
    profiles = joined(start, *(changes(start, count) for count in range(1, depth + 1)))
    # Named products also stand in a table, which the panel should match, and `analyze` never waits for them.
    needed = ceil(len(profiles) / affordable)
    calls = needed if subject.lineup is not None and needed <= MOST_CALLS else 1
    against = rivals if subject.is_choice else None
    parts = np.array_split(np.arange(len(profiles)), calls)
    shares = np.concatenate([quick_shares(subject.fit, profiles.take(part), against) for part in parts])
    shares[1:][~allowed(profiles, subject.prohibitions)[1:]] = np.nan
    return _Neighbourhood(
        name, profiles, shares, depth if depth < len(others) else len(start.attributes), calls < needed
    )


def _typical(subject: Subject) -> Profiles:
    """A tested product whose levels add up to a middling appeal, on the options that the panel offers."""
    shown = subject.evaluation.data.tasks.profiles
    cells = shown.cells[:: max(1, len(shown) // CANDIDATES)].copy()
    effects = np.zeros(cells.shape)
    for column, attribute in enumerate(shown.attributes):
        options = options_of(attribute)
        cells[:, column] = options[np.abs(np.nan_to_num(cells[:, column, None] - options)).argmin(axis=1)]
        if len(known := subject.effects[subject.effects["attribute"] == attribute.name]):
            effects[:, column] = np.interp(cells[:, column], known["cell"], known["share"])
    appeal = effects.sum(axis=1)
    # Among middling products, one that is not a large gain on one attribute set against a large loss on another.
    distance = np.abs(appeal - np.median(appeal)) + np.abs(effects - pd.DataFrame(effects).median().to_numpy()).mean(1)
    distance[~allowed(Profiles(shown.attributes, cells), subject.prohibitions)] = np.inf
    return Profiles(shown.attributes, cells[[distance.argmin()]])
