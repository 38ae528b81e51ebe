"""Market questions, from a run folder and product tables to result tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, TypeVar

import pandas as pd

from shortlist.data.frames import marked_simulated
from shortlist.data.panel import SIMULATED
from shortlist.jobs.run_folder import note_if_simulated, open_run, run_inputs
from shortlist.market.curves import Curve, curve
from shortlist.market.market import Market
from shortlist.market.optimizer import BestLine, optimize
from shortlist.market.rejection import Rejection, why_not
from shortlist.market.scenarios import Scenario, scenario
from shortlist.market.simulator import reach_in, shares_in
from shortlist.market.valuation import value
from shortlist.models.core.fit import Fit
from shortlist.runtime.errors import ShortlistError
from shortlist.runtime.files import Fingerprint, check_table_path, new_folder, write_table

# Among more products than this, someone considers one by chance alone.
MOST_IN_DEFAULT_LINE = 12

Found = TypeVar("Found")


@dataclass(frozen=True, eq=False)
class Answer(Generic[Found]):
    """What was found, what its reader should know first, and the files written."""

    found: Found
    notes: tuple[str, ...]
    written: list[Path]


@dataclass(frozen=True, eq=False)
class Request:
    """What every market command is given. Its `inputs` are never replaced."""

    run: Path
    market: Market
    out: Path | None
    overwrite: bool
    inputs: tuple[Path | Fingerprint | None, ...] = ()

    @property
    def files(self) -> list[Path | Fingerprint]:
        return [*run_inputs(self.run), *self.market.files, *filter(None, self.inputs)]

    def opened(self) -> Fit:
        """The fit, once it is clear that the table can be written."""
        if self.out:
            check_table_path(self.out, self.overwrite, self.files)
        return open_run(self.run, self.market.category)

    def answered(
        self, fit: Fit, found: Found, table: pd.DataFrame, notes: Sequence[str] = (), **beside: pd.DataFrame | None
    ) -> Answer[Found]:
        """The table goes to `out`, and each of the others that has rows to a file beside it."""
        tables = {}
        if out := self.out:
            others = {name: own for name, own in beside.items() if own is not None and len(own)}
            tables = {out: table} | {out.with_stem(f"{out.stem}-{name}"): own for name, own in others.items()}
        for path in tables:
            check_table_path(path, self.overwrite, self.files)
        for path, own in tables.items():
            write_table(marked_simulated(own) if fit.sample.simulated else own, path, self.overwrite)
        return Answer(found, (*_origin(fit), *notes), list(tables))


def _origin(fit: Fit) -> tuple[str, ...]:
    return (SIMULATED,) if fit.sample.simulated else ()


def simulate_job(
    request: Request, lines: Mapping[str, Sequence[str]], by: str | None
) -> Answer[tuple[pd.DataFrame, pd.DataFrame | None]]:
    """The shares and the reach. That of lines which the user named is written too."""
    market = request.market.under(fit := request.opened())
    named, considers = bool(lines or market.lineup.lines), "consideration" in fit.kinds
    if lines and not considers:
        raise ShortlistError("Reach needs a fit of consideration, and this one has only choices. Leave out --line.")
    wanted = considers and (named or 1 < len(market.lineup) <= MOST_IN_DEFAULT_LINE)
    shares, reached = shares_in(market, by), reach_in(market, lines, by) if wanted else None
    notes = market.assumptions if market.sells else market.notes
    return request.answered(fit, (shares, reached), shares, notes, reach=reached if named else None)


def scenario_job(request: Request, base: Path, by: str | None) -> Answer[Scenario]:
    request = replace(request, inputs=(base,))
    found = scenario(fit := request.opened(), request.market, base, by=by)
    return request.answered(fit, found, found.table, sources=found.sources, totals=found.totals)


def curve_job(request: Request, **options: Any) -> Answer[Curve]:
    found = curve(fit := request.opened(), request.market, **options)
    return request.answered(fit, found, found.table, cross=found.cross, budgets=found.budgets, best=found.best)


def value_job(request: Request, other_runs: Sequence[Path], **options: Any) -> Answer[pd.DataFrame]:
    request = replace(request, inputs=(*request.inputs, *(own for run in other_runs for own in run_inputs(run))))
    fits = [request.opened(), *(open_run(run, request.market.category) for run in other_runs)]
    table = value(fits, market=request.market, **options)
    market, notes = request.market.under(fits[0]), []
    if options.get("product") or (market.ours.any() and not options.get("base")):
        notes = [f"The features are added to {market.lineup.ids[market.own_row(options.get('product'))]}."]
    return request.answered(fits[0], table, table, [*notes, *market.notes])


def why_not_job(request: Request, **options: Any) -> Answer[Rejection]:
    fit = open_run(request.run, request.market.category)
    if request.out is None:
        return Answer(why_not(fit, request.market, **options), _origin(fit), [])
    with new_folder(request.out, request.overwrite, kind="why-not", inputs=request.files) as folder:
        found = why_not(fit, request.market, **options)
        for name, table in (found.tables | {"respondents": found.respondents}).items():
            write_table(table, folder / f"{name}.csv")
        note_if_simulated(folder, fit.sample.simulated)
    return Answer(found, _origin(fit), [request.out])


def optimize_job(request: Request, **options: Any) -> Answer[BestLine]:
    best = optimize(fit := request.opened(), market=request.market, **options)
    totals = {f"line_{best.objective}": best.value, "line_low": best.low, "line_high": best.high}
    table = best.products.assign(**totals, proven=best.proven)
    return request.answered(fit, best, table, kept=best.kept, totals=best.totals)
