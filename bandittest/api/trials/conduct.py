"""A trial's two steps, enrolling and closing, wherever it is kept and however people enter.

Reports may come in any order, but the test sees them in order of enrolment, up to the first row
that is waiting. So it meets the same rows as with no delay, and how soon an outcome is known has
no say in when the trial stops.
"""

import math
import time
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from bandittest.api.trials.audit import audited, check_not_halted, erase_reports
from bandittest.api.trials.ledger import Book, Progress, Tally
from bandittest.api.trials.plan import Plan
from bandittest.api.trials.rows import Row, Status, Style, check_stratum, checked_arms, describe_row
from bandittest.core.scale import fold
from bandittest.core.types import Label
from bandittest.design.options import Design
from bandittest.errors import DataError, DesignError, TrialError
from bandittest.methods.base import Monitor
from bandittest.policies.assigner import Assigner
from bandittest.policies.state import BLOCKS, CHANCE, PLACES, STRATEGY

CALLS = {"turns": "next_arm()", "units": "assign(unit)", "strata": "assign(unit, stratum=)"}


class Conduct:
    """The steps of a trial with this design and these arms. Its ledger's lock guards each."""

    planner: type[Plan] = Plan
    has_raw_rewards = False  # whether rows hold rewards that are private until they are erased

    def __init__(self, design: Design, arms: Sequence[Label]) -> None:
        self.design, self.arms = design, checked_arms(arms, two=not hasattr(design, "adjust"))
        self._plans: dict[Style | None, Plan] = {}
        self._scale, self._rng = design.scale(binary=False), np.random.default_rng(0)
        rule = self.plan(None).method.assigner(design, self._scale, self.arms).rule
        self._deals, self._answers = rule.kind == BLOCKS, self.plan(None).answers
        # The strategy steers the test's own statistic, which takes the rows in order.
        self._learns_in_order = rule.kind == STRATEGY

    def plan(self, style: Style | None) -> Plan:
        """Return the analysis of a trial that people enter in this style."""
        if style not in self._plans:
            self._plans[style] = self.planner(self.design, self.arms, style)
        return self._plans[style]

    def begin(self, tally: Tally) -> Progress:
        """Return a rule and a monitor that have seen no row."""
        plan = self.plan(tally.style)
        assigner = plan.method.assigner(self.design, self._scale, self.arms).exact()
        return Progress(tally, assigner, plan.monitor if tally.style else None)

    def enrol(self, book: Book, unit: str | None, stratum: str | None) -> Row:
        """Give the next row its arm."""
        tally, assigner, monitor = book.progress
        style: Style = "turns" if unit is None else "units" if stratum is None else "strata"
        self._check_entry(tally, style, stratum)
        if tally.style is None:
            self.plan(style).check_scale()
            monitor = self.plan(style).monitor
        assigner, blocks, arms = assigner.copy(), tally.blocks, len(self.arms)
        if self._deals:
            assigner.state[PLACES, :arms] = blocks.get(stratum or "", 0)
        arm = assigner.draw(tally.enrolled, self._resume(tally.rng))
        if self._deals:
            blocks = {**blocks, stratum or "": assigner.state[PLACES, :arms].tolist()}
        # Equal times would be read as one period, and a clock may be set back.
        now = 0 if unit is None else max(time.time_ns() // 1000, tally.time + 1)
        book.put(row := Row(tally.enrolled, arm, assigner.chances(), unit, stratum, now))
        rng = self._rng.bit_generator.state
        tally = tally._replace(
            rng=rng, blocks=blocks, style=style, enrolled=row.number + 1, time=now
        )
        book.progress = Progress(tally, assigner, monitor)
        return row

    def close(self, book: Book, row: Row, status: Status, value: object) -> None:
        """File a row's outcome, unless it already has this one, and analyse what that allows."""
        tally, assigner, monitor = book.progress
        if status == "reported":
            check_not_halted(tally)
        report = None if status == "missing" else self._checked(row, status, value)
        if row.status != "waiting":
            if (row.status, row.given) == (status, report):
                return
            raise TrialError(
                f"Unit {row.unit!r} is already closed as {row.status!r}, and this call differs. "
                "An outcome cannot be changed, as later arms and the stop may rest on it."
            )
        book.put(row := Row(*row[:6], status, report, report))
        assigner, tally = assigner.copy(), tally._replace(closed=tally.closed + 1)
        if not self._learns_in_order:
            self._teach(assigner, row)
        after = self._advance(book, row, Progress(tally, assigner, monitor))
        # The halt is kept with the step. To raise here would undo both.
        audited_tally = audited(self.design.mechanism, book, tally, after.tally)
        if audited_tally.halted != tally.halted:
            # The rule and the monitor hold sums of the reports, so they are reset too.
            erase_reports(book, audited_tally)
            after = self.begin(audited_tally)
        book.progress = after._replace(tally=audited_tally)

    def get_closing_status(self, value: float | None) -> Status:
        """Return the status of a unit that `Trial.close` closes with `value`."""
        if value is None:
            return "missing"
        if self.design.mechanism and not self.has_raw_rewards:
            raise DesignError(
                "value= (--value) cannot be used under a local mechanism: the trial would know the "
                "true reward of everyone who did not report, and noise that it adds cannot hide "
                "who did. Every device must send a privatized report at the deadline, whatever "
                "its reward. Close a unit without a value only if its device sent no report."
            )
        return "stated"

    def count_rows_without_raw_reward(self, tally: Tally) -> int:
        """Return the number of leading rows that hold no private raw reward."""
        return tally.enrolled

    def recall(self, tally: Tally, rows: Sequence[Row]) -> Progress:
        """Work out the rule and the monitor again from the rows."""
        _, assigner, monitor = self.begin(tally)
        for row in rows[: tally.analysed] if self._learns_in_order else rows:
            self._teach(assigner, row)
        if rows:  # they hold until the batch is full
            assigner.state[CHANCE, : len(self.arms)] = rows[-1].chances
        for row in rows[: tally.analysed]:
            monitor = self._show(monitor, row)
        return Progress(tally, assigner, monitor)

    def replay(self, arms: Sequence[int], reports: Sequence[float | None]) -> list[Row]:
        """Return the rows of a trial taken in turns, whose probabilities follow from its rule."""
        assigner, rows = self.begin(Tally({}, {})).assigner, []
        for number, (arm, report) in enumerate(zip(arms, reports, strict=True)):
            assigner.prepare(number)
            status: Status = "waiting" if report is None else "reported"
            rows.append(Row(number, arm, assigner.chances(), None, None, 0, status, report, report))
            self._teach(assigner, rows[-1])
        return rows

    def _advance(self, book: Book, row: Row, progress: Progress) -> Progress:
        """Look after each further row that is closed, if `row` was the one that held them up."""
        tally, assigner, monitor = progress
        plan = self.plan(tally.style)
        while row.number == tally.analysed and row.status != "waiting" and not tally.done:
            if self._learns_in_order:
                self._teach(assigner, row)
            monitor, lost = self._show(monitor, row), row.report is None
            tally = tally._replace(analysed=row.number + 1, missing=tally.missing + lost)
            tally = plan.review(book, tally, monitor)
            if tally.analysed < tally.enrolled:
                row = book.row(tally.analysed)
        return Progress(tally, assigner, monitor)

    def _teach(self, assigner: Assigner, row: Row) -> None:
        if row.report is not None:
            assigner.record(row.arm, self._scale.unit(row.report))

    def _show(self, monitor: Monitor | None, row: Row) -> Monitor | None:
        if monitor is None or row.report is None:
            return monitor
        # A numpy number would get into the monitor's memory, which a store keeps as JSON.
        report = float(fold(self._scale.unit(row.report), self._scale.reach))
        return monitor.after(row.arm, report, row.chances[row.arm], row.stratum or "")

    def _resume(self, state: Mapping[str, Any]) -> np.random.Generator:
        self._rng.bit_generator.state = state
        return self._rng

    def _check_entry(self, tally: Tally, style: Style, stratum: str | None) -> None:
        if stratum is not None and not self._deals:
            raise DesignError("stratum= needs assignment=bt.Blocks(...). Drop it, or give that.")
        check_style(tally, style)
        check_not_halted(tally)
        if tally.done:
            raise TrialError("The trial is done. Call result().")
        if tally.enrolled == self.design.n:
            tally = self.plan(tally.style).redact_counts(tally)
            raise TrialError(
                f"The trial has its n={tally.enrolled:,} units. Observe or close the "
                f"{tally.enrolled - tally.closed:,} that are waiting."
            )
        if stratum is not None and stratum not in tally.blocks:
            check_stratum(stratum, list(tally.blocks))

    def _checked(self, row: Row, status: Status, given: object) -> float:
        value = float(given) if isinstance(given, float | Real | np.bool_) else math.nan
        mechanism, (low, high) = self.design.mechanism, self.design.reward_range
        if not math.isfinite(value):
            remedy = "ask another person" if row.unit is None else "close the unit as missing"
            fault = f"is not a finite number. Give that person's report, or {remedy}"
        elif mechanism and not mechanism.can_report(value):
            fault = f"cannot come from {mechanism}. Privatise the reward with that mechanism"
        elif self._answers and value not in self._answers:
            no, yes = self._answers
            fault = f"must be {no:g} or {yes:g}, as this design compares rates of yes and no"
        elif not mechanism and not low <= value <= high:
            fault = f"is outside [{low:g}, {high:g}]. Give a reward within the bounds"
        else:
            return value
        noun = "value" if status == "stated" else "report"
        raise DataError(f"The {noun} for {describe_row(row)} {fault}.")


def check_style(tally: Tally, style: Style) -> None:
    """Refuse to mix the ways of entering, each of which has its own analysis."""
    if tally.style and tally.style != style:
        raise TrialError(
            f"This trial began with {CALLS[tally.style]}, so it cannot take {CALLS[style]}. Enrol "
            "everyone in the same way."
        )
