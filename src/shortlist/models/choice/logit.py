"""A multinomial logit for each respondent, on the differences between the products of a task."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated

import numpy as np
import pandas as pd

from shortlist.data.attributes import Attribute
from shortlist.data.panel import Panel
from shortlist.data.second_answers import as_market, unfolded
from shortlist.data.tasks import Tasks
from shortlist.models.base import Model, Predictor
from shortlist.models.choice.logits import (
    FAINT_PRIOR_SD,
    WEAK_PRIOR_SD,
    Prior,
    pooled_coefficients,
    separated,
    utilities,
)
from shortlist.models.choice.pairs import Differences, Pairs
from shortlist.models.core.fit import Fit
from shortlist.models.results.partworths import Partworths
from shortlist.models.results.rules import joined_flags
from shortlist.models.shared.coding import Coding, CodingName, code
from shortlist.models.shared.deciders import Deciders
from shortlist.models.shared.levels import LevelGrid
from shortlist.models.shared.likelihood import choice_shares
from shortlist.models.shared.tuning import FOLDS
from shortlist.runtime.arguments import Range
from shortlist.runtime.arrays import Bools, Floats, Ints
from shortlist.runtime.parallel import run_all
from shortlist.validation.folds import task_folds
from shortlist.validation.out_of_fold import OutOfFold


@dataclass(frozen=True, eq=False)
class LogitPredictor(Predictor):
    """Each respondent's `coefficients` on the columns that `knots` and `tables` code."""

    tag = "logit"

    knots: tuple[Floats, ...]
    tables: tuple[Floats, ...]
    coefficients: Floats

    def draws(self, tasks: Tasks, count: int) -> Floats:
        features = Coding(self.knots, self.tables).features(tasks.profiles)
        utility = utilities(features, self.coefficients, tasks) * tasks.direction[tasks.row_task]
        return choice_shares(utility, tasks)[None]

    def deciders(self, attributes: tuple[Attribute, ...], people: Ints, count: int) -> list[Deciders]:
        return [Deciders.additive(people, Coding(self.knots, self.tables), {"choice": self.coefficients[people]})]


@dataclass(frozen=True, eq=False)
class CodedChoices:
    """A panel's choices as differences between coded products."""

    data: Panel
    coding_name: CodingName
    coding: Coding
    seed: int

    @classmethod
    def of(cls, data: Panel, coding_name: CodingName, seed: int) -> "CodedChoices":
        return cls(data, coding_name, code(data.tasks, coding_name, {})[0], seed)

    @cached_property
    def features(self) -> Floats:
        return self.coding.features(self.data.tasks.profiles)

    @cached_property
    def folds(self) -> Ints:
        return task_folds(self.data, FOLDS, self.seed)

    @cached_property
    def differences(self) -> Differences:
        # In the place of its id, each pick carries its task's fold, so that a second answer is left out with the first.
        picks = unfolded(replace(self.data, task_ids=self.folds.astype(object)))
        pairs = Pairs.of(picks)
        features = self.coding.features(picks.tasks.profiles) if self.data.second_answers else self.features
        values = pairs.differences(features, picks.tasks.row_profile)
        return Differences(values, pairs.starts, pairs.task_starts, picks.task_ids.astype(self.folds.dtype))

    @cached_property
    def pooled(self) -> Floats:
        return pooled_coefficients(self.differences)

    def out_of_fold_utilities(self, prior: Prior) -> Floats:
        """Each row's utility under its respondent's logit, when that is fitted without the row's task."""
        tasks, utility = self.data.tasks, np.empty(self.data.tasks.n_rows)
        for fold in range(FOLDS):
            left_out = np.flatnonzero(self.folds == fold)
            coefficients = prior.personal(self.differences, fold)
            utility[tasks.rows_of(left_out)] = utilities(self.features, coefficients, tasks.take(left_out))
        return utility

    def level_features(self, column: int, cells: Floats) -> Floats:
        """The map from all the coefficients to the worth of these cells of one attribute."""
        features = np.zeros((len(cells), self.coding.width))
        features[:, self.coding.span(column)] = self.coding.attribute_features(column, cells)
        return features

    def terms(self) -> tuple[list[str], Floats]:
        """Coefficients as other software gives them: per unit on a straight line, and else against the first level.

        Return their names, and the map to them from the coded coefficients.
        """
        names, rows, first_levels = [], [], np.eye(self.coding.width)[0]
        reported = LevelGrid.reported(self.data.attributes).named
        for column, (attribute, levels) in enumerate(zip(self.data.attributes, reported, strict=True)):
            cells = attribute.cells[levels]
            features = self.level_features(column, cells)
            straight = attribute.kind == "numeric" or (attribute.kind == "ordered" and len(levels) > 2)
            first_levels = first_levels + features[0]
            if straight and self.coding_name == "linear":
                shown = self.data.tasks.profiles.cells[:, column]
                ends = np.array([np.fmin.reduce(shown, initial=cells[-1]), np.fmax.reduce(shown, initial=cells[0])])
                low, high = self.level_features(column, ends)
                names.append(attribute.name)
                rows.append((high - low) / (np.ptp(ends) or 1))
                first_levels += low - rows[-1] * ends[0] - features[0]
            else:
                names += [f"{attribute.name}: {attribute.levels[level]}" for level in levels[1:]]
                rows += list(features[1:] - features[0])
        if self.data.offers_none:
            names.append("none")
            rows.append(-first_levels)
        return names, np.reshape(rows, (len(names), self.coding.width))


