import itertools
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bandittest as bt
from bandittest.core.scale import Scale
from bandittest.methods.rerandomization import method as rerandomization
from bandittest.policies.state import CHANCE
from bandittest.policies.steps import record, refresh
from bandittest.simulation.draw import draw_log, empty_rows
from bandittest.simulation.rewards import bernoulli, normal

BINARY = Scale(bounded=True, levels=2)
ECMO = Path(__file__).parents[2] / "data" / "ecmo_michigan.csv"


class Urn(bt.Policy):
    def probabilities(self, history):
        balls = 1 + history.sums + (history.rows - history.sums)[::-1]
        return balls / balls.sum()


def simulated(policy, rewards, n, rng=0, scale=BINARY):
    assigner = policy.start(len(rewards.means), scale)
    rows = draw_log(assigner, rewards, scale, empty_rows(n), np.random.default_rng(rng))
    return pd.DataFrame({"arm": rows.arm, "y": rows.report, "batch": rows.batch})


def fit(policy, data, formula="y ~ arm", alternative=None, runs=199):
    test = bt.SequentialTwoArmTest(assignment=policy, alternative=alternative)
    return test.fit(formula, data, runs=runs, rng=0)


@pytest.mark.parametrize(
    ("policy", "alternative", "expected"),
    [
        (bt.PlayTheWinner(), "greater", 2 / 39),
        (bt.PlayTheWinner(), "two-sided", 4 / 39),
        (bt.PlayTheWinner(), "less", 77 / 78),
        (Urn(), "greater", 2 / 39),
    ],
)
def test_ecmo_is_exact(policy, alternative, expected):
    test = bt.SequentialTwoArmTest(assignment=policy, alternative=alternative)
    result = test.fit("survived ~ arm", ECMO, control="CMT")
    assert (result.method, result.pvalue) == ("rerandomization", pytest.approx(expected))
    assert "is exact" in result.summary()


def test_random_runs_agree_with_enumeration(monkeypatch):
    data = simulated(bt.Thompson(0.2, 2), bernoulli([0.2, 0.8]), 12, rng=3)
    exact = fit(bt.Thompson(0.2, 2), data, alternative="greater").pvalue
    monkeypatch.setattr(rerandomization, "MAX_PATHS", 1)
    result = fit(bt.Thompson(0.2, 2), data, alternative="greater", runs=100_000)
    assert 0.01 < exact < 0.5
    assert result.pvalue == pytest.approx(exact, abs=0.004)
    assert "100,000 re-runs; its Monte Carlo error is" in result.summary()


@pytest.mark.parametrize(("shift", "unit"), [(0, 1), (0, 0.1), (1e9, 0.5), (0, 1e-12)])
def test_ties_count_in_any_units(shift, unit):
    arm, y = np.array([0, 1, 0, 1, 1, 0, 0, 1]), np.array([1, 3, 2, 2, 3, 1, 3, 7])

    def z_squared(mask):  # up to a constant, and in whole numbers so that ties are exact
        size = mask.sum()
        return (8 * y[mask].sum() - size * y.sum()) ** 2, size * (8 - size)

    top, bottom = z_squared(arm == 1)
    others = [z_squared(np.array(mask)) for mask in itertools.product([False, True], repeat=8)]
    expected = np.mean([a * bottom >= top * b for a, b in others])
    assert fit(bt.Uniform(), {"arm": arm, "y": shift + unit * y}).pvalue == pytest.approx(expected)


def test_huge_counts_take_the_binomial_route_and_match_the_chi_square_test():
    counts = {"arm": [0, 1, 2], "wins": [10_000_000, 20_008_000, 9_995_000]}
    counts["rows"] = [50_003_000, 100_000_000, 49_997_000]
    rule = bt.Uniform([1, 2, 1])
    overall = bt.compare("wins / rows ~ arm", counts, assignment=rule, runs=40_000, rng=0).overall
    expected = stats.chi2_contingency([counts["wins"], np.subtract(counts["rows"], counts["wins"])])
    assert overall.statistic == pytest.approx(expected.statistic)
    assert overall.pvalue == pytest.approx(expected.pvalue, abs=0.005)


