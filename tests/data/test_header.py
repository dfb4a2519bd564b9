"""A row of data never passes for the header, and titles above the header do no harm."""

from functools import partial

import pytest

from bandittest.data.files.whole import read_whole_file
from bandittest.data.read import read_log
from bandittest.errors import DataError
from tests.data.saving import delimited, workbook

KINDS = pytest.mark.parametrize(
    "kind", [workbook, *(partial(delimited, separator=mark) for mark in ",;\t| ")]
)


def saved(folder, kind, text):
    path = folder / "log"
    path.write_bytes(kind([line.split(",") if line else [] for line in text.split("/")]))
    return path


@KINDS
@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("name,outcome/Ann,failure/Bob,failure/Cy,success/Di,failure/Ed,success", "success"),
        ("name,outcome/Cy,success/Di,failure", "success"),
        ("name,outcome//Cy,success//Di,failure", "success"),
        ("Title//name,outcome/Cy,SUCCESS/Di,failure", "success"),
        (",outcome/Cy,success/Di,failure", "success"),
        ("name,outcome/1,Cy,success/2,Di,failure", "success"),
        ("name,outcome,note/Cy,success/Di,failure", "success"),
        ("outcome/success/failure", "success"),
        ("Cy,success/Di,failure/Ed,success", "success"),
        ("name,score/Cy,refused/Di,3", "refused"),
        ("name,score/Ann,2//Cy,refused/Di,3", "refused"),
        ("Cy,1/Di,0", "1"),
        ("name,outcome/Cy,big success/Di,big failure", "success"),
        ("outcome/big success/big failure", "success"),
    ],
)
def test_a_reward_is_not_a_column(kind, text, column, tmp_path):
    with pytest.raises(DataError, match=r"No header is certain|There is no column"):
        read_whole_file(saved(tmp_path, kind, text), column)


def test_nor_is_it_under_another_separator(tmp_path):
    (tmp_path / "log").write_text("name;outcome\nCy;good,success\nDi;bad,failure\n")
    with pytest.raises(DataError, match="line 2 holds 'success', but may be data"):
        read_whole_file(tmp_path / "log", "success")


@KINDS
@pytest.mark.parametrize("gap", ["", "failure,old//"])
def test_an_outcome_and_an_arm_are_not_columns(kind, gap, tmp_path):
    text = f"outcome,arm/{gap}success,new/failure,old/failure,new"
    with pytest.raises(DataError, match="No header is certain"):
        read_log("success ~ new", saved(tmp_path, kind, text))


@KINDS
@pytest.mark.parametrize(
    "title", ["Title", "A trial of two arms/2024/", "Exported,today", "Year,2024/", "a,b,c,d/"]
)
def test_titles_do_no_harm(kind, title, tmp_path):
    path = saved(tmp_path, kind, f"{title}/id,y,treatment/7,1,treatment/8,0,control")
    assert read_log("y ~ treatment", path).reward.tolist() == [1, 0]
    assert read_whole_file(path, "y").values.tolist() == [1, 0]


@pytest.mark.parametrize("kind", [workbook, delimited])
@pytest.mark.parametrize(
    "text", ["Title/name,success/Ann,yes/Bob,no", "Title//success/1/0", "success/yes/no"]
)
def test_a_column_may_be_named_for_its_event(kind, text, tmp_path):
    assert read_whole_file(saved(tmp_path, kind, text), "success").values.tolist() == [1, 0]
