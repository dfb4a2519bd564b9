"""The options that describe a privacy mechanism."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, get_args

from cyclopts import Parameter

import bandittest as bt
from bandittest.errors import InputError

if TYPE_CHECKING:
    from bandittest.privacy.mechanism import Mechanism

type MechanismName = Literal["laplace", "gaussian", "randomized-response", "curator"]

_SURVEYS = ("forced", "warner", "crosswise", "unrelated")
_OWNERS = {
    "epsilon": get_args(MechanismName.__value__),
    "fold": ("laplace",),
    "binary": ("curator",),
    "fill": ("curator",),
    "delta": ("gaussian",),
    "calibration": ("gaussian",),
    "levels": ("randomized-response",),
    **dict.fromkeys(_SURVEYS, ("randomized-response",)),
}


@dataclass(frozen=True, kw_only=True)
class NoiseOptions:
    """What describes a mechanism, apart from its name and its budget.

    Parameters
    ----------
    delta
        The Gaussian mechanism's delta.
    bounds
        The least and the greatest true reward, as LO HI. Rewards are clipped to explicit bounds
        before noise is added; under the default, 0 1, a reward outside them is an error.
    fold
        Whether Laplace reports outside the bounds are folded before a test; they are by default.
    binary
        That a curator's rewards are all on one of the two bounds.
    fill
        The value that a curator counts a missing or unreadable reward as; else it is an error.
    calibration
        How the Gaussian noise is sized; analytic unless given.
    levels
        The number of answers under randomized response; 2 unless given.
    forced
        A forced-response survey's probabilities, as TRUTH YES NO, in place of --epsilon.
    warner
        In Warner's survey, the probability of getting the question and not its opposite.
    crosswise
        In a crosswise survey, the probability of a yes to the harmless question.
    unrelated
        An unrelated-question survey, as P PREVALENCE: the probability of the sensitive question,
        and the share of yes to the other.
    """

    delta: float | None = None
    fold: bool | None = None
    binary: bool | None = None
    fill: float | None = None
    bounds: tuple[float, float] | None = None
    calibration: Literal["analytic", "classical"] | None = None
    levels: int | None = None
    forced: tuple[float, float, float] | None = None
    warner: float | None = None
    crosswise: float | None = None
    unrelated: tuple[float, float] | None = None

    @property
    def survey(self) -> str | None:
        """The option that describes a survey, if one is given."""
        given = [name for name in _SURVEYS if getattr(self, name) is not None]
        if len(given) > 1:
            raise InputError(f"--{given[0]} and --{given[1]} are different surveys. Keep one.")
        return given[0] if given else None

    def check(self, names: Sequence[str], has_epsilon: bool) -> None:
        """Refuse an option that none of the named mechanisms takes."""
        given = vars(self) | {"epsilon": has_epsilon or None}
        for option, owners in _OWNERS.items():
            if given[option] is not None and not set(names) & set(owners):
                raise InputError(f"--{option} needs --mechanism {' or '.join(owners)}.")
        if self.survey and (has_epsilon or self.levels not in (None, 2)):
            raise InputError(
                f"--{self.survey} sets epsilon and has 2 levels; drop --epsilon and --levels."
            )

    def one(self, name: str, epsilon: float | None) -> Mechanism:
        """Return the mechanism of this name and budget."""
        from bandittest.privacy.defaults import DEFAULT_BOUNDS

        bounds = self.bounds or DEFAULT_BOUNDS
        if name == "randomized-response" and self.survey:
            given, design = getattr(self, self.survey), getattr(bt.RandomizedResponse, self.survey)
            survey: Mechanism = design(*given if isinstance(given, tuple) else [given], bounds)
            return survey
        if epsilon is None:
            raise InputError(f"--mechanism {name} needs --epsilon.")
        if name == "laplace":
            return bt.Laplace(epsilon, bounds, self.fold is not False)
        if name == "curator":
            return bt.Curator(epsilon, bounds, bool(self.binary), self.fill)
        if name == "randomized-response":
            return bt.RandomizedResponse(epsilon, bounds, 2 if self.levels is None else self.levels)
        if self.delta is None:
            raise InputError("--mechanism gaussian needs --delta.")
        return bt.Gaussian(epsilon, self.delta, bounds, self.calibration or "analytic")


@Parameter(name="*", group="Privacy")
@dataclass(frozen=True, kw_only=True)
class PrivacyOptions(NoiseOptions):
    """How rewards are privatised.

    Parameters
    ----------
    mechanism
        A local privacy mechanism, or a trusted curator.
    epsilon
        Its privacy budget.
    """

    mechanism: MechanismName | None = None
    epsilon: float | None = None

    def build(self) -> Mechanism | None:
        """Return the mechanism that the options describe."""
        self.check([self.mechanism] if self.mechanism else [], self.epsilon is not None)
        return self.one(self.mechanism, self.epsilon) if self.mechanism else None
