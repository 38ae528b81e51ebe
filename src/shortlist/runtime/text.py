"""Text, however it was typed, and however Windows or a spreadsheet saved it."""

import unicodedata
from pathlib import Path

from shortlist.runtime.errors import ShortlistError

MAX_FILE_BYTES = 1 << 30
_ENCODINGS = ("utf-8", "windows-1252", "utf-16le", "utf-16be")
_TYPEWRITER = str.maketrans("‘’“”–—−", "''\"\"---")


def fold(label: str) -> str:
    """What is left of a label when case, spacing, typography and closing full stops do not count."""
    if not label.isascii():
        label = unicodedata.normalize("NFKC", label).translate(_TYPEWRITER)
    label = " ".join(label.split()).casefold()
    return label.rstrip(". ") or label


def read_bytes(path: Path, most: int = MAX_FILE_BYTES) -> bytes:
    try:
        if (size := path.stat().st_size) > most:
            raise ShortlistError(f"{path} holds {size >> 20:,} MB, and the limit is {most >> 20:,} MB. Split it.")
        with path.open("rb") as file:
            return file.read(size or most)  # A pipe reports no size.
    except OSError as failure:
        raise ShortlistError(f"Cannot read {path}: {failure.strerror}. Check the path.") from None


def decode(data: bytes, name: str) -> str:
    """The text of a file in UTF-8, UTF-16 or Windows-1252, without its byte-order mark."""
    from bs4 import UnicodeDammit

    if not data:
        return ""
    decoded = UnicodeDammit(data, user_encodings=_ENCODINGS[:2])
    text = decoded.unicode_markup or ""
    if (
        decoded.original_encoding not in _ENCODINGS
        or (text and decoded.contains_replacement_characters)
        or "\0" in text
    ):
        raise ShortlistError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return text


def read_text(path: Path) -> str:
    return decode(read_bytes(path), str(path))
