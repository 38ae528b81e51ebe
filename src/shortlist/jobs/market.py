"""Market questions, from a run folder and product tables to result tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from shortlist.jobs.run_folder import open_run
from shortlist.market.optimizer import BestLine, optimize
from shortlist.market.products import Lineup
from shortlist.market.rejection import Rejection, why_not
from shortlist.market.simulator import reach, simulate
from shortlist.market.valuation import value
from shortlist.readers.products import read_products
from shortlist.runtime.errors import ShortlistError
from shortlist.runtime.files import check_table_path, new_folder, write_table

# Among more products than this, someone considers one by chance alone.
MOST_IN_DEFAULT_LINE = 12


@dataclass(frozen=True, eq=False)
class Simulated:
    shares: pd.DataFrame
    reach: pd.DataFrame | None
    written: list[Path]


def simulate_job(
    run: Path,
    products: Path,
    out: Path | None,
    lines: Mapping[str, Sequence[str]],
    by: str | None,
    category: str | None,
    overwrite: bool,
) -> Simulated:
    """Shares go to `out`. The reach of lines that the user named goes to a second file beside it."""
    _check_out(out, overwrite, run, products)
    fit = open_run(run, category)
    listed = read_products(products, fit.attributes)
    named = bool(lines or Lineup.of(listed, fit.attributes).lines)
    considers = "consideration" in fit.kinds
    if lines and not considers:
        raise ShortlistError("Reach needs a fit of consideration, and this one has only choices. Leave out --line.")
    wanted = considers and (named or 1 < len(listed) <= MOST_IN_DEFAULT_LINE)
    shares, reached = simulate(fit, listed, by=by), reach(fit, listed, lines, by=by) if wanted else None
    tables = {out: shares} if out else {}
    if out and named and reached is not None:
        tables[out.with_stem(f"{out.stem}-reach")] = reached
    for path in tables:
        _check_out(path, overwrite, run, products)
    for path, table in tables.items():
        write_table(table, path, overwrite)
    return Simulated(shares, reached, list(tables))


def value_job(
    runs: Sequence[Path], out: Path | None, overwrite: bool, category: str | None, **options: Any
) -> pd.DataFrame:
    _check_out(out, overwrite, *runs, *options.values())
    table = value([open_run(run, category) for run in runs], **options)
    if out:
        write_table(table, out, overwrite)
    return table


def why_not_job(
    run: Path, products: Path, out: Path | None, overwrite: bool, category: str | None, **options: Any
) -> Rejection:
    fit = open_run(run, category)
    options["prohibited"] = [*fit.prohibited, *options["prohibited"]]
    if out is None:
        return why_not(fit, products, **options)
    with new_folder(out, overwrite, kind="why-not", inputs=[products]) as folder:
        found = why_not(fit, products, **options)
        for name, table in (found.tables | {"respondents": found.respondents}).items():
            write_table(table, folder / f"{name}.csv")
    return found


def optimize_job(run: Path, out: Path | None, overwrite: bool, category: str | None, **options: Any) -> BestLine:
    _check_out(out, overwrite, run, *options.values())
    fit = open_run(run, category)
    if options["study"] is None:
        options["prohibited"] = [*fit.prohibited, *options["prohibited"]]
    best = optimize(fit, category=category, **options)
    if out:
        totals = {f"line_{best.objective}": best.value, "line_low": best.low, "line_high": best.high}
        write_table(best.products.assign(**totals, proven=best.proven), out, overwrite)
    return best


def _check_out(out: Path | None, overwrite: bool, *arguments: object) -> None:
    if out:
        check_table_path(out, overwrite, arguments)
