"""MaxDiff's item scores."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from shortlist.data.attributes import lists_items
from shortlist.data.panel import Panel
from shortlist.data.profiles import Profiles
from shortlist.data.tasks import Tasks
from shortlist.models.core.fit import Fit
from shortlist.models.results.diagnostics import Z_95
from shortlist.runtime.arrays import Floats
from shortlist.runtime.documenting import documented
from shortlist.runtime.errors import ShortlistError
from shortlist.validation.differences import margin

# Enough draws to know a person's score within a tenth of its uncertainty, and rows that fit in little memory with them.
_DRAWS, _ROWS_AT_ONCE = 128, 20_000
_LEAST_CHANCE = 1e-30


@dataclass(frozen=True, eq=False)
class ItemScores:
    """MaxDiff's scores.

    Attributes
    ----------
    table
        A row per item, best first: the mean `score` with its 95% interval, the mean zero-centred `utility` in logits,
        and the shares of its showings on which it was picked as `best` and as `worst`.
    per_respondent
        A column per item. Each row sums to 100.

    Examples
    --------
    >>> panel = sl.synthesize("additive", respondents=20, attributes=[6], alternatives=3, worst=True).panel
    >>> list(sl.item_scores(sl.Logit().fit(panel), panel).per_respondent)
    ['respondent', 'a', 'b', 'c', 'd', 'e', 'f']
    """

    table: pd.DataFrame
    per_respondent: pd.DataFrame

    def __repr__(self) -> str:
        return self.table.to_string(index=False, float_format="{:.2f}".format)

    def _repr_html_(self) -> str:
        return self.table.to_html(index=False, float_format="{:.2f}".format)


def has_item_scores(fit: Fit) -> bool:
    return lists_items(fit.attributes) and fit.kinds[0] == "choice" and fit.utilities is not None


@documented()
def item_scores(fit: Fit, data: Panel) -> ItemScores:
    """Each item's chance of being picked as best over average items in a set, rescaled to sum to 100 a person.

    Parameters
    ----------
    data
        The answers that were fitted: choices among the levels of one nominal attribute.

    Returns
    -------
    ItemScores
        The sample's scores, and each respondent's.

    Examples
    --------
    >>> panel = sl.synthesize("additive", respondents=20, attributes=[6], alternatives=3, worst=True).panel
    >>> round(sl.item_scores(sl.Logit().fit(panel), panel).table["score"].sum())
    100
    """
    if not (has_item_scores(fit) and fit.utilities and data.attributes == fit.attributes):
        raise ShortlistError("Item scores need a fit with partworths, to choices among a list of items.")
    (attribute,), (worths,), shares = fit.attributes, fit.utilities.worths, fit.sample.shares
    personal, squares, drawn = _over_draws(fit, float(np.diff(data.tasks.starts).mean()))
    means = shares @ personal
    sampling = np.array([margin(shares * gaps) for gaps in (personal - means).T])
    # Rubin's rules. People differ by more than their shrunk scores do, and the sample's own mean is uncertain too.
    reach = np.sqrt(sampling**2 + Z_95**2 * (shares**2 @ (squares - personal**2).clip(0) + drawn.var(axis=0)))
    table = pd.DataFrame({"item": attribute.levels, "score": means})
    table = table.assign(low=(means - reach).clip(0), high=means + reach, utility=shares @ worths)

    item, weights = data.tasks.profiles.codes[data.tasks.row_profile, 0], data.sample.weights[data.tasks.row_person]
    for name, marks in (("best", data.chosen), ("worst", data.worst)):
        if marks is not None:
            asked = np.logical_or.reduceat(marks, data.tasks.starts[:-1])[data.tasks.row_task] | (name == "best")
            picked, shown = (np.bincount(item + 1, weights * own, len(means) + 1)[1:] for own in (marks, asked))
            table[name] = picked / np.where(shown > 0, shown, np.nan)
    table["shown"] = np.bincount(item + 1, minlength=len(means) + 1)[1:]
    per_respondent = pd.DataFrame(personal, columns=attribute.levels)
    per_respondent.insert(0, "respondent", fit.sample.given_ids, allow_duplicates=True)
    return ItemScores(table.sort_values("score", ascending=False, kind="stable", ignore_index=True), per_respondent)


def rescaled(utilities: Floats, set_size: float) -> Floats:
    """Items run along the last axis."""
    odds = np.exp(np.clip(utilities - utilities.mean(axis=-1, keepdims=True), -50, 50), dtype=np.float64)
    chances = odds / (odds + set_size - 1)
    return np.asarray(100 * chances / chances.sum(axis=-1, keepdims=True))


def _over_draws(fit: Fit, set_size: float) -> tuple[Floats, Floats, Floats]:
    """Each person's mean scores and mean squared scores, and the sample's scores in each draw.

    Rescaling each person's mean utilities instead would overstate the differences between items, by about a tenth.
    """
    count, n_people = len(fit.attributes[0].levels), len(fit.sample)
    items = Profiles.from_codes(fit.attributes, np.arange(count)[:, None])
    (personal, squares), sums = np.zeros((2, n_people, count)), []
    for people in np.array_split(np.arange(n_people), min(1 + n_people * count // _ROWS_AT_ONCE, n_people)):
        chances = fit.probability_draws(Tasks.market(items, people, False), _DRAWS).reshape(-1, len(people), count)
        scores = rescaled(np.log(chances + _LEAST_CHANCE), set_size)
        sums.append(fit.sample.shares[people] @ scores)
        if not (parts := fit.predictor.deciders(fit.attributes, people, len(scores))):
            personal[people], squares[people] = scores.mean(axis=0), (scores**2).mean(axis=0)
        # Guesses put a floor under every chance, which would blur the order of the items that someone likes least.
        for part in parts:
            attentive = replace(part, lapse=0 * part.lapse).chances("choice", items, np.arange(count)[None], False)
            own = rescaled(np.log(attentive[:, 0] + _LEAST_CHANCE), set_size)
            np.add.at(personal, part.person, own / len(scores))
            np.add.at(squares, part.person, own**2 / len(scores))
    return personal, squares, np.sum(sums, axis=0)
