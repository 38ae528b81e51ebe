"""Respondents whose answers say little about how they decide."""

import numpy as np
import pandas as pd

from shortlist.data.panel import Panel
from shortlist.models.core.evaluation import Evaluation
from shortlist.models.results.rules import WEAK
from shortlist.models.results.styles import RANDOM, SCREENS
from shortlist.runtime.arrays import Bools

# With fewer scored answers, a careful respondent often falls below chance by bad luck.
FEWEST_SCORED = 10
# Always taking one position is doubted only if it would happen by accident less often than this.
ACCIDENT = 0.01

MEANINGS = {
    "no answers": "Gave no answer that the model could learn from.",
    "considers everything": "Said yes to every product that the model learned from.",
    "considers nothing": "Said no to every product that the model learned from.",
    "always chooses none": "Turned down every product in every task that the model learned from.",
    "always the same position": "Took the same position in every task, which would rarely happen by accident.",
    "answers at random": "The model's likeliest account is that the answers do not depend on the products.",
    "weak rule": "The rule explains the answers little better than guessing, or than one answer throughout.",
    "below chance": f"Predicted less well than by guessing, over at least {FEWEST_SCORED} scored answers.",
}


def doubts(evaluation: Evaluation) -> pd.DataFrame:
    """A row per respondent, and a yes-or-no column for each reason in `MEANINGS` that applies to anyone."""
    data = evaluation.learned_from
    reasons = _from_answers(data)
    if data.screening is not None:
        screening = _from_answers(data.screening)
        reasons = screening | reasons | {"no answers": reasons["no answers"] & screening["no answers"]}
    fit = evaluation.fit
    if fit.styles:
        reasons["answers at random"] = fit.styles.names == RANDOM
    if WEAK in fit.flags:
        # A rule is bound to fit someone who trades off badly, and that is no fault of theirs.
        reasons["weak rule"] = fit.flags[WEAK] & (fit.styles.names == SCREENS if fit.styles else True)
    scores = evaluation.scores.per_respondent
    below = (scores["answers"] >= FEWEST_SCORED) & (scores["hit_rate"] < scores["null_hit_rate"] - 1e-9)
    reasons["below chance"] = below.to_numpy(bool)
    return pd.DataFrame(
        {reason: reasons[reason] for reason in MEANINGS if reason in reasons and reasons[reason].any()},
        index=range(data.n_people),
    )


def _from_answers(data: Panel) -> dict[str, Bools]:
    tasks, asked = data.tasks, np.diff(data.task_starts)
    taken = np.bincount(tasks.person[data.picked >= 0], minlength=data.n_people)
    nothing = (asked > 0) & (taken == 0)
    if data.kind == "consideration":
        everything = (asked > 0) & (taken == asked)
        return {"no answers": asked == 0, "considers everything": everything, "considers nothing": nothing}
    position = data.picked - tasks.starts[:-1]
    moved = position != position[data.task_starts[tasks.person]]
    sizes = np.diff(tasks.starts)
    log_accident = np.log(sizes.max(initial=1)) - np.bincount(tasks.person, np.log(sizes), data.n_people)
    stuck = (taken == asked) & (np.bincount(tasks.person[moved], minlength=data.n_people) == 0)
    stuck &= (asked > 0) & (log_accident < np.log(ACCIDENT))
    return {
        "no answers": asked == 0,
        "always chooses none": nothing,
        "always the same position": stuck & ~_loyal(data, stuck),
    }


def _loyal(data: Panel, among: Bools) -> Bools:
    """Who always took the only alternative with a certain level? The car may well be listed first each time."""
    tasks = data.tasks
    rows = np.flatnonzero(among[tasks.row_person])
    person = tasks.row_person[rows]
    shown, first_pick = (
        tasks.profiles.cells[tasks.row_profile[these]] for these in (rows, data.picked[data.task_starts[person]])
    )
    exceptions = np.zeros((data.n_people, len(data.attributes)), bool)
    np.logical_or.at(exceptions, person, (shown == first_pick) != data.chosen[rows, None])
    return np.asarray(among & ~exceptions.all(axis=1))
