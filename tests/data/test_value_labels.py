"""Stata and SPSS codes that share a value label are distinct levels."""

import numpy as np
import pandas as pd
import pytest

import bandittest as bt
from bandittest.data.files.whole import read_whole_file


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    codes = {name: rng.integers(1, 4, 300) for name in ("arm", "answer")}
    return pd.DataFrame(codes | {"school": rng.integers(1, 41, 300), "y": rng.normal(size=300)})


@pytest.fixture(params=["dta", "sav"])
def write_file(request, tmp_path):
    def write(frame, **labels):
        path = tmp_path / f"log.{request.param}"
        if request.param == "dta":
            frame.to_stata(path, value_labels=labels, write_index=False, version=118)
        else:
            pytest.importorskip("pyreadstat").write_sav(frame, path, variable_value_labels=labels)
        return path

    return write


def compute_statistics(formula, data, **options):
    result = bt.compare(formula, data, assignment="randomized", **options)
    return result.tidy()[["estimate", "pvalue", "nobs"]].to_numpy()


@pytest.mark.parametrize("label", ["Drug", "drug."])
def test_compare_separates_arms_with_shared_label(frame, write_file, label):
    path = write_file(frame, arm={1: "Placebo", 2: "Drug", 3: label})
    result = bt.compare("y ~ arm", path, assignment="randomized").tidy()
    means = frame.groupby("arm")["y"].mean()
    assert result["arm"].tolist() == ["Drug (code 2)", f"{label} (code 3)"]
    assert result["estimate"].tolist() == pytest.approx([means[2] - means[1], means[3] - means[1]])


def test_compare_separates_clusters_with_shared_label(frame, write_file):
    path = write_file(frame, school={code: f"School {code % 20}" for code in range(1, 41)})
    expected = compute_statistics("y ~ arm", frame, cluster="school")
    assert compute_statistics("y ~ arm", path, cluster="school") == pytest.approx(expected)


@pytest.mark.parametrize("label", ["Worse", "No"])
def test_compare_selects_one_code_as_event(frame, write_file, label):
    path = write_file(frame, answer={1: "Yes", 2: label, 3: label})
    result = compute_statistics("answer ~ arm", path, event=f"{label} (code 3)")
    assert result == pytest.approx(compute_statistics("answer ~ arm", frame, event=3))


@pytest.mark.parametrize("option", ["event", "control"])
def test_compare_rejects_ambiguous_label(frame, write_file, option):
    labels = {1: "Other", 2: "Same", 3: "Same"}
    path = write_file(frame, arm=labels, answer=labels)
    with pytest.raises(bt.DataError, match=r"'Same \(code 2\)', 'Same \(code 3\)'"):
        compute_statistics("answer ~ arm", path, **{"event": "Other", option: "Same"})


def test_compare_accepts_shared_label_if_one_code_occurs(frame, write_file):
    path = write_file(frame, arm={1: "A", 2: "B", 3: "C", 4: "B"})
    expected = compute_statistics("y ~ arm", frame, control=2)
    assert compute_statistics("y ~ arm", path, control="B") == pytest.approx(expected)


def test_compare_reads_shared_binary_labels(frame, write_file):
    path = write_file(frame, answer={1: "Yes", 2: "No", 3: "No"})
    expected = compute_statistics("answer ~ arm", frame, event=1)
    assert compute_statistics("answer ~ arm", path) == pytest.approx(expected)
    assert read_whole_file(path, "answer").values.tolist() == (frame["answer"] == 1).tolist()


@pytest.mark.parametrize(("label", "na_values"), [("Refused", ["Refused"]), ("N/A", [])])
def test_compare_drops_all_codes_of_missing_label(frame, write_file, label, na_values):
    path = write_file(frame, school={39: label, 40: label})
    expected = compute_statistics("school ~ arm", frame, na_values=[39, 40])
    assert compute_statistics("school ~ arm", path, na_values=na_values) == pytest.approx(expected)


def test_compare_reads_scale_with_shared_label_as_codes(frame, write_file):
    frame["y"] = frame["school"] % 7 + 1
    path = write_file(frame, y={1: "Poor", 3: "Fair", 4: "Fair", 7: "Great"})
    assert compute_statistics("y ~ arm", path) == pytest.approx(
        compute_statistics("y ~ arm", frame)
    )


@pytest.mark.parametrize("labels", [{}, {"y": {99: "Refused"}}])
def test_compare_matches_na_values_in_stata_float(frame, tmp_path, labels):
    frame["y"] = frame["y"].mask(frame["answer"] == 1).astype("float32")
    frame.fillna(-99.9).to_stata(tmp_path / "log.dta", value_labels=labels, write_index=False)
    result = compute_statistics("y ~ arm", tmp_path / "log.dta", na_values=[-99.9])
    assert result == pytest.approx(compute_statistics("y ~ arm", frame))
