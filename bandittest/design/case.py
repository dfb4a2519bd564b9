"""A log together with what was stated about it, and what has been found in it so far."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from bandittest.core.scale import fold
from bandittest.core.types import Bools, Ints
from bandittest.data import order
from bandittest.data.aggregates import Aggregates, by_arm
from bandittest.data.curator.releases import Releases
from bandittest.data.log import Log
from bandittest.data.spans import Spans
from bandittest.data.units import Units, as_units, linearised
from bandittest.design.hypothesis import Hypothesis
from bandittest.design.options import Design
from bandittest.design.stopping import StoppingRule
from bandittest.errors import DesignError, InputError

# A sentence, or a function from an experiment's place in the log to one.
type Message = str | Callable[[int], str]


@dataclass
class Remarks:
    """Why experiments were refused, and the notes on the others, by each one's number."""

    refusals: dict[int, InputError] = field(default_factory=dict)
    notes: dict[int, dict[str, None]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Case:
    """All that checks and methods are given.

    Attributes
    ----------
    reported : Log
        The log as it was read. Its experiments have the `numbers` under which `remarks` go.
    looked : tuple of int or None
        The rows at earlier looks, if they were not as planned.
    runs, rng
        How often a rule is re-run, and the source of those runs.
    """

    design: Design
    hypothesis: Hypothesis
    stopping: StoppingRule
    reported: Log
    numbers: Ints
    remarks: Remarks
    looked: tuple[int, ...] | None
    runs: int
    rng: np.random.Generator

    @cached_property
    def logged(self) -> Log:
        """The log with its reports on the unit scale, as an assignment rule saw them."""
        return replace(self.reported, reward=self.hypothesis.scale.unit(self.reported.reward))

    @cached_property
    def log(self) -> Log:
        """The log as it is analysed: on the unit scale, and with Laplace reports folded."""
        log, mechanism = self.logged, self.design.mechanism
        if mechanism and log.denominator is not None:  # a ratio has no unit scale
            scale = mechanism.scale
            return replace(log, reward=scale.true_mean(fold(scale.unit(log.reward), scale.reach)))
        return replace(log, reward=fold(log.reward, self.hypothesis.scale.reach))

    @cached_property
    def signed(self) -> Bools:
        """For each contrast, whether its true means may be negative, if the measure minds."""
        log, bounds = self.log.as_observed(), self.design.scale(binary=False)
        if bounds.bounded or not self.hypothesis.measure.relative:
            return np.full(log.pairs.shape[1], bounds.low < 0)
        return log.contrasts.spread(log.rows.reduce(np.minimum, log.reward, 0.0) < 0)

    @cached_property
    def arms(self) -> Aggregates:
        """Each arm's unit reports, or for a ratio of sums their linear stand-ins."""
        return by_arm(linearised(self.log), self.hypothesis.scale.binary)

    @cached_property
    def units(self) -> Units:
        """The log's clusters, or its rows if it has none."""
        return as_units(self.log)

    @property
    def splits_clusters(self) -> bool:
        """Whether any cluster has rows in several arms, and so a unit in each."""
        cluster = self.log.cluster
        return cluster is not None and len(self.units.log.arm) > int(cluster.max()) + 1

    @cached_property
    def disorder(self) -> list[str | None]:
        """For each experiment, why its rows cannot be in order of arrival, if that is so."""
        log = self.logged
        strata = log.batch is not None and log.time is None and not isinstance(log, Releases)
        if self.design.is_randomized and strata:
            return ["in strata"] * log.experiments  # which may all have run at once
        return order.disorder(log)

    @cached_property
    def ordered(self) -> Bools:
        """Where the rows can be taken to be in order of arrival."""
        return np.array([reason is None for reason in self.disorder], bool)

    @property
    def sound(self) -> Ints:
        """The places of the experiments that have not been refused."""
        return np.flatnonzero([n not in self.remarks.refusals for n in self.numbers.tolist()])

    def select(self, chosen: Ints) -> Case:
        """Keep the experiments in these places."""
        if len(chosen) == len(self.numbers):
            return self
        return replace(self, reported=self.reported.select(chosen), numbers=self.numbers[chosen])

    def without_rows(self) -> Case:
        """Keep what is known of the arms, with a line for each that counts its units."""
        log, units, arm = self.reported, self.units.log, np.arange(len(self.reported.labels))
        empty = log.take(arm[:0], Spans.of(np.zeros_like(self.numbers))).detached()
        count = units.sums(None, units.arm, len(arm))
        lines = replace(empty, rows=log.arms, arm=arm, reward=self.arms.mean, count=count)
        case = replace(self, reported=empty)
        vars(case).update(arms=self.arms, signed=self.signed, units=Units(lines))
        return case

    def __getstate__(self) -> dict[str, Any]:
        """Save each row once; the copies are made again when they are needed."""
        if not len(self.reported.arm):
            return vars(self)
        copies = ("logged", "log", "units")
        kept = {name: value for name, value in vars(self).items() if name not in copies}
        return kept | {"reported": self.reported.detached()}

    def refuse(
        self, where: Bools | bool, message: Message, kind: type[InputError] = DesignError
    ) -> None:
        """Record that these experiments have no valid answer; the first reason stands."""
        for number, text in self._spell(where, message):
            self.remarks.refusals.setdefault(number, kind(text))

    @contextmanager
    def refusing(self, place: int) -> Iterator[None]:
        """Take an `InputError` as the reason for refusing the experiment in this place."""
        try:
            yield
        except InputError as error:
            self.remarks.refusals.setdefault(int(self.numbers[place]), error.with_traceback(None))

    def note(self, where: Bools | bool, message: Message) -> None:
        """Record a sentence for these experiments' summaries."""
        for number, text in self._spell(where, message):
            self.remarks.notes.setdefault(number, {})[text] = None

    def _spell(self, where: Bools | bool, message: Message) -> Iterable[tuple[int, str]]:
        for i in np.flatnonzero(where | np.zeros(len(self.numbers), bool)).tolist():
            yield int(self.numbers[i]), message if isinstance(message, str) else message(i)
