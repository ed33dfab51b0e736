"""Puts off Python's collection of cycles while a long program is recorded, until its job ends.

A graph has no cycles, and goes when it has been computed. Meanwhile the collector would go over it
again and again, which takes half as long as recording and planning it do.
"""

import gc

# More objects than one job's graph has. With that many, the collector runs all the same.
RAISED_THRESHOLD = 100_003

usual_threshold = 0


def put_off() -> None:
    global usual_threshold
    if 0 < (threshold := gc.get_threshold()[0]) < RAISED_THRESHOLD:
        usual_threshold = threshold
        gc.set_threshold(RAISED_THRESHOLD)


def resume() -> None:
    """A threshold that the program has set meanwhile stays."""
    if usual_threshold and gc.get_threshold()[0] == RAISED_THRESHOLD:
        gc.set_threshold(usual_threshold)
