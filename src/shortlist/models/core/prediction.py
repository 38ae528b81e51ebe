"""Predictions for new profiles, new tasks and new people."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from shortlist.data.frames import lines, prediction_table
from shortlist.data.origin import typed
from shortlist.data.panel import Panel, Sample
from shortlist.data.profiles import Profiles
from shortlist.data.ranks import ranked_choices
from shortlist.models.core.fit import Fit, Results
from shortlist.models.core.requirements import where_attributes_apply
from shortlist.models.segmentation.finding import place_newcomers
from shortlist.readers.answers import read
from shortlist.readers.formats.frames import frame_column
from shortlist.readers.formats.source import Source, as_frame, read_table
from shortlist.readers.products import Products, read_profiles
from shortlist.readers.questions import Questions, read_questions
from shortlist.runtime.arrays import Floats
from shortlist.runtime.errors import ShortlistError, listing
from shortlist.validation.out_of_fold import OutOfFold

# The results that describe a fit's own respondents, and so do not pass to newcomers.
_NOBODY = Results(
    screening_rules=None,
    orders=None,
    flags={},
    utilities=None,
    requirements=None,
    styles=None,
    own_tables={},
)


def predict(fit: Fit, source: Source | Profiles | Products | Panel) -> pd.DataFrame:
    """See `Fit.predict`."""
    table = source.table if isinstance(source, Products) else source
    table = table.to_frame() if isinstance(table, Profiles | Panel) else table
    predictions, id_columns = by_row_number(fit, table)
    if "respondent" not in id_columns:
        predictions["respondent"] = typed(predictions["respondent"].to_numpy(), fit.sample.id_type)
    if isinstance(source, Profiles) or (frame := as_frame(table)) is None:
        return predictions.reset_index(drop=True)
    if "respondent" in id_columns and len(predictions) < len(frame):
        # A row that asks nothing, such as an empty one, keeps its place.
        marks = dict.fromkeys(predictions.select_dtypes("int8"), "Int8")
        predictions = predictions.astype(marks).reindex(range(1, len(frame) + 1))
    rows = predictions.index.to_numpy() - 1
    for role, name in id_columns.items():
        predictions[role] = frame_column(frame, name).iloc[rows].set_axis(predictions.index)
    return predictions.set_axis(frame.index[rows])


def by_row_number(fit: Fit, source: Source) -> tuple[pd.DataFrame, dict[str, str]]:
    """The predictions in the table's order, indexed by its row numbers, and the table's column behind each id."""
    questions = read_questions(source, fit.attributes, fit.sample.ids, fit.kinds, fit.sometimes_hidden, fit.id_columns)
    tasks, predictions = questions.tasks, _predicted(fit, questions)
    numbers = lines(tasks, questions.row_numbers, questions.none_numbers)
    person = lines(tasks, tasks.row_person, tasks.person)
    order = np.argsort(numbers) if "respondent" in questions.id_columns else np.lexsort((numbers, person))
    return predictions.set_axis(pd.Index(numbers)).iloc[order], questions.id_columns


def _predicted(fit: Fit, questions: Questions) -> pd.DataFrame:
    tasks = questions.tasks.as_applied()
    unanswered = Panel(
        Sample.of(questions.respondents),
        tasks,
        np.zeros(tasks.n_rows, bool),
        np.zeros(len(tasks), bool),
        questions.task_ids,
        questions.row_ids,
        questions.none_ids,
    )
    if unanswered.n_people == len(fit.sample):
        return prediction_table(unanswered, fit.probabilities(tasks))

    is_new = np.arange(unanswered.n_people) >= len(fit.sample)
    probabilities = np.empty(tasks.n_rows)
    probabilities[is_new[tasks.row_person]] = _from_population(fit, unanswered.take_people(is_new))
    if (known := ~is_new[tasks.person]).any():
        probabilities[known[tasks.row_task]] = fit.probabilities(tasks.take(np.flatnonzero(known)))
    predictions = prediction_table(unanswered, probabilities)
    predictions["new_respondent"] = predictions["respondent"].isin(unanswered.sample.ids[is_new]).astype(np.int8)
    return predictions


def _from_population(fit: Fit, strangers: Panel) -> Floats:
    """People of whom nothing is known are all alike, so one stands for all of them."""
    nobody = strangers.take_people(np.arange(strangers.n_people) == 0)
    nobody = nobody.take_tasks(np.zeros(len(nobody.tasks), bool))
    try:
        predictor = fit.predictor.newcomers(replace(nobody, tasks=replace(nobody.tasks, kind=fit.kinds[0])))
    except ShortlistError as refusal:
        raise ShortlistError(
            f"The fit has no respondent {listing(strangers.sample.ids, 3)}: its ids are such as "
            f"{listing(fit.sample.ids[:3])}. {refusal} Or delete the respondent column, to predict for everyone."
        ) from None
    return predictor.mean(replace(strangers.tasks, person=np.zeros_like(strangers.tasks.person)))


def update(fit: Fit, answers: Panel | Source, **options: Any) -> Fit:
    """See `Fit.update`."""
    if not isinstance(answers, Panel):
        answers = _read_for(fit, answers, options)
    if answers.kind != fit.kinds[0]:
        if answers.ranks is None:
            raise ShortlistError(f"This fit learns from {fit.kinds[0]} answers, and these are {answers.kind} answers.")
        answers = ranked_choices(answers)
    panel = replace(_on_attributes_of(fit, answers).calibration(), prohibited=fit.prohibited)
    if blank := [name for name in panel.sometimes_hidden if name not in fit.sometimes_hidden]:
        raise ShortlistError(
            f"Some new answers have no {blank[0]!r}, which the study always showed. Fill those cells in."
        )
    predictor = fit.predictor.newcomers(panel)
    note = f"These {panel.n_people:,} respondents were updated from their own answers. The population was not refitted."
    results = _NOBODY | predictor.personal_results(panel) | Results(out_of_fold=OutOfFold.sampled(panel))
    if "consideration" not in fit.kinds:
        results["requirements"] = None
    updated = replace(fit, sample=panel.sample, predictor=predictor, notes=(*fit.notes, note), **results)
    updated = where_attributes_apply(updated)
    return replace(updated, segments=place_newcomers(fit.segments, updated))


def _read_for(fit: Fit, source: Source, options: dict[str, Any]) -> Panel:
    """Where the study built its prices, the answers may give the price or its increment, whichever the fit has."""
    names = [attribute.name for attribute in fit.attributes]
    formula = next((attribute.formula for attribute in fit.attributes if attribute.formula), None)
    try:
        return read(source, **{"attributes": names} | options)
    except ShortlistError as refusal:
        if formula is None:
            raise
        others = [attribute.name for attribute in formula.with_both(fit.attributes) if not attribute.formula]
        try:
            return read(source, **{"attributes": others} | options)
        except ShortlistError:
            raise refusal from None


def _on_attributes_of(fit: Fit, panel: Panel) -> Panel:
    """A few answers show only some of the levels, and perhaps in another order, so match them by label."""
    if panel.attributes == fit.attributes:
        return panel
    labels = replace(read_table(panel.tasks.profiles.to_frame()), name="the new answers' distinct profiles")
    tasks = replace(panel.tasks, profiles=read_profiles(labels, fit.attributes))
    return replace(panel, tasks=tasks, screening=panel.screening and _on_attributes_of(fit, panel.screening))
