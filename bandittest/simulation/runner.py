"""Runs in fixed blocks with spawned seeds, so that a seed gives one answer on any back end."""

from collections.abc import Callable
from typing import Literal

import joblib
import numpy as np
from tqdm import tqdm

from bandittest.core import checks
from bandittest.core.limits import MAX_JOBS, MAX_RUNS
from bandittest.core.types import Seed


def run_blocks[T](
    block: Callable[[int, np.random.Generator], T],
    runs: int,
    block_size: int,
    rng: Seed,
    n_jobs: int | None,
    prefer: Literal["threads", "processes"] = "threads",
) -> list[T]:
    """Call ``block(size, generator)`` until `runs` are done, and return the answers in order.

    `block_size` must follow from the problem alone, never from the number of workers. Ctrl-C
    takes effect between blocks, so a block should last well under a second. Threads suit compiled
    blocks, and processes those that run in Python; `joblib.parallel_config` overrides both.
    """
    runs = checks.whole("runs", runs, 1, MAX_RUNS)
    sizes = [min(block_size, runs - start) for start in range(0, runs, block_size)]
    root = checks.generator(rng)
    calls = (joblib.delayed(block)(size, spawn(root)) for size in sizes)
    workers = _workers(n_jobs) if len(sizes) > 1 else 1
    answers = []
    with tqdm(total=runs, unit="run", delay=1, leave=False, disable=None) as bar:
        parallel = joblib.Parallel(workers, return_as="generator", prefer=prefer)
        for size, answer in zip(sizes, parallel(calls), strict=True):
            answers.append(answer)
            bar.update(size)
    return answers


def spawn(root: np.random.Generator) -> np.random.Generator:
    """Return an independent stream from SFC64, the quickest of numpy's generators."""
    return np.random.Generator(np.random.SFC64(root.spawn(1)[0].integers(2**63, size=4)))


def _workers(n_jobs: int | None) -> int:
    """Return `n_jobs`, else that of `joblib.parallel_config`, else -1 for all cores."""
    if n_jobs is None:
        return joblib.parallel.get_active_backend()[1] or -1
    return -1 if n_jobs == -1 else checks.whole("n_jobs, unless -1,", n_jobs, 1, MAX_JOBS)
