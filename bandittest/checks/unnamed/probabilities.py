"""Whether logged probabilities show that a row's arm depended on who the person is."""

from collections.abc import Iterator

import numpy as np

from bandittest.checks.drift import HARMLESS
from bandittest.checks.groups import Groups, plain_stderr
from bandittest.checks.propensities import TOLERANCE
from bandittest.checks.unnamed.view import View, Views, without, words
from bandittest.core.types import Bools, Floats, Ints, Label
from bandittest.data.log import Log
from bandittest.data.numbers import parse_numbers
from bandittest.data.units import linearised
from bandittest.design.case import Case
from bandittest.policies.reruns import Lines, replay

_CHANCE = {"p", "pr", "prob", "proba", "probability", "propensity", "pscore", "ps", "e", "chance"}
_OF_ARM = {
    *("action", "allocation", "arm", "assign", "assigned", "assignment", "bandit", "chosen"),
    *("control", "log", "logged", "logging", "of", "policy", "score", "selection", "thompson"),
    *("treat", "treated", "treatment", "variant", "0", "1"),
}
# A rule that learns moves its probabilities in steps that add up, so rows LAG apart differ far
# more than neighbours do. One that looks at the person has neighbours differ this much as well.
LAG, ROUGH = 8, 0.7
# The fewest changes between neighbours from which that can be told.
CHANGES = 50


def no_hidden_context(case: Case, views: Views) -> None:
    """Refuse where rows that are compared had unlike probabilities, and that moves the answer."""
    design, log = case.design, case.log
    if design.follows_strategy or (design.rule and not design.is_randomized):
        if "propensity" in views.unnamed:
            _as_replayed(case, views)
        return  # the rule is checked against the log
    for name in views.unnamed:
        if not is_probability(name, log.labels):
            continue
        for arm, chance in _readings(views.sample, name):
            if _varies(case, views.sample.log, chance).any():
                _judge(case, views.whole, name, arm)


def _as_replayed(case: Case, views: Views) -> None:
    """Refuse to re-run a rule whose logged probabilities show that it met the reports late."""
    design, log, rule = case.design, case.log, case.design.rule
    if not rule or design.method or design.total is not None:
        return
    if (design.looks and not rule.adapts_by_lot) or log.names.batch or log.names.cluster:
        return
    readings = [chance for _, chance in _readings(views.whole, "propensity")]
    if not readings or log.count is not None:
        return
    differs = np.zeros(log.experiments, bool)
    for place in range(log.experiments):
        own = log.select(np.array([place]))
        rows = np.arange(len(own.arm))
        lines = Lines(np.array(own.reward, float), np.ones(len(rows)), rows % rule.batch_size == 0)
        with case.refusing(place):
            given = replay(rule.start(len(own.labels), case.hypothesis.scale), lines, own.arm).given
            gaps = (abs(chance[log.rows.at(place)] - given).max() for chance in readings)
            differs[place] = min(gaps) > TOLERANCE
    case.refuse(
        differs,
        f"Column 'propensity' is not what {rule!r} gives on these rows in this order, as happens "
        "when outcomes come late, so the rule cannot be re-run. Give propensity='propensity', and "
        "time= if the rows are out of order. If it is not a probability of assignment, give "
        "propensity=False.",
    )


def is_probability(name: str, labels: tuple[Label, ...]) -> bool:
    """Tell whether a column's name says that it holds a probability of assignment."""
    parts = set(words(name))
    if not parts & _CHANCE:
        return False
    return parts <= _CHANCE | _OF_ARM | set(words(" ".join(map(str, set(labels)))))


def _readings(view: View, name: str) -> Iterator[tuple[int | None, Floats]]:
    """Yield each row's probability of its own arm, if the column holds that or one arm's of two."""
    values = parse_numbers(view.table, name)[0][view.place]
    if not (((values >= 0) & (values <= 1)).all() and np.ptp(values) > 0):
        return
    yield None, values.clip(1e-6)
    log = view.log
    if (log.arms.sizes == 2).all():
        for arm in (0, 1):
            yield arm, np.where(log.arm % 2 == arm, values, 1 - values).clip(1e-6)


