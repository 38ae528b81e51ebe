"""A level is matched one way, whether it is typed, in a rule or in a table."""

import pandas as pd
import pytest

from shortlist.data.attributes import Attribute
from shortlist.readers.products import read_products
from shortlist.rules.parser import parse_rule
from shortlist.runtime.errors import ShortlistError

DOLLARS = Attribute("x", ("$299", "$1,299"), "numeric", (299, 1299))
BARE = Attribute("x", ("299", "1299"), "numeric", (299, 1299))
EUROS = Attribute("x", ("999 €", "1.500 €"), "numeric", (999, 1500))
KILOS = Attribute("x", ("1,5 kg", "2,25 kg"), "numeric", (1.5, 2.25))
MEMORY = Attribute("x", ("512 MB", "2 GB"), "ordered")
SWITCH = Attribute("x", ("no", "yes"))


def ways(attribute, text):
    return [
        lambda: attribute.cell(text),
        lambda: attribute.cell(parse_rule(f'x = "{text}"', [attribute]).patterns[0].conditions[0].levels[0]),
        lambda: read_products(pd.DataFrame({"x": [text]}), (attribute,)).profiles.cells[0, 0],
    ]


@pytest.mark.parametrize(
    ("attribute", "text", "cell"),
    [
        (BARE, "$1,299", 1299),
        (DOLLARS, "1,299", 1299),
        (DOLLARS, "$1.1K", 1100),
        (DOLLARS, "free", 0),
        (EUROS, "1.299 €", 1299),
        (KILOS, "1,875 kg", 1.875),
        (KILOS, "1.125", 1.125),
        (MEMORY, "2gb", 1),
        (SWITCH, "TRUE", 1),
    ],
)
def test_a_level_means_the_same_everywhere(attribute, text, cell):
    assert [way() for way in ways(attribute, text)] == [cell] * 3


@pytest.mark.parametrize(("attribute", "text"), [(DOLLARS, "300 €"), (DOLLARS, "NA"), (MEMORY, "1 GB"), (SWITCH, "2")])
def test_what_is_no_level_is_refused_everywhere(attribute, text):
    for way in ways(attribute, text):
        with pytest.raises(ShortlistError):
            way()
