"""A table that was compressed, or zipped on its own."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from shortlist.readers.formats.cells import opening
from shortlist.runtime.errors import ShortlistError, listing
from shortlist.runtime.text import MAX_FILE_BYTES

_SIGNATURE = re.compile(rb"(\x1f\x8b)|(BZh[1-9]1AY&SY)|\xfd7zXZ\0")
_FAILURES = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def unpacked(path: Path, data: bytes) -> tuple[str, bytes]:
    """The suffix and the bytes of the file within, or the file's own."""
    stream: io.BufferedIOBase
    with opening(str(path), "a compressed file", *_FAILURES):
        if signature := _SIGNATURE.match(data):
            inner, packed = path.stem, io.BytesIO(data)
            stream = gzip.open(packed) if signature[1] else bz2.open(packed) if signature[2] else lzma.open(packed)  # noqa: SIM115
        elif path.suffix.lower() == ".zip":
            archive = zipfile.ZipFile(io.BytesIO(data))
            inner = _only_file(path, archive)
            stream = archive.open(inner)  # type: ignore[assignment]
        else:
            return path.suffix.lower(), data
        with stream:
            content = stream.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise ShortlistError(f"{path} unpacks to more than {MAX_FILE_BYTES >> 20:,} MB, which is the limit. Split it.")
    return PurePosixPath(inner).suffix.lower(), content


def _only_file(path: Path, archive: zipfile.ZipFile) -> str:
    """Folders, and the hidden files that macOS adds, do not count."""
    names = [name for name in archive.namelist() if name.rpartition("/")[2][:1] not in ("", ".")]
    if len(names) != 1:
        raise ShortlistError(f"{path} holds {listing(names) or 'no file'}. Unzip it, and give the table of answers.")
    return names[0]
