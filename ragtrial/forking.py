"""Pure computation on several cores, in copies of this process. Where a copy is not safe, one core does it all."""

import gc
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import BinaryIO, NoReturn, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_COPIES = 4  # this process takes in their results, and can't keep up with more
_PIPE_BYTES = 2**20  # so that a copy can go on before its last result is read


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def forked_map(work: Callable[[Item], Result], items: Sequence[Item]) -> Generator[Result, None, None]:
    """As `map`, for work without side effects. What a copy fails at is done here, so any error is raised here.

    Unlike `multiprocessing`'s pools, it takes closures, and leaves no process waiting if this one is killed.
    """
    count = min(cores(), _MOST_COPIES, len(items))
    # A copy would inherit the locks that other threads hold, and the libraries of other systems don't survive it.
    if count < 2 or sys.platform != "linux" or threading.active_count() > 1:
        yield from map(work, items)
        return
    with ExitStack() as stack:
        pipes: list[BinaryIO] = []
        for first in range(count):
            pipes.append(_start(map(work, items[first::count]), pipes, stack))
        for position, item in enumerate(items):
            try:
                result = pickle.load(pipes[position % count])
            except (EOFError, pickle.UnpicklingError):
                result = work(item)
            yield result


def _start(results: Iterator[object], earlier: Sequence[BinaryIO], stack: ExitStack) -> BinaryIO:
    """The pipe on which a copy sends the results. It is empty if the system has no room for a copy."""
    import fcntl

    reading, writing = os.pipe()
    pipe = stack.enter_context(os.fdopen(reading, "rb"))
    with suppress(OSError):
        fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    with os.fdopen(writing, "wb") as out, _undisturbed(), suppress(OSError):
        if not (pid := os.fork()):
            _serve(results, out, [*earlier, pipe])
        stack.callback(_end, pid)
    return pipe


@contextmanager
def _undisturbed() -> Iterator[None]:
    """A copy stays so for life, or it would run the user's signal handlers and finalisers a second time."""
    blocked, collecting = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals()), gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


def _serve(results: Iterator[object], out: BinaryIO, inherited: Sequence[BinaryIO]) -> NoReturn:
    try:
        for pipe in inherited:  # so that writing fails once nobody reads
            pipe.close()
        for result in results:
            out.write(pickle.dumps(result))
            out.flush()
    finally:
        os._exit(0)


def _end(pid: int) -> None:
    with suppress(ChildProcessError):  # a program that ignores SIGCHLD has none to wait for
        if not os.waitpid(pid, os.WNOHANG)[0]:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
