"""Equation 1 solved by other means, for the tests and the benchmark."""

from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp


def listed_patterns(profiles, max_size):
    """Which profiles each pattern matches, once for each distinct set, and the shortest size that gives it."""
    aspects = []
    for attribute, codes in zip(profiles.attributes, profiles.codes.T, strict=True):
        for level in range(len(attribute.levels)):
            aspects += [codes == level, codes != level]
            if attribute.kind != "nominal":
                aspects += [codes <= level, codes > level]
    aspects = np.unique(aspects, axis=0)
    sizes = {np.ones(len(profiles), bool).tobytes(): 0}
    for size in range(1, max_size + 1):
        for rows in aspects[np.array(list(combinations(range(len(aspects)), size)))].all(axis=1):
            sizes.setdefault(rows.tobytes(), size)
    return np.array([np.frombuffer(key, bool) for key in sizes]), np.array(list(sizes.values()))


def pruned(matches, considered):
    """Without the patterns that match no considered profile, or that another beats on every profile."""
    matches = matches[(matches & considered).any(axis=1)]
    agrees = matches == considered
    order = np.argsort(-agrees.sum(axis=1), kind="stable")
    kept = []
    while len(order):
        kept.append(order[0])
        order = order[(agrees[order] & ~agrees[order[0]]).any(axis=1)]
    return matches[kept]


def mixed_integer_programme(matches, costs, penalty, least_patterns):
    """The arguments of SciPy's HiGHS: a binary for each pattern, and z for each profile."""
    count, rows = matches.shape
    wanted = costs < 0
    pattern, alarm = np.nonzero(matches & ~wanted)
    z, w = sparse.eye_array(rows, format="csr"), sparse.eye_array(count, format="csr")
    table = sparse.block_array(
        [[sparse.csr_array(matches.T[wanted] * 1.0), -z[wanted]], [-w[pattern], z[alarm]], [np.ones((1, count)), None]]
    )
    return {
        "c": np.r_[np.full(count, penalty), costs],
        "constraints": LinearConstraint(table, np.r_[np.zeros(table.shape[0] - 1), least_patterns]),
        "integrality": np.r_[np.ones(count), np.zeros(rows)],
        "bounds": Bounds(0, 1),
        "options": {"mip_rel_gap": 0},
    }


def highs_minimum(matches, costs, penalty, least_patterns):
    return milp(**mixed_integer_programme(matches, costs, penalty, least_patterns)).fun


def brute_minimum(matches, costs, penalty, least_patterns):
    """Over every union of the patterns."""
    bits = 1 << np.arange(matches.shape[1])
    patterns, unions, seen = matches @ bits, np.array([0]), np.array([0])
    best = np.inf if least_patterns else 0.0
    for count in range(1, matches.shape[1] + 1):
        unions = np.setdiff1d(unions[:, None] | patterns, seen)
        seen = np.r_[seen, unions]
        best = min(best, np.min((unions[:, None] & bits > 0) @ costs + penalty * count, initial=np.inf))
    return best
