"""Whether the declared rule could have made a log.

Each suspicion is a likelihood ratio against the rule, whose mean is at most 1 if the rule is true.
So is their average, which therefore reaches 1 / ALARM with at most that probability.
"""

import math

import numpy as np

from bandittest.core.limits import ALARM
from bandittest.core.page import number
from bandittest.core.types import Floats, Ints
from bandittest.data.log import Log
from bandittest.data.order import sorted_by_reward
from bandittest.errors import DesignError
from bandittest.policies.assigner import Assigner
from bandittest.policies.reruns import Chances, Lines, replay
from bandittest.policies.state import FIXED

IMPOSSIBLE = 1e-14
# The shares of rows that may come from another rule, and the factors by which an arm may be off.
DOSES = np.array([0.003, 0.01, 0.03, 0.1, 0.3, 0.6, 0.95])
LOG_TILTS = np.outer([-1, 1], 2.0 ** np.arange(-9, 3)).reshape(-1, 1)


def check_origin(log: Log, lines: Lines, assigner: Assigner, rule: str) -> None:
    """Refuse a log that the `rule` clearly did not make; it has one of `lines` for each row."""
    ordered = assigner.rule.kind != FIXED and log.batch is None
    if ordered and sorted_by_reward(log)[0]:
        reason: str | None = f"the rows are sorted by {log.names.reward}"
    else:
        one_by_one = ordered and assigner.rule.batch_size == 1
        reason = _contradiction(log, replay(assigner, lines, log.arm), one_by_one)
    if reason:
        raise DesignError(
            f"{rule} did not make this log: {reason}. Correct the rule, or give time= if the "
            "rows are out of order. Or drop assignment=: the anytime test needs no rule, "
            "and propensity= or '| batch' gives a sharper one."
        )


def _contradiction(log: Log, chances: Chances, one_by_one: bool) -> str | None:
    """Say how the log clearly departs from the rule's `chances`, if it does.

    Only if the rule updates after every row, `one_by_one`, does the order of the arms count.
    """
    given, typical, expected = chances
    row = int(np.maximum(given, IMPOSSIBLE).argmin())
    choice = f"{log.labels[log.arm[row]]!r} at {log.where(row)}"
    if given[row] <= IMPOSSIBLE:
        return f"it would never have chosen {choice}"

    rows = log.sums(None, log.arm, len(log.labels))
    tilts = _tilt_evidence(rows, expected)
    arm = int(tilts.argmax())
    shares = (
        f"{log.labels[arm]!r} has {rows[arm]:,.0f} rows where its probabilities add up to "
        f"{number(expected[arm])}"
    )
    wider = f"the log explores more than it does ({choice} had a chance of {given[row]:.2g})"
    evidence = {
        shares: _log_mean(tilts),
        wider: _dose_evidence(log, 1 / (len(rows) * given)),
        "the log explores less than it does": _dose_evidence(log, given / typical),
    }
    if one_by_one:
        repeats = _dose_evidence(log, _repeats(log.arm, given))
        evidence["the rows stay on one arm for too long, as if sorted by it"] = repeats
    if _log_mean(np.array(list(evidence.values()))) < -math.log(ALARM):
        return None
    return max(evidence, key=evidence.__getitem__)


def _tilt_evidence(rows: Floats, expected: Floats) -> Floats:
    """Weigh, for each arm, that its odds are all off by one factor.

    Taking the mean probability for every row only lowers the ratio, by Jensen's inequality.
    """
    total = rows.sum()
    return _log_mean(LOG_TILTS * rows - total * np.log1p(np.expm1(LOG_TILTS) * expected / total))


def _dose_evidence(log: Log, ratio: Floats) -> Floats:
    """Weigh that some rows come from a rule with `ratio` times the chance of each row's arm."""
    count = 1.0 if log.count is None else log.count
    return _log_mean(np.array([np.sum(count * np.log1p(dose * (ratio - 1))) for dose in DOSES]))


def _repeats(arm: Ints, given: Floats) -> Floats:
    """Return that ratio for the rule that keeps the last arm."""
    return np.append(1.0, (arm[1:] == arm[:-1]) / given[1:])


def _log_mean(logs: Floats) -> Floats:
    return np.asarray(np.logaddexp.reduce(logs) - math.log(len(logs)))
