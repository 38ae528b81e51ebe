"""The market's results as tables that fit a terminal. The files have every column."""

import re
from typing import TYPE_CHECKING

from shortlist.cli.terminal import print_table, say

if TYPE_CHECKING:
    import pandas as pd

    from shortlist.market.curves import Curve
    from shortlist.market.scenarios import Scenario

MOST_PRINTED_ROWS = 60
_AMOUNTS = re.compile(r"price|level|budget|willingness|break_even|volume|revenue|profit|cost|elasticity|adjustment")
_WHO = ["segment", "respondents"]
# Beyond this, cents are noise.
_LARGE = 10_000


def show(table: "pd.DataFrame", title: str, amounts: bool = False) -> None:
    """Print the first rows, without the columns that are empty. Numbers are shares, unless they are `amounts`."""
    if not len(table):
        return
    filled = table.loc[:, (table.notna() & (table != "")).any()]
    formats = {
        str(name): (",.0f" if column.abs().max() >= _LARGE else ",.2f")
        if amounts or _AMOUNTS.search(str(name))
        else ".1%"
        for name, column in filled.select_dtypes("float").items()
    }
    say("")
    print_table(filled.head(MOST_PRINTED_ROWS), title, formats)
    if len(table) > MOST_PRINTED_ROWS:
        say(f"... and {len(table) - MOST_PRINTED_ROWS:,} more rows, which --out writes too.")


def _with_ends(*names: str) -> list[str]:
    return [name + end for name in names for end in ("", "_low", "_high")]


def show_shares(table: "pd.DataFrame", per_person: bool) -> None:
    main = ["product", *_WHO, "consideration", "low", "high", *_with_ends("share"), "share_of_buyers", "flags"]
    show(table.filter(main), "Shares, with 95% intervals")
    if "none_share" in table:
        for row in table[table["product"] == table["product"][0]].to_dict("records"):
            whom = f" ({row['segment']})" if row.get("segment", "all") != "all" else ""
            ends = f"{row['none_share_low']:.1%} to {row['none_share_high']:.1%}"
            say(f"None of them{whom}: {row['none_share']:.1%}, from {ends}.")
    if "passed_over" in table:
        parts = ["product", *_WHO, "unavailable", "not_considered", "passed_over", "share"]
        show(table.filter(parts), "Where each product loses people: not considered, or considered and passed over")
    if "revenue" in table or "volume" in table:
        sales = table.filter(["product", *_WHO, "volume", *_with_ends("revenue", "profit")])
        show(sales, "Sales per person in the market" if per_person else "Sales")


def show_scenario(found: "Scenario") -> None:
    say(*found.findings)
    main = ["product", *_WHO, "base_share", "share", "change", "low", "high", "consideration_change"]
    show(found.table.filter([*main, "profit_change", "flags"]), "Against the base, with paired 95% intervals")
    show(found.sources, "Where the volume comes from")
    show(found.totals[found.totals["measure"] == "share"], "Our share")
    show(found.totals[found.totals["measure"] != "share"], "Our sales", amounts=True)


def show_curve(found: "Curve") -> None:
    table, point = found.table, str(found.table.columns[0])
    say(*found.findings)
    figures = [*_with_ends("share"), "consideration", "revenue", "profit", "our_share", "our_revenue", "our_profit"]
    marked = table.assign(current=table["current"].map({True: "today", False: ""}))
    columns = dict.fromkeys([point, *_WHO, "price", *figures, "elasticity", "current", "flags"])
    show(
        marked.filter(list(columns)),
        f"{found.product} along its {point if point == 'price' else found.attribute}, with 95% intervals",
    )
    if "elasticity" in found.cross:
        today = found.cross[found.cross[point] == table[point][table["current"]].iloc[0]]
        show(today.filter(["product", *_WHO, "share", *_with_ends("elasticity")]), "Cross elasticities today")
    if len(found.budgets):
        title = f"Budgets: who would consider {found.product} at one tested price and not at the next"
        show(found.budgets[found.budgets["share"].round(3) > 0], title)
    if "segment" in found.best:
        show(found.best, "The best for each segment", amounts="share" not in found.best)


def show_values(table: "pd.DataFrame") -> None:
    measure, detail = table.attrs["measure"], ["base_share", *_with_ends("break_even")]
    detail += ["_low", "_high", "_flags", "_decision", "disagreement"] if "disagreement" in table else []
    brief = table.drop(columns=[name for name in table if str(name).endswith(tuple(detail))])
    if "willingness_to_pay" in brief and brief["willingness_to_pay"].notna().any():
        after = ["extra_cost", "flags"]
        worth = brief.filter(["attribute", *_WHO, "from", "to", *_with_ends("willingness_to_pay"), *after])
        worth = worth.rename(columns={f"willingness_to_pay_{end}": end for end in ("low", "high")})
        show(worth, f"Willingness to pay: the rise in price that leaves the {measure} as it was", amounts=True)
        brief = brief.drop(columns=[*_with_ends("willingness_to_pay"), *after], errors="ignore")
    show(brief, f"Change in {measure} from adding each feature at the extra price")
    if "disagreement" in table:
        disputed = table[table["disagreement"] != ""].filter(["attribute", "segment", "to", "disagreement"])
        show(disputed, "Where the models would lead to different decisions")
        say(*([] if len(disputed) else ["", "The models lead to the same decisions."]))
