"""Gibbs moves on who belongs to which segment."""

import math

import numpy as np

from shortlist.models.hierarchy.screen_kernels import Odds, Screens, draw
from shortlist.models.hierarchy.screen_space import FREE
from shortlist.runtime.arrays import Floats, Ints
from shortlist.runtime.compiled import kernel


@kernel
def assign_segments(
    screens: Screens, odds: Odds, options: Ints, rng: np.random.Generator,
    option_counts: Floats, band_counts: Floats, active_counts: Floats,
) -> None:  # fmt: skip
    """Draw each person's segment given their screen, and count what each segment's screens hold.

    `band_counts` is (segment, band, kept or rejected) under free options.
    """
    people, conjunctions, attributes = screens.picks.shape
    segments, log_share = len(odds.shares), np.log(odds.shares)
    weights = np.empty(segments)
    for person in range(people):
        size, best = 0, -np.inf
        for slot in range(conjunctions):
            size += screens.active[person, slot]
        for segment in range(segments):
            total = log_share[segment] + odds.log_active[segment, size]
            for slot in range(conjunctions):
                for attribute in range(attributes if screens.active[person, slot] else 0):
                    option = screens.picks[person, slot, attribute]
                    total += odds.log_option[segment, option]
                    if options[option, 0] == FREE:
                        product = 1.0
                        for band in range(options[option, 1], options[option, 2]):
                            chance = odds.rejection[segment, band]
                            product *= chance if screens.rejected[person, slot, band] else 1 - chance
                        total += math.log(product + 1e-300)
            weights[segment], best = total, max(best, total)
        for segment in range(segments):
            weights[segment] = math.exp(weights[segment] - best)
        segment = screens.segment[person] = draw(weights, 0, segments, rng.random())

        active_counts[segment, size] += 1
        for slot in range(conjunctions):
            for attribute in range(attributes if screens.active[person, slot] else 0):
                option = screens.picks[person, slot, attribute]
                option_counts[segment, option] += 1
                if options[option, 0] == FREE:
                    for band in range(options[option, 1], options[option, 2]):
                        band_counts[segment, band, int(screens.rejected[person, slot, band])] += 1


@kernel
def count_tables(counts: Floats, strength: Floats, rng: np.random.Generator) -> Floats:
    """How many of each segment's counts were drawn anew from the shared prior (the Chinese restaurant's tables)."""
    tables = np.zeros(len(strength))
    for segment in range(len(counts)):
        for index in range(len(strength)):
            for seated in range(int(counts[segment, index])):
                tables[index] += rng.random() * (strength[index] + seated) <= strength[index]
    return tables
