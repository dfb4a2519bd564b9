"""Scales with labelled ends, rows of averages, and samples of an engine's aggregates."""

import numpy as np
import pandas as pd
import pytest

import bandittest as bt
from bandittest.errors import DataError

ENDS = {1: "Poor", 5: "Great"}


def survey(values):
    y = np.random.default_rng(0).choice(values, 200)
    return pd.DataFrame({"arm": ["control", "new"] * 100, "y": y})


def answer(data, formula="y ~ arm", **options):
    result = bt.compare(formula, data, assignment="randomized", **options)
    return result.tidy()[["estimate", "pvalue"]].to_numpy()


@pytest.fixture(params=["dta", "sav"])
def save(request, tmp_path):
    def write(frame, labels):
        path = tmp_path / f"log.{request.param}"
        if request.param == "dta":
            frame.to_stata(path, value_labels={"y": labels}, write_index=False)
        else:
            writer = pytest.importorskip("pyreadstat").write_sav
            writer(frame, path, variable_value_labels={"y": labels})
        return path

    return write


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        (range(1, 6), ENDS),
        (range(3, 6), ENDS),
        (range(1, 6), ENDS | {3: "Fair", 99: "Refused"}),
        (range(11), {0: "None", 10: "Worst"}),
        (range(-3, 4), {-3: "Worse", 3: "Better"}),
        (range(6), {0: "None"}),
    ],
)
def test_a_scale_is_its_codes(save, values, labels):
    frame = survey(values)
    assert answer(save(frame, labels)) == pytest.approx(answer(frame))


@pytest.mark.parametrize(
    ("code", "label", "others"),
    [
        (99, "Refused", ENDS),
        (6, "Weiss nicht", ENDS),
        (6, "Weiss nicht", {}),
        (9, "Weiss nicht", {1: "Poor"}),
        (6, "Don't know", {1: "Poor"}),
    ],
)
def test_no_answer_is_not_on_the_scale(save, code, label, others):
    frame = survey([1, 2, 3, 4, 5, code])
    path = save(frame, others | {code: label})
    with pytest.raises(DataError):
        answer(path)
    if others != {1: "Poor"}:
        assert answer(path, na_values=label) == pytest.approx(answer(frame, na_values=code))


@pytest.mark.parametrize("word", ["Average", "Mean", "Count", "Grand Average", "new Mean", "SD"])
def test_a_summary_row_is_not_an_arm(word, tmp_path):
    (path := tmp_path / "log.csv").write_text(survey(range(5)).to_csv(index=False) + f"{word},2\n")
    with pytest.raises(DataError, match=r"line 202.*totals row"):
        answer(path)


def test_average_may_be_an_arm_of_counts():
    counts = pd.DataFrame({"arm": ["low", "average", "high"], "s": [10, 20, 40], "n": 100})
    assert sorted(answer(counts, "s / n ~ arm", control="low")[:, 0]) == pytest.approx([0.1, 0.3])


def test_a_sample_of_aggregates_keeps_its_own_counts():
    rng, n = np.random.default_rng(0), 30_000
    shop = rng.integers(0, 200, n)
    columns = {"day": rng.integers(1, 15, n), "y": rng.normal(size=n), "x": rng.normal(size=n)}
    frame = pd.DataFrame({"arm": np.where(shop % 2, "new", "control"), "shop": shop, **columns})
    table = pytest.importorskip("duckdb").from_df(frame)
    expected = answer(frame, "y ~ arm + x", cluster="shop")
    assert answer(table, "y ~ arm + x", cluster="shop") == pytest.approx(expected)
