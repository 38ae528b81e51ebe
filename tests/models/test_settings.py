from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import pytest

import shortlist as sl
from shortlist.models.bayes.mcmc import Sampled
from shortlist.models.core.registry import MODELS, model_class
from shortlist.models.core.settings import configured
from shortlist.models.doc.docmp import DOCMP
from shortlist.models.doc.given import GivenRule
from shortlist.runtime.arguments import Count, Positive, Range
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
        ({"names": [None]}, "a list, each item text"),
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


@pytest.mark.parametrize("name", MODELS)
def test_an_unknown_setting_is_refused_with_the_known_ones(name):
    with pytest.raises(ShortlistError, match=f"^{name} has no setting 'sweps'.* seed=0"):
        sl.model(name, sweps=10)


def test_a_word_is_no_switch_and_one_name_is_no_list_of_letters():
    with pytest.raises(ShortlistError, match="robust must be True or False, not 'no'"):
        sl.HBAdditive(robust="no")
    with pytest.raises(ShortlistError, match="each item text, not True"):
        sl.Auto(lower_is_better=True)
    data = sl.synthesize(respondents=2, attributes=[sl.Attribute("price", ("1", "2"), "numeric", (1, 2))]).panel
    for model in (sl.HBAdditive(lower_is_better="Price"), *sl.Auto(lower_is_better="price").members(data)):
        assert model.structure(data).attributes[0].better == "lower"


@pytest.mark.parametrize("name", [name for name in MODELS if issubclass(model_class(name), Sampled)])
def test_sweeps_are_run_as_asked_or_refused(name):
    assert sl.model(name, sweeps=5000).first_round == sl.model(name, sweeps=5000).for_folds().first_round == 5000
    assert sl.model(name, max_sweeps=50).for_folds().first_round == 50
    with pytest.raises(ShortlistError, match="sweeps is 5,000, and max_sweeps allows 1,000"):
        sl.model(name, sweeps=5000, max_sweeps=1000)


def test_auto_samples_for_as_long_as_it_is_asked():
    fit = sl.Auto(chains=2, warmup=10, sweeps=5000, max_sweeps=5000).fit(
        sl.synthesize(respondents=4, attributes=2).panel
    )
    assert set(fit.table("blend")["sweeps"]) == {5000}
