"""Numbers as people write them: `1,299`, `2,5`, `$299`, `299 €`, `8 MB`, `32K`. A column is judged as a whole."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np

from shortlist.runtime.arrays import Floats
from shortlist.runtime.errors import ShortlistError, option

_CURRENCY = (
    r"[A-Z]{0,3}\$|[£¥฿\u20a0-\u20bf]|(?:Rs|Rp|kr|Fr)\.?|zł|Kč"
    r"|USD|EUR|GBP|CHF|JPY|SEK|NOK|DKK|AUD|CAD|INR|BRL|MXN|ARS|CLP|COP|PLN|CZK|HUF|TRY|CNY|RMB|IDR|VND|ZAR"
)
_MONEY = re.compile(rf"(?<![^\W\d])(?:{_CURRENCY}|TL|lei|(?:euro|dollar|peso)s?|reais)(?![^\W\d])", re.IGNORECASE)
_FREE = re.compile(r"free( of charge| \w+)?|no (charge|cost|fee)s?|gr[aá]tis|gratuit[eo]?|kostenlos", re.IGNORECASE)
_QUANTITY = re.compile(
    rf"(?P<sign>[-+−–]?)(?:(?P<currency>{_CURRENCY})\s?)?(?P<inner_sign>[-−–]?)"
    r"(?P<digits>[0-9]{1,3}(?:[\s'’][0-9]{3})+(?:[.,][0-9]+)?|[0-9]+(?:[.,][0-9]+)*|[.,][0-9]+)"
    r"(?P<exponent>e[-+]?[0-9]{1,2})?(?:[.,]-+)?\s?(?P<unit>\+|(?!-$)[^0-9+<>]{0,30})",
    re.IGNORECASE,
)
_MAGNITUDES = {"k": 1e3, "K": 1e3, "M": 1e6, "bn": 1e9, "thousand": 1e3, "million": 1e6, "billion": 1e9}
_SCALES: list[dict[str, float]] = [
    {"kb": 1, "mb": 1024, "gb": 1024**2, "tb": 1024**3},
    {"hz": 1, "khz": 1e3, "mhz": 1e6, "ghz": 1e9},
    {"mg": 1, "g": 1e3, "kg": 1e6},
    {"oz": 1, "lb": 16},
    {"ml": 1, "cl": 10, "l": 1e3},
    {"mm": 1, "cm": 10, "m": 1e3, "km": 1e6},
    {"sec": 1, "second": 1, "min": 60, "minute": 60, "h": 3600, "hr": 3600, "hour": 3600, "day": 86_400}
    | {"week": 604_800, "month": 2_629_800, "year": 31_557_600},
]
_OPTIONAL_UNIT = "|".join([_CURRENCY, r"%|\+|or more", *(unit for scale in _SCALES for unit in scale if len(unit) > 1)])


class AmbiguousMarkError(ShortlistError):
    """A column's separator could mark thousands or decimals."""


@dataclass(frozen=True)
class Quantities:
    """Each label's number, NaN if it has none, and its unit: "" for a bare number."""

    numbers: Floats
    units: tuple[str, ...]
    bare: tuple[bool, ...]

    @property
    def one_unit(self) -> bool:
        """Is every label a number, and on one scale? Only a familiar unit may go unsaid: `12 Pro` is not `12`."""
        units = {unit for unit, number in zip(self.units, self.numbers, strict=True) if unit or number != 0}
        familiar = all(re.fullmatch(_OPTIONAL_UNIT, unit, re.IGNORECASE) for unit in units - {""})
        return not np.isnan(self.numbers).any() and len(units - {""} if familiar else units) <= 1

    def converted(self) -> Floats | None:
        """Comparable sizes, where the units differ but measure one thing: 512 MB and 2 GB."""
        for scale in _SCALES:
            if all(unit in scale for unit in self.units):
                return np.asarray(self.numbers * [scale[unit] for unit in self.units])
        return None


def number_label(number: float) -> str:
    return f"{number + 0.0:.15g}"


def parse_quantities(labels: Sequence[str], decimal: str | None = None, semicolons: bool = False) -> Quantities:
    """`decimal` is the decimal mark if it is known. Spreadsheets that write decimal commas write `semicolons`."""
    matches = [_QUANTITY.fullmatch(normalize("NFKC", label)) if len(label) < 80 else None for label in labels]
    mark = _decimal_mark([match for match in matches if match], decimal, semicolons)
    parsed = [_quantity(match, mark) if match else (np.nan, "") for match in matches]
    if all(not unit or unit == "%" or _MONEY.search(unit) for unit in {unit for _, unit in parsed}):
        for position, match in enumerate(matches):
            if match is None and _FREE.fullmatch(labels[position]):
                parsed[position] = 0, ""
    bare = tuple(match is not None and not (match["currency"] or match["unit"]) for match in matches)
    return Quantities(np.array([number for number, _ in parsed], dtype=float), tuple(unit for _, unit in parsed), bare)


