"""Commands that put questions to a fitted run."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from shortlist.cli.market_flags import pairs, with_market_flags
from shortlist.cli.market_tables import show, show_curve, show_scenario, show_shares, show_values
from shortlist.cli.options import Category, Overwrite, Seed, items
from shortlist.cli.terminal import print_table, say, working
from shortlist.runtime.errors import ShortlistError

if TYPE_CHECKING:
    from shortlist.jobs.market import Answer, Found, Request
    from shortlist.market.market import Market

commands = typer.Typer()

Run = Annotated[Path, typer.Argument(metavar="RUN", help="A folder that analyze wrote.")]
Products = Annotated[Path, typer.Argument(metavar="PRODUCTS", help="A table of `product` and the attributes.")]
Out = Annotated[Path | None, typer.Option(metavar="FILE", help="The table to write: .csv, .xlsx or .parquet.")]
By = Annotated[str | None, typer.Option(metavar="VARIABLE", help="Repeat the results for each segment of this.")]
Product = Annotated[str | None, typer.Option(metavar="NAME", help="The product in question. By default, our first.")]
Others = Annotated[
    Path | None,
    typer.Option("--market", "--rivals", metavar="FILE", help="The market's products. Those not ours are rivals."),
]


@commands.command()
@with_market_flags
def simulate(
    run: Run,
    products: Products,
    market: "Market",
    out: Out = None,
    base: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The base case, against which PRODUCTS is a scenario.")
    ] = None,
    line: Annotated[
        list[str] | None, typer.Option(metavar="A,B,C", help="A line of products whose reach to give. Repeatable.")
    ] = None,
    by: By = None,
    category: Category = None,
    overwrite: Overwrite = False,
) -> None:
    """Consideration and choice shares of products, the reach of lines, or a scenario against a base."""
    from shortlist.jobs.market import scenario_job, simulate_job

    request = _request(run, market, products, category, out, overwrite)
    if base and line:
        raise ShortlistError("--line gives the reach in one market. Leave out --base, or --line.")
    if base:
        show_scenario((compared := _opening(scenario_job(request, base, by))).found)
        return _closing(compared)
    lines = {", ".join(ids): ids for ids in map(items, line or ())}
    shares, reach = (answer := _opening(simulate_job(request, lines, by))).found
    show_shares(shares, per_person=market.size is None)
    if reach is not None:
        show(reach.drop(columns="line" if lines else []), "Reach: who considers at least one")
    return _closing(answer)


@commands.command()
@with_market_flags
def curve(
    run: Run,
    products: Products,
    market: "Market",
    product: Product = None,
    out: Out = None,
    attribute: Annotated[str | None, typer.Option(metavar="NAME", help="Sweep this in place of the price.")] = None,
    values: Annotated[list[str] | None, typer.Option(metavar="A,B,C", help="The prices or levels to try.")] = None,
    start: Annotated[
        str | None, typer.Option("--from", metavar="NUMBER", help="By default, the lowest tested.")
    ] = None,
    stop: Annotated[str | None, typer.Option("--to", metavar="NUMBER", help="By default, the highest tested.")] = None,
    points: Annotated[int | None, typer.Option(metavar="N", help="By default about 25, at round steps.")] = None,
    by: By = None,
    category: Category = None,
    overwrite: Overwrite = False,
) -> None:
    """Share, consideration, revenue and profit along a product's price, with elasticities and the best price."""
    from shortlist.jobs.market import curve_job

    request = _request(run, market, products, category, out, overwrite)
    along = {"attribute": attribute, "values": ", ".join(values) if values else None, "points": points}
    answer = curve_job(request, product=product, start=start, stop=stop, by=by, **along)
    show_curve(_opening(answer).found)
    _closing(answer)


