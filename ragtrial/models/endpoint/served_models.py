"""Tracking which model really answers under a name. Providers move aliases, and servers load other weights."""

import threading
from collections import Counter
from collections.abc import Iterable

from ragtrial.models.budget import UNRECORDED
from ragtrial.models.cache import Cache

_REPLIES_TO_FORGET_MODEL = 30  # a gateway's model is dropped if it gives none of this many replies


class ServedModels:
    """Tracks which models currently answer under one name, so that only their cached replies are reused.

    When a reply names a new model, that model replaces the current ones. If calls sent after the change are still
    answered by several models, the endpoint is balancing between them, and all count as current. The set is cached for
    later jobs.
    """

    def __init__(self, cache: Cache | None, endpoint: str) -> None:
        self._cache, self._key = cache, f"served:{endpoint}"
        self._current: set[str] = set()
        self._first: str | None = None  # the first model seen; unrecorded replies are attributed to it
        self._replies: Counter[str] = Counter()  # in this job
        self._loaded = False
        self._lock = threading.Lock()
        self.changed = False  # in this job

    def choose(self, models: Iterable[str]) -> str | None:
        """The first of these models whose cached replies may still be used, or None."""
        with self._lock:
            self._load()
            for model in sorted(models):
                if not self._current and model != UNRECORDED:  # the cache has no record of the current models
                    self._current, self._first = {model}, model
                if not self._current or (self._first if model == UNRECORDED else model) in self._current:
                    return model
            return None

    def observe(self, model: str | None, sent_after_change: bool) -> str:
        """Take note of a fresh reply's model, and return the name to store the reply under."""
        with self._lock:
            self._load()
            if model is None:
                return min(self._current, default=UNRECORDED)
            self._replies[model] += 1
            current = self._current
            if model not in current:
                if not self.changed:
                    self.changed, current = bool(current), {model}
                elif sent_after_change:
                    current = current | self._replies.keys()
            elif self._replies.total() >= _REPLIES_TO_FORGET_MODEL:
                current = current & self._replies.keys()
            if current != self._current:
                self._current, self._first = current, self._first or model
                if self._cache:
                    self._cache.put({self._key: {"current": sorted(current), "first": self._first}})
            return model

    def _load(self) -> None:
        if not self._loaded and self._cache and (noted := self._cache.get([self._key]).get(self._key)):
            self._current, self._first = set(noted["current"]), noted["first"]
        self._loaded = True
