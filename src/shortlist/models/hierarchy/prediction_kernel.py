"""Each row's probability under many draws at once. Inner loops run across draws, and so vectorise."""

import numpy as np

from shortlist.models.hierarchy.likelihood import LAPSE, PENALTY, exp_of_negative
from shortlist.runtime.arrays import Bits, Bools, Floats, Ints
from shortlist.runtime.compiled import kernel


@kernel
def predict_rows(
    starts: Ints, person: Ints, row_profile: Ints, has_none: Bools, features: Floats, held: Bits,
    coefficients: Floats, screens: Bits, draws: Ints, screen_only: bool,
) -> Floats:  # fmt: skip
    count, one = len(draws), np.float32(1)
    result = np.empty((len(row_profile), count), np.float32)
    own = np.empty((coefficients.shape[1], count), np.float32)
    own_screens = np.empty((screens.shape[1], screens.shape[2], count), np.uint64)
    top, total, fails = np.empty(count, np.float32), np.empty(count, np.float32), np.empty(count, np.float32)
    blocked, loaded = np.empty(count, np.uint64), -1
    penalty, lapse = own[len(own) + PENALTY], own[len(own) + LAPSE]
    for task in range(len(person)):
        if person[task] != loaded:
            loaded = person[task]
            for d in range(count):
                for k in range(len(own)):
                    own[k, d] = coefficients[loaded, k, draws[d]]
                for slot in range(len(own_screens)):
                    for word in range(held.shape[1]):
                        own_screens[slot, word, d] = screens[loaded, slot, word, draws[d]]
        none = np.float32(0 if has_none[task] else -1e4)
        for d in range(count):
            top[d] = none
        for row in range(starts[task], starts[task + 1]):
            profile, value = row_profile[row], result[row]
            for d in range(count):
                fails[d] = 1
            for slot in range(len(own_screens)):
                for d in range(count):
                    blocked[d] = 0
                for word in range(held.shape[1]):
                    bands, rejected = held[profile, word], own_screens[slot, word]
                    for d in range(count):
                        blocked[d] |= rejected[d] & bands
                for d in range(count):
                    fails[d] = fails[d] if blocked[d] else np.float32(0)
            if screen_only:
                for d in range(count):
                    value[d] = one - fails[d]
                continue
            for d in range(count):
                value[d] = -penalty[d] * fails[d]
            for k in range(features.shape[1]):
                x, worth = features[profile, k], own[k]
                for d in range(count):
                    value[d] += x * worth[d]
            for d in range(count):
                top[d] = max(top[d], value[d])
        if screen_only:
            continue
        for d in range(count):
            total[d] = exp_of_negative(none - top[d])
        for row in range(starts[task], starts[task + 1]):
            value = result[row]
            for d in range(count):
                value[d] = exp_of_negative(value[d] - top[d])
                total[d] += value[d]
        guess = np.float32(1 / (starts[task + 1] - starts[task] + has_none[task]))
        for row in range(starts[task], starts[task + 1]):
            value = result[row]
            for d in range(count):
                value[d] = (one - lapse[d]) * value[d] / total[d] + lapse[d] * guess
    return result
