import json

import pytest

import bandittest as bt
from bandittest.cli.app import main

FORMULA = "reward ~ arm"
TEST = bt.SequentialTwoArmTest(assignment="randomized", looks=bt.Looks(4, futility=True), n=1000)
DESIGN = "--assignment randomized --looks 4 --futility --n 1000"


@pytest.fixture
def path(tmp_path):
    log = bt.simulate_log(TEST, (0.3, 0.45), rng=0)[:750]
    log[["arm", "reward"]].to_csv(tmp_path / "log.csv", index=False)
    return str(tmp_path / "log.csv")


@pytest.fixture
def rows(capsys):
    def run(*arguments):
        main([*arguments, "--format", "json"])
        return json.loads(capsys.readouterr().out)

    return run


def test_the_tables_are_pythons(rows, path):
    result, line = TEST.fit(FORMULA, path, looked=[260, 510]), f"{DESIGN} --looked 260 510 --table"
    history, boundaries, (final,) = (
        rows("test", path, FORMULA, *line.split(), name)
        for name in ("history", "boundaries", "final")
    )
    for column in ("time", "pvalue", "efficacy", "decision"):
        assert [row[column] for row in history] == result.history()[column].tolist()
    assert [row["z_efficacy"] for row in boundaries] == TEST.boundaries()["z_efficacy"].tolist()
    assert final == {"arm": "treatment"} | result.final._asdict()


@pytest.mark.parametrize(
    ("options", "looks"),
    [
        ("--looks any", "any"),
        ("--looks any --futility", bt.Looks("any", futility=True)),
        ("--looks 0.3 0.75 1 --spending pocock", bt.Looks([0.3, 0.75, 1], "pocock")),
    ],
)
def test_the_looks_are_pythons(rows, path, options, looks):
    (row,) = rows("test", path, FORMULA, "--n", "1000", *options.split())
    assert row["pvalue"] == bt.SequentialTwoArmTest(looks=looks, n=1000).fit(FORMULA, path).pvalue


def test_a_plan_and_a_simulation_take_the_looks(rows):
    (plan,) = rows(*f"power --baseline 0.3 --effect 0.1 {DESIGN}".split())
    assert plan["expected_n"] == bt.solve_power(TEST, 0.3, 0.1, power=None).expected_n
    (found,) = rows(*f"simulate --means 0.3 0.4 --runs 100 --rng 0 {DESIGN}".split())
    assert found["mean_rows"] == bt.simulate(TEST, (0.3, 0.4), runs=100, rng=0).mean_rows


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--futility", "needs --looks"),
        ("--looks 4", "n="),
        ("--looks daily", "--looks takes"),
        ("--alpha 1e-12 --table final --format csv", "has not stopped"),
    ],
)
def test_a_mistake_is_explained(options, message, path, capsys):
    with pytest.raises(SystemExit) as stop:
        main(["test", path, FORMULA, *options.split()])
    assert message in f"{stop.value} {capsys.readouterr().err}"
