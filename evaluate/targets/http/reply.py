"""Finding the answer and its sources in an HTTP target's reply."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

from ragtrial.config.targets import TargetConfig
from ragtrial.errors import InputError
from ragtrial.io.limits import NESTING, OverLimit, check_nesting
from ragtrial.records import TargetUsage
from ragtrial.tables.usage import read_usage

from ..protocol import Response
from ..returned import read_ids, read_passages
from .events import Event, read_events

_PATHS = ("answer_path", "contexts_path", "ids_path", "usage_path", "error_path")
_PATHS_LISTED = 30
_TOO_LONG_FOR_CHANCE = 5  # in characters; a shorter repeated piece, as in "ha", "ha", is not taken for the whole answer


class ReplyReader:
    def __init__(self, place: str, settings: TargetConfig) -> None:
        from jsonpath_ng.ext import parse

        self._settings = settings
        self._paths: dict[str, Any] = {}
        for key in _PATHS:
            try:
                if source := getattr(settings, key):
                    self._paths[key] = parse(source)
            except Exception as error:  # the parser raises bare Exceptions too
                raise InputError(
                    f"{place}: {key} is not a JSONPath ({error}). Write it like $.sources[*].text"
                ) from error

    def read(self, body: str) -> Response:
        """Parse a reply's body. Raises ValueError, with the reason, if it holds an error or no answer."""
        try:
            stream = read_events(body, self._settings.stream, expect_json="answer_path" in self._paths)
            events = [event.value for event in stream]
            check_nesting(events)
        except (RecursionError, OverLimit):
            raise ValueError(f"the reply is nested deeper than the limit of {NESTING} levels") from None
        typed = [
            event for event in events if isinstance(event, dict) and "error" in (event.get("type"), event.get("event"))
        ]
        for problem in [*self._find("error_path", events), *typed]:
            if problem:
                raise ValueError(f"the reply holds an error: {json.dumps(problem, ensure_ascii=False)[:300]}")
        if self._settings.done and self._settings.done not in body:
            raise ValueError(f"the stream ended before {self._settings.done!r}")
        output = self._answer(stream)
        passages, ids = self._sources("contexts_path", events), self._sources("ids_path", events)
        try:
            contexts, own_ids = (None, None) if passages is None else read_passages(passages)
            retrieved_ids = own_ids if ids is None else read_ids(ids)
        except ValueError as error:
            raise ValueError(f"{error}. The reply has: {_existing_paths(events)}") from error
        found = {"contexts": ("contexts_path", passages), "retrieved_ids": ("ids_path", ids)}
        unmatched = {
            name: self._no_match(key, events, "matches nothing") for name, (key, got) in found.items() if got == []
        }
        empty = bool(unmatched) and all(_leads_to_empty(self._paths[found[name][0]], events) for name in unmatched)
        if not (usage := self._usage(events)) and self._settings.usage_path:
            unmatched["target_usage"] = self._no_match("usage_path", events, "matches no tokens or cost")
        return Response(
            output, contexts, retrieved_ids, target_usage=usage or None, unmatched=unmatched, retrieved_nothing=empty
        )

    def _usage(self, events: Sequence[Any]) -> TargetUsage:
        """Add up the matches in one event, such as an agent's steps. A later event's amounts replace earlier ones."""
        last_name = "".join(re.findall(r"\w+", self._settings.usage_path or "")[-1:])  # for a path such as $.cost
        usage: TargetUsage = {}
        for event in events:
            total: Counter[Any] = Counter()
            for found in _flattened(_matches(self._paths.get("usage_path"), event)):
                total.update(read_usage(found if isinstance(found, dict) else {last_name: found}))
            usage |= total
        return usage

    def _answer(self, stream: Sequence[Event]) -> str:
        wanted = [event for event in stream if self._settings.answer_event in (None, event.name)]
        if "answer_path" in self._paths:
            found = [
                (e.name, part) for e in wanted for part in _flattened(_matches(self._paths["answer_path"], e.value))
            ]
        else:
            # Plain tokens such as 12 or [1] are text, though they would parse as JSON.
            quoted = all(event.text.startswith('"') for event in wanted)
            found = [(e.name, e.value if quoted or isinstance(e.value, dict) else e.text) for e in wanted]
        parts = [part for _, part in found if part is not None]
        sending = {name for name, part in found if part}
        if len(sending) > 1 or (stream and not wanted):
            names = ", ".join(dict.fromkeys(event.name for event in stream))
            raise ValueError(f"set answer_event to the one kind of event that holds the answer: {names}")
        if not parts or any(isinstance(part, dict | list) for part in parts):
            problem = "is not text" if parts else "matches nothing"
            raise ValueError(self._no_match("answer_path", [event.value for event in stream], problem))
        return _joined([str(part) for part in parts if part != ""])

    def _no_match(self, key: str, events: Sequence[Any], problem: str) -> str:
        source = getattr(self._settings, key)
        said = f"{key} {source} {problem}" if source else f"{key} is not set"
        return f"{said}. The reply has: {_existing_paths(events)}"

    def _find(self, key: str, events: Sequence[Any]) -> list[Any]:
        return [value for event in events for value in _matches(self._paths.get(key), event)]

    def _sources(self, key: str, events: Sequence[Any]) -> list[Any] | None:
        """Collect the sources at a JSONPath from all events, or return None if the path is not set.

        A stream may send its sources one by one, or send the whole list repeatedly.
        """
        if key not in self._paths:
            return None
        sources: list[Any] = []
        whole_lists = False
        for event in events:
            matches = _matches(self._paths[key], event)
            found = [value for value in _flattened(matches) if value is not None]
            whole_lists = whole_lists or len(found) > 1 or "*" in getattr(self._settings, key)
            if whole_lists and found[: len(sources)] == sources:
                sources = found
            else:
                sources += found
        return sources


