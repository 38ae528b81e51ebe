"""Products to simulate, and profiles or tasks to predict."""

import numpy as np
import pytest

from shortlist.readers.answers import read
from shortlist.readers.products import read_products
from shortlist.readers.questions import read_questions
from shortlist.runtime.errors import ShortlistError

PRODUCTS = "Product;Price;BRAND;Memory;wifi;cost\nOurs;1.299,00 €;acme;12MB;ja;4,5\n007;250,5 €;Café;16;N;3\n"


def test_products_match_levels_however_they_are_typed(considered, saved):
    products = read_products(saved(PRODUCTS, encoding="cp1252"), read(considered).attributes)
    assert products.ids.tolist() == ["Ours", "007"]
    assert products.profiles.cells.tolist() == [[0, 12, 1, 1299], [1, 16, 0, 250.5]]
    assert products.table.numbers("cost").tolist() == [4.5, 3]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("acme", "Acne", "row 2, column 'BRAND': 'Acne' is not a level that was tested. Did you mean 'Acme'"),
        ("12MB", "12 GB", "row 2, column 'Memory': '12 GB' is not a number in this unit"),
        ("acme", "", "row 2, column 'BRAND': the cell has no level"),
        ("wifi", "wlan", "no column for 'wifi'"),
        ("007", "Ours", "row 3, column 'Product': 'Ours' is also on an earlier row"),
        ("007", "", "Give every product a name"),
    ],
)
def test_product_refusals(old, new, cause, considered, saved):
    with pytest.raises(ShortlistError, match=cause):
        read_products(saved(PRODUCTS.replace(old, new)), read(considered).attributes)


def test_questions_are_laid_out_as_answers_are(considered, choices):
    for table in (considered, choices):
        panel = read(table)
        questions = read_questions(table.sample(frac=1, random_state=0), panel.attributes, panel.sample.ids)
        assert questions.tasks.kind == panel.kind
        for field in ("row_profile", "starts", "person", "has_none"):
            np.testing.assert_array_equal(getattr(questions.tasks, field), getattr(panel.tasks, field))


def test_everyone_is_asked_unless_the_table_says_who(considered):
    panel = read(considered)
    profiles = considered[:3].drop(columns="respondent")
    assert read_questions(profiles, panel.attributes, panel.sample.ids).tasks.person.tolist()[:4] == [0, 0, 0, 1]
    questions = read_questions(profiles.assign(respondent=["new", 30, 2]), panel.attributes, panel.sample.ids)
    assert questions.respondents[questions.tasks.person].tolist() == ["2", "30", "new"]
    assert questions.task_ids.tolist() == ["3", "2", "1"]
    with pytest.raises(ShortlistError, match="no column 'task'"):
        read_questions(profiles, panel.attributes, panel.sample.ids, ("choice",))
    with pytest.raises(ShortlistError, match="predictions"):
        read_questions(considered.drop(columns="respondent"), panel.attributes, np.arange(50_000))