def _strata(case: Case, log: Log) -> Ints | None:
    """Code the rows that the method takes to share their probabilities; None for nearby rows."""
    if log.batch is not None:
        return log.batch
    if case.design.is_randomized or not case.ordered.any():
        return np.zeros(len(log.arm), np.int64)
    if log.count is not None and log.time is not None:
        return np.unique(log.time, return_inverse=True)[1]
    return None


def _departures(log: Log, strata: Ints | None, values: Floats, lag: int = 1) -> Floats:
    """Return each value less its stratum's mean in its arm, or else less an earlier row's there."""
    if strata is not None:
        groups = Groups.of(log, strata)
        return np.asarray(values - (groups.sums(values) / groups.sums(None))[groups.cell])
    by_arm = np.argsort(log.arm.astype(np.min_scalar_type(len(log.labels))), kind="stable")
    later, earlier, steps = by_arm[lag:], by_arm[:-lag], np.zeros(len(values))
    steps[later] = (values[later] - values[earlier]) * (log.arm[later] == log.arm[earlier])
    return steps


def _varies(case: Case, log: Log, chance: Floats) -> Bools:
    """Tell where these are the arms' probabilities, and differ among rows that are compared."""
    strata, logs = _strata(case, log), np.log(chance)
    near = abs(_departures(log, strata, logs))
    varies = log.rows.total(near > 1e-6) >= (CHANGES if strata is None else 1)
    if strata is None:
        varies &= log.rows.total(near) > ROUGH * log.rows.total(
            abs(_departures(log, None, logs, LAG))
        )
    return varies & _calibrated(log, chance) if varies.any() else varies


def _calibrated(log: Log, chance: Floats) -> Bools:
    """Tell probabilities of assignment from, say, a model's scores, by whether they come true."""
    people = log.rows.total(np.ones(len(chance)) if log.count is None else log.count)
    # Over an arm's rows, 1/e adds up to the length of the log, or less if the arm was starved.
    best = log.arms.reduce(np.maximum, log.sums(1 / chance, log.arm, len(log.labels)), 0.0)
    if not (log.arms.sizes == 2).all():
        return np.asarray(abs(np.log(best / people)) < np.log(2))
    experiment, treated = log.rows.owner, log.arm % 2
    share = np.where(treated, chance, 1 - chance)
    centred = share - (log.sums(share, experiment, log.experiments) / people)[experiment]
    error, spread = (
        log.sums(centred * x, experiment, log.experiments) for x in (treated - share, centred)
    )
    return np.asarray(abs(error) < spread / 2)


def _judge(case: Case, view: View, name: str, arm: int | None) -> None:
    if (chance := dict(_readings(view, name)).get(arm)) is None:
        return
    log, strata, arms = case.log, _strata(case, case.log), len(case.log.labels)
    residual, bias = linearised(log).reward - case.arms.mean[log.arm], np.zeros(log.pairs.shape[1])
    # Inverse weights give the bias of an arm's mean, and their logarithms a steadier part of it.
    for weight, total in [(1 / chance, 1 / chance), (-np.log(chance), None)]:
        lean = log.sums(_departures(log, strata, weight) * residual, log.arm, arms)
        lean /= np.maximum(log.sums(total, log.arm, arms), 1)
        bias = np.maximum(bias, abs(np.diff(lean[log.pairs], axis=0)[0]))
    harmful = log.contrasts.total(bias > HARMLESS * plain_stderr(case)) > 0
    if log.count is not None:
        remedy = "Write '| batch' with a batch for each set of lines that shared probabilities"
    elif arm is None:
        remedy = f"Give propensity={name!r}{without(case, batch=True)}"
    else:
        remedy = (
            "It is one arm's probability, so make a column with that of each row's own arm and "
            f"give it as propensity={without(case, batch=True)}"
        )
    case.refuse(
        harmful & _varies(case, log, chance),
        f"Column {name!r} shows that rows which this test compares had different probabilities of "
        f"their arms, and their rewards differ with them. {remedy}. If it is not a probability of "
        "assignment, give propensity=False.",
    )
