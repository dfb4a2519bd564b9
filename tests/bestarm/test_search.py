"""The search step by step: late rewards, stores, and crashes."""

import contextlib
import copy
import math
import os
import pickle
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import bandittest as bt
from bandittest.bestarm import keeping, live
from bandittest.bestarm.rounds import lead_round
from tests.children import finish, fork

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "search.db"


@pytest.fixture(params=["memory", "store"])
def store(request, path):
    return path if request.param == "store" else None


def steady(arm, size):
    return [(0.2, 0.9, 0.3)[arm]] * size


def batches(search):
    progress = search._keeper.current()
    return progress.waiting.tolist(), progress.values.tolist()


@pytest.mark.parametrize(
    ("algorithm", "epsilon", "tolerance", "bits"),
    [
        ("mixture", 0.3, 0, np.random.PCG64),
        ("mixture", 0.3, 0.1, np.random.MT19937),
        ("adap-tt", 5, 0, np.random.Philox),
        ("dp-se", 1, 0, np.random.SFC64),
        ("ttucb", math.inf, 0, np.random.PCG64),
    ],
)
def test_a_search_loaded_before_every_step_equals_one_in_memory(
    path, algorithm, epsilon, tolerance, bits
):
    kept, _ = (
        bt.start_best_arm(
            3,
            epsilon,
            0.01,
            algorithm,
            rng=np.random.Generator(bits(1)),
            tolerance=tolerance,
            store=store,
        )
        for store in (None, path)
    )
    order = np.random.default_rng(0)
    while requests := kept.requests():
        loaded = bt.BestArmSearch.load(path)
        assert (loaded.requests(), loaded.done) == (requests, False)
        arm = order.choice(list(requests))
        rewards = steady(arm, order.integers(requests[arm]) + 1)
        kept.observe(arm, rewards)
        loaded.observe(arm, rewards)
    assert bt.BestArmSearch.load(path).result() == kept.result()
    assert (kept.result().best, kept.done) == (1, True)


def test_successes_that_arrive_first_do_not_gather_in_a_leads_first_part():
    settings = bt.start_best_arm(3, 1)._keeper.settings
    plan = lead_round(0, np.array([1, 2]), np.array([[100, 400], [9, 9], [0, 0]]))
    for rng in (np.random.default_rng(1), None):
        search = bt.start_best_arm(3, 1, rng=rng)
        search._keeper._progress = live._waiting_for(*live.begin(settings)[:2], plan)
        assert search.requests() == {0: 400, 1: 9, 2: 9}
        for rewards in (*[1] * 100, [1] * 100 + [0] * 200):
            search.observe(0, rewards)
        waiting, values = batches(search)
        assert (waiting, sum(values)) == ([0, 9, 0, 9], 200)
        assert 20 < values[0] < 80  # seven standard deviations


def test_refused_rewards_change_nothing(store):
    search = bt.start_best_arm(["a", "b"], 1, store=store)
    for arm, rewards, key, error, message in [
        ("a", [1] * 18, "k", bt.TrialError, "owes 17"),
        ("a", [1, 2], "k", bt.DataError, "outside"),
        ("a", [1, None], "k", bt.DataError, "missing"),
        ("a", [[1]], "k", bt.DataError, "list of numbers"),
        ("c", 1, "k", bt.InputError, "no arm 'c'"),
        (["a"], 1, "k", bt.InputError, "no arm"),
        (([],), 1, "k", bt.InputError, "no arm"),
        ("a", 1, 1.5, bt.InputError, "key must be"),
    ]:
        with pytest.raises(error, match=message):
            search.observe(arm, rewards, key=key)
    search.observe("a", [])
    search.observe("b", 1, key="k")
    assert search.requests() == {"a": 17, "b": 16}


def test_a_repeated_key_changes_nothing_even_after_the_end(store):
    search = bt.start_best_arm(3, 1, store=store)
    search.observe(0, [0, 1], key=7)
    with pytest.raises(bt.TrialError, match="another arm"):
        search.observe(1, [0, 1], key=7)
    assert "still running" in search.result().summary()
    result = search.run(steady)
    search.observe(0, [0, 1], key=np.int64(7))
    with pytest.raises(bt.TrialError, match="is done"):
        search.observe(0, 1)
    assert search.result() == result


