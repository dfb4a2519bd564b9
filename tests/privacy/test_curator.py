"""A release depends on the rewards only through sums that OpenDP's noise protects."""

import json
import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import bandittest as bt
from bandittest.privacy import curator as module
from bandittest.privacy.secure import integer_measurement

FORMULA = "y ~ arm | wave"
PUBLIC = {"arm": ["a", "b"] * 4, "wave": [1] * 4 + [2] * 4}
QUIET = bt.Curator(1e6, (0, 2000), fill=7)  # its noise is a few thousandths
TEXTS = ["", "NA", "1,5", "1.500", "1,500", "$3", "€4", "5%", "yes", "y", "1e999", "0", "1\0x", "."]
ODD = [None, pd.NA, pd.NaT, [1], {}, 2j, 10**400, Decimal("sNaN"), b"1", "\ud800", np.float32(2)]
CELLS = st.floats() | st.integers() | st.booleans() | st.sampled_from(TEXTS + ODD) | st.text()


@pytest.fixture
def exact(monkeypatch):
    """Record the whole numbers that a real release hands to OpenDP, and add no noise."""
    seen = []

    def record(sums, sensitivity, epsilon):
        seen.append((sums, sensitivity, epsilon))
        return sums

    monkeypatch.setattr(module, "add_integer_noise", record)
    return seen


def moved(curator, first, second, **options):
    """Return the steps by which the same noise leaves two logs' releases apart, row by row."""
    with warnings.catch_warnings(action="error"):
        a, b = (curator.release(FORMULA, data, rng=0, **options) for data in (first, second))
    pd.testing.assert_frame_equal(a[["arm", "wave", "rows"]], b[["arm", "wave", "rows"]])
    width = np.ptp(curator.bounds)
    gap = abs(a["total"] - b["total"]) / width
    gap += 0 if curator.binary else abs(a["spread"] - b["spread"]) / width**2
    return np.rint(gap.to_numpy() * curator.steps)


@given(st.lists(CELLS, min_size=8, max_size=8), CELLS, st.booleans(), st.sampled_from([None, "y"]))
def test_one_reward_moves_one_release_by_at_most_the_sensitivity(rewards, other, binary, event):
    curator = bt.Curator(1, (-1, 3), binary, fill=0)
    logs = (PUBLIC | {"y": [first, *rewards[1:]]} for first in (rewards[0], other))
    steps = moved(curator, *logs, event=event)
    assert steps[0] <= curator.steps
    assert not steps[1:].any()


@pytest.mark.parametrize("kind", ["csv", "semicolons", "jsonl"])
@settings(max_examples=10)
@given(rewards=st.lists(st.sampled_from(TEXTS), min_size=9, max_size=9))
def test_so_it_does_in_a_file(tmp_path_factory, kind, rewards):
    paths = [tmp_path_factory.mktemp("log") / "log" for _ in range(2)]
    for path, first in zip(paths, rewards[-2:], strict=True):
        log = pd.DataFrame({"y": [first, *rewards[:7]]} | PUBLIC)
        if kind == "jsonl":
            people = ({k: v for k, v in row.items() if v != ""} for row in log.to_dict("records"))
            path.write_text("\n".join(map(json.dumps, people)))
        else:
            log.to_csv(path, index=False, sep=";" if kind == "semicolons" else ",")
    steps = moved(QUIET, *paths)
    assert steps[0] <= QUIET.steps
    assert not steps[1:].any()


def test_every_pair_of_levels_is_within_the_sensitivity(monkeypatch):
    monkeypatch.setattr(module, "GRID", 256)
    levels = np.arange(257)
    sums = bt.Curator(1).exact_sums(levels / 256, levels, 257, np.random.default_rng(0))
    assert sums[0].tolist() == levels.tolist()
    assert abs(sums[:, :, None] - sums[:, None, :]).sum(axis=0).max() == 256


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("epsilon", [1e-6, 0.01, 0.1, 1 / 3, 1, 4, 1e6])
def test_opendp_is_given_that_sensitivity_and_maps_it_to_epsilon(exact, epsilon, binary):
    curator = bt.Curator(epsilon, binary=binary)
    for first in (0, 1):
        curator.release(FORMULA, PUBLIC | {"y": [first] + [1] * 7})
    (zero, sensitivity, budget), (one, _, _) = exact
    assert abs(one - zero).sum() == sensitivity
    assert (
        epsilon * (1 - 1e-12) < integer_measurement(sensitivity, budget).map(sensitivity) <= epsilon
    )


