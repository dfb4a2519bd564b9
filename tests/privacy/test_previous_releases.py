"""A batch is released once, however its name is spelled by then."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bandittest as bt

CURATOR, FORMULA = bt.Curator(epsilon=1, binary=True), "y ~ arm | day"
DAY = np.repeat([1, 2], 20)


def log(day):
    return pd.DataFrame({"shop": "x", "arm": ["a", "b"] * 20, "day": day, "y": 1})


@pytest.mark.parametrize("day", [pd.to_timedelta(DAY, "D"), np.float32(DAY / 10)])
def test_a_saved_batch_is_recognised(day, tmp_path):
    first = CURATOR.release(FORMULA, log(day)[:20])
    first.to_csv(tmp_path / "sums.csv", index=False)
    log(day).to_csv(tmp_path / "log.csv", index=False)
    for grown, previous in [(log(day), tmp_path / "sums.csv"), (tmp_path / "log.csv", first)]:
        both = CURATOR.release(FORMULA, grown, previous)
        assert both["rows"].sum() == 40
        assert both["total"][:2].tolist() == first["total"].tolist()


def test_renamed_batches_are_refused():
    first = CURATOR.release(FORMULA, log(DAY)[:20])
    with pytest.raises(bt.DataError, match="double"):
        CURATOR.release(FORMULA, log(DAY + 10), first)


def test_a_forgotten_by_is_refused():
    first = CURATOR.release(FORMULA, log(DAY)[:20], by="shop")
    with pytest.raises(bt.DataError, match="'shop'"):
        CURATOR.release(FORMULA, log(DAY), first)


@pytest.mark.parametrize("suffix", [None, "csv", "parquet", "xlsx"])
@pytest.mark.parametrize("changes", [{"epsilon": 0.3}, {"bounds": (0, 2)}, {"fill": 1}])
def test_previous_and_analysis_reject_other_settings(tmp_path, suffix, changes):
    curator = bt.Curator(1 / 3)
    sums = curator.release(FORMULA, log(DAY)[:20])
    if suffix:
        writer = sums.to_excel if suffix == "xlsx" else getattr(sums, f"to_{suffix}")
        writer(path := tmp_path / f"sums.{suffix}", index=False)
        sums = path

    with pytest.raises(bt.DesignError, match=r"released with epsilon=0\.333"):
        replace(curator, **changes).release(FORMULA, log(DAY), sums)
    with pytest.raises(bt.DesignError, match=r"released with epsilon=0\.333"):
        bt.compare("total / rows ~ arm | day", sums, mechanism=replace(curator, **changes))
    assert curator.release(FORMULA, log(DAY), sums)["epsilon"].tolist() == pytest.approx(
        [1 / 3] * 4
    )


@pytest.mark.parametrize("mechanism", [None, bt.RandomizedResponse(1)])
def test_analysis_rejects_undeclared_curator(mechanism):
    sums = bt.Curator(1e6, binary=True).release("y ~ arm", log(DAY).assign(y=DAY - 1))
    with pytest.raises(bt.DesignError, match="curator's noisy sums"):
        bt.compare("total / rows ~ arm", sums, mechanism=mechanism, assignment="randomized")
    with pytest.raises(bt.DesignError, match="curator's noisy sums"):
        bt.estimate("total / rows ~ 1", sums, mechanism=mechanism)


def test_release_without_settings_stays_readable(tmp_path):
    unlabeled = CURATOR.release(FORMULA, log(DAY)[:20], rng=0)[["arm", "day", "rows", "total"]]

    sums = CURATOR.release(FORMULA, log(DAY), unlabeled, rng=0)
    sums.to_csv(path := tmp_path / "sums.csv", index=False)

    assert sums["epsilon"].isna().tolist() == [True, True, False, False]
    results = [
        bt.compare("total / rows ~ arm | day", table, mechanism=CURATOR).tidy()
        for table in (path, sums[unlabeled.columns])
    ]
    pd.testing.assert_frame_equal(*results)


def test_previous_keeps_case_of_experiment_keys():
    grown = pd.concat([log(DAY), log(DAY).assign(shop="X")])

    sums = CURATOR.release(FORMULA, grown, CURATOR.release(FORMULA, log(DAY), by="shop"), by="shop")

    assert sums.groupby("shop")["rows"].sum().to_dict() == {"X": 40, "x": 40}
    with pytest.raises(bt.DataError, match="double"):  # "X" may be "x" in another spelling
        CURATOR.release(FORMULA, grown[40:], sums[sums["shop"] == "x"], by="shop")


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["wave 10", "wave 2"], ["wave 2", "wave 10"]),
        (["south", "North"], ["North", "south"]),
        (["pilot", "Pilot", "main", "main"], ["main", "Pilot"]),
    ],
)
def test_release_is_independent_of_row_order(labels, expected):
    rows = log(np.repeat(labels, 40 // len(labels)))

    forward, backward = (CURATOR.release(FORMULA, x, rng=0) for x in (rows, rows[::-1]))

    pd.testing.assert_frame_equal(forward, backward)
    assert forward["day"].unique().tolist() == expected


@pytest.mark.parametrize("renamed", [{"shop": {"x": "X"}}, {"day": {2: 20}}])
def test_previous_rejects_renamed_keys_with_same_counts(renamed):
    rows = log(DAY).assign(arm=["a"] * 7 + ["b"] * 25 + ["a"] * 8)
    first = CURATOR.release(FORMULA, rows, by="shop")
    with pytest.raises(bt.DataError, match="double"):
        CURATOR.release(FORMULA, rows.replace(renamed), first, by="shop")


@pytest.mark.parametrize("window", [1, 2])
def test_previous_accepts_sliding_window_with_fixed_unequal_split(window):
    arms, sums = ["a"] * 5 + ["b"] * 3 + ["c"] * 2, None
    rows = pd.DataFrame({"arm": arms * 4, "day": np.repeat(range(4), 10), "y": 1})
    for day in range(4):
        sums = CURATOR.release(FORMULA, rows[rows["day"].between(day - window + 1, day)], sums)
    assert sums["rows"].sum() == 40
