"""Finding personal data in texts, less what the user allows."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import phonenumbers

from ragtrial.detectors.identifiers import FINDERS
from ragtrial.detectors.names import name_spans
from ragtrial.models.calls import Calls, Failure
from ragtrial.text.words import Span

_NUMBER_KINDS = ("phone", "card", "iban", "ssn")
# Typographic spaces, hyphens and digits map to ASCII one for one, so that offsets stay valid.
_PLAIN_CHARACTERS = str.maketrans(
    "\u00a0\u2009\u202f\u2010\u2011\u2012\u2013\u2212０１２３４５６７８９＠＋", "   -----0123456789@+"
)


@dataclass(frozen=True)
class Finding:
    kind: str
    start: int
    end: int
    text: str


def find_pii(
    texts: Sequence[str], calls: Calls, *, names: bool, allow: Sequence[str] = ()
) -> list[list[Finding] | Failure]:
    """The findings of each text, in order. `allow` holds values, wildcards and kinds to let through."""
    allowed = [entry.strip().casefold() for entry in allow]
    people: list[list[Span] | Failure] = (
        name_spans(texts, calls) if names and "name" not in allowed else [[]] * len(texts)
    )
    return [
        spans
        if isinstance(spans, Failure)
        else [found for found in _findings(text, spans) if not is_allowed(found, allow)]
        for text, spans in zip(texts, people, strict=True)
    ]


def is_allowed(finding: Finding, allow: Sequence[str]) -> bool:
    return any(_allows(entry.strip().casefold(), finding) for entry in allow)


def _findings(text: str, people: Iterable[Span]) -> list[Finding]:
    plain = text.translate(_PLAIN_CHARACTERS)
    spans = {kind: find(plain) for kind, find in FINDERS.items()} | {"name": iter(people)}
    taken = bytearray(len(text))
    findings = []
    for kind, places in spans.items():
        for start, end in places:
            if not any(taken[start:end]):
                taken[start:end] = b"\1" * (end - start)
                findings.append(Finding(kind, start, end, text[start:end]))
    return sorted(findings, key=lambda finding: finding.start)


def _allows(entry: str, finding: Finding) -> bool:
    value = finding.text.translate(_PLAIN_CHARACTERS).casefold()
    if entry in (finding.kind, value) or fnmatchcase(value, entry):
        return True
    if finding.kind not in _NUMBER_KINDS or "@" in entry:
        return False
    if fnmatchcase(re.sub(r"\W", "", value), re.sub(r"[^\w*?]", "", entry)):
        return True
    # The same phone number may be written with or without its country code.
    same = (phonenumbers.MatchType.EXACT_MATCH, phonenumbers.MatchType.NSN_MATCH)
    return finding.kind == "phone" and phonenumbers.is_number_match(entry, value) in same
