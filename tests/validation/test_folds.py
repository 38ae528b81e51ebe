import numpy as np
import pytest

from shortlist.synthetic.panels import synthesize
from shortlist.validation.folds import task_folds


@pytest.mark.parametrize("design", [{}, {"personal": True}, {"alternatives": 3, "personal": True}])
def test_each_respondents_tasks_spread_evenly(design):
    panel = synthesize(respondents=30, answers=14, holdout=0, **design).panel
    panel = panel.take_tasks(np.random.default_rng(0).random(len(panel.tasks)) < 0.7)
    counts = np.bincount(panel.tasks.person * 5 + task_folds(panel, 5), minlength=150).reshape(30, 5)
    assert np.ptp(counts, axis=1).max() <= 1


def test_a_shared_profile_leaves_the_whole_sample_at_once():
    panel = synthesize(respondents=10, holdout=0).panel
    folds = task_folds(panel, 4, seed=1).reshape(10, 32)
    assert (folds == folds[0]).all()
    assert (folds.ravel() != task_folds(panel, 4, seed=2)).any()
