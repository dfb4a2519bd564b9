import json

import pytest

import bandittest as bt
from bandittest.cli.app import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(*words):
        main([str(word) for word in words])
        return capsys.readouterr().out

    return call


def test_a_trial_runs_from_start_to_export(run, tmp_path):
    design = ["--assignment", "Blocks(3)", "--n", 12]
    assert "0 of 12" in run("trial", "start", "t.db", "--arms", "old", "a", "b", *design)
    arms = [run("trial", "assign", "t.db", unit, "--stratum", "x") for unit in range(12)]
    assert arms.count("old\n") == 4
    assert bt.Trial.load("t.db").assign(7) == arms[7].strip()
    for unit in range(2, 12):
        run("trial", "observe", "t.db", unit - 5.5, "--unit", unit)
    run("trial", "close", "t.db", 0)
    counts = json.loads(run("trial", "status", "t.db", "--format", "json"))
    assert counts == {"enrolled": 12, "waiting": 1, "analysed": 1, "done": False}
    assert len(json.loads(run("trial", "export", "t.db", "--units", "--format", "json"))) == 12
    assert run("trial", "close", "t.db", "--after", "0s", "--value", 0) == "Units closed: 1.\n"
    (tmp_path / "log.csv").write_text(run("trial", "export", "t.db"))
    columns = ["--control", "old", "--time", "time", "--format", "csv"]
    tested = run("test", "log.csv", "reward ~ arm | stratum", *design, *columns)
    assert run("trial", "status", "t.db", "--result", "--format", "csv") == tested


def test_a_step_on_a_saved_file_is_refused(run):
    bt.SequentialTwoArmTest().start().save("t.json")
    assert "running" in run("trial", "status", "t.json")
    with pytest.raises(SystemExit, match="not a store"):
        run("trial", "assign", "t.json", "ann")
