"""The flags that say how to read a table of answers, shared by every command that reads one."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from shortlist.cli.options import items
from shortlist.readers.options import LISTS, ReadOptions
from shortlist.runtime.errors import ShortlistError

_FLAGS: dict[str, tuple[Any, str, str]] = {
    "study": (Path, "FILE", "A study file: types, level orders, and these flags under [data]."),
    "column": (list[str], "ROLE=NAME", "The column that plays a role, such as respondent=ID or answer=buy."),
    "attributes": (list[str], "COLUMNS", "Use only these attributes."),
    "nominal": (list[str], "COLUMNS", "Attributes whose levels have no order."),
    "ordered": (list[str], "COLUMNS", "Attributes whose levels have an order."),
    "numeric": (list[str], "COLUMNS", "Attributes that are quantities."),
    "ignore": (list[str], "COLUMNS", "Columns to leave out."),
    "keep": (list[str], "COLUMNS", "Respondent variables to carry along. No other reaches any output."),
    "respondent_table": (Path, "FILE", "A row per respondent, joined by id: variables for --keep, and sample weights."),
    "yes": (list[str], "CODES", "The answer codes that mean yes."),
    "no": (list[str], "CODES", "The answer codes that mean no, if there are several."),
    "missing": (list[str], "CODES", "The answer codes that mean unanswered."),
    "threshold": (float, "RATING", "The lowest rating that counts as yes."),
    "repeats": (str, "keep|skip", "What to do with conflicting answers to one profile."),
    "bad_tasks": (str, "skip|none", "Skip tasks with no choice or several, or read no choice as none."),
    "decimal": (str, ".|,", "The decimal mark, where a column leaves it open."),
    "sheet": (str, "NAME", "The sheet of a workbook. By default, the largest that is not hidden."),
    "design": (Path, "FILE", "The profiles or tasks that a wide sheet or a Lighthouse export refers to."),
    "labels": (Path, "FILE", "The names of an export's attributes and level codes."),
    "answers": (list[str], "COLUMNS", "An export's answer columns, in order: names, FIRST..LAST or a pattern with *."),
    "alternatives": (list[str], "NAMES", "For a row per task: the alternatives as the headers name them, in order."),
    "picks": (list[str], "CODES", "The answers that pick the first alternative, the second and so on."),
    "respondent_runs": (list[str], "COLUMNS", "Without ids: a run of rows that are equal in these is one respondent."),
}


def with_reading_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reading flags. It receives them as one argument, `reading: ReadOptions`."""
    signature = inspect.signature(command, eval_str=True)
    own = [parameter for parameter in signature.parameters.values() if parameter.name != "reading"]
    flags = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[
                kind | None, typer.Option(f"--{name.replace('_', '-')}", metavar=metavar, help=text, show_default=False)
            ],
        )
        for name, (kind, metavar, text) in _FLAGS.items()
        if name not in signature.parameters
    ]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        given = {flag.name: arguments.pop(flag.name) for flag in flags}
        command(**arguments, reading=_options({name: value for name, value in given.items() if value is not None}))

    run.__signature__ = signature.replace(parameters=own + flags)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in own + flags}
    return run


def _options(given: dict[str, Any]) -> ReadOptions:
    columns = {}
    for pair in given.pop("column", ()):
        role, equals, name = pair.partition("=")
        if not equals:
            raise ShortlistError(f"--column {pair} names no role. Write ROLE=NAME, such as --column respondent={pair}.")
        columns[role.strip()] = name.strip()
    for name in set(LISTS) & set(given):
        given[name] = [item for text in given[name] for item in items(text)]
    return ReadOptions(columns=columns, **given)
