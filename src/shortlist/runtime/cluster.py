"""A connection to a Dask cluster."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

from shortlist.runtime.errors import ShortlistError
from shortlist.runtime.extras import require_extra
from shortlist.runtime.resume import source_digest

WAIT_SECONDS = 10


class Cluster:
    """Data travels inside each piece, never scattered, so the scheduler can rerun whatever a dead worker held."""

    def __init__(self, address: str) -> None:
        require_extra("cluster")
        import dask.config
        from distributed import Client

        dask.config.set({"distributed.admin.large-graph-warning-threshold": "4GB"})
        self._address = address
        self._unfinished: dict[str, Any] = {}
        try:
            self._client = Client(address, timeout=WAIT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ShortlistError(
                f"No Dask scheduler answers at {address!r}. Give the address that `dask scheduler` printed."
            ) from error
        try:
            self._check_workers()
        except BaseException:
            self._client.close()
            raise

    def _check_workers(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=WAIT_SECONDS)
        except TimeoutError:
            raise ShortlistError(f"The cluster has no worker. Start one with `dask worker {self._address}`.") from None
        try:
            digests = set(self._client.run(source_digest).values())
        except ImportError:
            digests = set()
        if digests != {source_digest()}:
            raise ShortlistError("A worker lacks this release of Shortlist. Install the same one on every worker.")

    @property
    def slots(self) -> int:
        """How many pieces to hand over at once: enough that no worker waits for its next."""
        return 2 * max(int(sum(self._client.nthreads().values())), 1)

    def submit(self, piece: Callable[[], Any]) -> Future[Any]:
        try:
            remote = self._client.submit(piece, pure=False)
        except Exception as error:
            if self._client.status == "running":
                raise
            raise self._lost(error) from error
        future: Future[Any] = Future()
        # Dask forgets a piece once nothing refers to it.
        self._unfinished[remote.key] = remote
        remote.add_done_callback(partial(self._collect, future))
        return future

    def _collect(self, future: Future[Any], remote: Any) -> None:
        from distributed import KilledWorker

        try:
            result = remote.result()
        except BaseException as error:
            lost = isinstance(error, KilledWorker) or remote.status != "error"
            future.set_exception(self._lost(error) if lost else error)
        else:
            future.set_result(result)
        finally:
            del self._unfinished[remote.key]

    def _lost(self, error: BaseException) -> ShortlistError:
        return ShortlistError(
            f"The cluster at {self._address} lost part of the work ({type(error).__name__}). "
            "Check that the scheduler is up and that the workers have enough memory, then run the command again."
        )

    def close(self) -> None:
        self._client.close()
