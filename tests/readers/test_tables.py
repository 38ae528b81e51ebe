"""Files as people save them give the clean file's result, or a message that names the cause."""

import re
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlsxwriter

from shortlist.data.quantities import parse_quantities
from shortlist.readers.answers import load, read
from shortlist.readers.formats import cells, compressed, delimited, workbook
from shortlist.readers.formats.source import read_table
from shortlist.runtime.errors import ShortlistError
from shortlist.runtime.files import write_table
from shortlist.runtime.text import read_bytes, read_text


@pytest.mark.parametrize(
    "settings",
    [
        {"sep": ";", "decimal": ","},
        {"sep": "\t", "encoding": "utf-16"},
        {"sep": "|"},
        {"encoding": "utf-8-sig"},
        {"encoding": "cp1252"},
        {"lineterminator": "\r\n"},
        {"lineterminator": "\r"},
        {"quoting": 1, "decimal": ","},
    ],
)
@pytest.mark.parametrize("kind", ["considered", "choices"])
def test_dialects_and_encodings(request, kind, settings, saved, assert_same):
    table = request.getfixturevalue(kind)
    assert_same(read(saved(table, **settings)), read(table))


@pytest.mark.parametrize("title", ["My study\n\n", '"Wave 2,\nspring",,,,,,,\n', "sep=,\n", "Exported:,today\n,,,\n"])
def test_title_and_empty_rows(title, considered, saved, assert_same):
    lines = considered.to_csv(index=False).splitlines()
    text = title + "\n".join([*lines[:5], "", "   ", ",,,,,,,", *lines[5:], lines[0]])
    assert_same(read(saved(text)), read(considered))


def test_row_numbers_are_a_spreadsheets(saved):
    path = saved('Title\n\nid,note\n1,"two\nlines"\n\n  \n2,x\n')
    assert read_table(path).rows.tolist() == [4, 7]
    with pytest.raises(ShortlistError, match=r"row 5: the header has 3 cells, and this row has 4"):
        read_table(saved('"A\ntitle"\na,b,c\n1,2,3\n4,5,6\n7,8,9,\n' + "1,2,3\n" * 50))


def test_case_spaces_and_headers(considered, assert_same):
    messy = considered.rename(columns={"respondent": "Respondent ID", "considered": " CONSIDERED "})
    messy.loc[::7, "brand"] = " " + messy["brand"].str.upper() + "  "
    messy.loc[::5, "wifi"] = messy["wifi"].map({"yes": "Y", "no": "false"})
    messy.loc[::9, "memory"] = messy["memory"].str.replace(" ", "\xa0")
    reading = load(messy)
    assert_same(reading.panels[""], read(considered))
    assert "'ACME'" in str(reading)


def test_other_formats_and_frames(considered, tmp_path, assert_same):
    considered.to_parquet(tmp_path / "a.parquet")
    pyreadstat.write_dta(considered, tmp_path / "a.dta")
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"about": ["notes"]}).to_excel(book, sheet_name="Cover", index=False)
        considered.to_excel(book, sheet_name="Data", index=False, startrow=2)
    coded = considered.assign(
        brand=pd.factorize(considered["brand"], sort=True)[0] + 1, considered=2 - considered["considered"]
    )
    labels = {"brand": {1: "Acme", 2: "Café", 3: "None"}, "considered": {1: "Yes", 2: "No"}}
    pyreadstat.write_sav(coded, tmp_path / "a.sav", variable_value_labels=labels)
    frames = [
        pl.from_pandas(considered),
        considered.set_index(["respondent", "profile"]),
        considered.astype({"respondent": float, "considered": bool, "brand": "category", "price": "float32"}),
        considered.convert_dtypes(),
    ]
    for source in [*tmp_path.iterdir(), *frames]:
        assert_same(read(source), read(considered))
    assert read_table(tmp_path / "a.xlsx").rows[0] == 4
    assert read_table(tmp_path / "a.xlsx", sheet="Cover").names == ["about"]
    with pytest.raises(ShortlistError, match="no sheet 'Other'"):
        read_table(tmp_path / "a.xlsx", sheet="Other")


