"""Any input gives data or a refusal, never a traceback."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from shortlist.data.frames import long_table
from shortlist.data.quantities import parse_quantities
from shortlist.readers.answers import read, read_categories
from shortlist.readers.columns import combine
from shortlist.readers.imports import import_table
from shortlist.readers.products import read_products
from shortlist.readers.questions import read_questions
from shortlist.runtime.errors import ShortlistError

pytestmark = pytest.mark.filterwarnings("error")
many = settings(max_examples=80, suppress_health_check=[HealthCheck.function_scoped_fixture])

CONSIDERED = "respondent,profile,size,price,considered,rank,holdout,sample_weight,category\n" + "".join(
    f"{h},{j},{'sml'[j]},${j + h}9,{j % 2},{j % 2},{j // 2},{h},tv\n" for h in (1, 2) for j in range(3)
)
CHOSEN = "respondent,task,alternative,size,price,chosen,none\n" + "".join(
    f"{h},{t},1,s,{t}.5,1,0\n{h},{t},2,l,4,0,0\n{h},{t},3,,,0,1\n" for h in (1, 2) for t in (1, 2)
)
# Each is a file, its name, and the design that goes with it.
SAMPLES = [
    (CONSIDERED, "a.csv", ""),
    (CHOSEN, "a.csv", ""),
    ("7 1 2 2 1\n338\n2 1\n1 2\n2 1\n3 10\n2 1\n3 0\n1 1\n1 5\n", "a.cho", ""),
    ("UnitID,Set,Alt,a,b,y\n1,1,1,1,2,2\n1,1,2,2,1,0\n1,2,1,3,2,3\n1,2,2,1,1,0\n", "a.csv", ""),
    ("id,p1,p2,p3\n1,1,0,1\n2,0,0,1\n", "a.csv", "profile,size,holdout\n1,s,0\n2,m,0\n3,l,1\n"),
    (
        "sys_RespNum,sys_CBCVersion_X,X_Random1,X_Fixed1\n1,2,1,3\n2,1,2,\n",
        "a.csv",
        "Version,Task,Concept,a\n0,1,1,1\n0,1,2,2\n1,1,1,2\n1,1,2,3\n2,1,1,3\n2,1,2,1\n",
    ),
    (
        "ResponseId,Q1,K-1-1,K-1-2,K-1-1-1,K-1-1-2,K-1-2-1,K-1-2-2\nResponse ID,K-1-1,a,b,c,d,e,f\n"
        "R_1,B,size,view,s,sea,l,park\nR_2,A,view,size,park,s,sea,l\n",
        "a.csv",
        "",
    ),
    (
        "id,expname,subject,choice,event,name,value,time\n1,tv,s,A,mouseover,a,d=2,1\n1,tv,s,A,mouseout,a,,9\n",
        "a.csv",
        "name,product,attribute\na,A,price\n",
    ),
    (
        "expname,subject,choice,boxname,boxin,boxtime\ntv,s,A,a,1,5\ntv,s,A,a,9,2\n",
        "a.csv",
        "name,product,attribute\na,A,p\n",
    ),
    (
        "id,choice,av_bus,av_car,t_bus,t_car,c_bus,c_car\n1,1,1,0,5,7,2,4\n1,2,1,1,6,3,2,9\n2,1,1,1,5,8,3,4\n",
        "a.csv",
        "",
    ),
    ("chosen_A,chosen_B,t_A,t_B\n1,0,5,7\n0,1,6,3\n", "a.csv", ""),
    ("id,choice,a,b\n1,1,-1,1\n1,0,0,-1\n1,1,1,0\n", "a.csv", ""),
    ("id,Task,Concept,a,b,Response\n1,1,1,1,2,0\n1,1,2,2,1,0\n1,1,3,0,0,1\n", "a.csv", ""),
    ("id,set,item,value\n1,1,a,1\n1,1,b,0\n1,1,c,-1\n1,2,a,0\n1,2,b,-1\n1,2,d,1\n", "a.csv", ""),
    ("id,x,size,choice\n" + "".join(f"1,s{n // 2}.a{n % 2},{'sml'[n % 3]},{n % 2}\n" for n in range(12)), "a.csv", ""),
]
TOKENS = [
    "",
    "0",
    "1",
    "2",
    "-1",
    "99",
    "NA",
    "none",
    '"',
    ",",
    "\n",
    ";",
    "1,5",
    "1e99",
    "9" * 30,
    "²",
    "{}",
    "é",
    "inf",
]
edits = st.lists(
    st.tuples(st.integers(0, 400), st.sampled_from(TOKENS) | st.text(max_size=3), st.booleans()), max_size=3
)
options = st.fixed_dictionaries(
    {},
    optional={
        "repeats": st.sampled_from(["keep", "skip"]),
        "bad_tasks": st.sampled_from(["skip", "none"]),
        "missing": st.sampled_from(["0", "99"]),
        "threshold": st.just(1),
    },
)


def damaged(text, changes):
    """Replace single cells, or whole columns below the header."""
    delimiter = "," if "," in text else " "
    rows = [line.split(delimiter) for line in text.splitlines()]
    places = [(r, c) for r, row in enumerate(rows) for c in range(len(row))]
    for place, token, whole_column in changes if places else ():
        r, c = places[place % len(places)]
        for row in rows[1:] if whole_column else [rows[r]]:
            row[c : c + 1] = [token]
    return "\n".join(delimiter.join(row) for row in rows)


@many
@pytest.mark.parametrize("sample", range(len(SAMPLES)))
@given(changes=edits, design_changes=edits, options=options)
def test_damaged_files(sample, changes, design_changes, options, saved):
    text, name, design = SAMPLES[sample]
    path = saved(damaged(text, changes), name)
    if design:
        options = options | {"design": saved(damaged(design, design_changes[:1]), "design.csv")}
    with suppress(ShortlistError):
        assert len(import_table(path, **options))


@many
@given(changes=edits, text=st.sampled_from([CONSIDERED, CHOSEN]))
def test_damaged_products_and_questions(changes, text, saved):
    panel = read(saved(text))
    path = saved(damaged(text, changes))
    with suppress(ShortlistError):
        assert np.isfinite(read_products(path, panel.attributes).profiles.cells).all()
    with suppress(ShortlistError):
        assert np.diff(read_questions(path, panel.attributes, panel.sample.ids).tasks.starts).min() > 0


@many
@given(content=st.binary(max_size=60) | st.text(',;"\n\r\t a1é', max_size=40), name=st.sampled_from(["a.csv", "a.cho"]))
def test_noise_is_refused(content, name, saved):
    with pytest.raises(ShortlistError):
        read_categories(saved(content, name))


@given(st.lists(st.text(st.characters(categories=["L"]), min_size=3, max_size=6), min_size=2, max_size=4))
def test_reading_is_idempotent(labels):
    table = pd.DataFrame({"respondent": 1, "label": labels, "price": range(10, 10 + len(labels)), "considered": 1})
    once = long_table(read(table))
    pd.testing.assert_frame_equal(long_table(read(once)), once)


@given(st.lists(st.integers(0, 10**9), min_size=1), st.booleans(), st.sampled_from(["{}", "${}", "{} €"]))
def test_formatted_amounts_parse_back(cents, german, pattern):
    marks = str.maketrans(",.", ".,") if german else {}
    labels = [pattern.format(f"{amount / 100:,.2f}".translate(marks)) for amount in cents]
    assert parse_quantities(labels).numbers.tolist() == [amount / 100 for amount in cents]


@given(st.integers(0, 99), st.sampled_from([2, 1000, 10**6]), st.integers(1, 70))
def test_combine_agrees_with_numpy(seed, size, width):
    keys = np.random.default_rng(seed).integers(size, size=(20, width)).repeat(2, axis=0)
    np.testing.assert_array_equal(combine(*keys.T), np.unique(keys, axis=0, return_inverse=True)[1].ravel())
