"""A real scheduler on this machine, with worker processes."""

import os
import signal
import time

import numpy as np
import pytest
from distributed import LocalCluster

from shortlist.models.bayes.subset.estimators import HBConjunctive
from shortlist.models.core.evaluation import evaluate
from shortlist.runtime import cluster as connection
from shortlist.runtime.errors import ShortlistError
from shortlist.runtime.parallel import cluster, run_all
from shortlist.runtime.progress import listening
from shortlist.synthetic.panels import synthesize

LOCAL = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1, "silence_logs": 100}


@pytest.fixture(scope="module")
def workers():
    with LocalCluster(n_workers=2, **LOCAL) as local:
        yield local


def test_killing_a_worker_midway_changes_no_result(workers):
    data = synthesize(respondents=30, attributes=5, answers=15, holdout=0).panel
    model = HBConjunctive(chains=2, warmup=20, sweeps=20, max_sweeps=40, draws=10)
    here = evaluate(model, data)
    victims = [workers.workers[0].pid]

    def kill_after_the_first_fold(label, done, _total):
        if label == "Cross-validating" and done == 1:
            os.kill(victims.pop(), signal.SIGKILL)

    with cluster(workers.scheduler_address), listening(kill_after_the_first_fold):
        there = evaluate(model, data)
    assert not victims
    assert np.array_equal(there.probabilities, here.probabilities)
    assert there.fit.rules.equals(here.fit.rules)


def test_a_piece_that_dies_with_its_worker_runs_again(workers, tmp_path):
    def work(item):
        if item == 2 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return item, os.getpid()

    with cluster(workers.scheduler_address):
        items, processes = zip(*run_all(work, range(6)), strict=True)
    assert items == tuple(range(6))
    assert (tmp_path / "died").exists()
    assert os.getpid() not in processes


def test_a_refusal_on_a_worker_is_a_refusal_here(workers):
    with cluster(workers.scheduler_address), pytest.raises(ShortlistError, match="no kind of rule"):
        run_all(synthesize, ["doc", "magic"])


def test_workers_with_other_code_are_refused(workers, monkeypatch):
    monkeypatch.setattr(connection, "source_digest", lambda: os.getpid())
    with pytest.raises(ShortlistError, match="same one on every worker"), cluster(workers.scheduler_address):
        pass


def test_an_empty_or_stopped_cluster_is_refused(monkeypatch):
    monkeypatch.setattr(connection, "WAIT_SECONDS", 2)
    with LocalCluster(n_workers=0, **LOCAL) as empty:
        address = empty.scheduler_address
        with pytest.raises(ShortlistError, match="no worker"), cluster(address):
            pass
    with pytest.raises(ShortlistError, match="No Dask scheduler answers"), cluster(address):
        pass


def test_losing_the_scheduler_is_a_refusal_rather_than_a_hang(workers):
    def stop(_label, done, _total):
        if done == 1:
            workers.close()

    with (
        pytest.raises(ShortlistError, match="lost part of the work"),
        cluster(workers.scheduler_address),
        listening(stop),
    ):
        run_all(time.sleep, [0.2] * 30, "Sleeping")
