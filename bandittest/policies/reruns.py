"""Walks of a rule over a log's reports: along given arms, or drawing the arms afresh."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bandittest.core.compiled import kernel
from bandittest.core.scale import fold
from bandittest.core.types import Bools, Floats, Ints
from bandittest.policies.assigner import Assigner
from bandittest.policies.state import CHANCE, ROWS, SAMPLED, WHOLE, Rule
from bandittest.policies.steps import pick, record, refresh, restart

# Ctrl-C takes effect between blocks, which hold about this many lines times arms.
BLOCK = 1_000_000
# From this many equal rows on, a binomial draw for each arm is quicker than a draw for each row.
MANY = 16


class Lines(NamedTuple):
    """Reports in order; each stands for `size` rows, and may open a batch.

    The rule sees them as they are, and the statistic sees them folded by `reach`.
    """

    report: Floats
    size: Floats
    opens: Bools
    reach: float = 0.0


class Totals(NamedTuple):
    """A row for each run: every arm's number of rows, and its reports' excess over the mean."""

    rows: Floats
    excess: Floats


class Chances(NamedTuple):
    """What the rule expected along given arms.

    Attributes
    ----------
    given : ndarray
        Each line's probability of its own arm.
    typical : ndarray
        Each line's sum of squared probabilities, which is the mean that `given` should have.
    expected : ndarray
        Each arm's probabilities, added up over the rows.
    """

    given: Floats
    typical: Floats
    expected: Floats


def excess(report: Floats, count: Floats | None, reach: float) -> Floats:
    """Return each folded report less the mean of all rows."""
    report = fold(report, reach)
    near: Floats = report - report[0]  # keeps the digits of rewards such as 1e9 + noise
    return near - float(np.average(near, weights=count))


def replay(assigner: Assigner, lines: Lines, arm: Ints) -> Chances:
    """Follow the arms in `arm`, which has one for each line."""
    (rule, state), size = assigner.exact(), len(arm)
    arm = arm.astype(np.int64)  # one type, so one compilation
    chances = Chances(np.zeros(size), np.zeros(size), np.zeros(rule.arms))
    step = max(1, BLOCK // (10 * rule.arms))
    for start in range(0, size, step):
        stop = min(start + step, size)
        if not assigner.fastest(_replay)(rule, state, lines, arm, start, stop, chances):
            break
    return chances


def every_run(assigner: Assigner, lines: Lines) -> tuple[Totals, Floats]:
    """List every way to assign the rows, with its probability."""
    line = np.repeat(np.arange(len(lines.size)), lines.size.astype(np.int64))
    opens = lines.opens[line] & (np.diff(line, prepend=-1) > 0)
    rows = Lines(lines.report[line], np.ones(len(line)), opens)
    arms = range(assigner.rule.arms)
    paths = np.array(list(itertools.product(arms, repeat=len(line))))
    (rule, initial), probability = assigner.exact(), np.ones(len(paths))
    assigner.fastest(_weigh)(rule, initial, np.empty_like(initial), rows, paths, probability)
    masks = paths[:, None, :] == np.array(arms)[:, None]
    return Totals(
        masks.sum(axis=2, dtype=np.float64), masks @ excess(rows.report, None, lines.reach)
    ), probability


def random_runs(
    assigner: Assigner, lines: Lines, runs: int, rng: np.random.Generator
) -> Iterator[Totals]:
    """Re-run the rule `runs` times, a block of runs at a time."""
    rule, initial = assigner
    state, centred = np.empty_like(initial), excess(lines.report, lines.size, lines.reach)
    cost = len(lines.report) * rule.arms * (1 if rule.custom is None and not rule.exact else 20)
    step = max(1, BLOCK // cost)
    for start in range(0, runs, step):
        totals = Totals(*np.zeros((2, min(step, runs - start), rule.arms)))
        assigner.fastest(_rerun)(rule, initial, state, lines, centred, totals, rng)
        yield totals


def _replay(
    rule: Rule, state: Floats, lines: Lines, arms: Ints, start: int, stop: int, chances: Chances
) -> bool:
    """Fill in `chances`, and tell whether every arm was possible."""
    for line in range(start, stop):
        if lines.opens[line]:
            refresh(rule, state)
        chances.given[line] = state[CHANCE, arms[line]]
        if chances.given[line] == 0:
            return False
        for arm in range(rule.arms):
            chances.typical[line] += state[CHANCE, arm] ** 2
            chances.expected[arm] += state[CHANCE, arm] * lines.size[line]
        record(rule, state, arms[line], lines.report[line], lines.size[line])
    return True


def _weigh(
    rule: Rule, initial: Floats, state: Floats, rows: Lines, paths: Ints, probability: Floats
) -> None:
    for path in range(len(paths)):
        restart(state, initial)
        for row in range(len(rows.report)):
            if rows.opens[row]:
                refresh(rule, state)
            probability[path] *= state[CHANCE, paths[path, row]]
            if probability[path] == 0:  # a user's rule need not cope with an impossible history
                break
            record(rule, state, paths[path, row], rows.report[row], 1.0)


def _rerun(
    rule: Rule,
    initial: Floats,
    state: Floats,
    lines: Lines,
    centred: Floats,
    totals: Totals,
    rng: np.random.Generator,
) -> None:
    for run in range(len(totals.rows)):
        restart(state, initial)
        for line in range(len(centred)):
            if lines.opens[line]:
                refresh(rule, state)
            left, arm = lines.size[line], -1
            split = left >= MANY and not state[WHOLE, SAMPLED]
            while left > 0:
                arm = arm + 1 if split else pick(rule, state, rng)
                count = _share(rule.arms, state, arm, left, rng) if split else 1.0
                if count > 0:
                    record(rule, state, arm, lines.report[line], count)
                    totals.excess[run, arm] += count * centred[line]
                    left -= count
        for arm in range(rule.arms):
            totals.rows[run, arm] = state[ROWS, arm]


@kernel
def _share(arms: int, state: Floats, arm: int, left: float, rng: np.random.Generator) -> float:
    """Draw how many of the rows that earlier arms left go to `arm`."""
    rest = 0.0
    for later in range(arm, arms):
        rest += state[CHANCE, later]
    chance = state[CHANCE, arm] / rest
    return left if chance >= 1 else float(rng.binomial(int(left), chance))
