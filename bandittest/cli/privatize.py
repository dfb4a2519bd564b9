"""``bandittest privatize``: replace raw rewards with private reports, or with noisy sums."""

import os
import re
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

import bandittest as bt
from bandittest.cli.design import Several
from bandittest.cli.mechanisms import PrivacyOptions
from bandittest.core.files import write_whole
from bandittest.errors import DataError, InputError

if TYPE_CHECKING:
    from bandittest.api.curator import Curator
    from bandittest.core.types import Floats
    from bandittest.data.files.whole import WholeFile

_PLACE = re.compile(r".* in ((line|row|record) \d+), ", re.DOTALL)

_SEEDED = "--rng lets anyone replay the noise and remove it. Do not release this file."

Flag = Annotated[bool, Parameter(negative="")]


@Parameter(name="*", group="A curator's sums")
@dataclass(frozen=True, kw_only=True)
class SumOptions:
    """How a curator groups the rows.

    Parameters
    ----------
    arm
        The column of arms.
    batch
        The column of batches, each of which is released once.
    by
        A column that tells experiments apart; repeat it for several.
    previous
        The earlier releases of a growing log, to which only new batches are added.
    na_values
        Further rewards that mean "missing".
    """

    arm: str | None = None
    batch: str | None = None
    by: Annotated[list[str] | None, Parameter(negative=())] = None
    previous: Path | None = None
    na_values: Annotated[tuple[str, ...] | None, Several] = None


def privatize(
    file: Annotated[Path, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    column: str,
    output: Path,
    privacy: PrivacyOptions = PrivacyOptions(),
    event: str | None = None,
    sheet: str | None = None,
    keep_blanks: Flag = False,
    fill_blanks: float | None = None,
    no_cluster: Flag = False,
    sums: SumOptions = SumOptions(),
    overwrite: Flag = False,
    rng: int | None = None,
) -> None:
    """Copy a file, with one column's rewards replaced by private reports.

    With --mechanism curator, write noisy sums by arm and batch instead.

    Parameters
    ----------
    file
        The raw log, or - for standard input. It is never changed.
    column
        The column of rewards. No other column is protected.
    output
        The file to write: CSV, or Parquet if the input is Parquet.
    event
        The outcome that counts as 1, in a column of words.
    sheet
        The sheet to copy, if several in a workbook have the column.
    keep_blanks
        Leave a blank reward blank, which shows that the person has none.
    fill_blanks
        Privatise a blank reward as if it were this number; the same as --fill.
    no_cluster
        Every row is a different person, even if an identifier repeats.
    overwrite
        Replace the output if it exists.
    rng
        A seed, for simulation only: the noise can then be replayed and removed.
    """
    import numpy as np

    from bandittest.checks.repeated_people import check_one_row_per_person
    from bandittest.data.other_columns import collect_other_columns
    from bandittest.data.table import listing

    fill_blanks = privacy.fill if fill_blanks is None else fill_blanks
    mechanism = replace(privacy, fill=None).build()
    if mechanism is None:
        raise InputError("privatize needs --mechanism and --epsilon.")
    file, output = file.expanduser(), output.expanduser()
    if isinstance(mechanism, bt.Curator):
        if keep_blanks:
            raise InputError("A curator's sums never show who is blank. Drop --keep-blanks.")
        curator = replace(mechanism, fill=fill_blanks)
        reading = {"event": event, "sheet": sheet, "cluster": False if no_cluster else None}
        _release(curator, file, column, output, sums, overwrite, **reading, rng=rng)
        return
    if sums != SumOptions():
        raise InputError(
            "--arm, --batch, --by, --previous and --na-values need --mechanism curator."
        )
    _check_output(file, output, overwrite)
    mechanism.check_event(event)
    raw = _read(file, column, event, sheet)
    if output.suffix.lower() == ".parquet" and not raw.parquet:
        raise InputError("The input is not Parquet, so the name of --output must end in .csv.")
    if not no_cluster:
        unnamed = collect_other_columns(raw.cells, [column], len(raw.values))
        check_one_row_per_person(unnamed, raw.where)
    reports = _settle_blanks(raw, column, keep_blanks, fill_blanks)
    mechanism.check_domain(reports, lambda i: f"The reward in column {column!r}, {raw.where(i)},")
    present = ~np.isnan(reports)
    reports[present] = mechanism.privatize(reports[present], rng)
    content = _copy(raw, reports, output)
    _check_output(file, output, overwrite)  # again, as drawing the noise can take minutes
    write_whole(output, content)

    print(f"Wrote {present.sum():,} reports in column {column!r} of {output}: {mechanism}.")
    others = [name for i, name in enumerate(raw.names) if i != raw.position]
    _warn(
        f"The order of the rows and the other columns are not protected: {listing(others)}."
        if others
        else "The order of the rows is not protected."
    )
    if blanks := (~present).sum():
        _warn(f"{blanks:,} blank rewards stay blank, so who has no reward is not protected.")
    if rng is not None:
        _warn(_SEEDED)


def _release(
    curator: Curator,
    file: Path,
    column: str,
    output: Path,
    options: SumOptions,
    overwrite: bool,
    **reading: Any,
) -> None:
    """Write a curator's sums. Nothing that is printed depends on a reward."""
    from bandittest.results.export import to_csv

    if options.arm is None:
        raise InputError("--mechanism curator needs --arm, the column of arms.")
    previous = options.previous and options.previous.expanduser()
    # The output repeats the earlier releases, so replacing their file loses nothing.
    overwrite |= bool(previous and previous.resolve() == output.resolve())
    _check_output(file, output, overwrite)
    groups = " | ".join(f"`{name}`" for name in (options.arm, options.batch) if name)
    reading |= {"by": options.by, "na_values": options.na_values}
    sums = curator.release(f"`{column}` ~ {groups}", file, previous, **reading)
    _check_output(file, output, overwrite)
    parquet = output.suffix.lower() == ".parquet"
    write_whole(output, sums.to_parquet() if parquet else to_csv(sums).encode())
    print(f"Wrote {len(sums):,} sums of {sums['rows'].sum():,} people to {output}: {curator}.")
    _warn("The labels and the numbers of rows are not protected.")
    if reading["rng"] is not None:
        _warn(_SEEDED)


def _copy(raw: WholeFile, reports: Floats, output: Path) -> bytes:
    """Return the output, in which no report's value affects how another is written."""
    import pandas as pd

    from bandittest.data.files.arrow import with_column
    from bandittest.results.export import to_csv

    if output.suffix.lower() == ".parquet":
        return with_column(raw.cells, raw.position, reports)
    frame = raw.to_frame()
    numbers = [
        int(report) if report.is_integer() and abs(report) < 2**53 else report
        for report in reports.tolist()
    ]
    frame.isetitem(raw.position, pd.Series(numbers, dtype=object).array)
    # JSON can hold half of a surrogate pair, which UTF-8 cannot.
    return to_csv(frame).encode(errors="backslashreplace")


def _warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)