@dataclass(frozen=True, kw_only=True)
class Logit(Model):
    """Maximum likelihood under a normal prior, which keeps coefficients finite when the choices separate perfectly.

    Parameters
    ----------
    coding
        Under "linear" a numeric or ordered attribute has one slope, as in the paper.
    shrink
        The prior lies around the pooled logit, and its width is learned. Otherwise it is weak and lies around zero, so
        that each respondent stands alone.
    prior_sd
        Fixes the width, in utility per standard deviation of an attribute.

    Examples
    --------
    >>> worths = sl.Logit().fit(sl.example("choices")).partworths
    >>> bool(worths["price: 129"].mean() > worths["price: 299"].mean())
    True
    """

    name = "logit"
    accepts = ("choice",)
    uses_second_answers = True

    coding: CodingName = "linear"
    shrink: bool = True
    prior_sd: Annotated[float, Range(0.001, 1000)] | None = None

    def _fit(self, data: Panel) -> Fit:
        coded = CodedChoices.of(data, self.coding, self.seed)
        prior = self._prior(coded)
        coefficients = prior.personal(coded.differences)
        perfect = np.concatenate(run_all(_separated, coded.differences.shards(), "Checking for separation"))
        constant = coefficients[:, 0] if data.offers_none else None
        names, terms = coded.terms()
        flags = {"no answers": np.diff(data.task_starts) == 0, "separation": perfect}
        personal = pd.DataFrame(coefficients @ terms.T, columns=names)
        personal.insert(0, "respondent", data.sample.given_ids, allow_duplicates=True)
        personal.insert(len(names) + 1, "flags", joined_flags(flags, data.n_people), allow_duplicates=True)
        pooled, notes = _pooled_table(coded, names, terms)
        if perfect.any():
            notes += (
                f"The choices of {perfect.sum():,} of {data.n_people:,} respondents separate perfectly, so the prior "
                "sets the size of their coefficients. They are flagged in the coefficients table.",
            )
        partworths = Partworths.of(coded.coding.worths(coefficients, data.attributes), constant)
        predictor = LogitPredictor(coded.coding.knots, coded.coding.tables, coefficients)
        tables = {"coefficients": personal, "pooled": pooled}
        return self._result(
            data,
            predictor,
            tables,
            tuned={"prior_sd": prior.sd},
            notes=notes,
            utilities=partworths,
            flags=flags,
            out_of_fold=(_out_of_fold(coded, prior),),
        )

    def _prior(self, coded: CodedChoices) -> Prior:
        if not self.shrink:
            return Prior.weak(coded.differences, self.prior_sd or WEAK_PRIOR_SD)
        if self.prior_sd:
            return Prior(coded.pooled, self.prior_sd)
        return Prior.learned(coded.differences, coded.pooled, self.seed)


def _out_of_fold(coded: CodedChoices, prior: Prior) -> OutOfFold:
    who = OutOfFold.people(coded.data)
    part = coded if who.all() else replace(coded, data=coded.data.take_people(who))
    probabilities = choice_shares(part.out_of_fold_utilities(prior), as_market(part.data).tasks)
    return OutOfFold.of(as_market(coded.data), np.flatnonzero(who[coded.data.tasks.person]), probabilities)


def _separated(shard: Differences) -> Bools:
    return separated(shard, np.zeros(shard.values.shape[1]))


def _pooled_table(coded: CodedChoices, names: list[str], terms: Floats) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """Plain maximum likelihood, if it exists."""
    everyone = coded.differences.pooled()
    unbounded = separated(everyone, coded.pooled)[0]
    modes = Prior.weak(everyone, WEAK_PRIOR_SD if unbounded else FAINT_PRIOR_SD).modes(everyone, start=coded.pooled)
    errors = np.sqrt(np.abs(np.sum(terms * np.linalg.solve(modes.curvature, terms.T).T, axis=1)))
    table = pd.DataFrame({"term": names, "coefficient": terms @ modes.coefficients[0], "standard_error": errors})
    return table, ("The pooled choices separate perfectly, so the pooled logit has a weak prior.",) * bool(unbounded)
