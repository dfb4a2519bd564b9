import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bandittest.data.experiments import read_experiments
from bandittest.data.read import read_log
from bandittest.errors import DataError, InputError

ROW = st.tuples(
    st.integers(0, 3),
    st.sampled_from(["a", "b", "control"] * 4 + [None]),
    st.sampled_from([0, 1, 2] * 8 + [np.nan, np.inf]),
    st.sampled_from([2, 3, 4] * 4 + [0]),
    st.integers(0, 2),
)
ARRAYS = ["arm", "reward", "count", "batch", "cluster", "time"]
FIELDS = ["labels", "dropped", "unassigned", "control_guessed", "names"]


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ arm", {}),
        ("y / n ~ arm | t", {"control": "b"}),
        ("y ~ arm + C(n)", {"time": "t", "cluster": "n"}),
    ],
)
@given(rows=st.lists(ROW, min_size=8, max_size=40))
def test_each_experiment_is_read_as_it_would_be_alone(formula, options, rows):
    frame = pd.DataFrame(rows, columns=["test", "arm", "y", "n", "t"])
    found = read_experiments(formula, frame, "test", **options)
    assert found.keys["test"].tolist() == sorted(set(frame["test"]))
    for i, (_, group) in enumerate(frame.groupby("test")):
        if i in found.faults:
            with pytest.raises(DataError) as error:
                read_log(formula, group, **options)
            assert str(error.value) == found.faults[i]
            continue
        alone = read_log(formula, group, **options)
        log = found.log.select(np.array([i - sum(number < i for number in found.faults)]))
        for name in ARRAYS + FIELDS:
            np.testing.assert_equal(getattr(log, name), getattr(alone, name))
        size = len(log.arm)
        assert log.where(size - 1) == alone.where(size - 1)
        if log.covariates:
            ours, its = (x.covariates.columns(slice(None), size) for x in (log, alone))
            np.testing.assert_array_equal(ours[ours.any(axis=1)], its)


def test_several_keys_and_rows_without_one():
    data = {"y": [0, 1] * 3, "arm": list("ababab"), "year": [2, 2, 1, 1, 1, 1]}
    found = read_experiments("y ~ arm", data | {"shop": [*"xxxx", None, ""]}, ["year", "shop"])
    assert found.keys.fillna("-").to_dict("list") == {"year": [1, 1, 2], "shop": ["x", "-", "x"]}
    assert list(found.faults) == [1]
    assert "row 4, so that row belongs to no experiment" in found.faults[1]


@pytest.mark.parametrize("by", [[], 3, "nowhere"])
def test_by_must_name_columns(by):
    with pytest.raises(InputError, match=r"by=|no column"):
        read_experiments("y ~ arm", {"y": [0, 1], "arm": [0, 1]}, by)


def test_upworthy(local_data):
    path = local_data / "upworthy_counts.csv"
    found = read_experiments("clicks / impressions ~ rank_by_clicks", path, "test_id")
    log, frame = found.log, pd.read_csv(path).sort_values(["test_id", "rank_by_clicks"])
    assert (len(found.keys), found.faults) == (4873, {})
    np.testing.assert_array_equal(log.sums(log.reward, log.arm, len(frame)), frame["clicks"])
    np.testing.assert_array_equal(log.arms.sizes, frame.groupby("test_id").size())
