from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bandittest as bt
from bandittest.core.scale import Scale


def deal(rule, arms, rows, seed=0):
    assigner, rng = rule.start(arms, Scale()), np.random.default_rng(seed)
    return np.array([assigner.draw(row, rng) for row in range(rows)])


@given(st.lists(st.integers(1, 3), min_size=2, max_size=12), st.integers(1, 3), st.integers(0, 99))
def test_every_block_holds_the_shares(shares, times, seed):
    size = sum(shares) * times
    for block in deal(bt.Blocks(size, shares), len(shares), 3 * size, seed).reshape(3, size):
        assert np.bincount(block).tolist() == [share * times for share in shares]


def test_every_order_is_as_likely():
    orders = Counter(map(tuple, deal(bt.Blocks(4), 2, 12_000).reshape(-1, 4)))
    assert len(orders) == 6
    assert stats.chisquare(list(orders.values())).pvalue > 0.01


def test_each_size_is_as_likely():
    # Of three pairs of rows, one is a block of 2, and each of the others is even 2 times in 3.
    pairs = deal(bt.Blocks((2, 4)), 2, 30_000).reshape(-1, 2)
    assert (pairs.sum(axis=1) == 1).mean() == pytest.approx(7 / 9, abs=0.015)


@pytest.mark.parametrize("size", [1, 2.5, (), "4", [[2, 4]], range(2, 30, 2), True])
def test_a_wrong_size_is_refused(size):
    with pytest.raises(bt.InputError, match="size"):
        bt.Blocks(size)


def test_a_simulated_trial_in_blocks_is_even_and_keeps_its_level():
    test = bt.SequentialTwoArmTest(assignment=bt.Blocks((4, 6)), n=120)
    log = bt.simulate_log(test, (0.3, 0.3), rng=0)
    assert abs((2 * log["arm"].cat.codes - 1).cumsum()).max() <= 3
    assert 0.02 < bt.simulate(test, means=(0.3, 0.3), runs=2000, rng=0).rejection_rate <= 0.06
