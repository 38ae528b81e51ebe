from dataclasses import replace

import numpy as np
import pytest

from shortlist.data.panel import Panel
from shortlist.data.ranks import ranked_choices
from shortlist.runtime.errors import ShortlistError
from shortlist.synthetic.panels import synthesize


def ranked(considered, ranks, holdout=None):
    profiles = synthesize(respondents=1, answers=len(ranks[0]), holdout=0).panel.tasks.profiles
    panel = Panel.from_grid(profiles, np.array(considered, bool), holdout and np.array(holdout, bool))
    return replace(panel, ranks=np.ravel(ranks))


def tasks_of(choices):
    shown = np.split(choices.row_ids, choices.tasks.starts[1:-1])
    return [
        (int(p), "".join(ids), won)
        for p, ids, won in zip(choices.tasks.person, shown, choices.row_ids[choices.picked], strict=True)
    ]


def test_each_ranked_profile_beats_those_below_it_and_ties_never_meet():
    panel = ranked(
        [[1, 1, 0, 1, 1], [0, 1, 0, 0, 0], [1, 1, 1, 0, 0]], [[5, 1, 0, 0, 0], [0, 1, 0, 0, 0], [1, 3, 1, 0, 0]]
    )
    choices = ranked_choices(panel)
    assert tasks_of(choices) == [(0, "1245", "2"), (0, "145", "1"), (2, "12", "1"), (2, "23", "3")]
    assert choices.task_ids.tolist() == ["1", "2", "1", "2"]
    assert choices.screening is panel


def test_held_out_profiles_never_enter_a_calibration_task():
    choices = ranked_choices(ranked([[1, 1, 1, 1]], [[4, 2, 3, 1]], holdout=[0, 0, 1, 1]))
    assert tasks_of(choices.calibration()) == [(0, "12", "2")]
    assert tasks_of(choices.validation()) == [(0, "34", "4")]


def test_answers_that_rank_nothing_are_refused():
    panel = ranked([[1, 0]], [[1, 0]])
    with pytest.raises(ShortlistError, match="no choice to fit"):
        ranked_choices(panel)
    with pytest.raises(ShortlistError, match="Add a rank column"):
        ranked_choices(replace(panel, ranks=None))
