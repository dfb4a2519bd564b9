"""The descriptions of options that several calls share, so that each call's help is complete."""

import inspect
import re
import textwrap
from collections.abc import Callable, Mapping
from functools import partial

PLACEHOLDER = re.compile(r"(?m)^( *)<([\w, ]+)>$")
PARTS = {
    "design": """\
margin : float, optional
    The effect under the null, on the scale of the measure. By default it is no effect.
alternative : {"two-sided", "less", "greater"}, optional
    "two-sided" by default, or "less" with `total`.
alpha : float, default 0.05
    The probability of rejecting a true null, over all looks together.
assignment : {"adaptive", "randomized"} or Policy, default "adaptive"
    "adaptive" states nothing, "randomized" that the probabilities were fixed, and a rule that it
    made the log.
looks : "any", int, list of float or Looks, optional
    When the trial is looked at: after any row, at so many equally spaced looks, or at these
    fractions of `n`. Unstated, it is "any" for the default and the betting test, and else once.
n : int, optional
    The planned number of rows, all arms together; with looks and `cluster`, of clusters. With any
    looks, a test is nearly as sharp at `n` as one of fixed size, and may run past it.
method : {"welch", "score", "exact", "regression", "betting", "anytime"}, optional
    Pins a test. The first four are the textbook's, for a randomized trial of fixed size.
measure : {"difference", "lift", "ratio", "odds-ratio"}, default "difference"
    What is estimated, treatment against control. The lift is the ratio less 1.
shares : list or dict of float, optional
    The intended split, control first or by arm. A log that clearly misses it is refused.
missing : {"bound", "ignore"}, default "bound"
    Where the arms lose unequal shares of their outcomes, "bound" widens the interval to cover
    whoever may be missing. "ignore" states that outcomes are missing at random.
mechanism : Laplace, Gaussian, RandomizedResponse or Curator, optional
    How the rewards were privatised. With a `Curator`, the data are its releases.
bounds : (float, float), optional
    The least and the greatest possible reward. Rewards that are all 0 or 1 need none.
total : float, optional
    The sum of the two true means, which selects the strategic test.
sigma : float, optional
    The standard deviation of a debiased report, for the strategic test; else estimated.""",
    "adjust": """\
adjust : {"holm", "bonferroni", "fdr_bh", "fdr_by", "dunnett", "none"}, default "holm"
    The adjustment of an experiment's p-values, over its arms, outcomes and segments, and with `by`
    of the overall tests across experiments. Dunnett's is for a randomized trial with one look.""",
    "by": """\
by : str or list of str, optional
    The columns that tell experiments apart. One that fails does not stop the rest.""",
    "log": """\
formula : str
    Such as ``"reward ~ arm"``, ``"reward ~ arm + age"``, ``"reward ~ arm | batch"``,
    ``"successes / trials ~ arm"``, ``"ratio(spend, visits) ~ arm"``,
    ``"stats(mean, sd, n) ~ arm"``, ``"retained + cap(spend, 0.999) ~ arm"`` or
    ``"reward ~ arm * segment"``.
data : DataFrame, dict or path
    A pandas or polars frame, a dict of columns, a file, or a folder, glob or list of files.
    A table of DuckDB, Ibis, Dask or pyarrow is aggregated where it is: see docs/large-logs.md.
control : optional
    The control's label, if the data do not mark it.
event : optional
    The outcome that counts as 1, if outcomes are words.
time : str or False, optional
    The column that puts the rows in order of arrival; False if one that looks like it is not.
propensity : str, dict or False, optional
    The column with the probability that each row had of the arm that it got, or each arm's
    column; False if one that looks like it is not.
cluster : str or False, optional
    The column of groups within which rows are correlated, such as users with several visits;
    False if one that looks like it is not.
cumulative : bool, optional
    Whether counts or summaries are running totals over `time`. Unstated, they must not look so.
looked : list of int, optional
    The rows at earlier looks, if they were not as planned.
arms : list, optional
    The arms to keep; rows of any other are passed over.
sheet : str or list of str, optional
    The sheets of a workbook to read.
na_values : list or dict, optional
    Further values that mean "missing", in all the columns in use or by column.
dayfirst : bool, optional
    Whether 01/02/2024 is in February. Unstated, the column must show it.
runs : int, default 10,000
    How often a declared assignment rule is re-run.
rng : int or Generator, optional
    The seed of those re-runs.""",
}


def with_options_of[T](source: object) -> Callable[[T], T]:
    """Return a decorator that fills in lines such as ``<sd, rng>`` from another's docstring."""
    return partial(_fill_in, _entries(inspect.cleandoc(source.__doc__ or "")))


def with_shared_options[T](documented: T) -> T:
    """Fill in each line that names one of `PARTS`, as ``<design>`` does, or options in them."""
    return _fill_in(_entries("\n".join(PARTS.values())) | PARTS, documented)


def _entries(text: str) -> dict[str, str]:
    """Return each parameter's line and description, by its name."""
    return {found[1]: found[0] for found in re.finditer(r"(?m)^(\w+) :.*(?:\n .+)+", text)}


def _fill_in[T](entries: Mapping[str, str], documented: T) -> T:
    def described(line: re.Match[str]) -> str:
        return textwrap.indent("\n".join(entries[name] for name in line[2].split(", ")), line[1])

    documented.__doc__ = PLACEHOLDER.sub(described, documented.__doc__ or "")
    return documented
