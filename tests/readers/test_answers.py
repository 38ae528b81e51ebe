"""Roles, types, ids and the faults that long tables arrive with."""

import numpy as np
import pandas as pd
import pytest

from shortlist.data.frames import long_table
from shortlist.readers.answers import load, read, read_categories
from shortlist.readers.options import ReadOptions
from shortlist.runtime.errors import ShortlistError


def changed(table, row, **cells):
    table = table.astype(dict.fromkeys(cells, object))
    table.loc[row, list(cells)] = list(cells.values())
    return table


def with_none(choices):
    none = choices.query("alternative == 1")[["respondent", "task"]].assign(alternative=4, none=1)
    none["chosen"] = 1 * (none["task"] == 2)
    return pd.concat(
        [choices.assign(none=0, chosen=choices["chosen"] * (choices["task"] != 2)), none], ignore_index=True
    )


def test_every_shared_file_reads_back_without_flags(shared, assert_same):
    paths = [*shared.glob("consideration/*.csv"), *shared.glob("choices/*.csv")]
    assert len(paths) >= 14
    for path in paths:
        given = pd.read_csv(path, keep_default_na=False, dtype=str)
        panel = read(path)
        table = long_table(panel)
        assert list(table) == list(given)
        for name in given:
            if not table[name].astype(str).equals(given[name]):
                np.testing.assert_array_equal(table[name].astype(float), given[name].astype(float))
        assert_same(read(given.sample(frac=1, random_state=0)), panel)


@pytest.mark.parametrize("ids", [[], ["profile", "alternative"]])
def test_row_order_never_matters(ids, considered, choices, assert_same):
    for table in (considered, with_none(choices)):
        table = table.drop(columns=ids, errors="ignore")
        assert_same(read(table.sample(frac=1, random_state=3)), read(table))


def test_ids_are_text_in_natural_order(considered, saved):
    ids = ["007", "7", "10", "a2", "A10", "NA"]
    table = considered.query("respondent <= 6").assign(respondent=lambda t: np.array(ids)[6 - t["respondent"]])
    assert read(saved(table)).sample.ids.tolist() == ids
    assert read(saved(considered.astype({"respondent": float}))).sample.ids[:2].tolist() == ["1", "2"]


