"""Which parts of the hierarchical model a fit has, their priors, and how they see a profile."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from shortlist.data.attributes import Attribute
from shortlist.data.interactions import Pair
from shortlist.data.panel import Panel
from shortlist.data.profiles import Profiles
from shortlist.data.second_answers import joined, unfolded
from shortlist.data.tasks import TaskKind
from shortlist.models.bayes.answers import LAPSE, PENALTY
from shortlist.models.bayes.compensatory import Compensation
from shortlist.models.bayes.link import HEAVY, PLAIN, POSITIVE, PROBABILITY, UNUSED, Link
from shortlist.models.bayes.pairs import Pairs
from shortlist.models.bayes.population import FACTOR_SCALE, Prior
from shortlist.models.bayes.screens.space import ScreenSpace, screen_space
from shortlist.models.bayes.variables import Regressor
from shortlist.models.shared.coding import Coding, Column, Role
from shortlist.models.shared.levels import LevelGrid
from shortlist.runtime.arrays import Floats, Ints, starts_of


class _Part(NamedTuple):
    """How a parameter enters the likelihood, and its prior: the centre and scale of its mean, and its spread's scale.

    A partworth has a coefficient of its own. Any other parameter goes to `place`.
    """

    shape: int
    centre: float
    mean_scale: float
    spread_scale: float
    place: int | None = None


# In logits, on columns of about unit variance. Partworths' scales are only where learning starts.
_PARTS: dict[Role, _Part] = {
    "constant": _Part(PLAIN, 0, 3, 2),
    "effect": _Part(PLAIN, 0, 0.7, 0.4),
    "heavy": _Part(HEAVY, 0, 0.7, 0.4),
    "bend": _Part(PLAIN, 0, 0.2, 0.1),
    "pair": _Part(PLAIN, 0, 0.15, 0.1),
    "step": _Part(POSITIVE, -0.5, 1.5, 1),
    "size": _Part(POSITIVE, -0.5, 1.5, 1),
    "penalty": _Part(POSITIVE, 6, 1, 0.7, PENALTY),
    "scale": _Part(UNUSED, 0, 0.3, 0.4, 0),
    # A few dozen answers cannot tell one person's tails or rate of lapses, so people hardly differ in these two.
    "tail": _Part(UNUSED, 0, 2, 0.02, 0),
    "lapse": _Part(PROBABILITY, -4.5, 1, 0.02, LAPSE),
}
_LEARNED_SCALES = ("effect", "heavy", "bend")
# These all but stay out of the factors. With them in, chains took several times as long to agree, and predicted
# calibration answers no better.
_APART, _NEGLIGIBLE = ("bend", "pair", "scale", "tail", "lapse"), 0.001
# How closely a mean that the user fixed is held.
_PINNED = 0.05


@dataclass(frozen=True, eq=False)
class Structure:
    """`columns` are a person's parameters: the coding's, the `interactions`', then any others.

    A screen has up to `conjunctions`. A `joint` fit has the first two kinds of column twice, for choices and then
    for consideration answers, and one screen.
    """

    attributes: tuple[Attribute, ...]
    coding: Coding
    columns: tuple[Column, ...]
    space: ScreenSpace
    conjunctions: int = 0
    joint: bool = False
    q: float | None = None
    regressors: tuple[Regressor, ...] = ()
    interactions: tuple[Pair, ...] = ()

    def saved(self) -> dict[str, Any]:
        """In plain values and arrays, which are part of the saved format."""
        return asdict(self) | {
            "attributes": self.attributes,
            "space": self.space._asdict() if self.conjunctions else None,
        }

    @classmethod
    def from_saved(cls, saved: dict[str, Any]) -> "Structure":
        built: dict[str, Any] = {
            "coding": Coding(**saved["coding"]),
            "columns": tuple(Column(**column) for column in saved["columns"]),
            "space": ScreenSpace(**saved["space"]) if saved["space"] else screen_space(saved["attributes"], 1.0),
            "regressors": tuple(Regressor(**regressor) for regressor in saved["regressors"]),
            "interactions": tuple(map(tuple, saved["interactions"])),
        }
        return cls(**saved | built)

    def with_columns(self, *roles: Role) -> "Structure":
        return replace(self, columns=self.columns + tuple(Column(role, role) for role in roles))

    def q_compensatory(self, q: float) -> "Structure":
        """An attribute with one column cannot pass through zero, so its size and its sign are sampled apart."""
        widths = [table.shape[1] for table in self.coding.tables]
        columns = (
            replace(column, role="size", label=f"size of {column.label}")
            if column.role in ("effect", "heavy") and widths[column.attribute] == 1
            else column
            for column in self.columns
        )
        return replace(self, columns=tuple(columns), q=q)

    @cached_property
    def levels(self) -> LevelGrid:
        return LevelGrid.reported(self.attributes)

    @cached_property
    def bands(self) -> LevelGrid:
        """As the screens were cut when they were fitted."""
        return LevelGrid.cut(self.attributes, np.diff(self.space.band_starts).tolist())

    @property
    def has_partworths(self) -> bool:
        return self.coding.width > 1 or not self.conjunctions

    @cached_property
    def pairs(self) -> Pairs:
        return Pairs(self.coding, self.columns, self.interactions)

    @property
    def width(self) -> int:
        """The number of features for one kind of answer."""
        return int(self.pairs.starts[-1])

    @property
    def n_features(self) -> int:
        return self.width * (1 + self.joint)

    @cached_property
    def link(self) -> Link:
        roles = [column.role for column in self.columns]
        parts, width = [_PARTS[role] for role in roles], self.n_features + 2
        return Link(
            np.array([part.shape for part in parts]),
            np.array([index if part.place is None else part.place % width for index, part in enumerate(parts)]),
            np.array([part.place is None for part in parts]),
            roles.index("scale") if "scale" in roles else -1,
            roles.index("tail") if "tail" in roles else -1,
        )

    @cached_property
    def signed(self) -> Ints:
        return np.flatnonzero([column.role == "size" for column in self.columns])

    @cached_property
    def compensation(self) -> Compensation:
        if self.q is None:
            return Compensation(np.zeros(1, np.int64), np.zeros((0, 0)), 1.0)
        most = max(len(knots) for knots in self.coding.knots)
        worths = np.zeros((most, self.n_features))
        for index, (attribute, knots) in enumerate(zip(self.attributes, self.coding.knots, strict=True)):
            cells = np.resize(np.clip(knots, *attribute.cells[[0, -1]]), most)
            worths[:, self.coding.span(index)] = self.coding.attribute_features(index, cells)
        widths = np.array([table.shape[1] for table in self.coding.tables if table.size], np.int64)
        return Compensation(1 + starts_of(widths), worths, float(self.q) ** 0.5)

    def prior(self, width: float = 1.0, full: bool = False, penalty: float | None = None) -> Prior:
        """`full` asks for the inverse Wishart, and `penalty` fixes the population's typical one."""
        roles = [column.role for column in self.columns]
        centre, mean_scale, spread_scale = np.array([_PARTS[role][1:4] for role in roles], float).T.copy()
        mean_scale, spread_scale = width * mean_scale, width * spread_scale
        if penalty is not None:
            centre[roles.index("penalty")], mean_scale[roles.index("penalty")] = penalty, _PINNED
        group = np.array([_LEARNED_SCALES.index(role) if role in _LEARNED_SCALES else -1 for role in roles])
        # Each interaction learns its own scales, and so shrinks to nothing if it is none.
        group += [(1 + len(_LEARNED_SCALES) + own.attribute) * (own.role == "pair") for own in self.columns]
        loading_scale = spread_scale * np.where(np.isin(roles, _APART), _NEGLIGIBLE, FACTOR_SCALE)
        observed, freedom = 1 + len(self.regressors), (len(roles) + 3.0) * full
        return Prior(centre, mean_scale, spread_scale, loading_scale, group, observed, freedom)

    def features(self, profiles: Profiles, kind: TaskKind) -> Floats:
        own = self.pairs.extended(self.coding.features(profiles))
        if not self.joint:
            return own
        return np.hstack([own, 0 * own] if kind == "choice" else [0 * own, own])

    def evidence(self, data: Panel) -> tuple[Panel, Floats]:
        """All the answers that the model learns from as one panel, and the features of its profiles."""
        own = unfolded(data)
        features = self.features(own.tasks.profiles, data.kind)
        if not (self.joint and data.screening):
            return own, features
        considered = self.features(data.screening.tasks.profiles, "consideration")
        return joined([own, data.screening]), np.vstack([features, considered])


def merged(data: Panel) -> Panel:
    """Each person's choices followed by their consideration answers, if there are any."""
    return data if data.screening is None else joined([data, data.screening])