@pytest.mark.parametrize("rng", [None, 0])
def test_the_noise_has_the_stated_law(rng):
    log = {"y": np.zeros(3000), "arm": np.arange(3000) % 2, "wave": np.arange(3000) // 2}
    counts = bt.Curator(0.7, binary=True).release(FORMULA, log, rng=rng)["total"].clip(-4, 4)
    law = np.diff(stats.dlaplace.cdf([-np.inf, *range(-4, 4), np.inf], 0.7))
    assert stats.chisquare(np.bincount(counts.astype(int) + 4), 3000 * law).pvalue > 1e-7
    sums = bt.Curator(0.7, (0, 10)).release(FORMULA, log, rng=rng)
    for noise in (sums["total"] / 10, sums["spread"] / 100):
        assert stats.kstest(noise, stats.laplace(scale=1 / 0.7).cdf).pvalue > 1e-7
    assert abs(sums["total"].corr(sums["spread"])) < 0.1


@pytest.mark.parametrize(
    ("odd", "plain"),
    [(None, 7), ("secret", 7), (np.nan, 7), (1e308, 2000), (-np.inf, 0), (-3, 0), (99, 7)],
)
def test_missing_and_outlying_rewards_leave_no_trace(odd, plain, capsys):
    logs = (PUBLIC | {"y": [first] * 8} for first in (odd, plain))
    assert not moved(QUIET, *logs, na_values=[99]).any()
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame])
def test_sums_match_a_group_by(frame):
    rng = np.random.default_rng(0)
    log = {"y": rng.uniform(5, 25, 500), "arm": rng.choice(["a", "b", "c"], 500)}
    log["wave"] = rng.integers(1, 4, 500)
    sums = bt.Curator(1e6, (10, 20)).release(FORMULA, frame(log)).set_index(["wave", "arm"])
    y = pd.Series(log["y"]).clip(10, 20)
    groups = pd.DataFrame({"rows": 1, "total": y, "spread": (y - 10) * (20 - y)})
    assert np.allclose(
        sums[groups.columns], groups.groupby([log["wave"], log["arm"]]).sum(), atol=0.01
    )


def test_binary_rounding_is_unbiased():
    log = {"y": np.full(100_000, 0.3), "arm": np.arange(100_000) % 2}
    totals = bt.Curator(1, binary=True).release("y ~ arm", log, rng=0)["total"]
    assert totals.tolist() == pytest.approx([15_000] * 2, abs=400)


@pytest.mark.parametrize(
    ("cell", "commas", "semicolons"),
    [("1,5", 1.5, 1.5), ("1,500", 1500, 1.5), ("1.500", 1.5, 1500), ("$12", 12, 12), ("Yes", 1, 1)],
)
def test_only_the_separator_settles_a_decimal_mark(tmp_path, cell, commas, semicolons):
    for mark, wanted in [(",", commas), (";", semicolons)]:
        log = pd.DataFrame({"y": [cell, "2,25", "3,75"], "arm": ["a", "b", "b"]})
        log.to_csv(tmp_path / "log.csv", sep=mark, index=False)
        totals = QUIET.release("y ~ arm", tmp_path / "log.csv")["total"]
        assert totals.tolist() == pytest.approx([wanted, 6], abs=0.1)


