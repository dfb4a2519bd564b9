import datetime as dt
import pickle
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bandittest.data.read import read_log
from bandittest.errors import DataError, InputError
from tests.data.saving import totals

DATA = Path(__file__).parents[2] / "data"


def read(y=(0, 1, 1, 0), arm="abab", formula="y ~ arm", x=None, **options):
    data = {"y": list(y), "arm": list(arm) if isinstance(arm, str) else arm}
    return read_log(formula, data if x is None else data | {"x": x}, **options)


def test_published_counts(local_data):
    indo = read_log("outcome ~ rx", DATA / "indo_rct.csv")
    assert totals(indo) == {"0_placebo": (52, 307), "1_indomethacin": (27, 295)}
    odisha = read_log("outcome ~ treatment | date", local_data / "pad_odisha.csv", control="1")
    assert (totals(odisha)[1], totals(odisha)[2]) == ((139, 867), (624, 3188))
    np.testing.assert_array_equal(odisha.batch, np.repeat(np.arange(14), 600))
    nigeria = read_log("rr.q1 ~ cov.female", local_data / "rr_nigeria.csv")
    assert (len(nigeria.arm), nigeria.dropped.tolist()) == (2435, [9, 5])
    assert read_log("spend ~ segment", local_data / "hillstrom.csv").labels[0] == "No"
    options = {"time": "timestamp", "propensity": "propensity_score"}
    bandit = read_log("click ~ item_id", local_data / "obd_men_bts.csv", **options)
    assert (len(bandit.labels), bandit.reward.sum(), bandit.propensity.min()) == (34, 69, 0.000165)


@given(
    st.lists(
        st.tuples(st.none() | st.integers(0, 11), st.none() | st.floats(-9, 9), st.integers(0, 3)),
        max_size=40,
    )
)
def test_agrees_with_pandas(rows):
    rows = rows + [(arm, 1.0, 2) for arm in range(12)]
    frame = pd.DataFrame(rows, columns=["arm", "y", "t"])
    log = read_log("y ~ arm", frame, time="t", control=5)
    kept = frame.dropna().sort_values("t", kind="stable")
    assert log.labels == (5, 0, 1, 2, 3, 4, 6, 7, 8, 9, 10, 11)
    assert [log.labels[code] for code in log.arm] == kept["arm"].tolist()
    assert log.reward.tolist() == kept["y"].tolist()
    assert [log.where(i) for i in range(len(kept))] == [f"row {i}" for i in kept.index]
    assert log.unassigned == frame["arm"].isna().sum()
    lost = frame["y"].isna().groupby(frame["arm"]).sum()
    assert log.dropped.tolist() == lost[list(log.labels)].tolist()


@pytest.mark.parametrize("arm", ["str", "object", "category", "string[python]"])
@pytest.mark.parametrize("y", ["boolean", "Int8", "float32", "object", "category", "bool[pyarrow]"])
def test_every_dtype_gives_the_same_log(arm, y):
    frame = pd.DataFrame({"y": [True, False, None, True, True], "arm": ["b", "a", "a", None, "a"]})
    typed = frame.astype({"y": "boolean"}).astype({"y": y, "arm": arm})
    typed["arm"] = typed["arm"].mask(frame["arm"].isna())  # pandas 2 makes the text "None"
    log = read_log("y ~ arm", typed)
    assert (totals(log), log.dropped.tolist(), log.unassigned) == (
        {"a": (1, 2), "b": (1, 1)},
        [1, 0],
        1,
    )


def test_polars():
    arm = pl.Series(["old", "new", "new"], dtype=pl.Enum(["old", "new"]))
    frame = pl.DataFrame({"y": [Decimal("1.5"), Decimal(2), None], "arm": arm, "other": [[1]] * 3})
    assert totals(read_log("y ~ arm", frame)) == {"old": (1.5, 1), "new": (2, 1)}


def test_a_clean_frame_is_not_copied_and_the_log_pickles():
    frame = pd.DataFrame({"y": [0.5, 1.0], "arm": np.array([0, 1])}, index=["ann", "bo"])
    log = read_log("y ~ arm", frame)
    assert np.shares_memory(log.reward, frame["y"].to_numpy())
    assert (log.arm.itemsize, type(log.labels[0])) == (1, int)
    assert pickle.loads(pickle.dumps(log)).where(1) == "row bo"


