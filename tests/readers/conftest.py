import json
import re

import numpy as np
import pandas as pd
import pytest

from shortlist.data.frames import long_table
from shortlist.readers.answers import read
from shortlist.runtime.errors import ShortlistError


def _levels(rng, count):
    return {
        "brand": rng.choice(["Acme", "Café", "None"], count),
        "memory": rng.choice(["8 MB", "16 MB"], count),
        "wifi": rng.choice(["no", "yes"], count),
        "price": rng.choice([99.5, 299, 1299], count),
    }


def _utility(rng, table):
    taste = rng.normal(size=table["respondent"].max() + 1)[table["respondent"]]
    return taste + (table["wifi"] == "yes") - table["price"] / 1000 + rng.normal(size=len(table))


@pytest.fixture
def considered():
    """30 people judge the same 16 profiles."""
    rng = np.random.default_rng(1)
    design = pd.DataFrame({"profile": range(1, 17)} | _levels(rng, 16))
    table = pd.DataFrame({"respondent": range(1, 31)}).merge(design, how="cross")
    return table.assign(considered=1 * (_utility(rng, table) > 0), holdout=1 * (table["profile"] > 12))


@pytest.fixture
def choices():
    """30 people each choose from 8 triples of their own."""
    rng = np.random.default_rng(2)
    ids = pd.MultiIndex.from_product(
        [range(1, 31), range(1, 9), range(1, 4)], names=["respondent", "task", "alternative"]
    )
    table = ids.to_frame(index=False).assign(**_levels(rng, len(ids)))
    utility = _utility(rng, table)
    return table.assign(chosen=1 * (utility == utility.groupby(table.index // 3).transform("max")))


@pytest.fixture
def saved(tmp_path):
    def save(content, name="answers.csv", **settings):
        path = tmp_path / name
        if isinstance(content, pd.DataFrame):
            content.to_csv(path, index=False, **settings)
        else:
            path.write_bytes(content.encode(**settings) if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def follow():
    """Read a table that is refused, then again with one of the refusal's remedies, as it is printed."""

    def attempt(source, cause, remedy=0, fill=None, **options):
        with pytest.raises(ShortlistError, match=cause) as refusal:
            read(source, **options)
        message = str(refusal.value)
        assert not re.search(r"(?<!\S)--[a-z]", message)
        for placeholder, text in (fill or {}).items():
            message = message.replace(placeholder, text)
        keywords = list(re.finditer(r'\b([a-z_]+)=(?=["\[{])', message))
        for keyword in (keywords[position] for position in np.atleast_1d(remedy)):
            value = json.JSONDecoder().raw_decode(message, keyword.end())[0]
            options[keyword[1]] = options.get("columns", {}) | value if isinstance(value, dict) else value
        return read(source, **options)

    return attempt


@pytest.fixture
def assert_same():
    def compare(panel, other):
        assert panel.attributes == other.attributes
        np.testing.assert_array_equal(panel.tasks.profiles.cells, other.tasks.profiles.cells)
        pd.testing.assert_frame_equal(long_table(panel), long_table(other))

    return compare