def _check_output(file: Path, output: Path, overwrite: bool) -> None:
    if output.exists():
        source = os.fstat(0) if str(file) == "-" else file.stat()
        if os.path.samestat(source, output.stat()):
            raise InputError("--output is the input file, which is never overwritten.")
    if os.path.lexists(output) and not overwrite:
        raise InputError(
            f"{output} exists. Give another --output, or --overwrite. If both files are released,"
            " each person's epsilon doubles."
        )
    if output.suffix.lower() not in (".csv", ".parquet"):
        raise InputError("The name of --output must end in .csv or .parquet.")
    if not output.parent.is_dir():
        raise InputError(f"There is no folder {output.parent} for --output.")


def _read(file: Path, column: str, event: str | None, sheet: str | None) -> WholeFile:
    from bandittest.data.files.discreet import discreet
    from bandittest.data.files.whole import read_whole_file

    try:
        return read_whole_file(file, column, event=event, sheet=sheet)
    except DataError as error:
        message, opening = str(error), discreet(error)
    if opening:
        raise DataError(opening.replace("sheet=", "--sheet"))
    if message.startswith("event="):
        raise DataError(
            f"No row of column {column!r} has --event {event!r}. Check its spelling; if nobody had"
            " the event, write the column as 0 and leave out --event."
        )
    place = f" at {found[1]}" if (found := _PLACE.match(message)) else ""
    raise DataError(
        f"Column {column!r} cannot be read as rewards{place}; cells are not shown, as they are"
        " private. It must hold finite numbers in one notation without thousands marks, or yes"
        " and no, or outcomes of which --event names one."
    )


def _settle_blanks(raw: WholeFile, column: str, keep: bool, fill: float | None) -> Floats:
    """Return a copy of the rewards. A blank can itself be the secret, so there is no default."""
    import numpy as np

    from bandittest.core import checks

    blank = np.isnan(raw.values)
    if fill is not None:
        if keep:
            raise InputError("Give --keep-blanks or --fill-blanks, not both.")
        if raw.fragile.any():
            raise DataError(
                f"Column {column!r} is all that {raw.where(int(raw.fragile.argmax()))} holds. A"
                " blank there would drop the row, which --fill-blanks cannot hide. Add a column"
                " that is filled for every person, such as a row number."
            )
        return np.where(blank, checks.real("--fill-blanks", fill), raw.values)
    if blank.any() and not keep:
        raise DataError(
            f"Column {column!r} is blank in {blank.sum():,} of {blank.size:,} rows, first at"
            f" {raw.where(int(blank.argmax()))}. Give --fill-blanks 0 if a blank means 0, or"
            " --keep-blanks if it is no secret who has no reward."
        )
    return raw.values.copy()