def test_gapped_and_global_task_ids_and_drop_outs(choices):
    renumbered = choices.assign(respondent=choices["respondent"] * 7, task=choices.index // 3 * 5)
    np.testing.assert_array_equal(read(renumbered).chosen, read(choices).chosen)
    dropped = changed(choices, (choices["respondent"] == 2) & (choices["task"] > 3), chosen="")
    reading = load(dropped)
    assert np.diff(reading.panels[""].task_starts)[:3].tolist() == [8, 3, 8]
    assert reading.left_out["row"].tolist() == list(range(34, 49))


def test_ragged_tasks(choices):
    ragged = choices[(choices["chosen"] == 1) | (choices.index % 4 != 0)]
    assert set(np.diff(read(ragged).tasks.starts)) == {2, 3}
    reading = load(choices[(choices["chosen"] == 1) | (choices.index > 2)])
    assert reading.left_out["reason"].tolist() == ["rows of tasks with one alternative"]


def test_a_none_option_however_it_is_marked(choices, assert_same):
    table = with_none(choices)
    panel = read(table)
    assert (panel.picked < 0).sum() == 30 and panel.tasks.n_rows == len(choices)
    assert_same(read(table.drop(columns="none")), panel)
    assert_same(read(table.fillna({"brand": "NA", "price": 0})), panel)
    assert_same(read(table.query("none == 0").drop(columns="none"), bad_tasks="none"), panel)
    with pytest.raises(ShortlistError, match="several none rows"):
        read(changed(table, 0, none=1))
    with pytest.raises(ShortlistError, match="shows no product"):
        read(table.drop([3, 4, 5]))


@pytest.mark.parametrize(("mark", "cause"), [(0, "no choice"), (1, "more than one choice")])
def test_a_task_needs_one_choice(mark, cause, choices):
    table = changed(choices, [3, 4, 5], chosen=mark)
    with pytest.raises(ShortlistError, match=f"row 4, column 'chosen': the task has {cause}.*bad_tasks=.skip"):
        read(table)
    assert len(read(table, bad_tasks="skip").tasks) == 239


def test_repeats(considered, choices, assert_same):
    reading = load(pd.concat([considered, considered[:2]]))
    assert_same(reading.panels[""], read(considered))
    assert reading.left_out["row"].tolist() == [481, 482]
    conflict = pd.concat([considered, considered[:1].assign(considered=lambda t: 1 - t["considered"])])
    with pytest.raises(ShortlistError, match=r"row 481, column 'profile'.*row 1 .*another answer.*repeats=.keep"):
        read(conflict)
    assert [len(read(conflict, repeats=way).tasks) for way in ("keep", "skip")] == [481, 479]
    assert len(read(pd.concat([considered, considered[:1].assign(holdout=1)])).tasks) == 481
    twice = pd.concat([choices, choices[:1].assign(price=5)])
    with pytest.raises(ShortlistError, match="other levels"):
        read(twice)
    assert len(read(twice, repeats="skip").tasks) == 239


@pytest.mark.parametrize("codes", [("no", "yes"), ("N", "y"), ("FALSE", "True"), ("nein", "Ja"), ("0.0", "1.0")])
def test_answer_words(codes, considered, assert_same):
    assert_same(read(considered.assign(considered=np.array(codes)[considered["considered"]])), read(considered))


def test_answer_codes(considered, assert_same):
    coded = considered.assign(considered=2 - considered["considered"])
    with pytest.raises(ShortlistError, match="say which is yes with yes="):
        read(coded)
    assert_same(read(coded, yes=1), read(considered))
    with pytest.raises(ShortlistError, match="no answer is '3'"):
        read(coded, yes=3)
    for table, options in [(coded, {"yes": 1}), (considered, {})]:
        with pytest.raises(ShortlistError, match=r"row 8, column 'considered': '9' is neither.*missing="):
            read(changed(table, 7, considered=9), **options)
        assert len(read(changed(table, 7, considered=9), missing=9, **options).tasks) == 479


def test_an_empty_answer_is_never_a_no(considered, assert_same, caplog):
    assert len(read(changed(considered, 0, considered=None)).tasks) == 479
    assert "Left out 1 unanswered rows" in caplog.text
    ticks = considered.assign(considered=considered["considered"].map({1: "1", 0: ""}))
    with pytest.raises(ShortlistError, match=r"no=..empty"):
        read(ticks)
    assert_same(read(ticks, no="empty"), read(considered))
    assert read(ticks, missing="empty").chosen.all()


def test_ratings(considered, assert_same):
    table = considered.assign(rating=1 + considered.index % 3 + 4 * considered["considered"]).drop(columns="considered")
    assert_same(read(table, threshold=5), read(considered))
    for stray, cause in [(99, "far from the other ratings"), ("don't know", "not a rating")]:
        with pytest.raises(ShortlistError, match=f"row 3, column 'rating'.*{cause}"):
            read(changed(table, 2, rating=stray), threshold=5)
        assert len(read(changed(table, 2, rating=stray), threshold=5, missing=stray).tasks) == 479


@pytest.mark.parametrize(
    ("levels", "kind", "values"),
    [
        (["8 MB", "16 MB", "128 MB"], "numeric", (8, 16, 128)),
        (["1 year", "3 years"], "numeric", (1, 3)),
        (["32K", "210K", "5.1M"], "numeric", (32e3, 210e3, 5.1e6)),
        (["0", "$5", "$10"], "numeric", (0, 5, 10)),
        (["512 MB", "2 GB", "1 TB"], "ordered", ()),
        (["low", "medium", "high"], "ordered", ()),
        (["NA", "None", "null"], "nominal", ()),
        (["5", "10", "None"], "nominal", ()),
        (["11", "11 Pro", "12"], "nominal", ()),
        (["0", "1"], "nominal", ()),
        (["01234", "02139"], "nominal", ()),
    ],
)
def test_types_follow_from_labels(levels, kind, values, choices, saved):
    table = choices.assign(extra=np.random.default_rng(0).choice(levels, len(choices)))
    attribute = read(saved(table)).attributes[-1]
    assert (attribute.levels, attribute.kind, attribute.values) == (tuple(levels), kind, values)


def test_held_out_answers_change_nothing_else(considered, assert_same):
    flipped = considered.assign(considered=considered["considered"] ^ considered["holdout"])
    assert_same(read(flipped).calibration(), read(considered).calibration())


def test_empty_cells(choices):
    table = changed(choices.assign(bonus=np.where(choices.index % 4, "", "x")), 0, price=None)
    reading = load(table)
    panel = reading.panels[""]
    assert panel.attributes[-1].levels == ("(empty)", "x")
    assert np.isnan(panel.tasks.profiles.cells[panel.tasks.row_profile]).sum() == 1
    assert "price is empty in 1 of the rows" in str(reading)


def test_constant_and_collinear_columns(considered):
    reading = load(
        considered.assign(shop="online", twin=considered["wifi"], image=considered["profile"].map("{}.png".format))
    )
    assert [attribute.name for attribute in reading.panels[""].attributes][-2:] == ["price", "twin"]
    assert "the same in every row: shop" in str(reading) and "only name the profile: image" in str(reading)


def test_respondent_variables_and_weights(considered):
    table = considered.assign(region=np.where(considered["respondent"] % 2, "north", "south"), sample_weight=2.5)
    assert read(table).sample.variables.empty
    sample = read(table, keep="Region").sample
    assert sample.variables["region"][:2].tolist() == ["north", "south"] and set(sample.weights) == {2.5}
    assert read(table, nominal="region").attributes[-1].name == "region"
    assert len(read(changed(table, 0, region="nrth")).attributes) == 4
    for cells, cause in [("3", "differs from"), ("0", "the weight is"), ("", "has no weight"), ("x", "not a number")]:
        with pytest.raises(ShortlistError, match=cause):
            read(changed(table, 1 if cells == "3" else table["respondent"] == 1, sample_weight=cells))
    with pytest.raises(ShortlistError, match="describe the respondent"):
        read(table, keep="brand")


def test_ranks(considered):
    ranks = considered.groupby("respondent")["considered"].cumsum() * considered["considered"]
    np.testing.assert_array_equal(read(considered.assign(rank=ranks.where(ranks > 0))).ranks, ranks)
    with pytest.raises(ShortlistError, match="not a rank"):
        read(considered.assign(rank=ranks / 2))


def test_categories(choices, assert_same):
    phones = choices.rename(columns={"memory": "storage"})
    table = pd.concat([choices.assign(category="tv"), phones.assign(category="phone")])
    panels = read_categories(table)
    assert list(panels) == ["phone", "tv"]
    assert_same(panels["tv"], read(choices))
    assert "memory" not in [attribute.name for attribute in panels["phone"].attributes]
    with pytest.raises(ShortlistError, match="read_categories"):
        read(table)
    assert read(choices.rename(columns={"brand": "category"}), nominal="category").attributes[0].name == "category"


def test_two_tables_share_attributes_and_sample(considered, choices):
    choices = changed(choices.query("respondent > 1"), 30, price=499).rename(columns={"brand": "Brand"})
    panel = read([choices, considered.query("respondent < 30")])
    assert panel.kind == "choice" and panel.screening.kind == "consideration"
    assert panel.attributes == panel.screening.attributes and 499 in panel.attributes[-1].values
    assert panel.sample is panel.screening.sample and panel.n_people == 30
    assert (panel.tasks.person.min(), panel.screening.tasks.person.max()) == (1, 28)
    for other, cause in [
        (considered.drop(columns="wifi"), "ignore=..wifi"),
        (considered.assign(respondent=considered["respondent"] + 100), "no respondent in common"),
        (considered.assign(category="tv"), "Only one of the tables"),
        (choices, "both hold choice answers"),
    ]:
        with pytest.raises(ShortlistError, match=cause):
            read([choices, other])


def test_the_study_file_and_flags_override_roles(considered, saved):
    study = saved(
        """
        [data]
        columns = { respondent = "who", considered = "buy" }
        yes = 2
        ignore = "wifi"
        [attributes]
        Brand = { kind = "ordered", levels = ["None", "Acme", "Café", "Other"] }
        price = { better = "lower" }
        """,
        "study.toml",
    )
    table = (
        considered.assign(buy=considered["considered"] + 1)
        .drop(columns="considered")
        .rename(columns={"respondent": "who"})
    )
    reading = load(table, ReadOptions(study=study))
    brand, _, price = reading.panels[""].attributes
    assert (brand.name, brand.kind, brand.levels[0], price.better) == ("Brand", "ordered", "None", "lower")
    assert "respondent = who" in str(reading) and "No answer shows Brand at 'Other'" in str(reading)
    np.testing.assert_array_equal(read(table, study=study, yes=1).chosen, ~reading.panels[""].chosen)
    with pytest.raises(ShortlistError, match=r"row 2, column 'brand': 'Acmee' is not a level.*Did you mean 'Acme'"):
        read(changed(table, 1, brand="Acmee"), study=study)
    for text, cause in [
        ("[data]\nignor = 'a'", "Did you mean 'ignore'"),
        ("[attributes.brand]\nbetter = 'lower'", "no order"),
    ]:
        with pytest.raises(ShortlistError, match=cause):
            read(considered, study=saved(text, "study.toml"))


@pytest.mark.parametrize(
    ("edit", "options", "cause"),
    [
        (lambda t: t.drop(columns="respondent"), {}, "columns=..respondent"),
        (lambda t: t.drop(columns="considered"), {}, "columns=..answer"),
        (lambda t: t[["respondent", "profile", "considered"]], {}, "has no attributes"),
        (lambda t: t.assign(considered=""), {}, "no answer that can be used"),
        (lambda t: changed(t, 2, respondent=""), {}, "row 3, column 'respondent': the cell is empty"),
        (lambda t: changed(t, 2, profile=""), {}, "row 3, column 'profile': the cell is empty"),
        (lambda t: changed(t, 2, holdout="test"), {}, "row 3, column 'holdout': 'test' is neither"),
        (lambda t: changed(t, 2, price="29O"), {}, "row 3, column 'price': '29O' is unlike"),
        (lambda t: changed(t, 2, price="#REF!"), {}, "row 3, column 'price'.*spreadsheet's error"),
        (lambda t: changed(t, 2, brand="Acmee"), {}, "row 3, column 'brand'.*slip for 'Acme'"),
        (lambda t: changed(t, 2, brand="", memory="", wifi="", price=""), {}, "row 3: the profile is blank"),
        (lambda t: changed(t.assign(category="a"), 2, category=""), {}, "row 3, column 'category'"),
        (lambda t: t.assign(category=t.index), {}, "480 categories"),
        (
            lambda t: t.assign(**{f"a{i}": t["wifi"] for i in range(90)}).pipe(
                lambda t: t.join([t.iloc[:, 8:].add_suffix(s) for s in "xy"])
            ),
            {},
            "limit is 200",
        ),
        (
            lambda t: pd.concat([t, t.assign(respondent=t["respondent"] + 30)]).assign(x=range(960)),
            {"nominal": "x"},
            "limit is 500",
        ),
        (lambda t: changed(t, 2, memory="1 GB"), {"numeric": "memory"}, "mixes the units"),
        (lambda t: t, {"numeric": "brand"}, "is not a number"),
        (lambda t: t, {"ordered": "brand"}, "do not show their order"),
        (lambda t: t, {"numeric": "price", "nominal": "price"}, "one type"),
        (lambda t: t, {"ignore": "prize"}, "ignore= names 'prize'"),
        (lambda t: t, {"columns": {"considered": "buy"}}, "columns= names 'buy'"),
        (lambda t: t, {"columns": {"person": "respondent"}}, "no role 'person'"),
        (lambda t: t, {"repeats": "first"}, "one of 'keep', 'skip'"),
    ],
)
def test_refusals_name_the_place_and_the_remedy(edit, options, cause, considered):
    with pytest.raises(ShortlistError, match=cause):
        read(edit(considered), **options)


def test_choice_refusals(choices):
    with pytest.raises(ShortlistError, match=r"row 2, column 'holdout'.*some rows only"):
        read(changed(choices.assign(holdout=0), 1, holdout=1))
    crowd = pd.concat([choices, choices]).assign(
        respondent=1, task=1, alternative=range(1440), chosen=1 * (np.arange(1440) == 0)
    )
    with pytest.raises(ShortlistError, match="more than 1,000 alternatives"):
        read(crowd)


@pytest.mark.parametrize(
    ("labels", "is_attribute"),
    [("car,bus,rail", True), ("left,middle,right", False), ("Plan A,Plan B,Plan C", False), ("a,b,c", False)],
)
def test_alternatives_that_name_products_are_an_attribute(labels, is_attribute, choices):
    table = choices.assign(alternative=np.array(labels.split(","))[choices.groupby(["respondent", "task"]).cumcount()])

    def has_it(frame, **options):
        return "alternative" in [attribute.name for attribute in read(frame, **options).attributes]

    assert has_it(table) == is_attribute
    assert not has_it(table.assign(mode=table["alternative"])) and not has_it(table, attributes="price")


@pytest.mark.parametrize(
    ("values", "is_attribute"), [(["major", "captain"], True), ([5, 20, 100], True), ([1, 2, 3, 99], False)]
)
def test_a_rank_that_describes_the_product_is_an_attribute(values, is_attribute, choices):
    table = choices.assign(rank=np.random.default_rng(0).choice(values, len(choices)))
    assert ("rank" in [attribute.name for attribute in read(table).attributes]) == is_attribute


@pytest.mark.parametrize(
    ("labels", "kind", "levels", "hidden"),
    [
        (["Free", "$4.99", "$9.99"], "numeric", ("Free", "$4.99", "$9.99"), False),
        (["Free", "8 GB", "16 GB"], "nominal", ("8 GB", "16 GB", "Free"), False),
        (["NA", "5", "20"], "numeric", ("5", "20"), True),
        (["NA", "0", "1"], "nominal", ("0", "1"), True),
        (["#N/A", "2 GB", "512 MB"], "ordered", ("512 MB", "2 GB"), True),
    ],
)
def test_words_among_numbers(labels, kind, levels, hidden, choices):
    panel = read(choices.assign(extra=np.random.default_rng(0).choice(labels, len(choices))))
    assert (panel.attributes[-1].kind, panel.attributes[-1].levels) == (kind, levels)
    assert np.isnan(panel.tasks.profiles.cells).any() == hidden
    assert labels[0] != "Free" or kind != "numeric" or panel.attributes[-1].values[0] == 0


def test_a_mistyped_respondent_variable_is_named(considered):
    table = changed(considered.query("respondent <= 6").assign(age=lambda t: 20 + t["respondent"]), 16, age=99)
    reading = load(table)
    assert len(reading.panels[""].attributes) == 4 and "row 17, column 'age' differs" in str(reading)
    with pytest.raises(ShortlistError, match="row 17, column 'age'"):
        read(table, keep="age")


@pytest.mark.parametrize("names", [["brandAcme", "brandCafe"], ["d1", "d2"]])
def test_codes_beside_their_labels_are_left_out(names, choices, assert_same):
    base = choices["brand"] == "None"
    codes = {name: 1 * (choices["brand"] == level) - base for name, level in zip(names, ["Acme", "Café"], strict=True)}
    table = choices.assign(**codes, memory_code=pd.factorize(choices["memory"])[0] + 1)
    assert_same(read(table), read(choices))
    assert [attribute.name for attribute in read(table, ignore="brand").attributes][-2:] == names
    assert read(choices.assign(imported=1 * base)).attributes[-1].name == "imported"


def test_the_place_of_a_choice_among_equal_alternatives_says_nothing(choices):
    table = choices.query("alternative < 3").drop(columns="alternative")
    twins = table.assign(chosen=table.index % 3 == 0)[["respondent", "task", "chosen"]].assign(size=table["task"] % 2)
    panel = read(twins, nominal="size")
    assert panel.chosen[::2].mean() == 0.5
