import numpy as np
import pytest

from shortlist.data.attributes import Attribute
from shortlist.data.profiles import Profiles
from shortlist.models.shared.levels import LevelGrid

BRAND = Attribute("brand", tuple("ABCDE"))


def price(count):
    return Attribute(
        "price", tuple(str(10 * step) for step in range(count)), "numeric", tuple(range(0, 10 * count, 10))
    )


@pytest.mark.parametrize("count", [1, 3, 4, 10, 101])
def test_bands_are_even_runs_that_go_by_their_highest_level_and_never_join_names(count):
    grid, bands = LevelGrid.banded((BRAND, price(count)), 4), min(count, 4)
    assert grid.starts.tolist() == [0, 5, 5 + bands]
    assert grid.bands[1].tolist() == (np.arange(count) * bands // count).tolist()
    assert grid.named[1].tolist() == [np.flatnonzero(grid.bands[1] == band).max() for band in range(bands)]


def test_reported_numbers_include_both_ends():
    assert LevelGrid.reported((price(101),), 3).labels == ["price: 0", "price: 500", "price: 1000"]


def test_an_untested_number_lies_between_bands_and_a_blank_in_none():
    grid = LevelGrid.banded((BRAND, price(4)), 2)
    profiles = Profiles(grid.attributes, np.array([[0, 5], [1, 12.5], [4, 900], [np.nan, np.nan]]))
    assert grid.codes(profiles).tolist() == [[0, 5], [1, 6], [4, 6], [7, 7]]
    np.testing.assert_array_equal(grid.positions(profiles), [[0, 5], [1, 5.25], [4, 6], [np.nan, np.nan]])
