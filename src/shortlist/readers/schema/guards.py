"""Columns that pass for attributes and are not. Each would give a plausible, wrong result, so the read stops.

A name is only a hint: no column is stopped unless its values fit the suspicion. Only calibration answers are looked at.
"""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shortlist.data.attributes import Attribute
from shortlist.readers.columns import Column, combine, name_has
from shortlist.readers.schema.sifting import Answers
from shortlist.readers.table import Table
from shortlist.runtime.arrays import Bools, Floats, Ints, group_of
from shortlist.runtime.errors import ShortlistError, listing

_SAMPLE_ROWS = 20_000
"""The first respondents show as much as all would."""

_DURATION = "rt rts latency elapsed ms msec millis milliseconds secs seconds dwell timer responsetime reactiontime"
_ANSWER_TIME = "response reaction answer decision page click spent taken"
_QUANTITY = (
    "price prices cost costs fee fees fare rent premium salary wage income pay amount budget tax discount rate "
    "gain loss preis prix precio distance km miles weight mileage area probability time wait waiting headway "
    "duration delay age year years month months week weeks day days night nights hour hours minute minutes "
    "msrp apr interest charge kosten miete rabatt lohn prezzo prijs capacity volume speed range power hp "
    "number num count quantity changes stops transfers bedrooms bathrooms rooms seats doors stars children warranty "
    "risk effort magnitude chance odds prob percent offer stake reward payoff bonus dose battery "
    "passengers persons guests bags items units servings visits trips"
)
_SCALE = "rating quality comfort safety reliability efficiency grade tier severity difficulty size"
_NAME = "brand make maker manufacturer colour color type style flavour flavor supplier provider vendor marke code"
_OPINION = "rating rated score likelihood intent intention liking preference appeal satisfaction likert confidence"
_COUNTER = "order position pos row index idx sequence seq trial page round step"
_DATE = re.compile(r"[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}[ T,]+[0-9]{1,2}:[0-9]{2}.*|[0-9]{1,2}(:[0-9]{2}){2}.*")


def _are_level_codes(attribute: Attribute) -> bool:
    """Bare whole numbers that count 1, 2, 3, or any whole numbers under a name such as `brand`."""
    if attribute.kind != "numeric" or not 3 <= len(attribute.levels) <= 40:
        return False
    if not all(level.isdigit() for level in attribute.levels):
        return False
    counting = attribute.values == tuple(range(1, len(attribute.values) + 1))
    return counting or (name_has(attribute.name, _NAME) and not name_has(attribute.name, _QUANTITY))


def refuse_level_codes(table: Table, attributes: list[Attribute]) -> None:
    coded = [attribute for attribute in attributes if _are_level_codes(attribute)]
    # Among other codes, a price of 1, 2, 3 is a code too.
    measures = [name_has(one.name, f"{_QUANTITY} {_SCALE}") and not name_has(one.name, _NAME) for one in coded]
    if not all(measures):
        names = ",".join(attribute.name for attribute in coded)
        raise ShortlistError(
            f"{table.name}, column {coded[0].name!r}: {listing(coded[0].levels)} could be level codes or quantities"
            + (f", as could the values of {listing([other.name for other in coded[1:]], 30)}" if coded[1:] else "")
            + f". Give --nominal {names} for codes; --ordered or --numeric takes any that are not."
        )


@dataclass(frozen=True, eq=False)
class _Evidence:
    """The first respondents' rows. `groups` are those within which answers compare: tasks for choice, else people."""

    columns: dict[str, Column]
    people: Ints
    groups: Ints
    chosen: Bools
    calibration: Bools
    profile_ids: Ints | None
    all_rows: int
    is_choice: bool

    @cached_property
    def fixed(self) -> set[str]:
        """The columns that a profile's id settles, where respondents share ids."""
        if self.profile_ids is None or 2 * (self.profile_ids.max() + 1) > len(self.people):
            return set()
        return {name for name, column in self.columns.items() if column.constant_within(self.profile_ids)}

    def departs_from_design(self, name: str) -> bool:
        """Does it differ between people who saw one profile, while most columns do not?"""
        return name not in self.fixed and 2 * len(self.fixed) >= len(self.columns) > 1


