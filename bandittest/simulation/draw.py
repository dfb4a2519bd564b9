"""One simulated log, from any rule, reward law and privacy mechanism."""

from typing import NamedTuple

import numpy as np

from bandittest.core.compiled import kernel
from bandittest.core.scale import Scale
from bandittest.core.types import Floats, Ints
from bandittest.errors import InputError
from bandittest.policies.assigner import Assigner
from bandittest.policies.state import CHANCE, Rule
from bandittest.policies.steps import choose, pick, record, refresh
from bandittest.privacy.noise import draw_report
from bandittest.simulation.rewards import Rewards, draw_about, draw_cluster, draw_reward


class Rows(NamedTuple):
    """A log's columns, with reports on the unit scale; `propensity` is empty unless asked for."""

    arm: Ints
    report: Floats
    batch: Ints
    propensity: Floats


def empty_rows(n: int, propensities: bool = False) -> Rows:
    """Make room for a log of `n` rows, to be filled any number of times."""
    arm, batch = np.empty((2, n), dtype=np.int64)
    return Rows(arm, np.empty(n), batch, np.empty(n if propensities else 0))


def draw_log(
    assigner: Assigner,
    rewards: Rewards,
    scale: Scale,
    rows: Rows,
    rng: np.random.Generator,
    delay: int = 0,
    truth: Floats | None = None,
) -> Rows:
    """Fill `rows` with a new log and return them. The assigner is left as it was.

    The rule learns each report only after `delay` more rows have been assigned. `truth` takes the
    true unit rewards.

    Examples
    --------
    >>> from bandittest import Thompson
    >>> from bandittest.simulation.rewards import bernoulli
    >>> scale = Scale(bounded=True, levels=2)
    >>> assigner = Thompson(batch_size=3).start(2, scale)
    >>> rows = empty_rows(6, propensities=True)
    >>> rows = draw_log(assigner, bernoulli([0.2, 0.8]), scale, rows, np.random.default_rng(1))
    >>> rows.batch, rows.propensity[:3]
    (array([0, 0, 0, 1, 1, 1]), array([0.5, 0.5, 0.5]))
    """
    if len(rewards.means) != assigner.rule.arms:
        raise InputError(f"means lists {len(rewards.means)} arms, not {assigner.rule.arms}.")
    rule, state = assigner.exact() if len(rows.propensity) else assigner
    truth = np.empty(0) if truth is None else truth
    assigner.fastest(_fill)(rule, state.copy(), rewards, scale, rows, delay, truth, rng)
    return rows


@kernel
def draw_row(
    rule: Rule,
    state: Floats,
    rewards: Rewards,
    scale: Scale,
    progress: float,
    rng: np.random.Generator,
) -> tuple[int, float]:
    """Draw one row's arm and unit report, and show them to the rule."""
    arm = choose(rule, state, rng)
    report = draw_report(scale, draw_reward(rewards, arm, progress, rng), rng)
    record(rule, state, arm, report, 1.0)
    return arm, report


def _fill(
    rule: Rule,
    state: Floats,
    rewards: Rewards,
    scale: Scale,
    rows: Rows,
    delay: int,
    truth: Floats,
    rng: np.random.Generator,
) -> None:
    arms, reports, batches, propensities = rows
    pace, batch, left_in_batch, left_in_cluster = 1 / max(len(arms) - 1, 1), -1, 0, 0
    arm, mean, sd = 0, 0.0, 0.0
    for row in range(len(arms)):
        if left_in_cluster == 0:
            if left_in_batch == 0:
                refresh(rule, state)
                batch, left_in_batch = batch + 1, rule.batch_size
            arm = pick(rule, state, rng)
            mean, sd = draw_cluster(rewards, arm, row * pace, rng)
            left_in_batch, left_in_cluster = left_in_batch - 1, rewards.cluster_size
        left_in_cluster -= 1
        reward = draw_about(rewards.kind, mean, sd, rng)
        arms[row], reports[row], batches[row] = arm, draw_report(scale, reward, rng), batch
        if len(propensities):
            propensities[row] = state[CHANCE, arm]
        if len(truth):
            truth[row] = reward
        if row >= delay:
            record(rule, state, arms[row - delay], reports[row - delay], 1.0)
