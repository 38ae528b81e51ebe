"""Commands that put questions to a fitted run."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from shortlist.cli.options import Category, Overwrite, Prohibit, Seed, items
from shortlist.cli.terminal import print_table, say, working
from shortlist.runtime.errors import ShortlistError

if TYPE_CHECKING:
    import pandas as pd

commands = typer.Typer()

MOST_PRINTED_ROWS = 60

Run = Annotated[Path, typer.Argument(metavar="RUN", help="A folder that analyze wrote.")]
Products = Annotated[Path, typer.Argument(metavar="PRODUCTS", help="A table of `product` and the attributes.")]
Out = Annotated[Path | None, typer.Option(metavar="FILE", help="The table to write: .csv, .xlsx or .parquet.")]
By = Annotated[str | None, typer.Option(metavar="VARIABLE", help="Repeat the results for each segment of this.")]
Rivals = Annotated[Path | None, typer.Option(metavar="FILE", help="A table of the competing products.")]
Price = Annotated[str | None, typer.Option(metavar="ATTRIBUTE", help="The price attribute, if not called price.")]
LevelPrices = Annotated[
    list[str] | None,
    typer.Option("--level-price", metavar="LEVEL=AMOUNT", help="The money that a named price level stands for."),
]


@commands.command()
def simulate(
    run: Run,
    products: Products,
    out: Out = None,
    line: Annotated[
        list[str] | None, typer.Option(metavar="A,B,C", help="A line of products whose reach to give. Repeatable.")
    ] = None,
    by: By = None,
    category: Category = None,
    overwrite: Overwrite = False,
) -> None:
    """Consideration and choice shares of products, and the reach of lines."""
    from shortlist.jobs.market import simulate_job

    lines = {", ".join(ids): ids for ids in map(items, line or ())}
    found = simulate_job(run, products, out, lines, by, category, overwrite)
    _show(found.shares, "Shares, with 95% intervals")
    if found.reach is not None:
        _show(found.reach.drop(columns="line" if lines else []), "Reach: who considers at least one")
    _wrote(*found.written)


@commands.command()
def value(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Give two runs to see them side by side.")],
    out: Out = None,
    feature: Annotated[
        list[str] | None, typer.Option(metavar="ATTRIBUTE=LEVEL", help="A feature to value. By default, every one.")
    ] = None,
    extra_price: Annotated[float, typer.Option(metavar="AMOUNT", help="What the feature adds to the price.")] = 0,
    base: Annotated[Path | None, typer.Option(metavar="FILE", help="A table of the one base product.")] = None,
    fix: Annotated[
        list[str] | None, typer.Option(metavar="ATTRIBUTE=LEVEL", help="A level that the random base products share.")
    ] = None,
    rivals: Rivals = None,
    measure: Annotated[
        Literal["consideration", "share"] | None, typer.Option(help="By default share, where choices were fitted.")
    ] = None,
    price: Price = None,
    level_prices: LevelPrices = None,
    by: By = None,
    category: Category = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """The change in share from adding a feature at an extra price, and the price that breaks even."""
    from shortlist.jobs.market import value_job

    if base and fix:
        raise ShortlistError("--base states every level of the base product. Leave out --fix, or --base.")
    table = value_job(
        runs,
        out,
        overwrite,
        category,
        features=_pairs(feature, "--feature"),
        extra_price=extra_price,
        base=base or dict(_pairs(fix, "--fix")),
        rivals=rivals,
        measure=measure,
        price=price,
        level_prices=_amounts(level_prices),
        by=by,
        seed=seed,
    )
    detail = ["extra_price", "base_share", "break_even_low", "break_even_high"]
    detail += ["_low", "_high", "_flags", "_decision", "disagreement"] if "disagreement" in table else []
    detail += ["_break_even"] if "break_even" in table else []
    brief = table.drop(columns=[name for name in table if str(name).endswith(tuple(detail))])
    _show(brief, f"Change in share from adding each feature for {extra_price:g} more")
    if "disagreement" in table:
        disputed = table[table["disagreement"] != ""].filter(["attribute", "segment", "to", "disagreement"])
        _show(disputed, "Where the models would lead to different decisions")
        say(*([] if len(disputed) else ["", "The models lead to the same decisions."]))
    _wrote(out)


@commands.command()
def why_not(
    run: Run,
    products: Products,
    product: Annotated[
        str | None, typer.Option(metavar="NAME", help="Ours; by default the first. The others are rivals.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FOLDER", help="The folder to write the tables to.")] = None,
    max_changes: Annotated[int, typer.Option(min=1, metavar="N", help="The most attributes to change at once.")] = 4,
    prohibit: Prohibit = None,
    by: By = None,
    category: Category = None,
    overwrite: Overwrite = False,
) -> None:
    """Who rejects a product over what, the smallest changes that would win them, and who prefers a rival."""
    from shortlist.jobs.market import why_not_job

    found = why_not_job(
        run,
        products,
        out,
        overwrite,
        category,
        product=product,
        by=by,
        max_changes=max_changes,
        prohibited=prohibit or (),
    )
    say(*found.findings)
    _show(found.reasons[found.reasons["rejecting"] > 0], "Who rejects it over each attribute")
    _show(found.changes.drop(columns="n_changes"), "The smallest change that wins each group")
    _show(found.rivals, "Who considers a rival but not us")
    _wrote(out)


@commands.command()
def optimize(
    run: Run,
    out: Out = None,
    products: Annotated[int, typer.Option("--products", "-k", metavar="K", help="How many products to offer.")] = 1,
    objective: Annotated[
        Literal["reach", "share", "profit"] | None, typer.Option(help="By default reach, or share for choices.")
    ] = None,
    rivals: Rivals = None,
    level: Annotated[
        list[str] | None,
        typer.Option(metavar="ATTRIBUTE=LEVEL", help="Use only the levels so named, such as our own brand."),
    ] = None,
    prohibit: Prohibit = None,
    costs: Annotated[Path | None, typer.Option(metavar="FILE", help="A table of attribute, level and cost.")] = None,
    base_cost: Annotated[float, typer.Option(metavar="AMOUNT", help="A product's cost before its features.")] = 0,
    max_cost: Annotated[float | None, typer.Option(metavar="AMOUNT", help="The most a product may cost.")] = None,
    price: Price = None,
    level_prices: LevelPrices = None,
    study: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Take prohibitions, costs and prices from this study file.")
    ] = None,
    category: Category = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """The product or line with the greatest reach, share or profit."""
    from shortlist.jobs.market import optimize_job

    levels: dict[str, list[str]] = {}
    for name, kept in _pairs(level, "--level"):
        levels.setdefault(name, []).append(kept)
    with working(run):
        best = optimize_job(
            run,
            out,
            overwrite,
            category,
            k=products,
            objective=objective,
            rivals=rivals,
            levels=levels,
            prohibited=prohibit or (),
            costs=costs,
            base_cost=base_cost,
            max_cost=max_cost,
            price=price,
            level_prices=_amounts(level_prices),
            study=study,
            seed=seed,
        )
    say(*best.findings, "")
    print_table(best.by_attribute())
    _wrote(out)


def _pairs(typed: list[str] | None, flag: str) -> list[tuple[str, str]]:
    for text in typed or ():
        if "=" not in text:
            raise ShortlistError(f"{flag} needs a name, an equals sign and a value, and {text!r} has no equals sign.")
    return [(name.strip(), rest.strip()) for name, _, rest in (text.partition("=") for text in typed or ())]


def _amounts(typed: list[str] | None) -> dict[str, float]:
    try:
        return {level: float(amount) for level, amount in _pairs(typed, "--level-price")}
    except ValueError:
        raise ShortlistError("--level-price needs a level and a plain number, such as premium=299.") from None


def _show(table: "pd.DataFrame", title: str) -> None:
    """Print the first rows, without the columns that are empty."""
    if not len(table):
        return
    filled = table.loc[:, (table.notna() & (table != "")).any()]
    numbers = [str(name) for name in filled.select_dtypes("float")]
    formats = {name: ",.2f" if "break_even" in name else ".1%" for name in numbers}
    say("")
    print_table(filled.head(MOST_PRINTED_ROWS), title, formats)
    if len(table) > MOST_PRINTED_ROWS:
        say(f"... and {len(table) - MOST_PRINTED_ROWS:,} more rows, which --out writes too.")


def _wrote(*paths: Path | None) -> None:
    if written := [str(path) for path in paths if path]:
        say("", f"Wrote {' and '.join(written)}.")
