"""Files written by a released version open with all their content and continue identically."""

import json
import shutil
from pathlib import Path

import pytest

import bandittest as bt
from tests.stored_formats import scenarios

FIXTURE_DIRECTORY = Path(__file__).with_name("c6376d3")
EXPECTED = json.loads((FIXTURE_DIRECTORY / "expected.json").read_text())


@pytest.fixture(params=["db", "json"])
def load_trial(request, tmp_path):
    def load_copy(name):
        fixture_path = FIXTURE_DIRECTORY / f"trial_{name}.{request.param}"
        return bt.Trial.load(shutil.copy(fixture_path, tmp_path))

    return load_copy


def assert_columns_equal(actual, expected, tolerance=1e-9):
    for name, values in expected.items():
        assert actual[name] == pytest.approx(values, abs=tolerance), name


@pytest.mark.parametrize("name", EXPECTED["trials"])
def test_load_restores_trial_content(load_trial, name):
    trial, expected = load_trial(name), EXPECTED["trials"][name]

    enrolled, waiting, analyzed, is_done = expected["status"]
    # Under a curator, every unit of an unreleased batch counts as waiting.
    waiting = enrolled - analyzed if name == "curator" else waiting
    assert trial.status == (enrolled, waiting, analyzed, is_done)
    assert_columns_equal(scenarios.convert_table(trial.units), expected["units"])
    assert_columns_equal(scenarios.convert_table(trial.log), expected["log"])


@pytest.mark.parametrize("name", scenarios.TRIALS)
def test_loaded_trial_reproduces_arms_and_result(load_trial, name):
    (design, mode), expected = scenarios.TRIALS[name], EXPECTED["trials"][name]["continued"]
    trial = load_trial(name)

    actual = scenarios.finish_trial(trial, mode)

    assert trial.design == design
    assert (actual["arms"], actual["status"]) == (expected["arms"], expected["status"])
    # The noise of a non-binary curator is about 1e-6, and cannot be seeded in a live trial.
    tolerance = 1e-4 if name == "curator_amounts" else 1e-9
    assert_columns_equal(actual["result"], expected["result"], tolerance)


def test_loaded_trial_with_stated_value_accepts_reports(load_trial):
    trial = load_trial("stated")

    trial.observe(-0.4, unit=3)

    assert trial.log["status"].tolist() == ["reported", "stated", "missing", "reported"]


def test_loaded_halted_trial_rejects_new_units(load_trial):
    with pytest.raises(bt.DesignError, match="halted"):
        load_trial("halted").assign("new unit")


@pytest.mark.parametrize("name", scenarios.SEARCHES)
def test_loaded_search_reproduces_requests_and_result(tmp_path, name):
    expected = EXPECTED["searches"][name]
    search = bt.BestArmSearch.load(shutil.copy(FIXTURE_DIRECTORY / f"search_{name}.db", tmp_path))

    search.observe("low", 0, key="first call")

    assert (search.requests(), search.result().pulls) == (expected["requests"], expected["pulls"])
    assert_columns_equal(scenarios.finish_search(search), expected["continued"])
