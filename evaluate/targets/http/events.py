"""Splitting a reply into events: one JSON body, server-sent events or NDJSON. A bad reply raises ValueError."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Event:
    value: Any  # its JSON, or else its text
    text: str
    name: str = "message"


def read_events(body: str, stream: str | None, expect_json: bool) -> list[Event]:
    body = body.removeprefix("\ufeff")
    if stream == "sse":
        if events := list(_server_sent(body)):
            return events
        raise ValueError("the reply holds no server-sent events; check stream")
    lines = [line for line in body.split("\n") if line.strip()] if stream else [body]
    try:
        return [Event(json.loads(line), line) for line in lines]
    except ValueError:
        if stream:
            raise ValueError("a line of the reply is not JSON: it was cut off, or is not NDJSON") from None
        if re.match(r"\s*(?:data|event|id|):", body):
            raise ValueError('the reply is server-sent events; set stream = "sse"') from None
        if expect_json or body.lstrip().startswith(("{", "<")):
            raise ValueError('the reply is not one JSON body; if it is a line each, set stream = "ndjson"') from None
        return [Event(body, body)]


def _server_sent(body: str) -> Iterator[Event]:
    for block in re.split(r"\n{2,}", re.sub(r"\r\n?", "\n", body)):
        lines = (line.partition(":") for line in block.split("\n"))
        fields = [(field, value.removeprefix(" ")) for field, _, value in lines]
        data = "\n".join(value for field, value in fields if field == "data")
        name = dict(fields).get("event") or "message"
        if name == "error":
            raise ValueError(f"the stream ended in an error: {data[:300]}")
        if data and data.strip() != "[DONE]":
            try:
                value = json.loads(data)
            except ValueError:
                if data.startswith('{"'):
                    raise ValueError("an event of the stream was cut off") from None
                value = data
            yield Event(value, data, name)
