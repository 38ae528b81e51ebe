import signal
import subprocess
import sys
import threading
import time

import pytest
from joblib import cpu_count
from threadpoolctl import threadpool_info, threadpool_limits

from shortlist.runtime.errors import ShortlistError
from shortlist.runtime.parallel import run_all, side_by_side
from shortlist.runtime.progress import listening

two_cores = pytest.mark.skipif(cpu_count() < 2, reason="needs two cores")


def test_results_keep_their_order_however_many_pieces():
    assert run_all(abs, range(0, -1500, -1)) == list(range(1500))
    assert run_all(abs, []) == []


@two_cores
def test_pieces_run_side_by_side_also_below_a_lone_piece():
    meeting = threading.Barrier(2, timeout=30)
    assert sorted(run_all(lambda _: run_all(lambda _: meeting.wait(), "ab"), "x")[0]) == [0, 1]


@two_cores
def test_two_calls_run_at_once_and_each_reports_its_own_progress():
    meeting, heard = threading.Barrier(2, timeout=30), []

    def call(label):
        meeting.wait()
        return run_all(str.upper, label, label)

    with listening(lambda label, *_: heard.append(label)):
        assert side_by_side(lambda: call("ab"), lambda: call("c")) == (["A", "B"], ["C"])
    assert set(heard) == {"ab", "c"}


@two_cores
def test_a_refusal_in_one_of_two_calls_stops_the_other():
    def endless():
        while True:
            run_all(time.sleep, [0.001])

    def refuse():
        raise ShortlistError("no")

    with pytest.raises(ShortlistError, match="no"):
        side_by_side(endless, refuse)


def test_nested_calls_never_use_more_threads_than_cores():
    busy, crowds = set(), []

    def nested(depth):
        if depth:
            return sum(run_all(nested, [depth - 1] * 3))
        busy.add(threading.get_ident())
        time.sleep(0.002)
        crowds.append(len(busy))
        busy.remove(threading.get_ident())
        return 1

    assert nested(3) == 27
    assert max(crowds) <= cpu_count()


def test_a_refusal_comes_through_and_stops_the_rest():
    started = []

    def work(item):
        started.append(item)
        time.sleep(0.002)
        if item == 1:
            raise ShortlistError("no")

    with pytest.raises(ShortlistError, match="no"):
        run_all(work, range(5000))
    assert len(started) < 5000


def test_only_the_outer_call_reports_progress():
    heard = []
    with listening(lambda *step: heard.append(step)):
        run_all(lambda _: run_all(abs, [1, 2], "inner"), "abc", "outer")
    assert heard == [("outer", done, 3) for done in range(4)]


def test_blas_has_one_thread_during_the_work_and_its_own_afterwards():
    def threads(_=None):
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        before = threads()
        assert all(inside <= {1} for inside in run_all(threads, "ab"))
        assert threads() == before


def test_ctrl_c_does_not_wait_for_running_pieces():
    script = """
import time
from shortlist.cli.terminal import working
from shortlist.runtime.parallel import run_all
with working():
    run_all(lambda _: (print("started", flush=True), time.sleep(600)), "abcd")
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            process.send_signal(signal.SIGINT)
            errors = process.communicate(timeout=60)[1].decode()
        finally:
            process.kill()
    assert process.returncode == 130
    assert errors.startswith("Interrupted.")
