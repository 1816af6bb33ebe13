"""A reference's alternatives, and how much of one an answer's words cover."""

import re
import unicodedata
from difflib import get_close_matches
from functools import lru_cache

from ragtrial.judges.local.wording import wording
from ragtrial.text.words import words

# A slash inside one of these separates nothing.
_UNBROKEN = re.compile(
    r"(?:\w+://|\bwww\.|(?<!\S)[~.]{0,2}/(?=\w)|\b[a-z0-9-]{2,}\.(?:com|org|net|gov|edu|io|dev)/)\S*"
    r"|\b\d{4}/\d\d(?:/\d\d)?\b|(?<![\w.,])\d{1,3}/\d{1,3}(?:/\d{2,4})?\b|\d\.\d+/\d\d?\b(?!\.\d)"
    r"|\b(?i:and/or|he/she|his/her|read/write|n/a|i/o|a/b|ci/cd|tcp/ip|w/o)\b"
    r"|/(?:s|sec|min|h|hr|hour|day|week|mo|month|yr|year|user|seat|person|kg|km|[GMT]B)\b(?! [A-Z\d])"
)
_PROSE = re.compile(r"[A-Z](?!.*\./)(?:\S+ ){3,}.*(?:[a-z]{3}|\d)[.!]")


def alternatives(reference: str) -> list[str]:
    """The answers that a reference accepts. In a whole sentence a slash is only punctuation."""
    reference = " ".join(reference.split())
    if _PROSE.fullmatch(reference):
        return [reference]
    masked = _UNBROKEN.sub(lambda match: "_" * len(match.group()), reference)
    found = [reference[slice(*part.span())].strip() for part in re.finditer(r"[^/]+", masked)]
    return [each for each in dict.fromkeys(found) if words(each)] or [reference]


def keys(text: str) -> frozenset[str]:
    """The stems and numbers of a text, or its bare words if it has none, as "The Who" has none."""
    return wording(_unaccented(text)).keys or frozenset(words(text))


def has_key(text: str, key: str) -> bool:
    """Whether a text has a number in any of its forms, or a word, forgiving spelling and lost spaces."""
    own = keys(text) | wording(text).values
    if key in own or not key.isalpha() or len(key) <= 3:
        return key in own
    return any(key in each for each in own) or bool(get_close_matches(key, own, 1, 0.8))


def coverage(question: str, reference: str, answer: str) -> float:
    """The share of what the reference adds to the question that the answer has."""
    wanted = keys(reference) - keys(question) or keys(reference)
    return sum(has_key(answer, key) for key in wanted) / max(len(wanted), 1)


@lru_cache(maxsize=1024)
def _unaccented(text: str) -> str:
    return unicodedata.normalize("NFC", re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)))
