import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shortlist.data.attributes import Attribute
from shortlist.data.profiles import Profiles
from shortlist.rules.orders import AspectOrder, AttributeOrder
from shortlist.rules.parser import parse_order, parse_rule
from shortlist.rules.screens import EVERYTHING, NOTHING, AnyOf, AtLeast, Condition, Pattern
from shortlist.runtime.errors import ShortlistError

GPS = (
    Attribute("display", ("color", "black and white")),
    Attribute("brand", ("Garmin", "Magellan", "Tony's")),
    Attribute("price", ("$249", "$299", "$1,349"), "numeric", (249, 299, 1349)),
    Attribute("size (cm)", ("Not Large", "large"), "ordered"),
)
GRID = Profiles.from_codes(GPS, np.indices((2, 3, 3, 2)).reshape(4, -1).T)

PIECES = [
    *"()(){}[],=<>!\"'“”’\\ \n",
    *[
        "AND",
        " AND ",
        " or ",
        "NOT ",
        " IN ",
        "in",
        "AT LEAST 2 OF ",
        "EVERYTHING",
        "nothing",
        "<=",
        "!=",
        "\u0131",
        "İN",
    ],
    *["a", "$299", "4.5", "1,299", "brand", "Garmin", "price", "brand = Garmin", "price > 3", "black and white"],
]
tricky = st.lists(st.sampled_from(PIECES), max_size=4).map("".join)
labels = st.text(max_size=6) | tricky
conditions = st.builds(
    Condition, labels, st.sampled_from(["=", "!=", "<=", ">=", "<", ">"]), st.tuples(labels)
) | st.builds(Condition, labels, st.sampled_from(["IN", "NOT IN"]), st.lists(labels, max_size=3).map(tuple))
some_conditions = st.lists(conditions, max_size=3).map(tuple)
rules = st.builds(AnyOf, st.lists(st.builds(Pattern, some_conditions), max_size=3).map(tuple)) | st.builds(
    AtLeast, st.integers(0, 4), some_conditions
)


@settings(max_examples=300)
@given(rules)
def test_a_rule_parses_back_whatever_its_labels_hold(rule):
    assert parse_rule(str(rule)) == rule


@settings(max_examples=200)
@given(st.lists(labels, min_size=2, max_size=3, unique=True), st.lists(labels, min_size=2, max_size=4, unique=True))
def test_a_rule_parses_back_against_its_attributes(names, levels):
    attributes = [Attribute(name, tuple(levels)) for name in names]
    single = tuple(Condition(name, "=", (level,)) for name in names for level in levels)
    for rule in AnyOf((Pattern(single), Pattern((Condition(names[0], "IN", tuple(levels)),)))), AtLeast(2, single):
        assert parse_rule(str(rule), attributes) == rule


@given(
    st.builds(AttributeOrder, st.lists(labels, min_size=1, max_size=4).map(tuple))
    | st.builds(AspectOrder, st.lists(conditions, min_size=1, max_size=3).map(tuple))
)
def test_an_order_parses_back(order):
    assert parse_order(str(order)) == order


@settings(max_examples=500)
@given(st.text() | st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_is_read_or_refused(text):
    for parse in parse_rule, parse_order:
        for attributes in None, GPS:
            with contextlib.suppress(ShortlistError):
                value = parse(text, attributes)
                assert parse(str(value)) == value


def test_the_documented_forms_print_as_they_read():
    for text in (
        "(display = color AND price <= 299) OR (brand IN {Garmin, Magellan} AND size != large)",
        "AT LEAST 2 OF (price <= $299, weight < 4.5, brand NOT IN {A, B})",
        'style = "black AND white"',
    ):
        assert str(parse_rule(text)) == text
    assert (parse_rule("everything"), parse_rule(" Nothing ")) == (EVERYTHING, NOTHING)
    assert parse_order("price>ram > hard disk") == AttributeOrder(("price", "ram", "hard disk"))


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("  DISPLAY=Color   and\nBrand == garmin ", "display = color AND brand = Garmin"),
        ("brand = “magellan” Or brand = ‘Tony’s’", '(brand = Magellan) OR (brand = "Tony\'s")'),
        ("brand in ('Garmin', tony’s)", 'brand IN {Garmin, "Tony\'s"}'),
        ("display = Black and  White and price ≤ 299", 'display = "black and white" AND price <= $299'),
        ("price < $1,349", 'price < "$1,349"'),
        ("price >= $275.50", "price >= 275.5"),
        ("Size (cm) = not large", '"size (cm)" = "Not Large"'),
        ("not(brand not in [Garmin])", "brand IN {Garmin}"),
        ("((((brand <> Garmin))))", "brand != Garmin"),
    ],
)
def test_typed_rules_give_the_clean_rule(typed, clean):
    assert str(parse_rule(typed, GPS)) == clean


