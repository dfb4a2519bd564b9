"""A live trial whose keeper is a trusted curator.

It holds a batch's true rewards until the last has come. One step then adds their noisy sums to
the tally and overwrites them. The rule, the test and the user see only those sums.
"""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import pandas as pd

from bandittest.api.trials.conduct import Conduct
from bandittest.api.trials.ledger import Book, Progress, Release, Tally
from bandittest.api.trials.plan import Plan
from bandittest.api.trials.rows import Row, Status, Style, describe_row
from bandittest.core.types import Label
from bandittest.data.curator.cells import CellReader
from bandittest.data.curator.columns import ROWS, SPREAD, TOTAL
from bandittest.data.curator.settings import get_settings
from bandittest.design.options import Design
from bandittest.errors import DesignError, InputError
from bandittest.methods.curator.schedule import next_release
from bandittest.policies.assigner import Assigner
from bandittest.privacy.curator import NoisySums

ERASED = 0.0


def conduct_of(design: Design, arms: Sequence[Label]) -> Conduct:
    """Return the steps of a trial with this design and these arms."""
    return (CuratedConduct if isinstance(design.mechanism, NoisySums) else Conduct)(design, arms)


class CuratedPlan(Plan):
    """The analysis of a trial's releases."""

    def __init__(self, design: Design, arms: Sequence[Label], style: Style | None) -> None:
        if style == "strata":
            raise DesignError("A curator releases sums by arm and batch, not by stratum. Drop it.")
        super().__init__(design, arms, None)
        self.style, self.formula = style, f"{TOTAL} / {ROWS} ~ arm | batch"
        self.curator = cast(NoisySums, design.mechanism)
        del self.options["na_values"]

    def shown(self, tally: Tally) -> int:
        """Return the rows that have been released, up to the latest named look."""
        return min(super().shown(tally), _released(tally))

    def redact_counts(self, tally: Tally) -> Tally:
        """Count a unit as waiting until its release: arrival times can depend on the rewards."""
        if tally.style == "turns":
            return tally
        released = _released(tally)
        return tally._replace(analysed=released, closed=tally.enrolled if tally.done else released)

    def log(self, tally: Tally, rows: Sequence[Row]) -> pd.DataFrame:
        """Return the releases of these rows."""
        sums = pd.DataFrame(list(tally.releases), columns=Release._fields, dtype=float)
        sums = sums[sums[ROWS].cumsum() <= len(rows)].astype({"batch": int, ROWS: int})
        arm = pd.Categorical.from_codes(
            sums["arm"].astype(int), pd.Index(list(self.arms)), ordered=True
        )
        sums = sums.assign(arm=arm, **get_settings(self.curator))
        return sums.drop(columns=[SPREAD] * self.curator.binary)

    def units(self, rows: Sequence[Row]) -> pd.DataFrame:
        """Return everyone enrolled, with nothing about their outcomes."""
        return super().units(rows).drop(columns=["reward", "status"], errors="ignore")

    def result(self, tally: Tally, rows: Sequence[Row], **settings: Any) -> Any:
        """Return what the design's `fit` gives on the releases."""
        self.check_ready(tally, rows)
        return self._fit_sums(self.log(tally, rows))

    def decides(self, tally: Tally) -> bool:
        """Tell whether the latest release ends the trial."""
        rows = _released(tally)
        if rows == self.design.n or (self.looks and rows not in self.looks):
            return rows == self.design.n
        try:
            return bool(self._fit_sums(self.log(tally, range(rows))).decision != "continue")  # type: ignore[arg-type]
        except InputError:  # a refused log decides nothing, and `result` gives the reason
            return False

    def _fit_sums(self, sums: pd.DataFrame) -> Any:
        return self.design.fit(self.formula, sums, **self.options)  # type: ignore[attr-defined]


