"""A score set against its stopping rule."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bandittest.core.types import Bools, Floats, Ints
from bandittest.design.hypothesis import Hypothesis
from bandittest.design.stopping import Final, Spending, StoppingRule
from bandittest.methods.effects import Effect
from bandittest.methods.score.statistic import Score


@dataclass(frozen=True, eq=False)
class Standing:
    """Scores at some looks. `clock` has one more axis: the looks so far, this one last."""

    hypothesis: Hypothesis
    stopping: StoppingRule
    score: Score
    clock: Floats
    signed: Bools

    def __getitem__(self, index: Any) -> Standing:
        return replace(
            self, score=self.score[index], clock=self.clock[index], signed=self.signed[index]
        )

    @cached_property
    def effect(self) -> Effect:
        """The scores on the scale of the measure."""
        return self.score.measured(self.hypothesis, self.signed)

    @cached_property
    def z(self) -> Floats:
        """The statistic."""
        return np.asarray(self.effect.z(self.hypothesis.margin) * self.counts)

    @cached_property
    def pvalue(self) -> Floats:
        """The p-value, which is valid over all looks."""
        z = self.hypothesis.orient(self.z).ravel()
        pvalue = self._apply(lambda clock: self.stopping.pvalue(z, clock))
        return np.where(self.counts & self.score.known, pvalue, 1.0)

    @cached_property
    def ended(self) -> Bools:
        """Where the plan's last look is reached."""
        return np.asarray(self._apply(self.stopping.ended))

    @cached_property
    def counts(self) -> Bools:
        """Where a look can decide: one that was planned always can, and any other once started."""
        return np.asarray(self.score.started | self.ended | self.stopping.named)

    @cached_property
    def futility(self) -> Floats:
        """The z below which the trial may give up."""
        return np.where(self.counts & ~self.ended, self._apply(self.stopping.futility), -np.inf)

    @property
    def futile(self) -> Bools:
        """Where the trial may give up, which it does not for the allowance for skewness alone."""
        return np.asarray(self._plain_z < self.futility)

    @property
    def rejects(self) -> Bools:
        """Where the p-value is at most alpha. This is far quicker to tell."""
        critical = self.critical()
        near = self._plain_z >= critical
        z = self.hypothesis.orient(self[near].effect.z(self.hypothesis.margin))
        near[near] = z >= critical[near]
        return np.asarray(near)

    def critical(self, alpha: float | None = None) -> Floats:
        """Return the least z that rejects."""
        critical = self._apply(lambda clock: self.stopping.critical(clock, alpha))
        return np.where(self.counts, critical, np.inf)

    def limits(self, level: float) -> tuple[Floats, Floats]:
        """Return limits that hold at all looks at once."""
        return self.effect.limits(self.critical(1 - level))

    def final(self, level: float) -> Final:
        """Return the stagewise inference at one named look of one contrast."""
        assert isinstance(self.stopping, Spending)
        margin, sign = self.hypothesis.margin, -1 if self.hypothesis.alternative == "less" else 1
        z, estimate = self.z.item(), self.effect.estimate.item()
        if not self.score.known.item():
            return Final(1.0, estimate, -math.inf, math.inf)
        pvalue, *drifts = self.stopping.final(sign * z, self.clock.ravel(), level)
        # Each drift belongs to the effect under which Z would be that much less.
        less = z - sign * np.array(drifts)
        if self.hypothesis.measure.relative:
            effects = [self.effect.limits(np.abs([x]))[int(x < 0)].item() for x in less]
        else:
            unit = (estimate - margin) / z if abs(z) > 1e-6 else self.score.stderr.item()
            effects = (estimate - unit * less).tolist()
        return Final(pvalue, effects[0], *sorted(effects[1:]))

    @cached_property
    def _plain_z(self) -> Floats:
        return self.hypothesis.orient(self.effect.plain_z(self.hypothesis.margin))

    def _apply(self, function: Callable[[Floats], Any]) -> Any:
        return function(self.clock.reshape(-1, self.clock.shape[-1])).reshape(self.clock.shape[:-1])


@dataclass(frozen=True, eq=False)
class Course:
    """Each contrast `now`, at looks ending at `stops`, and at the planned looks `before` those.

    `kept` marks, by contrast, look and earlier look, those at which the trial had rejected or
    reached its end. What they showed still holds, so it is kept where it is sharper. If the effect
    has since `changed`, the looks cannot be joined, and the one with the least p-value is reported.
    """

    stops: Ints
    now: Standing
    before: Standing | None = None
    kept: Bools | None = None

    def last(self) -> Course:
        """Keep the latest look."""
        kept = None if self.kept is None else self.kept[:, -1:]
        return Course(self.stops[:, -1:], self.now[:, -1:], self.before, kept)

    @cached_property
    def pvalue(self) -> Floats:
        """The least p-value."""
        return np.asarray(self._sharpest(self.now.pvalue, lambda then: then.pvalue, np.minimum))

    @property
    def ended(self) -> Bools:
        """Where the plan's last look has been taken."""
        return np.asarray(self._sharpest(self.now.ended, lambda then: then.ended, np.logical_or))

    @cached_property
    def changed(self) -> Bools:
        """Where the estimate has left the interval of a look that is kept."""
        estimate, level = self.now.effect.estimate, 1 - self.now.stopping.alpha
        low = self._sharpest(estimate, lambda then: then.limits(level)[0], np.maximum)
        high = self._sharpest(estimate, lambda then: then.limits(level)[1], np.minimum)
        return np.asarray((low > estimate) | (high < estimate))

    def reported(self, of: Callable[[Standing], Floats]) -> Floats:
        """Return a figure as it stands, or that of the deciding look where the effect changed."""
        figure = np.array(of(self.now))
        for contrast, look in zip(*np.nonzero(self.changed), strict=True):
            assert self.before is not None
            assert self.kept is not None
            then = self.before[[contrast]]
            deciding = self.kept[contrast, look] & (then.pvalue[0] <= self.pvalue[contrast, look])
            if deciding.any():
                figure[contrast, look] = of(then)[0, deciding.argmax()]
        return figure

    def limits(self, level: float) -> tuple[Floats, Floats]:
        """Return the sharpest limits that hold the estimate."""
        (low, high), estimate = self.now.limits(level), self.now.effect.estimate
        low = self._sharpest(low, lambda then: then.limits(level)[0], np.maximum)
        high = self._sharpest(high, lambda then: then.limits(level)[1], np.minimum)
        low, high = np.minimum(low, estimate), np.maximum(high, estimate)
        if self.changed.any():
            low = np.where(self.changed, self.reported(lambda look: look.limits(level)[0]), low)
            high = np.where(self.changed, self.reported(lambda look: look.limits(level)[1]), high)
        return low, high

    def final(self, contrast: int, level: float) -> Final:
        """Return the stagewise inference at the look at which a contrast should have stopped."""
        if self.before and self.kept is not None and (kept := self.kept[contrast, -1]).any():
            return self.before[[contrast], [kept.argmax()]].final(level)
        return self.now[[contrast], [-1]].final(level)

    def _sharpest(self, now: Any, of: Callable[[Standing], Any], choose: np.ufunc) -> Any:
        if self.before is None or self.kept is None or not self.kept.any():
            return now
        used = self.kept.any(axis=1)
        then, now = np.zeros(used.shape, now.dtype), now.copy()
        then[used] = of(self.before[used])
        contrast, look, earlier = np.nonzero(self.kept)
        choose.at(now, (contrast, look), then[contrast, earlier])
        return now
