"""The JSON file in which a live trial is saved; docs/live-trials.md describes it."""

import hashlib
import json
from typing import Any, NamedTuple

import numpy as np

from bandittest.api.trials import records
from bandittest.api.trials.conduct import Conduct
from bandittest.api.trials.curated import conduct_of
from bandittest.api.trials.ledger import InMemory, Tally
from bandittest.api.trials.rows import Row
from bandittest.errors import DataError

FORMAT, VERSION = "bandittest trial", 2
UNPAIRED = (
    "{name} has {arms:,} arms for {reports:,} reports, because the trial went on after half a "
    "step, and they cannot be paired. Restore it from an earlier copy."
)


class State(NamedTuple):
    """All that a trial cannot work out again."""

    conduct: Conduct
    tally: Tally
    rows: list[Row]

    @property
    def can_release(self) -> bool:
        """Whether this is a curator's trial that has batches left to release."""
        return self.conduct.has_raw_rewards and not self.tally.done


class _UnpairedError(Exception):
    """A version 1 file with these numbers of arms and of reports."""


def encode_state(state: State) -> bytes:
    """Return the content of a saved file."""
    conduct, tally, rows = state
    names = ("arm", "report") if tally.style == "turns" else Row._fields[1:]
    trial = {
        "design": records.to_record(conduct.design),
        "arms": conduct.arms,
        # JSON tools round numbers of 128 bits, so the generator's state is kept as text.
        "tally": tally._asdict() | {"rng": json.dumps(tally.rng)},
        "rows": {name: [getattr(row, name) for row in rows] for name in names},
    }
    document = {"format": FORMAT, "version": VERSION, "sha256": _digest(trial), "trial": trial}
    return json.dumps(document).encode()


def decode_state(content: bytes, name: str) -> State:
    """Return the trial in the content of the file `name`, or raise `DataError`."""
    damaged = DataError(f"{name} is damaged, or is not a saved trial. Restore it from a copy.")
    try:
        document = json.loads(content)
        newer = document["format"] == FORMAT and document["version"] > VERSION
        if not newer and document["sha256"] == _digest(document["trial"]):
            return (_version_1 if document["version"] == 1 else _version_2)(document["trial"])
    except (ValueError, LookupError, TypeError, RecursionError) as cause:
        raise damaged from cause
    except _UnpairedError as error:
        arms, reports = error.args
        raise DataError(UNPAIRED.format(name=name, arms=arms, reports=reports)) from None
    if newer:
        raise DataError(
            f"{name} has format version {document['version']}, and this release reads up to "
            f"{VERSION}. Upgrade bandittest."
        )
    raise damaged


def _version_2(trial: dict[str, Any]) -> State:
    conduct, columns = (
        conduct_of(records.from_record(trial["design"]), trial["arms"]),
        trial["rows"],
    )
    tally = Tally(**trial["tally"] | {"rng": json.loads(trial["tally"]["rng"])})
    if tally.style == "turns":
        return State(conduct, tally, conduct.replay(columns["arm"], columns["report"]))
    columns |= {"number": range(tally.enrolled), "chances": map(tuple, columns["chances"])}
    return State(
        conduct, tally, list(map(Row, *(columns[name] for name in Row._fields), strict=True))
    )


def _version_1(trial: dict[str, Any]) -> State:
    """Read a two-arm trial taken in turns, whose file does not say whether it is done."""
    design = trial["design"] | {"kind": "SequentialTwoArmTest"}
    if design["assignment"] == "adaptive" and design["total"] is None:
        design["method"] = "betting"  # the default test of that format
    if design["mechanism"] and design["mechanism"]["kind"] == "laplace":
        design["mechanism"] = design["mechanism"] | {"fold": False}  # it folded no reports
    conduct, rng = conduct_of(records.from_record(design), trial["arms"]), json.loads(trial["rng"])
    arms, reports, waiting = trial["arm"], trial["reports"], trial["waiting"]
    count = len(reports)
    if len(arms) != count and not (
        arms[count:] == [waiting] and _drawn_in_turn(conduct, rng, arms, reports)
    ):
        raise _UnpairedError(len(arms), count)
    spare = [] if waiting is None else [waiting]
    rows = conduct.replay(arms[:count] + spare, reports + [None] * len(spare))
    progress = conduct.recall(
        Tally(rng, {}, "turns" if rows else None, len(rows), count, count), rows
    )
    tally = InMemory(progress, rows).read(
        lambda book: conduct.plan("turns").review(book, progress.tally, progress.monitor)
    )
    return State(conduct, tally, rows)


def _drawn_in_turn(conduct: Conduct, rng: Any, arms: list[int], reports: list[float]) -> bool:
    """Tell whether a version 1 file was saved straight after Ctrl-C cut a step in two.

    Had the trial gone on, the spare arm would lie further back and shift all later ones. Each arm
    took one draw, so winding the generator back and drawing them again tells the two apart.
    """
    bits = np.random.PCG64()
    bits.state = rng
    generator = np.random.Generator(bits.advance(2**128 - len(arms)))
    assigner, scale = conduct.begin(Tally(rng, {})).assigner, conduct.design.scale(binary=False)
    for arm, report in zip(arms, reports, strict=False):
        if assigner.choose(generator) != arm:
            return False
        assigner.observe(arm, scale.unit(report))
    return assigner.choose(generator) == arms[-1]


def _digest(trial: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(trial, sort_keys=True).encode()).hexdigest()