@pytest.mark.parametrize("arms", [126, 127, 128, 129, 256, 10_000])
def test_codes_hold_any_number_of_arms(arms):
    log = read(np.arange(arms), np.arange(arms), control=arms - 1)
    np.testing.assert_array_equal(np.array(log.labels)[log.arm], np.arange(arms))


@pytest.mark.parametrize(
    ("arm", "control", "guessed"),
    [
        (["b", "a"], "a", True),
        ([10, 9], 9, True),
        ([-1, 0], 0, False),
        ([True, False], False, False),
        (["Aspirin", "Placebo"], "Placebo", False),
        (["Active", "Control group"], "Control group", False),
        (["Drug", "None"], "None", False),
        (["birth control", "advice"], "advice", True),
        (["placebo", "control"], "control", True),
        (pd.Categorical(["high", "low"], ["unused", "low", "high"], ordered=True), "low", True),
        (pd.Categorical(["high", "low"], ["low", "unused", "high"], ordered=True), "low", False),
        (["New checkout", "Original"], "Original", False),
        (["Current", "Control"], "Control", False),
        (pd.Categorical(["high", "low"], ["low", "high"]), "high", True),
    ],
)
def test_the_control(arm, control, guessed):
    log = read([0, 1], arm)
    assert (log.labels[0], log.control_guessed) == (control, guessed)


@pytest.mark.parametrize(
    ("arm", "text"), [([0, 1], "1"), ([0.0, 1.0], "1"), ([False, True], "true"), (["a", "B"], " b")]
)
def test_text_finds_a_label(arm, text):
    log = read([0, 1], arm, control=text)
    assert (log.labels, log.control_guessed) == (tuple(arm[::-1]), False)


def test_spellings_of_an_arm_are_joined_under_the_commonest():
    log = read([1] * 6, ["new ", "New", "New", "\uff2e\uff25\uff37.", "NA", " "])
    assert (totals(log), log.unassigned) == ({"NA": (1, 1), "New": (4, 4)}, 1)


@pytest.mark.parametrize(
    ("y", "event", "rewards", "counted"),
    [
        (["Yes", "no", "Y", "n/a"], None, [1, 0, 1], "Y"),
        (["0_no", "1_yes", "0_no", ""], None, [0, 1, 0], "1_yes"),
        (["no"] * 4, None, [0] * 4, True),
        (["no"] * 4, "yes", [0] * 4, "yes"),
        ([True, False, False, False], "false", [0, 1, 1, 1], False),
        (["died", "lived", "Died ", "NA"], "DIED", [1, 0, 1], "died"),
        (["None", "mild", "severe", "None"], "severe", [0, 0, 1, 0], "severe"),
        ([1, 2, 2, None], "2", [0, 1, 1], 2),
        (["1", "2", "3", "4+"], "4+", [0, 0, 0, 1], "4+"),
    ],
)
def test_outcomes(y, event, rewards, counted):
    log = read(y, event=event)
    assert log.reward.tolist() == rewards
    assert log.names.event == counted


@pytest.mark.parametrize("formula", ["y / x ~ arm", "cbind(y, x - y) ~ arm", "cbind(y, f) ~ arm"])
def test_counts_become_weighted_rows(formula):
    data = {"y": [2, 0, 0, 4, None], "x": [5, 0, 3, 4, 1], "f": [3, 0, 3, 0, 1]}
    log = read_log(formula, data | {"arm": list("aabba"), "p": [1, 0, 1, 1, 1]}, propensity="p")
    assert (log.reward.tolist(), log.count.tolist()) == ([1, 0, 0, 1], [2, 3, 3, 4])
    assert (log.arm.tolist(), log.dropped.tolist(), log.where(2)) == ([0, 0, 1, 1], [1, 0], "row 2")


