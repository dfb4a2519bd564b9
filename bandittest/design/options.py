"""What the user states about a trial."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from bandittest.core import checks
from bandittest.core.limits import MAX_REWARD, MAX_ROWS
from bandittest.core.scale import Scale
from bandittest.core.types import Alternative, Bounds, Label
from bandittest.design.hypothesis import Hypothesis
from bandittest.design.looks import Looks
from bandittest.design.measures import MEASURES
from bandittest.design.shares import checked_shares
from bandittest.errors import DesignError, InputError
from bandittest.policies.base import Policy
from bandittest.policies.blocks import Blocks
from bandittest.policies.rules import Uniform
from bandittest.privacy.mechanism import Mechanism

type Assignment = Literal["adaptive", "randomized"] | Policy
# Stands for the value of the measure that means no effect.
NO_EFFECT: Any = None


@dataclass(frozen=True, kw_only=True)
class Design:
    """The options that `SequentialTest` documents."""

    margin: float = NO_EFFECT
    alternative: Alternative | None = None
    alpha: float = 0.05
    mechanism: Mechanism | None = None
    bounds: Bounds | None = None
    assignment: Assignment = "adaptive"
    total: float | None = None
    sigma: float | None = None
    n: int | None = None
    looks: Looks | Literal["any"] | int | Sequence[float] | None = None
    method: str | None = None
    measure: Literal["difference", "lift", "ratio", "odds-ratio"] = "difference"
    shares: Sequence[float] | Mapping[Label, float] | None = None
    missing: Literal["bound", "ignore"] = "bound"

    def __post_init__(self) -> None:
        measure = MEASURES[checks.one_of("measure", self.measure, MEASURES)]
        margin = measure.none if self.margin is NO_EFFECT else self.margin
        self._set("margin", checks.real("margin", margin, measure.least))
        self._set("alpha", checks.real("alpha", self.alpha, 0, 1))
        checks.one_of("alternative", self.alternative, (None, "two-sided", "less", "greater"))
        if self.assignment not in ("adaptive", "randomized") and not self.policy:
            raise InputError(
                "assignment must be 'adaptive', 'randomized' or a rule such as bt.Thompson(), "
                f"not {self.assignment!r}."
            )
        if not isinstance(self.mechanism, Mechanism | None):
            raise InputError(
                f"mechanism must be one such as bt.Laplace(epsilon=1), not {self.mechanism!r}."
            )
        if self.bounds is not None:
            self._set("bounds", checks.interval("bounds", self.bounds))
        if self.n is not None:
            self._set("n", checks.whole("n", self.n, 2, MAX_ROWS))
        if not isinstance(self.looks, Looks | None):
            self._set("looks", Looks(self.looks))
        if self.sigma is not None:
            self._set("sigma", checks.real("sigma", self.sigma, 0))
        if self.total is not None:
            self._set("total", checks.real("total", self.total))
        checks.one_of("missing", self.missing, ("bound", "ignore"))
        if self.shares is not None:
            self._set("shares", checked_shares(self.shares))
            if (self.rule and not self.is_randomized) or self.follows_strategy:
                raise DesignError(
                    "shares= states a fixed split, and this design's rule sets its own. Drop "
                    "shares=, or state assignment='randomized'."
                )
        self._check_combination()

    def _set(self, field: str, value: object) -> None:
        object.__setattr__(self, field, value)

    def _check_combination(self) -> None:
        if self.mechanism and self.bounds not in (None, self.mechanism.bounds):
            raise DesignError(
                f"bounds={self.bounds} differs from the mechanism's, {self.mechanism.bounds}. "
                "Give the bounds to the mechanism alone."
            )
        if self.total is not None:
            self._check_strategic()
        elif self.sigma is not None:
            raise DesignError("Only the strategic test takes sigma=. Drop it, or give total=.")
        elif (
            self.rule
            and self.margin
            and self.measure == "difference"
            and not (self.looks or self.method)
        ):
            raise DesignError(
                "Re-running a rule tests margin 0 only. For another margin, give looks=, which "
                "may be 1."
            )
        self.hypothesis(self.scale(binary=False))  # refuses an impossible margin

    def _check_strategic(self) -> None:
        if self.alternative == "two-sided":
            raise DesignError(
                "The strategic test (total=) has no two-sided form. Choose 'less' or 'greater', "
                "or drop total=."
            )
        scale = self.scale(binary=False)
        low, high = scale.low, scale.low + scale.width
        for mean in self.null_means:
            if not (low <= mean <= high if self.mechanism else low < mean < high):
                raise DesignError(
                    f"total={self.total:g} and margin={self.margin:g} put an arm's mean at "
                    f"{mean:g}, which is not inside ({low:g}, {high:g}). Correct them, or give "
                    "the rewards' bounds=."
                )

    @property
    def policy(self) -> Policy | None:
        """The declared assignment rule, if there is one."""
        return self.assignment if isinstance(self.assignment, Policy) else None

    @property
    def rule(self) -> Policy | None:
        """The rule that an analysis may re-run. Of blocks it needs only that they randomize."""
        return None if isinstance(self.assignment, Blocks) else self.policy

    @property
    def is_randomized(self) -> bool:
        """Whether the probabilities of assignment are stated to have been fixed."""
        return self.assignment == "randomized" or type(self.assignment) in (Uniform, Blocks)

    @property
    def stated_looks(self) -> Looks | None:
        """The looks that were stated, if any were."""
        return self.looks if isinstance(self.looks, Looks) else None

    @property
    def direction(self) -> Alternative:
        """The alternative, with its default filled in."""
        return self.alternative or ("two-sided" if self.total is None else "less")

    @property
    def null_means(self) -> tuple[float, float]:
        """The control's and the treatment's mean on the edge of the strategic test's null."""
        total = self.total or 0.0
        return (total - self.margin) / 2, (total + self.margin) / 2

    @property
    def is_plain(self) -> bool:
        """Whether the test is two-sided and of no effect, so that the arms' order is immaterial."""
        return self.direction == "two-sided" and self.margin == MEASURES[self.measure].none

    @property
    def follows_strategy(self) -> bool:
        """Whether the optimal strategy picks the arms of a live trial."""
        return self.total is not None and self.assignment == "adaptive"

    @property
    def reward_range(self) -> Bounds:
        """The least and the greatest value that an unprivatised reward may have."""
        if self.bounds is None and self.total is None:
            return -MAX_REWARD, MAX_REWARD
        return self.bounds or (0.0, 1.0)

    def scale(self, binary: bool) -> Scale:
        """Return the unit scale, given whether every reward lies on one of the two bounds."""
        if self.mechanism:  # sigma describes the reports as they were logged
            return self.mechanism.scale._replace(reach=0.0) if self.sigma else self.mechanism.scale
        low, high = self.bounds or (0.0, 1.0)
        bounded = binary or self.bounds is not None or self.total is not None
        return Scale(low, high - low, bounded, levels=2 if binary else 0)

    def hypothesis(self, scale: Scale) -> Hypothesis:
        """Put the hypothesis on the unit scale."""
        measure, margin = MEASURES[self.measure], self.margin
        if not measure.relative:
            margin /= scale.effect_unit
            if scale.bounded and abs(self.margin) >= scale.width:
                raise DesignError(
                    f"margin={self.margin:g} is impossible for rewards from {scale.low:g} to "
                    f"{scale.low + scale.width:g}. Give it in the rewards' own units."
                )
        return Hypothesis(scale, margin, self.direction, self.alpha, self.n, measure)
