import pytest

from shortlist.models.core.registry import MODELS, model_class
from shortlist.models.core.settings import configured
from shortlist.models.doc.docmp import DOCMP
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
