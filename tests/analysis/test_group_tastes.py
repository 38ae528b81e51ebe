from dataclasses import replace

import numpy as np
import pytest
from known_findings import known_study

from shortlist.analysis.summaries.group_tastes import group_tastes


def test_owners_favour_their_brand_by_the_plain_count():
    study = known_study("owners", 300, 8, alternatives=4)
    panel, owns = study.panel, study.groups[:300] == 1
    found = group_tastes(panel, {"others": ~owns, "owners": owns})[0]
    has_brand = panel.tasks.profiles.codes[panel.tasks.row_profile, 0] == 0
    assert (found.group, found.level) == ("owners", "brand: a")
    assert found.inside == pytest.approx(panel.chosen[has_brand & owns[panel.tasks.row_person]].mean())
    assert found.outside == pytest.approx(panel.chosen[has_brand & ~owns[panel.tasks.row_person]].mean())


def test_chance_groups_seldom_differ():
    panel, rng = known_study("half screen", 120, 20).panel, np.random.default_rng(0)
    panel = replace(panel, sample=replace(panel.sample, weights=rng.uniform(0.3, 3, 120)))
    splits = rng.integers(3, size=(200, 120))
    assert np.mean([bool(group_tastes(panel, {str(n): split == n for n in range(3)})) for split in splits]) <= 0.04


def test_saying_yes_more_readily_is_not_a_taste():
    panel, rng = known_study("noise", 200).panel, np.random.default_rng(0)
    eager = np.arange(200) < 100
    panel = replace(panel, chosen=rng.random(panel.tasks.n_rows) < 0.2 + 0.5 * eager[panel.tasks.row_person])
    assert not group_tastes(panel, {"eager": eager, "wary": ~eager})
