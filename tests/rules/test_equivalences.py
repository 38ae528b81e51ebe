"""Simplification, and footnote 1 of Hauser et al. (2010), checked on every possible profile."""

from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shortlist.data.attributes import Attribute
from shortlist.data.profiles import Profiles
from shortlist.rules.parser import parse_rule
from shortlist.rules.screens import AnyOf, AtLeast, Condition, Pattern
from shortlist.rules.simplify import simplest

ATTRIBUTES = (
    Attribute("a", ("x", "y")),
    Attribute("b", ("x", "y", "z")),
    Attribute("c", ("low", "mid", "high"), "ordered"),
    Attribute("d", ("1", "2", "3", "4"), "numeric", (1, 2, 3, 4)),
)
GRID = Profiles.from_codes(ATTRIBUTES, np.indices((2, 3, 3, 4)).reshape(4, -1).T)


def acceptable(attribute, least=0):
    levels = st.lists(st.sampled_from(attribute.levels), unique=True, min_size=least)
    return levels.map(lambda some: Condition(attribute.name, "IN", tuple(some)))


acceptabilities = st.tuples(*map(acceptable, ATTRIBUTES))
conditions = st.lists(st.one_of([acceptable(attribute, 1) for attribute in ATTRIBUTES]), min_size=1, max_size=3)
disjunctions = st.lists(conditions.map(lambda some: Pattern(tuple(some))), max_size=5).map(lambda p: AnyOf(tuple(p)))


def same(first, second):
    return (first.matches(GRID) == second.matches(GRID)).all()


def aspect_patterns(conditions):
    """The conjunction of conditions as patterns of single aspects."""
    aspects = [[Condition(c.attribute, "=", (level,)) for level in c.levels] for c in conditions]
    return [Pattern(picked) for picked in product(*aspects)]


@given(acceptabilities)
def test_disjunctive_rules_are_subset_rules_and_doc_rules_of_size_one(conditions):
    disjunctive = np.any([condition.matches(GRID) for condition in conditions], axis=0)
    doc = AnyOf(tuple(pattern for condition in conditions for pattern in aspect_patterns([condition])))
    assert (AtLeast(1, conditions).matches(GRID) == disjunctive).all()
    assert (doc.matches(GRID) == disjunctive).all()


@given(acceptabilities)
def test_conjunctive_rules_are_subset_rules_of_full_size_and_doc_rules(conditions):
    conjunctive = np.all([condition.matches(GRID) for condition in conditions], axis=0)
    assert (AtLeast(len(ATTRIBUTES), conditions).matches(GRID) == conjunctive).all()
    assert (AnyOf(tuple(aspect_patterns(conditions))).matches(GRID) == conjunctive).all()


@given(acceptabilities, st.integers(1, 4))
def test_every_subset_rule_is_a_doc_rule_of_its_size(conditions, size):
    patterns = [pattern for subset in combinations(conditions, size) for pattern in aspect_patterns(subset)]
    assert same(AtLeast(size, conditions), AnyOf(tuple(patterns)))


def test_some_doc_rules_are_no_subset_rule():
    attributes = tuple(Attribute(name, ("x", "y")) for name in "abcd")
    grid = Profiles.from_codes(attributes, np.indices((2,) * 4).reshape(4, -1).T)
    doc = parse_rule("(a = x AND b = x) OR (c = x AND d = x)").matches(grid)
    for levels in product([(), ("x",), ("y",), ("x", "y")], repeat=4):
        conditions = tuple(Condition(name, "IN", own) for name, own in zip("abcd", levels, strict=True))
        assert all((AtLeast(size, conditions).matches(grid) != doc).any() for size in range(1, 5))


@settings(max_examples=300)
@given(disjunctions, st.randoms(use_true_random=False))
def test_the_simplest_rule_is_equivalent_canonical_and_has_nothing_to_spare(rule, random):
    simple = simplest(rule, ATTRIBUTES)
    assert same(simple, rule)
    assert simplest(simple, ATTRIBUTES) == simple
    shuffled = [Pattern(p.conditions[::-1]) for p in random.sample(rule.patterns, len(rule.patterns))]
    assert simplest(AnyOf(tuple(shuffled)), ATTRIBUTES) == simple
    for pattern in simple.patterns:
        others = tuple(other for other in simple.patterns if other != pattern)
        assert not same(AnyOf(others), rule)
        for dropped in pattern.conditions:
            wider = Pattern(tuple(c for c in pattern.conditions if c.attribute != dropped.attribute))
            assert not same(AnyOf((*others, wider)), rule)


@given(acceptabilities, st.integers(0, 5))
def test_the_simplest_subset_rule_is_equivalent(conditions, count):
    assert same(simplest(AtLeast(count, conditions), ATTRIBUTES), AtLeast(count, conditions))


@pytest.mark.parametrize(
    ("rule", "simple"),
    [
        ("(a = x AND b = x) OR (a = x AND NOT b = x)", "a = x"),
        ("b != x AND b != y", "b = z"),
        ("a = x OR (a = x AND b = y)", "a = x"),
        ("a = x OR (a = y AND b = y)", "(a = x) OR (b = y)"),
        ("(b = x AND a = y) OR (b = y AND a = y)", "a = y AND b != z"),
        ("c != high AND d > 1 AND d < 4", "c <= mid AND d >= 2 AND d <= 3"),
        ("d <= 1 OR d >= 4", "(d >= 4) OR (d <= 1)"),
        ("a = x AND a = y", "NOTHING"),
        ("a = x OR a = y", "EVERYTHING"),
        ("AT LEAST 3 OF (b IN {x, y}, a IN {x, y}, a = x, c = mid)", "AT LEAST 2 OF (a = x, b != z, c = mid)"),
    ],
)
def test_simplifications(rule, simple):
    assert str(simplest(parse_rule(rule), ATTRIBUTES)) == simple
