"""The claims of Hauser et al. (2010), each as a test that a replication passes or fails."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

import pandas as pd

from shortlist.analysis.comparison import BENCHMARKS, DOC_MODELS, p_text
from shortlist.analysis.comparison_results import SIGNIFICANCE, Result, best_of, score_table

# Results by analysis, condition and model.
Analyses = dict[str, dict[str, dict[str, Result]]]
_Finding = tuple[bool, str]

# The paper says "varies little" and "simple" without figures. These are the readings used here.
LITTLE = 0.02
FEW = 0.2
_SPECS = {"hit_rate": ".1%", "kl_percent": ".1f"}


def _contrast(results: Mapping[str, Result], first: str, second: str, measure: str) -> tuple[int, str]:
    """The sign of a significant difference or else 0, and the figures in words."""
    test = results[first].against(results[second], measure)
    figures = ", ".join(f"{name} {results[name].scores[measure]:{_SPECS[measure]}}" for name in (first, second))
    return (test.p < SIGNIFICANCE) * (1 if test.mean > 0 else -1), f"{figures} ({p_text(test.p)})"


def _beats(analysis: str, condition: str, first: str, second: str, found: Analyses) -> _Finding:
    sign, words = _contrast(found[analysis][condition], first, second, "hit_rate")
    return sign > 0, words


def _doc_against_rivals(analysis: str, measure: str, least_sign: int, found: Analyses) -> _Finding:
    (results,) = found[analysis].values()
    sides = [{name: results[name] for name in names if name in results} for names in (DOC_MODELS, BENCHMARKS)]
    if not all(sides):
        raise KeyError(analysis)
    sign, words = _contrast(results, best_of(sides[0], measure), best_of(sides[1], measure), measure)
    return sign >= least_sign, words


def _doc_methods_tie(found: Analyses) -> _Finding:
    sign, words = _contrast(found["table1"]["all profiles"], "lad-doc", "docmp", "hit_rate")
    return sign == 0, words


def _few_second_patterns(found: Analyses) -> _Finding:
    share = found["table1"]["all profiles"]["docmp"].several_patterns
    return share < FEW, f"{share:.1%} of respondents"


def _varies_little(condition: str, values: tuple[str, ...], found: Analyses) -> _Finding:
    rates = [found["sensitivity"][condition][value].scores["hit_rate"] for value in values]
    return max(rates) - min(rates) <= LITTLE, f"hit rate {min(rates):.1%} to {max(rates):.1%}"


def _own_estimator_wins(found: Analyses) -> _Finding:
    beaten = []
    for rule, results in found["recovery"].items():
        marked = score_table(results).query("hit_rate_best")["model"]
        if not marked.isin(DOC_MODELS if rule == "doc" else (f"hb-{rule}", f"ml-{rule}")).any():
            beaten.append(rule)
    count = len(found["recovery"])
    words = f"best or tied for {count - len(beaten)} of {count} rules" + f"; not for {', '.join(beaten)}" * bool(beaten)
    return 2 * len(beaten) < count, words


_CLAIMS: list[tuple[str, str, Callable[[Analyses], _Finding]]] = [
    (
        "A DOC method is best or tied on hit rate.",
        "lad-doc 82.2%, ml-additive 80.6%",
        partial(_doc_against_rivals, "table1", "hit_rate", 0),
    ),
    (
        "A DOC method beats every benchmark on K-L percentage.",
        "lad-doc 34.6, hb-subset 24.7",
        partial(_doc_against_rivals, "table1", "kl_percent", 1),
    ),
    ("LAD-DOC and DOCMP tie on hit rate.", "lad-doc 82.2%, docmp 81.9%", _doc_methods_tie),
    (
        "The machine-learning additive model beats the Bayesian one.",
        "ml-additive 80.6%, hb-additive 78.5%",
        partial(_beats, "table1", "all profiles", "ml-additive", "hb-additive"),
    ),
    (
        "The additive model beats the q-compensatory one.",
        "ml-additive 80.6%, ml-q-compensatory 76.2%",
        partial(_beats, "table1", "all profiles", "ml-additive", "ml-q-compensatory"),
    ),
    ("Few people need a second pattern.", "7.1% of respondents", _few_second_patterns),
    ("An estimator tends to win on its own kind of rule.", "no figures in the article", _own_estimator_wins),
    ("Simplicity raises DOCMP's hit rate.", "on 81.9%, off 75.7%", partial(_beats, "simplicity", "docmp", "on", "off")),
    (
        "Simplicity raises LAD-DOC's hit rate.",
        "on 82.2%, off 80.4%",
        partial(_beats, "simplicity", "lad-doc", "on", "off"),
    ),
    ("DOCMP varies little with γc.", "for γc of 1 to 4.5", partial(_varies_little, "docmp γc", ("1", "2", "3", "4.5"))),
    ("DOCMP varies little with S.", "for S of 2 to 4", partial(_varies_little, "docmp S", ("2", "3", "4"))),
    ("LAD-DOC varies little with S.", "for S of 4 or 5", partial(_varies_little, "lad-doc S", ("4", "5"))),
    ("LAD-DOC varies little with P.", "for P of 2 to 4", partial(_varies_little, "lad-doc P", ("2", "3", "4"))),
    (
        "On the popular profiles, DOCMP is best or tied on hit rate.",
        "against both additive models",
        partial(_doc_against_rivals, "popular", "hit_rate", 0),
    ),
    (
        "On the popular profiles, DOCMP wins on K-L percentage.",
        "against both additive models",
        partial(_doc_against_rivals, "popular", "kl_percent", 1),
    ),
]


def check_claims(found: Analyses) -> pd.DataFrame:
    """A row for each claim whose fits were all made."""
    rows = []
    for claim, paper, test in _CLAIMS:
        with suppress(KeyError):
            agrees, words = test(found)
            rows.append((claim, paper, words, agrees))
    return pd.DataFrame(rows, columns=["claim", "paper", "found", "agrees"])
