"""Independent pieces of work, side by side: on threads, since kernels release the interpreter lock, or on a cluster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, wait
from contextlib import closing, contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from functools import partial
from threading import Event, Semaphore, Thread
from time import perf_counter
from typing import Any, TypeVar

from joblib import Parallel, delayed
from joblib.parallel import ParallelBackendBase

from shortlist.runtime.cluster import Cluster
from shortlist.runtime.cores import borrow_cores, one_blas_thread, return_cores
from shortlist.runtime.progress import listening, report_progress
from shortlist.runtime.resume import current_journal

Item = TypeVar("Item")
Result = TypeVar("Result")

# A piece's position, its result, and the seconds that it took.
_Outcome = tuple[int, Any, float]
# Sets a call going somewhere, and later puts its result in the future.
_Starter = Callable[[Callable[[], Any], Future[Any]], None]


@dataclass(frozen=True)
class _Job:
    """What the pieces of an outermost call share with the calls nested in them."""

    stopped: Event = field(default_factory=Event)
    may_use_threads: bool = True


_job: ContextVar[_Job | None] = ContextVar("job", default=None)
_cluster: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Run the block's parallel work on the Dask cluster whose scheduler is at `address`. None runs it here."""
    with closing(Cluster(address)) if address else nullcontext() as connected:
        token = _cluster.set(connected)
        try:
            yield
        finally:
            _cluster.reset(token)


def run_all(work: Callable[[Item], Result], items: Sequence[Item], label: str | None = None) -> list[Result]:
    """Apply `work` to every item, and return the results in order.

    Pieces may run in other processes and may run twice. So `work` must be picklable, must leave its item
    as it found it, and must return all that it computed. It may call `run_all` itself.
    """
    enclosing = _job.get()
    journal = None if enclosing else current_journal()
    saved = journal.pieces(work, items) if journal else None
    results: dict[int, Result] = saved.load() if saved else {}
    pending = [(position, item) for position, item in enumerate(items) if position not in results]

    def finished(outcome: _Outcome) -> None:
        position, results[position], seconds = outcome
        if saved:
            saved.save(position, results[position], seconds)
        if label:
            report_progress(label, len(results), len(items))

    if label:
        report_progress(label, len(results), len(items))
    with one_blas_thread():
        if len(items) == 1 and pending:
            # A lone piece leaves the cores, the cluster and the progress display to the calls within it.
            finished(_timed(work, *pending[0]))
        elif not enclosing and (remote := _cluster.get()):
            pieces = [partial(_on_worker, work, *piece) for piece in pending]
            _through_joblib(remote.submit, remote.slots, pieces, finished)
        else:
            job = enclosing or _Job()
            _run_here(job, [partial(_in_job, job, work, *piece) for piece in pending], finished)
    return [results[position] for position in range(len(items))]


def _timed(work: Callable[[Any], Any], position: int, item: Any) -> _Outcome:
    start = perf_counter()
    return position, work(item), perf_counter() - start


def _in_job(job: _Job, work: Callable[[Any], Any], position: int, item: Any) -> _Outcome:
    if job.stopped.is_set():
        raise CancelledError
    token = _job.set(job)
    try:
        with listening(None):
            return _timed(work, position, item)
    finally:
        _job.reset(token)


def _on_worker(work: Callable[[Any], Any], position: int, item: Any) -> _Outcome:
    """The scheduler gives each piece one core, so the piece starts no threads of its own."""
    with one_blas_thread():
        return _in_job(_Job(may_use_threads=False), work, position, item)


def _run_here(job: _Job, pieces: list[Callable[[], _Outcome]], finished: Callable[[_Outcome], None]) -> None:
    """Work through the pieces alone until another core is idle, then share out the rest."""
    for position, piece in enumerate(pieces):
        if borrowed := borrow_cores(len(pieces) - position - 1 if job.may_use_threads else 0):
            _on_threads(job, borrowed, pieces[position:], finished)
            return
        finished(piece())


def _on_threads(
    job: _Job, borrowed: int, pieces: list[Callable[[], _Outcome]], finished: Callable[[_Outcome], None]
) -> None:
    context, unfinished = copy_context(), len(pieces)
    running: set[Future[Any]] = set()

    def start(batch: Callable[[], Any], future: Future[Any]) -> None:
        running.add(future)
        future.add_done_callback(running.discard)
        # A daemon, so that Ctrl-C need not wait for a kernel to return.
        Thread(target=context.copy().run, args=(_fulfil, future, batch), daemon=True).start()

    def piece_finished(outcome: _Outcome) -> None:
        nonlocal borrowed, unfinished
        unfinished -= 1
        if 0 < unfinished <= borrowed:
            borrowed -= 1
            return_cores(1)
        finished(outcome)

    try:
        _through_joblib(start, borrowed + 1, pieces, piece_finished)
    except BaseException as error:
        if _job.get() is None or isinstance(error, KeyboardInterrupt):
            job.stopped.set()
        if isinstance(error, Exception):
            wait(running.copy())
        raise
    finally:
        return_cores(borrowed)


def _fulfil(future: Future[Any], batch: Callable[[], Any]) -> None:
    try:
        future.set_result(batch())
    except BaseException as error:
        future.set_exception(error)


class _FutureBackend(ParallelBackendBase):  # type: ignore[misc]
    """A joblib back end over anything that can fulfil a future.

    The stock thread back end polls every 10 ms, which samplers would pay on every round. The stock Dask one
    hangs when a piece is lost for good. Here every ending, good or bad, signals `ended`.
    """

    supports_retrieve_callback = True

    def __init__(self, start: _Starter) -> None:
        super().__init__(nesting_level=0)
        self.start, self.ended = start, Semaphore(0)

    def effective_n_jobs(self, n_jobs: int) -> int:
        return n_jobs

    def submit(self, func: Callable[[], Any], callback: Callable[[Future[Any]], None]) -> Future[Any]:
        future: Future[Any] = Future()
        # Before the start: on a finished future the callback would submit the next piece from here, recursively.
        future.add_done_callback(callback)
        future.add_done_callback(lambda _: self.ended.release())
        self.start(func, future)
        return future

    def retrieve_result_callback(self, future: Future[Any]) -> Any:
        return future.result()


def _through_joblib(
    start: _Starter,
    at_once: int,
    pieces: Sequence[Callable[[], _Outcome]],
    finished: Callable[[_Outcome], None],
) -> None:
    backend = _FutureBackend(start)
    parallel = Parallel(at_once, backend, return_as="generator_unordered", pre_dispatch=at_once, batch_size=1)
    outcomes = parallel(delayed(piece)() for piece in pieces)
    try:
        for _ in pieces:
            backend.ended.acquire()
            finished(next(outcomes))
    except BaseException as error:
        outcomes.throw(error)  # Tells joblib to start nothing more, and raises the error again.
    next(outcomes, None)
