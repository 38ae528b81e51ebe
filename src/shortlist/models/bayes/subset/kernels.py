"""Gibbs moves on each person's marks, with their answers held as bits. See `Marks` for the terms."""

import numpy as np

from shortlist.runtime.arrays import Bits, Floats, Ints
from shortlist.runtime.bits import popcount
from shortlist.runtime.compiled import inlined, kernel

_BARRED, _ONE = np.float32(-1e9), np.float32(1)


@inlined
def _exp_of_negative(x: np.float32) -> np.float32:
    """exp(x) for x <= 0, to five digits and never under exp(-30). Unlike the library's, it vectorises."""
    t = max(x, np.float32(-30)) * np.float32(1 / 64)
    y = np.float32(1 / 120) + t * np.float32(1 / 720)
    y = np.float32(1 / 6) + t * (np.float32(1 / 24) + t * y)
    y = _ONE + t * (_ONE + t * (np.float32(1 / 2) + t * y))
    for _ in range(6):
        y *= y
    return y


@kernel
def move_marks(
    word_starts: Ints, masks: Bits, answers: Bits, rivals: Ints, log_odds: Floats, log_allowance: Floats, shifts: int,
    evidence: Floats, uniforms: Floats, marks: Ints, counts: Ints, allowances: Ints, within: Ints, tally: Floats,
) -> None:  # fmt: skip
    """Take away one mark or none, then draw one to add or none: a birth, a death or a swap in one Gibbs step.

    With two `shifts`, a mark may take one unit of the allowance away with it, or bring one. Person h holds
    `marks[h, :counts[h]]`, and mark i excludes `rivals[i, 0]:rivals[i, 1]`. `evidence` is what lying within the
    allowance adds to the log likelihood of a no and of a yes. `within` receives the numbers of such answers.
    """
    n_marks = len(log_odds)
    scores, reached = np.zeros(shifts * n_marks, np.float32), np.zeros(len(log_allowance) + 2, np.uint64)
    no_evidence, yes_evidence = np.float32(evidence[0]), np.float32(evidence[1])
    for person in range(len(counts)):
        own, count, allowance = marks[person], counts[person], allowances[person]
        for move in range(uniforms.shape[1]):
            leaving, shift = divmod(int(uniforms[person, move, 0] * (shifts * count + 1)), shifts)
            if leaving < count:
                if shift > allowance:
                    continue
                count, allowance = count - 1, allowance - shift
                own[leaving] = own[count]

            # Each outcome is weighed by the chance that it would pick this same step back.
            way_back = np.float32(shifts * count + 1) / np.float32(shifts * count + shifts + 1)
            for shift in range(shifts):
                for mark in range(n_marks):
                    scores[shift * n_marks + mark] = log_odds[mark]
            raised = log_allowance[allowance + 1] - log_allowance[allowance]
            for word in range(word_starts[person], word_starts[person + 1]):
                _count_hits(masks, word, own, count, allowance + shifts, reached)
                for shift in range(shifts):
                    edge = reached[allowance + shift] & ~reached[allowance + shift + 1]
                    noes, yeses = edge & answers[word, 0], edge & answers[word, 1]
                    row, out = masks[word], scores[shift * n_marks :]
                    for mark in range(n_marks):
                        out[mark] -= (
                            np.float32(np.int32(popcount(row[mark] & noes))) * no_evidence
                            + np.float32(np.int32(popcount(row[mark] & yeses))) * yes_evidence
                        )
                    raised += shift * (popcount(noes) * no_evidence + popcount(yeses) * yes_evidence)
            for index in range(n_marks, len(scores)):
                scores[index] += raised
            for held in range(count):
                for mark in range(rivals[own[held], 0], rivals[own[held], 1]):
                    scores[mark] = scores[len(scores) - n_marks + mark] = _BARRED

            top, total = np.float32(0), np.float32(0)
            for index in range(len(scores)):
                top = max(top, scores[index])
            for index in range(len(scores)):
                scores[index] = _exp_of_negative(scores[index] - top) * (scores[index] > _BARRED / 2)
                total += scores[index]
            point = uniforms[person, move, 1] * (total + _exp_of_negative(-top) / way_back)
            if point < total:
                for index in range(len(scores)):
                    point -= scores[index]
                    if point < 0:
                        own[count] = index - n_marks * (index >= n_marks)
                        count, allowance = count + 1, allowance + (index >= n_marks)
                        break

        counts[person], allowances[person], within[person, 0], within[person, 1] = count, allowance, 0, 0
        for word in range(word_starts[person], word_starts[person + 1]):
            _count_hits(masks, word, own, count, allowance + 1, reached)
            for answer in range(2):
                within[person, answer] += popcount(answers[word, answer] & ~reached[allowance + 1])
        for held in range(count):
            tally[own[held]] += 1


@inlined
def _count_hits(masks: Bits, word: int, marks: Ints, count: int, most: int, reached: Bits) -> None:
    """`reached[k]` becomes the profiles that at least k of the marks hit, for k up to `most`."""
    reached[0] = ~np.uint64(0)
    for hits in range(1, most + 1):
        reached[hits] = 0
    for held in range(count):
        mask = masks[word, marks[held]]
        for hits in range(most, 0, -1):
            reached[hits] |= reached[hits - 1] & mask


@kernel
def add_probabilities(
    marked: Ints, allowances: Ints, rates: Floats, codes: Ints, draws: Ints, row_person: Ints, row_profile: Ints,
    out: Floats,
) -> None:  # fmt: skip
    """Add each row's probability under each of the `draws` to that draw's row of `out`, or to its only row."""
    for place, draw in enumerate(draws):
        summed = out[place % len(out)]
        for row in range(len(row_person)):
            person, profile, hits = row_person[row], row_profile[row], 0
            for attribute in range(codes.shape[1]):
                level = codes[profile, attribute]
                hits += marked[draw, person, level >> 3] >> (7 - (level & 7)) & 1
            summed[row] += rates[draw, int(hits <= allowances[draw, person])]
