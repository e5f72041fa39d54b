"""Settings of Python and its allocator. Only a process of our own may change them."""

import ctypes
import gc
import platform
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def tune_interpreter() -> None:
    # A small event makes hundreds of calls that give up the interpreter's lock. Beside a large
    # event it would by default wait 5 ms after each to get the lock back.
    sys.setswitchinterval(0.0003)
    # As in Python 3.13. A batch of events then comes and goes without a collection.
    gc.set_threshold(2000)
    if platform.libc_ver()[0] == "glibc":
        # After one large event it would keep freed blocks of that size, apart for each thread.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 1024 * 1024)
        mallopt(_M_TRIM_THRESHOLD, 4 * 1024 * 1024)
