"""Scanning what is about to be uploaded for personal data and secrets."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ragtrial.detectors.sensitive import secrets_in, sensitive_in_each
from ragtrial.models.calls import Calls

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
    if personal:
        findings = sensitive_in_each(list(places), allow, calls if names else None)
    else:
        findings = [secrets_in(text, allow) for text in places]
    leaks: dict[str, Leak] = {}
    for place, in_text in zip(places.values(), findings, strict=True):
        for found in in_text:
            shown = found.text.strip()[: min(8, len(found.text) // 3)] + "…" if found.kind == "secret" else found.text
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
