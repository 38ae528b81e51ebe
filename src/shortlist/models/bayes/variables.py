"""Respondent variables as regressors of the population's mean."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from shortlist.data.variables import MOST_GROUPS
from shortlist.runtime.arrays import Floats

# Fewer people than this say little about their group, and a variable that names individuals gives no column at all.
_SMALLEST_GROUP = 5
# Each adds to a sweep about as much as a latent factor does.
MOST_REGRESSORS = 40
# A number is held within this many standard deviations of its mean, so that a typing slip cannot steer the fit.
_FARTHEST = 3


@dataclass(frozen=True)
class Regressor:
    """Whether a variable has a `level`, or else a `power` of its standardised number. Either is then standardised."""

    variable: str
    level: str | None = None
    power: int = 1
    origin: float = 0.0
    unit: float = 1.0
    mean: float = 0.0
    sd: float = 1.0

    def of(self, variables: pd.DataFrame) -> Floats:
        """A blank or absent value counts as the mean."""
        if self.variable not in variables:
            return np.full(len(variables), np.nan)
        column = variables[self.variable].replace("", None)
        if self.level is None:
            numbers = pd.to_numeric(column, errors="coerce").to_numpy(float)
            values = np.clip((numbers - self.origin) / self.unit, -_FARTHEST, _FARTHEST) ** self.power
        else:
            values = np.where(column.isna(), np.nan, column.astype(str) == self.level)
        return np.asarray((values - self.mean) / self.sd)


def regressors_of(variables: pd.DataFrame) -> tuple[Regressor, ...]:
    found = []
    for name, column in variables.items():
        for plain in _candidates(str(name), column.replace("", None).dropna()):
            if (sd := np.nanstd(values := plain.of(variables))) > 0:
                found.append(replace(plain, mean=float(np.nanmean(values)), sd=float(sd)))
    return tuple(found[:MOST_REGRESSORS])


def _candidates(name: str, given: "pd.Series[str]") -> list[Regressor]:
    numbers = pd.to_numeric(given, errors="coerce")
    if numbers.nunique() > MOST_GROUPS and np.isfinite(numbers).all():
        return [Regressor(name, None, power, float(numbers.mean()), float(numbers.std())) for power in (1, 2)]
    sizes = given.astype(str).value_counts().sort_index().sort_values(ascending=False, kind="stable")
    # Of two levels, one says it all. Of more, none serves as the base, so that the prior treats all alike.
    levels = sizes[sizes >= _SMALLEST_GROUP].index[: 1 if len(sizes) == 2 else MOST_GROUPS]
    return [Regressor(name, level) for level in levels]


def design_matrix(regressors: tuple[Regressor, ...], variables: pd.DataFrame) -> Floats:
    """A column of ones, then the regressors."""
    return np.nan_to_num(np.column_stack([np.ones(len(variables)), *(own.of(variables) for own in regressors)]))