def test_counts_rows_and_merged_batches_give_one_answer(monkeypatch):
    policy = bt.Thompson(0.1, 40)
    data = simulated(policy, bernoulli([0.4, 0.55]), 200, rng=1)
    counts = data.groupby(["arm", "batch"]).y.agg(["sum", "size"]).reset_index()
    merged = fit(policy, data, runs=20_000).pvalue
    assert 0.01 < merged < 0.9
    assert fit(bt.Thompson(0.1), data[::-1], "y ~ arm | batch", runs=20_000).pvalue == merged
    assert fit(policy, counts, "sum / size ~ arm | batch", runs=20_000).pvalue == merged
    monkeypatch.setattr("bandittest.methods.rerandomization.lines.LARGE_BATCH", 1000)
    assert fit(policy, data, runs=20_000).pvalue == pytest.approx(merged, abs=0.015)


@pytest.mark.parametrize(
    ("policy", "rewards", "mechanism"),
    [
        (bt.Thompson(), bernoulli([0.5, 0.5]), None),
        (bt.Thompson(0.1, 40), bernoulli([0.2] * 3, drift=0.5), None),
        (bt.EpsilonGreedy(), bernoulli([0.3, 0.3]), bt.Laplace(1)),
    ],
)
def test_p_values_are_uniform_under_the_null(policy, rewards, mechanism):
    rng, scale = np.random.default_rng(0), mechanism.scale if mechanism else BINARY
    logs = pd.concat(simulated(policy, rewards, 120, rng, scale).assign(run=i) for i in range(600))
    options = {"assignment": policy, "runs": 19, "rng": rng}
    pvalues = bt.compare("y ~ arm", logs, by="run", **options).overall["pvalue"]
    assert len(pvalues) > 590
    assert np.mean(np.array(pvalues) <= 0.05) < 0.07
    assert np.mean(pvalues) == pytest.approx(21 / 40, abs=0.04)


@pytest.mark.parametrize(("alternative", "pvalue"), [("greater", 1 / 200), ("less", 1)])
def test_a_clear_effect_is_found_on_its_own_side(alternative, pvalue):
    data = simulated(bt.Thompson(0.2), normal([10, 12], 2), 300, scale=Scale())
    result = fit(bt.Thompson(0.2), data, alternative=alternative)
    assert result.pvalue == pvalue
    assert pickle.loads(pickle.dumps(result)).summary() == result.summary()


def test_a_third_arms_effect_is_not_credited_to_the_second():
    data = simulated(bt.Thompson(0.3), bernoulli([0.3, 0.3, 0.7]), 1500)
    result = bt.compare("y ~ arm", data, assignment=bt.Thompson(0.3), runs=199, rng=0)
    assert result.overall.pvalue == 1 / 200
    betting = bt.compare("y ~ arm", data, method="betting").tidy()
    pd.testing.assert_frame_equal(result.tidy(), betting.replace("continue", "not rejected"))


def test_drift_leaves_the_p_value_but_withholds_the_interval():
    data = simulated(bt.Thompson(), bernoulli([0.1, 0.1], drift=0.8), 3000)
    result = fit(bt.Thompson(), data)
    assert abs(result.estimate) > 0.15
    assert result.pvalue > 0.05
    assert tuple(result.confidence_interval()) == (-np.inf, np.inf)


def test_a_rule_without_chance_gets_the_betting_test():
    rule = bt.ResponsibleBandit((0.2, 0.8), 0.4, 200)
    result = fit(rule, simulated(rule, bernoulli([0.2, 0.8]), 200))
    assert (result.method, result.reject) == ("betting", True)


@pytest.mark.parametrize(
    ("made_by", "stated", "change", "message"),
    [
        (bt.Uniform(), bt.EpsilonGreedy(0), None, "would never have chosen"),
        (bt.Thompson(), bt.Uniform(), None, "rows where its probabilities add up to 500"),
        (bt.Thompson(0.2), bt.Thompson(), None, "explores more"),
        (bt.Thompson(), bt.Thompson(0.3), None, "explores less|probabilities add up"),
        (bt.PlayTheWinner(), bt.PlayTheWinner(), "arm", "as if sorted"),
        (bt.Thompson(), bt.Thompson(), "y", "sorted by y"),
    ],
)
def test_a_log_that_the_rule_did_not_make_is_refused(made_by, stated, change, message):
    data = simulated(made_by, bernoulli([0.4, 0.6]), 1000).drop(columns="batch")
    with pytest.raises(bt.DesignError, match=f"({message}).*anytime test needs no rule"):
        fit(stated, data.sort_values(change, kind="stable") if change else data)


