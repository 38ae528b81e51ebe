import itertools

import numpy as np

from shortlist.data.attributes import Attribute
from shortlist.data.panel import Panel, Sample, numbered
from shortlist.data.profiles import Profiles
from shortlist.data.tasks import Tasks
from shortlist.validation.redundancy import redundancy_notes

A, B, C = np.array(list(itertools.product(range(3), range(3), range(2)))).T


def profiles_of(numeric=(), **columns):
    attributes = []
    for name, codes in columns.items():
        values = tuple(1e6 * level for level in range(max(codes.max() + 1, 2)))
        settings = {"kind": "numeric", "values": values} if name in numeric else {}
        attributes.append(Attribute(name, tuple(map(str, values)), **settings))
    return Profiles.from_codes(tuple(attributes), np.column_stack(list(columns.values())))


def notes_on(numeric=(), **columns):
    profiles = profiles_of(numeric, **columns)
    return redundancy_notes(Panel.from_grid(profiles, np.zeros((1, len(profiles)), bool)))


def test_a_factorial_design_needs_no_note():
    assert notes_on(["b"], a=A, b=B, c=C) == ()


def test_a_constant_attribute_is_named():
    (note,) = notes_on(a=A, flat=0 * A)
    assert "Constant" in note and "'flat'" in note and "'a'" not in note


def test_each_collinear_group_is_named_apart():
    first, second = notes_on(a=A, b=B, c=C, nested=A // 2, twin=1 - C)
    assert "'a', 'nested' are collinear" in first
    assert "'c', 'twin' are collinear" in second


def test_a_number_that_is_the_sum_of_two_others_is_collinear_with_both():
    (note,) = notes_on(["a", "b", "total"], a=A, b=B, c=C, total=A + B)
    assert "'a', 'b', 'total' are collinear" in note


def test_one_late_profile_that_breaks_the_tie_is_found():
    codes = np.arange(5000) % 2
    assert notes_on(a=codes, b=codes)
    assert not notes_on(a=codes, b=np.append(codes[:-1], 0))


def test_an_attribute_that_never_differs_within_a_forced_choice_is_constant():
    profiles = profiles_of(a=A, c=C)
    pairs = len(profiles) // 2
    rows = np.arange(len(profiles))
    tasks = Tasks("choice", profiles, rows, np.arange(pairs + 1) * 2, np.zeros(pairs, int), np.zeros(pairs, bool))
    (note,) = redundancy_notes(Panel(Sample.of(numbered(1)), tasks, C == 0, np.zeros(pairs, bool), numbered(pairs)))
    assert "Constant" in note and "'a'" in note and "'c'" not in note
