"""Settings of Python itself. They hold for every thread, so only a process of our own sets them."""

import gc
import sys


def tune_interpreter() -> None:
    # A small event makes hundreds of calls that give up the interpreter's lock. Beside a large
    # event it would by default wait 5 ms after each to get the lock back.
    sys.setswitchinterval(0.0003)
    # As in Python 3.13. A batch of events then comes and goes without a collection.
    gc.set_threshold(2000)
