"""Independent pieces of work, side by side."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from joblib import Parallel, delayed

from shortlist.runtime.progress import report_progress

Item = TypeVar("Item")
Result = TypeVar("Result")


def run_all(work: Callable[[Item], Result], items: Sequence[Item], label: str | None = None) -> list[Result]:
    """Apply `work` to every item, and return the results in order.

    Pieces may run in other processes and may run twice. So `work` must be picklable, must leave its item
    as it found it, and must return all that it computed.
    """
    results = []
    for result in Parallel(n_jobs=-1, prefer="threads", return_as="generator")(map(delayed(work), items)):
        results.append(result)
        if label:
            report_progress(label, len(results), len(items))
    return results
