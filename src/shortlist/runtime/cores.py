"""The machine's cores, shared out among all parallel work in the process."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, lru_cache
from threading import Lock, Semaphore
from typing import Any

from joblib import cpu_count
from threadpoolctl import ThreadpoolController


@cache
def _spare() -> Semaphore:
    """Whoever asks is already running on one core."""
    return Semaphore(cpu_count() - 1)


def borrow_cores(most: int) -> int:
    """Take up to this many idle cores. It never waits, so nested work cannot deadlock."""
    taken = 0
    while taken < most and _spare().acquire(blocking=False):
        taken += 1
    return taken


def return_cores(count: int) -> None:
    if count:
        _spare().release(count)


@lru_cache(maxsize=1)
def _blas(_modules_loaded: int) -> Any:
    """Finding the libraries takes milliseconds, and only an import can add one."""
    return ThreadpoolController().select(user_api="blas")


class _BlasHold:
    """The limit is one per process, so the last of the threads that hold it lifts it."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._holders = 0
        self._limits = ExitStack()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            blas = _blas(len(sys.modules))
            if any(library.num_threads != 1 for library in blas.lib_controllers):
                self._limits.enter_context(blas.limit(limits=1))
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._limits.close()


# Threaded linear algebra sums in an order that depends on the number of cores, and competes with our own threads.
one_blas_thread = _BlasHold()
