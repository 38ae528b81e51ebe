"""A model's settings, by name and from text."""

from collections.abc import Iterable
from dataclasses import MISSING, fields
from typing import TYPE_CHECKING, Any, get_type_hints

from shortlist.runtime.errors import ShortlistError

if TYPE_CHECKING:
    from shortlist.models.base import Model


def check_names(model: "type[Model]", names: Iterable[str]) -> None:
    defaults = {field.name: field.default for field in fields(model)}
    for name in names:
        if name not in defaults:
            known = ", ".join(own if default is MISSING else f"{own}={default}" for own, default in defaults.items())
            raise ShortlistError(f"{model.name} has no setting {name!r}. Its settings and their defaults are: {known}.")


def configured(model: "type[Model]", assignments: Iterable[str], **fixed: Any) -> "Model":
    """The model with each `name=value` read as the type of that setting. `fixed` have flags of their own."""
    settings = dict(fixed)
    for assignment in assignments:
        typed, equals, text = assignment.partition("=")
        name = typed.strip().lower().replace("-", "_")
        if name in fixed:
            raise ShortlistError(f"Set {name} with --{name}, not with --set.")
        check_names(model, [name])
        if not equals:
            raise ShortlistError(f"--set {typed} gives no value. Write --set {name}=VALUE.")
        settings[name] = _converted(name, text.strip(), get_type_hints(model)[name])
    return model(**settings)


def _converted(name: str, text: str, annotation: Any) -> Any:
    """The first reading that the type accepts: one value, no value, or a list with commas."""
    from pydantic import ConfigDict, TypeAdapter, ValidationError

    adapter = TypeAdapter(annotation, config=ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True))
    faults = []
    for reading in (text, None if text.lower() == "none" else [part.strip() for part in text.split(",")]):
        try:
            return adapter.validate_python(reading)
        except ValidationError as error:
            faults.append(error.errors()[0]["msg"])
    raise ShortlistError(f"{name} cannot be {text!r}. {faults[0].replace('Input', 'It', 1)}.")
