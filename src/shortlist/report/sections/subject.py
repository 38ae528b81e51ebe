"""What the sections share: the fit under report, its summaries, and a few turns of phrase."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from shortlist.analysis.summaries.doubtful import doubts
from shortlist.analysis.summaries.effects import level_effects
from shortlist.analysis.summaries.inclusion import Inclusion, aspect_inclusion
from shortlist.analysis.summaries.requirements import Requirements
from shortlist.market.estimates import Estimates
from shortlist.market.products import Lineup
from shortlist.models.base import Fit
from shortlist.models.evaluation import Evaluation
from shortlist.report.blocks import Finding
from shortlist.report.page import Section
from shortlist.runtime.arrays import Floats

MOST_BARS = 10
# A share below this is not worth a finding.
NOTABLE = 0.05
Z_95 = 1.96


@dataclass(frozen=True)
class Part:
    """A section, with what it adds to the opening `findings` and to the reasons for `trust`."""

    section: Section
    findings: Sequence[Finding] = ()
    trust: Sequence[Finding] = ()


@dataclass(frozen=True, eq=False)
class Subject:
    """`smallest` is the fewest respondents that anything shown may describe. `ours` is a row of `lineup`."""

    evaluation: Evaluation
    smallest: int
    lineup: Lineup | None
    ours: int

    @property
    def fit(self) -> Fit:
        return self.evaluation.fit

    @property
    def for_client(self) -> bool:
        return self.smallest > 1

    @property
    def is_choice(self) -> bool:
        return self.evaluation.data.kind == "choice"

    @property
    def measure(self) -> str:
        return "choice share" if self.is_choice else "consideration"

    @property
    def n_people(self) -> int:
        return len(self.fit.sample)

    @cached_property
    def weights(self) -> Floats:
        return np.asarray(self.fit.sample.weights / self.fit.sample.weights.sum())

    @cached_property
    def effects(self) -> pd.DataFrame:
        return level_effects(self.fit, self.evaluation.data.tasks)

    @cached_property
    def requirements(self) -> Requirements | None:
        return Requirements.of(self.fit)

    @cached_property
    def aspects(self) -> Inclusion | None:
        return None if self.fit.screens is None else aspect_inclusion(self.fit, self.fit.screens)

    @cached_property
    def doubts(self) -> pd.DataFrame:
        return doubts(self.evaluation)

    def common(self, inclusion: Inclusion, fewest: int = 1) -> pd.DataFrame:
        """The items that enough respondents use to be shown, commonest first."""
        table = inclusion.first_order
        return table[(table["respondents"] >= max(self.smallest, fewest)) & (table["share"] > 0)]

    def sampling_margin(self, shares: Floats) -> Floats:
        """Half the 95% interval of shares of respondents, widened for unequal weights."""
        return np.asarray(Z_95 * np.sqrt(shares.clip(0, 1) * (1 - shares).clip(0, 1) * (self.weights**2).sum()))

    def share_bars(self, table: pd.DataFrame, column: str = "share") -> pd.DataFrame:
        """The first rows of a table of shares of respondents, with intervals, ready to draw."""
        shares = table[column].to_numpy(float)[:MOST_BARS]
        estimates = Estimates(shares, self.sampling_margin(shares))
        return pd.DataFrame({"label": table["label"].to_numpy()[:MOST_BARS], **estimates.shares("value")})


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def points(difference: float) -> str:
    """A difference between shares, in words."""
    size = abs(100 * difference)
    return f"{size:.1f} points" if size < 9.95 else f"{size:.0f} points"


def percent(share: float) -> str:
    """A share that is never rounded to none or to all."""
    if 1e-9 < share < 0.005:
        return "under 1%"
    return "over 99%" if 0.995 <= share < 1 - 1e-6 else f"{share:.0%}"


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def runners_up(table: pd.DataFrame, column: str) -> str:
    """The second and third rows of a ranked table of shares, as a sentence."""
    rows = table.iloc[1:3]
    named = [f"“{label}” ({percent(share)})" for label, share in zip(rows["label"], rows[column], strict=True)]
    return f"Next {'come' if len(named) > 1 else 'comes'} {listed(named)}." if named else ""
