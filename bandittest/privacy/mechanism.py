"""What every local privacy mechanism does."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike

from bandittest.core import checks
from bandittest.core.scale import Scale
from bandittest.core.types import Bounds, Floats, Seed
from bandittest.errors import DataError, DesignError
from bandittest.privacy.audit import contradiction
from bandittest.privacy.defaults import DefaultBounds
from bandittest.privacy.support import Support, support

MIN_EPSILON, MAX_EPSILON = 1e-6, 1e6
MIN_WIDTH, MAX_WIDTH = 1e-100, 1e100  # so that no variance underflows or overflows


class Mechanism(ABC):
    """A way to privatise one person's reward; subclasses are frozen dataclasses.

    Attributes
    ----------
    epsilon : float
        The privacy budget of one report.
    bounds : (float, float)
        The least and the greatest true reward.
    trusted : str
        Who sees the true rewards.
    """

    epsilon: float
    bounds: Bounds
    trusted = "nobody"

    def __post_init__(self) -> None:
        self._set("epsilon", checks.real("epsilon", self.epsilon, MIN_EPSILON, MAX_EPSILON, "[]"))
        if not isinstance(self.bounds, DefaultBounds):
            self._set("bounds", checks.interval("bounds", self.bounds))
        low, high = self.bounds
        checks.real("The width of bounds", high - low, MIN_WIDTH, MAX_WIDTH, "[]")

    @cached_property
    def scale(self) -> Scale:
        """How this mechanism's reports relate to true rewards."""
        low, high = self.bounds
        return self._with_noise(Scale(low, high - low, bounded=True))

    @overload
    def privatize(self, rewards: float, rng: Seed = None) -> float: ...
    @overload
    def privatize(self, rewards: ArrayLike, rng: Seed = None) -> Floats: ...
    def privatize(self, rewards: ArrayLike, rng: Seed = None) -> Any:
        """Return one private report for each reward.

        Parameters
        ----------
        rewards : float or array_like
            True rewards. Those outside explicit `bounds` are clipped, silently.
        rng : int or Generator, optional
            Makes the noise fast and repeatable, for simulation only: whoever knows or guesses
            the seed can remove it. Without it the noise is fit for a real release.

        Raises
        ------
        DataError
            If a reward is missing or infinite, or is outside the default `bounds`.

        Examples
        --------
        >>> import bandittest as bt
        >>> bt.RandomizedResponse(epsilon=1, bounds=(0, 1)).privatize([0, 1, 1, 0]).shape
        (4,)
        """
        self.check_guarantee()
        given = _finite("rewards", rewards)
        generator = None if rng is None else checks.generator(rng)
        self.check_domain(given, lambda index: f"rewards: the value at position {index}")
        inside = given.clip(*self.bounds)
        reports = self._report(self.scale.unit_reward(inside.ravel()), generator)
        return _plain(reports.reshape(given.shape))

    @overload
    def debias(self, reports: float) -> float: ...
    @overload
    def debias(self, reports: ArrayLike) -> Floats: ...
    def debias(self, reports: ArrayLike) -> Any:
        """Return, for each report, an unbiased estimate of the reward behind it.

        Examples
        --------
        >>> import bandittest as bt
        >>> bt.RandomizedResponse.forced(truth=2 / 3, yes=1 / 6, no=1 / 6).debias([0, 1])
        array([-0.25,  1.25])
        """
        return _plain(self.scale.true_mean(self.scale.unit(_finite("reports", reports))))

    @overload
    def variance(self, reward: float) -> float: ...
    @overload
    def variance(self, reward: ArrayLike) -> Floats: ...
    def variance(self, reward: ArrayLike) -> Any:
        """Return the variance of a debiased report, given the true reward.

        Examples
        --------
        >>> import bandittest as bt
        >>> bt.Laplace(epsilon=1, bounds=(0, 10)).variance(3)
        200.0
        """
        unit = self.scale.unit_reward(_finite("reward", reward).clip(*self.bounds))
        return _plain(self._unit_variance(unit) * self.scale.effect_unit**2)

    def with_epsilon(self, epsilon: float) -> Self:
        """Return the same kind of mechanism with another privacy budget.

        Examples
        --------
        >>> import bandittest as bt
        >>> bt.Laplace(1, bounds=(0, 10)).with_epsilon(2)
        Laplace(epsilon=2.0, bounds=(0.0, 10.0), fold=True)
        """
        return replace(self, epsilon=epsilon)  # type: ignore[type-var]

    def check_guarantee(self) -> None:  # noqa: B027
        """Refuse a mechanism that describes a log but lacks the privacy that it states."""

    def check_domain(self, rewards: Floats, describe_reward: Callable[[int], str]) -> None:
        """Raise `DataError`, which quotes no value, if a reward contradicts a default option.

        `describe_reward` returns the subject of the message, given the reward's index.
        """
        if not isinstance(self.bounds, DefaultBounds):
            return
        low, high = self.bounds
        if (outside := (rewards < low) | (rewards > high)).any():
            raise DataError(
                f"{describe_reward(int(outside.argmax()))} is outside the default bounds, "
                f"({low:g}, {high:g}). Pass the mechanism bounds=(low, high) (--bounds LOW HIGH), "
                "chosen without looking at the data. Rewards outside explicit bounds are clipped."
            )

    def check_event(self, event: object) -> None:
        """Raise `DesignError` if the 0 and 1 that an `event` gives would be clipped."""
        if event is not None and not self.bounds[0] <= 0 < 1 <= self.bounds[1]:
            raise DesignError(
                f"event= (--event) makes every reward 0 or 1, which bounds={self.bounds} would "
                "clip. Pass bounds=(0, 1) (--bounds 0 1)."
            )

    def can_report(self, value: float) -> bool:
        """Return whether this mechanism could have produced `value`.

        Examples
        --------
        >>> import bandittest as bt
        >>> bt.RandomizedResponse(1).can_report(0.5), bt.Laplace(1).can_report(-2.5)
        (False, True)
        """
        return self._support.holds(value)

    def check_reports(
        self,
        reports: Floats,
        *,
        column: str,
        where: Callable[[int], str],
        count: Floats | None = None,
    ) -> None:
        """Refuse a log that clearly did not come from this mechanism.

        `where` names a row and `count` says how many people each row stands for. No message
        quotes the data, which may be raw rewards declared as reports by mistake.
        """
        if not reports.size:
            return
        remedy = "Declare the mechanism that made the log, or none if the rewards are raw."
        if (row := self._support.first_outside(reports)) is not None:
            raise DataError(
                f"Column {column!r}, {where(row)}: the value cannot come from the declared"
                f" mechanism ({self}), whose reports {self._support}. {remedy}"
            )
        if fault := contradiction(self.scale, reports, count):
            raise DesignError(
                f"Column {column!r} contradicts the declared mechanism ({self}): {fault}. {remedy}"
            )

    def __str__(self) -> str:
        low, high = self.bounds
        return f"{self._describe()}, rewards in [{low:g}, {high:g}]"

    @cached_property
    def _support(self) -> Support:
        return support(self.scale)

    def _set(self, field: str, value: object) -> None:
        object.__setattr__(self, field, value)

    @abstractmethod
    def _describe(self) -> str: ...

    @abstractmethod
    def _with_noise(self, scale: Scale) -> Scale:
        """Add this mechanism's law to the scale of its bounds."""

    @abstractmethod
    def _report(self, unit: Floats, rng: np.random.Generator | None) -> Floats:
        """Turn a vector of unit rewards into reports on the true scale."""

    @abstractmethod
    def _unit_variance(self, unit: Floats) -> Floats:
        """Return the variance of the unit report, given the unit reward."""


def _finite(name: str, values: ArrayLike) -> Floats:
    try:
        numbers = np.asarray(values)
        kind = numbers.dtype.kind
        numbers = numbers.astype(
            float, casting="unsafe" if kind == "O" else "same_kind", copy=False
        )
    except TypeError, ValueError, OverflowError:
        # numpy's own message would quote a raw reward.
        raise DataError(f"{name} must be numbers; code an outcome in words as 0 and 1.") from None
    if not (finite := np.isfinite(numbers) & ~np.ma.getmask(values)).all():
        raise DataError(
            f"{name}: the value at position {finite.argmin()} is missing or infinite."
            " Drop it or fill it in first."
        )
    return numbers


def _plain(values: Floats) -> float | Floats:
    return values if values.ndim else float(values)
