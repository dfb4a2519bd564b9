"""Simulated people whose outcomes come late, and workers that are killed as they enrol them."""

import math
import multiprocessing
import os
import time
from collections import defaultdict

import numpy as np

import bandittest as bt


def at_random(arm, reward, chance):
    return chance


def successes_sooner(arm, reward, chance):
    return chance / 10 if reward else 1 - chance / 10


def sooner_in_one_arm(arm, reward, chance):
    return 0 if reward and arm == 1 else 1 - chance / 10


def play(trial, rates, rng, size, delay=at_random, cycle=0.0, strata=0, lost=0.0):
    """Enrol up to `size` units over four weeks, with delays of up to a tenth of them."""
    due = defaultdict(list)
    # A unit's draws do not depend on the delays, so that those can be compared.
    draws = rng.random((size, 4)).tolist()
    for now in range(size + size // 10 + 1):
        if now < size and not trial.done:
            luck, wait, loss, group = draws[now]
            stratum = f"site {int(group * strata)}" if strata else None
            arm = trial.arms.index(trial.assign(now, stratum))
            reward = float(luck < rates[arm] + cycle * math.sin(8 * math.pi * now / size))
            arrival = now + int(delay(arm, reward, wait) * (size // 10))
            due[arrival].append((now, None if loss < lost else reward))
        for unit, reward in due.pop(now, ()):
            trial.close(unit) if reward is None else trial.observe(reward, unit)
    return trial


def reward_of(unit):
    return float(unit * 7919 % 10 < 3)


def _work(store, units, receipts):
    """Write a receipt after each call has returned; start again from the last one."""
    trial, out = bt.Trial.load(store), os.open(receipts, os.O_WRONLY | os.O_APPEND)
    done = [int(line.split()[0]) for line in receipts.read_text().splitlines() if " = " in line]
    for unit in units[units.index(done[-1]) if done else 0 :]:
        os.write(out, f"{unit} {trial.assign(unit)}\n".encode())
        trial.observe(reward_of(unit), unit)
        os.write(out, f"{unit} = {reward_of(unit)}\n".encode())


def under_fire(store, size, rng, pause):
    """Let four processes serve every unit twice between them while they are killed at random.

    Return the kills, and the receipts for arms and for reports.
    """
    files = [store.with_name(f"receipts{i}") for i in range(4)]

    def spawn(i):
        files[i].touch()
        arguments = store, range(i % 2, size, 2), files[i]
        worker = multiprocessing.get_context("fork").Process(target=_work, args=arguments)
        worker.start()
        return worker

    workers, kills = [spawn(i) for i in range(4)], 0
    while any(worker.exitcode is None for worker in workers):
        time.sleep(rng.exponential(pause))
        workers[i := rng.integers(4)].kill()
        workers[i].join()
        assert workers[i].exitcode in (0, -9)
        if workers[i].exitcode:
            bt.Trial.load(store)
            workers[i], kills = spawn(i), kills + 1
    assert not any(worker.exitcode for worker in workers)
    lines = [line.split() for file in files for line in file.read_text().splitlines()]
    arms = [tuple(line) for line in lines if len(line) == 2]
    return kills, arms, [(line[0], float(line[2])) for line in lines if len(line) == 3]


def broken_promises(store, arms, reports):
    """Count the receipts that the store does not bear out."""
    units = bt.Trial.load(store).units.set_index("unit")
    arm, reward = units["arm"].to_dict(), units["reward"].to_dict()
    wrong = [arm.get(unit) != given for unit, given in arms]
    return int(np.sum(wrong + [reward.get(unit) != given for unit, given in reports]))
