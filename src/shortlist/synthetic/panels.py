"""Whole simulated studies: attributes, a design, people and their answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from string import ascii_lowercase

import numpy as np

from shortlist.data.attributes import Attribute
from shortlist.data.panel import Panel, Sample, numbered
from shortlist.data.profiles import Profiles
from shortlist.data.tasks import Tasks
from shortlist.runtime.arrays import Bools, Ints
from shortlist.runtime.documenting import documented
from shortlist.runtime.errors import ShortlistError
from shortlist.synthetic.people import NOISE, People, draw_people

# Rows times attributes. A larger study would not fit in a few gigabytes.
MOST_CELLS = 500_000_000
MOST_ATTRIBUTES = 200


@dataclass(frozen=True, eq=False)
class Simulation:
    """Simulated answers, and the people who gave them.

    Attributes
    ----------
    panel
        The answers.
    people
        Their true rules and partworths.
    truth
        What each row's answer would be without noise.

    Examples
    --------
    >>> study = sl.synthesize(respondents=20, noise=0.1)
    >>> round(float((study.panel.chosen != study.truth).mean()), 1)
    0.1
    """

    panel: Panel
    people: People

    @cached_property
    def truth(self) -> Bools:
        """What each row's answer would be without noise."""
        return self.people.truth(self.panel.tasks)

    def __repr__(self) -> str:
        return f"<simulation of {self.panel!r}>"

    def _repr_html_(self) -> str:
        return self.panel._repr_html_() + self.people._repr_html_()


@documented()
def synthesize(
    rules: str | Mapping[str, float] = "doc",
    *,
    respondents: int = 300,
    attributes: int | Sequence[int | Attribute] = 16,
    answers: int = 32,
    holdout: int = 32,
    personal: bool = False,
    alternatives: int | None = None,
    none: bool = False,
    worst: bool = False,
    would_buy: bool = False,
    noise: float = NOISE,
    seed: int = 0,
) -> Simulation:
    """Simulate a study of people whose rules are known.

    Parameters
    ----------
    rules
        A kind of person, such as "doc", "additive" or "mixed", or shares by kind.
    respondents
        How many people.
    attributes
        A number of binary attributes, the number of levels of each, or the attributes themselves.
    answers, holdout
        How many answers each person gives, to fit and to score.
    personal
        Everyone sees different profiles.
    alternatives, none
        People choose among that many profiles, and with `none` they may decline.
    worst, would_buy
        They also pick the worst, or say whether they would buy the best.
    noise
        As in `draw_people`.

    Returns
    -------
    Simulation
        The answers, and the people who gave them.

    Examples
    --------
    >>> sl.synthesize("mixed", respondents=20, attributes=[2, 3, 4]).panel
    <consideration panel: 20 respondents, 1280 answers (640 held out), 3 attributes>
    """
    described = _attributes(attributes)
    count, size = answers + holdout, alternatives or 1
    if answers < 1 or holdout < 0:
        raise ShortlistError("Each respondent needs at least one answer to fit, and zero or more held out.")
    if alternatives is not None and not 2 <= alternatives <= prod(len(a.levels) for a in described):
        raise ShortlistError("A choice needs at least two alternatives, and no more than there are distinct profiles.")
    if none and alternatives is None:
        raise ShortlistError("A none option belongs to choices. Give the number of alternatives too.")
    if worst and size < 3:
        raise ShortlistError("A worst pick belongs to choices among three or more. Give the number of alternatives.")
    if would_buy and (none or alternatives is None):
        raise ShortlistError("A would-buy answer follows a choice that has no none option. Give alternatives only.")
    if respondents * count * size * len(described) > MOST_CELLS:
        raise ShortlistError("That study is too large to simulate. Lower the respondents, answers or attributes.")
    people = draw_people(described, respondents, rules, noise, seed)
    study = simulate_study(people, answers, holdout, personal=personal, alternatives=alternatives, none=none, seed=seed)
    return with_second_answers(study, worst, would_buy, seed)


def with_second_answers(study: Simulation, worst: bool, would_buy: bool, seed: int = 0) -> Simulation:
    """The same choice tasks with these questions added."""
    panel, people, rng = study.panel, study.people, np.random.default_rng([seed, 4])
    if would_buy:
        chosen, bought = people.answer_twice(panel.tasks, rng)
        panel = replace(panel, chosen=chosen, would_buy=bought.astype(np.int8))
    if worst:
        panel = replace(panel, worst=people.worst(panel.tasks, panel.chosen, rng))
    return Simulation(panel, people)


