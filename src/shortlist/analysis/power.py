"""What a planned study would achieve, found by running it on simulated people."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shortlist.analysis.power_findings import (
    must_have_scores,
    price_column,
    segment_scores,
    segmented_people,
    sizes_needed,
    true_fit,
    willingness_scores,
)
from shortlist.data.pricing import INCREMENT, PRICE, price_attribute
from shortlist.data.profiles import Profiles
from shortlist.data.tasks import TaskKind, Tasks
from shortlist.design.plan import CategoryDesign, design_category
from shortlist.design.settings import settings_of
from shortlist.design.sizes import sized
from shortlist.design.space import Space
from shortlist.market.simulator import simulate
from shortlist.market.valuation import value
from shortlist.models.base import Model
from shortlist.models.bayes.mcmc import Sampled
from shortlist.models.core.fit import Fit
from shortlist.models.core.registry import model as model_named
from shortlist.models.segmentation.finding import MOST_SEGMENTS
from shortlist.runtime.arrays import Floats, Ints
from shortlist.runtime.documenting import documented
from shortlist.runtime.errors import ShortlistError
from shortlist.runtime.parallel import run_all
from shortlist.study.categories import Category
from shortlist.study.file import Study, read_study
from shortlist.synthetic.panels import simulate_answers
from shortlist.synthetic.people import NOISE, People, draw_people
from shortlist.validation.scores import score_rows

RESPONDENTS = (100, 200, 400)
MOST_RESPONDENTS, MOST_RUNS = 100_000, 5_000

# The model and the kind of people for each kind of question, unless the user names others.
_DEFAULTS = {"consideration": ("hb-doc", "doc"), "choice": ("hb-logit", "additive")}
# The same for people who only trade off, and for those who screen first.
_TRADE_OFF_MODELS, _SCREENED = {"consideration": "hb-additive", "choice": "hb-logit"}, ("hb-screened", "screened")
SEGMENTS, SEGMENT_GAP = 2, 4.0
# Averages over many people and products settle long before each parameter's chain does.
_SHORT_CHAINS: dict[str, Any] = {"chains": 2, "warmup": 150, "sweeps": 150, "max_sweeps": 150, "draws": 100}
_NEW_QUESTIONS = 32
# People outside the sample, whose shares stand for the market's true ones.
_POPULATION = 20_000
# Enough of them for true findings to be well within any study's error.
_JUDGED = 4_000
# Simulated people tell this many summed prices apart.
_PRICES = 100


@dataclass(frozen=True, eq=False)
class _World:
    """What all runs share. `held_out` is how many validation questions the study asks.

    Where findings are wanted, `trade_offs` is the model for people in `segments`. `screens` is that for people who
    screen, if the `rules` have no must-haves to find.
    """

    model: Model
    trade_offs: Model | None
    screens: Model | None
    segments: int
    segment_gap: float
    kind: TaskKind
    rules: str | Mapping[str, float]
    noise: float
    none: bool
    allowed: Profiles
    most_respondents: int
    held_out: int
    seed: int


@documented()
def power(
    study: Study | str | Path,
    *,
    respondents: Sequence[int] = RESPONDENTS,
    questions: Sequence[int] | None = None,
    category: str | None = None,
    kind: TaskKind | None = None,
    model: str | Model | None = None,
    rules: str | Mapping[str, float] | None = None,
    noise: float = NOISE,
    none: bool = False,
    findings: bool = True,
    segments: int = SEGMENTS,
    segment_gap: float = SEGMENT_GAP,
    repeats: int = 2,
    seed: int = 0,
) -> pd.DataFrame:
    """Simulate a planned study at several sizes.

    Each run designs the study at that size, simulates people, fits a model, and predicts new profiles.

    Parameters
    ----------
    respondents
        The sample sizes to try.
    questions
        The numbers of questions to try. By default, half, one and one and a half times the study's own.
    category
        Which, if the study has several.
    kind
        Consideration or choice, where the study asks both.
    model
        The model to fit. By default "hb-doc", or "hb-logit" for choices.
    rules, noise
        How people decide, as in `synthesize`.
    none
        Choices offer a none option.
    findings
        Also measure must-haves and, on people who trade off, willingness to pay and segments.
    segments, segment_gap
        Each of so many segments values two features `segment_gap` logits more than the others do.
    repeats
        How many simulated markets to average over.

    Returns
    -------
    DataFrame
        Accuracy and interval widths at each size. `attrs["description"]` says what was simulated, and
        `attrs["findings"]` which sizes pin each finding down.

    Examples
    --------
    >>> sizes = {"respondents": [10, 20], "questions": [16], "repeats": 1}
    >>> sl.power("gps/study.toml", model="lad-doc", findings=False, **sizes)["respondents"].tolist()
    [10, 20]
    """
    study = study if isinstance(study, Study) else read_study(study)
    described = study.category(category or "")
    space = Space.of(described, np.random.default_rng(seed))
    planned = sized(settings_of(study, described, {}), space, described)
    kind = kind or ("choice" if planned.choice_tasks and not planned.calibration else "consideration")
    if kind not in _DEFAULTS:
        raise ShortlistError(f"There is no kind of question {kind!r}. Use consideration or choice.")
    if none and kind != "choice":
        raise ShortlistError("A none option belongs to choices. Leave it out, or set the kind to choice.")
    key, held_out = (
        ("choice_tasks", planned.validation_tasks) if kind == "choice" else ("calibration", planned.validation)
    )
    if questions is None:
        if not (own := getattr(planned, key)):
            raise described.refusal(
                f"design.{key}", "the study asks none. Set it, or give numbers of questions to try."
            )
        most = 100 if kind == "choice" else min(len(space.pool) - held_out, 500)
        questions = [count for count in (-(-own // 2), own, own * 3 // 2) if 2 <= count <= most]
    sizes, counts = sorted(set(respondents)), sorted(set(questions))
    _check(sizes, counts, repeats)
    if not (2 <= segments <= MOST_SEGMENTS and 0 < segment_gap < np.inf):
        raise ShortlistError(f"Simulate from 2 to {MOST_SEGMENTS} segments, with a gap above 0 between them.")
    named, model = model, _quick_model(model or _DEFAULTS[kind][0], seed)
    if kind not in model.accepts:
        raise ShortlistError(
            f"{model.name} cannot fit {kind} answers. Use another model, such as {_DEFAULTS[kind][0]}."
        )
    rules = rules or _DEFAULTS[kind][1]
    # This also refuses bad settings before the slow work.
    screeners = draw_people(described.attributes, 100, rules, noise)

    other = {"calibration": 0, "validation": 0} if kind == "choice" else {"choice_tasks": 0, "validation_tasks": 0}
    designs = []
    for count in counts:
        # A questionnaire too short to estimate everything alone gets as many versions as that takes.
        answers = count * (planned.alternatives - 1) if kind == "choice" else count - 1
        versions = planned.versions if answers * (planned.versions or 1) >= space.n_parameters else None
        settings = settings_of(study, described, other | {key: count, "versions": versions})
        designs.append(design_category(described, settings))
    allowed, designs = _as_shown(described, Profiles.from_codes(described.attributes, space.shown(space.pool)), designs)
    trade_offs = _quick_model(named or _TRADE_OFF_MODELS[kind], seed) if findings else None
    needs_screens = findings and (none or kind == "consideration") and not screeners.rejects.any()
    screens = _quick_model(named or _SCREENED[0], seed) if needs_screens else None
    world = _World(
        model, trade_offs, screens, segments, segment_gap, kind, rules, noise, none, allowed, sizes[-1], held_out, seed
    )
    # The largest runs go first, so that no core waits on a long one at the end.
    is_priced = findings and price_column(allowed.attributes) is not None
    truths = run_all(partial(_true_values, world), list(range(repeats))) if is_priced else [None] * repeats
    runs = [(size, design, *market) for size in sizes[::-1] for design in designs[::-1] for market in enumerate(truths)]
    rows = run_all(partial(_run, world), runs, "Simulating studies")
    table = pd.DataFrame(rows).groupby(["questions", "versions", "respondents"], as_index=False).mean()
    table.attrs["description"] = (
        f"Simulated {kind} answers of {rules} people with noise {noise:g}, fitted by {model.name}. "
        f"Each row averages {repeats} simulated market{'s' * (repeats > 1)}."
    )
    table.attrs["findings"] = _findings(world, table)
    return table


def _as_shown(
    category: Category, allowed: Profiles, designs: list[CategoryDesign]
) -> tuple[Profiles, list[CategoryDesign]]:
    """People judge a summed price whole, and so does the analysis."""
    if (formula := category.formula(allowed.attributes)) is None:
        return allowed, designs
    amounts = np.unique(
        np.concatenate([formula.of_design(own) for own in (allowed, *(own.profiles for own in designs))])
    )
    amounts = amounts if len(amounts) <= _PRICES else np.linspace(amounts[0], amounts[-1], _PRICES)
    if formula.increment and formula.increment.name == PRICE:
        formula = replace(formula, increment=replace(formula.increment, name=INCREMENT))
    shown = partial(category.as_shown, price=price_attribute(amounts, formula))
    return shown(allowed), [replace(design, profiles=shown(design.profiles)) for design in designs]


def _findings(world: _World, table: pd.DataFrame) -> list[str]:
    if world.trade_offs is None:
        return []
    sentences, has_price = sizes_needed(table), price_column(world.allowed.attributes) is not None
    if world.kind == "choice" and not world.none:
        sentences.append("Must-haves cannot be learned from choices that have no none option.")
    elif world.screens:
        sentences.append(
            f"Must-haves were measured on people who screen and then trade off, fitted by {world.screens.name}."
        )
    if not has_price:
        sentences.append("Willingness to pay needs an attribute named price, whose levels are amounts.")
    elif "wtp_error" not in table:
        sentences.append(
            "Willingness to pay was not measured: every feature was worth more or less than the prices tested."
        )
    return [
        *sentences,
        f"Segments{' and willingness to pay' * has_price} were measured on people who trade off, fitted by "
        f"{world.trade_offs.name}.",
        f"Each of their {world.segments} segments values two features {world.segment_gap:g} logits more than others.",
    ]


def _quick_model(name: str | Model, seed: int) -> Model:
    if isinstance(name, Model):
        return name
    model = model_named(name, seed=seed)
    return replace(model, **_SHORT_CHAINS) if isinstance(model, Sampled) else model


def _check(sizes: list[int], counts: list[int], repeats: int) -> None:
    if not sizes or not 2 <= sizes[0] <= sizes[-1] <= MOST_RESPONDENTS:
        raise ShortlistError(f"Give numbers of respondents from 2 to {MOST_RESPONDENTS:,}.")
    if not counts or counts[0] < 2:
        raise ShortlistError("Give numbers of questions of 2 or more.")
    if not 1 <= (runs := len(sizes) * len(counts) * repeats) <= MOST_RUNS:
        raise ShortlistError(f"That makes {runs:,} simulated studies. Choose repeats and sizes for 1 to {MOST_RUNS:,}.")


def _seeds(world: _World, repeat: int) -> tuple[np.random.Generator, int, int]:
    """A market's own stream, and the seeds of its people and their answers."""
    rng = np.random.default_rng([world.seed, repeat])
    people_seed, answer_seed = rng.integers(2**32, size=2).tolist()
    return rng, people_seed, answer_seed


