"""Adaptive against fixed questions on simulated people, and the time to choose a question.

Run `python benchmarks/adaptive.py [PEOPLE]`. GOSDT runs beside ours if PEER_PYTHON has it.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
from peers import run_peer

import shortlist as sl
from shortlist.data.tasks import Tasks
from shortlist.design.adaptive import Interviewer
from shortlist.synthetic.panels import simulate_answers, synthesize

EARLIER, NEW_PROFILES = 300, 500


def interview(interviewer, people, person, questions, rng):
    """The profiles asked, the answers, and the seconds that each choice took."""
    attributes = people.attributes
    asked, answers, seconds = sl.Profiles(attributes, np.empty((0, len(attributes)))), np.empty(0, bool), []
    for _ in range(questions):
        start = perf_counter()
        profile = interviewer.next_profile(asked, answers, person)
        seconds.append(perf_counter() - start)
        asked = sl.Profiles(attributes, np.vstack([asked.cells, profile.cells]))
        answers = np.append(answers, people.answer(Tasks.grid(profile, np.array([person])), rng))
    return asked, answers, seconds


def fixed_design(levels):
    """The 32 profiles that `shortlist design` gives."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "study.toml")
        lines = [f"a{number} = {json.dumps(list('pqrstuv'[:count]))}" for number, count in enumerate(levels)]
        path.write_text("\n".join(["[attributes]", *lines]))
        design = sl.design_study(path, calibration=32, validation=0).categories[""]
    return design.profiles.take(design.calibration[0])


def study(rules, count, levels):
    """The prior comes from the first people's answers, and the rest are interviewed."""
    # 32 profiles are too few for a design on many levels, so there each person gets random ones.
    if max(levels) == 2:
        profiles = fixed_design(levels)
        people = sl.draw_people(profiles.attributes, EARLIER + count, rules, seed=11)
        simulation = simulate_answers(people, Tasks.grid(profiles, np.arange(len(people))))
    else:
        simulation = synthesize(rules, respondents=EARLIER + count, attributes=levels, holdout=0, personal=True)
    panel, people, rng = simulation.panel, simulation.people, np.random.default_rng(0)
    earlier = np.arange(panel.n_people) < EARLIER
    prior = sl.HBDOC(warmup=150, sweeps=150, max_sweeps=150).fit(panel.take_people(earlier))
    interviewer = Interviewer(panel.attributes, prior=prior)
    new = sl.Profiles.from_codes(panel.attributes, rng.integers(levels, size=(NEW_PROFILES, len(levels))))
    truth = people.truth(Tasks.grid(new, np.flatnonzero(~earlier))).reshape(count, -1)

    later = panel.take_people(~earlier)
    fixed = prior.update(later).probabilities(Tasks.grid(new, np.arange(count))).reshape(count, -1)
    verdicts, seconds = {"32 fixed": fixed > 0.5, "20 adaptive": [], "32 adaptive": []}, []
    for person in np.flatnonzero(~earlier):
        asked, answers, took = interview(interviewer, people, int(person), 32, rng)
        seconds += took
        for first in (20, 32):
            verdicts[f"{first} adaptive"].append(
                interviewer.predict(asked.take(slice(first)), answers[:first], new) > 0.5
            )
    if max(levels) == 2:
        shown = later.tasks.profiles.codes[later.tasks.row_profile].reshape(count, 32, -1)
        if tree := run_peer("gosdt", shown=shown, answers=later.chosen.reshape(count, 32), new=new.codes):
            verdicts["GOSDT, 32 fixed"] = tree["verdicts"]
    errors = {name: (np.array(verdict) != truth).mean(axis=1) for name, verdict in verdicts.items()}
    return errors, np.array(seconds[1:]) * 1000


def main(count):
    columns = ["32 fixed", "20 adaptive", "32 adaptive", "GOSDT, 32 fixed"]
    print(f"| People | {' | '.join(columns)} | ms a question (median, 99th percentile) |\n{'|---' * 6}|")
    for name, rules, size, levels in (
        ("DOC, 16 × 2 levels", "doc", count, (2,) * 16),
        ("additive, 16 × 2 levels", "additive", count // 2, (2,) * 16),
        ("DOC, 20 × 7 levels", "doc", count // 5, (7,) * 20),
    ):
        errors, times = study(rules, size, levels)
        cells = [f"{errors[c].mean():.1%} ± {errors[c].std() / size**0.5:.1%}" if c in errors else "" for c in columns]
        print(
            f"| {size} {name} | {' | '.join(cells)} | {np.median(times):.0f}, {np.quantile(times, 0.99):.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
