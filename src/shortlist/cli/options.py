"""The flags that several commands share."""

import csv
from pathlib import Path
from typing import Annotated

import typer

Seed = Annotated[int, typer.Option("--seed", min=0, metavar="N", help="The same seed gives the same files.")]
OutFile = Annotated[Path, typer.Option("--out", metavar="FILE", help="The table to write: .csv, .xlsx or .parquet.")]
OutFolder = Annotated[Path, typer.Option("--out", metavar="FOLDER", help="The folder to write.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an existing output. An input is never replaced.")]
Scheduler = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address.")
]
Category = Annotated[
    str | None, typer.Option("--category", metavar="NAME", help="The product category, where there are several.")
]
Prohibit = Annotated[
    list[str] | None,
    typer.Option("--prohibit", metavar="RULE", help="What cannot be made: 'size = small AND battery = long'."),
]


def items(text: str) -> list[str]:
    """Names between commas. One that holds a comma goes in double quotes."""
    return [item.strip() for item in next(csv.reader([text], skipinitialspace=True), []) if item.strip()]
