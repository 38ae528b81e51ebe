"""Findings against known truth, on simulated studies of 50 to 1,000 people and 12 to 40 answers.

Run `python benchmarks/findings.py [PART ...] [--seed N]`. The parts are named in `PARTS`.
"""

import argparse
import sys
from dataclasses import replace
from functools import cache
from itertools import cycle, product
from pathlib import Path

import numpy as np
import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from known_findings import (
    ATTRIBUTES,
    ONE_POPULATION,
    SCREEN_GROUPS,
    TASTE_GROUPS,
    adjusted_rand_index,
    intervals_held,
    known_study,
    random_products,
)

import shortlist as sl
from shortlist.analysis.summaries.group_tastes import group_tastes
from shortlist.models.core.registry import MODELS, model_class

# People, and yes-or-no answers from each. Choices among four take 12.
SIZES = [(50, 40), (150, 12), (300, 32), (1000, 20)]
CHOICES = 12
TRUE_SCREENING, SLIPS = {"additive": 0, "additive with slips": 0, "mixed": 0.6, "doc": 1}, 0.08
# Over a hundred fits stop after their first round of sweeps, converged or not, which keeps the whole run to minutes.
AUTO = sl.Auto(max_sweeps=200)
SHORT_CHAINS = {"warmup": 100, "sweeps": 100, "max_sweeps": 100, "chains": 2}


@cache
def fitted(kind, people, answers, seed, choices=False):
    """Each study has a seed of its own, so that no two share their tastes."""
    seed = 1000 * seed + people + answers + sum(kind.encode())
    study = known_study(kind, people, answers, alternatives=4 if choices else None, seed=seed)
    return study, AUTO.fit(study.panel)


def show(title, table):
    table = table.reset_index()
    print(f"\n{title}\n\n| {' | '.join(map(str, table.columns))} |\n" + "|---" * table.shape[1] + "|")
    for row in table.itertuples(index=False):
        cells = ("" if pd.isna(cell) else f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)


def must_haves(unacceptable):
    """The only acceptable level of an attribute."""
    acceptable = ~unacceptable
    counts = acceptable.T.groupby(lambda label: label.split(":")[0]).transform("sum").T
    return acceptable & (counts == 1)


def requirements(seed):
    rows = []
    for kind in ("trade-offs", "half screen", "all screen"):
        for people, answers in SIZES:
            for repeat in range(1 if people == 1000 else 2):
                study, fit = fitted(kind, people, answers, 2 * seed + repeat)
                true = study.unacceptables()
                for name, truth in (("unacceptables", true), ("must_haves", must_haves(true))):
                    stated = fit.tables[name][truth.columns]
                    errors, claims = 100 * (stated.mean() - truth.mean()).abs(), truth.to_numpy()[stated >= 0.8]
                    rows.append((name, kind, people, answers, errors.mean(), errors.max(), len(claims), claims.sum()))
    table = pd.DataFrame(rows, columns=["finding", "study", "people", "answers", "mean", "worst", "claims", "right"])
    for name, part in table.groupby("finding", sort=False):
        part = part.groupby(["study", "people", "answers"], sort=False)
        part = part.agg({"mean": "mean", "worst": "max", "claims": "sum", "right": "sum"})
        part["right"] = 100 * part["right"] / part["claims"]
        show(f"{name}: error in the sample's share in points, and how many % of claims at 80% or more are right", part)


def segments(seed):
    rows = []
    for kind in TASTE_GROUPS | SCREEN_GROUPS:
        for people, answers, choices in [(50, 40, False), (150, 24, False), (300, 32, False), (300, CHOICES, True)]:
            study, fit = fitted(kind, people, answers, seed, choices)
            labels = fit.segments.labels
            size = f"{people} × {answers}{' choices' * choices}"
            rows.append((kind, size, adjusted_rand_index(labels, study.groups[:people])))
        again = replace(AUTO, seed=1).fit(study.panel).segments.labels
        rows.append((kind, "between seeds", adjusted_rand_index(labels, again)))
    table = pd.DataFrame(rows, columns=["groups", "size", "index"]).pivot_table("index", "groups", "size", sort=False)
    show("Adjusted Rand index with the planted groups", table)


def claimed(study):
    """The variables about whose groups the report would claim a difference."""
    variables = study.panel.sample.variables
    groups = {
        f"{name}: {label}": (own == label).to_numpy() for name, own in variables.items() for label in own.unique()
    }
    return {taste.group.split(":")[0] for taste in group_tastes(study.panel, groups)}


