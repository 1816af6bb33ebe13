"""Filling in an HTTP target's URL, headers and body."""

import json
import os
import re
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from ragtrial.config.targets import TargetConfig
from ragtrial.errors import InputError, suggest

from ..echoes import RequestSecrets
from ..protocol import Ask

_SLOT = re.compile(r"\{\{\s*(\w+)\s*\}\}|\$\{(\w+)\}")
_STRING_OR_SLOT = re.compile(rf'"(?:[^"\\]|\\.)*"|{_SLOT.pattern}')
_PLACEHOLDERS = ("input", "uuid", "contexts")


@dataclass(frozen=True)
class HttpRequest:
    method: str
    url: str
    headers: dict[str, str]
    content: bytes | None


class RequestTemplate:
    """Builds requests. Placeholders are filled in one pass, so text in a question is never read as one."""

    def __init__(self, place: str, settings: TargetConfig) -> None:
        self._settings = settings
        slots = _SLOT.findall("\n".join([settings.url or "", settings.body or "", *settings.headers.values()]))
        self.placeholders = {name for name, _ in slots if name}
        self.environment = {variable: os.environ.get(variable, "").strip() for _, variable in slots if variable}
        for name in self.placeholders - set(_PLACEHOLDERS):
            raise InputError(f"{place}: there is no placeholder {{{{{name}}}}}. {suggest(name, _PLACEHOLDERS)}")
        for variable in (variable for variable, value in self.environment.items() if not value):
            raise InputError(f"{place} uses ${{{variable}}}, which is not set. Set that environment variable.")
        if "input" not in self.placeholders:
            raise InputError(f"""{place} never sends the question. Add body = '{{"question": "{{{{input}}}}"}}'.""")
        sample = self.fill(Ask("question", ["passage"]))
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
        blank = self.fill(Ask(""))
        self.sent = RequestSecrets(blank.url, blank.headers, blank.content, self.environment)

    def fill(self, ask: Ask) -> HttpRequest:
        values: dict[str, Any] = {
            "input": ask.question,
            "uuid": str(uuid.uuid4()),
            "contexts": list(ask.contexts or ()),
        }

        def as_text(template: str, escape: Callable[[str], str], escape_secrets: bool = False) -> str:
            def fill_slot(slot: re.Match[str]) -> str:
                if slot[2]:
                    return escape(self.environment[slot[2]]) if escape_secrets else self.environment[slot[2]]
                return escape("\n\n".join(values["contexts"]) if slot[1] == "contexts" else values[slot[1]])

            return _SLOT.sub(fill_slot, template)

        def as_json(token: re.Match[str]) -> str:
            """A slot outside quotes becomes a whole JSON value; one inside them, part of the string."""
            if token.group().startswith('"'):
                return as_text(token.group(), lambda text: json.dumps(text)[1:-1], escape_secrets=True)
            return json.dumps(values[token[1]]) if token[1] else self.environment[token[2]]

        body = self._settings.body
        address, mark, query = (self._settings.url or "").partition("?")
        headers = {"content-type": "application/json"} if body else {}
        headers |= {"accept": "text/event-stream"} if self._settings.stream == "sse" else {}
        headers |= {name.lower(): as_text(value, _percent_encoded) for name, value in self._settings.headers.items()}
        headers |= {"traceparent": ask.traceparent} if ask.traceparent else {}
        return HttpRequest(
            self._settings.method or ("POST" if body else "GET"),
            as_text(address, _percent_encoded) + mark + as_text(query, _percent_encoded, escape_secrets=True),
            headers,
            _STRING_OR_SLOT.sub(as_json, body).encode() if body else None,
        )


def _percent_encoded(text: str) -> str:
    return quote(text, safe="", errors="replace")