def refuse_impostors(answers: Answers, suspects: list[str]) -> None:
    """Stop at a row number, a time stamp, a response time, or a column that gives the answer away."""
    evidence = _gather(answers)
    for name in suspects:
        if name in evidence.fixed and not name_has(name, _COUNTER):
            continue
        column = evidence.columns[name]
        numbers = answers.table.quantities(name, list(column.labels)).numbers
        # A few cells such as NA do not stop a column being a rating or a time.
        values = numbers if column.counts[np.isnan(numbers)].sum() < len(column) / 2 else None
        fault = (
            _counts_rows(evidence, name, values)
            or _times_answers(evidence, name, values)
            or _gives_answer_away(evidence, name, values)
        )
        if fault:
            kind = "nominal" if values is None else "numeric"
            raise ShortlistError(
                f"{answers.table.name}, column {name!r} {fault}. Leave it out with --ignore {name}. "
                f"If it does describe the product, give --{kind} {name}."
            )


def _gather(answers: Answers) -> _Evidence:
    people = answers.people.codes
    rows = slice(np.searchsorted(people, people[min(_SAMPLE_ROWS, len(people) - 1)], side="right"))
    task = group_of(answers.layout.starts[: np.searchsorted(answers.layout.starts, rows.stop) + 1])
    has_ids = answers.kind == "consideration" and answers.roles.profile
    return _Evidence(
        {name: answers.table[name].take(rows) for name in answers.attributes},
        people[rows].astype(np.int64),
        task if answers.kind == "choice" else people[rows].astype(np.int64),
        answers.chosen[rows],
        ~answers.holdout[task],
        answers.table[answers.roles.profile].take(rows).codes if has_ids and answers.roles.profile else None,
        len(answers.table),
        answers.kind == "choice",
    )


def _counts_rows(evidence: _Evidence, name: str, values: Floats | None) -> str | None:
    column, rows = evidence.columns[name], len(evidence.people)
    if values is None:
        if len(column.labels) > 12 and 2 * sum(bool(_DATE.fullmatch(label)) for label in column.labels[:100]) > 12:
            return "holds time stamps"
        if rows >= 50 and len(column.labels) > 0.9 * rows:
            return "has another value in nearly every row, as an id or a comment does"
        return None
    values = values[~np.isnan(values)]
    if np.any(values % 1 != 0) or len(values) < 3:
        return None
    dense = np.ptp(values) < 3 * evidence.all_rows and not name_has(name, _QUANTITY)
    if rows >= 20 and len(values) == rows and (dense or name_has(name, _COUNTER)):
        return "has another whole number in every row, as a row number does"
    unrepeated = combine(evidence.groups, column.codes).max() + 1 == rows
    counting = values.min() in (0, 1) and np.ptp(values) == len(values) - 1
    fills_groups = np.bincount(evidence.groups).max() >= 0.9 * len(values) >= 7
    if counting and not name_has(name, _QUANTITY) and (name_has(name, _COUNTER) or (unrepeated and fills_groups)):
        return "counts up from row to row, as a position in the survey does"
    return None


def _times_answers(evidence: _Evidence, name: str, values: Floats | None) -> str | None:
    if values is None or len(values) <= 12 or np.nanmin(values) < 0:
        return None
    cells = values[evidence.columns[name].codes]
    low, middle, high = np.nanquantile(cells, [0.02, 0.5, 0.98])
    if low > 1e9:
        return "holds what look like time stamps" if high < 1.1 * low else None
    timed = name_has(name, "time duration")
    if name_has(name, _DURATION) or (timed and name_has(name, _ANSWER_TIME)):
        return "looks like a response time"
    # A designed attribute has a few levels. One that has many, alone of all the columns, was measured instead.
    others = [len(column.labels) for other, column in evidence.columns.items() if other != name]
    alone = len(values) > max(30, 3 * max(others, default=len(values)))
    skewed = high - middle > 1.4 * (middle - low)
    could_be = not name_has(name, _QUANTITY) or (name.casefold() in ("time", "duration") and not evidence.is_choice)
    if could_be and (
        (alone and skewed and not evidence.is_choice) or (len(values) > 30 and evidence.departs_from_design(name))
    ):
        return f"takes {len(values):,} values that the design does not explain, as a response time does"
    return None


