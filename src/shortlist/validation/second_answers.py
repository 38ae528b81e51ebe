"""Scores on the worst picks and would-buy answers of held-out tasks."""

from collections.abc import Callable

import numpy as np

from shortlist.data.panel import WORST_PICKS, WOULD_BUY, Panel
from shortlist.data.second_answers import as_market, purchases, rows_for_worst, tasks_with_would_buy, worst_picks
from shortlist.data.tasks import Tasks
from shortlist.runtime.arrays import Bools, Floats
from shortlist.validation.scores import Scores, score_rows


def second_answer_probabilities(predict: Callable[[Tasks], Floats], data: Panel, left_out: Bools) -> dict[str, Floats]:
    """Per row of the tasks left out: the probability of being the worst of those not chosen, and of being bought.

    A row whose task had no such answer has NaN. A kind of answer that was only given in held-out tasks has no entry.
    """
    part, found = data.take_tasks(left_out), dict[str, Floats]()
    learned = data.take_tasks(~data.holdout).second_answers if data.second_answers else ()
    for name in learned:
        if name == WORST_PICKS:
            rows, tasks = rows_for_worst(part), worst_picks(part).tasks
        else:
            asked = tasks_with_would_buy(part)
            rows, tasks = part.tasks.rows_of(asked), as_market(part).tasks.take(asked)
        found[name] = np.full(part.tasks.n_rows, np.nan)
        if len(rows):
            found[name][rows] = predict(tasks)
    return found


def second_answer_scores(scored: Panel, found: dict[str, Floats], calibration: Panel | None) -> dict[str, Scores]:
    """A would-buy answer is scored against the probability of buying anything, which is one less the none share."""
    scores = {}
    if WORST_PICKS in found and len(rows := rows_for_worst(scored)):
        scores[WORST_PICKS] = score_rows(worst_picks(scored), found[WORST_PICKS][rows])
    if WOULD_BUY in found and len(asked := tasks_with_would_buy(scored)):
        buying = np.add.reduceat(found[WOULD_BUY], scored.tasks.starts[:-1])[asked].clip(0, 1)
        scores[WOULD_BUY] = score_rows(purchases(scored), buying, calibration and purchases(calibration))
    return scores
