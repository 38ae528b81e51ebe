"""An iterated local search for a good product line."""

from dataclasses import dataclass, field
from itertools import accumulate, combinations

import numpy as np

from shortlist.data.profiles import Profiles
from shortlist.market.objectives import ByOdds, Exact, Judge, Objective
from shortlist.market.space import changes
from shortlist.models.shared.products import distinct
from shortlist.runtime.arrays import Floats
from shortlist.runtime.progress import report_progress

SEARCH_PERSON_DRAWS = 3_000
WORK = 150_000_000
# Judging by odds takes about this many times less work for the same climbs.
ODDS_SAVE = 4
FEWEST_CLIMBS, MOST_CLIMBS = 4, 30
FINALISTS = 10
MOST_COMBINED = 12
MOST_DOUBLE_CHANGES = 1_500


@dataclass(eq=False)
class Search:
    """Climbs by a quick judge on a thinned audience, then settles the best few lines by an exact one on everyone."""

    objective: Objective
    random: np.random.Generator
    peaks: dict[float, Floats] = field(default_factory=dict)

    def best_line(self, stock: Profiles, count: int, exact: Judge) -> Floats:
        thin, peaks = self.objective.market.audience().thinned(SEARCH_PERSON_DRAWS), self.peaks
        quick, budget = (Exact, WORK) if self.objective.goal == "reach" else (ByOdds, WORK // ODDS_SAVE)
        judge = quick(self.objective, thin)
        for climb in range(MOST_CLIMBS):
            if climb >= FEWEST_CLIMBS and judge.work > budget:
                break
            start = stock.cells[self.random.choice(len(stock), count, replace=False)]
            if climb % 3 and count > 1:
                # Keep part of the best line so far: a good line often needs only one of its products rethought.
                kept = self.random.permutation(peaks[max(peaks)])[: count - 1]
                if len(mixed := self._valid(np.vstack([kept, start[:1]])[None])):
                    start = mixed[0]
            value, peak = self.climb(start, judge)
            peaks[round(value, 11)] = peak
            report_progress("Searching", min(max(climb, MOST_CLIMBS * judge.work // budget), MOST_CLIMBS), MOST_CLIMBS)
        report_progress("Searching", MOST_CLIMBS, MOST_CLIMBS)
        finalists = [peaks[value] for value in sorted(peaks, reverse=True)[:FINALISTS]]
        finalists.append(self.climb(finalists[0], judge, double=True)[1])
        return self.best_from(np.array(finalists), exact)

    def best_from(self, lines: Floats, judge: Judge) -> Floats:
        """The peak above the best of these lines."""
        return self.climb(lines[judge.values(lines).argmax()], judge)[1]

    def climb(self, line: Floats, judge: Judge, double: bool = False) -> tuple[float, Floats]:
        """Take the best move, or the best few together, until none helps."""
        while True:
            lines = np.concatenate([line[None], self._valid(self._moves(line, double))])
            values = judge.values(lines)
            # Rounding must not pass for progress.
            helpful = np.count_nonzero(values > values[0] + judge.precision * max(1, abs(values[0])))
            if not helpful:
                return float(values[0]), line
            best_first = lines[np.argsort(-values, kind="stable")[: min(helpful, MOST_COMBINED)]]
            combined = self._valid(_accumulated(line, best_first))
            line = combined[judge.values(combined).argmax() if len(combined) > 1 else 0]

    def _moves(self, line: Floats, double: bool) -> Floats:
        """Change one level of one product, or trade a level between two. `double` also changes two levels at once."""
        terms = self.objective.terms
        moves = []
        for place, product in enumerate(line):
            start = Profiles(terms.attributes, product[None].copy())
            changed = changes(start, 1, terms.options).cells
            if double and len(line) * len(changed) ** 2 // 2 <= MOST_DOUBLE_CHANGES:
                changed = np.vstack([changed, changes(start, 2, terms.options).cells])
            if terms.builds_prices or terms.tested.has_holes:
                # A change of features may need a change of price, to stay inside what was tested.
                moved = terms.on_price_options(terms.repriced(start, terms.profiles(changed))).cells
                changed = np.unique(np.vstack([changed, moved]), axis=0) if len(changed) else changed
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
