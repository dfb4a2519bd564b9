"""The sentences that the summaries of two arms and of many share."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bandittest.checks.split import percentages, split_of
from bandittest.core.page import number
from bandittest.data.table import listing
from bandittest.design.case import Case
from bandittest.design.measures import MEASURES
from bandittest.design.options import Design
from bandittest.design.stopping import StoppingRule
from bandittest.results.findings import Decision, Findings

_NULL = {"two-sided": "is", "less": "is at least", "greater": "is at most"}
_ALTERNATIVE = {"two-sided": "it is not", "less": "it is less", "greater": "it is greater"}
_VERDICTS = {
    "not rejected": "the null is not rejected at {alpha}",
    "continue": "the null is not rejected at {alpha} so far, and the trial may go on",
    "futility": "the null is not rejected at {alpha}, and the trial may stop for futility",
}


def effect(design: Design, arm: str, control: str) -> str:
    """Name what is estimated."""
    return MEASURES[design.measure].label.format(arm=arm, control=control)


def amount(findings: Findings, value: float) -> str:
    """Write an effect: a lift as a percentage, and a difference of rates in points."""
    if findings.design.measure == "lift":
        return percent(value)
    if findings.design.measure == "difference" and is_of_rates(findings):
        return percent(value).replace("%", " points")
    return number(value)


def is_of_rates(findings: Findings) -> bool:
    """Tell whether the arms' means are shares of people."""
    scale = findings.case.hypothesis.scale
    return scale.binary and (scale.low, scale.width) == (0, 1)


def percent(value: float) -> str:
    """Write a share."""
    if math.isnan(value):
        return "-"
    return f"{number(100 * value)}%" if math.isfinite(value) else str(value)


def arms(findings: Findings, table: pd.DataFrame) -> pd.DataFrame:
    """Show a table of the arms' means, rates as percentages."""
    shown = [name for name in ("mean", "low", "high") if name in table and is_of_rates(findings)]
    return table.assign(**{name: table[name].map(percent) for name in shown})


def effects(parts: Sequence[Findings], table: pd.DataFrame) -> pd.DataFrame:
    """Show tidy rows' effects in the units of their parts, with the limits that hold together."""
    columns = {"estimate": "estimate", "low": "low_adjusted", "high": "high_adjusted"}
    shown = {
        name: [
            text.replace(" points", " pt")
            for text in map(amount, parts, table[column], strict=True)
        ]
        for name, column in columns.items()
    }
    return pd.DataFrame(shown)


def hypotheses(design: Design, arm: str, control: str) -> list[str]:
    """State the null and the alternative."""
    if design.total is None:
        of = "mean of " * (design.measure in ("difference", "ratio"))
        null = f"{effect(design, of + arm, of + control)} {_NULL[design.direction]}"
        return [f"Null: {null} {design.margin:g}", f"Alternative: {_ALTERNATIVE[design.direction]}"]
    opposite = "greater" if design.direction == "less" else "less"
    control_mean, arm_mean = map(number, design.null_means)
    return [
        f"Null: mean of {arm} {_NULL[design.direction]} {arm_mean} and mean of {control} "
        f"{_NULL[opposite]} {control_mean} (margin {design.margin:g}, total {design.total:g})",
        "Alternative: at least one of the two fails",
    ]


def setting(findings: Findings) -> list[str]:
    """Say what was measured and how it was privatised."""
    names, mechanism = findings.log.names, findings.design.mechanism
    outcome = f"Outcome: {names.reward}"
    if names.denominator:
        outcome = f"Outcome: the sum of {names.reward} over the sum of {names.denominator}"
    elif names.event is not None:
        outcome += f", counting {names.event} as 1"
    elif findings.case.hypothesis.scale.binary and not mechanism:
        outcome += ", binary"
    if names.covariates:
        outcome += f", adjusted for {', '.join(names.covariates)}"
        if findings.log.experiments == 1:
            outcome += f", which removes {findings.variance_removed[0]:.1%} of its variance"
    return [outcome, privacy(findings.design)]


def privacy(design: Design) -> str:
    """Name the mechanism."""
    folded = ", reports folded" if design.scale(binary=False).reach else ""
    return f"Privacy: {design.mechanism or 'none'}{folded}"


