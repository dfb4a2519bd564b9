"""Halting a trial whose reports contradict its mechanism, as raw rewards do."""

import math
from collections.abc import Sequence

import numpy as np

from bandittest.api.trials.ledger import Book, Tally
from bandittest.api.trials.rows import Row
from bandittest.core.scale import RESPONSE
from bandittest.core.types import Floats
from bandittest.errors import DesignError
from bandittest.privacy.audit import contradiction
from bandittest.privacy.mechanism import Mechanism

# Each is audited at most twice, and an audit halts under one honest trial in a million.
AUDITED_ROWS = tuple(2**power for power in range(3, 13))


def audited(mechanism: Mechanism | None, book: Book, before: Tally, tally: Tally) -> Tally:
    """Return the tally after one row was closed, halted if the reports now call for that."""
    if mechanism is None or tally.halted:
        return tally
    scale, samples = mechanism.scale, []
    # A stop takes the place of the audits that the trial no longer reaches.
    due = (*AUDITED_ROWS, min(tally.analysed, AUDITED_ROWS[-1])) if tally.done else AUDITED_ROWS
    if passed := [rows for rows in due if before.analysed < rows <= tally.analysed]:
        samples.append(_reports(book.rows(0, passed[-1])))
    if tally.analysed < tally.closed and tally.closed in AUDITED_ROWS and scale.noise != RESPONSE:
        # A waiting unit must not let raw rewards pile up behind it. But honest reports may come
        # sorted, so these count only if they show no noise, which leaves the bounds.
        early, (low, high) = _reports(book.rows(0, tally.enrolled)), mechanism.bounds
        if ((low <= early) & (early <= high)).all():
            samples.append(early)
    for reports in samples:
        if len(reports) and (fault := contradiction(scale, reports, None)):
            return tally._replace(halted=f"({mechanism}): {fault}")
    return tally


def erase_reports(book: Book, tally: Tally) -> None:
    """Erase a halted trial's reports, and the assignment probabilities that depend on them."""
    book.erase(
        [
            row._replace(chances=(math.nan,) * len(row.chances), given=None, report=None)
            for row in book.rows(0, tally.enrolled)
        ]
    )


def check_not_halted(tally: Tally) -> None:
    """Refuse to go on with a halted trial."""
    if tally.halted:
        raise DesignError(
            f"The trial is halted, as its log contradicts the declared mechanism {tally.halted}. "
            "Start a new trial, with any store under a new name, and pass each reward through the "
            "mechanism's privatize() before it is reported. Files and backups from before the halt "
            "may hold raw rewards: delete them. Waiting units can still be closed."
        )


def _reports(rows: Sequence[Row]) -> Floats:
    # Earlier stores hold stated values with noise, which would hide its absence in the reports.
    return np.array([row.report for row in rows if row.status == "reported"], float)
