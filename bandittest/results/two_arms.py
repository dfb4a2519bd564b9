"""The result of a two-arm test."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import pandas as pd

from bandittest.core.page import Page, number
from bandittest.design.stopping import Final
from bandittest.results import wording
from bandittest.results.findings import DEFAULT_LOOKS, Decision, Findings
from bandittest.results.tested import Tested


class ConfidenceInterval(NamedTuple):
    """The limits of an interval."""

    low: float
    high: float


@dataclass(frozen=True)
class TwoArmResult(Tested):
    """What a two-arm test found.

    Attributes
    ----------
    statistic, pvalue : float
        The method's statistic and its p-value.
    estimate : float
        Treatment against control, by the design's measure and on the scale of the true rewards.
    reject : bool
        Whether the p-value is at most the design's alpha.
    decision : {"reject", "continue", "futility", "not rejected"}
        What to do now. A test of fixed size has only the first and the last.
    method : str
        The method that ran.
    nobs : int
        The rows used.
    stderr : float or None
        The estimate's standard error, if the method has one.
    details : mapping
        Figures particular to the method.
    notes : tuple of str
        What the checks of the log found.

    Examples
    --------
    >>> import bandittest as bt
    >>> test = bt.SequentialTwoArmTest(assignment="randomized")
    >>> result = test.fit("improved ~ arm", "data/strep_tb.csv")
    >>> result.method, round(result.estimate, 4), round(result.confidence_interval().low, 4)
    ('score', 0.364, 0.1775)
    """

    statistic: float
    pvalue: float
    estimate: float
    reject: bool
    decision: Decision
    method: str
    nobs: int
    stderr: float | None = field(repr=False)
    details: Mapping[str, float] = field(repr=False)
    notes: tuple[str, ...] = field(repr=False)
    findings: Findings = field(repr=False, compare=False)

    @classmethod
    def of(cls, findings: Findings) -> TwoArmResult:
        """Take the one contrast out of the findings."""
        analysis, unit = findings.analysis, findings.unit
        return cls(
            statistic=analysis.statistic.item(),
            pvalue=analysis.pvalue.item(),
            estimate=findings.estimate.item(),
            reject=analysis.pvalue.item() <= findings.design.alpha,
            decision=findings.decisions(analysis.pvalue).item(),
            method=analysis.method if isinstance(analysis.method, str) else analysis.method[0],
            nobs=round(findings.case.arms.rows.sum()),
            stderr=None if analysis.stderr is None else analysis.stderr.item() * unit,
            details=analysis.details,
            notes=findings.notes[0],
            findings=findings,
        )

    @property
    def arms(self) -> pd.DataFrame:
        """Each arm's rows, debiased sample mean and rows dropped, control first."""
        return self.findings.arms()

    @property
    def final(self) -> Final | None:
        """The ``pvalue``, ``estimate``, ``low`` and ``high`` to report; None until it has stopped.

        After named looks they follow the stagewise ordering: the estimate is median-unbiased, and
        the interval has two sides, each of which misses as often as one side of the test errs.
        Under any other design they are the result's own.
        """
        return None if self.decision == "continue" else self.findings.final(0)

    def confidence_interval(self, confidence_level: float | None = None) -> ConfidenceInterval:
        """Return the interval for the effect, at the level 1 - alpha unless another is given."""
        low, high = self.findings.interval(confidence_level)
        return ConfidenceInterval(low.item(), high.item())

    def history(self, looks: int = DEFAULT_LOOKS) -> pd.DataFrame:
        """Return the tidy row at each of up to `looks` evenly spaced looks, or at the named ones.

        The column ``time`` holds the log's time, or without ``time=`` the number of rows so far.
        ``efficacy`` and ``futility`` are the boundaries for the statistic's size, and ``decision``
        is what followed. All the intervals hold at once.
        """
        return self.findings.history(looks)

    def tidy(self) -> pd.DataFrame:
        """Return the result as a table of one row."""
        return self.findings.contrasts()

    def _page(self) -> Page:
        findings, design = self.findings, self.findings.design
        control, arm = map(str, findings.log.labels)
        amount = partial(wording.amount, findings)
        low, high = map(amount, self.confidence_interval())
        symbol = findings.analysis.symbol
        statistic = f"{symbol} = {number(self.statistic)}, " if symbol else ""
        answer = [
            f"Estimate: {amount(self.estimate)} ({wording.effect(design, arm, control)})",
            f"{wording.level(design)} interval: {low} to {high}",
            statistic + wording.pvalue(self.pvalue),
        ]
        baseline, treated = self.arms["mean"]
        if design.measure == "difference" and min(baseline, treated, baseline + self.estimate) > 0:
            lift = wording.percent(self.estimate / baseline)
            answer.append(f"That is a lift of {lift}; measure='lift' gives its interval.")
        if findings.analysis.final and (final := self.final):
            answer.append(
                f"Allowing for the stop: estimate {amount(final.estimate)}, interval "
                f"{amount(final.low)} to {amount(final.high)}, {wording.pvalue(final.pvalue)}"
            )
        question = [*wording.hypotheses(design, arm, control), *wording.setting(findings)]
        closing = [wording.caveats(findings), [wording.verdict(findings, self.decision)]]
        return Page(
            findings.analysis.title, [question, wording.arms(findings, self.arms), answer, *closing]
        )
