"""Randomized response."""

import math
import os
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bandittest.core import checks
from bandittest.core.limits import MAX_LEVELS
from bandittest.core.scale import RESPONSE, Scale
from bandittest.core.types import Bounds, Floats
from bandittest.errors import DesignError, InputError
from bandittest.privacy.defaults import DEFAULT_BOUNDS
from bandittest.privacy.mechanism import Mechanism

WORDS = 2**64
LEAST_SHARE = 1 / MAX_LEVELS


@dataclass(frozen=True)
class RandomizedResponse(Mechanism):
    """Report the reward's level, or with some probability a level drawn at random.

    A reward is first rounded at random, without bias, to one of the two levels beside it. That
    level is kept with probability ``(exp(epsilon) - 1) / (exp(epsilon) - 1 + levels)``.

    Parameters
    ----------
    epsilon : float
        The privacy budget of one report.
    bounds : (float, float)
        The least and the greatest true reward, which are the first and the last level. `privatize`
        clips to explicit bounds; under the default, (0, 1), a reward outside them raises.
    levels : int
        The number of evenly spaced levels.
    yes_share : float
        With two levels, the share of random answers that are the upper one; see `forced`.

    Examples
    --------
    >>> import bandittest as bt
    >>> stars = bt.RandomizedResponse(epsilon=3, bounds=(1, 5), levels=5)
    >>> stars.privatize([1, 2, 4, 5, 5, 5, 3, 3, 3, 3], rng=1)
    array([1., 2., 4., 5., 5., 5., 3., 3., 3., 1.])
    """

    epsilon: float
    bounds: Bounds = DEFAULT_BOUNDS
    levels: int = 2
    yes_share: float = field(default=0.5, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("levels", checks.whole("levels", self.levels, 2, MAX_LEVELS))
        share = checks.real("yes_share", self.yes_share, LEAST_SHARE, 1 - LEAST_SHARE, "[]")
        self._set("yes_share", share)
        if share != 0.5 and self.levels != 2:
            raise InputError(f"yes_share= needs levels=2, not {self.levels}.")

    @staticmethod
    def forced(
        truth: float, yes: float, no: float, bounds: Bounds = DEFAULT_BOUNDS
    ) -> RandomizedResponse:
        """Return the mechanism of a forced-response survey.

        Parameters
        ----------
        truth, yes, no : float
            The probabilities that a person is told to answer truthfully, to say yes and to say
            no. They add up to 1, to three decimals. If `yes` or `no` is 0, one answer gives the
            truth away: such a survey can be analysed, but it cannot `privatize`.
        bounds : (float, float)
            The codes of no and yes.

        Examples
        --------
        >>> import bandittest as bt
        >>> round(bt.RandomizedResponse.forced(truth=2 / 3, yes=1 / 6, no=1 / 6).epsilon, 4)
        1.6094
        """
        truth = checks.real("truth", truth, 0, 1, "(]")
        yes, no = checks.real("yes", yes, 0, 1, "[)"), checks.real("no", no, 0, 1, "[)")
        if abs((total := truth + yes + no) - 1) > 0.0015:
            raise InputError(f"truth, yes and no must add up to 1, not {total:g}.")
        if min(yes, no) == 0:
            return Survey(bounds, yes_if_true=1 - no / total, yes_if_false=yes / total)
        epsilon = math.log1p(truth / min(yes, no))
        return RandomizedResponse(epsilon, bounds, yes_share=yes / (yes + no))

    @staticmethod
    def warner(p: float, bounds: Bounds = DEFAULT_BOUNDS) -> RandomizedResponse:
        """Return the mechanism of Warner's (1965) survey, which asks a question or its opposite.

        Parameters
        ----------
        p : float
            The probability of getting the question itself; any but 1/2.
        bounds : (float, float)
            The codes of no and yes.

        Examples
        --------
        >>> import bandittest as bt
        >>> round(bt.RandomizedResponse.warner(0.7).debias(0.38), 4)
        0.2
        """
        p = checks.real("p", p, 0, 1, "[]")
        return Survey(bounds, yes_if_true=p, yes_if_false=1 - p)

    @staticmethod
    def crosswise(p: float, bounds: Bounds = DEFAULT_BOUNDS) -> RandomizedResponse:
        """Return the mechanism of a crosswise survey (Yu, Tian and Tang, 2008).

        People say whether their answers to the sensitive question and to a harmless one are the
        same. "The same" is the report that counts as yes.

        Parameters
        ----------
        p : float
            The probability of a yes to the harmless question; any but 1/2.
        bounds : (float, float)
            The codes of "different" and "the same", which are those of no and yes.

        Examples
        --------
        >>> import bandittest as bt
        >>> round(bt.RandomizedResponse.crosswise(0.25).debias(0.65), 4)
        0.2
        """
        return RandomizedResponse.warner(p, bounds)

    @staticmethod
    def unrelated(
        p: float, prevalence: float, bounds: Bounds = DEFAULT_BOUNDS
    ) -> RandomizedResponse:
        """Return the mechanism of an unrelated-question survey (Greenberg et al., 1969).

        Parameters
        ----------
        p : float
            The probability of getting the sensitive question.
        prevalence : float
            The known share of yes to the other question.
        bounds : (float, float)
            The codes of no and yes.

        Examples
        --------
        >>> import bandittest as bt
        >>> round(bt.RandomizedResponse.unrelated(0.7, prevalence=0.25).debias(0.25), 4)
        0.25
        """
        p, yes = checks.real("p", p, 0, 1, "(]"), checks.real("prevalence", prevalence, 0, 1, "[]")
        return RandomizedResponse.forced(p, (1 - p) * yes, (1 - p) * (1 - yes), bounds)

    @cached_property
    def _chances(self) -> tuple[Fraction, Fraction, Fraction]:
        """The exact chances of the truth, of forcing the top level and of forcing any one other."""
        top, other = Fraction(self.yes_share), 1 - Fraction(self.yes_share)
        # The factor outweighs the rounding of expm1, which would overflow soon after 700.
        gain = math.expm1(min(self.epsilon, 700)) * (1 - 2**-51)
        truth = Fraction(gain) * min(top, other)
        total = truth + top + other * (self.levels - 1)
        return truth / total, top / total, other / total

    @cached_property
    def _words(self) -> tuple[int, int]:
        """How many 64-bit words force the top level, and any one other. Rounding up is private."""
        _, top, other = self._chances
        return math.ceil(top * WORDS), math.ceil(other * WORDS)

    @cached_property
    def _forced_chance(self) -> float:
        return float(1 - self._chances[0])

    def _describe(self) -> str:
        detail = f"{self.levels:,} levels"
        if self.yes_share != 0.5:
            detail = "truth {:.4g}, yes {:.4g}, no {:.4g}".format(*map(float, self._chances))
        return f"randomized response ({detail}), epsilon = {self.epsilon:g}"

    def _with_noise(self, scale: Scale) -> Scale:
        slope, intercept = float(self._chances[0]), self._forced_chance * self.yes_share
        return scale._replace(noise=RESPONSE, levels=self.levels, slope=slope, intercept=intercept)

    def _report(self, unit: Floats, rng: np.random.Generator | None) -> Floats:
        steps, (top, other) = self.levels - 1, self._words
        position = unit * steps
        level = np.floor(position)
        if (position != level).any():
            level += _random_words(unit.size, rng) < (position - level) * float(WORDS)
        # One word says whether to force an answer and which, so every chance is a count of words.
        word = _random_words(unit.size, rng)
        # Products, since np.where is slow on a random mask. Whole numbers keep them exact.
        level += (word < other * steps + top) * (np.minimum(word // other, steps) - level)
        (low, high), share = self.bounds[:: -1 if self.scale.flipped else 1], level / steps
        return low * (1 - share) + high * share

    def _unit_variance(self, unit: Floats) -> Floats:
        steps, mean = self.levels - 1, self.yes_share
        truth, forced = self.scale.slope, self._forced_chance
        fraction = unit * steps % 1
        of_rounding = fraction * (1 - fraction) / steps**2
        of_forced = mean * (1 - mean) * (steps + 2) / (3 * steps)
        return truth * of_rounding + forced * of_forced + truth * forced * (unit - mean) ** 2


@dataclass(frozen=True)
class Survey(RandomizedResponse):
    """A yes-or-no design, given by the chance of a yes from people with and without the trait.

    It is forced response, with the answers swapped if a yes speaks against the trait. Its epsilon
    is infinite if some answer can come from only one kind of person.
    """

    epsilon: float = field(init=False, repr=False)
    levels: int = field(init=False, repr=False, default=2)
    yes_share: float = field(init=False, repr=False, default=0.5)
    yes_if_true: float = field(kw_only=True)
    yes_if_false: float = field(kw_only=True)

    def __post_init__(self) -> None:
        for name in ("yes_if_true", "yes_if_false"):
            self._set(name, checks.real(name, getattr(self, name), 0, 1, "[]"))
        truth, yes, no = self._stated
        if truth < 1e-6:
            raise InputError(
                "A yes is as likely with the trait as without it, so the answers say nothing. "
                "Check the design's probabilities: p cannot be 1/2."
            )
        self._set("epsilon", 1.0)  # the usual checks admit no infinite one
        super().__post_init__()
        self._set("epsilon", math.log1p(truth / min(yes, no)) if yes and no else math.inf)
        self._set("yes_share", yes / (yes + no) if yes or no else 0.5)

    def with_epsilon(self, epsilon: float) -> Survey:
        """Return the design with the same random answers, given more or less often."""
        if math.isinf(self.epsilon):
            self.check_guarantee()
        scale = RandomizedResponse(epsilon, yes_share=self.yes_share).scale
        chances = scale._replace(flipped=self.scale.flipped).report
        true, false = chances(scale.unit_mean(1.0)), chances(scale.unit_mean(0.0))
        return replace(self, yes_if_true=min(true, 1), yes_if_false=max(false, 0))

    def check_guarantee(self) -> None:
        """Refuse a design in which an answer can give the truth away."""
        if math.isinf(self.epsilon):
            raise DesignError(
                "In this design one answer gives the truth away, so it has no finite epsilon. It "
                "can be analysed, but to privatise, both answers must be possible for everyone."
            )

    @property
    def _stated(self) -> tuple[float, float, float]:
        """The chances of the truth, and of forcing the unit report to 1 and to 0."""
        true, false = self.yes_if_true, self.yes_if_false
        return (true - false, false, 1 - true) if true > false else (false - true, 1 - false, true)

    @cached_property
    def _chances(self) -> tuple[Fraction, Fraction, Fraction]:
        if math.isfinite(self.epsilon):
            return super()._chances
        truth, yes, no = map(Fraction, self._stated)
        return truth, yes, no

    def _describe(self) -> str:
        budget = f"epsilon = {self.epsilon:g}" if self.epsilon < math.inf else "no finite epsilon"
        chances = f"{self.yes_if_true:.4g} with the trait, {self.yes_if_false:.4g} without"
        return f"randomized response (chance of a yes {chances}), {budget}"

    def _with_noise(self, scale: Scale) -> Scale:
        return super()._with_noise(scale)._replace(flipped=self.yes_if_true < self.yes_if_false)


def _random_words(size: int, rng: np.random.Generator | None) -> NDArray[np.uint64]:
    if rng is None:
        return np.frombuffer(os.urandom(8 * size), np.uint64)
    return rng.integers(WORDS, size=size, dtype=np.uint64)
