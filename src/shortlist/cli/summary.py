"""The few lines that say what a run found."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from shortlist.analysis.summaries.inclusion import aspect_inclusion
from shortlist.analysis.summaries.styles import STYLE_CAVEATS, STYLE_PHRASES, most_screen
from shortlist.cli.terminal import print_table, say
from shortlist.jobs.run_folder import REPORT, category_folders
from shortlist.models.base import Fit
from shortlist.models.core.evaluation import Evaluation

_MEASURES = {
    "hit_rate": ("Hit rate", ".1%"),
    "relative_hit_rate": ("Relative hit rate", ".1%"),
    "kl_percent": ("K-L percentage", ".1f"),
    "kl_percent_pooled": ("K-L percentage, pooled", ".1f"),
    "log_loss": ("Log loss", ".3f"),
}
_MOST_NAMED = 5


def print_run(out: Path, evaluations: dict[str, Evaluation]) -> None:
    for category, evaluation in evaluations.items():
        say("", f"{category}: {evaluation.description}" if category else evaluation.description, "")
        print_table(_score_rows(evaluation))
        say("", *_findings(evaluation), *evaluation.fit.notes)
    reports = [str(out / folder / REPORT) for folder in category_folders(evaluations).values()]
    say("", f"Wrote {out}. Open {' and '.join(reports)} in a browser.")


def _score_rows(evaluation: Evaluation) -> pd.DataFrame:
    rows = []
    for measure, figures in evaluation.scores.table.iterrows():
        if measure in _MEASURES:
            name, spec = _MEASURES[str(measure)]
            value, low, high, random, nothing = ("" if np.isnan(figure) else format(figure, spec) for figure in figures)
            rows.append((name, value or "n/a", f"{low} to {high}" if low else "", random, nothing))
    table = pd.DataFrame(rows, columns=["", evaluation.fit.model, "95% interval", "random", "predict nothing"])
    return table.loc[:, (table != "").any()]


def _findings(evaluation: Evaluation) -> Iterator[str]:
    fit, scores = evaluation.fit, evaluation.scores
    if scores.kl_left_out:
        yield (
            f"The K-L percentage leaves out {scores.kl_left_out:,} of {scores.n_people:,} respondents, "
            "who considered all of their scored profiles or none."
        )
    if (rules := evaluation.rule_scores) and rules["hit_rate"] != scores["hit_rate"]:
        yield f"The readable rules alone hit {rules['hit_rate']:.1%}."
    if screening := evaluation.screening_scores:
        yield f"On the held-out consideration answers, the hit rate is {screening['hit_rate']:.1%}."
    if evaluation.data.ranks is not None:
        yield "The ranks were not used. Add --ranks to fit them too, as choices."
    yield from _tastes(fit)


def _tastes(fit: Fit) -> Iterator[str]:
    weights = fit.sample.weights / fit.sample.weights.sum()
    if fit.screens is not None and len(aspects := aspect_inclusion(fit, fit.screens).first_order):
        lead = "Most screened on" if most_screen(fit) else "Commonest in the nearest rules (most do not clearly screen)"
        yield f"{lead}: {_shares(zip(aspects['label'], aspects['share'], strict=True))}."
    elif rules := fit.screens or fit.orders:
        yield f"Commonest rules: {_shares(pd.Series(weights).groupby(rules.texts).sum().items(), 3)}."
    if fit.utilities:
        importance = pd.Series(weights @ fit.utilities.importances, [a.name for a in fit.attributes])
        yield f"Most important in trade-offs: {_shares(importance.items())}."
    if fit.styles:
        shares = pd.Series(weights).groupby(fit.styles.names).sum().sort_values(ascending=False, kind="stable")
        phrases = [f"{share:.0%} {STYLE_PHRASES[fit.kinds[0]][str(style)]}" for style, share in shares.items()]
        yield f"How people decide: {'; '.join(phrases)}. {STYLE_CAVEATS[fit.kinds[0]]}"
    if (fit.screens or fit.orders) and (counts := +Counter({flag: who.sum() for flag, who in fit.flags.items()})):
        yield f"Flagged in rules.csv: {', '.join(f'{flag} ({count:,})' for flag, count in counts.most_common())}."


def _shares(shares: Iterable[tuple[object, float]], most: int = _MOST_NAMED) -> str:
    return ", ".join(f"{name} ({share:.0%})" for name, share in sorted(shares, key=lambda pair: -pair[1])[:most])
