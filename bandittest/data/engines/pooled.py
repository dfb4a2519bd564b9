"""From a large source to a small table of weighted lines for each outcome."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa

from bandittest.core.types import Bools
from bandittest.data.engines.cells import Cells
from bandittest.data.engines.needs import EveryRow, Needs
from bandittest.data.engines.plan import Plan, Roles, make_plan
from bandittest.data.engines.review import Review
from bandittest.data.engines.source import Source
from bandittest.data.engines.sums import STRETCH
from bandittest.data.engines.tails import Trimming, trimmed_column
from bandittest.data.files.arrow import as_frame
from bandittest.data.formula import Formula
from bandittest.data.missing import resolve_na_values
from bandittest.data.reading import Reading
from bandittest.data.rows import read_batches, read_rows
from bandittest.data.sources import prepared
from bandittest.data.table import Table

# Rows are grouped by arm if they switch arms this much less often than their shares imply.
_GROUPED = 4
_UNORDERED = "The rows' order is not known, so steady shares could not be checked; time= allows it."


@dataclass(frozen=True, eq=False)
class Pooled(Table):
    """Weighted lines, whose `variables` are made up except in the observed ones."""

    variables: tuple[str, ...] = ()

    @property
    def where(self) -> Callable[[int], str]:
        """A function that names a row, as far as aggregates can."""
        return _some_row

    def refuse(self, name: str, bad: Bools, reason: str) -> None:
        """Record that these cells cannot be used, if rows have them."""
        assert self.lines is not None
        real = self.lines["observed"].to_numpy() if name in self.variables else True
        super().refuse(name, bad & real, reason)


def _some_row(line: int) -> str:
    return "at least one row"


@dataclass(frozen=True)
class Pool:
    """The queries that one analysis puts to a source."""

    source: Source
    formula: Formula
    reading: Reading
    needs: Needs
    roles: Roles

    def tables(self) -> list[Table]:
        """Return a table for each outcome, or raise `EveryRow` if the answer would differ."""
        head, formula, reading, needs = self.source.head, self.formula, self.reading, self.needs
        if needs.order and not reading.time and not _batches_rise(head, formula.batch):
            raise EveryRow("without time= the test follows their order")
        cells = self._cells(plan := make_plan(head, formula, reading, needs, self.roles))
        tables = [self._table(cells, block) for block in plan.blocks]
        for outcome in formula.outcomes:
            review = Review(cells, formula, outcome, self._keys, reading)
            review.check(needs)
            plan = review.refined(needs, plan)
        for name, trimming in self._trimmings(plan, tables):
            plan = trimming.with_tails(plan, name, head, [*self._keys, str(formula.arm)])
        if plan != cells.plan:
            cells = self._cells(plan)
            tables = [self._table(cells, block) for block in plan.blocks]
            for name, trimming in self._trimmings(plan, tables):
                trimming.check(plan, name)
        return tables

    @property
    def _keys(self) -> list[str]:
        """The columns that part the rows into separate analyses."""
        return [*self.roles.by, *filter(None, [self.formula.segment])]

    def _trimmings(self, plan: Plan, tables: list[Table]) -> Iterator[tuple[str, Trimming]]:
        """Yield each variable whose tails may be trimmed."""
        for outcome, block, table in zip(self.formula.outcomes, plan.blocks, tables, strict=True):
            own = block[len(plan.covariates) :]
            if self.needs.tails and own:
                table = replace(table, faults=[], notes=[])
                [(_, rows)] = read_rows(table, self.formula, self.reading, self.roles.by, outcome)
                if rows.incomplete().any() and len((trimming := Trimming.of(rows)).rows):
                    yield trimmed_column(outcome, own), trimming

    def _cells(self, plan: Plan) -> Cells:
        """Run the query, and give the cells types and an order that every engine agrees on."""
        head, leading = self.source.head, [self.reading.time, self.formula.batch]
        ordered = not (
            any(leading) or self.reading.cluster or _grouped(head, str(self.formula.arm))
        )
        table = self.source.cells(plan, ordered)
        keys = [plan.label("key", n) for n in dict.fromkeys([*leading, *plan.columns]) if n]
        keys = [STRETCH] * (STRETCH in table.column_names) + keys
        sortable = [(key, "ascending") for key in keys if table[key].null_count < len(table)]
        frame = as_frame(table.sort_by(sortable) if sortable else table)
        for name in plan.keys:
            label, kind = plan.label("key", name), head.frame[name].dtype
            if plan.hourly.get(name) == "text":
                frame[label] += ":00"
            elif isinstance(kind, pd.CategoricalDtype):
                levels = kind.categories.append(pd.Index(frame[label].dropna().unique())).unique()
                frame[label] = pd.Categorical(frame[label], levels, kind.ordered)
            elif table[label].type == pa.binary(16) and _holds_uuids(head.frame[name]):
                frame[label] = frame[label].map(lambda key: UUID(bytes=key), na_action="ignore")
        return Cells(plan, frame)

    def _table(self, cells: Cells, block: tuple[str, ...]) -> Table:
        plan, head, (cell, values, weight, real) = cells.plan, self.source.head, cells.lines(block)
        columns: dict[str, Any] = {name: cells.key(name).array.take(cell) for name in plan.keys}
        columns |= {name: cells.mean(name)[cell] for name in plan.variables}
        columns |= dict(zip(block, values.T, strict=True))
        for name in block[len(plan.covariates) :] if self.needs.noise else ():
            (low, high), made = cells.extremes(name), columns[name]
            if (made < np.fmin.reduce(low)).any() or (made > np.fmax.reduce(high)).any():
                raise EveryRow("the reports are checked against the mechanism")
        lines = {"count": weight, "observed": real}
        notes = [
            *head.notes,
            f"{cells.rows.sum():,.0f} rows were aggregated {self.source.how}.",
        ]
        if STRETCH in cells.frame and (stretch := cells.frame[STRETCH].to_numpy()).any():
            lines["time"] = np.bincount(stretch, cells.rows).cumsum()[stretch[cell]]
        elif not (self.reading.time or self.formula.batch or plan.watched):
            notes.append(_UNORDERED)
        frame = pd.DataFrame(columns, copy=False)
        table = Pooled(
            frame[list(self.roles.named)],
            untyped=head.untyped,
            decimal_point=head.decimal_point,
            notes=notes,
            fetch=frame.take,
            lines=pd.DataFrame(lines),
            variables=tuple(plan.variables),
        )
        # The variables are float64 here, so only the head has each column's precision.
        na_values = resolve_na_values(head.narrow(self.roles.named), self.reading.na_values)
        return prepared(table, replace(self.reading, na_values=na_values))


def _holds_uuids(cells: pd.Series[Any]) -> bool:
    return any(isinstance(cell, UUID) for cell in cells.dropna().head(1))


def _batches_rise(head: Table, batch: str | None) -> bool:
    return batch is not None and read_batches(replace(head, faults=[], notes=[]), batch)[1]


def _grouped(head: Table, arm: str) -> bool:
    """Tell whether the first rows are sorted by arm, and so not in order of arrival."""
    codes = pd.factorize(head.frame[arm], use_na_sentinel=False)[0]
    switches = len(codes) - (np.bincount(codes) ** 2).sum() / len(codes)
    return bool(np.count_nonzero(np.diff(codes)) <= switches / _GROUPED)