def test_order_is_immaterial_under_fixed_shares():
    data = simulated(bt.Uniform(), bernoulli([0.4, 0.5]), 300)
    assert (
        fit(bt.Uniform(), data.sort_values(["arm", "y"])).pvalue == fit(bt.Uniform(), data).pvalue
    )


def test_batches_that_cannot_be_found_are_asked_for():
    data = simulated(bt.Thompson(0.1, 10), bernoulli([0.5, 0.5]), 100)
    data.loc[3, "y"] = np.nan
    with pytest.raises(bt.DesignError, match=r"missing values.*y ~ arm \| batch"):
        fit(bt.Thompson(0.1, 10), data)
    assert fit(bt.Thompson(0.1, 10), data, "y ~ arm | batch").nobs == 99
    with pytest.raises(bt.DesignError, match="no order"):
        fit(bt.Thompson(), {"arm": [0, 1], "s": [3, 9], "n": [8, 12]}, "s / n ~ arm")


@pytest.mark.parametrize(("policy", "most"), [(bt.PlayTheWinner(), 2_500_000), (Urn(), 25_000)])
def test_too_much_work_is_refused_before_it_starts(policy, most):
    data = simulated(bt.PlayTheWinner(), bernoulli([0.5, 0.5]), 2000)
    with pytest.raises(bt.InputError, match=f"runs={most} or fewer"):
        fit(policy, data, runs=most + 1)


@pytest.fixture
def ballot(local_data):
    return pd.read_csv(local_data / "ocg_ballot_counts.csv").query("topic == 'Right-to-work'")


def test_the_ballot_log_needs_its_uniform_share(ballot):
    formula = "successes / trials ~ arm | batch"
    result = bt.compare(formula, ballot, assignment=bt.Thompson(uniform=0.1), runs=1999, rng=0)
    assert result.overall.pvalue <= 0.005
    with pytest.raises(bt.DesignError, match="explores more"):
        bt.compare(formula, ballot, assignment=bt.Thompson())


@pytest.mark.parametrize(("uniform", "expected", "error"), [(0, 0.199, 0.03), (0.1, 0.005, 0.004)])
def test_the_rule_reproduces_the_ballots_weighted_f_test(ballot, uniform, expected, error):
    """Offer-Westort, Coppock and Green (2021) report 0.199, from a weighted F."""
    wins, rows, chances = (
        ballot.pivot(index="batch", columns="arm", values=column).to_numpy(float)
        for column in ("successes", "trials", "assign_prob")
    )

    def explained(wins, rows, chances):  # rises with F
        wins, rows = (np.sum(x / np.maximum(chances, 1e-99), axis=0) for x in (wins, rows))
        mean = wins.sum() / rows.sum()
        between = np.sum((wins - rows * mean) ** 2 / np.maximum(rows, 1e-99))
        return between / (rows.sum() * mean * (1 - mean))

    def rerun(rng):
        assigner, batches = bt.Thompson(uniform).start(8, BINARY).exact(), []
        for won, size in zip(wins.sum(axis=1), rows.sum(axis=1), strict=True):
            assigner.fastest(refresh)(*assigner)
            chance = assigner.state[CHANCE, :8].copy()
            drawn = rng.multinomial([int(size - won), int(won)], chance)
            for report, arm in zip(*np.nonzero(drawn), strict=True):
                record(assigner.rule, assigner.state.data, arm, report, float(drawn[report, arm]))
            batches.append((drawn[1], drawn.sum(axis=0), chance))
        return explained(*np.transpose(batches, (1, 0, 2)))

    rng = np.random.default_rng(0)
    null = np.array([rerun(rng) for _ in range(1500)])
    assert np.mean(null >= explained(wins, rows, chances)) == pytest.approx(expected, abs=error)
