"""Whole numbers as spreadsheets and numerical programs write them."""

import pandas as pd
import pytest

import shortlist as sl
from shortlist.data.frames import long_table


def table_of(kind):
    table = sl.example(kind).drop(columns="data_source").head(96)
    return table.assign(respondent=table["respondent"].astype(int), wifi=(table["wifi"] == "yes").astype(int))


@pytest.mark.parametrize("kind", ["consideration", "choices"])
@pytest.mark.parametrize(
    ("form", "decimal"), [("%.1f", "."), ("%.2f", ","), ("%.2E", "."), ("%.2E", ","), ("%.18e", ".")]
)
def test_every_column_gives_the_clean_files_result(tmp_path, kind, form, decimal):
    table = table_of(kind)
    table.to_csv(tmp_path / "clean.csv", index=False)
    floats = table.astype(dict.fromkeys(table.select_dtypes("number"), float))
    floats.to_csv(tmp_path / "a.csv", index=False, float_format=form, decimal=decimal, sep=";")
    clean, found = sl.read(tmp_path / "clean.csv"), sl.read(tmp_path / "a.csv")
    assert found.attributes == clean.attributes
    pd.testing.assert_frame_equal(long_table(found), long_table(clean))


def test_ids_that_only_look_so_stay_as_they_are(tmp_path):
    ids = ["1E5", "1.23E+15", "2.5E+00"]
    rows = [f"{own},{size},{answer}\n" for own in ids for size, answer in (("s", "1E+00"), ("l", "0E+00"))]
    (tmp_path / "a.csv").write_text("respondent,size,considered\n" + "".join(rows))
    found = sl.read(tmp_path / "a.csv")
    assert set(found.sample.ids) == set(ids) and found.chosen.sum() == 3
