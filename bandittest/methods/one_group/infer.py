"""Check a log of one group against what was stated, and estimate its mean or its model."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bandittest.checks.forms import raw_reports, true_rows
from bandittest.checks.rewards import possible_rewards
from bandittest.checks.running import final_outcomes
from bandittest.checks.unnamed import unnamed_in_one_group
from bandittest.core.types import Ints
from bandittest.data.log import Log
from bandittest.design.case import Case, Remarks
from bandittest.design.options import Design
from bandittest.design.stopping import stopping_rule
from bandittest.errors import DesignError
from bandittest.methods.one_group.base import Estimates
from bandittest.methods.one_group.mean import estimate_mean
from bandittest.methods.one_group.model import Link, estimate_model


class Estimation(NamedTuple):
    """The groups that could be estimated, and their estimates; without a `link`, of the mean."""

    case: Case
    link: Link | None
    parts: list[Estimates]


def infer_groups(design: Design, log: Log, link: Link | None, numbers: Ints) -> Estimation:
    """Estimate each experiment of a log with one arm; `numbers` are theirs in the remarks."""
    scale = design.scale(_is_binary(design, log))
    if link is None and log.covariates:
        link = "logit" if scale.binary else "identity"
    if link and design.looks:
        raise DesignError(
            "A model is fitted once, at a fixed size. At any look, by= gives each group's mean."
        )
    if link == "logit" and not scale.bounded:
        raise DesignError(
            f"link='logit' needs answers that are yes or no, or bounds=, and {log.names.reward!r} "
            "has neither. Give event= or bounds=, or use link='identity'."
        )
    stopping = stopping_rule(design.stated_looks, design.n, design.alpha, 2)
    settings = Remarks(), None, 0, np.random.default_rng(0)  # no rule is re-run
    source, log = log.source, replace(log, source=None)  # a result must not keep the table alive
    case = Case(design, design.hypothesis(scale), stopping, log, numbers, *settings)
    true_rows(case, "An interval that allows for skewness")
    for check in (raw_reports, possible_rewards, final_outcomes):
        check(case)
    if source:
        unnamed_in_one_group(source, case)
    parts = []
    for place in case.sound.tolist() if link else ():
        with case.refusing(place):
            parts.append(estimate_model(case.log.select(np.array([place])), scale, link))  # type: ignore[arg-type]
    case = case.select(case.sound)
    if not link and len(case.numbers):
        parts = [estimate_mean(case)]
    return Estimation(case, link, parts)


def _is_binary(design: Design, log: Log) -> bool:
    """Tell whether all groups' answers are yes or no. Zeros alone could be anything's zeros."""
    low, high = design.bounds or (0, 1)
    stated = design.bounds or log.names.form == "counts" or log.names.event is not None
    return bool(((log.reward == low) | (log.reward == high)).all() and (stated or log.reward.any()))
