"""Effective samples per second beside NumPyro and bayesm, each on its own model, and `auto` against their times.

Linux only: samplers are compared on one core. The whole commands may use every core. Takes about six minutes.
"""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
from arviz_stats.base import array_stats
from peers import SHARED, effects_coding, run_logit_peer

import shortlist as sl
from shortlist.models.bayes.population import Prior
from shortlist.models.bayes.sampler import HierarchySampler
from shortlist.models.bayes.screens.space import screen_space
from shortlist.models.bayes.structure import Structure
from shortlist.models.shared.coding import Column

CASES = [("consideration/sim_rules", "numpyro"), ("consideration/sim_rules", "bayesm"), ("choices/camera", "bayesm")]


@contextmanager
def one_core():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    yield
    os.sched_setaffinity(0, cores)


def ours(data, peer, warmup=300, sweeps=2000):
    """One chain of our sampler under the peer's coding and priors, warm-up included in the time."""
    coding, rng, start = effects_coding(data), np.random.default_rng(0), perf_counter()
    ones = np.ones(coding.width)
    # The peers' priors on the mean are N(0, 2) and about N(0, 10). bayesm's covariance is inverse Wishart.
    width, freedom = (2, 0.0) if peer == "numpyro" else (10, coding.width + 3.0)
    prior = Prior(0 * ones, width * ones, ones, ones, np.full(coding.width, -1), 1, freedom)
    columns = (Column("", "effect"),) * coding.width
    sampler = HierarchySampler.of(
        Structure(data.attributes, coding, columns, screen_space(data.attributes, 1)), data, prior
    )
    _, kept = sampler.run(sampler.start(rng), rng, warmup, sweeps, sweeps)
    return {"means": kept["effects"][0].T, "seconds": perf_counter() - start}


def rate(run):
    return array_stats.ess(run["means"].T[:, None], chain_axis=1, draw_axis=2, method="bulk").min() / run["seconds"]


def command_seconds(path):
    """The second run, since the first may compile."""
    with TemporaryDirectory() as scratch:
        for name in ("first", "second"):
            start = perf_counter()
            command = [Path(sys.executable).with_name("shortlist"), "analyze", path, "--out", Path(scratch, name)]
            subprocess.run(command, check=True, capture_output=True)
        return perf_counter() - start


def main():
    print("| File | Peer | Peer's ESS/s | Ours | Ratio | Gap in means (SDs) | Peer's fit | Our `analyze` |")
    print("|---" * 8 + "|")
    for name, peer in CASES:
        path = SHARED / f"{name}.csv"
        data = sl.read(path).calibration()
        with one_core():
            theirs = run_logit_peer(peer, data)
            ours(data, peer, 1, 1)
            own = ours(data, peer)
        if theirs:
            gap = np.max(np.abs(own["means"].mean(axis=0) - theirs["means"].mean(axis=0)) / own["means"].std(axis=0))
            seconds = (run_logit_peer(peer, data) if peer == "numpyro" else theirs)["seconds"]
            print(
                f"| {path.stem} | {peer} | {rate(theirs):.1f} | {rate(own):.0f} | {rate(own) / rate(theirs):.0f} "
                f"| {gap:.2f} | {seconds:.1f} s | {command_seconds(path):.1f} s |",
                flush=True,
            )


if __name__ == "__main__":
    main()
