"""A tiny simulated study of cameras, on which the examples in the help run."""

from typing import Literal

import pandas as pd

from shortlist.data.attributes import Attribute
from shortlist.data.frames import long_table, with_numbers
from shortlist.synthetic.panels import synthesize

_ATTRIBUTES = (
    Attribute("brand", ("Arno", "Bex", "Cato")),
    Attribute("zoom", ("low", "high"), "ordered", better="higher"),
    Attribute("wifi", ("no", "yes"), "ordered", better="higher"),
    Attribute("price", ("129", "199", "299"), "numeric", (129, 199, 299), better="lower"),
)
_PRODUCTS = [("Ours", "Arno", "high", "no", 199), ("Rival", "Bex", "high", "yes", 299)]
_RESPONDENTS = 30


def example(name: Literal["consideration", "choices", "products"]) -> pd.DataFrame:
    """A table from a tiny simulated study of cameras, to try things on.

    Parameters
    ----------
    name
        Thirty people's "consideration" answers, thirty others' "choices", or two "products".

    Returns
    -------
    DataFrame
        The table, in the layout that your own would have.

    Examples
    --------
    >>> sl.example("products")
      product brand  zoom wifi  price
    0    Ours  Arno  high   no    199
    1   Rival   Bex  high  yes    299
    """
    if name == "products":
        return pd.DataFrame(_PRODUCTS, columns=["product", *(attribute.name for attribute in _ATTRIBUTES)])
    if name == "consideration":
        study = synthesize(respondents=_RESPONDENTS, attributes=_ATTRIBUTES, answers=20, holdout=8)
    else:
        study = synthesize(
            "additive", respondents=_RESPONDENTS, attributes=_ATTRIBUTES, answers=12, holdout=4, alternatives=3
        )
    return with_numbers(long_table(study.panel), _ATTRIBUTES)
