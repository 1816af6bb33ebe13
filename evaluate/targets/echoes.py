"""Keeping secrets out of what a system sends back. Servers echo requests, and exceptions quote settings."""

import json
import logging
import re
from base64 import b64decode
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from ragtrial.io.paths import without_paths
from ragtrial.records import Document, Question, Row
from ragtrial.secrets import (
    MASK,
    Secrets,
    is_credential_name,
    login_of,
    looks_random,
    mask_log,
    mask_message,
    mask_urls,
    own_credentials,
    remember,
    secrets_in_url,
)

from .protocol import Ask, Response, Target

_PUBLIC_HEADERS = re.compile(r"accept.*|content-.*|user-agent|cache-control|connection")
_ASSIGNMENT = r"""(=|["']: ?\\?["']|Bearer )"""


class RequestSecrets:
    """The secrets in a target's requests, which must be masked if it echoes them."""

    def __init__(
        self, url: str, headers: Mapping[str, str], body: bytes | None, environment: Mapping[str, str]
    ) -> None:
        address = urlsplit(url)
        own_headers = {name: value for name, value in headers.items() if not _PUBLIC_HEADERS.fullmatch(name)}
        named = [*own_headers.items(), *parse_qsl(address.query), *_fields(json.loads(body or "null"))]
        named += environment.items()
        self.credentials = {part for name, value in named if is_credential_name(name) for part in _parts(value)}
        self.credentials = (self.credentials | {*login_of(url)}) - {""}
        # The values of the environment variables that the request uses. Of a URL, only the parts that look like keys
        # are kept, because retrieved sources are often on the same host and must not be masked.
        self.settings = {
            part
            for value in environment.values()
            if value not in address.netloc.rpartition("@")[2]
            for part in (secrets_in_url(value) if "://" in value else [value])
        }
        self._private = {value for value in environment.values() if len(value) >= 4}
        self._private |= {value for value in own_headers.values() if len(value) >= 6}
        remember(*(self.credentials - self.settings))

    def hidden(self, message: str) -> str:
        """Return the message with the request's secrets masked."""
        return mask_message(message, self._known())

    def _known(self) -> list[str]:
        return [*self.credentials, *filter(looks_random, self.settings), *self._private]

    @contextmanager
    def kept_from_logs(self) -> Iterator[None]:
        def clean(record: logging.LogRecord) -> bool:
            return mask_log(record, self._known())

        loggers = [logging.getLogger(name) for name in ("httpx2", "httpcore2.http11")]
        for logger in loggers:
            logger.addFilter(clean)
        try:
            yield
        finally:
            for logger in loggers:
                logger.removeFilter(clean)


class MaskedTarget:
    """Wraps a target and masks secrets in its responses.

    A value that is an ordinary word, or that appears in the test set, is left alone: masking it would change scores.
    """

    def __init__(
        self, target: Target, sent: RequestSecrets | None, rows: Sequence[Row], documents: Sequence[Document]
    ) -> None:
        self.identity, self.takes_contexts, self.provides = target.identity, target.takes_contexts, target.provides
        self.takes_history = target.takes_history
        self.target, self.sent = target, sent or RequestSecrets("", {}, None, {})
        self._own = set(filter(looks_random, own_credentials()))
        self._is_in_set = cache(lambda value: any(value in text for text in _texts(rows, documents)))

    def values_of(self, question: Question) -> Mapping[str, Any]:
        return self.target.values_of(question)

    def answer(self, asks: Sequence[Ask]) -> Iterator[tuple[int, Response]]:
        for position, response in self.target.answer(asks):
            values = [*self._own, *self.sent.credentials, *self.sent.settings]
            secrets = {value: Secrets([value]) for value in sorted(values, key=len, reverse=True)}
            masked = replace(
                response,
                output=response.output and self._content(response.output, secrets),
                contexts=response.contexts and [self._content(text, secrets) for text in response.contexts],
                retrieved_ids=response.retrieved_ids and [self._content(id, secrets) for id in response.retrieved_ids],
                error=response.error and without_paths(mask_message(response.error)),
                unmatched={name: self.sent.hidden(why) for name, why in response.unmatched.items()},
            )
            yield position, masked

    def _content(self, text: str, secrets: Mapping[str, Secrets]) -> str:
        for value, secret in secrets.items():
            if not any(spelling in text for spelling in secret.spellings):
                continue
            is_credential = value in self.sent.credentials
            if not (is_credential and looks_random(value)) and self._is_in_set(value):
                text = _unassigned(text, secret) if is_credential else text
            elif len(value) < 6 or re.fullmatch(r"[^\W\d_]{,11}(?: [^\W\d_]{,11})?", value):
                text = _unassigned(text, secret)
            else:
                text = secret.mask(text)
        return mask_urls(text)


def _unassigned(text: str, secret: Secrets) -> str:
    """Mask a value only where a request is quoted, as in `pin=1234` or `"password": "sunshine"`."""
    return re.sub(rf"{_ASSIGNMENT}(?:{'|'.join(map(re.escape, secret.spellings))})(?![\w-])", rf"\1{MASK}", text)


def _texts(rows: Iterable[Row], documents: Iterable[Document]) -> Iterator[str]:
    of_documents = (text for each in documents for text in (each.doc_id, each.url, each.text))
    of_rows = (
        text
        for row in rows
        for text in (
            row.input,
            row.reference,
            *row.relevant_ids,
            *map(str, row.history),
            *(span.quote for span in row.evidence),
        )
    )
    return filter(None, chain(of_documents, of_rows))


def _fields(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Each text in a JSON value, with the name of its field."""
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else ((name, item) for item in value):
            yield from _fields(item, key)


def _parts(value: str) -> list[str]:
    """Return the parts of a credential that a server may echo: the bare token, a Basic password, or each cookie."""
    scheme, _, bare = value.partition(" ")
    cookies = [pair.partition("=")[2].strip() for pair in value.split(";")]
    parts = [bare if bare and " " not in bare and scheme.isalpha() else value, *filter(looks_random, cookies)]
    if scheme.lower() == "basic":
        with suppress(ValueError):
            user, _, password = b64decode(bare).decode().partition(":")
            parts.append(password or user)
    return parts
