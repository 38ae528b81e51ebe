"""Which figures about people may be shown. Every such figure in a sentence, table or chart is put to this."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from shortlist.analysis.subtraction import Countable
from shortlist.analysis.wording import percent
from shortlist.runtime.arrays import Bools, Floats

ABOUT, FEW, MOST, WITHHELD = "about", "withheld: few", "withheld: most", "withheld"
# A model's chances add up to parts of people. Less than this is nobody.
_NOBODY = 0.05
# A figure is rounded, rather than withheld, only where that cannot move it by more than this share of the sample.
_CLOSE = 0.05
# “A few” must be under a third of their base. In a smaller one they are many, or else can only be one or two.
_FEW_IN = 3

# Each respondent's membership of a set: yes or no, or its chance.
People = Floats | Bools


class Figure(NamedTuple):
    """A value as it may be shown: exact, rounded to `ABOUT` that, or else NaN with the words to stand for it."""

    value: float
    mark: str = ""

    @property
    def is_withheld(self) -> bool:
        return self.mark not in ("", ABOUT)

    @property
    def can_be_said(self) -> bool:
        return self.mark not in (FEW, WITHHELD)

    def __str__(self) -> str:
        """As a share of people, in a sentence."""
        if self.is_withheld:
            return {FEW: "a few", MOST: "all but a few"}.get(self.mark, "a share that is withheld")
        return f"{self.mark} {percent(self.value)}".strip()


@dataclass(eq=False)
class Disclosure:
    """No figure may count fewer than `smallest` people, nor let so few be counted by adding and subtracting figures.

    It remembers whom it has let be counted. A set that is allowed once stays so, and one that is refused stays
    refused, so a sentence and a table that ask about the same people get the same answer.
    """

    n_people: int
    smallest: int
    _shown: list[tuple[float, Floats]] = field(default_factory=list)
    _countable: Countable | None = None

    def is_small(self, size: float) -> bool:
        return self.smallest > 1 and _NOBODY < size < self.smallest - _NOBODY

    def figure(
        self, value: float, who: People | None = None, among: People | None = None, beside: Sequence[float] = ()
    ) -> Figure:
        """A count or share of the people `who`, `among` some or all.

        Without `who`, it is an average over `among` or, without that too, a share of the sample that a model estimates.
        Such a share has no members to compare, so `beside` gives the shown shares that hold it or that it holds.
        """
        if self.smallest == 1 or np.isnan(value):
            return Figure(value)
        inside, outside = self._sizes(value, who, among)
        if self.is_small(inside) or self.is_small(outside):
            is_mixed = min(inside, outside) <= _NOBODY or inside + outside < _FEW_IN * self.smallest - _NOBODY
            return Figure(np.nan, WITHHELD if is_mixed else FEW if inside < outside else MOST)
        if who is None:
            is_near = inside and any(self.is_small(abs(other - value) * self.n_people) for other in beside)
            return self._blurred(value, inside, among) if is_near and outside else Figure(value)
        sides = [who] if among is None else [among * who, among * (1.0 - who)]
        sets = [(float(np.sum(side)), np.asarray(side, np.float32)) for side in sides]
        if any(self._is_near_another(*own) for own in sets) or not self.admits(sides):
            return self._blurred(value, inside, among)
        self._shown.extend(sets)
        return Figure(value)

    def admits(self, sets: Iterable[People]) -> bool:
        """Let all these sets be counted, unless any sum of those known would then count a few. Chances count nobody."""
        countable: Countable | None = self._countable or Countable.everyone(self.n_people)
        for members in sets:
            if countable and self.smallest > 1 and np.isin(members, (0, 1)).all():
                countable = countable.with_set(members.astype(float), self.smallest)
        self._countable = countable or self._countable
        return countable is not None

    def parts(
        self,
        values: Sequence[float],
        who: Sequence[People | None],
        among: Sequence[People | None],
        beside: Sequence[Sequence[float]] = (),
        told: Sequence[int] = (),
    ) -> list[Figure]:
        """Figures that add up to a known total, so that the withheld ones must be several, and large enough together.

        The rows that are `told` stand elsewhere in the report, so withholding them would hide nothing.
        """
        figures = list(map(self.figure, values, who, among, beside or [()] * len(values)))
        for row in told:
            figures[row] = Figure(values[row])
        sizes = np.array(list(map(self._sizes, values, who, among))).reshape(-1, 2)
        for row in np.argsort(sizes.min(axis=1), kind="stable"):
            inside, outside = sizes[[figure.is_withheld for figure in figures]].sum(axis=0)
            is_lone = sum(bool(figure.mark) for figure in figures) == 1
            if (is_lone or self.is_small(inside) or self.is_small(outside)) and not (figures[row].mark or row in told):
                figures[row] = Figure(np.nan, WITHHELD)
        return figures

    def estimated_parts(self, shares: Sequence[float]) -> list[Figure]:
        return self.parts(shares, [None] * len(shares), [None] * len(shares))

    def _blurred(self, value: float, inside: float, among: People | None) -> Figure:
        if among is not None or self.smallest / 2 > _CLOSE * self.n_people:
            return Figure(np.nan, WITHHELD)
        rounded = min(self.smallest * round(inside / self.smallest), self.n_people - self.smallest)
        return Figure(value * rounded / inside, ABOUT)

    def _sizes(self, value: float, who: People | None, among: People | None) -> tuple[float, float]:
        base = self.n_people if among is None else float(np.sum(among))
        if who is None:
            return (value * base, (1 - value) * base) if among is None else (base, 0)
        inside = float(np.sum(who if among is None else who * among))
        return inside, base - inside

    def _is_near_another(self, size: float, members: Floats) -> bool:
        """Whether a known set, or its rest, holds these people and a few more, or all but a few of them."""
        return any(
            self.is_small(gap := abs(other - size)) and np.abs(np.abs(is_rest - others) - members).sum() < gap + 0.5
            for known, others in self._shown
            for other, is_rest in ((known, False), (self.n_people - known, True))
        )
