"""Child processes for the tests of shared stores."""

import multiprocessing


def fork(target):
    child = multiprocessing.get_context("fork").Process(target=target, daemon=True)
    child.start()
    return child


def finish(child):
    child.join(60)
    return child.exitcode
