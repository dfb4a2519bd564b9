"""Every call and command.

Each public call, once warm, at a small size, at a usual one and at ten times that, on simulated
data. Memory is the peak that tracemalloc sees at the largest size. Each command is a new process,
with its peak resident memory, libraries included. "Cold" is the small size with an empty compile
cache, and the first line times a bare import of pandas and scipy.stats.
"""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial

import numpy as np

import bandittest as bt
from benchmarks.harness import best_times, duration, peak_memory, table

Test = bt.SequentialTwoArmTest
FORMULA, RULE = "reward ~ arm", bt.Thompson(uniform=0.2, batch_size=100)
FIXED, LAPLACE = Test(assignment="randomized"), bt.Laplace(1)
LAW = bt.BanditDistribution(-0.3, 0.5, 0.2)


def log(rows, policy=None):
    drawn = bt.simulate_log(Test(), (0.3, 0.3), rows, policy=policy, rng=0)
    return drawn.assign(age=drawn.index % 50, site=drawn.index % 40)


def shares(size):
    return np.random.default_rng(0).random(size)


def fitting(test, formula=FORMULA, policy=None, **options):
    def prepare(rows):
        data = log(rows, policy)
        return lambda: test.fit(formula, data, **options).summary()

    return prepare


def looking(looks):
    return lambda rows: fitting(Test(assignment="randomized", looks=looks, n=rows))(rows)


def releasing(rows):
    curator, data = bt.Curator(1, binary=True), log(rows)
    test = Test(assignment="randomized", mechanism=curator)
    return lambda: test.fit("total / rows ~ arm", curator.release(FORMULA, data)).summary()


def estimating(formula):
    def prepare(rows):
        data, mechanism = log(rows), bt.RandomizedResponse(2)
        data["reward"] = mechanism.privatize(data["reward"], rng=0)
        return lambda: bt.estimate(formula, data, mechanism=mechanism).summary()

    return prepare


def enrolling(rows, **options):
    def call():
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            trial = bt.SequentialTest(assignment=bt.Blocks(6), n=rows).start(list("abc"), **options)
            for unit in range(rows):
                trial.assign(unit)
                trial.observe(unit % 5 == 0, unit=unit)

    return call


def comparing(arms):
    counts = {"arm": range(arms), "s": np.rint(100 + 30 * shares(arms)), "n": [1000] * arms}
    return lambda: bt.compare("s / n ~ arm", counts).summary()


