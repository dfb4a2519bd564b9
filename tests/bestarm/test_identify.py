import contextlib
import itertools
import math
import traceback
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bandittest as bt
from bandittest.api import best_arm_search

ALGORITHMS = [("mixture", 1.0), ("adap-tt", 1.0), ("dp-se", 1.0), ("ttucb", math.inf)]


class Arms:
    def __init__(self, means, seed=0):
        self.means, self.rng, self.counts = means, np.random.default_rng(seed), Counter()

    def __call__(self, arm, size):
        assert type(size) is int
        assert size > 0
        self.counts[arm] += size
        return self.rng.random(size) < self.means[arm]


@pytest.mark.parametrize(("algorithm", "epsilon"), ALGORITHMS)
def test_the_best_label_is_found_and_every_pull_counted(algorithm, epsilon):
    arms = Arms({"old": 0.3, "new": 0.8, "none": 0.1})
    result = bt.identify_best_arm(arms, arms.means, epsilon, algorithm=algorithm, rng=1)
    assert (result.best, result.pulls) == ("new", arms.counts.total())
    assert dict(zip(result.arms, result.arm_pulls, strict=True)) == arms.counts
    assert result.tidy()["best"].tolist() == [False, True, False]
    assert "best arm: new" in result.summary()


@pytest.mark.parametrize(("algorithm", "epsilon"), ALGORITHMS)
@pytest.mark.parametrize("limit", [2, 3, 3000])
def test_a_tie_ends_undecided_within_the_limit(algorithm, epsilon, limit):
    arms = Arms([0.5, 0.5])
    result = bt.identify_best_arm(arms, 2, epsilon, 1e-4, algorithm, max_pulls=limit, rng=1)
    assert (result.best, result.decided) == (None, False)
    assert result.pulls == arms.counts.total() <= limit
    assert "undecided" in result.summary()


@given(
    st.lists(st.sampled_from([0, 0.001, 0.3, 0.5, 0.999, 1]), min_size=2, max_size=12),
    st.sampled_from([1e-9, 1e-3, 0.05, 1, 3.9, 4, 800, math.inf]),
    st.sampled_from([1e-100, 1e-6]),
    st.sampled_from([12, 500, 200_000]),
)
def test_the_default_is_right_or_undecided_on_extreme_problems(means, epsilon, alpha, limit):
    result = bt.identify_best_arm(Arms(means), len(means), epsilon, alpha, max_pulls=limit, rng=1)
    assert result.pulls <= limit
    assert not result.decided or means[result.best] == max(means)


@given(
    st.lists(st.sampled_from([0, 0.001, 0.3, 0.5, 0.999, 1]), min_size=2, max_size=8),
    st.sampled_from([1e-9, 0.05, 1, 3.9, 800, math.inf]),
    st.sampled_from([1e-300, 0.01, 0.25, 0.9999]),
    st.sampled_from([12, 500, 200_000]),
)
def test_a_tolerance_is_kept_on_extreme_problems(means, epsilon, tolerance, limit):
    result = bt.identify_best_arm(
        Arms(means), len(means), epsilon, 1e-6, max_pulls=limit, rng=1, tolerance=tolerance
    )
    assert result.pulls <= limit
    assert not result.decided or means[result.best] >= max(means) - tolerance


def test_a_tolerance_ends_a_tie_and_the_summary_claims_no_more():
    result = bt.identify_best_arm(Arms([0.5] * 5), 5, 1, rng=1, tolerance=0.05)
    assert f"within 0.05 of the best: {result.best}," in result.summary()
    assert "best arm:" not in result.summary()


@pytest.mark.parametrize("failure", [ConnectionError, KeyboardInterrupt])
@pytest.mark.parametrize(("algorithm", "epsilon"), [*ALGORITHMS, ("mixture", 0.1)])
def test_a_failing_pull_loses_nothing(algorithm, epsilon, failure):
    arms, calls = Arms([0.1, 0.9, 0.2]), itertools.count()

    def pull(arm, size):
        if next(calls) % 2:
            raise failure
        return arms(arm, size)

    with pytest.raises(failure) as caught:
        bt.identify_best_arm(pull, 3, epsilon, algorithm=algorithm, rng=1)
    search = caught.value.search
    while not search.done:
        with contextlib.suppress(failure):
            search.run(pull)
    expected = bt.identify_best_arm(Arms(arms.means), 3, epsilon, algorithm=algorithm, rng=1)
    assert search.result() == expected
    assert expected.pulls == arms.counts.total()


def test_fractional_rewards_count_by_their_mean():
    def pull(arm, size):
        return np.full(size, (0.55, 0.7)[arm])

    result = bt.identify_best_arm(pull, 2, 1, alpha=1e-30, rng=1)
    assert result.estimates == pytest.approx((0.55, 0.7), abs=0.03)
    assert result == bt.identify_best_arm(pull, 2, 1, alpha=1e-30, rng=1)
    assert "only while its seed is secret" in " ".join(result.summary().split())


def test_a_large_batch_is_asked_for_in_pieces(monkeypatch):
    monkeypatch.setattr(best_arm_search, "MAX_REQUEST", 7)
    sizes = []
    bt.identify_best_arm(lambda arm, size: sizes.append(size) or [arm] * size, 2, 1, rng=1)
    assert sizes[:6] == [7, 7, 3, 7, 7, 3]


@pytest.mark.parametrize("reward", [1.2345, -1.2345, math.nan, None, "1.2345 mg", [1.2345, 0]])
def test_a_bad_reward_is_refused_without_being_quoted(reward):
    with pytest.raises(bt.DataError, match=r"pull\(0, \d+\)") as caught:
        bt.identify_best_arm(lambda arm, size: [reward] * size, 2, 1)
    assert "1.2345" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"algorithm": "ttucb"}, "not private"),
        ({"algorithm": "ucb"}, "must be one of"),
        ({"arms": 1}, "from 2 to 10,000"),
        ({"arms": "ab"}, "list of labels"),
        ({"arms": ["a"]}, "needs 2 to"),
        ({"arms": range(10**12)}, "needs 2 to"),
        ({"arms": ["a", "a"]}, "distinct"),
        ({"arms": ["a", None]}, "not None"),
        ({"max_pulls": 1}, "max_pulls"),
        ({"tolerance": -0.1}, "tolerance must be"),
        ({"tolerance": 1}, "tolerance must be"),
        ({"tolerance": 0.1, "algorithm": "dp-se"}, "only for the exact best"),
        ({"tolerance": 0.1, "arms": 501}, "up to 500 arms"),
        ({"epsilon": -1}, "epsilon"),
        ({"pull": [0.5, 0.4]}, "must be a function"),
        ({"pull": lambda arm, size: 1}, "one for each pull"),
    ],
)
def test_bad_arguments_are_refused(option, message):
    with pytest.raises(bt.InputError, match=message):
        bt.identify_best_arm(**{"pull": Arms([0.6, 0.4]), "arms": 2, "epsilon": 1, **option})