def _segmented(world: _World, seed: int) -> tuple[People, Ints]:
    count = world.most_respondents + _JUDGED
    return segmented_people(world.allowed, count, world.segments, world.segment_gap, world.noise, seed)


def _true_values(world: _World, repeat: int) -> pd.DataFrame:
    others = _segmented(world, _seeds(world, repeat)[1])[0].take(slice(-_JUDGED, None))
    return value(true_fit(others, world.kind, world.none or world.kind == "consideration"))


def _run(world: _World, run: tuple[int, CategoryDesign, int, pd.DataFrame | None]) -> dict[str, float]:
    """One study. Runs of one repeat share their market and their first respondents, so sizes compare fairly."""
    count, design, repeat, truth = run
    rng, people_seed, answer_seed = _seeds(world, repeat)
    everyone = draw_people(
        world.allowed.attributes, world.most_respondents + _POPULATION, world.rules, world.noise, people_seed
    )
    people, population = everyone.take(slice(count)), everyone.take(slice(-_POPULATION, None))
    asked = design.choices if world.kind == "choice" else design.calibration[..., None]
    tasks = _tasks(world, design.profiles, asked, count)
    data = simulate_answers(people, tasks, seed=answer_seed).panel
    fit = world.model.fit(data) if world.trade_offs and not world.screens else world.model.fit_to_score(data)
    found = _found(world, fit, everyone, tasks, truth, repeat)

    new = _new_questions(world.allowed, design.profiles.take(asked.ravel()), asked.shape[2], rng)
    tasks = _tasks(world, world.allowed, new[None], count)
    answers, predicted = simulate_answers(people, tasks, seed=answer_seed + 1).panel, fit.probabilities(tasks)
    scores = score_rows(answers, predicted)
    hit_rate = scores.table.loc["hit_rate"]
    if world.held_out:
        validation = np.arange(len(tasks)) % len(new) < world.held_out
        hit_rate = score_rows(answers.take_tasks(validation), predicted[validation[tasks.row_task]]).table.loc[
            "hit_rate"
        ]
    chances = population.probabilities(_tasks(world, world.allowed, new[None], _POPULATION))
    share, low, high = _shares(fit, world.allowed, new)
    true_share = chances.reshape(_POPULATION, -1).mean(axis=0)
    return {
        "questions": asked.shape[1],
        "versions": len(asked),
        "respondents": count,
        "hit_rate": scores["hit_rate"],
        "best_hit_rate": score_rows(answers, people.probabilities(tasks))["hit_rate"],
        "log_loss": scores["log_loss"],
        "hit_rate_width": float(np.ptp(hit_rate[["low", "high"]].to_numpy())) if world.held_out else np.nan,
        "share_error": float(np.abs(share - true_share).mean()),
        "share_width": float((high - low).mean()),
        "share_coverage": float(((low <= true_share) & (true_share <= high)).mean()),
    } | found


