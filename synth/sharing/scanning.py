"""Looking through an upload for personal data and secrets, before it becomes public."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any

from ragtrial.errors import Stopped
from ragtrial.judges.pii import Finding, find_pii
from ragtrial.models.calls import Calls, Failure
from ragtrial.secrets import find_secrets
from ragtrial.text import Span

_HOME = re.compile(r"(?<![\w.])(?:/home/|/Users/|[A-Za-z]:\\+Users\\+)[\w.-]+")
_SHOWN = 40


@dataclass(frozen=True)
class Leak:
    kind: str
    text: str  # of a secret, only its start
    place: str  # the first
    count: int = 1


def scan(records: Mapping[str, Any], allow: Sequence[str], names: bool, calls: Calls) -> list[Leak]:
    """Each value that was found, once, with secrets first. `records` are by what to call them."""
    places: dict[str, str] = {}  # of each distinct text
    for label, record in records.items():
        for field, text in _texts(record, ""):
            places.setdefault(text, f"{label}, {field}")
    leaks: dict[str, Leak] = {}
    for (text, place), personal in zip(
        places.items(), find_pii(list(places), calls, names=names, allow=allow), strict=True
    ):
        if isinstance(personal, Failure):
            raise Stopped(f"Could not scan {place}: {personal.reason}. Nothing was uploaded. Run it again.")
        others = [
            *_found("secret", text, find_secrets(text)),
            *_found("path", text, map(re.Match.span, _HOME.finditer(text))),
        ]
        # A password in a URL also looks like an email address, which would be shown in full.
        apart = [each for each in personal if not any(each.start < it.end and it.start < each.end for it in others)]
        for found in [*(each for each in others if not _is_allowed(each, allow)), *apart]:
            shown = found.text[: min(8, len(found.text) // 3)] + "…" if found.kind == "secret" else found.text
            earlier = leaks.get(found.text)
            leaks[found.text] = replace(earlier, count=earlier.count + 1) if earlier else Leak(found.kind, shown, place)
    return sorted(leaks.values(), key=lambda leak: leak.kind != "secret")


def describe(leaks: Sequence[Leak]) -> str:
    lines = [
        f"{leak.kind} {leak.text} in {leak.place}" + (f", and {leak.count - 1} more" if leak.count > 1 else "")
        for leak in leaks[:_SHOWN]
    ]
    if further := leaks[_SHOWN:]:
        lines.append(f"{len(further)} more: {', '.join(dict.fromkeys(leak.kind for leak in further))}")
    return "".join(f"\n  {line}" for line in lines)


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
