"""A comma in a typed list parts two levels, or marks thousands or decimals."""

import pytest

import shortlist as sl
from shortlist.data.typed_lists import levels_in, lists_several


def price(*amounts):
    return sl.Attribute("price", tuple(f"${own:,}" for own in amounts), "numeric", amounts)


CHEAP, DEAR, WIDE = price(79, 279), price(1099, 1299), price(1, 12500)
EUROS = sl.Attribute("price", ("79,99 €", "100 €", "120 €", "129,99 €"), "numeric", (79.99, 100, 120, 129.99))
INCOME = sl.Attribute("price", ("under $25,000", "100", "200"))


@pytest.mark.parametrize(
    ("text", "attribute", "expected"),
    [
        ("79,129,179", CHEAP, ["79", "129", "179"]),
        ("$79,129,179", CHEAP, ["$79", "129", "179"]),
        ("100,500,900", CHEAP, ["100", "500", "900"]),
        ("1,299", CHEAP, ["1,299"]),
        ("$1,299", price(0, 1000), ["$1,299"]),
        ("9,000", CHEAP, ["9,000"]),
        ("$999,$1,299,$1,399.50", CHEAP, ["$999", "$1,299", "$1,399.50"]),
        ("1,125,1,175", DEAR, ["1,125", "1,175"]),
        ("999, 1,299, 1,399", WIDE, ["999", "1,299", "1,399"]),
        ('"1,299",5', WIDE, ["1,299", "5"]),
        ("under $25,000", INCOME, ["under $25,000"]),
        ("100,200", INCOME, ["100", "200"]),
        ("79,99", EUROS, ["79,99"]),
        ("79,99 €,129,99 €", EUROS, ["79,99 €", "129,99 €"]),
        ("89,90 €", EUROS, ["89,90 €"]),
        ("89,90, 99,5, 110", EUROS, ["89,90", "99,5", "110"]),
        ("100,120", EUROS, ["100", "120"]),
    ],
)
def test_a_flag_and_a_rule_read_a_list_alike(text, attribute, expected):
    assert levels_in(text, attribute) == expected
    (condition,) = sl.parse_rule(f"price IN {{{text}}}", [attribute]).conditions
    assert list(map(attribute.cell, condition.levels)) == list(map(attribute.cell, expected))


def test_what_fits_both_ways_is_refused():
    with pytest.raises(sl.ShortlistError, match=r"1,299 could be one number or 2\. Write 1299 or 1, 299"):
        levels_in("1,299", WIDE)
    with pytest.raises(sl.ShortlistError, match="1,299 could be"):
        sl.parse_rule("price IN {799,1,299}")


@pytest.mark.parametrize("text", ["89,99", "79,99,129,99"])
def test_a_comma_that_could_mark_decimals_is_refused(text):
    with pytest.raises(sl.ShortlistError, match="could mark decimals or part two levels"):
        levels_in(text, EUROS)
    with pytest.raises(sl.ShortlistError, match="could mark decimals or part two levels"):
        sl.parse_rule(f"price IN {{{text}}}", [EUROS])


@pytest.mark.parametrize("text", ["79,99", "129,179", "79, 129"])
def test_a_list_is_not_taken_for_one_number(text):
    fit = sl.Logit().fit(sl.example("choices").replace({"price": {299: 79}}))
    best = sl.optimize(fit, levels={"price": text}, rivals=sl.example("products"))
    assert best.products["price"][0] in map(int, text.split(","))
    with pytest.raises(sl.ShortlistError, match=r"several levels|expected AND"):
        sl.parse_rule(f"price = {text}", fit.attributes)


def test_a_decimal_comma_stays_one_where_the_levels_have_it():
    weight = sl.Attribute("weight", ("1,5", "8,25"), "numeric", (1.5, 8.25))
    assert sl.parse_rule("weight = 2,5", [weight]).conditions[0].levels == ("2.5",)
    assert lists_several("2,5, 3,5", weight)


@pytest.mark.parametrize(
    ("text", "expected"), [("$2,500, $3,500", ("$2,500", "$3,500")), ("149,179", ("149", "179")), ("2,000", ("2,000",))]
)
def test_without_attributes_the_writing_decides(text, expected):
    assert sl.parse_rule(f"price IN {{{text}}}").conditions[0].levels == expected
