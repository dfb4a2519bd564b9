"""The intended split, and the planned size. The counts are made up."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import bandittest as bt
from bandittest.cli.app import main

FORMULA, RANDOMIZED = "y / n ~ arm", {"assignment": "randomized"}


def counts(*sizes):
    return {"arm": ["control", "a", "b"][: len(sizes)], "y": [n // 5 for n in sizes], "n": sizes}


@settings(max_examples=10)
@given(st.integers(1900, 2100), st.integers(950, 1050))
def test_the_printed_test_is_pearsons(second, third):
    sizes = 1000, second, third
    pvalue = stats.chisquare(sizes, np.array([1, 2, 1]) * sum(sizes) / 4).pvalue
    for shares in [(1, 2, 1), {"b": 0.25, "a": 0.5, "control": 0.25, "unused": 1}]:
        summary = bt.compare(FORMULA, counts(*sizes), shares=shares, **RANDOMIZED).summary()
        assert f"intended 25% / 50% / 25%, p = {pvalue:.4g}" in summary


@pytest.mark.parametrize("design", [{}, RANDOMIZED])
def test_a_clear_mismatch_is_refused(design):
    with pytest.raises(bt.DesignError, match=r"52% / 48%, not 50% / 50%"):
        bt.compare(FORMULA, counts(52_000, 48_000), shares=(1, 1), **design)


def test_a_sound_split_passes_every_look():
    rng, looks = np.random.default_rng(0), 200
    treated = rng.binomial(100, 0.3, (10, looks)).cumsum(axis=1)
    n = np.stack([100 * np.arange(1, looks + 1) - treated, treated], axis=-1).ravel()
    log = {"look": np.arange(len(n)) // 2, "arm": np.arange(len(n)) % 2, "y": n // 2, "n": n}
    assert bt.compare(FORMULA, log, by="look", shares=(7, 3)).errors.empty


def test_stated_shares_serve_a_log_without_an_order():
    with pytest.raises(bt.DesignError, match="shares="):
        bt.compare(FORMULA, counts(9000, 1000))
    result = bt.compare(FORMULA, counts(9000, 1000), shares=(9, 1))
    assert "the stated shares throughout" in " ".join(result.summary().split())


def test_rows_without_an_outcome_count_as_assigned():
    log = pd.DataFrame({"arm": [0, 1] * 2000, "y": [0, 1, 1, 0, 1, np.nan, 0, 1] * 500})
    assert "intended 50% / 50%, p = 1" in bt.compare("y ~ arm", log, shares=(1, 1)).summary()


@pytest.mark.parametrize(("second", "said"), [(10_050, False), (10_600, True), (30_000, False)])
def test_only_a_split_that_is_almost_even_is_pointed_out(second, said):
    result = bt.compare(FORMULA, counts(10_000, second), **RANDOMIZED)
    assert any("near an even one" in note for note in result.notes) == said
    assert "Split: " in result.summary()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shares": 0.5}, "a number for each arm"),
        ({"shares": (1, 0)}, "Each share"),
        ({"shares": (1, 1, 1)}, "lists 3 arms, but there are 2"),
        ({"shares": {"control": 1, "b": 1}}, "no entry for 'a'"),
        ({"shares": (1, 1), "assignment": bt.Thompson()}, "sets its own"),
        ({"missing": "drop"}, "'bound', 'ignore'"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(bt.InputError, match=message):
        bt.compare(FORMULA, counts(100, 100), **options)


@pytest.mark.parametrize("words", [["3", "1"], ["75:25"], ["a=1", "control=3"]])
def test_the_command_takes_shares_in_order_or_by_arm(words, tmp_path, capsys):
    pd.DataFrame(counts(300, 100)).to_csv(path := tmp_path / "log.csv", index=False)
    main(["test", str(path), FORMULA, "--measure", "ratio", "--shares", *words])
    summary = capsys.readouterr().out
    assert "intended 75% / 25%" in summary
    assert "over mean of control is 1" in summary


def test_a_test_of_fixed_size_cannot_run_far_past_it():
    assert "not the n=980" in bt.compare(FORMULA, counts(500, 500), n=980, **RANDOMIZED).notes[0]
    with pytest.raises(bt.DesignError, match="first 600 rows"):
        bt.compare(FORMULA, counts(500, 500), n=600, **RANDOMIZED)


def test_cookie_cats(local_data):
    path = local_data / "cookie_cats.csv"
    result = bt.compare("retention_7 ~ version", path, shares=(1, 1), **RANDOMIZED)
    assert "intended 50% / 50%, p = 0.0086" in result.summary()


def segmented(*sizes):
    return pd.concat([pd.DataFrame(counts(*sizes)).assign(g=g, z=100) for g in range(20)])


def test_segments_that_each_pass_are_tested_together():
    options = {"shares": (1, 1), **RANDOMIZED}
    pvalue = stats.chisquare([51_000, 49_000]).pvalue
    with pytest.raises(bt.DesignError, match=f"^The arms .* 51% / 49%.*p = {pvalue:.2g}"):
        bt.compare(f"{FORMULA} * g", segmented(2550, 2450), **options)
    both = pd.concat([segmented(2550, 2450).assign(run=0), segmented(2500, 2500).assign(run=1)])
    errors = bt.compare(f"{FORMULA} * g", both, by="run", **options).errors
    assert errors["run"].tolist() == [0] * 20


def test_a_segments_refusal_names_it():
    log = pd.concat([pd.DataFrame(counts(*n)) for n in [(600, 400), (400, 600)]])
    with pytest.raises(bt.DesignError, match=r"^Segment g = 'new': .* 60% / 40%"):
        bt.compare(f"{FORMULA} * g", log.assign(g=["new"] * 2 + ["old"] * 2), shares=(1, 1))


@pytest.mark.parametrize("formula", [f"{FORMULA} * g", "y / n + z / n ~ arm"])
def test_a_scorecard_prints_the_whole_split(formula):
    summary = bt.compare(formula, segmented(2510, 2490), shares=(1, 1), **RANDOMIZED).summary()
    pvalue = stats.chisquare([50_200, 49_800]).pvalue
    assert f"Split: 50.2% / 49.8%; intended 50% / 50%, p = {pvalue:.4g}" in summary


@pytest.mark.parametrize("time", [None, "day"])
def test_clusters_that_span_an_uneven_split_are_not_a_change_of_shares(time):
    rng = np.random.default_rng(0)
    log = {
        "arm": rng.random(6000) < 0.2,
        "shop": rng.integers(600, size=6000),
        "day": np.datetime64("2026-01-01") + np.arange(6000) // 300,
        "y": rng.normal(size=6000),
    }
    result = bt.compare("y ~ arm", log, assignment="randomized", cluster="shop", time=time)
    assert result.decision == "not rejected"
