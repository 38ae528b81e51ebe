"""The settings that cross-validation tried."""

from dataclasses import dataclass
from typing import Any

from shortlist.runtime.arrays import Floats


@dataclass(frozen=True, eq=False)
class TuningRecord:
    """`scores` holds each measure for each of the `settings`. `method` says how answers were left out, if it varies."""

    settings: tuple[dict[str, Any], ...]
    scores: dict[str, Floats]
    chosen: int
    method: str = ""
