"""A column of rewards: numbers, or words that mean yes and no."""

import re
from dataclasses import replace

import numpy as np
from pandas.api.types import infer_dtype

from bandittest.core.types import Floats, Label
from bandittest.data.codes import Coded, encode, lookup, tally
from bandittest.data.labels import read_labels, same_label, strip_code_suffix
from bandittest.data.missing import question_codes
from bandittest.data.numbers import MISSING, mostly_words, parse_numbers, refuse_words
from bandittest.data.table import Table, fold, listing, quote
from bandittest.errors import DataError

_ANSWERS = dict.fromkeys(["1", "true", "t", "yes", "y", "success"], 1.0) | dict.fromkeys(
    ["0", "false", "f", "no", "n", "failure"], 0.0
)


def read_rewards(
    table: Table, name: str, event: Label | None, *, wary: bool = False
) -> tuple[Floats, Label | None]:
    """Return the rewards, NaN where missing, and the outcome that counts as 1 if there is one.

    If `wary`, a number that looks like a code for no answer is refused.
    """
    cells = table.frame[name]
    if cells.dtype.kind in "mMc":
        raise DataError(f"Column {name!r} holds {cells.dtype} values. Convert them to numbers.")
    values, words = parse_numbers(table, name)
    if wary and cells.dtype.kind != "b":
        question_codes(table, name, values, event)
    if event is None and not mostly_words(values, words, table.weights):
        refuse_words(table, name, words)
        return values, True if infer_dtype(cells) == "boolean" else None
    outcomes = read_labels(table, name)
    if event is None:
        rewards, event = _marked(table, name, outcomes)
    else:
        rewards, event = _chosen(name, outcomes, event)
        if not mostly_words(values, words, table.weights) and not words[rewards == 1].any():
            refuse_words(table, name, words)
    return rewards, event


def read_rewards_singly(table: Table, name: str, event: Label | None) -> Floats:
    """Return rewards that each depend on their own cell alone, as a private report must."""
    rewards, _ = read_rewards(replace(table, private=True), name, event)
    if event is None:
        return rewards
    codes, outcomes = encode(table.frame[name])
    return lookup(codes, np.array([_score(outcome, event) for outcome in outcomes]), np.nan)


def _score(outcome: Label, event: Label) -> float:
    """Score one outcome by whether it is the event, whatever else its column holds."""
    text, wanted = (
        fold(label).replace("\0", "").strip(" ").rstrip(".") for label in (outcome, event)
    )
    if text and (same_label(wanted, [text])[0] or _answer(text) == _get_event_answer(wanted)):
        return 1.0
    # Beside an event such as "severe", "none" is an outcome.
    worded = np.isnan(_answer(wanted)) and any(map(str.isalpha, wanted))
    return np.nan if text in (MISSING - {"none"} if worded else MISSING) else 0.0


def _answer(label: Label) -> float:
    """Return 1 for a label such as True, "Yes" or "1_yes", 0 for its opposite, or else NaN."""
    text = fold(strip_code_suffix(label))
    return _ANSWERS.get(re.sub(r"^\d[_ .:=-]+(?=[a-z])|\.0*$", "", text), np.nan)


def _get_event_answer(event: Label) -> float:
    """Return `_answer`, or NaN if `event` is one code of a shared label, which has no synonym."""
    return _answer(event) if strip_code_suffix(event) == event else np.nan


def _marked(table: Table, name: str, outcomes: Coded) -> tuple[Floats, Label]:
    """Score each outcome by what its label says."""
    codes, labels = outcomes
    scores = np.array([_answer(label) for label in labels])
    clear = ~np.isnan(scores)
    unclear = ~clear & np.array([fold(label) not in MISSING for label in labels])
    rows = tally(codes, len(labels), table.weights)
    if rows[unclear].sum() >= rows[clear].sum():
        raise DataError(
            f"Column {name!r} holds text: {listing(labels)}. "
            "Say which outcome counts as 1 with event=."
        )
    table.refuse(
        name,
        lookup(codes, unclear, False),
        "which is neither a yes nor a no. Correct or empty the cell, or name the outcome that "
        "counts as 1 with event=, and all others count as 0.",
    )
    yes = rows * (scores == 1)
    return lookup(codes, scores, np.nan), labels[yes.argmax()] if yes.any() else True


def _chosen(name: str, outcomes: Coded, event: Label) -> tuple[Floats, Label]:
    """Score each outcome by whether it is the event."""
    labels = outcomes.values
    named = np.array(same_label(event, labels), bool)
    answers = np.array([_answer(label) for label in labels])
    answer = _get_event_answer(labels[named.argmax()] if named.any() else event)
    if not named.any() and (np.isnan(answer) or np.isnan(answers).all()):
        raise DataError(
            f"event={quote(event)} is not in column {name!r}, which has {listing(labels)}."
        )
    # Among other words, such as "mild" and "severe", "none" is an outcome.
    other_words = any(
        isinstance(label, str) and np.isnan(said) and fold(label) not in MISSING
        for label, said in zip(labels, answers, strict=True)
    )
    absent = MISSING - {"none"} if other_words else MISSING
    missing = np.array([fold(label) in absent for label in labels], bool) & ~named
    scores = np.where(missing, np.nan, named | (answers == answer))
    return lookup(outcomes.codes, scores, np.nan), labels[named.argmax()] if named.any() else event
