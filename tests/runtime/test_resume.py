import shutil
from functools import partial

import numpy as np
import pytest

from shortlist.runtime import resume
from shortlist.runtime.parallel import locally, run_all, side_by_side
from shortlist.runtime.resume import resuming
from shortlist.synthetic.panels import synthesize

RAN = []


@pytest.fixture(autouse=True)
def every_piece_is_worth_saving(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, value in {"JOB_SECONDS": 0, "PIECE_SECONDS": 0, "SHARE_OF_TIME": 1}.items():
        monkeypatch.setattr(resume, name, value)


def considered(panel, person):
    RAN.append(person)
    return int(panel.chosen[panel.tasks.row_person == person].sum())


def job(panel, interrupt=False):
    RAN.clear()
    with resuming("job") as journal:
        results = run_all(partial(considered, panel), range(3))
        if interrupt:
            raise KeyboardInterrupt
        results += run_all(partial(considered, panel), range(3, 5))
    return results, journal


def panel(seed=0):
    return synthesize(respondents=5, seed=seed).panel


@pytest.fixture
def saved(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        job(panel(), interrupt=True)
    assert [entry.name for entry in tmp_path.iterdir()] == ["job"]
    return next((tmp_path / "job").iterdir())


def test_a_job_resumes_with_the_same_results_and_then_cleans_up(saved):
    results, journal = job(panel())
    assert (sorted(RAN), journal.reused) == ([3, 4], 3)
    assert results == panel().chosen.reshape(5, -1).sum(axis=1).tolist()
    assert not saved.exists()


def test_two_calls_side_by_side_each_resume_and_local_work_is_not_saved():
    def work():
        RAN.clear()
        side_by_side(*(partial(run_all, partial(considered, panel()), people) for people in ([0, 1], [2, 3])))
        with locally():
            run_all(partial(considered, panel()), [4])

    with pytest.raises(KeyboardInterrupt), resuming("job"):
        work()
        raise KeyboardInterrupt
    with resuming("job") as journal:
        work()
    assert (RAN, journal.reused) == ([4], 4)


def test_one_changed_answer_reuses_nothing(saved):
    changed = panel()
    changed.chosen[-1] = np.invert(changed.chosen[-1])
    assert job(changed)[1].reused == 0


def test_changed_code_reuses_nothing(saved, monkeypatch):
    monkeypatch.setattr(resume, "source_digest", lambda: "another release")
    assert job(panel())[1].reused == 0


def test_a_folder_that_others_can_write_is_not_read(saved):
    saved.chmod(0o777)
    assert job(panel())[1].reused == 0


def test_a_copied_folder_is_not_read(saved):
    original = saved.rename(saved.with_name("original"))
    shutil.copytree(original, saved)
    assert job(panel())[1].reused == 0


def test_a_job_that_succeeds_leaves_nothing(tmp_path):
    job(panel())
    assert not list(tmp_path.iterdir())


def test_a_half_written_piece_runs_again(saved):
    piece = next(saved.iterdir())
    piece.write_bytes(piece.read_bytes()[:-1])
    assert job(panel())[1].reused == 2


def test_a_job_runs_without_a_writable_folder_or_picklable_work(tmp_path):
    with resuming("closure"):
        assert run_all(lambda item: item + 1, [1, 2]) == [2, 3]
    (tmp_path / "job").write_text("")
    assert len(job(panel())[0]) == 5
