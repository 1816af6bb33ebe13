"""Ending the process after Ctrl-C."""

import os
import signal
import sys
import threading

_TIDYING_SECONDS = 0.5


def leave_soon(status: int) -> None:
    """Python waits at exit for every thread pool, and a hung target may be stuck in one."""
    if sys.stderr is not sys.__stderr__:  # the command runs inside another program, which is not ours to end
        return
    sys.stdout.flush()
    signal.signal(signal.SIGINT, lambda *_: os._exit(status))
    deadline = threading.Timer(_TIDYING_SECONDS, os._exit, [status])
    deadline.daemon = True
    deadline.start()
