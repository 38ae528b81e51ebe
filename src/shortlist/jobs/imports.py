"""`shortlist import`: another tool's file to a long table."""

from pathlib import Path

from shortlist.readers.answers import opened
from shortlist.readers.imports import convert
from shortlist.readers.options import ReadOptions
from shortlist.runtime.files import check_table_path, write_table


def import_file(source: Path, out: Path, options: ReadOptions, overwrite: bool = False) -> list[str]:
    """Write the long table, and beside it any rows that were left out. Give the account of the read."""
    options = opened(options)
    inputs = [source, *options.files]
    left_out = out.with_name(f"{out.stem}_left_out.csv")
    check_table_path(out, overwrite, inputs)
    imported = convert(source, options)
    if len(imported.left_out):
        check_table_path(left_out, overwrite, inputs)
    write_table(imported.table, out, overwrite)
    lines = [*imported.lines, f"Wrote {len(imported.table):,} rows to {out}"]
    if len(imported.left_out):
        write_table(imported.left_out, left_out, overwrite)
        lines.append(f"Listed what was left out in {left_out}")
    return lines
