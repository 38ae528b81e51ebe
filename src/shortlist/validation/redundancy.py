"""Attributes whose effects the answers cannot reveal: the constant and the collinear."""

import numpy as np

from shortlist.data.panel import Panel
from shortlist.data.profiles import Profiles
from shortlist.data.tasks import Tasks
from shortlist.runtime.arrays import Bools, Floats, Ints, starts_of
from shortlist.runtime.errors import listing

# Profiles are read in batches, and most designs have shown their full rank after the first.
_BATCH = 2048
_TOLERANCE = 1e-9


def redundancy_notes(panel: Panel) -> tuple[str, ...]:
    """A sentence for the constant attributes, and one for each group of collinear ones."""
    names = np.array([attribute.name for attribute in panel.attributes], dtype=object)
    profiles = panel.tasks.profiles
    shown, against = _contrasts(panel.tasks)
    owner = np.repeat(np.arange(len(names)), _widths(profiles))
    products = np.zeros((len(owner), len(owner)))
    expected_rank = sum(max(width - 1, 1) for width in _widths(profiles))
    for start in range(0, len(shown), _BATCH):
        batch = slice(start, start + _BATCH)
        differences = _columns(profiles.take(shown[batch])) - _columns(profiles.take(against[batch]))
        products += differences.T @ differences
        if len(shown) > _BATCH and _rank(products) >= expected_rank:
            break
    varies = np.bincount(owner, products.diagonal(), len(names)) > 0
    notes = [
        f"The attributes {listing(names[group], 30)} are collinear: the design cannot tell their effects apart."
        for group in _collinear_groups(products, owner, len(names))
    ]
    if not varies.all():
        notes.insert(0, f"Constant in the answers fitted, so no effect can be learned: {listing(names[~varies], 30)}.")
    return tuple(notes)


def _contrasts(tasks: Tasks) -> tuple[Ints, Ints]:
    """Pairs of profiles whose differences the answers speak to. Without none, only those within a task do."""
    if tasks.has_none.any():
        shown = np.flatnonzero(np.bincount(tasks.row_profile))
        return shown, np.full(len(shown), shown[0])
    return tasks.row_profile, tasks.row_profile[tasks.starts[tasks.row_task]]


def _widths(profiles: Profiles) -> list[int]:
    return [1 if attribute.kind == "numeric" else len(attribute.levels) for attribute in profiles.attributes]


def _columns(profiles: Profiles) -> Floats:
    """A column per number or level. An attribute that is not shown stands at its average."""
    starts = starts_of(np.array(_widths(profiles)))
    columns = np.empty((len(profiles), starts[-1]))
    for position, attribute in enumerate(profiles.attributes):
        cells = profiles.cells[:, position, None]
        if attribute.kind == "numeric":
            coded = np.where(np.isnan(cells), attribute.cells.mean(), cells)
        else:
            coded = np.where(np.isnan(cells), 1 / len(attribute.levels), cells == attribute.cells)
        columns[:, starts[position] : starts[position + 1]] = coded
    return columns


def _unit_diagonal(products: Floats) -> Floats:
    lengths = np.sqrt(np.where(products.diagonal() > 0, products.diagonal(), 1))
    return np.asarray(products / np.outer(lengths, lengths))


def _rank(products: Floats) -> int:
    return int((np.linalg.eigvalsh(_unit_diagonal(products)) > _TOLERANCE).sum())


def _null_projector(products: Floats) -> Floats:
    values, vectors = np.linalg.eigh(products)
    null = vectors[:, values <= _TOLERANCE]
    return np.asarray(null @ null.T)


def _collinear_groups(products: Floats, owner: Ints, n_attributes: int) -> list[Bools]:
    """Attributes linked by combinations of columns that never vary, beyond those within one attribute."""
    membership = owner[:, None] == np.arange(n_attributes)
    between = np.abs(_null_projector(_unit_diagonal(products))) > _TOLERANCE**0.5
    linked = (membership.T.astype(float) @ between @ membership > 0) | np.eye(n_attributes, dtype=bool)
    reach = np.unique(np.linalg.matrix_power(linked, n_attributes), axis=0)[::-1]
    return [group for group in reach if group.sum() > 1]
