import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import special

import bandittest as bt
from tests.simulated.adaptive import Design, tenth_uniform, uniform_noise
from tests.simulated.rates import rejections

FORMULA = "reward ~ arm | batch"


def drop_the_loser(best, rows):
    return np.where(best.max(axis=1, keepdims=True) > special.ndtr(3), best > 0.5, 0.5)


def test_odisha(local_data):
    result = bt.compare("outcome ~ treatment | date", local_data / "pad_odisha.csv", control=1)
    second = result.tidy().iloc[0]
    assert second["estimate"] == pytest.approx(0.04358, abs=5e-6)
    assert second["estimate"] / second["statistic"] == pytest.approx(0.01549, abs=5e-6)
    assert second["pvalue"] == pytest.approx(0.0049, abs=5e-5)
    assert not result.notes


def test_ballot_counts_match_their_rows(local_data):
    counts = pd.read_csv(local_data / "ocg_ballot_counts.csv").query("topic == 'Right-to-work'")
    rows = counts.loc[counts.index.repeat(counts["trials"])]
    rows["reward"] = rows.groupby(level=0).cumcount() < rows["successes"]
    result = bt.compare("successes / trials ~ arm | batch", counts)
    pd.testing.assert_frame_equal(result.tidy(), bt.compare(FORMULA, rows).tidy())


def test_it_is_the_published_statistic_when_batches_are_full():
    log = Design((0.3, 0.3, 0.31), 5, 3000, lambda best, rows: 0.5 * best + 0.5 / 3).log()
    cells = log.groupby(["batch", "arm"])["reward"]
    mean, rows = cells.mean().unstack(), cells.size().unstack()
    stderr = np.sqrt(log.groupby("batch")["reward"].var(ddof=0) * (1 / rows[0] + 1 / rows[1]))
    difference = mean[1] - mean[0]
    first = bt.compare(FORMULA, log).tidy().iloc[0]
    assert first["estimate"] == pytest.approx(np.average(difference, weights=1 / stderr))
    assert first["statistic"] == pytest.approx((difference / stderr).sum() / 5**0.5, rel=0.01)


def test_a_batch_without_an_arm_is_made_up_for_by_the_next():
    log = Design((4, 4.1), 6, 200, lambda best, rows: 0.4 + best / 5, report=uniform_noise).log()
    log = log.query("batch != 3 or arm == 1")
    cells = log.groupby(["batch", "arm"])["reward"]
    mean, rows = cells.mean().unstack().drop(3), cells.size().unstack().drop(3)
    since = log.groupby("batch").size().cumsum().drop(3).diff().fillna(200)
    weight = np.sqrt(since / (1 / rows[0] + 1 / rows[1]))
    result = bt.SequentialTwoArmTest().fit(FORMULA, log)
    assert result.estimate == pytest.approx(np.average(mean[1] - mean[0], weights=weight))


def test_strata_give_the_fixed_effects_estimate():
    log = Design((0.4, 0.5), 6, 200, tenth_uniform).log().query("batch != 3 or arm == 1")
    fit = smf.ols("reward ~ arm + C(batch)", log).fit(cov_type="HC2")
    result = bt.SequentialTwoArmTest(assignment="randomized").fit(FORMULA, log)
    assert result.estimate == pytest.approx(fit.params["arm"])
    assert result.statistic == pytest.approx(fit.tvalues["arm"], rel=0.05)


def test_a_shift_of_whole_batches_changes_nothing():
    log = Design((0.4, 0.5), 6, 200, tenth_uniform).log().eval("reward = 3 * reward")
    shifted = log.eval("reward = reward + 10 * batch ** 2")
    pd.testing.assert_frame_equal(
        bt.compare(FORMULA, log).tidy(), bt.compare(FORMULA, shifted).tidy()
    )


def test_an_arm_that_never_meets_the_control_does_not_stop_the_rest():
    log = Design((0.2, 0.6), 4, 200, tenth_uniform).log()
    late = pd.DataFrame({"arm": 2, "batch": 9, "reward": [0, 1, 1]})
    tidy = bt.compare(FORMULA, pd.concat([log, late])).tidy()
    assert tidy["pvalue"].tolist() == [pytest.approx(0, abs=0.01), 1]


def test_batches_of_one_arm_are_refused():
    log = {"arm": [0, 1, 0, 1], "batch": [1, 2, 3, 4], "reward": [0, 1, 1, 0]}
    with pytest.raises(bt.DesignError, match=r"No batch of 'batch'.*propensity="):
        bt.compare(FORMULA, log)


def test_shares_that_move_within_a_batch_are_refused():
    log = Design((0.3, 0.5), 100, 10).log().drop(columns="p").assign(time=np.arange(1000))
    bt.compare(FORMULA, log, time="time")
    with pytest.raises(bt.DesignError, match="not fixed within a batch"):
        bt.compare(FORMULA, log.eval("batch = batch // 50"), time="time")


def test_rows_of_one_time_may_be_sorted_by_arm():
    log = Design((0.3, 0.3), 5, 200).log().eval("day = batch")
    timed = bt.compare(FORMULA, log.sort_values("arm"), time="day")
    pd.testing.assert_frame_equal(timed.tidy(), bt.compare(FORMULA, log).tidy())


@pytest.mark.parametrize(
    "design",
    [
        Design((0.5, 0.5), 10, 100),
        Design((0.25, 0.25), 10, 100, tenth_uniform, drift=0.3),
        Design((0.02, 0.04), 5, 300, tenth_uniform),
        Design((0.5, 0.5), 10, 100, drop_the_loser),
        # The busiest arm varies far less than the two under test.
        Design((0.5, 0.5, 0.97), 3, 900, lambda best, rows: 0.7 * best + 0.1),
    ],
    ids=["pure Thompson", "drift", "rare with a margin", "elimination", "unlike variances"],
)
def test_error_rates(design):
    logs, margin = design.logs(1000, np.random.default_rng(1)), design.means[1] - design.means[0]
    assert 0.02 < rejections(FORMULA, logs, margin).xs(1, level="arm").mean().max() < 0.065