def tuning(design: Design, stopping: StoppingRule) -> list[str]:
    """Say whether a planned or simulated test that may stop at any row is tuned to its size."""
    if stopping.named or not stopping.sequential:
        return []
    if design.n is None:
        return ["Note: a test that states its n= in advance is tuned to it, and needs fewer rows."]
    return ["Note: the test is tuned to its size, so the analysis must state that as n=."]


def assumptions(findings: Findings) -> str:
    """Say what the guarantee assumes."""
    log = findings.log
    counted = log.count is not None and log.observed is None
    units = "the trials in each count are" if counted else "rows are"
    units = f"{units} independent people"
    if log.names.form == "stats":
        units = "each line summarises independent people, whom no other line counts again"
    if log.revised is not None:
        units = "the totals add up independent people, each once"
    if log.names.cluster:
        units = f"each {log.names.cluster!r} is independent of the others"
    if log.dropped.any():
        cause = (
            "are missing at random"
            if findings.design.missing == "ignore"
            else "are missing for like people in all arms, apart from any excess"
        )
        units += f"; outcomes {cause}"
    return f"Assumes: {units}; {findings.analysis.assumes.rstrip('.')}."


def caveats(findings: Findings) -> list[str]:
    """Say what the guarantee assumes, and what the checks of one experiment's log found."""
    notes = list(findings.notes[0])
    if unassigned := findings.log.unassigned[0]:
        notes.append(f"Rows dropped because they have no arm: {unassigned:,}.")
    if findings.log.control_guessed[0]:
        notes.append(
            f"Nothing marks an arm as the control, so {findings.log.labels[0]!r} is a guess. "
            "control= names it."
        )
    return [split(findings.case), assumptions(findings), *(f"Note: {note}" for note in notes)]


def verdict(findings: Findings, decision: Decision, arms: Sequence[object] = ()) -> str:
    """Close a summary; `arms` are those for which the null is rejected, if there are several."""
    alpha = f"{findings.design.alpha:g}"
    if findings.design.total is not None:
        return _strategic_verdict(findings, decision)
    if decision != "reject":
        return f"Verdict: {_VERDICTS[decision].format(alpha=alpha)}."
    which = f" for {listing(arms)}" if arms else ""
    stop = ", and the trial may stop" if findings.case.stopping.sequential and not arms else ""
    return f"Verdict: the null is rejected at {alpha}{which}{stop}."


def _strategic_verdict(findings: Findings, decision: Decision) -> str:
    """Name the arm that broke its limit, and say of the gap only what its interval shows."""
    design, details, arms = findings.design, findings.analysis.details, findings.case.arms
    centre, alpha = findings.analysis.statistic.item() - details["x"], f"{design.alpha:g}"
    distance = (
        f"T is {number(abs(details['x']))} from {number(centre)}, and the critical value is "
        f"{number(details['critical_value'])}"
    )
    if decision != "reject":
        return f"Verdict: the null is not rejected at {alpha} ({distance})."
    sign = np.array([1, -1]) * (1 if design.direction == "less" else -1)
    means = findings.case.hypothesis.scale.true_mean(arms.mean)
    evidence = sign * (means - design.null_means) * np.sqrt(arms.rows)
    worst = int(evidence.argmax())
    broken = (
        f": the mean of {findings.log.labels[worst]}, {number(means[worst])}, is "
        f"{'above' if sign[worst] > 0 else 'below'} its limit of {number(design.null_means[worst])}"
    )
    low, high = findings.interval()
    shown = high < design.margin if design.direction == "less" else low > design.margin
    gap = f"{'shows' if shown else 'does not show'} that the gap is {design.direction} than"
    rejected = (
        f"the null is rejected at {alpha} ({distance}){broken if evidence[worst] > 0 else ''}"
    )
    return f"Verdict: {rejected}. The interval {gap} {design.margin:g}."


def split(case: Case) -> str:
    """Show the arms' shares of one experiment's units, with their test if any were stated."""
    _, share, intended, tested = split_of(case)
    if case.design.shares is None:
        return f"Split: {percentages(share)}"
    return f"Split: {percentages(share)}; intended {percentages(intended)}, {pvalue(tested.item())}"


def level(design: Design) -> str:
    """Write the intervals' confidence level."""
    return f"{100 - 100 * design.alpha:.12g}%"


def pvalue(value: float) -> str:
    """Write a p-value, which is never exactly 0."""
    return f"p = {number(value)}" if value > 1e-300 else "p < 1e-300"
