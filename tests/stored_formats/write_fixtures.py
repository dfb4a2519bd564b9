"""Write the stored files of a release, and the values that the same release computes from them.

Copy this directory into a checkout of commit c6376d3, and run there:

    python -m tests.stored_formats.write_fixtures OUTPUT_DIRECTORY

Committed fixtures are never regenerated: they stand for the files that users hold.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import bandittest as bt
from tests.stored_formats import scenarios


def write_trial(trial, name, output_directory, mode=None):
    trial.save(output_directory / f"trial_{name}.json")
    shutil.copyfile(trial.store, output_directory / f"trial_{name}.db")
    return {
        "status": list(trial.status),
        "units": scenarios.convert_table(trial.units),
        "log": scenarios.convert_table(trial.log),
        "continued": mode and scenarios.finish_trial(trial, mode),
    }


def write_trials(output_directory, scratch_directory):
    expected = {}
    for name, (design, mode) in scenarios.TRIALS.items():
        arms = ["control", "a", "b"][: 3 if isinstance(design, bt.SequentialTest) else 2]
        trial = design.start(arms, rng=1, store=scratch_directory / f"trial_{name}.db")
        scenarios.advance_trial(trial, mode, range(scenarios.STORED_UNIT_COUNT))
        expected[name] = write_trial(trial, name, output_directory, mode)

    design = bt.SequentialTwoArmTest(mechanism=bt.Laplace(1))
    trial = design.start(rng=1, store=scratch_directory / "stated.db")
    for unit in range(4):
        trial.assign(unit)
    trial.observe(1.7, 0)
    trial.close(1, value=0)
    trial.close(2)
    expected["stated"] = write_trial(trial, "stated", output_directory)

    trial = design.start(rng=1, store=scratch_directory / "halted.db")
    while "halted" not in repr(trial):
        trial.assign(unit := trial.status.enrolled)
        trial.observe(unit % 2, unit)
    expected["halted"] = write_trial(trial, "halted", output_directory)
    return expected


def write_searches(output_directory, scratch_directory):
    expected = {}
    for name, options in scenarios.SEARCHES.items():
        path = scratch_directory / f"search_{name}.db"
        search = bt.start_best_arm(list(scenarios.SEARCH_MEANS), **options, rng=1, store=path)
        search.observe("low", 0, key="first call")
        scenarios.advance_search(search, 12 if name == "dp-se" else 14)
        assert not search.done
        shutil.copyfile(path, output_directory / path.name)
        expected[name] = {
            "requests": search.requests(),
            "pulls": search.result().pulls,
            "continued": scenarios.finish_search(search),
        }
    return expected


def main(output_directory):
    with tempfile.TemporaryDirectory() as scratch_directory:
        expected = {
            "trials": write_trials(output_directory, Path(scratch_directory)),
            "searches": write_searches(output_directory, Path(scratch_directory)),
        }
    (output_directory / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
