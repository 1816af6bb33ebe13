"""URLs and e-mail addresses that the passages don't have."""

import re
from collections.abc import Iterator, Sequence

from ragtrial.judges.citations import URL
from ragtrial.judges.exact.mismatch import Mismatch

# What writers put where the reader's own value goes.
PLACEHOLDER = re.compile(
    r"(?i)(?<![a-z])(?:your|my(?!sql)|example|sample|foo|bar\b|xxx|path/to|placeholder|localhost|127\.0\.0\.1)"
    r"|<[^<>]+>|\{[^{}]*\}|\.\.\.|…"
)
_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}\b")
_VARIABLE_SEGMENT = re.compile(r"[{<:$].*|[A-Z_]+|(?!v\d).*\d.*")


def unknown_addresses(text: str, known: str, *, in_code: bool) -> Iterator[Mismatch]:
    """Yield each URL or email address in the text that `known` lacks.

    Code often calls other sites as examples, so there a URL is reported only if its site is one that `known` has.
    """
    lowered = known.casefold()
    documented = [_segments(url) for url in URL.findall(known)]
    for url in URL.findall(text):
        host, *path = segments = _segments(url)
        is_written = re.search(rf"(?<![\w-]){re.escape('/'.join(segments).casefold())}(?![\w-])", lowered)
        bases: list[list[str]] = [other[1:] for other in documented if other[0] == host]
        fits = bool(bases) and any(
            _fits(path, [*base, *rest]) for base in [list[str](), *bases] for rest in _paths(known)
        )
        if is_written or fits or PLACEHOLDER.search(host):
            continue
        if not in_code or any(_site(host) == _site(other[0]) for other in documented):
            yield Mismatch(url, f"no passage has the address {url}")
    for address in () if in_code else _EMAIL.findall(text):
        if address.casefold() not in lowered and not PLACEHOLDER.search(address):
            yield Mismatch(address, f"no passage has the address {address}")


def without_addresses(text: str) -> str:
    return _EMAIL.sub(" ", URL.sub(" ", text))


def _segments(url: str) -> list[str]:
    host, *path = re.split(r"[?#]", url.partition("://")[2])[0].rstrip("/").split("/")
    return [host.casefold().removeprefix("www."), *path]


def _paths(known: str) -> list[list[str]]:
    """Return the empty path, and each path that `known` writes without a host, such as /v1/orders.

    API documentation often gives the host only once.
    """
    return [[], *(found.strip("/.").split("/") for found in re.findall(r"(?<![\w/:])/[\w{}<>:./-]+", known))]


def _site(host: str) -> str:
    return host.split(".")[-2:][0]


def _fits(path: Sequence[str], pattern: Sequence[str]) -> bool:
    """Whether a path matches a documented one, allowing different ids in its variable segments."""
    return len(path) == len(pattern) and all(
        own == given or given.startswith(("{", "<", ":")) or all(map(_VARIABLE_SEGMENT.fullmatch, (own, given)))
        for own, given in zip(path, pattern, strict=True)
    )
