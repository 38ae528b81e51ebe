"""Exact lexicographic orders beside brute force, and held-out scores of the choice rules."""

import time
from itertools import permutations

import numpy as np
from peers import SHARED

import shortlist as sl
from shortlist.models.choice.lexicographic import OrderSearch
from shortlist.models.choice.logits import NO_FOLD
from shortlist.models.core.evaluation import validate


def quickest(work, repeats=3):
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return result, min(seconds)


def fewest_errors(signs):
    """Over every order of the attributes. `signs` is the chosen product less the other, as (pairs, attributes)."""
    places = 3 ** np.array(list(permutations(range(signs.shape[1]))))
    return (places @ signs.T < 0).sum(axis=1).min()


def exact_against_brute_force(people=1_000, checked=50):
    attributes = tuple(sl.Attribute(f"a{at}", ("0", "1", "2"), "ordered", better="higher") for at in range(8))
    data = sl.synthesize(
        "additive", respondents=people, attributes=attributes, answers=24, holdout=0, alternatives=2
    ).panel
    merits, folds = [np.arange(3)] * 8, np.zeros(len(data.tasks), np.int64)
    fit, whole = quickest(lambda: sl.Lexicographic().fit(data))
    _, orders = quickest(lambda: OrderSearch.of(data, merits, folds, False).run(True, NO_FOLD))
    codes = data.tasks.profiles.codes[data.tasks.row_profile]
    signs = np.sign(codes[data.chosen] - codes[~data.chosen]).reshape(people, 24, 8)
    fewest, brute = quickest(lambda: [fewest_errors(own) for own in signs[:checked]], 1)
    greedy = sl.Lexicographic(solver="greedy").fit(data).rules["errors"]
    print(f"| {people:,} respondents × 24 pairs × 8 attributes | |\n|---|---|")
    print(f"| Exact orders | {orders:.3f} s |")
    print(f"| The whole fit, with the cross-validated verdict | {whole:.2f} s |")
    print(f"| Brute force, scaled up from {checked} respondents | {brute * people / checked:.0f} s |")
    print(f"| Equal errors | {(fit.rules['errors'][:checked] == fewest).sum()} of {checked} |")
    print(f"| Greedy orders that are not optimal | {(greedy > fit.rules['errors']).mean():.0%} |")


def held_out_scores():
    models = {
        "`logit`": sl.Logit(),
        "`logit`, each alone": sl.Logit(shrink=False),
        "`lexicographic`": sl.Lexicographic(),
        "Greedy": sl.Lexicographic(solver="greedy"),
        "By aspect": sl.Lexicographic(by="aspect"),
    }
    print(f"\n| Hit rate and log loss | {' | '.join(models)} |\n" + "|---" * (len(models) + 1) + "|")
    for path in sorted(SHARED.glob("choices/*.csv")):
        scores = [validate(model, sl.read(path))[0].scores for model in models.values()]
        cells = " | ".join(f"{own['hit_rate']:.1%}, {own['log_loss']:.3f}" for own in scores)
        print(f"| {path.stem} | {cells} |", flush=True)


if __name__ == "__main__":
    exact_against_brute_force()
    held_out_scores()
