"""What a user passes, checked against its annotation and put in its plain form: settings and arguments alike.

An annotation says what it takes, as in `chains: Annotated[int, Range(2)]`. One item serves for a list of them.
"""

import functools
import inspect
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from difflib import get_close_matches
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, cast, get_args, get_origin

import numpy as np

import shortlist
from shortlist.runtime.errors import ShortlistError

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Range:
    """The numbers from `low` to `high`, without `low` itself if it is `open`."""

    low: float = -math.inf
    high: float = math.inf
    open: bool = False

    def __contains__(self, number: float) -> bool:
        return math.isfinite(number) and self.low <= number <= self.high and not (self.open and number == self.low)

    def __str__(self) -> str:
        if self.open:
            return f" above {self.low:,}" + f" and at most {self.high:,}" * (self.high < math.inf)
        if self.high < math.inf:
            return f" from {self.low:,} to {self.high:,}"
        return f" of at least {self.low:,}" * (self.low > -math.inf)


_ANY_NUMBER = Range()
Count = Annotated[int, Range(1)]
Positive = Annotated[float, Range(0, open=True)]
_PATHS = (Path, PathLike)
_WORDS = {bool: "True or False", str: "text", NoneType: "None", Mapping: "a dict"} | dict.fromkeys(_PATHS, "a path")


def checked(function: Function) -> Function:
    """The function, refusing a keyword that it lacks or an argument of another type."""
    signature = inspect.signature(function)
    names = list(signature.parameters)
    is_open = any(own.kind == own.VAR_KEYWORD for own in signature.parameters.values())

    def argument(name: str, value: Any) -> Any:
        if name in names:
            return plain(name, value, signature.parameters[name].annotation)
        if is_open:
            return value
        near = "".join(f" Did you mean {own!r}?" for own in get_close_matches(name, names, 1))
        raise ShortlistError(f"{function.__qualname__} has no keyword {name!r}.{near} Its help lists them.")

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        signature.bind_partial(*arguments)
        return function(*map(argument, names, arguments), **{name: argument(name, keywords[name]) for name in keywords})

    return cast(Function, call)


def check_fields(record: Any, has_levels: bool = True) -> None:
    """The same for the fields of a frozen dataclass."""
    for field in fields(record):
        object.__setattr__(record, field.name, plain(field.name, getattr(record, field.name), field.type, has_levels))


def plain(name: str, value: Any, annotation: Any, has_levels: bool = True) -> Any:
    value = list(value) if isinstance(value, Iterator) else value
    # Ids, levels and codes are text that a user may well give as numbers. That reading comes last.
    for numbers_are_text in (False, has_levels):
        with suppress(ValueError):
            return _plain(value, annotation, _ANY_NUMBER, numbers_are_text)
    raise ShortlistError(f"{name} must be {_one_of(annotation, _ANY_NUMBER)}, not {described(value)}.")


def _plain(value: Any, annotation: Any, within: Range, numbers_are_text: bool) -> Any:
    """The value as the annotated type, or a ValueError. An annotation that is not handled here takes anything."""
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    value = value.item() if isinstance(value, np.generic) else value
    inner = functools.partial(_plain, within=within, numbers_are_text=numbers_are_text)
    if origin is Annotated:
        return inner(value, arguments[0], within=_range_of(annotation))
    if origin in (Union, UnionType):
        if isinstance(value, Real) and any((get_origin(own) or own) in _PATHS for own in arguments):
            raise ValueError  # A number is no name of a file.
        # What the value is by itself comes before a list that holds only it.
        for option in sorted(arguments, key=_is_list):
            with suppress(ValueError):
                return inner(value, option)
        raise ValueError
    if _is_list(annotation):
        return tuple(inner(item, arguments[0]) for item in (value if _holds_items(value) else [value]))
    if origin is tuple and arguments and _holds_items(value):
        return tuple(inner(item, kind) for item, kind in zip(value, arguments, strict=True))
    if origin is Mapping and arguments and hasattr(value, "items") and not hasattr(value, "columns"):
        return {key: inner(item, arguments[1]) for key, item in value.items()}
    if origin is str and numbers_are_text and isinstance(value, Real):
        return str(value)
    if origin is Literal:
        fits = isinstance(value, str | int) and value in arguments
    elif origin in (int, float):
        is_number = isinstance(value, Integral if origin is int else Real) and not isinstance(value, bool)
        fits = is_number and value in within
    elif origin in _PATHS:
        fits = isinstance(value, PathLike)
    else:
        fits = origin in (Any, inspect.Parameter.empty) or not isinstance(origin, type) or isinstance(value, origin)
    if not fits:
        raise ValueError
    return value


def _is_list(annotation: Any) -> bool:
    arguments = get_args(annotation)
    return bool(arguments) and (get_origin(annotation) is Sequence or arguments[1:] == (...,))


def _holds_items(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | Mapping) and not hasattr(value, "columns")


def _one_of(annotation: Any, within: Range) -> str:
    *others, last = list(dict.fromkeys(_wanted(annotation, within))) or ["another type"]
    return f"{', '.join(others)} or {last}" if others else last


def _wanted(annotation: Any, within: Range) -> Iterator[str]:
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if origin is Annotated:
        yield from _wanted(arguments[0], _range_of(annotation))
    elif origin in (Union, UnionType):
        for option in arguments:
            yield from _wanted(option, within)
    elif _is_list(annotation):
        yield f"a list, each item {_one_of(arguments[0], within)}"
    elif origin is tuple and arguments:
        yield "a pair"
    elif origin is Literal:
        yield f"one of {', '.join(map(repr, arguments))}"
    elif origin in (int, float):
        yield f"a {'whole ' * (origin is int)}number{within}"
    elif origin in _WORDS:
        yield _WORDS[origin]
    elif origin.__name__ in shortlist.__all__ or not origin.__module__.startswith("shortlist"):
        yield _with_article(origin.__name__)


def described(value: Any) -> str:
    if isinstance(value, type):
        return f"the class {value.__name__}. Make one, as in {value.__name__}()"
    is_brief = type(value).__module__ == "builtins" and len(repr(value)) <= 80
    return repr(value) if is_brief else _with_article(type(value).__name__)


def _with_article(noun: str) -> str:
    return f"{'an' if noun[0] in 'AEIOUaeiou' else 'a'} {noun}"


def _range_of(annotation: Any) -> Range:
    return next((note for note in annotation.__metadata__ if isinstance(note, Range)), _ANY_NUMBER)
