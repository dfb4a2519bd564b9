"""How a trial is analysed, and when that analysis ends it."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bandittest.api.trials.audit import check_not_halted
from bandittest.api.trials.ledger import Book, Tally
from bandittest.api.trials.rows import Row, Style, table
from bandittest.core.compiled import uncompiled
from bandittest.core.types import Bounds, Label
from bandittest.data.log import Names
from bandittest.design.measures import MEASURES
from bandittest.design.options import Design
from bandittest.errors import DesignError, InputError, TrialError
from bandittest.methods.base import Monitor
from bandittest.methods.registry import choose
from bandittest.policies.base import BuiltIn
from bandittest.results.adjust import Adjustment, adjusted

# A stop that the full analysis did not bear out is tried again once the log has grown this much.
RETRY = 1.05


class Plan:
    """The analysis that follows from a design, its arms, and the `style` in which people enter.

    Attributes
    ----------
    formula, options
        What `fit` is given besides the log.
    """

    def __init__(self, design: Design, arms: Sequence[Label], style: Style | None) -> None:
        self.design, self.arms, self.style = design, arms, style
        self.formula = "reward ~ arm | stratum" if style == "strata" else "reward ~ arm"
        self.options: dict[str, Any] = {"control": arms[0], "na_values": []}
        if len(arms) > 2:  # a CSV copy of the log does not keep their order
            self.options["arms"] = tuple(arms)
        if style in ("units", "strata"):
            self.options["time"] = "time"
            if _needs_probabilities(design):
                self.options["propensity"] = "propensity"
        batch = "stratum" if style == "strata" else None
        self.method = choose(design, Names(batch=batch, propensity=self.options.get("propensity")))
        self.stopping = self.method.stopping(design)
        if design.n is None and (self.stopping.marks() or not self.stopping.sequential):
            raise DesignError("This test needs its size fixed in advance. Give n= to the design.")
        self._adjust: Adjustment = getattr(design, "adjust", "none")

    @cached_property
    def monitor(self) -> Monitor | None:
        """The monitor before the first row."""
        # These two reject nothing until the least p-value passes Bonferroni's level.
        family = len(self.arms) - 1 if self._adjust in ("holm", "bonferroni") else 1
        return self.method.monitor(self.design, self.arms, self.design.alpha / family)

    @cached_property
    def looks(self) -> list[int] | None:
        """The rows at which there is a result; None if there is one at any row."""
        if self.stopping.sequential and not self.stopping.named:
            return None
        rows: list[int] = self.stopping.boundaries()["rows"].tolist()
        return rows

    @property
    def answers(self) -> Bounds | None:
        """The rewards for no and for yes, if `fit` would refuse any other."""
        design = self.design
        # With bounds, a measure of rates also takes shares.
        of_rates = MEASURES[design.measure].of_rates and not design.scale(binary=False).bounded
        if design.mechanism or not (of_rates or design.method in self.method.binary_pins):
            return None
        return design.bounds or (0.0, 1.0)

    def check_scale(self) -> None:
        """Refuse a design whose test could take none of the reports that it allows."""
        design, scale = self.design, self.design.scale(binary=True)
        if design.method in self.method.binary_pins and not scale.binary:
            raise DesignError(
                f"method={design.method!r} compares rates, and this mechanism's reports are not "
                "yes or no. Drop method=."
            )
        if MEASURES[design.measure].of_rates and (scale.low < 0 or scale.low + scale.width > 1):
            raise DesignError(
                f"measure={design.measure!r} is for rates, and the bounds go beyond 0 and 1. Give "
                "bounds=(0, 1), or take measure='ratio'."
            )

    def shown(self, tally: Tally) -> int:
        """Return the rows in the log. Late reports can carry `analysed` past a look in one step."""
        if self.style == "turns" or not self.stopping.named or tally.done:
            return tally.analysed
        return max((look for look in self.looks or () if look <= tally.analysed), default=0)

    def redact_counts(self, tally: Tally) -> Tally:
        """Return the tally with only those counts that may be shown."""
        return tally

    def log(self, tally: Tally, rows: Sequence[Row]) -> pd.DataFrame:
        """Return what is analysed of these rows."""
        return self.units(rows)

    def units(self, rows: Sequence[Row]) -> pd.DataFrame:
        """Return what may be shown of each row."""
        return table(self.arms, rows, self.style)

    def result(self, tally: Tally, rows: Sequence[Row], **settings: Any) -> Any:
        """Return the `fit` of these rows, or say why there is none yet."""
        self.check_ready(tally, rows)
        return self.fit(rows, **settings)

    def fit(self, rows: Sequence[Row], **settings: Any) -> Any:
        """Return what the design's `fit` gives on these rows."""
        used = ["arm", "reward", "stratum", *{"time", "propensity"} & self.options.keys()]
        log = table(self.arms, rows, self.style).filter(used)
        return self.design.fit(self.formula, log, **self.options, **settings)  # type: ignore[attr-defined]

    def review(self, book: Book, tally: Tally, monitor: Monitor | None) -> Tally:
        """Look at the trial, whose `monitor` has just seen the last of the analysed rows."""
        rows = tally.analysed
        if rows >= (self.design.n or math.inf):
            return tally._replace(done=True)
        if monitor is None or (self.looks and rows not in self.looks):
            return tally
        if not tally.missing and self.style != "strata":
            return tally._replace(done=True) if self._decides(monitor) else tally
        # The full analysis has the last word: only it knows what missing rows cost, and it reads
        # strata in another order.
        if not self.looks and (rows < tally.retry or not self._decides(monitor)):
            return tally
        return tally._replace(done=self._confirms(book.rows(0, rows)), retry=int(rows * RETRY))

    def check_ready(self, tally: Tally, rows: Sequence[Row]) -> None:
        """Say why the log's `rows` have no result yet, if that is so."""
        check_not_halted(tally)
        held = self.style != "turns" and not tally.done and tally.analysed < tally.enrolled
        where = " before the first unit that is waiting" if held else ""
        if not tally.done and self.looks and len(rows) not in self.looks:
            due = next(look for look in self.looks if look > len(rows))
            raise TrialError(
                f"This test has no p-value before row {due:,}, and the trial has "
                f"{tally.analysed:,}{where}. Only looks='any' allows a look at any time."
            )
        if self._has_every_arm(rows):
            return
        if lost := {row.arm for row in rows} - _reporting(rows):
            raise TrialError(
                f"Arm {self.arms[min(lost)]!r} has no usable rows: all its units{where} were "
                "closed as missing, and a result needs a report from each arm. "
                + ("trial.log has every row." if tally.done else "Wait for one.")
            )
        raise TrialError(f"There is no result until each arm has a row{where}.")

    def _has_every_arm(self, rows: Sequence[Row]) -> bool:
        return len(_reporting(rows)) >= len(self.arms) - self.method.idle_arm

    def _decides(self, monitor: Monitor) -> bool:
        if (look := monitor.look()) is None:
            return False
        pvalue = adjusted(look.pvalue, np.zeros(len(look.pvalue), int), self._adjust)
        return bool((pvalue <= self.design.alpha).any() or look.futile.all())

    def _confirms(self, rows: Sequence[Row]) -> bool:
        try:
            with uncompiled():
                return self._has_every_arm(rows) and self.fit(rows).decision != "continue"
        except InputError:  # a refused log decides nothing, and `result` gives the reason
            return False


def _reporting(rows: Sequence[Row]) -> set[int]:
    return {row.arm for row in rows if row.report is not None}


def _needs_probabilities(design: Design) -> bool:
    """Tell whether the test would re-run the rule, which late reports would have led elsewhere."""
    rule = design.rule
    if rule is None or design.is_randomized or design.method or design.total is not None:
        return False
    if rule.adapts_by_lot or design.looks:  # with looks, any other rule has the anytime test
        return rule.adapts_by_lot
    if isinstance(rule, BuiltIn):
        raise DesignError(
            f"{rule!r} draws no lots, and cannot be re-run once reports come late. To assign "
            "units, start the trial with looks=, which may be 1, for the anytime test."
        )
    return True
