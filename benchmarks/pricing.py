"""Pricing questions: how near they come to simulated people's true answers, and how long they take.

python benchmarks/pricing.py [truth] [budgets] [speed]
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import brentq

import shortlist as sl

KNOWN = Path(__file__).parents[2] / "shared" / "data" / "known"
LEVELS = {"brand": list("ABCD")} | {f"feature{number}": ["low", "mid", "high"] for number in range(1, 8)}
PRICES = [100, 150, 200, 250, 300]
COSTS = {name: {"mid": 8, "high": 20} for name in LEVELS if name != "brand"}
BASE_COST, TASKS, SHOWN = 40, 12, 4


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def random_products(count: int, random: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame({name: random.choice(levels, count) for name, levels in (LEVELS | {"price": PRICES}).items()})


def coded(products: pd.DataFrame) -> np.ndarray:
    dummies = [products[name] == level for name, levels in LEVELS.items() for level in levels[1:]]
    return np.column_stack([*dummies, products["price"].astype(float) / 100, np.ones(len(products))]).astype(float)


def draw_tastes(count: int, random: np.random.Generator) -> np.ndarray:
    means = np.r_[0.3, -0.2, 0.1, np.outer(np.linspace(1, 0.2, 7), [0.6, 1]).ravel()]
    features = means + 0.5 * random.normal(size=(count, len(means)))
    return np.column_stack([features, -1.6 * np.exp(0.3 * random.normal(size=count)), random.normal(0, 1, count)])


def true_shares(tastes: np.ndarray, products: pd.DataFrame) -> np.ndarray:
    odds = np.exp(tastes @ coded(products).T)
    return (odds / (1 + odds.sum(axis=1, keepdims=True))).mean(axis=0)


def answers(people: int, random: np.random.Generator) -> pd.DataFrame:
    """Each row is judged alone against none, and as one of a choice task with a none option."""
    table = random_products(people * TASKS * SHOWN, random)
    person, task, place = np.indices((people, TASKS, SHOWN)).reshape(3, -1)
    utility = (coded(table) * draw_tastes(people, random)[person]).sum(axis=1)
    noisy = np.column_stack([utility.reshape(-1, SHOWN), np.zeros(people * TASKS)])
    picks = (noisy + random.gumbel(size=noisy.shape)).argmax(axis=1).repeat(SHOWN)
    considered = utility + random.logistic(size=len(table)) > 0
    return table.assign(respondent=person, task=task, alternative=place, chosen=picks == place, considered=considered)


def choices(table: pd.DataFrame) -> sl.Panel:
    return sl.read(table.drop(columns="considered"), bad_tasks="none")


def truth(studies: int = 5, people: int = 300) -> None:
    """Each study has its own people and market. The truth is that of 100,000 people from the same population."""
    everyone, found = draw_tastes(100_000, np.random.default_rng(99)), {}
    for seed in range(studies):
        random = np.random.default_rng(seed)
        fit = sl.model("auto").fit(choices(answers(people, random)))
        market = random_products(4, random).assign(product=list("wxyz"), price=200.0, feature1="low", feature2="low")

        def shares(market: pd.DataFrame = market, **changes: object) -> np.ndarray:
            changed = market.copy()
            changed.loc[0, list(changes)] = list(changes.values())
            return true_shares(everyone, changed)

        def add(name: str, table: pd.DataFrame, columns: list[str], true: object) -> None:
            found.setdefault(name, []).extend(np.column_stack([table[columns].to_numpy(float), true]))

        now, curve = true_shares(everyone, market), sl.curve(fit, market, costs=COSTS, base_cost=BASE_COST)
        along = np.array([shares(price=price)[0] for price in curve.table["price"]])
        add("Share along the curve", curve.table, ["share", "share_low", "share_high"], along)
        slopes = 200 * (shares(price=201) - shares(price=199)) / 2 / now
        ends = ["elasticity", "elasticity_low", "elasticity_high"]
        add("Own elasticity", curve.table[curve.table["current"]], ends, slopes[:1])
        add("Cross elasticity", curve.cross[curve.cross["price"] == 200][:3], ends, slopes[1:])
        margins = curve.table["profit"] / curve.table["share"]
        add(
            "Best price",
            curve.best,
            ["price", "price_low", "price_high"],
            [curve.table["price"][(margins * along).argmax()]],
        )
        better = market.assign(feature1=["high", *market["feature1"][1:]], price=[230, 200, 200, 200])
        change = sl.scenario(fit, better, market).table[:4]
        add("Change in share", change, ["change", "low", "high"], true_shares(everyone, better) - now)
        features = [(name, level) for name in ("feature1", "feature2") for level in ("mid", "high")]
        worths = [
            brentq(lambda extra, own=dict([own]), now=now: shares(**own, price=200 + extra)[0] - now[0], 0, 200)
            for own in features
        ]
        columns = [f"willingness_to_pay{end}" for end in ("", "_low", "_high")]
        add("Willingness to pay", sl.value(fit, features, market=market, product="w"), columns, worths)
    row(f"{studies} studies of {people} people", "Figures", "Mean true size", "Mean error", "Truth in interval")
    row(*["---"] * 5)
    for name, rows in found.items():
        estimate, low, high, true = np.array(rows).T
        inside = (low <= true) & ~(true > high)
        row(name, len(true), f"{abs(true).mean():.3g}", f"{abs(estimate - true).mean():.2g}", f"{inside.mean():.0%}")


def budgets() -> None:
    true = pd.read_csv(KNOWN / "budget.truth.csv")["budget"]
    row("Model on budget.csv", "Coding", "Rule is a budget alone", "And within 100 of the truth")
    row(*["---"] * 4)
    read = partial(sl.read, KNOWN / "budget.csv", study=KNOWN / "budget.toml")
    codings = {coding: read(price_coding=coding) for coding in ("shown", "increment")}
    codings["plain column"] = sl.read(codings["shown"].to_frame())
    for name, coding in (("auto", "shown"), ("auto", "plain column"), ("docmp", "shown"), ("docmp", "increment")):
        data = codings[coding]
        learned = (
            sl.model(name).fit(data.without_holdout()).rules["rule"].str.extract(r"^price <= (\d+)$")[0].astype(float)
        )
        row(name, coding, f"{learned.notna().mean():.1%}", f"{((learned - true).abs() <= 100).mean():.1%}")


def timed(work: Callable[[], object]) -> tuple[object, str]:
    wall, cpu = time.perf_counter(), time.process_time()
    found = work()
    return found, f"{time.perf_counter() - wall:.2f} s ({time.process_time() - cpu:.2f} s)"


def speed(people: int = 1000) -> None:
    random = np.random.default_rng(0)
    table, market = answers(people, random), random_products(10, random)
    screening = sl.read(table.drop(columns=["task", "alternative", "chosen"]), repeats="keep")
    row(
        f"{people:,} people, 10 products: clock (CPU)",
        "First curve",
        "Next curve",
        "Line of 3 for profit",
        "Its profit",
    )
    row(*["---"] * 5)
    for name, kind, data in (("auto", "choices", choices(table)), ("docmp", "consideration", screening)):
        row(f"{name} on {kind}", *timings(sl.model(name).fit(data), market))


def timings(fit: sl.Fit, market: pd.DataFrame) -> list[str]:
    """The first question to a fit also learns its discrepancy, which the intervals need."""
    fit.predict(market.assign(task=1) if "choice" in fit.kinds else market)  # Loads the kernels.
    costs = {"costs": COSTS, "base_cost": BASE_COST}
    curves = [timed(lambda own=own: sl.curve(fit, market, own, points=25, **costs))[1] for own in "12"]
    sl.simulate(fit, market)
    best, seconds = timed(lambda: sl.optimize(fit, 3, "profit", rivals=market, **costs))
    return [*curves, seconds, f"{best.products['profit'].sum():.3f}"]


if __name__ == "__main__":
    for part in sys.argv[1:] or ["truth", *["budgets"] * KNOWN.exists(), "speed"]:
        {"truth": truth, "budgets": budgets, "speed": speed}[part]()
        print()
