"""Every public function checks what it is given."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest

import shortlist as sl

CHOICES, PRODUCTS = sl.example("choices"), sl.example("products")
FUNCTIONS = [name for name in sl.__all__ if inspect.isfunction(getattr(sl, name))]


@pytest.fixture(scope="module")
def fit():
    return sl.Logit().fit(CHOICES)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_argument_refuses_a_thing_of_no_use(name):
    function = getattr(sl, name)
    assert pickle.loads(pickle.dumps(function)) is function
    for keyword, parameter in inspect.signature(function).parameters.items():
        is_open = parameter.annotation is inspect.Parameter.empty or "Any" in str(parameter.annotation)
        if not is_open and not isinstance(parameter.annotation, str):
            with pytest.raises(sl.ShortlistError, match=f"^{keyword} must be .*, not <object"):
                function(**{keyword: object()})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: sl.optimize(fit, extrapolate="no"), "extrapolate must be True or False, not 'no'"),
        (lambda fit: sl.Market(PRODUCTS, extrapolate="no"), "extrapolate must be True or False"),
        (lambda fit: sl.optimize(fit, "share"), "k must be a whole number, not 'share'"),
        (lambda fit: sl.value(fit, "wifi"), "features must be a list, each item a pair, a dict or None"),
        (lambda fit: sl.value(fit, extra_price=[20]), "extra_price must be a number, text or None"),
        (lambda fit: sl.simulate(sl.Logit(), PRODUCTS), "fit must be a Fit, not a Logit"),
        (lambda fit: sl.simulate(fit, PRODUCTS, sise=5), "simulate has no keyword 'sise'. Did you mean 'size'"),
        (lambda fit: sl.evaluate(sl.Logit, CHOICES), r"not the class Logit. Make one, as in Logit\(\)"),
        (lambda fit: sl.read(CHOICES, columns=["brand"]), "columns must be a dict"),
        (lambda fit: sl.ReadOptions(threshold="1"), "threshold must be a number or None"),
        (lambda fit: fit.save(5), "path must be text or a path, not 5"),
        (lambda fit: fit.update(CHOICES, ignor="wifi"), "Did you mean 'ignore'"),
        (lambda fit: fit.predict(None), "A table must be a path, or a pandas or polars frame, not None"),
        (lambda fit: sl.Logit().fit(CHOICES.assign(leak=CHOICES["chosen"])), "fit what `read` returns"),
        (lambda fit: sl.evaluate("logit", CHOICES).scores["hitrate"], "no measure 'hitrate'. Use one of 'hit_rate'"),
        (lambda fit: sl.paired_test([1, 2], [1, 2, 3]), "the same respondents, not 2 and 3"),
    ],
)
def test_a_slip_is_named(call, message, fit):
    with pytest.raises(sl.ShortlistError, match=message):
        call(fit)


def test_the_word_no_replaces_no_file(fit, tmp_path):
    (path := tmp_path / "kept").write_text("mine")
    for write in (fit.save, sl.comparison_page(sl.compare(CHOICES, sl.Logit())).write):
        with pytest.raises(sl.ShortlistError, match="overwrite must be True or False"):
            write(path, overwrite="no")
    assert path.read_text() == "mine"


@pytest.mark.parametrize("values", ["150", 150, [150], np.array([150]), pd.Series([150]), iter([150])])
def test_one_item_serves_for_a_list(values, fit):
    assert sl.curve(fit, PRODUCTS, "Ours", values=values).table["price"].tolist() == [150, 199]


def test_a_name_is_never_split_into_letters():
    fit = sl.GivenRule("wifi = yes").fit(sl.example("consideration"))
    assert sl.reach(fit, PRODUCTS, {"line": "Ours"})["products"].tolist() == ["Ours"]


def test_levels_may_be_given_as_the_frame_had_them():
    fit = sl.Logit().fit(CHOICES.assign(wifi=CHOICES["wifi"] == "yes"))
    product = {"brand": "Arno", "zoom": "low", "wifi": np.True_, "price": 199}
    as_text = sl.value(fit, {"zoom": "high"}, base=product | {"wifi": "True", "price": "199"})
    pd.testing.assert_frame_equal(sl.value(fit, {"zoom": "high"}, base=product), as_text)
    assert len(sl.synthesize(respondents=2, attributes=[fit.attributes[0], 3, 2], answers=4).panel.attributes) == 3
