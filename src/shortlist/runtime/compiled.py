"""The settings that all compiled kernels share."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordering sums lets loops vectorise. Infinities and NaN keep their meaning.
_REORDER = {"reassoc", "contract", "arcp", "nsz"}


def kernel(function: Function) -> Function:
    """Compile a function once, keep it on disk, and let threads run it side by side."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=_REORDER)(function))


def inlined(function: Function) -> Function:
    """Compile a small helper that only kernels call. Without a Python wrapper it compiles sooner."""
    compile_ = numba.njit(
        error_model="numpy",
        fastmath=_REORDER,
        forceinline=True,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
    )
    return cast(Function, compile_(function))
