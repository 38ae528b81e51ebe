"""Runs a peer in a process of its own: NumPyro or GOSDT under PEER_PYTHON, bayesm under Rscript."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np

from shortlist.models.shared.coding import Coding

PROGRAMS = Path(__file__).parent / "peer_programs"
SHARED = Path(__file__).parents[2] / "shared" / "data"


def run_peer(name, **arrays):
    """The peer's arrays, with the whole process's time as `wall`. None if the peer is not installed."""
    [program] = PROGRAMS.glob(f"run_{name}.*")
    interpreter = shutil.which("Rscript") if program.suffix == ".R" else os.environ.get("PEER_PYTHON", sys.executable)
    if interpreter is None:
        return None
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for key, values in arrays.items():
            if program.suffix == ".R":
                np.savetxt(folder / f"{key}.txt", values, fmt="%.8g")
            else:
                np.save(folder / key, values)
        start = perf_counter()
        done = subprocess.run([interpreter, program], cwd=folder, capture_output=True, text=True, check=False)
        wall = perf_counter() - start
        if done.returncode:
            print(f"{name} did not run: {done.stderr.strip().splitlines()[-1:]}", file=sys.stderr)
            return None
        return {path.stem: np.loadtxt(path) for path in folder.glob("*.out")} | {"wall": wall}


def effects_coding(data):
    """The peers' coding: effects for text, and one standardised column for a number."""
    tables = []
    for attribute, cells in zip(data.attributes, data.tasks.profiles.cells[data.tasks.row_profile].T, strict=True):
        count = len(attribute.levels)
        if attribute.kind == "numeric":
            tables.append(((attribute.cells - np.nanmean(cells)) / np.nanstd(cells))[:, None])
        else:
            tables.append(np.vstack([np.eye(count - 1), -np.ones(count - 1)]))
    return Coding(tuple(attribute.cells for attribute in data.attributes), tuple(tables))


def run_logit_peer(name, data):
    """NumPyro's or bayesm's hierarchical logit on a panel: `means` (draws of the population's) and `seconds`."""
    tasks = data.tasks
    features = effects_coding(data).features(tasks.profiles)[tasks.row_profile]
    if name == "numpyro":
        return run_peer(name, features=features, person=tasks.row_person, chosen=data.chosen)
    options = features.reshape(len(tasks), -1, features.shape[1])
    picked = np.where(data.picked < 0, options.shape[1], data.picked - tasks.starts[:-1]) + 1
    options = np.pad(options, ((0, 0), (0, 1), (0, 0))) if tasks.has_none.any() else options[:, :, 1:]
    return run_peer(name, features=options.reshape(-1, options.shape[2]), person=tasks.person, picked=picked)
