"""Keeping e-mail and IP addresses out of every output."""

import hashlib
import re

from shortlist.readers.columns import Column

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


def pseudonym(label: str) -> str:
    """The id itself, or for an address a stand-in that is the same in every file."""
    return f"r-{hashlib.sha256(label.casefold().encode()).hexdigest()[:12]}" if is_address(label) else label
