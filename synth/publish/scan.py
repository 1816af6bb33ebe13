"""Finding and masking personal data and secrets in text that is added to a set or uploaded."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any

from ragtrial.detectors.pii import Finding, find_pii
from ragtrial.errors import InputError, Stopped
from ragtrial.models.calls import Calls, Failure
from ragtrial.secrets import find_secrets
from ragtrial.text.words import Span

_HOME = re.compile(r"(?<![\w.])(?:/home/|/Users/|[A-Za-z]:\\+Users\\+)[\w.-]+")
_PRIVATE_KEY = re.compile(r"(?<=PRIVATE KEY-----)\s[\w+/=\s]{40,}")  # the key itself, after its first line
_SHOWN = 40


@dataclass(frozen=True)
class Leak:
    kind: str
    text: str  # a secret is cut to its first characters
    place: str  # where it was first found
    count: int = 1


def scan(records: Mapping[str, Any], allow: Sequence[str], calls: Calls, *, personal: bool, names: bool) -> list[Leak]:
    """Return each sensitive value once, secrets first.

    The keys of `records` are labels for messages. `personal` adds personal data to the scan, and `names` adds people's
    names.
    """
    places: dict[str, str] = {}  # where each distinct text first occurs
    for label, record in records.items():
        for field, text in _texts(record, ""):
            places.setdefault(text, f"{label}, {field}")
    leaks: dict[str, Leak] = {}
    about_people = find_pii(list(places), calls, names=names, allow=allow) if personal else [[] for _ in places]
    for (text, place), people in zip(places.items(), about_people, strict=True):
        if isinstance(people, Failure):
            raise Stopped(f"Could not scan {place}: {people.reason}. Nothing was uploaded. Run it again.")
        for found in (each for each in _findings(text, people, allow) if personal or each.kind == "secret"):
            shown = found.text.strip()[: min(8, len(found.text) // 3)] + "…" if found.kind == "secret" else found.text
            earlier = leaks.get(found.text)
            leaks[found.text] = replace(earlier, count=earlier.count + 1) if earlier else Leak(found.kind, shown, place)
    return sorted(leaks.values(), key=lambda leak: leak.kind != "secret")


def sensitive_in(text: str, allow: Sequence[str] = ()) -> list[Finding]:
    """Find secrets, home folder paths and personal data. People's names are not found, as that needs a model."""
    [personal] = find_pii([text], Calls(cache=None), names=False, allow=allow)
    assert not isinstance(personal, Failure)  # only a model can fail
    return _findings(text, personal, allow)


def sensitive_in_each(texts: Sequence[str], allow: Sequence[str], calls: Calls) -> list[list[Finding]]:
    """Like `sensitive_in` for many texts, but a local model also finds people's names, except in a dry run."""
    remedy = "To leave people's names unmasked, give --allow name."
    try:
        found = find_pii(texts, calls, names=not calls.dry_run, allow=allow)
    except InputError as error:
        raise InputError(f"Can't look for people's names: {error} {remedy}") from error
    results = []
    for text, personal in zip(texts, found, strict=True):
        if isinstance(personal, Failure):
            raise Stopped(f"Could not look for people's names: {personal.reason.rstrip('.')}. {remedy}")
        results.append(_findings(text, personal, allow))
    return results


def masked(text: str, findings: Iterable[Finding]) -> str:
    """Replace each finding with its kind, as in "Write to [email]"."""
    pieces, done = [], 0
    for found in sorted(findings, key=lambda found: found.start):
        if found.start >= done:
            pieces += [text[done : found.start], f"[{found.kind}]"]
        done = max(done, found.end)
    return "".join([*pieces, text[done:]])


def describe(leaks: Sequence[Leak]) -> str:
    lines = [
        f"{leak.kind} {leak.text} in {leak.place}" + (f", and {leak.count - 1} more" if leak.count > 1 else "")
        for leak in leaks[:_SHOWN]
    ]
    if further := leaks[_SHOWN:]:
        lines.append(f"{len(further)} more: {', '.join(dict.fromkeys(leak.kind for leak in further))}")
    return "".join(f"\n  {line}" for line in lines)


def _findings(text: str, personal: Sequence[Finding], allow: Sequence[str]) -> list[Finding]:
    others = [
        *_found("secret", text, find_secrets(text)),
        *_found("secret", text, map(re.Match.span, _PRIVATE_KEY.finditer(text))),
        *_found("path", text, map(re.Match.span, _HOME.finditer(text))),
    ]
    # Drop personal data that overlaps a secret. A password in a URL also looks like an email address, and would then be
    # shown in full.
    apart = [each for each in personal if not any(each.start < it.end and it.start < each.end for it in others)]
    return [*(each for each in others if not _is_allowed(each, allow)), *apart]


def _texts(value: Any, field: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield field, value
    elif isinstance(value, Mapping):
        for name, item in value.items():
            yield from _texts(item, f"{field}.{name}" if field else name)
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, field)


def _found(kind: str, text: str, spans: Iterable[Span]) -> list[Finding]:
    return [Finding(kind, start, end, text[start:end]) for start, end in dict.fromkeys(spans)]


def _is_allowed(found: Finding, allow: Sequence[str]) -> bool:
    value, entries = found.text.casefold(), (entry.strip().casefold() for entry in allow)
    return any(entry in (found.kind, value) or fnmatchcase(value, entry) for entry in entries)
