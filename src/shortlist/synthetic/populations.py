"""Simulated populations with known findings: one normal population, and groups planted in it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from shortlist.data.attributes import Attribute
from shortlist.runtime.arrays import Bools, Floats
from shortlist.synthetic.people import NOISE, People, level_spans


def normal_people(
    attributes: tuple[Attribute, ...],
    count: int,
    *,
    screening: float = 0.0,
    spread: float = 0.6,
    factor: float = 0.0,
    tail_freedom: float | None = None,
    skew: float = 0.0,
    seed: int = 0,
) -> People:
    """People whose partworths vary around common ones with a standard deviation of `spread`.

    `factor` is the standard deviation of each partworth's loading on one factor, which correlates tastes, and `skew`
    makes that factor lognormal. With `tail_freedom`, tastes follow Student's t. A share `screening` of the people
    use one conjunction instead, each drawn independently.
    """
    rng = np.random.default_rng([seed, 4])
    spans = level_spans(attributes)
    width = spans[-1].stop
    common, loadings = rng.normal(0, 0.7, width), rng.normal(0, factor, width)
    scores = rng.normal(size=count)
    if skew:
        scores = np.exp(skew * scores)
        scores = (scores - scores.mean()) / scores.std()
    departures = rng.normal(0, spread, (count, width)) + np.outer(scores, loadings)
    if tail_freedom:
        departures /= np.sqrt(rng.chisquare(tail_freedom, (count, 1)) / tail_freedom)
    worths = common + departures
    for span in spans:
        worths[:, span] -= worths[:, span].mean(axis=1, keepdims=True)
    people = People(
        attributes,
        np.full(count, "additive", object),
        np.zeros((count, 2, width), bool),
        np.tile([0, -1], (count, 1)),
        worths,
        rng.normal(0.8, 0.4, count),
        NOISE,
    )
    return _screening(people, rng.random(count) < screening, _own_conjunctions(worths, spans, rng))


def with_tastes(people: People, who: Bools, changes: Mapping[str, float]) -> People:
    """The same people, where some value each level, named as "attribute: level", that much more."""
    names = people.level_names
    change = np.zeros(len(names))
    change[[names.index(name) for name in changes]] = list(changes.values())
    for span in level_spans(people.attributes):
        change[span] -= change[span].mean()
    return replace(people, worths=people.worths + np.outer(who, change))


def with_screen(people: People, who: Bools, unacceptable: tuple[str, ...]) -> People:
    """The same people, where some also rule out these levels, and trade off among the products that are left."""
    rejects = people.rejects | (who[:, None, None] & np.isin(people.level_names, unacceptable))
    additive = who & (people.kinds == "additive")
    return replace(
        people,
        kinds=np.where(additive, "screened", people.kinds),
        rejects=rejects,
        # Whoever has screened is easier to please with what is left.
        threshold=people.threshold - 2 * additive,
    )


def _own_conjunctions(worths: Floats, spans: list[slice], rng: np.random.Generator) -> Bools:
    """Each person rules out their worst levels of one to three attributes, some of which are commoner than others."""
    count = len(worths)
    urgency = rng.normal(0, 0.7, len(spans)) + rng.gumbel(size=(count, len(spans)))
    used = np.argsort(np.argsort(-urgency, axis=1), axis=1) < rng.integers(1, 4, (count, 1))
    rejects = np.zeros(worths.shape, bool)
    for column, span in enumerate(spans):
        refused = rng.integers(1, span.stop - span.start, (count, 1)) * used[:, [column]]
        rejects[:, span] = np.argsort(np.argsort(worths[:, span], axis=1), axis=1) < refused
    return rejects


def _screening(people: People, who: Bools, rejects: Bools) -> People:
    """Those people use their conjunction and nothing else."""
    return replace(
        people,
        kinds=np.where(who, "conjunctive", people.kinds),
        rejects=np.stack([rejects & who[:, None], np.zeros_like(rejects)], axis=1),
        threshold=np.where(who, -np.inf, people.threshold),
    )
