"""The saved fit: one zip of JSON, npy and parquet files. Opening one runs no code from it."""

import io
import json
import os
import pkgutil
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, fields, is_dataclass
from importlib import import_module
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import shortlist.models
from shortlist.data.attributes import Attribute
from shortlist.data.panel import Panel, Sample
from shortlist.data.pricing import PriceFormula, UnitCosts
from shortlist.data.profiles import Profiles
from shortlist.data.tasks import Tasks
from shortlist.models.base import Predictor
from shortlist.models.core import version_1
from shortlist.models.core.fit import Fit
from shortlist.models.results.diagnostics import Diagnostics
from shortlist.models.results.interactions import Interaction
from shortlist.models.results.partworths import Partworths
from shortlist.models.results.requirements import Requirements
from shortlist.models.results.rules import Orders, RunnerUp, ScreeningRules
from shortlist.models.results.segments import Segments
from shortlist.models.results.styles import Styles
from shortlist.models.results.tuning import TuningRecord
from shortlist.rules.lists import Screens
from shortlist.rules.screens import AnyOf, AtLeast, Condition, Pattern
from shortlist.runtime.documenting import documented
from shortlist.runtime.errors import ShortlistError
from shortlist.runtime.files import new_file
from shortlist.validation.out_of_fold import OutOfFold

VERSION = 2
_CONTENTS = "contents.json"

# These names, and the names of the fields, are part of the format.
_RECORDS: dict[str, type] = {
    "fit": Fit,
    "attribute": Attribute,
    "price formula": PriceFormula,
    "unit costs": UnitCosts,
    "sample": Sample,
    "profiles": Profiles,
    "tasks": Tasks,
    "panel": Panel,
    "out of fold": OutOfFold,
    "condition": Condition,
    "pattern": Pattern,
    "any of": AnyOf,
    "at least": AtLeast,
    "screens": Screens,
    "screening rules": ScreeningRules,
    "runner-up": RunnerUp,
    "orders": Orders,
    "partworths": Partworths,
    "interaction": Interaction,
    "requirements": Requirements,
    "styles": Styles,
    "segments": Segments,
    "tuning": TuningRecord,
    "diagnostics": Diagnostics,
}
_RECORD_NAMES = {record: name for name, record in _RECORDS.items()}


