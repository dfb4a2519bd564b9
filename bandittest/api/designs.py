"""The designs: what is stated about a trial, applied to a log or to a live trial."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import partial
from os import PathLike
from typing import Any, Literal, TypedDict, Unpack, get_args, overload

import numpy as np
import pandas as pd

from bandittest.api.docstrings import with_options_of, with_shared_options
from bandittest.api.scorecard import scorecard
from bandittest.api.trials.records import recorded
from bandittest.api.trials.trial import Trial as Trial  # exported here, so `load` has its designs
from bandittest.api.trials.trial import start
from bandittest.checks.unnamed.watch import watch
from bandittest.core import checks
from bandittest.core.types import Label, Seed
from bandittest.data.curator.releases import read_releases
from bandittest.data.experiments import Experiments, key_names, read_experiments
from bandittest.data.formula import parse_formula
from bandittest.data.log import Log
from bandittest.data.read import Data, read_log
from bandittest.data.reading import NaValues, Reading
from bandittest.data.table import listing
from bandittest.design.options import Design
from bandittest.errors import DataError, DesignError
from bandittest.methods.infer import infer, infer_one
from bandittest.methods.registry import choose, needs
from bandittest.privacy.curator import NoisySums
from bandittest.results.adjust import Adjustment
from bandittest.results.comparison import Comparison
from bandittest.results.experiments import Comparisons
from bandittest.results.findings import Findings
from bandittest.results.scorecard import Scorecard
from bandittest.results.two_arms import TwoArmResult


class FitOptions(TypedDict, total=False):
    """The keywords of `SequentialTwoArmTest.fit`."""

    control: Label | None
    event: Label | None
    time: str | Literal[False] | None
    propensity: str | Mapping[Label, str] | Literal[False] | None
    cluster: str | Literal[False] | None
    cumulative: bool | None
    looked: Sequence[int] | None
    arms: Sequence[Label] | None
    sheet: str | Sequence[str] | None
    na_values: NaValues | None
    dayfirst: bool | None
    runs: int
    rng: Seed


def split(options: Any, kind: type[Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the options that are fields of a dataclass, and the rest."""
    own = {field.name: options[field.name] for field in fields(kind) if field.name in options}
    return own, {name: value for name, value in options.items() if name not in own}


