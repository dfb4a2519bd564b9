"""Lines that are not data are left out or refused, and every choice is said."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from bandittest.data.experiments import read_experiments
from bandittest.data.files.whole import read_whole_file
from bandittest.data.read import read_log
from bandittest.errors import DataError, InputError
from tests.data.saving import totals, workbook

ROWS = "control,1\n" * 30 + "control,0\n" * 70 + "new,1\n" * 45 + "new,0\n" * 55
USUAL = {"control": (30, 100), "new": (45, 100)}
WORDS = ROWS.replace("1", "Likely").replace("0", "Unlikely")
IMPORT = '"{""ImportId"":""arm""}","{""ImportId"":""QID1""}"\n'


@pytest.fixture
def read(tmp_path):
    def read(content, formula="y ~ arm", **options):
        (tmp_path / "log").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_log(formula, tmp_path / "log", **options)

    return read


def said(log):
    return " ".join(log.names.notes)


def test_a_clean_file_has_nothing_to_say(read):
    assert read("arm,y\n" + ROWS).names.notes == ()


@pytest.mark.parametrize("mark", ["\\N", "NULL", "#N/A", "nan", "#REF!"])
def test_a_null_mark_is_no_arm_unless_it_is_named(mark, read):
    text = f"arm,y\n{ROWS}{mark},1\n{mark},0\n"
    log = read(text)
    assert (totals(log), log.unassigned) == (USUAL, 2)
    assert f"2 with {mark!r}" in said(log)
    assert read(text, control=mark).labels[0] == mark


def test_a_null_mark_is_no_cluster():
    data = {"y": [0, 1, 1, 0], "arm": list("abab"), "id": ["p", "q", "NULL", "NULL"]}
    assert read_log("y ~ arm", data, cluster="id").dropped.tolist() == [1, 1]


@pytest.mark.parametrize(
    "more", ["arm,Sign up?\n" + IMPORT, "Group?,Sign up?\n" + IMPORT, "arm,Up?\n"]
)
def test_a_surveys_further_headers_are_passed_over(more, read, tmp_path):
    log = read(f"arm,y\n{more}{WORDS}", event="Likely")
    assert totals(log) == USUAL
    assert "first line 2" in said(log)
    assert totals(read_log("y ~ arm", pd.read_csv(tmp_path / "log"), event="Likely")) == USUAL
    with pytest.raises(DataError, match="line 2 looks like another"):
        read_whole_file(tmp_path / "log", "y", event="Likely")


def test_a_row_of_questions_is_no_arm(read):
    with pytest.raises(DataError, match="line 2, which looks like a second header"):
        read(f"arm,y\nWhich group?,Sign up?\n{WORDS}", event="Likely")


@pytest.mark.parametrize(("rows", "event"), [(ROWS, None), (WORDS, "Likely")], ids=[0, 1])
def test_a_repeated_header_is_passed_over(rows, event, read):
    log = read(f"arm,y\n{rows}\ufeffarm,y\n{rows}", event=event)
    assert (totals(log)["new"], len(log.labels)) == ((90, 200), 2)
    assert "first line 202" in said(log)


def test_a_row_that_spells_its_columns_may_be_a_person():
    data = {"treatment": ["treatment", "control"] * 2, "success": ["success"] + ["failure"] * 3}
    assert totals(read_log("success ~ treatment", data))["treatment"] == (1, 2)


@pytest.mark.parametrize(
    "total", ["{} Total,", "Total {},", "{},Total", "{},Subtotal:", "{},All days", "{},", ","]
)
@pytest.mark.parametrize("first", [True, False])
def test_totals_are_refused_wherever_they_stand(total, first, read):
    lines = []
    for arm, s in [("control", 50), ("new", 70)]:
        days, added = (
            [f"{arm},{day},{s},1000" for day in (1, 2)],
            f"{total.format(arm)},{2 * s},2000",
        )
        lines += [added, *days] if first else [*days, added]
    with pytest.raises(DataError, match=f"line {2 if first else 4}, which looks like a totals"):
        read("\n".join(["arm,day,s,n", *lines]), "s / n ~ arm")


@pytest.mark.parametrize("total", ["control Total,30", "Total,30"])
def test_a_total_among_people_is_refused(total, read):
    with pytest.raises(DataError, match="line 102, which looks like a totals row"):
        read("arm,y\n" + ROWS.replace("new", f"{total}\nnew", 1), na_values=[])


def test_a_long_file_that_ends_with_totals_is_refused(read):
    with pytest.raises(DataError, match="'Total' in line 30002"):
        read("id,arm,y\n" + "1,a,0\n2,b,1\n" * 15_000 + "Total,,15000\n")


def test_a_level_called_total_is_data(read):
    text = "arm,knee,s,n\na,total,5,50\na,partial,6,50\nb,total,8,50\nb,partial,6,50\n"
    assert totals(read(text, "s / n ~ arm")) == {"a": (11, 100), "b": (14, 100)}


def test_spellings_with_their_own_counts_are_arms_and_a_merge_is_said(read):
    log = read("arm,s,n\ncontrol,50,1000\nBuy now,40,1000\nBUY NOW,90,1000\n", "s / n ~ arm")
    assert totals(log) == {"control": (50, 1000), "BUY NOW": (90, 1000), "Buy now": (40, 1000)}
    log = read("arm,s,n\n" + "control,5,9\n" * 3 + "new,4,9\nnew,4,9\nNew,4,9\n", "s / n ~ arm")
    assert totals(log)["new"] == (12, 27)
    assert log.names.notes == ("Spellings merged in 'arm': 'New' as 'new'.",)
    assert read(f"arm,y\n{ROWS}NEW,1\n", arms=["new", "NEW"]).labels == ("new", "NEW")


def test_arms_keeps_the_listed_ones(read):
    text = f"arm,y\nqa,oops\n{ROWS},1\n"
    log = read(text, arms=["New", "control"])
    assert (totals(log), log.labels[0], log.unassigned) == (USUAL, "control", 1)
    assert (log.where(0), said(log)) == ("line 3", "Rows left out by arms=: 1, of 'qa'.")
    with pytest.raises(DataError, match="arms= lists 'old', but column 'arm' has"):
        read(text, arms=["control", "old"])
    data = {"y": [0, 1, 1] * 2, "arm": [1, 2, 3] * 2, "shop": list("eeewww")}
    log = read_experiments("y ~ arm", data, "shop", arms=["3", "1"]).log
    assert (log.labels, log.control_guessed.any()) == ((3, 1, 3, 1), False)
    assert read_log("y ~ arm", {"y": [1], "arm": ["b"]}, idle_arm=True, arms=[*"ab"]).arm == [1]


def test_a_stand_in_for_an_empty_control_is_a_guess():
    arm = pd.Categorical(["low", "high"], ["placebo", "low", "high"], ordered=True)
    log = read_log("y ~ arm", {"y": [0, 1], "arm": arm})
    assert log.control_guessed
    assert "'placebo' would be the control" in said(log)


@pytest.mark.parametrize("code", [99, -99, 9, 999])
def test_a_code_for_no_answer_is_questioned(code, read):
    text = f"arm,y\n{ROWS}new,{code}\n"
    with pytest.raises(DataError, match=rf"line 202, .* na_values=\[{code}\]"):
        read(text)
    for given in ([code], str(code), {"Y": [code]}):
        log = read(text, na_values=given)
        assert (totals(log), log.dropped.tolist()) == (USUAL, [0, 1])
    assert totals(read(text, na_values=[]))["new"] == (45 + code, 101)


@pytest.mark.parametrize("y", [[0, 0, 0, 99], [0, 19, 49, 99], [0, 1, 2, 9], [0, 1, 0.5, 99]])
def test_a_price_is_no_code(y):
    assert read_log("y ~ arm", {"y": y * 10, "arm": [0, 1] * 20}).reward.max() == y[-1]


def test_na_values_takes_words_and_keeps_long_integers():
    data = {"y": ["1", "0", "Refused", "1"], "arm": [2**62, 2**62 + 1, 2**62, -1]}
    log = read_log("y ~ arm", data, na_values=["refused", -1])
    assert (log.labels, log.dropped.tolist(), log.unassigned) == ((2**62, 2**62 + 1), [1, 0], 1)


@pytest.mark.parametrize(
    ("dates", "dayfirst", "first"),
    [
        (["7/10/2020", "7/3/2020"], None, "2020-07-03"),
        (["10/7/2020", "3/7/2020"], None, "2020-07-03"),
        (["7/10/2020", "7/3/2020"], True, "2020-03-07"),
        (["1/2/2020", "2/1/2020"], False, "2020-01-02"),
        (["1.2.2020", "1.3.2020"], False, "2020-01-02"),
    ],
)
def test_the_order_of_day_and_month(dates, dayfirst, first):
    log = read_log("y ~ arm", {"y": [0, 1], "arm": [0, 1], "t": dates}, time="t", dayfirst=dayfirst)
    assert log.time[0] == pd.Timestamp(first).timestamp()
    assert ("dayfirst=" in said(log)) == (dayfirst is None)


def test_a_date_against_dayfirst_is_refused():
    data = {"y": [0, 1], "arm": [0, 1], "t": ["1/2/2020", "1/13/2020"]}
    with pytest.raises(DataError, match="row 1, but dayfirst= puts the day first"):
        read_log("y ~ arm", data, time="t", dayfirst=True)


def test_counts_may_be_a_rounding_error_from_whole():
    data = {"arm": [0, 1], "s": [0.07 * 100, float(np.float32(0.29)) * 1000], "n": [100, 1000]}
    assert totals(read_log("s / n ~ arm", data)) == {0: (7, 100), 1: (290, 1000)}


def test_a_short_line_is_said_and_never_copied(read, tmp_path):
    log = read("arm,y,note\na,1,x\nb,2\n")
    assert (log.reward.tolist(), "first line 3" in said(log)) == ([1, 2], True)
    with pytest.raises(DataError, match="line 3 has 2"):
        read_whole_file(tmp_path / "log", "y")


def test_sheets_are_chosen_aloud(read, tmp_path):
    weeks = [[["arm", "y"], ["a", 0], ["b", y]] for y in (1, 2)]
    book = workbook(*weeks, [["Notes"]])
    with pytest.raises(DataError, match=r"'Sheet1', 'Sheet2'. Choose one with sheet="):
        read(book)
    assert read(book, sheet="sheet2").reward.tolist() == [0, 2]
    log = read(book, sheet=["Sheet1", "Sheet2"])
    assert (log.reward.tolist(), log.where(3)) == ([0, 1, 0, 2], "row 3 of sheet 'Sheet2'")
    log = read(book, "y ~ sheet")
    assert totals(log) == {"Sheet1": (1, 2), "Sheet2": (2, 2)}
    assert said(log) == "Sheets read: 'Sheet1', 'Sheet2'. Without the columns: 'Sheet3'."
    assert read_whole_file(tmp_path / "log", "y", sheet="Sheet2").values.tolist() == [0, 2]
    for sheet, message in [("x", "no sheet 'x'"), ("Sheet3", "no column 'y'.*'Sheet3'")]:
        with pytest.raises(DataError, match=message):
            read(book, sheet=sheet)


@pytest.mark.parametrize(
    "options", [{"arms": "a"}, {"arms": [0, "0"]}, {"dayfirst": "no"}, {"sheet": "x"}], ids=str
)
def test_a_wrong_option_is_named(options):
    with pytest.raises(InputError, match=f"{next(iter(options))}="):
        read_log("y ~ arm", {"y": [0, 1], "arm": [0, 1]}, **options)


def test_other_columns_of_counts_may_hold_anything():
    data = {"arm": [0, 1, 1], "s": [1, 2, 3], "n": [9] * 3, "raw": [b"\xff"] * 3, "list": [[1]] * 3}
    for form in (data, pd.DataFrame(data), pl.DataFrame(data)):
        assert totals(read_log("s / n ~ arm", form)) == {0: (1, 9), 1: (5, 18)}


def test_a_long_file_may_end_with_a_level_called_total(read):
    log = read("knee,arm,y\n" + "partial,a,0\ntotal,b,1\n" * 15_000)
    assert len(log.arm) == 30_000


def test_totals_of_a_single_segment_are_refused(read):
    with pytest.raises(DataError, match="'Total' in line 2"):
        read("site,arm,s,n\nTotal,a,5,50\nTotal,b,7,50\nx,a,5,50\nx,b,7,50\n", "s / n ~ arm")
