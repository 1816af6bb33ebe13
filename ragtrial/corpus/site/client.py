"""Fetching from one site: only under the address given, as robots.txt allows, and one request at a time."""

import os
import posixpath
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version

import httpx2
from protego import Protego

from ragtrial.errors import InputError
from ragtrial.io import limits
from ragtrial.io.retry import pause_before_retry
from ragtrial.io.threads import pause
from ragtrial.secrets import mask_message, remember

_PAUSE = 0.2  # Seconds between requests, unless robots.txt asks for more.
_TRIES = 3
_AGENT = "ragtrial"
_REDIRECTS = 10
_FILE_NAME = re.compile(r"(?i)[^/]*\.(?:x?html?|php|aspx?|xml|gz|pdf|docx|pptx|md)$")
_SUFFIXES = {
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "text/markdown": ".md",
    "application/pdf": ".pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": ".docx",
    "application/vnd.openxmlformats-officedocument.presentationml.presentation": ".pptx",
}


class Gone(Exception):
    """The site says that there is no page to read at this address."""


class Unavailable(Exception):
    """The page can't be fetched now, which says nothing about whether it still exists."""


@dataclass(frozen=True)
class Page:
    url: httpx2.URL  # After redirects.
    suffix: str | None  # Of the format that it is read as, if there is one.
    data: bytes


class SiteClient:
    def __init__(self, start: httpx2.URL, http: httpx2.Client) -> None:
        self._start, self._http, self._headers = start, http, _own_headers()
        self._http.headers["User-Agent"] = f"{_AGENT}/{version('ragtrial')}"
        self._folder = _FILE_NAME.sub("", start.path).rstrip("/") + "/"
        self._robots, self._pause = Protego.parse(""), 0.0

    def read_robots(self) -> None:
        """Read robots.txt. If the server fails to give it, nothing may be fetched, so `Unavailable` is raised."""
        url, headers = self._start.join("/robots.txt"), self._headers
        for _ in range(_REDIRECTS):
            reply, data = self._request(url, headers, any_type=True)
            if not reply.has_redirect_location or not self._is_same_site(url := _target(reply)):
                break
            headers = {}
        if reply.is_server_error or reply.status_code == 429:
            raise Unavailable(f"its robots.txt answers with status {reply.status_code}")
        self._robots = Protego.parse(data.decode("utf-8-sig", "replace"))
        self._pause = max(_PAUSE, self._robots.crawl_delay(_AGENT) or 0)

    def covers(self, url: httpx2.URL) -> bool:
        """Whether the address is on the site's host and under its path, however a server resolves dots in it."""
        path = posixpath.normpath(url.path.replace("\\", "/").replace("..;", "..")).rstrip("/") + "/"
        return self._is_same_site(url) and path.startswith(self._folder)

    def allows(self, url: httpx2.URL) -> bool:
        return bool(self._robots.can_fetch(str(url), _AGENT))

    def get(self, url: httpx2.URL, any_type: bool = False, is_known: bool = False) -> Page:
        """Fetch a page. The body of a format that is not read is left empty, unless `any_type` is set.

        If a page that `is_known` redirects for the time being, as to a login or an outage notice, it is unavailable.
        """
        for _ in range(_REDIRECTS):
            if not self.allows(url):
                raise Gone("robots.txt forbids it")
            reply, data = self._request(url, self._headers, any_type)
            if reply.is_success:
                return Page(url, _suffix(reply), data)
            if not reply.has_redirect_location:
                raise (Gone if reply.status_code in (404, 410) else Unavailable)(f"status {reply.status_code}")
            url, is_permanent = _target(reply), reply.status_code in (301, 308)
            problem = f"it redirects to {url.copy_with(query=None, userinfo=b'')}"
            if not self.covers(url):
                raise (Gone if is_permanent else Unavailable)(f"{problem}, which is outside the address given")
            if is_known and not is_permanent:
                raise Unavailable(f"{problem} for now")
        raise Unavailable("it redirects without end")

    def _is_same_site(self, url: httpx2.URL) -> bool:
        return (url.scheme, url.netloc, url.userinfo) == (self._start.scheme, self._start.netloc, b"")

    def _request(self, url: httpx2.URL, headers: dict[str, str], any_type: bool) -> tuple[httpx2.Response, bytes]:
        tries = 0
        while True:
            tries += 1
            pause(self._pause)
            try:
                with self._http.stream("GET", url, headers=headers, follow_redirects=False) as reply:
                    if tries == _TRIES or not (reply.is_server_error or reply.status_code == 429):
                        return reply, _body(reply) if reply.is_success and (any_type or _suffix(reply)) else b""
                pause(pause_before_retry(tries - 1, reply.headers))
            except (httpx2.RequestError, httpx2.InvalidURL) as error:
                if tries == _TRIES:
                    raise Unavailable(mask_message(str(error) or type(error).__name__, headers.values())) from error
                pause(pause_before_retry(tries - 1, {}))


def _target(reply: httpx2.Response) -> httpx2.URL:
    return reply.url.join(reply.headers["location"]).copy_with(fragment=None)


def _suffix(reply: httpx2.Response) -> str | None:
    return _SUFFIXES.get(reply.headers.get("content-type", "text/html").partition(";")[0].strip().lower())


def _body(reply: httpx2.Response) -> bytes:
    """Read a body up to the limit. Text whose encoding the server names becomes UTF-8."""
    data, deadline = bytearray(), time.monotonic() + limits.PARSING_SECONDS
    for block in reply.iter_bytes():
        data += block
        if time.monotonic() > deadline:
            raise Unavailable(f"it takes longer than {limits.PARSING_SECONDS} seconds to arrive")
        if len(data) > limits.TEXT_BYTES:
            raise Unavailable(f"it is larger than the limit of {limits.TEXT_BYTES // limits.MB} MB")
    if reply.charset_encoding and _suffix(reply) in (".html", ".md"):
        encoding = "cp1252" if reply.charset_encoding.lower() == "iso-8859-1" else reply.charset_encoding
        with suppress(UnicodeError, LookupError):
            return data.decode(encoding).lstrip("\ufeff").encode("utf-8-sig")
    return bytes(data)


def _own_headers() -> dict[str, str]:
    headers = {}
    for line in filter(str.strip, os.environ.get("RAGTRIAL_SITE_HEADERS", "").splitlines()):
        if not (header := re.fullmatch(r"([\w-]+): *([ -~]+)", line.strip(), re.ASCII)):
            raise InputError("RAGTRIAL_SITE_HEADERS has a line that is no header. Write each as 'Name: value'.")
        headers[header[1]] = header[2]
        remember(header[2], header[2].split()[-1])
    return headers
