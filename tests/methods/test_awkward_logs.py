"""Quick forms of the simulations of errors and power; each bound allows for the few runs."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import StratifiedTable

import bandittest as bt
from tests.simulated import awkward
from tests.simulated.awkward import DRIFT, POWER, RANDOMIZED, STATISTIC, Row
from tests.simulated.crossed import Crossed

Test = bt.SequentialTwoArmTest
EQUAL = {name: row for name, row in (DRIFT | STATISTIC).items() if name[:2] not in ("D6", "S3")}


def quickly(row):
    row = row._replace(looks=min(row.looks, 3))
    runs = min(2_000_000 // row.rows, 400)
    return *row.measure(runs), 2.5 * (0.05 / runs) ** 0.5


@pytest.mark.parametrize("name", EQUAL)
def test_equal_arms_are_answered_and_rarely_rejected(name):
    _, ours, refused, error = quickly(EQUAL[name])
    assert ours <= 0.05 + error
    assert refused <= 0.01


def test_the_totals_of_a_drifting_bandit_are_refused():
    theirs, ours, refused, _ = quickly(DRIFT["D6. Thompson sampling under drift; totals only"])
    assert ours < 0.05 < 0.6 < theirs
    assert refused > 0.9


@pytest.mark.parametrize("period", [750, 300, 107])
@pytest.mark.parametrize("phase", [0, 0.25])
def test_shares_and_a_baseline_that_cycle_together_are_answered(period, phase):
    _, ours, refused, error = quickly(awkward.cycles(period, phase, 10_000))
    assert ours <= 0.05 + error
    assert refused <= 0.05


def test_a_cycle_too_fast_to_cancel_is_refused():
    assert quickly(awkward.cycles(40, 0.25, 20_000))[2] > 0.9


@pytest.mark.parametrize(
    ("name", "power"),
    [
        ("W2. With one stray row on a 15th", 0.77),
        ("W3. Thompson sampling in batches of 10", 0.62),
        ("W4. Thompson sampling, by default", 0.82),
    ],
)
def test_rows_are_not_wasted(name, power):
    _, ours, _, error = quickly(POWER[name])
    assert ours >= power - 2 * error


@pytest.mark.parametrize("lift", [0, 0.5])
@pytest.mark.parametrize(
    ("kind", "looks"),
    [
        (("randomized", "covariate", "skewed"), "planned"),
        (("randomized, 4 to 1", "none", "rare"), "named"),
        (("batches", "clusters", "binary"), "named"),
        (("propensities", "none", "privatised"), "named"),
        (("nothing", "none", "binary"), "planned"),
    ],
)
def test_errors_over_all_looks(kind, looks, lift):
    trials = Crossed(*kind, 200, lift)
    wrong, refused = trials.errors(trials.logs(300, np.random.default_rng(0)), looks)
    assert wrong <= 0.08
    assert refused <= 0.01


@pytest.mark.parametrize(
    ("test", "most", "mean", "under_null"),
    [
        (Test(**RANDOMIZED, looks="any", n=2), 3030, 2200, 3030),
        (Test(**RANDOMIZED, looks=bt.Looks("any", futility=True)), 3030, 2200, 2150),
        (Test(n=2), 3200, 2400, 3200),
        (Test(), 5000, 3200, 5000),
    ],
)
def test_the_rows_that_a_plan_needs(test, most, mean, under_null):
    plan = bt.solve_power(test, 0.3, 0.05)
    assert np.less_equal(
        [plan.n, plan.expected_n, plan.expected_n_null], [most, mean, under_null]
    ).all()
    found = bt.simulate(plan.test, (0.3, 0.35), plan.n, runs=1000, rng=0, n_jobs=1)
    assert found.rejection_rate == pytest.approx(0.8, abs=0.035)


def test_a_covariate_that_explains_half_the_variance_halves_the_rows():
    n = bt.solve_power(Test(**RANDOMIZED, looks="any", n=2), effect=0.1, sd=1).n // 2
    row = Row(
        awkward.half_explained, n, 2, "reward ~ arm + x", RANDOMIZED | {"looks": "any", "n": n}
    )
    assert row.measure(600)[1] == pytest.approx(0.8, abs=0.045)


def test_strata_give_nearly_cochran_mantel_and_haenszels_test():
    log = pd.read_csv("data/indo_rct.csv")
    cells = log.groupby(["rx", "outcome", "site"]).size().unstack(fill_value=0)
    peer = StratifiedTable(cells.to_numpy().reshape(2, 2, -1)).test_null_odds()
    assert Test(**RANDOMIZED).fit("outcome ~ rx | site", log).pvalue == pytest.approx(
        peer.pvalue, rel=0.1
    )


def test_batches_say_which_average_they_test():
    draw = awkward.scheduled(
        lambda row: np.where(row < 2000, 0.5, 0.9),
        awkward.steady(0.3),
        lambda row: np.where(row < 2000, 0.05, -0.05),
        batch=lambda row: row // 500,
    )
    log = {name: np.ravel(x) for name, x in draw(1, 4000, np.random.default_rng(0)).items()}
    summary = " ".join(Test().fit("reward ~ arm | batch", log).summary().split())
    assert "tests its average with each batch weighted by" in summary


def test_an_arms_interval_rests_on_its_own_rows():
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"arm": rng.integers(2, size=20_000), "y": rng.exponential(size=20_000)})
    log.loc[log["arm"].idxmin(), "y"] = 5000
    own = stats.ttest_1samp(log.query("arm == 1")["y"], 0).confidence_interval()
    assert bt.compare("y ~ arm", log, **RANDOMIZED).arms.loc[
        1, ["low", "high"]
    ].tolist() == pytest.approx(own)


def test_one_log_has_one_interval_whatever_the_margin():
    counts = {"arm": [0, 1], "s": [69, 83], "n": [76, 88]}
    results = [Test(**RANDOMIZED, margin=m).fit("s / n ~ arm", counts) for m in (0, -0.1, 0.1, 0.3)]
    assert len({result.confidence_interval() for result in results}) == 1
    assert all(("z =" in x.summary()) == (x.method == "score") for x in results)
