"""Keeping a target's credentials out of what is stored, shown and logged. Servers echo them."""

import base64
import logging
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from urllib.parse import parse_qsl, unquote, urlsplit

from ragtrial.evaluate.targets.protocol import Response
from ragtrial.retries import without_secrets

_CREDENTIAL = re.compile(
    r"(?i)(?:key|token|secret|passw(?:or)?d|auth|authorization|authentication|cookie|credentials?|jwt|sig|signature)$"
)
_PUBLIC_HEADERS = re.compile(r"accept.*|content-.*|user-agent|cache-control|connection")
_LOOKS_LIKE_A_KEY = re.compile(r"(?=.*\d)[\w.~+/=-]{20,}")


class Secrets:
    """Errors lose every value that might be a secret. Answers lose credentials only, as the rest may be their topic."""

    def __init__(self, url: str, headers: Mapping[str, str], environment: Mapping[str, str]) -> None:
        address = urlsplit(url)
        own_headers = {name: value for name, value in headers.items() if not _PUBLIC_HEADERS.fullmatch(name)}
        named = [*own_headers.items(), *parse_qsl(address.query), *environment.items()]
        self._credentials = {part for name, value in named if _CREDENTIAL.search(name) for part in _parts(value)}
        self._credentials |= {
            value
            for value in environment.values()
            if _LOOKS_LIKE_A_KEY.fullmatch(value) and any(value in header for header in own_headers.values())
        }
        if address.username or address.password:
            user, password = unquote(address.username or ""), unquote(address.password or "")
            self._credentials |= {password or user, base64.b64encode(f"{user}:{password}".encode()).decode()}
        self._private = {*own_headers.values(), *environment.values()}

    def add(self, token: str) -> None:
        self._credentials.add(token)

    def without_credentials(self, text: str) -> str:
        return without_secrets(text, tuple(self._credentials))

    def hidden(self, text: str) -> str:
        return without_secrets(text, (*tuple(self._credentials), *self._private))

    def cleaned(self, response: Response) -> Response:
        clean = self.without_credentials
        return replace(
            response,
            output=response.output and clean(response.output),
            contexts=response.contexts and list(map(clean, response.contexts)),
            retrieved_ids=response.retrieved_ids and list(map(clean, response.retrieved_ids)),
        )

    @contextmanager
    def kept_from_logs(self) -> Iterator[None]:
        """The HTTP client logs each request's URL, and at its finest level each reply's headers."""

        def clean(record: logging.LogRecord) -> bool:
            record.msg, record.args = self.hidden(record.getMessage()), ()
            return True

        loggers = [logging.getLogger(name) for name in ("httpx2", "httpcore2.http11")]
        for logger in loggers:
            logger.addFilter(clean)
        try:
            yield
        finally:
            for logger in loggers:
                logger.removeFilter(clean)


def without_own_keys(text: str) -> str:
    """For the errors of a Python target, whose keys are most likely in this process's environment."""
    return without_secrets(text, [value for name, value in os.environ.items() if _CREDENTIAL.search(name)])


def _parts(value: str) -> list[str]:
    """A value may be echoed without its scheme, as in "Bearer x", or one cookie at a time."""
    cookies = [pair.partition("=")[2].strip() for pair in value.split(";")]
    return [value, value.rpartition(" ")[2], *(cookie for cookie in cookies if len(cookie) >= 16)]
