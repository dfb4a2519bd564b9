"""From parsed rows to a log: the same steps for one experiment and for thousands at once."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bandittest.core.limits import MAX_ARMS
from bandittest.core.types import Bools, Floats, Ints
from bandittest.data.arms import arms_fault, controls_first
from bandittest.data.codes import recode, tally
from bandittest.data.covariates import multiply_out
from bandittest.data.log import Log
from bandittest.data.rows import Rows
from bandittest.data.spans import Spans
from bandittest.data.table import listing
from bandittest.errors import DataError


def single_log(rows: Rows) -> Log:
    """Return the log of rows that make up one experiment."""
    log, faults = stack_rows(rows, np.zeros(len(rows.arm.values), np.intp), {}, None)
    if faults:
        raise DataError(faults[0])
    return log


def stack_rows(
    rows: Rows, experiment: Ints, faults: dict[int, str], of_rows: Ints | None
) -> tuple[Log, dict[int, str]]:
    """Check each experiment's arms, and return the log of those that pass and the others' faults.

    `experiment` rises and has an entry for each arm, and `of_rows` has one for each row if there
    are several experiments. `faults` are those already known.
    """
    codes, labels = rows.arm
    experiments = 1 if of_rows is None else int(of_rows.max()) + 1
    gaps, unassigned = rows.incomplete(), codes < 0
    keep = ~(gaps | unassigned)
    if "trials" in rows.numbers:
        nobody = rows.numbers["trials"] == 0
        gaps, unassigned, keep = gaps & ~nobody, unassigned & ~nobody, keep & ~nobody
    gaps[unassigned], people = False, _headcount(rows, unassigned)
    owner = np.zeros(len(people), int) if of_rows is None else of_rows[unassigned]
    armless = np.bincount(owner, people, experiments).astype(np.int64)
    dropped = np.bincount(codes[gaps], _headcount(rows, gaps), len(labels)).astype(np.int64)
    kept = tally(codes, len(labels)) - tally(codes[~keep], len(labels))
    order, guessed = controls_first(rows.marks, experiment, experiments)

    sizes = np.bincount(experiment, minlength=experiments)
    faulty = (
        (sizes < 1 + bool(rows.formula.arm))
        | (sizes > MAX_ARMS)
        | (guessed & (rows.control is not None))
    )
    faulty |= np.bincount(experiment[kept == 0], minlength=experiments) > rows.idle_arm
    ends, faults = sizes.cumsum(), dict(faults)
    for i in set(np.flatnonzero(faulty).tolist()) - set(faults):
        own = slice(ends[i] - sizes[i], ends[i])
        if not rows.formula.arm:
            faults[i] = f"No row has a value, and a trial, in all of {listing(rows.columns)}."
            continue
        faults[i] = arms_fault(
            rows.columns, rows.names.arm, labels[own], kept[own], dropped[own], rows.control
        )
    faulty[list(faults)] = True

    order = order[~faulty[experiment[order]]]
    position = np.full(len(labels), -1)
    position[order] = np.arange(len(order))
    rows = replace(rows, arm=rows.arm._replace(codes=recode(codes, position)))
    if faults:
        keep &= rows.arm.codes >= 0
    arms = Spans.of(sizes[~faulty])
    rows = _in_order(rows if keep.all() else rows.take(keep))
    rows, count = _people(_by_experiment(rows, arms))
    if count is None:
        spans = Spans.of(arms.total(kept[order]).astype(np.int64))
    else:
        spans = Spans.of(arms.total(tally(rows.arm.codes, len(order))).astype(np.int64))
    numbers = rows.numbers
    log = Log(
        labels=tuple(map(labels.__getitem__, order.tolist())),
        arms=arms,
        rows=spans,
        arm=rows.arm.codes,
        reward=numbers["reward"],
        dropped=dropped[order],
        unassigned=armless[~faulty],
        control_guessed=guessed[~faulty],
        denominator=numbers.get("denominator"),
        count=count,
        observed=numbers["observed"] > 0 if "observed" in numbers else None,
        batch=_codes(numbers.get("batch"), spans, sort=rows.batches_rise),
        cluster=_codes(numbers.get("cluster"), spans, sort=False),
        time=numbers.get("time"),
        dated=rows.dated,
        revised=numbers["revised"] > 0 if "revised" in numbers else None,
        propensity=numbers.get("propensity"),
        covariates=None
        if rows.factors is None
        else multiply_out(rows.factors, rows.formula, spans),
        names=rows.names,
        where=rows.where,
        source=rows.source,
    )
    return log if log.time is not None else in_order_of_batch(log), dict(sorted(faults.items()))


def in_order_of_batch(log: Log) -> Log:
    """Bring each batch's rows together."""
    if log.batch is None or _rises(log.batch):
        return log
    log = log.take(_sorting(log.batch), log.rows)
    return log if log.cluster is None else replace(log, cluster=pd.factorize(log.cluster)[0])


def _headcount(rows: Rows, chosen: Bools) -> Floats:
    """Return the people in each chosen row; a line of counts that lacks its trials counts as 1."""
    people = rows.numbers.get("trials", rows.numbers.get("count"))
    if people is None:
        return np.ones(np.count_nonzero(chosen))
    return np.nan_to_num(people[chosen], nan=1)


def _in_order(rows: Rows) -> Rows:
    time = rows.numbers.get("time")
    return rows if time is None or _rises(time) else rows.take(np.argsort(time, kind="stable"))


def _by_experiment(rows: Rows, arms: Spans) -> Rows:
    if len(arms.starts) < 2:
        return rows
    experiment = recode(rows.arm.codes, arms.owner)
    return rows if _rises(experiment) else rows.take(_sorting(experiment))


def _rises(values: Floats | Ints) -> bool:
    return bool((values[:-1] <= values[1:]).all())


def _sorting(codes: Ints) -> Ints:
    # numpy sorts codes of two bytes in linear time.
    return np.argsort(codes.astype(np.min_scalar_type(codes.max())), kind="stable")


def _people(rows: Rows) -> tuple[Rows, Floats | None]:
    """Split each line of counts into a row of successes, or high rewards, and one of the rest."""
    if "trials" not in rows.numbers:
        return rows, rows.numbers.get("count")
    successes = rows.numbers["reward"]
    count = np.column_stack([successes, rows.numbers["trials"] - successes]).ravel()
    cells = np.flatnonzero(count)
    rows = rows.take(cells // 2)
    reward = np.where(cells % 2, rows.numbers.get("low", 0.0), rows.numbers.get("high", 1.0))
    return replace(rows, numbers=rows.numbers | {"reward": reward}), count[cells]


def _codes(values: Floats | None, rows: Spans, *, sort: bool) -> Ints | None:
    if values is None:
        return None
    codes, distinct = pd.factorize(values, sort=sort)
    if len(rows.starts) < 2:
        return codes
    return pd.factorize(rows.owner * len(distinct) + codes, sort=sort)[0]