def _joined(parts: Sequence[str]) -> str:
    """Join a stream's parts into the answer.

    Most streams send pieces. If the last part repeats all the others, or each part extends the one before, the last
    part is the whole answer.
    """
    if len(parts) > 1 and len(parts[-1]) > _TOO_LONG_FOR_CHANCE:
        growing = all(later.startswith(earlier) for earlier, later in pairwise(parts))
        if growing or parts[-1].strip() == "".join(parts[:-1]).strip():
            return parts[-1]
    return "".join(parts)


def _matches(path: Any, event: Any) -> list[Any]:
    with suppress(TypeError, KeyError, IndexError, AttributeError):  # a path meant for events of another shape
        if found := path.find(event) if path else []:
            return [match.value for match in found]
        # A filter such as $[?(@.type == "token")] selects among a list's items, so it gets the event as one.
        if path and isinstance(event, dict) and "?" in str(path):
            return [match.value for match in path.find([event])]
    return []


def _leads_to_empty(path: Any, events: Sequence[Any]) -> bool:
    """Whether the path, or a start of it, ends at an empty list or a null."""
    if any(value in ([], None) for event in events for value in _matches(path, event)):
        return True
    return hasattr(path, "left") and _leads_to_empty(path.left, events)


def _flattened(values: Sequence[Any]) -> list[Any]:
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


def _existing_paths(events: Sequence[Any]) -> str:
    def walk(value: Any, path: str) -> Iterator[str]:
        if isinstance(value, dict) and value:
            for key, item in value.items():
                yield from walk(item, f"{path}.{key}" if re.fullmatch(r"[A-Za-z_]\w*", key) else f"{path}[{key!r}]")
        elif isinstance(value, list) and value:
            for item in value:
                yield from walk(item, f"{path}[*]")
        else:
            yield f"{path} (empty)" if value in ([], {}, None) else path

    paths = list(dict.fromkeys(path for event in events for path in walk(event, "$")))
    return ", ".join(paths[:_PATHS_LISTED]) + (", ..." if len(paths) > _PATHS_LISTED else "")
