"""Checks of a curator's releases."""

import numpy as np
from scipy import special

from bandittest.checks.drift import HARMLESS
from bandittest.core.limits import FALSE_ALARMS
from bandittest.design.case import Case
from bandittest.methods.curator.batches import releases_of
from bandittest.methods.curator.saddlepoint import score_at


def unsigned(case: Case) -> None:
    """Refuse a relative effect on rewards that may be negative."""
    case.refuse(
        case.hypothesis.measure.relative and case.hypothesis.scale.low < 0,
        f"measure={case.design.measure!r} needs a curator whose bounds are not negative. Test the "
        "difference.",
    )


def shared_batches(case: Case) -> None:
    """Refuse a log in which no batch holds the control and another arm."""
    log = case.log
    assert log.batch is not None
    arms, control = np.bincount(log.batch), log.arm == log.rows.spread(log.arms.starts)
    case.refuse(
        log.rows.total(control & (arms[log.batch] > 1)) == 0,
        lambda i: (
            f"No batch of {log.names.batch!r} holds both the control, "
            f"{log.labels[log.arms.starts[i]]!r}, and another arm, so a difference between arms "
            "cannot be told from one between batches. Only if no arm's mean changed over time, "
            "give method='betting'."
        ),
    )


def steady_releases(case: Case) -> None:
    """Refuse one experiment if its means clearly drift, and that has moved a pooled estimate."""
    (log, curator), (rows, mean, _, _) = releases_of(case), case.arms
    assert log.count is not None
    most = (mean * (1 - mean)).clip(0) + 1 / rows
    variance = most[log.arm] / log.count + curator.noise_variance / log.count**2
    surprise = ((log.reward - mean[log.arm]) ** 2 / variance).sum()
    drifts = special.chdtrc(max(len(log.arm) - len(rows), 1), surprise) < FALSE_ALARMS
    within = score_at(case, log.rows.stops[:, None], strata=True)[:, 0]
    moved = abs(within.estimate - (mean[1:] - mean[0])) > HARMLESS * within.stderr
    case.refuse(
        bool(drifts and moved.any()),
        f"The means drift over {log.names.batch!r} while the arms' shares shift, so the betting "
        "test would be wrong. The default test compares arms within batches, so drop method=.",
    )
