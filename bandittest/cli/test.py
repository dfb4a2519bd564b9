"""``bandittest test``."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from bandittest.cli.design import DesignOptions, Several, by_arm
from bandittest.cli.output import OutputOptions
from bandittest.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from bandittest.results.base import Result

Switch = Annotated[bool, Parameter(negative=())]


@Parameter(name="*", group="Columns")
@dataclass(frozen=True, kw_only=True)
class ColumnOptions:
    """How to read the log.

    Parameters
    ----------
    control
        The control's label, if the data do not mark it.
    event
        The outcome that counts as 1, if outcomes are words.
    time
        The column that puts the rows in order of arrival.
    propensity
        The column with the probability that each row had of the arm that it got. Or repeat it as
        ARM=COLUMN, for each arm's own column.
    cluster
        The column of groups within which rows are correlated.
    no_time
        The column that looks like the time of arrival is not.
    no_propensity
        The column that looks like a probability of assignment is not.
    no_cluster
        The column, or the lines of counts, that look like repeated units are not.
    cumulative
        Whether counts or summaries are running totals. Unstated, they must not look so.
    looked
        The rows at earlier looks, if they were not as planned.
    arms
        The arms to keep; rows of any other are passed over.
    sheet
        The sheets of a workbook to read.
    na_values
        Further values that mean "missing". With --no-na-values, a code such as 99 is a real value.
    dayfirst
        Whether 01/02/2024 is in February. Unstated, the column must show it.
    """

    control: str | None = None
    event: str | None = None
    time: str | None = None
    propensity: Annotated[tuple[str, ...], Parameter(negative=())] = ()
    cluster: str | None = None
    no_time: Switch = False
    no_propensity: Switch = False
    no_cluster: Switch = False
    cumulative: bool | None = None
    looked: Annotated[tuple[int, ...] | None, Several] = None
    arms: Annotated[tuple[str, ...] | None, Several] = None
    sheet: Annotated[tuple[str, ...] | None, Several] = None
    na_values: Annotated[tuple[str, ...] | None, Several, Parameter(negative="--no-na-values")] = (
        None
    )
    dayfirst: bool | None = None

    def options(self) -> dict[str, Any]:
        """Return those keywords of `fit` that were given."""
        options = asdict(self) | {"propensity": next(iter(self.propensity), None)}
        if len(self.propensity) > 1:
            options["propensity"] = by_arm("propensity", self.propensity)
        for name in ("time", "propensity", "cluster"):
            if options.pop(f"no_{name}"):
                if options[name] is not None:
                    raise InputError(f"--{name} and --no-{name} contradict each other. Keep one.")
                options[name] = False
        return {name: value for name, value in options.items() if value is not None}


def test(
    file: Annotated[str, Parameter(allow_leading_hyphen=True)],
    formula: str,
    /,
    *,
    by: Annotated[list[str] | None, Parameter(negative=())] = None,
    adjust: Literal["holm", "bonferroni", "fdr_bh", "fdr_by", "dunnett", "none"] = "holm",
    table: Literal[
        "tidy", "overall", "arms", "history", "boundaries", "final", "interaction"
    ] = "tidy",
    runs: int = 10_000,
    rng: int | None = None,
    design: DesignOptions = DesignOptions(),
    columns: ColumnOptions = ColumnOptions(),
    output: OutputOptions = OutputOptions(),
) -> None:
    """Test a logged trial with two or more arms.

    Parameters
    ----------
    file
        The log: a file, a folder or a glob, or - for standard input.
    formula
        Such as "reward ~ arm", "reward ~ arm | batch", "successes / trials ~ arm",
        "retained + spend ~ arm" or "reward ~ arm * segment".
    by
        A column that tells experiments apart; repeat it for several.
    adjust
        The adjustment for testing several arms, outcomes, segments or experiments.
    table
        What json and csv hold: the contrasts, the test that no arm differs, each arm's mean, the
        contrasts at each look, the design's boundaries, the inference after stopping, or the
        test that segments differ.
    runs
        How often a declared assignment rule is re-run.
    rng
        The seed of those re-runs.
    """
    from bandittest.api.compare import compare
    from bandittest.results.experiments import Comparisons
    from bandittest.results.two_arms import TwoArmResult

    if table != "tidy" and output.format == "text":
        raise InputError("--table needs --format json or csv.")
    options = design.options() | columns.options()
    result = compare(formula, file, by=by, adjust=adjust, runs=runs, rng=rng, **options)
    shown: Result
    if isinstance(result, Comparisons):
        if table == "final":
            raise InputError("--table final is for one outcome of one experiment.")
        findings, shown = result.parts, result
    else:
        findings = [result.findings]
        shown = TwoArmResult.of(result.findings) if len(findings[0].log.labels) == 2 else result
    rows = sum(part.log.dropped.sum() + part.log.unassigned.sum() for part in findings)
    dropped = [f"Rows dropped for a missing value: {rows:,}."] if rows else []
    chosen = None if table == "tidy" else _table(table, result, findings[0].design)
    output.show(shown, [*dropped, *result.notes], chosen)


def _table(name: str, result: Any, design: Any) -> pd.DataFrame:
    import pandas as pd

    if name == "interaction" and getattr(result, name, None) is None:
        raise InputError("--table interaction needs segments, as in 'reward ~ arm * segment'.")
    table = design.boundaries if name == "boundaries" else getattr(result, name)
    if table is None:
        raise InputError("The trial has not stopped, so it has no final inference yet.")
    table = table() if callable(table) else table
    return table if isinstance(table, pd.DataFrame) else pd.DataFrame([table])
