"""The market simulator: its accuracy on held-out profiles, and its speed.

python benchmarks/market.py [MODEL ...]
"""

import sys
import time
from collections.abc import Callable
from itertools import combinations
from pathlib import Path

import numpy as np

import shortlist as sl
from shortlist.market.simulator import reach
from shortlist.market.space import grid

DATA = Path(__file__).parents[2] / "shared" / "data" / "consideration" / "sim_rules.csv"


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def seconds(work: Callable[[], object]) -> str:
    start = time.perf_counter()
    work()
    return f"{time.perf_counter() - start:.2f} s"


def pooled_logit(data: sl.Panel, profiles: sl.Profiles) -> np.ndarray:
    """The peer: one logit for everybody, by statsmodels."""
    import statsmodels.api as sm

    calibration = data.calibration()
    shown = calibration.tasks.profiles.codes[calibration.tasks.row_profile]
    fitted = sm.Logit(calibration.chosen.astype(float), sm.add_constant(shown)).fit(disp=False)
    return fitted.predict(sm.add_constant(profiles.codes))


def accuracy(models: list[str]) -> None:
    """Mean absolute errors against what was observed: 32 held-out profiles, and all 4,960 lines of three of them."""
    data = sl.read(DATA)
    held = data.validation()
    profiles = held.tasks.profiles
    answers = np.zeros((data.n_people, len(profiles)), bool)
    answers[held.tasks.row_person, held.tasks.row_profile] = held.chosen
    lines = np.array(list(combinations(range(len(profiles)), 3)))
    observed, observed_reach = answers.mean(axis=0), answers[:, lines].any(axis=2).mean(axis=0)

    def errors(shares: np.ndarray, reaches: np.ndarray) -> list[str]:
        gaps = (np.abs(shares - observed), np.abs(reaches - observed_reach), reaches - observed_reach)
        return [f"{100 * gap.mean():.2f}" for gap in gaps]

    row("Model on sim_rules.csv", "Share error (points)", "Reach error", "Reach bias", "Observed share in interval")
    row(*["---"] * 5)
    for name in models:
        fit = sl.model(name).fit(data)
        shares = sl.simulate(fit, profiles)
        reaches = reach(fit, profiles, {str(line): line + 1 for line in lines})["reach"]
        inside = ((shares["low"] <= observed) & (observed <= shares["high"])).mean()
        row(name, *errors(shares["consideration"].to_numpy(), reaches.to_numpy()), f"{inside:.0%}")
    pooled = pooled_logit(data, profiles)
    row("pooled logit (statsmodels)", *errors(pooled, 1 - (1 - pooled[lines]).prod(axis=1)), "")


def speed(models: list[str]) -> None:
    data = sl.synthesize(respondents=1000, attributes=16, holdout=0).panel
    everything = grid(data.attributes)
    products = everything.take(np.random.default_rng(0).choice(len(everything), 1000, replace=False))
    row(
        "1,000 respondents, 16 binary attributes", "1,000 products", "value", "why-not", "Best 3-product line", "Proven"
    )
    row(*["---"] * 6)
    for name in models:
        row(name, *timings(sl.model(name).fit(data), products))


def timings(fit: sl.Fit, products: sl.Profiles) -> list[object]:
    few, found = products.take(slice(4)), []
    sl.simulate(fit, few)  # Loads the kernels.
    return [
        seconds(lambda: sl.simulate(fit, products)),
        seconds(lambda: sl.value(fit)),
        seconds(lambda: sl.why_not(fit, few)),
        seconds(lambda: found.append(sl.optimize(fit, 3))),
        "yes" if found[0].proven else "no",
    ]


if __name__ == "__main__":
    names = sys.argv[1:] or ["auto", "docmp"]
    if DATA.exists():
        accuracy(names)
        print()
    speed(names)