def test_threads_share_a_search(store):
    search = bt.start_best_arm(2, 0.5, store=store)
    owed = search.requests()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda i: search.observe(0, 1, key=i // 2), range(2 * owed[0])))
    assert search.requests() == {1: owed[1]}


def test_starting_again_carries_on_only_the_same_search(path):
    bt.start_best_arm(np.array(["a", "b"]), 1, store=path).observe("a", 1)
    assert bt.start_best_arm(["a", "b"], 1, store=path).requests() == {"a": 16, "b": 17}
    for other in ({"epsilon": 2}, {"arms": ["b", "a"]}, {"tolerance": 0.1}, {"rng": 1}):
        with pytest.raises(bt.InputError, match="holds a search with"):
            bt.start_best_arm(**{"arms": ["a", "b"], "epsilon": 1, "store": path, **other})


@pytest.mark.parametrize("label", [(1, 2), object(), b"a", math.nan])
def test_labels_that_a_store_would_change_are_refused(path, label):
    with pytest.raises(bt.InputError, match="text and numbers"):
        bt.start_best_arm(["a", label], 1, store=path)
    assert not path.exists()


@posix
def test_only_a_stored_search_can_be_copied(path):
    stored, unstored = (bt.start_best_arm(2, 1, store=store) for store in (path, None))
    for duplicate in (copy.deepcopy, lambda search: pickle.loads(pickle.dumps(search))):
        duplicate(stored).observe(0, 1)
        twin = duplicate(unstored)
        with pytest.raises(bt.TrialError, match="store="):
            twin.observe(0, 1)

    def child():
        stored.observe(0, 1)
        with pytest.raises(bt.TrialError, match="store="):
            unstored.observe(0, 1)

    assert finish(fork(child)) == 0
    assert stored.requests()[0] == 14


def test_a_release_erases_the_exact_count_from_the_file(path, monkeypatch):
    monkeypatch.setattr(live, "perturb", lambda rng, value, epsilon: 5)
    search = bt.start_best_arm(2, 1e-4, store=path)
    owed = search.requests()[0]
    search.observe(0, np.ones(123_457))
    assert b"123457" in path.read_bytes()
    search.observe(0, np.zeros(owed - 123_457))
    assert b"123457" not in path.read_bytes()
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("part", ["settings", "round", "batches"])
@pytest.mark.parametrize(
    "sql", ["DELETE FROM parts", "UPDATE parts SET content = replace(content, '1', '2')"]
)
def test_changed_content_is_refused(path, part, sql):
    bt.start_best_arm(2, 1, store=path)
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute(f"{sql} WHERE name = ?", (part,))
    with pytest.raises(bt.DataError, match="damaged"):
        bt.BestArmSearch.load(path)


def test_a_store_of_format_version_1_carries_on(path):
    shutil.copyfile(Path(__file__).with_name("search_v1.db"), path)
    search = bt.BestArmSearch.load(path)
    search.observe("low", [1, 0], key="patient 1")
    assert search.requests() == {"placebo": 21, "low": 29, "high": 35}
    result = search.run(lambda arm, size: [(0.2, 0.9)[arm == "high"]] * size)
    assert (result.best, result.tolerance, result.seeded) == ("high", 0.05, True)


def test_a_release_that_was_not_committed_is_never_seen(path, monkeypatch):
    def full(*args, **options):
        save(*args, **options)
        raise bt.TrialError

    search, save = bt.start_best_arm(2, 1, store=path), keeping._save
    search.observe(0, [1] * 17)
    before = batches(search), str(search.result())
    monkeypatch.setattr(keeping, "_save", full)
    with pytest.raises(bt.TrialError):
        search.observe(1, [1] * 17)
    assert (batches(search), str(search.result())) == before


@posix
@pytest.mark.parametrize("committed", [False, True])
def test_a_kill_beside_the_commit_leaves_one_draw_of_noise(path, committed):
    def child():
        def die(*args, **options):
            save(*args, **options)
            os.kill(os.getpid(), signal.SIGKILL)

        save, live.perturb = keeping._save, lambda rng, value, epsilon: 1_000_000
        if not committed:
            keeping._save = die
        search.observe(0, [1] * 17, key="first")
        os.kill(os.getpid(), signal.SIGKILL)

    search = bt.start_best_arm(2, 1, store=path)
    assert finish(fork(child)) == -signal.SIGKILL
    assert (0 in search.requests()) != committed
    search.observe(0, [1] * 17, key="first")
    assert search.requests() == {1: 17}
    assert (batches(search)[1][0] == 1_000_000) == committed


@posix
def test_workers_killed_at_random_lose_no_step_and_see_one_history(path, tmp_path):
    def work():
        search = bt.BestArmSearch.load(path)
        with seen.open("ab", buffering=0) as out:
            while requests := search.requests():
                result, key = search.result(), os.urandom(8).hex()
                out.write(f"saw|{result.pulls}|{result.estimates}\n".encode())
                arm, size = next(iter(requests.items()))
                with contextlib.suppress(bt.TrialError):  # another worker was quicker
                    search.observe(arm, [0.5] * (size // 2 + 1), key=key)
                    out.write(f"took|{key}|\n".encode())

    live.laplace_measurement(1.0)  # imported once, and not in every short-lived child
    search = bt.start_best_arm(3, 1, alpha=1e-30, max_pulls=2000, store=path)
    seen, rng = tmp_path / "seen", np.random.default_rng(0)
    workers = [fork(work), fork(work)]
    while not search.done:
        workers.append(fork(work))
        time.sleep(rng.uniform(0, 0.03))
        workers[0].kill()
        assert finish(workers.pop(0)) in (0, -signal.SIGKILL)
    assert [finish(worker) for worker in workers] == [0, 0]
    lines = {tuple(line.split("|")) for line in seen.read_text().splitlines()}
    rounds = [pulls for kind, pulls, *_ in lines if kind == "saw"]
    assert len(rounds) == len(set(rounds)) > 3
    with contextlib.closing(sqlite3.connect(path)) as db:
        taken = dict(db.execute("SELECT key, size FROM receipts"))
    assert {key for kind, key, *_ in lines if kind == "took"} <= set(taken)
    assert sum(taken.values()) == search.result().pulls


def test_a_live_search_never_loads_the_compiler(path):
    script = (
        "import sys, bandittest as bt; "
        "bt.identify_best_arm(lambda a, n: [a] * n, 2, 1, tolerance=0.1, store=sys.argv[1]); "
        "assert 'numba' not in sys.modules"
    )
    root = Path(bt.__file__).parents[1]
    subprocess.run([sys.executable, "-c", script, path], check=True, cwd=root)


@pytest.mark.parametrize(("arm_count", "tolerance"), [(3, 0), (12, 0.01), (40, 0)])
def test_release_leaves_one_record_of_counts_in_store_bytes(path, arm_count, tolerance):
    rng = np.random.default_rng(0)
    search = bt.start_best_arm(arm_count, 1, tolerance=tolerance, store=path, rng=0)
    for _ in range(80):
        arm, size = next(iter(search.requests().items()))
        for part in np.array_split(rng.random(size), 2):
            search.observe(arm, part)

        assert path.read_bytes().count(b'"values": [') == 1


def test_run_keeps_rewards_that_it_could_not_save(path, monkeypatch):
    def pull(arm, size):
        sizes.append(size)
        return [arm] * size

    def fail_to_save(*arguments):
        raise bt.TrialError

    search, sizes = bt.start_best_arm(2, 1, store=path, rng=0), []
    with monkeypatch.context() as patch:
        patch.setattr(keeping, "_save", fail_to_save)
        with pytest.raises(bt.TrialError):
            search.run(pull)

    assert search.run(pull).pulls == sum(sizes)


@pytest.mark.parametrize("statement", ["UPDATE receipts SET key = 'bob'", "DELETE FROM receipts"])
def test_load_rejects_corrupt_receipts(path, statement):
    bt.start_best_arm(2, 1, store=path).observe(0, 1, key="ann")
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute(statement)
    with pytest.raises(bt.DataError, match="damaged"):
        bt.BestArmSearch.load(path)
