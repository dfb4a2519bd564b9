"""Printing a result."""

import json
import re
import shlex
import sys
from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from cyclopts import Parameter

from bandittest.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from bandittest.results.base import Result

# The arguments of the command that is running.
COMMAND: ContextVar[Sequence[str]] = ContextVar("command")

# What can steer a terminal or reorder its line. Tabs and line feeds are CSV's own.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


@Parameter(name="*", group="Output")
@dataclass(frozen=True, kw_only=True)
class OutputOptions:
    """What to do with the result.

    Parameters
    ----------
    format
        The summary as text, or the tidy table as json or csv.
    plot
        Also draw the result into this file, such as result.png or result.pdf.
    report
        Also write the summary, plot, table and this command as one page, such as result.html.
    """

    format: Literal["text", "json", "csv"] = "text"
    plot: Path | None = None
    report: Path | None = None

    def __post_init__(self) -> None:
        if self.plot and self.plot.suffix.lower() not in (".png", ".svg", ".pdf", ".jpg", ".eps"):
            raise InputError("The name of --plot must end in .png, .svg, .pdf, .jpg or .eps.")
        if self.report and self.report.suffix.lower() not in (".html", ".htm"):
            raise InputError("The name of --report must end in .html.")
        for name, path in [("plot", self.plot), ("report", self.report)]:
            if path and not path.parent.is_dir():
                raise InputError(f"There is no folder {path.parent} for --{name}.")

    def show(
        self, result: Result, notes: Sequence[str] = (), table: pd.DataFrame | None = None
    ) -> None:
        """Print the result, or one `table` of it, and draw it if asked.

        `notes` are what only its summary would say.
        """
        from bandittest.core.page import printable

        if self.format == "text":
            print(result.summary())
        else:
            print_table(result.tidy() if table is None else table, self.format)
            for note in notes:
                print(f"note: {printable(note)}", file=sys.stderr)
        if self.plot is not None:
            from bandittest.plots.figure import drawn

            drawn(result.plot).savefig(self.plot)
        if self.report is not None:
            result.report(self.report, shlex.join(["bandittest", *COMMAND.get()]))


def print_table(table: pd.DataFrame, format: Literal["json", "csv"]) -> None:
    """Print a table so that its cells can steer neither a terminal nor a spreadsheet."""
    from bandittest.core.page import printable
    from bandittest.results.export import to_csv, to_records

    if format == "json":
        print(json.dumps(to_records(table), indent=2, default=str))
    else:
        sys.stdout.write(_CONTROLS.sub(lambda found: printable(found[0]), to_csv(table)))
