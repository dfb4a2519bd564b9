"""From what the user states to the one method that is valid for it."""

from bandittest.core import checks
from bandittest.data.engines.needs import Needs
from bandittest.data.log import Names
from bandittest.design.options import Design
from bandittest.errors import DesignError
from bandittest.methods.base import Method, stated
from bandittest.methods.betting.method import Betting
from bandittest.methods.curator.betting import CuratedBetting
from bandittest.methods.curator.method import Curated
from bandittest.methods.randomized import Randomized
from bandittest.methods.regression.method import Regression, TextbookRegression
from bandittest.methods.rerandomization.method import Rerandomization
from bandittest.methods.score.anytime import Anytime
from bandittest.methods.score.batched import Batched
from bandittest.methods.score.randomized import Sequential
from bandittest.methods.score.replayed import Replayed
from bandittest.methods.score.weighted import Weighted
from bandittest.methods.strategic.method import Strategic

# The first that serves is taken.
METHODS: tuple[Method, ...] = (
    Curated(),
    CuratedBetting(),
    Strategic(),
    Rerandomization(),
    Batched(),
    Weighted(),
    Replayed(),
    Sequential(),
    Regression(),
    Randomized(),
    Anytime(),
    Betting(),
    TextbookRegression(),
)
PINNED = {pin: method for method in METHODS for pin in method.pins}


def choose(design: Design, names: Names = Names()) -> Method:  # noqa: B008
    """Return the method for a design and the columns that were named, or say why there is none."""
    features = stated(design, names)
    if design.method is None:
        method = next(method for method in METHODS if method.serves(design, features))
    else:
        pin = checks.one_of("method", design.method, PINNED)
        serving = (m for m in METHODS if pin in m.pins and m.serves(design, features))
        method = next(serving, PINNED[pin])
    for feature in features:
        if feature not in method.accepts:
            cause = f"method={design.method!r}" if design.method else features[0]
            raise DesignError(
                f"No method uses both {cause} and {feature}. {method.limitation} Keep one of them, "
                "chosen before you see its p-value."
            )
    method.stopping(design)  # refuses looks that the method cannot take
    return method


def needs(design: Design, names: Names) -> Needs | None:
    """Say what an engine's aggregates must show for the method and the checks of every log."""
    own, mechanism = choose(design, names).needs(design, names), design.mechanism
    if design.scale(binary=False).reach:  # each report is folded before it is added up
        return None
    return own and own._replace(
        extremes=bool(mechanism or design.bounds or design.measure != "difference"),
        noise=bool(mechanism),
        levels=bool(mechanism and mechanism.scale.levels),
        tails=design.missing != "ignore",
    )