ATOMS = {text: parse_rule(text, GPS).matches(GRID) for text in ("display = color", "brand != Garmin", "price <= 299")}


def _combined(inner):
    parts = st.lists(inner, min_size=2, max_size=3)

    def joined(word, test):
        return parts.map(lambda some: (f"({word.join(t for t, _ in some)})", test([m for _, m in some], axis=0)))

    def counted(count, some):
        return f"at least {count} of ({', '.join(t for t, _ in some)})", sum(m.astype(int) for _, m in some) >= count

    negated = inner.map(lambda part: (f"not {part[0]}", ~part[1]))
    return joined(" and ", np.all) | joined(" or ", np.any) | negated | st.builds(counted, st.integers(0, 4), parts)


@settings(max_examples=150)
@given(st.recursive(st.sampled_from(list(ATOMS.items())), _combined, max_leaves=6))
def test_nested_brackets_and_negations_keep_their_meaning(formula):
    text, expected = formula
    assert (parse_rule(text, GPS).matches(GRID) == expected).all()


def test_and_binds_tighter_than_or():
    assert str(parse_rule("a = 1 or b = 2 and c = 3")) == "(a = 1) OR (b = 2 AND c = 3)"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected an attribute"),
        ("brand", "expected =, !="),
        ("brand =", "its end: expected a level"),
        ("(brand = Garmin", "closing bracket"),
        ("brand = Garmin)", "character 15"),
        ("brand IN {Garmin", "a comma or }"),
        ("at least 2 (brand = Garmin)", "expected OF"),
        ("colour = red", "no attribute 'colour'"),
        ("brand = Sony", "no level 'Sony'"),
        ("price <= cheap", "no level 'cheap'"),
        ("brand <= Garmin", "have no order"),
        pytest.param("(" * 100_000, "nests more than", id="brackets"),
        pytest.param("not " * 100_000, "nests more than", id="negations"),
        pytest.param("x" * 1_000_001, "characters at most", id="long"),
        pytest.param(" and ".join(["(brand = Garmin or price < 3)"] * 40), "Multiplied out", id="product"),
        pytest.param(f"price < 3 or at least 30 of ({', '.join(['price < 3'] * 60)})", "Multiplied out", id="subsets"),
    ],
)
def test_a_bad_rule_is_refused_with_the_cause(text, message):
    with pytest.raises(ShortlistError, match=message):
        parse_rule(text, GPS)


def test_a_level_that_differs_only_in_case_must_be_typed_exactly():
    attributes = [Attribute("grade", ("Aa", "AA"))]
    assert str(parse_rule("grade = AA", attributes)) == "grade = AA"
    with pytest.raises(ShortlistError, match=r"no level 'aa'. Use one of 'Aa', 'AA'"):
        parse_rule("grade = aa", attributes)


def test_orders_rank_by_the_first_difference():
    profiles = Profiles(
        GPS, np.array([[0, 0, 299, 0], [1, 0, 249, 0], [0, 1, 275, 0], [0, 2, 199, 0], [1, 1, 299, 0.0]])
    )
    merits = {"price": np.array([2, 1, 0]), "display": np.array([1, 0])}
    assert parse_order("price > display").standing(profiles, merits).tolist() == [1, 3, 2, 4, 0]
    assert parse_order("(display = color) > (price <= 275)").standing(profiles).tolist() == [2, 1, 3, 3, 0]
    with pytest.raises(ShortlistError, match="which levels of 'brand'"):
        parse_order("brand").standing(profiles, merits)
