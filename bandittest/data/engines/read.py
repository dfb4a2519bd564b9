"""The door to engines and large files."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bandittest.data.engines.frames import frame_source
from bandittest.data.engines.needs import EveryRow, Head, Watch
from bandittest.data.engines.plan import Roles
from bandittest.data.engines.pooled import Pool
from bandittest.data.engines.repeats import refuse_repeats
from bandittest.data.engines.source import Source
from bandittest.data.engines.streams import file_source
from bandittest.data.files.layout import without_headers
from bandittest.data.files.request import Request
from bandittest.data.formula import Formula
from bandittest.data.reading import Reading
from bandittest.data.rows import shared_names
from bandittest.data.sources import Data, as_paths, prepared
from bandittest.data.table import Table, to_text


def read_large(
    formula: Formula, data: Data, by: Sequence[str], reading: Reading, request: Request
) -> list[Table] | None:
    """Return a table of aggregates for each outcome, or else one table of rows for all.

    Data that is neither in an engine nor in large files gives None.
    """
    if request.sheets or (source := _source(data, request)) is None:
        return None
    if source.complete:
        return [prepared(without_headers(source.head), reading)]
    watch, wide = _watch(source.head, formula, reading), source
    if unnamed := [*watch.keys, *watch.identifiers]:
        wide = _source(data, request._replace(names=[*request.names, *unnamed])) or source
    try:
        if not (needs := reading.needs and reading.needs(shared_names(formula, reading))):
            raise EveryRow("this test reads them one by one")
        roles = Roles(request.names, by, watch.keys)
        tables = Pool(wide, formula, reading, needs, roles).tables()
        for name in watch.identifiers:
            rows = tables[0].count(np.ones(len(tables[0].frame), bool))
            refuse_repeats(wide, name, str(formula.arm), by, rows)
    except EveryRow as reason:
        note = f"Every row of the columns in use was read into memory, because {reason}."
    else:
        return tables
    table = wide.rows()
    table = replace(table, notes=[*table.notes, note], fetch=table.fetch or table.frame.take)
    return [prepared(table.narrow(request.names), reading)]


def _source(data: Data, request: Request) -> Source | None:
    paths = as_paths(data)
    return frame_source(data, request.names) if paths is None else file_source(paths, request)


def _watch(head: Table, formula: Formula, reading: Reading) -> Watch:
    if not (reading.watch and formula.arm) or head.frame.empty:
        return Watch()
    whole = replace(head, frame=head.at(np.arange(len(head.frame))), faults=[], notes=[])
    unstated = {option for option in ("time", "propensity", "cluster") if not vars(reading)[option]}
    labels = tuple(to_text(head.frame[formula.arm]).dropna().unique())
    unnamed = [str(name) for name in whole.frame if name not in head.frame]
    return reading.watch(Head(whole, labels, unnamed, unstated - reading.dismissed))
