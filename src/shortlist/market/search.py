"""An iterated local search for a good product line."""

from dataclasses import dataclass, field
from itertools import accumulate, combinations

import numpy as np

from shortlist.data.profiles import Profiles
from shortlist.market.estimates import Audience
from shortlist.market.objectives import Objective
from shortlist.market.space import changes, distinct
from shortlist.runtime.arrays import Floats
from shortlist.runtime.progress import report_progress

SEARCH_PERSON_DRAWS = 3_000
WORK = 150_000_000
FEWEST_CLIMBS, MOST_CLIMBS = 4, 30
FINALISTS = 10
MOST_COMBINED = 12
MOST_DOUBLE_CHANGES = 1_500


@dataclass(eq=False)
class Search:
    """Climbs on a thinned audience, then settles the best few lines on the whole one."""

    objective: Objective
    random: np.random.Generator
    work: int = 0
    peaks: dict[float, Floats] = field(default_factory=dict)

    def best_line(self, stock: Profiles, count: int, whole: Audience) -> Floats:
        thin, peaks = whole.thinned(SEARCH_PERSON_DRAWS), self.peaks
        for climb in range(MOST_CLIMBS):
            if climb >= FEWEST_CLIMBS and self.work > WORK:
                break
            start = stock.cells[self.random.choice(len(stock), count, replace=False)]
            if climb % 3 and count > 1:
                # Keep part of the best line so far: a good line often needs only one of its products rethought.
                kept = self.random.permutation(peaks[max(peaks)])[: count - 1]
                if len(mixed := self._valid(np.vstack([kept, start[:1]])[None])):
                    start = mixed[0]
            value, peak = self.climb(start, thin)
            peaks[round(value, 11)] = peak
            report_progress("Searching", min(max(climb, MOST_CLIMBS * self.work // WORK), MOST_CLIMBS), MOST_CLIMBS)
        report_progress("Searching", MOST_CLIMBS, MOST_CLIMBS)
        finalists = [peaks[value] for value in sorted(peaks, reverse=True)[:FINALISTS]]
        finalists.append(self.climb(finalists[0], thin, double=True)[1])
        return self.best_from(np.array(finalists), whole)

    def best_from(self, lines: Floats, audience: Audience) -> Floats:
        """The peak above the best of these lines."""
        return self.climb(lines[self.objective.values(lines, audience)[0].argmax()], audience)[1]

    def climb(self, line: Floats, audience: Audience, double: bool = False) -> tuple[float, Floats]:
        """Take the best move, or the best few together, until none helps."""
        while True:
            lines = np.concatenate([line[None], self._valid(self._moves(line, double))])
            values = self._values(lines, audience)
            # Rounding must not pass for progress.
            helpful = np.count_nonzero(values > values[0] + 1e-12 * max(1, abs(values[0])))
            if not helpful:
                return float(values[0]), line
            best_first = lines[np.argsort(-values, kind="stable")[: min(helpful, MOST_COMBINED)]]
            combined = self._valid(_accumulated(line, best_first))
            line = combined[self._values(combined, audience).argmax() if len(combined) > 1 else 0]

    def _values(self, lines: Floats, audience: Audience) -> Floats:
        values, work = self.objective.values(lines, audience)
        self.work += work
        return values

    def _moves(self, line: Floats, double: bool) -> Floats:
        """Change one level of one product, or trade a level between two. `double` also changes two levels at once."""
        terms = self.objective.terms
        moves = []
        for place, product in enumerate(line):
            start = Profiles(terms.attributes, product[None].copy())
            changed = changes(start, 1, terms.options).cells
            if double and len(line) * len(changed) ** 2 // 2 <= MOST_DOUBLE_CHANGES:
                changed = np.vstack([changed, changes(start, 2, terms.options).cells])
            moves.append(np.tile(line, (len(changed), 1, 1)))
            moves[-1][:, place] = changed
        for first, second in combinations(range(len(line)), 2):
            columns = np.flatnonzero(line[first] != line[second])
            traded, rows = np.tile(line, (len(columns), 1, 1)), np.arange(len(columns))
            traded[rows, first, columns], traded[rows, second, columns] = line[second, columns], line[first, columns]
            moves.append(traded)
        return np.concatenate(moves)

    def _valid(self, lines: Floats) -> Floats:
        """The lines whose products are all permitted and all different."""
        if not len(lines):
            return lines
        pool, which = distinct(self.objective.terms.attributes, lines)
        different = (np.diff(np.sort(which, axis=1), axis=1) > 0).all(axis=1)
        return np.asarray(lines[different & self.objective.terms.allows(pool)[which].all(axis=1)])


def _accumulated(line: Floats, moves: Floats) -> Floats:
    """The line after the first move, the first two, and so on. Where two moves clash, the earlier stands."""
    return np.array(list(accumulate(moves, lambda so_far, move: np.where(so_far == line, move, so_far))))
