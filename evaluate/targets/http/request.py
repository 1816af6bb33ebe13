"""Filling in an HTTP target's URL, headers and body."""

import json
import os
import re
import string
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from ragtrial.config.targets import TargetConfig
from ragtrial.errors import InputError, suggest
from ragtrial.records import Question, Turn
from ragtrial.tables.cells import jsonable
from ragtrial.text.conversation import transcript

from ..echoes import RequestSecrets
from ..protocol import Ask

_SLOT = re.compile(r"\{\{\s*(\w+|row\.[^{}]+?)\s*\}\}|\$\{(\w+)\}")
_TURNS_IN_LIST = r"(?P<before>[\[,])\s*\{\{\s*(?P<turns>history|messages)\s*\}\}\s*(?P<after>,?)"
_JSON_TOKEN = re.compile(rf'"(?:[^"\\]|\\.)*"|{_TURNS_IN_LIST}|{_SLOT.pattern}')
_PLACEHOLDERS = ("input", "uuid", "contexts", "history", "messages", "row.COLUMN")


@dataclass(frozen=True)
class HttpRequest:
    method: str
    url: str
    headers: dict[str, str]
    content: bytes | None


class RequestTemplate:
    """Builds requests. Placeholders are filled in one pass, so text in a question is never read as one."""

    def __init__(self, place: str, settings: TargetConfig) -> None:
        self._place, self._settings = place, settings
        slots = _SLOT.findall("\n".join([settings.url or "", settings.body or "", *settings.headers.values()]))
        self.placeholders = {name for name, _ in slots if name}
        self.environment = {variable: os.environ.get(variable, "").strip() for _, variable in slots if variable}
        self._row_slots = sorted(name for name in self.placeholders if name.startswith("row."))
        self.sends_history = bool(self.placeholders & {"history", "messages"})
        self.has_session = "uuid" in self.placeholders and settings.replay
        for name in self.placeholders - {*_PLACEHOLDERS, *self._row_slots}:
            raise InputError(f"{place}: there is no placeholder {{{{{name}}}}}. {suggest(name, _PLACEHOLDERS)}")
        for variable in (variable for variable, value in self.environment.items() if not value):
            raise InputError(f"{place} uses ${{{variable}}}, which is not set. Set that environment variable.")
        if not self.placeholders & {"input", "messages"}:
            raise InputError(f"""{place} never sends the question. Add body = '{{"question": "{{{{input}}}}"}}'.""")
        sample = self.fill(Ask("question", ["passage"], values=dict.fromkeys(self._row_slots, "1")), "1")
        if not re.match(r"https?://(?:[^/?@]*@)?(?:[^/?:\s]+|\[[\w:]+\])(?::\d{1,5})?(?:[/?]|$)", sample.url):
            raise InputError(f"{place}: url is not an address. Write it like https://host:port/path.")
        self.address = _SLOT.sub(lambda slot: self.environment.get(slot[2], ""), settings.url or "").partition("?")[0]
        for name, value in sample.headers.items():
            if not (name + value).isascii() or not (name + value).isprintable():
                raise InputError(f"{place}: the header {name} may hold only ASCII, on one line.")
        try:
            json.loads(sample.content or "null")
        except json.JSONDecodeError as error:
            raise InputError(f"{place}: body is not JSON ({error.msg}). Check its quotes and commas.") from None
        blank = self.fill(Ask("", values=dict.fromkeys(self._row_slots, "")), "")
        self.sent = RequestSecrets(blank.url, blank.headers, blank.content, self.environment)

    def values_of(self, question: Question) -> dict[str, Any]:
        """The value of each {{row.COLUMN}} or {{row.COLUMN|default}}, by the placeholder's text."""
        values = {}
        for slot in self._row_slots:
            column, has_default, default = (part.strip() for part in slot.removeprefix("row.").partition("|"))
            if (value := question.column(column)) is None and not has_default:
                hint = suggest(column, question.own_columns) if question.own_columns else ""
                raise InputError(
                    f"{self._place} sends {{{{{slot}}}}}, and row {question.id} has no '{column}'. Fill it in, or give "
                    f"a default for such rows, as in {{{{row.{column}|guest}}}}. {hint}".strip()
                )
            values[slot] = _typed(default) if value is None else jsonable(value)
        return values

    def fill(self, ask: Ask, session: str) -> HttpRequest:
        """Build the request for one question. `session` is the value of {{uuid}}."""
        turns = {"history": list(ask.history), "messages": [*ask.history, Turn(role="user", content=ask.question)]}
        values: dict[str, Any] = {"input": ask.question, "uuid": session, "contexts": list(ask.contexts or ())}
        values |= {name: [turn.model_dump() for turn in said] for name, said in turns.items()} | dict(ask.values)
        texts = {name: value if isinstance(value, str) else json.dumps(value) for name, value in values.items()}
        texts["contexts"] = "\n\n".join(values["contexts"])

        def filled(template: str, escaped: Callable[[str], str], escape_secret: Callable[[str], str] = str) -> str:
            return _SLOT.sub(
                lambda slot: escaped(slot[1]) if slot[1] else escape_secret(self.environment[slot[2]]), template
            )

        def in_url(name: str) -> str:
            text = _percent_encoded(texts[name])
            return text if text.strip(".") else text.replace(".", "%2E")  # `..` would lead to another path

        def in_header(name: str) -> str:
            """Encode a value for a header.

            Only what a header can't hold is escaped, so that a token arrives unchanged.
            """
            if name in ("input", "contexts"):
                return in_url(name)
            return quote(texts[name].strip(), safe=f" {string.punctuation}", errors="replace")

        def in_string(name: str) -> str:
            return _json_escaped(transcript(turns[name]) if name in turns else texts[name])

        def as_json(token: re.Match[str]) -> str:
            """A slot inside quotes becomes part of the string. Turns inside a list become items of that list."""
            if token.group().startswith('"'):
                return filled(token.group(), in_string, _json_escaped)
            if token["turns"]:
                items = json.dumps(values[token["turns"]])[1:-1]
                if items:
                    return token["before"] + items + token["after"]
                return token["before"] if token["before"] == "[" or token["after"] else ""
            return filled(token.group(), lambda name: json.dumps(values[name]))

        body = self._settings.body
        address, mark, query = (self._settings.url or "").partition("?")
        headers = {"content-type": "application/json"} if body else {}
        headers |= {"accept": "text/event-stream"} if self._settings.stream == "sse" else {}
        for name, value in self._settings.headers.items():
            headers[name.lower()] = filled(value, in_url if name.lower() == "cookie" else in_header).strip(" ")
        headers |= {"traceparent": ask.traceparent} if ask.traceparent else {}
        return HttpRequest(
            self._settings.method or ("POST" if body else "GET"),
            filled(address, in_url) + mark + filled(query, in_url, _percent_encoded),
            headers,
            _JSON_TOKEN.sub(as_json, body).encode() if body else None,
        )


def _typed(default: str) -> Any:
    """A default such as 0, true or [] keeps its JSON type, as a row's value does."""
    with suppress(ValueError):
        if json.dumps(value := json.loads(default), allow_nan=False) == default:
            return value
    return default


def _percent_encoded(text: str) -> str:
    return quote(text, safe="", errors="replace")


def _json_escaped(text: str) -> str:
    return json.dumps(text)[1:-1]