class CuratedConduct(Conduct):
    """Given explicit `bounds` and `fill`, only the releases depend on a reward."""

    planner = CuratedPlan
    has_raw_rewards = True

    def enrol(self, book: Book, unit: str | None, stratum: str | None) -> Row:
        """Give the next row its arm. The rule learns only where a batch begins."""
        tally, assigner, _ = book.progress
        start = _released(tally)
        while start < tally.enrolled:
            start = self._end(book, start)
        if start == tally.enrolled and tally.taught < len(tally.releases):
            assigner = self._taught(assigner.copy(), tally.releases[tally.taught :])
            book.progress = Progress(tally._replace(taught=len(tally.releases)), assigner, None)
        return super().enrol(book, unit, stratum)

    def close(self, book: Book, row: Row, status: Status, value: object) -> None:
        """File a row's reward, and make any release that is now due. A first outcome stands."""
        if row.status != "waiting":
            return
        tally, assigner, _ = book.progress
        if tally.done:
            book.erase([row._replace(status="reported", report=ERASED)])
        else:
            reward = np.array([CellReader().cell(value)])
            self._curator.check_domain(reward, lambda _: f"The reward of {describe_row(row)}")
            book.put(row._replace(status="reported", report=self._curator.admitted(reward).item()))
        tally, closed = tally._replace(closed=tally.closed + 1), tally.analysed
        while closed < tally.enrolled and book.row(closed).status != "waiting" and not tally.done:
            tally = tally._replace(analysed=(closed := closed + 1))
            if closed == self._end(book, _released(tally)):
                tally = self._release(book, tally)
        book.progress = Progress(tally, assigner, None)

    def count_rows_without_raw_reward(self, tally: Tally) -> int:
        """Return the number of released rows, or of all rows after the stop."""
        return tally.enrolled if tally.done else _released(tally)

    def recall(self, tally: Tally, rows: Sequence[Row]) -> Progress:
        """Work out the rule again from the releases that it had learnt."""
        assigner = self._taught(self.begin(tally).assigner, tally.releases[: tally.taught])
        return Progress(tally, assigner, None)

    def _teach(self, assigner: Assigner, row: Row) -> None:
        """Keep single rewards from the rule."""

    @property
    def _curator(self) -> NoisySums:
        return cast(NoisySums, self.design.mechanism)

    def _end(self, book: Book, start: int) -> int:
        step, stopping = book.progress.assigner.rule.batch_size, self.plan(None).stopping
        return next_release(self.design, stopping, len(self.arms), start, step)

    def _taught(self, assigner: Assigner, releases: Sequence[Release]) -> Assigner:
        for arm, _, rows, total, _ in releases:
            assigner.record(arm, self._scale.unit(total / rows), rows)
        assigner.prepare(0)
        return assigner

    def _release(self, book: Book, tally: Tally) -> Tally:
        rows, curator = book.rows(_released(tally), tally.analysed), self._curator
        arm, rewards = np.array([row.arm for row in rows]), np.array([row.report for row in rows])
        arms, cell, counts = np.unique(arm, return_inverse=True, return_counts=True)
        exact = curator.exact_sums(rewards, cell, len(arms), np.random.default_rng())
        totals, spreads = curator.true_sums(curator.noisy_sums(exact, None), counts)
        batch = 1 + (tally.releases[-1][1] if tally.releases else 0)
        columns = (x.tolist() for x in (arms, 0 * arms + batch, counts, totals, spreads))
        tally = tally._replace(releases=(*tally.releases, *map(Release, *columns, strict=True)))
        tally = tally._replace(done=cast(CuratedPlan, self.plan(tally.style)).decides(tally))
        # After the stop no further batch is released, so nothing needs any reward.
        rows += book.rows(tally.analysed, tally.enrolled) if tally.done else []
        book.erase([row._replace(report=ERASED) for row in rows if row.status != "waiting"])
        return tally


def _released(tally: Tally) -> int:
    return sum(release[2] for release in tally.releases)
