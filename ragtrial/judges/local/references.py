"""A reference's alternatives, and how much of one an answer's words cover."""

import re
import unicodedata
from dataclasses import dataclass
from difflib import get_close_matches

from ragtrial.judges.local.clauses import windows
from ragtrial.judges.local.wording import wording
from ragtrial.text.sentences import sentences
from ragtrial.text.words import plain, words

# A slash inside one of these separates nothing.
_UNBROKEN = re.compile(
    r"(?:\w+://|\bwww\.|(?<!\S)[~.]{0,2}/(?=\w)|\b[a-z0-9-]{2,}\.(?:com|org|net|gov|edu|io|dev)/)\S*"
    r"|\b\d{4}/\d\d(?:/\d\d)?\b|(?<![\w.,])\d{1,3}/\d{1,3}(?:/\d{2,4})?\b|\d\.\d+/\d\d?\b(?!\.\d)"
    r"|\b(?i:and/or|he/she|his/her|read/write|n/a|i/o|a/b|ci/cd|tcp/ip|w/o)\b"
    r"|/(?:s|sec|min|h|hr|hour|day|week|mo|month|yr|year|user|seat|person|kg|km|[GMT]B)\b(?! [A-Z\d])"
)
_PROSE = re.compile(r"[A-Z](?!.*\./)(?:\S+ ){3,}.*(?:[a-z]{3}|\d)[.!]")
_LONGEST_PIECE = 350  # characters: two excerpts must fit in the entailment model together
_LONGEST_EXCERPT = 500


def alternatives(reference: str) -> list[str]:
    """The answers that a reference accepts. In a whole sentence a slash is only punctuation."""
    reference = " ".join(reference.split())
    if _PROSE.fullmatch(reference):
        return [reference]
    masked = _UNBROKEN.sub(lambda match: "_" * len(match.group()), reference)
    found = [reference[slice(*part.span())].strip() for part in re.finditer(r"[^/]+", masked)]
    return [each for each in dict.fromkeys(found) if words(each)] or [reference]


def unaccented(text: str) -> str:
    return unicodedata.normalize("NFC", re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)))


def keys(text: str) -> frozenset[str]:
    """The stems and numbers of a text, or its bare words if it has none, as "The Who" has none."""
    return wording(unaccented(text)).keys or frozenset(words(text))


def new_keys(text: str, question: str) -> frozenset[str]:
    return keys(text) - keys(question)


def found_in(wanted: frozenset[str], text: str) -> frozenset[str]:
    """The wanted keys that a text has, its numbers in any of their forms."""
    return wanted & (wording(unaccented(text)).values | keys(text))


@dataclass(frozen=True)
class Overlap:
    reference: str
    recall: float  # the share of what the reference adds to the question that the answer has
    loose_recall: float  # the same, forgiving spelling and lost spaces


def overlap(question: str, reference: str, answer: str) -> Overlap:
    wanted = new_keys(reference, question) or keys(reference)
    found = found_in(wanted, answer)
    given = keys(answer)
    near = [
        key
        for key in wanted - found
        if key.isalpha()
        and len(key) > 3
        and (any(key in each for each in given) or get_close_matches(key, given, 1, 0.8))
    ]
    size = max(len(wanted), 1)
    return Overlap(reference, len(found) / size, (len(found) + len(near)) / size)


def excerpt(text: str, question: str, other: str) -> str:
    """The sentences of a text that bear on the question and on the other text."""
    pieces = [each[start:end] for each in map(plain, sentences(text)) for start, end in windows(each, _LONGEST_PIECE)]
    pieces = [piece for piece in pieces if new_keys(piece, question)] or pieces
    pieces = pieces or [text[:_LONGEST_PIECE]]
    wanted, chosen = new_keys(other, question), []
    while gains := [piece for piece in pieces if found_in(wanted, piece)]:
        chosen.append(max(gains, key=lambda piece: len(found_in(wanted, piece))))
        wanted -= found_in(wanted, chosen[-1])
    on_topic = max(pieces, key=lambda piece: len(keys(piece) & keys(question)))
    if not chosen or len(keys(on_topic) & keys(question)) > len(keys(" ".join(chosen)) & keys(question)):
        chosen.append(on_topic)
    while sum(map(len, chosen)) > _LONGEST_EXCERPT:
        chosen.pop()
    return " ".join(sorted(chosen, key=pieces.index))