def _found(
    world: _World, fit: Fit, everyone: People, tasks: Tasks, truth: pd.DataFrame | None, repeat: int
) -> dict[str, float]:
    """Each finding is measured on people who have it to be found, and who answer the same questions."""
    if world.trade_offs is None:
        return {}
    sample, (_, people_seed, answer_seed) = slice(len(fit.sample)), _seeds(world, repeat)
    if world.screens:
        everyone = draw_people(
            everyone.attributes, world.most_respondents + _JUDGED, _SCREENED[1], world.noise, people_seed
        )
        fit = world.screens.fit(simulate_answers(everyone.take(sample), tasks, seed=answer_seed).panel)
    scores = must_have_scores(fit, everyone.take(sample), everyone.take(slice(-_JUDGED, None)))
    everyone, groups = _segmented(world, people_seed)
    fit = world.trade_offs.fit(simulate_answers(everyone.take(sample), tasks, seed=answer_seed).panel)
    assert fit.segments
    scores |= segment_scores(fit.segments.labels, groups[sample], world.segments)
    return scores if truth is None else scores | willingness_scores(fit, truth)


def _tasks(world: _World, profiles: Profiles, shown: Ints, people: int) -> Tasks:
    """People take the versions in turn. `shown` is (versions, questions, alternatives)."""
    versions, questions, alternatives = shown.shape
    person = np.repeat(np.arange(people), questions)
    rows, starts = shown[np.arange(people) % versions].ravel(), np.arange(len(person) + 1) * alternatives
    has_none = np.full(len(person), world.none or world.kind == "consideration")
    return Tasks(world.kind, profiles, rows, starts, person, has_none).compact()


def _new_questions(allowed: Profiles, asked: Profiles, alternatives: int, rng: np.random.Generator) -> Ints:
    """Random allowed profiles as (questions, alternatives): unasked ones, unless too few of those are left."""
    order = rng.permutation(len(allowed))
    seen = {profile.tobytes() for profile in asked.cells}
    unasked = order[[allowed.cells[row].tobytes() not in seen for row in order]]
    rows = unasked if len(unasked) >= 4 * alternatives else order
    return rows[: min(len(rows) // alternatives, _NEW_QUESTIONS) * alternatives].reshape(-1, alternatives)


def _shares(fit: Fit, allowed: Profiles, questions: Ints) -> Floats:
    """The simulator's share, low and high for each row of the questions. Each choice task is a market of its own."""
    if fit.kinds[0] == "consideration":
        return simulate(fit, allowed.take(questions.ravel()))[["consideration", "low", "high"]].to_numpy().T
    choices = replace(fit, kinds=("choice",))
    markets = pd.concat([simulate(choices, allowed.take(task)) for task in questions])
    return markets[["share", "share_low", "share_high"]].to_numpy().T
