"""Guards stop what only looks like an attribute, and let true attributes through."""

import numpy as np
import pandas as pd
import pytest

from shortlist.readers.answers import load, read
from shortlist.runtime.errors import ShortlistError

# Each takes a random generator, the table and its answers, and gives a column to plant.
IMPOSTORS = {
    "rating": lambda rng, t, y: rng.integers(1, 5, len(t)) + 4 * y,
    "q7": lambda rng, t, y: rng.integers(0, 6, len(t)) + 5 * y,
    "liking": lambda rng, t, y: np.round(3 + 2 * y + t["respondent"] % 3 + rng.normal(size=len(t))).clip(1, 9),
    "verdict": lambda rng, t, y: np.where(y, "good", rng.choice(["bad", "awful"], len(t))),
    "rt": lambda rng, t, y: rng.lognormal(7, 0.5, len(t)).round(),
    "responseTime": lambda rng, t, y: rng.uniform(1, 9, len(t)).round(1),
    "n": lambda rng, t, y: rng.permutation(len(t)),
    "position": lambda rng, t, y: t.groupby("respondent").cumcount() + 1,
    "when": lambda rng, t, y: pd.Timestamp("2024-05-01") + pd.to_timedelta(rng.integers(9999, size=len(t)), "s"),
    "at": lambda rng, t, y: 1_700_000_000 + rng.integers(9999, size=len(t)),
    "key": lambda rng, t, y: [f"k{n:x}z" for n in rng.integers(1 << 40, size=len(t))],
}
ATTRIBUTES = {
    "cost": lambda rng, t: rng.lognormal(4, 0.5, len(t)).round(2),
    "rent": lambda rng, t: [f"${n}" for n in rng.integers(300, 90_000, len(t))],
    "rating": lambda rng, t: rng.choice([3, 3.5, 4, 4.5, 5], len(t)),
    "time": lambda rng, t: rng.choice([10, 20, 45], len(t)),
    "response_time": lambda rng, t: rng.choice([2, 4, 24], len(t)),
    "bedrooms": lambda rng, t: rng.integers(1, 5, len(t)),
    "changes": lambda rng, t: rng.integers(0, 4, len(t)),
    "position": lambda rng, t: rng.choice(["front", "back"], len(t)),
    "discount": lambda rng, t: rng.integers(0, 50, len(t)),
    "promotion": lambda rng, t: 1 * (np.arange(len(t)) == 5),
}


def answers(table):
    return table.get("considered", table.get("chosen")).to_numpy()


@pytest.mark.parametrize("kind", ["considered", "choices"])
@pytest.mark.parametrize("name", IMPOSTORS)
def test_impostors_are_stopped_and_flags_settle_it(request, kind, name, assert_same):
    clean = request.getfixturevalue(kind)
    table = clean.assign(**{name: IMPOSTORS[name](np.random.default_rng(0), clean, answers(clean))})
    with pytest.raises(ShortlistError, match=f"column '{name}'.*ignore=..{name}"):
        read(table)
    assert_same(read(table, ignore=name), read(clean))
    if table[name].nunique() < 500:
        assert read(table, nominal=name).attributes[-1].name == name


@pytest.mark.parametrize("kind", ["considered", "choices"])
@pytest.mark.parametrize("name", ATTRIBUTES)
def test_true_attributes_pass(request, kind, name):
    table = request.getfixturevalue(kind)
    table[name] = ATTRIBUTES[name](np.random.default_rng(0), table)
    assert read(table).attributes[-1].name == name


@pytest.mark.parametrize("name", ["pizza", "candidates", "computers", "gambles", "sim_rules"])
@pytest.mark.parametrize("planted", ["q7", "x"])
def test_values_betray_a_neutral_name_in_real_studies(shared, name, planted):
    table = pd.read_csv(shared / "consideration" / f"{name}.csv", nrows=4000)
    table[planted] = IMPOSTORS["rt" if planted == "x" else planted](np.random.default_rng(0), table, answers(table))
    with pytest.raises(ShortlistError, match=f"ignore=..{planted}"):
        read(table)


def test_a_time_per_task_is_left_out(choices):
    seconds = np.random.default_rng(0).lognormal(size=len(choices) // 3).repeat(3)
    assert "describe a task and not its alternatives: t" in str(load(choices.assign(t=seconds)))


def test_perfect_separation_by_a_true_attribute_is_no_leak(considered, choices):
    assert read(considered.assign(considered=considered["wifi"])).chosen.any()
    ungrouped = choices.drop(columns=["task", "alternative", "chosen"])
    assert read(ungrouped.assign(considered=ungrouped["brand"] == "Acme")).chosen.any()
    prices = np.random.default_rng(0).permuted(np.tile([5, 7, 9], (240, 1)), axis=1).ravel()
    assert read(choices.assign(price=prices, chosen=prices == 5)).chosen.sum() == 240


@pytest.mark.parametrize(("name", "codes"), [("x", [1, 2, 3]), ("brand", [0, 1, 2]), ("brand", [10, 20, 31])])
def test_level_codes_are_not_taken_for_quantities(name, codes, choices):
    table = choices.assign(**{name: np.random.default_rng(0).choice(codes, len(choices))})
    with pytest.raises(ShortlistError, match=f"level codes or quantities.*nominal=..{name}"):
        read(table)
    for kind in ("nominal", "ordered", "numeric"):
        assert {a.name: a.kind for a in read(table, **{kind: name}).attributes}[name] == kind


@pytest.mark.parametrize("name", ["passengers", "comfort", "energy_efficiency"])
def test_counts_and_scales_from_one_are_quantities(name, choices):
    table = choices.assign(**{name: np.random.default_rng(0).choice([1, 2, 3], len(choices))})
    assert {a.name: a.kind for a in read(table).attributes}[name] == "numeric"
    with pytest.raises(ShortlistError, match="level codes or quantities"):
        read(table.rename(columns={name: f"{name}_code"}))


@pytest.mark.parametrize("kind", ["considered", "choices"])
@pytest.mark.parametrize("leak", ["rating", "liking", "reversed", "slider", "words", "copy"])
def test_a_leak_is_stopped_under_any_name(request, kind, leak):
    table = request.getfixturevalue(kind).drop(columns="profile", errors="ignore")
    rng, yes = np.random.default_rng(0), answers(table)
    others = {
        "reversed": 5 - 3 * yes - rng.integers(2, size=len(yes)) - (rng.random(len(yes)) < 0.1) * (1 - yes),
        "slider": rng.normal(35 + 35 * yes, 10).round().clip(0, 100),
        "words": np.array(["Very unlikely", "Unlikely", "Likely", "Very likely"])[2 * yes + table.index % 2],
        "copy": yes,
    }
    column = others[leak] if leak in others else IMPOSTORS[leak](rng, table, yes)
    for name in ("rating", "interest", "amount", "q9"):
        with pytest.raises(ShortlistError, match=f"column '{name}'.*ignore="):
            read(table.assign(**{name: column}))


@pytest.mark.parametrize("name", ["rating", "x"])
def test_a_price_that_decides_everything_passes_under_any_name(name, considered):
    rng = np.random.default_rng(0)
    price = (considered["wifi"] == "yes") * 100 + rng.choice([200, 250, 300, 350], len(considered))
    table = considered.assign(**{name: price}, considered=price <= 250 + 50 * (considered["respondent"] % 3))
    assert read(table).attributes[-1].name == name
