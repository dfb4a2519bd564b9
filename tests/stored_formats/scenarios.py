"""Simulated trials and searches, and the deterministic steps that continue their stored files."""

import json
import math
import zlib

import numpy as np

import bandittest as bt

TwoArmTest = bt.SequentialTwoArmTest
STORED_UNIT_COUNT, FINAL_UNIT_COUNT, REPORT_DELAY = 45, 120, 3
# At this epsilon the integer noise of a binary curator is 0, so its releases are reproducible.
NEGLIGIBLE_NOISE = 1e6

# Each value is the design and its enrollment mode.
TRIALS = {
    "default": (TwoArmTest(), "turns"),
    "rule": (
        bt.SequentialTest(assignment=bt.Thompson(uniform=0.3, batch_size=7), looks="any"),
        "units",
    ),
    "responsible": (
        TwoArmTest(assignment=bt.ResponsibleBandit((0.4, 0.5), 0.5, 120), looks="any", n=120),
        "units",
    ),
    "blocks": (TwoArmTest(assignment=bt.Blocks((2, 4)), looks=3, n=120), "strata"),
    "laplace": (TwoArmTest(mechanism=bt.Laplace(2), n=120), "units"),
    "gaussian": (TwoArmTest(mechanism=bt.Gaussian(2, 0.01), method="betting"), "turns"),
    "response": (TwoArmTest(mechanism=bt.RandomizedResponse(2), n=120), "units"),
    "survey": (TwoArmTest(mechanism=bt.RandomizedResponse.crosswise(0.2), n=120), "units"),
    "curator": (
        TwoArmTest(
            mechanism=bt.Curator(NEGLIGIBLE_NOISE, binary=True),
            assignment=bt.Thompson(uniform=0.5, batch_size=30),
            n=120,
        ),
        "units",
    ),
    "curator_amounts": (
        TwoArmTest(
            mechanism=bt.Curator(NEGLIGIBLE_NOISE, (0, 2), fill=1),
            assignment="randomized",
            looks=4,
            n=120,
        ),
        "turns",
    ),
    "strategy": (TwoArmTest(total=1, margin=0.4, n=120), "units"),
}
SEARCHES = {
    "mixture": {"epsilon": 1},
    "tolerance": {"epsilon": 1, "tolerance": 0.1},
    "adap-tt": {"epsilon": 1, "algorithm": "adap-tt"},
    "dp-se": {"epsilon": 1, "algorithm": "dp-se"},
    "ttucb": {"epsilon": math.inf, "algorithm": "ttucb"},
}
SEARCH_MEANS = {"low": 0.1, "middle": 0.3, "high": 0.9}


def simulate_report(trial, unit, arm):
    rng, mechanism = np.random.default_rng(unit), trial.design.mechanism
    reward = float(rng.random() < 0.4 + 0.1 * trial.arms.index(arm))
    is_local = mechanism is not None and not isinstance(mechanism, bt.Curator)
    return mechanism.privatize(reward, rng) if is_local else reward


def advance_trial(trial, mode, units):
    """Enroll `units`, report each after `REPORT_DELAY` enrollments, and return their arms."""
    arms = []
    for unit in units:
        if mode == "turns" and not trial.done:
            arms.append(trial.next_arm())
            trial.observe(simulate_report(trial, unit, arms[-1]))
        elif not trial.done:
            arms.append(trial.assign(unit, f"site {unit % 2}" if mode == "strata" else None))
            if (earlier := unit - REPORT_DELAY) >= 0:
                trial.observe(simulate_report(trial, earlier, trial.assign(earlier)), earlier)
    return arms


def finish_trial(trial, mode):
    """Continue a stored trial, and return its arms, status and result as JSON values."""
    arms = advance_trial(trial, mode, range(STORED_UNIT_COUNT, FINAL_UNIT_COUNT))
    if mode != "turns":
        for unit in range(trial.status.enrolled - REPORT_DELAY, trial.status.enrolled):
            trial.observe(simulate_report(trial, unit, trial.assign(unit)), unit)
    result = trial.result().tidy()[["estimate", "low", "high", "pvalue", "method"]]
    return {"arms": arms, "status": list(trial.status), "result": convert_table(result)}


def advance_search(search, call_count):
    """Supply half of each request, for at most `call_count` calls, and return the requests."""
    history = []
    while not search.done and len(history) < call_count:
        history.append(search.requests())
        arm, size = next(iter(history[-1].items()))
        rng = np.random.default_rng([search.result().pulls, size])
        search.observe(arm, rng.random(size // 2 + 1) < SEARCH_MEANS[arm])
    return history


def finish_search(search):
    """Continue a stored search, and return a checksum of its requests and its result."""
    checksum = zlib.crc32(json.dumps(advance_search(search, math.inf)).encode())
    result = search.result()
    return {
        "requests_crc32": checksum,
        "best": result.best,
        "arm_pulls": list(result.arm_pulls),
        "estimates": list(result.estimates),
    }


def convert_table(table):
    """Return the columns of a DataFrame as lists of JSON values."""
    split = json.loads(table.to_json(orient="split", date_format="iso", date_unit="us"))
    return {name: [row[i] for row in split["data"]] for i, name in enumerate(split["columns"])}
