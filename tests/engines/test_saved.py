"""A pickled result holds no rows that it does not need, and shows all that it did."""

import pickle

import pandas as pd
import pyarrow as pa
import pytest

import bandittest as bt

FIXED = {"assignment": "randomized"}


def restored(result):
    saved = pickle.dumps(result)
    copy = pickle.loads(pickle.dumps(pickle.loads(saved)))
    assert str(copy) == str(result)
    pd.testing.assert_frame_equal(copy.tidy(), result.tidy())
    pd.testing.assert_frame_equal(copy.arms, result.arms)
    return copy, len(saved)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("bought ~ arm", FIXED),
        ("spend ~ arm + before", FIXED | {"measure": "lift"}),
        ("y ~ arm + age", FIXED | {"cluster": "group"}),
        ("ratio(clicks, seconds) ~ arm | wave", {}),
        ("y ~ arm", FIXED | {"by": "site"}),
        ("y + bought ~ arm * site + age", FIXED),
    ],
)
def test_a_fixed_size_keeps_no_rows(log, formula, options):
    copy, size = restored(bt.compare(formula, log, **options))
    assert size < len(log) / 2
    with pytest.raises(bt.DesignError, match="no history"):
        copy.history()


def test_two_arms(log):
    result = bt.SequentialTwoArmTest(**FIXED).fit("y ~ arm", log, arms=["control", "new"])
    copy, _ = restored(result)
    assert copy.confidence_interval(0.5) == result.confidence_interval(0.5)
    assert copy.plot().get_title() == result.plot().get_title()


@pytest.mark.parametrize(
    ("formula", "engine", "options", "bytes_a_row"),
    [
        ("bought ~ arm", pd.DataFrame, {}, 3),
        ("bought ~ arm + age", pd.DataFrame, {"time": "day"}, 19),
        ("y ~ arm", pa.table, {"time": "day"}, 1),
    ],
)
def test_a_sequential_test_keeps_its_history(log, formula, engine, options, bytes_a_row):
    result = bt.compare(formula, engine(log), **options)
    copy, size = restored(result)
    assert size < bytes_a_row * len(log)
    pd.testing.assert_frame_equal(copy.history(7), result.history(7))
