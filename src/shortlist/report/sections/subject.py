"""What the sections share: the fit under report, its summaries, and a few turns of phrase."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from shortlist.analysis.summaries.doubtful import MEANINGS, doubts
from shortlist.analysis.summaries.effects import level_effects, observed_shares, swings
from shortlist.analysis.summaries.inclusion import Inclusion, aspect_inclusion
from shortlist.analysis.summaries.requirements import Requirements
from shortlist.analysis.summaries.styles import most_screen
from shortlist.market.estimates import Estimates
from shortlist.market.products import Lineup, ProductSource
from shortlist.market.space import Prohibitions
from shortlist.models.base import Fit
from shortlist.models.core.evaluation import Evaluation
from shortlist.models.results.rules import WEAK, Flags
from shortlist.report.blocks import Finding
from shortlist.report.page import Section
from shortlist.runtime.arrays import Floats

MOST_BARS = 10
# A share below this is not worth a finding.
NOTABLE = 0.05
Z_95 = 1.96
TAKEN = {"consideration": "considered", "choice": "chosen"}


@dataclass(frozen=True)
class Part:
    """A section, with what it adds to the opening `findings` and to the reasons for `trust`."""

    section: Section
    findings: Sequence[Finding] = ()
    trust: Sequence[Finding] = ()


@dataclass(frozen=True, eq=False)
class Subject:
    """`smallest` is the fewest respondents that anything shown may describe. `product` names ours among `products`."""

    evaluation: Evaluation
    smallest: int
    products: ProductSource | None
    product: str | None
    prohibited: Prohibitions

    @cached_property
    def lineup(self) -> Lineup | None:
        return None if self.products is None else Lineup.of(self.products, self.fit.attributes)

    @cached_property
    def ours(self) -> int:
        """The row of our product in the lineup."""
        return 0 if self.lineup is None or self.product is None else int(self.lineup.rows([self.product])[0])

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
    def taken(self) -> str:
        return TAKEN[self.evaluation.data.kind]

    @property
    def least_share(self) -> float:
        """The smallest share of respondents that is worth showing, and safe to."""
        return max(0.005, (self.smallest - 0.5) / self.n_people)

    @property
    def n_people(self) -> int:
        return len(self.fit.sample)

    @cached_property
    def weights(self) -> Floats:
        return np.asarray(self.fit.sample.weights / self.fit.sample.weights.sum())

    @cached_property
    def hits(self) -> dict[str, float]:
        """The hit rate's `value`, `low` and `high`, and those of the nulls, `random` and `nothing`."""
        return {str(name): column["hit_rate"] for name, column in self.evaluation.scores.table.items()}

    @cached_property
    def effects(self) -> pd.DataFrame:
        effects = level_effects(self.fit, self.evaluation.data.tasks)
        return effects.assign(observed=observed_shares(self.evaluation.data, effects))

    @cached_property
    def swings(self) -> pd.DataFrame:
        return swings(self.effects)

    @cached_property
    def requirements(self) -> Requirements | None:
        return Requirements.of(self.fit)

    @cached_property
    def aspects(self) -> Inclusion | None:
        return None if self.fit.screens is None else aspect_inclusion(self.fit, self.fit.screens)

    @cached_property
    def attribute_weights(self) -> pd.DataFrame:
        assert self.fit.utilities
        return pd.DataFrame(self.fit.utilities.importances, columns=[a.name for a in self.fit.attributes])

    @cached_property
    def flags(self) -> Flags:
        """The model's own remarks on each respondent, apart from those that `doubts` puts in its own words."""
        return {flag: who for flag, who in self.fit.flags.items() if flag not in {WEAK, *MEANINGS}}

    @cached_property
    def doubts(self) -> pd.DataFrame:
        return doubts(self.evaluation)

    @cached_property
    def most_screen(self) -> bool:
        return most_screen(self.fit)

    def common(self, inclusion: Inclusion, fewest: int = 1) -> pd.DataFrame:
        """The items that enough respondents use to be shown, commonest first."""
        table = inclusion.first_order
        return table[table["respondents"] >= max(self.smallest, fewest)]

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
        return "<1%"
    return ">99%" if 0.995 <= share < 1 - 1e-6 else f"{share:.0%}"


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def runners_up(table: pd.DataFrame, column: str) -> str:
    """The second and third rows of a ranked table of shares, if they are notable, as a sentence."""
    rows = table[table[column] >= NOTABLE].iloc[1:3]
    return next_come(
        [f"“{label}” ({percent(share)})" for label, share in zip(rows["label"], rows[column], strict=True)]
    )


def next_come(items: Sequence[str]) -> str:
    return f"Next {'come' if len(items) > 1 else 'comes'} {listed(items)}." if items else ""
