"""A client report's counts of people as a linear system, and the small counts that it pins down.

The unknowns are how many people have each rule, region and segment. The reader knows what each label means, and which
regions make up a zone, but not which of many possible rules anyone has.
"""

from functools import cache
from itertools import combinations, product
from unittest.mock import patch

import numpy as np
import pandas as pd
from known_rules import known_evaluation
from scipy.optimize import LinearConstraint, linprog, milp

from shortlist.analysis.findings import Findings
from shortlist.analysis.summaries.inclusion import pattern_inclusion, rule_inclusion
from shortlist.report import analysis
from shortlist.report.blocks import Figures

ASPECTS = (
    ("brand = Acme", "brand = Bolt", "brand != Core"),
    ("screen = color", "screen = mono"),
    ("price <= 100", "price <= 200"),
    ("case = hard",),
)
SINGLES = [aspect for own in ASPECTS for aspect in own]
WAYS = [" AND ".join(filter(None, own)) for own in product(*(("", *own) for own in ASPECTS))][1:]
PAIRS = [f"({a}) OR ({b})" for first, second in combinations(ASPECTS, 2) for a in first for b in second]
RULES = ["EVERYTHING", "NOTHING", *WAYS, *PAIRS]
ZONES = {"north": "upper", "east": "upper", "isles": "upper", "south": "lower", "west": "lower"}
NUMBERS = ["None", "One", "Two", "Three", "Four"]
CELLS = pd.DataFrame(product(range(len(RULES)), ZONES, "12"), columns=["rule", "region", "segment"])
CELLS["zone"] = CELLS["region"].map(ZONES)


def study(seed):
    """The cell of each respondent. A few rules are common, and some rules and regions are rare."""
    rng = np.random.default_rng(seed)
    simple = np.flatnonzero([rule.count("AND") < 2 for rule in RULES])
    sizes = [*rng.integers(10, rng.choice([25, 60]), rng.integers(2, 7)), *rng.integers(1, 8, rng.integers(0, 6))]
    rules = rng.choice(simple, len(sizes), replace=False).repeat(sizes)
    regions = rng.choice(len(ZONES), len(rules), p=rng.dirichlet([6, 6, 1, 6, 2]))
    segments = (rules == rules[0]) ^ (rng.random(len(rules)) < rng.choice([0.05, 0.3, 0.5]))
    return (rules * len(ZONES) + regions) * 2 + segments


def client_report(people):
    cells = CELLS.iloc[people]
    variables = {name: cells[name].to_numpy(object) for name in ("region", "zone", "segment")}
    evaluation = known_evaluation([RULES[rule] for rule in cells["rule"]], variables=variables)
    with patch.multiple(analysis, _FOR_PRODUCTS=(), _FOR_ANALYST=()):
        return analysis.build_report(evaluation, client=True)


@cache
def _anyone():
    """What the report's labels mean, as one person with each possible rule."""
    found = Findings(known_evaluation(RULES))
    weights = found.weights, found.screening
    ways = pattern_inclusion(found.fit.screens, found.fit.attributes, *weights)
    return found, ways, rule_inclusion(found.rule_words, *weights)


def _group(name, label, listed):
    return (~CELLS[name].isin(listed) if label == "All others" else CELLS[name] == label).to_numpy()


