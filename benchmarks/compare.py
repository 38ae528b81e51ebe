"""How long `compare` takes with the paper's twelve models, and the additive programme beside HiGHS.

Usage: python benchmarks/compare.py [FILE]
"""

import sys
from time import perf_counter

import numpy as np
from scipy.optimize import linprog

import shortlist as sl
from shortlist.analysis.comparison import DEFAULT_MODELS
from shortlist.models.core.evaluation import validate


def timed(work, *arguments, **settings):
    start = perf_counter()
    result = work(*arguments, **settings)
    return result, perf_counter() - start


def solve_by_highs(data, penalty):
    profiles = data.tasks.profiles
    levels = [np.eye(len(a.levels))[codes] for a, codes in zip(profiles.attributes, profiles.codes.T, strict=True)]
    features = np.column_stack([np.ones(len(profiles)), -np.ones(len(profiles)), *levels])
    signed = features[data.tasks.row_profile] * (2 * data.chosen[:, None] - 1)
    for rows in np.split(signed, data.row_starts[1:-1]):
        costs = np.repeat([0, penalty, 1], [2, rows.shape[1] - 2, len(rows)])
        linprog(costs, -np.hstack([rows, np.eye(len(rows))]), -np.ones(len(rows)))


def main(path="../shared/data/consideration/sim_rules.csv"):
    data = sl.read(path)
    sl.compare(data.take_people(np.arange(data.n_people) < 5), max_sweeps=4)  # Compiles the kernels.
    print("| Model | Seconds | Hit rate | Log loss |\n|---|---:|---:|---:|")
    for name in DEFAULT_MODELS["consideration"]:
        (result, _), seconds = timed(validate, sl.model(name), data)
        print(f"| {name} | {seconds:.1f} | {result.scores['hit_rate']:.1%} | {result.scores['log_loss']:.3f} |")
    print(f"| `compare`, all twelve | {timed(sl.compare, data)[1]:.1f} | | |")

    calibration = data.calibration()
    ours, theirs = (
        timed(sl.MLAdditive().solutions, [(1.0, 0.0)], calibration)[1],
        timed(solve_by_highs, calibration, 1.0)[1],
    )
    print("\n| Additive programme | Milliseconds a respondent |\n|---|---:|")
    for solver, seconds in (("Shortlist", ours), ("HiGHS, through SciPy", theirs)):
        print(f"| {solver} | {1000 * seconds / data.n_people:.3f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
