"""Which parts of the hierarchical model a fit has, and how they see a profile."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from shortlist.data.attributes import Attribute
from shortlist.data.panel import Panel
from shortlist.data.profiles import Profiles
from shortlist.data.tasks import TaskKind, Tasks
from shortlist.models.hierarchy.compensatory import CompensatoryLink
from shortlist.models.hierarchy.link import Link
from shortlist.models.hierarchy.screen_prior import Layout
from shortlist.models.hierarchy.screen_space import Bands, ScreenSpace
from shortlist.models.shared.coding import Coding, Column, Role
from shortlist.runtime.arrays import Bools, Floats, starts_of


@dataclass(frozen=True, eq=False)
class Structure:
    """`columns` are a person's parameters: the coding's, then any others.

    A `joint` fit has the coding's columns twice, for choices and then for consideration answers, and one screen.
    """

    attributes: tuple[Attribute, ...]
    coding: Coding
    columns: tuple[Column, ...]
    joint: bool = False
    q: float | None = None
    bands: Bands | None = None
    space: ScreenSpace | None = None
    conjunctions: int = 0

    def with_columns(self, *roles: Role) -> "Structure":
        return replace(self, columns=self.columns + tuple(Column(role, role) for role in roles))

    def with_screen(self, conjunctions: int, pattern_size: float, joint: bool) -> "Structure":
        bands = Bands.of(self.attributes)
        second = [replace(column, label=f"consideration {column.label}") for column in self.columns if joint]
        return replace(
            self,
            columns=(*self.columns, *second),
            joint=joint,
            bands=bands,
            space=ScreenSpace.of(self.attributes, bands, pattern_size),
            conjunctions=conjunctions,
        ).with_columns("penalty")

    def q_compensatory(self, q: float) -> "Structure":
        widths = [table.shape[1] for table in self.coding.tables]
        lone = [c for c in self.columns if c.role in ("effect", "heavy") and widths[c.attribute] == 1]
        sizes = [replace(c, role="step", label=f"size of {c.label}") if c in lone else c for c in self.columns]
        return replace(self, columns=(*sizes, *(replace(column, role="sign") for column in lone)), q=q)

    @cached_property
    def is_sign(self) -> Bools:
        return np.array([column.role == "sign" for column in self.columns])

    def saved(self) -> dict[str, Any]:
        return asdict(self) | {"attributes": self.attributes}

    @classmethod
    def from_saved(cls, saved: dict[str, Any]) -> "Structure":
        parts = {"coding": Coding, "bands": Bands, "space": ScreenSpace}
        built = {name: part(**saved[name]) for name, part in parts.items() if saved[name]}
        built["columns"] = tuple(Column(**column) for column in saved["columns"])
        return cls(**saved | built)

    @property
    def is_screen_only(self) -> bool:
        return self.bands is not None and self.coding.width == 1

    @property
    def n_features(self) -> int:
        return self.coding.width * (1 + self.joint)

    @cached_property
    def link(self) -> Link:
        if self.q is None:
            return Link(self.columns, self.n_features)
        most = max(len(knots) for knots in self.coding.knots)
        worths = np.zeros((most, self.n_features))
        for index, (attribute, knots) in enumerate(zip(self.attributes, self.coding.knots, strict=True)):
            cells = np.resize(np.clip(knots, *attribute.cells[[0, -1]]), most)
            worths[:, self.coding.span(index)] = self.coding.attribute_features(index, cells)
        return CompensatoryLink(self.columns, self.n_features, worths, self.q)

    @cached_property
    def layout(self) -> Layout | None:
        return Layout.of(self.space, self.conjunctions) if self.space else None

    def features(self, profiles: Profiles, kind: TaskKind) -> Floats:
        own = self.coding.features(profiles)
        if not self.joint:
            return own
        return np.hstack([own, 0 * own] if kind == "choice" else [0 * own, own])

    def evidence(self, data: Panel) -> tuple[Panel, Floats]:
        """All the answers that the model learns from as one panel, and the features of its profiles."""
        features = self.features(data.tasks.profiles, data.kind)
        if not (self.joint and data.screening):
            return data, features
        return merged(data), np.vstack([features, self.features(data.screening.tasks.profiles, "consideration")])


def merged(data: Panel) -> Panel:
    """Each person's choices followed by their consideration answers, if there are any."""
    if data.screening is None:
        return data
    first, second = data.tasks, data.screening.tasks
    both = Tasks(
        "choice",
        Profiles(data.attributes, np.vstack([first.profiles.cells, second.profiles.cells])),
        np.r_[first.row_profile, second.row_profile + len(first.profiles)],
        starts_of(np.r_[np.diff(first.starts), np.diff(second.starts)]),
        np.r_[first.person, second.person],
        np.r_[first.has_none, second.has_none],
    )
    order = np.argsort(both.person, kind="stable")
    chosen = np.r_[data.chosen, data.screening.chosen][both.rows_of(order)]
    task_ids = np.r_[data.task_ids, data.screening.task_ids][order]
    return Panel(data.sample, both.take(order), chosen, np.zeros(len(order), bool), task_ids)
