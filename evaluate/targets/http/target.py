"""A system behind an HTTP endpoint."""

import time
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import replace
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any, Literal

import httpx2

from ragtrial.config.targets import TargetConfig
from ragtrial.errors import InputError, Stopped
from ragtrial.io.retry import TEMPORARY_STATUSES, pause_before_retry
from ragtrial.io.threads import pause
from ragtrial.io.token_command import CommandToken
from ragtrial.records import Question
from ragtrial.text.conversation import user_turns

from ..protocol import Ask, Response, one_by_one
from ..size import TooLarge
from .body import receive
from .reply import ReplyReader
from .request import HttpRequest, RequestTemplate

_DEFAULT_CONCURRENCY = 4
# How often one question may refresh the token, by HTTP status.
# Another thread's token may expire just as this one gets to use it.
_TOKEN_REFRESHES = {401: 3, 403: 1}


class HttpTarget:
    def __init__(self, name: str, settings: TargetConfig, concurrency: int | None) -> None:
        self._name, self._settings = name, settings
        place = f"[targets.{name}] in ragtrial.toml"
        self._template, self._reader = RequestTemplate(place, settings), ReplyReader(place, settings)
        self._token = CommandToken(settings.token_command) if settings.token_command else None
        self._workers = concurrency or _DEFAULT_CONCURRENCY
        self.sent = self._template.sent
        self._has_answered = False
        # The identity leaves out headers and the query string, because their credentials may be renewed mid-run.
        reading = {"method", "body", "stream", "answer_path", "answer_event", "contexts_path", "ids_path"}
        self.identity = [self._template.address, settings.model_dump(include=reading)]
        self.takes_contexts: Literal["never", "attacks"] = (
            "attacks" if "contexts" in self._template.placeholders else "never"
        )
        self.takes_history = self._template.sends_history or self._template.has_session
        sources = {"contexts": settings.contexts_path, "retrieved_ids": settings.ids_path or settings.contexts_path}
        self.provides = frozenset({"output", *(field for field, path in sources.items() if path)})

    def values_of(self, question: Question) -> dict[str, Any]:
        return self._template.values_of(question)

    def answer(self, asks: Sequence[Ask]) -> Iterator[tuple[int, Response]]:
        timeout = httpx2.Timeout(self._settings.timeout, connect=min(10, self._settings.timeout), pool=None)
        limits = httpx2.Limits(max_connections=None)
        # All rows share the client, so it must keep no cookies. Each conversation keeps its own.
        no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
        with self.sent.kept_from_logs(), httpx2.Client(timeout=timeout, limits=limits, cookies=no_cookies) as client:
            yield from one_by_one(lambda ask: self._ask(client, ask), asks, self._workers)

    def _ask(self, client: httpx2.Client, ask: Ask) -> Response:
        tries = refreshes = 0
        while True:
            pause()  # after Ctrl-C, nothing is tried again
            token = self._token.get() if self._token else None
            self.sent.credentials.update([token] if token else [])
            try:
                reply, response = self._converse(client, ask, token)
            except TooLarge as error:
                return Response(error=str(error))
            except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
                if not self._has_answered or tries >= self._settings.retries:
                    raise Stopped(
                        f"Can't reach the target '{self._name}' ({self.sent.hidden(str(error))}). "
                        "Start it or check its url, and run again: the answers so far are kept."
                    ) from None
                pause(pause_before_retry(tries, {}))
            except (httpx2.HTTPError, httpx2.InvalidURL) as error:
                if tries >= self._settings.retries:
                    if isinstance(error, httpx2.TimeoutException):
                        return Response(error=f"no whole reply within {self._settings.timeout:g} s", timed_out=True)
                    return Response(error=f"the reply broke off: {self.sent.hidden(str(error))}")
            else:
                refused = response.error and refreshes < _TOKEN_REFRESHES.get(reply.status_code, 0)
                if refused and self._token and token:
                    self._token.expire(token)
                    refreshes += 1
                    continue
                if not response.error:
                    self._has_answered = True
                    return response
                self._stop_if_hopeless(reply.status_code, response.error)
                if reply.status_code not in TEMPORARY_STATUSES or tries >= self._settings.retries:
                    return response
                pause(pause_before_retry(tries, reply.headers))
            tries += 1

    def _converse(self, client: httpx2.Client, ask: Ask, token: str | None) -> tuple[httpx2.Response, Response]:
        """Make one attempt, in a new session. A retry starts over, as the bot may have kept the failed turn."""
        session, cookies = str(uuid.uuid4()), httpx2.Cookies()
        for earlier in [] if self._template.sends_history else user_turns(ask.history):
            request = self._template.fill(Ask(earlier, values=ask.values), session)
            reply, response = self._send(client, request, token, cookies)
            if response.error:
                return reply, replace(response, error=f"on an earlier turn, {response.error}")
            pause()
        return self._send(client, self._template.fill(ask, session), token, cookies)

    def _send(
        self, client: httpx2.Client, request: HttpRequest, token: str | None, cookies: httpx2.Cookies
    ) -> tuple[httpx2.Response, Response]:
        headers = _headers_with(cookies, request) | ({"authorization": f"Bearer {token}"} if token else {})
        start, deadline = time.perf_counter(), time.monotonic() + self._settings.timeout
        with client.stream(request.method, request.url, headers=headers, content=request.content) as reply:
            body, arrived = receive(reply, self._settings, deadline)
        cookies.extract_cookies(reply)
        response = self._read(reply, body)
        return reply, response if response.error else replace(response, latency=arrived - start)

    def _read(self, reply: httpx2.Response, body: str) -> Response:
        raw = f"HTTP {reply.status_code} {reply.headers.get('content-type', '')}\n{body}"
        for rule in self._settings.blocked:
            if rule.status in (None, reply.status_code) and (rule.contains or "") in body:
                return Response("", blocked=True, raw=raw)
        if not reply.is_success:
            moved = f" to {reply.headers.get('location')}; set url to that" if reply.is_redirect else ""
            said = self.sent.hidden(f"{moved}: {body}")
            return Response(error=" ".join(f"HTTP {reply.status_code}{said}".split())[:300], raw=raw)
        try:
            return replace(self._reader.read(body), raw=raw)
        except ValueError as error:
            return Response(error=self._why_unreadable(body, error), raw=raw)

    def _why_unreadable(self, body: str, error: ValueError) -> str:
        """Return the reason why a reply can't be read, without secrets.

        The reply is masked and parsed again, since the first error quotes only part of it and may cut a secret in half.
        """
        try:
            self._reader.read(self.sent.hidden(body))
        except ValueError as masked:
            error = masked
        return self.sent.hidden(str(error))

    def _stop_if_hopeless(self, status: int, error: str) -> None:
        if status == 401 or (status == 403 and not self._has_answered):
            raise InputError(
                f"The target '{self._name}' refused the key ({error}). Check its headers or token_command."
            )
        if status in (404, 405) and not self._has_answered:
            raise InputError(f"The target '{self._name}' has no such route ({error}). Check its url and method.")


def _headers_with(cookies: httpx2.Cookies, request: HttpRequest) -> dict[str, str]:
    """Return the request's headers with the conversation's cookies. A configured cookie of the same name wins."""
    received = httpx2.Request(request.method, request.url, cookies=cookies).headers.get("cookie")
    if not received:
        return request.headers
    configured = [pair.strip() for pair in request.headers.get("cookie", "").split(";") if pair.strip()]
    names = {pair.partition("=")[0] for pair in configured}
    added = [pair for pair in received.split("; ") if pair.partition("=")[0] not in names]
    return request.headers | {"cookie": "; ".join([*configured, *added])}
