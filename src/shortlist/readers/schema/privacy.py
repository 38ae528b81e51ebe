"""Keeping e-mail and IP addresses out of every output."""

import hmac
import os
import re
import secrets
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from shortlist.readers.columns import Column
from shortlist.runtime.errors import ShortlistError

KEY_VARIABLE = "SHORTLIST_ID_KEY"
_STAND_IN = re.compile(r"r-([0-9a-f]{4})-[0-9a-f]{12}")
_ADDRESS = re.compile(
    r"[^@\s]+@[^@\s]+\.[^\W\d]{2,}"
    r"|(?:(?:25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])\.){3}(?:25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])"
    r"|(?=.*(?:::|(?::.*){7}))[0-9a-fA-F:]{3,39}"
)


def is_address(label: str) -> bool:
    return not label.isalnum() and len(label) < 255 and bool(_ADDRESS.fullmatch(label))


def holds_addresses(column: Column) -> bool:
    labels = column.values
    return 2 * sum(map(is_address, labels)) > len(labels)


def stand_ins(ids: Iterable[str], known: Iterable[str] = ()) -> list[str]:
    """The ids, with a stand-in for each address that is not among the `known` ids of a fit.

    Addresses are easy to guess, so a plain hash would hide nothing. A stand-in depends on the user's secret key, and
    begins with that key's mark. Under one key it is the same in every file.
    """
    ids, known = list(ids), set(known)
    addresses = {label for label in ids if label not in known and is_address(label)}
    if not addresses:
        return ids
    key = _key()

    def digest(text: str) -> str:
        return hmac.digest(key, text.casefold().encode(), "sha256").hex()

    mark = digest("")[:4]
    marks = {match[1] for label in known if (match := _STAND_IN.fullmatch(label))}
    if marks and mark not in marks:
        raise ShortlistError(
            "These ids are addresses, and the fit's stand-ins for addresses were made with another key. "
            f"Set {KEY_VARIABLE} to the text in ~/.shortlist/id-key on the computer that made the fit."
        )
    return [f"r-{mark}-{digest(label)[:12]}" if label in addresses else label for label in ids]


def _key() -> bytes:
    """Made on first use, and kept away from results because those are passed on."""
    if stated := os.environ.get(KEY_VARIABLE, "").strip():
        return stated.encode()
    path = Path.home() / ".shortlist" / "id-key"
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, exist_ok=True)
        with suppress(FileExistsError), path.open("x") as file:
            file.write(secrets.token_hex(32) + "\n")
        if key := path.read_bytes().strip():
            return key
    raise ShortlistError(
        f"The ids are addresses, and the key that hides them cannot be kept in {path}. "
        f"Set {KEY_VARIABLE} to a long secret of your own."
    )
