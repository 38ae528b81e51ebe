"""Checks of an estimator's settings."""

from numbers import Integral, Real

from shortlist.runtime.errors import ShortlistError


def require_within(model: object, low: float, high: float, *names: str, whole: bool = False) -> None:
    """Refuse a setting outside the range. One whose default is None may be None."""
    for name in names:
        value = getattr(model, name)
        if value is None and getattr(type(model), name) is None:
            continue
        if not isinstance(value, Integral if whole else Real) or not low <= float(value) <= high:
            wanted = f"a whole number from {low:,}" if whole else f"a number from {low:,}"
            raise ShortlistError(f"{name} must be {wanted} to {high:,}, not {value!r}.")


def require_one_of(model: object, name: str, choices: tuple[str | None, ...]) -> None:
    if (value := getattr(model, name)) not in choices:
        raise ShortlistError(f"There is no {name} {value!r}. Use one of: {', '.join(filter(None, choices))}.")
