"""Finding the question or the answer in what a framework recorded as a span's input or output."""

import json
import re
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from ragtrial.records import Turn
from ragtrial.traces import conventions

_QUESTION = ("question", "query", "query_str", "input", "user_input", "message", "user_msg", "messages", "kwargs")
_ANSWER = ("answer", "output", "response", "result", "generation", "messages")
_HISTORY = ("chat_history", "history")
_USER = ("user", "human")
_ASSISTANT = ("assistant", "ai", "model")
_UNREAD_STREAM = re.compile(r"<(?:async_)?generator object.*>")


def question_in(attributes: Mapping[str, Any]) -> str | None:
    return _said(attributes, conventions.INPUT, conventions.INPUT_MESSAGES, _QUESTION, _USER)


def answer_in(attributes: Mapping[str, Any]) -> str | None:
    return _said(attributes, conventions.OUTPUT, conventions.OUTPUT_MESSAGES, _ANSWER, _ASSISTANT)


def is_follow_up(attributes: Mapping[str, Any]) -> bool:
    """Whether the user had spoken before, so that the question may mean little on its own."""
    return _has_earlier_turns(
        _listed(attributes, conventions.INPUT_MESSAGES) or parsed(attributes.get(conventions.INPUT))
    )


def history_in(attributes: Mapping[str, Any]) -> list[Turn]:
    """What the user and the assistant said before the last question."""
    return _earlier_turns(_listed(attributes, conventions.INPUT_MESSAGES) or parsed(attributes.get(conventions.INPUT)))


def _earlier_turns(value: Any) -> list[Turn]:
    if isinstance(value, dict):
        given = (_turns(value[key]) for key in _HISTORY if key in value)
        inner = (_earlier_turns(value[key]) for key in _QUESTION if key in value)
        return next(filter(None, chain(given, inner)), [])
    turns = _turns(value)
    return turns[: max((index for index, turn in enumerate(turns) if turn.role == "user"), default=0)]


def _turns(messages: Any) -> list[Turn]:
    turns = []
    for message in messages if isinstance(messages, list) else []:
        if text := _last_message([message], _USER):
            turns.append(Turn(role="user", content=text))
        elif text := _last_message([message], _ASSISTANT):
            turns.append(Turn(role="assistant", content=text))
    return turns


def _has_earlier_turns(value: Any) -> bool:
    if isinstance(value, dict):
        inner = (value[key] for key in _QUESTION if key in value)
        return any(value.get(key) for key in _HISTORY) or any(map(_has_earlier_turns, inner))
    return isinstance(value, list) and sum(bool(_last_message([message], _USER)) for message in value) > 1


def _said(
    attributes: Mapping[str, Any], value: str, messages: str, keys: Sequence[str], roles: Sequence[str]
) -> str | None:
    return _last_message(_listed(attributes, messages), roles) or _text(parsed(attributes.get(value)), keys, roles)


def _listed(attributes: Mapping[str, Any], messages: str) -> list[dict[str, Any]]:
    """Return the messages that an LLM span lists, and none for other spans.

    LangChain gives a chain's span only the first message of the conversation, which would be misleading.
    """
    return numbered(attributes, messages, "message") if attributes.get(conventions.SPAN_KIND) == "LLM" else []


def numbered(attributes: Mapping[str, Any], prefix: str, noun: str) -> list[dict[str, Any]]:
    """Rebuild a list that was flattened into attribute names such as `retrieval.documents.10.document.id`."""
    name = re.compile(rf"{re.escape(prefix)}\.(\d{{1,9}})\.{noun}\.(.+)")
    items: dict[int, dict[str, Any]] = {}
    for key, value in attributes.items():
        if (found := name.fullmatch(key)) and value != conventions.REDACTED:
            items.setdefault(int(found[1]), {})[found[2]] = value
    return [items[number] for number in sorted(items)]


def parsed(value: Any) -> Any:
    """Decode an attribute that holds JSON in a string. Returns None if it was truncated or redacted."""
    if isinstance(value, str) and re.match(r'\s*(?:\{\s*["}]|\[\s*[{\["\]]|")', value):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            return value if value.lstrip().startswith('"') else None
    return None if value == conventions.REDACTED else value


def _text(value: Any, keys: Sequence[str], roles: Sequence[str]) -> str | None:
    if isinstance(value, list):
        return _last_message(value, roles)
    if isinstance(value, dict):
        found = (_text(value[key], keys, roles) for key in keys if key in value)
        return next(filter(None, found), None) or _last_message([value], roles)
    return value if isinstance(value, str) and value.strip() and not _UNREAD_STREAM.fullmatch(value) else None


def _last_message(messages: Sequence[Any], roles: Sequence[str]) -> str | None:
    for message in reversed(messages):
        if isinstance(message, list) and len(message) == 2:
            message = {"role": message[0], "content": message[1]}
        if isinstance(message, dict):
            inner = message.get("data") or message.get("kwargs")  # LangChain nests a message's fields under either key
            fields = message | inner if isinstance(inner, dict) else message
            if (fields.get("role") or fields.get("type")) in roles:
                return _content(fields)
    return None


def _content(message: Mapping[str, Any]) -> str | None:
    """Return a message's text. If its content is a list of parts, their texts are joined."""
    parts = message.get("content") or message.get("blocks") or numbered(message, "contents", "message_content")
    texts = (
        [part.get("text") if isinstance(part, dict) else part for part in parts] if isinstance(parts, list) else [parts]
    )
    return "".join(text for text in texts if isinstance(text, str)).strip() or None
