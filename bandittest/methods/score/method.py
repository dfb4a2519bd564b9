"""What the tests from one score share. Each says only how its units are weighed."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from bandittest.core.types import Floats, Ints, Label
from bandittest.data.engines.needs import Needs
from bandittest.data.log import Log, Names
from bandittest.design.case import Case
from bandittest.design.options import Design
from bandittest.methods import effects, skewness
from bandittest.methods.analysis import Analysis, ArmMeans, Progress
from bandittest.methods.base import Method, Monitor
from bandittest.methods.score import sums as at
from bandittest.methods.score.looks import OVERSHOOT, enrolled, follow
from bandittest.methods.score.means import own_means
from bandittest.methods.score.monitor import ScoreMonitor
from bandittest.methods.score.scoring import Use, score_at
from bandittest.methods.score.standing import Course
from bandittest.methods.score.statistic import VARIANCES, Score
from bandittest.methods.score.weights import Weighting


class ScoreMethod(Method):
    """A score under any stopping rule.

    Attributes
    ----------
    title : str
        The summary's heading.
    live : (Weighting, Weighting) or None
        The weights of a live trial with two arms, and with more.
    """

    title: ClassVar[str]
    live: ClassVar[tuple[Weighting, Weighting] | None] = None

    @abstractmethod
    def weightings(self, case: Case, units: Log) -> Sequence[Use]:
        """Say how each experiment's units are weighed."""

    @abstractmethod
    def assumes(self, case: Case) -> str:
        """Say what the guarantee takes for granted about the assignment."""

    def prepare(self, case: Case) -> Case:
        """Add to the log whatever the weights need."""
        return case

    def review(self, case: Case, score: Score) -> dict[str, float]:
        """Remark on each contrast's latest score, and return the method's details."""
        return {}

    def score(self, case: Case, stops: Ints) -> Score:
        """Score each contrast at its experiment's `stops`."""
        score = score_at(case, self.weightings, stops)
        if not case.stopping.sequential:
            # The rewards may have had a say in when the comparing ended, so the rest is charged.
            score.sums[VARIANCES] *= score.sums[at.SEEN] / np.maximum(score.clock, 1)
        return score

    def analyse(self, case: Case) -> Analysis:
        """Test each arm against its control, as the log now stands."""
        case = self.prepare(case)
        log, whole = case.log, self._course(case, case.log.rows.stops[:, None])
        course = whole.last()
        now = course.now[:, 0]
        details = self.review(case, now.score)
        widened = effects.widened(now.effect, case.hypothesis.margin, now.critical())
        widened &= now.counts & now.score.known
        case.note(log.contrasts.total(widened) > 0, skewness.NOTE)
        if case.stopping.sequential:
            remark_on_looks(case, whole)
            details["information"] = float(now.score.clock.min())
        if log.cluster is not None:
            details["clusters"] = int(log.cluster.max()) + 1
        return replace(
            self._analysis(case, course, 0),
            stderr=course.reported(lambda look: look.effect.stderr)[:, 0],
            shared=effects.shared(now.score.spread, now.effect),
            near_zero=effects.near_zero(now.effect, case.hypothesis.margin, now.critical()),
            means=partial(self.means, case),
            final=course.final if case.stopping.named else None,
            details=details,
        )

    def history(self, case: Case, stops: Ints) -> tuple[Ints, Analysis]:
        """Analyse the log as it stood at `stops`, or at its named looks."""
        if not case.stopping.sequential:
            return super().history(case, stops)
        course = self._course(case := self.prepare(case), stops[None])
        return course.stops[0], self._analysis(case, course, slice(None))

    def first_stop(self, case: Case, stops: Ints, level: float) -> Ints:
        """Return the first of `stops`, or of the named looks, at which each trial is over.

        That is when any arm's p-value is at most `level`, or every arm is futile.
        """
        course, contrasts = self._course(self.prepare(case), stops), case.log.contrasts
        now = adjusted = course.now
        if level != now.stopping.alpha:
            adjusted = replace(now, stopping=replace(now.stopping, alpha=level))
        over = (contrasts.total(adjusted.rejects) > 0) | (contrasts.total(~now.futile) == 0)
        over[:, -1] = True
        return np.asarray(course.stops[np.arange(len(over)), over.argmax(axis=1)])

    def means(self, case: Case) -> ArmMeans:
        """Return each arm's plain mean, with limits that hold however its rows were chosen."""
        return own_means(case, None, any_time=True)

    def monitor(self, design: Design, arms: Sequence[Label], level: float) -> Monitor | None:
        """Return what stops a live trial early."""
        stopping = self.stopping(design)
        if not (self.live and stopping.sequential):
            return None
        return ScoreMonitor.start(design, stopping, self.live[len(arms) > 2], arms, level)

    def _summed(
        self, design: Design, names: Names, order: bool = False, period_rows: int = 0
    ) -> Needs | None:
        """Return the needs of a score whose weights are equal within an arm and a period."""
        stopping = self.stopping(design)
        planned = stopping.sequential and bool(stopping.marks())
        if planned and names.cluster:  # a look comes with the first row of some cluster
            return None
        return Needs(order or planned, period_rows, at.START_UP * stopping.sequential)

    def _course(self, case: Case, stops: Ints) -> Course:
        return follow(case, partial(self.score, case), stops)

    def _analysis(self, case: Case, course: Course, looks: Any) -> Analysis:
        now, stopping, progress = course.now, case.stopping, None
        if stopping.sequential:
            boundaries = partial(_boundaries, course, looks)
            progress = Progress(now.futile[:, looks], course.ended[:, looks], boundaries)
        timing = stopping.describe() if stopping.sequential else "a size that was fixed in advance"
        if stopping.sequential and stopping.marks():
            timing += "; between looks the log only gains rows at its end"
        return Analysis(
            method=self.name,
            title=self.title,
            symbol="z",
            estimate=course.reported(lambda look: look.effect.estimate)[:, looks],
            statistic=course.reported(lambda look: look.z)[:, looks],
            pvalue=course.pvalue[:, looks],
            limits=partial(_limits, course, looks),
            assumes=f"{self.assumes(case)}; {timing}; enough rows for a normal approximation",
            progress=progress,
        )