def test_an_unnamed_index_column_is_not_an_attribute(considered, saved, assert_same):
    reading = load(saved(considered.to_csv()))
    assert_same(reading.panels[""], read(considered))
    assert "Column 1 has no header" in str(reading)


def test_text_written_safely_for_spreadsheets_reads_back(tmp_path):
    labels = ["=1+1", "-5 %", "'@home", "plain"]
    write_table(pd.DataFrame({"label": labels, "n": range(4)}), tmp_path / "a.csv")
    assert read_table(tmp_path / "a.csv")["label"].text.tolist() == labels


@pytest.mark.parametrize("text", ["é", "Größe;€ 5", "Tony’s café", "Ã© is no accident here: ☃", "日本語"])
def test_text_round_trips_in_each_encoding(text, saved):
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252"):
        if text.encode(encoding, "ignore").decode(encoding) == text:
            assert read_text(saved(f'name = "{text}"\n', encoding=encoding)) == f'name = "{text}"\n'


@pytest.mark.parametrize(
    ("labels", "semicolons", "numbers"),
    [
        (["$299", "$1,299"], False, [299, 1299]),
        (["299 €", "1.299 €"], True, [299, 1299]),
        (["1,299", "999"], True, [1299, 999]),
        (["1,875", "2,5"], False, [1.875, 2.5]),
        (["1,875", "2"], True, [1.875, 2]),
        (["1.875", "2.125"], False, [1.875, 2.125]),
        (["1.299,50", "1.300"], False, [1299.5, 1300]),
        (["1,000,000", "1 500", "1'250.5"], False, [1e6, 1500, 1250.5]),
        (["32K", "5.1M", "$2 million", "−1e3"], False, [32e3, 5.1e6, 2e6, -1000]),
    ],
)
def test_numbers_are_judged_per_column(labels, semicolons, numbers):
    np.testing.assert_array_equal(parse_quantities(labels, None, semicolons).numbers, numbers)


@pytest.mark.parametrize(
    ("prices", "cause"), [(["1,875", "2,125"], "decimal="), (["1.5", "2,5"], "both decimal commas and decimal points")]
)
def test_ambiguous_numbers_are_refused(prices, cause, considered, saved):
    path = saved(considered.assign(price=np.resize(prices, len(considered))), sep=";")
    with pytest.raises(ShortlistError, match=f"column 'price'.*{cause}"):
        read(path)


def test_decimal_settles_it(considered, saved):
    path = saved(considered.assign(price=np.resize(["1,875", "2,125"], len(considered))), sep=";")
    assert read(path, decimal=",").attributes[-1].values == (1.875, 2.125)
    assert read(path, decimal=".").attributes[-1].values == (1875, 2125)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "a,b\n", "no rows"),
        ("a.csv", "a,b,a\n1,2,3\n", "also called 'a'"),
        ("a.csv", b"\0\1\2\3", "not text"),
        ("a.xlsx", b"PK\3\4 broken", "Excel"),
        ("a.parquet", b"PAR1 broken", "Parquet"),
        ("a.sav", b"broken", "SPSS"),
        ("a.dta", b"broken", "Stata"),
        ("a.rds", b"", "an R object"),
    ],
)
def test_unreadable_files_are_refused_by_name(name, content, cause, saved):
    with pytest.raises(ShortlistError, match=f"{name}.*{cause}"):
        read(saved(content, name))


def test_other_sources_are_refused(tmp_path):
    for source, cause in [
        (tmp_path / "no.csv", "No such file"),
        (tmp_path, "holds neither"),
        ({}, "must be a path"),
        ([], "nothing"),
    ]:
        with pytest.raises(ShortlistError, match=cause):
            read(source)