def grouping(experiments):
    data = log(200 * experiments).assign(shop=lambda frame: frame.index // 200)
    return lambda: bt.compare(FORMULA, data, by="shop", assignment="randomized").tidy()


def running(rows):
    test, rng = Test(total=1, n=rows), np.random.default_rng(0)
    return partial(test.run, lambda arm: rng.random())


def storing(rows):
    trial = Test(total=1, n=rows).start()
    trial.run(lambda arm: 0.5)
    return lambda: (trial.save("trial.json", overwrite=True), bt.Trial.load("trial.json"))


def searching(arms):
    rng, means = np.random.default_rng(0), np.append(np.linspace(0.1, 0.8, arms - 1), 0.9)
    return partial(
        bt.identify_best_arm, lambda arm, size: rng.random(size) < means[arm], range(arms), 1
    )


def sized(call, *arguments, **options):
    """Return a function from a size to the call, whose first argument has that many shares."""
    return lambda size: partial(call, shares(size), *arguments, **options)


def planning(test, solve=bt.solve_power):
    def prepare(rows):
        effect = 5 / rows**0.5
        return partial(solve, test, 0.3, effect, None if solve is bt.solve_power else rows)

    return prepare


ROWS, FEW = (1000, 100_000), (100, 1000)
# What is counted, a small and a usual number of them, and a function from that to the call.
CALLS = {
    "`fit`, anytime": ("rows", ROWS, fitting(Test())),
    "`fit`, betting": ("rows", ROWS, fitting(Test(method="betting"))),
    "`fit`, strategic": ("rows", ROWS, fitting(Test(total=0.6))),
    "`fit`, randomized": ("rows", ROWS, fitting(FIXED)),
    "`fit`, covariates": ("rows", ROWS, fitting(FIXED, "reward ~ arm + age + C(site)")),
    "`fit`, clusters": ("rows", ROWS, fitting(FIXED, cluster="site")),
    "`fit`, batched": ("rows", ROWS, fitting(Test(), "reward ~ arm | batch", RULE)),
    "`fit`, weighted": ("rows", ROWS, fitting(Test(), policy=RULE, propensity="propensity")),
    "`fit`, rerandomization": ("rows", FEW, fitting(Test(assignment=RULE), policy=RULE)),
    "`fit`, four looks": ("rows", ROWS, looking(4)),
    "`fit`, any looks": ("rows", ROWS, looking("any")),
    "`fit`, lift": ("rows", ROWS, fitting(Test(assignment="randomized", measure="lift"))),
    "`fit`, `ratio()`": ("rows", ROWS, fitting(FIXED, "ratio(reward, age) ~ arm")),
    "`fit`, two outcomes": ("rows", ROWS, fitting(FIXED, "reward + age ~ arm")),
    "`fit`, 40 segments": ("rows", (2000, 100_000), fitting(FIXED, "reward ~ arm * site")),
    "`Curator.release` and `fit`": ("rows", ROWS, releasing),
    "`estimate`, a prevalence": ("rows", ROWS, estimating("reward ~ 1")),
    "`estimate`, a model": ("rows", ROWS, estimating("reward ~ age")),
    "`assign` and `observe`": ("rows", FEW, enrolling),
    "the same with a store": ("rows", (30, 300), partial(enrolling, store="trial.db")),
    "`history`": ("rows", ROWS, lambda rows: Test().fit(FORMULA, log(rows)).history),
    "`compare`": ("arms", (3, 100), comparing),
    "`compare(by=)`, from rows": ("experiments", (3, 100), grouping),
    "`run`": ("rows", (100, 10_000), running),
    "`save` and `load`": ("rows", (100, 10_000), storing),
    "`privatize`, Laplace": ("values", (100, 10_000), sized(LAPLACE.privatize)),
    "`privatize`, Gaussian": ("values", (100, 10_000), sized(bt.Gaussian(1, 0.02).privatize)),
    "`privatize`, `best_mechanism`": ("values", ROWS, sized(bt.best_mechanism(4).privatize)),
    "`debias`": ("values", ROWS, sized(LAPLACE.debias)),
    "`cdf`": ("values", ROWS, sized(LAW.cdf)),
    "`ppf`": ("values", ROWS, sized(LAW.ppf)),
    "`bandit.fit`": ("values", (100, 10_000), lambda n: partial(bt.bandit.fit, LAW.rvs(n, 0))),
    "`precise().ppf`": ("digits", (20, 50), lambda digits: partial(LAW.precise(digits).ppf, "0.1")),
    "`solve_power`, randomized": ("rows", ROWS, planning(FIXED)),
    "`solve_power`, anytime": ("rows", ROWS, planning(Test())),
    "`solve_power`, four looks": (
        "rows",
        ROWS,
        planning(Test(assignment="randomized", looks=4, n=100)),
    ),
    "`solve_epsilon`": ("rows", ROWS, planning(FIXED, bt.solve_epsilon)),
    "`simulate`": ("rows", FEW, lambda n: partial(bt.simulate, Test(), (0.3, 0.3), n)),
    "`simulate_log`": ("rows", ROWS, lambda n: partial(log, n, RULE)),
    "`t_star_kl`": ("arms", (5, 1000), sized(bt.t_star_kl)),
    "`t_star_tv`": ("arms", (5, 1000), sized(bt.t_star_tv)),
    "`t_star_epsilon`": ("arms", (5, 1000), sized(bt.t_star_epsilon, 1)),
    "`best_arm_bound`": ("arms", (5, 1000), sized(bt.best_arm_bound, 1)),
    "`identify_best_arm`": ("arms", (2, 10), searching),
    "`simulate_best_arm`": ("arms", (2, 10), sized(bt.simulate_best_arm, 1)),
}


def saved(rows):
    log(rows).to_csv("log.csv", index=False)
    return "log.csv"


PRIVATIZE = (
    "--column reward --output out.csv --overwrite --mechanism randomized-response --epsilon 1"
)
LOOKS = "--assignment randomized --looks 4 --futility"
COMMANDS = {
    "test": ("rows", ROWS, lambda rows: f"test {saved(rows)} reward~arm"),
    "test --plot": ("rows", ROWS, lambda rows: f"test {saved(rows)} reward~arm --plot plot.png"),
    "test --report": ("rows", ROWS, lambda rows: f"test {saved(rows)} reward~arm --report a.html"),
    "estimate": ("rows", ROWS, lambda rows: f"estimate {saved(rows)} reward~1"),
    "privatize": ("rows", ROWS, lambda rows: f"privatize {saved(rows)} {PRIVATIZE}"),
    "power": ("rows", ROWS, lambda n: f"power --baseline 0.3 --effect {5 / n**0.5}"),
    "power --looks": (
        "rows",
        ROWS,
        lambda n: f"power --baseline 0.3 --effect {5 / n**0.5} {LOOKS}",
    ),
    "simulate": ("rows", FEW, lambda n: f"simulate --means 0.3 0.3 --n {n}"),
    "bound": (
        "arms",
        (5, 100),
        lambda k: f"bound --epsilon 1 --means {' '.join(map(str, shares(k)))}",
    ),
}


# A process inherits its parent's peak, so a small one starts the command and reports on it.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run([sys.executable, *sys.argv[1:]], check=True, capture_output=True)
print(time.perf_counter() - start, 1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def call_line(prepare, sizes):
    calls = [prepare(size) for size in sizes]
    return best_times(*calls, repeat=1), peak_memory(calls[-1])


def launched(*arguments):
    line = [sys.executable, "-c", LAUNCHER, *arguments]
    environment = os.environ | {"NUMBA_CACHE_DIR": "cache"}
    return map(float, subprocess.check_output(line, env=environment).split())


def command_line(prepare, sizes):
    shutil.rmtree("cache", ignore_errors=True)
    runs = [launched("-m", "bandittest", *prepare(size).split()) for size in [sizes[0], *sizes]]
    times, memory = zip(*runs, strict=True)
    return times, memory[-1]


def lines(cases, measure):
    for name, (unit, (small, usual), prepare) in cases.items():
        times, memory = measure(prepare, (small, usual, 10 * usual))
        yield name, f"{small:,}, {usual:,} {unit}", *map(duration, times), memory / 1e6


def run():
    header = ["small and usual size", "small", "usual", "ten times", "MB"]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        time, memory = launched("-c", "import pandas, scipy.stats")
        bare = "a bare import", "", duration(time), "", "", "", memory / 1e6
        columns = ["command", header[0], "cold", *header[1:]]
        commands = table(columns, [bare, *lines(COMMANDS, command_line)])
        return f"{table(['call', *header], lines(CALLS, call_line))}\n\n{commands}"