@dataclass(frozen=True, kw_only=True)
class _Test[R](Design):
    """What a design can do for any number of arms."""

    def __post_init__(self) -> None:
        super().__post_init__()
        choose(self)  # refuses a combination that has no method

    def boundaries(self) -> pd.DataFrame:
        """Return the critical values of z, with a row for each look.

        The columns are ``information`` as a share of `n`, ``rows``, ``z_efficacy``, ``z_futility``
        and the cumulative ``alpha_spent``. With any looks, the rows are examples.

        Examples
        --------
        >>> import bandittest as bt
        >>> test = bt.SequentialTwoArmTest(assignment="randomized", looks=2, n=1000)
        >>> test.boundaries()[["rows", "z_efficacy", "alpha_spent"]].round(4)
           rows  z_efficacy  alpha_spent
        0   500      2.9626       0.0031
        1  1000      1.9686       0.0500
        """
        return pd.DataFrame(choose(self).boundaries(self))

    def start(
        self,
        arms: Sequence[Label] = ("control", "treatment"),
        rng: Seed = None,
        *,
        store: str | PathLike[str] | None = None,
    ) -> Trial[R]:
        """Begin a live trial that you drive one step at a time.

        Parameters
        ----------
        arms : list
            The labels, control first.
        rng : int or Generator, optional
            The seed of the arms. Whoever knows it can tell the coming ones.
        store : path, optional
            A SQLite file that keeps every step, and that threads and processes may share. If it
            already holds a trial with this design and these arms, that one is carried on.

        Examples
        --------
        >>> import bandittest as bt
        >>> trial = bt.SequentialTwoArmTest(margin=0.6, total=1, n=100).start()
        >>> trial.next_arm()
        'treatment'
        """
        return start(self, arms, rng, store)

    @with_options_of(start)
    def run(
        self,
        pull: Callable[[Any], float],
        arms: Sequence[Label] = ("control", "treatment"),
        rng: Seed = None,
    ) -> R:
        """Run a live trial to its end, one person at a time.

        Parameters
        ----------
        pull : callable
            ``pull(arm)`` returns one person's report, privatised already under a mechanism.
        <arms, rng>

        Raises
        ------
        TrialError
            If `pull` fails or gives an impossible report. Its attribute ``trial`` holds every
            row so far, and ``error.trial.run(pull)`` carries on.

        Examples
        --------
        >>> import numpy as np
        >>> import bandittest as bt
        >>> rng, rates = np.random.default_rng(1), {"control": 0.2, "treatment": 0.8}
        >>> test = bt.SequentialTwoArmTest()
        >>> result = test.run(lambda arm: rng.binomial(1, rates[arm]), rng=rng)
        >>> result.reject, result.nobs < 100
        (True, True)
        """
        return self.start(arms, rng).run(pull)

    def _read(
        self, formula: str, data: Data, by: Sequence[str], reading: dict[str, Any]
    ) -> Experiments:
        if isinstance(self.mechanism, NoisySums):
            # These two serve the reading of rows, and a curator's sums have none.
            reading = reading | {"needs": None, "watch": None}
            return read_releases(self.mechanism, formula, data, by, **reading)
        if by:
            return read_experiments(formula, data, by, **reading)
        log = read_log(formula, data, idle_arm=choose(self).idle_arm, **reading)
        return Experiments(pd.DataFrame(), {}, log)

    def _findings(self, formula: str, data: Data, options: FitOptions) -> Findings:
        reading, settings = self._parts(options)
        log = self._read(formula, data, [], reading).log
        self._check_arms(log)
        return Findings(*infer_one(self, log, **settings))

    def _scorecard(
        self, formula: str, data: Data, by: Sequence[str], options: FitOptions, adjust: Adjustment
    ) -> Scorecard | None:
        """Analyse several outcomes or segments, if the formula has them."""
        parsed = parse_formula(formula)
        if len(parsed.outcomes) == 1 and not parsed.segment:
            return None
        reading, settings = self._parts(options)
        result = scorecard(self, parsed, data, by, Reading(**reading), settings, adjust)
        for part in result.parts:
            self._check_arms(part.log)
        return result

    def _check_arms(self, log: Log) -> None:
        """Refuse arms that the design has no room for."""

    def _parts(self, options: FitOptions) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the options of reading, and those of the analysis."""
        for name in options.keys() - FitOptions.__annotations__.keys():
            raise TypeError(f"There is no option {name}= for testing a log.")
        own = {"bounds": self.bounds, "needs": partial(needs, self), "watch": watch}
        return split({**options, **own}, Reading)


@recorded
@with_shared_options
@dataclass(frozen=True, kw_only=True)
class SequentialTwoArmTest(_Test[TwoArmResult]):
    """A test of treatment minus control that is valid for how the data were collected.

    With no options it is the anytime test, which may be looked at after every row, and holds when
    earlier rows steer the assignment and the baseline drifts. Stating more makes it sharper.

    Parameters
    ----------
    <design>

    See Also
    --------
    SequentialTest : The same design for any number of arms.

    Examples
    --------
    >>> import bandittest as bt
    >>> test = bt.SequentialTwoArmTest(assignment="randomized")
    >>> result = test.fit("outcome ~ rx", "data/indo_rct.csv")
    >>> round(result.estimate, 6), round(result.pvalue, 6)
    (-0.077856, 0.004682)
    """

    @with_shared_options
    def fit(self, formula: str, data: Data, **options: Unpack[FitOptions]) -> TwoArmResult | Any:
        """Test a logged trial.

        Parameters
        ----------
        <log>

        Returns
        -------
        TwoArmResult, or a Scorecard adjusted by Holm's method for several outcomes or segments

        Examples
        --------
        >>> import bandittest as bt
        >>> counts = {"arm": ["old", "new"], "sales": [2500, 2750], "visits": [5000, 5000]}
        >>> result = bt.SequentialTwoArmTest().fit("sales / visits ~ arm", counts, control="old")
        >>> result.method, round(result.pvalue, 6), result.decision
        ('anytime', 4.1e-05, 'reject')
        """
        return self._scorecard(formula, data, (), options, "holm") or TwoArmResult.of(
            self._findings(formula, data, options)
        )

    def _check_arms(self, log: Log) -> None:
        if len(labels := list(dict.fromkeys(log.labels))) > 2:
            raise DesignError(
                f"Column {log.names.arm!r} has {len(labels):,} arms: {listing(labels)}. "
                "Keep two with arms=, or test them all with bt.compare."
            )


@recorded
@with_shared_options
@dataclass(frozen=True, kw_only=True)
class SequentialTest(_Test[Comparison]):
    """A test of each of any number of arms against the control.

    Parameters
    ----------
    <design>
    <adjust>

    Examples
    --------
    >>> import bandittest as bt
    >>> counts = {"arm": ["control", "a", "b"], "yes": [50, 55, 95], "asked": [500] * 3}
    >>> test = bt.SequentialTest(assignment="randomized", looks=2, n=3000)
    >>> test.fit("yes / asked ~ arm", counts).tidy()[["arm", "estimate", "decision"]]
      arm  estimate  decision
    0   a      0.01  continue
    1   b      0.09    reject
    """

    adjust: Adjustment = "holm"

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.one_of("adjust", self.adjust, get_args(Adjustment.__value__))
        fixed = self.is_randomized and not choose(self).stopping(self).sequential
        if self.adjust == "dunnett" and not fixed:
            raise DesignError(
                "adjust='dunnett' is for a randomized trial with one look, where the contrasts' "
                "correlations are known. Give adjust='holm'."
            )

    @overload
    def fit(
        self, formula: str, data: Data, *, by: None = None, **options: Unpack[FitOptions]
    ) -> Comparison | Any: ...
    @overload
    def fit(
        self, formula: str, data: Data, *, by: str | Sequence[str], **options: Unpack[FitOptions]
    ) -> Comparisons: ...
    @with_shared_options
    def fit(
        self,
        formula: str,
        data: Data,
        *,
        by: str | Sequence[str] | None = None,
        **options: Unpack[FitOptions],
    ) -> Comparison | Comparisons:
        """Test a logged trial, or with `by` each of many, as `compare` does.

        Parameters
        ----------
        <log>
        <by>

        Examples
        --------
        >>> import bandittest as bt
        >>> test = bt.SequentialTest(assignment="randomized")
        >>> test.fit("outcome ~ rx", "data/indo_rct.csv").decision
        'reject'
        """
        names = [] if by is None else key_names(by)
        if result := self._scorecard(formula, data, names, options, self.adjust):
            return result
        if by is None:
            return Comparison(self.adjust, self._findings(formula, data, options))
        reading, settings = self._parts(options)
        keys, faults, log = self._read(formula, data, names, reading)
        numbers = np.delete(np.arange(len(keys)), list(faults))
        answers, remarks = infer(self, log, numbers=numbers, **settings)
        faults |= {number: str(error) for number, error in remarks.refusals.items()}
        if not answers:
            raise DataError(f"No experiment could be analysed. The first: {faults[min(faults)]}")
        return Comparisons(self.adjust, keys, [Findings(*answer) for answer in answers], faults)