def test_limits_are_checked_before_parsing(considered, saved, tmp_path, monkeypatch):
    with pytest.raises(ShortlistError, match="the limit is"):
        read_bytes(saved(considered), most=100)
    with pytest.raises(ShortlistError, match="10,000 columns"):
        read(saved("c," * 10_001 + "c\n"))
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("sheet.xml", " " * 2000)
    with xlsxwriter.Workbook(tmp_path / "stray.xlsx") as book:
        book.add_worksheet().write_row("A1", ["a", "b"])
        book.worksheets()[0].write("ZZ999999", "stray")
    with pytest.raises(ShortlistError, match="reaches ZZ999999"):
        read(tmp_path / "stray.xlsx")
    monkeypatch.setattr(workbook, "MAX_SHEET_BYTES", 1000)
    with pytest.raises(ShortlistError, match="unzips to more"):
        read(tmp_path / "a.xlsx")
    monkeypatch.setattr(cells, "MAX_ROWS", 100)
    considered.to_parquet(tmp_path / "a.parquet")
    for source in (saved(considered), considered, tmp_path / "a.parquet"):
        with pytest.raises(ShortlistError, match="The limits are 100 rows"):
            read(source)


def test_reading_imports_nothing_heavy(considered, saved):
    code = "import sys; from shortlist.readers.answers import read; read(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, saved(considered)], text=True).split()
    assert {"pydantic", "numba", "scipy", "joblib"}.isdisjoint(modules)


@pytest.mark.parametrize("label", ["蒙牛", "É", "ñ", "Ω", "Ã©"])
def test_valid_utf8_is_read_as_utf8(label, considered, saved):
    assert label in read(saved(considered.replace("Café", label))).attributes[0].levels


def test_text_in_another_encoding_is_refused(saved):
    with pytest.raises(ShortlistError, match="Save it as UTF-8"):
        read_text(saved("品牌、価格、大きさ。" * 20, encoding="shift_jis"))
    assert read_text(saved("")) == ""


@pytest.mark.parametrize("suffix", [".csv.gz", ".csv.bz2", ".csv.xz", ".csv.zip"])
def test_compressed_files(suffix, considered, saved, assert_same, monkeypatch):
    path = saved(considered, f"a{suffix}")
    assert_same(read(path), read(considered))
    with pytest.raises(ShortlistError, match="does not open as a compressed file"):
        read(saved(path.read_bytes()[:60], f"cut{suffix}"))
    monkeypatch.setattr(compressed, "MAX_FILE_BYTES", 5000)
    with pytest.raises(ShortlistError, match="unpacks to more than"):
        read(path)


def test_a_zip_of_several_files_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in ("a.csv", "b.csv", "__MACOSX/._a.csv"):
            archive.writestr(name, "a,b\n1,2\n")
    with pytest.raises(ShortlistError, match=r"holds 'a\.csv', 'b\.csv'\. Unzip"):
        read(tmp_path / "a.zip")


def test_spaces_between_cells(considered, saved, assert_same):
    assert_same(read(saved(considered, "a.dat", sep=" ")), read(considered))
    assert read_table(saved("product name\nvery large one\nsmall one\n")).names == ["product name"]


@pytest.mark.parametrize("delimiter", ",;")
def test_a_long_header_is_read_whole(delimiter, saved, monkeypatch):
    names = [f"{'question ' * 500}{number}" for number in range(1000)]
    path = saved(delimiter.join(names) + "\n" + delimiter.join("1" * 1000) + "\n")
    assert read_table(path).names == names
    monkeypatch.setattr(delimited, "MAX_LINE_CHARACTERS", 1000)
    with pytest.raises(ShortlistError, match="a line of more than 1,000 characters"):
        read_table(path)


