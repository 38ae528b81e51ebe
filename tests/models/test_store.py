import io
import json
import zipfile
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest

from shortlist.data.panel import Sample
from shortlist.models.base import Predictor
from shortlist.models.core.store import VERSION, load_fit, save_fit
from shortlist.models.doc.given import GivenRule
from shortlist.rules.parser import parse_rule
from shortlist.runtime.errors import ShortlistError
from shortlist.synthetic.panels import synthesize

DATA = synthesize(respondents=3, attributes=4).panel


@dataclass(frozen=True, eq=False)
class Nested(Predictor):
    tag = "nested-in-a-test"

    members: tuple
    numbers: np.ndarray

    def draws(self, tasks, count):
        return self.members[0].draws(tasks, count)


@pytest.fixture(scope="module")
def fit():
    plain = GivenRule("x1 = a").fit(DATA)
    return replace(
        plain,
        sample=Sample(np.array(["007", "7", "=ß"], object), np.array([1, 2, 0.5]), pd.DataFrame({"age": list("abc")})),
        predictor=Nested((plain.predictor,), np.arange(6, dtype=np.float32).reshape(2, 3).T),
        settings={"limit": np.inf, "sizes": (1, [2, None]), "array": {"float": np.int64(3)}},
        prohibited=(parse_rule("x1 = a AND x2 != b"), parse_rule("AT LEAST 2 OF (x1 = a, x2 = a, x3 = b)")),
        notes=("<b>note</b>",),
        posterior={"mean": np.arange(24.0).reshape(2, 4, 3)},
    )


def edited(fit, path, edit):
    fit.save(path, overwrite=True)
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    contents = json.loads(files["contents.json"])
    edit(contents, files)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (files | {"contents.json": json.dumps(contents)}).items():
            archive.writestr(name, content)
    return path


def test_a_fit_opens_whole_and_saves_to_the_same_bytes(fit, tmp_path):
    save_fit(fit, tmp_path / "a.zip")
    opened = load_fit(tmp_path / "a.zip")
    assert (opened.settings, opened.attributes, opened.notes) == (fit.settings, fit.attributes, fit.notes)
    assert opened.prohibited == fit.prohibited
    assert opened.sample.ids.tolist() == ["007", "7", "=ß"]
    assert opened.predictor.numbers.dtype == np.float32
    assert np.array_equal(opened.predictor.numbers, fit.predictor.numbers)
    assert np.array_equal(opened.probabilities(DATA.tasks), fit.probabilities(DATA.tasks))
    pd.testing.assert_frame_equal(opened.rules, fit.rules)
    pd.testing.assert_frame_equal(opened.sample.variables, fit.sample.variables)
    opened.save(tmp_path / "b.zip")
    assert (tmp_path / "a.zip").read_bytes() == (tmp_path / "b.zip").read_bytes()


def test_a_newer_version_or_an_unknown_predictor_asks_for_an_upgrade(fit, tmp_path):
    with pytest.raises(ShortlistError, match="newer release"):
        load_fit(edited(fit, tmp_path / "f", lambda contents, _: contents.update(version=VERSION + 1)))
    with pytest.raises(ShortlistError, match=r"needs the predictor 'json\.loads'"):
        load_fit(
            edited(fit, tmp_path / "f", lambda c, _: c["fit"]["fields"]["predictor"].update(predictor="json.loads"))
        )


def test_a_pickled_array_is_never_opened(fit, tmp_path):
    def pickle_the_arrays(_, files):
        pickled = io.BytesIO()
        np.save(pickled, np.array([None], object))
        files.update({name: pickled.getvalue() for name in files if name.endswith(".npy")})

    with pytest.raises(ShortlistError, match="allow_pickle=False"):
        load_fit(edited(fit, tmp_path / "f", pickle_the_arrays))


def test_a_missing_or_cut_file_is_named(fit, tmp_path):
    with pytest.raises(ShortlistError, match="no saved fit"):
        load_fit(tmp_path / "f")
    fit.save(tmp_path / "f")
    (tmp_path / "f").write_bytes((tmp_path / "f").read_bytes()[:-40])
    with pytest.raises(ShortlistError, match="is damaged"):
        load_fit(tmp_path / "f")


def test_a_fit_displays_briefly_with_its_text_as_text(fit):
    assert repr(fit) == "<given-rule fit: 3 respondents, 4 attributes; tables: rules, segments>"
    assert "&lt;b&gt;note" in fit._repr_html_()


def test_draws_open_in_arviz(fit):
    assert fit.to_arviz()["posterior"]["mean"].sizes["draw"] == 4
    with pytest.raises(ShortlistError, match="no posterior draws"):
        replace(fit, posterior={}).to_arviz()