@pytest.mark.parametrize(
    ("x", "batch"),
    [
        ([10, 2, 2, 7], [2, 0, 0, 1]),
        ([2**62 + 1, 2**62, 2**62, 0], [2, 1, 1, 0]),
        (["10", "2", "2.0", "7"], [2, 0, 0, 1]),
        (["late", "early", "Late", "next"], [0, 1, 0, 2]),
        (["06/30/2019", "6/3/2019", "06/03/2019", "6/30/2019"], [1, 0, 0, 1]),
        ([dt.date(2024, month, 1) for month in (3, 1, 2, 1)], [2, 0, 1, 0]),
        (pd.PeriodIndex(["2024-03", "2024-01", "2024-02", "2024-01"], freq="M"), [2, 0, 1, 0]),
        (pd.Categorical(list("xyyz"), list("zwyx"), ordered=True), [2, 1, 1, 0]),
    ],
)
def test_batches_are_numbered_in_the_order_they_ran(x, batch):
    log = read(formula="y ~ arm | x", x=x)
    assert log.batch.tolist() == sorted(batch)
    assert [log.where(i) for i in range(4)] == [f"row {i}" for i in np.argsort(batch, stable=True)]


def test_time_orders_batches_and_clusters_keep_their_case():
    data = {"y": [1, 2, 3, 4], "arm": list("abab"), "b": [1, 1, 2, 2], "t": [9, 8, 1, 1]}
    log = read_log("y ~ arm | b", data | {"id": ["k", "K", "k ", "j"]}, time="t", cluster="id")
    assert (log.reward.tolist(), log.batch.tolist()) == ([3, 4, 2, 1], [0, 0, 1, 1])
    assert (log.cluster.tolist(), log.dated) == ([0, 1, 2, 0], False)