def _shares(block):
    """Each figure's row and column, with the cells that it counts and those that it is a share of."""
    (found, ways, rules), title, frame = _anyone(), block.title, block.frame
    labels, everyone = frame.iloc[:, 0].tolist(), np.ones(len(CELLS), bool)

    def users(items, label):
        return everyone if label.startswith("(All") else items.users([label])[0][CELLS["rule"]]

    items = found.attributes if "ttribute" in title else found.aspects
    for row, label in enumerate(labels):
        if title.startswith("Must-haves and"):
            yield row, "Must-have", found.requirements.must_have[CELLS["rule"], row] > 0.5, everyone
            yield row, "Unacceptable", found.requirements.unacceptable[CELLS["rule"], row] > 0.5, everyone
        elif title.startswith(("Attributes in", "First-order", "The commonest")):
            own = ways if "ways in" in title else rules if "whole" in title else items
            yield row, "Share" if "Share" in frame else "value", users(own, label), everyone
        elif title.startswith("Second-order"):
            yield from ((row, column, users(items, column), users(items, label)) for column in frame.columns[1:])
        elif title.startswith("How many"):
            used = np.bincount(items.person, minlength=len(RULES))
            counts = found.fit.screens.n_patterns if "ways in" in title else used
            yield row, "value", counts[CELLS["rule"]] == NUMBERS.index(label), everyone
        elif title.startswith("By ") and not label.startswith("(All"):
            yield row, "Share", (group := _group(title[3:], label, labels)), everyone
            yield from ((row, own, users(items, own[1:-1]), group) for own in frame if own.startswith("“"))
        elif title.startswith("Who is in"):
            name, listed = label.split(": ")[0], [own.split(": ")[1] for own in labels]
            for column in frame.columns[1:]:
                yield row, column, _group(name, listed[row], listed), _group("segment", column[-1], "")


def published(page, counts):
    """The sets of cells that its exact figures count, with their names. Each is checked against the true `counts`."""
    rows, names = [], []
    for block in (block for section in page.sections for block in section.blocks if isinstance(block, Figures)):
        for row, column, who, among in _shares(block):
            if (row, column) not in block.marks and not np.isnan(share := block.frame[column].iloc[row]):
                assert abs(counts @ (who & among) - share * (counts @ among)) < 1e-6, (block.title, row, column)
                # A share and its base are both taken as known, which gives the reader more than the page may.
                rows += [who & among, among]
                names += [
                    f"{block.title}: {block.frame.iloc[row, 0]} (row {row}), {column}{part}" for part in ("", " (base)")
                ]
    return np.array([np.ones(len(CELLS)), *rows], float), ["everyone", *names]


def pinned(page, people):
    """A count of 1 to 9 people that a sum of multiples of the figures gives, with that sum. None if there is none."""
    counts = np.bincount(people, minlength=len(CELLS))
    rows, names = published(page, counts)
    rows, first = np.unique(rows, axis=0, return_index=True)
    rows, merged = np.unique(rows, axis=1, return_inverse=True)
    counts = np.bincount(merged.ravel(), counts)
    # Counts are never negative, so the figures can show that some cells are empty.
    size = len(counts)
    scaled = np.hstack([rows, rows, -(rows @ counts)[:, None]])
    bounds = [(0, 1)] * size + [(0, None)] * (size + 1)
    room = linprog(np.r_[-np.ones(size), np.zeros(size + 1)], A_eq=scaled, b_eq=np.zeros(len(rows)), bounds=bounds)
    rows, counts = rows[:, (is_open := room.x[:size] > 0.5)], counts[is_open]
    # The cells of the count are 1 and the others 0, and that is a combination of the rows.
    size, free = len(counts), np.full(len(rows), np.inf)
    combined = LinearConstraint(np.hstack([rows.T, -np.eye(size)]), 0, 0)
    few = LinearConstraint(np.r_[np.zeros(len(rows)), counts], 1, 9)
    found = milp(
        np.zeros(len(rows) + size),
        constraints=[combined, few],
        integrality=np.r_[np.zeros(len(rows)), np.ones(size)],
        bounds=(np.r_[-free, np.zeros(size)], np.r_[free, counts < 10]),
    )
    if found.x is None:
        return None
    cells = found.x[len(rows) :].round()
    both = linprog(np.ones(2 * len(rows)), A_eq=np.hstack([rows.T, -rows.T]), b_eq=cells).x.reshape(2, -1)
    terms = {names[at]: round(float(times), 2) for at, times in zip(first, both[0] - both[1], strict=True)}
    return int(cells @ counts), {name: times for name, times in terms.items() if times}
