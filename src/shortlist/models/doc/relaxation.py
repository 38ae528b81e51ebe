"""Equation 1 as a linear programme, rounded to a rule."""

import highspy
import numpy as np
from scipy import sparse

from shortlist.models.doc.cover import TOLERANCE
from shortlist.models.doc.growth import ASPECT, PARENT, SIZE, Candidates, grow_all, grow_promising, pack_rows
from shortlist.models.doc.shards import Shard, Solved, Solver, Spelling
from shortlist.runtime.arrays import Bits, Bools, Floats, Ints


def solve_relaxed(solver: Solver, shard: Shard) -> Solved:
    plan, answers, found = solver.plan, solver.answers(shard), solver.room(shard)
    size, penalty, words = int(plan.sizes[0]), float(plan.penalties[0]), found.sets.shape[1]
    aspects, (yes, no) = np.empty((answers.held.shape[1], words), np.uint64), np.empty((2, words), np.uint64)
    rules: list[Spelling] = []
    values, listed = np.zeros(len(shard.people)), np.ones(len(shard.people), bool)
    for person, (first, rows) in enumerate(zip(shard.starts, np.diff(shard.starts), strict=False)):
        pack_rows(answers.held, shard.considered, first, rows, aspects, yes, no)
        if not yes.any():
            rules.append(())
            continue
        common, worths, count = answers.commonness[person], shard.worths[first : first + rows], 0
        if rows <= plan.most_rows_listed:
            count = grow_all(found, aspects, common, yes, no, size, penalty, plan.shrinkage, worths.max(), 0)
        listed[person] = count > 0
        count = count or grow_promising(found, aspects, common, yes, no, size, plan.alarm_cost, penalty)
        patterns = undominated(found.sets[:count], yes, no)
        matches = np.unpackbits(found.sets[patterns].view(np.uint8), axis=1, count=rows, bitorder="little").view(bool)
        weights = _weights(matches, worths, penalty, plan.least_patterns)
        chosen, values[person] = _rounded(weights, matches, worths, penalty, plan.least_patterns)
        rules.append(tuple(_spelled(found, pattern) for pattern in patterns[chosen]))
    return rules, values, np.zeros(len(rules)), listed


def undominated(sets: Bits, yes: Bits, no: Bits) -> Ints:
    """The patterns for which no other matches the same considered rows or more, and the same rejected rows or fewer."""
    agrees = (sets & yes) | (~sets & no)
    left = np.flatnonzero((sets & yes).any(axis=1))
    left = left[np.argsort(-np.bitwise_count(agrees[left]).sum(axis=1, dtype=np.int64), kind="stable")]
    kept = []
    while len(left):
        kept.append(left[0])
        left = left[(agrees[left] & ~agrees[left[0]]).any(axis=1)]
    return np.array(kept, np.int64)


def _weights(matches: Bools, worths: Floats, penalty: float, least_patterns: int) -> Floats:
    """A weight in [0, 1] for each pattern. A row counts as passed up to the sum of its patterns' weights if it
    was considered, and at least as far as each of them if it was not."""
    count, rows = matches.shape
    wanted = worths > 0
    pattern, alarm = np.nonzero(matches & ~wanted)
    passed, used = sparse.eye_array(rows, format="csr"), sparse.eye_array(count, format="csr")
    constraints = sparse.block_array(
        [
            [sparse.csr_array(matches.T[wanted], dtype=float), -passed[wanted]],
            [-used[pattern], passed[alarm]],
            [sparse.csr_array(np.ones((1, count))), None],
        ],
        format="csr",
    )
    highs = highspy.Highs()
    highs.silent()
    highs.setOptionValue("presolve", "off")
    highs.addVars(count + rows, np.zeros(count + rows), np.ones(count + rows))
    highs.changeColsCost(count + rows, np.arange(count + rows), np.r_[np.full(count, penalty), -worths])
    floors = np.r_[np.zeros(constraints.shape[0] - 1), least_patterns]
    ceilings = np.full(len(floors), np.inf)
    highs.addRows(
        len(floors), floors, ceilings, constraints.nnz, constraints.indptr, constraints.indices, constraints.data
    )
    highs.run()
    return np.array(highs.getSolution().col_value[:count]).round(9)


def _rounded(weights: Floats, matches: Bools, worths: Floats, penalty: float, least: int) -> tuple[Ints, float]:
    """The patterns above the threshold that suits equation 1 best. The threshold may split equal weights."""
    order = np.lexsort((-(matches @ worths), -weights))[: np.count_nonzero(weights > 0)]
    values = np.r_[0.0, np.logical_or.accumulate(matches[order]) @ worths - penalty * np.arange(1, len(order) + 1)]
    length = least + int(np.argmax(values[least:] > values[least:].max() - TOLERANCE))
    return order[:length], float(values[length])


def _spelled(found: Candidates, pattern: int) -> tuple[int, ...]:
    aspects = []
    for _ in range(found.links[pattern, SIZE]):
        aspects.append(int(found.links[pattern, ASPECT]))
        pattern = found.links[pattern, PARENT]
    return tuple(sorted(aspects))
