"""The one error that users are meant to see."""

from collections.abc import Iterable


class ShortlistError(ValueError):
    """A refusal. Its message names the cause and the remedy, and the command line exits 2 with it."""


def listing(items: Iterable[object], most: int = 8) -> str:
    """Quote the first few items for a message."""
    quoted = [repr(str(item)) for item in items]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest
