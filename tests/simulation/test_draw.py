import numpy as np
import pytest
from scipy import stats

import bandittest as bt
from bandittest.core.scale import Scale
from bandittest.policies.assigner import follow
from bandittest.policies.strategy import Position, Strategy, advance, wants_left
from bandittest.privacy.noise import draw_report
from bandittest.simulation.draw import draw_log, empty_rows
from bandittest.simulation.rewards import bernoulli, beta, draw_reward, normal

UNIT = Scale(bounded=True)
NOISY = bt.Laplace(1).scale


def draw(policy, rewards, n, scale=UNIT, propensities=False):
    assigner = policy.start(len(rewards.means), scale)
    return draw_log(assigner, rewards, scale, empty_rows(n, propensities), np.random.default_rng(5))


@pytest.mark.parametrize("scale", [UNIT, NOISY])
@pytest.mark.parametrize("means", [(0.4, 0.6), (0.4, 0.6, 0.5)])
@pytest.mark.parametrize(
    "policy",
    [bt.Uniform(), bt.EpsilonGreedy(), bt.Thompson(), bt.Thompson(0.1, 7), bt.PlayTheWinner()],
)
def test_compiled_logs_are_those_of_a_live_trial(policy, means, scale):
    rewards, rng = bernoulli(means), np.random.default_rng(5)
    rows, live = draw(policy, rewards, 200, scale), policy.start(len(means), scale)
    for arm, report in zip(rows.arm.tolist(), rows.report, strict=True):
        assert live.choose(rng) == arm
        assert draw_report(scale, draw_reward(rewards, arm, 0, rng), rng) == pytest.approx(report)
        live.observe(arm, report)
    assert rows.batch.tolist() == [row // policy.batch_size for row in range(200)]


@pytest.mark.parametrize("left", [0, 1])
def test_the_strategy_is_followed_with_either_arm_as_its_left(left):
    strategy, rewards = Strategy(300, 0.7, 0.3, 2, 2.25, 2, 2.25), bernoulli([0.5, 0.5])
    rows = draw_log(
        follow(strategy, left), rewards, NOISY, empty_rows(300), np.random.default_rng(0)
    )
    position = Position()
    for arm, report in zip(rows.arm, rows.report, strict=True):
        assert wants_left(position) == (arm == left)
        position = advance(strategy, position, arm == left, report)


@pytest.mark.parametrize("scale", [UNIT, NOISY])
@pytest.mark.parametrize("arms", [2, 4])
def test_propensities_are_those_of_the_chosen_arm(arms, scale):
    policy = bt.Thompson(uniform=0.2, batch_size=50)
    rows = draw(policy, bernoulli(np.linspace(0.4, 0.6, arms)), 20_000, scale, propensities=True)
    assert np.all(rows.propensity[:50] == pytest.approx(1 / arms, abs=1e-9))
    assert np.bincount(rows.arm, 1 / rows.propensity) / 20_000 == pytest.approx(1, abs=0.1)


def test_a_users_rule_draws_the_same_logs_as_its_built_in_twin_run_after_run():
    class Urn(bt.Policy):
        def probabilities(self, history):
            rows = zip(history.arms, history.reports, strict=True)
            share = (1 + sum(arm == report for arm, report in rows)) / (2 + len(history.arms))
            return 1 - share, share

    rewards, logs = bernoulli([0.3, 0.8]), []
    for policy in (Urn(), bt.PlayTheWinner()):
        assigner, rows, rng = policy.start(2, UNIT), empty_rows(60, True), np.random.default_rng(1)
        logs.append([np.array(draw_log(assigner, rewards, UNIT, rows, rng)) for _ in range(3)])
    assert np.array(logs[0]) == pytest.approx(np.array(logs[1]))


@pytest.mark.parametrize(
    ("rewards", "law"),
    [
        (beta([0.5, 0.2], stats.beta(2, 8).std()), stats.beta(2, 8)),
        (normal([0, -3], 2), stats.norm(-3, 2)),
    ],
)
def test_rewards_follow_their_law(rewards, law):
    rows = draw(bt.Uniform(), rewards, 20_000)
    assert stats.kstest(rows.report[rows.arm == 1], law.cdf).pvalue > 1e-3


@pytest.mark.parametrize(
    "rewards",
    [bernoulli([0.2, 0.2], 0.4), beta([0.2, 0.2], 0.1, 0.4), normal([0.2, 0.2], 0.3, 0.4)],
)
def test_the_baseline_drifts_from_the_first_row_to_the_last(rewards):
    report = draw(bt.Uniform(), rewards, 100_000).report
    assert np.polyfit(np.linspace(0, 1, 100_000), report, 1) == pytest.approx([0.4, 0.2], abs=0.02)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: bernoulli([0.5, 1.2]), "within"),
        (lambda: bernoulli([0.5, 0.9], drift=0.2), "within"),
        (lambda: bernoulli(0.5), "means"),
        (lambda: beta([0.5, 0.1], 0.4), "sd below 0.3 "),
        (lambda: normal([0, np.nan], 1), "finite"),
        (lambda: normal([0, 1], 0), "sd"),
    ],
)
def test_impossible_laws_are_refused(make, message):
    with pytest.raises(bt.InputError, match=message):
        make()
