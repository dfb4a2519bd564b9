"""The result of `compare` for one experiment."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bandittest.core.page import Page, number
from bandittest.core.types import Floats
from bandittest.design.stopping import Final
from bandittest.results import family, wording
from bandittest.results.adjust import Adjustment
from bandittest.results.findings import DEFAULT_LOOKS, Decision, Findings
from bandittest.results.tested import Tested


class OverallTest(NamedTuple):
    """A test that all arms have the same mean."""

    method: str
    statistic: float
    pvalue: float


def overall_tests(findings: Findings) -> tuple[Any, Floats, Floats]:
    """Return each experiment's test that no arm differs: the method's own, or else Bonferroni's.

    Where the contrasts test a margin or one side, so does this.
    """
    analysis, contrasts = findings.analysis, findings.log.contrasts
    least = contrasts.reduce(np.minimum, analysis.pvalue, 1.0)
    tests = np.full(len(least), "Bonferroni"), least, np.minimum(least * contrasts.sizes, 1)
    if not (analysis.overall and findings.design.is_plain):
        return tests
    own = analysis.overall()
    fails = np.isnan(own.pvalue)
    method = np.where(fails, tests[0], own.method)
    return method, np.where(fails, least, own.statistic), np.where(fails, tests[2], own.pvalue)


def leading_decision(table: pd.DataFrame) -> Decision:
    """Return the first of "reject", "continue", "futility" and "not rejected" that any row has."""
    found = set(table["decision"])
    ranked: list[Decision] = ["reject", "continue", "futility", "not rejected"]
    return next((decision for decision in ranked if decision in found), "not rejected")


@dataclass(frozen=True, eq=False)
class Comparison(Tested):
    """Each arm against the control.

    Attributes
    ----------
    adjust : str
        How ``pvalue_adjusted`` was computed. Unless it is "none", the limits ``low_adjusted``
        and ``high_adjusted`` hold for all arms at once.

    Examples
    --------
    >>> import bandittest as bt
    >>> counts = {"arm": ["control", "a", "b"], "yes": [50, 55, 80], "asked": [500] * 3}
    >>> result = bt.compare("yes / asked ~ arm", counts, assignment="randomized")
    >>> result.overall.method, round(result.overall.pvalue, 4), result.decision
    ('chi-square', 0.0084, 'reject')
    """

    adjust: Adjustment
    findings: Findings = field(repr=False)

    @cached_property
    def overall(self) -> OverallTest:
        """The ``method``, ``statistic`` and ``pvalue`` of the test that no arm differs."""
        return OverallTest._make(column.item() for column in overall_tests(self.findings))

    @property
    def arms(self) -> pd.DataFrame:
        """Each arm's rows, mean with its two-sided interval, and rows dropped; control first."""
        return self.findings.arms_with_intervals()

    @property
    def notes(self) -> tuple[str, ...]:
        """What the checks of the log found."""
        return self.findings.notes[0]

    @property
    def decision(self) -> Decision:
        """The first of "reject", "continue", "futility" and "not rejected" that any arm has.

        `tidy` has each arm's, which follows from its adjusted p-value.
        """
        return leading_decision(self._tidy)

    @property
    def final(self) -> pd.DataFrame | None:
        """The unadjusted `TwoArmResult.final` of each arm that has stopped; None if none has."""
        stopped = np.flatnonzero(self._tidy["decision"] != "continue")
        table = pd.DataFrame(map(self.findings.final, stopped.tolist()), columns=Final._fields)
        table.insert(0, "arm", self._tidy["arm"].array[stopped])
        return table if len(table) else None

    def history(self, looks: int = DEFAULT_LOOKS) -> pd.DataFrame:
        """Return the tidy rows and boundaries at up to `looks` even looks, or at the named ones."""
        return self.findings.history(looks, self.adjust)

    def tidy(self) -> pd.DataFrame:
        """Return a row for each arm but the control."""
        return self._tidy.copy()

    @cached_property
    def _tidy(self) -> pd.DataFrame:
        return family.contrasts([self.findings], np.zeros(1, np.intp), self.adjust)

    def _page(self) -> Page:
        findings, design, table = self.findings, self.findings.design, self._tidy
        control, level = str(findings.log.labels[0]), wording.level(design)
        method, statistic, pvalue = self.overall
        overall = "" if method == "Bonferroni" else f"statistic = {number(statistic)}, "
        shown = table[["arm"]].join(wording.effects([findings] * len(table), table))
        shown["pvalue"] = table["pvalue"]
        heading = f"Effects: {wording.effect(design, 'each arm', control)} ({level} intervals)"
        if self.adjust != "none" and len(table) > 1:
            shown["adjusted p"] = table["pvalue_adjusted"]
            heading = f"{heading[:-1]} that hold together; p-values adjusted by {self.adjust})"
        if findings.case.stopping.sequential:
            shown["decision"] = table["decision"]
        rejected = table["decision"] == "reject"
        return Page(
            f"{findings.analysis.title}: {len(findings.log.labels):,} arms",
            [
                [*wording.hypotheses(design, "each arm", control), *wording.setting(findings)],
                wording.arms(findings, self.arms),
                [heading],
                shown.set_axis(rejected),
                [f"Overall, {method}: {overall}{wording.pvalue(pvalue)}"] * (len(table) > 1),
                wording.caveats(findings),
                [wording.verdict(findings, self.decision, table["arm"][rejected].tolist())],
            ],
        )
