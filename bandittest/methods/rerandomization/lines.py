"""A log as the declared rule met it: reports in order, cut into the rule's batches."""

from dataclasses import replace

import numpy as np

from bandittest.checks.rule import check_origin
from bandittest.data.log import Log
from bandittest.data.stack import in_order_of_batch
from bandittest.design.case import Case
from bandittest.errors import DesignError
from bandittest.policies.assigner import Assigner
from bandittest.policies.reruns import Chances, Lines, replay
from bandittest.policies.state import FIXED, STRATEGY

# From this mean size on, it pays to work out every arm's probability once for the batch.
LARGE_BATCH = 30


def start(case: Case) -> tuple[Assigner, Log, Lines]:
    """Start one experiment's rule, and arrange its log for it."""
    assert case.design.rule
    assigner = case.design.rule.start(len(case.log.labels), case.hypothesis.scale)
    log, lines = _arrange(case.logged, assigner)
    return assigner, log, lines._replace(reach=case.hypothesis.scale.reach)


def chances(case: Case) -> Chances:
    """Replay the rule along one experiment's arms."""
    assigner, log, lines = start(case)
    return replay(assigner, lines, log.arm)


def made_by_rule(case: Case) -> None:
    """Refuse the experiments that their rule clearly did not make."""
    for place in range(case.log.experiments):
        with case.refusing(place):
            assigner, log, lines = start(case.select(np.array([place])))
            check_origin(log, lines, assigner, repr(case.design.rule))


def _arrange(log: Log, assigner: Assigner) -> tuple[Log, Lines]:
    """Put the log in the order of its batches, and give a line for each of its rows."""
    rule, size = assigner.rule, len(log.arm)
    if log.batch is not None:
        log = in_order_of_batch(log)
        batch = np.asarray(log.batch)
        log = replace(log, time=batch.astype(np.float64))
    elif rule.kind != FIXED:
        _check_order(log, rule.batch_size)
        batch = np.arange(size) // rule.batch_size
    if rule.kind == FIXED:
        batch = np.zeros(size, dtype=np.int64)
    count = np.ones(size) if log.count is None else log.count
    return log, Lines(
        np.array(log.reward, np.float64), np.array(count), np.diff(batch, prepend=-1) > 0
    )


def _check_order(log: Log, batch_size: int) -> None:
    if log.count is not None:
        lack = "A table of counts has no order of rows"
    elif batch_size > 1 and (log.unassigned.any() or log.dropped.any()):
        lack = f"With rows left out for missing values, batches of {batch_size:,} cannot be found"
    else:
        return
    raise DesignError(
        f"{lack}, so the rule cannot be re-run. Name the batches at which it was updated, as in "
        f"'{log.names.reward} ~ {log.names.arm} | batch', or drop assignment= for the anytime test."
    )


def merge(assigner: Assigner, lines: Lines) -> tuple[Assigner, Lines]:
    """Join the equal reports of large batches, where the rule cannot tell them apart."""
    rule = assigner.rule
    small = lines.size.sum() < LARGE_BATCH * lines.opens.sum()
    if small or rule.custom is not None or rule.kind == STRATEGY:
        return assigner, lines
    batch = lines.opens.cumsum()
    order = np.lexsort((lines.report, batch))
    report = lines.report[order]
    starts = np.flatnonzero(lines.opens | (report != np.roll(report, 1)))
    count = np.add.reduceat(lines.size[order], starts)
    return assigner.exact(), Lines(report[starts], count, lines.opens[starts], lines.reach)