def test_hidden_sheets_and_failed_formulas(considered, tmp_path, assert_same):
    def workbook_of(table):
        with pd.ExcelWriter(tmp_path / "a.xlsx", engine="openpyxl") as book:
            table.to_excel(book, sheet_name="Clean", index=False)
            considered[:200].to_excel(book, sheet_name="Raw", index=False)
            book.sheets["Raw"].sheet_state = "hidden"
        return tmp_path / "a.xlsx"

    clean = considered[:64]
    assert_same(read(workbook_of(clean)), read(clean))
    assert len(read(tmp_path / "a.xlsx", sheet="Raw").tasks) == 200
    for name, error in [("price", "#REF!"), ("brand", "#N/A"), ("respondent", "#VALUE!"), ("considered", "#DIV/0!")]:
        with pytest.raises(ShortlistError, match=f"row 4, column '{name}': '{error}'"):
            read(
                workbook_of(
                    clean.astype(object).assign(**{name: clean[name].astype(object).where(clean.index != 2, error)})
                )
            )


@pytest.mark.parametrize("dimension", [b"", b'<dimension ref="A1:B2"/>'])
@pytest.mark.parametrize("strays", [["BXY1048576"], ["XFD1", "A900000"]])
def test_a_stray_cell_is_found_whatever_size_the_sheet_states(dimension, strays, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for cell in ("A1", "B1", "A2", *strays):
            sheet.write(cell, cell)
    with zipfile.ZipFile(tmp_path / "a.xlsx") as old, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new:
        for part in old.namelist():
            new.writestr(part, re.sub(rb"<dimension [^>]*>", dimension, old.read(part)))
    with pytest.raises(ShortlistError, match=r"reaches (BXY1048576|XFD900000)"):
        read_table(tmp_path / "b.xlsx")


def test_measures_give_types_and_orders(considered, tmp_path):
    table = considered.assign(grade=considered["profile"] % 3 + 1, maker=considered["profile"] // 6 + 1)
    labels = {"grade": {1: "Poor", 2: "Decent", 3: "Best"}}
    measures = {"grade": "ordinal", "maker": "nominal", "price": "nominal"}
    pyreadstat.write_sav(table, tmp_path / "a.sav", variable_value_labels=labels, variable_measure=measures)
    frame = considered.assign(grade=pd.Categorical.from_codes(table["grade"] - 1, labels["grade"].values(), True))
    for source in (frame, tmp_path / "a.sav"):
        found = {attribute.name: attribute for attribute in read(source).attributes}
        assert (found["grade"].kind, found["grade"].levels) == ("ordered", ("Poor", "Decent", "Best"))
    assert (found["maker"].kind, found["price"].kind) == ("nominal", "numeric")


@pytest.mark.parametrize("mark", " \t")
def test_row_names_without_a_header_cell(mark, considered, saved, assert_same):
    text = considered.to_csv(sep=mark, index_label=False)
    with pytest.raises(ShortlistError, match='add a first cell, "", to the header'):
        read(saved(text))
    assert_same(read(saved(f'""{mark}{text}')), read(considered))


def test_a_failed_formula_among_the_answers_is_no_answer_code(considered):
    answers = considered["considered"].astype(object).where(considered.index != 4, "#VALUE!")
    with pytest.raises(ShortlistError, match="row 5, column 'considered': '#VALUE!' is a spreadsheet's error"):
        read(considered.assign(considered=answers))


def test_no_thread_of_arrow_holds_pythons_bytes_after_a_read(monkeypatch):
    """One that let go of them while Python exits would abort the process."""
    data, read_csv, addresses = b"a,b\n1,2\n", delimited.arrow_csv.read_csv, []

    def watched(buffer, *options):
        addresses.append(buffer.address)
        return read_csv(buffer, *options)

    monkeypatch.setattr(delimited.arrow_csv, "read_csv", watched)
    assert len(delimited.read_delimited("answers.csv", data)) == 1
    assert addresses and np.frombuffer(data, np.uint8).ctypes.data not in addresses
