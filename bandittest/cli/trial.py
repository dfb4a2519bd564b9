"""``bandittest trial``: a live trial in a store, one step for each call."""

import json
import sys
from datetime import timedelta
from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import App, Parameter

import bandittest as bt
from bandittest.cli.design import DesignOptions, Several
from bandittest.cli.output import OutputOptions, print_table
from bandittest.errors import InputError

if TYPE_CHECKING:
    from bandittest.api.trials.trial import Trial

app = App(name="trial", help="Run a live trial, kept in a file that many processes may share.")
Flag = Annotated[bool, Parameter(negative=())]


@app.command(sort_key=1)
def start(
    store: Path,
    /,
    *,
    arms: Annotated[tuple[str, ...], Several] = ("control", "treatment"),
    adjust: Literal["holm", "bonferroni", "fdr_bh", "fdr_by", "none"] = "holm",
    rng: int | None = None,
    design: DesignOptions = DesignOptions(),
) -> None:
    """Start a trial.

    Parameters
    ----------
    store
        The file to keep it in. If it holds this same trial, nothing changes.
    arms
        The labels, control first.
    adjust
        The adjustment for testing several arms.
    rng
        The seed of the arms. Whoever knows it can tell the coming ones.
    """
    privacy = design.privacy
    if privacy.mechanism == "curator" and None in (privacy.bounds, privacy.fill):
        raise InputError(
            "--mechanism curator needs --bounds LOW HIGH and --fill VALUE, because later commands "
            "silently clip each reward to those bounds and count a missing one as that value."
        )
    options = design.options()
    two = len(arms) == 2
    test = (
        bt.SequentialTwoArmTest(**options) if two else bt.SequentialTest(**options, adjust=adjust)
    )
    print(_describe(test.start(arms, rng, store=store)))


@app.command(sort_key=2)
def assign(store: Path, unit: str, /, *, stratum: str | None = None) -> None:
    """Enrol a unit and print its arm, which is the same whenever it is asked for again.

    Parameters
    ----------
    store
        The trial's file.
    unit
        The name or number of a person.
    stratum
        The group within which --assignment "Blocks(4)" keeps the arms even.
    """
    from bandittest.core.page import printable

    print(printable(str(_open(store).assign(unit, stratum))))


@app.command(sort_key=3)
def observe(store: Path, report: float, /, *, unit: str) -> None:
    """File a unit's report.

    Parameters
    ----------
    store
        The trial's file.
    report
        The outcome, already privatised if the trial has a local mechanism.
    unit
        Whose it is.
    """
    _open(store).observe(report, unit)


@app.command(sort_key=4)
def close(
    store: Path,
    unit: str | None = None,
    /,
    *,
    value: float | None = None,
    after: timedelta | None = None,
) -> None:
    """Stop waiting for an outcome, which is then missing or a stated value.

    Parameters
    ----------
    store
        The trial's file.
    unit
        Whose outcome it is.
    value
        The true reward that stands for it, such as 0 for no purchase. It is an error under a local
        mechanism, where every device must report.
    after
        In place of a unit, close all that have waited so long, such as 7d or 12h.
    """
    if unit is not None and after is None:
        _open(store).close(unit, value)
    elif after is not None and unit is None:
        print(f"Units closed: {_open(store).close_overdue(after, value):,}.")
    else:
        raise InputError("Give either a unit or --after.")


@app.command(sort_key=5)
def status(
    store: Path, /, *, result: Flag = False, output: OutputOptions = OutputOptions()
) -> None:
    """Say how far a trial has come.

    Parameters
    ----------
    store
        The trial's file.
    result
        Show the test of the rows so far, in place of the counts.
    """
    import pandas as pd

    trial = bt.Trial.load(store)
    if result:
        output.show(found := trial.result(), found.notes)
    elif output.plot:
        raise InputError("--plot needs --result.")
    elif output.format == "text":
        print(_describe(trial))
    elif output.format == "json":
        print(json.dumps(trial.status._asdict()))
    else:
        print_table(pd.DataFrame([trial.status]), "csv")


@app.command(sort_key=6)
def export(store: Path, /, *, units: Flag = False, format: Literal["csv", "json"] = "csv") -> None:
    """Print the rows that may be analysed.

    Parameters
    ----------
    store
        The trial's file.
    units
        List everyone enrolled, also those who are waiting. That table is not for testing.
    format
        How to write the table.
    """
    from bandittest.core.page import printable

    trial = bt.Trial.load(store)
    print_table(trial.units if units else trial.log, format)
    if not units:
        flags = [
            f"--{name} {quote(str(value))}" for name, value in trial.options.items() if value != []
        ]
        call = printable(" ".join([quote(trial.formula), *flags]))
        print(f"note: Test this log with the trial's design and {call}", file=sys.stderr)


def _open(store: Path) -> Trial[Any]:
    """Open a trial whose steps are kept, as those of a saved file would not be."""
    trial = bt.Trial.load(store)
    if trial.store is None:
        raise InputError(f"{store} is a saved file, not a store. Carry it on from Python.")
    return trial


def _describe(trial: Trial[Any]) -> str:
    from bandittest.core.page import printable

    (enrolled, waiting, analysed, done), n = trial.status, trial.design.n
    arms = f"{', '.join(map(str, trial.arms[1:]))} against {trial.arms[0]}"
    return (
        f"Trial of {printable(arms)}: {'done' if done else 'running'}\n"
        f"Enrolled: {enrolled:,}{f' of {n:,}' if n else ''}\n"
        f"Waiting for a report: {waiting:,}\n"
        f"Analysed: {analysed:,}"
    )