def groups(seed):
    rows = []
    for people, repeats in [(100, 4), (400, 4), (1000, 1)]:
        for repeat in range(repeats):
            study, fit = fitted("owners", people, 8, 4 * seed + repeat, choices=True)
            cells = np.repeat(random_products(ATTRIBUTES, 1, repeat).cells, 4, axis=0)
            cells[:, 0] = range(4)
            brands = sl.Profiles(ATTRIBUTES, cells)
            truth = pd.Series(study.chances(brands)[:, 0]).groupby(study.variables["owner"]).mean().to_numpy()
            found = sl.simulate(fit, brands, by="owner")[4::4]
            held = (found["share_low"] <= truth) & (truth <= found["share_high"])
            gaps = 100 * np.diff(truth)[0], 100 * np.diff(found["share"])[0]
            named = claimed(study)
            error = 100 * np.abs(found["share"] - truth).mean()
            rows.append((people, *gaps, error, 100 * held.mean(), 100 * ("owner" in named), 100 * ("region" in named)))
    columns = ["people", "true gap", "found gap", "error", "held %", "owner claimed %", "region claimed %"]
    show("A brand's share among its owners and others", pd.DataFrame(rows, columns=columns).groupby("people").mean())


def styles(seed):
    kinds = {"doc": 0.4, "additive": 0.3, "screened": 0.2, "random": 0.1}
    simulation = sl.synthesize(kinds, respondents=500, seed=5 + seed)
    fit = AUTO.fit(simulation.panel)
    show("Styles", pd.crosstab(pd.Series(simulation.people.kinds, name="true kind"), fit.rules["style"]))
    show("Their shares", fit.tables["styles"].set_index("style"))
    rows = []
    for number, (kind, answers, _) in enumerate(product(TRUE_SCREENING, (16, 32), range(4)), 1000 * (seed + 1)):
        shape = {"attributes": ATTRIBUTES, "answers": answers, "holdout": 0, "personal": True}
        study = sl.synthesize(kind.removesuffix(" with slips"), **shape, seed=number)
        slipped = study.truth ^ (np.random.default_rng(number).random(len(study.truth)) < SLIPS)
        found = AUTO.fit(replace(study.panel, chosen=slipped) if kind.endswith("slips") else study.panel).styles
        # An interval never quite reaches 0 or 1.
        held = found.low[0] - 0.01 <= TRUE_SCREENING[kind] <= found.high[0] + 0.01
        rows.append((kind, answers, 100 * TRUE_SCREENING[kind], 100 * found.shares[0], 100 * held))
    table = pd.DataFrame(rows, columns=["people", "answers", "true %", "estimated %", "% of intervals that hold"])
    show("The share who screen", table.groupby(["people", "answers"], sort=False).mean().round().astype(int))


def intervals(seed):
    rows = []
    for name in MODELS:
        choices = "consideration" not in model_class(name).accepts
        kinds = ("trade-offs", "screened", "additive") if choices else ("doc", "trade-offs", "mixed")
        model = AUTO if name == "auto" else sl.model(name, **SHORT_CHAINS if name.startswith("hb-") else {})
        # A study of choices gives fewer intervals, and is quicker to fit.
        sizes = [40, 40, 40, 100, 100, 100, 100, 300, 1000] * (3 if choices else 1)
        for number, (people, kind) in enumerate(zip(sizes, cycle(kinds)), 100 * seed):
            design = {"alternatives": 3, "none": number % 4 > 1} if choices else {}
            study = known_study(kind, people, CHOICES if choices else 24, personal=number % 2, seed=number, **design)
            held = intervals_held(model.fit(study.panel), study, number)
            rows += [(name, figure, 100 * own.mean()) for figure, own in held.items()]
    table = pd.DataFrame(rows, columns=["model", "figure", "held"]).pivot_table("held", "model", "figure", sort=False)
    show("How many % of 95% intervals hold the population's true figure", table.round().astype("Int64"))


def nulls(seed):
    rows = []
    for kind in [*ONE_POPULATION, "doc", "additive", "mixed", "noise", "all yes"]:
        cases = [(*size, False) for size in SIZES[: 4 if kind in ONE_POPULATION else 3]]
        for people, answers, choices in cases + [(300, CHOICES, True)] * (kind != "all yes"):
            study, fit = fitted(kind, people, answers, 2 * seed, choices)
            # Someone who guesses, or takes anything, rules nothing out.
            has_none = kind in ("noise", "all yes") and not choices
            rules_out = has_none and fit.requirements.unacceptable.mean(axis=0).max() >= 0.05
            found = fit.segments.labels.max() > 1, bool(claimed(study)), rules_out
            rows.append((kind, 1, *map(int, found), int(any(found))))
            if any(found):
                print(f"False finding: {kind}, {people} × {answers}, {found}", file=sys.stderr)
    columns = ["population", "studies", "segments", "group differences", "unacceptables", "any"]
    table = pd.DataFrame(rows, columns=columns).groupby("population", sort=False).sum()
    table.loc["all"] = table.sum()
    show("Null studies that show a finding", table)


PARTS = {part.__name__: part for part in (requirements, segments, groups, styles, intervals, nulls)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for name in arguments.parts:
        PARTS[name](arguments.seed)
