"""Real logs, against figures from scipy and statsmodels; data/README.md gives their sources."""

import json
from pathlib import Path

import pytest

import bandittest as bt
from bandittest.cli.app import main

DATA = Path(__file__).parents[1] / "data"
FORCED = (2 / 3, 1 / 6, 1 / 6)


@pytest.fixture(params=["python", "command"])
def randomized(request, capsys):
    """Return a function from a log to its tidy rows, through each interface."""

    def python(path, formula, forced=None):
        mechanism = forced and bt.RandomizedResponse.forced(*forced)
        result = bt.compare(formula, path, assignment="randomized", mechanism=mechanism)
        return result.tidy().to_dict("records")

    def command(path, formula, forced=None):
        privacy = ["--mechanism", "randomized-response", "--forced", *map(str, forced or ())]
        options = ["--assignment", "randomized", "--format", "json", *(privacy if forced else ())]
        main(["test", str(path), formula, *options])
        return json.loads(capsys.readouterr().out)

    return python if request.param == "python" else command


def agrees(row, estimate, pvalue):
    found = row["estimate"], row["pvalue"]
    return found == (pytest.approx(estimate, rel=5e-5), pytest.approx(pvalue, rel=3e-3))


def test_indomethacin(randomized):
    assert agrees(*randomized(DATA / "indo_rct.csv", "outcome ~ rx"), -0.077856, 0.004682)


def test_streptomycin(randomized):
    assert agrees(*randomized(DATA / "strep_tb.csv", "improved ~ arm"), 0.363986, 0.000166)


def test_cookie_cats(randomized, local_data):
    rows = randomized(local_data / "cookie_cats.csv", "retention_7 ~ version")
    assert agrees(*rows, -0.0082013, 0.001554)


def test_forced_responses_in_nigeria(randomized, local_data):
    (row,) = randomized(local_data / "rr_nigeria.csv", "rr.q1 ~ cov.female", FORCED)
    assert agrees(row, -0.12209, 2.41e-5)
    assert row["nobs"] == 2435


def test_hillstrom(randomized, local_data):
    mens, womens = randomized(local_data / "hillstrom.csv", "spend ~ segment")
    assert agrees(mens, 0.769827, 1.164e-7)
    assert agrees(womens, 0.424412, 0.001129)


def test_upworthy(local_data):
    formula, path = "clicks / impressions ~ rank_by_clicks", local_data / "upworthy_counts.csv"
    result = bt.compare(formula, path, by="test_id", assignment="randomized", adjust="fdr_bh")
    assert result.overall[["pvalue", "pvalue_adjusted"]].lt(0.05).sum().tolist() == [2203, 1711]


@pytest.mark.parametrize(
    ("mechanism", "per_arm"),
    [(None, 35_349), (bt.RandomizedResponse(1), 250_221), (bt.Laplace(1, fold=False), 502_116)],
)
def test_the_sizes_that_cookie_cats_needs(mechanism, per_arm):
    test = bt.SequentialTwoArmTest(assignment="randomized", mechanism=mechanism)
    plan = bt.solve_power(test, baseline=0.1902013, effect=-0.0082013)
    assert plan.per_arm == (pytest.approx(per_arm, rel=1e-4),) * 2
