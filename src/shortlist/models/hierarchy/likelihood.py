"""The logit likelihood and its gradient, for many people at once.

People are laid side by side in lanes, so that every inner loop runs across people and fills the vector units.
"""

from dataclasses import dataclass

import numpy as np

from shortlist.data.panel import Panel
from shortlist.runtime.arrays import Floats, Ints, starts_of
from shortlist.runtime.compiled import inlined, kernel

LANES = 64
# Each person's coefficients are their partworths and then these two.
PENALTY, LAPSE = -2, -1

_ABSENT = np.float32(-1e4)
_ONE = np.float32(1)


@inlined
def exp_of_negative(x: np.float32) -> np.float32:
    """exp(x) for x <= 0, to five digits and never under exp(-30). Unlike the library's, it vectorises."""
    t = max(x, np.float32(-30)) * np.float32(1 / 64)
    y = np.float32(1 / 120) + t * np.float32(1 / 720)
    y = np.float32(1 / 6) + t * (np.float32(1 / 24) + t * y)
    y = _ONE + t * (_ONE + t * (np.float32(1 / 2) + t * y))
    for _ in range(6):
        y *= y
    return y


@dataclass(frozen=True)
class Lanes:
    """Block b holds the people `people[b]` (-1 where empty) and the steps `block_starts[b]:block_starts[b + 1]`.

    A step is one task for each lane. It spans the slots `step_starts[s]:step_starts[s + 1]`, one per alternative.
    Row r of the panel lies at `row_cell[r]` of the flattened (slot, lane) arrays.
    """

    people: Ints
    block_starts: Ints
    step_starts: Ints
    features: Floats
    base: Floats
    chosen: Floats
    none_base: Floats
    guess: Floats
    row_cell: Ints

    @classmethod
    def of(cls, data: Panel, profile_features: Floats) -> "Lanes":
        tasks, counts = data.tasks, np.diff(data.task_starts)
        # People with similar numbers of tasks share a block, which keeps the padding small.
        order = np.argsort(-counts, kind="stable")
        block, lane = np.divmod(np.argsort(order)[tasks.person], LANES)
        block_starts = starts_of(counts[order[::LANES]])
        step = block_starts[block] + np.arange(len(tasks)) - data.task_starts[tasks.person]
        sizes = np.diff(tasks.starts)
        widths = np.ones(block_starts[-1], np.int64)
        np.maximum.at(widths, step, sizes)
        step_starts = starts_of(widths)
        slot = (step_starts[step] - tasks.starts[:-1])[tasks.row_task] + np.arange(tasks.n_rows)
        row_lane = lane[tasks.row_task]

        features = np.zeros((step_starts[-1], profile_features.shape[1], LANES), np.float32)
        features[slot, :, row_lane] = profile_features[tasks.row_profile]
        base = np.full((step_starts[-1], LANES), _ABSENT)
        base[slot, row_lane] = 0
        chosen = np.zeros_like(base)
        chosen[slot, row_lane] = data.chosen
        # A padded step offers only none, so its probability is 1.
        none_base = np.zeros((len(widths), LANES), np.float32)
        none_base[step, lane] = np.where(tasks.has_none, 0, _ABSENT)
        guess = np.ones_like(none_base)
        guess[step, lane] = 1 / (sizes + tasks.has_none)
        people = np.append(order, np.full(-len(order) % LANES, -1)).reshape(-1, LANES)
        return cls(people, block_starts, step_starts, features, base, chosen, none_base, guess, slot * LANES + row_lane)

    def evaluate(self, coefficients: Floats, fails: Floats, utility: Floats) -> tuple[Floats, Floats]:
        """Each person's log likelihood and its gradient.

        `fails` is 1 in the cells that fail the screen. `utility` receives each cell's utility before the screen.
        """
        log_likelihood, gradient = np.empty(len(coefficients)), np.empty_like(coefficients)
        _evaluate(
            self.people, self.block_starts, self.step_starts, self.features, self.base, self.chosen, self.none_base,
            self.guess, coefficients, fails, utility, log_likelihood, gradient,
        )  # fmt: skip
        return log_likelihood, gradient