@pytest.mark.parametrize(
    "spelling",
    [
        *["%Y-%m-%d", "%Y/%m/%d", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%d-%m-%y", "%d-%b-%y"],
        *["%B %d, %Y", "%d %b %Y", "%a, %d %b %Y %H:%M:%S GMT", "%m/%d/%Y %I:%M %p"],
        *["%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d 02:00:00+02:00", "%Y-%m-%d %H:%M:%S UTC"],
    ],
)
def test_dates_in_usual_spellings(spelling):
    days = pd.to_datetime(["2024-02-01", "2023-12-25", "2024-01-02", "2024-05-13"], utc=True)
    log = read(x=days.strftime(spelling), time="x")
    assert log.dated
    assert log.time.tolist() == sorted(day.timestamp() for day in days)


def test_a_twelve_hour_clock():
    clocks = ["1:05 PM", "12:05 AM", "12:05 PM", "9:05 AM"]
    log = read(x=[f"1/13/1970 {clock}" for clock in clocks], time="x")
    assert (log.time // 3600 - 12 * 24).tolist() == [0, 9, 12, 13]


def test_covariates_equal_pandas_dummies():
    frame = pd.read_csv(DATA / "indo_rct.csv")
    frame.loc[frame["site"] == "4_Case", "risk"] = np.nan
    log = read_log("outcome ~ rx + log(risk) + site + I(risk > 2)", frame)
    kept = frame.dropna()
    dummies = pd.get_dummies(kept["site"], drop_first=True)
    expected = np.column_stack([np.log(kept["risk"]), dummies, kept["risk"] > 2])
    np.testing.assert_allclose(log.covariates.columns(slice(None), len(kept)).T, expected)
    assert sum(log.dropped.tolist()) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"arm": "aaaa"}, "only the arm 'a'"),
        ({"y": [1], "arm": "a"}, "only the arm 'a'"),
        ({"y": [], "arm": ""}, "no rows"),
        ({"arm": [None] * 4}, "no values"),
        ({"y": [0, None, 1, None]}, "Arm 'b' .* miss a value in 'y'"),
        ({"y": range(10_001), "arm": range(10_001)}, "10,000 arms"),
        ({"formula": "y ~ group"}, "no column 'group'. The columns are: 'y', 'arm'"),
        ({"arm": "aba"}, "same number of rows"),
        ({"arm": 3}, "list or an array"),
        ({"arm": [[1], [2], [1], [2]]}, "one plain value"),
        ({"control": "c"}, "control='c' is not an arm .* 'a', 'b'"),
        ({"control": ["a"]}, "one label"),
        ({"time": np.arange(4)}, "time= must be the name"),
        ({"y": [0, 1, -np.inf, 0]}, "-inf in row 2"),
        ({"y": [0, 1, "oops", 0]}, "'oops' in row 2, which is not a number"),
        ({"y": [0, 1, "yes", 0]}, "'yes' in row 2, which is not a number"),
        ({"y": [0, 1, "oops", 0], "event": 1}, "'oops' in row 2"),
        ({"y": ["yes", "no", "yess", "no"]}, "'yess' in row 2, which is neither"),
        ({"y": ["died", "lived"] * 2}, "'died', 'lived'. Say which .* event="),
        ({"y": ["died", "lived"] * 2, "event": "dead"}, "event='dead' is not in"),
        ({"y": ["died", "lived"] * 2, "event": "yes"}, "event='yes' is not in"),
        ({"y": pd.date_range("2024", periods=4)}, "Convert them to numbers"),
        ({"x": [1, 0.5, 0, 1], "propensity": "x"}, r"row 2, .* \(0, 1\]"),
        ({"x": [1, 50, 1, 1], "propensity": "x"}, r"50 in row 1"),
        ({"x": [1, 2, 2.5, 1], "formula": "y / x ~ arm"}, "2.5 in row 2, but a count"),
        ({"x": [1, -2, 2, 1], "formula": "cbind(y, x) ~ arm"}, "-2 in row 1, but a count"),
        ({"x": [1, 0, 2, 1], "formula": "y / x ~ arm"}, "row 1, which is more than its 'x'"),
        ({"x": [1] * 4, "formula": "y / x ~ arm", "event": 1}, "does not apply to counts"),
        ({"x": [0] * 4, "formula": "cbind(y, x) ~ arm", "arm": "abba"}, "'a' .* no trials"),
        ({"x": [1] * 4, "formula": "y / x ~ arm", "arm": ["a", "Total", "b", "a"]}, "totals row"),
        ({"x": ["1/2/2024", "2/1/2024"] * 2, "time": "x"}, "'1/2/2024' in row 0, .* day or"),
        ({"x": ["13/2/2024", "2/14/2024"] * 2, "time": "x"}, "'13/2/2024' in row 0"),
        ({"x": ["2024-01-01"] * 3 + ["2024-02-30"], "time": "x"}, "'2024-02-30' in row 3"),
        ({"x": ["2024-01-01"] * 3 + ["soon"], "formula": "y ~ arm | x"}, "'soon' in row 3"),
        ({"x": [1, 2, "old", 4], "formula": "y ~ arm + x"}, r"'old' in row 2.* C\(x\)"),
        ({"x": [1, 0, 3, 4], "formula": "y ~ arm + log(x)"}, r"0 in row 1, where log\(x\)"),
        (
            {"y": [0] * 2002, "arm": "ab" * 1001, "x": range(2002), "formula": "y ~ arm + C(x)"},
            r"limit is 2,000. Leave out C\(x\)",
        ),
    ],
)
def test_bad_input_is_explained(options, message):
    with pytest.raises(InputError, match=message):
        read(**options)


def test_other_data_and_repeated_columns_are_refused():
    with pytest.raises(InputError, match="not a list"):
        read_log("y ~ arm", [[0, "a"]])
    with pytest.raises(DataError, match="2 columns are called 'y'"):
        read_log("y ~ arm", pd.DataFrame([[0, 1, "a"]], columns=["y", "y", "arm"]))


def test_an_arm_may_be_called_all():
    counts = {"arm": ["none", "some", "all"], "s": [5, 6, 9], "n": [50, 50, 100]}
    assert read_log("s / n ~ arm", counts).labels == ("none", "all", "some")


def test_series_with_different_indexes_are_not_paired_by_position():
    arm, reward = pd.Series(["a", "b"]), pd.Series([0, 1])
    with pytest.raises(DataError, match="different indexes"):
        read_log("y ~ arm", {"arm": arm, "y": reward[::-1]})


def test_a_dropped_line_of_counts_stands_for_its_trials():
    counts = {"arm": [0, 1, 1, None], "s": [5, 15, None, 2], "n": [50, 50, 500, 7]}
    log = read_log("s / n ~ arm", counts)
    assert (log.dropped.tolist(), log.unassigned) == ([0, 500], 7)
