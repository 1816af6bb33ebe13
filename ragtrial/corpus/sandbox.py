"""Parsing files in subprocesses, which run in parallel with limited memory and time.

These are plain subprocesses. `multiprocessing` would run the caller's script again or fork a process that has threads,
and it is not allowed inside a Dask worker.
"""

import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from queue import Empty, SimpleQueue

from ragtrial.corpus.readers.content import Collection, Content
from ragtrial.corpus.readers.registry import parse
from ragtrial.io import limits

_READY = b"ready\n"
_REMEDY = "Export it again from its source, or split it."
_idle: SimpleQueue["subprocess.Popen[bytes]"] = SimpleQueue()


def parse_in_sandbox(suffix: str, data: bytes, password: str | None) -> Content | Collection | str:
    """Run `parse` in a subprocess. The subprocess is reused for later files until `stop_idle` is called."""
    process = _idle_process()
    assert process.stdin and process.stdout
    expired = threading.Event()

    def expire() -> None:
        expired.set()
        process.kill()

    timer = threading.Timer(limits.PARSING_SECONDS, expire)
    timer.daemon = True
    timer.start()
    outcome: Content | Collection | str | None = None
    try:
        with suppress(OSError, EOFError, pickle.UnpicklingError):  # the process has ended
            pickle.dump((suffix, data, password), process.stdin)
            process.stdin.flush()
            outcome = pickle.load(process.stdout)
    finally:
        timer.cancel()
        if outcome is None:
            _stop(process)
    if outcome is not None:
        _idle.put(process)
        return outcome
    if expired.is_set():
        return f"it takes longer to read than the limit of {limits.PARSING_SECONDS} seconds. {_REMEDY}"
    return f"it is damaged, or needs more memory than the limit of {limits.PARSING_BYTES // limits.MB:,} MB. {_REMEDY}"


def stop_idle() -> None:
    """End the subprocesses that are waiting for work."""
    with suppress(Empty):
        while True:
            _stop(_idle.get_nowait())


def _idle_process() -> "subprocess.Popen[bytes]":
    """Return an idle subprocess, or start a new one."""
    with suppress(Empty):
        while (process := _idle.get_nowait()).poll() is not None:
            _stop(process)
        return process
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, str(limits.PARSING_BYTES)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "OPENBLAS_NUM_THREADS": "1"},
    )
    # Skip anything that Python's start-up hooks print.
    if not any(line.endswith(_READY) for line in process.stdout or []):
        _stop(process)
        raise RuntimeError(f"Can't start a process to read documents. See why with: {sys.executable} -m {__name__}")
    return process


def _stop(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    with suppress(OSError), process:  # closes the pipes and waits
        pass


def _serve(memory: int) -> None:
    """The subprocess's main loop: read requests from stdin and write results to stdout, both pickled."""
    import lxml.html  # noqa: F401  (so that a broken installation is not reported as a damaged file)
    import pypdfium2  # noqa: F401

    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints goes to stderr, away from the results.
    if sys.platform == "linux":  # elsewhere the limit is missing or not enforced
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError):  # a lower limit is in force
            resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    replies.write(_READY)
    replies.flush()
    while sys.stdin.buffer.peek(1):  # type: ignore[attr-defined, union-attr, unused-ignore]
        pickle.dump(parse(*pickle.load(sys.stdin.buffer)), replies)
        replies.flush()


if __name__ == "__main__":
    _serve(int(sys.argv[1]) if sys.argv[1:] else limits.PARSING_BYTES)
