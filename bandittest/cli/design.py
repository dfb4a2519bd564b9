"""The options of a design, which ``test``, ``power`` and ``simulate`` share."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

import bandittest as bt
from bandittest.cli.mechanisms import PrivacyOptions
from bandittest.errors import InputError

if TYPE_CHECKING:
    from bandittest.policies.base import Policy

Spending = Literal["obrien-fleming", "pocock", "kim-demets", "hwang-shih-decani"]
Several = Parameter(consume_multiple=True, negative=())
Tuned = Annotated[
    bool | None,
    Parameter(
        help="A test with any looks will be given this --n in advance, and so needs fewer rows. "
        "It is so with --looks, unless --no-tuned asks for the open-ended test.",
    ),
]
_OF_LOOKS = ("spending", "gamma", "futility", "futility_gamma", "futility_power")


@Parameter(name="*", group="Design")
@dataclass(frozen=True, kw_only=True)
class HypothesisOptions:
    """The hypothesis, and how the data are collected.

    Parameters
    ----------
    assignment
        adaptive, randomized, or the rule that assigns the arms, written as in Python, such as
        "Thompson(uniform=0.1, batch_size=50)".
    margin
        The effect under the null, on the scale of the measure; no effect unless given.
    alternative
        two-sided unless given, or less with --total.
    alpha
        The probability of rejecting a true null.
    total
        The sum of the two true means, which selects the strategic test.
    sigma
        The standard deviation of a debiased report, for the strategic test.
    n
        The planned number of rows, all arms together.
    looks
        When the trial is looked at: any, a number of equally spaced looks, or their fractions of
        --n, such as 0.3 0.6 1.
    spending
        How named looks spend alpha; obrien-fleming unless given.
    gamma
        The parameter of kim-demets or hwang-shih-decani spending.
    futility
        Adds a non-binding boundary for giving up. Named looks may name its spending function.
    futility_gamma
        The parameter of that function.
    futility_power
        The power that --n was planned for, from which named futility follows; 0.8 unless given.
    method
        Pins a test. The first four are the textbook's, for a randomized trial of fixed size.
    measure
        What is estimated, treatment against control. The lift is the ratio less 1.
    shares
        The intended split, control first as in 1 2, or by arm as in old=1 new=2.
    missing
        Where the arms lose unequal shares of their outcomes, bound widens the interval to cover
        whoever may be missing. ignore states that they are missing at random.
    """

    assignment: str = "adaptive"
    margin: float | None = None
    alternative: Literal["two-sided", "less", "greater"] | None = None
    alpha: float = 0.05
    total: float | None = None
    sigma: float | None = None
    n: int | None = None
    looks: Annotated[tuple[str, ...], Several] = ()
    spending: Spending | None = None
    gamma: float | None = None
    futility: Annotated[tuple[Spending, ...] | None, Several] = None
    futility_gamma: float | None = None
    futility_power: float | None = None
    method: Literal["welch", "score", "exact", "regression", "betting", "anytime"] | None = None
    measure: Literal["difference", "lift", "ratio", "odds-ratio"] = "difference"
    shares: Annotated[tuple[str, ...], Several] = ()
    missing: Literal["bound", "ignore"] = "bound"

    def options(self) -> dict[str, Any]:
        """Return the keywords of `SequentialTwoArmTest`."""
        stated = self.assignment in ("adaptive", "randomized")
        options = {name: value for name, value in vars(self).items() if name not in _OF_LOOKS}
        assignment = self.assignment if stated else rule(self.assignment)
        if self.margin is None:
            del options["margin"]
        return options | {
            "assignment": assignment,
            "looks": self._looks(),
            "shares": self._shares(),
        }

    def is_tuned(self, tuned: bool | None) -> bool:
        """Tell whether a planned or simulated test states its size; with --looks it does."""
        return bool(self.looks) if tuned is None else tuned

    def _shares(self) -> list[float] | dict[str, float] | None:
        try:
            if any("=" in word for word in self.shares):
                return {arm: float(share) for arm, share in by_arm("shares", self.shares).items()}
            return list(map(float, re.sub("[,:/]", " ", " ".join(self.shares)).split())) or None
        except ValueError:
            raise InputError("--shares takes numbers, as in 1 2 or in old=1 new=2.") from None

    def _looks(self) -> bt.Looks | None:
        given = {name: getattr(self, name) for name in _OF_LOOKS if getattr(self, name) is not None}
        if not self.looks:
            for name in given:
                raise InputError(f"--{name.replace('_', '-')} needs --looks.")
            return None
        if self.futility is not None:
            given["futility"] = self.futility[-1] if self.futility else True
        if "futility_power" in given:
            given["power"] = given.pop("futility_power")
        words = " ".join(self.looks).replace(",", " ").lower().split()
        try:
            at: Any = "any" if words == ["any"] else list(map(float, words))
        except ValueError:
            raise InputError("--looks takes any, a number, or fractions such as 0.5 1.") from None
        return bt.Looks(at[0] if len(at) == 1 else at, **given)


@Parameter(name="*", group="Design")
@dataclass(frozen=True, kw_only=True)
class DesignOptions(HypothesisOptions):
    """A whole design: the hypothesis and one mechanism."""

    privacy: PrivacyOptions = PrivacyOptions()

    def options(self) -> dict[str, Any]:
        """Return the keywords of `SequentialTwoArmTest`."""
        options = super().options()
        del options["privacy"]
        return options | {"mechanism": self.privacy.build(), "bounds": self.privacy.bounds}


def by_arm(option: str, words: Sequence[str]) -> dict[str, str]:
    """Read the values of an option that are each written ARM=VALUE."""
    pairs = {arm: value for arm, _, value in (word.rpartition("=") for word in words) if arm}
    if len(pairs) < len(words):
        raise InputError(f"--{option} must name each arm once, before an = sign.")
    return pairs


def rule(text: str) -> Policy:
    """Build a rule from its name, in any case, and literal options; nothing is evaluated."""
    from bandittest.api.trials.records import RULES

    name, _, arguments = text.partition("(")
    rules = {name.lower(): kind for name, kind in RULES.items()}
    try:
        call: Any = ast.parse(f"rule({arguments or ')'}", mode="eval").body
        options = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
        kind = rules[name.strip().lower().replace("-", "").removeprefix("bt.")]
        policy: Policy = kind(*map(ast.literal_eval, call.args), **options)
    except InputError:
        raise
    except AttributeError, KeyError, MemoryError, SyntaxError, TypeError, ValueError:
        raise InputError(
            f"{text!r} is not an assignment rule. Write one of {', '.join(RULES)}, with any "
            'options as in Python: "Thompson(uniform=0.1, batch_size=50)". --assignment also takes '
            "adaptive and randomized."
        ) from None
    return policy
