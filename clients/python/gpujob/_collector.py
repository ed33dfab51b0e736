"""Puts off Python's collection of cycles while a long program is recorded, until it has run.

A graph has no cycles, and goes when it has been computed. Meanwhile the collector would go over it
again and again, which takes half as long as recording and planning it do.
"""

import gc
import itertools

# More objects than one job's graph has. With that many, the collector runs all the same.
RAISED_THRESHOLD = 100_003

JOBS_PER_COLLECTION = 16

usual_threshold = 0
jobs = itertools.count(1)


def put_off() -> None:
    global usual_threshold
    if 0 < (threshold := gc.get_threshold()[0]) < RAISED_THRESHOLD:
        usual_threshold = threshold
        gc.set_threshold(RAISED_THRESHOLD)


def before_job(*, stores_much: bool) -> None:
    """Arrays in dead cycles look held, so they would be computed, and would stay on the daemon."""
    is_due = gc.get_threshold()[0] == RAISED_THRESHOLD and not next(jobs) % JOBS_PER_COLLECTION
    if gc.isenabled() and (stores_much or is_due):
        gc.collect(1)


def resume() -> None:
    """A threshold that the program has set meanwhile stays."""
    if usual_threshold and gc.get_threshold()[0] == RAISED_THRESHOLD:
        gc.set_threshold(usual_threshold)