def simulate_study(
    people: People,
    answers: int,
    holdout: int = 0,
    *,
    personal: bool = False,
    alternatives: int | None = None,
    none: bool = False,
    seed: int = 0,
) -> Simulation:
    """Put a random design to given people. The settings are those of `synthesize`."""
    described, respondents, count, size = people.attributes, len(people), answers + holdout, alternatives or 1
    versions = respondents if personal else 1
    codes = _draw_design(described, versions, (answers * size, holdout * size), np.random.default_rng([seed, 2]))
    if alternatives:
        _separate_alternatives(codes.reshape(-1, size, len(described)), described, np.random.default_rng([seed, 3]))
    rows = np.tile(np.arange(len(codes)), respondents // versions)
    person = np.repeat(np.arange(respondents), count)
    tasks = Tasks(
        "choice" if alternatives else "consideration",
        Profiles.from_codes(described, codes),
        rows,
        np.arange(len(person) + 1) * size,
        person,
        np.full(len(person), none or not alternatives),
    )
    return simulate_answers(people, tasks, np.tile(np.arange(count) >= answers, respondents), seed)


def simulate_answers(people: People, tasks: Tasks, holdout: Bools | None = None, seed: int = 0) -> Simulation:
    """Put any tasks, in respondent order, to simulated people. `holdout` is per task."""
    position = np.arange(len(tasks)) - np.searchsorted(tasks.person, np.arange(len(people)))[tasks.person]
    sizes = np.diff(tasks.starts)
    numbers = numbered(max(position.max(), sizes.max()) + 1)
    choice = tasks.kind == "choice"
    panel = Panel(
        sample=Sample.of(numbered(len(people)), simulated=True),
        tasks=tasks,
        chosen=people.answer(tasks, seed),
        holdout=np.zeros(len(tasks), bool) if holdout is None else holdout,
        task_ids=numbers[position],
        row_ids=numbers[np.arange(tasks.n_rows) - tasks.starts[tasks.row_task]] if choice else None,
        none_ids=numbers[sizes] if choice and tasks.has_none.any() else None,
    )
    return Simulation(panel, people)


def _attributes(given: int | Sequence[int | Attribute]) -> tuple[Attribute, ...]:
    if not 0 < (given if isinstance(given, int) else len(given)) <= MOST_ATTRIBUTES:
        raise ShortlistError(f"Give from 1 to {MOST_ATTRIBUTES} attributes.")
    listed: Sequence[int | Attribute] = [2] * given if isinstance(given, int) else given
    return tuple(_attribute(number, levels) for number, levels in enumerate(listed, 1))


def _attribute(number: int, levels: int | Attribute) -> Attribute:
    if isinstance(levels, Attribute):
        return levels
    if not 2 <= levels <= len(ascii_lowercase):
        raise ShortlistError(f"Give each attribute from 2 to {len(ascii_lowercase)} levels, not {levels}.")
    return Attribute(f"x{number}", tuple(ascii_lowercase[:levels]))


def _draw_design(
    attributes: tuple[Attribute, ...], versions: int, blocks: tuple[int, int], rng: np.random.Generator
) -> Ints:
    """Random profiles in which each version's calibration and validation blocks show all levels equally often."""
    codes = np.empty((versions, sum(blocks), len(attributes)), np.int16)
    for column, attribute in enumerate(attributes):
        levels = len(attribute.levels)
        for start, size in zip((0, blocks[0]), blocks, strict=True):
            balanced = np.arange(size) * max(levels / max(size, 1), 1) + rng.integers(levels, size=(versions, 1))
            codes[:, start : start + size, column] = rng.permuted(balanced.astype(np.int16) % levels, axis=1)
    return codes.reshape(-1, len(attributes))


def _separate_alternatives(codes: Ints, attributes: tuple[Attribute, ...], rng: np.random.Generator) -> None:
    """Redraw, in place, any alternative that repeats an earlier one of its task."""
    levels = [len(attribute.levels) for attribute in attributes]
    for position in range(1, codes.shape[1]):
        tasks = np.arange(len(codes))
        while len(tasks := tasks[(codes[tasks, :position] == codes[tasks, position, None]).all(axis=2).any(axis=1)]):
            codes[tasks, position] = rng.integers(levels, size=(len(tasks), len(levels)))
