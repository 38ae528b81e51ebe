"""`shortlist synthesize`: simulated answers, and the truth behind them, as files."""

from pathlib import Path
from typing import Any

from shortlist.data.frames import long_table
from shortlist.runtime.errors import ShortlistError
from shortlist.runtime.files import check_table_path, write_table
from shortlist.synthetic.panels import Simulation, synthesize


def write_simulation(
    out: Path, rules: str, attributes: str, *, overwrite: bool = False, **design: Any
) -> tuple[Simulation, Path]:
    """Write the answers to `out`, and return the simulation and the file that holds each person's true rule."""
    check_table_path(out, overwrite)
    truth = out.with_stem(f"{out.stem}_truth")
    check_table_path(truth, overwrite)
    simulation = synthesize(_shares(rules), attributes=_levels(attributes), **design)
    write_table(long_table(simulation.panel, categorical=True), out, overwrite)
    write_table(simulation.people.table(), truth, overwrite)
    return simulation, truth


def _shares(text: str) -> str | dict[str, float]:
    if "," not in text and "=" not in text:
        return text.strip()
    try:
        parts = [part.partition("=") for part in text.split(",")]
        return {kind.strip(): float(share or 1) for kind, _, share in parts}
    except ValueError:
        raise ShortlistError(f"Cannot read --rules {text!r}. Write shares such as doc=0.6,additive=0.4.") from None


def _levels(text: str) -> int | list[int]:
    try:
        count, times, levels = text.lower().partition("x")
        if times:
            return [int(levels)] * min(int(count), 10_000)
        return [int(part) for part in text.split(",")] if "," in text else int(text)
    except ValueError:
        raise ShortlistError(
            f"Cannot read --attributes {text!r}. Write 16 for binary attributes, 20x7 for 20 of 7 levels, or 2,3,5."
        ) from None
