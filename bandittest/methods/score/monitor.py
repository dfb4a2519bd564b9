"""The scores of a live trial, one row at a time."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from bandittest.core.types import Floats, Label
from bandittest.design.hypothesis import Hypothesis
from bandittest.design.options import Design
from bandittest.design.shares import paces
from bandittest.design.stopping import StoppingRule
from bandittest.methods.base import Look
from bandittest.methods.score import sums as at
from bandittest.methods.score.standing import Standing
from bandittest.methods.score.statistic import CENTRE, CLOCK, FIELDS, Score, height
from bandittest.methods.score.weights import Weighting


class Watch(NamedTuple):
    """What does not change: the rows `due` a named look, and the `least` |Z| that could stop."""

    design: Design
    hypothesis: Hypothesis
    stopping: StoppingRule
    weighting: Weighting
    level: float
    due: frozenset[int]
    least: float
    paces: Floats


class Contrast(NamedTuple):
    """What `walk` would hold for one arm and the control, with their two sides by stratum."""

    weights: Any
    ties: at.Ties
    sides: Mapping[str, tuple[at.Side, at.Side]]
    latest: float = 0.0
    clocks: Sequence[float] = ()  # at the named looks so far


class ScoreMonitor(NamedTuple):
    """Each contrast's sums, and what the reports so far have in common."""

    watch: Watch
    contrasts: tuple[Contrast, ...]
    rows: float = 0.0
    centre: float = math.nan
    binary: bool = True
    signed: bool = False

    @classmethod
    def start(
        cls,
        design: Design,
        stopping: StoppingRule,
        weighting: Weighting,
        arms: Sequence[Label],
        level: float,
    ) -> ScoreMonitor:
        """Prepare to watch a trial."""
        due = frozenset(stopping.boundaries()["rows"].tolist() if stopping.named else ())
        least = 0.0
        if not (stopping.named or (stopping.looks and stopping.looks.futility)):
            clocks = np.geomspace(1, (design.n or 1e9) * (1 - 1e-9), 200)[:, None]
            least = 0.99 * float(stopping.critical(clocks, level).min())
        hypothesis = design.hypothesis(design.scale(binary=False))
        watch = Watch(
            design, hypothesis, stopping, weighting, level, due, least, paces(design.shares, arms)
        )
        blank = Contrast(weighting.blank, at.NO_TIES, {"": (at.NOBODY, at.NOBODY)})
        return cls(watch, (blank,) * (len(arms) - 1))

    @property
    def memory(self) -> Any:
        """All but the watch."""
        return self[1:]

    def recall(self, memory: Any) -> ScoreMonitor:
        """Return the monitor with this `memory`."""
        blank, contrasts = self.watch.weighting.blank, []
        for weights, ties, sides, *rest in memory[0]:
            weights = type(blank)(*weights) if isinstance(weights, list) else weights
            sides = {stratum: (at.Side(*a), at.Side(*b)) for stratum, (a, b) in sides.items()}
            contrasts.append(Contrast(weights, at.Ties(*ties), sides, *rest))
        return ScoreMonitor(self.watch, tuple(contrasts), *memory[1:])

    def after(self, arm: int, report: float, chance: float, stratum: str) -> ScoreMonitor:
        """Return the monitor after one more row."""
        watch, contrasts, rows = self.watch, list(self.contrasts), self.rows + 1
        centre, arms = self.centre if self.rows else report, len(contrasts) + 1.0
        for i in (arm - 1,) if arm else range(len(contrasts)):
            weights, ties, sides, _, clocks = contrasts[i]
            weights, w, v, lead = watch.weighting.weigh(weights, float(arm > 0), chance, rows, arms)
            control, treated = sides.get(stratum) or (at.NOBODY, at.NOBODY)
            side = at.add(treated if arm else control, 1.0, 1.0, report - centre, w, v, lead)
            sides = {**sides, stratum: (control, side) if arm else (side, treated)}
            ties = at.vary(ties, report, 1.0) if ties.varied < at.START_UP else ties
            contrasts[i] = Contrast(weights, ties, sides, rows, clocks)
        if rows in watch.due:
            for i, each in enumerate(contrasts):
                clock = float(watch.weighting.clock(self._sums(each, rows), arms / watch.paces[i]))
                contrasts[i] = each._replace(clocks=(*each.clocks, clock))
        binary, signed = self.binary and report in (0, 1), self.signed or report < 0
        return ScoreMonitor(watch, tuple(contrasts), rows, centre, binary, signed)

    def look(self) -> Look | None:
        """Return how the contrasts stand, after two quick ways to tell that nothing stops."""
        design, hypothesis, stopping, weighting, level, due, least, pace = self.watch
        if stopping.named and self.rows not in due:
            return None
        sums = [self._sums(contrast, self.rows) for contrast in self.contrasts]
        plain = [self._plain_z(each) for each in sums]
        if all(abs(z) < least for z in plain) or not all(each[at.LATEST] for each in sums):
            return None
        table, scale = np.array(sums).T, design.scale(self.binary)
        table[CLOCK], table[CENTRE] = weighting.clock(table, (len(sums) + 1) / pace), self.centre
        clock: Floats = table[CLOCK][:, None]
        if stopping.named:
            clock = np.array([contrast.clocks for contrast in self.contrasts])
        signed = hypothesis.measure.relative and (scale.low < 0 if scale.bounded else self.signed)
        z, critical = hypothesis.orient(np.array(plain)), stopping.critical(clock, level)
        if not signed and (z < critical).all() and (z >= stopping.futility(clock)).any():
            return None
        signs = np.full(len(sums), signed)
        standing = Standing(hypothesis, stopping, Score(table, scale), clock, signs)
        if standing.rejects.any() or standing.futile.all():
            return Look(standing.pvalue, standing.futile)
        return None

    def _plain_z(self, sums: list[float]) -> float:
        hypothesis = self.watch.hypothesis
        margin = hypothesis.margin
        # Other measures have a plain Z this quickly only for no effect, where it is the same.
        if hypothesis.measure.relative:
            margin = 0.0 if margin == hypothesis.measure.none else math.nan
        robust = height(sums[:3], margin) + height(sums[at.PER_ARM : at.PER_ARM + 3], margin)
        variance = max(robust, height(sums[at.MODEL :], margin))
        score = sums[at.SCORE] - margin * sums[at.SCORE + 1]
        return 0.0 if variance <= 0 else score / math.sqrt(variance)

    def _sums(self, contrast: Contrast, rows: float) -> list[float]:
        sums, where = [0.0] * FIELDS, self.watch.weighting.where
        seen = contrast.latest if where == at.ACROSS else rows
        for control, treated in contrast.sides.values():
            at.settle(control, treated, where, seen, 1.0, sums)
        sums[at.SEEN], sums[at.VARIED] = rows, contrast.ties.varied
        return sums
