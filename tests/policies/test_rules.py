import copy
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bandittest as bt
from bandittest.core.scale import Scale
from bandittest.policies.stored import from_record, to_record

UNIT = Scale(bounded=True)
RULES = [
    bt.Uniform(),
    bt.EpsilonGreedy(0.3, batch_size=2),
    bt.Thompson(),
    bt.Thompson(uniform=0.2, batch_size=3),
    bt.PlayTheWinner(),
]
ROWS = st.lists(st.tuples(st.integers(0, 11), st.sampled_from([0.0, 1.0, 0.0, 1.0, 0.3, -1.0])))


def after(policy, arms, rows, exact=True):
    assigner = policy.start(arms, UNIT)
    assigner = assigner.exact() if exact else assigner
    for arm, report in rows:
        assigner.observe(arm, report)
    return assigner


def test_the_urn_gives_the_ecmo_trials_probabilities():
    log = pd.read_csv(Path(__file__).parents[2] / "data" / "ecmo_michigan.csv")
    urn = bt.PlayTheWinner().start(2, UNIT)
    for row in log.itertuples():
        assert urn.probabilities()[1] == pytest.approx(row.p_ecmo)
        urn.observe(int(row.arm == "ECMO"), row.survived)


def test_the_urn_shares_a_failure_among_the_other_arms_and_clips_noise():
    urn = after(bt.PlayTheWinner(), 3, [(0, -4.0), (1, 7.0), (2, 0.5)])
    assert urn.probabilities() == pytest.approx(np.array([1.25, 2.75, 2.0]) / 6)


def test_greedy_tries_every_arm_then_favours_the_leaders():
    rule = bt.EpsilonGreedy(0.3)
    assert after(rule, 3, [(0, 1.0)]).probabilities() == pytest.approx([0.1, 0.45, 0.45])
    losses = [(0, -3.0), (1, -1.0), (2, -2.0)]
    assert after(rule, 3, losses).probabilities() == pytest.approx([0.1, 0.8, 0.1])


def test_the_order_of_a_sum_breaks_no_tie():
    rows = [(0, 0.1), (0, 0.2), (0, 0.3), (1, 0.3), (1, 0.2), (1, 0.1)]
    assert after(bt.EpsilonGreedy(0), 2, rows).probabilities().tolist() == [0.5, 0.5]


def test_probabilities_change_only_between_batches():
    rule, rows = bt.EpsilonGreedy(0, batch_size=3), [(0, 0.0), (1, 1.0), (1, 1.0), (1, -9.0)]
    seen = [after(rule, 2, rows[:size]).probabilities()[1] for size in range(5)]
    assert seen == [0.5, 0.5, 0.5, 1, 1]


@pytest.mark.parametrize("reports", [(1.0, 0.0, 1.0, 1.0, 0.0), (0.2, -1.0, 0.9, 1.4, 0.5)])
@pytest.mark.parametrize(
    ("policy", "arms"),
    [(bt.Uniform([1, 2, 5]), 3), (bt.Thompson(0.3), 2), (bt.Thompson(0.3), 4), (RULES[4], 3)],
)
def test_arms_are_drawn_with_the_stated_probabilities(policy, arms, reports):
    rows = [(index % arms, report) for index, report in enumerate(reports)]
    live, rng = after(policy, arms, rows, exact=False), np.random.default_rng(1)
    counts = np.bincount([live.choose(rng) for _ in range(8000)])
    expected = 8000 * after(policy, arms, rows).probabilities()
    assert stats.chisquare(counts, expected).pvalue > 1e-3


@given(st.sampled_from(RULES), st.integers(2, 4), ROWS)
def test_probabilities_add_up_and_follow_a_relabelling(policy, arms, rows):
    chances = after(policy, arms, [(arm % arms, y) for arm, y in rows]).probabilities()
    mirrored = after(policy, arms, [(~arm % arms, y) for arm, y in rows]).probabilities()
    assert chances.min() >= 0
    assert chances.sum() == pytest.approx(1)
    assert mirrored[::-1] == pytest.approx(chances, abs=1e-9)


@given(st.sampled_from(RULES), st.integers(2, 4), ROWS)
def test_replaying_the_rows_restores_a_live_rule(policy, arms, rows):
    live, rng, seen = policy.start(arms, UNIT), np.random.default_rng(0), []
    for _, report in rows:
        seen.append((live.choose(rng), report))
        live.observe(*seen[-1])
    restored, twin = after(policy, arms, seen, exact=False), copy.deepcopy(rng)
    assert np.array_equal(restored.state, live.state, equal_nan=True)
    assert restored.choose(twin) == live.choose(rng)


@pytest.mark.parametrize("policy", [*RULES, bt.Uniform(np.array([1, 3]))])
def test_rules_survive_pickle_json_and_repr(policy):
    assert pickle.loads(pickle.dumps(policy)) == policy
    assert from_record(json.loads(json.dumps(to_record(policy)))) == policy
    assert eval(f"bt.{policy!r}") in {policy}


@pytest.mark.parametrize(
    "record",
    [{}, None, {"name": "os"}, {"name": "Thompson", "prior": 1}, {"name": "Uniform", "shares": 1}],
)
def test_a_damaged_record_is_refused(record):
    with pytest.raises(bt.DataError, match="does not describe"):
        from_record(record)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: bt.EpsilonGreedy(1.5), "explore"),
        (lambda: bt.Thompson(uniform=float("nan")), "uniform"),
        (lambda: bt.Thompson(batch_size=0), "batch_size"),
        (lambda: bt.Uniform(0.5), "shares"),
        (lambda: bt.Uniform([1, 0]), "share"),
        (lambda: bt.Uniform([1, 2]).start(3, UNIT), "2 arms"),
        (lambda: bt.PlayTheWinner().start(2, Scale()), "bounds="),
    ],
)
def test_bad_options_are_named(make, message):
    with pytest.raises(bt.InputError, match=message):
        make()


class Answers(bt.Policy):
    def __init__(self, answer):
        self.answer = answer

    def probabilities(self, history):
        self.history = history
        return self.answer


def test_a_users_rule_sees_its_history():
    rule = Answers([0.25, 0.75, 0])
    assert after(rule, 3, [(1, 0.5), (0, 1.0), (1, 0.0)]).probabilities()[1] == 0.75
    assert (rule.history.arms, rule.history.reports) == ([1, 0, 1], [0.5, 1, 0])
    assert (rule.history.rows.tolist(), rule.history.means.tolist()) == ([1, 2, 0], [1, 0.25, 0])


@pytest.mark.parametrize("answer", [1, None, "ab", [0.5, 0.6], [2, -1], [np.nan, 1], [1, 0, 0]])
def test_a_users_rule_must_give_probabilities(answer):
    with pytest.raises(bt.InputError, match=r"Answers\.probabilities must return 2 numbers"):
        after(Answers(answer), 2, []).choose(np.random.default_rng(0))


def test_a_subclass_of_a_built_in_rule_is_obeyed_but_not_saved():
    class Clipped(bt.Thompson):
        def probabilities(self, history):
            return np.clip(super().probabilities(history), 0.2, 0.8)

    assert after(Clipped(), 2, [(1, 1.0)]).probabilities() == pytest.approx([1 / 3, 2 / 3])
    assert after(Clipped(), 2, [(1, 1.0)] * 9).probabilities() == pytest.approx([0.2, 0.8])
    with pytest.raises(bt.InputError, match="Clipped cannot be saved"):
        to_record(Clipped())
