"""``bandittest estimate``."""

from typing import Annotated, Literal

from cyclopts import Parameter

import bandittest as bt
from bandittest.cli.design import Several
from bandittest.cli.mechanisms import PrivacyOptions
from bandittest.cli.output import OutputOptions


def estimate(
    file: Annotated[str, Parameter(allow_leading_hyphen=True)],
    formula: str,
    /,
    *,
    link: Literal["logit", "identity"] | None = None,
    alpha: float = 0.05,
    looks: Literal["any"] | None = None,
    n: int | None = None,
    by: Annotated[list[str] | None, Parameter(negative=())] = None,
    cluster: str | None = None,
    event: str | None = None,
    cumulative: bool | None = None,
    time: str | None = None,
    dayfirst: bool | None = None,
    sheet: Annotated[tuple[str, ...] | None, Several] = None,
    na_values: Annotated[tuple[str, ...] | None, Several] = None,
    privacy: PrivacyOptions = PrivacyOptions(),
    output: OutputOptions = OutputOptions(),
) -> None:
    """Estimate a true mean or prevalence, or how it follows covariates.

    Parameters
    ----------
    file
        The answers: a file, a folder or a glob, or - for standard input.
    formula
        Such as "y ~ 1", "yes / asked ~ 1" or "y ~ age + region".
    link
        A logistic or a linear model; with covariates, logistic for yes-or-no reports.
    alpha
        The probability that an interval misses.
    looks
        Lets a mean be looked at after every row.
    n
        With --looks, the planned rows of a group, or its clusters.
    by
        A column that tells groups apart; repeat it for several.
    cluster
        The column of groups within which rows are correlated.
    event
        The answer that counts as 1, if answers are words.
    cumulative
        Whether counts are running totals over --time.
    time
        The column that puts running totals in order.
    dayfirst
        Whether 01/02/2024 is in February.
    sheet
        The sheets of a workbook to read.
    na_values
        Further values that mean "missing".
    """
    result = bt.estimate(
        formula,
        file,
        mechanism=privacy.build(),
        bounds=privacy.bounds,
        link=link,
        alpha=alpha,
        looks=looks,
        n=n,
        by=by,
        cluster=cluster,
        event=event,
        cumulative=cumulative,
        time=time,
        dayfirst=dayfirst,
        sheet=sheet,
        na_values=na_values,
    )
    output.show(result, result.notes)
