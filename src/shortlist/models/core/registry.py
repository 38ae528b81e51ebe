"""The estimators by name."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from shortlist.runtime.errors import ShortlistError

if TYPE_CHECKING:
    from shortlist.models.base import Model

# Paths rather than classes, so that naming the models imports none of them.
MODELS = {
    "auto": "auto.Auto",
    "hb-doc": "hb_doc.HBDOC",
    "hb-screened": "hb_doc.HBScreened",
    "docmp": "doc.docmp.DOCMP",
    "lad-doc": "doc.lad.LADDOC",
    "hb-additive": "hb_additive.HBAdditive",
    "hb-q-compensatory": "hb_additive.HBQCompensatory",
    "hb-disjunctive": "hb_subset.HBDisjunctive",
    "hb-conjunctive": "hb_subset.HBConjunctive",
    "hb-subset": "hb_subset.HBSubset",
    "ml-additive": "ml.additive.MLAdditive",
    "ml-q-compensatory": "ml.additive.MLQCompensatory",
    "ml-disjunctive": "ml.subset.MLDisjunctive",
    "ml-conjunctive": "ml.subset.MLConjunctive",
    "ml-subset": "ml.subset.MLSubset",
    "hb-logit": "hb_additive.HBLogit",
    "logit": "choice.logit.Logit",
    "lexicographic": "choice.lexicographic.Lexicographic",
}


def model_class(name: str) -> "type[Model]":
    if name not in MODELS:
        raise ShortlistError(f"There is no model {name!r}. Use one of: {', '.join(MODELS)}.")
    module, class_name = MODELS[name].rsplit(".", 1)
    found: type[Model] = getattr(import_module(f"shortlist.models.{module}"), class_name)
    return found


def model(name: str, **settings: Any) -> "Model":
    """The estimator with this name."""
    return model_class(name)(**settings)
