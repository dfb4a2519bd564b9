"""A reward that contradicts a default option raises; an explicit option maps it silently."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import bandittest as bt
from bandittest.cli.app import main
from bandittest.privacy import curator as curator_module

ARMS = ["a", "b"] * 3
DEFAULT_MECHANISMS = [
    bt.Laplace(1),
    bt.Gaussian(1, 0.01),
    bt.RandomizedResponse(1),
    bt.RandomizedResponse.forced(0.6, 0.2, 0.2),
    bt.RandomizedResponse.warner(0.7),
    bt.RandomizedResponse.crosswise(0.2),
    bt.RandomizedResponse.unrelated(0.7, 0.3),
    bt.best_mechanism(4),
]


@pytest.fixture
def forbid_noise(monkeypatch):
    monkeypatch.setattr(curator_module, "add_integer_noise", lambda *_: pytest.fail("drew noise"))


@pytest.mark.parametrize("mechanism", DEFAULT_MECHANISMS, ids=str)
@pytest.mark.parametrize("reward", [-0.731, 47.31])
def test_privatize_rejects_reward_outside_default_bounds(mechanism, reward):
    rng = np.random.default_rng(0)
    for copy in (mechanism, mechanism.with_epsilon(2), pickle.loads(pickle.dumps(mechanism))):
        with pytest.raises(bt.DataError, match=r"position 1 .*bounds=") as caught:
            copy.privatize([0.5, reward], rng)
        assert "31" not in str(caught.value)
    assert rng.random() == np.random.default_rng(0).random()

    explicit = replace(mechanism, bounds=(0, 1))
    assert explicit == mechanism
    assert explicit.privatize(reward, rng=0) == mechanism.privatize(float(reward > 0), rng=0)


@pytest.mark.usefixtures("forbid_noise")
@pytest.mark.parametrize(
    ("curator", "reward", "option"),
    [
        (bt.Curator(1), 47.31, "bounds="),
        (bt.Curator(1), np.inf, "bounds="),
        (bt.Curator(1, binary=True, fill=0), 47.31, "bounds="),
        (bt.Curator(1), "purchased", "fill="),
        (bt.Curator(1, (0, 50)), None, "fill="),
        (bt.Curator(1, (0, 50)).with_epsilon(2), "purchased", "fill="),
    ],
)
def test_release_rejects_reward_outside_default_domain(curator, reward, option):
    log = {"y": [1, 0, 1, reward, 0, 1], "arm": [None, *ARMS[1:]]}
    with pytest.raises(bt.DataError, match=f"column 'y', row 3.*{option}") as caught:
        curator.release("y ~ arm", log)
    assert str(reward) not in str(caught.value)


@pytest.mark.usefixtures("forbid_noise")
@pytest.mark.parametrize("suffix", ["dta", "sav", "jsonl"])
def test_release_rejects_value_labels_and_absent_key(tmp_path, suffix):
    log, path = pd.DataFrame({"y": [1, 2, 3, 4, 5, 5], "arm": ARMS}), tmp_path / f"log.{suffix}"
    labels = {"y": {1: "Poor", 5: "Great"}}
    if suffix == "dta":
        log.to_stata(path, write_index=False, value_labels=labels)
    elif suffix == "sav":
        pyreadstat.write_sav(log, str(path), variable_value_labels=labels)
    else:
        path.write_text("\n".join(json.dumps({"why": 1, "arm": arm}) for arm in ARMS))

    with pytest.raises(bt.DataError, match="fill=") as caught:
        bt.Curator(1).release("y ~ arm", path)
    assert "Poor" not in str(caught.value)


@pytest.mark.parametrize("suffix", ["dta", "sav"])
@pytest.mark.parametrize(("second_reward", "expected"), [(2, [9, 11]), (5, [9, 14]), (9, [9, 12])])
def test_release_reads_labeled_scale_as_codes(tmp_path, suffix, second_reward, expected):
    log = pd.DataFrame({"y": [1, second_reward, 3, 4, 5, 5], "arm": ARMS})
    labels, path = {"y": {1: "None", 5: "Severe", 9: "Refused"}}, tmp_path / f"log.{suffix}"
    if suffix == "dta":
        log.to_stata(path, write_index=False, value_labels=labels)
    else:
        pyreadstat.write_sav(log, str(path), variable_value_labels=labels)

    sums = bt.Curator(1e6, (1, 5), fill=3).release("y ~ arm", path)

    assert sums["total"].tolist() == pytest.approx(expected, abs=1e-3)


def test_release_rejects_event_outside_bounds():
    with pytest.raises(bt.DesignError, match=r"bounds=\(0, 1\)"):
        bt.Curator(1, (1, 5)).release("y ~ arm", {"y": ["a"] * 6, "arm": ARMS}, event="a")


@pytest.mark.parametrize(
    ("options", "rewards", "release_options", "expected"),
    [
        ({}, ["purchased", "left", "left"] * 2, {"event": "purchased"}, [1, 1]),
        ({"bounds": (0, 1)}, [40, -3, 1, 0, 0, 0], {}, [2, 0]),
        ({"fill": 1}, np.ma.masked_equal([9, 0, 9, 0, 0, 1], 9), {}, [2, 1]),
        ({"fill": 1}, np.float32([-99.9, 0, 0, 0, 0, 0]), {"na_values": [-99.9]}, [1, 0]),
    ],
)
def test_release_applies_explicit_options(options, rewards, release_options, expected):
    curator = bt.Curator(1e6, binary=True, **options)
    sums = curator.release("y ~ arm", {"y": rewards, "arm": ARMS}, **release_options)
    assert sums["total"].tolist() == expected


def test_summary_names_bounds_and_fill():
    curator = bt.Curator(1, (0, 50), fill=5)
    sums = curator.release("y ~ arm", {"y": [10, 30] * 300, "arm": ARMS * 100}, rng=0)
    result = bt.compare("total / rows ~ arm", sums, mechanism=curator, assignment="randomized")

    assert "rewards in [0, 50], fill = 5" in result.summary()
    assert result.tidy()["estimate"].item() == pytest.approx(20, abs=1)


@pytest.mark.parametrize("mechanism", [["laplace"], ["curator", "--arm", "arm"]])
def test_privatize_command_rejects_reward_outside_default_bounds(tmp_path, mechanism):
    (raw_path := tmp_path / "raw.csv").write_text("arm,y\na,0.5\nb,47.31\n")
    options = ["--column", "y", "--output", str(tmp_path / "out.csv"), "--epsilon", "1"]
    with pytest.raises(SystemExit, match=r"column 'y', line 3.*--bounds") as caught:
        main(["privatize", str(raw_path), *options, "--mechanism", *mechanism])

    assert "47" not in str(caught.value)
    assert list(tmp_path.iterdir()) == [raw_path]


@pytest.mark.parametrize(
    "labels",
    [{1: "No", 5: "Yes"}, {1: "Low", 2: "Low", 4: "High", 5: "High"}, {1: "0", 2: "1", 5: "4+"}],
)
def test_release_prefers_scale_codes_to_label_text(tmp_path, labels):
    log, path = pd.DataFrame({"y": [1, 2, 3, 4, 5, 5], "arm": ARMS}), tmp_path / "log.sav"
    pyreadstat.write_sav(log, str(path), variable_value_labels={"y": labels})
    sums = bt.Curator(1e6, (1, 5)).release("y ~ arm", path)
    assert sums["total"].tolist() == pytest.approx([9, 11], abs=1e-3)
