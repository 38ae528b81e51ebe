"""Reading speed, beside pandas reading the same file into a frame that is not yet checked, typed or ordered.

Each case runs in a fresh process, after the imports, so that its peak memory is its own.
"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from shortlist.runtime.files import write_table

MEASURE = """
import json, sys, time
import pandas
from shortlist.readers.answers import read

path = sys.argv[1]
peer = pandas.read_parquet if path.endswith(".parquet") else pandas.read_csv
wall, cpu = time.perf_counter(), time.process_time()
(read if sys.argv[2] == "ours" else peer)(path)
wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
status = dict(line.split(":") for line in open("/proc/self/status")) if sys.platform == "linux" else {}
print(json.dumps([wall, cpu, int(status.get("VmHWM", "0").split()[0]) / 1024]))
"""
LEVELS = [("no", "yes"), ("small", "large"), ("Garmin", "Magellan"), ("4 oz", "7 oz")]


def consideration(people, profiles=60, attributes=16):
    """Everyone judges the same profiles."""
    rng = np.random.default_rng(0)
    profile = np.tile(np.arange(profiles), people)
    columns = {"respondent": np.repeat(np.arange(people), profiles) + 1, "profile": profile + 1}
    for attribute in range(attributes):
        codes = rng.integers(2, size=profiles)[profile]
        columns[f"a{attribute}"] = pd.Categorical.from_codes(codes, LEVELS[attribute % len(LEVELS)])
    return pd.DataFrame(columns).assign(considered=rng.integers(2, size=len(profile)), holdout=1 * (profile >= 45))


def choices(people, tasks=15, alternatives=4, attributes=6):
    """Everyone has tasks of their own."""
    rng = np.random.default_rng(0)
    task, alternative = np.divmod(np.arange(people * tasks * alternatives), alternatives)
    columns = {"respondent": task // tasks + 1, "task": task % tasks + 1, "alternative": alternative + 1}
    for attribute in range(attributes):
        labels = [f"level {level}" for level in range(5)]
        columns[f"a{attribute}"] = pd.Categorical.from_codes(rng.integers(5, size=len(task)), labels)
    return pd.DataFrame(columns).assign(
        chosen=1 * (rng.integers(alternatives, size=people * tasks)[task] == alternative)
    )


def measure(path, who):
    runs = [subprocess.check_output([sys.executable, "-c", MEASURE, path, who]) for _ in range(2)]
    return min(json.loads(run) for run in runs)


def main():
    cases = [
        ("consideration, 16 attributes", ".csv", lambda: consideration(333)),
        ("consideration, 16 attributes", ".csv", lambda: consideration(5_000)),
        ("consideration, 16 attributes", ".csv", lambda: consideration(50_000)),
        ("the same, rows shuffled", ".csv", lambda: consideration(50_000).sample(frac=1, random_state=0)),
        ("consideration, 16 attributes", ".parquet", lambda: consideration(50_000)),
        ("choices, 6 attributes", ".csv", lambda: choices(50_000)),
    ]
    print("| Table | Rows | File | `read`, s | CPU, s | Peak MB | pandas alone, s | pandas / `read` |")
    print("|---|--:|---|--:|--:|--:|--:|--:|")
    with TemporaryDirectory() as folder:
        for title, suffix, make in cases:
            table, path = make(), Path(folder, f"answers{suffix}")
            write_table(table, path, overwrite=True)
            (wall, cpu, memory), (peer, _, _) = measure(path, "ours"), measure(path, "peer")
            file = f"{path.stat().st_size / 1e6:.0f} MB {suffix}"
            figures = f"{wall:.3f} | {cpu:.3f} | {memory:.0f} | {peer:.3f} | {peer / wall:.2f}"
            print(f"| {title} | {len(table):,} | {file} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
