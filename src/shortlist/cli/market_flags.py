"""The flags that describe a market, shared by every command that asks about one."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shortlist.cli.options import Flags, items, with_flags
from shortlist.runtime.errors import ShortlistError

if TYPE_CHECKING:
    from shortlist.market.market import Market

_FLAGS: Flags = {
    "ours": (list[str], "PRODUCTS", "The products that we sell, if the table has no column `ours`."),
    "size": (str, "PEOPLE", "How many people the market has, for volume, revenue and profit."),
    "costs": (Path, "FILE", "A table of attribute, level and cost, in place of the study's costs."),
    "base_cost": (str, "AMOUNT", "A product's cost before its features."),
    "max_cost": (str, "AMOUNT", "The most that an advised product may cost."),
    "price": (str, "ATTRIBUTE", "The price attribute, if no name or currency shows which it is."),
    "level_price": (list[str], "LEVEL=AMOUNT", "The money that a named price level stands for."),
    "study": (Path, "FILE", "Take prohibitions, costs and prices from this study file."),
    "prohibit": (list[str], "RULE", "What cannot be made: 'size = small AND battery = long'."),
    "fix": (list[str], "ATTRIBUTE[=LEVEL]", "An attribute that advice may not change. The brand is fixed already."),
    "free": (list[str], "ATTRIBUTE", "Let advice change the brand."),
    "extrapolate": (bool, "", "Let advice leave the range that respondents saw."),
}
_PEOPLE_FLAGS: Flags = {
    "sample_weights": (
        str,
        "FILE|VARIABLE|equal",
        "In place of the fit's: a table of respondent and weight, or a variable.",
    ),
    "where": (list[str], "RULE", "Only these respondents: 'region = north AND age >= 30'."),
    "respondent_table": (
        Path,
        "FILE",
        "A row per respondent, by id: variables for --by, --where and --sample-weights.",
    ),
}


def with_market_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the market's flags. It receives them as one argument, `market: Market`, without products."""
    return with_flags(command, "market", _FLAGS | _PEOPLE_FLAGS, _market, "The market")


def with_product_flags(command: Callable[..., None]) -> Callable[..., None]:
    """The same, for a command that is about the sample as it was fitted."""
    return with_flags(command, "market", _FLAGS, _market, "The market")


def _market(given: dict[str, Any]) -> "Market":
    from shortlist.market.market import Market

    fixed: dict[str, str | None] = {}
    for text in given.pop("fix", ()):
        name, equals, level = text.partition("=")
        fixed |= {name.strip(): level.strip()} if equals else dict.fromkeys(items(text))
    named = pairs(given.pop("level_price", None), "--level-price")
    amounts = {level: amount(text, "--level-price") for level, text in named}
    numbers = given.keys() & {"size", "base_cost", "max_cost"}
    given |= {name: amount(given[name], f"--{name.replace('_', '-')}") for name in numbers}
    given |= {name: [item for text in given.pop(name, ()) for item in items(text)] for name in ("ours", "free")}
    return Market(fixed=fixed, level_prices=amounts, prohibited=given.pop("prohibit", ()), **given)


def amount(text: str, flag: str) -> float:
    """A number as people write money or a count: 1299, $1,299 or 2 million."""
    from shortlist.data.quantities import plain_amount

    if (number := plain_amount(text)) is None:
        raise ShortlistError(f"{flag} needs a plain number, such as 1299, and not {text!r}.")
    return number


def pairs(typed: list[str] | None, flag: str) -> list[tuple[str, str]]:
    for text in typed or ():
        if "=" not in text:
            raise ShortlistError(f"{flag} needs a name, an equals sign and a value, and {text!r} has no equals sign.")
    return [(name.strip(), rest.strip()) for name, _, rest in (text.partition("=") for text in typed or ())]
