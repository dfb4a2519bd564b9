"""Columns that the call did not name, but that show its answer to be wrong.

Each check screens a sample of the rows, and reads them all only on suspicion. A column that the
arm may have changed is no evidence of anything, so only these three kinds are looked at.
"""

from bandittest.checks.unnamed.dates import no_hidden_drift
from bandittest.checks.unnamed.identifiers import no_repeated_respondents, no_repeated_units
from bandittest.checks.unnamed.lines import independent_trials
from bandittest.checks.unnamed.probabilities import no_hidden_context
from bandittest.checks.unnamed.releases import check_undeclared_release
from bandittest.checks.unnamed.totals import no_running_totals
from bandittest.checks.unnamed.view import Views
from bandittest.data.unnamed import Source
from bandittest.design.case import Case

_BY_OPTION = {
    "cluster": no_repeated_units,
    "propensity": no_hidden_context,
    "time": no_hidden_drift,
}


def unnamed_columns(source: Source, case: Case) -> None:
    """Refuse experiments that need cumulative=, cluster=, propensity= or time= and lack it."""
    views, names = Views(source, case.log), case.log.names
    unstated = [o for o in _BY_OPTION if o not in source.dismissed and not getattr(names, o)]
    check_undeclared_release(case, source)
    if "cumulative" not in source.dismissed:
        no_running_totals(case, views)
    if "cluster" in unstated and source.ratio:
        independent_trials(case, views, source.ratio)
    if unstated and source.has_unnamed:
        for option in unstated:
            _BY_OPTION[option](case, views)


def unnamed_in_one_group(source: Source, case: Case) -> None:
    """Refuse estimates that need cumulative= or cluster= and lack it."""
    views = Views(source, case.log)
    check_undeclared_release(case, source)
    if "cumulative" not in source.dismissed:
        no_running_totals(case, views)
    if "cluster" not in source.dismissed and not case.log.names.cluster and source.has_unnamed:
        no_repeated_respondents(case, views)
