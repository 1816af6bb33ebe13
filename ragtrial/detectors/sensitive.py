"""Finding and masking what must not enter a set or an upload: secrets, home folder paths and personal data."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache

from ragtrial.detectors.pii import Finding, find_pii, is_allowed
from ragtrial.errors import InputError, Stopped
from ragtrial.models.calls import Calls, Failure
from ragtrial.secrets import find_secrets

_HOME = re.compile(r"(?<![\w.])(?:/home/|/Users/|[A-Za-z]:\\+Users\\+)[\w.-]+")
_PRIVATE_KEY = re.compile(r"(?<=PRIVATE KEY-----)\s[\w+/=\s]{40,}")  # the key itself, after its first line
_WITHOUT_NAMES = "To go on without looking for them, give --allow name."


def sensitive_in_each(texts: Sequence[str], allow: Sequence[str], names_by: Calls | None = None) -> list[list[Finding]]:
    """The findings of each text. People's names need a local model, and are found only if `names_by` can call one."""
    try:
        found = find_pii(texts, names_by or Calls(cache=None), names=names_by is not None, allow=allow)
    except InputError as error:
        raise InputError(f"Can't look for people's names: {error} {_WITHOUT_NAMES}") from error
    results = []
    for text, personal in zip(texts, found, strict=True):
        if isinstance(personal, Failure):
            raise Stopped(f"Could not look for people's names: {personal.reason.rstrip('.')}. {_WITHOUT_NAMES}")
        others = secrets_in(text) + _found("path", text, map(re.Match.span, _HOME.finditer(text)))
        # A password in a URL also looks like an email address, and must not be shown in full as one.
        apart = [each for each in personal if not any(each.start < it.end and it.start < each.end for it in others)]
        results.append([*(each for each in others if not is_allowed(each, allow)), *apart])
    return results


def sensitive_in(text: str, allow: Sequence[str] = ()) -> list[Finding]:
    return sensitive_in_each([text], allow)[0]


def secrets_in(text: str, allow: Sequence[str] = ()) -> list[Finding]:
    spans = [*find_secrets(text), *map(re.Match.span, _PRIVATE_KEY.finditer(text))]
    return [each for each in _found("secret", text, spans) if not is_allowed(each, allow)]


def absent_from(texts: Sequence[str]) -> Callable[[str], bool]:
    """Return a test for values that the texts lack. One that they have, such as a help desk address, is not private."""

    @cache
    def is_absent(value: str) -> bool:
        whole = re.compile(rf"(?<![\w.-]){re.escape(value)}(?!\w)")
        return not any(value in text and whole.search(text) for text in texts)

    return is_absent


def masked(text: str, findings: Iterable[Finding]) -> str:
    """Replace each finding with its kind, as in "Write to [email]"."""
    pieces, done = [], 0
    for found in sorted(findings, key=lambda found: found.start):
        if found.start >= done:
            pieces += [text[done : found.start], f"[{found.kind}]"]
        done = max(done, found.end)
    return "".join([*pieces, text[done:]])


def _found(kind: str, text: str, spans: Iterable[tuple[int, int]]) -> list[Finding]:
    return [Finding(kind, start, end, text[start:end]) for start, end in dict.fromkeys(spans)]