def _gives_answer_away(evidence: _Evidence, name: str, values: Floats | None) -> str | None:
    column, rows = evidence.columns[name], evidence.calibration
    codes, chosen, groups = column.codes[rows], evidence.chosen[rows], evidence.groups[rows]
    if len(codes) < 40 or (values is None and 10 * len(column.labels) > len(codes)):
        return None
    yes_rates = np.bincount(codes, chosen, len(column.labels)) / np.bincount(codes, minlength=len(column.labels)).clip(
        1
    )
    scores = yes_rates if values is None else np.nan_to_num(values, nan=-np.inf)
    ranks = np.unique(scores, return_inverse=True)[1][codes]
    agreement = _concordance(ranks, chosen, groups)
    if agreement < 0.75:
        return None
    is_opinion, is_quantity = name_has(name, _OPINION), name_has(name, _QUANTITY)
    departs = evidence.departs_from_design(name) and not is_quantity
    # A design cannot know which alternative will win, so one cut across all tasks cannot find the winners.
    leaks = evidence.is_choice and not is_quantity and len(column.labels) > np.bincount(groups).max()
    leaks = leaks and _concordance(ranks, chosen, np.zeros_like(groups)) >= 0.96
    if agreement >= 0.98:
        # If it truly decided every answer, nothing else that was designed would predict them.
        leaks = leaks or departs or is_opinion or (not is_quantity and _others_predict(evidence, name, chosen))
    elif values is not None and np.nanmin(values) >= -5 and np.nanmax(values) <= 100:
        # People use a scale in their own ways, whereas a design shows everyone much the same levels.
        personal = not is_quantity and _explains(evidence.people[rows], ranks)
        follows = agreement >= 0.9 and not is_quantity and _others_predict(evidence, name, ranks)
        leaks = leaks or follows or departs + personal + is_opinion >= (1 if agreement >= 0.9 else 2)
    if leaks:
        return f"gives the answer away, as a rating would: it puts a yes and a no in order {agreement:.0%} of the time"
    return None


def _concordance(ranks: Ints, chosen: Bools, groups: Ints) -> float:
    """How often a yes and a no in one group fall in the ranks' order, or in its reverse. A tie counts half."""
    width = int(ranks.max()) + 1
    keys = groups * width + ranks
    noes, yeses, starts = np.sort(keys[~chosen]), keys[chosen], groups[chosen] * width
    before = np.searchsorted(noes, starts)
    pairs = (np.searchsorted(noes, starts + width) - before).sum()
    below = (np.searchsorted(noes, yeses) + np.searchsorted(noes, yeses, side="right") - 2 * before).sum() / 2
    return float(max(below, pairs - below) / pairs) if pairs >= 20 else 0.5


def _others_predict(evidence: _Evidence, name: str, outcome: Ints | Bools) -> bool:
    rows = evidence.calibration
    others = [column.codes for other, column in evidence.columns.items() if other != name]
    profiles = combine(np.zeros(len(rows), bool), *others)
    if profiles.max() < len(rows) / 3 and evidence.columns[name].constant_within(profiles):
        return False  # A fixed design, in which one attribute happens to follow from the rest.
    return any(_explains(codes[rows], outcome) for codes in (*others, evidence.people))


def _explains(groups: Ints, outcome: Ints | Bools) -> bool:
    """Do the groups' means differ by far more than chance?"""
    counts = np.bincount(groups)
    between = (np.bincount(groups, outcome - outcome.mean()) ** 2 / counts.clip(1)).sum()
    freedom = np.count_nonzero(counts) - 1
    return bool(between > outcome.var() * (freedom + 5 * np.sqrt(2 * freedom) + 10))
