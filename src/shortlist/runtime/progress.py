"""Progress of long work. The library is silent unless a listener is set."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Lock

Listener = Callable[[str, int, int], None]

_listener: ContextVar[Listener | None] = ContextVar("progress", default=None)
# Work that runs side by side shares one listener.
_telling = Lock()


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send `(label, done, total)` to the listener while the block runs."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report_progress(label: str, done: int, total: int) -> None:
    if listener := _listener.get():
        with _telling:
            listener(label, done, total)
