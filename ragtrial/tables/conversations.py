"""Reading conversations, in the forms of OpenAI, Ragas, DeepEval, Giskard, LangChain and OpenTelemetry."""

import re
from contextlib import suppress
from typing import Any

from ragtrial.records import Turn
from ragtrial.tables.cells import as_list, as_text
from ragtrial.tables.columns import field_of, folded

_ROLES = {
    **dict.fromkeys(("user", "human", "customer"), "user"),
    **dict.fromkeys(("assistant", "ai", "bot", "agent", "model", "gpt"), "assistant"),
    **dict.fromkeys(("system", "developer", "tool", "function"), ""),  # internal to the bot, so they are left out
}
_ROLE_KEYS = ("role", "speaker", "from", "type")
_TEXT_KEYS = ("content", "text", "value", "parts", "data")
_SPEAKER = re.compile(rf"(?im)^[ \t]*({'|'.join(_ROLES)}):")
_SHAPE = 'Write it as [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}].'


def read_turns(value: Any) -> list[Turn]:
    """Return what the user and the assistant said. Raises ValueError if the value is not a list of messages."""
    if isinstance(value, str) and _SPEAKER.match(value.strip()):  # a transcript, as typed into a spreadsheet
        _, *parts = map(str.strip, _SPEAKER.split(value))
        value = [{"role": role, "content": text} for role, text in zip(parts[::2], parts[1::2], strict=True)]
    return [turn for turn, _ in _messages(value)]


def with_conversation_split(record: dict[str, Any]) -> dict[str, Any]:
    """Split a column that holds a whole conversation into the history, the last question and the answer to it."""
    for column, value in record.items():
        is_question = field_of(column) == "input"
        if (is_question or folded(column) in ("messages", "turns")) and _may_be_list(value):
            with suppress(ValueError):
                return _split(record, column)
    return record


def _may_be_list(value: Any) -> bool:
    return isinstance(value, list) or (isinstance(value, str) and value.startswith("[{"))


def _split(record: dict[str, Any], column: str) -> dict[str, Any]:
    messages = _messages(record[column])
    rest = {name: value for name, value in record.items() if name != column}
    given = {field_of(name): value for name, value in rest.items() if value is not None}
    last = max(at for at, (turn, _) in enumerate(messages) if turn.role == "user")
    question = messages[last][0].content
    if given.get("input", question) != question:  # the question has its own column, and all of these came before it
        last = len(messages)
    found = {"history": [turn.model_dump() for turn, _ in messages[:last]], "input": question}
    if messages[last + 1 :]:
        answer, message = messages[-1]
        found |= {"output": answer.content}
        found |= {name: passages for name, passages in message.items() if passages and field_of(name) == "contexts"}
    return rest | {field: value for field, value in found.items() if field_of(field) not in given}


def _messages(value: Any) -> list[tuple[Turn, dict[str, Any]]]:
    """Return each turn, with the object that it was read from."""
    found = []
    for item in as_list(value):
        is_pair = isinstance(item, list) and len(item) == 2
        for message in _from_pair(*item) if is_pair else [item]:
            if not isinstance(message, dict):
                raise ValueError(f"is not a list of messages. {_SHAPE}")
            name = str(next((message[key] for key in _ROLE_KEYS if message.get(key)), "")).strip().lower()
            if name not in _ROLES or not any(key in message for key in (*_TEXT_KEYS, "tool_calls")):
                raise ValueError(f"holds a message with no content, or whose role is not user or assistant. {_SHAPE}")
            if _ROLES[name] and (text := _text(message)).strip():
                found.append((Turn.model_validate({"role": _ROLES[name], "content": text}), message))
    return found


def _from_pair(first: Any, second: Any) -> list[dict[str, Any]]:
    """LangChain writes a message as (role, text), and an exchange as (question, answer)."""
    if str(first) in _ROLES:
        return [{"role": first, "content": second}]
    return [{"role": "user", "content": first}, {"role": "assistant", "content": second}]


def _text(content: Any) -> str:
    """Return the text of a message, which may come in parts. Images and tool calls have none."""
    if isinstance(content, list):
        parts = (part for part in content if not isinstance(part, dict) or "text" in str(part.get("type") or "text"))
        return "\n".join(filter(None, map(_text, parts)))
    if isinstance(content, dict):
        return _text(next((content[key] for key in _TEXT_KEYS if content.get(key) is not None), None))
    return "" if content is None else as_text(content)
