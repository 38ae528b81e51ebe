"""Groups of respondents who decide alike."""

from dataclasses import dataclass

import numpy as np

from shortlist.data.tasks import Tasks
from shortlist.runtime.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Segments:
    """`labels` run from 1, the largest segment, and `descriptions` has a phrase for each segment's tastes.

    `members` says who is commoner in each, by the respondent variables.
    A newcomer joins the segment whose row of `centres` is nearest to their tastes, as the `probes` show them.
    Segments without those cannot take newcomers.
    """

    labels: Ints
    descriptions: tuple[str, ...]
    probes: Tasks | None = None
    centres: Floats | None = None
    members: tuple[str, ...] = ()

    def shares(self, weights: Floats) -> Floats:
        return np.asarray(np.bincount(self.labels - 1, weights, len(self.descriptions)) / weights.sum())
