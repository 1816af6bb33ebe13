"""Running blocking work in threads, which behaves the same inside a notebook or a running event loop."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def as_finished(work: Callable[[Item], Result], items: Sequence[Item], workers: int) -> Iterator[tuple[int, Result]]:
    """Yield each item's position and result as it finishes.

    After an error or Ctrl-C nothing new starts, and what was under way is still yielded, since it was paid for.
    """
    if workers == 1:  # in the caller's own thread, for work that is tied to it
        yield from enumerate(map(work, items))
        return
    problem: BaseException | None = None
    running: dict[Future[Result], int] = {}
    upcoming = iter(enumerate(items))
    with ThreadPoolExecutor(workers) as pool:
        while True:
            while problem is None and len(running) < workers and (entry := next(upcoming, None)):
                running[pool.submit(work, entry[1])] = entry[0]
            if not running:
                break
            try:
                finished, _ = wait(running, return_when=FIRST_COMPLETED)
            except KeyboardInterrupt as interrupt:
                if isinstance(problem, KeyboardInterrupt):
                    raise
                problem = interrupt
                continue
            for future in finished:
                position = running.pop(future)
                if error := future.exception():
                    problem = problem or error
                else:
                    yield position, future.result()
    if problem:
        raise problem
