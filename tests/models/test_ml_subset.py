import itertools

import numpy as np
import pytest

from shortlist.data.attributes import Attribute
from shortlist.data.profiles import Profiles
from shortlist.models.core.evaluation import evaluate
from shortlist.models.ml.sample import SampleAnswers
from shortlist.models.ml.subset import MLConjunctive, MLDisjunctive, MLSubset
from shortlist.models.shared.acceptability import MOST_STEPS, subset_levels, subset_rules
from shortlist.rules.screens import AnyOf
from shortlist.runtime.errors import ShortlistError
from shortlist.synthetic.panels import synthesize

SIZE = Attribute("size", ("s", "m", "l", "xl"), "ordered")


def every_rule(attributes, required):
    """Each vector of acceptable levels that gives a rule with a condition, and the number of levels that it names."""
    options = []
    for attribute in attributes:
        count = len(attribute.levels)
        vectors = np.array(list(itertools.product([0, 1], repeat=count)))
        if attribute.kind != "nominal":
            vectors = vectors[np.abs(np.diff(vectors)).sum(axis=1) <= 1]
        options.append(vectors)
    for accepted in itertools.product(*options):
        sizes = [
            min(v.sum(), len(v) - v.sum(), 99 if a.kind == "nominal" else 1)
            for a, v in zip(attributes, accepted, strict=True)
        ]
        if sum(v.all() for v in accepted) < required <= sum(v.any() for v in accepted):
            yield accepted, sum(sizes)


@pytest.mark.parametrize("required", [1, 2, 3, 4])
def test_the_search_finds_the_optimum_that_brute_force_finds(required):
    data = synthesize("doc", respondents=25, attributes=(2, 2, 4, SIZE), answers=24, holdout=0, noise=0.15).panel
    penalty, shrinkage, profiles = 0.7, 0.3, data.tasks.profiles
    sample = SampleAnswers.of(data, 0)
    costs = 1 - 2 * data.chosen.reshape(25, 24) + shrinkage * (sample.noes - sample.yeses)
    vectors, sizes = zip(*every_rule(data.attributes, required), strict=True)
    passes = np.array([sum(v[c] for v, c in zip(a, profiles.codes.T, strict=True)) >= required for a in vectors])
    least = (costs @ passes.T + penalty * np.array(sizes)).min(axis=1)

    setting = {"min_acceptable": required, "level_penalty": penalty, "sample_shrinkage": shrinkage}
    (rules,) = MLSubset().rules_under([setting], data)
    for person in np.flatnonzero(np.ptp(data.chosen.reshape(25, 24).astype(int), axis=1)):
        named = sum(len(condition.levels) for condition in rules[person].conditions)
        assert costs[person] @ rules[person].matches(profiles) + penalty * named == pytest.approx(least[person])


@pytest.mark.parametrize(
    ("model", "kind"), [(MLDisjunctive, "disjunctive"), (MLConjunctive, "conjunctive"), (MLSubset, "subset")]
)
def test_known_rules_are_recovered_with_calibrated_probabilities(model, kind):
    study = synthesize(kind, respondents=40, attributes=(2, 2, 2, 2, 3, SIZE), answers=48, personal=True, noise=0.05)
    result = evaluate(model(), study.panel)
    assert np.mean(result.rule_passes == study.truth[study.panel.holdout]) > 0.93
    assert result.scores["calibration_error"] < 0.04


def test_each_model_keeps_to_its_own_form_of_rule():
    data = synthesize("subset", respondents=20, attributes=6).panel
    settings = {"level_penalty": 0.5, "sample_shrinkage": 0}
    assert all(len(rule.patterns) <= 1 for rule in MLConjunctive(**settings).fit(data).screens)
    disjunctions = MLDisjunctive(**settings).fit(data).screens
    assert all(len(pattern.conditions) <= 1 for rule in disjunctions for pattern in rule.patterns)
    subset = MLSubset(**settings).fit(data)
    assert not all(isinstance(rule, AnyOf) for rule in subset.screens)
    assert set(subset.tables["tuning"]["min_acceptable"]) == {1, 2, 3, 4, 5, 6}


def test_a_number_with_many_values_is_cut_between_runs_of_neighbours():
    values = tuple(map(float, range(100)))
    levels = subset_levels((Attribute("price", tuple(f"{value:g}" for value in values), "numeric", values),))
    profiles = Profiles(levels.attributes, np.array(values)[:, None])
    accepted = np.arange(MOST_STEPS) < 7
    (rule,) = subset_rules(levels, accepted[None], 1)
    assert str(rule) == "price <= 29"
    assert (rule.matches(profiles) == accepted[levels.codes(profiles)[:, 0]]).all()


@pytest.mark.parametrize("setting", [{"min_acceptable": 4}, {"level_penalty": -1}, {"restarts": -1}])
def test_impossible_settings_are_refused_by_name(setting):
    with pytest.raises(ShortlistError, match=f"^{next(iter(setting))} must"):
        MLSubset(**setting).fit(synthesize(respondents=3, attributes=3).panel)