@commands.command()
@with_market_flags
def value(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Give two runs to see them side by side.")],
    market: "Market",
    out: Out = None,
    feature: Annotated[
        list[str] | None, typer.Option(metavar="ATTRIBUTE=LEVEL", help="A feature to value. By default, every one.")
    ] = None,
    extra_price: Annotated[
        str | None, typer.Option(metavar="AMOUNT", help="What it adds to the price. By default, as in the study.")
    ] = None,
    others: Others = None,
    product: Product = None,
    base: Annotated[Path | None, typer.Option(metavar="FILE", help="A table of the one base product.")] = None,
    competitors: Annotated[int, typer.Option(metavar="N", help="How many to sample, where there is no market.")] = 3,
    measure: Annotated[
        Literal["consideration", "share"] | None, typer.Option(help="By default share, where choices were fitted.")
    ] = None,
    by: By = None,
    category: Category = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """The willingness to pay for features, and the change in share from adding each at an extra price."""
    from shortlist.jobs.market import value_job

    if base and any(level is not None for level in market.fixed_levels.values()):
        raise ShortlistError("--base states every level of the base product. Leave out --fix, or --base.")
    answer = value_job(
        replace(_request(runs[0], market, others, category, out, overwrite), inputs=(base,)),
        runs[1:],
        features=pairs(feature, "--feature"),
        extra_price=extra_price,
        product=product,
        base=base,
        competitors=competitors,
        measure=measure,
        by=by,
        seed=seed,
    )
    show_values(_opening(answer).found)
    _closing(answer)


@commands.command()
@with_market_flags
def why_not(
    run: Run,
    products: Products,
    market: "Market",
    product: Product = None,
    out: Annotated[Path | None, typer.Option(metavar="FOLDER", help="The folder to write the tables to.")] = None,
    max_changes: Annotated[int, typer.Option(min=1, metavar="N", help="The most attributes to change at once.")] = 4,
    by: By = None,
    category: Category = None,
    overwrite: Overwrite = False,
) -> None:
    """Who rejects a product over what, the smallest changes that would win them, and who prefers a rival."""
    from shortlist.jobs.market import why_not_job

    request = _request(run, market, products, category, out, overwrite)
    found = (answer := _opening(why_not_job(request, product=product, by=by, max_changes=max_changes))).found
    say(*found.findings)
    show(found.reasons[found.reasons["rejecting"].round(3) > 0], "Who rejects it over each attribute")
    show(found.changes.drop(columns="n_changes"), "The smallest change that wins each group")
    show(found.rivals, "Who considers a rival but not us")
    _closing(answer)


@commands.command()
@with_market_flags
def optimize(
    run: Run,
    market: "Market",
    out: Out = None,
    count: Annotated[int, typer.Option("-k", metavar="K", help="How many products to add.")] = 1,
    objective: Annotated[
        Literal["reach", "share", "profit"] | None, typer.Option(help="By default reach, or share for choices.")
    ] = None,
    others: Others = None,
    level: Annotated[
        list[str] | None, typer.Option(metavar="ATTRIBUTE=LEVEL", help="Use only the levels so named. Repeatable.")
    ] = None,
    by: By = None,
    category: Category = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """The product or line with the greatest reach, share or profit, beside those that we already sell."""
    from shortlist.jobs.market import optimize_job

    levels: dict[str, list[str]] = {}
    for name, kept in pairs(level, "--level"):
        levels.setdefault(name, []).append(kept)
    with working(run):
        request = _request(run, market, others, category, out, overwrite)
        answer = optimize_job(request, k=count, objective=objective, levels=levels, by=by, seed=seed)
    best = _opening(answer).found
    say(*best.findings, "")
    print_table(best.by_attribute())
    unit = ", in profit per person in the market" if best.objective == "profit" else ""
    show(best.kept, f"What our products of today lose{unit}")
    show(best.totals if by else best.totals[:0], "By segment", amounts=best.objective == "profit")
    _closing(answer)


def _request(
    run: Path, market: "Market", products: Path | None, category: str | None, out: Path | None, overwrite: bool
) -> "Request":
    from shortlist.jobs.market import Request

    return Request(run, replace(market, products=products, category=category), out, overwrite)


def _opening(answer: "Answer[Found]") -> "Answer[Found]":
    say(*answer.notes)
    return answer


def _closing(answer: "Answer[Any]") -> None:
    if answer.written:
        say("", f"Wrote {', '.join(map(str, answer.written))}.")
