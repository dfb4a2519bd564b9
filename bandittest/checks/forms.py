"""Whether an analysis can take its outcome in the form that the formula gives it."""

from bandittest.design.case import Case


def raw_reports(case: Case) -> None:
    """Refuse what a mechanism or a rule cannot be applied to."""
    design, names = case.design, case.reported.names
    case.refuse(
        bool(design.mechanism) and names.form == "arithmetic",
        f"{names.reward} is computed from privatised reports, whose noise mechanism= then no "
        "longer describes. Put the column of reports alone on the left.",
    )
    if design.mechanism:
        true_rows(case, "Checking reports against mechanism=")
    elif design.rule and not design.is_randomized:
        true_rows(case, "Following the assignment rule")


def true_rows(case: Case, purpose: str = "This test") -> None:
    """Refuse summaries, unless they are of yes and no, and so tell every reward."""
    log, ends = case.reported, case.design.bounds or (0, 1)
    if log.names.form == "stats":
        case.refuse(
            log.rows.total((log.reward != ends[0]) & (log.reward != ends[1])) > 0,
            f"{purpose} needs the rewards themselves, which stats() does not give. Give a row "
            "for each person.",
        )