def plain_amount(text: str) -> float | None:
    """One count or sum of money, or None if the text is anything else or could be read in two ways."""
    try:
        found = parse_quantities([text.strip()])
    except AmbiguousMarkError:
        return None
    is_amount = not np.isnan(found.numbers[0]) and (not found.units[0] or _MONEY.fullmatch(found.units[0]))
    return float(found.numbers[0]) if is_amount else None


def names_currency(text: str) -> bool:
    return bool(_MONEY.search(text))


def is_other_measure(unit: str) -> bool:
    """Whether a unit is known to measure something that is not money."""
    return unit.startswith("%") or any(unit in scale for scale in _SCALES)


def decimal_mark_of(labels: Sequence[str], values: Sequence[float]) -> str | None:
    """The decimal mark that an attribute's labels were read with, if they show it."""
    if not values:
        return "," if any(re.search(r",[0-9]{1,2}(?![0-9,])", label) for label in labels) else None
    for label, value in zip(labels, values, strict=True):
        if match := _QUANTITY.fullmatch(label[:80]):
            marks = [mark for mark in ".," if _quantity(match, mark)[0] == value]
            if len(marks) == 1:
                return marks[0]
    return None


def _quantity(match: re.Match[str], mark: str) -> tuple[float, str]:
    whole, _, fraction = match["digits"].partition(mark)
    groups = re.split(r"[^0-9]", whole)
    if not (fraction or "0").isdigit() or (len(groups) > 1 and (len(groups[-1]) != 3 or not groups[0])):
        return np.nan, ""
    number = float(f"{''.join(groups)}.{fraction}{match['exponent'] or ''}")
    first, _, rest = match["unit"].partition(" ")
    magnitude = _MAGNITUDES.get(first if len(first) == 1 else first.casefold())
    unit = " ".join(f"{match['currency'] or ''} {rest if magnitude else match['unit']}".casefold().split())
    negative = {match["sign"], match["inner_sign"]} & {"-", "−", "–"}
    singular = re.sub(r"(?<=[a-z]{2})(?:(?<=ch)es|s)\b", "", unit)
    return round((-number if negative else number) * (magnitude or 1), 12), singular


def _decimal_mark(matches: list[re.Match[str]], stated: str | None, semicolons: bool) -> str:
    proven: set[str] = set()
    unproven: list[re.Match[str]] = []
    whole: list[int] = []
    for match in matches:
        marks = re.findall(r"[.,]", match["digits"])
        if not marks:
            whole.append(len(match["digits"]))
        elif marks.count(marks[-1]) > 1:
            if re.fullmatch(r"[0-9]{1,3}([.,][0-9]{2,3})*[.,][0-9]{3}", match["digits"]):
                proven.add("." if marks[-1] == "," else ",")
        elif re.fullmatch(r"[1-9][0-9]{0,2}[.,][0-9]{3}", match["digits"]) and not match["exponent"]:
            unproven.append(match)
        else:
            proven.add(marks[-1])
    if len(proven) > 1:
        raise AmbiguousMarkError("it has both decimal commas and decimal points. Write all its numbers one way.")
    if proven or stated or not unproven:
        return proven.pop() if proven else stated or "."

    example = unproven[0]
    mark = example["digits"][-4]
    beside_hundreds = bool(whole) and min(whole) >= 2
    beside_units = bool(whole) and max(whole) < 2
    if mark == "," and not beside_units and (beside_hundreds or not semicolons or example["currency"] == "$"):
        return "."
    # Money seldom has three decimals, and nobody writes 1.500 km for one and a half.
    round_amounts = example["unit"] and all(match["digits"].endswith("00") for match in unproven)
    could_be_thousands = semicolons or round_amounts or _MONEY.search(example[0])
    if mark == "." and not (whole and min(whole) >= 3) and (beside_units or not could_be_thousands):
        return "."
    if semicolons and (beside_units if mark == "," else beside_hundreds):
        return ","
    raise AmbiguousMarkError(
        f"{example[0]!r} could be in thousands or a decimal. Write it without a thousands mark, or with another "
        f"number of decimals. For a table of answers, {option('decimal', '.' if mark == ',' else ',')} reads it as "
        f"thousands, and {option('decimal', mark)} as a decimal."
    )