@documented()
def save_fit(fit: Fit, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Save a fit, as `Fit.save` does. The same fit always gives the same bytes.

    Parameters
    ----------
    path
        The file to write.

    Examples
    --------
    >>> sl.save_fit(sl.Logit().fit(sl.example("choices")), "saved.zip")
    >>> len(sl.load_fit("saved.zip").partworths)
    30
    """
    write_archive(fit, Path(path), "fit", overwrite)


def load_fit(path: str | os.PathLike[str]) -> Fit:
    """Open a fit that this or an earlier release saved.

    Parameters
    ----------
    path
        The file, or the run folder that holds it.

    Returns
    -------
    Fit
        The fit as it was saved.

    Examples
    --------
    >>> sl.GivenRule("wifi = yes").fit(sl.example("consideration")).save("rule.zip")
    >>> sl.load_fit("rule.zip").rules["rule"][0]
    'wifi = yes'
    """
    file = Path(path, "fit.zip") if Path(path).is_dir() else Path(path)
    saved: tuple[Fit, int] = read_archive(file, "fit")
    fit, version = saved
    if version == 1 and file.name == "fit.zip" and (scored := file.with_name("evaluation.zip")).exists():
        return version_1.with_answers(fit, read_archive(scored, "evaluation")[0]["data"])
    return fit


def write_archive(value: Any, path: Path, kind: str, overwrite: bool = False) -> None:
    with new_file(path, overwrite) as scratch, ZipFile(scratch, "w") as archive:
        contents = {"format": f"shortlist {kind}", "version": VERSION, kind: _encode(value, archive)}
        _add(archive, _CONTENTS, json.dumps(contents, allow_nan=False).encode())


def read_archive(path: Path, kind: str) -> tuple[Any, int]:
    """What was saved, and the version that saved it."""
    try:
        with ZipFile(path) as archive:
            contents = json.loads(archive.read(_CONTENTS))
            if contents["version"] > VERSION:
                raise ShortlistError(f"{path} was saved by a newer release. Upgrade Shortlist to open it.")
            return _Reader(archive, contents["version"]).decode(contents[kind]), contents["version"]
    except FileNotFoundError:
        raise ShortlistError(f"There is no saved {kind} at {path}. Make one with `shortlist analyze`.") from None
    except ShortlistError:
        raise
    except (BadZipFile, zlib.error, EOFError, OSError, LookupError, TypeError, ValueError, AttributeError) as error:
        raise ShortlistError(f"{path} is damaged, or is not a saved Shortlist {kind} ({error}).") from error


def _entry(name: str) -> ZipInfo:
    entry = ZipInfo(name)  # Dated 1980, whatever the clock says.
    entry.create_system, entry.external_attr = 3, 0o644 << 16
    return entry


def _add(archive: ZipFile, name: str, content: bytes | memoryview, compress: bool = True) -> None:
    archive.writestr(_entry(name), content, ZIP_DEFLATED if compress else None, compresslevel=1)


def _add_array(archive: ZipFile, name: str, array: NDArray[Any]) -> None:
    """Draws of real numbers are large, slow to compress and barely shrink, so they go straight into the file."""
    if array.dtype == np.float32:
        with archive.open(_entry(name), "w", force_zip64=True) as member:
            np.save(member, array, allow_pickle=False)
    else:
        np.save(content := io.BytesIO(), array, allow_pickle=False)
        _add(archive, name, content.getbuffer())


def _add_table(archive: ZipFile, table: pd.DataFrame) -> str:
    name = f"{len(archive.filelist)}.parquet"
    _add(archive, name, table.to_parquet(index=False), compress=False)
    return name


def _encode(value: Any, archive: ZipFile) -> Any:
    """JSON for a value. Anything but a plain value or a list is an object whose first key says what it is."""
    match value:
        case np.generic():
            return _encode(value.item(), archive)
        case float() if not np.isfinite(value):
            return {"float": str(value)}
        case None | bool() | int() | float() | str():
            return value
        case list():
            return [_encode(item, archive) for item in value]
        case tuple():
            return {"tuple": [_encode(item, archive) for item in value]}
        case dict():
            return {"dict": [[_encode(key, archive), _encode(item, archive)] for key, item in value.items()]}
        case pd.DataFrame():
            return {"table": _add_table(archive, value), "rows": len(value)}
        case np.ndarray() if value.dtype == object:
            return {"labels": _add_table(archive, pd.DataFrame({"label": value}))}
        case np.ndarray():
            name = f"{len(archive.filelist)}.npy"
            _add_array(archive, name, np.asarray(value, order="C"))
            return {"array": name}
        case Predictor():
            return {"predictor": value.tag, "fields": _encode_fields(value, archive)}
        case _ if type(value) in _RECORD_NAMES:
            return {"record": _RECORD_NAMES[type(value)], "fields": _encode_fields(value, archive)}
    raise TypeError(f"A {type(value).__name__} cannot be saved.")


def _encode_fields(record: Any, archive: ZipFile) -> dict[str, Any]:
    assert is_dataclass(record)
    saved = (field.name for field in fields(record) if field.metadata.get("saved", True))
    return {name: _encode(getattr(record, name), archive) for name in saved}


@dataclass(frozen=True)
class _Reader:
    archive: ZipFile
    version: int

    def decode(self, value: Any) -> Any:
        match value:
            case list():
                return [self.decode(item) for item in value]
            case {"float": text}:
                return float(text)
            case {"tuple": items}:
                return tuple(self.decode(items))
            case {"dict": pairs}:
                return dict(self.decode(pairs))
            case {"table": name, "rows": rows}:
                table = pd.read_parquet(io.BytesIO(self.archive.read(name)))
                return table if table.shape[1] else pd.DataFrame(index=range(rows))
            case {"labels": name}:
                labels = pd.read_parquet(io.BytesIO(self.archive.read(name)), read_dictionary=["label"])["label"]
                return labels.to_numpy(dtype=object)
            case {"array": name}:
                with self.archive.open(name) as content:
                    return np.lib.format.read_array(content, allow_pickle=False)
            case {"predictor": tag, "fields": content}:
                return _predictor_class(tag)(**self._fields(tag, content))
            case {"record": name, "fields": content}:
                return _RECORDS[name](**self._fields(name, content))
            case dict():
                raise ValueError(f"unknown entry {list(value)}")
        return value

    def _fields(self, name: str, content: dict[str, Any]) -> dict[str, Any]:
        decoded = {field: self.decode(item) for field, item in content.items()}
        return version_1.upgraded(name, decoded, content) if self.version == 1 else decoded


def _predictor_class(tag: str) -> type[Predictor]:
    """Look through Shortlist's own models until one has this tag. The file never names a module."""
    modules = pkgutil.walk_packages(shortlist.models.__path__, "shortlist.models.")
    while True:
        for predictor in _subclasses(Predictor):
            if vars(predictor).get("tag") == tag:
                return predictor
        if (module := next(modules, None)) is None:
            raise ShortlistError(f"This fit needs the predictor {tag!r}, which this release lacks. Upgrade Shortlist.")
        import_module(module.name)


def _subclasses(parent: type[Any]) -> Iterator[type[Predictor]]:
    for child in parent.__subclasses__():
        yield child
        yield from _subclasses(child)
