from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import pytest

from shortlist.models.core.registry import MODELS, model_class
from shortlist.models.core.settings import Count, Positive, Range, configured
from shortlist.models.doc.docmp import DOCMP
from shortlist.models.doc.given import GivenRule
from shortlist.runtime.errors import ShortlistError


def test_typed_settings_become_the_models_own():
    typed = ["Max-Pattern-Size = 3", "pattern_penalty=none", "solver=exact"]
    assert configured(DOCMP, typed, seed=4) == DOCMP(max_pattern_size=3, pattern_penalty=None, solver="exact", seed=4)


@pytest.mark.parametrize("name", MODELS)
def test_every_setting_of_every_model_can_be_typed(name):
    default = model_class(name)()
    typed = [
        f"{setting}={','.join(map(str, value)) if isinstance(value, tuple) else value}"
        for setting, value in vars(default).items()
        if value != ()
    ]
    assert configured(type(default), typed) == default


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("size=3", "no setting 'size'.*max_pattern_size="),
        ("solver", "Write --set solver=VALUE"),
        ("solver=magic", "cannot be 'magic'.*'greedy'"),
        ("max_pattern_size=2.5", "integer"),
        ("pattern_penalty=nan", "finite"),
        ("seed=2", "with --seed"),
    ],
)
def test_a_bad_setting_is_named(typed, message):
    with pytest.raises(ShortlistError, match=message):
        configured(DOCMP, [typed], seed=0)


@dataclass(frozen=True, kw_only=True)
class Varied(GivenRule):
    count: Count | None = None
    width: Positive = 1.0
    share: Annotated[float, Range(0, 1)] = 0
    robust: bool = False
    coding: Literal["linear", "partworth"] = "linear"
    names: tuple[str, ...] = ()


@pytest.mark.parametrize(
    ("setting", "wanted"),
    [
        ({"robust": "no"}, "True or False, not 'no'"),
        ({"count": 0}, "a whole number of at least 1 or None"),
        ({"count": 2.5}, "a whole number"),
        ({"count": True}, "a whole number"),
        ({"width": 0}, "a number above 0"),
        ({"width": np.inf}, "a number above 0"),
        ({"width": None}, "a number above 0"),
        ({"share": np.nan}, "a number from 0 to 1"),
        ({"share": "0.5"}, "a number from 0 to 1"),
        ({"coding": "bent"}, "one of 'linear', 'partworth'"),
        ({"names": [1]}, "a list, each item text"),
        ({"seed": -1}, "a whole number of at least 0"),
    ],
)
def test_a_setting_is_checked_against_its_field_when_the_model_is_made(setting, wanted):
    with pytest.raises(ShortlistError, match=f"^{next(iter(setting))} must be {wanted}"):
        Varied("x1 = a", **setting)


def test_one_name_stands_for_a_list_of_one_and_numpy_numbers_become_plain():
    assert Varied("x1 = a", names="price").names == Varied("x1 = a", names=["price"]).names == ("price",)
    assert type(Varied("x1 = a", count=np.int64(3)).count) is int


@pytest.mark.parametrize("name", MODELS)
def test_every_setting_of_every_model_is_checked(name):
    for setting in vars(model_class(name)()):
        with pytest.raises(ShortlistError, match=f"^{setting} must be"):
            model_class(name)(**{setting: object()})
