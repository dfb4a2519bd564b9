"""Masked and Arrow arrays in a dict of columns."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import bandittest as bt
from bandittest.data.sources import select


@pytest.mark.parametrize("dtype", ["int8", "uint64", "bool", "float32", "U1", "datetime64[s]"])
def test_select_reads_masked_entries_as_missing(dtype):
    values = np.ma.array(np.array([1, 1, 0]).astype(dtype), mask=[False, True, False])
    table = select({"named": values, "unnamed": values}, ["named"])
    for _, cells in table.at(np.arange(3)).items():
        assert cells.isna().tolist() == [False, True, False]
        assert cells.dropna().tolist() == values.compressed().tolist()


def test_compare_keeps_masked_integer_labels_as_integers():
    rng = np.random.default_rng(0)
    mask = rng.random((3, 400)) < 0.1
    arm, y, user = np.ma.array(rng.integers(0, [[2], [9], [90]], (3, 400)), mask=mask)
    data = {"arm": arm, "y": y, "user": user + 2**62}
    complete = pd.DataFrame({name: values.data for name, values in data.items()})[~mask.any(axis=0)]
    result, expected = (
        bt.compare("y ~ arm", rows, cluster="user", assignment="randomized").tidy()
        for rows in (data, complete)
    )
    pd.testing.assert_frame_equal(result, expected)


@pytest.mark.parametrize("convert", [np.ma.array, pa.array])
def test_compare_checks_unnamed_array_for_repeats(convert):
    user_id = np.arange(400) // 2
    y = np.random.default_rng(0).normal(size=200)[user_id]
    data = {"arm": user_id % 2, "y": y, "user_id": convert(user_id, mask=user_id == 7)}
    with pytest.raises(bt.DesignError, match="cluster='user_id'"):
        bt.compare("y ~ arm", data, assignment="randomized")


def test_na_values_match_widened_float32():
    rewards = np.float32([1.5, -99.9, 2.5, 4, 5, 3]).astype(np.float64)
    result = bt.estimate("y ~ 1", {"y": rewards}, na_values=[-99.9])
    assert result.estimate == 3.2


def test_na_values_match_sparse_column():
    rewards = pd.arrays.SparseArray(np.float32([1.5, -99.9, 2.5, 4, 5, 3]))
    assert bt.estimate("y ~ 1", {"y": rewards}, na_values=[-99.9]).estimate == 3.2


@pytest.mark.parametrize("convert", [Decimal, str])
def test_compare_keeps_large_integer_batches_distinct(convert):
    rng, wave = np.random.default_rng(0), np.repeat([1, 2], 200)
    log = {"y": wave + rng.normal(size=400), "arm": rng.random(400) < 0.3 * wave}
    actual, expected = (
        bt.compare("y ~ arm | wave", log | {"wave": labels}).tidy()
        for labels in ([convert(2**60 + number) for number in wave.tolist()], wave)
    )
    pd.testing.assert_frame_equal(actual, expected)
