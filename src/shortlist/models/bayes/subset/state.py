"""What the compiled sweeps work on, with each person's answers held as bits. See `SubsetSampler` for the terms."""

import math
from typing import NamedTuple

import numpy as np

from shortlist.runtime.arrays import Bits, Floats, Ints
from shortlist.runtime.bits import popcount
from shortlist.runtime.compiled import leaf, routine

BARRED = -1e9


class State(NamedTuple):
    """Row h of `rules` is person h's number of marks, their allowance, and then the marks.

    `shares` are the population's chances of each mark, of none in each group, and of having and lacking each unit
    of a personal allowance. `rates` are the chances of a yes beyond and within the allowance.
    """

    rules: Ints
    shares: Floats
    rates: Floats


class Setup(NamedTuple):
    """`masks[w, i]` are the answers in word w that mark i hits, and `answers[w]` the noes and the yeses.

    Share i is in the Dirichlet group `groups[i]`. Mark i excludes `rivals[i, 0]:rivals[i, 1]`, belongs to the attribute
    `owners[i]`, and `covers` levels as packed bits. With two `shifts`, allowances are personal, and `binomials` are
    their log multiplicities. The marked attributes exceed the allowance by at most `most_needed`, and
    attribute a has at most `most_marks[a]`.
    In a sweep, person h goes through the `heats` with the chance `tempering[h]`.
    """

    word_starts: Ints
    masks: Bits
    answers: Bits
    rivals: Ints
    owners: Ints
    covers: Ints
    groups: Ints
    prior: Floats
    binomials: Floats
    shifts: int
    most_needed: int
    most_marks: Ints
    marks_accept: bool
    heats: Floats
    tempering: Floats


class Work(NamedTuple):
    """`evidence` is what lying within the allowance adds to the log likelihood of a no and of a yes.

    `log_mass[m]` sums `log_allowance` over the allowances that are open to someone with m marked attributes.
    `scores` are the log weights of a step's outcomes, and `blocks` is the same memory in lanes. `seen` is left all 0.
    """

    log_odds: Floats
    log_allowance: Floats
    log_mass: Floats
    evidence: Floats
    scores: Floats
    blocks: Floats
    weights: Floats
    reached: Bits
    saved: Ints
    last: Ints
    seen: Ints


@leaf
def copy(source: Ints, target: Ints) -> None:
    for index in range(2 + source[0]):
        target[index] = source[index]


@leaf
def count_hits(masks: Bits, rule: Ints, most: int, reached: Bits) -> None:
    """`reached[k]` becomes the profiles that at least k of the marks hit, for k up to `most`."""
    reached[0] = ~np.uint64(0)
    for hits in range(1, most + 1):
        reached[hits] = 0
    for held in range(rule[0]):
        mask = masks[rule[2 + held]]
        for hits in range(min(most, held + 1), 0, -1):
            reached[hits] |= reached[hits - 1] & mask


@leaf
def worth(setup: Setup, work: Work, word: int, profiles: int) -> float:
    """What these profiles add to the log likelihood by lying within the allowance."""
    noes, yeses = popcount(setup.answers[word, 0] & profiles), popcount(setup.answers[word, 1] & profiles)
    return float(noes * work.evidence[0] + yeses * work.evidence[1])


@leaf
def marked_attributes(setup: Setup, work: Work, rule: Ints, attribute: int) -> tuple[int, int, bool]:
    """How many have a mark, the number of marks on this one, and whether any has too many."""
    count, too_many = 0, False
    for held in range(rule[0]):
        owner = setup.owners[rule[2 + held]]
        count, work.seen[owner] = count + (work.seen[owner] == 0), work.seen[owner] + 1
        too_many |= work.seen[owner] > setup.most_marks[owner]
    own = work.seen[attribute]
    for held in range(rule[0]):
        work.seen[setup.owners[rule[2 + held]]] = 0
    return count, own, too_many


@leaf
def log_bound(setup: Setup, work: Work, marked: int, allowance: int) -> float:
    """What `most_needed` adds to the log prior of an allowance."""
    return BARRED if marked - allowance > setup.most_needed else float(-work.log_mass[marked])


@routine
def weigh_allowances(setup: Setup, work: Work, log_odds: float) -> None:
    """Fill `log_allowance` and `log_mass` for these odds of each unit."""
    for allowance in range(len(setup.binomials)):
        work.log_allowance[allowance] = setup.binomials[allowance] + allowance * log_odds
    mass = BARRED
    for allowance in range(len(setup.binomials) - 2, -1, -1):
        own = work.log_allowance[allowance]
        mass = max(mass, own) + math.log1p(math.exp(-abs(mass - own)))
        work.log_mass[min(allowance + setup.most_needed, len(work.seen))] = mass
    for marked in range(setup.most_needed):
        work.log_mass[marked] = mass
