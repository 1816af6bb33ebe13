"""How many calls an endpoint is sent at a time, and how many a minute."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ragtrial.io.threads import TICK, pause
from ragtrial.models.calls import DEFAULT_CONCURRENCY

_WIDEST = 32
_CAREFUL_STEP = 0.25


@dataclass
class Turn:
    """One attempt at a call."""

    started: float
    answers_before: int
    crowded: bool = False  # others were under way with it


class Lanes:
    """Calls at a time: more while replies come quickly, fewer when the server says that it is busy or falls behind."""

    def __init__(self, concurrency: int | None, timeout: float) -> None:
        self.most = concurrency or _WIDEST
        self.answers = 0
        self._open = float(concurrency or DEFAULT_CONCURRENCY)
        # A server that queues calls takes twice as long once the lanes have doubled, which must not time out.
        self._quick = timeout / 4
        self._step, self._narrowed = 1.0, float("-inf")
        self._turns: dict[int, Turn] = {}
        self._changed = threading.Condition()

    @contextmanager
    def turn(self) -> Iterator[Turn]:
        with self._changed:
            while len(self._turns) + 1 > self._open:
                self._changed.wait(5 * TICK)  # a free lane wakes it; this is only to see an ending
                pause()
            turn = Turn(time.monotonic(), self.answers)
            self._turns[id(turn)] = turn
            for each in self._turns.values():
                each.crowded |= len(self._turns) > 1
        try:
            yield turn
        finally:
            with self._changed:
                del self._turns[id(turn)]
                self._changed.notify(2)  # its own lane, and one that its answer may have opened

    def answered(self, seconds: float) -> None:
        with self._changed:
            self.answers += 1
            if seconds < self._quick:
                self._open = min(self._open + self._step, self.most)

    def overloaded(self, turn: Turn, timed_out: bool) -> None:
        with self._changed:
            if turn.crowded and turn.started > self._narrowed:  # calls that were sent together count once
                managed = self.answers - turn.answers_before if timed_out else self._open
                self._open = max(1.0, min(self._open, managed) / 2)
                self._step, self._narrowed = _CAREFUL_STEP, time.monotonic()


class Rate:
    """Spaces calls evenly, as providers apply a limit for the minute to its seconds too."""

    def __init__(self, requests_per_minute: int | None, tokens_per_minute: int | None) -> None:
        self._per_request = 60 / requests_per_minute if requests_per_minute else 0
        self._per_token = 60 / tokens_per_minute if tokens_per_minute else 0
        self._next = float("-inf")
        self._lock = threading.Lock()

    def wait(self, tokens: int) -> None:
        while True:
            with self._lock:
                now = time.monotonic()
                if (left := self._next - now) <= 0:
                    self._next = now + max(self._per_request, tokens * self._per_token)
                    return
            pause(left)

    def add(self, tokens: int) -> None:
        """Make up for what a call took beyond its estimate."""
        with self._lock:
            if tokens > 0 and self._per_token:
                self._next = max(self._next, time.monotonic()) + tokens * self._per_token
