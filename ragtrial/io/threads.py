"""Running blocking work in threads, which behaves the same inside a notebook or a running event loop."""

import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

TICK = 0.05  # seconds between checks for cancellation
_GRACE_SECONDS = 10  # how long running work may go on after Ctrl-C
# The stop events of all the nested `as_finished` calls that this thread works for.
_stop_events: ContextVar[tuple[threading.Event, ...]] = ContextVar("endings", default=())


class _Cancelled(BaseException):
    """Cancels a work item. It is a BaseException so that `except Exception` does not catch it."""


def pause(seconds: float = 0) -> None:
    """Sleep. In an `as_finished` worker, cancel the current item as soon as the work is being stopped."""
    deadline = time.monotonic() + seconds
    while not _is_stopping():
        if (left := deadline - time.monotonic()) <= 0:
            return
        time.sleep(min(left, TICK))
    raise _Cancelled


def as_finished(work: Callable[[Item], Result], items: Sequence[Item], workers: int) -> Iterator[tuple[int, Result]]:
    """Yield each item's position and result as it finishes.

    After an error or Ctrl-C nothing new starts, here or in any `as_finished` inside it. What was under way is still
    yielded, since it was paid for. A second Ctrl-C does not wait for it.
    """
    if workers == 1:  # start no thread, since some work can run only in the caller's own
        for position, item in enumerate(items):
            pause()
            yield position, work(item)
        return
    stop = threading.Event()
    stop_events = (*_stop_events.get(), stop)
    waiting: SimpleQueue[int | None] = SimpleQueue()
    finished: SimpleQueue[tuple[int, Any, BaseException | None]] = SimpleQueue()

    def serve() -> None:
        _stop_events.set(stop_events)
        for position in iter(waiting.get, None):
            try:
                pause()
                finished.put((position, work(items[position]), None))
            except BaseException as error:
                finished.put((position, None, error))
                stop.set()

    started = running = threads = 0
    problem: BaseException | None = None
    with _deferring_interrupt(stop) as interrupts:
        try:
            while not (interrupts and time.monotonic() - interrupts[0] > _GRACE_SECONDS):
                # Start an item only after an earlier result has been consumed, so that a crash loses few results.
                while running < workers and started < len(items) and not stop.is_set():
                    if threads == running:
                        threading.Thread(target=serve, daemon=True).start()  # a hung call must not hold up the exit
                        threads += 1
                    waiting.put(started)
                    started, running = started + 1, running + 1
                if not running:
                    break
                try:
                    position, result, error = finished.get(timeout=TICK)
                except Empty:
                    continue
                running -= 1
                if error is None:
                    yield position, result
                elif problem is None or isinstance(problem, _Cancelled):
                    problem = error
        finally:
            stop.set()
            for _ in range(threads):
                waiting.put(None)
    if interrupts:
        raise KeyboardInterrupt
    if problem:
        raise problem


def _is_stopping() -> bool:
    return any(stop.is_set() for stop in _stop_events.get())


@contextmanager
def _deferring_interrupt(stop: threading.Event) -> Iterator[list[float]]:
    """Turn the first Ctrl-C into a request to stop, so that it can't interrupt the storing of a result.

    Yields a list that receives the time of that Ctrl-C.
    """
    interrupts: list[float] = []

    def note(*_: object) -> None:
        if interrupts:
            raise KeyboardInterrupt
        interrupts.append(time.monotonic())
        stop.set()

    ours = threading.current_thread() is threading.main_thread()
    if ours and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, note)
    try:
        yield interrupts
    finally:
        if signal.getsignal(signal.SIGINT) is note and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, signal.default_int_handler)
