"""Every public name explains its parameters and its result, and has an example that works."""

import doctest
import inspect
from typing import get_args

import pytest
from fielded import make_studies

import shortlist as sl
from shortlist.runtime.documenting import documented, entries, sections

PUBLIC = {name: getattr(sl, name) for name in sl.__all__}
METHODS = (sl.Model.fit, sl.Fit.predict, sl.Fit.update, sl.Fit.save, sl.Panel.to_frame)
PUBLIC |= {method.__qualname__: method for method in METHODS}

every_name = pytest.mark.parametrize("name", PUBLIC)


def faults(public):
    parts = sections(public.__doc__)
    found = [] if ">>>" in parts.get("Examples", "") else ["no example"]
    if "Attributes" in parts:
        fields = {*dir(public), *public.__dataclass_fields__}
        return found + [f"{name} is no attribute" for name in entries(parts["Attributes"]) if name not in fields]
    if public is sl.ShortlistError:
        return found
    signature, described = inspect.signature(public), entries(parts.get("Parameters", ""))
    found += [f"{name} is unexplained" for name in signature.parameters if name not in {"self", *described}]
    found += [f"{name} is no parameter" for name in described if name not in signature.parameters]
    # The keywords of `model` depend on which model is named.
    if public is not sl.model:
        found += [f"bare {own}" for own in signature.parameters.values() if own.kind == own.VAR_KEYWORD]
    returns = not inspect.isclass(public) and signature.return_annotation is not None
    return found + ["no result"] * (returns and "Returns" not in parts)


def failures(name, docstring):
    test = doctest.DocTestParser().get_doctest(docstring, {"sl": sl}, name, None, 0)
    assert any(example.want for example in test.examples), "An example must show its result."
    return doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(test).failed


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    return make_studies(tmp_path_factory.mktemp("studies"))


@every_name
def test_the_help_is_complete(name):
    assert faults(PUBLIC[name]) == []


@every_name
def test_the_example_works(name, studies, short_chains, monkeypatch):
    monkeypatch.chdir(studies)
    assert not failures(name, PUBLIC[name].__doc__)


def test_a_faulty_docstring_is_caught():
    def bare(size, **options) -> int:
        """Bare.

        Parameters
        ----------
        options, width
            Anything.
        """

    assert faults(bare) == ["no example", "size is unexplained", "width is no parameter", "bare **options", "no result"]
    assert failures("wrong", ">>> len(sl.example('products'))\n3") == 1


def test_passed_on_keywords_join_the_signature_and_the_help():
    def reader(source, *, sheet=None, **options):
        """Read."""

    completed = documented(sl.ReadOptions)(reader)
    assert list(inspect.signature(completed).parameters)[:4] == ["source", "sheet", "study", "columns"]
    assert "yes, no, missing\n    The answer codes" in completed.__doc__


def test_the_types_of_results_are_public():
    returned = [inspect.signature(own).return_annotation for own in PUBLIC.values() if inspect.isfunction(own)]
    kinds = {kind for own in returned for kind in (own, *get_args(own))}
    ours = {kind for kind in kinds if inspect.isclass(kind) and kind.__module__.startswith("shortlist")}
    assert {sl.Evaluation, sl.AtLeast} <= ours
    assert ours <= set(PUBLIC.values())
