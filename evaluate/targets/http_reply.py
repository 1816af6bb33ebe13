"""Reading an HTTP target's reply: one JSON body, server-sent events or NDJSON."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from ragtrial.config.targets import TargetConfig
from ragtrial.errors import InputError
from ragtrial.evaluate.targets.protocol import Response
from ragtrial.evaluate.targets.returned import read_ids, read_passages

_PATHS = ("answer_path", "contexts_path", "ids_path", "error_path")
_PATHS_LISTED = 30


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
        """Raises ValueError, with the reason, for a reply that holds an error or no answer."""
        events = self._events(body)
        typed = [
            event for event in events if isinstance(event, dict) and "error" in (event.get("type"), event.get("event"))
        ]
        for problem in [*self._find("error_path", events), *typed]:
            if problem:
                raise ValueError(f"the reply holds an error: {json.dumps(problem, ensure_ascii=False)[:300]}")
        if self._settings.done and self._settings.done not in body:
            raise ValueError(f"the stream ended before {self._settings.done!r}")
        parts = self._find("answer_path", events) if "answer_path" in self._paths else events
        parts = [part for part in _flattened(parts) if part is not None]
        if not parts or any(isinstance(part, dict | list) for part in parts):
            raise ValueError(self._no_match("answer_path", events, "is not text" if parts else "matches nothing"))
        passages, ids = self._sources("contexts_path", events), self._sources("ids_path", events)
        try:
            contexts, own_ids = (None, None) if passages is None else read_passages(passages)
            retrieved_ids = own_ids if ids is None else read_ids(ids)
        except ValueError as error:
            raise ValueError(f"{error}. The reply has: {existing_paths(events)}") from error
        found = {"contexts": ("contexts_path", passages), "retrieved_ids": ("ids_path", ids)}
        unmatched = {
            name: self._no_match(key, events, "matches nothing") for name, (key, got) in found.items() if got == []
        }
        return Response("".join(map(str, parts)), contexts, retrieved_ids, unmatched=unmatched)

    def _no_match(self, key: str, events: Sequence[Any], problem: str) -> str:
        source = getattr(self._settings, key)
        said = f"{key} {source} {problem}" if source else f"{key} is not set"
        return f"{said}. The reply has: {existing_paths(events)}"

    def _find(self, key: str, events: Sequence[Any]) -> list[Any]:
        return [value for event in events for value in _matches(self._paths.get(key), event)]

    def _sources(self, key: str, events: Sequence[Any]) -> list[Any] | None:
        """None if the path is not set. A stream may send its sources one by one, or the whole list again and again."""
        if key not in self._paths:
            return None
        sources: list[Any] = []
        whole_lists = False
        for event in events:
            matches = _matches(self._paths[key], event)
            found = [value for value in _flattened(matches) if value is not None]
            whole_lists = whole_lists or len(found) > 1 or "*" in getattr(self._settings, key)
            sources = found if whole_lists and found[: len(sources)] == sources else [*sources, *found]
        return sources

    def _events(self, body: str) -> list[Any]:
        body = body.removeprefix("\ufeff")
        if self._settings.stream == "sse":
            events = list(_server_sent(body))
            if not events:
                raise ValueError("the reply holds no server-sent events; check stream")
            return events
        lines = [line for line in body.split("\n") if line.strip()] if self._settings.stream else [body]
        try:
            return [json.loads(line) for line in lines]
        except ValueError:
            if self._settings.stream:
                raise ValueError("a line of the reply is not JSON: it was cut off, or is not NDJSON") from None
            if re.match(r"\s*(?:data|event|id|):", body):
                raise ValueError('the reply is server-sent events; set stream = "sse"') from None
            if "answer_path" in self._paths or body.lstrip().startswith(("{", "<")):
                raise ValueError(
                    'the reply is not one JSON body; if it is a line each, set stream = "ndjson"'
                ) from None
            return [body]


def _server_sent(body: str) -> Iterator[Any]:
    for block in re.split(r"\n{2,}", re.sub(r"\r\n?", "\n", body)):
        fields = [
            (name, value.removeprefix(" ")) for name, _, value in (line.partition(":") for line in block.split("\n"))
        ]
        data = "\n".join(value for name, value in fields if name == "data")
        if ("event", "error") in fields:
            raise ValueError(f"the stream ended in an error: {data[:300]}")
        if data and data.strip() != "[DONE]":
            try:
                event = json.loads(data)
            except ValueError:
                if data.startswith('{"'):
                    raise ValueError("an event of the stream was cut off") from None
                event = data
            # A bare token such as " 12" is text, though it would parse as a number.
            yield event if isinstance(event, dict | list | str) else data


def _matches(path: Any, event: Any) -> list[Any]:
    with suppress(TypeError, KeyError, IndexError, AttributeError):  # a path meant for events of another shape
        if found := path.find(event) if path else []:
            return [match.value for match in found]
        # A filter such as $[?(@.type == "token")] selects among a list's items, so it gets the event as one.
        if path and isinstance(event, dict) and "?" in str(path):
            return [match.value for match in path.find([event])]
    return []


def _flattened(values: Sequence[Any]) -> list[Any]:
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


def existing_paths(events: Sequence[Any]) -> str:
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
