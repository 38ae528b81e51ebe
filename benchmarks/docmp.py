"""DOCMP and LAD-DOC: the exact solver beside HiGHS, held-out scores beside GOSDT's, and large inputs."""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from peers import SHARED
from scipy.optimize import milp

import shortlist as sl
from shortlist.data.tasks import Tasks
from shortlist.models.core.evaluation import validate
from shortlist.models.doc.search import Search, Setting
from shortlist.models.shared.objective import TIE_BREAKING, row_costs

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from pattern_oracles import listed_patterns, mixed_integer_programme, pruned


def timed(work, clock=time.perf_counter):
    start = clock()
    result = work()
    return result, clock() - start


def exact_against_highs(people=100):
    """In processor time. Ours runs from the answers to the printed rule; HiGHS is timed on the pruned model alone."""
    data = sl.read(SHARED / "consideration" / "sim_rules.csv").calibration()
    matches = listed_patterns(data.tasks.profiles, 4)[0][:, data.tasks.row_profile[:32]]
    considered, costs = data.chosen.reshape(-1, 32), row_costs(data, TIE_BREAKING).reshape(-1, 32)
    compared = np.flatnonzero(considered.any(axis=1))[:people]
    models = [pruned(matches, considered[person]) for person in compared]
    print("| γc | Exact, ms a respondent | HiGHS | Ratio | Equal objectives |\n" + "|---" * 5 + "|")
    for penalty in 2.0, 3.0:

        def solve(penalty=penalty):
            return Search(data, 0, False, TIE_BREAKING).solve(Setting(4, penalty, exact=True), node_budget=10**7)

        ours, seconds = min((timed(solve, time.process_time) for _ in range(3)), key=lambda run: run[1])
        programmes = [mixed_integer_programme(m, costs[p], penalty, 1) for m, p in zip(models, compared, strict=True)]
        theirs, highs = timed(lambda programmes=programmes: [milp(**p).fun for p in programmes], time.process_time)
        equal = np.isclose(-ours.values[compared], theirs, rtol=0, atol=2e-6).sum()
        each, peer = 1e3 * seconds / data.n_people, 1e3 * highs / len(compared)
        print(f"| {penalty:g} | {each:.3f} | {peer:.1f} | {peer / each:.0f} | {equal} of {len(compared)} |", flush=True)


def held_out_scores():
    peers = pd.read_csv(SHARED / "peers.csv").query("peer == 'gosdt'").set_index("file")["hit_rate"]
    print(
        "\n| File | Model | Hit rate | GOSDT's, as recorded | Log loss | Mean probability | Observed | Tuned fit, s |"
    )
    print("|---" * 8 + "|")
    for path in sorted(SHARED.glob("consideration/*.csv")):
        data = sl.read(path)
        for model in sl.DOCMP(), sl.LADDOC():
            result, seconds = timed(lambda model=model, data=data: validate(model, data)[0])
            print(
                f"| {path.stem} | {model.name} | {result.scores['hit_rate']:.1%} | {peers[path.stem]:.1%} "
                f"| {result.scores['log_loss']:.3f} | {result.probabilities.mean():.1%} "
                f"| {result.scored.chosen.mean():.1%} | {seconds:.2f} |",
                flush=True,
            )


def large_inputs():
    print("\n| Work | Seconds | Processor seconds |\n|---|---|---|")

    def row(label, work):
        (result, wall), processor = timed(lambda: timed(work), time.process_time)
        print(f"| {label} | {wall:.2f} | {processor:.2f} |", flush=True)
        return result

    for people, attributes, answers in (10_000, 16, 32), (100_000, 16, 32), (1_000, (7,) * 20, 100):
        data = sl.synthesize(respondents=people, attributes=attributes, answers=answers, holdout=0).panel
        label = f"Tuned `docmp`, {people:,} respondents × {answers} profiles, {len(data.attributes)} attributes"
        fit = row(label, lambda data=data: sl.DOCMP().fit(data))
    products = sl.Profiles.from_codes(fit.attributes, np.random.default_rng(0).integers(7, size=(1_000, 20)))
    row("Predict 1,000 products × 1,000 respondents", lambda: fit.probabilities(Tasks.grid(products, np.arange(1_000))))


if __name__ == "__main__":
    sl.DOCMP().fit(sl.synthesize(respondents=20).panel)
    exact_against_highs()
    held_out_scores()
    large_inputs()
