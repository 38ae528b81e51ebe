"""Design quality and speed beside OApackage's D-optimal search, which must be importable by PEER_PYTHON."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from shortlist.design.efficiency import balance, d_efficiency
from shortlist.design.plan import design_study
from shortlist.design.separation import Patterns
from shortlist.jobs.init import init_study

CASES = [
    (32, [2] * 16),
    (30, [2] * 16),
    (24, [2] * 12),
    (18, [3] * 7 + [2]),
    (36, [3] * 6 + [2] * 6),
    (24, [5, 4, 4, 3, 3, 2, 2]),
    (40, [6, 5, 5, 4, 3, 3, 2, 2]),
]
CHOICE_CASES = [(20, 2, [3] * 8), (12, 4, [5, 4, 4, 3, 2, 2])]

PEER = """
import json, sys, time, numpy, oapackage
rows, levels = json.loads(sys.argv[1])
oapackage.seedfastrand(1)
start = time.process_time()
wanted = oapackage.arraydata_t(levels, rows, 0, len(levels))
found = oapackage.Doptimize(wanted, 100, [0, 0, 1], 0)  # The weights ask for main-effects D-efficiency.
print(json.dumps([time.process_time() - start, [numpy.array(design).tolist() for design in found.designs]]))
"""


def describe(levels):
    return " ".join(f"{count}^{levels.count(count)}" for count in dict.fromkeys(levels))


def ours(folder, levels, **sizes):
    path = folder / "study.toml"
    path.write_text("[attributes]\n" + "".join(f"a{n} = {list(range(count))}\n" for n, count in enumerate(levels)))
    start = time.process_time()
    design = design_study(path, **sizes).categories[""]
    return time.process_time() - start, design


def peer(rows, levels):
    command = [os.environ.get("PEER_PYTHON", sys.executable), "-c", PEER, json.dumps([rows, levels])]
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=120)
    if done.returncode:
        print(f"OApackage did not run: {done.stderr.strip().rpartition(chr(10))[2]}", file=sys.stderr)
        return None
    seconds, designs = json.loads(done.stdout.splitlines()[-1])
    return seconds, max(map(np.array, designs), key=lambda codes: d_efficiency(codes, np.array(levels)))


def report(rows, levels, tool, seconds, codes):
    counts = np.array(levels)
    measures = (d_efficiency(codes, counts), balance(codes, counts), Patterns(levels).share_told_apart(codes))
    print(
        f"| {rows} | {describe(levels)} | {tool} | {seconds:.2f} | " + " | ".join(f"{m:.1%}" for m in measures) + " |"
    )


def main(folder):
    print("| Template | Whole command, first run (s) | Second run (s) |\n|---|---|---|")
    for template in ("gps", "electronics"):
        command = [Path(sys.executable).with_name("shortlist"), "design", init_study(folder / template, template)]
        cold = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
        seconds = []
        for _ in range(2):
            start = time.perf_counter()
            subprocess.run([*command, "--out", folder / f"{template}.csv"], capture_output=True, check=True, env=cold)
            seconds.append(time.perf_counter() - start)
        print(f"| {template} | {seconds[0]:.2f} | {seconds[1]:.2f} |")

    ours(folder, [2, 3], calibration=5)  # Compiles the search.
    print("\n| Profiles | Levels | Tool | CPU s | D-efficiency | Balance | Patterns told apart |\n" + "|---" * 7 + "|")
    for rows, levels in CASES:
        seconds, design = ours(folder, levels, calibration=rows)
        report(rows, levels, "Shortlist", seconds, design.profiles.codes)
        # Its search did not finish on mixed levels.
        if set(levels) == {2} and (found := peer(rows, levels)):
            report(rows, levels, "OApackage, 100 restarts", *found)

    print("\n| Tasks | Levels | CPU s | D-efficiency | Best of 1,000 random designs |\n" + "|---" * 5 + "|")
    for tasks, size, levels in CHOICE_CASES:
        seconds, design = ours(folder, levels, choice_tasks=tasks, alternatives=size)
        drawn = np.random.default_rng(0).integers(levels, size=(1000, tasks * size, len(levels)))
        chance = max(d_efficiency(codes, np.array(levels), size) for codes in drawn)
        found = d_efficiency(design.profiles.codes[design.choices.ravel()], np.array(levels), size)
        print(f"| {tasks} × {size} | {describe(levels)} | {seconds:.2f} | {found:.1%} | {chance:.1%} |")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
