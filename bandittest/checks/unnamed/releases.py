"""Whether the table is a curator's release, which the call did not declare."""

from bandittest.data.curator.settings import SETTINGS, has_settings
from bandittest.data.table import listing
from bandittest.data.unnamed import Source
from bandittest.design.case import Case


def check_undeclared_release(case: Case, source: Source) -> None:
    """Refuse noisy sums that would be analyzed as exact ones."""
    case.refuse(
        has_settings(source.unnamed),
        f"The columns {listing(SETTINGS)} show that these are a curator's noisy sums. Test them "
        "with mechanism=bt.Curator(...) (--mechanism curator) and the settings in those columns. "
        "If they are not, rename one of the columns.",
    )
