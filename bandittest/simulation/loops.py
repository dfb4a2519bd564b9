"""Whole trials that keep only their sums, so that memory does not grow with their rows.

Each loop fills `ends` with the two arms at the end of each run.
"""

import numpy as np

from bandittest.core.compiled import kernel
from bandittest.core.scale import Scale, fold
from bandittest.core.types import Floats, Ints
from bandittest.methods.betting.arms import EMPTY, Arm, join, single
from bandittest.methods.betting.evidence import Watch, rejects
from bandittest.methods.strategic.statistic import Null
from bandittest.policies.state import Rule
from bandittest.policies.steps import restart
from bandittest.policies.strategy import START, advance, wants_left
from bandittest.privacy.noise import draw_report
from bandittest.simulation.draw import draw_row
from bandittest.simulation.rewards import Rewards, draw_about

# The rule, its state before the first row, and room for its state during a run.
Source = tuple[Rule, Floats, Floats, Rewards, Scale]


def fixed_runs(source: Source, n: int, ends: Floats, rng: np.random.Generator) -> None:
    """Run trials of `n` rows."""
    for run in range(len(ends)):
        restart(source[2], source[1])
        control, treated = _extend(source, EMPTY, EMPTY, n, rng)
        _store(ends[run], control, treated)


def betting_runs(
    source: Source, watch: Watch, looks: Ints, ends: Floats, rng: np.random.Generator
) -> None:
    """Run trials that stop at the first of `looks` at which the betting test rejects."""
    for run in range(len(ends)):
        restart(source[2], source[1])
        control, treated = EMPTY, EMPTY
        for look in looks:
            rows = look - int(control.rows + treated.rows)
            control, treated = _extend(source, control, treated, rows, rng)
            if rejects(watch, control, treated):
                break
        _store(ends[run], control, treated)


def strategic_runs(
    source: Source,
    null: Null,
    rule: Rule | None,
    ends: Floats,
    walks: Floats,
    rng: np.random.Generator,
) -> None:
    """Run the strategic test, and fill `walks` with the fields of each `Walk`.

    Without a `rule` the strategy picks the arms, and numba compiles only that branch.
    """
    (_, initial, state, rewards, scale), (strategy, left_arm) = source, null
    for run in range(len(ends)):
        restart(state, initial)
        position, row, area, strayed, total, treated_total = START, 0, 0.0, 0.0, 0.0, 0.0
        while row < strategy.n:
            # The strategy seldom switches, and within a spell no draw waits for the last step.
            spell = wants_left(position)
            arm = wanted = left_arm if spell else 1 - left_arm
            mean, sd = rewards.means[arm], rewards.sd[arm]
            while row < strategy.n and wants_left(position) == spell:
                if rule is None:
                    report = draw_report(scale, draw_about(rewards.kind, mean, sd, rng), rng)
                else:
                    arm, report = draw_row(rule, state, rewards, scale, 0.0, rng)
                    strayed += arm != wanted
                position = advance(strategy, position, arm == left_arm, report)
                report = fold(report, scale.reach)
                row, area = row + 1, area + abs(position.x)
                total, treated_total = total + report, treated_total + report * arm
        sums = (total - treated_total, treated_total)
        left = _about(strategy.left_mean, position.left_rows, sums[left_arm], position.left_squares)
        right = _about(
            strategy.right_mean, position.right_rows, sums[1 - left_arm], position.right_squares
        )
        _store(ends[run], right if left_arm else left, left if left_arm else right)
        walks[run, 0], walks[run, 1] = position.x, position.variation
        walks[run, 2], walks[run, 3] = area, strayed


@kernel
def load(row: Floats) -> Arm:
    """Read an arm out of `ends`."""
    return Arm(row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7], row[8])


@kernel
def _extend(
    source: Source, control: Arm, treated: Arm, rows: int, rng: np.random.Generator
) -> tuple[Arm, Arm]:
    rule, _, state, rewards, scale = source
    for _row in range(rows):
        arm, report = draw_row(rule, state, rewards, scale, 0.0, rng)
        report = fold(report, scale.reach)
        if arm:
            treated = join(treated, single(report))
        else:
            control = join(control, single(report))
    return control, treated


@kernel
def _about(centre: float, rows: float, total: float, squares: float) -> Arm:
    """Make an arm from a sum of squares about some other `centre` than the mean."""
    mean = total / max(rows, 1.0)
    return Arm(rows, mean, max(squares - rows * (mean - centre) ** 2, 0.0), *EMPTY[3:])


@kernel
def _store(pair: Floats, control: Arm, treated: Arm) -> None:
    for field in range(len(control)):
        pair[0, field], pair[1, field] = control[field], treated[field]