@kernel
def _evaluate(
    people: Ints, block_starts: Ints, step_starts: Ints, features: Floats, base: Floats, chosen: Floats,
    none_base: Floats, guess: Floats, coefficients: Floats, fails: Floats, utility: Floats,
    log_likelihood: Floats, gradient: Floats,
) -> None:  # fmt: skip
    count = features.shape[1]
    widest = 1
    for step in range(len(step_starts) - 1):
        widest = max(widest, step_starts[step + 1] - step_starts[step])
    own = np.empty((count + 2, LANES), np.float32)
    slope = np.empty((count + 2, LANES), np.float32)
    share = np.empty((widest, LANES), np.float32)
    work = np.empty((5, LANES), np.float32)
    top, total, picked, answered, row = work[0], work[1], work[2], work[3], work[4]
    running = np.empty((2, LANES))
    product, logged = running[0], running[1]
    penalty, lapse, penalty_slope, lapse_slope = own[count], own[count + 1], slope[count], slope[count + 1]

    for block in range(len(people)):
        for lane in range(LANES):
            person = max(people[block, lane], 0)
            product[lane], logged[lane] = 1.0, 0.0
            for k in range(count + 2):
                own[k, lane], slope[k, lane] = coefficients[person, k], 0

        for step in range(block_starts[block], block_starts[block + 1]):
            first, width = step_starts[step], step_starts[step + 1] - step_starts[step]
            none = none_base[step]
            for lane in range(LANES):
                top[lane] = none[lane]
            for j in range(width):
                cell, failed, value, start = utility[first + j], fails[first + j], share[j], base[first + j]
                for lane in range(LANES):
                    row[lane] = start[lane]
                for k in range(count):
                    x, b = features[first + j, k], own[k]
                    for lane in range(LANES):
                        row[lane] += x[lane] * b[lane]
                for lane in range(LANES):
                    cell[lane] = row[lane]
                for lane in range(LANES):
                    value[lane] = row[lane] - penalty[lane] * failed[lane]
                    top[lane] = max(top[lane], value[lane])

            for lane in range(LANES):
                row[lane] = exp_of_negative(none[lane] - top[lane])
            for lane in range(LANES):
                total[lane], picked[lane], answered[lane] = row[lane], 0, 0
            for j in range(width):
                value, y = share[j], chosen[first + j]
                for lane in range(LANES):
                    value[lane] = exp_of_negative(value[lane] - top[lane])
                for lane in range(LANES):
                    total[lane] += value[lane]
                    picked[lane] += value[lane] * y[lane]
                    answered[lane] += y[lane]

            chance = guess[step]
            for lane in range(LANES):
                total[lane] = _ONE / total[lane]
                picked[lane] = (picked[lane] + (_ONE - answered[lane]) * row[lane]) * total[lane]
            for lane in range(LANES):
                row[lane] = picked[lane] + lapse[lane] * (chance[lane] - picked[lane])
            for lane in range(LANES):
                product[lane] *= row[lane]
            for lane in range(LANES):
                lapse_slope[lane] += (chance[lane] - picked[lane]) / row[lane]
            for lane in range(LANES):
                answered[lane] = (_ONE - lapse[lane]) * picked[lane] / row[lane]

            for j in range(width):
                value, y, failed = share[j], chosen[first + j], fails[first + j]
                for lane in range(LANES):
                    row[lane] = answered[lane] * (y[lane] - value[lane] * total[lane])
                for lane in range(LANES):
                    penalty_slope[lane] -= row[lane] * failed[lane]
                for k in range(count):
                    x, g = features[first + j, k], slope[k]
                    for lane in range(LANES):
                        g[lane] += x[lane] * row[lane]

            # Sixteen probabilities can be multiplied without underflow, which spares most of the logarithms.
            if (block_starts[block + 1] - step) % 16 == 1:
                for lane in range(LANES):
                    logged[lane] += np.log(product[lane])
                    product[lane] = 1.0

        for lane in range(LANES):
            person = people[block, lane]
            if person >= 0:
                log_likelihood[person] = logged[lane]
                for k in range(count + 2):
                    gradient[person, k] = slope[k, lane]