@pytest.mark.parametrize("suffix", ["parquet", "feather", "xlsx", "dta"])
def test_other_files_and_folders(tmp_path, suffix):
    log = pd.DataFrame({"y": [1, 2, None, 4], "arm": ["a", "b"] * 2})
    writer = {"xlsx": "excel", "dta": "stata"}.get(suffix, suffix)
    for day in (1, 2):
        getattr(log, f"to_{writer}")(tmp_path / f"day{day}.{suffix}")
    sums = QUIET.release("y ~ arm | file", tmp_path)
    assert sums["file"].tolist() == ["day1", "day1", "day2", "day2"]
    assert sums["total"].tolist() == pytest.approx([8, 6, 8, 6], abs=0.1)


@pytest.mark.parametrize(
    "text", ["0.4321,a\n0.8765,b\n", "y,arm\n0.4321,a,0.8765\n1,b\n", "arm,z\na,0.4321\n"]
)
def test_a_file_that_cannot_be_read_is_never_quoted(tmp_path, text):
    (tmp_path / "log.csv").write_text(text)
    with pytest.raises(bt.DataError) as caught:
        QUIET.release("y ~ arm", tmp_path / "log.csv")
    assert "4321" not in str(caught.value)
    assert caught.value.__context__ is None


@pytest.mark.parametrize(
    "waves",
    [[1, 2], ["01", "02"], ["wave 9", "wave 10"], pd.date_range("2024-01-31", periods=2), [0.5, 1]],
)
def test_a_growing_log_releases_each_batch_once(tmp_path, waves, exact):
    log = pd.DataFrame(PUBLIC | {"y": 0.5, "wave": np.repeat(waves, 4)})
    curator, path = bt.Curator(1), tmp_path / "sums.csv"
    first = curator.release(FORMULA, log[:4], rng=0)
    first.to_csv(path, index=False)
    for previous in (first, path, pd.read_csv(path)):
        both = curator.release(FORMULA, log, previous)
        assert both["total"].tolist() == pytest.approx([*first["total"], 1, 1])
        pd.testing.assert_frame_equal(curator.release(FORMULA, log[4:], previous), both)
    assert {len(sums) for sums, _, _ in exact} == {4}
    assert curator.release(FORMULA, log, both)["total"].equals(both["total"])
    assert len(exact[-1][0]) == 0


def test_a_batch_that_has_grown_is_refused():
    log, curator = pd.DataFrame(PUBLIC | {"y": 0.5}), bt.Curator(1)
    with pytest.raises(bt.DataError, match=r"2 rows for wave 2, arm 'a'.* released with 1"):
        curator.release(FORMULA, log, curator.release(FORMULA, log[:6]))
    with pytest.raises(bt.DataError, match="batch of their own"):
        curator.release("y ~ arm", log, curator.release("y ~ arm", log[:6]))
    with pytest.raises(bt.DesignError, match="without binary=True"):
        bt.Curator(1, binary=True).release(FORMULA, log, curator.release(FORMULA, log[:4]))


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("cap(y, 0.9) ~ arm", {}, "bounds= caps"),
        ("y ~ arm + wave", {}, "Covariates"),
        ("y / wave ~ arm", {}, "one row for each person"),
        ("y ~ arm | Y", {}, "two parts"),
        ("y ~ arm", {"by": "y"}, "two parts"),
        ("y ~ arm | total", {}, "its own column"),
        ("y ~ arm | gaps", {}, "'gaps' has nan in row 0"),
        ("y ~ arm", {"rng": False}, "rng"),
    ],
)
def test_refusals(formula, options, message):
    with pytest.raises(bt.InputError, match=message):
        QUIET.release(formula, PUBLIC | {"y": [1] * 8, "gaps": [None] + [1] * 7}, **options)


def test_settings_are_checked_and_single_rewards_refused():
    assert bt.Curator(1, (2, 5)).fill == 2
    for name, value in [("fill", 2), ("binary", "yes")]:
        with pytest.raises(bt.InputError, match=name):
            bt.Curator(1, **{name: value})
    with pytest.raises(bt.DesignError, match=r"curator\.release"):
        bt.Curator(1).privatize([0, 1])
