from dataclasses import replace

import numpy as np
import pytest

import shortlist as sl

ATTRIBUTES = tuple(sl.Attribute(f"a{n}", ("no", "yes")) for n in range(10))
EVERY = sl.Profiles.from_codes(ATTRIBUTES, np.arange(1024)[:, None] >> np.arange(10) & 1)
RULE = sl.parse_rule("a1 = yes AND a4 = no AND a7 = yes")


def interview(interviewer, rule, most, seed=0):
    asked = sl.Profiles(interviewer.attributes, np.empty((0, len(interviewer.attributes))))
    while len(asked) < most and (profile := interviewer.next_profile(asked, rule.matches(asked), seed)):
        asked = sl.Profiles(asked.attributes, np.vstack([asked.cells, profile.cells]))
    return asked


def misjudged(interviewer, asked, rule):
    return ((interviewer.predict(asked, rule.matches(asked), EVERY) > 0.5) != rule.matches(EVERY)).mean()


def test_adaptive_questions_beat_as_many_random_ones():
    interviewer, rng = sl.Interviewer(ATTRIBUTES), np.random.default_rng(0)
    adaptive = [misjudged(interviewer, interview(interviewer, RULE, 24, seed), RULE) for seed in range(6)]
    random = [misjudged(interviewer, EVERY.take(rng.permutation(1024)[:24]), RULE) for _ in range(20)]
    assert np.mean(adaptive) < np.mean(random) / 2


def test_a_prior_learned_from_others_ends_the_interview_sooner():
    vague, profiles = (
        sl.Interviewer(ATTRIBUTES, stop_at=0.03),
        EVERY.take(np.random.default_rng(0).permutation(1024)[:60]),
    )
    others = sl.Panel.from_grid(profiles, np.tile(RULE.matches(profiles), (30, 1)))
    earlier = sl.Auto(chains=2, warmup=60, sweeps=20, max_sweeps=20).fit(others)
    needed = len(interview(vague, RULE, 80))
    for informed in (vague.refreshed(others), sl.Interviewer(ATTRIBUTES, prior=earlier, stop_at=0.03)):
        asked = interview(informed, RULE, 80)
        assert len(asked) < needed < 80
        assert misjudged(informed, asked, RULE) == 0


def test_no_profile_is_prohibited_excluded_or_repeated_and_the_interview_ends_when_none_is_left():
    attributes = ATTRIBUTES[:4]
    every = sl.Profiles(attributes, EVERY.cells[:16, :4])
    prohibited = sl.parse_rule("a0 = yes AND a1 = yes")
    interviewer = sl.Interviewer(attributes, prohibited=prohibited, exclude=every.take(slice(2)))
    asked = interview(interviewer, sl.parse_rule("a2 = yes"), 99)
    assert sorted(asked.cells.tolist()) == sorted(every.cells[2:][~prohibited.matches(every)[2:]].tolist())


def test_the_seed_fixes_the_questions():
    first, again, other = (interview(sl.Interviewer(ATTRIBUTES), RULE, 5, seed).cells.tolist() for seed in (1, 1, 2))
    assert first == again != other


def test_what_cannot_work_is_refused():
    data = sl.Panel.from_grid(EVERY.take(slice(40)), np.tile(RULE.matches(EVERY)[:40], (3, 1)))
    quick = {"chains": 2, "warmup": 4, "sweeps": 4, "max_sweeps": 4}
    reversed_levels = (replace(ATTRIBUTES[0], levels=("yes", "no")), *ATTRIBUTES[1:])
    for make, message in [
        (lambda: sl.Interviewer(ATTRIBUTES, stop_at=0.9), "between 0 and 0.5"),
        (lambda: sl.Interviewer(ATTRIBUTES, prohibited=sl.parse_rule("EVERYTHING")), "prohibited"),
        (lambda: sl.Interviewer(ATTRIBUTES, prior=sl.HBAdditive(**quick).fit(data)), "not hb-additive"),
        (lambda: sl.Interviewer(reversed_levels, prior=sl.HBDOC(**quick).fit(data)), "other attributes or levels"),
        (lambda: sl.Interviewer(ATTRIBUTES).next_profile(EVERY.take(slice(2)), np.ones(1, bool)), "one answer each"),
    ]:
        with pytest.raises(sl.ShortlistError, match=message):
            make()