def _limits(course: Course, looks: Any, level: float) -> tuple[Floats, Floats]:
    low, high = course.limits(level)
    return low[:, looks], high[:, looks]


def _boundaries(course: Course, looks: Any) -> tuple[Floats, Floats]:
    return course.now.critical()[:, looks], course.now.futility[:, looks]


def remark_on_looks(case: Case, course: Course) -> None:
    """Say which look this is, and why a comparison has not started or ended."""
    n, latest, contrasts = case.design.n, course.last(), case.log.contrasts
    now, unit = latest.now[:, 0], "rows" if case.log.cluster is None else "clusters"
    case.note(
        contrasts.total(~now.counts) > 0,
        f"A comparison starts once {at.START_UP} pairs of its {unit} have had unequal rewards. "
        "Until then its p-value is 1.",
    )
    if n is None:
        return
    units, least = enrolled(case, course.stops), contrasts.reduce(np.minimum, now.score.clock, 0.0)
    case.note(
        (units[:, -1] >= n) & (contrasts.total(~latest.ended[:, 0]) > 0),
        lambda i: (
            f"An arm has been starved: the {units[i, -1]:,.0f} {unit} say as much as "
            f"{least[i]:,.0f} evenly split ones, so the plan's last look, at n={n:,}, is still "
            "out of reach."
        ),
    )
    if case.stopping.named:
        clocks = course.now.clock[contrasts.starts, -1, :-1]
        earlier = np.where(case.ordered[:, None], units[:, :-1], clocks)
        case.note(
            True, lambda i: _which_look(case, earlier[i][earlier[i] > 0], units[i, -1] >= n, unit)
        )
    if latest.kept is not None:
        past = contrasts.total(latest.kept.sum(axis=(1, 2))) > 0
        changed = contrasts.total(latest.changed[:, 0]) > 0
        first = " If this is the first look since n was reached, list any earlier ones in looked=."
        case.note(
            past & case.ordered,
            lambda i: (
                "The trial went on past a look at which it had rejected or was to end. "
                + (
                    "The estimate has since left that look's interval, so the effect may have "
                    "changed. The figures are those of the look with the least p-value."
                    if changed[i]
                    else "That look's p-value and interval are kept where they are sharper."
                )
                + first * (case.looked is None and not case.stopping.named)
            ),
        )
        open_time = ~past & case.ordered & (units[:, -1] > OVERSHOOT * n) & (case.looked is None)
        if (period := case.log.names.time or case.log.names.batch) and not case.stopping.named:
            case.note(
                open_time & (contrasts.total(latest.ended[:, 0]) > 0),
                f"This is the plan's last look, which can be taken once: the latest {period!r} "
                "must be complete. To look within it, give exact times.",
            )
        case.note(
            past & ~case.ordered,
            f"The log is past n={n:,}, and without an order its last planned look cannot be "
            "found. Give time= or, if this is the first look since n was reached, list any "
            "earlier ones in looked=.",
        )


def _which_look(case: Case, earlier: Floats, full: bool, unit: str) -> str:
    look, planned = len(earlier) + 1, len(case.stopping.marks())
    which = f"look {look} of {planned}" if look <= planned else f"past the plan's {planned} looks"
    text = f"This is taken to be {'the last look' if full and look < planned else which}"
    if len(earlier):
        text += f", after looks at {', '.join(f'{rows:,.0f}' for rows in earlier)} {unit}"
    return text + ("." if case.looked is not None else ". If the looks differed, give looked=.")
